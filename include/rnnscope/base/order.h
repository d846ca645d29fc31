// Sorting indices by a key, and finding one.
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

// Fills `order` with 0..count-1, highest key first. Ties go to the lower index, and NaN comes last.
void order_descending(const double *keys, size_t count, size_t *order);

void sort_sizes(size_t *items, size_t count);

// The first of the largest.
static inline size_t index_of_largest(const float *values, size_t count) {
    size_t best = 0;
    for (size_t k = 1; k < count; k++)
        best = values[k] > values[best] ? k : best;
    return best;
}

// `count` when all are finite.
static inline size_t first_not_finite(const float *values, size_t count) {
    size_t k = 0;
    while (k < count && isfinite(values[k]))
        k++;
    return k;
}
// By whole groups first, which the compiler puts in vectors.
static inline bool all_finite(const float *values, size_t count) {
    enum { FINITE_GROUP = 16 };
    size_t rest = count % FINITE_GROUP;
    int finite = true;
    for (; count >= FINITE_GROUP; count -= FINITE_GROUP, values += FINITE_GROUP)
        for (size_t k = 0; k < FINITE_GROUP; k++)
            finite &= fabsf(values[k]) <= FLT_MAX;
    return finite && first_not_finite(values, rest) == rest;
}
