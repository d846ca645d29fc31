// How well each answer holds when its input's drift is undone, and under small changes that should not alter it.
// No label is read.
#pragma once

#include "rnnscope/methods/operators.h"

// The changed copies of each input. With the input itself, that is one more pass through the model.
enum { STABILITY_COPIES = 8 };

typedef struct {
    // Classes: 1 − the copies' mean probability of the original answer. Values: the root mean squared move, in the
    // data's units. Both are over every output row, and the copy that is only restored has half the weight.
    // INFINITY when an output is not finite.
    double doubt;
    size_t flipped;    // copies that got another class
    const char *drift; // the trait that was furthest from usual, or NULL; see drift.h
} Stability;

// Fills one result for each input of the domain's data. `reference` may be NULL. Fails if it is cancelled.
bool stability_measure(const Domain *domain, const Dataset *reference, uint64_t seed, Workers workers,
                       Stability *results, Error *error);
// One line for the user.
Phrase stability_reason(const Stability *result, const Task *task);
