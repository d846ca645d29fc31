// A layer's units × steps, brought down to the cells of a screen.
#pragma once

#include "view/panels.h"

typedef struct {
    size_t version, cell; // of the probe
    Quantity quantity;
    bool moved;      // the difference that the pokes made, rather than the values
    size_t order_id; // tells one order of units from another
    Axis steps, units;
} PoolKey;

// Kept between draws, so that moving the cursor does not read the whole trace again.
typedef struct {
    PoolKey key;
    float *values; // [units.cells][steps.cells]
} MapPool;

// Where several values share a cell, a signed one shows the strongest, and a gate their mean.
const float *pool_values(MapPool *pool, const Scene *scene, PoolKey key, const size_t *order);
