// What the views that change the input share. Each opens over another view, and closes back to it.
#pragma once

#include "features/perturb/perturb.h"
#include "ui/input/panels.h"

extern const View preview_view, paint_view;
extern const Command preview_commands[], paint_commands[];

// Where Esc led before the view opened.
typedef struct {
    Phrase earlier_view;
} Overlay;

void overlay_begin(Overlay *overlay, Workspace *workspace, const View *view);
// The numbered view that it opened over.
const View *overlay_origin(const Workspace *workspace);
void overlay_end(const Overlay *overlay, Workspace *workspace, const View *view);

// Part of a picture on the screen. `down` counts half rows.
typedef struct {
    int x, y;
    Axis down, across;
} PictureArea;

// Centred, and at a whole zoom if it fits at all.
PictureArea picture_area_fit(Rect area, Range rows, Range columns);
// Every pixel on one scale, the data's, so that two pictures can be set side by side.
void draw_pixels(Grid *grid, PictureArea picture, const Trace *trace, ValueRange range);
