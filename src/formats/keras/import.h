// What the functions that turn Keras layers into ours share.
#pragma once

#include "formats/keras/keras.h"

// What flows into the next layer, as Keras sees it.
typedef enum {
    FORM_RAW,      // the model's input, while it is not [steps, features]
    FORM_SEQUENCE, //
    FORM_VECTOR,   //
    FORM_ONE_ROW,  // [1, width], which we keep as a vector
    FORM_FOLDED,   // a vector that a Reshape has cut into rows, which we keep flat
} InputForm;

typedef enum { MASK_NONE, MASK_ACTIVE, MASK_STALE } MaskState; // stale: Keras has dropped it, and our layers have not

typedef struct {
    Model *model;
    KerasWriter writer;
    InputForm form;
    MaskState mask;
    size_t steps, width; // 0 when unknown. Of a raw input: its first axis, and the product of the others
    size_t input_axes;   // without the batch; 0 when unknown
    const KerasLayer *layer;
    const cJSON *entry; // the layer's
    size_t arrays_taken;
} Import;

// options.c. Each reader leaves its result as it is when the config lacks the key. `old_key` is Keras 1's.
const char *option_key(const cJSON *entry, const char *key, const char *old_key);
bool option_number(const cJSON *entry, const char *key, double *number, Error *error);
// From 1 up, alone or in a list of one.
bool option_size(const cJSON *entry, const char *key, size_t *size, Error *error);
bool option_activation(const Import *import, const cJSON *entry, const char *key, Activation *activation, Error *error);
// The function of a ReLU, LeakyReLU, ELU, Softmax or Activation layer.
bool activation_of_layer(const Import *import, const cJSON *entry, Activation *activation, Error *error);
bool check_feature_axis(const Import *import, const cJSON *entry, Error *error);
bool has_bias(const cJSON *entry);

// layers.c
Layer *import_add(Import *import, LayerKind kind);
const Array *take_array(Import *import, Error *error);
bool take_tensor(Import *import, Tensor *tensor, Error *error);
// Checks a kernel against the width that the config gives under `key`, and makes that the width that flows on.
bool check_kernel(Import *import, const cJSON *entry, const char *key, const Tensor *kernel, size_t gates,
                  Error *error);
// For a layer that would heed a mask.
void drop_stale_mask(Import *import);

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

// steps.c
bool add_convolution(Import *import, Error *error);
bool add_pooling(Import *import, Error *error);
bool add_global_pooling(Import *import, Error *error);
bool add_flatten(Import *import, Error *error);
bool add_repeat(Import *import, Error *error);
bool add_reshape(Import *import, Error *error);
// Says what the model reads.
void start_sequence(Import *import, size_t steps, size_t features);
// Records that the steps have become one vector.
void end_sequence(Import *import, size_t width);
