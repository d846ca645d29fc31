// Looks for other options under which the model does better, or gives the outputs that the user expects.
#pragma once

#include "app/session.h"
#include "rnnscope/engine/batch.h"

// How the model does on labelled inputs, beside doing nothing clever.
typedef struct {
    size_t count;
    double score, baseline; // accuracy and chance, or RMSE and that of predicting the mean
    bool poor;              // near chance, or no better than the mean
} BaselineScore;

BaselineScore baseline_score(const Predictions *predictions, const Task *task, const Dataset *data);
// The same on a spread of inputs small enough not to delay the first screen. The count is 0 without labels.
BaselineScore quick_baseline_score(const Session *session);
// "accuracy 0.1 is near chance (0.1)".
Phrase baseline_text(const BaselineScore *scored, const Task *task);

// Options, as typed, that score clearly better, with that score; or NULL.
char *suggest_better_options(const Session *session, Workers workers, double *score);

// `expected` holds outputs for the inputs in range, or for the whole file. Returns the largest difference as a share
// of the largest expected value (or of 1), or NaN if the shapes cannot agree. `stride` is that between the predictions.
double expected_difference(const Predictions *predictions, size_t stride, const Dataset *data, const Array *expected,
                           double *absolute);
extern const double EXPECTED_TOLERANCE;
// Options, as typed, that give the expected outputs; or NULL.
char *suggest_matching_options(const Session *session, const Array *expected, Workers workers);
