// `diagnose`: what is wrong with this model?
#pragma once

#include "rnnscope/methods/diagnose.h"
#include "ui/view.h"

extern const Option diagnose_options[];
extern const Feature diagnose_feature;
extern const View diagnose_view;

// Its result is a Diagnosis.
bool run_diagnose(const Request *request, Report *report, Error *error);
// "✗", "•", "✓" or "–".
const char *level_sign(Level level);

typedef struct {
    Diagnosis diagnosis; // the latest; it has no results before the first
    size_t chosen, first_row;
} DiagnoseState;

// The rows that a chart takes at least, and with this much room.
int chart_least_rows(const Chart *chart);
int chart_rows(const Chart *chart, int room);
// `now` is the ink of what the model does as it is.
void draw_check_chart(Grid *grid, Rect area, const Chart *chart, Ink now);
