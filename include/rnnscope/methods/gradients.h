// How far back an answer can feel: the size of its gradient at each step, over many inputs.
//
// The gradient is that of F, the strength of the answer: see attribution.h.
#pragma once

#include "rnnscope/data/task.h"
#include "rnnscope/engine/batch.h"

typedef enum { GRADIENT_INPUT, GRADIENT_H, GRADIENT_C, GRADIENT_KINDS } GradientKind;

// Medians of the L2 norm over the inputs. Padding and masked steps are left out, and NaN is where nothing is left.
typedef struct {
    size_t steps;   // 0 for the c of a layer that has none
    float *by_step; // [steps]
    float *by_lag;  // [lags]: by the real steps between there and the answer
    size_t lags;
} GradientCurve;

typedef struct {
    size_t rnn, row, inputs;
    bool apart;      // the layer's steps are not the input's, as a decoder's are not
    bool from_start; // the layer reads backwards, so lags count from the first step
    // At the input as the model receives it, or after the embedding; and the total derivatives at the layer's states.
    GradientCurve curves[GRADIENT_KINDS];
} Gradients;

// On a spread of at most `most` inputs; with 0, as many as take a few seconds. The same on any number of threads.
// `row` is that of the output, or NOT_FOUND for each input's last that counts.
bool gradients_measure(const Engine *engine, const Task *task, const Dataset *data, size_t rnn, size_t row, size_t most,
                       Workers workers, Gradients *gradients, Error *error);
void gradients_free(Gradients *gradients);

// The lag with the largest value.
size_t gradient_peak(const GradientCurve *curve);
// The first lag from which the curve stays at or under its peak divided by `factor`; NOT_FOUND if it ends above.
size_t gradient_reach(const GradientCurve *curve, double factor);
