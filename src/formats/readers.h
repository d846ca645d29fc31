// One reader for each row of the table in model_file.c. A reader adds layers to an empty model; the caller finishes
// the model and names the file in errors.
#pragma once

#include "rnnscope/array.h"
#include "rnnscope/model_file.h"

bool keras_h5_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
bool native_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);

// Copies a vector as one row, or a matrix as it is.
bool tensor_from_array(Tensor *tensor, const Array *array, Error *error);
