// Walks a Keras model's config: checks that its layers form one chain, and finds the shape of its input.
#include "formats/keras.h"

static const cJSON *only_item(const cJSON *list) {
    return list && cJSON_IsArray(list) && list->child && !list->child->next ? list->child : NULL;
}

// Whether `reference`, [layer, call, output], is the first output of `entry`.
static bool refers_to(const cJSON *reference, const cJSON *entry) {
    size_t output = 0;
    return string_equal(cJSON_GetStringValue(cJSON_GetArrayItem(reference, 0)), keras_layer_name(entry)) &&
           json_size(cJSON_GetArrayItem(reference, 2), &output) && output == 0;
}

static const cJSON *keras3_reference(const cJSON *tensor) {
    return json_get(json_get(tensor, "config"), "keras_history");
}

static bool check_call_arguments(const cJSON *arguments, Error *error) {
    const cJSON *argument = NULL;
    cJSON_ArrayForEach(argument, arguments) {
        if (!cJSON_IsNull(argument) && !cJSON_IsFalse(argument))
            return FAIL(error, "is called with %s, which is not supported; save the model without it",
                        argument->string ? argument->string : "an argument");
    }
    return true;
}

static bool check_link(const cJSON *entry, const cJSON *previous, Error *error) {
    const cJSON *call = only_item(json_get(entry, "inbound_nodes"));
    bool keras3 = cJSON_IsObject(call);
    const cJSON *source = keras3 ? keras3_reference(only_item(json_get(call, "args"))) : only_item(call);
    if (!refers_to(source, previous))
        return FAIL(error, "is not fed by %s alone, so the model is not a chain; save one branch as a model of its own",
                    keras_layer_name(previous));
    return check_call_arguments(keras3 ? json_get(call, "kwargs") : cJSON_GetArrayItem(source, 3), error);
}

static bool check_chain(const cJSON *config, const cJSON *layers, Error *error) {
    const cJSON *last = layers->child;
    for (const cJSON *entry = last->next; entry; last = entry, entry = entry->next)
        if (!check_link(entry, last, error))
            return FAIL_WITHIN(error, "layer %s", keras_layer_name(entry));
    const cJSON *outputs = json_get(config, "output_layers");
    return refers_to(only_item(outputs) ? only_item(outputs) : outputs, last) ||
           FAIL(error, "its output is not that of %s alone, so it is not a chain; save a model with one output",
                keras_layer_name(last));
}

static bool read_axis(const cJSON *axis, size_t *size) {
    return !axis || cJSON_IsNull(axis) || json_size(axis, size);
}

// Only the first layer's shape counts: Keras ignores one on a later layer.
static bool read_input_shape(Model *model, const cJSON *config, const cJSON *first, Error *error) {
    const cJSON *shape = json_get(json_get(first, "config"), "batch_input_shape");
    shape = shape ? shape : json_get(json_get(first, "config"), "batch_shape");
    shape = shape ? shape : json_get(config, "build_input_shape");
    if (!cJSON_IsArray(shape))
        return true;
    int rank = cJSON_GetArraySize(shape);
    bool reads_ids = model->layer_count && model->layers[0].kind == LAYER_EMBEDDING;
    if (rank != (reads_ids ? 2 : 3))
        return FAIL(error, "its input has %d axes; rnnscope needs [batch, steps, features], or [batch, steps] of ids",
                    rank);
    return (read_axis(cJSON_GetArrayItem(shape, 1), &model->steps) &&
            read_axis(cJSON_GetArrayItem(shape, 2), &model->features)) ||
           FAIL(error, "its input shape is not made of whole numbers; save the model again");
}

bool keras_build(Model *model, const cJSON *architecture, const KerasSource *source, Error *error) {
    const cJSON *config = json_get(architecture, "config"), *entry = NULL;
    const cJSON *layers = cJSON_IsArray(config) ? config : json_get(config, "layers");
    if (!cJSON_IsArray(layers) || !layers->child)
        return FAIL(error, "its architecture (%s) lists no layers; save a Sequential or Functional model",
                    json_string(architecture, "class_name", "no class"));
    if (cJSON_GetArraySize(layers) > MAX_LAYERS)
        return FAIL(error, "has more than %d layers, the limit", MAX_LAYERS);
    cJSON_ArrayForEach(entry, layers) {
        if (!keras_check_class(entry, error))
            return FAIL_WITHIN(error, "layer %s", keras_layer_name(entry));
    }
    if (!string_equal(json_string(architecture, "class_name", NULL), "Sequential") &&
        !check_chain(config, layers, error))
        return false;
    cJSON_ArrayForEach(entry, layers) {
        if (!keras_add_layer(model, entry, source, error))
            return FAIL_WITHIN(error, "layer %s", keras_layer_name(entry));
    }
    return read_input_shape(model, config, layers->child, error);
}
