// protobuf-c copies all that it parses, so it is given the file without its weights. They are read where they lie.
#include "formats/onnx/onnx.h"
#include "formats/protobuf.h"

enum { WIRE_VARINT = 0, WIRE_64 = 1, WIRE_SIZED = 2, WIRE_32 = 5, WIRE_BITS = 3 };
enum { FLOAT_DATA = 4, RAW_DATA = 9, DOUBLE_DATA = 10, DATA_OFFSET = 1000, DATA_SIZE = 1001 }; // fields of a Tensor
enum { MORE = 0x80, DIGIT_BITS = 7, PADDED_SIZE = 5, SMALLEST_STRIPPED = 256 };
enum { DEEPEST_MESSAGE = 32 }; // a graph inside a node's attribute takes three

typedef struct {
    const Blob *file;
    Text *out;
    size_t fields, depth;
    Error *error;
} Stripper;

typedef struct {
    uint64_t number, wire;
    const uint8_t *start, *payload, *end;
} Field;

static bool read_field(const uint8_t *at, const uint8_t *end, Field *field) {
    Slice rest = {NULL, at, (size_t)(end - at)};
    size_t tag, value = 0;
    field->start = at;
    if (!take_varint(&rest, &tag))
        return false;
    field->number = tag >> WIRE_BITS;
    field->wire = tag & ((1 << WIRE_BITS) - 1);
    bool is_fixed = field->wire == WIRE_64 || field->wire == WIRE_32;
    if (!is_fixed && ((field->wire != WIRE_VARINT && field->wire != WIRE_SIZED) || !take_varint(&rest, &value)))
        return false;
    size_t size = field->wire == WIRE_SIZED ? value : field->wire == WIRE_64 ? 8 : field->wire == WIRE_32 ? 4 : 0;
    field->payload = rest.bytes;
    field->end = rest.bytes + MIN(size, rest.size);
    return size <= rest.size && field->number && field->number <= INT32_MAX;
}

// Always in five bytes, so that a length can be filled in once it is known.
static void put_varint(char *to, size_t value) {
    for (size_t k = 0; k < PADDED_SIZE; k++, value >>= DIGIT_BITS)
        to[k] = (char)((value & (MORE - 1)) | (k + 1 < PADDED_SIZE ? MORE : 0));
}

static void add_field(Text *out, uint64_t number, uint64_t wire, size_t value) {
    char bytes[2 * PADDED_SIZE];
    put_varint(bytes, number << WIRE_BITS | wire);
    put_varint(bytes + PADDED_SIZE, value);
    text_add_bytes(out, bytes, sizeof bytes);
}

static bool is_weight_data(const ProtobufCMessageDescriptor *type, Field field) {
    return type == &onnx__tensor__descriptor && field.wire == WIRE_SIZED &&
           field.end - field.payload >= SMALLEST_STRIPPED &&
           (field.number == FLOAT_DATA || field.number == RAW_DATA || field.number == DOUBLE_DATA);
}

static bool check_room(const Stripper *copy, size_t more) {
    return within_limit(copy->out->length + more, MAX_ONNX_STRIPPED_BYTES, "bytes besides its weights", ONNX_UNROLLED,
                        copy->error);
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_MESSAGE bounds it
static bool copy_message(Stripper *copy, const ProtobufCMessageDescriptor *type, const uint8_t *at,
                         const uint8_t *end) {
    Text *out = copy->out;
    if (!within_limit(++copy->depth, DEEPEST_MESSAGE, "levels of nesting", "export it with fewer loops and branches",
                      copy->error))
        return false;
    for (Field field; at < end; at = field.end) {
        if (!read_field(at, end, &field))
            return FAIL(copy->error, ONNX_DAMAGED);
        if (!within_limit(++copy->fields, MAX_ONNX_FIELDS, "fields", ONNX_UNROLLED, copy->error) ||
            !check_room(copy, 0))
            return false;
        const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(type, (unsigned)field.number);
        if (!known || field.number >= DATA_OFFSET)
            continue;
        if (is_weight_data(type, field)) {
            add_field(out, DATA_OFFSET, WIRE_VARINT, (size_t)(field.payload - copy->file->bytes));
            add_field(out, DATA_SIZE, WIRE_VARINT, (size_t)(field.end - field.payload));
        } else if (known->type == PROTOBUF_C_TYPE_MESSAGE && field.wire == WIRE_SIZED) {
            add_field(out, field.number, WIRE_SIZED, 0);
            size_t begin = out->length;
            if (!copy_message(copy, known->descriptor, field.payload, field.end))
                return false;
            put_varint(out->bytes + begin - PADDED_SIZE, out->length - begin);
        } else if (check_room(copy, (size_t)(field.end - field.start))) {
            text_add_bytes(out, field.start, (size_t)(field.end - field.start));
        } else {
            return false;
        }
    }
    copy->depth--;
    return true;
}

bool onnx_strip_weights(const Blob *file, Text *stripped, Error *error) {
    return copy_message(&(Stripper){file, stripped, .error = error}, &onnx__file__descriptor, file->bytes,
                        file->bytes + file->size);
}
