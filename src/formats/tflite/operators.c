// The table of operators, and those that work on each element alone.
#include "formats/tflite/tflite.h"
#include "formats/words.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

FlatText tflite_operator_name(int64_t code) {
    // In the order of their codes. StableHLO's operators follow.
    const char *names =
        "ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR "
        "FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC "
        "LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX "
        "SPACE_TO_DEPTH SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD "
        "UNIDIRECTIONAL_SEQUENCE_RNN "
        "GATHER BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM "
        "STRIDED_SLICE BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM "
        "CAST PRELU MAXIMUM ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN "
        "TRANSPOSE_CONV SPARSE_TO_DENSE TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN "
        "FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV "
        "REDUCE_ANY SQUARE ZEROS_LIKE FILL FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE "
        "MIRROR_PAD ABS SPLIT_V UNIQUE CEIL REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG "
        "QUANTIZE MATRIX_SET_DIAG ROUND HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND "
        "SELECT_V2 DENSIFY SEGMENT_SUM BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO "
        "RFFT2D CONV_3D IMAG REAL COMPLEX_ABS HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL "
        "CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE "
        "RANDOM_UNIFORM MULTINOMIAL GELU DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX "
        "UNSORTED_SEGMENT_SUM ATAN2 UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT ";
    FlatText name;
    for (int64_t k = 0; k != code && *names; k++)
        names += strcspn(names, " ") + 1;
    if (*names)
        snprintf(name.text, sizeof name.text, "%.*s", (int)strcspn(names, " "), names);
    else
        snprintf(name.text, sizeof name.text, "number %lld", (long long)code);
    return name;
}

static void same_value(const Operator *op) {
    op_set(op, 0, op_input(op, 0));
}

// The ONNX operator takes the same inputs.
static const char *apply_to_all(const Operator *op) {
    const char **inputs = NEW(const char *, op->inputs.count + 1);
    for (size_t k = 0; k < op->inputs.count; k++)
        inputs[k] = op_input(op, k);
    OnnxNode *node = onnx_add_node(op->scope->graph, op->op_type, inputs, op->inputs.count, 1);
    free((void *)inputs);
    return onnx_output(node, 0);
}

static void direct(const Operator *op) {
    op_set(op, 0, apply_to_all(op));
}

static void arithmetic(const Operator *op) {
    op_set(op, 0, op_activate(op, 0, apply_to_all(op)));
}

// A cell that was trained with dropout multiplies its input and its state by ones.
static void multiply(const Operator *op) {
    for (size_t k = 0; k < 2; k++) {
        if (scope_binding(op->scope, op_tensor(op, k))->is_ones) {
            op_set(op, 0,
                   op_activate(op, 0, APPLY(op, "Expand", op_input(op, !k), APPLY(op, "Shape", op_input(op, k)))));
            return;
        }
    }
    arithmetic(op);
}

static void not_equal(const Operator *op) {
    op_set(op, 0, APPLY(op, "Not", apply_to_all(op)));
}

static void inverse_root(const Operator *op) {
    op_set(op, 0, APPLY(op, "Reciprocal", apply_to_all(op)));
}

static void square(const Operator *op) {
    op_set(op, 0, APPLY(op, "Pow", apply_to_all(op), op_float(op, 2)));
}

static void floor_divide(const Operator *op) {
    const char *left = op_input(op, 0), *right = op_input(op, 1);
    op_set(op, 0, APPLY(op, "Div", APPLY(op, "Sub", left, APPLY(op, "Mod", left, right)), right));
}

static void clip(const Operator *op) {
    float low = string_equal(op->name.text, "RELU_N1_TO_1") ? -1 : 0, high = string_ends(op->name.text, "6") ? 6 : 1;
    op_set(op, 0, APPLY(op, "Clip", op_input(op, 0), op_float(op, low), op_float(op, high)));
}

static void leaky_relu(const Operator *op) {
    op_set(op, 0, APPLY(op, "PRelu", op_input(op, 0), op_float(op, flat_float(op->options, 0))));
}

static void gelu(const Operator *op) {
    OnnxNode *node = NODE(op, "Gelu", op_input(op, 0));
    onnx_set_text(node, "approximate", op_byte(op, 0) ? "tanh" : "none");
    op_set(op, 0, onnx_output(node, 0));
}

static void softmax(const Operator *op) {
    float beta = flat_float(op->options, 0);
    const char *scores = op_input(op, 0);
    op_set(op, 0, APPLY(op, "Softmax", beta == 1 ? scores : APPLY(op, "Mul", scores, op_float(op, beta))));
}

static void normalise(const Operator *op) {
    const char *value = op_input(op, 0), *length = APPLY(op, "ReduceL2", value, INTS(op, -1));
    op_set(op, 0, op_activate(op, 0, APPLY(op, "Div", value, APPLY(op, "Max", length, op_float(op, 1e-6F)))));
}

// No axes mean no reduction, unlike in ONNX.
static const char *reduced(const Operator *op, const char *value) {
    int64_t axes[2 * MAX_RANK];
    return tflite_integers(op->scope, op_tensor(op, 1), axes) == 0
               ? value
               : onnx_with_int(NODE(op, op->op_type, value, op_input(op, 1)), "keepdims", op_byte(op, 0));
}

static void reduce(const Operator *op) {
    op_set(op, 0, reduced(op, op_input(op, 0)));
}

// As a comparison, by which the tracer knows a mask.
static void any(const Operator *op) {
    op_set(op, 0, APPLY(op, "Greater", reduced(op, op_input(op, 0)), op_int(op, 0)));
}

static void all(const Operator *op) {
    op_set(op, 0,
           APPLY(op, "Not", APPLY(op, "Greater", reduced(op, APPLY(op, "Not", op_input(op, 0))), op_int(op, 0))));
}

// A list of conditions chooses along the first axis.
static void select_rows(const Operator *op) {
    const char *condition = op_input(op, 0);
    for (size_t axis = 1; op_shape(op, 0).rank == 1 && axis < op_shape(op, 1).rank; axis++)
        condition = APPLY(op, "Unsqueeze", condition, INTS(op, -1));
    op_set(op, 0, APPLY(op, "Where", condition, op_input(op, 1), op_input(op, 2)));
}

static void look_up(const Operator *op) {
    op_set(op, 0, APPLY(op, "Gather", op_input(op, 1), op_input(op, 0)));
}

// A list is a tensor with its items along the first axis.
static void list_item(const Operator *op) {
    op_set(op, 0, APPLY(op, "Gather", op_input(op, 0), op_input(op, 1)));
}

static void list_length(const Operator *op) {
    op_set(op, 0, APPLY(op, "Gather", APPLY(op, "Shape", op_input(op, 0)), op_int(op, 0)));
}

// The second operand of an operator of this name that has this fused activation; else NAN.
static float constant_of(const Operator *op, const char *name, int64_t activation) {
    return string_equal(op->name.text, name) && op_byte(op, 0) == activation
               ? tflite_number(op->scope, op_tensor(op, 1))
               : NAN;
}

// Moves to the operator that makes this one's first input, and gives constant_of that.
static float go_back(Operator *op, const char *name, int64_t activation) {
    return scope_writer(op->scope, op_tensor(op, 0), name, op) ? constant_of(op, name, activation) : NAN;
}

// A gate's activation must be one node. Keras 2 spells clip(a·x + 0.5, 0, 1), and Keras 3 relu6(x + 3) / 6.
static bool ends_hard_sigmoid(const Operator *op) {
    if (!op->inputs.count)
        return false;
    Operator first = *op;
    float slope = NAN;
    if (fabsf(constant_of(op, "MUL", FUSED_NONE) * 6 - 1) < 1e-3F || constant_of(op, "DIV", FUSED_NONE) == 6) {
        slope = go_back(&first, "ADD", FUSED_RELU6) == 3 ? 1.0F / 6 : NAN;
    } else {
        bool raises = string_equal(op->name.text, "RELU") || constant_of(op, "MAXIMUM", FUSED_NONE) == 0;
        bool clips = raises ? go_back(&first, "MINIMUM", FUSED_NONE) == 1 : string_equal(op->name.text, "RELU_0_TO_1");
        slope = clips && go_back(&first, "ADD", FUSED_NONE) == 0.5F ? go_back(&first, "MUL", FUSED_NONE) : NAN;
    }
    if (!(slope > 0))
        return false;
    OnnxNode *node = NODE(op, "HardSigmoid", op_input(&first, 0));
    onnx_set_float(node, "alpha", slope);
    op_set(op, 0, onnx_output(node, 0));
    return true;
}

static const struct {
    const char *names;
    Translation *translate;
    const char *op_type;
} translations[] = {
    {"FULLY_CONNECTED", tflite_fully_connected},
    {"ADD", arithmetic, "Add"},
    {"SUB", arithmetic, "Sub"},
    {"MUL", multiply, "Mul"},
    {"DIV", arithmetic, "Div"},
    {"LOGISTIC", direct, "Sigmoid"},
    {"TANH", direct, "Tanh"},
    {"RELU", direct, "Relu"},
    {"PRELU", direct, "PRelu"},
    {"ELU", direct, "Elu"},
    {"HARD_SWISH", direct, "HardSwish"},
    {"LOG_SOFTMAX", direct, "LogSoftmax"},
    {"RELU6 RELU_N1_TO_1 RELU_0_TO_1", clip},
    {"LEAKY_RELU", leaky_relu},
    {"GELU", gelu},
    {"SOFTMAX", softmax},
    {"L2_NORMALIZATION", normalise},
    {"EXP", direct, "Exp"},
    {"LOG", direct, "Log"},
    {"SQRT", direct, "Sqrt"},
    {"RSQRT", inverse_root, "Sqrt"},
    {"SQUARE", square, "Identity"},
    {"SQUARED_DIFFERENCE", square, "Sub"},
    {"POW", direct, "Pow"},
    {"NEG", direct, "Neg"},
    {"ABS", direct, "Abs"},
    {"FlexErf", direct, "Erf"},
    {"FlexSoftplus", direct, "Softplus"},
    {"FlexSoftsign", direct, "Softsign"},
    {"FlexSelu", direct, "Selu"},
    {"SIN", direct, "Sin"},
    {"COS", direct, "Cos"},
    {"FLOOR", direct, "Floor"},
    {"CEIL", direct, "Ceil"},
    {"FLOOR_MOD", direct, "Mod"},
    {"FLOOR_DIV", floor_divide},
    {"MAXIMUM", direct, "Max"},
    {"MINIMUM", direct, "Min"},
    {"ADD_N FlexAddV2", direct, "Sum"},
    {"LESS", direct, "Less"},
    {"LESS_EQUAL", direct, "LessOrEqual"},
    {"GREATER", direct, "Greater"},
    {"GREATER_EQUAL", direct, "GreaterOrEqual"},
    {"EQUAL", direct, "Equal"},
    {"NOT_EQUAL", not_equal, "Equal"},
    {"LOGICAL_AND", direct, "And"},
    {"LOGICAL_OR", direct, "Or"},
    {"LOGICAL_NOT", direct, "Not"},
    {"SELECT", select_rows},
    {"SELECT_V2", direct, "Where"},
    {"MEAN", reduce, "ReduceMean"},
    {"SUM", reduce, "ReduceSum"},
    {"REDUCE_PROD", reduce, "ReduceProd"},
    {"REDUCE_MAX", reduce, "ReduceMax"},
    {"REDUCE_ANY", any, "ReduceSum"},
    {"REDUCE_MIN", reduce, "ReduceMin"},
    {"REDUCE_ALL", all, "ReduceSum"},
    {"QUANTIZE DEQUANTIZE FlexTensorListFromTensor FlexTensorListStack", same_value},
    {"CAST", tflite_cast},
    {"SHAPE", direct, "Shape"},
    {"RANGE", direct, "Range"},
    {"TILE", direct, "Tile"},
    {"BROADCAST_TO", direct, "Expand"},
    {"EXPAND_DIMS", direct, "Unsqueeze"},
    {"GATHER_ND", direct, "GatherND"},
    {"RESHAPE", tflite_reshape},
    {"SQUEEZE", tflite_squeeze},
    {"TRANSPOSE", tflite_transpose},
    {"CONCATENATION", tflite_concatenate},
    {"PACK", tflite_pack},
    {"UNPACK", tflite_unpack},
    {"SPLIT", tflite_split},
    {"SPLIT_V", tflite_split_sizes},
    {"SLICE", tflite_slice},
    {"STRIDED_SLICE", tflite_strided_slice},
    {"REVERSE_V2", tflite_reverse},
    {"REVERSE_SEQUENCE", tflite_reverse_sequence},
    {"GATHER", tflite_gather},
    {"EMBEDDING_LOOKUP", look_up},
    {"ONE_HOT", tflite_one_hot},
    {"PAD PADV2 MIRROR_PAD", tflite_pad},
    {"FILL", tflite_fill},
    {"ZEROS_LIKE", tflite_zeros_like},
    {"BATCH_MATMUL", tflite_batch_matmul},
    {"CONV_2D DEPTHWISE_CONV_2D", tflite_conv, "Conv"},
    {"MAX_POOL_2D", tflite_pool, "MaxPool"},
    {"AVERAGE_POOL_2D", tflite_pool, "AveragePool"},
    {"SPACE_TO_BATCH_ND", tflite_space_to_batch},
    {"BATCH_TO_SPACE_ND", tflite_batch_to_space},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", tflite_lstm},
    {"WHILE", tflite_while},
    {"IF", tflite_if},
    {"CALL_ONCE", tflite_call_once},
    {"VAR_HANDLE", tflite_handle},
    {"READ_VARIABLE", tflite_read_variable},
    {"ASSIGN_VARIABLE", tflite_assign_variable},
    {"FlexTensorListReserve", tflite_reserve_list},
    {"FlexTensorListGetItem", list_item},
    {"FlexTensorListLength", list_length},
};

static const char *const refusals[][2] = {
    {"ARG_MAX ARG_MIN TOPK_V2 FlexCTCGreedyDecoder FlexCTCBeamSearchDecoder",
     "is not supported; convert the model with its scores as the output"},
    {"RFFT2D AudioSpectrogram Mfcc AudioMicrofrontend FlexRFFT",
     "is not supported; convert the model from after its spectrogram, and give that as the data"},
    {"HASHTABLE HASHTABLE_FIND HASHTABLE_LOOKUP FlexStringLower FlexStringSplitV2 FlexStaticRegexReplace",
     "is not supported; convert the model from its embedding on, and give the token ids as the data"},
    {"LSTM RNN SVDF UNIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_RNN BIDIRECTIONAL_SEQUENCE_LSTM",
     "is a recurrent operator of TensorFlow 1's converter; convert the model with TensorFlow 2"},
    {"RANDOM_UNIFORM RANDOM_STANDARD_NORMAL MULTINOMIAL FlexRandomUniform",
     "draws random numbers; convert the model with training=False, and without sampling"},
    {"edgetpu-custom-op ethos-u", "holds code for an accelerator; open the file from before it was compiled"},
};

void tflite_translate(Operator *op) {
    if (ends_hard_sigmoid(op))
        return;
    for (size_t k = 0; k < COUNT_OF(translations); k++) {
        if (words_include(translations[k].names, op->name.text)) {
            op->op_type = translations[k].op_type;
            translations[k].translate(op);
            return;
        }
    }
    op_refuse(op, words_look_up(refusals, COUNT_OF(refusals), op->name.text, "is not supported; " TFLITE_WITHOUT));
}
