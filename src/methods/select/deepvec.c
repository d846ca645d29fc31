// DeepVec: uncertain read-outs first, but only one of each pattern of turns before the rest.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static double dot(const float *a, const float *b, size_t count) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += (double)a[k] * b[k];
    return sum;
}

double deepvec_steps(const float *probabilities, size_t steps, size_t classes, double *norms, bool *turns) {
    double sum = 0, weights = 0, least_cosine = 1 / sqrt((double)classes);
    for (size_t step = 0; step < steps; step++) {
        const float *p = probabilities + step * classes;
        double weight = (double)(step + 1) * (double)(step + 1);
        norms[step] = sqrt(dot(p, p, classes));
        turns[step] = step && dot(p - classes, p, classes) / (norms[step - 1] * norms[step]) < least_cosine;
        sum += weight * norms[step];
        weights += weight;
    }
    return sum / weights;
}

// The signature has bit k set for a turn k steps before the last, and ends with its highest word that is not zero.
static TraceSummary summarise_deepvec(const Pool *pool, const PoolInput *input) {
    size_t steps = input->steps;
    double *norms = NEW(double, steps);
    bool *turns = NEW(bool, steps);
    TraceSummary summarise_trace = {deepvec_steps(input->probabilities, steps, pool->task->classes, norms, turns)};
    for (size_t step = 1; step < steps; step++) {
        size_t bit = steps - 1 - step;
        if (!turns[step])
            continue;
        if (!summarise_trace.words) {
            summarise_trace.count = bit / 64 + 1;
            summarise_trace.words = NEW(uint64_t, summarise_trace.count);
        }
        summarise_trace.words[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    free(norms);
    free(turns);
    return summarise_trace;
}

typedef struct {
    const TraceSummary *summarise_trace;
    size_t place; // in the order by score
} Signed;

static int compare_signatures(const TraceSummary *a, const TraceSummary *b) {
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    return memcmp(a->words, b->words, a->count * sizeof *a->words);
}

static int compare_signed(const void *left, const void *right) {
    const Signed *a = left, *b = right;
    int sign = compare_signatures(a->summarise_trace, b->summarise_trace);
    return sign ? sign : (a->place > b->place) - (a->place < b->place);
}

// Relates each input to the most uncertain one with its signature.
static void find_duplicates(Ranking *ranking) {
    Signed *list = NEW(Signed, ranking->count);
    size_t count = 0;
    for (size_t place = 0; place < ranking->count; place++)
        if (ranking->trace_summaries[ranking->order[place]].count)
            list[count++] = (Signed){&ranking->trace_summaries[ranking->order[place]], place};
    qsort(list, count, sizeof *list, compare_signed);
    for (size_t k = 1, first = 0; k < count; k++) {
        if (compare_signatures(list[first].summarise_trace, list[k].summarise_trace))
            first = k;
        else
            ranking->related[ranking->order[list[k].place]] = ranking->order[list[first].place];
    }
    free(list);
}

static bool rank_deepvec(UNUSED const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    ranking_sort_summaries(ranking, false);
    find_duplicates(ranking);
    size_t *rest = NEW(size_t, ranking->count), taken = 0, left = 0;
    for (size_t place = 0; place < ranking->count; place++) {
        size_t position = ranking->order[place];
        if (ranking->trace_summaries[position].count && ranking->related[position] == NOT_FOUND)
            ranking->order[taken++] = position;
        else
            rest[left++] = position;
    }
    memcpy(ranking->order + taken, rest, left * sizeof *rest);
    free(rest);
    if (!taken)
        strings_add(&ranking->notes, "no read-out turns, so deepvec orders by the norm alone");
    return true;
}

static char *explain_deepvec(const Pool *pool, const Ranking *ranking, size_t position) {
    const TraceSummary *summarise_trace = &ranking->trace_summaries[position];
    size_t turns = 0, twin = ranking->related[position];
    for (size_t word = 0; word < summarise_trace->count; word++)
        turns += (size_t)__builtin_popcountll(summarise_trace->words[word]);
    if (!turns)
        return string_format("norm %.3f; never turns%s", summarise_trace->value,
                             ranking->trace_summaries[ranking->order[0]].count ? ", so it waits" : "");
    if (twin != NOT_FOUND)
        return string_format("norm %.3f; turns as input %zu does, so it waits", summarise_trace->value,
                             dataset_index(pool->data, twin));
    return string_format("norm %.3f; %s in a new pattern", summarise_trace->value, counted(turns, "turn").text);
}

const Ranker deepvec_rankers[] = {
    {"deepvec", "a low norm of the read-out, one input for each pattern of turns first",
     RANK_NEEDS_CLASSES | RANK_READS_STEPS, 0, rank_deepvec, explain_deepvec, summarise_deepvec},
    {0},
};
