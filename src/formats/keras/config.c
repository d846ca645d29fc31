// Reads the entries of a Keras config, and flattens nested models and TimeDistributed into one list of layers.
#include "formats/keras/keras.h"
#include "rnnscope/base/memory.h"

#include <ctype.h>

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
    return !json_get(entry, "module") || string_equal(module, "keras") || string_starts(module, "keras.") ||
           string_starts(module, "tf_keras") || string_starts(module, "tensorflow.");
}

const cJSON *keras_unwrap(const cJSON *value) {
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

static bool is_model(const cJSON *entry) {
    return keras_is(entry, "Sequential") || keras_is(entry, "Functional") || keras_is(entry, "Model");
}

// Only a shape ahead of every layer counts: Keras ignores a later one.
static void note_input_shape(KerasChain *chain, const cJSON *entry) {
    static const char *const keys[] = {"batch_shape", "batch_input_shape"};
    for (size_t k = 0; k < COUNT_OF(keys) && !chain->count && !chain->input_shape; k++)
        chain->input_shape = keras_option(entry, keys[k]);
    chain->has_keras3_input = chain->has_keras3_input || keras_option(entry, keys[0]);
}

static bool append_layer(KerasChain *chain, KerasLayer layer, Error *error) {
    if (chain->count == MAX_LAYERS)
        return FAIL(error, "makes more than %d layers, the limit; save a part of the model", MAX_LAYERS);
    // Two nested models may each have a layer of one name.
    bool taken = false;
    for (size_t k = 0; k < chain->count; k++)
        taken = taken || string_equal(chain->layers[k].name, layer.name);
    layer.name = taken ? string_format("%s/%s", keras_name(layer.outermost), layer.name) : string_copy(layer.name);
    layer.group = string_copy(layer.group);
    APPEND(chain->layers, chain->count, layer);
    return true;
}

static bool flatten_model(KerasChain *chain, const KerasLayer *model, int depth, Error *error);

// `layer` borrows its strings.
static bool flatten_layer(KerasChain *chain, KerasLayer layer, int depth, Error *error) {
    if (depth > MAX_NESTED_MODELS)
        return FAIL(error, "is nested more than %d deep, the limit; save its layers as one Sequential model",
                    MAX_NESTED_MODELS);
    if (!layer.per_step)
        note_input_shape(chain, layer.entry);
    if (keras_is(layer.entry, "InputLayer"))
        return true;
    if (is_model(layer.entry))
        return flatten_model(chain, &layer, depth, error);
    if (!keras_is(layer.entry, "TimeDistributed") || !keras_is_built_in(layer.entry))
        return keras_check_class(layer.entry, error) && append_layer(chain, layer, error);
    layer.entry = keras_option(layer.entry, "layer");
    layer.group = string_format("%s/layer", layer.group);
    layer.per_step = true;
    bool ok = flatten_layer(chain, layer, depth + 1, error);
    free(layer.group);
    return ok;
}

static bool list_calls(const cJSON *model, const cJSON *entries, KerasCall *calls, size_t *count, Error *error) {
    if (!is_model(model) || !cJSON_IsArray(entries) || !entries->child)
        return FAIL(error,
                    "its architecture (%s) is not a list of layers; put the same layers in a Sequential or Functional "
                    "model and save that",
                    json_string(model, "class_name", "no class"));
    if (cJSON_GetArraySize(entries) > MAX_LAYERS)
        return FAIL(error, "has more than %d layers, the limit; save a part of the model", MAX_LAYERS);
    if (!keras_is(model, "Sequential"))
        return keras_order_calls(json_get(model, "config"), calls, count, error);
    for (const cJSON *entry = entries->child; entry; entry = entry->next) {
        if (keras_flag(entry, "return_state", false))
            return FAIL(error, "layer %s: return_state is not supported here; save the model without it",
                        keras_name(entry));
        calls[(*count)++] = (KerasCall){entry};
    }
    return true;
}

static bool flatten_model(KerasChain *chain, const KerasLayer *model, int depth, Error *error) {
    const cJSON *config = json_get(model->entry, "config");
    const cJSON *entries = cJSON_IsArray(config) ? config : json_get(config, "layers");
    KerasCall *calls = NEW(KerasCall, MAX_LAYERS);
    size_t count = 0;
    bool ok = list_calls(model->entry, entries, calls, &count, error);
    for (size_t k = 0; ok && k < count; k++) {
        const cJSON *entry = calls[k].entry;
        char *name = keras_group_name(entries, entry);
        KerasLayer layer = {
            .entry = entry,
            .name = (char *)keras_name(entry),
            .group = string_format("%s/layers/%s", model->group, name),
            .outermost = depth ? model->outermost : entry,
            .per_step = model->per_step,
            .is_given_mask = calls[k].is_given_mask || (model->is_given_mask && k == 1),
            .gives_state = calls[k].gives_state,
        };
        ok = flatten_layer(chain, layer, depth + 1, error) || FAIL_WITHIN(error, "layer %s", layer.name);
        free(layer.group);
        free(name);
    }
    free(calls);
    return ok;
}

bool keras_flatten(const cJSON *architecture, KerasChain *chain, Error *error) {
    *chain = (KerasChain){0};
    char root[] = "";
    if (!flatten_model(chain, &(KerasLayer){.entry = architecture, .group = root}, 0, error))
        return false;
    if (!chain->input_shape)
        chain->input_shape = keras_option(architecture, "build_input_shape");
    return true;
}

void keras_chain_free(KerasChain *chain) {
    for (size_t k = 0; k < chain->count; k++) {
        KerasLayer *layer = &chain->layers[k];
        for (size_t a = 0; a < layer->array_count; a++)
            array_free(&layer->arrays[a]);
        free(layer->arrays);
        free(layer->name);
        free(layer->group);
    }
    free(chain->layers);
}
