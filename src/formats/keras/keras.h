// Keras models. file.c opens the container, config.c and graph.c flatten the architecture into a list
// of layers, keys.c checks their options, weights.c gives each its arrays, and layers.c turns them into ours.
#pragma once

#include "formats/keras/hdf5_file.h"
#include "formats/words.h"
#include "rnnscope/base/json.h"
#include "rnnscope/model/model.h"

#define KERAS_RELEASE(major, minor) ((major)*100 + (minor))

// Classes that are read alike.
#define KERAS_RECURRENT "LSTM GRU SimpleRNN CuDNNLSTM CuDNNGRU RNN"
#define KERAS_DENSE "Dense TimeDistributedDense"
#define KERAS_CONVOLUTION "Conv1D Convolution1D AtrousConvolution1D"
#define KERAS_POOLING "MaxPooling1D AveragePooling1D"
#define KERAS_GLOBAL_POOLING "GlobalMaxPooling1D GlobalAveragePooling1D"
#define KERAS_BATCH_NORM "BatchNormalization BatchNormalizationV1 BatchNormalizationV2 SyncBatchNormalization"
#define KERAS_IDENTITY                                                                                                 \
    "Dropout SpatialDropout1D SpatialDropout2D SpatialDropout3D AlphaDropout GaussianDropout GaussianNoise "           \
    "ActivityRegularization Identity"

enum { MOST_ARRAYS = 24 * MAX_LAYERS };

// The Keras that wrote a file.
typedef struct {
    int release;        // as KERAS_RELEASE gives it
    bool in_tensorflow; // tf.keras, which went its own way until 2.4
    bool on_theano;
} KerasWriter;

// A layer that holds no other, but for Bidirectional and RNN. An entry is {"class_name": ..., "config": ...}.
typedef struct {
    const cJSON *entry;
    char *name;
    char *group;            // where a .keras file keeps its weights
    const cJSON *outermost; // the entry of the top model that it is or is in
    bool per_step;          // inside TimeDistributed
    bool is_given_mask;     // by an argument of its call
    bool gives_state;       // what follows reads its final h rather than its output
    Array *arrays;          // in the order of its get_weights()
    size_t array_count;
} KerasLayer;

typedef struct {
    KerasLayer *layers;
    size_t count;
    const cJSON *input_shape; // with the batch axis; NULL if the file has none
    bool has_keras3_input;
} KerasChain;

// The chain borrows from the architecture. Free it even after a failure.
bool keras_flatten(const cJSON *architecture, KerasChain *chain, Error *error);
void keras_chain_free(KerasChain *chain);
// Refuses an option, anywhere in the entry, that is neither read nor known to be harmless.
bool keras_check_keys(const cJSON *entry, Strings *assumptions, Error *error);

// One file of weights, or the shards of one.
enum { MOST_SHARDS = 64 };
typedef struct {
    Hdf5 *items[MOST_SHARDS];
    size_t count;
} KerasFiles;

// Reads either layout of weights, and may learn from their names that they are Theano's.
bool keras_load_weights(const KerasFiles *files, KerasChain *chain, KerasWriter *writer, Error *error);
bool keras_build(Model *model, const KerasChain *chain, KerasWriter writer, Error *error);

// One call of a layer in a model.
typedef struct {
    const cJSON *entry;
    bool is_given_mask, gives_state;
} KerasCall;

// The calls that lead from a Functional model's one input to its one output; at most MAX_LAYERS.
bool keras_order_calls(const cJSON *config, KerasCall *calls, size_t *count, Error *error);

// Refuses a class that has no row in the table.
bool keras_check_class(const cJSON *entry, Error *error);

// The arrays that a config calls for: those that training changes come before the fixed ones.
typedef struct {
    size_t trained, fixed;
} KerasCounts;

KerasCounts keras_count_arrays(const cJSON *entry);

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
