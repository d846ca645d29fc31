// Adam, with clipping by norm and decoupled weight decay.
#pragma once

#include "rnnscope/methods/train.h"

// The moments are laid out as a weight gradient is.
typedef struct {
    size_t steps;
    float *mean, *square;
} Adam;

bool adam_init(Adam *adam, const Model *model, Error *error);
void adam_free(Adam *adam);
// `rate` stands in for the options' own. False, with nothing changed, if the gradient is not finite.
bool adam_step(Adam *adam, Model *model, const float *gradient, double rate, const TrainOptions *options);
