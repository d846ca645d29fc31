// The containers of a Keras model: an .h5, with its config inside or in a JSON file, its shards, and a .keras zip.
#include "formats/compressed.h"
#include "formats/keras/keras.h"
#include "formats/readers.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static const char WEIGHTS_ENTRY[] = "model.weights.h5";

// `stated` is the version that the container gives, or NULL.
static bool identify_writer(const char *stated, const cJSON *architecture, const KerasLayers *list, Model *model,
                            KerasWriter *writer, Error *error) {
    const char *version = stated ? stated : json_string(architecture, "keras_version", NULL);
    for (size_t k = 0; !version && k < list->count; k++)
        version = keras_option(list->layers[k].entry, "inner_init") ? "1.0" : NULL;
    if (!version && !list->has_keras3_input)
        strings_add(&model->assumptions, "the file gives no Keras version; it is read as Keras 2");
    if (!version)
        version = list->has_keras3_input ? "3.0" : "2.15";
    writer->in_javascript = string_starts(version, "tfjs");
    version = writer->in_javascript ? "2.2" : version;
    char *end = NULL;
    long major = strtol(version, &end, 10), minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    if (major < 1 || major > 3)
        return FAIL(error, "was written by Keras %s, and rnnscope reads Keras 1 to 3; save it with one of those",
                    version);
    writer->release = KERAS_RELEASE((int)major, (int)CLAMP(minor, 0, 99));
    writer->in_tensorflow = string_ends(version, "-tf");
    return true;
}

// From the config, so that the weights of a layer that is too large are never read.
static bool check_sizes(const KerasLayers *list, Error *error) {
    for (size_t k = 0; k < list->count; k++) {
        const KerasLayer *layer = &list->layers[k];
        const cJSON *wrapped = keras_option(layer->entry, "layer"), *entry = wrapped ? wrapped : layer->entry;
        const cJSON *cell = keras_option(entry, "cell");
        bool embeds = keras_is(entry, "Embedding");
        size_t size = 0;
        if ((embeds || keras_option(entry, "return_sequences")) &&
            json_size(keras_option(cell ? cell : entry, embeds ? "input_dim" : "units"), &size) &&
            !layer_check_size(embeds ? LAYER_EMBEDDING : LAYER_RNN, size, error))
            return FAIL_WITHIN(error, "layer %s", layer->name);
    }
    return true;
}

bool keras_read(const cJSON *architecture, const char *version, KerasWeights weights, Model *model, Error *error) {
    KerasLayers list;
    KerasWriter writer = {.on_theano = string_equal(json_string(architecture, "backend", ""), "theano")};
    bool ok =
        keras_list_layers(architecture, &list, error) && keras_check_keys(architecture, &model->assumptions, error) &&
        identify_writer(version, architecture, &list, model, &writer, error) && check_sizes(&list, error) &&
        weights.load(weights.source, &list, &writer, error) && keras_build(model, architecture, &list, writer, error);
    keras_layers_free(&list);
    return ok;
}

static bool load_from_hdf5(void *source, KerasLayers *list, KerasWriter *writer, Error *error) {
    const KerasFiles *files = source;
    Strings backend = {0};
    bool ok = hdf5_strings(files->items[0], "/", "backend", &backend, error);
    writer->on_theano = backend.count ? string_equal(backend.items[0], "theano") : writer->on_theano;
    ok = ok && keras_load_weights(files, list, writer, error);
    for (size_t k = 0; k < files->count; k++)
        ok = hdf5_check_child(files->items[k], error) && ok;
    strings_free(&backend);
    return ok;
}

static bool read_model(KerasFiles *files, const cJSON *architecture, const char *version, Model *model, Error *error) {
    return keras_read(architecture, version, (KerasWeights){load_from_hdf5, files}, model, error);
}

// NAME.json for NAME.h5, NAME.weights.h5 or NAME.weights.json; config.json in a .keras that is a folder.
static cJSON *read_json_beside(const char *path, Model *model, Error *error) {
    static const char WEIGHTS[] = ".weights";
    Strings places = {0};
    char *stem = string_format("%.*s", (int)(strlen(path) - strlen(path_extension(path))), path);
    if (!path_has_extension(path, ".json"))
        strings_add(&places, "%s.json", stem);
    if (string_ends(stem, WEIGHTS))
        strings_add(&places, "%.*s.json", (int)(strlen(stem) - strlen(WEIGHTS)), stem);
    free(stem);
    if (string_equal(path_name(path), WEIGHTS_ENTRY))
        strings_add(&places, "%.*sconfig.json", (int)(path_name(path) - path), path);
    size_t k = 0;
    while (k < places.count && !file_exists(places.items[k]))
        k++;
    cJSON *architecture = NULL;
    if (k < places.count) {
        architecture = json_read(places.items[k], error);
        strings_add(&model->assumptions, "the architecture is the one in %s (--architecture changes it)",
                    path_name(places.items[k]));
    } else {
        FAIL(error, "has no Keras architecture; save with model.save(), or give model.to_json() as --architecture");
    }
    strings_free(&places);
    return architecture;
}

cJSON *keras_find_architecture(const ModelOptions *options, Model *model, Error *error) {
    return json_unquoted(options->architecture ? json_read(options->architecture, error)
                                               : read_json_beside(options->path, model, error),
                         error);
}

static cJSON *read_architecture(Hdf5 *file, const ModelOptions *options, Model *model, Error *error) {
    Strings config = {0};
    cJSON *architecture = NULL;
    bool ok = options->architecture || hdf5_strings(file, "/", "model_config", &config, error);
    if (ok && !config.count)
        architecture = keras_find_architecture(options, model, error);
    else if (ok && !(architecture = json_parse(config.items[0], strlen(config.items[0]), error)))
        FAIL_WITHIN(error, "model_config");
    strings_free(&config);
    return architecture;
}

bool keras_h5_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    Hdf5 *file = hdf5_open(slice_of(blob), options->path, error);
    if (!file)
        return false;
    Strings version = {0};
    cJSON *architecture = read_architecture(file, options, model, error);
    bool ok = architecture && hdf5_strings(file, "/", "keras_version", &version, error) &&
              read_model(&(KerasFiles){{file}, 1}, architecture, version.count ? version.items[0] : NULL, model, error);
    strings_free(&version);
    cJSON_Delete(architecture);
    hdf5_close(file);
    return ok;
}

// The index that save_weights(max_shard_size=...) writes.
bool is_keras_shards(const Blob *blob) {
    Error ignored;
    cJSON *index = blob_starts(blob, "{", 1) ? json_parse((const char *)blob->bytes, blob->size, &ignored) : NULL;
    const cJSON *map = json_get(index, "weight_map");
    bool found = cJSON_IsObject(map) && map->child && string_ends(map->child->string, "vars");
    cJSON_Delete(index);
    return found;
}

static bool open_shard(const char *index_path, const char *name, Strings *opened, KerasFiles *files, Error *error) {
    if (!name || strchr(name, '/'))
        return FAIL(error, "its weight_map names something other than a file beside it; save the weights again");
    if (strings_find(opened, name) != NOT_FOUND)
        return true;
    if (!within_limit(files->count + 1, MOST_SHARDS, "shards", "save it with a larger max_shard_size", error))
        return false;
    char *path = path_beside(index_path, name);
    Blob *blob = blob_open(path, error);
    Hdf5 *file = blob ? hdf5_open(slice_of(blob), path, error) : NULL;
    if (file)
        files->items[files->count++] = file;
    else if (blob)
        FAIL_WITHIN(error, "%s", name);
    strings_add(opened, "%s", name);
    blob_release(blob);
    free(path);
    return file != NULL;
}

bool keras_shards_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    cJSON *index = json_parse((const char *)blob->bytes, blob->size, error);
    KerasFiles files = {0};
    Strings opened = {0};
    bool ok = index != NULL;
    const cJSON *group = NULL;
    cJSON_ArrayForEach(group, json_get(index, "weight_map")) {
        bool is_list = cJSON_IsArray(group) && group->child;
        for (const cJSON *name = is_list ? group->child : group; ok && name; name = is_list ? name->next : NULL)
            ok = open_shard(options->path, cJSON_GetStringValue(name), &opened, &files, error);
    }
    cJSON *architecture = ok ? read_architecture(files.items[0], options, model, error) : NULL;
    ok = architecture && read_model(&files, architecture, NULL, model, error);
    for (size_t k = 0; k < files.count; k++)
        hdf5_close(files.items[k]);
    strings_free(&opened);
    cJSON_Delete(architecture);
    cJSON_Delete(index);
    return ok;
}

bool is_keras_zip(const Blob *blob) {
    Error ignored;
    Archive *archive = is_zip(blob) ? archive_open((Blob *)blob, &ignored) : NULL;
    bool found = archive && strings_find(archive_names(archive), "config.json") != NOT_FOUND &&
                 strings_find(archive_names(archive), "metadata.json") != NOT_FOUND;
    archive_close(archive);
    return found;
}

static bool open_entry(Archive *archive, const char *name, size_t most, Slice *entry, Error *error) {
    size_t index = strings_find(archive_names(archive), name);
    if (index == NOT_FOUND)
        return FAIL(error, "has no %s inside; save it again with model.save(), in one shard", name);
    return archive_entry(archive, index, most, entry, error);
}

static cJSON *read_json_entry(Archive *archive, const char *name, Error *error) {
    Slice entry;
    if (!open_entry(archive, name, MAX_JSON_BYTES, &entry, error))
        return NULL;
    cJSON *value = json_parse((const char *)entry.bytes, entry.size, error);
    if (!value)
        FAIL_WITHIN(error, "%s", name);
    blob_release(entry.owner);
    return value;
}

bool keras_zip_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    Archive *archive = archive_open(blob, error);
    cJSON *metadata = archive ? read_json_entry(archive, "metadata.json", error) : NULL, *architecture = NULL;
    if (metadata)
        architecture = options->architecture ? keras_find_architecture(options, model, error)
                                             : read_json_entry(archive, "config.json", error);
    Slice weights = {0};
    Hdf5 *file = architecture && open_entry(archive, WEIGHTS_ENTRY, MAX_UNPACKED_FREELY, &weights, error)
                     ? hdf5_open(weights, options->path, error)
                     : NULL;
    blob_release(weights.owner); // the child has its own
    bool ok = file && read_model(&(KerasFiles){{file}, 1}, architecture, json_string(metadata, "keras_version", NULL),
                                 model, error);
    hdf5_close(file);
    cJSON_Delete(architecture);
    cJSON_Delete(metadata);
    archive_close(archive);
    return ok;
}
