#include "methods/generate/traits.h"

#include "rnnscope/base/memory.h"

#include <math.h>

// Stretching by more than this makes another input rather than restoring one.
static const double MOST_GAIN = 4, MOST_ZOOM = 1.4;
// What is nearer to the background than this share of the contrast is not ink.
static const double FAINT = 0.15;

static double ratio_within(double wanted, double is, double limit) {
    return is > 0 && wanted > 0 ? CLAMP(wanted / is, 1 / limit, limit) : 1;
}

enum { GRAIN, BACKGROUND, CONTRAST, ROW, COLUMN, SIZE, PICTURE_TRAITS };

static size_t count_picture(UNUSED size_t features) {
    return PICTURE_TRAITS;
}

static const char *name_picture(size_t trait) {
    static const char *const names[] = {"grain", "background", "contrast", "position", "position", "size"};
    return names[trait];
}

// How far pixels stand above or below both of their neighbours in the row. Edges and slopes add nothing.
static double grain_of(const ValueBlock *block) {
    double sum = 0;
    for (size_t row = 0; row < block->rows; row++) {
        const float *line = block->from + row * block->columns;
        for (size_t k = 1; k + 1 < block->columns; k++)
            sum += fabsf(line[k] - CLAMP(line[k], MIN(line[k - 1], line[k + 1]), MAX(line[k - 1], line[k + 1])));
    }
    return sum / (double)(block->rows * block->columns);
}

// The distance from the background, averaged so that the strongest pixels count most.
static double contrast_of(const ValueBlock *block, double background) {
    double weighted = 0, weights = 0;
    for (size_t k = 0; k < block->rows * block->columns; k++) {
        double ink = fabs(block->from[k] - background), weight = ink * ink * ink;
        weighted += weight * ink;
        weights += weight;
    }
    return weighted / weights;
}

// The position is the ink's centre of mass, from the middle, and the size its root mean squared distance from there.
static void measure_picture(const ValueBlock *block, double *traits) {
    traits[GRAIN] = grain_of(block);
    traits[BACKGROUND] = background_of(block);
    traits[CONTRAST] = contrast_of(block, traits[BACKGROUND]);
    double mass = 0, down = 0, right = 0, squares = 0;
    for (size_t row = 0; row < block->rows; row++) {
        for (size_t column = 0; column < block->columns; column++) {
            double ink = fabs(block->from[row * block->columns + column] - traits[BACKGROUND]);
            double y = (double)row - (double)(block->rows - 1) / 2;
            double x = (double)column - (double)(block->columns - 1) / 2;
            ink = ink > FAINT * traits[CONTRAST] ? ink : 0;
            mass += ink;
            down += ink * y;
            right += ink * x;
            squares += ink * (y * y + x * x);
        }
    }
    traits[ROW] = down / mass;
    traits[COLUMN] = right / mass;
    traits[SIZE] = sqrt(squares / mass - traits[ROW] * traits[ROW] - traits[COLUMN] * traits[COLUMN]);
}

static float middle_of(float a, float b, float c) {
    return CLAMP(a, MIN(b, c), MAX(b, c));
}

// Towards the median of three along the row, averaged with that along the column, which keeps edges.
static void smooth(const ValueBlock *block, double share) {
    size_t width = block->columns;
    for (size_t row = 0; row < block->rows; row++) {
        for (size_t column = 0; column < width; column++) {
            const float *at = block->from + row * width + column;
            float across = middle_of(*at, *(at - (column > 0)), at[column + 1 < width]);
            float along = middle_of(*at, *(at - (row ? width : 0)), at[row + 1 < block->rows ? width : 0]);
            block->to[row * width + column] = (float)(*at + share * ((across + along) / 2 - *at));
        }
    }
}

static void impose_picture(const ValueBlock *block, const double *traits, const double *wanted) {
    if (wanted[GRAIN] < traits[GRAIN])
        smooth(block, 1 - wanted[GRAIN] / traits[GRAIN]);
    double gain = ratio_within(wanted[CONTRAST], traits[CONTRAST], MOST_GAIN);
    for (size_t k = 0; k < block->rows * block->columns; k++)
        block->from[k] = block->to[k] = (float)(wanted[BACKGROUND] + (block->to[k] - traits[BACKGROUND]) * gain);
    double zoom = ratio_within(wanted[SIZE], traits[SIZE], MOST_ZOOM);
    if (isfinite(wanted[ROW] + wanted[COLUMN]))
        move_picture(block, (Movement){.zoom = zoom,
                                       .down = wanted[ROW] - zoom * traits[ROW],
                                       .right = wanted[COLUMN] - zoom * traits[COLUMN]});
}

const Traits picture_traits = {count_picture, name_picture, measure_picture, impose_picture};

enum { LEVEL, SPREAD, TRAITS_A_FEATURE };

static size_t count_series(size_t features) {
    return TRAITS_A_FEATURE * features;
}

static const char *name_series(size_t trait) {
    return trait % TRAITS_A_FEATURE == LEVEL ? "level" : "spread";
}

static void measure_series(const ValueBlock *block, double *traits) {
    for (size_t column = 0; column < block->columns; column++, traits += TRAITS_A_FEATURE) {
        double sum = 0, squares = 0;
        for (size_t row = 0; row < block->rows; row++)
            sum += block->from[row * block->columns + column];
        traits[LEVEL] = sum / (double)block->rows;
        for (size_t row = 0; row < block->rows; row++)
            squares += pow(block->from[row * block->columns + column] - traits[LEVEL], 2);
        traits[SPREAD] = sqrt(squares / (double)block->rows);
    }
}

static void impose_series(const ValueBlock *block, const double *traits, const double *wanted) {
    for (size_t k = 0; k < block->rows * block->columns; k++) {
        size_t first = k % block->columns * TRAITS_A_FEATURE;
        double gain = ratio_within(wanted[first + SPREAD], traits[first + SPREAD], MOST_GAIN);
        block->to[k] = (float)(wanted[first + LEVEL] + (block->from[k] - traits[first + LEVEL]) * gain);
    }
}

const Traits series_traits = {count_series, name_series, measure_series, impose_series};
