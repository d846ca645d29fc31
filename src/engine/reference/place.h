// What the files of the plain reference share.
#pragma once

#include "rnnscope/base/memory.h"
#include "rnnscope/engine/reference.h"

#include <math.h>

// One column of x·W, over `count` rows of W from `first` on.
static inline double times(const double *x, const Tensor *weights, size_t first, size_t count, size_t column) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += x[k] * weights->values[(first + k) * weights->columns + column];
    return sum;
}

// One output row of a layer without state.
typedef struct {
    const Reference *reference;
    const Layer *layer;
    const Tensor *kernel;
    const float *bias;
    const ReferenceActivations *in; // the first source
    size_t step, width;             // the width is that source's
    const double *x;                // its row at this step, or its last
    bool *masked;
    Shape out;
} Place;

// Gives column k of the row.
typedef double Formula(const Place *at, size_t k);
extern Formula *const graph_formulas[LAYER_KINDS];

void reference_layer(const Reference *reference, size_t position);
