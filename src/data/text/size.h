// The limits on a file of texts, checked before the texts are copied or cut into tokens.
#pragma once

#include "rnnscope/data/corpus.h"

typedef struct {
    const Model *model; // or NULL
    Splitting splitting;
    size_t stated; // the length that every text is brought to, or 0 for that of the longest
    size_t count, longest, longest_at;
} TextSize;

// Errors leave it to the caller to name the file.
bool text_size_add(TextSize *size, const char *text, size_t bytes, Error *error);
bool text_size_check(const TextSize *size, Error *error);
// The same limits, once the length is known.
bool check_padded_size(size_t texts, size_t steps, const Model *model, Error *error);
