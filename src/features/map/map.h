// What the parts of the Map view share.
#pragma once

#include "features/map/pool.h"

enum { MAP_GUTTER = 6 };

// How far h moves at each step, summed over the units.
typedef struct {
    size_t version, rnn, first_step;
    size_t peak; // the step of the largest move after the first that the layer reads, or NOT_FOUND
    double first, largest, median;
} Moves;

typedef struct {
    MapPool pool;
    Moves moves;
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
// Off the top of the area.
void draw_map_lead(const DrawContext *context, MapState *state, Rect *area);
void draw_map_side(const DrawContext *context, MapState *state, Rect area);
