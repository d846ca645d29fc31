// Sums, means and maxima over the steps, over features, or over a few values that were stacked.
#include "formats/onnx/onnx.h"

static bool reduce_steps(Walk *walk, Value *value, size_t axis, Reduction reduction) {
    size_t stage;
    Value result;
    if (!steps_along(walk, value, axis, true, &stage, &result) || !stage_reduce(walk, &stage, reduction))
        return false;
    value_set_stage(&result, stage);
    *value = result;
    return true;
}

// Features that are evenly spaced are the columns of a frame, and pooling reduces them. Sets *done if they are.
static bool reduce_features(Walk *walk, Value *value, size_t axis, Reduction reduction, bool *done) {
    Rows rows;
    Value labels, result;
    if (!rows_read_elements(walk, value, ROWS_WHOLE, &rows) || !rows_write(walk, &rows, &labels))
        return false;
    size_t size = labels.shape[axis], inner = value_span(&labels, axis + 1, labels.rank);
    size_t stride = value_label(&labels, inner).feature - value_label(&labels, 0).feature,
           block = size_product(size, stride);
    if (!stride || block > rows.width || rows.width % block)
        return true;
    for (size_t k = 0; k < labels.count; k++) {
        size_t place = k / inner % size;
        Label label = value_label(&labels, k), first = value_label(&labels, k - place * inner);
        if (label.step != first.step || label.batch != first.batch || first.feature % block >= stride ||
            label.feature != first.feature + place * stride)
            return true;
    }
    Stage stage = stage_after(walk, rows.stage, ROLE_LAYER, LAYER_POOL2D);
    stage.layer.frame = (Frame){rows.width / block, size, stride};
    stage.layer.across.size = size;
    stage.layer.reduction = reduction == REDUCE_MAX ? REDUCE_MAX : REDUCE_MEAN;
    stage.shape.width /= size;
    if (!rows_advance(walk, &rows, stage) ||
        (reduction == REDUCE_SUM && !stage_scale(walk, &rows.stage, (double)size, 0)) ||
        !value_slice(walk, &labels, axis, 0, 1, 1, &result))
        return false;
    for (size_t k = 0; k < result.count; k++) {
        Label label = value_label(&result, k);
        result.elements[k] = onnx_element(
            (Label){rows.stage, label.batch, label.step, label.feature / block * stride + label.feature % block});
    }
    *value = result;
    return *done = true;
}

// Lines that are each the next few steps, as the codes of one visit are, are pooled. Sets *done if they are.
static bool reduce_windows(Walk *walk, Value *value, size_t axis, Reduction reduction, bool *done) {
    size_t index = value_stage(value), size = value->shape[axis], inner = value_span(value, axis + 1, value->rank);
    Stage stage = stage_after(walk, index, ROLE_LAYER, LAYER_POOL);
    bool several = false;
    for (size_t k = 0; index && k < value->count; k++) {
        size_t place = k / inner % size;
        Label label = value_label(value, k), first = value_label(value, k - place * inner);
        if (first.step % size || label.step != first.step + place || label.feature != first.feature ||
            label.batch != first.batch)
            return true;
        several |= first.step > 0;
    }
    if (!several)
        return true;
    stage.layer.window.size = stage.layer.window.stride = size;
    stage.layer.reduction = reduction == REDUCE_MAX ? REDUCE_MAX : REDUCE_MEAN;
    stage.shape.steps /= size;
    if (!stage_add(walk, stage, &index) || (reduction == REDUCE_SUM && !stage_scale(walk, &index, (double)size, 0)) ||
        !value_slice(walk, value, axis, 0, 1, 1, value))
        return false;
    for (size_t k = 0; k < value->count; k++) {
        Label label = value_label(value, k);
        value->elements[k] = onnx_element((Label){index, label.batch, label.step / size, label.feature});
    }
    return *done = true;
}

static bool reduce_parts(Walk *walk, Value *value, size_t axis, Reduction reduction) {
    Value result, part;
    size_t size = value->shape[axis];
    bool ok = value_slice(walk, value, axis, 0, 1, 1, &result);
    for (size_t k = 1; ok && k < size; k++)
        ok = value_slice(walk, value, axis, (int64_t)k, 1, 1, &part) &&
             onnx_apply(walk, reduction == REDUCE_MAX ? "Max" : "Add", &result, &part, &result);
    result.whole = false;
    *value = result;
    return ok && (reduction != REDUCE_MEAN || onnx_apply_number(walk, "Div", value, (double)size, value));
}

static bool reduce_axis(Walk *walk, Value *value, size_t axis, Reduction reduction) {
    enum { FEW = 8 };
    if (walk->term_count && !value_resolve_terms(walk, value, value))
        return false;
    unsigned varies = value_varies(value, axis);
    if (varies & VARIES_BATCH)
        return FAIL(walk->error, MIXED_BATCH);
    bool done = false;
    if (!(varies & (VARIES_FEATURE | VARIES_STAGE)))
        return reduce_windows(walk, value, axis, reduction, &done) &&
               (done || reduce_steps(walk, value, axis, reduction));
    Value halves[2];
    if (value->shape[axis] == 2 && reduction != REDUCE_MAX && axis != onnx_feature_axis(value) &&
        value_slice(walk, value, axis, 0, 1, 1, &halves[0]) && value_slice(walk, value, axis, 1, 1, 1, &halves[1]) &&
        onnx_merge_directions(walk, &halves[0], &halves[1], reduction == REDUCE_SUM ? MERGE_SUM : MERGE_MEAN, value))
        return true;
    if (varies & VARIES_FEATURE && !reduce_features(walk, value, axis, reduction, &done))
        return false;
    return done || (value->shape[axis] <= FEW ? reduce_parts(walk, value, axis, reduction)
                                              : reduce_steps(walk, value, axis, reduction));
}

// The other reductions are these three, with a function before or after.
static bool reduce_chosen(Walk *walk, Value *value, const bool *chosen) {
    bool is_min = onnx_is(walk, "ReduceMin"), is_norm = onnx_is(walk, "ReduceL2");
    Reduction reduction = is_min || words_include("ReduceMax GlobalMaxPool", walk->op_type) ? REDUCE_MAX
                          : words_include("ReduceMean GlobalAveragePool", walk->op_type)    ? REDUCE_MEAN
                                                                                            : REDUCE_SUM;
    bool ok = is_min ? onnx_apply(walk, "Neg", value, NULL, value)
              : is_norm || onnx_is(walk, "ReduceSumSquare")
                  ? onnx_apply_number(walk, "Pow", value, 2, value)
                  : !onnx_is(walk, "ReduceL1") || onnx_apply(walk, "Abs", value, NULL, value);
    for (size_t axis = 0; ok && axis < value->rank; axis++)
        ok = !chosen[axis] || value->shape[axis] == 1 || reduce_axis(walk, value, axis, reduction);
    return ok && (!(is_min || is_norm) || onnx_apply(walk, is_min ? "Neg" : "Sqrt", value, NULL, value));
}

bool onnx_reduce(Walk *walk) {
    Value value = walk->in[0], *out = &walk->out[0];
    if (value.kind == VALUE_CONSTANT)
        return onnx_fold_reduce(walk);
    IntList axes;
    bool chosen[MAX_RANK] = {0}, is_global = string_starts(walk->op_type, "Global");
    if (!value.count || walk->in[1].kind != VALUE_CONSTANT)
        return FAIL(walk->error, "has no data or no constant axes; export the model again");
    if (!onnx_ints(walk, "axes", 1, &axes) || !onnx_axes(walk, &axes, value.rank, chosen))
        return false;
    for (size_t axis = 0; !axes.count && axis < value.rank; axis++)
        chosen[axis] = is_global ? axis >= 2 : !onnx_int(walk, "noop_with_empty_axes", 0);
    if (!reduce_chosen(walk, &value, chosen))
        return false;
    *out = value;
    out->whole = walk->in[0].whole;
    out->rank = 0;
    for (size_t axis = 0; axis < value.rank; axis++)
        if (!chosen[axis] || onnx_int(walk, "keepdims", 1))
            out->shape[out->rank++] = value.shape[axis];
    return true;
}

// To a mean of 0 and a variance of 1 over all axes after the channels', then scaled and shifted for each channel.
bool onnx_normalise(Walk *walk) {
    Value *in = walk->in, *out = &walk->out[0], mean = in[0], variance;
    bool ok = true;
    for (size_t k = 1; k <= 2; k++)
        while (in[k].rank + 1 < in[0].rank)
            in[k].shape[in[k].rank++] = 1;
    for (size_t axis = 2; ok && axis < mean.rank; axis++)
        ok = mean.shape[axis] < 2 || reduce_axis(walk, &mean, axis, REDUCE_MEAN);
    ok = ok && onnx_apply(walk, "Sub", &in[0], &mean, out) && onnx_apply_number(walk, "Pow", out, 2, &variance);
    for (size_t axis = 2; ok && axis < mean.rank; axis++)
        ok = variance.shape[axis] < 2 || reduce_axis(walk, &variance, axis, REDUCE_MEAN);
    return ok && onnx_apply_number(walk, "Add", &variance, onnx_float(walk, "epsilon", 1e-5F), &variance) &&
           onnx_apply(walk, "Sqrt", &variance, NULL, &variance) && onnx_apply(walk, "Div", out, &variance, out) &&
           onnx_apply(walk, "Mul", out, &in[1], out) && onnx_apply(walk, "Add", out, &in[2], out);
}
