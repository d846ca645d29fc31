// Fuzzing in the explorer: the tests join the working suite as they are found.
#include "app/job.h"
#include "features/fuzz/fuzz.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <pthread.h>

// For one condition: its nearest misses, and the tests that are spent on it.
enum { GENERATE_SEEDS = 48, GENERATE_TESTS = 1400 };

// Each batch becomes a data set that the coverage looks through, so they are not made at every redraw.
static const double SECONDS_BETWEEN_BATCHES = 0.15;

typedef struct {
    FuzzRun run;
    Session *session;
    Settings settings;
    Arguments options;
    Tally known[METRICS];
    Condition only;
    Strings notes;

    pthread_mutex_t lock;
    const FuzzTest **waiting; // found, and not yet in the suite; under the lock
    size_t waiting_count;

    size_t added;
    double next_batch;
    Suite *latest; // as the last batch left it
} FuzzJob;

static void hand_over(void *context, const FuzzTest *test) {
    FuzzJob *job = context;
    pthread_mutex_lock(&job->lock);
    APPEND(job->waiting, job->waiting_count, test);
    pthread_mutex_unlock(&job->lock);
}

static bool work(void *data, Workers workers, Error *error) {
    FuzzJob *job = data;
    return fuzz_run_execute(&job->run, job->session, &job->settings, workers, &job->notes, error);
}

// Returns them as a data set, which the suite holds.
static Dataset *add_tests(FuzzJob *job, Workspace *workspace, const FuzzTest *const *tests, size_t count) {
    const FuzzPlan *plan = &job->run.plan;
    Dataset *data = dataset_of_tests(plan->only ? "generated" : "fuzzed", job->session->data, tests, count);
    Summary *summaries = NEW(Summary, count);
    Suite *suite = suite_new(), *old = workspace->state.suite;
    for (size_t k = 0; k < old->count; k++)
        suite_append(suite, old->members[k]);
    for (size_t k = 0; k < count; k++) {
        suite_append(suite, (SampleRef){data, k});
        summaries[k] = tests[k]->summary.all;
    }
    CoverageState *coverage = &workspace->coverage;
    APPEND(coverage->measured, coverage->measured_count,
           (Measured){data, plan->rnn, plan->count_padding, summaries_gather(&tests[0]->summary, summaries, count)});
    free(summaries);

    // A run is one step to undo, unless the user has changed the suite in the middle of it.
    bool continues = old == job->latest;
    State before = state_copy(&workspace->state);
    workspace_set_suite(workspace, suite);
    if (continues)
        state_free(&before);
    else
        workspace_record(workspace, before, plan->only ? "generate" : "fuzz");
    suite_release(job->latest);
    job->latest = suite_retain(suite);
    job->added += count;
    return data;
}

static void take_batch(void *data, Workspace *workspace) {
    FuzzJob *job = data;
    if (clock_seconds() < job->next_batch)
        return;
    pthread_mutex_lock(&job->lock);
    const FuzzTest **tests = job->waiting;
    size_t count = job->waiting_count;
    job->waiting = NULL;
    job->waiting_count = 0;
    pthread_mutex_unlock(&job->lock);
    if (count) {
        add_tests(job, workspace, tests, count);
        job->next_batch = clock_seconds() + SECONDS_BETWEEN_BATCHES;
    }
    free(tests);
}

// Each seed's nearest comes first, nearest of all at the top; the rest of them follow.
static void show_finds(const FuzzJob *job, Workspace *workspace) {
    const FuzzResult *result = &job->run.result;
    size_t *order = NEW(size_t, result->kept_count), count = 0, firsts = 0;
    double *keys = NEW(double, result->kept_count);
    bool *seen = NEW(bool, job->run.seed_count);
    const FuzzTest **finds = NEW(const FuzzTest *, result->kept_count);
    for (size_t k = 0; k < result->kept_count; k++) {
        keys[k] = result->kept[k]->adversarial ? -result->kept[k]->distance : NAN;
        count += result->kept[k]->adversarial;
    }
    order_descending(keys, result->kept_count, order);
    for (size_t k = 0; k < count; k++) {
        const FuzzTest *test = result->kept[order[k]];
        finds[seen[test->seed] ? result->seeds_fooled + k - firsts : firsts++] = test;
        seen[test->seed] = true;
    }
    if (count) {
        Dataset *data = dataset_of_tests("fuzzed", job->session->data, finds, count);
        workspace_show_finds(workspace, phrase("fuzz: %s", counted(count, "adversarial test").text).text, data);
        dataset_release(data);
    }
    free(order);
    free(keys);
    free(seen);
    free(finds);
}

static bool finish_fuzz(void *data, Workspace *workspace, Error *error) {
    FuzzJob *job = data;
    const FuzzResult *result = &job->run.result;
    const char *out = argument(&job->options, "out");
    if (job->added < result->kept_count)
        add_tests(job, workspace, (const FuzzTest *const *)result->kept + job->added, result->kept_count - job->added);
    if (out && !(coverage_require(workspace, error) && workspace_save_suite(workspace, out, error)))
        return false;
    show_finds(job, workspace);
    Text message = {0};
    text_add(&message, "%s within %.3g: %s kept, %s of %s fooled. %s %s.", counted(result->tests, "test").text,
             job->run.plan.oracle.radius, with_commas(result->kept_count).text, with_commas(result->seeds_fooled).text,
             counted(job->run.seed_count, "seed").text,
             out ? "Wrote" : "To keep them:", out ? out : "suite save FILE.npz");
    for (size_t k = 0; k < job->notes.count; k++)
        text_add(&message, " Note: %s.", job->notes.items[k]);
    workspace_say(workspace, MESSAGE_INFO, "%s", message.bytes);
    text_free(&message);
    return true;
}

static bool finish_generate(void *data, Workspace *workspace, Error *error) {
    FuzzJob *job = data;
    const FuzzResult *result = &job->run.result;
    const Criteria *criteria = &job->run.criteria;
    MetricId id = job->only.metric;
    Phrase name = condition_name(criteria, id, job->only.index);
    if (!result->kept_count) {
        workspace_say(workspace, MESSAGE_STOP, "No test met %s, %s: the nearest of %s fell short by %.3g. %s",
                      metrics[id].name, name.text, with_commas(result->tests).text, fabs(result->nearest_margin),
                      phrase("Try generate --radius %.3g", 2 * job->run.plan.oracle.radius).text);
        return true;
    }
    const FuzzTest *test = result->kept[0];
    if (!workspace_set_input(workspace, add_tests(job, workspace, &test, 1), 0, error))
        return false;
    if (workspace->state.cursor.rnn == job->run.plan.rnn)
        workspace_set_step(workspace, condition_step(criteria, id, test->summary.all, job->only.index));
    workspace_say(workspace, MESSAGE_INFO, "Covered %s, %s: input %zu changed by %.3g%s. It is in the suite.",
                  metrics[id].name, name.text, job->session->data->first + test->origin, test->distance,
                  test->adversarial ? ", and the answer changed too" : "");
    return true;
}

static void fuzz_job_free(void *data) {
    FuzzJob *job = data;
    fuzz_run_free(&job->run);
    settings_free(&job->settings);
    arguments_free(&job->options);
    for (MetricId id = 0; id < METRICS; id++)
        tally_free(&job->known[id]);
    strings_free(&job->notes);
    pthread_mutex_destroy(&job->lock);
    free(job->waiting);
    suite_release(job->latest);
    free(job);
}

// The suite's inputs of DATA; for one condition, those that miss it least.
static bool choose_seeds(FuzzJob *job, const CoverageState *coverage, const Condition *only, Error *error) {
    const Suite *suite = coverage->suite;
    FuzzRun *run = &job->run;
    double *keys = NEW(double, suite->count);
    size_t *order = NEW(size_t, suite->count), count = 0;
    for (size_t k = 0; k < suite->count; k++) {
        keys[k] =
            suite->members[k].source != job->session->data ? NAN
            : only ? metrics[only->metric].margin(&coverage->criteria, only->metric, coverage->inputs[k], only->index)
                   : 0;
        count += isnan(keys[k]) ? 0 : 1;
    }
    order_descending(keys, suite->count, order);
    for (size_t k = 0; k < (only ? MIN(count, GENERATE_SEEDS) : count); k++)
        APPEND(run->seeds, run->seed_count, suite->members[order[k]].position);
    free(keys);
    free(order);
    return count || FAIL(error, "the suite has no input of DATA%s to start from; add some with: suite add A:B",
                         only ? " that reaches there" : "");
}

static FuzzJob *fuzz_job_new(Workspace *workspace, const char *name, const Call *call, const Condition *only,
                             Error *error) {
    const Command *command = command_find(name);
    const CoverageState *coverage = &workspace->coverage;
    FuzzJob *job = NEW(FuzzJob, 1);
    job->session = workspace->session;
    job->settings = settings_copy(&workspace->state.settings);
    pthread_mutex_init(&job->lock, NULL);
    bool ok = parse_prompt_options(command, call, &job->options, error);
    const char *out = argument(&job->options, "out"), *seed = argument(&job->session->setup.options, "seed");
    if (seed && !argument(&job->options, "seed"))
        arguments_set(&job->options, "seed", seed);
    if (!ok || (job->options.operands.count && !fail_operands(error, name)) ||
        (out && !check_out(command, &job->session->setup, out, error)) ||
        !fuzz_run_read_options(&job->run, job->session, &job->settings, &job->options, error) ||
        !coverage_require(workspace, error) || !choose_seeds(job, coverage, only, error)) {
        fuzz_job_free(job);
        return NULL;
    }
    for (MetricId id = 0; id < METRICS; id++)
        job->known[id].hits = duplicate(coverage->tallies[id].hits, coverage->tallies[id].total, sizeof(uint32_t));
    job->run.criteria = coverage->criteria;
    job->run.plan.rnn = coverage->rnn;
    job->run.plan.known = job->known;
    return job;
}

static bool act_fuzz(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {work, finish_fuzz, fuzz_job_free, .poll = take_batch};
    // A key may not wait for the coverage, so the command is put off until that is ready.
    if (workspace->handling_key && !workspace->job && !coverage_require(workspace, error) && workspace->background) {
        if (!workspace->script_waits)
            strings_add(&workspace->script, "fuzz %s", call->text);
        workspace->script_waits = true;
        workspace_set_view(workspace, "coverage");
        return true;
    }
    FuzzJob *job = fuzz_job_new(workspace, "fuzz", call, NULL, error);
    if (!job)
        return false;
    workspace_set_view(workspace, "coverage");
    job->run.plan.covered = hand_over;
    job->run.plan.context = job;
    return job_start(workspace, "fuzz", &kind, job, error);
}

static bool act_generate(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {work, finish_generate, fuzz_job_free};
    const CoverageState *coverage = &workspace->coverage;
    Condition only = {coverage->metric};
    if (!coverage_require(workspace, error) || !workspace_chosen_condition(workspace, &only.index, error))
        return false;
    if (coverage->criteria.verdicts[only.metric] != VERDICT_GIVEN)
        return FAIL(error, "%s: %s", metrics[only.metric].name, coverage->criteria.reasons[only.metric]);
    if (coverage->tallies[only.metric].hits[only.index])
        return FAIL(error, "%s is covered already; x goes to the next open condition",
                    condition_name(&coverage->criteria, only.metric, only.index).text);
    FuzzJob *job = fuzz_job_new(workspace, "generate", call, &only, error);
    if (!job)
        return false;
    job->only = only;
    job->run.plan.only = &job->only;
    job->run.plan.limits.tests = argument_size(&job->options, "tests", GENERATE_TESTS);
    return job_start(workspace, "generate", &kind, job, error);
}

static const Option generate_options[] = {
    {"guide", OPTION_CHOICE, GUIDE_NAMES, "how tests are made, as for fuzz"},
    {"tests", OPTION_COUNT, "N", "give up after this many tests (default 1,400)"},
    {"radius", OPTION_NUMBER, "R", "how far the test may be from its seed, as for fuzz"},
    {0},
};

const Command fuzz_commands[] = {
    {"fuzz", "", "generate tests that cover more, and that fool the model", NEEDS_MODEL | NEEDS_DATA, act_fuzz,
     .run = run_fuzz, .options = fuzz_options, .outputs = ".npz|.csv"},
    {"generate", "[OPTIONS]", "make a test for the chosen open condition", NEEDS_MODEL | NEEDS_DATA, act_generate,
     .options = generate_options},
    {0},
};
