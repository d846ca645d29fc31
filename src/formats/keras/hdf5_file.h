// The little that model files need of HDF5, read by a child process so that no file can crash or hang this one.
// Errors here leave it to the caller to name the file.
#pragma once

#include "rnnscope/formats/array.h"

typedef struct Hdf5 Hdf5;

bool is_hdf5(const Blob *blob);
// `path` is the file that the image lies in, or was unpacked from.
Hdf5 *hdf5_open(Slice image, const char *path, Error *error);
void hdf5_close(Hdf5 *file);

// False once libhdf5 has crashed or run out of time, after which hdf5_has denies everything.
bool hdf5_check_child(Hdf5 *file, Error *error);
bool hdf5_has(Hdf5 *file, const char *path);
// Adds the strings of an attribute, of fixed or variable length. A missing or empty attribute adds none.
bool hdf5_strings(Hdf5 *file, const char *path, const char *attribute, Strings *strings, Error *error);
// A dataset of numbers, as float32 or bfloat16. Free it with array_free.
bool hdf5_array(Hdf5 *file, const char *path, Array *array, Error *error);
