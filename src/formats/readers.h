// One reader for each row of the table in model_file.c. A reader adds layers to an empty model; the caller finishes
// the model and names the file in errors.
#pragma once

#include "formats/native/safetensors.h"
#include "rnnscope/formats/array.h"
#include "rnnscope/formats/model_file.h"

// A finished model, through the reader that recognises the bytes.
Model *model_read(Blob *blob, const ModelOptions *options, Error *error);

bool is_keras_zip(const Blob *blob);
bool keras_zip_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
bool keras_h5_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
bool is_keras_shards(const Blob *blob);
bool keras_shards_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
// By its name, saved_model.pb or keras_metadata.pb, as a protobuf has no signature.
bool is_saved_model(const char *path);
bool saved_model_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
bool is_checkpoint(const Blob *blob);
bool checkpoint_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
bool is_tfjs(const Blob *blob);
bool tfjs_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
bool native_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);

bool is_torch_zip(const Blob *blob);
bool is_torch_legacy(const Blob *blob);
// Any of PyTorch's three containers: a zip, a legacy file or a plain pickle.
bool torch_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
// For native_read, when the file has no architecture of ours.
bool torch_read_safetensors(const Safetensors *file, const ModelOptions *options, Model *model, Error *error);
bool is_onnx(const Blob *blob);
bool onnx_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);

// A file that the model's own names. It must lie in the model's folder, so that a stranger's model cannot show us
// another file's bytes as its weights.
Blob *open_named_file(const char *model_path, const char *location, Error *error);
// Copies a vector as one row, or a matrix as it is.
bool tensor_from_array(Tensor *tensor, const Array *array, Error *error);
// Says, once, that the file's weights were rounded to `type`, such as "int8", and run here as float32.
// `rounds_activations`: the file's own runtime rounds what flows between the layers too.
void note_quantised(Model *model, const char *type, bool rounds_activations);
