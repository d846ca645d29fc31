// Which answer a command is about.
#pragma once

#include "app/workspace.h"

// --index, or the input under the cursor, or the only one.
bool choose_input(const Request *request, SampleRef *input, Error *error);
static inline bool is_under_cursor(const Workspace *workspace, SampleRef input) {
    return workspace->state.source == input.source && workspace->state.position == input.position;
}
// --at, or NOT_FOUND.
bool choose_row(const Request *request, const Task *task, size_t *row, Error *error);
// The row of the output that the cursor's step gives, or NOT_FOUND where it gives none.
size_t row_under_cursor(const Model *model, const Task *task, Place cursor, size_t layer_steps);
// The same, but never a row of padding where each step has one.
size_t real_row_under_cursor(const Trace *trace, const Task *task, SampleRef input, Place cursor);
// A recurrent layer that runs along an axis: `rnn` if that does, else the last. NOT_FOUND if there is none.
size_t rnn_along(const Model *model, size_t axis, size_t rnn);
