#include "rnnscope/base/file.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static Blob *map_descriptor(int descriptor, const char *path, Error *error) {
    struct stat status;
    void *bytes = MAP_FAILED;
    if (fstat(descriptor, &status) != 0)
        FAIL(error, "%s: %s", path, strerror(errno));
    else if (!S_ISREG(status.st_mode))
        FAIL(error, "%s: is %s; name a file", path, S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    else if (status.st_size == 0)
        FAIL(error, "%s: the file is empty; save or copy it again", path);
    else if ((bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)) == MAP_FAILED)
        FAIL(error, "%s: cannot be read: %s", path, strerror(errno));
    if (bytes == MAP_FAILED)
        return NULL;
    Blob *blob = blob_adopt(bytes, (size_t)status.st_size);
    blob->mapped = true;
    return blob;
}

Blob *blob_open(const char *path, Error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); // opening a pipe would wait
    if (descriptor < 0) {
        FAIL(error, "%s: %s", path, errno == ENOENT ? "no such file; check the path" : strerror(errno));
        return NULL;
    }
    Blob *blob = map_descriptor(descriptor, path, error);
    close(descriptor);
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
        munmap((void *)blob->bytes, blob->size);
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
