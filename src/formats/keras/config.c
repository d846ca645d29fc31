// Reads the entries of a Keras config, and lists its layers, with those inside nested models and TimeDistributed.
#include "formats/keras/keras.h"
#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <string.h>

const char *keras_class(const cJSON *entry) {
    return json_string(entry, "class_name", "a layer with no class");
}

const char *keras_name(const cJSON *entry) {
    return json_string(entry, "name", json_string(json_get(entry, "config"), "name", "unnamed"));
}

bool keras_is(const cJSON *entry, const char *class_name) {
    return string_equal(keras_class(entry), class_name);
}

bool keras_is_built_in(const cJSON *entry) {
    const char *module = json_string(entry, "module", "");
    // Keras 2 writes no module, and many a class of people's own has one of these names.
    const cJSON *config = json_get(entry, "config");
    if ((words_include(KERAS_ATTENTION, keras_class(entry)) && !json_get(config, "use_scale")) ||
        (keras_is(entry, "MultiHeadAttention") && !json_get(config, "value_dim")))
        return false;
    return !json_get(entry, "module") || string_equal(module, "keras") || string_starts(module, "keras.") ||
           string_starts(module, "tf_keras") || string_starts(module, "tensorflow.");
}

const cJSON *keras_unwrap(const cJSON *value) {
    if (!json_string(value, "class_name", NULL) && !json_string(value, "type", NULL))
        return cJSON_IsNull(value) ? NULL : value;
    const cJSON *inner[] = {json_get(value, "items"), json_get(value, "value"),
                            json_get(json_get(value, "config"), "value"), value};
    for (size_t k = 0; k < COUNT_OF(inner); k++)
        if (inner[k])
            return cJSON_IsNull(inner[k]) ? NULL : inner[k];
    return NULL;
}

const cJSON *keras_option(const cJSON *entry, const char *key) {
    return keras_unwrap(json_get(json_get(entry, "config"), key));
}

bool keras_flag(const cJSON *entry, const char *key, bool fallback) {
    const cJSON *value = json_get(json_get(entry, "config"), key);
    if (!value)
        return fallback;
    // As Python tests it.
    return cJSON_IsTrue(value) || value->valuedouble != 0 || (value->valuestring && *value->valuestring);
}

const cJSON *keras_only_item(const cJSON *list) {
    return list && cJSON_IsArray(list) && list->child && !list->child->next ? list->child : NULL;
}

char *keras_group_name(const cJSON *list, const cJSON *entry) {
    Text name = {0};
    const unsigned char *class = (const unsigned char *)keras_class(entry);
    for (const unsigned char *at = class; *at; at++) {
        bool starts_word = at > class && isupper(*at) && (islower(at[-1]) || islower(at[1]));
        text_add(&name, "%s%c", starts_word ? "_" : "", tolower(*at));
    }
    size_t earlier = 0;
    for (const cJSON *other = list->child; other && other != entry; other = other->next)
        earlier += keras_is(other, keras_class(entry));
    if (earlier)
        text_add(&name, "_%zu", earlier);
    return text_take(&name);
}

bool keras_is_model(const cJSON *entry) {
    return words_include(KERAS_MODEL, keras_class(entry));
}

const cJSON *keras_entries(const cJSON *model) {
    const cJSON *config = json_get(model, "config"),
                *entries = cJSON_IsArray(config) ? config : json_get(config, "layers");
    return keras_is_model(model) && cJSON_IsArray(entries) && entries->child ? entries : NULL;
}

const char *keras_operation(const cJSON *entry) {
    const cJSON *config = json_get(entry, "config");
    if (words_include("TFOpLambda SlicingOpLambda", keras_class(entry))) {
        const char *function = json_string(config, "function", ""), *dot = strrchr(function, '.');
        return dot ? dot + 1 : function;
    }
    // An .h5 has no modules. Some names are both a layer's and an operation's, and only the layer has `trainable`.
    bool is_operation = json_get(entry, "module")
                            ? string_starts(json_string(entry, "module", ""), "keras.src.ops")
                            : json_get(cJSON_GetArrayItem(json_get(entry, "inbound_nodes"), 0), "args") &&
                                  !json_get(config, "trainable") && keras_knows_operation(keras_class(entry));
    return is_operation ? keras_class(entry) : NULL;
}

static bool is_same_layer(const KerasLayer *a, const KerasLayer *b) {
    const cJSON *id = json_get(a->entry, "shared_object_id");
    return string_equal(keras_name(a->entry), keras_name(b->entry)) &&
           cJSON_Compare(id, json_get(b->entry, "shared_object_id"), true);
}

static bool append_layer(KerasLayers *list, KerasLayer layer, Error *error) {
    if (list->count == MOST_ENTRIES)
        return FAIL(error, "makes more than %d layers, the limit; save a part of the model", MAX_LAYERS);
    // Two nested models may each have a layer of one name.
    bool taken = false;
    layer.same_as = list->count;
    for (size_t k = list->count; k-- > 0;) {
        taken = taken || string_equal(list->layers[k].name, layer.name);
        layer.same_as = is_same_layer(&list->layers[k], &layer) ? k : layer.same_as;
    }
    layer.name = taken ? string_format("%s/%s", keras_name(layer.outermost), layer.name) : string_copy(layer.name);
    layer.group = string_copy(layer.group);
    APPEND(list->layers, list->count, layer);
    return true;
}

static bool list_model(KerasLayers *list, const KerasLayer *model, int depth, Error *error);

// `layer` borrows its strings.
static bool list_layer(KerasLayers *list, KerasLayer layer, int depth, Error *error) {
    if (depth > MAX_NESTED_MODELS)
        return FAIL(error, "is nested more than %d deep, the limit; save its layers as one Sequential model",
                    MAX_NESTED_MODELS);
    list->has_keras3_input = list->has_keras3_input || keras_option(layer.entry, "batch_shape");
    if (keras_is(layer.entry, "InputLayer"))
        return true;
    if (keras_is_model(layer.entry))
        return list_model(list, &layer, depth, error);
    if (!keras_is(layer.entry, "TimeDistributed") || !keras_is_built_in(layer.entry))
        return append_layer(list, layer, error);
    layer.wrapper = layer.entry;
    layer.entry = keras_option(layer.entry, "layer");
    layer.group = string_format("%s/layer", layer.group);
    bool ok = list_layer(list, layer, depth + 1, error);
    free(layer.group);
    return ok;
}

static bool list_model(KerasLayers *list, const KerasLayer *model, int depth, Error *error) {
    const cJSON *entries = keras_entries(model->entry);
    if (!entries)
        return FAIL(error,
                    "its architecture (%s) is not a list of layers; put the same layers in a Sequential or Functional "
                    "model and save that, or open the folder that model.export() writes",
                    json_string(model->entry, "class_name", "no class"));
    if (cJSON_GetArraySize(entries) > MOST_ENTRIES)
        return FAIL(error, "has more than %d layers, the limit; save a part of the model", MAX_LAYERS);
    bool ok = true;
    for (const cJSON *entry = entries->child; ok && entry; entry = entry->next) {
        char *name = keras_group_name(entries, entry);
        KerasLayer layer = {
            .entry = entry,
            .name = (char *)keras_name(entry),
            .group = string_format("%s/layers/%s", model->group, name),
            .outermost = depth ? model->outermost : entry,
            .wrapper = model->wrapper,
        };
        ok = list_layer(list, layer, depth + 1, error) || FAIL_WITHIN(error, "layer %s", layer.name);
        free(layer.group);
        free(name);
    }
    return ok;
}

// No way out of an unknown layer helps a model that has nothing to study. A custom class may hold a recurrent layer.
static bool check_classes(const KerasLayers *list, Error *error) {
    bool has_rnn = false;
    for (size_t k = 0; k < list->count; k++)
        has_rnn = has_rnn || words_include(KERAS_RECURRENT " Bidirectional", keras_class(list->layers[k].entry));
    for (size_t k = 0; k < list->count; k++) {
        const KerasLayer *layer = &list->layers[k];
        if (keras_check_class(layer->entry, error))
            continue;
        if (!has_rnn)
            FAIL(error,
                 "%s is not supported, and no other layer is recurrent; rnnscope opens models with "
                 "an LSTM, a GRU or a simple RNN of Keras's own",
                 keras_class(layer->entry));
        return FAIL_WITHIN(error, "layer %s", layer->name);
    }
    return true;
}

bool keras_list_layers(const cJSON *architecture, KerasLayers *list, Error *error) {
    *list = (KerasLayers){0};
    char root[] = "";
    return list_model(list, &(KerasLayer){.entry = architecture, .group = root}, 0, error) &&
           check_classes(list, error);
}

void keras_layers_free(KerasLayers *list) {
    for (size_t k = 0; k < list->count; k++) {
        KerasLayer *layer = &list->layers[k];
        for (size_t a = 0; a < layer->array_count; a++)
            array_free(&layer->arrays[a]);
        free(layer->arrays);
        free(layer->name);
        free(layer->group);
    }
    free(list->layers);
}
