// What the measures of one input share with those of many.
#pragma once

#include "rnnscope/methods/memory_profile.h"

// Adds the sizes of the terms of the final memory to sizes[parts][units], and each size times its age to aged[units].
// Only the `real` steps of the layer count: the memory is that after the last of them.
void weigh_final_memory(const Run *run, size_t rnn, size_t input, Range real, size_t parts, float *sizes, float *aged);
// From those sums, for one input. NaN for a unit that holds next to nothing.
double mean_age(double size, double aged);
