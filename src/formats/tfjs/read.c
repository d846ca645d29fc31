// A TF.js layers model: Keras's architecture, with weights that go by name.
#include "formats/keras/keras.h"
#include "formats/readers.h"
#include "formats/tfjs/manifest.h"
#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <string.h>

bool is_tfjs(const Blob *blob) {
    Error ignored;
    bool may_be = blob->size && (blob->bytes[0] == '{' || blob->bytes[0] == 0xef || isspace(blob->bytes[0]));
    cJSON *root =
        may_be && blob->size <= MAX_JSON_BYTES ? json_parse((const char *)blob->bytes, blob->size, &ignored) : NULL;
    bool found = json_get(root, "modelTopology") != NULL;
    cJSON_Delete(root);
    return found;
}

static bool has_part(const Strings *parts, const char *prefix, const char *name) {
    for (size_t k = 0; k + 1 < parts->count; k++)
        if (string_starts(parts->items[k], prefix) && (!name || string_equal(parts->items[k] + strlen(prefix), name)))
            return true;
    return false;
}

// How surely a weight of this name is the layer's `attribute`; 0 if it is not. Writers put various scopes around the
// layer's name, and may leave out a wrapper's name or the wrapped layer's.
static int rate_name(const Strings *parts, const KerasLayer *layer, const char *attribute) {
    static const char *const projections[][2] = {
        {"_query", "query"}, {"_key", "key"}, {"_value", "value"}, {"_output", "attention_output"}};
    if (!parts->count || !string_equal(parts->items[parts->count - 1], path_name(attribute)))
        return 0;
    for (size_t k = 0; k < COUNT_OF(projections); k++)
        if (string_starts(attribute, projections[k][0]) && !has_part(parts, "", projections[k][1]))
            return 0;
    int rating = has_part(parts, "", keras_name(layer->entry)) ? 4 : 0;
    if (keras_is(layer->entry, "Bidirectional")) {
        const char *direction = string_starts(attribute, "forward") ? "forward_" : "backward_";
        const char *key =
            *direction == 'b' && keras_option(layer->entry, "backward_layer") ? "backward_layer" : "layer";
        const char *inner = keras_name(keras_option(layer->entry, key));
        // Keras 3 leaves a backward_layer that it is given its own name.
        bool names_inner = has_part(parts, direction, inner) || has_part(parts, "", inner);
        if (!names_inner && !has_part(parts, direction, NULL))
            return 0;
        rating += names_inner ? 2 : 0;
    }
    rating += layer->wrapper && has_part(parts, "", keras_name(layer->wrapper)) ? 2 : 0;
    return rating ? rating + has_part(parts, "", keras_name(layer->outermost)) : 0;
}

typedef struct {
    Model *model;
    Weights weights;
    Strings *parts; // of each one's name; none once a layer has taken it
} Source;

// Of equally good names, the first: stacked cells have nothing but their order to tell them apart.
static bool take_array(Source *source, KerasLayer *layer, const char *attribute, bool *is_tied, Error *error) {
    size_t best = NOT_FOUND;
    int best_rating = 0;
    bool has_equal = false;
    for (size_t k = 0; k < source->weights.count; k++) {
        int rating = rate_name(&source->parts[k], layer, attribute);
        has_equal = rating > best_rating ? false : has_equal || rating == best_rating;
        best = rating > best_rating ? k : best;
        best_rating = MAX(rating, best_rating);
    }
    if (best == NOT_FOUND)
        return FAIL(error, "its %s is not in the weightsManifest; convert the model again", path_name(attribute));
    *is_tied = *is_tied || has_equal;
    APPEND(layer->arrays, layer->array_count, source->weights.items[best].array);
    source->weights.items[best].array = (Array){0};
    strings_free(&source->parts[best]);
    return true;
}

static bool load_by_name(void *context, KerasLayers *list, UNUSED KerasWriter *writer, Error *error) {
    Source *source = context;
    bool ok = true;
    for (size_t k = 0; ok && k < list->count; k++) {
        KerasLayer *layer = &list->layers[k];
        Strings names = layer->same_as == k ? keras_name_arrays(layer->entry) : (Strings){0};
        bool is_tied = false;
        for (size_t n = 0; ok && n < names.count; n++)
            ok = take_array(source, layer, names.items[n], &is_tied, error) ||
                 FAIL_WITHIN(error, "layer %s", layer->name);
        if (is_tied)
            strings_add(&source->model->assumptions,
                        "several weights have names that suit layer %s, and it takes them in the manifest's order",
                        layer->name);
        strings_free(&names);
    }
    for (size_t k = 0; ok && k < source->weights.count; k++)
        if (source->parts[k].count)
            ok = FAIL(error, "the weight %s belongs to no layer; convert the model again",
                      source->weights.items[k].name);
    return ok;
}

// A converted model is read as the Keras that trained it has it. That is not what a browser shows at these layers.
static void note_masks(Model *model) {
    bool *is_masked = NEW(bool, model->layer_count + 1);
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        bool reads_masked = layer->from_count && is_masked[layer->from[0]];
        is_masked[l + 1] = layer->mask_zero || layer->kind == LAYER_MASKING ||
                           (reads_masked && (layer_is_rowwise(layer) || layer_is_recurrent(layer)));
        if (reads_masked && layer->kind == LAYER_REDUCE && layer->reduction == REDUCE_MEAN)
            strings_add(&model->assumptions, "layer %s leaves masked steps out, as in Keras; TF.js averages them too",
                        layer->name);
        else if (reads_masked && layer_is_recurrent(layer) && layer->zero_masked)
            strings_add(&model->assumptions,
                        "layer %s gives zeros at masked steps, as in Keras; TF.js repeats its state there",
                        layer->name);
    }
    free(is_masked);
}

static bool read_layers(const cJSON *root, const cJSON *architecture, Model *model, Error *error) {
    const char *version = json_string(json_get(root, "modelTopology"), "keras_version", NULL);
    Source source = {model};
    bool ok = manifest_read(json_get(root, "weightsManifest"), model, &source.weights, error);
    source.parts = NEW(Strings, source.weights.count);
    for (size_t k = 0; k < source.weights.count; k++)
        source.parts[k] = strings_split(source.weights.items[k].name, '/');
    ok = ok && keras_read(architecture, version, (KerasWeights){load_by_name, &source}, model, error);
    if (ok)
        note_masks(model);
    for (size_t k = 0; k < source.weights.count; k++)
        strings_free(&source.parts[k]);
    free(source.parts);
    weights_free(&source.weights);
    return ok;
}

bool tfjs_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    cJSON *root = json_parse((const char *)blob->bytes, blob->size, error);
    cJSON *given = root && options->architecture ? keras_find_architecture(options, model, error) : NULL;
    const cJSON *topology = json_get(root, "modelTopology"), *config = json_get(topology, "model_config");
    bool ok = root && (given || !options->architecture) &&
              (!json_get(topology, "node") || FAIL(error, "is a TF.js graph model, which has no layers; open the Keras "
                                                          "model or the SavedModel that it was converted from")) &&
              read_layers(root,
                          given    ? given
                          : config ? config
                                   : topology,
                          model, error);
    cJSON_Delete(given);
    cJSON_Delete(root);
    return ok;
}
