// The commands that run the model and report on it.
#pragma once

#include "app/session/predictions.h"
#include "app/workspace.h"

extern const Option predict_options[], errors_options[];

bool run_info(const Request *request, Report *report, Error *error);
bool run_predict(const Request *request, Report *report, Error *error);
bool run_errors(const Request *request, Report *report, Error *error);
bool run_trace(const Request *request, Report *report, Error *error);
