// Keras's convolutions and pools: over the steps, or over a frame, which is a picture or a short sequence in one row.
#include "formats/keras/import.h"

#include <string.h>

// The axes that a window moves along.
static size_t window_rank(const cJSON *entry) {
    return string_ends(keras_class(entry), "2D") ? 2 : 1;
}

// Adds a layer of the first kind for a window over the steps, and of the second for one over a frame.
static Layer *add_window(Import *import, LayerKind over_steps, LayerKind over_frame, Error *error) {
    Flow *flow = &import->flow;
    size_t axes = window_rank(import->entry);
    bool is_framed = axes == 2 || flow->rank == 3;
    if (!check_channels_last(import->entry, error))
        return NULL;
    if (flow->rank != axes + 2 && (flow->rank != axes + 1 || import->per_step)) {
        FAIL(error, "its input has %zu axes; rnnscope needs [batch, steps, features], or [batch, steps] of ids",
             flow->rank + 1);
        return NULL;
    }
    const size_t *sizes = flow->sizes + flow->rank - axes - 1;
    if (is_framed && !sizes_product(sizes, axes + 1)) {
        FAIL(error, "the size of its frames is open, which is not supported; save the model with a fixed one");
        return NULL;
    }
    flow_arrange(import, flow, !is_framed || flow->rank == axes + 2);
    Layer *layer = import_add(import, is_framed ? over_frame : over_steps);
    if (is_framed)
        layer->frame = (Frame){sizes[0], axes == 2 ? sizes[1] : 1, sizes[axes]};
    flow->mask = NO_MASK;
    return layer;
}

// One whole number for each axis of the window.
static bool option_sizes(const cJSON *entry, const char *key, size_t *down, size_t *across, Error *error) {
    const cJSON *value = keras_option(entry, key);
    if (window_rank(entry) == 1 || !value)
        return option_size(entry, key, down, error);
    return (read_pair(value, down, across) && *down && *across) ||
           FAIL(error, "its %s is not two whole numbers from 1 up; save the model again", key);
}

static bool read_padding(Import *import, Layer *layer, Error *error) {
    const cJSON *value = keras_option(import->entry, option_key(import->entry, "padding", "border_mode"));
    const char *padding = value ? cJSON_GetStringValue(value) : "valid";
    Window *window = &layer->window;
    window->pad_same = string_equal(padding, "same");
    layer->across.pad_same = window->pad_same && window_rank(import->entry) == 2;
    if (string_equal(padding, "causal"))
        window->pad_before = size_product(window->size - 1, window->dilation);
    else if (!window->pad_same && !string_equal(padding, "valid"))
        return FAIL(error, "its padding is not supported; use valid, same or causal");
    if (window->pad_same && import->writer.on_theano && (window->size % 2 == 0 || window->stride > 1))
        return FAIL(error, "Theano's same padding is not supported for this window; use valid padding");
    Flow *flow = &import->flow;
    size_t axes = window_rank(import->entry), *sizes = flow->sizes + flow->rank - axes - 1;
    Frame after = frame_after(&(Layer){.frame = {sizes[0], sizes[1]}, .window = *window, .across = layer->across});
    sizes[0] = sizes[0] ? after.rows : 0;
    sizes[1] = axes == 2 ? after.columns : sizes[1];
    return true;
}

// The array is [size, inputs, filters], or in Keras 1 [size, 1, inputs, filters]. Theano runs it from the last tap.
static bool take_filters(Import *import, size_t size, Tensor *kernel, Error *error) {
    const Array *array = take_array(import, error);
    if (!array)
        return false;
    if (array->shape[0] != size || !array_size(array) ||
        !(array->rank == 3 || (array->rank == 4 && array->shape[1] == 1)))
        return FAIL(error, "its kernel is %s, not [%zu, inputs, filters]; save the model with Keras 2 or 3",
                    array_shape_text(array).text, size);
    size_t filters = array->shape[array->rank - 1], per_tap = array_size(array) / size;
    if (!tensor_allocate(kernel, array_size(array) / filters, filters, error))
        return false;
    for (size_t tap = 0; tap < size; tap++)
        array_read(array, (import->writer.on_theano ? size - 1 - tap : tap) * per_tap, per_tap,
                   kernel->values + tap * per_tap);
    return true;
}

// The array is [rows, columns, inputs, filters].
static bool take_frame_filters(Import *import, Layer *layer, Error *error) {
    size_t rows = size_product(size_product(layer->window.size, layer->across.size), layer->frame.channels);
    return import->writer.on_theano
               ? FAIL(error, "Theano's Conv2D is not supported; convert its kernels for TensorFlow and save it again")
               : take_matrix(import, rows, &layer->directions[0].weights[WEIGHT_KERNEL], error);
}

bool add_convolution(Import *import, Error *error) {
    const cJSON *entry = import->entry;
    Layer *layer = add_window(import, LAYER_CONV1D, LAYER_CONV2D, error);
    if (!layer)
        return false;
    Window *window = &layer->window, *across = &layer->across;
    Tensor *weights = layer->directions[0].weights;
    Activation activation = {ACTIVATION_LINEAR};
    size_t groups = 1;
    if (!option_sizes(entry, option_key(entry, "kernel_size", "filter_length"), &window->size, &across->size, error) ||
        !option_sizes(entry, option_key(entry, "strides", "subsample_length"), &window->stride, &across->stride,
                      error) ||
        !option_sizes(entry, option_key(entry, "dilation_rate", "atrous_rate"), &window->dilation, &across->dilation,
                      error) ||
        !option_size(entry, "groups", &groups, error) || !read_padding(import, layer, error) ||
        !option_activation(import, entry, "activation", &activation, error))
        return false;
    if (groups != 1)
        return FAIL(error, "groups=%zu is not supported; use groups=1", groups);
    return (window_rank(entry) == 2 ? take_frame_filters(import, layer, error)
                                    : take_filters(import, window->size, &weights[WEIGHT_KERNEL], error)) &&
           check_kernel(import, entry, option_key(entry, "filters", "nb_filter"), &weights[WEIGHT_KERNEL], 1, error) &&
           (!has_bias(entry) || take_tensor(import, &weights[WEIGHT_BIAS], error)) &&
           follow_with_activation(import, activation, error);
}

static Reduction reduction_of(const cJSON *entry) {
    return strstr(keras_class(entry), "Max") ? REDUCE_MAX : REDUCE_MEAN;
}

bool add_pooling(Import *import, Error *error) {
    const cJSON *entry = import->entry;
    Layer *layer = add_window(import, LAYER_POOL, LAYER_POOL2D, error);
    if (!layer)
        return false;
    Window *window = &layer->window, *across = &layer->across;
    layer->reduction = reduction_of(entry);
    window->size = 2;
    across->size = window_rank(entry);
    if (!option_sizes(entry, option_key(entry, "pool_size", "pool_length"), &window->size, &across->size, error))
        return false;
    window->stride = window->size;
    across->stride = across->size;
    return option_sizes(entry, option_key(entry, "strides", "stride"), &window->stride, &across->stride, error) &&
           read_padding(import, layer, error);
}

bool add_global_pooling(Import *import, Error *error) {
    Flow *flow = &import->flow;
    Reduction reduction = reduction_of(import->entry);
    size_t mask = import->writer.in_javascript ? NO_MASK : flow->mask;
    if (reduction == REDUCE_MEAN && flow->rank == 2 && !flow_carry(import, flow, mask, error))
        return false;
    Layer *layer = add_window(import, LAYER_REDUCE, LAYER_POOL2D, error);
    if (!layer)
        return false;
    layer->reduction = reduction;
    if (layer->kind == LAYER_POOL2D) {
        layer->window.size = layer->frame.rows;
        layer->across.size = layer->frame.columns;
    }
    flow->in_steps = flow->in_steps && layer->kind == LAYER_POOL2D;
    size_t axes = window_rank(import->entry), channels = flow_features(flow);
    for (size_t k = flow->rank - axes - 1; k < flow->rank; k++)
        flow->sizes[k] = 1;
    flow->rank -= keras_flag(import->entry, "keepdims", false) ? 0 : axes;
    flow->sizes[flow->rank - 1] = channels;
    return true;
}

bool add_padding(Import *import, Error *error) {
    Flow *flow = &import->flow, parts[3] = {[1] = *flow};
    size_t pads[3] = {0}, from[3], count = 0;
    if (!option_ends(import->entry, "padding", &pads[0], &pads[2], error) ||
        !check_channels_last(import->entry, error) || !model_check_steps(pads[0] + pads[2], error))
        return false;
    for (size_t k = 0; k < COUNT_OF(parts); k++) {
        float *zeros = NULL;
        if (pads[k] && !flow_constant(import, pads[k], flow_features(flow), &parts[k], &zeros, error))
            return false;
        if (parts[k].value)
            from[count++] = parts[k].value;
    }
    Layer *layer = import_add(import, LAYER_CONCATENATE);
    layer_set_sources(layer, from, count);
    layer->along_steps = true;
    flow->sizes[0] += flow->sizes[0] ? pads[0] + pads[2] : 0;
    flow->mask = flow->carried = NO_MASK;
    return true;
}
