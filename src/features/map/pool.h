// A layer's units × steps, brought down to the cells of a screen.
#pragma once

#include "ui/input/panels.h"

typedef struct {
    size_t version, rnn; // of the trace
    Quantity quantity;
    bool moved; // the difference that the pokes made, rather than the values
    bool mean;  // of the values that share a cell, rather than the strongest
    Axis steps, units;
} PoolKey;

// The steps are pooled first, for every unit, and kept: moving the cursor, scrolling the units or sorting them then
// does not read the trace again.
typedef struct {
    PoolKey key;
    float *columns; // [steps.cells][the layer's units]
    float *values;  // [units.cells][steps.cells]
} MapPool;

const float *pool_values(MapPool *pool, const DrawContext *context, PoolKey key, const size_t *order);
void map_pool_free(MapPool *pool);
