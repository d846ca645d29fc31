// Reads a Keras layer's options. One of the wrong type is refused rather than taken for its default.
#include "formats/keras/import.h"
#include "rnnscope/base/memory.h"

#include <math.h>

const char *option_key(const cJSON *entry, const char *key, const char *old_key) {
    return json_get(json_get(entry, "config"), old_key) ? old_key : key;
}

bool option_number(const cJSON *entry, const char *key, double *number, Error *error) {
    const cJSON *value = keras_option(entry, key);
    if (value && !cJSON_IsNumber(value))
        return FAIL(error, "its %s is not one number; save the model with a plain number there", key);
    *number = value ? value->valuedouble : *number;
    return true;
}

bool option_size(const cJSON *entry, const char *key, size_t *size, Error *error) {
    const cJSON *value = keras_option(entry, key);
    return !value || (json_size(keras_only_item(value) ? value->child : value, size) && *size) ||
           FAIL(error, "its %s is not one whole number from 1 up; save the model again", key);
}

bool read_pair(const cJSON *value, size_t *first, size_t *second) {
    bool is_pair = cJSON_IsArray(value) && cJSON_GetArraySize(value) == 2;
    return json_size(is_pair ? value->child : value, first) && json_size(is_pair ? value->child->next : value, second);
}

bool option_ends(const cJSON *entry, const char *key, size_t *before, size_t *after, Error *error) {
    return read_pair(keras_option(entry, key), before, after) ||
           FAIL(error, "its %s is not one or two whole numbers; save the model again", key);
}

bool has_bias(const cJSON *entry) {
    return keras_flag(entry, option_key(entry, "use_bias", "bias"), true);
}

size_t axis_in(const Import *import, const cJSON *axis, size_t rank) {
    double number = cJSON_GetNumberValue(keras_only_item(axis) ? axis->child : axis);
    double index = number < 0 ? (double)rank + number : number - 1 + (double)import->per_step;
    return number != 0 && index >= (double)import->per_step && index < (double)rank ? (size_t)index : NOT_FOUND;
}

bool check_feature_axis(const Import *import, const cJSON *entry, Error *error) {
    const cJSON *value = keras_option(entry, "axis");
    return !value || (cJSON_IsArray(value) && !value->child) ||
           axis_in(import, value, import->flow.rank) == import->flow.rank - 1 ||
           FAIL(error, "its axis is not that of the features alone, which is not supported; use axis=-1");
}

bool check_channels_last(const cJSON *entry, Error *error) {
    const cJSON *format = keras_option(entry, "data_format");
    return !format || string_equal(cJSON_GetStringValue(format), "channels_last") ||
           FAIL(error, "its data_format is not supported; use channels_last");
}

bool activation_of_name(const Import *import, const char *name, Activation *activation) {
    static const char *const aliases[][2] = {
        {"swish", "silu"}, {"softmax_v2", "softmax"}, {"log_softmax_v2", "log_softmax"}};
    if (!activation_named(words_look_up(aliases, COUNT_OF(aliases), name, name), activation))
        return false;
    if (activation->kind == ACTIVATION_HARD_SIGMOID && import->writer.release >= KERAS_RELEASE(3, 0))
        activation->alpha = 1.0F / 6;
    if (activation->kind == ACTIVATION_LEAKY_RELU)
        activation->alpha = 0.2F;
    return true;
}

static bool read_relu(const cJSON *entry, Activation *activation, Error *error) {
    double ceiling = INFINITY, slope = 0, threshold = 0;
    if (!option_number(entry, "max_value", &ceiling, error) || !option_number(entry, "negative_slope", &slope, error) ||
        !option_number(entry, "threshold", &threshold, error))
        return false;
    bool is_capped = ceiling != INFINITY;
    if (threshold != 0 || (is_capped && (ceiling != 6 || slope != 0)))
        return FAIL(error, "a ReLU with this %s is not supported; use a plain or leaky one, or max_value=6 alone",
                    threshold != 0 ? "threshold" : "max_value");
    *activation = (Activation){is_capped    ? ACTIVATION_RELU6
                               : slope != 0 ? ACTIVATION_LEAKY_RELU
                                            : ACTIVATION_RELU,
                               (float)slope};
    return true;
}

static bool refuse_activation(const char *key, const char *name, Error *error) {
    return FAIL(error, "its %s %s is not supported; use one of Keras's usual activations, such as relu or tanh", key,
                name);
}

bool activation_of_layer(const Import *import, const cJSON *entry, Activation *activation, Error *error) {
    if (keras_is(entry, "Activation")) {
        *activation = (Activation){ACTIVATION_LINEAR};
        return option_activation(import, entry, "activation", activation, error);
    }
    if (keras_is(entry, "ReLU"))
        return read_relu(entry, activation, error);
    if (keras_is(entry, "Softmax")) {
        *activation = (Activation){ACTIVATION_SOFTMAX};
        return check_feature_axis(import, entry, error);
    }
    bool is_elu = keras_is(entry, "ELU");
    if (!is_elu && !keras_is(entry, "LeakyReLU"))
        return refuse_activation("activation", keras_class(entry), error);
    double alpha = is_elu ? 1 : 0.3;
    bool ok = option_number(entry, option_key(entry, "negative_slope", "alpha"), &alpha, error);
    *activation = (Activation){is_elu ? ACTIVATION_ELU : ACTIVATION_LEAKY_RELU, (float)alpha};
    return ok;
}

// The value is a name, None, a serialised function or a layer.
bool option_activation(const Import *import, const cJSON *entry, const char *key, Activation *activation,
                       Error *error) {
    const cJSON *value = json_get(json_get(entry, "config"), key);
    if (!value)
        return true;
    const char *name = cJSON_IsNull(value)     ? "linear"
                       : cJSON_IsString(value) ? value->valuestring
                                               : json_string(value, "config", NULL);
    if (!keras_is_built_in(value))
        return refuse_activation(key, name ? name : keras_class(value), error);
    if (!name)
        return activation_of_layer(import, value, activation, error);
    return activation_of_name(import, name, activation) || refuse_activation(key, name, error);
}
