// The numbers in which one set of inputs might differ from another.
#pragma once

#include "features/inputs/inputs.h"

typedef enum { FAMILY_COLUMNS, FAMILY_CLASSES, FAMILY_CONTENT, FAMILY_UNITS, FAMILIES } Family;

typedef struct {
    Family family;
    size_t which;  // a column, a class, a token's id or a feature, or a unit
    bool is_share; // 1 where the input has it, else 0
} Trait;

typedef struct {
    Trait *items;
    size_t count, inputs;
    float *values; // [inputs][count]
} Traits;

// Of the inputs at these positions of a full table. It leaves out what the filters chose them by. Free the traits even
// after a failure.
bool traits_measure(const InputTable *table, ContrastOptions options, const size_t *positions, size_t count,
                    Workers workers, Traits *traits, Error *error);
void traits_free(Traits *traits);
// Says that the set's mean, the first, differs from the other's.
Finding *trait_finding(Findings *findings, ContrastOptions options, Trait trait, const double means[2]);
