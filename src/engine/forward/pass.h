// What the layers that have no state share.
//
// The read-out gives a layer the first steps of a sequence by lowering its shape.steps, and zeroes `out` first. So each
// reads as far as its sources' shapes go, and lays its result out by that of `out`.
#pragma once

#include "engine/forward/forward.h"
#include "rnnscope/base/memory.h"

typedef struct {
    const Kernel *kernel;
    const Layer *layer;
    const PackedWeights *packed;
    const Tensor *weights;
    const Activations *in; // the first source
    Activations *out;
    const Activations *values; // all of the model's
} Pass;

static inline const Activations *pass_source(const Pass *pass, size_t k) {
    return &pass->values[pass->layer->from[k]];
}

// Each computes the output from step `first` on, or all of it.
typedef void LayerPass(const Pass *pass, size_t first);
LayerPass forward_concatenate, forward_elementwise, forward_select, forward_pick_step, forward_transpose,
    forward_reshape, forward_set_mask, forward_constant;
LayerPass forward_step_softmax, forward_dot, forward_attention, forward_weighted_sum;
LayerPass forward_conv2d, forward_pool2d;
