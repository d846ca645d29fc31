// The backward pass, on OpenBLAS: the gradient of anything that a run computed, with respect to its inputs, to what
// flows between its layers, and to the weights.
//
//     run_forward(run);
//     backward_begin(backward);
//     backward_gradient(backward, logits_index(model), 0, input)[target] = 1;
//     backward_signal_gradient(backward, rnn, SIGNAL_F, step, input)[unit] = -1;
//     backward_run(backward, true, NULL);
//     const float *gradient = activations_row(backward_activations(backward, 0), step, input);
//
// The caller writes the derivatives of its objective with respect to any of the values, and they add up. A
// state given by run_set_state is a constant, but for the other inputs in it, which are values.
#pragma once

#include "rnnscope/engine/engine.h"

// The working memory for one run's gradients, good for any number of its blocks. One thread at a time.
typedef struct Backward Backward;

// The run must be KEEP_ALL, have no interventions, and outlive the result. Fails without OpenBLAS or memory.
Backward *backward_new(const Run *run, Error *error);
void backward_free(Backward *backward);

// Clears all gradients, for the block that the run now holds.
void backward_begin(Backward *backward);
// The gradient at one row of run->activations[index], to add to.
float *backward_gradient(Backward *backward, size_t index, size_t step, size_t input);
// The gradient at what run_signal gives, one a unit, to add to. A masked step's gates are constants.
float *backward_signal_gradient(Backward *backward, size_t rnn, Signal signal, size_t step, size_t input);
// Once after each backward_begin. Without `to_inputs`, the gradient at index 0 means nothing. The gradient of the
// weights, summed over the block, is added to `weight_gradient` unless that is NULL.
void backward_run(Backward *backward, bool to_inputs, float *weight_gradient);
// Has backward_run write the L2 norms of the total derivatives at one layer's states, each [inputs][steps]. `c` is
// written only for an LSTM, and not at a masked step.
void backward_watch_states(Backward *backward, size_t rnn, float *h, float *c);
// The gradient at run->activations[index]. Ids have none: for an embedding, read index 1.
const Activations *backward_activations(const Backward *backward, size_t index);

// A weight gradient holds every tensor of the model end to end: by layer, then direction, then WeightKind.
// Layers that share their weights share their place, where their gradients add up.
size_t weight_gradient_size(const Model *model);
size_t weight_gradient_offset(const Model *model, size_t layer, size_t direction, WeightKind kind);

// The index of the activations that enter a final softmax, log-softmax or sigmoid; without one, the output. Its last
// rows are the output's rows.
size_t logits_index(const Model *model);

// For one input, x as [steps][features]: gradient × input of one column of the last output row, taken before a final
// softmax or sigmoid, which would flatten it. For ids it is summed over each step's embedding. `out` is shaped like x.
bool saliency(const Engine *engine, const float *x, size_t steps, size_t column, float *out, Error *error);
// The same from a state, which may be NULL.
bool saliency_from(const Engine *engine, const float *state, const float *x, size_t steps, size_t column, float *out,
                   Error *error);
