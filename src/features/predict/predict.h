// The commands that run the model and report on it.
#pragma once

#include "app/session/row_scores.h"
#include "app/workspace.h"

extern const Option predict_options[], errors_options[];

bool run_info(const Request *request, Report *report, Error *error);
bool run_predict(const Request *request, Report *report, Error *error);
bool run_errors(const Request *request, Report *report, Error *error);
bool run_trace(const Request *request, Report *report, Error *error);

// The axes of one input's or output's array, as its file has them; returns how many. An open length is 0.
size_t port_sizes(const Port *port, Shape shape, size_t *sizes);
// Every output of the model for every input, as .npz.
bool write_outputs(const Request *request, Error *error);

// For language. The `count` most surprising places, each with the text before it.
void report_surprises(const Session *session, const RowScores *scores, size_t count, Report *report);
// A line of CSV for each output row.
bool write_surprises(const Session *session, const RowScores *scores, const char *path, Error *error);
