#include "features/answer/answer.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/methods/attribution.h"

bool choose_input(const Request *request, SampleRef *input, Error *error) {
    const char *index = argument(request->options, "index");
    const State *state = request->state;
    *input = state ? (SampleRef){state->source, state->position} : (SampleRef){request->session->data};
    if (index)
        return session_find_input(request->session, index, &input->position, error);
    return state || input->source->count == 1 ||
           FAIL_USAGE(error, "say which input with --index I; errors lists the worst");
}

bool choose_row(const Request *request, const Task *task, size_t *row, Error *error) {
    *row = argument_size(request->options, "at", NOT_FOUND);
    if (*row == NOT_FOUND || *row < task->rows)
        return true;
    return task->rows == 1 ? FAIL_USAGE(error, "--at picks a step of the output, and this model answers only once")
                           : FAIL_USAGE(error, "--at %zu: the output's steps go from 0 to %zu", *row, task->rows - 1);
}

size_t row_under_cursor(const Model *model, const Task *task, Place cursor, size_t layer_steps) {
    bool gives = task->answers_each_step ? rnn_axis(model, cursor.rnn) == 0 : rnn_is_decoder(model, cursor.rnn);
    return gives ? step_scaled(cursor.step, layer_steps, task->rows) : NOT_FOUND;
}

size_t real_row_under_cursor(const Trace *trace, const Task *task, SampleRef input, Place cursor) {
    size_t row = row_under_cursor(trace->model, task, cursor, trace_rnn_steps(trace, cursor.rnn));
    Range real = dataset_real_steps(input.source, input.position);
    if (row == NOT_FOUND || !task->answers_each_step)
        return row;
    return real.begin < real.end ? MIN(CLAMP(row, real.begin, real.end - 1), task->rows - 1) : NOT_FOUND;
}

size_t rnn_along(const Model *model, size_t axis, size_t rnn) {
    if (rnn_axis(model, rnn) == axis)
        return rnn;
    for (rnn = model->rnn_count; rnn-- > 0;)
        if (rnn_axis(model, rnn) == axis && model->rnns[rnn].direction == 0)
            return rnn;
    return NOT_FOUND;
}
