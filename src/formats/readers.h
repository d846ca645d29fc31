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
bool is_tflite(const Blob *blob);
bool tflite_refuse(Blob *blob, const ModelOptions *options, Model *model, Error *error);
// Says what to do with a SavedModel or an unzipped .keras. This error names the path.
bool keras_check_not_folder(const char *path, Error *error);
bool keras_h5_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
bool is_keras_shards(const Blob *blob);
bool keras_shards_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
bool native_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);

bool is_torch_zip(const Blob *blob);
bool is_torch_legacy(const Blob *blob);
// Any of PyTorch's three containers: a zip, a legacy file or a plain pickle.
bool torch_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);
// For native_read, when the file has no architecture of ours.
bool torch_read_safetensors(const Safetensors *file, const ModelOptions *options, Model *model, Error *error);
bool is_onnx(const Blob *blob);
bool onnx_read(Blob *blob, const ModelOptions *options, Model *model, Error *error);

// Copies a vector as one row, or a matrix as it is.
bool tensor_from_array(Tensor *tensor, const Array *array, Error *error);
// Says, once, that the file's weights were rounded to `type`, such as "int8", and run here as float32.
// `rounds_activations`: the file's own runtime rounds what flows between the layers too.
void note_quantised(Model *model, const char *type, bool rounds_activations);
