// The model's outputs on all of a data set, as several commands need them.
#pragma once

#include "app/report.h"
#include "app/session/session.h"
#include "rnnscope/engine/batch.h"

// Whether the outputs of a model with a vocabulary's worth of classes are too many to keep for every input.
bool outputs_are_too_many(const Model *model, const Task *task, const Dataset *data);
// The raw outputs of every input. It fails if it is cancelled.
bool predict_all(const Engine *engine, const Dataset *data, Workers workers, Predictions *predictions, Error *error);
// Accuracy or RMSE. `left_out` is by position, and may be NULL.
double predictions_score(const Predictions *predictions, const Task *task, const Dataset *data, const bool *left_out);
bool score_model(Model *model, const Task *task, const Dataset *data, const bool *left_out, Workers workers,
                 double *score, Error *error);
