// A SavedModel, or a checkpoint alone. Where Keras 2 wrote it, the architecture is Keras's own, and the checkpoint's
// objects lead to each layer's weights. Without one that we can read, signature.c follows the TensorFlow graph.
#include "formats/keras/keras.h"
#include "formats/protobuf.h"
#include "formats/readers.h"
#include "formats/savedmodel/graph.h"
#include "formats/savedmodel/table.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static const char METADATA[] = "keras_metadata.pb", GRAPH[] = "saved_model.pb";
static const char IN_GRAPH[] = "in its TensorFlow graph: "; // as onnx_trace puts it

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
    cJSON *architecture = keras_find_architecture(options, model, error);
    Source source = {blob, options->path, architecture};
    bool ok =
        architecture && keras_read(architecture, NULL, (KerasWeights){load_from_checkpoint, &source}, model, error);
    cJSON_Delete(architecture);
    return ok;
}

bool is_saved_model(const char *path) {
    return string_equal(path_name(path), METADATA) || string_equal(path_name(path), GRAPH);
}

// One of the folder's protobufs, which may be the file that was named.
static void *parse(Blob *named, const char *named_path, const char *name, Error *error) {
    char *path = path_beside(named_path, name);
    Blob *blob = string_equal(path_name(named_path), name) ? blob_retain(named) : blob_open(path, error);
    free(path);
    if (!blob)
        return NULL;
    Budget budget = {.most = MAX_SAVED_MODEL_PARSED_BYTES};
    void *message = protobuf_parse(name == METADATA ? &saved__metadata__descriptor : &saved__file__descriptor,
                                   blob->bytes, blob->size, &budget);
    blob_release(blob);
    if (message)
        return message;
    if (budget_check(budget, "save the model as .keras", error))
        FAIL(error, "is damaged or cut short; save or copy it again");
    FAIL_WITHIN(error, "%s", name);
    return NULL;
}

static const Saved__MetaGraph *meta_graph(const Saved__File *file) {
    return file && file->n_graphs ? file->graphs[0] : NULL;
}

// What Keras wrote about the whole model; "" if nothing.
static const char *root_json(const Saved__Metadata *nodes, const Saved__File *graph) {
    for (size_t k = 0; nodes && k < nodes->n_nodes; k++)
        if (string_equal(nodes->nodes[k]->path, "root"))
            return nodes->nodes[k]->json;
    const Saved__Program *program = meta_graph(graph) ? meta_graph(graph)->program : NULL;
    return program && program->n_objects && program->objects[0]->user_object ? program->objects[0]->user_object->json
                                                                             : "";
}

static bool read_graph(const Saved__File *graph, const Source *source, Model *model, Error *error) {
    Checkpoint *checkpoint = checkpoint_open(source->index, source->path, error);
    bool ok = checkpoint && trace_signature(meta_graph(graph), checkpoint, model, error);
    checkpoint_close(checkpoint);
    return ok;
}

// The graph also has what a Lambda, a custom layer or a subclassed model computes. If that fails too, both are said.
static bool read_either(Blob *blob, const ModelOptions *options, Saved__File **graph, Source *source,
                        const char *version, Model *model, Error *error) {
    KerasLayers list = {0};
    Error of_keras = {0};
    bool has_layers = source->architecture && keras_list_layers(source->architecture, &list, &of_keras);
    keras_layers_free(&list);
    if (has_layers || options->architecture)
        return keras_read(source->architecture, version, (KerasWeights){load_from_checkpoint, source}, model, error);
    int reason = (int)strcspn(of_keras.message, ";");
    if (source->architecture)
        strings_add(&model->assumptions, "it is read from its TensorFlow graph, because %.*s", reason,
                    of_keras.message);
    if ((*graph || (*graph = parse(blob, options->path, GRAPH, error))) && read_graph(*graph, source, model, error))
        return true;
    return source->architecture && FAIL(error, "%.*s; and %s%s", reason, of_keras.message,
                                        string_starts(error->message, IN_GRAPH) ? "" : IN_GRAPH, error->message);
}

bool saved_model_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    char *metadata_path = path_beside(options->path, METADATA);
    char *index_path = path_beside(options->path, "variables/variables.index");
    bool has_metadata = string_equal(path_name(options->path), METADATA) || file_exists(metadata_path);
    Saved__Metadata *metadata = has_metadata ? parse(blob, options->path, METADATA, error) : NULL;
    Saved__File *graph = has_metadata ? NULL : parse(blob, options->path, GRAPH, error);
    cJSON *root = NULL, *given = NULL;
    const char *json = root_json(metadata, graph);
    bool ok = (metadata || graph) &&
              (!*json || (root = json_parse(json, strlen(json), error)) || FAIL_WITHIN(error, "its Keras metadata")) &&
              (!options->architecture || (given = keras_find_architecture(options, model, error)));
    const cJSON *stated = json_get(root, "model_config");
    Source source = {ok ? blob_open(index_path, error) : NULL, index_path, given ? given : stated ? stated : root};
    ok = source.index &&
         read_either(blob, options, &graph, &source, json_string(root, "keras_version", NULL), model, error);
    blob_release(source.index);
    protobuf_free(metadata);
    protobuf_free(graph);
    cJSON_Delete(given);
    cJSON_Delete(root);
    free(index_path);
    free(metadata_path);
    return ok;
}
