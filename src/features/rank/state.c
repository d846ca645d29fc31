#include "features/rank/state.h"
#include "rnnscope/base/memory.h"

static void release_unused(const RankState *ranked, RankRun *run) {
    for (size_t k = 0; k < ranked->count; k++)
        if (ranked->orders[k].run == run)
            return;
    rank_run_free(run);
    free(run);
}

void ranked_free(Workspace *workspace) {
    RankState *ranked = ranked_of(workspace);
    labelling_withdraw(&ranked->labels, workspace->session);
    while (ranked->count)
        release_unused(ranked, ranked->orders[--ranked->count].run);
    free(ranked->orders);
    labelling_free(&ranked->labels);
    faults_free(&ranked->faults);
}

size_t ranked_find(const RankState *ranked, const char *method) {
    for (size_t k = 0; k < ranked->count; k++)
        if (string_equal(ranked->orders[k].ranking->ranker->name, method))
            return k;
    return NOT_FOUND;
}

void ranked_add(RankState *ranked, RankRun *run) {
    for (size_t k = 0; k < run->count; k++) {
        RankedOrder order = {run, &run->rankings[k]};
        size_t at = ranked_find(ranked, run->rankers[k]->name);
        if (at == NOT_FOUND) {
            APPEND(ranked->orders, ranked->count, order);
            continue;
        }
        RankRun *earlier = ranked->orders[at].run;
        ranked->orders[at] = order;
        release_unused(ranked, earlier);
    }
    ranked->chosen = ranked_find(ranked, run->rankers[0]->name);
    ranked->budget = run->pool.budget;
}

void ranked_find_faults(RankState *ranked) {
    if (!ranked->count)
        return;
    const Pool *pool = &chosen_order(ranked)->run->pool;
    const LabelTable *known = &ranked->labels.known;
    Dataset labelled = dataset_borrow(pool->data);
    labelled.labels = known->values;
    labelled.label_width = known->width;

    faults_free(&ranked->faults);
    ranked->faults = faults_find(pool, &labelled, &pool->model_outputs);
    ranked->labelled = label_table_count(known);
}

void ranked_refresh(Workspace *workspace) {
    RankState *ranked = ranked_of(workspace);
    // Other threads read DATA, so a label waits for them to end.
    if (!workspace->job && !workspace->background && !workspace->for_view &&
        labelling_share(&ranked->labels, workspace->session))
        workspace->label_serial++;
    if (!ranked->count || !workspace_on_data(workspace))
        return;
    const Ranking *ranking = chosen_order(ranked)->ranking;
    for (size_t place = 0; place < ranking->count && ranking->order[ranked->place] != workspace->state.position;
         place++)
        ranked->place = place;
}

bool ranked_go(Workspace *workspace, size_t place, Error *error) {
    RankState *ranked = ranked_of(workspace);
    if (!workspace_set_input(workspace, workspace->session->data, chosen_order(ranked)->ranking->order[place], error))
        return false;
    ranked->place = place;
    workspace->state.cursor.step = workspace_visible_steps(workspace).end - 1;
    return true;
}

const float *ranked_answer(const RankState *ranked, size_t position) {
    return pool_answer(&chosen_order(ranked)->run->pool, position);
}
