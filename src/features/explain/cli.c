#include "features/answer/answer.h"
#include "features/compare/compare.h"
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"

const Option explain_options[] = {
    {"index", OPTION_TEXT, "I", "the input to explain"},
    {"method", OPTION_CHOICE, "occlusion|gradients", "make each part neutral (the default), or integrate gradients"},
    {"at", OPTION_WHOLE, "N", "the step of the output to explain, where it has several"},
    {"all", OPTION_FLAG, NULL, "which features and steps matter over DATA"},
    {"count", OPTION_COUNT, "N", "with --all, the most inputs to use (default 200, or fewer for a large model)"},
    {0},
};

static bool write_case(const Request *request, const Report *report, Error *error) {
    const ExplainRun *run = request->result;
    Explorer *explorer = case_open(request, error);
    bool ok = explorer && workspace_set_input(&explorer->workspace, run->input.source, run->input.position, error);
    if (ok)
        adopt_explanation(&explorer->workspace, run, report);
    ok = ok && case_write(explorer, request->out, error);
    explorer_free(explorer);
    return ok;
}

static bool check_options(const Request *request, const ExplainRun *run, Error *error) {
    const char *out = request->out ? request->out : "";
    if (run->over_data && argument(request->options, "index"))
        return FAIL_USAGE(error, "--all is over DATA, and --index is one input; give one of them");
    if (run->over_data && !request->session->data)
        return FAIL_USAGE(error, "--all needs data: rnnscope explain MODEL DATA --all");
    if (!run->over_data && argument(request->options, "count"))
        return FAIL_USAGE(error, "--count goes with --all");
    if (path_has_extension(out, ".npy") && run->method != EXPLAIN_GRADIENTS)
        return FAIL_USAGE(error, "an .npy holds attributions; add --method gradients, or write a .csv");
    return !run->over_data || !*out || path_has_extension(out, ".npy") || path_has_extension(out, ".csv") ||
           FAIL_USAGE(error, "a case is about one input; with --all, write a .csv");
}

// The first that is wrong, or else the least sure.
static size_t weakest_row(const ExplainRun *run, const Run *traced) {
    const Task *task = &run->task;
    const Dataset *data = run->input.source;
    bool labelled = dataset_has_label(data, run->input.position) && task_labels_every_row(task, data);
    size_t weakest = run->answers.real.end - 1;
    float least = INFINITY;
    for (size_t row = 0; task->kind == TASK_CLASSIFY && row < run->answers.real.end; row++) {
        const float *answer = activations_row(run_output_activations(traced), row, 0);
        if (labelled && !task_row_counts(task, data, run->input.position, row))
            continue;
        if (labelled && task_class(task, answer) != task_true_class(task, data, run->input.position, row))
            return row;
        weakest = session_confidence(run->session, answer) < least ? row : weakest;
        least = fminf(least, session_confidence(run->session, answer));
    }
    return weakest;
}

// Deleting a token would move the rows after it.
static bool only_last_row_stays(const ExplainRun *run) {
    return run->task.answers_each_step && run->input.source->kind >= DATA_IDS;
}

// Where the model answers at many steps, the explorer takes the one under the cursor.
static size_t row_to_explain(const Request *request, const ExplainRun *run, const Trace *trace) {
    const Task *task = &run->task;
    const State *state = argument(request->options, "index") ? NULL : request->state;
    Range real = dataset_real_steps(run->input.source, run->input.position);
    size_t under = state ? real_row_under_cursor(trace, task, run->input, state->cursor) : NOT_FOUND;
    if (run->row != NOT_FOUND)
        return run->row;
    if (run->answers.count)
        return under != NOT_FOUND ? under : weakest_row(run, trace->run);
    if (!task->answers_each_step)
        return task->rows - 1;
    if (run->method == EXPLAIN_OCCLUSION || real.begin == real.end)
        return MIN(MAX(real.end, 1), task->rows) - 1;
    return under != NOT_FOUND ? under : task_answer_row(task, run->input.source, run->input.position);
}

static float *copy_of(const float *values, size_t count) {
    return values ? duplicate(values, count, sizeof(float)) : NULL;
}

static bool attribute(const Subject *subject, ExplainRun *run, Error *error) {
    const Dataset *data = run->input.source;
    if (!integrate_gradients(subject, &run->attribution, error))
        return false;
    run->group = 1;
    run->steps = NEW(float, data->steps);
    run->features = data->kind < DATA_IDS ? NEW(float, data->features) : NULL;
    for (size_t k = 0; k < data->steps * data->features; k++) {
        run->steps[k / data->features] += run->attribution.values[k];
        if (run->features)
            run->features[k % data->features] += run->attribution.values[k];
    }
    return true;
}

// A class is tested on what speaks for it, and a value on the side of its largest effect.
static bool test_explanation(const Subject *subject, ExplainRun *run, uint64_t seed, Error *error) {
    const Dataset *data = run->input.source;
    bool by_value = run->method == EXPLAIN_GRADIENTS && data->kind < DATA_IDS;
    size_t count = data->steps * (by_value ? data->features : 1);
    float *support = copy_of(by_value ? run->attribution.values : run->steps, count), largest = 0;
    for (size_t k = 0; k < count; k++) {
        support[k] *= run->method == EXPLAIN_OCCLUSION ? -1 : 1;
        largest = stronger(largest, support[k]);
    }
    run->direction = subject->task->kind == TASK_REGRESS && largest < 0 ? -1 : 1;
    bool ok = deletion_test(subject, support, by_value, run->direction, seed, &run->deletion, error);
    free(support);
    return ok;
}

// Occlusion runs for either method, since it finds the partner.
static bool explain_input(const Request *request, const Dataset *reference, const float *neutral, Error *error) {
    const Session *session = request->session;
    ExplainRun *run = request->result;
    const Dataset *data = run->input.source;
    Oracle oracle = session_oracle_or_any(session, request->settings);
    oracle.task = &run->task;
    Trace *trace = trace_of_input(session->engine, data, run->input.position, error);
    if (!trace)
        return false;
    if (output_is_decoded(session->model) && !session->model->is_chain)
        run->answers = answer_names(session, run->input, trace->run);
    run->row = row_to_explain(request, run, trace);
    run->x = copy_of(trace->x, trace->steps * trace->features);
    run->tokens = corpus_tokens(data, run->input.position);
    run->answer =
        session_answer(session, run->task.rows > 1 && !(only_last_row_stays(run) && run->method == EXPLAIN_OCCLUSION)
                                    ? activations_row(run_output_activations(trace->run), run->row, 0)
                                    : trace_answer(trace));
    trace_free(trace);
    size_t occluded = only_last_row_stays(run) ? run->task.rows - 1 : run->row;
    if (!explain_row(session->engine, &oracle, run->input, occluded, reference, request->workers, &run->explanation,
                     error))
        return false;
    Subject subject = {session->engine, &run->task, run->input, run->row, neutral, request->workers.progress};
    if (run->method == EXPLAIN_OCCLUSION) {
        run->group = run->explanation.group;
        run->steps = copy_of(run->explanation.step_effects, data->steps);
        run->features = copy_of(run->explanation.feature_effects, data->features);
    }
    return (run->method == EXPLAIN_OCCLUSION || attribute(&subject, run, error)) &&
           test_explanation(&subject, run, request->seed, error);
}

static bool explain_data(const Request *request, const float *neutral, Error *error) {
    const Session *session = request->session;
    ExplainRun *run = request->result;
    const Dataset *data = run->input.source;
    bool keeps_values = request->out && path_has_extension(request->out, ".npy");
    ImportanceOptions options = {run->method, argument_size(request->options, "count", keeps_values ? data->count : 0),
                                 request->seed, keeps_values, run->row == NOT_FOUND ? NULL : &run->row};
    if (!importance_measure(session->engine, &session->task, data, neutral, options, request->workers, &run->importance,
                            error))
        return false;
    run->group = run->importance.group;
    run->steps = copy_of(run->importance.steps, data->steps);
    run->features = copy_of(run->importance.features, data->features);
    run->deletion = run->importance.deletion;
    return true;
}

static bool write_out(const Request *request, const Report *report, Error *error) {
    const ExplainRun *run = request->result;
    const Dataset *data = run->input.source;
    if (path_has_extension(request->out, ".npy")) {
        size_t shape[] = {run->importance.inputs, data->steps, data->features},
               rank = (data->kind < DATA_IDS || data->features > 1 ? 2U : 1U) + run->over_data;
        Array array = array_of(TYPE_F32, run->over_data ? run->importance.values : run->attribution.values, rank,
                               shape + !run->over_data);
        return npy_write(request->out, &array, error);
    }
    if (!path_has_extension(request->out, ".csv"))
        return write_case(request, report, error);
    Text csv = {0};
    explanation_csv(run, &csv);
    bool ok = file_write(request->out, csv.bytes, csv.length, error);
    text_free(&csv);
    return ok;
}

bool run_explain(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    ExplainRun *run = request->result;
    Shape shapes[MAX_LAYERS + 1];
    *run = (ExplainRun){session,
                        {session->data},
                        argument(request->options, "all"),
                        string_equal(argument(request->options, "method"), "gradients") ? EXPLAIN_GRADIENTS
                                                                                        : EXPLAIN_OCCLUSION};
    if (!check_options(request, run, error) || (!run->over_data && !choose_input(request, &run->input, error)) ||
        !model_shapes(session->model, run->input.source->steps, shapes, error))
        return false;
    run->rnn = rnn_along(session->model, 0, request->rnn);
    run->rnn = run->rnn == NOT_FOUND ? request->rnn : run->rnn;
    run->elsewhere = run->rnn != request->rnn;
    run->layer_steps = shapes[rnn_source(session->model, run->rnn)].steps;
    const Dataset *reference = profiled_data(session) ? profiled_data(session) : run->input.source;
    run->task = task_for_steps(&session->task, session->model, run->input.source->steps);
    if (!choose_row(request, &run->task, &run->row, error))
        return false;
    if (run->row != NOT_FOUND && !run->over_data && only_last_row_stays(run) && run->method == EXPLAIN_OCCLUSION)
        return FAIL_USAGE(error, "deleting a token moves the answers after it; with --at, give --method gradients");
    float *neutral = neutral_input(run->input.source, reference);
    bool ok =
        run->over_data ? explain_data(request, neutral, error) : explain_input(request, reference, neutral, error);
    free(neutral);
    if (!ok)
        return false;
    explanation_findings(run, &run->findings);
    explanation_report(run, report);
    report_end_table(report);
    return !request->out || write_out(request, report, error);
}
