#include "app/job.h"
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"

static bool act_explain(Workspace *workspace, const Call *call, Error *error) {
    return call->words.count ? FAIL_USAGE(error, "explain works on the input under the cursor; go there with: input N")
                             : job_start_command(workspace, command_find("explain"), call, error);
}

static bool show_explanation(Workspace *workspace, const Request *request, Report *report, Error *error) {
    const ExplainRun *run = request->result;
    if (workspace->state.source != run->input.source || workspace->state.position != run->input.position)
        return FAIL(error, "the input changed while it was being explained; go back to it and explain again");
    adopt_explanation(workspace, run, report);
    return show_as_page(workspace, phrase("explain input %.40s", sample_name(run->session, run->input).text).text,
                        request, report);
}

static void free_run(void *result) {
    free(((ExplainRun *)result)->x);
    tokens_free(&((ExplainRun *)result)->tokens);
    explanation_free(&((ExplainRun *)result)->explanation);
}

static void free_state(Workspace *workspace) {
    strings_free(&((ExplainState *)feature_state(workspace, &explain_feature))->lines);
}

static void write_up(const Workspace *workspace, Text *markdown) {
    const ExplainState *state = feature_state(workspace, &explain_feature);
    if (state->input_serial != workspace->input_serial)
        return;
    text_add(markdown, "\n## What moves the output\n\n");
    for (size_t k = 0; k < state->lines.count; k++)
        text_add(markdown, "%s%s\n", *state->lines.items[k] ? "    " : "", state->lines.items[k]);
}

static const Command commands[] = {
    {"explain", "", "show which parts of one input move the output, and find it a partner",
     NEEDS_MODEL | NEEDS_DATA | ON_CURSOR | UNDOES_RESULT, act_explain, .run = run_explain, .options = explain_options,
     .outputs = ".md|.json", sizeof(ExplainRun), free_run, .show = show_explanation},
    {0},
};

static const Binding keys[] = {{"X", "explain"}, {0}};

const Feature explain_feature = {.commands = {commands},
                                 .keys = keys,
                                 .state_size = sizeof(ExplainState),
                                 .free_state = free_state,
                                 .write_up = write_up};
