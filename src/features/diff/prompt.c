#include "app/job.h"
#include "features/diff/diff.h"
#include "rnnscope/base/memory.h"

static void forget_input(DiffState *state) {
    trace_free(state->trace);
    state->trace = NULL;
    differences_free(&state->here);
}

static void free_state(Workspace *workspace) {
    DiffState *state = feature_state(workspace, &diff_feature);
    forget_input(state);
    diff_free(state->diff);
    state->diff = NULL;
}

const DiffState *diff_at_cursor(Workspace *workspace) {
    DiffState *state = feature_state(workspace, &diff_feature);
    if (!state->diff || (state->trace && state->input_serial == workspace->input_serial))
        return state;
    forget_input(state);
    Dataset unlabelled = dataset_borrow(workspace->state.source);
    unlabelled.labels = NULL; // no score is wanted, and a typed input may have another length than the task's
    ModelPair pair = state->diff->pair;
    pair.data = &unlabelled;
    state->input_serial = workspace->input_serial;
    const Dataset *source = workspace->state.source;
    source = source == state->diff->data && pair.other_stream ? pair.other_stream : source;
    state->trace = trace_of_input(pair.engines[1], source, workspace->state.position, &(Error){0});
    if (state->trace)
        state->here =
            differences_of_runs(&pair, workspace_unpoked(workspace)->run, state->trace->run, workspace->state.position);
    return state;
}

static void free_result(void *result) {
    diff_free(*(Diff **)result);
}

static bool take_other(UNUSED Workspace *workspace, Arguments *options, UNUSED void *result, Error *error) {
    if (options->operands.count == 1)
        arguments_set(options, "other", options->operands.items[0]);
    return (options->operands.count <= 1 && argument(options, "other")) || fail_operands(error, "diff");
}

// The input whose outputs differ most, unless the cursor's shows the difference or holds work that would be lost.
static size_t input_to_open(const Workspace *workspace, const Diff *diff) {
    const Differences *all = &diff->differences;
    const State *state = &workspace->state;
    size_t worst = diff->generated ? 0 : NOT_FOUND;
    if (!diff->generated && (state->source != diff->data || state->poke_count || all->inputs[state->position].changed))
        return NOT_FOUND;
    for (size_t k = 0; k < all->count; k++)
        if (all->inputs[k].changed && (worst == NOT_FOUND || !all->inputs[worst].changed ||
                                       all->inputs[k].difference > all->inputs[worst].difference))
            worst = k;
    return worst;
}

static bool show_diff(Workspace *workspace, const Request *request, Report *report, Error *error) {
    if (request->out)
        return show_as_page(workspace, "diff", request, report);
    Diff **result = request->result, *diff = *result;
    free_state(workspace);
    ((DiffState *)feature_state(workspace, &diff_feature))->diff = diff;
    *result = NULL;
    workspace_set_view(workspace, diff_view.name);
    if (report->notes.count > diff->notes.count)
        workspace_say(workspace, MESSAGE_INFO, "%s", report->notes.items[report->notes.count - 1]);
    size_t position = input_to_open(workspace, diff);
    return position == NOT_FOUND || workspace_set_input(workspace, diff->data, position, error);
}

static const Diff *measured(Workspace *workspace, Error *error) {
    const Diff *diff = ((DiffState *)feature_state(workspace, &diff_feature))->diff;
    if (!diff)
        FAIL(error, "no other model is open; name one with: diff FILE");
    return diff;
}

static bool act_disagreement(Workspace *workspace, const Call *call, Error *error) {
    const Diff *diff = measured(workspace, error);
    if (!diff)
        return false;
    size_t way = choice_index("+1|-1", call->text), count = diff->differences.count;
    if (way == NOT_FOUND)
        return fail_operands(error, "disagreement");
    if (!diff->differences.changed)
        return FAIL(error, "no answer differs between the two models");
    size_t position = workspace->state.source == diff->data ? workspace->state.position : way ? 0 : count - 1;
    do
        position = (position + (way ? count - 1 : 1)) % count;
    while (!diff->differences.inputs[position].changed);
    workspace_set_view(workspace, diff_view.name);
    return workspace_set_input(workspace, diff->data, position, error);
}

static bool act_parting(Workspace *workspace, const Call *call, Error *error) {
    const Diff *diff = measured(workspace, error);
    bool over_all = string_equal(call->text, "all");
    if (!diff)
        return false;
    if (*call->text && !over_all)
        return fail_operands(error, "parting");
    const DiffState *state = diff_at_cursor(workspace);
    if (!over_all && !state->trace)
        return FAIL(error, "%s cannot take an input of this length", diff->names[1].text);
    FirstDifference first = over_all ? diff->differences.first : state->here.first;
    if (first.pair == NOT_FOUND)
        return FAIL(error, "the two models do not part on %s input", over_all ? "any" : "this");
    if (over_all && !workspace_set_input(workspace, diff->data, first.gap.position, error))
        return false;
    size_t rnn = first.pair < diff->matching.count ? diff->matching.pairs[first.pair].rnn[0] : NOT_FOUND;
    if (rnn != NOT_FOUND) {
        workspace_set_rnn(workspace, rnn);
        workspace_set_step(workspace, first.step);
        workspace->state.cursor.unit = first.gap.unit;
    }
    workspace_set_view(workspace, diff_view.name);
    workspace_say(workspace, MESSAGE_INFO, "They first part in %s, where %s[%zu] differs by %s.",
                  shown(first_layer_name(diff, first)).text, first_signal_name(diff, first), first.gap.unit,
                  gap_text(first.gap.difference).text);
    return true;
}

static bool act_differences(Workspace *workspace, UNUSED const Call *call, Error *error) {
    enum { MOST_LISTED = 500 };
    const Diff *diff = measured(workspace, error);
    if (!diff)
        return false;
    Report report = report_new();
    report_diff(diff, &report);
    for (size_t k = 0, listed = 0; !diff->generated && k < diff->differences.count && listed < MOST_LISTED; k++) {
        const InputDifference *input = &diff->differences.inputs[k];
        if (!input->changed)
            continue;
        if (!listed++)
            report_row(&report, "input\toutputs differ by\t%s", dataset_labelled(diff->data) ? "outcome" : "");
        int gain = input_gain(diff, input);
        report_row(&report, "%zu\t%s\t%s", diff->data->first + k, gap_text(input->difference).text,
                   gain > 0   ? "gained"
                   : gain < 0 ? "lost"
                              : "");
        report_action(&report, "input %zu", diff->data->first + k);
    }
    report_end_table(&report);
    workspace_show(workspace, "differences", &report);
    return true;
}

static const Command commands[] = {
    {"diff", "FILE", "check an export (ONNX, TFLite), a quantised copy or a fine-tuned model against this one",
     NEEDS_MODEL | DESCRIBES | CARRIES_STATE, .run = run_diff, .options = diff_options, .outputs = ".md|.csv",
     sizeof(Diff *), free_result, .prepare = take_other, .show = show_diff},
    {"disagreement", "+1|-1", "go to the next input on which the two models' answers differ", NEEDS_MODEL,
     act_disagreement},
    {"parting", "[all]", "go to where the two models first part, on this input or on any", NEEDS_MODEL, act_parting},
    {"differences", "", "list the findings, layers and changed inputs of the two models", NEEDS_MODEL, act_differences},
    {0},
};

static const Binding keys[] = {{"O", "prompt diff"}, {0}};

const Feature diff_feature = {.commands = {commands},
                              .views = {&diff_view},
                              .keys = keys,
                              .state_size = sizeof(DiffState),
                              .free_state = free_state};
