// What the two halves of transfer.h share.
#pragma once

#include "rnnscope/methods/transfer.h"

typedef struct {
    char *from, *to; // NULL for an insertion, and for a deletion
    double place;    // from 0 to 1 along the original
} TokenEdit;

struct ChangePlan {
    const Engine *engine;
    const Task *task;
    double delta;
    const Dataset *others;
    size_t own[2]; // the pair's positions among the others, or NOT_FOUND
    Sample a, b;
    float *a_answer, *b_answer;
    bool fits; // the others are of a kind and a shape to take the change
    TokenEdit *edits;
    size_t edit_count;
};

static inline bool is_of_pair(const ChangePlan *plan, size_t position) {
    return position == plan->own[0] || position == plan->own[1];
}

// Without its carried state, which could take a run along the stream.
Sample sample_to_read(const Dataset *data, size_t position);
// Also the range of each feature, for numbers. The caller frees it.
Precedent find_precedent(const ChangePlan *plan, const Progress *progress, ValueRange *range);
