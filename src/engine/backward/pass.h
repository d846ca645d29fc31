// What the files of the backward pass share. A name that starts with d_ is the gradient at what follows it.
#pragma once

#include "engine/forward/forward.h"
#include "rnnscope/engine/backward.h"
#include "rnnscope/linalg/blas.h"

// One cell's seeds, each [steps][count][lanes] and allocated when first used.
typedef struct {
    float *values[SIGNALS];
    bool used[SIGNALS];
} SignalGradients;

struct Backward {
    const Run *run;
    Activations *activations; // the gradient at each of the run's sheets
    SignalGradients *seeds;   // one for each cell
    size_t top;               // no seed reaches this layer or a later one
    bool to_inputs;
    float *weight_gradient;
    // Shared by the cells, and sized for the largest.
    float *d_sums; // [steps][count][slots·units]: at the gates before their activation, unpadded like the weights
    float *d_h, *d_c, *d_reset_h; // [count][lanes]
    float *spare[2];              // rows as wide as any sheet or cell
};

// All of a sheet's rows, [steps·count][width].
static inline Matrix activations_matrix(const Activations *sheet) {
    return (Matrix){sheet->values, sheet->shape.steps * sheet->count, sheet->shape.width, sheet->stride};
}

static inline Matrix tensor_matrix(const Tensor *tensor) {
    return (Matrix){tensor->values, tensor->rows, tensor->columns, tensor->columns};
}

static inline bool wants_input_gradient(const Backward *backward, size_t layer) {
    return layer > 0 || backward->to_inputs;
}

// Where a tensor's gradient goes. Only when the weights' gradient is wanted.
Matrix d_weights(const Backward *backward, size_t layer, size_t direction, WeightKind kind);
// sum += each row
void add_rows(float *sum, Matrix rows);
// Takes `d_sums`, the gradient at in·kernel + bias for every row of a layer's input, to all three.
void backward_affine(const Backward *backward, size_t layer, size_t direction, Matrix d_sums);
// gradient ×= the slope of an activation that suits a cell, where its value is y. `lanes` is whole panels.
void chain_activation(Activation activation, const float *y, float *gradient, size_t lanes);

// Each adds to the gradient at a layer's input, from that at its output.
void backward_layer(const Backward *backward, size_t layer);
void backward_rnn(const Backward *backward, size_t rnn);
