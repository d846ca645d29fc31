// The model's outputs on all of a data set, as several commands need them.
#pragma once

#include "app/report.h"
#include "app/session.h"
#include "rnnscope/engine/batch.h"

// Predicts every input, and fails if it is cancelled.
bool predict_all(const Engine *engine, const Dataset *data, Workers workers, Predictions *predictions, Error *error);
// The first input with an output that is not finite, or NOT_FOUND.
size_t first_bad_output(const Predictions *predictions);
// Says where that input is first not finite. Nothing for NOT_FOUND.
void note_overflow(const Session *session, size_t position, Report *report);
// Accuracy or RMSE. `left_out` is by position, and may be NULL.
double predictions_score(const Predictions *predictions, const Task *task, const Dataset *data, const bool *left_out);
bool score_model(Model *model, const Task *task, const Dataset *data, const bool *left_out, Workers workers,
                 double *score, Error *error);
