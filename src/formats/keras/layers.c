// The Keras layers that work on one row at a time, and how a layer takes its arrays.
#include "formats/keras/import.h"
#include "formats/readers.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

const Array *take_array(Import *import, Error *error) {
    if (import->arrays_taken < import->layer->array_count)
        return &import->layer->arrays[import->arrays_taken++];
    FAIL(error, "has only %s of weights, too few for its config; give the architecture that they were saved from",
         counted(import->layer->array_count, "array").text);
    return NULL;
}

bool take_tensor(Import *import, Tensor *tensor, Error *error) {
    const Array *array = take_array(import, error);
    return array && tensor_from_array(tensor, array, error);
}

bool take_matrix(Import *import, size_t rows, Tensor *tensor, Error *error) {
    const Array *array = take_array(import, error);
    if (!array)
        return false;
    if (!rows || !array_size(array) || array_size(array) % rows)
        return FAIL(error,
                    "its weights of shape %s do not suit its config; give the architecture that they were saved from",
                    array_shape_text(array).text);
    if (!tensor_allocate(tensor, rows, array_size(array) / rows, error))
        return false;
    array_read(array, 0, array_size(array), tensor->values);
    return true;
}

bool check_kernel(Import *import, const cJSON *entry, const char *key, const Tensor *kernel, size_t gates,
                  Error *error) {
    size_t *width = &import->flow.sizes[import->flow.rank - 1];
    *width = 0;
    return option_size(entry, key, width, error) &&
           (*width * gates == kernel->columns ||
            FAIL(error, "its config has %s %zu, and its kernel %zu columns; they are not of the same model", key,
                 *width, kernel->columns));
}

bool check_whole_rows(const Import *import, Error *error) {
    return flow_width(&import->flow) == flow_features(&import->flow) ||
           FAIL(error, "is not supported on each pixel of a frame; flatten the frame first");
}

bool follow_with_activation(Import *import, Activation activation, Error *error) {
    model_add_activation(import->model, activation);
    import->flow.value = model_last_value(import->model);
    return !activation_is_softmax(activation.kind) || check_whole_rows(import, error);
}

// Ids are an input, or a part of one.
static bool holds_ids(const Model *model, size_t value) {
    const Layer *layer = &model->layers[value - 1];
    return layer->kind == LAYER_SELECT || layer->kind == LAYER_RESHAPE ? holds_ids(model, layer->from[0])
                                                                       : layer->kind == LAYER_INPUT;
}

bool add_embedding(Import *import, Error *error) {
    Flow *flow = &import->flow;
    if (!import->has_shapes && flow_is_unread(import, flow))
        flow->rank = 1;
    bool is_one_id = !flow->rank;
    if (is_one_id)
        flow->sizes[flow->rank++] = 1;
    if (!holds_ids(import->model, flow->value) || flow->rank > 2 || (flow->rank == 2 && flow->sizes[1] != 1))
        return FAIL(error,
                    "an Embedding must come first and read [batch, steps] of ids; save the model from this layer on");
    size_t rank = flow->rank;
    flow->rank = 1;
    flow_arrange(import, flow, true);
    Layer *layer = import_add(import, LAYER_EMBEDDING);
    Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
    layer->mask_zero = keras_flag(import->entry, "mask_zero", false);
    flow->mask = flow->carried = layer->mask_zero ? flow->value : NO_MASK;
    flow->rank = rank + 1;
    if (!take_tensor(import, kernel, error) || !check_kernel(import, import->entry, "output_dim", kernel, 1, error))
        return false;
    if (is_one_id) {
        flow_arrange(import, flow, false);
        *flow = (Flow){flow->value, 1, {flow_features(flow)}};
    }
    return true;
}

// On a frame, it is a convolution over one pixel.
bool add_dense(Import *import, Error *error) {
    const cJSON *entry = import->entry;
    size_t channels = flow_features(&import->flow), width = flow_width(&import->flow);
    Layer *layer = import_add(import, width > channels ? LAYER_CONV2D : LAYER_DENSE);
    if (width > channels)
        layer->frame = (Frame){width / channels, 1, channels};
    Tensor *weights = layer->directions[0].weights;
    Activation activation = {ACTIVATION_LINEAR};
    return option_activation(import, entry, "activation", &activation, error) &&
           take_tensor(import, &weights[WEIGHT_KERNEL], error) &&
           check_kernel(import, entry, option_key(entry, "units", "output_dim"), &weights[WEIGHT_KERNEL], 1, error) &&
           (!has_bias(entry) || take_tensor(import, &weights[WEIGHT_BIAS], error)) &&
           follow_with_activation(import, activation, error);
}

static bool add_named_activation(Import *import, Activation activation, Error *error) {
    import_add(import, LAYER_ACTIVATION)->activation = activation;
    return !activation_is_softmax(activation.kind) || check_whole_rows(import, error);
}

static bool add_softmax(Import *import, const cJSON *axis, Error *error) {
    Flow *flow = &import->flow;
    size_t index = axis ? axis_in(import, axis, flow->rank) : flow->rank - 1;
    bool heeds_mask = keras_is(import->entry, "Softmax") && !keras_operation(import->entry) && flow->mask &&
                      import->writer.release > KERAS_RELEASE(2, 4);
    // Keras would lay a mask of steps over the features.
    if (heeds_mask && flow->rank > 1)
        return FAIL(error, "a Softmax layer on a masked sequence is not supported; use Activation(\"softmax\")");
    if (index == flow->rank - 1 && !heeds_mask)
        return add_named_activation(import, (Activation){ACTIVATION_SOFTMAX}, error);
    if (index != 0)
        return FAIL(error, "its axis is not that of the steps or the features, which is not supported; use 1 or -1");
    flow_arrange(import, flow, true);
    if (!flow_carry(import, flow, heeds_mask ? flow->mask : NO_MASK, error))
        return false;
    import_add(import, LAYER_STEP_SOFTMAX);
    return true;
}

bool add_activation(Import *import, Error *error) {
    Activation activation;
    if (keras_is(import->entry, "Softmax"))
        return add_softmax(import, keras_option(import->entry, "axis"), error);
    return activation_of_layer(import, import->entry, &activation, error) &&
           add_named_activation(import, activation, error);
}

// An operation that has the name of an activation.
bool add_function(Import *import, Error *error) {
    static const char *const names[][2] = {{"exp", "exponential"},
                                           {"absolute", "abs"},
                                           {"leakyrelu", "leaky_relu"},
                                           {"logsoftmax", "log_softmax"},
                                           {"hardsigmoid", "hard_sigmoid"}};
    Phrase name = phrase("%s", keras_operation(import->entry));
    for (char *at = name.text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    name = phrase("%s", words_look_up(names, COUNT_OF(names), name.text, name.text));
    Activation activation;
    const cJSON *axis = call_option(import, "axis"), *alpha = call_option(import, "alpha negative_slope");
    if (!activation_of_name(import, name.text, &activation))
        return FAIL(error, "%s is not supported; use an Activation layer", name.text);
    if (activation.kind == ACTIVATION_SOFTMAX)
        return add_softmax(import, axis, error);
    if (axis && axis_in(import, axis, import->flow.rank) != import->flow.rank - 1)
        return FAIL(error, "its axis is not that of the features alone, which is not supported; use axis=-1");
    activation.alpha = alpha ? (float)cJSON_GetNumberValue(alpha) : activation.alpha;
    return add_named_activation(import, activation, error);
}

bool add_masking(Import *import, Error *error) {
    Flow *flow = &import->flow;
    double value = json_get(json_get(import->entry, "config"), "mask_value") ? NAN : 0; // NaN is parsed as null
    if (!option_number(import->entry, "mask_value", &value, error))
        return false;
    // Without steps, the layer can only put zeros in the place of zeros, and nothing heeds its mask.
    if (flow->rank != 2)
        return (value == 0 && flow->rank == 1) ||
               FAIL(error, "needs [batch, steps, features]; put it there, or use mask_zero on an Embedding");
    flow_arrange(import, flow, true);
    import_add(import, LAYER_MASKING)->mask_value = (float)value;
    flow->mask = flow->carried = flow->value;
    return true;
}

bool add_identity(Import *import, UNUSED Error *error) {
    if (import->flow.rank == 2 || !flow_is_unread(import, &import->flow))
        import_add(import, LAYER_IDENTITY);
    return true;
}

// Also for what changes no number at all. Whole numbers can only be ids, which are whole already.
bool add_cast(Import *import, Error *error) {
    const cJSON *dtype = call_option(import, "dtype");
    const char *name =
        cJSON_IsString(dtype) ? dtype->valuestring : json_string(json_get(dtype, "config"), "name", "float");
    return import->flow.is_mask || strstr(name, "float") ||
           (strstr(name, "int") && holds_ids(import->model, import->flow.value)) ||
           FAIL(error, "a cast to %.20s is not supported; save the model without it", name);
}
