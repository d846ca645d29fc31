#include "app/job.h"
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"

static void free_run(void *result) {
    ExplainRun *run = result;
    free(run->x);
    free(run->steps);
    free(run->features);
    free(run->attribution.values);
    tokens_free(&run->tokens);
    explanation_free(&run->explanation);
    importance_free(&run->importance);
    findings_free(&run->findings);
    *run = (ExplainRun){0};
}

static bool show_explanation(Workspace *workspace, const Request *request, Report *report, Error *error) {
    ExplainRun *run = request->result;
    ExplainState *state = feature_state(workspace, &explain_feature);
    bool elsewhere = workspace->state.source != run->input.source || workspace->state.position != run->input.position;
    if (!run->over_data && elsewhere && !argument(request->options, "index"))
        return FAIL(error, "the input changed while it was being explained; go back to it and explain again");
    if (!run->over_data && elsewhere && !workspace_set_input(workspace, run->input.source, run->input.position, error))
        return false;
    if (!run->over_data)
        adopt_explanation(workspace, run, report);
    free_run(&state->run);
    state->run = *run;
    *run = (ExplainRun){0};
    run = &state->run;
    if (request->out || (run->method == EXPLAIN_OCCLUSION && !run->over_data))
        return show_as_page(
            workspace,
            run->over_data ? "explain" : phrase("explain input %.40s", sample_name(run->session, run->input).text).text,
            request, report);
    workspace_set_view(workspace, explain_view.name);
    return true;
}

static void free_state(Workspace *workspace) {
    ExplainState *state = feature_state(workspace, &explain_feature);
    strings_free(&state->lines);
    free_run(&state->run);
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
    {"explain", "", "show which parts of an input move the output, and find it a partner",
     NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE | ON_CURSOR | UNDOES_RESULT, .run = run_explain,
     .options = explain_options, .outputs = ".md|.json|.npy|.csv", sizeof(ExplainRun), free_run,
     .show = show_explanation},
    {0},
};

static const Binding keys[] = {{"X", "explain --method gradients"}, {0}};

const Feature explain_feature = {.commands = {commands},
                                 .views = {&explain_view},
                                 .keys = keys,
                                 .state_size = sizeof(ExplainState),
                                 .free_state = free_state,
                                 .write_up = write_up};
