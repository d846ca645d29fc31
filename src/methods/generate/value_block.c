#include "methods/generate/value_block.h"

#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

double value_block_extent(const ValueBlock *block, size_t column) {
    double extent = (double)block->domain->range.high[column] - block->domain->range.low[column];
    return isfinite(extent) ? extent : 0;
}

double value_block_sign(const ValueBlock *block) {
    return random_below(block->random, 2) ? 1 : -1;
}

void value_block_store(const ValueBlock *block, float *x) {
    ValueRange range = block->domain->range;
    for (size_t row = 0; row < block->rows; row++) {
        for (size_t column = 0; column < block->columns; column++) {
            float was = block->from[row * block->columns + column], now = block->to[row * block->columns + column];
            if (isfinite(was) && !isnan(now))
                x[block->steps[row] * block->columns + column] =
                    CLAMP(now, fminf(was, range.low[column]), fmaxf(was, range.high[column]));
        }
    }
}

static bool value_block_differs(const ValueBlock *block, const float *x) {
    for (size_t k = 0; k < block->rows * block->columns; k++)
        if (islessgreater(block->from[k], x[block->steps[k / block->columns] * block->columns + k % block->columns]))
            return true;
    return false;
}

ValueBlock value_block_of(const Domain *domain, Strength strength, const Sample *sample) {
    size_t steps = domain->data->steps, features = domain->data->features;
    ValueBlock block = {domain, sample, strength.amount, strength.random, 0, features, NEW(size_t, steps)};
    block.from = NEW(float, steps *features);
    size_t end = MIN(strength.span.end, sample->real.end);
    for (size_t step = MAX(strength.span.begin, sample->real.begin); step < end; step++) {
        const float *row = sample->x + step * features;
        if (model_masks_step(engine_model(domain->engine), row, features))
            continue;
        memcpy(block.from + block.rows * features, row, features * sizeof(float));
        block.steps[block.rows++] = step;
    }
    block.to = duplicate(block.from, steps * features, sizeof(float));
    return block;
}

void value_block_free(ValueBlock *block) {
    free(block->steps);
    free(block->from);
    free(block->to);
}

bool value_block_apply(const Domain *domain, Strength strength, Sample *sample, void (*draw)(const ValueBlock *block)) {
    ValueBlock block = value_block_of(domain, strength, sample);
    if (block.rows) {
        draw(&block);
        value_block_store(&block, sample->x);
    }
    bool changed = value_block_differs(&block, sample->x);
    value_block_free(&block);
    return changed;
}
