#include "formats/tfjs/manifest.h"

#include "formats/keras/keras.h"
#include "formats/readers.h"
#include "rnnscope/base/memory.h"

#include <string.h>

static bool read_type(const char *name, ElementType *type, Error *error) {
    static const struct {
        const char *name;
        ElementType type;
    } types[] = {{"float32", TYPE_F32}, {"float16", TYPE_F16}, {"int32", TYPE_I32},
                 {"uint8", TYPE_U8},    {"uint16", TYPE_U16},  {"bool", TYPE_BOOL}};
    for (size_t k = 0; k < COUNT_OF(types); k++) {
        *type = types[k].type;
        if (string_equal(name, types[k].name))
            return true;
    }
    return FAIL(error, "its dtype %.20s is not supported; convert the model again without quantisation", name);
}

// The type and shape of what is stored.
static bool read_layout(const cJSON *weight, Array *array, Error *error) {
    const cJSON *shape = json_get(weight, "shape"), *size = NULL;
    *array = (Array){0};
    cJSON_ArrayForEach(size, shape)
        if (array->rank == MAX_RANK || !json_size(size, &array->shape[array->rank++]))
            return FAIL(error, "its shape is not a few whole numbers; "
                               "convert the model again");
    return model_check_weights(array_size(array), error) &&
           read_type(json_string(json_get(weight, "quantization"), "dtype", json_string(weight, "dtype", "none")),
                     &array->type, error);
}

// The files of a group as one run of `size` bytes. A shard may end inside a weight.
static Blob *join_shards(const cJSON *paths, const char *model_path, size_t size, Error *error) {
    uint8_t *bytes = NULL;
    size_t found = 0;
    const cJSON *path = NULL;
    Blob **shards = NULL, *joined = NULL;
    size_t count = 0;
    bool ok = within_limit((size_t)cJSON_GetArraySize(paths), MAX_TFJS_SHARDS, "shards",
                           "convert it with a larger --weight_shard_size_bytes", error);
    cJSON_ArrayForEach(path, paths) {
        Blob *shard = ok ? open_named_file(model_path, cJSON_IsString(path) ? path->valuestring : "", error) : NULL;
        if ((ok = shard != NULL)) {
            APPEND(shards, count, shard);
            found += shard->size;
        }
    }
    ok = ok &&
         (found == size || FAIL(error,
                                "its manifest lists %s of weights in %.60s, which holds %s; copy model.json and its "
                                "shards again, together",
                                counted(size, "byte").text,
                                count == 1 ? paths->child->valuestring : "a group of shards", with_commas(found).text));
    if (ok && (bytes = allocate_checked(MAX(size, 1), 1, error)))
        joined = blob_adopt(bytes, size);
    for (size_t k = 0; k < count; k++) {
        if (bytes)
            bytes = (uint8_t *)memcpy(bytes, shards[k]->bytes, shards[k]->size) + shards[k]->size;
        blob_release(shards[k]);
    }
    free((void *)shards);
    return joined;
}

// A value is q × scale + min.
static bool dequantise(const cJSON *quantization, Array *array, Error *error) {
    const cJSON *scale = json_get(quantization, "scale"), *least = json_get(quantization, "min");
    if (!cJSON_IsNumber(scale) || !cJSON_IsNumber(least))
        return FAIL(error, "its quantization has no scale or no min; convert the model again");
    size_t count = array_size(array);
    float *values = allocate_checked(MAX(count, 1), sizeof(float), error);
    if (!values)
        return false;
    array_read(array, 0, count, values);
    for (size_t k = 0; k < count; k++)
        values[k] = (float)(values[k] * scale->valuedouble + least->valuedouble);
    Array floats = array_adopt(TYPE_F32, values, array->rank, array->shape);
    array_free(array);
    *array = floats;
    return true;
}

static bool take_weight(const cJSON *weight, Slice *rest, Model *model, Weights *weights, Error *error) {
    const cJSON *quantization = json_get(weight, "quantization");
    Array array;
    if (!read_layout(weight, &array, error) || !array_attach(&array, *rest, false, error))
        return false;
    *rest = slice_from(*rest, array_bytes(&array));
    if (string_equal(json_string(weight, "group", ""), "optimizer")) {
        array_free(&array);
        return true;
    }
    APPEND(weights->items, weights->count, (Weight){json_string(weight, "name", ""), array});
    if (!cJSON_IsObject(quantization))
        return true;
    note_quantised(model, element_name(array.type), false);
    return element_is_float(array.type) || dequantise(quantization, &weights->items[weights->count - 1].array, error);
}

static bool read_group(const cJSON *group, Model *model, Weights *weights, size_t *total, Error *error) {
    const cJSON *listed = json_get(group, "weights"), *weight = NULL;
    size_t size = 0;
    if (!within_limit(weights->count + (size_t)cJSON_GetArraySize(listed), MOST_ARRAYS, "arrays of weights",
                      "save a part of the model", error))
        return false;
    cJSON_ArrayForEach(weight, listed) {
        Array array;
        if (!read_layout(weight, &array, error))
            return FAIL_WITHIN(error, "weight %s", json_string(weight, "name", ""));
        size += array_bytes(&array);
        if (!model_check_weights(*total += array_size(&array), error))
            return false;
    }
    Blob *bytes = join_shards(json_get(group, "paths"), model->path, size, error);
    if (!bytes)
        return false;
    Slice rest = slice_of(bytes);
    bool ok = true;
    cJSON_ArrayForEach(weight, listed)
        ok = ok && (take_weight(weight, &rest, model, weights, error) ||
                    FAIL_WITHIN(error, "weight %s", json_string(weight, "name", "")));
    blob_release(bytes);
    return ok;
}

bool manifest_read(const cJSON *manifest, Model *model, Weights *weights, Error *error) {
    const cJSON *group = NULL;
    size_t total = 0;
    *weights = (Weights){0};
    cJSON_ArrayForEach(group, manifest)
        if (!read_group(group, model, weights, &total, error))
            return false;
    return true;
}

void weights_free(Weights *weights) {
    for (size_t k = 0; k < weights->count; k++)
        array_free(&weights->items[k].array);
    free(weights->items);
}
