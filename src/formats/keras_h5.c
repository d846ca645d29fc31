// A Keras .h5: the config in a root attribute or a JSON file, and a group of weights for each layer.
#include "formats/hdf5_file.h"
#include "formats/keras.h"
#include "formats/readers.h"
#include "rnnscope/memory.h"

#include <string.h>

enum { MOST_ARRAYS = 64 }; // in one layer

static bool load_weights(void *context, const char *layer_name, KerasWeights *weights, Error *error) {
    Hdf5 *file = context;
    char *group = string_format("%s/%s", hdf5_has(file, "model_weights") ? "/model_weights" : "", layer_name);
    Strings names = {0};
    bool ok = hdf5_strings(file, group, "weight_names", &names, error) &&
              (names.count <= MOST_ARRAYS || FAIL(error, "lists %zu arrays of weights, too many", names.count));
    for (size_t k = 0; ok && k < names.count; k++) {
        char *path = string_format("%s/%s", group, names.items[k]);
        Array array;
        ok = hdf5_array(file, path, &array, error);
        if (ok)
            APPEND(weights->arrays, weights->count, array);
        free(path);
    }
    strings_free(&names);
    free(group);
    return ok;
}

static cJSON *read_json_beside(const char *path, Model *model, Error *error) {
    char *beside = string_format("%.*s.json", (int)(strlen(path) - strlen(path_extension(path))), path);
    cJSON *architecture = NULL;
    if (file_exists(beside)) {
        architecture = json_read(beside, error);
        strings_add(&model->assumptions, "the architecture is the one in %s (--architecture changes it)",
                    path_name(beside));
    } else {
        FAIL(error, "has no Keras architecture; save with model.save(), or give model.to_json() as --architecture");
    }
    free(beside);
    return architecture;
}

static cJSON *read_architecture(Hdf5 *file, const ModelOptions *options, Model *model, Error *error) {
    if (options->architecture)
        return json_read(options->architecture, error);
    Strings config = {0};
    cJSON *architecture = NULL;
    bool ok = hdf5_strings(file, "/", "model_config", &config, error);
    if (ok && !config.count)
        architecture = read_json_beside(options->path, model, error);
    else if (ok && !(architecture = json_parse(config.items[0], strlen(config.items[0]), error)))
        FAIL_WITHIN(error, "model_config");
    strings_free(&config);
    return architecture;
}

static bool read_version(Hdf5 *file, const cJSON *architecture, Model *model, int *version, Error *error) {
    Strings stated = {0};
    bool ok = hdf5_strings(file, "/", "keras_version", &stated, error);
    const char *text = stated.count ? stated.items[0] : json_string(architecture, "keras_version", NULL);
    if (!text)
        strings_add(&model->assumptions, "the file gives no Keras version; it is read as Keras 2");
    *version = text ? *text - '0' : 2;
    if (ok && *version != 2 && *version != 3)
        ok = FAIL(error, "was written by Keras %s, which rnnscope does not read; save it again with Keras 2", text);
    strings_free(&stated);
    return ok;
}

bool keras_h5_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    Hdf5 *file = hdf5_open(slice_of(blob), error);
    if (!file)
        return false;
    KerasSource source = {.load_weights = load_weights, .context = file};
    cJSON *architecture = read_architecture(file, options, model, error);
    bool ok = architecture && read_version(file, architecture, model, &source.version, error) &&
              keras_build(model, architecture, &source, error);
    cJSON_Delete(architecture);
    hdf5_close(file);
    return ok;
}
