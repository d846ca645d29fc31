// Finds each layer's arrays. An .h5 lists them in attributes, one group for each layer of the top model; a .keras or
// .weights.h5 numbers them, in groups named after classes.
#include "formats/keras/keras.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { MOST_ARRAYS = 24 * MAX_LAYERS };

static bool load_array(Hdf5 *file, const char *group, const char *name, KerasLayer *layer, Error *error) {
    char *path = string_format("%s/%s", group, name);
    Array array;
    bool ok = hdf5_array(file, path, &array, error);
    if (ok)
        APPEND(layer->arrays, layer->array_count, array);
    free(path);
    return ok;
}

// Keras 2.12 and 2.13 have another name for "layers", and on Windows some releases join the parts with backslashes.
static char *find_variables(Hdf5 *file, const char *group) {
    Strings parts = strings_split(group + 1, '/');
    char *found = NULL;
    for (int form = 0; form < 4 && !found; form++) {
        for (size_t k = 0; form == 2 && k < parts.count; k++)
            if (string_equal(parts.items[k], "layers"))
                string_replace(&parts.items[k], "_layer_checkpoint_dependencies");
        char *joined = strings_join(&parts, form % 2 ? "\\" : "/");
        found = string_format("/%s/vars", joined);
        if (!hdf5_has(file, found))
            string_replace(&found, NULL);
        free(joined);
    }
    strings_free(&parts);
    return found;
}

static bool load_variables(Hdf5 *file, const char *part, KerasLayer *layer, Error *error) {
    char *group = string_format("%s%s", layer->group, part), *variables = find_variables(file, group);
    bool ok = true, more = variables != NULL;
    for (size_t k = 0; ok && more && layer->array_count < MOST_ARRAYS; k++) {
        char *path = string_format("%s/%zu", variables, k);
        more = hdf5_has(file, path);
        ok = !more || load_array(file, variables, path_name(path), layer, error);
        free(path);
    }
    free(variables);
    free(group);
    return ok;
}

static bool load_numbered(Hdf5 *file, KerasLayer *layer, Error *error) {
    static const char *const parts[] = {"", "/cell", "/forward_layer/cell", "/backward_layer/cell"};
    bool ok = true;
    for (size_t k = 0; ok && k < COUNT_OF(parts); k++)
        ok = load_variables(file, parts[k], layer, error);
    const cJSON *cells = keras_option(keras_option(layer->entry, "cell"), "cells");
    size_t left = MAX_RNNS;
    for (const cJSON *cell = cells ? cells->child : NULL; ok && cell && left--; cell = cell->next) {
        char *name = keras_group_name(cells, cell), *part = string_format("/cell/cells/%s", name);
        ok = load_variables(file, part, layer, error);
        free(part);
        free(name);
    }
    return ok || FAIL_WITHIN(error, "layer %s", layer->name);
}

// The groups of an .h5 that hold weights. As in Keras, their order pairs them with layers, whatever their names.
typedef struct {
    Hdf5 *file;
    Strings groups;
    size_t taken;
    bool has_tensorflow_names;
} WeightGroups;

static bool list_groups(WeightGroups *listing, const char *root, const KerasChain *chain, Error *error) {
    Strings layers = {0};
    bool ok = hdf5_strings(listing->file, *root ? root : "/", "layer_names", &layers, error);
    for (size_t k = 0, listed = layers.count; !listed && k < chain->count; k++)
        strings_add(&layers, "%s", chain->layers[k].name);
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

static KerasCounts counts_of(const KerasLayer *layer) {
    KerasCounts counts = keras_count_arrays(layer->entry);
    return layer->frozen ? (KerasCounts){0, counts.trained + counts.fixed} : counts;
}

static size_t total_arrays(const KerasLayer *layers, size_t count) {
    size_t total = 0;
    for (size_t k = 0; k < count; k++)
        total += counts_of(&layers[k]).trained + counts_of(&layers[k]).fixed;
    return total;
}

// A nested model lists all its trainable arrays, then all the others.
static bool load_group(WeightGroups *listing, KerasLayer *layers, size_t count, Error *error) {
    if (listing->taken == listing->groups.count)
        return FAIL(error, "has no weights in the file; give the architecture that they were saved from");
    const char *group = listing->groups.items[listing->taken++];
    Strings names = {0};
    bool ok = hdf5_strings(listing->file, group, "weight_names", &names, error);
    if (ok && (count > 1 ? names.count != total_arrays(layers, count) : names.count > MOST_ARRAYS))
        ok = FAIL(error,
                  "has %zu arrays of weights, and its config calls for %zu; save it without adapters or quantisation",
                  names.count, total_arrays(layers, count));
    size_t next = 0;
    for (size_t turn = 0; ok && turn < 2 * count; turn++) {
        KerasLayer *layer = &layers[turn % count];
        size_t share = turn < count ? counts_of(layer).trained : counts_of(layer).fixed;
        // A lone layer takes all there is, and says for itself what is wrong with it.
        size_t end = count == 1 ? names.count : next + share;
        while (ok && next < end)
            ok = load_array(listing->file, group, names.items[next++], layer, error);
    }
    strings_free(&names);
    return ok;
}

static bool load_listed(WeightGroups *listing, KerasChain *chain, Error *error) {
    for (size_t first = 0, end = 0; first < chain->count; first = end) {
        const cJSON *outermost = chain->layers[first].outermost;
        for (end = first + 1; end < chain->count && chain->layers[end].outermost == outermost;)
            end++;
        if (total_arrays(&chain->layers[first], end - first) &&
            !load_group(listing, &chain->layers[first], end - first, error))
            return FAIL_WITHIN(error, "layer %s", keras_name(outermost));
    }
    return listing->taken == listing->groups.count ||
           FAIL(error, "the weights of %s belong to no layer; give the architecture that they were saved from",
                path_name(listing->groups.items[listing->taken]));
}

bool keras_load_weights(Hdf5 *file, KerasChain *chain, KerasWriter *writer, Error *error) {

    bool ok = true;
    if (hdf5_has(file, "vars")) {
        for (size_t k = 0; ok && k < chain->count; k++)
            ok = load_numbered(file, &chain->layers[k], error);
        return ok;
    }
    WeightGroups listing = {file};
    ok = list_groups(&listing, hdf5_has(file, "model_weights") ? "/model_weights" : "", chain, error) &&
         load_listed(&listing, chain, error);
    // Keras 1 does not record its backend.
    if (writer->release < KERAS_RELEASE(2, 0) && !listing.has_tensorflow_names)
        writer->on_theano = true;
    strings_free(&listing.groups);
    return ok;
}
