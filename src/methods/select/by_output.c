// Methods that read the final probabilities alone, and the random order that every method has to beat.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

typedef struct {
    size_t first, second;
} TopTwo;

static TopTwo top_two(const float *p, size_t classes) {
    TopTwo top = p[1] > p[0] ? (TopTwo){1, 0} : (TopTwo){0, 1};
    for (size_t k = 2; k < classes; k++) {
        if (p[k] > p[top.first])
            top = (TopTwo){k, top.first};
        else if (p[k] > p[top.second])
            top.second = k;
    }
    return top;
}

double gini_impurity(const float *p, size_t classes) {
    double sum = 0;
    for (size_t k = 0; k < classes; k++)
        sum += (double)p[k] * p[k];
    return 1 - sum;
}

double entropy_of(const float *p, size_t classes) {
    double sum = 0;
    for (size_t k = 0; k < classes; k++)
        sum -= p[k] <= 0 ? 0 : p[k] * log((double)p[k]);
    return sum;
}

static double top_probability(const float *p, size_t classes) {
    return p[top_two(p, classes).first];
}

static double margin_of(const float *p, size_t classes) {
    TopTwo top = top_two(p, classes);
    return (double)p[top.first] - p[top.second];
}

static double ratio_of(const float *p, size_t classes) {
    TopTwo top = top_two(p, classes);
    return (double)p[top.second] / p[top.first];
}

static bool rank_by(const Pool *pool, Ranking *ranking, double (*measure)(const float *, size_t), bool highest_first) {
    for (size_t position = 0; position < ranking->count; position++)
        ranking->scores[position] = measure(pool_probabilities(pool, position), pool->task->classes);
    ranking_sort(ranking, highest_first);
    return true;
}

static bool rank_gini(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    return rank_by(pool, ranking, gini_impurity, true);
}

static bool rank_maxp(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    return rank_by(pool, ranking, top_probability, false);
}

static bool rank_margin(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    return rank_by(pool, ranking, margin_of, false);
}

static bool rank_entropy(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    return rank_by(pool, ranking, entropy_of, true);
}

// Each input's round is its place in its bucket. Stable sorts keep the order by ratio within a bucket and a round.
static bool rank_mcp(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    rank_by(pool, ranking, ratio_of, true);
    size_t count = ranking->count, classes = pool->task->classes;
    size_t *by_ratio = duplicate(ranking->order, count, sizeof(size_t)), *places = NEW(size_t, count);
    double *buckets = NEW(double, count), *rounds = NEW(double, count);
    for (size_t place = 0; place < count; place++) {
        TopTwo top = top_two(pool_probabilities(pool, by_ratio[place]), classes);
        buckets[place] = (double)(top.first * classes + top.second);
    }
    order_descending(buckets, count, places);
    for (size_t k = 1; k < count; k++)
        rounds[places[k]] = buckets[places[k]] < buckets[places[k - 1]] ? 0 : rounds[places[k - 1]] - 1;
    order_descending(rounds, count, places);
    for (size_t k = 0; k < count; k++)
        ranking->order[k] = by_ratio[places[k]];
    free(by_ratio);
    free(places);
    free(buckets);
    free(rounds);
    return true;
}

static char *explain_doubt(const Pool *pool, UNUSED const Ranking *ranking, size_t position) {
    const float *p = pool_probabilities(pool, position);
    TopTwo top = top_two(p, pool->task->classes);
    char *const *names = pool->task->class_names.items;
    return string_format("%s at %.3f, then %s at %.3f", names[top.first], p[top.first], names[top.second],
                         p[top.second]);
}

static bool rank_random(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    Random random = random_stream(pool->seed, 0);
    for (size_t position = 0; position < ranking->count; position++)
        ranking->scores[position] = random_between(&random, 0, 1);
    ranking_sort(ranking, true);
    return true;
}

static char *explain_random(UNUSED const Pool *pool, UNUSED const Ranking *ranking, UNUSED size_t position) {
    return string_copy("drawn at random");
}

const Ranker output_rankers[] = {
    {"gini", "a high impurity of the probabilities", RANK_NEEDS_CLASSES, 0, rank_gini, explain_doubt},
    {"maxp", "a low top probability", RANK_NEEDS_CLASSES, 0, rank_maxp, explain_doubt},
    {"margin", "a small lead over the second class", RANK_NEEDS_CLASSES, 0, rank_margin, explain_doubt},
    {"entropy", "a high entropy of the probabilities", RANK_NEEDS_CLASSES, 0, rank_entropy, explain_doubt},
    {"mcp", "the closest call between each pair of classes in turn", RANK_NEEDS_CLASSES, 0, rank_mcp, explain_doubt},
    {"random", "a shuffle", 0, 0, rank_random, explain_random},
    {0},
};
