// What the files of this room share. Errors about the inputs leave it to the caller to name the file.
#pragma once

#include "rnnscope/dataset.h"

// Sets total, steps and features from the array's shape. `model` may be NULL.
bool dataset_fit_shape(Dataset *data, const Model *model, Error *error);
// Reads the labels of the inputs in range, from `path` or else from the data's own file.
bool dataset_load_labels(Dataset *data, const char *path, Error *error);

// `count` numbers from one number or a list of that many; NULL text gives the fallback. `option` and `noun` are for
// the error.
float *numbers_for_each(const char *text, float fallback, size_t count, const char *option, const char *noun,
                        Error *error);

// The first of the largest.
static inline size_t index_of_largest(const float *values, size_t count) {
    size_t best = 0;
    for (size_t k = 1; k < count; k++)
        best = values[k] > values[best] ? k : best;
    return best;
}
