// Overview: is this model sound?
#pragma once

#include "features/diagnose/diagnose.h"

// diagram.c: the model as a list of its layers, with lines at the side for what flows between them.

typedef struct {
    size_t first, last; // values: a layer's own, and that of its last implicit part. Both are 0 for the main input
    size_t lane;
    unsigned *lines; // for each cell, the ways in which lines leave it
    bool is_input, is_output;
} DiagramRow;

enum { LINE_UP = 1, LINE_DOWN = 2, LINE_LEFT = 4, LINE_RIGHT = 8 };

typedef struct {
    DiagramRow *rows; // each after all that it reads
    size_t count;
    size_t cells; // across: lane k is cell 2k
} Diagram;

Diagram diagram_of(const Model *model);
void diagram_free(Diagram *diagram);

// What the arrows move through.
typedef enum { PANEL_FINDINGS, PANEL_ASSUMED, PANEL_MODEL, PANELS } Panel;

typedef struct {
    Diagram diagram;
    Panel panel;
    size_t chosen[PANELS], top[PANELS];
    bool told; // of the findings
} OverviewState;

extern const Feature overview_feature;
extern const View overview_view;

static inline OverviewState *overview_of(const Workspace *workspace) {
    return feature_state(workspace, &overview_feature);
}

// A sign that what runs is not the model as it was trained, where other assumptions only fill in what a file left open.
bool is_doubt(const char *assumption);
// The first assumption that is one, without its "warning: "; or NULL.
const char *first_doubt(const Session *session);
// The problem and the notes. After them comes one row for the other checks.
size_t finding_count(const Diagnosis *diagnosis);
size_t panel_rows(const Workspace *workspace, Panel panel);
// The assumptions with the doubts first.
const char *assumption_at(const Session *session, size_t row);

// The columns and rows that it would like, with its frame.
Rect model_panel_wish(const Workspace *workspace, bool roomy);
void draw_model_panel(const Workspace *workspace, Grid *grid, Rect area);
// Marks a row or rows as a panel's choice, and makes a click choose them.
void mark_choice(const Workspace *workspace, Grid *grid, Rect rows, Panel panel, size_t row);
