// A classifier's answers as a few numbers for each output row, so that memory does not grow with its classes.
#pragma once

#include "app/session/predictions.h"

typedef struct {
    uint32_t answer;
    float confidence; // NaN where the row is not finite
    uint32_t rank;    // of the true class, from 1; 0 where the row does not count
    float surprise;   // −ln p(true class)
} RowScore;

typedef struct {
    size_t count, rows;
    RowScore *items; // [count][rows]
} RowScores;

// Also writes the raw outputs to `npy` as it goes, unless that is NULL. It fails if it is cancelled.
bool score_rows(const Engine *engine, const Task *task, const Dataset *data, const char *npy, Workers workers,
                RowScores *scores, Error *error);
void row_scores_free(RowScores *scores);

// Adds `accuracy`, and for language `perplexity` and `unigram_perplexity`. Returns the score.
Score report_row_scores(Report *report, const RowScores *scores, const Task *task, const Dataset *data);
