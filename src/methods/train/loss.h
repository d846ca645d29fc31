// What training minimises: cross-entropy for classes, and squared error, in the model's own units, for values.
#pragma once

#include "rnnscope/engine/backward.h"
#include "rnnscope/methods/train.h"

// The loss of one input of a finished run, averaged over its labelled rows that are not masked. `weight` × its
// gradient is added to `backward`.
double loss_and_gradient(const Task *task, const Dataset *data, size_t position, const Run *run, size_t input,
                         double weight, Backward *backward);
