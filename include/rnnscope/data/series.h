// What is known of inputs that are windows on a table. Each takes any data set.
#pragma once

#include "rnnscope/data/dataset.h"

// The time column's cell at a step of an input, as written; step data->steps − 1 + horizon is its target's. NULL
// without a time column, or past the end of its series.
const char *series_time(const Dataset *data, size_t position, size_t step);
// The time that a value of the output forecasts, counted over all its rows; NULL likewise, or with no forecast.
const char *series_target_time(const Dataset *data, size_t position, size_t value);
// The first input whose last step is at that time, however it is spelled. `series` may be NOT_FOUND for any.
bool series_find_time(const Dataset *data, size_t series, const char *time, size_t *position);
// 0 unless the labels are later rows of the table.
size_t series_horizon(const Dataset *data);
// The feature that the first output forecasts, or NOT_FOUND.
size_t series_target_feature(const Dataset *data);
// How many rows are forecast, and how many columns of each; 0 with no forecast. A label holds them row after row.
size_t series_forecast_rows(const Dataset *data);
size_t series_forecast_columns(const Dataset *data);
// A forecast column's latest value within the window, in the data's units; NaN if it has none there.
float series_last_value(const Dataset *data, size_t position, size_t column);

// The series that --group tells apart, those with no input included; 0 without it.
size_t series_count(const Dataset *data);
size_t series_of(const Dataset *data, size_t position);
// As written; NULL without --group.
const char *series_name(const Dataset *data, size_t series);
// Where times restart or repeat and there is no --group: the column that would put them in order. Otherwise NULL.
const char *series_likely_group(const Dataset *data);
