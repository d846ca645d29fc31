// Our own model files: safetensors, with the architecture as JSON under "rnnscope" in the metadata. A tensor is named
// layers.LAYER.DIRECTION.WEIGHT and laid out as in model.h. A bias that the model lacks is left out.
#include "formats/native/graph.h"
#include "formats/native/layer.h"
#include "formats/native/safetensors.h"
#include "formats/readers.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { FORMAT_VERSION = 2 };
static const char METADATA_KEY[] = "rnnscope";

static Phrase tensor_name(size_t layer, size_t direction, WeightKind kind) {
    static const char *const names[WEIGHT_KINDS] = {"kernel", "recurrent", "bias", "candidate_bias"};
    return phrase("layers.%zu.%zu.%s", layer, direction, names[kind]);
}

// The oldest that can hold the model, so that older releases open what they can.
static int version_for(const Model *model) {
    for (size_t l = 0; l < model->layer_count; l++)
        if (model->layers[l].kind > LAYER_IDENTITY || model->layers[l].starts_silent ||
            model->layers[l].cell_clip > 0 || model->layers[l].activation.kind >= ACTIVATION_SQUARE)
            return 2;
    return model->is_chain ? 1 : 2;
}

static char *print_architecture(const Model *model) {
    cJSON *architecture = cJSON_CreateObject();
    cJSON_AddNumberToObject(architecture, "version", version_for(model));
    cJSON_AddNumberToObject(architecture, "steps", (double)model->steps);
    cJSON_AddNumberToObject(architecture, "features", (double)model->features);
    if (model->batch)
        cJSON_AddNumberToObject(architecture, "batch", (double)model->batch);
    cJSON *assumptions = cJSON_AddArrayToObject(architecture, "assumptions");
    for (size_t k = 0; k < model->assumptions.count; k++)
        cJSON_AddItemToArray(assumptions, cJSON_CreateString(model->assumptions.items[k]));
    cJSON *layers = cJSON_AddArrayToObject(architecture, "layers");
    for (size_t l = 0; l < model->layer_count; l++)
        native_describe_layer(&model->layers[l], json_append_object(layers));
    if (!model->is_chain)
        native_describe_graph(model, architecture);
    char *printed = cJSON_PrintUnformatted(architecture);
    cJSON_Delete(architecture);
    return printed;
}

bool model_save(const Model *model, const char *path, Error *error) {
    Strings names = {0};
    NamedArray *tensors = NULL;
    size_t count = 0;
    for (size_t l = 0; l < model->layer_count; l++) {
        for (size_t d = 0; d < model->layers[l].direction_count; d++) {
            for (WeightKind w = 0; w < WEIGHT_KINDS; w++) {
                const Tensor *tensor = &model->layers[l].directions[d].weights[w];
                if (!tensor->values || tensor->absent || model->layers[l].shares)
                    continue;
                strings_add(&names, "%s", tensor_name(l, d, w).text);
                Array array = array_of(TYPE_F32, tensor->values, 2, (size_t[]){tensor->rows, tensor->columns});
                APPEND(tensors, count, (NamedArray){names.items[names.count - 1], array});
            }
        }
    }
    char *architecture = print_architecture(model);
    bool ok = safetensors_write(path, tensors, count, METADATA_KEY, architecture, error);
    free(architecture);
    free(tensors);
    strings_free(&names);
    return ok;
}

static bool check_weights(const Safetensors *file, Error *error) {
    size_t weights = 0;
    for (size_t k = 0; k < file->count; k++)
        weights += array_size(&file->tensors[k].array);
    return model_check_weights(weights, error);
}

static bool read_layer(const Safetensors *file, const cJSON *description, Model *model, size_t *used, Error *error) {
    Layer *layer = native_add_layer(model, description, error);
    if (!layer)
        return false;
    WeightKind by_rows = layer->kind == LAYER_EMBEDDING ? WEIGHT_KERNEL : WEIGHT_RECURRENT;
    const Array *sized = safetensors_find(file, tensor_name(model->layer_count - 1, 0, by_rows).text);
    if (sized && !layer_check_size(layer->kind, sized->shape[0], error))
        return false;
    for (size_t d = 0; d < layer->direction_count; d++) {
        for (WeightKind w = 0; w < WEIGHT_KINDS; w++) {
            const Array *array = safetensors_find(file, tensor_name(model->layer_count - 1, d, w).text);
            if (array && !tensor_from_array(&layer->directions[d].weights[w], array, error))
                return false;
            *used += array != NULL;
        }
    }
    return true;
}

static bool read_architecture(const Safetensors *file, const cJSON *architecture, Model *model, Error *error) {
    const cJSON *layers = json_get(architecture, "layers"), *item = NULL;
    if (!json_check_version(architecture, "version", FORMAT_VERSION, error) || !check_weights(file, error) ||
        !within_limit((size_t)cJSON_GetArraySize(layers), MAX_LAYERS, "layers", "save a part of the model", error))
        return false;
    if (!json_size(json_get(architecture, "steps"), &model->steps) ||
        !json_size(json_get(architecture, "features"), &model->features) ||
        (json_get(architecture, "batch") && !json_size(json_get(architecture, "batch"), &model->batch)))
        return FAIL(error, "its architecture is damaged; save the model again");
    if (!model_check_steps(model->steps, error))
        return false;
    const cJSON *assumptions = json_get(architecture, "assumptions");
    cJSON_ArrayForEach(item, assumptions) {
        if (cJSON_IsString(item))
            strings_add(&model->assumptions, "%s", item->valuestring);
    }
    size_t used = 0;
    cJSON_ArrayForEach(item, layers) {
        if (!read_layer(file, item, model, &used, error))
            return FAIL_WITHIN(error, "layer %s", json_string(item, "name", "unnamed"));
    }
    if (used != file->count)
        return FAIL(error, "has tensors that belong to no layer; save the model again");
    return !json_get(architecture, "inputs") || native_read_graph(architecture, model) ||
           FAIL(error, "its graph is damaged; save the model again");
}

static bool read_model(const Safetensors *file, const ModelOptions *options, Model *model, Error *error) {
    const char *text = json_string(file->metadata, METADATA_KEY, NULL);
    if (!text)
        return torch_read_safetensors(file, options, model, error);
    if (options->head)
        return FAIL_USAGE(error, "--head is for weights with no graph, and this file has its own; leave it out");
    cJSON *architecture = json_parse(text, strlen(text), error);
    if (!architecture)
        return FAIL_WITHIN(error, "its architecture");
    bool ok = read_architecture(file, architecture, model, error);
    cJSON_Delete(architecture);
    return ok;
}

bool native_read(Blob *blob, const ModelOptions *options, Model *model, Error *error) {
    if (options->architecture)
        return FAIL_USAGE(error, "--architecture is for Keras weights; leave it out");
    Safetensors file;
    bool ok = safetensors_read(blob, &file, error) && read_model(&file, options, model, error);
    safetensors_free(&file);
    return ok;
}
