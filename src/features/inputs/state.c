// The table fills in behind the view, and then the working set is held against the other inputs.
#include "features/inputs/state.h"

#include "features/diagnose/diagnose.h"
#include "rnnscope/base/memory.h"

const char TABLE_WORK[] = "table";
static const char CONTRAST_WORK[] = "contrast";

static void drop_table(InputsState *state) {
    input_table_release(state->table);
    free(state->failure);
    totals_free(&state->all);
    totals_free(&state->set);
    session_release(state->tallied);
    contrast_free(&state->contrast);
    subject_free(&state->contrasted);
    session_release(state->other);
    cJSON_Delete(state->owed);
}

void inputs_make_state(Workspace *workspace) {
    const Session *session = workspace->session;
    *inputs_of(workspace) =
        (InputsState){session->data ? input_table_new(session->engine, &session->task, session->data, true) : NULL,
                      workspace->label_serial, .column = COLUMNS};
}

void inputs_free_state(Workspace *workspace) {
    drop_table(inputs_of(workspace));
}

InputColumn chosen_column(const InputsState *state) {
    static const InputColumn useful[] = {COLUMN_LOSS, COLUMN_ERROR, COLUMN_CONFIDENCE, COLUMN_PREDICTION};
    size_t k = 0;
    while (!column_is_listed(state->table, useful[k]))
        k++;
    return state->column == COLUMNS ? useful[k] : state->column;
}

bool contrast_is_current(const Workspace *workspace) {
    const InputsState *state = inputs_of(workspace);
    const WorkingSet *set = workspace->state.working_set;
    return set && set->subset && state->contrasted.session == set->subset && state->other == set->other &&
           state->contrasted.rnn == workspace->state.cursor.rnn;
}

typedef struct {
    InputTable *table;
    WorkingSet *set; // NULL to fill the table in, and no more
    size_t rnn;
    Contrast contrast;
    bool failed;
    Error failure;
} Measuring;

static bool measure(void *data, Workers workers, UNUSED Error *error) {
    Measuring *job = data;
    const WorkingSet *set = job->set;
    if (!set) {
        job->failed = !input_table_fill(job->table, workers, &job->failure);
        return true;
    }
    ContrastOptions options = {
        set->subset->whole,          set->subset->data, set->other ? set->other->data : NULL,
        {set->filter, set->against}, job->rnn,          argument_size(&set->subset->setup.options, "seed", 0)};
    job->failed = !contrast_measure(job->table, options, workers, &job->contrast, &job->failure);
    return true;
}

static bool keep(void *data, Workspace *workspace, UNUSED Error *error) {
    Measuring *job = data;
    InputsState *state = inputs_of(workspace);
    if (!job->set) {
        string_replace(&state->failure, job->failed ? job->failure.message : NULL);
        return true;
    }
    contrast_free(&state->contrast);
    state->contrast = job->contrast;
    job->contrast = (Contrast){0};
    subject_set(&state->contrasted, &(Request){job->set->subset, .rnn = job->rnn}, job->failed ? &job->failure : NULL);
    session_release(state->other);
    state->other = session_retain(job->set->other);
    return true;
}

static void free_measuring(void *data) {
    Measuring *job = data;
    input_table_release(job->table);
    undoable_release(job->set);
    contrast_free(&job->contrast);
    free(job);
}

static void start_measuring(Workspace *workspace, const char *title, WorkingSet *set) {
    static const JobKind kind = {measure, keep, free_measuring, .for_view = true};
    Measuring job = {input_table_retain(inputs_of(workspace)->table), undoable_retain(set),
                     workspace->state.cursor.rnn};
    job_start(workspace, title, &kind, duplicate(&job, 1, sizeof job), &(Error){0});
}

static void catch_up(Workspace *workspace, bool shown_now) {
    InputsState *state = inputs_of(workspace);
    Session *session = working_session(workspace);
    totals_catch_up(&state->all, state->table, workspace->session->data);
    if (state->tallied != session) {
        totals_free(&state->set);
        session_release(state->tallied);
        state->tallied = session_retain(session);
    }
    if (shown_now && session->whole)
        totals_catch_up(&state->set, state->table, session->data);
}

void inputs_refresh(Workspace *workspace) {
    InputsState *state = inputs_of(workspace);
    if (!state->table)
        return;
    if (state->label_serial != workspace->label_serial) {
        drop_table(state);
        inputs_make_state(workspace);
    }
    bool shown_now = string_equal(workspace->view, inputs_view.name), full = input_table_is_full(state->table);
    bool free_to = !state->failure && !is_changing_set(workspace);
    catch_up(workspace, shown_now);
    // Overview shows the score once its findings are in.
    bool for_score = string_equal(workspace->view, "overview") && diagnosis_is_current(workspace);
    if (view_work_may_start(workspace, TABLE_WORK, (shown_now || for_score) && !full && free_to ? NEED_NOW : NEED_NONE))
        start_measuring(workspace, TABLE_WORK, NULL);
    bool compares = shown_now && full && free_to && working_filter(workspace) && !contrast_is_current(workspace);
    if (view_work_may_start(workspace, CONTRAST_WORK, compares ? NEED_NOW : NEED_NONE))
        start_measuring(workspace, CONTRAST_WORK, workspace->state.working_set);
}
