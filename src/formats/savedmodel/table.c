// A table is blocks of entries, a block that indexes them, and a footer that says where that one is.
#include "formats/savedmodel/table.h"

#include "formats/protobuf.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { FOOTER_BYTES = 48, TRAILER_BYTES = 5, LONGEST_KEY = 4096 };

bool is_sorted_table(const Blob *blob) {
    static const char MAGIC[] = "\x57\xfb\x80\x8b\x24\x75\x47\xdb";
    return blob->size >= FOOTER_BYTES && memcmp(blob->bytes + blob->size - 8, MAGIC, 8) == 0;
}

bool has_checksum(const uint8_t *bytes, size_t size, uint32_t checksum) {
    uint32_t table[256], sum = UINT32_MAX;
    for (uint32_t k = 0; k < COUNT_OF(table); k++) {
        table[k] = k;
        for (int bit = 0; bit < 8; bit++)
            table[k] = table[k] >> 1 ^ (table[k] & 1 ? 0x82f63b78 : 0);
    }
    for (size_t k = 0; k < size; k++)
        sum = table[(sum ^ bytes[k]) & 0xff] ^ sum >> 8;
    sum = ~sum;
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION // it would stop nearly every changed input
    checksum = (sum >> 15 | sum << 17) + 0xa282ead8;
#endif
    return (sum >> 15 | sum << 17) + 0xa282ead8 == checksum;
}

static bool refuse_table(Error *error) {
    return FAIL(error, "is damaged or cut short; save or copy it again");
}

// The entries of the block whose offset and size are at the front of `handle`.
static bool open_block(Blob *blob, Slice handle, Slice *entries, Error *error) {
    size_t offset = 0, size = 0, room = blob->size - FOOTER_BYTES;
    if (!take_varint(&handle, &offset) || !take_varint(&handle, &size) || size < 4 || offset > room ||
        size > room - offset || TRAILER_BYTES > room - offset - size)
        return refuse_table(error);
    const uint8_t *block = blob->bytes + offset;
    size_t restarts = unsigned_at(block + size - 4, 4, false);
    if (!has_checksum(block, size + 1, (uint32_t)unsigned_at(block + size + 1, 4, false)) || restarts >= size / 4)
        return refuse_table(error);
    *entries = (Slice){blob, block, size - 4 * (restarts + 1)};
    return !block[size] ||
           FAIL(error, "is compressed, which is not supported; save it again with TensorFlow's defaults");
}

// The first entry whose key is not below `key`, if any. Each key starts with a part of the one before it.
static bool seek(Slice entries, const char *key, Slice *value, bool *is_equal, Error *error) {
    char current[LONGEST_KEY];
    size_t length = 0, wanted = strlen(key);
    for (*value = (Slice){0}; entries.size;) {
        size_t shared = 0, added = 0, size = 0;
        if (!take_varint(&entries, &shared) || !take_varint(&entries, &added) || !take_varint(&entries, &size) ||
            shared > length || added > sizeof current - shared || size > entries.size || added + size > entries.size)
            return refuse_table(error);
        memcpy(current + shared, entries.bytes, added);
        length = shared + added;
        int order = memcmp(current, key, MIN(length, wanted));
        if (order > 0 || (order == 0 && length >= wanted)) {
            *is_equal = order == 0 && length == wanted;
            *value = (Slice){entries.owner, entries.bytes + added, size};
            return true;
        }
        entries = slice_from(entries, added + size);
    }
    return true;
}

bool table_find(Blob *blob, const char *key, Slice *value, Error *error) {
    if (!is_sorted_table(blob))
        return refuse_table(error);
    Slice footer = slice_from(slice_of(blob), blob->size - FOOTER_BYTES), entries = {0};
    size_t unused = 0; // the handle of a block of filters
    bool is_equal = false;
    for (int k = 0; k < 2; k++)
        if (!take_varint(&footer, &unused))
            return refuse_table(error);
    if (!open_block(blob, footer, &entries, error) || !seek(entries, key, value, &is_equal, error) ||
        (value->bytes && (!open_block(blob, *value, &entries, error) || !seek(entries, key, value, &is_equal, error))))
        return false;
    *value = is_equal ? *value : (Slice){0};
    return true;
}
