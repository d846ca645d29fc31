// A forecast's score beside that of repeating the last value: overall, at each horizon and for each series.
#pragma once

#include "app/session/predictions.h"

// Start from {0}.
typedef struct {
    Score all;          // the model, on every value
    Score paired, last; // the model and the last value, where there is one to repeat
} ForecastScore;

// `output` is one input's whole output. Adds nothing unless the labels are later rows of a series.
void forecast_add(ForecastScore *score, const Task *task, const Dataset *data, size_t position, const float *output);
// Adds `last_value_rmse`, where there is one.
void report_last_value(Report *report, const Predictions *predictions, const Task *task, const Dataset *data);
// Adds `horizons` for a forecast of several rows, and `series` under --group. Each is a table of its own.
void report_score_parts(Report *report, const Predictions *predictions, const Task *task, const Dataset *data);
