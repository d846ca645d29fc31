#include "features/rank/run.h"
#include "app/oracle.h"
#include "rnnscope/base/memory.h"

static void choose_all(Contest *contest, Strings *notes) {
    for (size_t index = 0; ranker_at(index); index++) {
        Error reason;
        if (ranker_suits(ranker_at(index), &contest->pool, &reason))
            APPEND(contest->rankers, contest->count, ranker_at(index));
        else
            strings_add(notes, "skipped: %s", reason.message);
    }
}

static bool choose_named(Contest *contest, const char *methods, Error *error) {
    Strings names = strings_split(methods, ',');
    bool ok = names.count || FAIL_USAGE(error, "name a method, or all");
    for (size_t k = 0; ok && k < names.count; k++) {
        const Ranker *ranker = ranker_find(names.items[k], error);
        ok = ranker && ranker_suits(ranker, &contest->pool, error);
        if (ok && strings_find(&names, names.items[k]) == k)
            APPEND(contest->rankers, contest->count, ranker);
    }
    strings_free(&names);
    return ok;
}

bool contest_open(Contest *contest, const Request *request, const char *methods, const char *budget, Strings *notes,
                  Error *error) {
    const Session *session = request->session;
    *contest = (Contest){{session->engine, &session->task, session->data, session->reference, .cell = request->cell,
                          .seed = request->seed, .workers = request->workers}};
    Pool *pool = &contest->pool;
    if (!parse_budget(budget ? budget : "10%", session->data->count, &pool->budget, notes, error))
        return false;
    if (string_equal(methods, "all"))
        choose_all(contest, notes);
    else if (!choose_named(contest, methods ? methods : ranker_default()->name, error))
        return false;
    contest->rankings = NEW(Ranking, contest->count);
    bool needs_domain = false, finds_faults = session->data->labels;
    for (size_t k = 0; k < contest->count; k++) {
        needs_domain |= ranker_needs(contest->rankers[k], RANK_NEEDS_DOMAIN);
        finds_faults |= ranker_needs(contest->rankers[k], RANK_NEEDS_LABELLED_REFERENCE);
    }
    Oracle oracle = {0};
    if (finds_faults && !session_oracle(session, request->settings, &oracle, error))
        return false;
    pool->delta = oracle.delta;
    pool->domain = needs_domain ? &contest->domain : NULL;
    return !needs_domain || session_domain(session, session->data, &contest->domain, notes, error);
}

bool contest_run(Contest *contest, Strings *notes, Error *error) {
    if (!rank(&contest->pool, contest->rankers, contest->count, contest->rankings, error))
        return false;
    for (size_t k = 0; k < contest->count; k++)
        strings_add_all(notes, &contest->rankings[k].notes);
    return true;
}

void contest_free(Contest *contest) {
    for (size_t k = 0; contest->rankings && k < contest->count; k++)
        ranking_free(&contest->rankings[k]);
    free(contest->rankings);
    free((void *)contest->rankers);
    domain_free(&contest->domain);
    pool_free(&contest->pool);
    *contest = (Contest){0};
}
