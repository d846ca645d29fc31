
#include "formats/array/arrays.h"
#include "formats/compressed.h"
#include "formats/keras/hdf5_file.h"
#include "formats/readers.h"
#include "formats/torch/pickle.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/model/graph.h"

typedef struct {
    const char *name;
    bool (*recognise)(const Blob *blob);
    bool (*read)(Blob *blob, const ModelOptions *options, Model *model, Error *error);
} Format;

static const Format formats[] = {
    {"keras", is_keras_zip, keras_zip_read}, // ahead of HDF5, whose signature may lie inside it
    {"keras-h5", is_hdf5, keras_h5_read},         {"tflite", is_tflite, tflite_refuse},
    {"safetensors", is_safetensors, native_read}, {"keras-shards", is_keras_shards, keras_shards_read},
    {"pytorch-zip", is_torch_zip, torch_read},    {"pytorch-legacy", is_torch_legacy, torch_read},
    {"pytorch-pickle", is_pickle, torch_read},    {"onnx", is_onnx, onnx_read},
};

Model *model_read(Blob *blob, const ModelOptions *options, Error *error) {
    if (!within_limit(blob->size, MAX_MODEL_BYTES, "bytes", "save the weights alone, without the optimiser", error))
        return NULL;
    for (const Format *format = formats; format < formats + COUNT_OF(formats); format++) {
        if (!format->recognise(blob))
            continue;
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
        FAIL(error, "is not a model that rnnscope reads; give a Keras, PyTorch, safetensors or ONNX file");
    return NULL;
}

Model *model_open(const ModelOptions *options, Error *error) {
    Blob *blob = keras_check_not_folder(options->path, error) ? blob_open(options->path, error) : NULL;
    if (!blob)
        return NULL;
    Model *model = model_read(blob, options, error);
    if (!model)
        FAIL_WITHIN(error, "%s", options->path);
    blob_release(blob);
    return model;
}

Strings model_other_heads(const Model *model) {
    Strings heads = {0};
    strings_add_all(&heads, &model->other_heads);
    return heads;
}
