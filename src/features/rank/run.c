#include "features/rank/run.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// What follows the method's name, without the advice to use another.
static const char *bare_reason(const Ranker *ranker, Error *reason) {
    char *advice = strstr(reason->message, "; use ");
    if (advice)
        *advice = '\0';
    return reason->message + (string_starts(reason->message, ranker->name) ? strlen(ranker->name) + 1 : 0);
}

// One note for each reason, with all the methods that it rules out.
static void choose_all(RankRun *run, Strings *notes) {
    Strings reasons = {0}, names = {0};
    const Ranker *ranker;
    for (size_t index = 0; (ranker = ranker_at(index)); index++) {
        Error refusal;
        if (ranker_suits(ranker, &run->pool, &refusal)) {
            APPEND(run->rankers, run->count, ranker);
            continue;
        }
        const char *reason = bare_reason(ranker, &refusal);
        size_t at = strings_find(&reasons, reason);
        if (at >= names.count) {
            strings_add(&reasons, "%s", reason);
            strings_add(&names, "%s", ranker->name);
            continue;
        }
        char *longer = string_format("%s, %s", names.items[at], ranker->name);
        free(names.items[at]);
        names.items[at] = longer;
    }
    for (size_t k = 0; k < names.count; k++)
        strings_add(notes, "skipped: %s%s %s", names.items[k], strchr(names.items[k], ',') ? ": each" : "",
                    reasons.items[k]);
    strings_free(&reasons);
    strings_free(&names);
}

static const Ranker *choose_default(const Pool *pool, Strings *notes) {
    const char *why;
    const Ranker *ranker = ranker_default_for(pool, &why);
    strings_add(notes, "%s is the default method: %s", ranker->name, why);
    return ranker;
}

static bool choose_named(RankRun *run, const char *methods, Strings *notes, Error *error) {
    Strings names = strings_split(methods, ',');
    bool ok = names.count || FAIL_USAGE(error, "name a method, or all");
    for (size_t k = 0; ok && k < names.count; k++) {
        const Ranker *ranker = string_equal(names.items[k], DEFAULT_METHOD) ? choose_default(&run->pool, notes)
                                                                            : ranker_find(names.items[k], error);
        ok = ranker && ranker_suits(ranker, &run->pool, error);
        size_t earlier = 0;
        while (earlier < run->count && run->rankers[earlier] != ranker)
            earlier++;
        if (ok && earlier == run->count)
            APPEND(run->rankers, run->count, ranker);
    }
    strings_free(&names);
    return ok;
}

bool rank_run_open(RankRun *run, const Request *request, const char *methods, const char *budget, Strings *notes,
                   Error *error) {
    const Session *session = request->session;
    *run = (RankRun){{session->engine, &session->task, session->data, session->reference, .rnn = request->rnn,
                      .seed = request->seed, .workers = request->workers}};
    Pool *pool = &run->pool;
    if (!parse_budget(budget ? budget : "10%", session->data->count, &pool->budget, notes, error))
        return false;
    if (string_equal(methods, "all"))
        choose_all(run, notes);
    else if (!choose_named(run, methods ? methods : DEFAULT_METHOD, notes, error))
        return false;
    run->rankings = NEW(Ranking, run->count);
    // At the prompt, labels may be typed later.
    bool needs_domain = false, reads_delta = false, finds_faults = session->data->labels || request->state;
    for (size_t k = 0; k < run->count; k++) {
        needs_domain |= ranker_needs(run->rankers[k], RANK_NEEDS_DOMAIN);
        reads_delta |= ranker_needs(run->rankers[k], RANK_READS_DELTA);
        finds_faults |= ranker_needs(run->rankers[k], RANK_NEEDS_LABELLED_REFERENCE);
    }
    Oracle oracle = reads_delta && !finds_faults ? session_oracle_or_any(session, request->settings) : (Oracle){0};
    if (finds_faults && !session_oracle(session, request->settings, &oracle, error))
        return false;
    pool->delta = oracle.delta;
    pool->domain = needs_domain ? &run->domain : NULL;
    return !needs_domain || session_domain(session, session->data, &run->domain, notes, error);
}

bool rank_run_execute(RankRun *run, Strings *notes, Error *error) {
    if (!rank(&run->pool, run->rankers, run->count, run->rankings, error))
        return false;
    for (size_t k = 0; k < run->count; k++)
        strings_add_all(notes, &run->rankings[k].notes);
    return true;
}

void rank_run_free(RankRun *run) {
    for (size_t k = 0; run->rankings && k < run->count; k++)
        ranking_free(&run->rankings[k]);
    free(run->rankings);
    strings_free(&run->notes);
    free((void *)run->rankers);
    domain_free(&run->domain);
    pool_free(&run->pool);
    *run = (RankRun){0};
}

const float *pool_answer(const Pool *pool, size_t position) {
    return prediction_of(&pool->model_outputs.outputs, position) +
           task_answer_row(pool->task, pool->data, position) * pool->task->width;
}
