// The traits of each kind of numeric input: how to measure them, and how to give an input others.
#pragma once

#include "methods/generate/value_block.h"

typedef struct {
    size_t (*count)(size_t features);
    const char *(*name)(size_t trait);
    // Of block->from. NaN for a trait that the input does not have, such as the position of a blank picture.
    void (*measure)(const ValueBlock *block, double *traits);
    // Draws block->to, and may use block->from as scratch.
    void (*impose)(const ValueBlock *block, const double *traits, const double *wanted);
} Traits;

extern const Traits picture_traits, series_traits;
