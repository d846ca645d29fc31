#include "rnnscope/formats/input.h"

#include "rnnscope/base/limits.h"
#include "rnnscope/base/text.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static Blob *piped;
static Error pipe_error;

static bool read_to_end(Text *bytes, Error *error) {
    if (isatty(STDIN_FILENO))
        return FAIL(error, "is a terminal; pipe the data in, or name a file");
    char block[1 << 16];
    for (size_t size; (size = fread(block, 1, sizeof block, stdin));) {
        if (!within_limit(bytes->length + size, MAX_UNPACKED_BYTES, "bytes", "save it as a file", error))
            return false;
        text_add_bytes(bytes, block, size);
    }
    if (ferror(stdin))
        return FAIL(error, "cannot be read: %s", strerror(errno));
    return bytes->length || FAIL(error, "is empty; pipe the data in, or name a file");
}

static void read_standard_input(void) {
    Text bytes = {0};
    if (read_to_end(&bytes, &pipe_error) || FAIL_WITHIN(&pipe_error, STANDARD_INPUT))
        piped = blob_adopt(bytes.bytes, bytes.length);
    else
        text_free(&bytes);
}

Blob *input_open(const char *path, Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!string_equal(path, STANDARD_INPUT))
        return blob_open(path, error);
    pthread_once(&once, read_standard_input);
    if (!piped)
        *error = pipe_error;
    return blob_retain(piped);
}
