#include "formats/packed.h"
#include "rnnscope/base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, LARGEST_STEP = 1 << 24, SPARE = 4096, SCRATCH = 1 << 18 };

typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} Buffer;

bool is_gzip(const Blob *blob) {
    return blob_starts(blob, "\x1f\x8b\x08", 3);
}

// The trailer gives the last member's size modulo 4 GB, which is nearly always the whole answer.
static size_t likely_size(const Blob *packed) {
    size_t claimed = packed->size < 4 ? 0 : unsigned_at(packed->bytes + packed->size - 4, 4, false);
    return MIN(claimed, size_product(packed->size, 16));
}

// realloc moves a large block by remapping it, so the peak stays near the unpacked size.
static bool reserve(Buffer *buffer, size_t capacity, Error *error) {
    void *trial = allocate_checked(capacity, 1, error);
    if (!trial)
        return false;
    free(trial);
    uint8_t *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return FAIL(error, "does not fit in memory; unpack it with gunzip, and it will be mapped");
    *buffer = (Buffer){bytes, buffer->size, capacity};
    return true;
}

// Inflates until `out` is full or the last member has ended.
static bool fill(z_stream *stream, const Blob *packed, Buffer *out, bool *ended, Error *error) {
    const uint8_t *end = packed->bytes + packed->size;
    while (!*ended && out->size < out->capacity) {
        // Its pages count as our memory until they are given back.
        size_t passed = (size_t)(stream->next_in - packed->bytes);
        if (packed->mapped && passed > LARGEST_STEP)
            blob_forget(packed, passed);
        stream->avail_in = (uInt)MIN((size_t)(end - stream->next_in), LARGEST_STEP);
        stream->next_out = out->bytes + out->size;
        stream->avail_out = (uInt)MIN(out->capacity - out->size, LARGEST_STEP);
        int status = inflate(stream, Z_NO_FLUSH);
        out->size = (size_t)(stream->next_out - out->bytes);
        *ended = status == Z_STREAM_END && (stream->next_in == end || *stream->next_in == 0); // tapes pad with zeros
        if (status == Z_STREAM_END)
            status = inflateReset(stream);
        if (status != Z_OK)
            return FAIL(error, "its gzip data is %s; copy it again", status == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    return true;
}

bool gzip_check_size(size_t size, size_t most, Error *error) {
    return within_limit(size, most, "bytes once unpacked", "unpack it with gunzip, or save less in it", error);
}

// Only inflating tells the size for sure, so what may be too large to hold on trial is first inflated into nothing.
static bool measure(const Blob *packed, size_t most, size_t *size, Error *error) {
    z_stream stream = {.next_in = packed->bytes};
    Buffer scratch = {NEW(uint8_t, SCRATCH), 0, SCRATCH};
    bool ended = false, ok = inflateInit2(&stream, GZIP_WINDOW) == Z_OK || FAIL(error, "zlib cannot start");
    inflateValidate(&stream, false); // the checksum can wait for the real pass
    for (*size = 0; ok && !ended; scratch.size = 0) {
        ok = fill(&stream, packed, &scratch, &ended, error);
        *size += scratch.size;
        // By the bytes read so far, so that the rest of a long bomb does not buy its start more room.
        ok = ok && gzip_check_size(*size, MIN(most, unpacked_limit((size_t)(stream.next_in - packed->bytes))), error);
    }
    inflateEnd(&stream);
    free(scratch.bytes);
    return ok;
}

// Stops early once `out` holds more than `most` bytes.
static bool unpack(const Blob *packed, size_t likely, size_t most, Buffer *out, Error *error) {
    z_stream stream = {.next_in = packed->bytes};
    bool ended = false, ok = inflateInit2(&stream, GZIP_WINDOW) == Z_OK || FAIL(error, "zlib cannot start");
    for (size_t capacity = likely + SPARE; ok && !ended && out->size <= most; capacity += capacity / 2)
        ok = reserve(out, MIN(capacity, most + 1), error) && fill(&stream, packed, out, &ended, error);
    inflateEnd(&stream);
    return ok;
}

Blob *gzip_unpack(const Blob *packed, size_t most, Error *error) {
    most = MIN(most, unpacked_limit(packed->size));
    Buffer out = {0};
    size_t likely = likely_size(packed);
    if (gzip_check_size(packed->size, most, error) &&
        (most <= MAX_UNPACKED_FREELY || measure(packed, most, &likely, error)) &&
        unpack(packed, likely, most, &out, error) && gzip_check_size(out.size, most, error))
        return blob_adopt(out.bytes, out.size);
    free(out.bytes);
    return NULL;
}

Blob *gzip_start(const Blob *packed, size_t size) {
    Buffer out = {0};
    Error ignored;
    unpack(packed, MIN(likely_size(packed), size), size - 1, &out, &ignored);
    return blob_adopt(out.bytes ? out.bytes : NEW(uint8_t, 1), out.size);
}
