// Counts hits over a suite, and finds a small suite that covers as much.
#include "methods/coverage/kinds.h"
#include "rnnscope/base/memory.h"

Tally tally_new(const Criteria *criteria, MetricId id) {
    size_t total = criteria->totals[id];
    return (Tally){total, .hits = NEW(uint32_t, total), NEW(uint32_t, total), NEW(uint64_t, total),
                   NEW(uint32_t, total + 1)};
}

enum { RUN = 16 };

// Without a branch, so that where its length is fixed the compiler makes vectors of it. True if a condition had no hit
// before.
static inline bool add_run(size_t length, uint32_t *restrict hits, uint64_t *restrict classes,
                           const uint8_t *restrict extremes, uint32_t limit, uint64_t bit) {
    uint32_t fresh = 0;
    for (size_t k = 0; k < length; k++) {
        uint32_t met = extremes[k] < limit;
        fresh |= met & (hits[k] == 0);
        hits[k] += met;
        classes[k] |= bit & (0 - (uint64_t)met);
    }
    return fresh;
}

// An input meets hundreds of these, so listing them first would make a moving threshold lag.
static void add_saturations(Tally *tally, const uint8_t *extremes, uint32_t limit, uint64_t bit) {
    for (size_t begin = 0; begin < tally->total; begin += RUN) {
        size_t length = MIN(RUN, tally->total - begin);
        bool fresh = length == RUN
                         ? add_run(RUN, tally->hits + begin, tally->classes + begin, extremes + begin, limit, bit)
                         : add_run(length, tally->hits + begin, tally->classes + begin, extremes + begin, limit, bit);
        for (size_t k = begin; fresh && k < begin + length; k++) {
            if (extremes[k] < limit && tally->hits[k] == 1) {
                tally->first[k] = (uint32_t)tally->inputs;
                tally->covered++;
            }
        }
    }
}

size_t tally_add(Tally *tally, const Criteria *criteria, MetricId id, Summary summary, size_t class) {
    size_t count = 0, before = tally->covered;
    uint64_t bit = class < 64 ? (uint64_t)1 << class : 0;
    if (id == METRIC_SATURATION && criteria->verdicts[id] == VERDICT_GIVEN)
        add_saturations(tally, summary.extremes, saturated_below(criteria), bit);
    else
        count = conditions_met(criteria, id, summary, tally->scratch);
    for (size_t k = 0; k < count; k++) {
        uint32_t condition = tally->scratch[k];
        if (tally->hits[condition]++ == 0) {
            tally->first[condition] = (uint32_t)tally->inputs;
            tally->covered++;
        }
        tally->classes[condition] |= bit;
    }
    tally->inputs++;
    return tally->covered - before;
}

void tally_free(Tally *tally) {
    free(tally->hits);
    free(tally->first);
    free(tally->classes);
    free(tally->scratch);
    *tally = (Tally){0};
}

size_t tally_gain(const Tally *tally, const Criteria *criteria, MetricId id, Summary summary, uint32_t own_hits) {
    size_t gain = 0;
    for (size_t k = conditions_met(criteria, id, summary, tally->scratch); k-- > 0;)
        gain += tally->hits[tally->scratch[k]] <= own_hits;
    return gain;
}

// A gain can only fall, so an input is looked at again only when its last gain is as high as any that is left.
size_t minimal_suite(const Criteria *criteria, const bool wanted[METRICS], const Summary *inputs, size_t count,
                     size_t *chosen) {
    Tally tallies[METRICS] = {{0}};
    for (MetricId id = 0; id < METRICS; id++)
        tallies[id] = tally_new(criteria, id);
    size_t *bounds = NEW(size_t, count), size = 0;
    for (size_t k = 0; k < count; k++)
        bounds[k] = SIZE_MAX;
    for (size_t level = SIZE_MAX, next = 0; level > 0; level = next, next = 0) {
        for (size_t k = 0; k < count; k++) {
            if (bounds[k] == level) {
                bounds[k] = 0;
                for (MetricId id = 0; id < METRICS; id++)
                    bounds[k] += wanted[id] ? tally_gain(&tallies[id], criteria, id, inputs[k], 0) : 0;
            }
            if (bounds[k] == level) {
                for (MetricId id = 0; id < METRICS; id++)
                    tally_add(&tallies[id], criteria, id, inputs[k], NOT_FOUND);
                chosen[size++] = k;
                bounds[k] = 0;
            }
            next = MAX(next, bounds[k]);
        }
    }
    for (MetricId id = 0; id < METRICS; id++)
        tally_free(&tallies[id]);
    free(bounds);
    return size;
}
