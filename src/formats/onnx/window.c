// Convolution and pooling, along the steps or over a frame in each row.
#include "formats/onnx/onnx.h"

// The input is [batch, features, steps], or has a second spatial axis of size 1 on either side of the steps.
typedef struct {
    size_t axis; // of the steps
    Window window;
    Rows rows;
    Steps steps;
} WindowInput;

static size_t listed(const IntList *list, size_t index, size_t otherwise) {
    return index < list->count ? (size_t)CLAMP(list->items[index], -1, MAX_STEPS + 1) : otherwise;
}

// The window along one of the spatial axes.
static bool read_window(Walk *walk, const IntList *sizes, size_t along, Window *window) {
    IntList strides, dilations, pads;
    if (!onnx_ints(walk, "strides", NOT_FOUND, &strides) || !onnx_ints(walk, "dilations", NOT_FOUND, &dilations) ||
        !onnx_ints(walk, "pads", NOT_FOUND, &pads))
        return false;
    *window = (Window){listed(sizes, along, 1), listed(&strides, along, 1), listed(&dilations, along, 1),
                       along < sizes->count ? listed(&pads, along, 0) : 0, listed(&pads, sizes->count + along, 0)};
    if (!window->size || !window->stride || !window->dilation ||
        MAX(MAX(size_product(window->size, window->dilation), window->stride),
            MAX(window->pad_before, window->pad_after)) > MAX_STEPS)
        return FAIL(walk->error, "its window is out of range; export the model again");
    return true;
}

// Which spatial axis has the steps, if the window moves along that alone; else NOT_FOUND.
static bool find_steps_axis(Walk *walk, const IntList *sizes, size_t *along) {
    const Value *data = &walk->in[0];
    if (sizes->count < 1 || sizes->count > 2 || data->rank != 2 + sizes->count || !data->count)
        return FAIL(walk->error, "slides over more than two axes; export the model from after this node, and give "
                                 "it this node's features");
    for (size_t k = 0; k < sizes->count; k++) {
        *along = data->shape[2] == 1 && sizes->count == 2 && (data->shape[3] > 1 || sizes->items[1] > 1) ? 1 - k : k;
        Window across;
        if (!read_window(walk, sizes, !*along, &across))
            return false;
        bool spans =
            across.size == value_span(data, 3 - *along, 4 - *along) && across.dilation == 1 && !across.pad_before &&
            !across.pad_after &&
            (across.size == 1 || (walk->in[1].elements && !string_starts(onnx_text(walk, "auto_pad", ""), "SAME") &&
                                  onnx_int(walk, "group", 1) == 1));
        if (spans && data->shape[0] == walk->batch && !(value_varies(data, 2 + *along) & VARIES_FEATURE) &&
            (across.size == 1 || value_varies(data, 2 + *along)))
            return true;
    }
    *along = NOT_FOUND;
    return true;
}

static bool read_auto_pad(Walk *walk, size_t steps, bool varies, Window *window) {
    const char *rule = onnx_text(walk, "auto_pad", "NOTSET");
    bool upper = string_equal(rule, "SAME_UPPER"), lower = string_equal(rule, "SAME_LOWER");
    if (!upper && !lower)
        return string_equal(rule, "NOTSET") || string_equal(rule, "VALID") ||
               FAIL(walk->error, "its auto_pad '%.60s' is unknown; export the model again", rule);
    size_t reach = (divide_up(steps, window->stride) - 1) * window->stride + (window->size - 1) * window->dilation + 1;
    size_t total = MAX(reach, steps) - steps;
    // With a stride, the padding depends on the length.
    window->pad_same = window->stride > 1 && varies;
    window->pad_odd_before = window->pad_same && lower;
    window->pad_before = window->pad_same ? 0 : (total + lower) / 2;
    window->pad_after = window->pad_same ? 0 : total - window->pad_before;
    return true;
}

static bool read_sliding(Walk *walk, const IntList *sizes, size_t along, RowsRule rule, WindowInput *sliding) {
    const Value *data = &walk->in[0];
    *sliding = (WindowInput){2 + along, .steps.batch_first = true};
    Window *window = &sliding->window;
    if (!read_window(walk, sizes, along, window) || !rows_read(walk, data, 1, rule, &sliding->rows) ||
        !steps_read(walk, &sliding->rows, &sliding->steps) ||
        !read_auto_pad(walk, data->shape[sliding->axis], walk->any_length, window))
        return false;
    window->pad_before += sliding->steps.before;
    window->pad_after += sliding->steps.after;
    if (window->pad_same && window->pad_before + window->pad_after)
        return FAIL(walk->error, "pads an input that is padded already; export the model with a fixed length");
    return true;
}

// Adds the stage, whose shape still has the steps that enter it.
static bool write_sliding(Walk *walk, const WindowInput *sliding, Stage stage) {
    const Window *window = &sliding->window;
    size_t span = (window->size - 1) * window->dilation + 1;
    size_t padded = stage.shape.steps + window->pad_before + window->pad_after;
    if (padded < span && !window->pad_same)
        return FAIL(walk->error, "its window is longer than its input; export the model with a longer, fixed length");
    size_t steps = window->pad_same ? divide_up(padded, window->stride) : (padded - span) / window->stride + 1, index;
    stage.shape.steps = steps;
    if (stage.layer.kind != LAYER_REDUCE)
        stage.layer.window = *window;
    Value *out = &walk->out[0];
    *out = walk->in[0];
    out->shape[1] = stage.shape.width;
    out->shape[sliding->axis] = steps;
    if (!stage_add(walk, stage, &index) || !walk_allocate(walk, out))
        return false;
    for (size_t k = 0; k < out->count; k++)
        out->elements[k] =
            onnx_element((Label){index, k / steps / out->shape[1], k % steps, k / steps % out->shape[1]});
    return true;
}

// A frame's rows are the spatial axis whose elements lie further apart in the stage.
typedef struct {
    Value data; // [frames, rows, columns, channels]
    bool turned;
    Window windows[2];
} FrameInput;

static bool is_padding_at(const Value *data, size_t axis, size_t position) {
    size_t inner = value_span(data, axis + 1, data->rank), size = data->shape[axis];
    for (size_t k = 0; k < data->count / size; k++)
        if (data->elements[(k / inner * size + position) * inner + k % inner].label)
            return false;
    return true;
}

// Zeros that a Pad node has put around the frame become the window's own.
static bool take_off_padding(Walk *walk, Value *data, size_t axis, Window *window) {
    size_t before = 0, end = data->shape[axis];
    while (before + 1 < end && is_padding_at(data, axis, before))
        before++;
    while (before + 1 < end && is_padding_at(data, axis, end - 1))
        end--;
    window->pad_before += before;
    window->pad_after += data->shape[axis] - end;
    return value_slice(walk, data, axis, (int64_t)before, 1, end - before, data);
}

static bool read_frames(Walk *walk, const IntList *sizes, bool takes_padding, FrameInput *input) {
    Value data = walk->in[0];
    Window windows[2];
    data.shape[3] = value_span(&data, 3, 4);
    data.rank = 4;
    for (size_t k = 0; k < 2; k++)
        if (!read_window(walk, sizes, k, &windows[k]) || !read_auto_pad(walk, data.shape[2 + k], false, &windows[k]) ||
            (takes_padding && !take_off_padding(walk, &data, 2 + k, &windows[k])))
            return false;
    bool turned = data.shape[2] > 1 && data.shape[3] > 1 && data.elements[1].label > data.elements[data.shape[3]].label;
    *input = (FrameInput){.turned = turned, {windows[turned], windows[!turned]}};
    return value_transpose(walk, &data, (size_t[]){0, 2 + turned, 3 - turned, 1}, &input->data);
}

// The stage has its kind, its options and its weights.
static bool write_frames(Walk *walk, const FrameInput *input, Stage stage) {
    const size_t *shape = input->data.shape;
    Value frames = value_as_table(&input->data, shape[0], 1, input->data.count / shape[0]), *out = &walk->out[0];
    Rows rows;
    if (!rows_read(walk, &frames, 2, ROWS_WHOLE, &rows))
        return false;
    stage.parent = rows.stage;
    stage.layer.frame = (Frame){shape[1], shape[2], shape[3]};
    stage.layer.window = input->windows[0];
    stage.layer.across = input->windows[1];
    Frame after = frame_after(&stage.layer);
    stage.shape = walk->stages[rows.stage].shape;
    stage.shape.width = size_product(size_product(after.rows, after.columns), after.channels);
    if (!rows_advance(walk, &rows, stage) || !rows_write(walk, &rows, &frames))
        return false;
    frames = value_as_table(&frames, shape[0], after.rows, after.columns);
    frames.shape[frames.rank++] = after.channels;
    if (!value_transpose(walk, &frames, (size_t[]){0, 3, 1 + input->turned, 2 - input->turned}, out))
        return false;
    out->rank = walk->in[0].rank;
    return true;
}

// The weights are [units, inputs / groups, window]. A unit has zeros for the inputs outside its group.
static bool read_filters(Walk *walk, const Value *stored, size_t inputs, Stage *stage) {
    const Value *stored_bias = &walk->in[2];
    size_t units = stored->shape[0], seen = stored->shape[1], size = value_span(stored, 2, stored->rank);
    size_t groups = (size_t)onnx_int(walk, "group", 1);
    if (!stored->count || size_product(seen, groups) != inputs || units % groups ||
        (stored_bias->elements && stored_bias->count != units))
        return FAIL(walk->error, "its weights do not fit its %s; export the model again",
                    counted(inputs, "feature").text);
    float *kernel = stage_weights(walk, stage, WEIGHT_KERNEL, size * inputs, units);
    float *bias = stored_bias->elements ? stage_weights(walk, stage, WEIGHT_BIAS, 1, units) : NULL;
    if (!kernel || (stored_bias->elements && !bias))
        return false;
    for (size_t k = 0; k < stored->count; k++) {
        size_t unit = k / size / seen, input = unit / (units / groups) * seen + k / size % seen;
        kernel[(k % size * inputs + input) * units + unit] = (float)stored->elements[k].number;
    }
    for (size_t u = 0; bias && u < units; u++)
        bias[u] = (float)stored_bias->elements[u].number;
    stage->shape.width = units;
    return true;
}

// A window that spans the whole of the other axis, as over the embedding of a text, takes that axis as features.
static bool join_channels(Walk *walk, size_t along, Value *value) {
    if (value->rank < 4 || value->shape[3 - along] == 1)
        return true;
    if (!along && !value_swap(walk, value, value))
        return false;
    size_t steps = value->shape[3];
    value->shape[1] *= value->shape[2];
    value->shape[2 + along] = steps;
    value->shape[3 - along] = 1;
    return true;
}

bool onnx_conv(Walk *walk) {
    Value *stored = &walk->in[1];
    IntList sizes = {0};
    size_t along;
    for (size_t axis = 2; axis < stored->rank; axis++)
        sizes.items[sizes.count++] = (int64_t)stored->shape[axis];
    if (!find_steps_axis(walk, &sizes, &along))
        return false;
    if (along == NOT_FOUND) {
        FrameInput frames;
        Stage stage = stage_after(walk, STAGE_PADDING, ROLE_LAYER, LAYER_CONV2D);
        return read_frames(walk, &sizes, true, &frames) && (!frames.turned || value_swap(walk, stored, stored)) &&
               read_filters(walk, stored, frames.data.shape[3], &stage) && write_frames(walk, &frames, stage);
    }
    WindowInput sliding;
    if (!join_channels(walk, along, &walk->in[0]) || !join_channels(walk, along, stored) ||
        !read_sliding(walk, &sizes, along, ROWS_PADDED, &sliding))
        return false;
    Stage stage = stage_after(walk, sliding.steps.stage, ROLE_LAYER, LAYER_CONV1D);
    return read_filters(walk, stored, stage.shape.width, &stage) && write_sliding(walk, &sliding, stage);
}

static bool is_padded(const Window *window) {
    return window->pad_same || window->pad_before || window->pad_after;
}

static bool fit_pool(Walk *walk, Window *window) {
    if (is_padded(window) && onnx_int(walk, "count_include_pad", 0))
        return FAIL(walk->error, "counts its padding in the mean; export the model with count_include_pad=False");
    if (window->dilation > 1)
        return FAIL(walk->error, "dilated pooling is not supported; " EXPORT_WITHOUT);
    // A last, partial window counts if it starts inside the input.
    if (onnx_int(walk, "ceil_mode", 0) && !window->pad_same)
        window->pad_after = MIN(window->pad_after + window->stride, window->size) - 1;
    return true;
}

// A pooling layer leaves its padding out of a mean, so padding that counts is joined to the steps first.
static bool pad_with_zeros(Walk *walk, WindowInput *sliding) {
    Window *window = &sliding->window;
    const Value *data = &walk->in[0];
    Value padded;
    if (!window->pad_before && !window->pad_after)
        return true;
    size_t count = data->shape[sliding->axis] + window->pad_before + window->pad_after;
    bool ok = value_slice(walk, data, sliding->axis, -(int64_t)window->pad_before, 1, count, &padded) &&
              rows_read(walk, &padded, 1, ROWS_WHOLE, &sliding->rows) &&
              steps_read(walk, &sliding->rows, &sliding->steps);
    window->pad_before = window->pad_after = 0;
    return ok;
}

bool onnx_pool(Walk *walk) {
    IntList sizes;
    size_t along;
    if (!onnx_ints(walk, "kernel_shape", NOT_FOUND, &sizes) || !find_steps_axis(walk, &sizes, &along))
        return false;
    Reduction reduction = onnx_is(walk, "MaxPool") ? REDUCE_MAX : REDUCE_MEAN;
    if (along == NOT_FOUND) {
        FrameInput frames;
        Stage stage = stage_after(walk, STAGE_PADDING, ROLE_LAYER, LAYER_POOL2D);
        stage.layer.reduction = reduction;
        return read_frames(walk, &sizes, false, &frames) && fit_pool(walk, &frames.windows[0]) &&
               fit_pool(walk, &frames.windows[1]) && write_frames(walk, &frames, stage);
    }
    WindowInput sliding;
    if (!read_sliding(walk, &sizes, along, ROWS_WHOLE, &sliding) ||
        (onnx_int(walk, "count_include_pad", 0) && !pad_with_zeros(walk, &sliding)))
        return false;
    Stage stage = stage_after(walk, sliding.steps.stage, ROLE_LAYER, LAYER_POOL);
    stage.layer.reduction = reduction;
    if (!is_padded(&sliding.window) && sliding.window.size == stage.shape.steps && sliding.window.dilation == 1) {
        stage.layer.kind = LAYER_REDUCE;
        stage.shape.is_sequence = false;
    } else if (!fit_pool(walk, &sliding.window)) {
        return false;
    }
    return write_sliding(walk, &sliding, stage);
}
