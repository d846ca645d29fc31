// An array as it lies in a file: in its own type, byte order and memory order, and converted only when read.
#pragma once

#include "rnnscope/base/file.h"
#include "rnnscope/base/limits.h"
#include "rnnscope/base/text.h"

typedef enum {
    TYPE_BOOL,
    TYPE_U8,
    TYPE_I8,
    TYPE_U16,
    TYPE_I16,
    TYPE_U32,
    TYPE_I32,
    TYPE_U64,
    TYPE_I64,
    TYPE_F16,
    TYPE_BF16,
    TYPE_F32,
    TYPE_F64,
} ElementType;

typedef struct {
    ElementType type;
    bool big_endian;
    bool is_text; // NumPy strings: the last axis is their characters
    size_t rank, shape[MAX_RANK];
    size_t strides[MAX_RANK]; // in bytes
    const uint8_t *bytes;
    Blob *owner; // NULL when the array only borrows its bytes
} Array;

size_t element_size(ElementType type);
const char *element_name(ElementType type);

// Borrows row-major memory of this machine.
Array array_of(ElementType type, const void *values, size_t rank, const size_t *shape);
// The same for memory from allocate(), which it takes over.
Array array_adopt(ElementType type, void *values, size_t rank, const size_t *shape);
void array_free(Array *array);
// In elements, and in bytes; SIZE_MAX on overflow.
size_t array_size(const Array *array);
size_t array_bytes(const Array *array);
// "[10000, 28, 28]".
Phrase array_shape_text(const Array *array);
// Elements first..first+count, counted in row-major order.
void array_read(const Array *array, size_t first, size_t count, float *out);
// The strings of an array that is_text, as UTF-8.
Strings array_strings(const Array *array);
static inline bool element_is_float(ElementType type) {
    return type >= TYPE_F16;
}

// A run of bytes inside a blob.
typedef struct {
    Blob *owner;
    const uint8_t *bytes;
    size_t size;
} Slice;

static inline Slice slice_of(Blob *blob) {
    return (Slice){blob, blob->bytes, blob->size};
}
static inline Slice slice_from(Slice slice, size_t offset) {
    return (Slice){slice.owner, slice.bytes + offset, slice.size - offset};
}

// For readers: lays an array whose type and shape are set over `slice`, if it fits, and retains the owner.
bool array_attach(Array *array, Slice slice, bool column_major, Error *error);
// An unsigned number of up to 8 bytes, at any alignment.
uint64_t unsigned_at(const uint8_t *bytes, size_t size, bool big_endian);
