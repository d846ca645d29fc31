#include "features/rank/state.h"
#include "rnnscope/base/memory.h"

static void release_unused(const RankState *ranked, RankRun *run) {
    for (size_t k = 0; k < ranked->count; k++)
        if (ranked->orders[k].run == run)
            return;
    rank_run_free(run);
    free(run);
}

void ranked_clear(RankState *ranked) {
    while (ranked->count)
        release_unused(ranked, ranked->orders[--ranked->count].run);
    free(ranked->orders);
    faults_free(&ranked->faults);
    subject_free(&ranked->subject);
    *ranked = (RankState){.labels = ranked->labels};
}

void ranked_free(Workspace *workspace) {
    RankState *ranked = ranked_of(workspace);
    labelling_withdraw(&ranked->labels, workspace->session);
    ranked_clear(ranked);
    labelling_free(&ranked->labels);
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
    bool every_row = faults_take_every_row(pool->task, pool->data);
    labelled.label_width = every_row ? labelled.label_width : known->width;
    size_t size = labelled.count * labelled.label_width;
    labelled.labels = every_row ? duplicate(labelled.labels, size, sizeof(float)) : NEW(float, size);
    for (size_t k = 0; k < labelled.count; k++)
        put_label(&labelled, pool->task, k, label_table_row(known, whole_position(pool->data, k)));
    faults_free(&ranked->faults);
    ranked->faults = faults_find(pool, &labelled, &pool->model_outputs);
    ranked->labelled = dataset_labelled(&labelled);
    free(labelled.labels);
}

// Other threads read DATA, so a label waits for them to end.
static void share_labels(Workspace *workspace) {
    Labelling *labels = &ranked_of(workspace)->labels;
    if (workspace->job || workspace->background)
        return;
    if (labels->is_unshared)
        job_stop_for_view(workspace);
    if (labelling_share(labels, workspace->session))
        workspace->label_serial++;
    if (!workspace->for_view)
        working_set_follow_labels(workspace);
}

void ranked_refresh(Workspace *workspace) {
    RankState *ranked = ranked_of(workspace);
    share_labels(workspace);
    if (ranked->subject.session && ranked->subject.session != working_session(workspace))
        ranked_clear(ranked);
    if (!ranked->count)
        state_set_value(&workspace->state, &rank_feature, NULL);
    if (!ranked->count || !workspace_on_data(workspace))
        return;
    const Ranking *ranking = chosen_order(ranked)->ranking;
    size_t own =
        dataset_position(ranked_data(ranked), dataset_index(workspace->session->data, workspace->state.position));
    for (size_t place = 0; own != NOT_FOUND && place < ranking->count && ranking->order[ranked->place] != own; place++)
        ranked->place = place;
}

bool ranked_go(Workspace *workspace, size_t place, Error *error) {
    RankState *ranked = ranked_of(workspace);
    if (!workspace_set_input(workspace, workspace->session->data,
                             whole_position(ranked_data(ranked), chosen_order(ranked)->ranking->order[place]), error))
        return false;
    ranked->place = place;
    workspace->state.cursor.step = workspace_visible_steps(workspace).end - 1;
    return true;
}

const float *ranked_answer(const RankState *ranked, size_t position) {
    return pool_answer(&chosen_order(ranked)->run->pool, position);
}
