// The commands that work on a model without a screen.
#pragma once

#include "app/command.h"
#include "rnnscope/engine/batch.h"

extern const Option predict_options[], errors_options[], find_options[], train_options[], retrain_options[];

bool run_info(const Request *request, Report *report, Error *error);
bool run_predict(const Request *request, Report *report, Error *error);
bool run_errors(const Request *request, Report *report, Error *error);
bool run_trace(const Request *request, Report *report, Error *error);
bool run_find(const Request *request, Report *report, Error *error);
bool run_train(const Request *request, Report *report, Error *error);
bool run_retrain(const Request *request, Report *report, Error *error);

// `find` at the prompt, where the cursor and the marked span stand in for options.
bool act_find(Workspace *workspace, const Call *call, Error *error);

// Predicts every input, and fails if it is cancelled.
bool predict_all(const Engine *engine, const Dataset *data, Workers workers, Predictions *predictions, Error *error);
// The first input with an output that is not finite, or NOT_FOUND.
size_t first_bad_output(const Predictions *predictions);
// Says where that input is first not finite. Nothing for NOT_FOUND.
void note_overflow(const Session *session, size_t position, Report *report);
double predictions_score(const Predictions *predictions, const Task *task, const Dataset *data);
