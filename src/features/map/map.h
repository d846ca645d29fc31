// What the parts of the Map view share.
#pragma once

#include "features/map/pool.h"

enum { MAP_GUTTER = 6 };

typedef struct {
    MapPool pool;
    Range window; // of steps
    size_t first_unit;
    // For each unit, of one version of the trace and one cell.
    UnitHealth *health;
    double *ages;
    size_t version, rnn;
} MapState;

// The chosen signal, or h in a layer that has no such signal.
Quantity map_quantity(const Workspace *workspace);
void draw_map_heat(const DrawContext *context, MapState *state, Rect area, Axis axis);
void draw_map_side(const DrawContext *context, MapState *state, Rect area);
