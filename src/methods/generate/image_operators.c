// Operators for pictures. The rows of the span are the picture, and beyond its edges lies its background.
#include "methods/generate/value_block.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

float background_of(const Canvas *canvas) {
    size_t count = 2 * canvas->rows, *order = NEW(size_t, count);
    double *sides = NEW(double, count);
    for (size_t row = 0; row < canvas->rows; row++) {
        sides[2 * row] = canvas->from[row * canvas->columns];
        sides[2 * row + 1] = canvas->from[(row + 1) * canvas->columns - 1];
    }
    order_descending(sides, count, order);
    float median = (float)sides[order[count / 2]];
    free(sides);
    free(order);
    return median;
}

static double pixel(const Canvas *canvas, double row, double column, float background) {
    bool inside = row >= 0 && column >= 0 && row < (double)canvas->rows && column < (double)canvas->columns;
    return inside ? canvas->from[(size_t)row * canvas->columns + (size_t)column] : background;
}

static float blend(const Canvas *canvas, double row, double column, float background) {
    double top = floor(row), left = floor(column), across = column - left;
    double upper = pixel(canvas, top, left, background), lower = pixel(canvas, top + 1, left, background);
    upper += across * (pixel(canvas, top, left + 1, background) - upper);
    lower += across * (pixel(canvas, top + 1, left + 1, background) - lower);
    return (float)(upper + (row - top) * (lower - upper));
}

void move_picture(const Canvas *canvas, Movement movement) {
    double middle_row = (double)(canvas->rows - 1) / 2, middle_column = (double)(canvas->columns - 1) / 2;
    double cosine = cos(movement.angle) / movement.zoom, sine = sin(movement.angle) / movement.zoom;
    float background = background_of(canvas);
    for (size_t row = 0; row < canvas->rows; row++) {
        for (size_t column = 0; column < canvas->columns; column++) {
            double y = (double)row - middle_row - movement.down, x = (double)column - middle_column - movement.right;
            canvas->to[row * canvas->columns + column] =
                blend(canvas, middle_row + cosine * y - sine * x, middle_column + sine * y + cosine * x, background);
        }
    }
}

// The strength's share of a side, and at least one.
static double pixels(const Canvas *canvas, size_t side) {
    return fmax(1, round(canvas->strength * (double)side));
}

static void draw_shift(const Canvas *canvas) {
    static const int ways[][2] = {{0, 1}, {0, -1}, {1, 0}, {-1, 0}, {1, 1}, {1, -1}, {-1, 1}, {-1, -1}};
    const int *way = ways[random_below(canvas->random, canvas->rows > 1 ? COUNT_OF(ways) : 2)];
    move_picture(canvas, (Movement){.zoom = 1,
                                    .down = way[0] * pixels(canvas, canvas->rows),
                                    .right = way[1] * pixels(canvas, canvas->columns)});
}

static void draw_rotate(const Canvas *canvas) {
    move_picture(canvas, (Movement){.angle = canvas_sign(canvas) * canvas->strength * M_PI / 180, .zoom = 1});
}

static void draw_zoom(const Canvas *canvas) {
    move_picture(canvas, (Movement){.zoom = pow(1 + canvas->strength, canvas_sign(canvas))});
}

static void draw_brightness(const Canvas *canvas) {
    float change = (float)(canvas_sign(canvas) * canvas->strength * canvas_extent(canvas, 0));
    for (size_t k = 0; k < canvas->rows * canvas->columns; k++)
        canvas->to[k] += change;
}

// As nearly centred on `middle` as fits.
static Range patch_about(size_t middle, size_t size, size_t side) {
    size = MIN(size, side);
    size_t begin = MIN(middle - MIN(middle, size / 2), side - size);
    return (Range){begin, begin + size};
}

// The patch lands where there is ink: a pixel's chance grows with its distance from the background.
static void draw_occlude(const Canvas *canvas) {
    float background = background_of(canvas);
    size_t middle_row = 0, middle_column = 0;
    double ink = 0;
    for (size_t k = 0; k < canvas->rows * canvas->columns; k++) {
        double weight = fabsf(canvas->from[k] - background);
        ink += weight;
        if (weight > 0 && random_between(canvas->random, 0, ink) < weight) {
            middle_row = k / canvas->columns;
            middle_column = k % canvas->columns;
        }
    }
    Range rows = patch_about(middle_row, (size_t)pixels(canvas, canvas->domain->data->steps), canvas->rows);
    Range columns = patch_about(middle_column, (size_t)pixels(canvas, canvas->columns), canvas->columns);
    for (size_t row = rows.begin; row < rows.end; row++)
        for (size_t column = columns.begin; column < columns.end; column++)
            canvas->to[row * canvas->columns + column] = background;
}

CANVAS_OPERATOR(shift)
CANVAS_OPERATOR(rotate)
CANVAS_OPERATOR(zoom)
CANVAS_OPERATOR(brightness)
CANVAS_OPERATOR(occlude)

enum { IMAGES = 1U << DATA_IMAGE };

const InputOperator image_operators[] = {
    {"shift", "move the picture by whole pixels", IMAGES, "share of its side", 0.07, 0.01, 0.5, apply_shift},
    {"rotate", "turn the picture about its centre", IMAGES, "degrees", 15, 1, 180, apply_rotate},
    {"zoom", "enlarge or shrink the picture", IMAGES, "the factor, less 1", 0.15, 0.01, 1, apply_zoom},
    {"brightness", "lighten or darken every pixel", IMAGES, "share of the range", 0.15, 0.01, 1, apply_brightness},
    {"occlude", "cover a patch with the background", IMAGES, "share of each side", 0.25, 0.01, 1, apply_occlude},
    {0},
};
