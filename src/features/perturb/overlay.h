// What the views that change the input share. Each opens over another view, and closes back to it.
#pragma once

#include "features/perturb/perturb.h"
#include "ui/input/panels.h"

extern const View preview_view, paint_view;

// Where Esc led before the view opened.
typedef struct {
    Phrase earlier_view;
} Detour;

void detour_begin(Detour *detour, Workspace *workspace, const View *view);
// The numbered view that it opened over.
const View *detour_origin(const Workspace *workspace);
void detour_end(const Detour *detour, Workspace *workspace, const View *view);

// Part of a picture on the screen. `down` counts half rows.
typedef struct {
    int x, y;
    Axis down, across;
} Easel;

// Centred, and at a whole zoom if it fits at all.
Easel easel_fit(Rect area, Range rows, Range columns);
// Every pixel on one scale, the data's, so that two pictures can be set side by side.
void draw_pixels(Grid *grid, Easel easel, const Probe *probe, ValueRange range);
