// Operators for series, and for anything else that is numbers. Sizes are shares of each feature's range.
#include "methods/generate/value_block.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static void draw_noise(const Canvas *canvas) {
    for (size_t k = 0; k < canvas->rows * canvas->columns; k++)
        canvas->to[k] +=
            (float)(random_normal(canvas->random) * canvas->strength * canvas_extent(canvas, k % canvas->columns));
}

// About zero, or the end of the range that is nearest to it.
static void draw_scale(const Canvas *canvas) {
    double factor = 1 + canvas_sign(canvas) * canvas->strength;
    ValueRange range = canvas->domain->range;
    for (size_t k = 0; k < canvas->rows * canvas->columns; k++) {
        double pivot = fmax(range.low[k % canvas->columns], fmin(0, range.high[k % canvas->columns]));
        canvas->to[k] = (float)(pivot + (canvas->from[k] - pivot) * factor);
    }
}

static void draw_drift(const Canvas *canvas) {
    double slope = canvas_sign(canvas) * canvas->strength / (double)canvas->rows;
    for (size_t row = 0; row < canvas->rows; row++)
        for (size_t column = 0; column < canvas->columns; column++)
            canvas->to[row * canvas->columns + column] +=
                (float)(slope * (double)(row + 1) * canvas_extent(canvas, column));
}

// Towards the further end of the range, so that clipping leaves most of it.
static void draw_spike(const Canvas *canvas) {
    size_t column = 0, varying = 0;
    for (size_t other = 0; other < canvas->columns; other++)
        if (canvas_extent(canvas, other) > 0 && random_below(canvas->random, ++varying) == 0)
            column = other;
    float *value = &canvas->to[random_below(canvas->random, canvas->rows) * canvas->columns + column];
    double extent = canvas_extent(canvas, column), middle = canvas->domain->range.low[column] + extent / 2;
    *value += (float)((*value > middle ? -extent : extent) * canvas->strength);
}

// Time t reads t ± strength·L/π·sin(πt/L): the ends stay, and up to a strength of 1 time never runs backwards.
static void draw_warp(const Canvas *canvas) {
    double length = (double)(canvas->rows - 1), bend = canvas_sign(canvas) * canvas->strength * length / M_PI;
    for (size_t row = 1; row + 1 < canvas->rows; row++) {
        double time = fmax(0, fmin(length, (double)row + bend * sin(M_PI * (double)row / length)));
        size_t before = MIN((size_t)time, canvas->rows - 2);
        const float *a = canvas->from + before * canvas->columns, *b = a + canvas->columns;
        for (size_t column = 0; column < canvas->columns; column++)
            canvas->to[row * canvas->columns + column] =
                (float)(a[column] + (time - (double)before) * (b[column] - a[column]));
    }
}

// Chooses the strength's share of the rows, and at least one. Never the last: nothing follows it to take its place.
static bool *choose_rows(const Canvas *canvas) {
    size_t choices = canvas->rows - 1, *order = NEW(size_t, canvas->rows);
    size_t count = (size_t)fmax(1, round(canvas->strength * (double)canvas->rows));
    bool *chosen = NEW(bool, canvas->rows);
    random_permutation(canvas->random, order, choices);
    for (size_t k = 0; k < MIN(count, choices); k++)
        chosen[order[k]] = true;
    free(order);
    return chosen;
}

static void copy_row(const Canvas *canvas, size_t to, size_t from) {
    memcpy(canvas->to + to * canvas->columns, canvas->from + from * canvas->columns, canvas->columns * sizeof(float));
}

// The length is fixed, so the last row is held for as long as it takes, and what does not fit is lost.
static void copy_chosen_rows(const Canvas *canvas, size_t times) {
    bool *chosen = choose_rows(canvas);
    size_t filled = 0;
    for (size_t row = 0; row < canvas->rows; row++)
        for (size_t copy = 0; copy < (chosen[row] ? times : 1) && filled < canvas->rows; copy++)
            copy_row(canvas, filled++, row);
    while (filled < canvas->rows)
        copy_row(canvas, filled++, canvas->rows - 1);
    free(chosen);
}

static void draw_drop(const Canvas *canvas) {
    copy_chosen_rows(canvas, 0);
}

static void draw_repeat(const Canvas *canvas) {
    copy_chosen_rows(canvas, 2);
}

static void draw_swap(const Canvas *canvas) {
    bool *chosen = choose_rows(canvas);
    for (size_t row = 0; row < canvas->rows; row++) {
        if (chosen[row]) {
            copy_row(canvas, row, row + 1);
            copy_row(canvas, row + 1, row);
            row++;
        }
    }
    free(chosen);
}

CANVAS_OPERATOR(noise)
CANVAS_OPERATOR(gradient)
CANVAS_OPERATOR(scale)
CANVAS_OPERATOR(drift)
CANVAS_OPERATOR(spike)
CANVAS_OPERATOR(warp)
CANVAS_OPERATOR(drop)
CANVAS_OPERATOR(repeat)
CANVAS_OPERATOR(swap)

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
