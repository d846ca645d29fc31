#include "rnnscope/base/file.h"

#include "rnnscope/base/mapping.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <string.h>
#include <unistd.h>

Blob *blob_open(const char *path, Error *error) {
    size_t size;
    const void *bytes = mapping_open(path, &size, error);
    if (!bytes)
        return NULL;
    Blob *blob = blob_adopt((void *)bytes, size);
    blob->mapped = true;
    return blob;
}

Blob *blob_adopt(void *bytes, size_t size) {
    Blob *blob = NEW(Blob, 1);
    blob->bytes = bytes;
    blob->size = size;
    blob->references = 1;
    return blob;
}

Blob *blob_retain(Blob *blob) {
    if (blob)
        blob->references++;
    return blob;
}

void blob_release(Blob *blob) {
    if (!blob || --blob->references > 0)
        return;
    if (blob->mapped)
        mapping_close(blob->bytes);
    else
        free((void *)blob->bytes);
    free(blob);
}

bool blob_starts(const Blob *blob, const void *magic, size_t length) {
    return blob->size >= length && memcmp(blob->bytes, magic, length) == 0;
}

char *file_read_text(const char *path, size_t limit, Error *error) {
    Blob *blob = blob_open(path, error);
    if (!blob)
        return NULL;
    char *text = NULL;
    size_t mark = blob_starts(blob, "\xef\xbb\xbf", 3) ? 3 : 0;
    if (blob->size > limit)
        FAIL(error, "%s: is over %s bytes, the limit for this kind of file; check the path", path,
             with_commas(limit).text);
    else if (memchr(blob->bytes, 0, blob->size))
        FAIL(error, "%s: is not plain text; save it as UTF-8", path);
    else
        text = memcpy(NEW(char, blob->size + 1), blob->bytes + mark, blob->size - mark);
    blob_release(blob);
    return text;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}
