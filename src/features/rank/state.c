#include "app/workspace.h"
#include "rnnscope/base/memory.h"

static void release_unused(const Triage *triage, Contest *contest) {
    for (size_t k = 0; k < triage->count; k++)
        if (triage->entrants[k].contest == contest)
            return;
    contest_free(contest);
    free(contest);
}

void triage_free(Triage *triage) {
    while (triage->count)
        release_unused(triage, triage->entrants[--triage->count].contest);
    free(triage->entrants);
    labelling_free(&triage->labels);
    faults_free(&triage->faults);
    *triage = (Triage){0};
}

size_t triage_find(const Triage *triage, const char *method) {
    for (size_t k = 0; k < triage->count; k++)
        if (string_equal(triage->entrants[k].ranking->ranker->name, method))
            return k;
    return NOT_FOUND;
}

void triage_add(Triage *triage, Contest *contest) {
    for (size_t k = 0; k < contest->count; k++) {
        Entrant entrant = {contest, &contest->rankings[k]};
        size_t at = triage_find(triage, contest->rankers[k]->name);
        if (at == NOT_FOUND) {
            APPEND(triage->entrants, triage->count, entrant);
            continue;
        }
        Contest *earlier = triage->entrants[at].contest;
        triage->entrants[at] = entrant;
        release_unused(triage, earlier);
    }
    triage->chosen = triage_find(triage, contest->rankers[0]->name);
    triage->budget = contest->pool.budget;
}

void triage_judge(Triage *triage) {
    if (!triage->count)
        return;
    const Pool *pool = &triage_entrant(triage)->contest->pool;
    const LabelSheet *known = &triage->labels.known;
    Dataset labelled = {.count = known->total, .labels = known->values, .label_width = known->width};
    faults_free(&triage->faults);
    triage->faults = faults_find(pool, &labelled, &pool->readings);
    triage->labelled = label_sheet_count(known);
}

void triage_follow(Workspace *workspace) {
    Triage *triage = &workspace->triage;
    // Other threads read DATA, so a label waits for them to end.
    if (!workspace->job && !workspace->chore && labelling_share(&triage->labels, workspace->session))
        survey_forget_tallies(&workspace->survey);
    if (!triage->count || !workspace_on_data(workspace))
        return;
    const Ranking *ranking = triage_entrant(triage)->ranking;
    for (size_t place = 0; place < ranking->count && ranking->order[triage->place] != workspace->state.position;
         place++)
        triage->place = place;
}

bool triage_go(Workspace *workspace, size_t place, Error *error) {
    Triage *triage = &workspace->triage;
    if (!workspace_set_input(workspace, workspace->session->data, triage_entrant(triage)->ranking->order[place], error))
        return false;
    triage->place = place;
    workspace->state.cursor.step = workspace_visible_steps(workspace).end - 1;
    return true;
}

const float *triage_answer(const Triage *triage, size_t position) {
    const Predictions *outputs = &triage_entrant(triage)->contest->pool.readings.outputs;
    return prediction_of(outputs, position) + (outputs->shape.steps - 1) * outputs->shape.width;
}
