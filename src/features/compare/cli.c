// Each command drives an explorer of its own, so that it gives what the screen would show.
#include "features/compare/cli.h"

#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { PICTURE_WIDTH = 140, PICTURE_HEIGHT = 40 };

// A file's text must not become markup.
static void add_markdown(Text *text, const char *untrusted) {
    Text safe = {0};
    text_add_escaped(&safe, untrusted);
    for (const char *at = text_string(&safe); *at; at++)
        text_add(text, "%s%c", strchr("\\`*_[]<>&#|!~", *at) ? "\\" : "", *at);
    text_free(&safe);
}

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
    bool ok = write_picture(explorer, PICTURE_WIDTH, PICTURE_HEIGHT, path, error);
    free(path);
    return ok;
}

static void add_findings(const Workspace *workspace, Text *text, bool paired) {
    if (workspace->explained_serial == workspace->input_serial) {
        Report report = report_new();
        explanation_report(workspace, &report);
        report_end_table(&report);
        text_add(text, "\n## What moves the output\n\n");
        for (size_t k = 0; k < report.lines.count; k++)
            text_add(text, "%s%s\n", *report.lines.items[k] ? "    " : "", report.lines.items[k]);
        report_free(&report);
    }
    Strings sentences = paired ? comparison_findings(workspace) : (Strings){0};
    text_add(text, "%s", paired ? "\n## Findings\n\n" : "");
    for (size_t k = 0; k < sentences.count; k++) {
        text_add(text, "- ");
        add_markdown(text, sentences.items[k]);
        text_add(text, "\n");
    }
    strings_free(&sentences);
}

bool write_case_report(Explorer *explorer, const char *path, Error *error) {
    Workspace *workspace = &explorer->workspace;
    const Session *session = workspace->session;
    if (!session)
        return FAIL(error, "there is no case to write up; open a model first");
    bool paired = comparison_require(workspace, &(Error){0});
    char *stem = string_format("%.*s", (int)(path_extension(path) - path), path),
         *setup = string_format("%s-case.json", stem), *view = string_copy(workspace->view);
    Text text = {0};
    text_add(&text, "# A case on ");
    add_markdown(&text, path_name(session->model->path));
    text_add(&text, ", layer ");
    add_markdown(&text, session->model->rnns[workspace->state.cursor.rnn].name);
    text_add(&text, "\n\n");
    if (paired)
        add_input(&text, session, "The original", workspace->comparison.original, workspace->comparison.trace);
    add_input(&text, session, workspace->state.poke_count ? "This one, with pokes or patches" : "This one",
              (SampleRef){workspace->state.source, workspace->state.position}, workspace->trace);
    add_findings(workspace, &text, paired);
    workspace_dismiss_page(workspace);
    string_replace(&workspace->message, NULL);
    output_group_begin();
    bool ok = workspace_save(workspace, setup, error) &&
              (!paired || add_picture(explorer, &text, stem, "compare", error)) &&
              add_picture(explorer, &text, stem, "step", error) && add_picture(explorer, &text, stem, "map", error);
    text_add(&text, "\nTo reopen it, run rnnscope on [its setup file](");
    add_link(&text, setup);
    text_add(&text, ").\n");
    ok = output_group_end(ok && file_write(path, text.bytes, text.length, error), error);
    string_replace(&workspace->view, view);
    text_free(&text);
    free(view);
    free(setup);
    free(stem);
    return ok;
}

static Explorer *open_explorer(const Request *request, Error *error) {
    Explorer *explorer = explorer_new();
    arguments_set(&explorer->workspace.options, "threads", phrase("%zu", request->workers.threads).text);
    explorer->workspace.unwatched = true;
    if (workspace_open(&explorer->workspace, request->session, error))
        return explorer;
    explorer_free(explorer);
    return NULL;
}

static bool write_out(Explorer *explorer, const char *path, Error *error) {
    return !path || (path_has_extension(path, ".md") ? write_case_report(explorer, path, error)
                                                     : workspace_save(&explorer->workspace, path, error));
}

// I is of DATA, and J of --with if that is given. A test of a suite needs no I.
static bool choose_pair(const Request *request, Dataset *others, SampleRef *original, SampleRef *other, Error *error) {
    const Session *session = request->session;
    const char *given = argument(request->options, "pair");
    bool apart = others != session->data;
    Strings names = strings_split(given ? given : apart ? (others->count == 1 ? "0" : "") : "", ',');
    *original = (SampleRef){session->data};
    *other = (SampleRef){others, !apart};
    bool ok = names.count == 2 || (names.count == 1 && (apart || others->seeds)) ||
              (!names.count && !apart && others->count == 2) ||
              FAIL_USAGE(error, "say which two inputs with --pair I,J, or give DATA that holds just two");
    if (ok && names.count) {
        const char *last = names.items[names.count - 1];
        ok = apart ? (parse_size(last, &other->position) && other->position < others->count) ||
                         FAIL_USAGE(error, "%s has no input '%s'", others->path, last)
                   : session_find_input(session, last, &other->position, error);
    }
    if (ok && names.count == 2)
        ok = session_find_input(session, names.items[0], &original->position, error);
    else if (ok && others->seeds && names.count)
        *original = session_original(session, *other);
    strings_free(&names);
    return ok && (original->source ||
                  FAIL_USAGE(error, "the input that this test came from is not in DATA; give --pair I,J"));
}

static bool run_compare(const Request *request, Report *report, Error *error) {
    const char *beside = argument(request->options, "with");
    Dataset *others =
        beside ? session_open_beside(request->session, beside, error) : dataset_retain(request->session->data);
    SampleRef original, other;
    Explorer *explorer =
        others && choose_pair(request, others, &original, &other, error) ? open_explorer(request, error) : NULL;
    Workspace *workspace = explorer ? &explorer->workspace : NULL;
    bool ok = workspace && workspace_compare(workspace, original, other, error) &&
              (!argument(request->options, "shrink") || workspace_run_to_end(workspace, "shrink", error)) &&
              comparison_require(workspace, error) && write_out(explorer, request->out, error);
    if (ok)
        comparison_report(workspace, report);
    explorer_free(explorer);
    dataset_release(others);
    return ok;
}

static bool run_explain(const Request *request, Report *report, Error *error) {
    const char *index = argument(request->options, "index");
    size_t position = 0;
    if (index ? !session_find_input(request->session, index, &position, error)
              : request->session->data->count > 1 &&
                    !FAIL_USAGE(error, "say which input with --index I; errors lists the worst"))
        return false;
    Explorer *explorer = open_explorer(request, error);
    bool ok = explorer && workspace_set_input(&explorer->workspace, request->session->data, position, error) &&
              workspace_run_to_end(&explorer->workspace, "explain", error) && write_out(explorer, request->out, error);
    if (ok)
        explanation_report(&explorer->workspace, report);
    explorer_free(explorer);
    return ok;
}

static const Option compare_options[] = {
    {"pair", OPTION_NAMES, "I,J", "the original and the other; a test of a suite needs only J"},
    {"with", OPTION_FILE, "FILE", "take J from this file"},
    {"shrink", OPTION_FLAG, NULL, "first take back every edit that the wrong answer can do without"},
    {0},
};

static const Option explain_options[] = {
    {"index", OPTION_TEXT, "I", "the input to explain"},
    {0},
};

const Command case_commands[] = {
    {"compare", "[[I] J|FILE]", "find where, and through what, two inputs part ways",
     NEEDS_MODEL | NEEDS_DATA | ON_CURSOR | UNDOABLE, act_compare, .run = run_compare, .options = compare_options,
     .outputs = ".md|.json"},
    {"explain", "", "show which parts of one input move the output, and find it a partner",
     NEEDS_MODEL | NEEDS_DATA | ON_CURSOR, act_explain, .run = run_explain, .options = explain_options,
     .outputs = ".md|.json"},
    {0},
};
