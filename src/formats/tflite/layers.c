// Operators with weights or windows: dense layers, convolutions, pooling and the fused LSTM.
#include "formats/tflite/tflite.h"

#include <math.h>

const char *op_activate(const Operator *op, size_t field, const char *value) {
    switch (op_byte(op, field)) {
    case FUSED_NONE:
        return value;
    case FUSED_RELU:
        return APPLY(op, "Relu", value);
    case FUSED_CLIP_TO_1:
        return APPLY(op, "Clip", value, op_float(op, -1), op_float(op, 1));
    case FUSED_RELU6:
        return APPLY(op, "Clip", value, op_float(op, 0), op_float(op, 6));
    case FUSED_TANH:
        return APPLY(op, "Tanh", value);
    default:
        tflite_fail(op->scope->reader, "operator %s: its activation is not supported; " TFLITE_WITHOUT, op->name.text);
        return NULL;
    }
}

// A converter may leave out a ReLU, since a quantised range that starts at zero does the same.
static const char *activate_layer(const Operator *op, size_t field, const char *value) {
    bool implied = !op_byte(op, field) && tflite_starts_at_zero(tflite_tensor(op->scope, flat_int_at(op->outputs, 0)));
    return implied ? APPLY(op, "Relu", value) : op_activate(op, field, value);
}

// The weights are [units, inputs]. The data is cut into rows of that many inputs, unless it keeps its axes.
void tflite_fully_connected(const Operator *op) {
    enum { ACTIVATION, IS_SHUFFLED, KEEPS_AXES };
    if (op_byte(op, IS_SHUFFLED)) {
        op_refuse(op, "its weights are shuffled for one processor; convert the model without that");
        return;
    }
    const char *data = op_input(op, 0), *weights = op_input(op, 1);
    Array given = op_shape(op, 0), matrix = op_shape(op, 1);
    if (!op_byte(op, KEEPS_AXES) && (given.rank != 2 || given.shape[1] != matrix.shape[1])) {
        const char *inputs = APPLY(op, "Gather", APPLY(op, "Shape", weights), INTS(op, -1));
        data = APPLY(op, "Reshape", data, APPLY(op, "Concat", INTS(op, -1), inputs));
    }
    OnnxNode *node = NODE(op, "Gemm", data, weights, op_input(op, 2));
    op_set(op, 0, activate_layer(op, ACTIVATION, onnx_with_int(node, "transB", 1)));
}

void tflite_batch_matmul(const Operator *op) {
    op_set(op, 0, tf_matmul(op->scope->graph, op_input(op, 0), op_input(op, 1), op_byte(op, 0), op_byte(op, 1)));
}

// The options of a window begin alike, and list the width before the height.
enum { WINDOW_IS_VALID, WINDOW_STRIDES, WINDOW_REST = 3 };

static void set_pair(const Operator *op, OnnxNode *node, const char *name, size_t field) {
    int64_t pair[] = {flat_int(op->options, field + 1, sizeof(int32_t), 1),
                      flat_int(op->options, field, sizeof(int32_t), 1)};
    onnx_set_ints(node, name, pair, 2);
}

static const char *slide(const Operator *op, OnnxNode *node) {
    onnx_set_text(node, "auto_pad", op_byte(op, WINDOW_IS_VALID) ? "VALID" : "SAME_UPPER");
    set_pair(op, node, "strides", WINDOW_STRIDES);
    return tf_channels_last(op->scope->graph, onnx_output(node, 0));
}

// Filters are [units, height, width, inputs], and depthwise ones [1, height, width, units]. `dilations` may be NULL.
static const char *convolve(const Operator *op, const char *data, const int64_t *dilations) {
    bool depthwise = string_starts(op->name.text, "DEPTHWISE");
    size_t activation = WINDOW_REST + depthwise;
    Array filters = op_shape(op, 1);
    size_t channels = op_shape(op, 0).shape[3], seen = depthwise ? 1 : filters.shape[3];
    const char *weights = op_input(op, 1);
    weights = depthwise ? tf_transpose(op->scope->graph, weights, (int64_t[]){3, 0, 1, 2}, 4)
                        : tf_channels_first(op->scope->graph, weights);
    OnnxNode *node = NODE(op, "Conv", tf_channels_first(op->scope->graph, data), weights, op_input(op, 2));
    onnx_set_ints(node, "kernel_shape", (int64_t[]){(int64_t)filters.shape[1], (int64_t)filters.shape[2]}, 2);
    onnx_set_int(node, "group", channels && seen ? (int64_t)(channels / seen) : 1);
    if (dilations)
        onnx_set_ints(node, "dilations", dilations, 2);
    else
        set_pair(op, node, "dilations", activation + 1);
    return activate_layer(op, activation, slide(op, node));
}

void tflite_conv(const Operator *op) {
    op_set(op, 0, convolve(op, op_input(op, 0), NULL));
}

void tflite_pool(const Operator *op) {
    OnnxNode *node = NODE(op, op->op_type, tf_channels_first(op->scope->graph, op_input(op, 0)));
    set_pair(op, node, "kernel_shape", WINDOW_REST);
    op_set(op, 0, op_activate(op, WINDOW_REST + 2, slide(op, node)));
}

// Only the operators that tflite_batch_to_space stands in for may read its result.
void tflite_space_to_batch(const Operator *op) {
    op_set(op, 0, APPLY(op, "SpaceToBatch", op_input(op, 0)));
}

// The operator that makes another's first input, but for a change of rank.
static bool comes_after(const Operator *op, const char *names, Operator *before) {
    bool reshapes = scope_writer(op->scope, op_tensor(op, 0), "RESHAPE SQUEEZE EXPAND_DIMS", before);
    return scope_writer(op->scope, op_tensor(reshapes ? before : op, 0), names, before);
}

// TensorFlow writes a dilated convolution as a plain one between SPACE_TO_BATCH_ND, which pads, and this, which crops.
void tflite_batch_to_space(const Operator *op) {
    Operator conv, spread;
    int64_t blocks[2 * MAX_RANK];
    size_t count = tflite_integers(op->scope, op_tensor(op, 1), blocks);
    if ((count != 1 && count != 2) || !comes_after(op, "CONV_2D DEPTHWISE_CONV_2D", &conv) ||
        !comes_after(&conv, "SPACE_TO_BATCH_ND", &spread)) {
        op_refuse(op, "is supported only as a part of a dilated convolution; " TFLITE_WITHOUT);
        return;
    }
    const char *pads = APPLY(op, "Transpose", APPLY(op, "Sub", op_input(&spread, 2), op_input(op, 2)));
    const char *data = APPLY(op, "Pad", op_input(&spread, 0), pads, NULL, count == 1 ? INTS(op, 1) : INTS(op, 1, 2));
    if (count == 2) {
        op_set(op, 0, convolve(&conv, data, blocks));
        return;
    }
    bool along_width = op_shape(&conv, 1).shape[1] == 1;
    int64_t dilations[] = {along_width ? 1 : blocks[0], along_width ? blocks[0] : 1};
    const char *added = INTS(op, along_width ? 1 : 2);
    data = convolve(&conv, APPLY(op, "Unsqueeze", data, added), dilations);
    op_set(op, 0, APPLY(op, "Squeeze", data, added));
}

// Inputs of the fused LSTM. Its gates are i, f, g and o.
enum { LSTM_KERNELS = 1, LSTM_RECURRENT = 5, LSTM_PEEPHOLES = 9, LSTM_BIASES = 12, LSTM_PROJECTION = 16 };
enum { LSTM_NORMS = 20 };

// In ONNX's order, for one direction. A cell without an input gate takes 1 − f, which is the sigmoid of minus f's sum.
static const char *join_gates(const Operator *op, size_t first) {
    const char *forget = op_input(op, first + 1);
    const char *input = op_tensor(op, first) < 0 ? APPLY(op, "Neg", forget) : op_input(op, first);
    const char *gates = APPLY(op, "Concat", input, op_input(op, first + 3), forget, op_input(op, first + 2));
    return APPLY(op, "Unsqueeze", gates, INTS(op, 0));
}

void tflite_lstm(const Operator *op) {
    enum { ACTIVATION, CELL_CLIP, STEPS_FIRST = 3, IS_DIAGONAL = 5 };
    int64_t activation = op_byte(op, ACTIVATION);
    const char *extra = op_tensor(op, LSTM_PEEPHOLES + 1) >= 0                 ? "peepholes"
                        : op_tensor(op, LSTM_PROJECTION) >= 0                  ? "a projection"
                        : op_tensor(op, LSTM_NORMS + 1) >= 0                   ? "layer normalisation"
                        : op_byte(op, IS_DIAGONAL)                             ? "diagonal weights"
                        : activation != FUSED_TANH && activation != FUSED_RELU ? "this activation"
                                                                               : NULL;
    if (extra) {
        char *reason = string_format("a cell with %s is not supported; convert the model with a standard LSTM", extra);
        op_refuse(op, reason);
        free(reason);
        return;
    }
    const char *biases = join_gates(op, LSTM_BIASES);
    biases =
        onnx_with_int(NODE(op, "Concat", biases, APPLY(op, "ConstantOfShape", APPLY(op, "Shape", biases))), "axis", 1);
    OnnxNode *node =
        NODE(op, "LSTM", op_input(op, 0), join_gates(op, LSTM_KERNELS), join_gates(op, LSTM_RECURRENT), biases);
    const char *function = activation == FUSED_TANH ? "Tanh" : "Relu";
    onnx_set_texts(node, "activations", (const char *[]){"Sigmoid", function, function}, 3);
    float clip = flat_float(op->options, CELL_CLIP);
    onnx_set_float(node, "cell_clip", clip > 0 && isfinite(clip) ? clip : 0);
    bool batch_first = !op_byte(op, STEPS_FIRST);
    op_set(op, 0, APPLY(op, "Squeeze", onnx_with_int(node, "layout", batch_first), INTS(op, 1 + batch_first)));
    tflite_note(op->scope->reader,
                "TFLite keeps a fused LSTM's state between calls until it is reset; here each input starts "
                "from a zero state, unless state is carried");
}
