// Sets of items, and the greedy order that covers the most of them soonest.
#pragma once

#include "rnnscope/base/work.h"

#include <stdint.h>

// Sorts, drops repeats, and returns how many are left.
size_t sort_distinct(uint64_t *items, size_t count);

// A candidate's gain must never grow as others are taken.
typedef struct {
    size_t (*gain)(void *context, size_t candidate);
    void (*take)(void *context, size_t candidate);
    void *context;
    size_t least_gain; // at least 1
    const Progress *progress;
} Greedy;

// Takes the candidate of the highest gain, the lower one on a tie, until none gains enough. gains[candidate] is set
// for those taken, and `taken`, which may be NULL, lists them in turn. Returns how many there are.
size_t greedy_take(const Greedy *greedy, const size_t *candidates, size_t count, size_t *gains, size_t *taken);
