// Operators for series, and for anything else that is numbers. Sizes are shares of each feature's range.
#include "methods/generate/value_block.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static void draw_noise(const ValueBlock *block) {
    for (size_t k = 0; k < block->rows * block->columns; k++)
        block->to[k] +=
            (float)(random_normal(block->random) * block->strength * value_block_extent(block, k % block->columns));
}

// About zero, or the end of the range that is nearest to it.
static void draw_scale(const ValueBlock *block) {
    double factor = 1 + value_block_sign(block) * block->strength;
    ValueRange range = block->domain->range;
    for (size_t k = 0; k < block->rows * block->columns; k++) {
        double pivot = fmax(range.low[k % block->columns], fmin(0, range.high[k % block->columns]));
        block->to[k] = (float)(pivot + (block->from[k] - pivot) * factor);
    }
}

static void draw_drift(const ValueBlock *block) {
    double gradient = value_block_sign(block) * block->strength / (double)block->rows;
    for (size_t row = 0; row < block->rows; row++)
        for (size_t column = 0; column < block->columns; column++)
            block->to[row * block->columns + column] +=
                (float)(gradient * (double)(row + 1) * value_block_extent(block, column));
}

// Towards the further end of the range, so that clipping leaves most of it.
static void draw_spike(const ValueBlock *block) {
    size_t column = 0, varying = 0;
    for (size_t other = 0; other < block->columns; other++)
        if (value_block_extent(block, other) > 0 && random_below(block->random, ++varying) == 0)
            column = other;
    float *value = &block->to[random_below(block->random, block->rows) * block->columns + column];
    double extent = value_block_extent(block, column), middle = block->domain->range.low[column] + extent / 2;
    *value += (float)((*value > middle ? -extent : extent) * block->strength);
}

// Time t reads t ± strength·L/π·sin(πt/L): the ends stay, and up to a strength of 1 time never runs backwards.
static void draw_warp(const ValueBlock *block) {
    double length = (double)(block->rows - 1), bend = value_block_sign(block) * block->strength * length / M_PI;
    for (size_t row = 1; row + 1 < block->rows; row++) {
        double time = fmax(0, fmin(length, (double)row + bend * sin(M_PI * (double)row / length)));
        size_t before = MIN((size_t)time, block->rows - 2);
        const float *a = block->from + before * block->columns, *b = a + block->columns;
        for (size_t column = 0; column < block->columns; column++)
            block->to[row * block->columns + column] =
                (float)(a[column] + (time - (double)before) * (b[column] - a[column]));
    }
}

// Chooses the strength's share of the rows, and at least one. Never the last: nothing follows it to take its place.
static bool *choose_rows(const ValueBlock *block) {
    size_t choices = block->rows - 1, *order = NEW(size_t, block->rows);
    size_t count = (size_t)fmax(1, round(block->strength * (double)block->rows));
    bool *chosen = NEW(bool, block->rows);
    random_permutation(block->random, order, choices);
    for (size_t k = 0; k < MIN(count, choices); k++)
        chosen[order[k]] = true;
    free(order);
    return chosen;
}

static void copy_row(const ValueBlock *block, size_t to, size_t from) {
    memcpy(block->to + to * block->columns, block->from + from * block->columns, block->columns * sizeof(float));
}

// The length is fixed, so the last row is held for as long as it takes, and what does not fit is lost.
static void copy_chosen_rows(const ValueBlock *block, size_t times) {
    bool *chosen = choose_rows(block);
    size_t filled = 0;
    for (size_t row = 0; row < block->rows; row++)
        for (size_t copy = 0; copy < (chosen[row] ? times : 1) && filled < block->rows; copy++)
            copy_row(block, filled++, row);
    while (filled < block->rows)
        copy_row(block, filled++, block->rows - 1);
    free(chosen);
}

static void draw_drop(const ValueBlock *block) {
    copy_chosen_rows(block, 0);
}

static void draw_repeat(const ValueBlock *block) {
    copy_chosen_rows(block, 2);
}

static void draw_swap(const ValueBlock *block) {
    bool *chosen = choose_rows(block);
    for (size_t row = 0; row < block->rows; row++) {
        if (chosen[row]) {
            copy_row(block, row, row + 1);
            copy_row(block, row + 1, row);
            row++;
        }
    }
    free(chosen);
}

BLOCK_OPERATOR(noise)
BLOCK_OPERATOR(gradient)
BLOCK_OPERATOR(scale)
BLOCK_OPERATOR(drift)
BLOCK_OPERATOR(spike)
BLOCK_OPERATOR(warp)
BLOCK_OPERATOR(drop)
BLOCK_OPERATOR(repeat)
BLOCK_OPERATOR(swap)

enum { NUMBERS = 1U << DATA_NUMBERS | 1U << DATA_IMAGE };

const InputOperator number_operators[] = {
    {"noise", "add Gaussian noise", NUMBERS, "deviation, as a share of the range", 0.1, 0.001, 1, apply_noise},
    {"gradient", "take 1 to 5 sign steps against the answer", NUMBERS, "each step, as a share of the range", 0.05,
     0.001, 0.5, apply_gradient},
    {"scale", "multiply every value, up or down", NUMBERS, "the factor's distance from 1", 0.2, 0.01, 1, apply_scale},
    {"drift", "add a rising or falling ramp", NUMBERS, "its end, as a share of the range", 0.2, 0.01, 1, apply_drift},
    {"spike", "make one value jump", NUMBERS, "the jump, as a share of the range", 0.5, 0.01, 1, apply_spike},
    {"warp", "run time fast then slow, or slow then fast", NUMBERS, "the largest change of speed", 0.3, 0.01, 1,
     apply_warp},
    {"drop", "leave steps out, and hold the last", NUMBERS, "share of the steps", 0.1, 0.01, 0.5, apply_drop},
    {"repeat", "read steps twice, and lose the last", NUMBERS, "share of the steps", 0.1, 0.01, 0.5, apply_repeat},
    {"swap", "exchange steps with the next", NUMBERS, "share of the steps", 0.1, 0.01, 0.5, apply_swap},
    {0},
};
