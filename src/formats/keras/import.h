// What the functions that turn Keras layers into ours share.
#pragma once

#include "formats/keras/keras.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/model/graph.h"

// A mask is named by a value that carries it, or is one of these.
#define NO_MASK ((size_t)0)
#define UNKNOWN_MASK SIZE_MAX    // one that our layers cannot make
#define FULL_MASK (SIZE_MAX - 1) // of every step

// A Keras tensor, and how one of our values holds it.
typedef struct {
    size_t value;
    size_t rank, sizes[MAX_RANK]; // without the batch; 0 where unknown
    bool in_steps;                // the value has a row for each index of the first axis; else it is one vector
    size_t mask;                  // Keras's
    size_t carried;               // the value's own, which need only be Keras's where a layer heeds it
    // A tensor of truth values has no value. It is `mask` where any of a step's features is true, and `mask_of_all`
    // where all are.
    bool is_mask;
    size_t mask_of_all;
} Flow;

typedef struct {
    Flow *items;
    size_t count;
} Flows;

// One leaf of a call's arguments: a list that holds tensors is spread out.
typedef struct {
    const char *key; // NULL for one given by position
    bool is_tensor;
    Flow flow;
    const cJSON *constant;
} Argument;

typedef struct {
    MaskRule rule;
    size_t first, second, joined;
} JoinedMask;

// What lasts from one call of a layer to the next.
typedef struct {
    size_t calls;
    size_t first_value, last_value; // that its first call added
} LayerUse;

typedef struct {
    Model *model;
    KerasWriter writer;
    const KerasLayers *list;
    LayerUse *uses;                 // for each of `list`
    bool has_two_ends;              // one input and one output, so it may be a chain
    bool has_shapes;                // its inputs state theirs
    bool is_read[MAX_LAYERS + 1];   // for the value of an input: its shape is settled
    bool lost_mask[MAX_LAYERS + 1]; // for a value: its tensor has none any more
    JoinedMask *joined;
    size_t joined_count;
    size_t calls;

    // The call in hand.
    const KerasLayer *layer;
    const cJSON *entry;
    const char *name;
    size_t per_step;     // the TimeDistributed wrappers around it
    Argument *arguments; // the first is what it reads
    size_t argument_count;
    bool is_given_mask;
    size_t arrays_taken;
    Flow flow;    // what it reads, and in the end its first output
    Flows others; // its other outputs
} Import;

// flow.c
size_t flow_features(const Flow *flow); // the size of the last axis
size_t flow_width(const Flow *flow);    // of the value's rows
size_t sizes_product(const size_t *sizes, size_t count);
// Whether it is an input that nothing has read, whose shape may still be chosen.
bool flow_is_unread(const Import *import, const Flow *flow);
// Has a value hold the tensor in steps, or as one vector.
void flow_arrange(Import *import, Flow *flow, bool in_steps);
// The same, so that no row cuts across the last axis.
void flow_arrange_rows(Import *import, Flow *flow);
// Adds a layer that reads the flow, which then stands for its output. It has the name of the call, followed by `part`.
Layer *flow_add(Import *import, Flow *flow, LayerKind kind, const char *part);
// The same, for a layer that is no part of the Keras model.
Layer *flow_add_implicit(Import *import, Flow *flow, LayerKind kind, const char *part);
Layer *import_add(Import *import, LayerKind kind);
void import_give(Import *import, Flow output);
void layer_add_source(Layer *layer, size_t value);
// A layer of fixed numbers.
bool flow_constant(Import *import, size_t rows, size_t columns, Flow *flow, float **values, Error *error);

// masks.c
// Has the flow's value carry this mask.
bool flow_carry(Import *import, Flow *flow, size_t mask, Error *error);
// Puts a number in the place of the steps that this mask hides.
bool flow_fill_masked(Import *import, Flow *flow, size_t mask, float number, Error *error);
size_t join_masks(Import *import, MaskRule rule, size_t first, size_t second);
// The mask that a tensor is, when it is passed as one.
size_t flow_as_mask(Import *import, Flow flow);
bool add_not_equal(Import *import, Error *error);
bool add_logic(Import *import, Error *error);
bool add_truth_reduction(Import *import, Error *error);
bool add_truth_like(Import *import, Error *error);
bool add_broadcast(Import *import, Error *error);
bool concatenate_masks(Import *import, Error *error);

// options.c. Each reader leaves its result as it is when the config lacks the key. `old_key` is Keras 1's.
const char *option_key(const cJSON *entry, const char *key, const char *old_key);
bool option_number(const cJSON *entry, const char *key, double *number, Error *error);
// From 1 up, alone or in a list of one.
bool option_size(const cJSON *entry, const char *key, size_t *size, Error *error);
// How much a padding or a cropping is at each end.
bool option_ends(const cJSON *entry, const char *key, size_t *before, size_t *after, Error *error);
// Two whole numbers, or one for both.
bool read_pair(const cJSON *value, size_t *first, size_t *second);
bool option_activation(const Import *import, const cJSON *entry, const char *key, Activation *activation, Error *error);
bool activation_of_name(const Import *import, const char *name, Activation *activation);
// The function of a ReLU, LeakyReLU, ELU, Softmax or Activation layer.
bool activation_of_layer(const Import *import, const cJSON *entry, Activation *activation, Error *error);
// Which of a flow's sizes a Keras axis means; NOT_FOUND for the batch, or for no one axis.
size_t axis_in(const Import *import, const cJSON *axis, size_t rank);
bool check_feature_axis(const Import *import, const cJSON *entry, Error *error);
bool check_channels_last(const cJSON *entry, Error *error);
bool has_bias(const cJSON *entry);

// classes.c
// Turns the call in hand into layers.
bool import_call(Import *import, Error *error);
// The argument at this position, or else under one of these keys; NULL if there is none, or it is None.
Argument *call_argument(const Import *import, size_t position, const char *keys);
// A constant under one of these keys, in the call or else in the config.
const cJSON *call_option(const Import *import, const char *keys);
bool call_flag(const Import *import, const char *keys);
// The tensors that are given by position, or as `inputs`, are the first so many arguments.
size_t call_operands(const Import *import);

// layers.c
const Array *take_array(Import *import, Error *error);
bool take_tensor(Import *import, Tensor *tensor, Error *error);
// An array of any rank, as a matrix of this many rows.
bool take_matrix(Import *import, size_t rows, Tensor *tensor, Error *error);
// Checks a kernel against the width that the config gives under `key`, and makes that the width that flows on.
bool check_kernel(Import *import, const cJSON *entry, const char *key, const Tensor *kernel, size_t gates,
                  Error *error);
// For a layer that works across the last axis, which must then be all of a row.
bool check_whole_rows(const Import *import, Error *error);
bool follow_with_activation(Import *import, Activation activation, Error *error);
bool add_embedding(Import *import, Error *error);
bool add_dense(Import *import, Error *error);
bool add_activation(Import *import, Error *error);
bool add_function(Import *import, Error *error);
bool add_masking(Import *import, Error *error);
bool add_identity(Import *import, Error *error);
bool add_cast(Import *import, Error *error);

// recurrent.c
bool add_recurrent(Import *import, Error *error);
bool add_bidirectional(Import *import, Error *error);
const cJSON *backward_of(const cJSON *bidirectional);
KerasCounts count_recurrent(const cJSON *entry);
KerasCounts count_bidirectional(const cJSON *entry);

// norms.c
bool add_batch_norm(Import *import, Error *error);
bool add_layer_norm(Import *import, Error *error);
bool add_normalization(Import *import, Error *error);
bool add_rescaling(Import *import, Error *error);
KerasCounts count_batch_norm(const cJSON *entry);
KerasCounts count_layer_norm(const cJSON *entry);
KerasCounts count_normalization(const cJSON *entry);

// windows.c
bool add_convolution(Import *import, Error *error);
bool add_pooling(Import *import, Error *error);
bool add_global_pooling(Import *import, Error *error);
bool add_padding(Import *import, Error *error);

bool add_flatten(Import *import, Error *error);
bool add_repeat(Import *import, Error *error);
bool add_reshape(Import *import, Error *error);
bool add_expand_dims(Import *import, Error *error);
bool add_squeeze(Import *import, Error *error);
bool add_permute(Import *import, Error *error);
bool add_reduction(Import *import, Error *error);

// slices.c
void flow_select_features(Import *import, Flow *flow, Indices indices, const char *part);
bool add_slice(Import *import, Error *error);
bool add_cropping(Import *import, Error *error);
bool add_split(Import *import, Error *error);

// merges.c
bool add_merge(Import *import, Error *error);
bool add_arithmetic(Import *import, Error *error);
bool add_negative(Import *import, Error *error);
bool add_power(Import *import, Error *error);
bool add_prelu(Import *import, Error *error);
bool add_concatenate(Import *import, Error *error);
bool add_stack_of_vectors(Import *import, Error *error);
bool add_dot(Import *import, Error *error);
bool add_matmul(Import *import, Error *error);

// attention.c
bool add_attention(Import *import, Error *error);
bool add_multi_head(Import *import, Error *error);
KerasCounts count_attention(const cJSON *entry);
KerasCounts count_multi_head(const cJSON *entry);
