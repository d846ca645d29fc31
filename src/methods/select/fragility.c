// KScore1 as a ranking: the inputs whose answers most mutants of the model change come first.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/mutation_analysis.h"

enum { MUTANTS = 40 };

static bool rank_fragility(const Pool *pool, Ranking *ranking, Error *error) {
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
        ranking_sort(ranking, true);
    }
    analysis_free(analysis);
    free(members);
    return ok;
}

static char *fragility_reason(UNUSED const Pool *pool, const Ranking *ranking, size_t position) {
    return string_format("%.0f%% of the model's mutants change its answer", 100 * ranking->scores[position]);
}

const Ranker fragility_rankers[] = {
    {"kscore1", "the share of model mutants that change its answer", 0, "up to 40 passes", .rank = rank_fragility,
     .reason = fragility_reason},
    {0},
};
