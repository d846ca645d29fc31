#include "features/map/pool.h"

#include "rnnscope/base/memory.h"

static bool same_columns(const PoolKey *a, const PoolKey *b) {
    return a->version == b->version && a->rnn == b->rnn && a->quantity.signal == b->quantity.signal &&
           a->quantity.change == b->quantity.change && a->moved == b->moved && a->mean == b->mean &&
           a->steps.first == b->steps.first && a->steps.count == b->steps.count && a->steps.cells == b->steps.cells;
}

// Over some steps, for every unit. `scratch` holds two rows of units.
static void pool_steps(const DrawContext *context, const PoolKey *key, Range steps, float *column, float *scratch) {
    size_t units = context->layer->units;
    float *values = scratch, *before = scratch + units, share = 1.0F / (float)(steps.end - steps.begin);
    for (size_t step = steps.begin; step < steps.end; step++) {
        trace_values(context->trace, key->rnn, key->quantity, step, values);
        if (key->moved)
            trace_values(context->unpoked, key->rnn, key->quantity, step, before);
        for (size_t unit = 0; key->moved && unit < units; unit++)
            values[unit] -= before[unit];
        for (size_t unit = 0; key->mean && unit < units; unit++)
            column[unit] += share * values[unit];
        for (size_t unit = 0; !key->mean && unit < units; unit++)
            column[unit] = stronger(column[unit], values[unit]);
    }
}

static float *pool_columns(const DrawContext *context, const PoolKey *key) {
    size_t units = context->layer->units;
    float *columns = NEW(float, (size_t)key->steps.cells *units), *scratch = NEW(float, 2 * units);
    for (int x = 0; x < key->steps.cells; x++)
        pool_steps(context, key, axis_items(key->steps, x), columns + (size_t)x * units, scratch);
    free(scratch);
    return columns;
}

const float *pool_values(MapPool *pool, const DrawContext *context, PoolKey key, const size_t *order) {
    if (!pool->columns || !same_columns(&pool->key, &key)) {
        free(pool->columns);
        pool->columns = pool_columns(context, &key);
    }
    pool->key = key;
    free(pool->values);
    pool->values = NEW(float, (size_t)key.units.cells *(size_t)key.steps.cells);
    for (int y = 0; y < key.units.cells; y++) {
        Range ranks = axis_items(key.units, y);
        for (int x = 0; x < key.steps.cells; x++) {
            const float *column = pool->columns + (size_t)x * context->layer->units;
            float *value = &pool->values[y * key.steps.cells + x];
            for (size_t rank = ranks.begin; rank < ranks.end; rank++)
                *value = key.mean ? *value + column[order[rank]] / (float)(ranks.end - ranks.begin)
                                  : stronger(*value, column[order[rank]]);
        }
    }
    return pool->values;
}

void map_pool_free(MapPool *pool) {
    free(pool->columns);
    free(pool->values);
}
