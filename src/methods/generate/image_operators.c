// Operators for pictures. The rows of the span are the picture, and beyond its edges lies its background.
#include "methods/generate/value_block.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

float background_of(const ValueBlock *block) {
    size_t count = 2 * block->rows, *order = NEW(size_t, count);
    double *sides = NEW(double, count);
    for (size_t row = 0; row < block->rows; row++) {
        sides[2 * row] = block->from[row * block->columns];
        sides[2 * row + 1] = block->from[(row + 1) * block->columns - 1];
    }
    order_descending(sides, count, order);
    float median = (float)sides[order[count / 2]];
    free(sides);
    free(order);
    return median;
}

static double pixel(const ValueBlock *block, double row, double column, float background) {
    bool inside = row >= 0 && column >= 0 && row < (double)block->rows && column < (double)block->columns;
    return inside ? block->from[(size_t)row * block->columns + (size_t)column] : background;
}

static float blend(const ValueBlock *block, double row, double column, float background) {
    double top = floor(row), left = floor(column), across = column - left;
    double upper = pixel(block, top, left, background), lower = pixel(block, top + 1, left, background);
    upper += across * (pixel(block, top, left + 1, background) - upper);
    lower += across * (pixel(block, top + 1, left + 1, background) - lower);
    return (float)(upper + (row - top) * (lower - upper));
}

void move_picture(const ValueBlock *block, Movement movement) {
    double middle_row = (double)(block->rows - 1) / 2, middle_column = (double)(block->columns - 1) / 2;
    double cosine = cos(movement.angle) / movement.zoom, sine = sin(movement.angle) / movement.zoom;
    float background = background_of(block);
    for (size_t row = 0; row < block->rows; row++) {
        for (size_t column = 0; column < block->columns; column++) {
            double y = (double)row - middle_row - movement.down, x = (double)column - middle_column - movement.right;
            block->to[row * block->columns + column] =
                blend(block, middle_row + cosine * y - sine * x, middle_column + sine * y + cosine * x, background);
        }
    }
}

// The strength's share of a side, and at least one.
static double pixels(const ValueBlock *block, size_t side) {
    return fmax(1, round(block->strength * (double)side));
}

static void draw_shift(const ValueBlock *block) {
    static const int ways[][2] = {{0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {1, -1}, {-1, 1}, {-1, -1}};
    const int *way = ways[random_below(block->random, block->rows > 1 ? COUNT_OF(ways) : 2)];
    move_picture(block, (Movement){.zoom = 1,
                                   .down = way[0] * pixels(block, block->rows),
                                   .right = way[1] * pixels(block, block->columns)});
}

static void draw_rotate(const ValueBlock *block) {
    move_picture(block, (Movement){.angle = value_block_sign(block) * block->strength * M_PI / 180, .zoom = 1});
}

static void draw_zoom(const ValueBlock *block) {
    move_picture(block, (Movement){.zoom = pow(1 + block->strength, value_block_sign(block))});
}

static void draw_brightness(const ValueBlock *block) {
    float change = (float)(value_block_sign(block) * block->strength * value_block_extent(block, 0));
    for (size_t k = 0; k < block->rows * block->columns; k++)
        block->to[k] += change;
}

// As nearly centred on `middle` as fits.
static Range patch_about(size_t middle, size_t size, size_t side) {
    size = MIN(size, side);
    size_t begin = MIN(middle - MIN(middle, size / 2), side - size);
    return (Range){begin, begin + size};
}

// The patch lands where there is ink: a pixel's chance grows with its distance from the background.
static void draw_occlude(const ValueBlock *block) {
    float background = background_of(block);
    size_t middle_row = 0, middle_column = 0;
    double ink = 0;
    for (size_t k = 0; k < block->rows * block->columns; k++) {
        double weight = fabsf(block->from[k] - background);
        ink += weight;
        if (weight > 0 && random_between(block->random, 0, ink) < weight) {
            middle_row = k / block->columns;
            middle_column = k % block->columns;
        }
    }
    Range rows = patch_about(middle_row, (size_t)pixels(block, block->domain->data->steps), block->rows);
    Range columns = patch_about(middle_column, (size_t)pixels(block, block->columns), block->columns);
    for (size_t row = rows.begin; row < rows.end; row++)
        for (size_t column = columns.begin; column < columns.end; column++)
            block->to[row * block->columns + column] = background;
}

BLOCK_OPERATOR(shift)
BLOCK_OPERATOR(rotate)
BLOCK_OPERATOR(zoom)
BLOCK_OPERATOR(brightness)
BLOCK_OPERATOR(occlude)

enum { IMAGES = 1U << DATA_IMAGE };

const InputOperator image_operators[] = {
    {"shift", "move the picture by whole pixels", IMAGES, "share of its side", 0.07, 0.01, 0.5, apply_shift},
    {"rotate", "turn the picture about its centre", IMAGES, "degrees", 15, 1, 180, apply_rotate},
    {"zoom", "enlarge or shrink the picture", IMAGES, "the factor, less 1", 0.15, 0.01, 1, apply_zoom},
    {"brightness", "lighten or darken every pixel", IMAGES, "share of the range", 0.15, 0.01, 1, apply_brightness},
    {"occlude", "cover a patch with the background", IMAGES, "share of each side", 0.25, 0.01, 1, apply_occlude},
    {0},
};
