// DeepState: inputs whose confident read-out keeps changing class, but only one of each trend among equals.
#include "methods/select/greedy.h"
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

// The value is the changing rate, and the words are the trend: the distinct pairs of one class and the next.
static TraceSummary summarise_deepstate(const Pool *pool, const PoolInput *input) {
    size_t classes = pool->task->classes, before = NOT_FOUND, pairs = 0;
    uint64_t *trend = NEW(uint64_t, input->steps);
    double changed = 0, weights = 0;
    for (size_t step = 0; step < input->steps; step++) {
        const float *p = input->probabilities + step * classes;
        size_t said = index_of_largest(p, classes);
        if (!(p[said] >= 0.5F) && step + 1 < input->steps)
            continue;
        if (before != NOT_FOUND) {
            trend[pairs++] = before * classes + said;
            double weight = (double)pairs * (double)pairs;
            changed += said == before ? 0 : weight;
            weights += weight;
        }
        before = said;
    }
    TraceSummary summarise_trace = {pairs ? changed / weights : 0, sort_distinct(trend, pairs)};
    summarise_trace.words = duplicate(trend, summarise_trace.count, sizeof *trend);
    free(trend);
    return summarise_trace;
}

// Whether their Jaccard index is over a half.
static bool trends_alike(const TraceSummary *a, const TraceSummary *b) {
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        uint64_t left = a->words[i], right = b->words[j];
        shared += left == right;
        i += left <= right;
        j += right <= left;
    }
    return 2 * shared > a->count + b->count - shared;
}

static bool rank_deepstate(const Pool *pool, Ranking *ranking, UNUSED Error *error) {
    const TraceSummary *trace_summaries = ranking->trace_summaries;
    ranking_sort_summaries(ranking, true);
    size_t *peers = NEW(size_t, ranking->count); // those taken at the present rate that have a trend
    size_t peer_count = 0, taken = 0;
    for (size_t place = 0; place < ranking->count && !progress_cancelled(pool->workers.progress); place++) {
        size_t position = ranking->order[place], peer = 0;
        if (peer_count && trace_summaries[position].value < trace_summaries[*peers].value)
            peer_count = 0;
        while (peer < peer_count && !trends_alike(&trace_summaries[peers[peer]], &trace_summaries[position]))
            peer++;
        if (peer < peer_count) {
            ranking->related[position] = peers[peer];
            continue;
        }
        ranking->order[taken++] = position;
        if (trace_summaries[position].count)
            peers[peer_count++] = position;
    }
    for (size_t position = 0; position < ranking->count; position++)
        if (ranking->related[position] != NOT_FOUND)
            ranking->order[taken++] = position;
    free(peers);
    return true;
}

static char *explain_deepstate(const Pool *pool, const Ranking *ranking, size_t position) {
    size_t twin = ranking->related[position];
    return string_format("changing rate %.3f%s", ranking->scores[position],
                         twin == NOT_FOUND
                             ? ""
                             : phrase("; a trend like input %zu's, so it waits", dataset_index(pool->data, twin)).text);
}

const Ranker deepstate_rankers[] = {
    {"deepstate", "a read-out that changes class often and late", RANK_NEEDS_CLASSES | RANK_READS_STEPS, 0,
     rank_deepstate, explain_deepstate, summarise_deepstate},
    {0},
};
