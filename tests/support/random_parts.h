// The parts that random chains and graphs are built of. Each `draw` adds layers that read the last value.
#pragma once

#include "tests/support/random_model.h"

enum { VOCABULARY = 7 };

typedef struct {
    Model *model;
    Random random;
    bool causal;
    size_t steps, width; // of what the last layer gives
} Builder;

size_t some_size(Builder *builder, size_t low, size_t high);
bool one_in(Builder *builder, size_t odds);
size_t some_width(Builder *builder);
Layer *draw_layer(Builder *builder, LayerKind kind);
void fill_weights(Builder *builder, Direction *direction, WeightKind kind, size_t rows, size_t columns);
void fill_affine(Builder *builder, Direction *direction, size_t rows, size_t columns);
void draw_dense(Builder *builder);
void draw_recurrent(Builder *builder);
void draw_entrance(Builder *builder);
void draw_between(Builder *builder);
void draw_rowwise(Builder *builder);

// Adds the layers of a model of RANDOM_GRAPH.
void build_graph(Builder *builder);
