// The forward pass as the equations have it: one input, double precision, no thought for speed. The engine is tested
// against it, and the backward pass against its finite differences.
#pragma once

#include "rnnscope/engine/engine.h"

typedef struct {
    Shape shape;
    double *values; // [steps][width]
    bool *mask;     // [steps], true where the step is skipped
} ReferenceActivations;

// Each is [steps][units], by step of the layer's input whichever way it reads, as run_signal has them.
typedef struct {
    double *signals[SIGNALS];
} ReferenceTrace;

typedef struct {
    const Model *model;
    ReferenceActivations *activations; // one for each value; activations[layer_count] is the output
    ReferenceTrace *traces;            // one for each recurrent layer
} Reference;

// x is [steps][features]. `intervention` may be NULL, and its `input` is not read.
Reference *reference_run(const Model *model, const double *x, size_t steps, const Intervention *intervention,
                         Error *error);
// The same from a state, which may be NULL.
Reference *reference_run_from(const Model *model, const float *state, const double *x, size_t steps,
                              const Intervention *intervention, Error *error);
void reference_free(Reference *reference);

static inline double *reference_row(const ReferenceActivations *activations, size_t step) {
    return activations->values + step * activations->shape.width;
}
static inline double *reference_signal(const Reference *reference, size_t rnn, Signal signal, size_t step) {
    return reference->traces[rnn].signals[signal] + step * rnn_layer(reference->model, rnn)->units;
}
