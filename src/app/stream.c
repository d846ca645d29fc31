#include "app/stream.h"

#include "app/job.h"
#include "rnnscope/base/memory.h"

// Multiply-adds that take some milliseconds, one input at a time.
static const double MOST_WAITED_FOR = 2e7;

static size_t neighbour_of(const Session *session, size_t position, bool forward) {
    const Dataset *data = session->data;
    size_t batch = MAX(session->model->batch, 1);
    if (forward ? batch >= data->count - position : batch > position)
        return NOT_FOUND;
    size_t later = forward ? position + batch : position;
    if (dataset_input_before(data, data->first + later, batch) == NOT_FOUND)
        return NOT_FOUND;
    return forward ? later : position - batch;
}

size_t workspace_neighbour(const Workspace *workspace, bool forward) {
    return workspace_on_data(workspace) && dataset_is_stream(workspace->state.source)
               ? neighbour_of(workspace->session, workspace->state.position, forward)
               : NOT_FOUND;
}

// Goes to the near end of the input in which `*by` more steps end, and leaves the steps that are still to go.
static bool cross(Workspace *workspace, size_t *by, bool forward, Error *error) {
    size_t position = workspace_neighbour(workspace, forward), steps = workspace_steps(workspace);
    for (--*by; *by >= steps && neighbour_of(workspace->session, position, forward) != NOT_FOUND; *by -= steps)
        position = neighbour_of(workspace->session, position, forward);
    if (!workspace_set_input(workspace, workspace->session->data, position, error))
        return false;
    Range visible = workspace_visible_steps(workspace);
    workspace->state.cursor.step = forward ? visible.begin : visible.end - 1;
    return true;
}

static void move_within(Workspace *workspace, size_t *by, bool forward) {
    Range visible = workspace_visible_steps(workspace);
    size_t step = CLAMP(workspace->state.cursor.step, visible.begin, visible.end - 1);
    size_t moved = MIN(*by, forward ? visible.end - 1 - step : step - visible.begin);
    workspace->state.cursor.step = forward ? step + moved : step - moved;
    *by -= moved;
}

// The nearest layer with other steps that goes on from what the cursor's has read, or that the cursor's goes on from.
static size_t layer_beyond(const Workspace *workspace, bool forward) {
    const Model *model = workspace->session->model;
    size_t own = workspace->state.cursor.rnn, place = rnn_place_in_order(model, own);
    while ((place = forward ? place + 1 : place - 1) < model->rnn_count) {
        size_t rnn = rnn_in_order(model, place), later = forward ? rnn : own,
               earlier_layer = model->rnns[forward ? own : rnn].layer;
        // Attention may be all that joins a decoder to its encoder.
        if (rnn_axis(model, rnn) != rnn_axis(model, own) &&
            (model_depends(model, model->rnns[later].layer + 1, earlier_layer + 1) ||
             (rnn_is_decoder(model, later) && layer_feeds_output(model, earlier_layer))))
            return model_rnn_at(model, model->rnns[rnn].layer, 0);
    }
    return NOT_FOUND;
}

bool workspace_goes_on(const Workspace *workspace) {
    return layer_beyond(workspace, true) != NOT_FOUND ||
           (!workspace->state.poke_count && workspace_neighbour(workspace, true) != NOT_FOUND);
}

bool workspace_move_steps(Workspace *workspace, size_t by, bool forward, Error *error) {
    move_within(workspace, &by, forward);
    for (size_t rnn; by && (rnn = layer_beyond(workspace, forward)) != NOT_FOUND;) {
        workspace_set_rnn(workspace, rnn);
        by--;
        move_within(workspace, &by, forward);
    }
    while (by && workspace_neighbour(workspace, forward) != NOT_FOUND) {
        if (workspace->state.poke_count) {
            workspace_say(workspace, MESSAGE_INFO,
                          "Pokes stay within their input. poke clear lets you step out of it.");
            return true;
        }
        if (!cross(workspace, &by, forward, error))
            return false;
        move_within(workspace, &by, forward);
    }
    return true;
}

typedef struct {
    Dataset *data;
    size_t position;
} Jump;

static bool carry_to_input(void *context, Workers workers, Error *error) {
    const Jump *jump = context;
    size_t end = jump->position + 1;
    progress_begin(workers.progress, "carrying state", carried_remaining(jump->data, end));
    return carried_prepare(jump->data, end, workers.progress, true) ||
           FAIL(error, "stopped before the state reached input %zu", jump->data->first + jump->position);
}

static bool arrive(void *context, Workspace *workspace, Error *error) {
    const Jump *jump = context;
    return workspace_set_input(workspace, jump->data, jump->position, error);
}

bool workspace_go_to_input(Workspace *workspace, size_t position, Error *error) {
    static const JobKind kind = {carry_to_input, arrive, free, .undoable = true};
    const Session *session = workspace->session;
    size_t remaining = carried_remaining(session->data, position + 1);
    // The next input is always near, however large the model.
    if (remaining <= MAX(session->model->batch, 1) ||
        (double)remaining * model_work(session->model, session->data->steps) <= MOST_WAITED_FOR)
        return workspace_set_input(workspace, session->data, position, error);
    Jump jump = {session->data, position};
    return job_start(workspace, "input", &kind, duplicate(&jump, 1, sizeof jump), error);
}
