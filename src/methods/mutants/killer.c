// Two models that differ a little disagree beside the original's decision boundary, so that is where to look.
#include "methods/mutants/runner.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/attack.h"

#include <math.h>

enum { SEEDS = 12, SEEDS_WEIGHED = 2000, INTERPOLATIONS = 32, OPERATOR_TRIES = 48, ATTACK_STEPS = 40 };

typedef struct {
    Sample *items;
    size_t *seeds, count, seed_count;
} Candidates;

static void add_candidate(Candidates *candidates, Sample sample, size_t seed) {
    APPEND(candidates->items, candidates->count, sample);
    APPEND(candidates->seeds, candidates->seed_count, seed);
}

// From the seed towards an input that is just past the boundary, ever closer to it.
static void add_interpolations(Candidates *candidates, const Dataset *data, const Sample *from, const Sample *to,
                               size_t seed) {
    for (int point = 1; point <= INTERPOLATIONS; point++) {
        Sample sample = sample_copy(data, from);
        float share = 1 - powf(0.75F, (float)point);
        for (size_t k = 0; k < data->steps * data->features; k++)
            sample.x[k] += share * (to->x[k] - from->x[k]);
        add_candidate(candidates, sample, seed);
    }
}

static void add_perturbations(Candidates *candidates, const Domain *domain, const Sample *from, size_t seed) {
    size_t kinds = 0;
    while (operator_at(domain->data, kinds))
        kinds++;
    Random random = random_stream(0, seed);
    for (size_t k = 0; kinds && k < OPERATOR_TRIES; k++) {
        const InputOperator *change = operator_at(domain->data, k % kinds);
        Sample sample = sample_copy(domain->data, from);
        if (change->apply(domain, (Strength){change->usual, WHOLE_RANGE, &random}, &sample))
            add_candidate(candidates, sample, seed);
        else
            sample_free(&sample);
    }
}

// The tests that the original gets right by the narrowest margins.
static size_t choose_seeds(const Tests *tests, const Oracle *oracle, size_t chosen[SEEDS]) {
    double *keys = NEW(double, tests->count);
    size_t *order = NEW(size_t, tests->count), count = 0;
    for (size_t test = 0; test < tests->count; test++) {
        const float *output = prediction_of(&tests->outputs, test);
        keys[test] = tests_is_right(tests, oracle, test, output) ? closeness(oracle->task, output) : NAN;
    }
    order_descending(keys, tests->count, order);
    for (; count < MIN(tests->count, SEEDS) && !isnan(keys[order[count]]); count++)
        chosen[count] = order[count];
    free(keys);
    free(order);
    return count;
}

static bool gather(Candidates *candidates, const Domain *domain, const Oracle *oracle, const Tests *tests,
                   Workers workers, Error *error) {
    size_t chosen[SEEDS] = {0}, count = choose_seeds(tests, oracle, chosen);
    Sample seeds[SEEDS] = {{0}};
    for (size_t k = 0; k < count; k++)
        seeds[k] = sample_of(tests->samples[chosen[k]].source, tests->samples[chosen[k]].position);
    Attacks attacks = {0};
    bool ok = !count || domain->data->kind >= DATA_IDS ||
              attack_seeds(domain, &(AttackOptions){*oracle, .steps = ATTACK_STEPS, .stage = "finding the boundary"},
                           seeds, count, workers, &attacks, error);
    for (size_t k = 0; k < count; k++) {
        if (k < attacks.count && attacks.items[k].found)
            add_interpolations(candidates, domain->data, &seeds[k], &attacks.items[k].sample, chosen[k]);
        add_perturbations(candidates, domain, &seeds[k], chosen[k]);
        sample_free(&seeds[k]);
    }
    attacks_free(&attacks);
    return ok;
}

// The first candidate that keeps its seed's answer and kills the mutant.
static bool try_candidates(const Candidates *candidates, const Domain *domain, const Oracle *oracle, const Tests *seeds,
                           MutantSpec spec, Workers workers, size_t *found, Error *error) {
    size_t *origins = NEW(size_t, candidates->count);
    for (size_t k = 0; k < candidates->count; k++)
        origins[k] = NOT_FOUND;
    Dataset *data = dataset_of_samples("candidates", domain->data, candidates->items, origins, NULL, candidates->count);
    SampleRef *members = dataset_members(data);
    MutationAnalysis *analysis = analysis_new(domain->engine, oracle, members, candidates->count,
                                              &(AnalysisOptions){.count = 1, .named = &spec});
    Tests own = {0};
    bool ok = tests_init(&own, domain->engine, members, candidates->count, workers, error) &&
              analysis_run(analysis, workers, error);
    for (size_t k = candidates->count; ok && k-- > 0;)
        if (mutant_killed_by(&analysis->results[0], k) &&
            !oracle_differs(oracle, prediction_of(&seeds->outputs, candidates->seeds[k]),
                            prediction_of(&own.outputs, k)))
            *found = k;
    tests_free(&own);
    analysis_free(analysis);
    dataset_release(data);
    free(members);
    free(origins);
    return ok;
}

bool find_killer(const Domain *domain, const Oracle *oracle, const SampleRef *tests, size_t count, MutantSpec spec,
                 Workers workers, Sample *killer, size_t *origin, Error *error) {
    Tests seeds = {0};
    Candidates candidates = {0};
    size_t found = NOT_FOUND;
    bool ok = tests_init(&seeds, domain->engine, tests, MIN(count, SEEDS_WEIGHED), workers, error) &&
              gather(&candidates, domain, oracle, &seeds, workers, error) &&
              (!candidates.count || try_candidates(&candidates, domain, oracle, &seeds, spec, workers, &found, error));
    *killer = (Sample){0};
    for (size_t k = 0; k < candidates.count; k++) {
        if (k == found) {
            *killer = candidates.items[k];
            *origin = candidates.seeds[k];
        } else {
            sample_free(&candidates.items[k]);
        }
    }
    free(candidates.items);
    free(candidates.seeds);
    tests_free(&seeds);
    return ok;
}
