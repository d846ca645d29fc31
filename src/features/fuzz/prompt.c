// Fuzzing in the explorer: the tests join the working suite as they are found.
#include "app/job.h"
#include "features/compare/compare.h"
#include "features/coverage/state.h"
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
    FuzzRun run; // first, since it is what run_fuzz sees
    Tally known[METRICS];
    Condition only;
    bool is_live; // the lock has been made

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

// Returns them as a data set, which the suite holds.
static Dataset *add_tests(FuzzJob *job, Workspace *workspace, const FuzzTest *const *tests, size_t count) {
    const FuzzPlan *plan = &job->run.plan;
    Dataset *data = dataset_of_tests(plan->only ? "generated" : "fuzzed", workspace->session->data, tests, count);
    Summary *summaries = NEW(Summary, count);
    Suite *old = working_suite(&workspace->state), *suite = suite_copy(old);
    for (size_t k = 0; k < count; k++) {
        suite_append(suite, (SampleRef){data, k});
        summaries[k] = tests[k]->summary.all;
    }
    CoverageState *coverage = coverage_of(workspace);
    APPEND(coverage->measured, coverage->measured_count,
           (Measured){data, plan->rnn, plan->count_padding, summaries_gather(&tests[0]->summary, summaries, count)});
    free(summaries);

    // A run is one step to undo, unless the user has changed the suite in the middle of it.
    bool continues = old == job->latest;
    State before = state_copy(&workspace->state);
    set_working_suite(workspace, suite);
    if (continues)
        state_free(&before);
    else
        workspace_record(workspace, before, plan->only ? "generate" : "fuzz");
    undoable_release(job->latest);
    job->latest = undoable_retain(suite);
    job->added += count;
    return data;
}

static void take_batch(Workspace *workspace, void *data) {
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
        Dataset *data = dataset_of_tests("fuzzed", workspace->session->data, finds, count);
        show_finds_page(workspace, phrase("fuzz: %s", counted(count, "adversarial test").text).text, data);
        dataset_release(data);
    }
    free(order);
    free(keys);
    free(seen);
    free(finds);
}

static bool finish_fuzz(Workspace *workspace, const Request *request, Report *report, Error *error) {
    FuzzJob *job = request->result;
    const FuzzResult *result = &job->run.result;
    const char *out = request->out;
    if (job->added < result->kept_count)
        add_tests(job, workspace, (const FuzzTest *const *)result->kept + job->added, result->kept_count - job->added);
    if (out && !(coverage_require(workspace, error) && save_working_suite(workspace, out, error)))
        return false;
    show_finds(job, workspace);
    Text message = {0};
    text_add(&message, "%s within %.3g: %s kept, %s of %s fooled. %s %s.", counted(result->tests, "test").text,
             job->run.plan.oracle.radius, with_commas(result->kept_count).text, with_commas(result->seeds_fooled).text,
             counted(job->run.seed_count, "seed").text,
             out ? "Wrote" : "To keep them:", out ? out : "suite save FILE.npz");
    for (size_t k = 0; k < report->notes.count; k++)
        text_add(&message, " Note: %s.", report->notes.items[k]);
    workspace_say(workspace, MESSAGE_INFO, "%s", message.bytes);
    text_free(&message);
    return true;
}

static bool finish_generate(Workspace *workspace, const Request *request, UNUSED Report *report, Error *error) {
    FuzzJob *job = request->result;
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
                  metrics[id].name, name.text, workspace->session->data->first + test->origin, test->distance,
                  test->adversarial ? ", and the answer changed too" : "");
    return true;
}

static void fuzz_job_free(void *data) {
    FuzzJob *job = data;
    fuzz_run_free(&job->run);

    for (MetricId id = 0; id < METRICS; id++)
        tally_free(&job->known[id]);
    if (job->is_live)
        pthread_mutex_destroy(&job->lock);
    free(job->waiting);
    undoable_release(job->latest);
}

// The suite's inputs of DATA; for one condition, those that miss it least.
static bool choose_seeds(FuzzJob *job, const Workspace *workspace, Error *error) {
    const CoverageState *coverage = coverage_of(workspace);
    const Condition *only = job->run.plan.only;
    const Suite *suite = coverage->suite;
    FuzzRun *run = &job->run;
    double *keys = NEW(double, suite->count);
    size_t *order = NEW(size_t, suite->count), count = 0;
    for (size_t k = 0; k < suite->count; k++) {
        keys[k] =
            suite->members[k].source != workspace->session->data ? NAN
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

static bool start_from_suite(FuzzJob *job, Workspace *workspace, Error *error) {
    const CoverageState *coverage = coverage_of(workspace);
    if (!coverage_require(workspace, error) || !choose_seeds(job, workspace, error))
        return false;
    for (MetricId id = 0; id < METRICS; id++)
        job->known[id].hits = duplicate(coverage->tallies[id].hits, coverage->tallies[id].total, sizeof(uint32_t));
    job->run.criteria = coverage->criteria;
    job->run.plan.known = job->known;
    return true;
}

static bool prepare_fuzz(Workspace *workspace, UNUSED Arguments *options, void *result, Error *error) {
    FuzzJob *job = result;
    if (!start_from_suite(job, workspace, error))
        return false;
    job->is_live = pthread_mutex_init(&job->lock, NULL) == 0;
    job->run.plan.covered = hand_over;
    job->run.plan.context = job;
    workspace_set_view(workspace, "coverage");
    return true;
}

static bool act_fuzz(Workspace *workspace, const Call *call, Error *error) {
    // A key may not wait for the count, so the command is put off until that is ready.
    if (!workspace->handling_key || workspace->job || coverage_require(workspace, error) || !workspace->background)
        return job_start_command(workspace, command_find("fuzz"), call, error);
    if (!workspace->script_waits)
        strings_add(&workspace->program.script, "fuzz %s", call->text);
    workspace->script_waits = true;
    workspace_set_view(workspace, "coverage");
    return true;
}

static bool prepare_generate(Workspace *workspace, Arguments *options, void *result, Error *error) {
    const CoverageState *coverage = coverage_of(workspace);
    FuzzJob *job = result;
    MetricId id = job->only.metric = coverage->metric;
    if (options->operands.count)
        return fail_operands(error, "generate");
    if (!coverage_require(workspace, error) || !require_chosen_condition(workspace, &job->only.index, error))
        return false;
    if (coverage->criteria.verdicts[id] != VERDICT_GIVEN)
        return FAIL(error, "%s: %s", metrics[id].name, coverage->criteria.reasons[id]);
    if (coverage->tallies[id].hits[job->only.index])
        return FAIL(error, "%s is covered already; x goes to the next open condition",
                    condition_name(&coverage->criteria, id, job->only.index).text);
    if (!argument(options, "tests"))
        arguments_set(options, "tests", phrase("%d", GENERATE_TESTS).text);
    job->run.plan.only = &job->only;
    return start_from_suite(job, workspace, error);
}

static const Option generate_options[] = {
    {"guide", OPTION_CHOICE, GUIDE_NAMES, "how tests are made, as for fuzz"},
    {"tests", OPTION_COUNT, "N", "give up after this many tests (default 1,400)"},
    {"radius", OPTION_NUMBER, "R", "how far the test may be from its seed, as for fuzz"},
    {0},
};

static bool act_generate(Workspace *workspace, const Call *call, Error *error) {
    static const Command for_one_condition = {
        "generate",      "[OPTIONS]",   .flags = CARRIES_STATE,      .run = run_fuzz,        generate_options, NULL,
        sizeof(FuzzJob), fuzz_job_free, .prepare = prepare_generate, .show = finish_generate};
    return job_start_command(workspace, &for_one_condition, call, error);
}

static const Command commands[] = {
    {"fuzz", "", "generate tests that cover more, and that fool the model", NEEDS_MODEL | NEEDS_DATA | CARRIES_STATE,
     act_fuzz, .run = run_fuzz, fuzz_options, ".npz|.csv", sizeof(FuzzJob), fuzz_job_free, .prepare = prepare_fuzz,
     .poll = take_batch, .show = finish_fuzz},
    {"generate", "[OPTIONS]", "make a test for the chosen open condition", NEEDS_MODEL | NEEDS_DATA, act_generate,
     .options = generate_options},
    {0},
};

static const Binding keys[] = {{"Z", "fuzz"}, {0}};

const Feature fuzz_feature = {.commands = {commands}, .keys = keys};
