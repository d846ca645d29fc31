// What the files of the backward pass share. A name that starts with d_ is the gradient at what follows it.
#pragma once

#include "engine/forward/forward.h"
#include "rnnscope/engine/backward.h"
#include "rnnscope/linalg/blas.h"

// The caller's gradients at one recurrent layer's signals, each [steps][count][padded] and allocated when first used.
typedef struct {
    float *values[SIGNALS];
    bool used[SIGNALS];
    float *norms[SIGNALS]; // see backward_watch_states
} SignalGradients;

struct Backward {
    const Run *run;
    Activations *activations;          // the gradient at each of the run's activations
    SignalGradients *signal_gradients; // one for each recurrent layer
    size_t top;                        // no gradient reaches this layer or a later one
    bool to_inputs;
    float *weight_gradient;
    // Shared by the recurrent layers, and sized for the largest.
    float *d_sums; // [steps][count][slots·units]: at the gates before their activation, unpadded like the weights
    float *d_h, *d_c, *d_reset_h; // [count][padded]
    float *spare[2];              // rows as wide as any layer
};

// All the rows, [steps·count][width].
static inline Matrix activations_matrix(const Activations *activations) {
    return (Matrix){activations->values, activations->shape.steps * activations->count, activations->shape.width,
                    activations->stride};
}

static inline Matrix tensor_matrix(const Tensor *tensor) {
    return (Matrix){tensor->values, tensor->rows, tensor->columns, tensor->columns};
}

static inline bool wants_input_gradient(const Backward *backward, size_t layer) {
    return backward->run->model->layers[layer].from[0] > 0 || backward->to_inputs;
}

// Where a tensor's gradient goes. Only when the weights' gradient is wanted.
Matrix d_weights(const Backward *backward, size_t layer, size_t direction, WeightKind kind);
// sum += each row
void add_rows(float *sum, Matrix rows);
// Takes `d_sums`, the gradient at in·kernel + bias for every row of a layer's input, to all three.
void backward_affine(const Backward *backward, size_t layer, size_t direction, Matrix d_sums);
// gradient ×= the derivative of an activation (a recurrent layer's), where its value is y. `padded` is whole panels.
void chain_activation(Activation activation, const float *y, float *gradient, size_t padded);

// One layer that has no state. `in` is its first source.
typedef struct {
    const Backward *backward;
    size_t position;
    const Layer *layer;
    const Activations *in, *out, *d_in, *d_out;
    Matrix kernel;
    Matrix d_kernel, d_bias; // without values when they are not wanted
} Pass;

static inline const Activations *d_source(const Pass *pass, size_t k) {
    return &pass->backward->activations[pass->layer->from[k]];
}

// Each adds to the gradients at a layer's sources, from that at its output.
typedef void LayerGradient(const Pass *pass);
LayerGradient backward_concatenate, backward_elementwise, backward_select, backward_pick_step, backward_transpose,
    backward_reshape, backward_constant;
LayerGradient backward_step_softmax, backward_dot, backward_attention, backward_weighted_sum;
LayerGradient backward_conv2d, backward_pool2d;
void backward_layer(const Backward *backward, size_t layer);
void backward_rnn(const Backward *backward, size_t rnn);
