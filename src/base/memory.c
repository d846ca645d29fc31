#include "rnnscope/base/memory.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

static void *or_abort(void *memory) {
    static const char message[] = "rnnscope: out of memory\n";
    if (!memory) {
        ssize_t ignored = write(STDERR_FILENO, message, sizeof message - 1);
        (void)ignored;
        abort();
    }
    return memory;
}

void *allocate(size_t count, size_t size) {
    return or_abort(calloc(MAX(count, 1), MAX(size, 1)));
}

void *duplicate(const void *items, size_t count, size_t size) {
    void *copy = allocate(count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

void *allocate_checked(size_t count, size_t size, Error *error) {
    // The kernel would promise more than it has, and kill us when we came to use it.
    size_t installed = size_product((size_t)sysconf(_SC_PHYS_PAGES), (size_t)sysconf(_SC_PAGESIZE));
    size_t bytes = size_product(count, size);
    void *memory = bytes < installed ? calloc(MAX(bytes, 1), 1) : NULL;
    if (!memory)
        FAIL(error, "this needs %.3g GB of memory, more than there is; use fewer inputs or steps",
             (double)count * (double)size / 1e9);
    return memory;
}

size_t size_product(size_t a, size_t b) {
    return b && a > SIZE_MAX / b ? SIZE_MAX : a * b;
}

void *grow_for_one(void *items, size_t count, size_t size) {
    bool full = !items || (count & (count - 1)) == 0;
    return full ? or_abort(realloc(items, size_product(MAX(2 * count, 1), size))) : items;
}
