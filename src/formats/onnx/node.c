// The table of operators, and a node's inputs and attributes.
#include "formats/onnx/onnx.h"

#include <math.h>

typedef enum {
    MOVES,      // rearranges input 0, whatever it holds
    JOINS,      // as MOVES, for every input
    MEASURES,   // reads only the shape of input 0
    FOLDS,      // takes constants alone
    LAYER,      // takes the data as input 0, and constants
    COMPUTES,   // takes the data or constants anywhere
    MULTIPLIES, // as COMPUTES, and may have no need to read input 1
    CHECKS,     // checks its inputs itself
} InputRule;

typedef struct {
    const char *names;
    InputRule input_rule;
    size_t inputs; // that cannot be left out
    Operation *run;
    const char *attributes; // that it honours; any other is refused
} Operator;

#define CELL "activation_alpha activation_beta activations direction hidden_size layout clip "
#define WINDOW "auto_pad dilations kernel_shape pads strides "

static const Operator operators[] = {
    {"Identity", MOVES, 1, onnx_identity, ""},
    {"Dropout", MOVES, 1, onnx_dropout, "ratio seed"},
    {"Cast CastLike", MOVES, 1, onnx_cast, "to saturate round_mode"},
    {"Reshape", MOVES, 2, onnx_reshape, "allowzero"},
    {"Flatten", MOVES, 1, onnx_flatten, "axis"},
    {"Squeeze", MOVES, 1, onnx_squeeze, "axes"},
    {"Unsqueeze", MOVES, 1, onnx_unsqueeze, "axes"},
    {"Transpose", MOVES, 1, onnx_transpose, "perm"},
    {"Expand", MOVES, 2, onnx_expand, ""},
    {"Tile", MOVES, 2, onnx_tile, ""},
    {"Slice", MOVES, 1, onnx_slice, "starts ends axes"},
    {"Split", MOVES, 1, onnx_split, "axis split num_outputs"},
    {"Pad", MOVES, 1, onnx_pad, "mode pads value"},
    {"ReverseSequence", MOVES, 2, onnx_reverse_sequence, "batch_axis time_axis"},
    {"Gather", JOINS, 2, onnx_gather, "axis"},
    {"Concat", JOINS, 1, onnx_concat, "axis"},
    {"Shape Size", MEASURES, 1, onnx_shape, "start end"},
    {"Constant", FOLDS, 0, onnx_constant, "value value_float value_floats value_int value_ints"},
    {"ConstantOfShape", FOLDS, 1, onnx_constant_of_shape, "value"},
    {"Range", FOLDS, 3, onnx_range, ""},
    {"Trilu", MOVES, 1, onnx_trilu, "upper"},
    {"Scatter ScatterElements", FOLDS, 3, onnx_scatter, "axis"},
    {"GatherElements", COMPUTES, 2, onnx_gather_elements, "axis"},
    {"GatherND", COMPUTES, 2, onnx_gather_nd, "batch_dims"},
    {"TopK", COMPUTES, 2, onnx_top_k, "axis largest sorted"},
    {"Where", COMPUTES, 3, onnx_where, ""},
    {"IsNaN", COMPUTES, 1, onnx_is_nan, ""},
    {"Equal Less Greater LessOrEqual GreaterOrEqual", CHECKS, 2, onnx_compare, ""},
    {"And Or", COMPUTES, 2, onnx_logic, ""},
    {"Not", COMPUTES, 1, onnx_logic, ""},
    {"Mod", FOLDS, 2, onnx_fold_binary, ""},
    {"Floor Ceil Sin Cos", FOLDS, 1, onnx_fold_unary, ""},
    {"ReduceProd", FOLDS, 1, onnx_fold_reduce, "axes keepdims"},
    {"Add Sub Mul Div Pow", COMPUTES, 2, onnx_binary, ""},
    {"Max Min Sum Mean", COMPUTES, 1, onnx_variadic, ""},
    {"Neg Sqrt Erf Log Abs Reciprocal", COMPUTES, 1, onnx_unary, ""},
    {"ReduceMean ReduceMax ReduceMin ReduceSum", COMPUTES, 1, onnx_reduce, "axes keepdims noop_with_empty_axes"},
    {"ReduceL1 ReduceL2 ReduceSumSquare", LAYER, 1, onnx_reduce, "axes keepdims noop_with_empty_axes"},
    {"InstanceNormalization", LAYER, 3, onnx_normalise, "epsilon"},
    {"Einsum", COMPUTES, 2, onnx_einsum, "equation"},
    {"QuantizeLinear", COMPUTES, 2, onnx_quantise, "axis saturate"},
    {"DequantizeLinear", COMPUTES, 2, onnx_dequantise, "axis"},
    {"DynamicQuantizeLinear", LAYER, 1, onnx_quantise_dynamically, ""},
    {"MatMulInteger", LAYER, 2, onnx_quantised_operator, ""},
    {"ConvInteger", LAYER, 2, onnx_quantised_operator, WINDOW "group"},
    {"GlobalAveragePool GlobalMaxPool", LAYER, 1, onnx_reduce, ""},
    {"Relu Tanh Sigmoid Exp", COMPUTES, 1, onnx_activation, ""},
    {"Softsign Softplus PRelu HardSwish Mish", LAYER, 1, onnx_activation, ""},
    {"LeakyRelu Elu HardSigmoid Selu Gelu", LAYER, 1, onnx_activation, "alpha beta gamma approximate"},
    {"Clip", MOVES, 1, onnx_clip, "min max"},
    {"Softmax LogSoftmax", LAYER, 1, onnx_softmax, "axis"},
    {"OneHot", LAYER, 3, onnx_one_hot, "axis"},
    {"Gemm MatMul", MULTIPLIES, 2, onnx_dense, "alpha beta transA transB"},
    {"BatchNormalization", LAYER, 5, onnx_batch_norm, "epsilon momentum spatial training_mode"},
    {"LayerNormalization", LAYER, 2, onnx_layer_norm, "axis epsilon stash_type"},
    {"Conv", LAYER, 2, onnx_conv, WINDOW "group"},
    {"MaxPool AveragePool", LAYER, 1, onnx_pool, WINDOW "ceil_mode count_include_pad storage_order"},
    {"SimplifiedLayerNormalization", LAYER, 2, onnx_root_mean_square, "axis epsilon stash_type"},
    {"If", CHECKS, 1, onnx_if, "then_branch else_branch"},
    {"StepsFirst", MOVES, 1, onnx_steps_first, ""}, // no file's: see builder.h
    {"Loop", CHECKS, 0, onnx_loop, "body"},
    {"LSTM", CHECKS, 3, onnx_recurrent, CELL "input_forget cell_clip"},
    {"GRU", CHECKS, 3, onnx_recurrent, CELL "linear_before_reset"},
    {"RNN", CHECKS, 3, onnx_recurrent, CELL},
};

// Of the domain com.microsoft.
static const Operator runtime_operators[] = {
    {"FusedGemm", MULTIPLIES, 2, onnx_fused_layer,
     "alpha beta transA transB activation activation_alpha activation_beta activation_gamma"},
    {"FusedConv", LAYER, 2, onnx_fused_layer, WINDOW "group activation activation_params"},
    {"FusedMatMul", MULTIPLIES, 2, onnx_fused_product, "alpha transA transB transBatchA transBatchB"},
    {"Gelu", LAYER, 1, onnx_activation, ""},
    {"BiasGelu", LAYER, 2, onnx_bias_gelu, ""},
    {"DynamicQuantizeLSTM", CHECKS, 3, onnx_quantised_lstm, CELL "input_forget"},
    {"DynamicQuantizeMatMul", LAYER, 3, onnx_quantised_operator, ""},
    {"MatMulIntegerToFloat", LAYER, 4, onnx_quantised_operator, ""},
    {"QuantizeLinear", COMPUTES, 2, onnx_quantise, "axis"},
    {"DequantizeLinear", COMPUTES, 2, onnx_dequantise, "axis"},
    {"QuickGelu", LAYER, 1, onnx_quick_gelu, "alpha"},
};

static const char *const ways_out[][2] = {
    {"Scan SequenceEmpty SequenceConstruct SequenceInsert SplitToSequence", "open the Keras or PyTorch file itself"},
    {"ArgMax", "export the model with its scores as the output"},
    {"QLinearMatMul QLinearConv QGemm QLinearAdd QLinearMul QLinearSigmoid QLinearSoftmax QLinearConcat MatMulNBits",
     "quantise the model dynamically, or in the QDQ format"},
    {"STFT DFT", "export the model from after its spectrogram, and give that as the data"},
};

static const Operator *find_operator(const Operator *table, size_t count, const char *op_type) {
    for (const Operator *row = table; row < table + count; row++)
        if (words_include(row->names, op_type))
            return row;
    return NULL;
}

static const Operator *operator_of(const Onnx__Node *node) {
    if (string_equal(node->domain, "com.microsoft"))
        return find_operator(runtime_operators, COUNT_OF(runtime_operators), node->op_type);
    bool is_standard = !node->domain[0] || string_equal(node->domain, "ai.onnx");
    return is_standard ? find_operator(operators, COUNT_OF(operators), node->op_type) : NULL;
}

bool onnx_only_moves(const Onnx__Node *node) {
    const Operator *row = operator_of(node);
    return row && row->input_rule <= JOINS && row->run != onnx_clip;
}

bool onnx_is_recurrent(const Onnx__Node *node) {
    return words_include("LSTM GRU RNN DynamicQuantizeLSTM", node->op_type);
}

bool onnx_check_node(const Onnx__Node *node, Error *error) {
    const Operator *row = operator_of(node);
    if (!row) {
        const char *way_out = string_starts(node->domain, "com.microsoft") ? ONNX_UNOPTIMISED : EXPORT_WITHOUT;
        way_out = words_look_up(ways_out, COUNT_OF(ways_out), node->op_type, way_out);
        FAIL(error, "this operator is not supported; %s", way_out);
        return onnx_fail_at(node, error);
    }
    for (size_t k = 0; k < node->n_attributes; k++) {
        if (!words_include(row->attributes, node->attributes[k]->name)) {
            FAIL(error, "its attribute '%.60s' is not supported; " EXPORT_WITHOUT, node->attributes[k]->name);
            return onnx_fail_at(node, error);
        }
    }
    return true;
}

static bool check_input(Walk *walk, InputRule input_rule, size_t index) {
    ValueKind kind = walk->in[index].kind;
    bool takes_any =
        input_rule == JOINS || input_rule == CHECKS || (index == 0 && (input_rule == MOVES || input_rule == MEASURES));
    if (takes_any || (index == 1 && onnx_is(walk, "CastLike")))
        return true;
    if (kind == VALUE_SETTING)
        return FAIL(walk->error,
                    "computes with an input that has no axis for the batch; export the model with it as a constant");
    if (input_rule == LAYER && index == 0)
        return kind == VALUE_DATA || FAIL(walk->error, "works on a constant; export the model with constant folding");
    if (kind == VALUE_DATA && input_rule != COMPUTES && input_rule != MULTIPLIES)
        return FAIL(walk->error, "is supported only with a constant as its input %zu; " EXPORT_WITHOUT, index);
    return true;
}

static bool gather_inputs(Walk *walk, const Operator *row) {
    const Onnx__Node *node = walk->node;
    for (size_t k = 0; k < MAX(node->n_inputs, row->inputs); k++) {
        const char *name = k < node->n_inputs ? node->inputs[k] : "";
        if (!name[0] && k >= row->inputs)
            continue;
        const Slot *slot = onnx_slot(walk->graph, name);
        if (!slot || !slot->value.elements)
            return FAIL(walk->error, "its input '%.200s' is missing or not supported; export the model again", name);
        walk->in[k] = slot->value;
        if (slot->value.kind == VALUE_SETTING && slot->value.count && !isnan(slot->value.elements[0].number))
            walk->in[k].kind = VALUE_CONSTANT;
        bool reads_all = row->input_rule == MULTIPLIES ? k != 1 : row->input_rule > MEASURES || k > 0;
        if (!check_input(walk, row->input_rule, k) ||
            !(reads_all ? walk_visit(walk, &slot->value) : walk_count_work(walk, 1)))
            return false;
    }
    return true;
}

// After a node, or a part of one, that ran inside another.
static void return_to(Walk *walk, const Walk *outer) {
    walk->node = outer->node;
    walk->op_type = outer->op_type;
    walk->in = outer->in;
    walk->out = outer->out;
}

bool onnx_run_node(Walk *walk, const Onnx__Node *node) {
    const Operator *row = operator_of(node);
    const Walk outer = *walk;
    walk->node = node;
    walk->op_type = node->op_type;
    walk->in = NEW(Value, MAX(node->n_inputs, MIN_PORTS));
    walk->out = NEW(Value, MAX(node->n_outputs, MIN_PORTS));
    // A damaged file can give two nodes one output name, and so hide one from the survey.
    bool ok = row ? gather_inputs(walk, row) && row->run(walk) : FAIL(walk->error, "this operator is not supported");
    bool measured = row && row->input_rule == MEASURES;
    for (size_t k = 0; k < node->n_inputs; k++)
        measured |= walk->in[k].measured;
    for (size_t k = 0; ok && k < node->n_outputs; k++) {
        walk->out[k].measured = measured && walk->out[k].kind == VALUE_CONSTANT;
        Slot *slot = onnx_slot(walk->graph, node->outputs[k]);
        if (slot && (slot->initializer || slot->value.elements))
            ok = FAIL(walk->error, "writes '%.200s' a second time; export the model again", slot->name);
        else if (slot)
            slot->value = walk->out[k];
    }
    free(walk->in);
    free(walk->out);
    return_to(walk, &outer);
    return ok;
}

// NOLINTNEXTLINE(misc-no-recursion): each operator is made of simpler ones
bool onnx_apply(Walk *walk, const char *op_type, const Value *first, const Value *second, Value *out) {
    const Walk whole = *walk;
    Value in[MIN_PORTS] = {*first, second ? *second : (Value){0}}, results[MIN_PORTS] = {0};
    Phrase name = phrase("%s", op_type); // never the node's own string, by which a part is told from it
    walk->op_type = name.text;
    walk->in = in;
    walk->out = results;
    bool ok = find_operator(operators, COUNT_OF(operators), op_type)->run(walk);
    return_to(walk, &whole);
    *out = results[0];
    return ok;
}

bool onnx_apply_number(Walk *walk, const char *op_type, const Value *first, double number, Value *out) {
    Value second;
    return value_number(walk, number, &second) && onnx_apply(walk, op_type, first, &second, out);
}

bool onnx_is(const Walk *walk, const char *op_type) {
    return string_equal(walk->op_type, op_type);
}

const Onnx__Attribute *onnx_attribute(const Onnx__Node *node, const char *name) {
    for (size_t k = 0; k < node->n_attributes; k++)
        if (string_equal(node->attributes[k]->name, name))
            return node->attributes[k];
    return NULL;
}

// A part of a node has none of its attributes.
static const Onnx__Attribute *own_attribute(const Walk *walk, const char *name) {
    return walk->op_type == walk->node->op_type ? onnx_attribute(walk->node, name) : NULL;
}

int64_t onnx_int(const Walk *walk, const char *name, int64_t otherwise) {
    const Onnx__Attribute *attribute = own_attribute(walk, name);
    return attribute ? CLAMP(attribute->whole, INT32_MIN, INT32_MAX) : otherwise;
}

float onnx_float(const Walk *walk, const char *name, float otherwise) {
    const Onnx__Attribute *attribute = own_attribute(walk, name);
    return attribute ? attribute->real : otherwise;
}

const char *onnx_text(const Walk *walk, const char *name, const char *otherwise) {
    const Onnx__Attribute *attribute = own_attribute(walk, name);
    return attribute ? attribute->text : otherwise;
}

bool onnx_ints(Walk *walk, const char *name, size_t input, IntList *list) {
    const Onnx__Attribute *attribute = name ? onnx_attribute(walk->node, name) : NULL;
    *list = (IntList){attribute ? attribute->n_wholes : input == NOT_FOUND ? 0 : walk->in[input].count};
    if (list->count > COUNT_OF(list->items))
        return FAIL(walk->error, "lists more axes than the %d that rnnscope follows; " EXPORT_WITHOUT, MAX_RANK);
    for (size_t k = 0; k < list->count; k++)
        list->items[k] = attribute ? CLAMP(attribute->wholes[k], INT32_MIN, INT32_MAX) : value_int(&walk->in[input], k);
    return true;
}

bool onnx_axis(Walk *walk, int64_t axis, size_t rank, size_t *result) {
    *result = (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
    return *result < rank ||
           FAIL(walk->error, "names axis %lld of a tensor that lacks it; export the model again", (long long)axis);
}

bool onnx_axes(Walk *walk, const IntList *axes, size_t rank, bool *chosen) {
    for (size_t k = 0, axis; k < axes->count; k++) {
        if (!onnx_axis(walk, axes->items[k], rank, &axis))
            return false;
        if (chosen[axis])
            return FAIL(walk->error, "names axis %zu twice; export the model again", axis);
        chosen[axis] = true;
    }
    return true;
}
