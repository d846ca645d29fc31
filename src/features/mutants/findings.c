// What can be concluded from a mutation analysis.
#include "features/mutants/mutants.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/statistics.h"

// The first is shared among all the steps, or all the tests.
static const double SIGNIFICANT = 0.01, TOP_SHARE = 0.25;

static bool has_no_effect(const MutationAnalysis *analysis, const MutantResult *result) {
    return analysis_is_full(analysis) && !result->kills && result->moved == 0;
}

const char *survivor_verdict(const MutationAnalysis *analysis, const MutantResult *result) {
    return result->inherited                               ? "not run"
           : analysis->options.approximation == APPROX_BSS ? "no kill"
           : has_no_effect(analysis, result)               ? "no effect"
                                                           : "survived";
}

// The indices whose keys are not NaN, highest first.
static size_t *highest_first(const double *keys, size_t total, size_t *count) {
    size_t *order = NEW(size_t, total);
    order_descending(keys, total, order);
    *count = 0;
    while (*count < total && !isnan(keys[order[*count]]))
        ++*count;
    return order;
}

typedef struct {
    size_t mutants, high; // the second are in the top share of their operator's, by how far they move the output
} StepTally;

// Operators differ far more than steps do, so a mutant is compared only with those of its own.
static void tally_operator(const MutationAnalysis *analysis, size_t done, MutationId id, StepTally *tallies) {
    double *moves = NEW(double, done);
    for (size_t k = 0; k < done; k++)
        moves[k] = analysis->results[k].spec.id == id && analysis->results[k].step != NOT_FOUND
                       ? analysis->results[k].moved
                       : NAN;
    size_t count, *order = highest_first(moves, done, &count), top = (size_t)(TOP_SHARE * (double)count);
    for (size_t place = 0; place < count; place++) {
        size_t step = analysis->results[order[place]].step;
        if (place && moves[order[place]] == moves[order[place - 1]] && step == analysis->results[order[place - 1]].step)
            continue; // the same mutant again is no more evidence
        StepTally *tally = &tallies[step];
        tally->mutants++;
        tally->high += moves[order[place]] > moves[order[top]];
    }
    free(order);
    free(moves);
}

size_t *sensitive_steps(const MutationAnalysis *analysis, size_t *count) {
    size_t steps = analysis->tests[0].source->steps, done = analysis_is_full(analysis) ? analysis->done : 0, tried = 0;
    StepTally *tallies = NEW(StepTally, steps);
    for (MutationId id = MUTATE_SSC; id < MUTATIONS; id++)
        tally_operator(analysis, done, id, tallies);
    float *moves = NEW(float, steps);
    double *keys = NEW(double, steps);
    analysis_sensitivity(analysis, moves);
    for (size_t step = 0; step < steps; step++)
        tried += tallies[step].mutants > 0;
    for (size_t step = 0; step < steps; step++) {
        double p = binomial_tail(tallies[step].high, tallies[step].mutants, TOP_SHARE);
        keys[step] = tried && p * (double)tried < SIGNIFICANT ? moves[step] : NAN;
    }
    size_t *order = highest_first(keys, steps, count);
    free(keys);
    free(moves);
    free(tallies);
    return order;
}

size_t *fragile_tests(const MutationAnalysis *analysis, size_t *count) {
    Scores scores = analysis_scores(analysis, MUTATIONS, ANY_SITE);
    double *shares = NEW(double, analysis->test_count);
    analysis_fragility(analysis, shares);
    size_t total, *order = highest_first(shares, analysis->test_count, &total);
    // Were all tests alike, each would kill a mutant at the mean rate.
    for (*count = 0; analysis_is_full(analysis) && *count < total; ++*count) {
        size_t kills = (size_t)lround(shares[order[*count]] * (double)scores.mutants);
        if (binomial_tail(kills, scores.mutants, scores.error_rate) * (double)analysis->usable >= SIGNIFICANT)
            break;
    }
    free(shares);
    return order;
}

const char *score_hedge(const MutationAnalysis *analysis) {
    static const char *const hedges[] = {[APPROX_NONE] = "", [APPROX_BSS] = "at least ", [APPROX_DMSHARP] = "about "};
    return hedges[analysis->options.approximation];
}

void judge_suite(Findings *findings, const MutationAnalysis *analysis) {
    Scores scores = analysis_scores(analysis, MUTATIONS, ANY_SITE);
    size_t idle = 0;
    for (size_t k = 0; k < scores.mutants; k++)
        idle += has_no_effect(analysis, &analysis->results[k]);
    Finding *finding = findings_add(findings, "The suite kills %s%zu of %s%s.", score_hedge(analysis), scores.killed,
                                    counted(scores.mutants, "mutant").text,
                                    idle ? phrase("; %zu of the rest moved no output at all", idle).text : "");
    finding_measured(finding, "killed", (double)scores.killed);
    finding_measured(finding, "mutants", (double)scores.mutants);
    finding_measured(finding, "no_effect", analysis_is_full(analysis) ? (double)idle : NAN);
}

static void judge_classes(Findings *findings, const MutationAnalysis *analysis) {
    bool *tested = NEW(bool, analysis->classes);
    size_t count = 0;
    for (size_t test = 0; test < analysis->test_count; test++) {
        size_t class = analysis->test_classes[test];
        if (class != NOT_FOUND && !tested[class]) {
            tested[class] = true;
            count++;
        }
    }
    free(tested);
    if (count == analysis->classes)
        return;
    double most = (double)count / (double)analysis->classes;
    Finding *finding =
        findings_add(findings, "Its usable tests are of %zu of %zu classes, so the score is at most %.3g.", count,
                     analysis->classes, most);
    finding_measured(finding, "classes_tested", (double)count);
    finding_measured(finding, "highest_score", most);
}

static void judge_steps(Findings *findings, const MutationAnalysis *analysis) {
    size_t count, *steps = sensitive_steps(analysis, &count), dynamic = 0;
    for (size_t k = 0; k < analysis->done; k++)
        dynamic += analysis->results[k].step != NOT_FOUND;
    if (dynamic) {
        Finding *finding = !count       ? findings_add(findings, "No step stands out from chance in %s.",
                                                       counted(dynamic, "dynamic mutant").text)
                           : count == 1 ? findings_add(findings, "Step %zu stands out as sensitive.", *steps)
                                        : findings_add(findings, "Step %zu and %s stand out as sensitive.", *steps,
                                                       counted(count - 1, "other").text);
        finding_measured(finding, "dynamic_mutants", (double)dynamic);
        cJSON *list = cJSON_AddArrayToObject(finding->evidence, "steps");
        for (size_t k = 0; k < count; k++)
            cJSON_AddItemToArray(list, cJSON_CreateNumber((double)steps[k]));
        finding_controlled(finding, "each operator's largest moves falling on any step alike, at p < %g", SIGNIFICANT);
    }
    free(steps);
}

static void judge_tests(Findings *findings, const MutationAnalysis *analysis, const Session *session) {
    size_t count, *tests = fragile_tests(analysis, &count), kills = 0;
    for (size_t k = 0; count && k < analysis->done; k++)
        kills += mutant_killed_by(&analysis->results[k], *tests);
    if (count) {
        double mean = analysis_scores(analysis, MUTATIONS, ANY_SITE).error_rate * (double)analysis->done;
        Finding *finding =
            findings_add(findings, "Input %s is fragile: it kills %s, and the mean test %.1f.",
                         sample_name(session, analysis->tests[*tests]).text, counted(kills, "mutant").text, mean);
        finding_measured(finding, "kills", (double)kills);
        finding_measured(finding, "mean_kills", mean);
        finding_measured(finding, "fragile_inputs", (double)count);
        finding_controlled(finding, "every test killing at the mean rate, at p < %g", SIGNIFICANT);
    }
    free(tests);
}

Findings mutation_findings(const MutationAnalysis *analysis, const Session *session) {
    Findings findings = {0};
    judge_suite(&findings, analysis);
    judge_classes(&findings, analysis);
    if (analysis_is_full(analysis)) {
        judge_steps(&findings, analysis);
        judge_tests(&findings, analysis, session);
    }
    return findings;
}
