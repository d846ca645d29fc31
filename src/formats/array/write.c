#include "formats/array/arrays.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"

#include <errno.h>
#include <zip.h>

// 1 January 1980, the first day that a zip can say: the same arrays always give the same file.
enum { FIXED_DATE = 1 << 5 | 1, FIXED_TIME = 0 };

bool npy_write(const char *path, const Array *array, Error *error) {
    Text header = {0};
    Output output;
    if (!npy_header(array, &header, error))
        return FAIL_WITHIN(error, "%s", path);
    bool ok = output_open(&output, path, error);
    if (ok) {
        fwrite(header.bytes, 1, header.length, output.stream);
        if (array_bytes(array))
            fwrite(array->bytes, 1, array_bytes(array), output.stream);
        ok = output_commit(&output, error);
    }
    text_free(&header);
    return ok;
}

// libzip reads `header` and the values when the archive closes.
static bool add_entry(zip_t *zip, const NamedArray *named, const Text *header) {
    zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)header->bytes, header->length},
                                     {(zip_uint8_t *)named->array.bytes, array_bytes(&named->array)}};
    zip_source_t *source = zip_source_buffer_fragment(zip, parts, parts[1].length ? 2 : 1, 0);
    char *name = string_format("%s.npy", named->name);
    zip_int64_t index = source ? zip_file_add(zip, name, source, ZIP_FL_ENC_UTF_8) : -1;
    free(name);
    if (index < 0) {
        zip_source_free(source);
        return false;
    }
    return zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_dostime(zip, (zip_uint64_t)index, FIXED_TIME, FIXED_DATE, 0) == 0;
}

// An empty archive that libzip writes into our stream. Given a path, it would use a temporary file of its own. A failed
// write is left in the stream for the commit to find.
static zip_int64_t serve_stream(void *stream, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    const zip_source_args_seek_t *seek = data;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT:
        zip_stat_init(data);
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_WRITE:
        fwrite(data, 1, size, stream);
        return (zip_int64_t)size;
    case ZIP_SOURCE_SEEK_WRITE:
        return fseeko(stream, seek->offset, seek->whence);
    case ZIP_SOURCE_TELL_WRITE:
        return ftello(stream);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&(zip_error_t){.zip_err = ZIP_ER_WRITE, .sys_err = errno}, data, size);
    default:
        return 0;
    }
}

static bool write_archive(FILE *stream, const NamedArray *arrays, size_t count, Error *error) {
    zip_source_t *target = zip_source_function_create(serve_stream, stream, NULL);
    zip_t *zip = target ? zip_open_from_source(target, ZIP_CREATE | ZIP_TRUNCATE, NULL) : NULL;
    if (!zip) {
        zip_source_free(target);
        return FAIL(error, "there is no memory to write it");
    }
    Text *headers = NEW(Text, count);
    bool described = true, added = true;
    for (size_t k = 0; k < count && described && added; k++) {
        described = npy_header(&arrays[k].array, &headers[k], error);
        added = described && add_entry(zip, &arrays[k], &headers[k]);
    }
    bool ok = added && zip_close(zip) == 0;
    if (!ok && described)
        FAIL(error, "cannot be written: %s; choose another place", zip_strerror(zip));
    if (!ok)
        zip_discard(zip);
    for (size_t k = 0; k < count; k++)
        text_free(&headers[k]);
    free(headers);
    return ok;
}

bool npz_write(const char *path, const NamedArray *arrays, size_t count, Error *error) {
    Output output;
    if (!count)
        return FAIL(error, "%s: there are no arrays to write", path);
    if (!output_open(&output, path, error))
        return false;
    if (write_archive(output.stream, arrays, count, error) || ferror(output.stream))
        return output_commit(&output, error);
    output_abandon(&output);
    return FAIL_WITHIN(error, "%s", path);
}
