// ATS: for each predicted class, the inputs that lean away from it in the most new directions.
//
// With each pair of other classes, an input covers an interval of [0, 1]. Its ends have five decimals, so a union of
// intervals is a set of bits and every length is a whole number.
#include "methods/select/greedy.h"
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <string.h>

enum { TICKS = 100000, LINE_WORDS = TICKS / 64 + 1, LEAST_GAIN = TICKS / 1000 + 1, MOST_CLASSES = 128 };
static const double SURE = 0.99, REACH = 0.005;

// In the order that they are ranked, last first.
typedef enum { SET_ASIDE, PASSED_OVER, PICKED } Outcome;

typedef struct {
    const Pool *pool;
    uint64_t *lines; // [pairs][LINE_WORDS], what the picks of one class cover
} Covering;

static size_t tick_of(double value) {
    return (size_t)lround(fmin(fmax(value, 0), 1) * TICKS);
}

static Range interval_of(double own, double left, double right) {
    double spare = (1 - own - left - right) / 3, top = own + spare;
    if (top > SURE)
        return (Range){0, 0};
    double centre = (right + spare) / (1 - top), half = REACH * (SURE - top);
    return (Range){tick_of(centre - half), tick_of(centre + half)};
}

// Counts the ticks of an interval that the line lacks, and adds them if `marks`.
static size_t cover_line(uint64_t *line, Range interval, bool marks) {
    size_t fresh = 0;
    for (size_t tick = interval.begin; tick < interval.end;) {
        size_t width = MIN(64 - tick % 64, interval.end - tick);
        uint64_t bits = ~(uint64_t)0 >> (64 - width) << tick % 64;
        fresh += (size_t)__builtin_popcountll(bits & ~line[tick / 64]);
        line[tick / 64] |= marks ? bits : 0;
        tick += width;
    }
    return fresh;
}

static size_t cover_pairs(const Covering *covering, size_t position, bool marks) {
    const float *p = pool_probabilities(covering->pool, position);
    size_t classes = covering->pool->task->classes, own = covering->pool->model_outputs.predicted[position];
    size_t fresh = 0, pair = 0;
    for (size_t j = 0; j < classes; j++)
        for (size_t k = j + 1; j != own && k < classes; k++)
            if (k != own)
                fresh += cover_line(covering->lines + pair++ * LINE_WORDS, interval_of(p[own], p[j], p[k]), marks);
    return fresh;
}

static size_t gain_of(void *context, size_t position) {
    return cover_pairs(context, position, false);
}

static void take(void *context, size_t position) {
    cover_pairs(context, position, true);
}

// Scores one class's doubtful inputs: a pick by its gain, and the others by their own length.
static void pick_in_class(Covering *covering, size_t own, Ranking *ranking, size_t *members, size_t *gains) {
    const Pool *pool = covering->pool;
    Outcome *outcomes = ranking->details;
    size_t count = 0;
    for (size_t position = 0; position < ranking->count; position++) {
        if (pool->model_outputs.predicted[position] == own && pool_probabilities(pool, position)[own] < SURE) {
            members[count++] = position;
            ranking->scores[position] = (double)gain_of(covering, position) / TICKS;
        }
    }
    greedy_take(&(Greedy){gain_of, take, covering, LEAST_GAIN, pool->workers.progress}, members, count, gains, NULL);
    for (size_t k = 0; k < count; k++) {
        outcomes[members[k]] = gains[members[k]] ? PICKED : PASSED_OVER;
        if (gains[members[k]])
            ranking->scores[members[k]] = (double)gains[members[k]] / TICKS;
    }
}

static bool rank_ats(const Pool *pool, Ranking *ranking, Error *error) {
    size_t classes = pool->task->classes, count = ranking->count;
    if (classes < 3) {
        strings_add(&ranking->notes, "ats needs three classes to have a direction, so it ranks as gini does");
        return ranker_find("gini", error)->rank(pool, ranking, error);
    }
    size_t pairs = (classes - 1) * (classes - 2) / 2;
    Covering covering = {pool, NEW(uint64_t, pairs * LINE_WORDS)};
    size_t *members = NEW(size_t, count), *gains = NEW(size_t, count);
    const Outcome *outcomes = ranking->details = NEW(Outcome, count);
    progress_begin(pool->workers.progress, "covering directions", classes);
    for (size_t own = 0; own < classes && !progress_cancelled(pool->workers.progress); own++) {
        memset(covering.lines, 0, pairs * LINE_WORDS * sizeof *covering.lines);
        pick_in_class(&covering, own, ranking, members, gains);
        progress_advance(pool->workers.progress, 1);
    }
    // No score reaches the number of pairs, so the fate decides first.
    double *keys = NEW(double, count);
    Random random = random_stream(pool->seed, 0);
    for (size_t position = 0; position < count; position++)
        keys[position] = (double)(outcomes[position] * pairs) +
                         (outcomes[position] == SET_ASIDE ? random_between(&random, 0, 1) : ranking->scores[position]);
    order_descending(keys, count, ranking->order);
    free(keys);
    free(members);
    free(gains);
    free(covering.lines);
    return true;
}

static char *explain_ats(UNUSED const Pool *pool, const Ranking *ranking, size_t position) {
    const Outcome *outcomes = ranking->details;
    if (!outcomes)
        return string_format("impurity %.3f", ranking->scores[position]);
    if (outcomes[position] == SET_ASIDE)
        return string_format("at least %g sure, so it is set aside", SURE);
    return string_format(outcomes[position] == PICKED ? "adds %.4f of new directions" : "its %.4f adds too little",
                         ranking->scores[position]);
}

const Ranker ats_rankers[] = {
    {"ats", "doubts that point in directions not yet covered", RANK_NEEDS_CLASSES, 0, rank_ats, explain_ats,
     .most_classes = MOST_CLASSES},
    {0},
};
