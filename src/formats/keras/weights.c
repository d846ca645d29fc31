// Finds each layer's arrays. An .h5 lists them in attributes, one group for each layer of the top model; a .keras or
// .weights.h5 numbers them, in groups named after classes.
#include "formats/keras/keras.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool load_array(Hdf5 *file, const char *group, const char *name, KerasLayer *layer, Error *error) {
    char *path = string_format("%s/%s", group, name);
    Array array;
    bool ok = hdf5_array(file, path, &array, error);
    if (ok)
        APPEND(layer->arrays, layer->array_count, array);
    free(path);
    return ok;
}

static Hdf5 *find_file(const KerasFiles *files, const char *path) {
    for (size_t k = 0; k < files->count; k++)
        if (hdf5_has(files->items[k], path))
            return files->items[k];
    return NULL;
}

// Keras 2.12 and 2.13 have another name for "layers", and on Windows some releases join the parts with backslashes.
static char *find_variables(const KerasFiles *files, const char *group) {
    Strings parts = strings_split(group + 1, '/');
    char *found = NULL;
    for (int form = 0; form < 4 && !found; form++) {
        for (size_t k = 0; form == 2 && k < parts.count; k++)
            if (string_equal(parts.items[k], "layers"))
                string_replace(&parts.items[k], "_layer_checkpoint_dependencies");
        char *joined = strings_join(&parts, form % 2 ? "\\" : "/");
        found = string_format("/%s/vars", joined);
        if (!find_file(files, found))
            string_replace(&found, NULL);
        free(joined);
    }
    strings_free(&parts);
    return found;
}

static bool load_variables(const KerasFiles *files, const char *part, KerasLayer *layer, Error *error) {
    char *group = string_format("%s%s", layer->group, part), *variables = find_variables(files, group);
    bool ok = true, more = variables != NULL;
    for (size_t k = 0; ok && more && layer->array_count < MOST_ARRAYS; k++) {
        char *path = string_format("%s/%zu", variables, k);
        Hdf5 *file = find_file(files, path);
        more = file != NULL;
        ok = !more || load_array(file, variables, path_name(path), layer, error);
        free(path);
    }
    free(variables);
    free(group);
    return ok;
}

static bool load_numbered(const KerasFiles *files, KerasLayer *layer, Error *error) {
    static const char *const parts[] = {
        "",           "/cell",       "/forward_layer/cell", "/backward_layer/cell", "/query_dense",  "/_query_dense",
        "/key_dense", "/_key_dense", "/value_dense",        "/_value_dense",        "/output_dense", "/_output_dense"};
    size_t count = keras_is(layer->entry, "MultiHeadAttention") ? COUNT_OF(parts) : 4;
    bool ok = true;
    for (size_t k = 0; ok && k < count; k++)
        ok = load_variables(files, parts[k], layer, error);
    const cJSON *cells = keras_option(keras_option(layer->entry, "cell"), "cells");
    size_t left = MAX_RNNS;
    for (const cJSON *cell = cells ? cells->child : NULL; ok && cell && left--; cell = cell->next) {
        char *name = keras_group_name(cells, cell), *part = string_format("/cell/cells/%s", name);
        ok = load_variables(files, part, layer, error);
        free(part);
        free(name);
    }
    return ok || FAIL_WITHIN(error, "layer %s", layer->name);
}

// A .keras file has the weights of a layer that two nested models hold under the first alone, and may not mark it.
static void find_first_use(KerasLayers *list, size_t position) {
    KerasLayer *layer = &list->layers[position];
    for (size_t k = 0; k < position && !layer->array_count && layer->same_as == position; k++)
        if (list->layers[k].array_count && keras_is(layer->entry, keras_class(list->layers[k].entry)) &&
            string_equal(keras_name(layer->entry), keras_name(list->layers[k].entry)))
            layer->same_as = k;
}

// The groups of an .h5 that hold weights. As in Keras, their order pairs them with layers, whatever their names.
typedef struct {
    Hdf5 *file;
    KerasWriter writer;
    Strings groups;
    size_t taken;
    bool has_tensorflow_names;
} WeightGroups;

static bool list_groups(WeightGroups *listing, const char *root, const KerasLayers *list, Error *error) {
    Strings layers = {0};
    bool ok = hdf5_strings(listing->file, *root ? root : "/", "layer_names", &layers, error);
    for (size_t k = 0, listed = layers.count; !listed && k < list->count; k++)
        strings_add(&layers, "%s", list->layers[k].name);
    for (size_t k = 0; ok && k < layers.count && listing->groups.count <= MAX_LAYERS; k++) {
        char *group = string_format("%s/%s", root, layers.items[k]);
        Strings names = {0};
        ok = hdf5_strings(listing->file, group, "weight_names", &names, error);
        if (names.count) {
            strings_add(&listing->groups, "%s", group);
            listing->has_tensorflow_names = listing->has_tensorflow_names || strchr(names.items[0], ':');
        }
        strings_free(&names);
        free(group);
    }
    strings_free(&layers);
    return ok;
}

static size_t total_arrays(const KerasLayer *layers, size_t count) {
    size_t total = 0;
    for (size_t k = 0; k < count; k++) {
        KerasCounts counts = keras_count_arrays(layers[k].entry);
        total += counts.trained + counts.fixed;
    }
    return total;
}

// Puts the names in the order of the layers. False when they are not as many as the config calls for.
static bool sort_names(Strings *names, const cJSON *entry, KerasWriter writer) {
    KerasOrder order = keras_order_arrays(entry, writer);
    bool fits = order.count == names->count;
    char **listed = duplicate((void *)names->items, names->count, sizeof(char *));
    for (size_t k = 0; fits && k < order.count; k++)
        names->items[order.slots[k].index] = listed[k];
    free((void *)listed);
    free(order.slots);
    return fits;
}

// Keras 2 does not record that forward_layer alone was frozen, so only the names show that its arrays come second.
static void put_forward_first(char **names, size_t count) {
    size_t half = count / 2;
    bool is_swapped =
        half && strstr(names[0], "/backward_") && strstr(names[half], "/forward_") && !strstr(names[0], "/forward_");
    for (size_t k = 0; is_swapped && k < half; k++) {
        char *backward = names[k];
        names[k] = names[half + k];
        names[half + k] = backward;
    }
}

static bool load_group(WeightGroups *listing, KerasLayer *layers, size_t count, Error *error) {
    if (listing->taken == listing->groups.count)
        return FAIL(error, "has no weights in the file; give the architecture that they were saved from");
    const char *group = listing->groups.items[listing->taken++];
    Strings names = {0};
    bool ok = hdf5_strings(listing->file, group, "weight_names", &names, error);
    bool fits =
        ok && names.count == total_arrays(layers, count) && sort_names(&names, layers->outermost, listing->writer);
    // A lone layer takes all there is, and says for itself what is wrong with it.
    if (ok && (count > 1 ? !fits : names.count > MOST_ARRAYS))
        ok = FAIL(error,
                  "has %zu arrays of weights, and its config calls for %zu; save it without adapters or quantisation",
                  names.count, total_arrays(layers, count));
    for (size_t k = 0, next = 0; ok && k < count; k++) {
        size_t end = count == 1 ? names.count : next + total_arrays(&layers[k], 1);
        if (keras_is(layers[k].entry, "Bidirectional"))
            put_forward_first(names.items + next, end - next);
        while (ok && next < end)
            ok = load_array(listing->file, group, names.items[next++], &layers[k], error);
    }
    strings_free(&names);
    return ok;
}

static bool load_listed(WeightGroups *listing, KerasLayers *list, Error *error) {
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        const cJSON *outermost = list->layers[first].outermost;
        for (end = first + 1; end < list->count && list->layers[end].outermost == outermost;)
            end++;
        if (total_arrays(&list->layers[first], end - first) &&
            !load_group(listing, &list->layers[first], end - first, error))
            return FAIL_WITHIN(error, "layer %s", keras_name(outermost));
    }
    return listing->taken == listing->groups.count ||
           FAIL(error, "the weights of %s belong to no layer; give the architecture that they were saved from",
                path_name(listing->groups.items[listing->taken]));
}

bool keras_load_weights(const KerasFiles *files, KerasLayers *list, KerasWriter *writer, Error *error) {
    Hdf5 *file = files->items[0];
    bool ok = true;
    if (hdf5_has(file, "vars") || files->count > 1) {
        for (size_t k = 0; ok && k < list->count; k++) {
            ok = keras_operation(list->layers[k].entry) || load_numbered(files, &list->layers[k], error);
            find_first_use(list, k);
        }
        return ok;
    }
    WeightGroups listing = {file, *writer};
    ok = list_groups(&listing, hdf5_has(file, "model_weights") ? "/model_weights" : "", list, error) &&
         load_listed(&listing, list, error);
    // Keras 1 does not record its backend.
    if (writer->release < KERAS_RELEASE(2, 0) && !listing.has_tensorflow_names)
        writer->on_theano = true;
    strings_free(&listing.groups);
    return ok;
}
