// safetensors: a length, a JSON header, then the values. Read errors leave it to the caller to name the file.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/formats/array_file.h"

typedef struct {
    cJSON *header; // owns the names
    const cJSON *metadata;
    NamedArray *tensors; // in the header's order
    size_t count;
} Safetensors;

bool is_safetensors(const Blob *blob);
// Call safetensors_free whatever the result.
bool safetensors_read(Blob *blob, Safetensors *file, Error *error);
void safetensors_free(Safetensors *file);
const Array *safetensors_find(const Safetensors *file, const char *name);

void json_add_sizes(cJSON *object, const char *key, const size_t *sizes, size_t count);
// The tensors are row-major, and the metadata is one pair of strings.
bool safetensors_write(const char *path, const NamedArray *tensors, size_t count, const char *key, const char *value,
                       Error *error);
