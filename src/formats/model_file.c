
#include "formats/array/arrays.h"
#include "formats/compressed.h"
#include "formats/keras/hdf5_file.h"
#include "formats/readers.h"
#include "formats/tflite/read.h"
#include "formats/torch/pickle.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/model/graph.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *name;
    bool (*recognise)(const Blob *blob); // NULL for the one that is known by its name
    bool (*read)(Blob *blob, const ModelOptions *options, Model *model, Error *error);
    const char *has_head; // why it takes no --head; NULL if that depends on the file
} Format;

#define KERAS_HEAD "is a Keras model, which has its own head; --head is for PyTorch weights, so leave it out"
#define GRAPH_HEAD " graph says what follows its recurrent layers; leave out --head"

static const Format formats[] = {
    {"savedmodel", NULL, saved_model_read, KERAS_HEAD},
    {"keras", is_keras_zip, keras_zip_read, KERAS_HEAD}, // ahead of HDF5, whose signature may lie inside it
    {"keras-h5", is_hdf5, keras_h5_read, KERAS_HEAD},
    {"tflite", has_tflite_identifier, tflite_read, "a TFLite" GRAPH_HEAD},
    {"safetensors", is_safetensors, native_read},
    {"keras-shards", is_keras_shards, keras_shards_read, KERAS_HEAD},
    {"tfjs", is_tfjs, tfjs_read, KERAS_HEAD},
    {"tf-checkpoint", is_checkpoint, checkpoint_read, KERAS_HEAD},
    {"pytorch-zip", is_torch_zip, torch_read},
    {"pytorch-legacy", is_torch_legacy, torch_read},
    {"pytorch-pickle", is_pickle, torch_read},
    {"onnx", is_onnx, onnx_read, "an ONNX" GRAPH_HEAD},
};

Model *model_read(Blob *blob, const ModelOptions *options, Error *error) {
    if (!within_limit(blob->size, MAX_MODEL_BYTES, "bytes", "save the weights alone, without the optimiser", error))
        return NULL;
    for (const Format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (format->recognise ? !format->recognise(blob) : !is_saved_model(options->path))
            continue;
        if (options->head && format->has_head) {
            FAIL_USAGE(error, "%s", format->has_head);
            return NULL;
        }
        Model *model = model_new(options->path, format->name);
        if (format->read(blob, options, model, error) &&
            model_finish_as(model, options->main_input, options->output, error))
            return model;
        model_release(model);
        return NULL;
    }
    if (is_npy(blob) || is_idx(blob) || is_gzip(blob))
        FAIL(error, "looks like data, not a model; name the model first and the data second");
    else
        FAIL(error, "is not a model that rnnscope reads; give a Keras, SavedModel, TFLite, TF.js, PyTorch, safetensors "
                    "or ONNX model");
    return NULL;
}

char *model_file_in(const char *path) {
    static const char *const names[] = {"keras_metadata.pb", "saved_model.pb", "model.weights.h5", "model.json"};
    for (size_t k = 0; k < COUNT_OF(names); k++) {
        char *file = string_format("%s%s%s", path, string_ends(path, "/") ? "" : "/", names[k]);
        if (*path && file_exists(file))
            return file;
        free(file);
    }
    return string_copy(path);
}

Model *model_open(const ModelOptions *options, Error *error) {
    char *file = model_file_in(options->path);
    struct stat status;
    if (stat(file, &status) == 0 && S_ISDIR(status.st_mode)) {
        FAIL(error, "%s: is a folder; name a file, or a folder that has saved_model.pb or TF.js's model.json", file);
        free(file);
        return NULL;
    }
    ModelOptions inner = *options;
    inner.path = file;
    Blob *blob = blob_open(file, error);
    Model *model = blob ? model_read(blob, &inner, error) : NULL;
    if (model) {
        string_replace(&model->path, options->path);
        for (size_t end = strlen(model->path); end > 1 && model->path[end - 1] == '/';)
            model->path[--end] = '\0';
    } else if (blob) {
        FAIL_WITHIN(error, "%s", options->path);
    }
    blob_release(blob);
    free(file);
    return model;
}

Strings model_other_heads(const Model *model) {
    Strings heads = {0};
    strings_add_all(&heads, &model->other_heads);
    return heads;
}
