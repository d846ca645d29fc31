// The Keras layers that change the steps: convolution, pooling, Flatten, RepeatVector and Reshape.
#include "formats/keras/import.h"
#include "rnnscope/base/memory.h"

#include <string.h>

void start_sequence(Import *import, size_t steps, size_t features) {
    import->form = FORM_SEQUENCE;
    import->model->steps = import->steps = steps;
    import->model->features = import->width = features;
}

void end_sequence(Import *import, size_t width) {
    import->form = FORM_VECTOR;
    import->mask = MASK_NONE;
    import->steps = 1;
    import->width = width;
}

static bool check_channels_last(const cJSON *entry, Error *error) {
    const cJSON *format = keras_option(entry, "data_format");
    return !format || string_equal(cJSON_GetStringValue(format), "channels_last") ||
           FAIL(error, "its data_format is not supported; use channels_last");
}

static bool read_padding(Import *import, Window *window, Error *error) {
    const cJSON *value = keras_option(import->entry, option_key(import->entry, "padding", "border_mode"));
    const char *padding = value ? cJSON_GetStringValue(value) : "valid";
    window->pad_same = string_equal(padding, "same");
    if (string_equal(padding, "causal"))
        window->pad_before = size_product(window->size - 1, window->dilation);
    else if (!window->pad_same && !string_equal(padding, "valid"))
        return FAIL(error, "its padding is not supported; use valid, same or causal");
    if (window->pad_same && import->writer.on_theano && (window->size % 2 == 0 || window->stride > 1))
        return FAIL(error, "Theano's same padding is not supported for this window; use valid padding");
    import->steps = 0;
    import->mask = MASK_NONE;
    return check_channels_last(import->entry, error);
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

bool add_convolution(Import *import, Error *error) {
    const cJSON *entry = import->entry;
    Layer *layer = import_add(import, LAYER_CONV1D);
    Window *window = &layer->window;
    Tensor *weights = layer->directions[0].weights;
    Activation activation = {ACTIVATION_LINEAR};
    size_t groups = 1;
    if (!option_size(entry, option_key(entry, "kernel_size", "filter_length"), &window->size, error) ||
        !option_size(entry, option_key(entry, "strides", "subsample_length"), &window->stride, error) ||
        !option_size(entry, option_key(entry, "dilation_rate", "atrous_rate"), &window->dilation, error) ||
        !option_size(entry, "groups", &groups, error) || !read_padding(import, window, error) ||
        !option_activation(import, entry, "activation", &activation, error))
        return false;
    if (groups != 1)
        return FAIL(error, "groups=%zu is not supported; use groups=1", groups);
    if (!take_filters(import, window->size, &weights[WEIGHT_KERNEL], error) ||
        !check_kernel(import, entry, option_key(entry, "filters", "nb_filter"), &weights[WEIGHT_KERNEL], 1, error) ||
        (has_bias(entry) && !take_tensor(import, &weights[WEIGHT_BIAS], error)))
        return false;
    model_add_activation(import->model, activation);
    return true;
}

static Reduction reduction_of(const cJSON *entry) {
    return strstr(keras_class(entry), "Max") ? REDUCE_MAX : REDUCE_MEAN;
}

bool add_pooling(Import *import, Error *error) {
    const cJSON *entry = import->entry;
    Layer *layer = import_add(import, LAYER_POOL);
    layer->reduction = reduction_of(entry);
    layer->window.size = 2;
    if (!option_size(entry, option_key(entry, "pool_size", "pool_length"), &layer->window.size, error))
        return false;
    layer->window.stride = layer->window.size;
    return option_size(entry, option_key(entry, "strides", "stride"), &layer->window.stride, error) &&
           read_padding(import, &layer->window, error);
}

bool add_global_pooling(Import *import, Error *error) {
    Reduction reduction = reduction_of(import->entry);
    if (reduction == REDUCE_MEAN)
        drop_stale_mask(import);
    import_add(import, LAYER_REDUCE)->reduction = reduction;
    end_sequence(import, import->width);
    if (keras_flag(import->entry, "keepdims", false))
        import->form = FORM_ONE_ROW;
    return check_channels_last(import->entry, error);
}

static void flatten(Import *import) {
    bool is_sequence = import->form == FORM_SEQUENCE;
    import_add(import, is_sequence ? LAYER_REDUCE : LAYER_IDENTITY)->reduction = is_sequence ? REDUCE_FLATTEN : 0;
    end_sequence(import, size_product(import->steps, import->width));
}

bool add_flatten(Import *import, Error *error) {
    bool of_frames = import->layer->per_step && import->form == FORM_RAW;
    if (of_frames) {
        start_sequence(import, import->steps, import->width);
    } else if (import->form == FORM_RAW) {
        import->steps = size_product(import->steps, import->width);
        import->width = import->input_axes = 1;
    } else if (import->layer->per_step) {
        import_add(import, LAYER_IDENTITY);
        return true;
    } else {
        bool is_flat = import->form == FORM_VECTOR;
        flatten(import);
        if (is_flat)
            return true;
    }
    return check_channels_last(import->entry, error);
}

bool add_repeat(Import *import, Error *error) {
    Layer *layer = import_add(import, LAYER_REPEAT);
    if (import->form != FORM_VECTOR)
        return FAIL(error, "needs a vector, and gets a sequence");
    bool ok = option_size(import->entry, "n", &layer->repeats, error);
    import->form = FORM_SEQUENCE;
    import->steps = layer->repeats;
    return ok;
}

// A target of one axis is one row. A size is 0 where neither the target nor what flows in gives it.
static bool read_target(const Import *import, size_t *rows, size_t *columns, bool *has_rows) {
    const cJSON *target = keras_option(import->entry, "target_shape");
    int rank = cJSON_IsArray(target) ? cJSON_GetArraySize(target) : 0;
    if (rank != 1 && rank != 2)
        return false;
    *has_rows = rank == 2;
    size_t *sizes[] = {columns, rows}, total = size_product(import->steps, import->width);
    *rows = 1;
    for (int k = 0; k < rank; k++) {
        const cJSON *axis = cJSON_GetArrayItem(target, rank - 1 - k);
        *sizes[k] = 0;
        if (cJSON_GetNumberValue(axis) != -1 && !json_size(axis, sizes[k]))
            return false;
    }
    *rows = !*rows && *columns ? total / *columns : *rows;
    *columns = !*columns && *rows ? total / *rows : *columns;
    return true;
}

bool add_reshape(Import *import, Error *error) {
    size_t rows = 0, columns = 0;
    bool has_rows = false, known = read_target(import, &rows, &columns, &has_rows);
    if (known && import->form == FORM_SEQUENCE && has_rows && columns && columns == import->width) {
        import_add(import, LAYER_IDENTITY);
        import->mask = import->mask == MASK_NONE ? MASK_NONE : MASK_STALE;
    } else if (known && !import->model->layer_count && has_rows && columns) {
        start_sequence(import, rows, columns);
        strings_add(&import->model->assumptions, "inputs are read as layer %s leaves them, in steps of %s",
                    import->layer->name, counted(columns, "feature").text);
    } else if (known && import->form != FORM_RAW && rows == 1) {
        flatten(import);
        import->form = has_rows ? FORM_ONE_ROW : FORM_VECTOR;
    } else if (known && import->form != FORM_RAW && import->form != FORM_SEQUENCE) {
        import_add(import, LAYER_IDENTITY);
        import->form = FORM_FOLDED;
        strings_add(&import->model->assumptions, "the output stays one vector, which layer %s cuts into rows",
                    import->layer->name);
    } else {
        return FAIL(error, "a Reshape that moves values between steps is not supported; save the model from after it");
    }
    return true;
}
