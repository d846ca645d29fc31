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

static size_t count_picture(size_t features) {
    (void)features;
    return PICTURE_TRAITS;
}

static const char *name_picture(size_t trait) {
    static const char *const names[] = {"grain", "background", "contrast", "position", "position", "size"};
    return names[trait];
}

// How far pixels stand above or below both of their neighbours in the row. Edges and slopes add nothing.
static double grain_of(const Canvas *canvas) {
    double sum = 0;
    for (size_t row = 0; row < canvas->rows; row++) {
        const float *line = canvas->from + row * canvas->columns;
        for (size_t k = 1; k + 1 < canvas->columns; k++)
            sum += fabsf(line[k] - CLAMP(line[k], MIN(line[k - 1], line[k + 1]), MAX(line[k - 1], line[k + 1])));
    }
    return sum / (double)(canvas->rows * canvas->columns);
}

// The distance from the background, averaged so that the strongest pixels count most.
static double contrast_of(const Canvas *canvas, double background) {
    double weighted = 0, weights = 0;
    for (size_t k = 0; k < canvas->rows * canvas->columns; k++) {
        double ink = fabs(canvas->from[k] - background), weight = ink * ink * ink;
        weighted += weight * ink;
        weights += weight;
    }
    return weighted / weights;
}

// The position is the ink's centre of mass, from the middle, and the size its root mean squared distance from there.
static void measure_picture(const Canvas *canvas, double *traits) {
    traits[GRAIN] = grain_of(canvas);
    traits[BACKGROUND] = background_of(canvas);
    traits[CONTRAST] = contrast_of(canvas, traits[BACKGROUND]);
    double mass = 0, down = 0, right = 0, squares = 0;
    for (size_t row = 0; row < canvas->rows; row++) {
        for (size_t column = 0; column < canvas->columns; column++) {
            double ink = fabs(canvas->from[row * canvas->columns + column] - traits[BACKGROUND]);
            double y = (double)row - (double)(canvas->rows - 1) / 2;
            double x = (double)column - (double)(canvas->columns - 1) / 2;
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
static void smooth(const Canvas *canvas, double share) {
    size_t width = canvas->columns;
    for (size_t row = 0; row < canvas->rows; row++) {
        for (size_t column = 0; column < width; column++) {
            const float *at = canvas->from + row * width + column;
            float across = middle_of(*at, *(at - (column > 0)), at[column + 1 < width]);
            float along = middle_of(*at, *(at - (row ? width : 0)), at[row + 1 < canvas->rows ? width : 0]);
            canvas->to[row * width + column] = (float)(*at + share * ((across + along) / 2 - *at));
        }
    }
}

static void impose_picture(const Canvas *canvas, const double *traits, const double *wanted) {
    if (wanted[GRAIN] < traits[GRAIN])
        smooth(canvas, 1 - wanted[GRAIN] / traits[GRAIN]);
    double gain = ratio_within(wanted[CONTRAST], traits[CONTRAST], MOST_GAIN);
    for (size_t k = 0; k < canvas->rows * canvas->columns; k++)
        canvas->from[k] = canvas->to[k] = (float)(wanted[BACKGROUND] + (canvas->to[k] - traits[BACKGROUND]) * gain);
    double zoom = ratio_within(wanted[SIZE], traits[SIZE], MOST_ZOOM);
    if (isfinite(wanted[ROW] + wanted[COLUMN]))
        move_picture(canvas, (Movement){.zoom = zoom,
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

static void measure_series(const Canvas *canvas, double *traits) {
    for (size_t column = 0; column < canvas->columns; column++, traits += TRAITS_A_FEATURE) {
        double sum = 0, squares = 0;
        for (size_t row = 0; row < canvas->rows; row++)
            sum += canvas->from[row * canvas->columns + column];
        traits[LEVEL] = sum / (double)canvas->rows;
        for (size_t row = 0; row < canvas->rows; row++)
            squares += pow(canvas->from[row * canvas->columns + column] - traits[LEVEL], 2);
        traits[SPREAD] = sqrt(squares / (double)canvas->rows);
    }
}

static void impose_series(const Canvas *canvas, const double *traits, const double *wanted) {
    for (size_t k = 0; k < canvas->rows * canvas->columns; k++) {
        size_t first = k % canvas->columns * TRAITS_A_FEATURE;
        double gain = ratio_within(wanted[first + SPREAD], traits[first + SPREAD], MOST_GAIN);
        canvas->to[k] = (float)(wanted[first + LEVEL] + (canvas->from[k] - traits[first + LEVEL]) * gain);
    }
}

const Traits series_traits = {count_series, name_series, measure_series, impose_series};
