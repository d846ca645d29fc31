// Keras models. file.c opens the container, config.c lists the layers of the architecture, keys.c checks their options,
// weights.c gives each its arrays, and graph.c follows their calls and has layers.c turn each into ours.
#pragma once

#include "formats/keras/hdf5_file.h"
#include "formats/words.h"
#include "rnnscope/base/json.h"
#include "rnnscope/formats/model_file.h"

#define KERAS_RELEASE(major, minor) ((major)*100 + (minor))

// Classes that are read alike.
#define KERAS_RECURRENT "LSTM GRU SimpleRNN CuDNNLSTM CuDNNGRU RNN"
#define KERAS_DENSE "Dense TimeDistributedDense"
#define KERAS_CONVOLUTION "Conv1D Convolution1D AtrousConvolution1D Conv2D"
#define KERAS_POOLING "MaxPooling1D AveragePooling1D MaxPooling2D AveragePooling2D"
#define KERAS_GLOBAL_POOLING "GlobalMaxPooling1D GlobalAveragePooling1D GlobalMaxPooling2D GlobalAveragePooling2D"
#define KERAS_MERGE "Add Subtract Multiply Average Maximum Minimum"
#define KERAS_ATTENTION "Attention AdditiveAttention"
#define KERAS_MODEL "Sequential Functional Model"
#define KERAS_BATCH_NORM "BatchNormalization BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization"
#define KERAS_IDENTITY                                                                                                 \
    "Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise "           \
    "ActivityRegularization Identity"

// Keras 3 spells each mask out in several entries, which become no layer.
enum { MOST_ARRAYS = 24 * MAX_LAYERS, MOST_ENTRIES = 4 * MAX_LAYERS };

// The Keras that wrote a file.
typedef struct {
    int release;        // as KERAS_RELEASE gives it
    bool in_tensorflow; // tf.keras, which went its own way until 2.4
    bool on_theano;
    bool in_javascript; // TF.js, which otherwise computes as Keras 2.2 did
} KerasWriter;

// A layer that holds no other, but for Bidirectional and RNN. An entry is {"class_name": ..., "config": ...}.
typedef struct {
    const cJSON *entry;
    char *name;
    char *group;            // where a .keras file keeps its weights
    const cJSON *outermost; // the entry of the top model that it is or is in
    const cJSON *wrapper;   // the TimeDistributed that holds it, or NULL
    size_t same_as;         // the first place in the list of this layer, which two nested models may both hold
    Array *arrays;          // in the order of its get_weights()
    size_t array_count;
} KerasLayer;

typedef struct {
    KerasLayer *layers;
    size_t count;
    bool has_keras3_input;
} KerasLayers;

// In the order of the config. The list borrows from the architecture. Free it even after a failure.
bool keras_list_layers(const cJSON *architecture, KerasLayers *list, Error *error);
void keras_layers_free(KerasLayers *list);
// Refuses an option, anywhere in the entry, that is neither read nor known to be harmless.
bool keras_check_keys(const cJSON *entry, Strings *assumptions, Error *error);

// One file of weights, or the shards of one.
enum { MOST_SHARDS = 64 };
typedef struct {
    Hdf5 *items[MOST_SHARDS];
    size_t count;
} KerasFiles;

// Reads either layout of weights, and may learn from their names that they are Theano's.
bool keras_load_weights(const KerasFiles *files, KerasLayers *list, KerasWriter *writer, Error *error);

// Where a model's weights are. `load` gives each layer its arrays, and may correct what is known of the writer.
typedef struct {
    bool (*load)(void *source, KerasLayers *list, KerasWriter *writer, Error *error);
    void *source;
} KerasWeights;

// For a container's reader. `version` is the one that the container states, or NULL.
bool keras_read(const cJSON *architecture, const char *version, KerasWeights weights, Model *model, Error *error);
// From --architecture, or else the JSON file beside a file of weights.
cJSON *keras_find_architecture(const ModelOptions *options, Model *model, Error *error);
bool keras_build(Model *model, const cJSON *architecture, const KerasLayers *list, KerasWriter writer, Error *error);

// Refuses a class, or an operation, that has no row in a table.
bool keras_check_class(const cJSON *entry, Error *error);
bool keras_knows_operation(const char *name);

// The arrays that a config calls for: those that training changes come before the fixed ones.
typedef struct {
    size_t trained, fixed;
} KerasCounts;

KerasCounts keras_count_arrays(const cJSON *entry);
// The attributes that lead from a layer to each of them, as in "forward_layer/cell/kernel". Free the list.
Strings keras_name_arrays(const cJSON *entry);

typedef struct {
    size_t index; // among the entry's arrays, taken layer by layer
    bool is_fixed;
} KerasSlot;

typedef struct {
    KerasSlot *slots;
    size_t count;
} KerasOrder;

// The arrays of one entry of the top model, in the order of an .h5. Free the slots.
KerasOrder keras_order_arrays(const cJSON *entry, KerasWriter writer);

const char *keras_class(const cJSON *entry);
const char *keras_name(const cJSON *entry);
bool keras_is(const cJSON *entry, const char *class_name);
bool keras_is_model(const cJSON *entry);
// The entries of a model, or NULL.
const cJSON *keras_entries(const cJSON *model);
// For an operation on tensors, as opposed to a layer: Keras 3's class, or the last part of Keras 2's function; or NULL.
const char *keras_operation(const cJSON *entry);
// Whether the class or function comes with Keras, rather than only sharing a name with one that does.
bool keras_is_built_in(const cJSON *entry);
// A value of an entry's config, out of the wrapper that Keras puts around tuples and arrays; NULL if absent or None.
const cJSON *keras_option(const cJSON *entry, const char *key);
const cJSON *keras_unwrap(const cJSON *value);
bool keras_flag(const cJSON *entry, const char *key, bool fallback);
// The item of a list of one, or else NULL.
const cJSON *keras_only_item(const cJSON *list);
// The part of a .keras path for an entry of a list: "simple_rnn", then "simple_rnn_1". Free it.
char *keras_group_name(const cJSON *list, const cJSON *entry);
