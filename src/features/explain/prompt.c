#include "app/view_work.h"
#include "features/answer/answer.h"
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"

static void free_run(void *result) {
    ExplainRun *run = result;
    free(run->x);
    free(run->answers.names);
    free(run->steps);
    free(run->features);
    free(run->attribution.values);
    tokens_free(&run->tokens);
    explanation_free(&run->explanation);
    importance_free(&run->importance);
    findings_free(&run->findings);
    *run = (ExplainRun){0};
}

const ExplainRun *current_explanation(const Workspace *workspace) {
    const ExplainState *state = feature_state(workspace, &explain_feature);
    return state->run.steps && (state->run.over_data || state->run_serial == workspace->input_serial) ? &state->run
                                                                                                      : NULL;
}

static void keep_run(Workspace *workspace, ExplainRun *run, const Error *failure) {
    ExplainState *state = feature_state(workspace, &explain_feature);
    free_run(&state->run);
    string_replace(&state->failure, failure ? failure->message : NULL);
    state->run_serial = workspace->input_serial;
    if (!failure) {
        state->run = *run;
        *run = (ExplainRun){0};
    }
}

// It leaves the tint and the partner alone, since nobody asked.
static void take_run(Workspace *workspace, const Request *request, const Error *failure) {
    if (is_under_cursor(workspace, (SampleRef){request->state->source, request->state->position}))
        keep_run(workspace, request->result, failure);
}

static bool follows_cursor(const ExplainRun *run) {
    return run->answers.count || (run->task.answers_each_step && run->method == EXPLAIN_GRADIENTS && !run->over_data);
}

// The view follows the input, and the step where each has an answer.
static bool view_is_behind(const Workspace *workspace) {
    const ExplainState *state = feature_state(workspace, &explain_feature);
    const ExplainRun *run = current_explanation(workspace);
    if (!run)
        return !state->failure || state->run_serial != workspace->input_serial;
    size_t row = follows_cursor(run)
                     ? real_row_under_cursor(workspace->trace, &run->task,
                                             (SampleRef){workspace->state.source, workspace->state.position},
                                             workspace->state.cursor)
                     : NOT_FOUND;
    return row != NOT_FOUND && row != run->row;
}

static void refresh(Workspace *workspace) {
    bool needed = workspace->trace && string_equal(workspace->view, explain_view.name) && view_is_behind(workspace);
    if (view_work_may_start(workspace, "explain", needed ? NEED_NOW : NEED_NONE))
        view_work_start(workspace, "explain", "--method gradients", take_run);
}

static bool show_explanation(Workspace *workspace, const Request *request, Report *report, Error *error) {
    ExplainRun *run = request->result;
    ExplainState *state = feature_state(workspace, &explain_feature);
    bool elsewhere = !is_under_cursor(workspace, run->input);
    if (!run->over_data && elsewhere && !argument(request->options, "index"))
        return FAIL(error, "the input changed while it was being explained; go back to it and explain again");
    if (!run->over_data && elsewhere && !workspace_set_input(workspace, run->input.source, run->input.position, error))
        return false;
    if (!run->over_data)
        adopt_explanation(workspace, run, report);
    keep_run(workspace, run, NULL);
    run = &state->run;
    if (follows_cursor(run) && (argument(request->options, "at") || argument(request->options, "index")) &&
        real_row_under_cursor(workspace->trace, &run->task, run->input, workspace->state.cursor) != NOT_FOUND)
        workspace_set_step(workspace, step_scaled(run->row, run->task.rows, workspace_steps(workspace)));
    if (request->out || (run->method == EXPLAIN_OCCLUSION && !run->over_data))
        return show_as_page(
            workspace,
            run->over_data ? "explain" : phrase("explain input %.40s", sample_name(run->session, run->input).text).text,
            request, report);
    workspace_set_view(workspace, explain_view.name);
    return true;
}

// A key does not wait for the job, which may be about to move the cursor. The view follows it there.
static bool act_explain(Workspace *workspace, const Call *call, Error *error) {
    if (!workspace->job || !workspace->handling_key || !string_equal(call->text, "--method gradients"))
        return job_start_command(workspace, command_find("explain"), call, error);
    workspace_set_view(workspace, explain_view.name);
    return true;
}

static void free_state(Workspace *workspace) {
    ExplainState *state = feature_state(workspace, &explain_feature);
    strings_free(&state->lines);
    free(state->failure);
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
     NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE | ON_CURSOR | UNDOES_RESULT, act_explain, .run = run_explain,
     .options = explain_options, .outputs = ".md|.json|.npy|.csv", sizeof(ExplainRun), free_run,
     .show = show_explanation},
    {0},
};

static const Binding keys[] = {{"X", "explain --method gradients"}, {0}};

// Where the title says that the answer is wrong.
static const Binding *timely_key(const Workspace *workspace) {
    static const Binding why = {"X", "explain --method gradients", "why"};
    const Task *task = &workspace->session->task;
    const State *state = &workspace->state;
    bool wrong =
        string_equal(workspace->view, HOME_VIEW) && task->kind == TASK_CLASSIFY && task->rows == 1 &&
        dataset_has_label(state->source, state->position) &&
        task_class(task, trace_answer(workspace->trace)) != task_true_class(task, state->source, state->position, 0);
    return wrong ? &why : NULL;
}

const Feature explain_feature = {.commands = {commands},
                                 .views = {&explain_view},
                                 .keys = keys,
                                 .timely_key = timely_key,
                                 .state_size = sizeof(ExplainState),
                                 .free_state = free_state,
                                 .refresh = refresh,
                                 .write_up = write_up};
