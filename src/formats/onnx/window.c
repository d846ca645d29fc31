// Operators that look along the steps: convolution, pooling and reductions.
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

static bool read_window(Walk *walk, const IntList *sizes, WindowInput *sliding) {
    const Value *data = &walk->in[0];
    IntList strides, dilations, pads;
    if (!onnx_ints(walk, "strides", NOT_FOUND, &strides) || !onnx_ints(walk, "dilations", NOT_FOUND, &dilations) ||
        !onnx_ints(walk, "pads", NOT_FOUND, &pads))
        return false;
    size_t spatial = sizes->count;
    size_t along = spatial == 2 && data->shape[2] == 1 && (data->shape[3] > 1 || sizes->items[1] > 1), across = !along;
    if (spatial < 1 || spatial > 2 || data->rank != 2 + spatial ||
        (spatial == 2 && (data->shape[2 + across] != 1 || sizes->items[across] != 1 || listed(&pads, across, 0) ||
                          listed(&pads, spatial + across, 0))))
        return FAIL(walk->error, "slides over more than the steps; export the model from after this node, and give "
                                 "it this node's features");
    Window *window = &sliding->window;
    *window = (Window){listed(sizes, along, 1), listed(&strides, along, 1), listed(&dilations, along, 1),
                       listed(&pads, along, 0), listed(&pads, spatial + along, 0)};
    sliding->axis = 2 + along;
    if (!window->size || !window->stride || !window->dilation ||
        MAX(MAX(size_product(window->size, window->dilation), window->stride),
            MAX(window->pad_before, window->pad_after)) > MAX_STEPS)
        return FAIL(walk->error, "its window is out of range; export the model again");
    return true;
}

static bool read_auto_pad(Walk *walk, size_t steps, Window *window) {
    const char *rule = onnx_text(walk, "auto_pad", "NOTSET");
    bool upper = string_equal(rule, "SAME_UPPER"), lower = string_equal(rule, "SAME_LOWER");
    if (!upper && !lower)
        return string_equal(rule, "NOTSET") || string_equal(rule, "VALID") ||
               FAIL(walk->error, "its auto_pad '%.60s' is unknown; export the model again", rule);
    size_t reach = (divide_up(steps, window->stride) - 1) * window->stride + (window->size - 1) * window->dilation + 1;
    size_t total = MAX(reach, steps) - steps;
    // With a stride, the padding depends on the length.
    window->pad_same = window->stride > 1 && walk->any_length;
    window->pad_odd_before = window->pad_same && lower;
    window->pad_before = window->pad_same ? 0 : (total + lower) / 2;
    window->pad_after = window->pad_same ? 0 : total - window->pad_before;
    return true;
}

static bool read_sliding(Walk *walk, const IntList *sizes, RowsRule rule, WindowInput *sliding) {
    const Value *data = &walk->in[0];
    *sliding = (WindowInput){.steps.batch_first = true};
    if (!read_window(walk, sizes, sliding))
        return false;
    if (data->shape[0] != walk->batch)
        return FAIL(walk->error, "does not slide along each input's steps; export the model from after this node");
    Window *window = &sliding->window;
    if (!rows_read(walk, data, 1, rule, &sliding->rows) || !steps_read(walk, &sliding->rows, &sliding->steps) ||
        !read_auto_pad(walk, data->shape[sliding->axis], window))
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

// The weights are [units, inputs / groups, size]. A unit has zeros for the inputs outside its group.
bool onnx_conv(Walk *walk) {
    const Value *stored = &walk->in[1], *stored_bias = &walk->in[2];
    IntList sizes = {0};
    for (size_t axis = 2; axis < stored->rank; axis++)
        sizes.items[sizes.count++] = (int64_t)stored->shape[axis];
    WindowInput sliding;
    if (!read_sliding(walk, &sizes, ROWS_PADDED, &sliding))
        return false;
    Stage stage = stage_after(walk, sliding.steps.stage, ROLE_LAYER, LAYER_CONV1D);
    size_t inputs = stage.shape.width, units = stored->shape[0], seen = stored->shape[1], size = sliding.window.size;
    size_t groups = (size_t)onnx_int(walk, "group", 1);
    if (!stored->count || size_product(seen, groups) != inputs || units % groups ||
        (stored_bias->elements && stored_bias->count != units))
        return FAIL(walk->error, "its weights do not fit its %s; export the model again",
                    counted(inputs, "feature").text);
    float *kernel = stage_weights(walk, &stage, WEIGHT_KERNEL, size * inputs, units);
    float *bias = stored_bias->elements ? stage_weights(walk, &stage, WEIGHT_BIAS, 1, units) : NULL;
    if (!kernel || (stored_bias->elements && !bias))
        return false;
    for (size_t k = 0; k < stored->count; k++) {
        size_t unit = k / size / seen, input = unit / (units / groups) * seen + k / size % seen;
        kernel[(k % size * inputs + input) * units + unit] = (float)stored->elements[k].number;
    }
    for (size_t u = 0; bias && u < units; u++)
        bias[u] = (float)stored_bias->elements[u].number;
    stage.shape.width = units;
    return write_sliding(walk, &sliding, stage);
}

bool onnx_pool(Walk *walk) {
    IntList sizes;
    WindowInput sliding;
    if (!onnx_ints(walk, "kernel_shape", NOT_FOUND, &sizes) || !read_sliding(walk, &sizes, ROWS_WHOLE, &sliding))
        return false;
    Window *window = &sliding.window;
    bool padded = window->pad_same || window->pad_before || window->pad_after;
    if (padded && onnx_int(walk, "count_include_pad", 0))
        return FAIL(walk->error, "counts its padding in the mean; export the model with count_include_pad=False");
    if (window->dilation > 1)
        return FAIL(walk->error, "dilated pooling is not supported; " EXPORT_WITHOUT);
    Stage stage = stage_after(walk, sliding.steps.stage, ROLE_LAYER, LAYER_POOL);
    stage.layer.reduction = onnx_is(walk, "MaxPool") ? REDUCE_MAX : REDUCE_MEAN;
    if (!padded && window->size == stage.shape.steps) {
        stage.layer.kind = LAYER_REDUCE;
        stage.shape.is_sequence = false;
    } else if (onnx_int(walk, "ceil_mode", 0) && !window->pad_same) {
        // A last, partial window counts if it starts inside the input.
        window->pad_after = MIN(window->pad_after + window->stride, window->size) - 1;
    }
    return write_sliding(walk, &sliding, stage);
}

static bool reduce_steps(Walk *walk, const Value *data, size_t axis, Reduction reduction, Value *out) {
    Rows rows;
    if (!rows_read(walk, data, onnx_feature_axis(data), ROWS_WHOLE, &rows))
        return false;
    Steps steps = {.batch_first = rows_are_batch_first(&rows), .may_reverse = true};
    if (!steps_read(walk, &rows, &steps))
        return false;
    Stage stage = stage_after(walk, steps.stage, ROLE_LAYER, LAYER_REDUCE);
    if (data->shape[axis] != stage.shape.steps)
        return FAIL(walk->error, "reduces some of the steps; export a model that reduces them all");
    stage.layer.reduction = reduction;
    stage.shape = (Shape){.steps = 1, .width = rows.width};
    rows.value.shape[axis] = 1;
    rows.count = walk->batch;
    for (size_t input = 0; input < walk->batch; input++)
        rows.places[input] = (Label){.batch = input};
    return rows_advance(walk, &rows, stage) && rows_write(walk, &rows, out);
}

static bool reduce_axis(Walk *walk, Value *value, size_t axis, Reduction reduction) {
    Label a = onnx_label(value->elements[0]), b = onnx_label(value->elements[value_span(value, axis + 1, value->rank)]);
    if (a.stage == b.stage && a.batch == b.batch && a.feature == b.feature)
        return reduce_steps(walk, value, axis, reduction, value);
    if (axis == onnx_feature_axis(value) && reduction == REDUCE_MEAN) {
        Rows rows;
        if (!rows_read(walk, value, axis, ROWS_WHOLE, &rows))
            return false;
        Stage mean = stage_after(walk, rows.stage, ROLE_MEAN, LAYER_IDENTITY);
        mean.shape.width = 1;
        return rows_advance(walk, &rows, mean) && rows_write(walk, &rows, value);
    }
    Value halves[2];
    if (value->shape[axis] != 2 || reduction == REDUCE_MAX)
        return FAIL(walk->error, "reduces an axis other than the steps or the directions; " EXPORT_WITHOUT);
    return value_slice(walk, value, axis, 0, 1, 1, &halves[0]) && value_slice(walk, value, axis, 1, 1, 1, &halves[1]) &&
           onnx_merge(walk, &halves[0], &halves[1], reduction == REDUCE_SUM ? MERGE_SUM : MERGE_MEAN, value);
}

bool onnx_reduce(Walk *walk) {
    Value value = walk->in[0], *out = &walk->out[0];
    if (value.kind == VALUE_CONSTANT)
        return onnx_fold_reduce(walk);
    IntList axes;
    bool chosen[MAX_RANK] = {0}, is_global = string_starts(walk->node->op_type, "Global");
    if (!value.count || walk->in[1].kind != VALUE_CONSTANT)
        return FAIL(walk->error, "has no data or no constant axes; export the model again");
    if (!onnx_ints(walk, "axes", 1, &axes) || !onnx_axes(walk, &axes, value.rank, chosen))
        return false;
    Reduction reduction = onnx_is(walk, "ReduceMax") || onnx_is(walk, "GlobalMaxPool") ? REDUCE_MAX
                          : onnx_is(walk, "ReduceSum")                                 ? REDUCE_SUM
                                                                                       : REDUCE_MEAN;
    for (size_t axis = 0; axis < value.rank; axis++) {
        if (!axes.count)
            chosen[axis] = is_global ? axis >= 2 : !onnx_int(walk, "noop_with_empty_axes", 0);
        if (chosen[axis] && value.shape[axis] > 1 && !reduce_axis(walk, &value, axis, reduction))
            return false;
    }
    *out = value;
    out->rank = 0;
    for (size_t axis = 0; axis < value.rank; axis++)
        if (!chosen[axis] || onnx_int(walk, "keepdims", 1))
            out->shape[out->rank++] = value.shape[axis];
    return true;
}
