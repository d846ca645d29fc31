// Every key that a config may have, in Keras 1, 2 and 3. A key is read, is harmless, or is refused by its name.
#include "formats/keras/keras.h"
#include "rnnscope/base/memory.h"

#include <string.h>

#define CELLS "LSTM GRU SimpleRNN CuDNNLSTM CuDNNGRU LSTMCell GRUCell SimpleRNNCell"

// A harmless key matters only to training or to speed, or repeats what the weights say.
static const KnownOptions known_keys[] = {
    {KERAS_MODEL, "layers input_layers output_layers build_input_shape", ""},
    {"InputLayer", "", "sparse ragged optional type_spec"},
    {"TimeDistributed", "layer", ""},
    {"Bidirectional", "layer backward_layer merge_mode", ""},
    {KERAS_RECURRENT, "return_sequences return_state go_backwards stateful unroll zero_output_for_mask", "use_cudnn"},
    // TF.js repeats the cell's options.
    {"RNN", "cell",
     "cells units activation recurrent_activation use_bias unit_forget_bias dropout recurrent_dropout implementation "
     "reset_after"},
    {"StackedRNNCells", "cells", ""},
    {CELLS, "units output_dim activation recurrent_activation inner_activation use_bias consume_less",
     "unit_forget_bias dropout recurrent_dropout dropout_W dropout_U implementation enable_caching_device"},
    {"GRU GRUCell CuDNNGRU", "reset_after", ""},
    {"Embedding", "output_dim mask_zero", "dropout"},
    {"Masking", "mask_value", ""},
    {KERAS_DENSE, "units output_dim activation use_bias bias", ""},
    {KERAS_CONVOLUTION,
     "filters nb_filter kernel_size filter_length strides subsample_length dilation_rate atrous_rate groups padding "
     "border_mode data_format activation use_bias bias",
     "rank"},
    // Keras merges an adapter into the kernel as it saves; in an .h5 it does not, and the arrays are then too many.
    {"Embedding Dense Conv1D Conv2D", "quantization_config", "lora_rank lora_alpha"},
    {"Activation", "activation", ""},
    {"Softmax", "axis", ""},
    {"ReLU", "max_value negative_slope threshold", ""},
    {"LeakyReLU", "negative_slope alpha", ""},
    {"ELU", "alpha", ""},
    {KERAS_POOLING, "pool_size pool_length strides stride padding border_mode data_format", ""},
    {KERAS_GLOBAL_POOLING, "keepdims data_format", ""},
    {KERAS_BATCH_NORM, "axis epsilon center scale",
     "momentum synchronized fused virtual_batch_size adjustment renorm_clipping renorm_momentum"},
    {"LayerNormalization", "axis epsilon center scale", ""},
    {"Normalization", "axis mean variance invert", ""},
    {"Rescaling", "scale offset", ""},
    {"Flatten", "data_format", ""},
    {"Reshape", "target_shape", ""},
    {"RepeatVector", "n", ""},
    {"Permute", "dims", ""},
    {"Cropping1D", "cropping", ""},
    {"ZeroPadding1D", "padding data_format", ""},
    {"PReLU", "", "shared_axes"},
    {KERAS_MERGE, "", ""},
    {"Concatenate", "axis", ""},
    {"Dot", "axes normalize", ""},
    {KERAS_ATTENTION, "use_scale causal score_mode", "dropout"},
    {"MultiHeadAttention", "num_heads key_dim value_dim use_bias output_shape attention_axes dropout",
     "query_shape key_shape value_shape flash_attention"},
    {KERAS_IDENTITY, "", "rate p noise_shape stddev sigma l1 l2 data_format dim_ordering force_generator rng_type"},
    {"DTypePolicy FloatDTypePolicy Policy PolicyV1", "", "loss_scale"},
};

static const char READ_EVERYWHERE[] = "name trainable dtype batch_shape batch_input_shape";
static const char HARMLESS_EVERYWHERE[] =
    "input_dtype input_dim input_length input_shape batch_size dynamic autocast seed init custom_name cache_enabled";
static const char *const harmless_endings[] = {"_initializer", "_init", "_regularizer", "_constraint"};

// Options that change the result unless they are off.
static const struct {
    const char *classes, *keys, *way_out;
} refused_keys[] = {
    {KERAS_RECURRENT, "time_major", "load the weights into the same model without it"},
    {KERAS_RECURRENT " Bidirectional", "num_constants", "save a model that calls it without constants"},
    // Keras 1's other modes take their statistics from the input.
    {KERAS_BATCH_NORM, "mode renorm", "train it without that option"},
    {"LayerNormalization", "rms_scaling", "train it without that option"},
    {"MultiHeadAttention", "use_gate sliding_window", "train it without that option"},
};

// The keys under which a config holds other entries, alone or in a list.
static const char NESTED[] = "layers layer backward_layer cell cells activation recurrent_activation dtype";

// An entry of a class that has no row, such as a function, is judged where it is used.
static bool is_known(const cJSON *entry, const char *key) {
    for (size_t k = 0; k < COUNT_OF(harmless_endings); k++)
        if (string_ends(key, harmless_endings[k]))
            return true;
    return option_is_known(known_keys, COUNT_OF(known_keys), keras_class(entry), key) || !keras_is_built_in(entry) ||
           words_include(READ_EVERYWHERE, key) || words_include(HARMLESS_EVERYWHERE, key);
}

static bool check_key(const cJSON *entry, const cJSON *option, Error *error) {
    const char *key = option->string;
    for (size_t k = 0; k < COUNT_OF(refused_keys); k++)
        if (words_include(refused_keys[k].classes, keras_class(entry)) && words_include(refused_keys[k].keys, key))
            return !keras_flag(entry, key, false) ||
                   FAIL(error, "%s is not supported; %s", key, refused_keys[k].way_out);
    // Keras writes None for an option that is not in use.
    return cJSON_IsNull(option) || is_known(entry, key) ||
           FAIL(error,
                "rnnscope does not know the option '%.60s' of %s; if the outputs do not depend on it, take it out of "
                "model.to_json() and give that as --architecture",
                key, keras_class(entry));
}

// A dtype is a name, or a policy that holds one.
static bool check_precision(const cJSON *entry, Strings *assumptions, Error *error) {
    const cJSON *dtype = keras_option(entry, "dtype"), *policy = json_get(dtype, "config");
    const char *name = cJSON_IsString(dtype) ? dtype->valuestring : json_string(policy, "name", "");
    if (strstr(name, "_from_") || json_get(policy, "mode") || keras_option(entry, "quantization_config"))
        return FAIL(error, "quantised weights are not supported; save the model before model.quantize()");
    if ((string_ends(name, "float16") || string_ends(name, "float64")) &&
        !words_include("InputLayer " KERAS_MODEL, keras_class(entry)))
        strings_add_once(assumptions, "layers of dtype %s are computed in float32", name);
    return true;
}

// `layers` says whether the entries are a model's, which an error names.
static bool check_nested(const cJSON *value, bool layers, Strings *assumptions, Error *error) {
    if (!cJSON_IsArray(value))
        return keras_check_keys(value, assumptions, error);
    for (const cJSON *entry = value->child; entry; entry = entry->next)
        if (!keras_check_keys(entry, assumptions, error))
            return layers && FAIL_WITHIN(error, "layer %s", keras_name(entry));
    return true;
}

bool keras_check_keys(const cJSON *entry, Strings *assumptions, Error *error) {
    const cJSON *config = json_get(entry, "config");
    if (!cJSON_IsObject(config))
        return !cJSON_IsArray(config) || check_nested(config, true, assumptions, error);
    if (keras_operation(entry)) // whose keys are the arguments of its call
        return true;
    if (!check_precision(entry, assumptions, error))
        return false;
    for (const cJSON *option = config->child; option; option = option->next)
        if (!check_key(entry, option, error) ||
            (words_include(NESTED, option->string) &&
             !check_nested(keras_unwrap(option), string_equal(option->string, "layers"), assumptions, error)))
            return false;
    return true;
}
