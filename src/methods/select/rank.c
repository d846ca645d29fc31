#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <string.h>

void pool_free(Pool *pool) {
    model_outputs_free(&pool->model_outputs);
    model_outputs_free(&pool->reference_outputs);
}

bool parse_budget(const char *text, size_t count, size_t *budget, Strings *notes, Error *error) {
    char *number = string_copy(text);
    double percent = 0;
    bool is_share = string_ends(text, "%");
    if (is_share)
        number[strlen(number) - 1] = '\0';
    bool ok = is_share ? parse_number(number, &percent) && percent > 0 : parse_size(number, budget) && *budget > 0;
    free(number);
    if (!ok)
        return FAIL_USAGE(error, "the budget is a count such as 600 or a share such as 10%%, above 0; not '%s'", text);
    if (is_share) // the nudge keeps 0.7% of 1,000 from rounding down to 6
        *budget = (size_t)fmax(floor(fmin(percent, 100) * (double)count / 100 + 1e-9), 1);
    if (*budget > count || percent > 100)
        strings_add(notes, "a budget of %s is past the pool, so it is the whole pool: %s", text,
                    counted(count, "input").text);
    *budget = MIN(*budget, count);
    return true;
}

static Ranking ranking_new(const Ranker *ranker, size_t count) {
    Ranking ranking = {ranker, count, NEW(size_t, count), NEW(double, count), NEW(size_t, count)};
    ranking.trace_summaries = ranker->summarise_trace ? NEW(TraceSummary, count) : NULL;
    for (size_t position = 0; position < count; position++)
        ranking.related[position] = NOT_FOUND;
    return ranking;
}

void ranking_free(Ranking *ranking) {
    for (size_t position = 0; ranking->trace_summaries && position < ranking->count; position++)
        free(ranking->trace_summaries[position].words);
    free(ranking->trace_summaries);
    free(ranking->order);
    free(ranking->scores);
    free(ranking->related);
    free(ranking->details);
    strings_free(&ranking->notes);
    *ranking = (Ranking){0};
}

void ranking_sort(Ranking *ranking, bool highest_first) {
    double *keys = NEW(double, ranking->count);
    for (size_t position = 0; position < ranking->count; position++)
        keys[position] = highest_first ? ranking->scores[position] : -ranking->scores[position];
    order_descending(keys, ranking->count, ranking->order);
    free(keys);
}

void ranking_sort_summaries(Ranking *ranking, bool highest_first) {
    for (size_t position = 0; position < ranking->count; position++)
        ranking->scores[position] = ranking->trace_summaries[position].value;
    ranking_sort(ranking, highest_first);
}

char *ranking_reason(const Pool *pool, const Ranking *ranking, size_t position) {
    return ranking->ranker->reason(pool, ranking, position);
}

// `pool` is already without its labels.
static bool rank_unlabelled(Pool *pool, Ranking *rankings, size_t count, Error *error) {
    unsigned needs = 0, reference_needs = 0;
    for (size_t k = 0; k < count; k++) {
        needs |= rankings[k].ranker->needs;
        if (ranker_needs(rankings[k].ranker, RANK_NEEDS_REFERENCE))
            reference_needs |= rankings[k].ranker->needs & (RANK_NEEDS_REFERENCE | RANK_READS_LAST_H);
    }
    double start = clock_seconds();
    if (!model_outputs_measure(&pool->model_outputs, pool, pool->data, needs, rankings, count, error))
        return false;
    double pass = clock_seconds() - start;
    if (reference_needs &&
        !model_outputs_measure(&pool->reference_outputs, pool, pool->reference, reference_needs, NULL, 0, error))
        return false;
    double both_passes = clock_seconds() - start;
    for (Ranking *ranking = rankings; ranking < rankings + count; ranking++) {
        start = clock_seconds();
        if (!ranking->ranker->rank(pool, ranking, error))
            return false;
        if (progress_cancelled(pool->workers.progress))
            return FAIL(error, "cancelled during %s", ranking->ranker->name);
        ranking->seconds =
            clock_seconds() - start + (ranker_needs(ranking->ranker, RANK_NEEDS_REFERENCE) ? both_passes : pass);
    }
    return true;
}

bool rank(Pool *pool, const Ranker *const *rankers, size_t count, Ranking *rankings, Error *error) {
    memset(rankings, 0, count * sizeof *rankings);
    for (size_t k = 0; k < count; k++)
        if (!ranker_suits(rankers[k], pool, error))
            return false;
    pool_free(pool);
    // A view that shares the data's memory. It holds a reference of its own, so no release frees it.
    Dataset unlabelled = dataset_borrow(pool->data);
    unlabelled.references = 1;
    unlabelled.labels = NULL;
    unlabelled.adversarial = NULL;
    Domain domain = pool->domain ? *pool->domain : (Domain){0};
    domain.data = &unlabelled;
    Pool blind = *pool;
    blind.data = &unlabelled;
    blind.domain = pool->domain ? &domain : NULL;

    for (size_t k = 0; k < count; k++)
        rankings[k] = ranking_new(rankers[k], unlabelled.count);
    bool ok = rank_unlabelled(&blind, rankings, count, error);
    pool->model_outputs = blind.model_outputs;
    pool->reference_outputs = blind.reference_outputs;
    for (size_t k = 0; !ok && k < count; k++)
        ranking_free(&rankings[k]);
    return ok;
}
