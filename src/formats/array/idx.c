// IDX, as MNIST uses it: two zero bytes, a type, a rank, then the shape and the values, all big-endian.
#include "formats/array/arrays.h"
#include "rnnscope/base/memory.h"

enum { SHAPE_AT = 4, AXIS_SIZE = 4 };

static bool type_of(uint8_t code, ElementType *type) {
    static const struct {
        uint8_t code;
        ElementType type;
    } types[] = {{8, TYPE_U8}, {9, TYPE_I8}, {11, TYPE_I16}, {12, TYPE_I32}, {13, TYPE_F32}, {14, TYPE_F64}};
    for (size_t k = 0; k < COUNT_OF(types); k++) {
        if (types[k].code == code) {
            *type = types[k].type;
            return true;
        }
    }
    return false;
}

bool is_idx(const Blob *blob) {
    ElementType type;
    return blob->size >= SHAPE_AT && blob_starts(blob, "\0\0", 2) && type_of(blob->bytes[2], &type) &&
           blob->bytes[3] >= 1 && blob->bytes[3] <= MAX_RANK;
}

bool idx_parse_header(Slice slice, Array *array, Error *error) {
    *array = (Array){.big_endian = true, .rank = slice.bytes[3]};
    size_t start = SHAPE_AT + AXIS_SIZE * array->rank;
    if (!type_of(slice.bytes[2], &array->type) || slice.size < start)
        return FAIL(error, "its IDX header is cut short; copy it again");
    for (size_t axis = 0; axis < array->rank; axis++)
        array->shape[axis] = unsigned_at(slice.bytes + SHAPE_AT + AXIS_SIZE * axis, AXIS_SIZE, true);
    return true;
}

bool idx_parse(Slice slice, Array *array, Error *error) {
    return idx_parse_header(slice, array, error) &&
           array_attach(array, slice_from(slice, SHAPE_AT + AXIS_SIZE * array->rank), false, error);
}
