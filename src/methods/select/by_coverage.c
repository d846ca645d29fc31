// Orders by what an input covers in the pool's layer: the most items first (CTM), or the most new ones (CAM).
#include "methods/select/greedy.h"
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

enum { CAM_LIMIT = 200000 };
static const double SHIFT_THRESHOLD = 0.6;

static size_t units_of(const Pool *pool) {
    return rnn_layer(engine_model(pool->engine), pool->rnn)->units;
}

// NULL at a masked step.
static const float *state_at(const Pool *pool, const PoolInput *input, size_t step) {
    if (activations_masked(run_rnn_input(input->run, pool->rnn), step, input->input))
        return NULL;
    return run_signal(input->run, pool->rnn, SIGNAL_H, step, input->input);
}

// A set of bits whose value is how many are set.
static TraceSummary empty_set(size_t bits) {
    return (TraceSummary){0, divide_up(bits, 64), NEW(uint64_t, divide_up(bits, 64))};
}

static void set_if(TraceSummary *set, size_t bit, bool holds) {
    set->words[bit / 64] |= (uint64_t)holds << bit % 64;
    set->value += holds;
}

static TraceSummary summarise_active(const Pool *pool, const PoolInput *input) {
    size_t units = units_of(pool);
    TraceSummary set = empty_set(run_rnn_steps(input->run, pool->rnn) * units);
    for (size_t step = input->real.begin; step < input->real.end; step++) {
        const float *h = state_at(pool, input, step);
        for (size_t unit = 0; h && unit < units; unit++)
            set_if(&set, step * units + unit, h[unit] > 0);
    }
    return set;
}

static TraceSummary summarise_active_count(const Pool *pool, const PoolInput *input) {
    TraceSummary set = summarise_active(pool, input);
    free(set.words);
    return (TraceSummary){set.value};
}

static TraceSummary summarise_shifts(const Pool *pool, const PoolInput *input) {
    size_t units = units_of(pool);
    TraceSummary set = empty_set(run_rnn_steps(input->run, pool->rnn));
    bool backwards = rnn_direction(input->run->model, pool->rnn)->reads_backwards;
    for (size_t k = input->real.begin + 1; k < input->real.end; k++) {
        size_t step = backwards ? k - 1 : k;
        const float *h = run_signal(input->run, pool->rnn, SIGNAL_H, step, input->input);
        const float *before = run_signal_before(input->run, pool->rnn, SIGNAL_H, step, input->input);
        double positive = 0, negative = 0;
        for (size_t unit = 0; unit < units; unit++) {
            positive += (double)MAX(h[unit], 0) - MAX(before[unit], 0);
            negative += (double)MIN(h[unit], 0) - MIN(before[unit], 0);
        }
        set_if(&set, step, fabs(positive) + fabs(negative) >= SHIFT_THRESHOLD);
    }
    return set;
}

// The value is the item, step × units + unit, or NaN where no step is real.
static TraceSummary summarise_peak(const Pool *pool, const PoolInput *input) {
    size_t units = units_of(pool);
    TraceSummary peak = {NAN};
    float highest = -INFINITY;
    for (size_t step = input->real.begin; step < input->real.end; step++) {
        const float *h = state_at(pool, input, step);
        size_t unit = h ? index_of_largest(h, units) : 0;
        if (h && h[unit] > highest) {
            highest = h[unit];
            peak.value = (double)(step * units + unit);
        }
    }
    return peak;
}

static bool rank_total(UNUSED const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    ranking_sort_summaries(ranking, true);
    return true;
}

typedef struct {
    const TraceSummary *sets;
    uint64_t *covered;
} Union;

static size_t count_new(void *context, size_t position) {
    const Union *all = context;
    size_t fresh = 0;
    for (size_t word = 0; word < all->sets[position].count; word++)
        fresh += (size_t)__builtin_popcountll(all->sets[position].words[word] & ~all->covered[word]);
    return fresh;
}

static void add_set(void *context, size_t position) {
    Union *all = context;
    for (size_t word = 0; word < all->sets[position].count; word++)
        all->covered[word] |= all->sets[position].words[word];
}

// The details are each input's gain.
static bool rank_additional(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    ranking_sort_summaries(ranking, true);
    size_t *by_total = duplicate(ranking->order, ranking->count, sizeof(size_t));
    size_t *gains = ranking->details = NEW(size_t, ranking->count);
    Union all = {ranking->trace_summaries, NEW(uint64_t, ranking->trace_summaries->count)};
    Greedy greedy = {count_new, add_set, &all, 1, pool->workers.progress};
    size_t taken = greedy_take(&greedy, by_total, ranking->count, gains, ranking->order);
    for (size_t place = 0; place < ranking->count; place++)
        if (!gains[by_total[place]])
            ranking->order[taken++] = by_total[place];
    free(all.covered);
    free(by_total);
    return true;
}

static bool rank_peaks(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    ranking_sort_summaries(ranking, false);
    size_t *rest = NEW(size_t, ranking->count), *shuffle = NEW(size_t, ranking->count), taken = 0, left = 0;
    for (size_t place = 0; place < ranking->count; place++) {
        size_t position = ranking->order[place];
        double item = ranking->scores[position];
        if (isnan(item)) {
            rest[left++] = position;
        } else if (!taken || item > ranking->scores[ranking->order[taken - 1]]) {
            ranking->order[taken++] = position;
        } else {
            ranking->related[position] = ranking->order[taken - 1];
            rest[left++] = position;
        }
    }
    Random random = random_stream(pool->seed, 0);
    random_permutation(&random, shuffle, left);
    for (size_t k = 0; k < left; k++)
        ranking->order[taken + k] = rest[shuffle[k]];
    free(rest);
    free(shuffle);
    return true;
}

static char *explain_set(const Ranking *ranking, size_t position, const char *what) {
    const size_t *gains = ranking->details;
    return string_format("%s: %s%s", what, with_commas((size_t)ranking->scores[position]).text,
                         gains ? phrase(", of which %s new", with_commas(gains[position]).text).text : "");
}

static char *explain_active(UNUSED const Pool *pool, const Ranking *ranking, size_t position) {
    return explain_set(ranking, position, "values of h above 0");
}

static char *explain_shifts(UNUSED const Pool *pool, const Ranking *ranking, size_t position) {
    return explain_set(ranking, position, "steps that shift h");
}

static char *explain_peak(const Pool *pool, const Ranking *ranking, size_t position) {
    if (isnan(ranking->scores[position]))
        return string_copy("h has no peak");
    size_t item = (size_t)ranking->scores[position], twin = ranking->related[position];
    return string_format("h peaks at step %zu, unit %zu%s", item / units_of(pool), item % units_of(pool),
                         twin == NOT_FOUND ? "" : phrase(", as in input %zu", dataset_index(pool->data, twin)).text);
}

const Ranker coverage_rankers[] = {
    {"nc-ctm", "the most units above 0, over all steps", RANK_READS_TRACE, 0, rank_total, explain_active,
     summarise_active_count},
    {"nc-cam", "the most units newly above 0 at their step", RANK_READS_TRACE, CAM_LIMIT, rank_additional,
     explain_active, summarise_active},
    {"hscov", "one input for each place where h peaks", RANK_READS_TRACE, 0, rank_peaks, explain_peak, summarise_peak},
    {"sc-ctm", "the most steps with a large shift of h", RANK_READS_TRACE, 0, rank_total, explain_shifts,
     summarise_shifts},
    {"sc-cam", "the most new steps with a large shift of h", RANK_READS_TRACE, 0, rank_additional, explain_shifts,
     summarise_shifts},
    {0},
};
