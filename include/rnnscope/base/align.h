// Lines two sequences up by edit distance.
#pragma once

#include "rnnscope/base/text.h"

// An item of each, or NOT_FOUND on the side that has a gap.
typedef struct {
    size_t a, b;
} Pairing;

typedef struct {
    Pairing *pairs; // the caller frees it
    size_t count, edits;
} Alignment;

// The fewest insertions, deletions and replacements. Among equals, a token is paired with one that is spelled like it.
Alignment align_tokens(const Strings *a, const Strings *b);
