// The little that model files need of HDF5. Errors here leave it to the caller to name the file.
#pragma once

#include "rnnscope/array.h"

typedef struct Hdf5 Hdf5;

bool is_hdf5(const Blob *blob);
// libhdf5 is not thread-safe: a second open waits until the first is closed. The bytes must outlast the file.
Hdf5 *hdf5_open(Slice image, Error *error);
void hdf5_close(Hdf5 *file);

bool hdf5_has(Hdf5 *file, const char *path);
// Adds the strings of an attribute, of fixed or variable length. A missing or empty attribute adds none.
bool hdf5_strings(Hdf5 *file, const char *path, const char *attribute, Strings *strings, Error *error);
// A dataset of numbers, as float32 or bfloat16. Free it with array_free.
bool hdf5_array(Hdf5 *file, const char *path, Array *array, Error *error);
