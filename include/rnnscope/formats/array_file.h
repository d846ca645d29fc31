// Files of arrays: .npy, .npz and IDX, gzipped or not, told apart by content.
#pragma once

#include "rnnscope/formats/array.h"

typedef struct {
    const char *name;
    Array array;
} NamedArray;

// From its first bytes. False for a file that cannot be read.
bool is_array_file(const char *path);
// The file's only array, or the one called `name` in an .npz. Free it with array_free.
bool array_open(const char *path, const char *name, Array *array, Error *error);
// The array called `name` if the file is an .npz that has it beside others; otherwise true, with array->bytes NULL.
bool array_open_optional(const char *path, const char *name, Array *array, Error *error);
// Either of those for labels, which may be strings.
bool array_open_labels(const char *path, const char *name, bool optional, Array *array, Error *error);
// Those in an .npz, in its order. None for any other file, or one that cannot be read.
Strings array_names(const char *path);

// Both write the whole file or nothing. The arrays are row-major, as array_of makes them.
bool npy_write(const char *path, const Array *array, Error *error);
bool npz_write(const char *path, const NamedArray *arrays, size_t count, Error *error);
