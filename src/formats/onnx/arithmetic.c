// Operators that work on each element of one value of data: activations, and arithmetic with constants.
#include "formats/onnx/onnx.h"

#include <float.h>
#include <math.h>

bool onnx_activate(Walk *walk, Activation activation, const Value *in, Value *out) {
    Rows rows;
    return rows_read_elements(walk, in, ROWS_TERMS, &rows) && stage_activate(walk, &rows.stage, activation) &&
           rows_detect_cell(walk, &rows) && rows_write(walk, &rows, out);
}

static double clip_bound(const Walk *walk, const char *name, size_t input, float otherwise) {
    return walk->in[input].count ? walk->in[input].elements[0].number : onnx_float(walk, name, otherwise);
}

// Bounds are those of a ReLU or a ReLU6, moved and stretched, unless the move would cost float32 its digits.
bool onnx_clip(Walk *walk) {
    double low = clip_bound(walk, "min", 1, -FLT_MAX), high = clip_bound(walk, "max", 2, FLT_MAX);
    bool has_low = low > -FLT_MAX, has_high = high < FLT_MAX;
    Value *out = &walk->out[0];
    *out = walk->in[0];
    double origin = has_low ? low : high, unit = !has_low ? -1 : has_high ? (high - low) / 6 : 1;
    if (out->kind != VALUE_DATA || out->whole || !(low < high) || fabs(origin) > 100)
        return (!has_low || onnx_apply_number(walk, "Max", out, low, out)) &&
               (!has_high || onnx_apply_number(walk, "Min", out, high, out));
    Rows rows;
    return rows_read_elements(walk, out, ROWS_TERMS, &rows) &&
           stage_scale(walk, &rows.stage, 1 / unit, -origin / unit) &&
           stage_activate(walk, &rows.stage, (Activation){has_low && has_high ? ACTIVATION_RELU6 : ACTIVATION_RELU}) &&
           stage_scale(walk, &rows.stage, unit, origin) && rows_write(walk, &rows, out);
}

static bool add_function(Walk *walk, size_t *stage) {
    if (onnx_is(walk, "Neg"))
        return stage_scale(walk, stage, -1, 0);
    if (onnx_is(walk, "Erf"))
        return stage_add(walk, stage_after(walk, *stage, ROLE_ERF, LAYER_IDENTITY), stage);
    ActivationKind kind = onnx_is(walk, "Sqrt")                                    ? ACTIVATION_SQRT
                          : onnx_is(walk, "Abs")                                   ? ACTIVATION_ABS
                          : stage_back_activation(walk, stage, ACTIVATION_SOFTMAX) ? ACTIVATION_LOG_SOFTMAX
                                                                                   : ACTIVATION_LOG;
    return stage_activate(walk, stage, (Activation){kind});
}

bool onnx_unary(Walk *walk) {
    Value *in = &walk->in[0], *out = &walk->out[0], one;
    if (in->kind == VALUE_CONSTANT)
        return onnx_fold_unary(walk);
    if (onnx_is(walk, "Reciprocal"))
        return value_number(walk, 1, &one) && onnx_apply(walk, "Div", &one, in, out);
    Rows rows;
    if (!rows_read_elements(walk, in, ROWS_TERMS, &rows) || !add_function(walk, &rows.stage) ||
        !rows_write(walk, &rows, out))
        return false;
    out->whole = in->whole;
    return true;
}

static bool raise_to_power(Walk *walk, const Value *base, const Value *exponent, Value *out) {
    if (base->kind != VALUE_DATA || !value_is_scalar(exponent))
        return FAIL(walk->error, "its exponent is not one constant; " EXPORT_WITHOUT);
    double stated = exponent->elements[0].number, power = fabs(stated);
    bool is_whole = power == trunc(power), ok = value_expand(walk, base, exponent, out);
    if (!(power > 0) || (is_whole && power > 4))
        return FAIL(walk->error, "its exponent of %g is not supported; " EXPORT_WITHOUT, stated);
    if (power == 0.5)
        ok = ok && onnx_apply(walk, "Sqrt", out, NULL, out);
    else if (!is_whole)
        ok = ok && onnx_apply(walk, "Log", out, NULL, out) && onnx_apply_number(walk, "Mul", out, power, out) &&
             onnx_apply(walk, "Exp", out, NULL, out);
    else if (power > 1)
        ok = ok && onnx_activate(walk, (Activation){ACTIVATION_SQUARE}, out, out);
    for (int k = 2; is_whole && k < (int)power; k++)
        ok = ok && onnx_apply(walk, "Mul", out, base, out);
    return ok && (stated > 0 || onnx_apply(walk, "Reciprocal", out, NULL, out));
}

// The factor and the offset that the node's operator and a number come to.
static void scale_of(const Walk *walk, bool constant_first, double number, double *factor, double *offset) {
    bool subtracts = onnx_is(walk, "Sub"), adds = subtracts || onnx_is(walk, "Add");
    *factor = adds ? (subtracts && constant_first ? -1 : 1) : onnx_is(walk, "Div") ? 1 / number : number;
    *offset = !adds ? 0 : subtracts && !constant_first ? -number : number;
}

// Sets *done unless the constant differs between two places of one feature.
static bool scale_features(Walk *walk, bool constant_first, const Value *data, const Value *constant, bool *done) {
    Rows rows;
    Value labels, *out = &walk->out[0];
    double factor, offset;
    if (!rows_read_elements(walk, data, ROWS_TERMS, &rows))
        return false;
    if ((*done = value_is_scalar(constant))) {
        scale_of(walk, constant_first, constant->elements[0].number, &factor, &offset);
        return stage_scale(walk, &rows.stage, factor, offset) && rows_write(walk, &rows, out);
    }
    Stage stage = stage_after(walk, rows.stage, ROLE_SCALE, LAYER_BATCH_NORM);
    stage.layer.rescales = true;
    Value numbers;
    float *factors = stage_weights(walk, &stage, WEIGHT_KERNEL, 1, rows.width);
    float *offsets = stage_weights(walk, &stage, WEIGHT_BIAS, 1, rows.width);
    bool *seen = arena_allocate(&walk->arena, rows.width, sizeof(bool), walk->error);
    if (!factors || !offsets || !seen || !rows_write(walk, &rows, &labels) ||
        !value_expand(walk, constant, data, &numbers))
        return false;
    for (size_t k = 0; k < labels.count; k++) {
        size_t feature = value_label(&labels, k).feature;
        scale_of(walk, constant_first, numbers.elements[k].number, &factor, &offset);
        if (seen[feature] && (factors[feature] != (float)factor || offsets[feature] != (float)offset))
            return true;
        seen[feature] = true;
        factors[feature] = (float)factor;
        offsets[feature] = (float)offset;
    }
    *done = true;
    if (!stage_add(walk, stage, &rows.stage))
        return false;
    value_set_stage(&labels, rows.stage);
    *out = labels;
    return true;
}

// What no scale can do, such as adding a code for each position, takes the constant as a layer.
static bool with_constant_layer(Walk *walk, Value data, Value *constant) {
    size_t axis = onnx_feature_axis(&data);
    if (axis == data.rank && data.rank && data.shape[axis - 1] > 1 && !value_varies(&data, axis - 1))
        axis--;
    if (value_is_scalar(constant) && constant->count == 1 && axis < data.rank)
        data.shape[axis] = 1;
    Value whole;
    return value_expand(walk, &walk->in[constant == walk->in], constant, &whole) &&
           value_expand(walk, constant, &data, constant) && value_label_constant(walk, &whole, axis, constant) &&
           onnx_combine(walk);
}

// The sequence of a trial length whose steps the number counts, give or take one; or STAGE_PADDING.
static size_t counted_by(const Walk *walk, const Value *number) {
    enum { SHORTEST_TRIAL = 20 };
    size_t found = STAGE_PADDING;
    if (!walk->any_length || !number->measured || !value_is_scalar(number))
        return found;
    for (size_t s = walk->stage_count; s-- > STAGE_INPUT;) {
        const Stage *stage = &walk->stages[s];
        if (stage->role <= ROLE_INPUT && stage->shape.steps > SHORTEST_TRIAL &&
            fabs((double)stage->shape.steps - number->elements[0].number) <= 1)
            found = s;
    }
    return found;
}

// A length that varies is no constant, so it is counted as the model runs.
static bool with_length(Walk *walk, const Value *data, size_t sequence, Value *length) {
    double number = length->elements[0].number, offset = number - (double)walk->stages[sequence].shape.steps;
    Stage mean = walk->stages[value_stage(data)];
    bool averages = onnx_is(walk, "Div") && length == &walk->in[1] && mean.layer.kind == LAYER_REDUCE &&
                    mean.layer.reduction == REDUCE_SUM && (double)walk->stages[mean.parent].shape.steps == number;
    mean.layer.reduction = REDUCE_MEAN;
    if (averages)
        return value_relabel(walk, data, mean, &walk->out[0]);
    *length = *data;
    if (!stage_ones(walk, &sequence) || !stage_reduce(walk, &sequence, REDUCE_SUM) ||
        !stage_scale(walk, &sequence, 1, offset) || !walk_allocate(walk, length))
        return false;
    for (size_t k = 0; k < length->count; k++)
        length->elements[k] = onnx_element((Label){sequence, value_label(data, k).batch});
    return onnx_combine(walk);
}

static bool with_constant(Walk *walk, bool constant_first) {
    Value data = walk->in[constant_first], *constant = &walk->in[!constant_first], *out = &walk->out[0];
    bool divides = onnx_is(walk, "Div"), multiplies = onnx_is(walk, "Mul"), done = false;
    if (divides && data.whole && constant->whole)
        return FAIL(walk->error, "divides whole numbers; " EXPORT_WITHOUT);
    if (!value_expand(walk, &data, constant, &data))
        return false;
    size_t sequence = counted_by(walk, constant);
    if (sequence && !data.whole)
        return with_length(walk, &data, sequence, constant);
    // tf2onnx writes a choice between a and b as m·a + (1 − m)·b, where any of the three may be a constant.
    if (multiplies && value_is_all(constant, 0) && (data.whole || stage_is_mask(walk, value_stage(&data))))
        return value_expand(walk, constant, &data, out);
    const Stage *source = &walk->stages[value_stage(&data)];
    bool may_choose =
        data.whole || (!multiplies && (source->role == ROLE_TERM || source->layer.kind == LAYER_SET_MASK));
    if (may_choose && (multiplies || onnx_is(walk, "Add")) && value_is_all(constant, multiplies))
        return value_expand(walk, &data, constant, out);
    if (onnx_is(walk, "Max") && value_is_all(constant, 0))
        return onnx_activate(walk, (Activation){ACTIVATION_RELU}, &data, out);
    bool scales = words_include("Add Sub Mul Div", walk->op_type) && !(divides && constant_first);
    return (!scales || scale_features(walk, constant_first, &data, constant, &done)) &&
           (done || with_constant_layer(walk, data, constant));
}

bool onnx_binary(Walk *walk) {
    const Value *in = walk->in;
    bool first = in[0].kind == VALUE_DATA, second = in[1].kind == VALUE_DATA, whole = in[0].whole && in[1].whole;
    if (!first && !second)
        return onnx_fold_binary(walk);
    if (onnx_is(walk, "Pow"))
        return raise_to_power(walk, &in[0], &in[1], &walk->out[0]);
    bool done = false;
    for (size_t k = 0; !done && k < (onnx_is(walk, "Add") || onnx_is(walk, "Mul") ? 2U : 1U); k++)
        if (!onnx_adjust_scores(walk, &in[k], &in[!k], &done))
            return false;
    if (!done && !(first && second ? onnx_combine(walk) : with_constant(walk, second)))
        return false;
    walk->out[0].whole = whole;
    return true;
}

// Max, Min, Sum and Mean take any number of operands.
bool onnx_variadic(Walk *walk) {
    bool adds = onnx_is(walk, "Sum") || onnx_is(walk, "Mean");
    if (walk->op_type != walk->node->op_type)
        return onnx_binary(walk);
    Value *out = &walk->out[0];
    *out = walk->in[0];
    for (size_t k = 1; k < walk->node->n_inputs; k++)
        if (!onnx_apply(walk, adds ? "Add" : onnx_is(walk, "Max") ? "Max" : "Min", out, &walk->in[k], out))
            return false;
    return !onnx_is(walk, "Mean") || onnx_apply_number(walk, "Div", out, (double)walk->node->n_inputs, out);
}
