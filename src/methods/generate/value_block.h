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
} ValueBlock;

// Gathers the steps within the span that may change.
ValueBlock value_block_of(const Domain *domain, Strength strength, const Sample *sample);
void value_block_free(ValueBlock *block);
// Lets `draw` fill in `to`, which is then clipped and written back. False when that changes nothing.
bool value_block_apply(const Domain *domain, Strength strength, Sample *sample, void (*draw)(const ValueBlock *block));
// From the least to the most of a feature; 0 if that is not finite.
double value_block_extent(const ValueBlock *block, size_t column);
// 1 or −1, at random.
double value_block_sign(const ValueBlock *block);
// Writes `to` into x, clipped. A value that lies outside the range already can stay there, but goes no further.
void value_block_store(const ValueBlock *block, float *x);

// Defines apply_NAME, for the table, from draw_NAME.
#define BLOCK_OPERATOR(name)                                                                                           \
    static bool apply_##name(const Domain *domain, Strength strength, Sample *sample) {                                \
        return value_block_apply(domain, strength, sample, draw_##name);                                               \
    }

// The median of a picture's two side columns, so that dark ink on light paper works too.
float background_of(const ValueBlock *block);
// About the centre.
typedef struct {
    double angle, zoom, down, right;
} Movement;
void move_picture(const ValueBlock *block, Movement movement);

void draw_gradient(const ValueBlock *block);

// Each ends with a row of {0}.
extern const InputOperator number_operators[], image_operators[];
