// The total derivatives at a recurrent layer's states. The backward pass keeps only those between layers, so this
// carries the one at the layer's output back through its steps again.
#pragma once

#include "rnnscope/engine/backward.h"

// After backward_run: their L2 norms, one for each step of the layer. `c` is left alone unless it is an LSTM.
void state_gradient_norms(const Run *run, const Backward *backward, size_t rnn, size_t input, float *h, float *c);
