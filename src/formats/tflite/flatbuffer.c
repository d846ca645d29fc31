#include "formats/tflite/flatbuffer.h"

#include "rnnscope/base/memory.h"

#include <string.h>

enum { OFFSET_SIZE = 4, SLOT_SIZE = 2 };

static bool holds(Flatbuffer *file, size_t at, size_t size) {
    bool inside = at <= file->size && size <= file->size - at;
    file->is_damaged |= !inside;
    return inside;
}

static uint64_t read_unsigned(Flatbuffer *file, size_t at, size_t size) {
    return holds(file, at, size) ? unsigned_at(file->bytes + at, size, false) : 0;
}

static int64_t read_signed(Flatbuffer *file, size_t at, size_t size) {
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    return (int64_t)((read_unsigned(file, at, size) ^ sign) - sign);
}

static float float_of(int64_t word) {
    uint32_t bits = (uint32_t)word;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static size_t follow(Flatbuffer *file, size_t at) {
    return at ? at + read_unsigned(file, at, OFFSET_SIZE) : 0;
}

// A table starts with the way back to its list of fields: two sizes, then each field's place in the table.
static size_t field_at(FlatTable table, size_t field) {
    if (!table.at)
        return 0;
    size_t list = table.at - (size_t)read_signed(table.file, table.at, OFFSET_SIZE), slot = (2 + field) * SLOT_SIZE;
    if (slot + SLOT_SIZE > read_unsigned(table.file, list, SLOT_SIZE))
        return 0;
    size_t offset = read_unsigned(table.file, list + slot, SLOT_SIZE);
    return offset ? table.at + offset : 0;
}

FlatTable flat_root(Flatbuffer *file) {
    return (FlatTable){file, read_unsigned(file, 0, OFFSET_SIZE)};
}

int64_t flat_int(FlatTable table, size_t field, size_t size, int64_t otherwise) {
    size_t at = field_at(table, field);
    return at ? read_signed(table.file, at, size) : otherwise;
}

float flat_float(FlatTable table, size_t field) {
    return float_of(flat_int(table, field, sizeof(float), 0));
}

FlatTable flat_table(FlatTable table, size_t field) {
    return (FlatTable){table.file, follow(table.file, field_at(table, field))};
}

FlatVector flat_vector(FlatTable table, size_t field, size_t item_size) {
    size_t at = follow(table.file, field_at(table, field)), count = at ? read_unsigned(table.file, at, OFFSET_SIZE) : 0;
    bool inside = count && holds(table.file, at + OFFSET_SIZE, size_product(count, item_size));
    return (FlatVector){table.file, inside ? at + OFFSET_SIZE : 0, inside ? count : 0, item_size};
}

static size_t item_at(FlatVector vector, size_t index) {
    vector.file->is_damaged |= index >= vector.count;
    return index < vector.count ? vector.at + index * vector.item_size : 0;
}

int64_t flat_int_at(FlatVector vector, size_t index) {
    size_t at = item_at(vector, index);
    return at ? read_signed(vector.file, at, vector.item_size) : 0;
}

float flat_float_at(FlatVector vector, size_t index) {
    return float_of(flat_int_at(vector, index));
}

FlatTable flat_table_at(FlatVector vector, size_t index) {
    return (FlatTable){vector.file, follow(vector.file, item_at(vector, index))};
}

FlatText flat_text(FlatTable table, size_t field) {
    FlatVector bytes = flat_vector(table, field, 1);
    FlatText copy = {0};
    memcpy(copy.text, table.file->bytes + bytes.at, MIN(bytes.count, sizeof copy.text - 1));
    return copy;
}
