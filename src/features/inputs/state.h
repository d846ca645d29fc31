// What the Inputs view holds, and its panels.
#pragma once

#include "app/view_work.h"
#include "features/inputs/inputs.h"
#include "ui/input/panels.h"

typedef struct {
    size_t label, prediction;
} Cell;

typedef struct {
    InputTable *table; // NULL without DATA
    size_t label_serial;
    char *failure; // why the table cannot be filled in
    Totals all, set;
    Session *tallied; // the session of `set`
    Contrast contrast;
    ViewSubject contrasted; // its session is the working set's
    Session *other;         // and this the one that it was held against, or NULL
    InputColumn column;     // chosen, for sorting; COLUMNS until then
    bool in_matrix;         // the arrows move there
    Cell cell, corner;      // the chosen cell, and the first in sight
    cJSON *owed;            // the filter and the sort of a bookmark or of --where, until they are applied
    size_t top;             // the first place in sight
} InputsState;

extern const Feature inputs_feature;
extern const View inputs_view;
// Of the job that fills the table in for a view.
extern const char TABLE_WORK[];

static inline InputsState *inputs_of(const Workspace *workspace) {
    return feature_state(workspace, &inputs_feature);
}
void inputs_make_state(Workspace *workspace);
void inputs_free_state(Workspace *workspace);
void inputs_refresh(Workspace *workspace);
// Whether `contrast`, or the failure to measure it, is about the working set and the layer as they are.
bool contrast_is_current(const Workspace *workspace);
InputColumn chosen_column(const InputsState *state);

// change.c. Each takes NULL for none, and may start a job.
bool set_filter(Workspace *workspace, const char *text, Error *error);
bool set_against(Workspace *workspace, const char *text, Error *error);
bool set_sort(Workspace *workspace, InputColumn column, bool descending, Error *error);
// The wrong answers, by their loss.
bool set_mistakes(Workspace *workspace, Error *error);
// Both at once. The cursor stays, even outside the set.
bool set_restored(Workspace *workspace, const char *text, InputColumn column, bool descending, Error *error);
// Whether the job is one of those.
bool is_changing_set(const Workspace *workspace);

void draw_table(const Workspace *workspace, Grid *grid, Rect area);
// The columns and rows that the whole matrix would take, with its frame.
Rect matrix_wish(const InputsState *state);
void draw_matrix(const Workspace *workspace, Grid *grid, Rect area);
// The forecast against the truth, or how the loss or the confidence is spread.
void draw_plot(const Workspace *workspace, Grid *grid, Rect area);
