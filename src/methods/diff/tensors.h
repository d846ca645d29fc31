// What the parts of the comparison of two models share.
#pragma once

#include "rnnscope/methods/diff.h"

#include <math.h>

enum { FORGET_GATE = 1, CANDIDATE_GATE = 2, MOST_GATES = 4 };

static inline Tensor *paired_weights(const Model *model, const LayerPair *pair, size_t side) {
    return model->layers[pair->layer[side]].directions[pair->direction[side]].weights;
}
static inline size_t tensor_size(const Tensor *tensor) {
    return tensor->rows * tensor->columns;
}
// A GRU that resets before the product has no candidate bias.
static inline float tensor_at(const Tensor *tensor, size_t index) {
    return tensor->values ? tensor->values[index] : 0;
}
// Infinite where only one is a number.
static inline float values_apart(float a, float b) {
    return isfinite(a) && isfinite(b) ? fabsf(a - b) : isfinite(a) || isfinite(b) ? INFINITY : 0;
}

typedef struct {
    const char *name;
    double precision; // the most that rounding moves a value, as a share of the largest
} NumberFormat;

// The format that `exact` was rounded to, if that gives `rounded`; else NULL. The columns are in `gates` blocks.
const NumberFormat *rounding_between(const Tensor *exact, const Tensor *rounded, size_t gates);
