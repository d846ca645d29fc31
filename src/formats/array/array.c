#include "rnnscope/formats/array.h"

#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "arrays in memory are taken to be little-endian");

static const struct {
    const char *name;
    size_t size;
} elements[] = {
    [TYPE_BOOL] = {"bool", 1},   [TYPE_U8] = {"uint8", 1},      [TYPE_I8] = {"int8", 1},
    [TYPE_U16] = {"uint16", 2},  [TYPE_I16] = {"int16", 2},     [TYPE_U32] = {"uint32", 4},
    [TYPE_I32] = {"int32", 4},   [TYPE_U64] = {"uint64", 8},    [TYPE_I64] = {"int64", 8},
    [TYPE_F16] = {"float16", 2}, [TYPE_BF16] = {"bfloat16", 2}, [TYPE_F32] = {"float32", 4},
    [TYPE_F64] = {"float64", 8},
};

size_t element_size(ElementType type) {
    return elements[type].size;
}

const char *element_name(ElementType type) {
    return elements[type].name;
}

static void set_strides(Array *array, bool column_major) {
    size_t stride = element_size(array->type);
    for (size_t k = 0; k < array->rank; k++) {
        size_t axis = column_major ? k : array->rank - 1 - k;
        array->strides[axis] = stride;
        stride *= array->shape[axis];
    }
}

Array array_of(ElementType type, const void *values, size_t rank, const size_t *shape) {
    Array array = {.type = type, .rank = rank, .bytes = values};
    for (size_t axis = 0; axis < rank; axis++)
        array.shape[axis] = shape[axis];
    set_strides(&array, false);
    return array;
}

Array array_adopt(ElementType type, void *values, size_t rank, const size_t *shape) {
    Array array = array_of(type, values, rank, shape);
    array.owner = blob_adopt(values, array_bytes(&array));
    return array;
}

bool array_attach(Array *array, Slice slice, bool column_major, Error *error) {
    if (array_bytes(array) > slice.size)
        return FAIL(error, "is cut short: %s %s does not fit in the %s that follow; save or copy it again",
                    element_name(array->type), array_shape_text(array).text, counted(slice.size, "byte").text);
    set_strides(array, column_major);
    array->bytes = slice.bytes;
    array->owner = blob_retain(slice.owner);
    return true;
}

void array_free(Array *array) {
    blob_release(array->owner);
    *array = (Array){0};
}

size_t array_size(const Array *array) {
    size_t size = 1;
    for (size_t axis = 0; axis < array->rank; axis++)
        size = size_product(size, array->shape[axis]);
    return size;
}

size_t array_bytes(const Array *array) {
    return size_product(array_size(array), element_size(array->type));
}

Phrase array_shape_text(const Array *array) {
    Text axes = {0};
    for (size_t axis = 0; axis < array->rank; axis++)
        text_add(&axes, "%s%zu", axis ? ", " : "", array->shape[axis]);
    Phrase shape = phrase("[%s]", text_string(&axes));
    text_free(&axes);
    return shape;
}

uint64_t unsigned_at(const uint8_t *bytes, size_t size, bool big_endian) {
    uint64_t bits = 0;
    for (size_t k = 0; k < size; k++)
        bits = bits << 8 | bytes[big_endian ? k : size - 1 - k];
    return bits;
}

static float from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    float fraction = (float)(bits & 1023);
    float magnitude = exponent == 0   ? ldexpf(fraction, -24)
                      : exponent < 31 ? ldexpf(fraction + 1024, exponent - 25)
                      : fraction == 0 ? INFINITY
                                      : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

static float from_bits(ElementType type, uint64_t bits) {
    union {
        uint64_t bits;
        float single;
        double twice;
    } value = {type == TYPE_BF16 ? bits << 16 : bits};
    switch (type) {
    case TYPE_BOOL:
        return bits ? 1 : 0;
    case TYPE_I8:
        return (int8_t)bits;
    case TYPE_I16:
        return (int16_t)bits;
    case TYPE_I32:
        return (float)(int32_t)bits;
    case TYPE_I64:
        return (float)(int64_t)bits;
    case TYPE_F16:
        return from_half(bits);
    case TYPE_BF16:
    case TYPE_F32:
        return value.single;
    case TYPE_F64:
        return (float)value.twice;
    default:
        return (float)bits;
    }
}

// Blocks of a fixed size are what compilers turn into vector code at -O2.
static void read_bytes(const uint8_t *restrict bytes, size_t count, float *restrict out) {
    enum { BLOCK = 16 };
    for (; count >= BLOCK; count -= BLOCK, bytes += BLOCK, out += BLOCK)
        for (size_t k = 0; k < BLOCK; k++)
            out[k] = bytes[k];
    for (size_t k = 0; k < count; k++)
        out[k] = bytes[k];
}

static void read_run(const Array *array, const uint8_t *bytes, size_t stride, size_t count, float *out) {
    size_t size = element_size(array->type);
    if (stride == size && array->type == TYPE_U8) {
        read_bytes(bytes, count, out);
    } else if (stride == size && array->type == TYPE_F32 && !array->big_endian) {
        memcpy(out, bytes, count * size);
    } else {
        for (size_t k = 0; k < count; k++)
            out[k] = from_bits(array->type, unsigned_at(bytes + k * stride, size, array->big_endian));
    }
}

static bool is_row_major(const Array *array) {
    Array packed = *array;
    set_strides(&packed, false);
    return memcmp(packed.strides, array->strides, array->rank * sizeof(size_t)) == 0;
}

void array_read(const Array *array, size_t first, size_t count, float *out) {
    if (count && is_row_major(array)) {
        size_t size = element_size(array->type);
        read_run(array, array->bytes + first * size, size, count, out);
        return;
    }
    for (size_t done = 0; done < count;) {
        size_t last = array->rank - 1, index = first + done, offset = 0;
        size_t run = MIN(count - done, array->shape[last] - index % array->shape[last]);
        for (size_t axis = array->rank; axis-- > 0; index /= array->shape[axis])
            offset += index % array->shape[axis] * array->strides[axis];
        read_run(array, array->bytes + offset, array->strides[last], run, out + done);
        done += run;
    }
}

Strings array_strings(const Array *array) {
    Strings strings = {0};
    size_t length = array->shape[array->rank - 1], size = element_size(array->type);
    for (size_t start = 0; start < array_size(array); start += length) {
        Text text = {0};
        for (const uint8_t *at = array->bytes + start * size; at < array->bytes + (start + length) * size; at += size) {
            uint8_t bytes[4] = {*at};
            uint64_t point = MIN(unsigned_at(at, size, array->big_endian), 0x10ffff);
            text_add_bytes(&text, bytes, size == 1 ? 1 : (size_t)utf8proc_encode_char((int32_t)point, bytes));
        }
        strings_add(&strings, "%s", text_string(&text));
        text_free(&text);
    }
    return strings;
}
