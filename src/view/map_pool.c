#include "view/map_pool.h"

#include "rnnscope/memory.h"

static bool same_axis(Axis a, Axis b) {
    return a.first == b.first && a.count == b.count && a.cells == b.cells;
}

static bool same_key(const PoolKey *a, const PoolKey *b) {
    return a->version == b->version && a->cell == b->cell && a->quantity.signal == b->quantity.signal &&
           a->quantity.change == b->quantity.change && a->moved == b->moved && a->order_id == b->order_id &&
           same_axis(a->steps, b->steps) && same_axis(a->units, b->units);
}

// Over some steps, for every unit. `scratch` holds two rows of units.
static void pool_steps(const Scene *scene, const PoolKey *key, Range steps, bool mean, float *column, float *scratch) {
    size_t units = scene->layer->units;
    float *values = scratch, *before = scratch + units, share = 1.0F / (float)(steps.end - steps.begin);
    for (size_t unit = 0; unit < units; unit++)
        column[unit] = 0;
    for (size_t step = steps.begin; step < steps.end; step++) {
        probe_values(scene->probe, key->cell, key->quantity, step, values);
        if (key->moved)
            probe_values(scene->unpoked, key->cell, key->quantity, step, before);
        for (size_t unit = 0; key->moved && unit < units; unit++)
            values[unit] -= before[unit];
        for (size_t unit = 0; unit < units; unit++)
            column[unit] = mean ? column[unit] + share * values[unit] : stronger(column[unit], values[unit]);
    }
}

const float *pool_values(MapPool *pool, const Scene *scene, PoolKey key, const size_t *order) {
    if (pool->values && same_key(&pool->key, &key))
        return pool->values;
    free(pool->values);
    pool->key = key;
    pool->values = NEW(float, (size_t)key.units.cells *(size_t)key.steps.cells);
    bool mean = quantity_is_gate(key.quantity) && !key.moved;
    float *column = NEW(float, 3 * scene->layer->units);
    for (int x = 0; x < key.steps.cells; x++) {
        pool_steps(scene, &key, axis_items(key.steps, x), mean, column, column + scene->layer->units);
        for (int y = 0; y < key.units.cells; y++) {
            Range ranks = axis_items(key.units, y);
            float *value = &pool->values[y * key.steps.cells + x];
            for (size_t rank = ranks.begin; rank < ranks.end; rank++)
                *value = mean ? *value + column[order[rank]] / (float)(ranks.end - ranks.begin)
                              : stronger(*value, column[order[rank]]);
        }
    }
    free(column);
    return pool->values;
}
