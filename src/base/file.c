#include "rnnscope/file.h"

#include "rnnscope/memory.h"
#include "rnnscope/text.h"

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
        FAIL(error, "%s: is over %s bytes, too large for this kind of file", path, with_commas(limit).text);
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

static void output_forget(Output *output) {
    free(output->path);
    free(output->temporary);
    *output = (Output){0};
}

static bool cannot_write(const char *path, int cause, Error *error) {
    return FAIL(error, "%s: cannot be written: %s; choose another place", path, strerror(cause));
}

bool output_open(Output *output, const char *path, Error *error) {
    static _Atomic unsigned serial;
    *output = (Output){0};
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    if (replaces && !S_ISREG(old.st_mode))
        return FAIL(error, "%s: is not a file; choose another name", path);
    // Through a link, so that the rename replaces the file and not the link.
    char *target = replaces ? realpath(path, NULL) : NULL;
    output->path = target ? target : string_copy(path);
    output->temporary = path_beside(output->path, phrase(".rnnscope-%ld-%u.tmp", (long)getpid(), serial++).text);
    int descriptor =
        open(output->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? old.st_mode & 0777 : 0666);
    if (descriptor >= 0 && (output->stream = fdopen(descriptor, "w+b")))
        return true;
    int cause = errno;
    output_forget(output);
    return cannot_write(path, cause, error);
}

bool output_commit(Output *output, Error *error) {
    bool ok = fflush(output->stream) == 0 && !ferror(output->stream) && fsync(fileno(output->stream)) == 0;
    int cause = errno;
    if (fclose(output->stream) != 0 || (ok && rename(output->temporary, output->path) != 0)) {
        ok = false;
        cause = errno;
    }
    if (!ok) {
        unlink(output->temporary);
        cannot_write(output->path, cause, error);
    }
    output_forget(output);
    return ok;
}

void output_abandon(Output *output) {
    if (output->stream) {
        fclose(output->stream);
        unlink(output->temporary);
    }
    output_forget(output);
}

bool file_write(const char *path, const void *bytes, size_t size, Error *error) {
    Output output;
    if (!output_open(&output, path, error))
        return false;
    fwrite(bytes, 1, size, output.stream);
    return output_commit(&output, error);
}

bool file_check_writable(const char *path, Error *error) {
    Output output;
    bool ok = output_open(&output, path, error);
    output_abandon(&output);
    return ok;
}

bool file_make_parents(const char *path, Error *error) {
    char *folder = string_copy(path);
    bool ok = true;
    for (char *slash = strchr(folder + (*folder == '/'), '/'); slash && ok; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        ok = mkdir(folder, 0777) == 0 || errno == EEXIST || cannot_write(folder, errno, error);
        *slash = '/';
    }
    free(folder);
    return ok;
}
