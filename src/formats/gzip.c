#include "formats/compressed.h"
#include "rnnscope/base/memory.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, LARGEST_STEP = 1 << 24, SPARE = 4096 };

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

    uint8_t *bytes = realloc(buffer->bytes, capacity);
    if (!bytes)
        return FAIL(error, "does not fit in memory; unpack it with gunzip, and it will be mapped");
    *buffer = (Buffer){bytes, buffer->size, capacity};
    return true;
}

bool gzip_check_size(size_t size, size_t most, Error *error) {
    return within_limit(size, most, "bytes once unpacked", "unpack it with gunzip, or save less in it", error);
}

// Inflates one step, into the room that `out` has.
static bool inflate_more(z_stream *stream, const uint8_t *end, Buffer *out, bool *ended, Error *error) {
    stream->avail_in = (uInt)MIN((size_t)(end - stream->next_in), LARGEST_STEP);
    stream->next_out = out->bytes + out->size;
    stream->avail_out = (uInt)MIN(out->capacity - out->size, LARGEST_STEP);
    int status = inflate(stream, Z_NO_FLUSH);
    out->size = (size_t)(stream->next_out - out->bytes);
    *ended = status == Z_STREAM_END && (stream->next_in == end || *stream->next_in == 0); // tapes pad with zeros
    if (status == Z_STREAM_END)
        status = inflateReset(stream);
    return status == Z_OK ||
           FAIL(error, "its gzip data is %s; copy it again", status == Z_BUF_ERROR ? "cut short" : "damaged");
}

// The ratio is of the bytes read so far, so that the rest of a long bomb does not buy its start more room.
static bool unpack(const Blob *packed, size_t most, Buffer *out, Error *error) {
    z_stream stream = {.next_in = packed->bytes};
    bool ended = false, ok = inflateInit2(&stream, GZIP_WINDOW) == Z_OK || FAIL(error, "zlib cannot start");
    while (ok && !ended) {
        size_t capacity = out->size ? out->size + out->size / 2 : likely_size(packed) + SPARE;
        ok = (out->size < out->capacity || reserve(out, MIN(capacity, most + 1), error)) &&
             inflate_more(&stream, packed->bytes + packed->size, out, &ended, error) &&
             gzip_check_size(out->size, MIN(most, unpacked_limit((size_t)(stream.next_in - packed->bytes))), error);
    }
    inflateEnd(&stream);
    return ok;
}

Blob *gzip_unpack(const Blob *packed, size_t most, Error *error) {
    most = MIN(most, unpacked_limit(packed->size));
    Buffer out = {0};
    if (gzip_check_size(packed->size, most, error) && unpack(packed, most, &out, error))
        return blob_adopt(out.bytes, out.size);
    free(out.bytes);
    return NULL;
}

Blob *gzip_start(const Blob *packed, size_t size) {
    Buffer out = {0};
    Error ignored;
    unpack(packed, size - 1, &out, &ignored);
    return blob_adopt(out.bytes ? out.bytes : NEW(uint8_t, 1), out.size);
}
