// The edits between two inputs, any of which can be kept or taken back.
#pragma once

#include "rnnscope/base/align.h"
#include "rnnscope/engine/sample.h"

typedef struct {
    const Dataset *data;
    const Sample *a, *b;
    size_t count;
    size_t *places; // of each edit: a value of x, or a column of the alignment
    size_t *rank;   // of each edit, for taking them back in an order; edits that are gone have NOT_FOUND
    Strings a_tokens, b_tokens;
    Alignment alignment;
} Edits;

Edits edits_new(const Dataset *data, const Sample *a, const Sample *b);
void edits_free(Edits *edits);
// `a` with the edits that are not gone, less those whose rank is in `dropped`.
Sample edits_apply(const Edits *edits, Range dropped);

// `like`, with these tokens in the place of its own. Ids keep to the same side of the padding.
Sample sample_with_tokens(const Dataset *data, const Sample *like, const Strings *tokens);

// Inputs like those of `data` that are made one at a time, on any worker, since there may be too many to hold.
typedef struct {
    const Dataset *data;
    size_t count;
    Sample (*make)(const void *context, size_t index);
    const void *context;
} Variants;

bool predict_variants(const Engine *engine, Variants variants, Workers workers, Predictions *predictions, Error *error);
