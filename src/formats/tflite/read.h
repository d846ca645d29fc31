#pragma once

#include "rnnscope/formats/array.h"
#include "rnnscope/formats/model_file.h"

#include <string.h>

static inline bool has_tflite_identifier(const Blob *blob) {
    return blob->size >= 8 && memcmp(blob->bytes + 4, "TFL3", 4) == 0;
}

bool tflite_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
