// What the operators for numbers and images share: the steps that may change, gathered into one block.
#pragma once

#include "rnnscope/methods/operators.h"

typedef struct {
    const Domain *domain;
    const Sample *sample;
    double strength;
    Random *random;
    size_t rows, columns;
    size_t *steps;    // [rows]: where each row is in the sample
    float *from, *to; // [rows][columns]; `to` starts as a copy
} Canvas;

// Gathers the steps that the dose may change.
Canvas canvas_of(const Domain *domain, Strength dose, const Sample *sample);
void canvas_free(Canvas *canvas);
// Lets `draw` fill in `to`, which is then clipped and written back. False when that changes nothing.
bool canvas_apply(const Domain *domain, Strength dose, Sample *sample, void (*draw)(const Canvas *canvas));
// From the least to the most of a feature; 0 if that is not finite.
double canvas_extent(const Canvas *canvas, size_t column);
// 1 or −1, at random.
double canvas_sign(const Canvas *canvas);
// Writes `to` into x, clipped. A value that lies outside the range already can stay there, but goes no further.
void canvas_store(const Canvas *canvas, float *x);

// Defines apply_NAME, for the table, from draw_NAME.
#define CANVAS_OPERATOR(name)                                                                                          \
    static bool apply_##name(const Domain *domain, Strength dose, Sample *sample) {                                    \
        return canvas_apply(domain, dose, sample, draw_##name);                                                        \
    }

// The median of a picture's two side columns, so that dark ink on light paper works too.
float background_of(const Canvas *canvas);
// About the centre.
typedef struct {
    double angle, zoom, down, right;
} Movement;
void move_picture(const Canvas *canvas, Movement movement);

void draw_gradient(const Canvas *canvas);

// Each ends with a row of {0}.
extern const InputOperator number_operators[], image_operators[];
