// The weights of a TF.js model. Its manifest lists groups; a group's files, joined, hold its weights one after another.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/formats/array.h"
#include "rnnscope/formats/model_file.h"

typedef struct {
    const char *name; // the manifest's
    Array array;
} Weight;

typedef struct {
    Weight *items;
    size_t count;
} Weights;

// Quantised weights come back as floats, which the model's assumptions then say. Free the list even after a failure.
bool manifest_read(const cJSON *manifest, Model *model, Weights *weights, Error *error);
void weights_free(Weights *weights);
