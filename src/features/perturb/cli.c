// `mutate` for a whole data set.
#include "app/session/predictions.h"
#include "features/perturb/perturb.h"
#include "rnnscope/base/memory.h"

const Option mutate_options[] = {
    {"op", OPTION_NAMES, "NAME,...", "the operators, applied in turn (default the first that suits the data)"},
    {"count", OPTION_COUNT, "K", "tests for each input (default 1)"},
    {"strength", OPTION_TEXT, "X,...", "one for all the operators, or one for each (default each one's usual)"},
    {"span", OPTION_RANGE, "A:B", "change only these steps"},
    {0},
};

typedef struct {
    const Request *request;
    const Dataset *data;
    OperatorList operators_given;
    Domain domain;
    Oracle oracle;
    Range span;
    size_t copies;
    Predictions before;

    size_t count, skipped;
    Sample *tests;
    size_t *origins;
    double *distances;
    bool *altered, *changed;
    bool is_partial;
} Batch;

// A model that answers at each step would move its answers with the tokens.
static bool moves_answers(const Batch *batch, const InputOperator *row) {
    return task_fixes_steps(&batch->request->session->task) && batch->data->kind >= DATA_IDS &&
           choice_index("insert|swap|delete", row->name) != NOT_FOUND;
}

static bool read_options(Batch *batch, Error *error) {
    const Arguments *options = batch->request->options;
    const InputOperator *first = operator_at(batch->data, 0);
    for (size_t k = 1; first && moves_answers(batch, first) && operator_at(batch->data, k); k++)
        first = operator_at(batch->data, k);
    const char *names = argument(options, "op"), *usual = first ? first->name : "";
    batch->copies = argument_size(options, "count", 1);
    batch->span = argument_range(options, "span");
    if (batch->span.begin >= MIN(batch->span.end, batch->data->steps))
        return FAIL_USAGE(error, "--span %s holds no step; the inputs have steps 0:%zu", argument(options, "span"),
                          batch->data->steps);
    if (!operator_list_parse(&batch->operators_given, batch->data, names ? names : usual, argument(options, "strength"),
                             error))
        return false;
    for (size_t k = 0; k < batch->operators_given.count; k++)
        if (moves_answers(batch, batch->operators_given.operators[k]))
            return FAIL_USAGE(
                error,
                "%s moves tokens, and this model's answer at each step would move with them; use --op synonym or typo",
                batch->operators_given.operators[k]->name);
    return true;
}

static bool make_room(Batch *batch, Error *error) {
    enum { COPIES_WHILE_WRITING = 3, BOOKKEEPING = 128 };
    size_t count = size_product(batch->data->count, batch->copies);
    size_t bytes = batch->data->steps * batch->data->features * sizeof(float);
    void *trial =
        allocate_checked(count, (batch->request->out ? COPIES_WHILE_WRITING : 1) * bytes + BOOKKEEPING, error);
    if (!trial)
        return FAIL(error, "that many tests do not fit in memory; lower --count, or use --range");
    free(trial);
    batch->count = count;
    batch->tests = NEW(Sample, count);
    batch->origins = NEW(size_t, count);
    batch->distances = NEW(double, count);
    batch->altered = NEW(bool, count);
    batch->changed = NEW(bool, count);
    return true;
}

// Keyed by the input's index in its file, so that neither --range nor --count alters a test.
static void make_test(void *context, size_t item, UNUSED size_t worker) {
    Batch *batch = context;
    size_t position = item / batch->copies;
    Random of_input = random_stream(batch->request->seed, dataset_index(batch->data, position));
    Sample seed = sample_of(batch->data, position), *test = &batch->tests[item];
    *test = sample_copy(batch->data, &seed);
    batch->origins[item] = position;
    batch->altered[item] = operator_list_apply(&batch->operators_given, &batch->domain, batch->span,
                                               random_stream(random_bits(&of_input), item % batch->copies), test);
    batch->distances[item] = sample_distance(batch->data, &seed, test);
    sample_free(&seed);
    progress_advance(batch->request->workers.progress, 1);
}

// Keeps the first `done` tests. A molecule that has no other spelling may be no molecule at all, so it is left out.
static void keep_tests(Batch *batch, size_t done) {
    size_t kept = 0;
    for (size_t k = 0; k < done; k++) {
        if (!batch->altered[k] && batch->data->kind == DATA_MOLECULES) {
            sample_free(&batch->tests[k]);
            batch->skipped++;
            continue;
        }
        batch->tests[kept] = batch->tests[k];
        batch->origins[kept] = batch->origins[k];
        batch->distances[kept] = batch->distances[k];
        batch->altered[kept++] = batch->altered[k];
    }
    batch->count = kept;
}

static void drop_tests_from(Batch *batch, size_t first) {
    while (batch->count > first)
        sample_free(&batch->tests[--batch->count]);
}

static bool make_and_judge(Batch *batch, Report *report, Error *error) {
    Workers workers = batch->request->workers;
    progress_begin(workers.progress, "mutating", batch->count);
    keep_tests(batch, parallel_for(workers, batch->count, make_test, batch));
    // What was made before a cancellation is still judged.
    if (progress_cancelled(workers.progress))
        workers.progress = NULL;
    Predictions after = {0};
    if (batch->count && !predict(batch->domain.engine, inputs_of_samples(batch->data, batch->tests, batch->count),
                                 workers, &after, error))
        return false;
    drop_tests_from(batch, after.count);
    for (size_t k = 0; k < batch->count; k++)
        batch->changed[k] =
            oracle_differs(&batch->oracle, prediction_of(&batch->before, batch->origins[k]), prediction_of(&after, k));
    predictions_free(&after);
    batch->is_partial = progress_cancelled(batch->request->workers.progress);
    if (batch->is_partial)
        strings_add(&report->notes, "cancelled; this is the first %s", counted(batch->count, "test").text);
    return true;
}

static void report_batch(const Batch *batch, Report *report) {
    size_t changed = 0, altered = 0;
    double distance = 0;
    for (size_t k = 0; k < batch->count; k++) {
        changed += batch->changed[k];
        altered += batch->altered[k];
        distance += batch->distances[k];
    }
    char *operators = operator_list_text(&batch->operators_given);
    report_string(report, "operators", operators);
    free(operators);
    report_number(report, "count", (double)batch->count);
    report_number(report, "changed", (double)changed);
    report_number(report, "unaltered", (double)(batch->count - altered));
    report_number(report, "skipped", (double)batch->skipped);
    cJSON_AddBoolToObject(report->json, "partial", batch->is_partial);
    report_number(report, "mean_distance", altered ? distance / (double)altered : 0);
    if (batch->oracle.task->kind == TASK_REGRESS)
        report_number(report, "delta", batch->oracle.delta);
}

static bool write_batch(Batch *batch, Error *error) {
    size_t count = batch->count;
    if (!count)
        return FAIL(error, "%s: not written, because no test could be made", batch->request->out);
    Dataset *tests = dataset_of_samples("mutated", batch->data, batch->tests, batch->origins, batch->changed, count);
    drop_tests_from(batch, 0);
    SampleRef *members = dataset_members(tests);
    bool ok = suite_write(batch->request->out, members, count, batch->oracle.task, NULL, error);
    free(members);
    dataset_release(tests);
    return ok;
}

bool run_mutate(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    Batch batch = {request, session->data};
    if (!session->data)
        return FAIL_USAGE(error, "mutate needs data: rnnscope mutate MODEL DATA");
    bool ok = read_options(&batch, error) && session_oracle(session, request->settings, &batch.oracle, error) &&
              session_domain(session, batch.data, &batch.domain, &report->notes, error) && make_room(&batch, error) &&
              predict(session->engine, inputs_of_dataset(batch.data), request->workers, &batch.before, error) &&
              (batch.before.count == batch.data->count || FAIL(error, "cancelled; no test was made")) &&
              make_and_judge(&batch, report, error);
    if (ok)
        report_batch(&batch, report);
    ok = ok && (!request->out || write_batch(&batch, error));
    drop_tests_from(&batch, 0);
    free(batch.tests);
    free(batch.origins);
    free(batch.distances);
    free(batch.altered);
    free(batch.changed);
    predictions_free(&batch.before);
    domain_free(&batch.domain);
    return ok;
}
