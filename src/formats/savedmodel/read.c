// A SavedModel that Keras 2 wrote, or its checkpoint alone: the architecture is Keras's own, and the checkpoint's
// objects lead to each layer's weights. The TensorFlow graph is not read.
#include "formats/budget.h"
#include "formats/keras/keras.h"
#include "formats/readers.h"
#include "formats/savedmodel/checkpoint.h"
#include "formats/savedmodel/table.h"
#include "generated/saved.pb-c.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static const char METADATA[] = "keras_metadata.pb", GRAPH[] = "saved_model.pb";

static bool load_layer(Checkpoint *checkpoint, size_t node, KerasLayer *layer, Error *error) {
    Strings names = keras_name_arrays(layer->entry);
    bool ok = true;
    for (size_t k = 0; ok && k < names.count; k++) {
        size_t variable = checkpoint_find(checkpoint, node, names.items[k]);
        Array array;
        ok = (variable != NOT_FOUND ||
              FAIL(error, "its %s is not in the checkpoint; give the architecture that it was saved from",
                   names.items[k])) &&
             checkpoint_array(checkpoint, variable, &array, error);
        if (ok)
            APPEND(layer->arrays, layer->array_count, array);
    }
    strings_free(&names);
    return ok || FAIL_WITHIN(error, "layer %s", layer->name);
}

// A model numbers those of its layers that have weights.
static bool load_entry(Checkpoint *checkpoint, size_t node, const cJSON *entry, KerasLayers *list, Error *error) {
    if (keras_is(entry, "TimeDistributed"))
        return load_entry(checkpoint, checkpoint_find(checkpoint, node, "layer"), keras_option(entry, "layer"), list,
                          error);
    for (size_t k = 0; k < list->count; k++)
        if (list->layers[k].entry == entry)
            return load_layer(checkpoint, node, &list->layers[k], error);
    const cJSON *inner = NULL;
    size_t count = 0;
    cJSON_ArrayForEach(inner, keras_entries(entry)) {
        KerasOrder order = keras_order_arrays(inner, (KerasWriter){0});
        free(order.slots);
        if (order.count &&
            !load_entry(checkpoint, checkpoint_find(checkpoint, node, phrase("layer_with_weights-%zu", count++).text),
                        inner, list, error))
            return false;
    }
    return checkpoint_find(checkpoint, node, phrase("layer_with_weights-%zu", count).text) == NOT_FOUND ||
           FAIL(error,
                "the checkpoint has more layers with weights than %s; give the architecture that it was saved from",
                keras_name(entry));
}

typedef struct {
    Blob *index;
    const char *path;
    const cJSON *architecture;
} Source;

// tf.train.Checkpoint(model=...) has the model one step from its root.
static bool load_from_checkpoint(void *context, KerasLayers *list, KerasWriter *writer, Error *error) {
    const Source *source = context;
    Checkpoint *checkpoint = checkpoint_open(source->index, source->path, error);
    if (!checkpoint)
        return false;
    writer->in_tensorflow = true;
    bool is_root = checkpoint_find(checkpoint, CHECKPOINT_ROOT, "model/layer_with_weights-0") == NOT_FOUND;
    bool ok = load_entry(checkpoint, is_root ? CHECKPOINT_ROOT : checkpoint_find(checkpoint, CHECKPOINT_ROOT, "model"),
                         source->architecture, list, error);
    checkpoint_close(checkpoint);
    return ok;
}

bool is_checkpoint(const Blob *blob) {
    return is_sorted_table(blob);
}

bool checkpoint_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    cJSON *architecture = keras_refuse_head(options, error) ? keras_find_architecture(options, model, error) : NULL;
    Source source = {blob, options->path, architecture};
    bool ok =
        architecture && keras_read(architecture, NULL, (KerasWeights){load_from_checkpoint, &source}, model, error);
    cJSON_Delete(architecture);
    return ok;
}

bool is_saved_model(const char *path) {
    return string_equal(path_name(path), METADATA) || string_equal(path_name(path), GRAPH);
}

static const char *root_json(const ProtobufCMessage *message) {
    if (message->descriptor == &saved__metadata__descriptor) {
        const Saved__Metadata *metadata = (const Saved__Metadata *)message;
        for (size_t k = 0; k < metadata->n_nodes; k++)
            if (string_equal(metadata->nodes[k]->path, "root"))
                return metadata->nodes[k]->json;
        return "";
    }
    const Saved__File *file = (const Saved__File *)message;
    const Saved__File__Objects *objects = file->n_graphs ? file->graphs[0]->objects : NULL;
    return objects && objects->n_nodes && objects->nodes[0]->user_object ? objects->nodes[0]->user_object->json : "";
}

// What Keras wrote about the whole model, or NULL in `root` if it wrote nothing.
static bool read_root(const Blob *blob, const char *name, cJSON **root, Error *error) {
    Budget budget = {.most = MAX_SAVED_MODEL_PARSED_BYTES};
    ProtobufCAllocator allocator = budget_allocator(&budget);
    ProtobufCMessage *message = protobuf_c_message_unpack(string_equal(name, METADATA) ? &saved__metadata__descriptor
                                                                                       : &saved__file__descriptor,
                                                          &allocator, blob->size, blob->bytes);
    const char *json = message ? root_json(message) : "";
    bool ok = within_limit(budget.spent, budget.most, "bytes once parsed", "save the model as .h5", error) &&
              (message || FAIL(error, "is damaged or cut short; save or copy it again")) &&
              (!*json || (*root = json_parse(json, strlen(json), error)));
    protobuf_c_message_free_unpacked(message, &allocator);
    return ok || FAIL_WITHIN(error, "%s", name);
}

static bool refuse_graph(const char *what, Error *error) {
    return FAIL(error,
                "is a SavedModel %s; if you have the model, save it with model.save(\"model.keras\"), and otherwise "
                "convert this folder with python -m tf2onnx.convert --saved-model FOLDER --output model.onnx",
                what);
}

bool saved_model_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    char *metadata_path = path_beside(options->path, METADATA);
    char *index_path = path_beside(options->path, "variables/variables.index");
    bool has_metadata = file_exists(metadata_path);
    Blob *metadata = has_metadata && !string_equal(path_name(options->path), METADATA) ? blob_open(metadata_path, error)
                                                                                       : blob_retain(blob);
    cJSON *root = NULL, *given = NULL;
    bool ok = metadata && keras_refuse_head(options, error) &&
              read_root(metadata, has_metadata ? METADATA : GRAPH, &root, error) &&
              (!options->architecture || (given = keras_find_architecture(options, model, error)));
    const cJSON *stated = json_get(root, "model_config");
    Source source = {.path = index_path, .architecture = given ? given : stated ? stated : root};
    if (ok && !source.architecture)
        ok =
            refuse_graph("with no Keras architecture, as tf.saved_model.save() and Keras 3's export() write it", error);
    else if (ok && !given && !keras_is_model(source.architecture))
        ok = refuse_graph("of a subclassed model, whose call() is Python", error);
    ok = ok && (source.index = blob_open(index_path, error)) &&
         keras_read(source.architecture, json_string(root, "keras_version", NULL),
                    (KerasWeights){load_from_checkpoint, &source}, model, error);
    blob_release(source.index);
    blob_release(metadata);
    cJSON_Delete(given);
    cJSON_Delete(root);
    free(index_path);
    free(metadata_path);
    return ok;
}
