// Reads FlatBuffers in place. What lies outside the file reads as absent, and marks the file as damaged.
#pragma once

#include "rnnscope/formats/array.h"

typedef struct {
    const uint8_t *bytes;
    size_t size;
    bool is_damaged;
} Flatbuffer;

// An absent table is at 0, and has no fields. Fields count from 0, in the order of the schema.
typedef struct {
    Flatbuffer *file;
    size_t at;
} FlatTable;

// All of its items lie inside the file. A string is a vector of bytes.
typedef struct {
    Flatbuffer *file;
    size_t at, count, item_size;
} FlatVector;

FlatTable flat_root(Flatbuffer *file);
// A signed number of `size` bytes.
int64_t flat_int(FlatTable table, size_t field, size_t size, int64_t otherwise);
float flat_float(FlatTable table, size_t field);
FlatTable flat_table(FlatTable table, size_t field);
FlatVector flat_vector(FlatTable table, size_t field, size_t item_size);
// A vector of tables, or of 32-bit numbers.
static inline FlatVector flat_list(FlatTable table, size_t field) {
    return flat_vector(table, field, sizeof(uint32_t));
}

// An index past the end marks the file as damaged.
int64_t flat_int_at(FlatVector vector, size_t index);
float flat_float_at(FlatVector vector, size_t index);
FlatTable flat_table_at(FlatVector vector, size_t index);

// A string, cut to this size.
typedef struct {
    char text[160];
} FlatText;

FlatText flat_text(FlatTable table, size_t field);
