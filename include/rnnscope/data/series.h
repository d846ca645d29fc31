// What is known of inputs that are windows on a table. Each takes any data set.
#pragma once

#include "rnnscope/data/dataset.h"

// The time column's cell at a step of an input, as written; step data->steps − 1 + horizon is its target's. NULL
// without a time column, or past the table's end.
const char *series_time(const Dataset *data, size_t position, size_t step);
// The time that a value of the output forecasts, counted over all its rows; NULL likewise, or with no forecast.
const char *series_target_time(const Dataset *data, size_t position, size_t value);
// The input whose last step is at that time, however it is spelled.
bool series_find_time(const Dataset *data, const char *time, size_t *position);
// 0 unless the labels are later rows of the table.
size_t series_horizon(const Dataset *data);
// The feature that the first output forecasts, or NOT_FOUND.
size_t series_target_feature(const Dataset *data);
