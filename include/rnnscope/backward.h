// The backward pass, on OpenBLAS.
#pragma once

#include "rnnscope/engine.h"

// For one input, x as [steps][features]: gradient × input of one column of the last output row, taken before a final
// softmax or sigmoid, which would flatten it. For ids it is summed over each step's embedding. `out` is shaped like x.
bool saliency(const Engine *engine, const float *x, size_t steps, size_t column, float *out, Error *error);
