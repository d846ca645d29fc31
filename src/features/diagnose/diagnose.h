// `diagnose`: what is wrong with this model?
#pragma once

#include "app/view_work.h"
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
    char *failure;       // why there is none
    size_t label_serial; // of the labels that it was judged by
} DiagnoseState;

static inline DiagnoseState *diagnose_state(const Workspace *workspace) {
    return feature_state(workspace, &diagnose_feature);
}
// Whether the checks have been run, or have failed to, with the labels as they are.
static inline bool diagnosis_is_current(const Workspace *workspace) {
    const DiagnoseState *state = diagnose_state(workspace);
    return (state->diagnosis.count || state->failure) && state->label_serial == workspace->label_serial;
}
Ink level_ink(Level level);
// Off the top of the area. Its first sentence stands out.
void draw_verdict(Grid *grid, Rect *area, const Diagnosis *diagnosis);
// Goes to the input, step and view that show a check's result.
bool show_check(Workspace *workspace, const CheckResult *result, Error *error);

// The rows that a chart takes at least, and with this much room.
int chart_least_rows(const Chart *chart);
int chart_rows(const Chart *chart, int room);
// `now` is the ink of what the model does as it is.
void draw_check_chart(Grid *grid, Rect area, const Chart *chart, Ink now);
