#include "features/fuzz/fuzz.h"

#include "rnnscope/base/memory.h"

#include <math.h>

enum { USUAL_TESTS = 10000 };

const Option fuzz_options[] = {
    {"guide", OPTION_CHOICE, GUIDE_NAMES, "how tests are made (default gradient for numbers, genetic for text)"},
    {"tests", OPTION_COUNT, "N", "stop after this many tests (default 10,000, if no other limit is given)"},
    {"seconds", OPTION_NUMBER, "S", "stop after this long"},
    {"until", OPTION_TEXT, "METRIC=SHARE", "stop when a metric covers this share, as in cell=0.9"},
    {"radius", OPTION_NUMBER, "R",
     "how far a test may be from its seed: L2, or a share of words (default a fifth of the median norm, or 0.2)"},
    {"metric", OPTION_NAMES, "A,B", "aim at only these metrics (default all twelve)"},
    {0},
};

static bool parse_until(const char *text, FuzzLimits *limits, Error *error) {
    Strings sides = strings_split(text, '=');
    bool ok =
        (sides.count == 2 && parse_number(sides.items[1], &limits->share) && limits->share > 0 && limits->share <= 1) ||
        FAIL_USAGE(error, "--until takes a metric and a share above 0 and up to 1, such as cell=0.9");
    ok = ok && find_metric(sides.items[0], &limits->until, error);
    strings_free(&sides);
    return ok;
}

static bool read_options(FuzzRun *run, const Request *request, Error *error) {
    const Arguments *options = request->options;
    FuzzPlan *plan = &run->plan;
    const char *until = argument(options, "until"), *seconds = argument(options, "seconds");
    plan->domain = &run->domain;
    plan->oracle.radius = argument_number(options, "radius", NAN);
    plan->criteria = &run->criteria;
    plan->rnn = request->rnn;
    plan->count_padding = counts_padding(request->settings);
    plan->guide = argument(options, "guide");
    plan->limits = (FuzzLimits){argument_size(options, "tests", until || seconds ? 0 : USUAL_TESTS),
                                argument_number(options, "seconds", 0)};
    plan->random_seed = request->seed;
    if (seconds && plan->limits.seconds == 0)
        return FAIL_USAGE(error, "--seconds takes a time above 0");
    if (plan->oracle.radius == 0 && request->session->data->kind != DATA_MOLECULES)
        return FAIL_USAGE(error, "a radius of 0 allows no change; give a larger --radius");
    if (!parse_metrics(argument(options, "metric"), plan->wanted, error) ||
        (until && !parse_until(until, &plan->limits, error)))
        return false;
    plan->wanted[plan->limits.until] |= until != NULL;
    return true;
}

static double radius_of_seeds(const FuzzRun *run, const Dataset *data) {
    if (run->seed_count == data->count)
        return usual_radius(data);
    size_t size = data->steps * data->features;
    float *x = NEW(float, run->seed_count *size);
    for (size_t k = 0; k < run->seed_count; k++)
        dataset_read(data, run->seeds[k], x + k * size);
    Dataset *seeds = dataset_of_floats("seeds", data->kind, x, run->seed_count, data->steps, data->features);
    double radius = usual_radius(seeds);
    dataset_release(seeds);
    free(x);
    return radius;
}

static bool generate(FuzzRun *run, const Request *request, Strings *notes, Error *error) {
    const Session *session = request->session;
    FuzzPlan *plan = &run->plan;
    MetricId until = plan->limits.until;
    double radius = isnan(plan->oracle.radius) ? radius_of_seeds(run, session->data) : plan->oracle.radius;
    if (plan->limits.share != 0 && run->criteria.verdicts[until] != VERDICT_GIVEN)
        return FAIL(error, "--until %s: %s", metrics[until].name, run->criteria.reasons[until]);
    if (isnan(plan->oracle.radius) && !(radius > 0 && isfinite(radius)))
        return FAIL_USAGE(error, "the seeds' median norm is %g, which sets no radius; give --radius", 5 * radius);
    if (!session_oracle(session, request->settings, &plan->oracle, error) ||
        !session_domain(session, session->data, &run->domain, notes, error))
        return false;
    plan->oracle.radius = radius;
    plan->seeds = run->seeds;
    plan->seed_count = run->seed_count;
    return fuzz(plan, request->workers, &run->result, error);
}

void fuzz_run_free(FuzzRun *run) {
    fuzz_result_free(&run->result);
    domain_free(&run->domain);
    free(run->seeds);
}

// When DATA is a suite, its rows are seeds now, whatever they came from before.
static Dataset *seeds_as_such(Dataset *data, const size_t *positions) {
    if (!data->seeds)
        return dataset_retain(data);
    Sample *samples = NEW(Sample, data->count);
    for (size_t k = 0; k < data->count; k++)
        samples[k] = sample_of(data, k);
    Dataset *seeds = dataset_of_samples("seeds", data, samples, positions, NULL, data->count);
    for (size_t k = 0; k < data->count; k++)
        sample_free(&samples[k]);
    free(samples);
    return seeds;
}

static bool write_suite(const FuzzRun *run, const Request *request, Error *error) {
    const FuzzResult *result = &run->result;
    Dataset *data = request->session->data, *seeds = seeds_as_such(data, run->seeds),
            *tests = dataset_of_tests("fuzzed", data, (const FuzzTest *const *)result->kept, result->kept_count);
    size_t count = seeds->count + result->kept_count;
    SampleRef *members = NEW(SampleRef, count);
    for (size_t k = 0; k < count; k++)
        members[k] = k < seeds->count ? (SampleRef){seeds, k} : (SampleRef){tests, k - seeds->count};
    bool ok = write_judged_suite(request->out, members, count, &run->criteria, request->session, request->settings,
                                 request->rnn, error);
    free(members);
    dataset_release(seeds);
    dataset_release(tests);
    return ok;
}

static void report_run(const FuzzRun *run, const Request *request, Report *report) {
    static const char *const ends[] = {[FUZZ_TESTS] = "tests",
                                       [FUZZ_SECONDS] = "seconds",
                                       [FUZZ_REACHED] = "until",
                                       [FUZZ_STALLED] = "stalled",
                                       [FUZZ_CANCELLED] = "cancelled"};
    const FuzzResult *result = &run->result;
    const FuzzPlan *plan = &run->plan;
    double adversarial = 0, distances = 0;
    for (size_t k = 0; k < result->kept_count; k++) {
        adversarial += result->kept[k]->adversarial;
        distances += result->kept[k]->adversarial ? result->kept[k]->distance : 0;
    }
    report_coverage(report, &run->criteria, result->tallies, plan->wanted);
    report_string(report, "layer", request->session->model->rnns[request->rnn].name);
    report_string(report, "guide", result->guide);
    report_number(report, "radius", plan->oracle.radius);
    if (request->session->task.kind == TASK_REGRESS)
        report_number(report, "delta", plan->oracle.delta);
    report_number(report, "seeds", (double)plan->seed_count);
    report_number(report, "tests", (double)result->tests);
    report_number(report, "passes", (double)result->passes);
    report_number(report, "adversarial_rate", (double)result->adversarial / (double)MAX(result->tests, 1));
    report_number(report, "seeds_fooled", (double)result->seeds_fooled);
    report_number(report, "suite", (double)(plan->seed_count + result->kept_count));
    report_number(report, "adversarial", adversarial);
    report_number(report, "mean_distance", adversarial > 0 ? distances / adversarial : NAN);
    report_string(report, "stopped", ends[result->end]);
    if (result->end == FUZZ_CANCELLED)
        strings_add(&report->notes, "cancelled; this is what was found until then");
    else if (!result->tests && result->end == FUZZ_STALLED)
        strings_add(&report->notes, "no seed could be changed within the radius; give a larger --radius");
    else if (plan->limits.share != 0 && result->end != FUZZ_REACHED)
        strings_add(&report->notes, "%s did not reach %g; a larger --radius or more seeds may get there",
                    metrics[plan->limits.until].name, plan->limits.share);
}

bool run_fuzz(const Request *request, Report *report, Error *error) {
    const Dataset *data = request->session->data;
    FuzzRun *run = request->result;
    if (request->out && path_has_extension(request->out, ".csv") && data->kind <= DATA_IDS)
        return FAIL_USAGE(error, "%s: only text and molecules can go to .csv; end the name with .npz", request->out);
    if (!read_options(run, request, error))
        return false;
    if (request->state)
        return generate(run, request, &report->notes, error);
    for (size_t position = 0; position < data->count; position++)
        APPEND(run->seeds, run->seed_count, position);
    if (!request_criteria(request, run->plan.wanted, &run->criteria, NULL, report, error) ||
        !generate(run, request, &report->notes, error) || (request->out && !write_suite(run, request, error)))
        return false;
    report_run(run, request, report);
    return true;
}
