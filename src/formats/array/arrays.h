// The encodings of one array. Errors here leave it to the caller to name the file.
#pragma once

#include "rnnscope/formats/array.h"

bool is_npy(const Blob *blob);
// The type and shape alone.
bool npy_parse_header(Slice slice, Array *array, Error *error);
bool npy_parse(Slice slice, Array *array, Error *error);
// What comes before the values in an .npy file.
bool npy_header(const Array *array, Text *header, Error *error);

bool is_idx(const Blob *blob);
bool idx_parse_header(Slice slice, Array *array, Error *error);
bool idx_parse(Slice slice, Array *array, Error *error);
