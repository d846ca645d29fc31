// Quantised operators, run as float32: weights are dequantised as they are read, and data is never rounded.
//
// Data that the graph has quantised keeps its labels, which stand for the real numbers and not for the integers.
#include "formats/onnx/onnx.h"

#include <math.h>

// Gives a list of scales or zero points the shape that broadcasts it along this axis.
static Value along_axis(Value list, size_t axis, size_t rank) {
    if (list.count < 2 || list.rank != 1 || axis >= rank)
        return list;
    list.rank = rank - axis;
    for (size_t k = 1; k < list.rank; k++)
        list.shape[k] = 1;
    return list;
}

// (q − zero)·scale. Either may be left out.
static bool dequantise(Walk *walk, const Value *stored, Value scale, Value zero, size_t axis, Value *out) {
    size_t rank = stored->rank, count = stored->count;
    if (scale.kind != VALUE_CONSTANT || zero.kind != VALUE_CONSTANT)
        return FAIL(walk->error, "its scale depends on the data; export the model before it is quantised");
    if (!walk->graph->quantised)
        walk->graph->quantised = stored->type_name;
    *out = *stored;
    out->whole = false;
    scale = along_axis(scale, axis, rank);
    zero = along_axis(zero, axis, rank);
    return (!zero.elements || onnx_apply(walk, "Sub", out, &zero, out)) &&
           (!scale.elements || onnx_apply(walk, "Mul", out, &scale, out)) &&
           (out->count == count || FAIL(walk->error, "its scales do not fit its weights; export the model again"));
}

// The rows of a table of integers are looked up first, and dequantised after.
static bool dequantise_embedding(Walk *walk, size_t index) {
    const Value *in = walk->in;
    Stage stage = walk->stages[index];
    const Tensor stored = stage.layer.directions[0].weights[WEIGHT_KERNEL];
    if (stage.layer.kind != LAYER_EMBEDDING || !value_is_scalar(&in[1]) || (in[2].elements && !value_is_scalar(&in[2])))
        return FAIL(walk->error, "takes integers as data; export the model with an input of floats");
    float *kernel = stage_weights(walk, &stage, WEIGHT_KERNEL, stored.rows, stored.columns);
    double zero = in[2].elements ? in[2].elements[0].number : 0;
    for (size_t k = 0; kernel && k < stored.rows * stored.columns; k++)
        kernel[k] = (float)((stored.values[k] - zero) * in[1].elements[0].number);
    if (!kernel || !value_relabel(walk, &in[0], stage, &walk->out[0]))
        return false;
    walk->out[0].whole = false;
    walk->graph->quantised = walk->graph->quantised ? walk->graph->quantised : in[2].type_name;
    return true;
}

static size_t stated_axis(const Walk *walk) {
    int64_t axis = onnx_int(walk, "axis", 1);
    return (size_t)(axis < 0 ? axis + (int64_t)walk->in[0].rank : axis);
}

bool onnx_dequantise(Walk *walk) {
    const Value *in = walk->in;
    if (in[0].kind == VALUE_CONSTANT)
        return dequantise(walk, &in[0], in[1], in[2], stated_axis(walk), &walk->out[0]);
    return in[0].whole ? dequantise_embedding(walk, value_stage(&in[0])) : onnx_identity(walk);
}

// Weights that were trained for quantising are stored as floats, and rounded by the graph.
static bool round_weights(Walk *walk, const char *type, double lowest, double highest) {
    const Value *in = walk->in;
    Value *out = &walk->out[0], scale = along_axis(in[1], stated_axis(walk), in[0].rank);
    Value zero = along_axis(in[2], stated_axis(walk), in[0].rank), stored = in[0];
    stored.whole = false;
    if (!onnx_apply(walk, "Div", &stored, &scale, out))
        return false;
    for (size_t k = 0; k < out->count; k++)
        out->elements[k].number = rintf((float)out->elements[k].number);
    if ((zero.elements && !onnx_apply(walk, "Add", out, &zero, out)) ||
        !onnx_apply_number(walk, "Max", out, lowest, out) || !onnx_apply_number(walk, "Min", out, highest, out))
        return false;
    out->type_name = type;
    return true;
}

bool onnx_quantise(Walk *walk) {
    const Value *in = walk->in;
    Value *out = &walk->out[0];
    const char *type = in[2].type_name ? in[2].type_name : element_name(TYPE_U8);
    double range = string_ends(type, "16") ? 0x1p16 : 0x1p8, lowest = type[0] == 'u' ? 0 : -range / 2;
    if (in[1].kind != VALUE_CONSTANT || in[2].kind != VALUE_CONSTANT)
        return FAIL(walk->error, "its scale depends on the data; export the model before it is quantised");
    if (in[0].kind == VALUE_CONSTANT)
        return round_weights(walk, type, lowest, lowest + range - 1);
    *out = in[0];
    out->whole = false;
    // A quantiser leaves out the ReLU after a layer, since a range that starts at zero does the same.
    const Stage *stage = &walk->stages[value_stage(out)];
    bool follows_layer = stage->node && stage->node->n_outputs &&
                         string_equal(stage->node->outputs[0], walk->node->inputs[0]) &&
                         words_include("Gemm MatMul Conv Add", stage->node->op_type);
    bool starts_at_zero = in[2].elements ? value_is_all(&in[2], lowest) : true;
    return !follows_layer || !starts_at_zero || onnx_activate(walk, (Activation){ACTIVATION_RELU}, out, out);
}

bool onnx_quantise_dynamically(Walk *walk) {
    walk->out[0] = walk->in[0];
    if (!value_number(walk, 1, &walk->out[1]) || !value_number(walk, 0, &walk->out[2]))
        return false;
    walk->out[0].whole = walk->out[1].whole = false;
    return true;
}

// Each of these lists its weights second. The data's own scale is 1, and its zero point 0.
bool onnx_quantised_operator(Walk *walk) {
    Value *in = walk->in, none = {0};
    bool is_conv = onnx_is(walk, "ConvInteger"), has_data_scale = onnx_is(walk, "MatMulIntegerToFloat");
    bool is_fused = has_data_scale || onnx_is(walk, "DynamicQuantizeMatMul");
    size_t scale = has_data_scale ? 3 : 2, zero = has_data_scale ? 5 : 3;
    if (in[0].whole || (has_data_scale && !value_is_all(&in[2], 1)) || (!is_fused && !value_is_all(&in[2], 0)))
        return FAIL(walk->error, "takes integers that were not quantised as it runs; quantise the model dynamically");
    if (!dequantise(walk, &in[1], is_fused ? in[scale] : none, in[zero], is_conv ? 0 : in[1].rank - 1, &in[1]))
        return false;
    in[2] = is_fused ? in[zero + 1] : none;
    return is_conv ? onnx_conv(walk) : onnx_dense(walk);
}

// After an LSTM's eight inputs come the scale and the zero point of W, then those of R. Both are [directions, inputs,
// gates·units], with one scale for each direction or for each column.
bool onnx_quantised_lstm(Walk *walk) {
    enum { KERNELS = 1, SCALES = 8 };
    Value *in = walk->in;
    for (size_t k = 0; k < 2; k++) {
        Value *matrix = &in[KERNELS + k], *factors = &in[SCALES + 2 * k];
        if (matrix->kind != VALUE_CONSTANT || matrix->rank != 3 || !matrix->count || !factors->count)
            return FAIL(walk->error, "its weights or their scales are missing; export the model again");
        for (size_t j = 0; j < 2; j++) {
            size_t directions = factors[j].count % matrix->shape[0] ? 1 : matrix->shape[0];
            factors[j] = value_as_table(&factors[j], directions, 1, factors[j].count / directions);
        }
        if (!dequantise(walk, matrix, factors[0], factors[1], 0, matrix) || !value_swap(walk, matrix, matrix))
            return false;
    }
    return onnx_recurrent(walk);
}
