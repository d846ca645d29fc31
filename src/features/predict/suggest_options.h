// Looks for other options under which the model does better, or gives the outputs that the user expects.
#pragma once

#include "app/session/session.h"
#include "rnnscope/engine/batch.h"

// How the model does on labelled inputs, beside doing nothing clever.
typedef struct {
    size_t count;
    double score, baseline; // accuracy and chance, or RMSE and that of predicting the mean
    bool poor;              // near chance, or no better than the mean or the last value
    bool repeats;           // the figures are those beside repeating the last value, which does as well
} BaselineScore;

BaselineScore baseline_score(const Predictions *predictions, const Task *task, const Dataset *data);
// For language: the perplexity, beside that of giving every token the same chance.
BaselineScore language_baseline(const Score *score, const Task *task, size_t inputs);
// The same as baseline_score on a spread of inputs small enough not to delay the first screen. The count is 0 without
// labels.
BaselineScore quick_baseline_score(const Session *session);
// "accuracy 0.1 is near chance (0.1)".
Phrase baseline_text(const BaselineScore *scored, const Task *task);

typedef struct {
    char *options;        // as typed, for the caller to free; NULL if none will do
    double score, before; // with them and without, on the inputs that they were tried on
    size_t inputs, tried;
    bool heads, readings, reads_text; // what kinds were tried
} Suggestion;

// Options that score better by more than luck would give.
Suggestion suggest_better_options(const Session *session, Workers workers);
// "8 other choices of scale were".
Phrase tried_text(const Suggestion *found);

// `expected` holds outputs for the inputs in range, or for the whole file. Returns the largest difference as a share
// of the largest expected value (or of 1), or NaN if the shapes cannot agree. `positions` is NULL for all, in order.
double expected_difference(const Predictions *predictions, const size_t *positions, const Dataset *data,
                           const Array *expected, double *absolute);
extern const double EXPECTED_TOLERANCE;
// Options that give the expected outputs on every input. `predictions` are the raw ones that do not.
Suggestion suggest_matching_options(const Session *session, const Predictions *predictions, const Array *expected,
                                    Workers workers);
