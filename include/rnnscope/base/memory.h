// Allocation and checked sizes. All memory comes zeroed and goes back through free().
#pragma once

#include "rnnscope/base/error.h"

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(value, low, high) MAX(low, MIN(value, high))

// For sizes that are small or already checked: aborts when memory is gone.
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull, malloc));
#define NEW(type, count) ((type *)allocate(count, sizeof(type)))
void *duplicate(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));

// For sizes that a file or the user decides: NULL and an error when they do not fit in this machine's memory.
void *allocate_checked(size_t count, size_t size, Error *error);

// a × b, or SIZE_MAX on overflow, which no allocation or limit accepts.
size_t size_product(size_t a, size_t b);

static inline size_t divide_up(size_t value, size_t by) {
    return (value + by - 1) / by;
}
static inline size_t round_up(size_t value, size_t multiple) {
    return divide_up(value, multiple) * multiple;
}

// Appends to a growing array that began as NULL and has only ever grown through this macro. The capacity is implied:
// the next power of two.
#define APPEND(items, count, ...)                                                                                      \
    ((items) = grow_for_one(items, count, sizeof(__typeof__(*(items)))), (items)[count] = (__VA_ARGS__), (count)++)
void *grow_for_one(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
