// A case, written up.
#include "app/finding.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { PICTURE_WIDTH = 140, PICTURE_HEIGHT = 40 };

static void add_input(Text *text, const Session *session, const char *role, SampleRef member, const Trace *trace) {
    const char *written = corpus_text(member.source, member.position);
    Phrase truth = dataset_has_label(member.source, member.position)
                       ? phrase(" (label %.50s)", sample_truth(session, member).text)
                       : (Phrase){{0}};
    char *line = string_format("%s: input %s, answered %s%s%s%s", role, sample_name(session, member).text,
                               session_answer(session, trace_answer(trace)).text, truth.text, written ? ": " : "",
                               written ? written : "");
    text_add(text, "- ");
    add_markdown(text, line);
    text_add(text, "\n");
    free(line);
}

static void add_link(Text *text, const char *path) {
    for (const char *at = path_name(path); *at; at++)
        text_add(text, strchr(" ()<>\\%\"#?", *at) || (unsigned char)*at < ' ' ? "%%%02X" : "%c", (unsigned char)*at);
}

static bool add_picture(Explorer *explorer, Text *text, const char *stem, const char *view, Error *error) {
    char *path = string_format("%s-%s.svg", stem, view);
    string_replace(&explorer->workspace.view, view);
    text_add(text, "\n![The %s view](", view);
    add_link(text, path);
    text_add(text, ")\n");
    bool ok = explorer_write_picture(explorer, PICTURE_WIDTH, PICTURE_HEIGHT, path, error);
    free(path);
    return ok;
}

// A feature that has something to say also gets a picture of its view.
static bool add_sections(Explorer *explorer, bool first, Text *text, const char *stem, Error *error) {
    for (const Feature *const *feature = all_features; *feature; feature++) {
        size_t length = text->length;
        if ((*feature)->write_up && (*feature)->writes_first == first)
            (*feature)->write_up(&explorer->workspace, text);
        if (text->length > length && (*feature)->views[0] &&
            !add_picture(explorer, text, stem, (*feature)->views[0]->name, error))
            return false;
    }
    return true;
}

static void add_title(const Workspace *workspace, Text *text) {
    const Session *session = workspace->session;
    text_add(text, "# A case on ");
    add_markdown(text, path_name(session->model->path));
    text_add(text, "\n\n");
    if (session->setup.data) {
        text_add(text, "The data is ");
        add_markdown(text, path_name(session->setup.data));
        text_add(text, ", with %s. ", counted(session->data->count, "input").text);
    }
    text_add(text, "The layer under study is ");
    add_markdown(text, session->model->rnns[workspace->state.cursor.rnn].name);
    text_add(text, ".\n");
}

static void add_inputs(const Workspace *workspace, Text *text, bool paired) {
    const Session *session = workspace->session;
    text_add(text, "\n## %s\n\n", paired ? "One input against another" : "The input");
    if (paired)
        add_input(text, session, "The original", comparison_of(workspace)->original, comparison_of(workspace)->trace);
    add_input(text, session, workspace->state.poke_count ? "This one, with pokes or patches" : "This one",
              (SampleRef){workspace->state.source, workspace->state.position}, workspace->trace);
}

static bool add_comparison(Explorer *explorer, Text *text, const char *stem, Error *error) {
    Findings findings = comparison_findings(&explorer->workspace);
    text_add(text, "\n## Findings\n\n");
    findings_markdown(&findings, text);
    findings_free(&findings);
    return add_picture(explorer, text, stem, "compare", error);
}

static bool add_states(Explorer *explorer, Text *text, const char *stem, Error *error) {
    Place cursor = explorer->workspace.state.cursor;
    text_add(text,
             "\n## Inside the layer\n\nThe cell of unit %zu at step %zu, where the cursor was, and then every unit "
             "over the steps.\n",
             cursor.unit, cursor.step);
    return add_picture(explorer, text, stem, "step", error) && add_picture(explorer, text, stem, "map", error);
}

bool case_write(Explorer *explorer, const char *path, Error *error) {
    Workspace *workspace = &explorer->workspace;
    if (!workspace->session)
        return FAIL(error, "there is no case to write up; open a model first");
    if (!path_has_extension(path, ".md"))
        return workspace_save(workspace, path, error);
    bool paired = comparison_require(workspace, &(Error){0});
    char *stem = string_format("%.*s", (int)(path_extension(path) - path), path),
         *setup = string_format("%s-case.json", stem), *view = string_copy(workspace->view);
    Text text = {0};
    add_title(workspace, &text);
    workspace_dismiss_page(workspace);
    string_replace(&workspace->message, NULL);
    output_group_begin();
    bool ok = workspace_save(workspace, setup, error) && add_sections(explorer, true, &text, stem, error);
    add_inputs(workspace, &text, paired);
    ok = ok && add_sections(explorer, false, &text, stem, error) &&
         (!paired || add_comparison(explorer, &text, stem, error)) && add_states(explorer, &text, stem, error);
    text_add(&text, "\nTo reopen it, run rnnscope on [its setup file](");
    add_link(&text, setup);
    text_add(&text, "), which needs the model and the data where they are now.\n");
    ok = output_group_end(ok && file_write(path, text.bytes, text.length, error), error);
    string_replace(&workspace->view, view);
    text_free(&text);
    free(view);
    free(setup);
    free(stem);
    return ok;
}

Explorer *case_open(const Request *request, Error *error) {
    Explorer *explorer = explorer_new();
    arguments_set(&explorer->workspace.program.options, "threads", phrase("%zu", request->workers.threads).text);
    explorer->workspace.program.unwatched = true;
    if (workspace_open(&explorer->workspace, request->session, error))
        return explorer;
    explorer_free(explorer);
    return NULL;
}
