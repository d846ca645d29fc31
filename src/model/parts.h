// What the files of the model share.
#pragma once

#include "rnnscope/base/memory.h"
#include "rnnscope/model/graph.h"

// Frees those that are its own.
void layer_free_weights(Layer *layer);
void layer_borrow_weights(Layer *layer, const Layer *owner);

// What leaves a layer, given the shapes of the values before it. Steps or a width of 0 are open, and stay so.
bool layer_shape(const Model *model, const Layer *layer, const Shape *shapes, Shape *out, Error *error);
// Adds what a layer holds for one input to `values`: its output, and a cell's gates and states.
bool count_values(const Layer *layer, Shape shape, size_t *values, Error *error);

// Marks the values that `value` is computed from, and itself.
void mark_sources(const Model *model, size_t value, bool *marked);
// Makes the main input value 0, and orders the layers as graph.h says. `shapes` are those of the values as they were.
bool arrange_layers(Model *model, const Shape *shapes, const char *main_input, const char *output, Error *error);
void find_attentions(Model *model, const Shape *shapes);
// Whether an input reaches nothing but the first states of recurrent layers.
bool only_gives_states(const Model *model, size_t value);
