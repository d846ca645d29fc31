#include "formats/packed.h"
#include "rnnscope/memory.h"

#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_WINDOW = 16 + MAX_WBITS, LARGEST_STEP = 1 << 30, SPARE = 4096 };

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

static bool inflate_members(z_stream *stream, const Blob *packed, Buffer *out, Error *error) {
    const uint8_t *end = packed->bytes + packed->size;
    stream->next_in = packed->bytes;
    for (;;) {
        if (out->size == out->capacity && !reserve(out, out->size + out->size / 2, error))
            return false;
        stream->avail_in = (uInt)MIN((size_t)(end - stream->next_in), LARGEST_STEP);
        stream->next_out = out->bytes + out->size;
        stream->avail_out = (uInt)MIN(out->capacity - out->size, LARGEST_STEP);
        int status = inflate(stream, Z_NO_FLUSH);
        out->size = (size_t)(stream->next_out - out->bytes);
        if (status == Z_STREAM_END && (stream->next_in == end || *stream->next_in == 0)) // tapes pad with zeros
            return true;
        if (status == Z_STREAM_END)
            status = inflateReset(stream);
        if (status != Z_OK)
            return FAIL(error, "its gzip data is %s; copy it again", status == Z_BUF_ERROR ? "cut short" : "damaged");
    }
}

Blob *gzip_unpack(const Blob *packed, Error *error) {
    z_stream stream = {0};
    Buffer out = {0};
    bool ok = (inflateInit2(&stream, GZIP_WINDOW) == Z_OK || FAIL(error, "zlib cannot start")) &&
              reserve(&out, likely_size(packed) + SPARE, error) && inflate_members(&stream, packed, &out, error);
    inflateEnd(&stream);
    if (ok)
        return blob_adopt(out.bytes, out.size);
    free(out.bytes);
    return NULL;
}

bool gzip_holds(const Blob *packed, bool (*is_kind)(const Blob *)) {
    uint8_t start[8] = {0};
    z_stream stream = {.next_in = packed->bytes,
                       .avail_in = (uInt)MIN(packed->size, LARGEST_STEP),
                       .next_out = start,
                       .avail_out = sizeof start};
    if (inflateInit2(&stream, GZIP_WINDOW) == Z_OK)
        inflate(&stream, Z_NO_FLUSH);
    inflateEnd(&stream);
    return is_kind(&(Blob){.bytes = start, .size = sizeof start - stream.avail_out});
}
