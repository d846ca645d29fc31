// KScore1 as a ranking: the inputs whose answers most mutants of the model change come first.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/mutation_analysis.h"

enum { MUTANTS = 40 };

static bool is_finite_at(const Pool *pool, size_t position) {
    const Predictions *outputs = &pool->model_outputs.outputs;
    return all_finite(prediction_of(outputs, position), outputs->shape.steps * outputs->shape.width);
}

// The details are the number of mutants that were run.
static bool score_fragility(const Pool *pool, Ranking *ranking, Error *error) {
    AnalysisOptions options = {.count = MUTANTS,
                               .spec = {.site = ANY_SITE, .ratio = 0.03, .unit = NOT_FOUND},
                               .seed = pool->seed,
                               .memo = true};
    for (MutationId id = 0; id <= MUTATE_NS; id++)
        options.ops[id] = mutation_suits(id, engine_model(pool->engine), ANY_SITE, pool->data->steps);
    SampleRef *members = NEW(SampleRef, pool->data->count);
    for (size_t position = 0; position < pool->data->count; position++)
        members[position] = (SampleRef){(Dataset *)pool->data, position};
    MutationAnalysis *analysis =
        analysis_new(pool->engine, &(Oracle){pool->task, .delta = pool->delta}, members, pool->data->count, &options);
    bool ok = analysis_run(analysis, pool->workers, error);
    if (ok) {
        analysis_fragility(analysis, ranking->scores);
        *(size_t *)ranking->details = analysis->done;
    }
    analysis_free(analysis);
    free(members);
    return ok;
}

static bool rank_fragility(const Pool *pool, Ranking *ranking, Error *error) {
    size_t finite = 0, unmoved = 0;
    for (size_t position = 0; position < ranking->count; position++)
        finite += is_finite_at(pool, position);
    ranking->details = NEW(size_t, 1);
    if (finite && !score_fragility(pool, ranking, error))
        return false;
    for (size_t position = 0; position < ranking->count; position++)
        if (!is_finite_at(pool, position))
            ranking->scores[position] = INFINITY;
    ranking_sort(ranking, true);
    for (size_t place = 0; place < pool->budget; place++)
        unmoved += ranking->scores[ranking->order[place]] == 0;
    if (unmoved)
        strings_add(&ranking->notes,
                    "no mutant changes the answer of %zu of kscore1's first %zu, so those are in file order%s", unmoved,
                    pool->budget, pool->task->kind == TASK_REGRESS ? "; a lower oracle.delta tells more apart" : "");
    return true;
}

static char *fragility_reason(const Pool *pool, const Ranking *ranking, size_t position) {
    if (isinf(ranking->scores[position]))
        return string_copy("an output is not finite");
    size_t mutants = *(const size_t *)ranking->details;
    return string_format("%.0f of %zu mutants %s", ranking->scores[position] * (double)mutants, mutants,
                         pool->task->kind == TASK_REGRESS ? phrase("move it by %.3g or more", pool->delta).text
                                                          : "change its answer");
}

const Ranker fragility_rankers[] = {
    {"kscore1", "the share of model mutants that change its answer", RANK_READS_DELTA, .rank = rank_fragility,
     .reason = fragility_reason},
    {0},
};
