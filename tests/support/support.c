#include "tests/support/support.h"

#include "rnnscope/base/file.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>

void test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    _fail(file, line);
    abort();
}

void require_contains(const char *text, const char *part, const char *file, int line) {
    if (!text || !strstr(text, part))
        test_fail(file, line, "\"%s\" is not in:\n%s", part, text ? text : "NULL");
}

void require_near(double got, double want, double tolerance, const char *file, int line) {
    if (!(fabs(got - want) <= tolerance))
        test_fail(file, line, "%.9g is not within %g of %.9g", got, tolerance, want);
}

void require_all_near(const float *got, const float *want, size_t count, double tolerance, const char *file, int line) {
    for (size_t k = 0; k < count; k++)
        if (!(fabs((double)got[k] - want[k]) <= tolerance))
            test_fail(file, line, "value %zu: %.9g is not within %g of %.9g", k, got[k], tolerance, want[k]);
}

static Strings kept_strings;

const char *kept(char *string) {
    APPEND(kept_strings.items, kept_strings.count, string);
    return string;
}

static const char *path_under(const char *variable, const char *fallback, const char *relative) {
    const char *folder = getenv(variable);
    return kept(string_format("%s/%s", folder ? folder : fallback, relative));
}

const char *source_path(const char *relative) {
    return path_under("RNNSCOPE_SOURCE", ".", relative);
}

const char *shared_path(const char *relative) {
    const char *path = path_under("RNNSCOPE_SHARED", "../shared", relative);
    if (!file_exists(path))
        skip();
    return path;
}

static char *scratch_folder;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name) {
    if (!scratch_folder) {
        scratch_folder = string_copy(path_under("TMPDIR", "/tmp", "rnnscope-test-XXXXXX"));
        REQUIRE(mkdtemp(scratch_folder));
        atexit(remove_scratch);
    }
    return kept(string_format("%s/%s", scratch_folder, name));
}

const char *scratch_file(const char *name, const void *bytes, size_t size) {
    const char *path = scratch_path(name);
    Error error;
    REQUIRE_OK(file_make_parents(path, &error) && file_write(path, bytes, size, &error), error);
    return path;
}

const char *scratch_text(const char *name, const char *text) {
    return scratch_file(name, text, strlen(text));
}
