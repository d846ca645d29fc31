// Which tests a run keeps, and what they cover.
#include "methods/generate/fuzzer.h"
#include "rnnscope/base/memory.h"

static size_t tally_wanted(Tally tallies[METRICS], const FuzzPlan *plan, Summary summary) {
    size_t gain = 0;
    for (MetricId id = 0; id < METRICS; id++)
        gain += plan->wanted[id] ? tally_add(&tallies[id], plan->criteria, id, summary, NOT_FOUND) : 0;
    return gain;
}

static bool meets_only(const Fuzzer *fuzzer, Summary summary) {
    double margin = condition_margin(fuzzer, *fuzzer->plan->only, summary);
    if (margin > fuzzer->result->nearest_margin)
        fuzzer->result->nearest_margin = margin;
    return margin > 0;
}

void results_begin(Fuzzer *fuzzer) {
    const FuzzPlan *plan = fuzzer->plan;
    Tally *tallies = fuzzer->result->tallies;
    fuzzer->nearest = NEW(Nearest, plan->seed_count);
    for (MetricId id = 0; id < METRICS; id++)
        tallies[id] = tally_new(plan->criteria, id);
    for (size_t seed = 0; seed < plan->seed_count; seed++) {
        tally_wanted(tallies, plan, summary_of(&fuzzer->seed_summaries, seed));
        if (plan->only)
            meets_only(fuzzer, summary_of(&fuzzer->seed_summaries, seed));
    }
    for (MetricId id = 0; id < METRICS; id++) {
        Tally *reached = &fuzzer->reached[id];
        *reached = tally_new(plan->criteria, id);
        for (size_t k = 0; k < reached->total; k++)
            reached->covered += reached->hits[k] = tallies[id].hits[k] || (plan->known && plan->known[id].hits[k]);
    }
}

static FuzzTest *test_of(const Fuzzer *fuzzer, const Slot *slot, bool covers) {
    FuzzTest *test = NEW(FuzzTest, 1);
    *test = (FuzzTest){sample_copy(fuzzer->data, &slot->test),
                       slot->seed,
                       fuzzer->plan->seeds[slot->seed],
                       slot->distance,
                       slot->adversarial,
                       covers,
                       summaries_gather(&fuzzer->seed_summaries, &slot->summary, 1)};
    return test;
}

static void test_free(FuzzTest *test) {
    sample_free(&test->sample);
    summaries_free(&test->summary);
    free(test);
}

// Its place among its seed's nearest adversarial tests; ADVERSARIAL_KEPT when it is too far, or is one of them.
static size_t rank_of(const Fuzzer *fuzzer, const Slot *slot) {
    const Nearest *nearest = &fuzzer->nearest[slot->seed];
    size_t rank = 0;
    for (; rank < nearest->count && nearest->tests[rank]->distance <= slot->distance; rank++)
        if (same_input(fuzzer->data, &nearest->tests[rank]->sample, &slot->test))
            return ADVERSARIAL_KEPT;
    return rank;
}

static void insert_nearest(Nearest *nearest, size_t rank, FuzzTest *test) {
    if (nearest->count == ADVERSARIAL_KEPT && !nearest->tests[--nearest->count]->covers)
        test_free(nearest->tests[nearest->count]);
    for (size_t k = nearest->count++; k > rank; k--)
        nearest->tests[k] = nearest->tests[k - 1];
    nearest->tests[rank] = test;
}

void results_add(Fuzzer *fuzzer, const Slot *slot) {
    const FuzzPlan *plan = fuzzer->plan;
    FuzzResult *result = fuzzer->result;
    result->tests++;
    result->adversarial += slot->adversarial;
    if (slot->borderline)
        return;
    bool covers = plan->only ? meets_only(fuzzer, slot->summary) && !result->kept_count
                             : tally_wanted(fuzzer->reached, plan, slot->summary) > 0;
    size_t rank = slot->adversarial && !plan->only ? rank_of(fuzzer, slot) : ADVERSARIAL_KEPT;
    if (!covers && rank == ADVERSARIAL_KEPT)
        return;
    FuzzTest *test = test_of(fuzzer, slot, covers);
    if (rank < ADVERSARIAL_KEPT) {
        result->seeds_fooled += !fuzzer->nearest[slot->seed].count;
        insert_nearest(&fuzzer->nearest[slot->seed], rank, test);
    }
    if (covers)
        APPEND(result->kept, result->kept_count, test);
    if (covers && plan->covered)
        plan->covered(plan->context, test);
}

void results_end(Fuzzer *fuzzer) {
    FuzzResult *result = fuzzer->result;
    for (const Nearest *nearest = fuzzer->nearest; nearest < fuzzer->nearest + fuzzer->plan->seed_count; nearest++)
        for (size_t rank = 0; rank < nearest->count; rank++)
            if (!nearest->tests[rank]->covers)
                APPEND(result->kept, result->kept_count, nearest->tests[rank]);
    for (size_t k = 0; k < result->kept_count; k++)
        tally_wanted(result->tallies, fuzzer->plan, result->kept[k]->summary.all);
    for (MetricId id = 0; id < METRICS; id++)
        tally_free(&fuzzer->reached[id]);
    free(fuzzer->nearest);
}

void fuzz_result_free(FuzzResult *result) {
    for (size_t k = 0; k < result->kept_count; k++)
        test_free(result->kept[k]);
    free(result->kept);
    for (MetricId id = 0; id < METRICS; id++)
        tally_free(&result->tallies[id]);
    *result = (FuzzResult){0};
}

Dataset *dataset_of_tests(const char *name, const Dataset *like, const FuzzTest *const *tests, size_t count) {
    Sample *samples = NEW(Sample, count);
    size_t *origins = NEW(size_t, count);
    bool *adversarial = NEW(bool, count);
    for (size_t k = 0; k < count; k++) {
        samples[k] = tests[k]->sample;
        origins[k] = tests[k]->origin;
        adversarial[k] = tests[k]->adversarial;
    }
    Dataset *data = dataset_of_samples(name, like, samples, origins, adversarial, count);
    free(samples);
    free(origins);
    free(adversarial);
    return data;
}
