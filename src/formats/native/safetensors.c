#include "formats/native/safetensors.h"

#include "rnnscope/base/memory.h"

#include <string.h>

enum { LENGTH_SIZE = 8, LONGEST_HEADER = 16 << 20 };
static const char METADATA[] = "__metadata__";

static const char *const dtypes[] = {
    [TYPE_BOOL] = "BOOL", [TYPE_U8] = "U8",   [TYPE_I8] = "I8",   [TYPE_U16] = "U16", [TYPE_I16] = "I16",
    [TYPE_U32] = "U32",   [TYPE_I32] = "I32", [TYPE_U64] = "U64", [TYPE_I64] = "I64", [TYPE_F16] = "F16",
    [TYPE_BF16] = "BF16", [TYPE_F32] = "F32", [TYPE_F64] = "F64",
};

bool is_safetensors(const Blob *blob) {
    return blob->size > LENGTH_SIZE && blob->bytes[LENGTH_SIZE] == '{' &&
           unsigned_at(blob->bytes, LENGTH_SIZE, false) <= UINT32_MAX;
}

static bool read_type(const cJSON *entry, Array *array, Error *error) {
    const char *name = json_string(entry, "dtype", "none");
    for (size_t type = 0; type < COUNT_OF(dtypes); type++) {
        if (string_equal(dtypes[type], name)) {
            array->type = (ElementType)type;
            return true;
        }
    }
    return FAIL(error, "its type %s is not supported; save it as float32", name);
}

static bool read_shape(const cJSON *shape, Array *array) {
    const cJSON *axis = NULL;
    cJSON_ArrayForEach(axis, shape) {
        if (array->rank == MAX_RANK || !json_size(axis, &array->shape[array->rank++]))
            return false;
    }
    return cJSON_IsArray(shape);
}

// `unclaimed` counts down the data's bytes, so that overlapping tensors cannot make a small file stand for a large one.
static bool read_tensor(const cJSON *entry, Slice data, size_t *unclaimed, Array *array, Error *error) {
    const cJSON *offsets = json_get(entry, "data_offsets");
    size_t begin = 0, end = 0;
    if (!read_type(entry, array, error))
        return false;
    if (!read_shape(json_get(entry, "shape"), array) || !json_size(cJSON_GetArrayItem(offsets, 0), &begin) ||
        !json_size(cJSON_GetArrayItem(offsets, 1), &end) || begin > end || end - begin != array_bytes(array))
        return FAIL(error, "its shape and offsets do not agree; save the file again");
    if (end > data.size || end - begin > *unclaimed)
        return FAIL(error, "the file is cut short; save or copy it again");
    *unclaimed -= end - begin;
    return array_attach(array, slice_from(data, begin), false, error);
}

bool safetensors_read(Blob *blob, Safetensors *file, Error *error) {
    *file = (Safetensors){0};
    size_t length = unsigned_at(blob->bytes, LENGTH_SIZE, false);
    if (length > MIN(blob->size - LENGTH_SIZE, LONGEST_HEADER))
        return FAIL(error, "its safetensors header is damaged or cut short; save or copy it again");
    file->header = json_parse((const char *)blob->bytes + LENGTH_SIZE, length, error);
    if (!file->header)
        return FAIL_WITHIN(error, "its safetensors header");
    file->metadata = json_get(file->header, METADATA);
    Slice data = slice_from(slice_of(blob), LENGTH_SIZE + length);
    size_t unclaimed = data.size;
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, file->header) {
        NamedArray tensor = {entry->string};
        if (entry == file->metadata)
            continue;
        if (!read_tensor(entry, data, &unclaimed, &tensor.array, error))
            return FAIL_WITHIN(error, "tensor %s", tensor.name);
        APPEND(file->tensors, file->count, tensor);
    }
    return true;
}

void safetensors_free(Safetensors *file) {
    for (size_t k = 0; k < file->count; k++)
        array_free(&file->tensors[k].array);
    free(file->tensors);
    cJSON_Delete(file->header);
    *file = (Safetensors){0};
}

const Array *safetensors_find(const Safetensors *file, const char *name) {
    for (size_t k = 0; k < file->count; k++)
        if (string_equal(file->tensors[k].name, name))
            return &file->tensors[k].array;
    return NULL;
}

void json_add_sizes(cJSON *object, const char *key, const size_t *sizes, size_t count) {
    cJSON *list = cJSON_AddArrayToObject(object, key);
    for (size_t k = 0; k < count; k++)
        cJSON_AddItemToArray(list, cJSON_CreateRaw(phrase("%zu", sizes[k]).text));
}

static char *print_header(const NamedArray *tensors, size_t count, const char *key, const char *value) {
    cJSON *header = cJSON_CreateObject();
    cJSON_AddStringToObject(cJSON_AddObjectToObject(header, METADATA), key, value);
    size_t offsets[2] = {0};
    for (size_t k = 0; k < count; k++) {
        const Array *array = &tensors[k].array;
        cJSON *entry = cJSON_AddObjectToObject(header, tensors[k].name);
        offsets[0] = offsets[1];
        offsets[1] += array_bytes(array);
        cJSON_AddStringToObject(entry, "dtype", dtypes[array->type]);
        json_add_sizes(entry, "shape", array->shape, array->rank);
        json_add_sizes(entry, "data_offsets", offsets, 2);
    }
    char *printed = cJSON_PrintUnformatted(header);
    cJSON_Delete(header);
    return printed;
}

bool safetensors_write(const char *path, const NamedArray *tensors, size_t count, const char *key, const char *value,
                       Error *error) {
    Output output;
    if (!output_open(&output, path, error))
        return false;
    char *header = print_header(tensors, count, key, value);
    uint64_t length = round_up(strlen(header), LENGTH_SIZE);
    fwrite(&length, LENGTH_SIZE, 1, output.stream);
    fprintf(output.stream, "%-*s", (int)length, header);
    free(header);
    for (size_t k = 0; k < count; k++)
        fwrite(tensors[k].array.bytes, 1, array_bytes(&tensors[k].array), output.stream);
    return output_commit(&output, error);
}
