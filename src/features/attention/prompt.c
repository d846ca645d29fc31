// Moving about in the attention map, whose checks follow in the background.
#include "app/view_work.h"
#include "features/answer/answer.h"
#include "features/attention/attention.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <string.h>

// Padding with less weight than this is left out of sight.
static const float FAINTEST = 0.005F;

static bool cursor_is_along(const Workspace *workspace, size_t axis) {
    return axis != NOT_FOUND && rnn_axis(workspace->session->model, workspace->state.cursor.rnn) == axis;
}

static Range real_along(const Workspace *workspace, size_t axis, size_t count) {
    return steps_between_padding((SampleRef){workspace->state.source, workspace->state.position}, workspace->trace->run,
                                 axis, count);
}

AttentionCursor attention_cursor(const Workspace *workspace, float **weights) {
    const AttentionState *state = attention_state(workspace);
    AttentionShape shape = attention_shape(workspace->trace->run, state->attention);
    AttentionCursor at = {shape, state->query, state->step, real_along(workspace, shape.query_axis, shape.queries),
                          real_along(workspace, shape.axis, shape.steps)};
    size_t step = workspace->state.cursor.step;
    *weights = NEW(float, shape.queries *shape.steps);
    run_attention(workspace->trace->run, state->attention, 0, *weights);
    for (size_t k = at.queries.begin * shape.steps; k < at.queries.end * shape.steps; k++)
        if ((*weights)[k] >= FAINTEST)
            at.steps = (Range){MIN(at.steps.begin, k % shape.steps), MAX(at.steps.end, k % shape.steps + 1)};
    if (cursor_is_along(workspace, shape.query_axis))
        at.query = step_scaled(step, workspace_steps(workspace), shape.queries);
    at.query = CLAMP(at.query, at.queries.begin, at.queries.end - 1);
    if (!cursor_is_along(workspace, shape.query_axis) && cursor_is_along(workspace, shape.axis))
        at.step = step_scaled(step, workspace_steps(workspace), shape.steps);
    else if (!state->step_chosen)
        at.step = index_of_largest(*weights + at.query * shape.steps, shape.steps);
    at.step = CLAMP(at.step, at.steps.begin, at.steps.end - 1);
    return at;
}

static const AttentionResult *current_result(const Workspace *workspace) {
    const AttentionState *state = attention_state(workspace);
    return state->latest.weights && state->input_serial == workspace->input_serial &&
                   state->latest.shape.attention == state->attention
               ? &state->latest
               : NULL;
}

const AttentionCheck *current_check(const Workspace *workspace, size_t query) {
    const AttentionResult *result = current_result(workspace);
    const AttentionCheck *check = result && result->check_count ? &result->checks[query % result->check_count] : NULL;
    return check && check->steps ? check : NULL;
}

const char *attention_failure(const Workspace *workspace) {
    const AttentionState *state = attention_state(workspace);
    return state->failed_serial == workspace->input_serial ? state->failure : NULL;
}

static bool parse_place(const char *word, const char *noun, size_t count, Range shown, size_t *place, Error *error) {
    if (!parse_move(word, *place, count, place) && !parse_index(word, noun, count, place, error))
        return false;
    *place = CLAMP(*place, shown.begin, shown.end - 1);
    return true;
}

static bool move_to(Workspace *workspace, AttentionCursor at, const Strings *words, Error *error) {
    AttentionState *state = attention_state(workspace);
    AttentionShape shape = at.shape;
    const char *step = words->count > 1 || shape.queries == 1 ? words->items[words->count - 1] : NULL,
               *query = words->count > 1 || shape.queries > 1 ? words->items[0] : "0";
    if (!parse_place(query, "query", shape.queries, at.queries, &at.query, error) ||
        (step && !parse_place(step, "step", shape.steps, at.steps, &at.step, error)))
        return false;
    state->query = at.query;
    state->step = at.step;
    state->step_chosen = step;
    if (cursor_is_along(workspace, shape.query_axis))
        workspace_set_step(workspace, step_scaled(at.query, shape.queries, workspace_steps(workspace)));
    else if (cursor_is_along(workspace, shape.axis))
        workspace_set_step(workspace, step_scaled(at.step, shape.steps, workspace_steps(workspace)));
    return true;
}

static bool act_attend(Workspace *workspace, const Call *call, Error *error) {
    const Model *model = workspace->session->model;
    AttentionState *state = attention_state(workspace);
    if (!model->attention_count)
        return FAIL(error, "this model has no attention; explain shows what its answer rests on");
    if (!call->words.count || call->words.count > 2)
        return fail_operands(error, "attend");
    if (string_equal(call->text, "next")) {
        state->attention = (state->attention + 1) % model->attention_count;
        workspace_say(workspace, MESSAGE_INFO, "Attention %zu: %s", state->attention,
                      attention_name(model, state->attention));
        return true;
    }
    float *weights;
    AttentionCursor at = attention_cursor(workspace, &weights);
    free(weights);
    if (!string_equal(call->text, "poke"))
        return move_to(workspace, at, &call->words, error);
    return workspace_execute(workspace,
                             phrase("prompt poke attention[%.24s%zu,%zu] =",
                                    model->attention_count > 1 ? phrase("%zu,", state->attention).text : "", at.query,
                                    at.step)
                                 .text,
                             error);
}

static void free_result(void *data) {
    AttentionResult *result = data;
    for (size_t k = 0; k < result->check_count; k++)
        attention_check_free(&result->checks[k]);
    free(result->checks);
    free(result->weights);
    free(result->steps.names);
    free(result->queries.names);
    free(result->answers.names);
    findings_free(&result->findings);
    *result = (AttentionResult){0};
}

static bool prepare(Workspace *workspace, Arguments *options, UNUSED void *result, UNUSED Error *error) {
    const Model *model = workspace->session->model;
    if (model->attention_count && !argument(options, "attention"))
        arguments_set(options, "attention", phrase("%zu", attention_state(workspace)->attention).text);
    return true;
}

// Checks that were made one at a time add up.
static void keep_earlier_checks(AttentionResult *result, AttentionResult *earlier) {
    for (size_t k = 0; k < MIN(result->check_count, earlier->check_count); k++) {
        if (!result->checks[k].steps) {
            result->checks[k] = earlier->checks[k];
            earlier->checks[k] = (AttentionCheck){0};
        }
    }
}

static void keep_result(Workspace *workspace, AttentionResult *result) {
    AttentionState *state = attention_state(workspace);
    if (current_result(workspace))
        keep_earlier_checks(result, &state->latest);
    free_result(&state->latest);
    state->latest = *result;
    state->input_serial = workspace->input_serial;
    *result = (AttentionResult){0};
}

static bool show_attention(Workspace *workspace, const Request *request, Report *report, Error *error) {
    AttentionResult *result = request->result;
    AttentionState *state = attention_state(workspace);
    if (result->over_data || request->out)
        return show_as_page(workspace, "attention", request, report);
    if (!is_under_cursor(workspace, result->input) &&
        !workspace_set_input(workspace, result->input.source, result->input.position, error))
        return false;
    state->attention = result->shape.attention;
    keep_result(workspace, result);
    workspace_set_view(workspace, attention_view.name);
    return state->latest.row == NOT_FOUND || !state->latest.shape.gives_rows ||
           workspace_execute(workspace, phrase("attend %zu", state->latest.row).text, error);
}

static void take_checks(Workspace *workspace, const Request *request, const Error *failure) {
    AttentionState *state = attention_state(workspace);
    AttentionResult *result = request->result;
    if (!is_under_cursor(workspace, (SampleRef){request->state->source, request->state->position}))
        return;
    string_replace(&state->failure, failure ? failure->message : NULL);
    state->failed_serial = workspace->input_serial;
    if (!failure && result->shape.attention == state->attention)
        keep_result(workspace, result);
}

// The options of the checks that the view lacks, for the caller to free; or NULL.
static char *missing_checks(const Workspace *workspace) {
    if (!workspace->trace || !workspace->session->model->attention_count ||
        !string_equal(workspace->view, attention_view.name) || attention_failure(workspace))
        return NULL;
    const Model *model = workspace->session->model;
    float *weights;
    AttentionCursor at = attention_cursor(workspace, &weights);
    free(weights);
    if (at.shape.axis == 0 ? current_check(workspace, at.query) != NULL : current_result(workspace) != NULL)
        return NULL;
    bool one_row =
        at.shape.gives_rows && !checks_are_cheap(model, workspace->trace->steps, at.queries.end - at.queries.begin);
    return string_format("--attention %zu %s", at.shape.attention, one_row ? phrase("--at %zu", at.query).text : "");
}

static void refresh(Workspace *workspace) {
    char *options = missing_checks(workspace);
    if (view_work_may_start(workspace, "attention", options ? NEED_NOW : NEED_NONE))
        view_work_start(workspace, "attention", options, take_checks);
    free(options);
}

static void make_state(Workspace *workspace) {
    if (workspace->session && workspace->session->model->attention_count)
        attention_state(workspace)->attention = workspace->session->model->attention_count - 1;
}

static void free_state(Workspace *workspace) {
    free_result(&attention_state(workspace)->latest);
    free(attention_state(workspace)->failure);
}

static const Command commands[] = {
    {"attention", "", "show where attention looks, and whether the answer rests there",
     NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE | ON_CURSOR, .run = run_attention_command, .options = attention_options,
     .outputs = ".csv", sizeof(AttentionResult), free_result, .prepare = prepare, .show = show_attention},
    {"attend", "[QUERY] [STEP]|next|poke",
     "choose a weight of attention, each by N, +N or -N; go to the next attention; or poke", NEEDS_MODEL, act_attend},
    {0},
};

static const Binding keys[] = {{"@", "view attention"}, {0}};

static const Binding *timely_key(const Workspace *workspace) {
    static const Binding key = {"@", "view attention", "attention"};
    bool leads_here = string_equal(workspace->view, HOME_VIEW) || string_equal(workspace->view, "decode");
    return workspace->session->model->attention_count && leads_here ? &key : NULL;
}

const Feature attention_feature = {.commands = {commands},
                                   .views = {&attention_view},
                                   .keys = keys,
                                   .timely_key = timely_key,
                                   .state_size = sizeof(AttentionState),
                                   .make_state = make_state,
                                   .free_state = free_state,
                                   .refresh = refresh};
