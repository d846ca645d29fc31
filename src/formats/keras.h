// Keras models: keras_h5.c finds the config and the weights, keras_config.c walks the one, and keras_layers.c turns
// each layer into ours.
#pragma once

#include "rnnscope/array.h"
#include "rnnscope/json.h"
#include "rnnscope/model.h"

// A layer's arrays, in the order of its get_weights().
typedef struct {
    Array *arrays;
    size_t count;
} KerasWeights;

// Where the weights are, which differs between containers.
typedef struct {
    int version; // the major version of the Keras that wrote the file
    bool (*load_weights)(void *context, const char *layer_name, KerasWeights *weights, Error *error);
    void *context;
} KerasSource;

// Adds the layers that a model's config describes.
bool keras_build(Model *model, const cJSON *architecture, const KerasSource *source, Error *error);

// `entry` is an item of the config's list of layers.
const char *keras_layer_name(const cJSON *entry);
// Refuses a class that has no row in the table.
bool keras_check_class(const cJSON *entry, Error *error);
bool keras_add_layer(Model *model, const cJSON *entry, const KerasSource *source, Error *error);
