// TensorFlow's operators, as ONNX's.
#include "formats/savedmodel/graph.h"
#include "formats/words.h"

#include <string.h>

#define APPLY(...) ONNX_APPLY(call->graph, __VA_ARGS__)
#define NODE(...) ONNX_NODE(call->graph, __VA_ARGS__)
#define INTS(...) ONNX_INTS(call->graph, __VA_ARGS__)

// TensorFlow leaves out one that is at its default.
static const Saved__Value *find_attribute(const TfCall *call, const char *name) {
    for (size_t k = 0; k < call->node->n_attributes; k++)
        if (string_equal(call->node->attributes[k]->name, name))
            return call->node->attributes[k]->value;
    return NULL;
}

const Saved__Value *tf_attribute(const TfCall *call, const char *name) {
    static const Saved__Value none = SAVED__VALUE__INIT;
    const Saved__Value *value = find_attribute(call, name);
    return value ? value : &none;
}

static float real_of(const TfCall *call, const char *name, float fallback) {
    return find_attribute(call, name) ? tf_attribute(call, name)->real : fallback;
}

static Phrase text_of(const TfCall *call, const char *name) {
    ProtobufCBinaryData text = tf_attribute(call, name)->text;
    return phrase("%.*s", (int)MIN(text.len, sizeof(Phrase)), text.data ? (const char *)text.data : "");
}

bool tf_refuse(const TfCall *call, const char *what) {
    return FAIL(call->translation->error, "%.60s at %.200s: %s is not supported; " SAVE_AS_KERAS, call->node->op,
                call->node->name, what);
}

static const char *in(const TfCall *call, size_t k) {
    return call->in.items[k].name;
}

static bool give(TfCall *call, const char *name) {
    tf_add(&call->out, (TfTensor){name});
    return true;
}

// A node of the row's type, on the first so many of these, whose outputs are the call's.
static OnnxNode *add_node(TfCall *call, const char *const *inputs, size_t count, size_t outputs) {
    OnnxNode *node = onnx_add_node(call->graph, call->op_type, inputs, count, outputs);
    for (size_t k = 0; k < outputs; k++)
        give(call, onnx_output(node, k));
    return node;
}

// `repeats`: the array is one value, which stands for all of `shape`.
static bool read_tensor(const Saved__Tensor *tensor, Array *array, Array *shape, bool *repeats, Error *error) {
    static const int64_t zero = 0;
    const struct {
        ElementType type;
        const void *values;
        size_t count;
    } forms[] = {{TYPE_F32, tensor->floats, tensor->n_floats},
                 {TYPE_F64, tensor->doubles, tensor->n_doubles},
                 {TYPE_I32, tensor->ints, tensor->n_ints},
                 {TYPE_I64, tensor->longs, tensor->n_longs},
                 {TYPE_I32, tensor->flags, tensor->n_flags}};
    if (!saved_layout(tensor->type, tensor->shape, shape, error))
        return false;
    ElementType type = shape->type;
    const void *values = tensor->raw.len ? (const void *)tensor->raw.data : &zero;
    size_t count = tensor->raw.len ? tensor->raw.len / element_size(type) : MIN(array_size(shape), 1);
    for (size_t k = 0; k < COUNT_OF(forms); k++) {
        if (forms[k].count) {
            type = forms[k].type;
            values = forms[k].values;
            count = forms[k].count;
        }
    }
    *repeats = count != array_size(shape);
    *array = array_of(type, values, *repeats ? 0 : shape->rank, shape->shape);
    return ((!*repeats || count == 1) && (element_size(type) != 2 || tensor->raw.len)) ||
           FAIL(error, "has a constant in a form that is not supported; " SAVE_AS_KERAS);
}

static bool constant(TfCall *call) {
    const Saved__Tensor *tensor = tf_attribute(call, "value")->tensor;
    Array array, shape;
    bool repeats = false;
    if (!tensor)
        return tf_refuse(call, "a constant with no value");
    if (!read_tensor(tensor, &array, &shape, &repeats, call->translation->error))
        return false;
    int64_t sizes[MAX_RANK];
    for (size_t k = 0; k < shape.rank; k++)
        sizes[k] = (int64_t)shape.shape[k];
    const char *name = onnx_add_array(call->graph, &array);
    Ints ints = {.is_known = !element_is_float(shape.type) && array_size(&shape) <= MAX_RANK};
    for (; ints.is_known && ints.count < array_size(&shape); ints.count++) {
        float value = 0;
        array_read(&array, repeats ? 0 : ints.count, 1, &value);
        ints.items[ints.count] = value >= -MAX_IDS && value <= MAX_IDS ? (int64_t)value : MAX_IDS;
    }
    tf_add(&call->out, (TfTensor){repeats ? APPLY("Expand", name, onnx_add_ints(call->graph, sizes, shape.rank)) : name,
                                  .ints = ints});
    return true;
}

static void append_int(Ints *ints, int64_t value) {
    ints->is_known = ints->is_known && ints->count < MAX_RANK && value >= -MAX_IDS && value <= MAX_IDS;
    if (ints->is_known)
        ints->items[ints->count++] = value;
}

// tensordot and a softmax over an inner axis work out the order of a Transpose with these.
static Ints fold_ints(const TfCall *call) {
    const char *op = call->node->op;
    const TfTensor *inputs = call->in.items;
    Ints ints = {.is_known = words_include("Pack ConcatV2 Range Add AddV2 Sub", op)};
    bool joins = words_include("Pack ConcatV2", op);
    for (size_t k = 0; k < call->in.count; k++)
        ints.is_known = ints.is_known && inputs[k].ints.is_known && (joins || inputs[k].ints.count == 1);
    if (!ints.is_known)
        return ints;
    if (joins) {
        for (size_t k = 0; k < call->in.count - string_equal(op, "ConcatV2"); k++)
            for (size_t n = 0; n < inputs[k].ints.count; n++)
                append_int(&ints, inputs[k].ints.items[n]);
    } else if (string_equal(op, "Range")) {
        ints.is_known = inputs[2].ints.items[0] == 1;
        for (int64_t value = inputs[0].ints.items[0]; ints.is_known && value < inputs[1].ints.items[0]; value++)
            append_int(&ints, value);
    } else {
        append_int(&ints, inputs[0].ints.items[0] + (string_equal(op, "Sub") ? -1 : 1) * inputs[1].ints.items[0]);
    }
    return ints;
}

// An input that ONNX has as an attribute.
static bool read_ints(const TfCall *call, size_t input, Ints *ints) {
    *ints = call->in.items[input].ints;
    return ints->is_known || tf_refuse(call, "an axis that is computed");
}

static bool pass_on(TfCall *call) {
    for (size_t k = 0; k < (string_equal(call->node->op, "IdentityN") ? call->in.count : 1); k++)
        tf_add(&call->out, call->in.items[k]);
    return true;
}

static bool alike(TfCall *call) {
    const char *inputs[3] = {0};
    for (size_t k = 0; k < MIN(call->in.count, COUNT_OF(inputs)); k++)
        inputs[k] = in(call, k);
    return add_node(call, inputs, MIN(call->in.count, COUNT_OF(inputs)), 1);
}

static bool spelled_out(TfCall *call) {
    const char *op = call->node->op, *x = in(call, 0);
    if (string_equal(op, "SquaredDifference"))
        x = APPLY("Sub", x, in(call, 1));
    return give(call,
                string_starts(op, "Square")      ? APPLY("Mul", x, x)
                : string_equal(op, "Rsqrt")      ? APPLY("Reciprocal", APPLY("Sqrt", x))
                : string_equal(op, "NotEqual")   ? APPLY("Not", APPLY("Equal", x, in(call, 1)))
                : string_equal(op, "Rank")       ? APPLY("Size", APPLY("Shape", x))
                : string_equal(op, "Fill")       ? APPLY("Expand", in(call, 1), x)
                : string_equal(op, "ExpandDims") ? APPLY("Unsqueeze", x, APPLY("Reshape", in(call, 1), INTS(1)))
                : string_equal(op, "Relu6")
                    ? APPLY("Clip", x, onnx_add_int(call->graph, 0), onnx_add_int(call->graph, 6))
                    : APPLY("Expand", onnx_add_int(call->graph, string_equal(op, "OnesLike")), APPLY("Shape", x)));
}

static bool leaky_relu(TfCall *call) {
    onnx_set_float(add_node(call, (const char *[]){in(call, 0)}, 1, 1), "alpha", real_of(call, "alpha", 0.2F));
    return true;
}

static bool cast(TfCall *call) {
    Array layout;
    return saved_layout(tf_attribute(call, "DstT")->type, NULL, &layout, call->translation->error) &&
           give(call, tf_cast(call->graph, in(call, 0), layout.type));
}

static bool check_channels_last(const TfCall *call) {
    return !string_starts(text_of(call, "data_format").text, "NC") || tf_refuse(call, "channels_first");
}

static bool add_bias(TfCall *call) {
    return check_channels_last(call) && alike(call);
}

// Keras 2's LayerNormalization is this in training, on a batch of one whose channels are the rows.
static bool batch_norm(TfCall *call) {
    float epsilon = real_of(call, "epsilon", 1e-4F);
    if (!find_attribute(call, "is_training") || tf_attribute(call, "is_training")->flag) {
        onnx_set_float(add_node(call, (const char *[]){in(call, 0), in(call, 1), in(call, 2)}, 3, 1), "epsilon",
                       epsilon);
        return string_equal(text_of(call, "data_format").text, "NCHW") || tf_refuse(call, "training=True");
    }
    const char *deviation = APPLY("Sqrt", APPLY("Add", in(call, 4), onnx_add_float(call->graph, epsilon)));
    const char *gain = APPLY("Div", in(call, 1), deviation),
               *shift = APPLY("Sub", in(call, 2), APPLY("Mul", in(call, 3), gain));
    return check_channels_last(call) && give(call, APPLY("Add", APPLY("Mul", in(call, 0), gain), shift));
}

static bool multiply(TfCall *call) {
    bool first = tf_attribute(call, "transpose_a")->flag || tf_attribute(call, "adj_x")->flag;
    bool second = tf_attribute(call, "transpose_b")->flag || tf_attribute(call, "adj_y")->flag;
    return give(call, tf_matmul(call->graph, in(call, 0), in(call, 1), first, second));
}

static bool einsum(TfCall *call) {
    onnx_set_text(add_node(call, (const char *[]){in(call, 0), in(call, 1)}, 2, 1), "equation",
                  text_of(call, "equation").text);
    return true;
}

static bool permute(TfCall *call) {
    Ints order;
    return read_ints(call, 1, &order) && give(call, tf_transpose(call->graph, in(call, 0), order.items, order.count));
}

static bool squeeze(TfCall *call) {
    const Saved__Value__List *axes = tf_attribute(call, "squeeze_dims")->list;
    bool has_axes = axes && axes->n_ints;
    return add_node(
        call, (const char *[]){in(call, 0), has_axes ? onnx_add_ints(call->graph, axes->ints, axes->n_ints) : NULL},
        1U + has_axes, 1);
}

// ConcatV2 has its axis as the last input.
static bool join(TfCall *call) {
    bool packs = string_equal(call->node->op, "Pack");
    size_t count = call->in.count - !packs;
    Ints axis = {{tf_attribute(call, "axis")->whole}};
    if (!packs && !read_ints(call, count, &axis))
        return false;
    const char **inputs = NEW(const char *, count);
    for (size_t k = 0; k < count; k++)
        inputs[k] = packs ? APPLY("Unsqueeze", in(call, k), INTS(axis.items[0])) : in(call, k);
    onnx_set_int(add_node(call, inputs, count, 1), "axis", axis.items[0]);
    free((void *)inputs);
    return true;
}

static bool count_outputs(const TfCall *call, const char *attribute, size_t *count) {
    *count = (size_t)tf_attribute(call, attribute)->whole;
    call->translation->nodes += MIN(*count, MOST_NODES);
    return (*count && call->translation->nodes < MOST_NODES) || tf_refuse(call, "this number of parts");
}

static bool unpack(TfCall *call) {
    size_t count = 0;
    if (!count_outputs(call, "num", &count))
        return false;
    for (size_t k = 0; k < count; k++)
        give(call, onnx_with_int(NODE("Gather", in(call, 0), onnx_add_int(call->graph, (int64_t)k)), "axis",
                                 tf_attribute(call, "axis")->whole));
    return true;
}

// Split takes the axis and the tensor. SplitV takes the tensor, the sizes, of which one may be −1, and the axis.
static bool split(TfCall *call) {
    bool has_sizes = string_equal(call->node->op, "SplitV");
    Ints axis;
    size_t count = 0;
    if (!read_ints(call, has_sizes ? 2 : 0, &axis) || !count_outputs(call, "num_split", &count))
        return false;
    const char *inputs[] = {in(call, !has_sizes),
                            has_sizes ? tf_split_sizes(call->graph, in(call, 0), in(call, 1), axis.items[0]) : NULL};
    onnx_set_int(add_node(call, inputs, 1U + has_sizes, count), "axis", axis.items[0]);
    return true;
}

static bool gather(TfCall *call) {
    Ints axis = {0};
    return (!tf_attribute(call, "batch_dims")->whole || tf_refuse(call, "batch_dims")) &&
           (!string_equal(call->node->op, "GatherV2") || read_ints(call, 2, &axis)) &&
           give(call, onnx_with_int(NODE("Gather", in(call, 0), in(call, 1)), "axis", axis.items[0]));
}

// No axes mean no reduction, unlike in ONNX.
static bool reduce(TfCall *call) {
    const Ints *axes = &call->in.items[1].ints;
    if (axes->is_known && !axes->count)
        return pass_on(call);
    const char *inputs[] = {in(call, 0), APPLY("Reshape", in(call, 1), INTS(-1))};
    OnnxNode *node = add_node(call, inputs, 2, 1);
    onnx_set_int(node, "keepdims", tf_attribute(call, "keep_dims")->flag);
    return true;
}

static bool reverse(TfCall *call) {
    Ints axes;
    return read_ints(call, 1, &axes) && give(call, tf_reverse(call->graph, in(call, 0), axes.items, axes.count));
}

static bool strided_slice(TfCall *call) {
    Ints strides;
    if (!read_ints(call, 3, &strides))
        return false;
    StridedSlice slice = {in(call, 1),
                          in(call, 2),
                          strides.items,
                          strides.count,
                          tf_attribute(call, "begin_mask")->whole,
                          tf_attribute(call, "end_mask")->whole,
                          tf_attribute(call, "ellipsis_mask")->whole,
                          tf_attribute(call, "new_axis_mask")->whole,
                          tf_attribute(call, "shrink_axis_mask")->whole};
    return give(call, tf_strided_slice(call->graph, in(call, 0), slice));
}

static bool pad(TfCall *call) {
    return give(call, onnx_output(tf_pad(call->graph, in(call, 0), in(call, 1), NULL), 0));
}

static void set_window(const TfCall *call, OnnxNode *node, const char *attribute, const char *name) {
    const Saved__Value__List *sizes = tf_attribute(call, attribute)->list;
    if (sizes && sizes->n_ints == 4)
        onnx_set_ints(node, name, sizes->ints + 1, 2);
}

// Conv2D and the pools, which have their channels last.
static bool window(TfCall *call) {
    Phrase padding = text_of(call, "padding");
    bool convolves = string_equal(call->op_type, "Conv"), pads = string_equal(padding.text, "SAME");
    if (!check_channels_last(call) ||
        (!pads && !string_equal(padding.text, "VALID") && !tf_refuse(call, "its padding")))
        return false;
    const char *inputs[] = {tf_channels_first(call->graph, in(call, 0)),
                            convolves ? tf_transpose(call->graph, in(call, 1), (int64_t[]){3, 2, 0, 1}, 4) : NULL};
    OnnxNode *node = onnx_add_node(call->graph, call->op_type, inputs, 1U + convolves, 1);
    onnx_set_text(node, "auto_pad", pads ? "SAME_UPPER" : "VALID");
    set_window(call, node, "strides", "strides");
    set_window(call, node, convolves ? "dilations" : "ksize", convolves ? "dilations" : "kernel_shape");
    return give(call, tf_channels_last(call->graph, onnx_output(node, 0)));
}

static bool reserve_list(TfCall *call) {
    tf_add(&call->out, (TfTensor){in(call, 1), .is_unfilled = true});
    return true;
}

static bool set_item(TfCall *call) {
    TfTensor list = call->in.items[0];
    tf_add(&call->out, (TfTensor){list.name, .is_unfilled = true, .index = in(call, 1), .item = in(call, 2)});
    return (list.is_unfilled && !list.item) || tf_refuse(call, "writing to a list that has items");
}

static const struct {
    const char *ops;
    size_t inputs; // at least
    bool (*translate)(TfCall *call);
    const char *op_type; // NULL for the operator's own name
} operators[] = {
    {"Const", 0, constant},
    {"Identity IdentityN ReadVariableOp StopGradient PreventGradient EnsureShape CheckNumerics Snapshot "
     "TensorListFromTensor TensorListStack",
     1, pass_on},
    {"PartitionedCall StatefulPartitionedCall", 0, translate_call},
    {"While StatelessWhile", 1, translate_while},
    {"TensorListReserve", 2, reserve_list},
    {"TensorListSetItem", 3, set_item},
    {"TensorListGetItem ResourceGather", 2, gather},
    {"GatherV2", 3, gather},
    {"Tanh Sigmoid Relu Elu Selu Softplus Softsign Softmax LogSoftmax Exp Log Sqrt Neg Abs Erf Floor Reciprocal Shape "
     "Size",
     1, alike},
    {"Add Sub Mul Pow Equal Less Greater Reshape Tile", 2, alike},
    {"Range", 3, alike},
    {"AddV2", 2, alike, "Add"},
    {"BiasAdd", 2, add_bias, "Add"},
    {"RealDiv", 2, alike, "Div"},
    {"Maximum", 2, alike, "Max"},
    {"Minimum", 2, alike, "Min"},
    {"LessEqual", 2, alike, "LessOrEqual"},
    {"GreaterEqual", 2, alike, "GreaterOrEqual"},
    {"LogicalAnd", 2, alike, "And"},
    {"LogicalOr", 2, alike, "Or"},
    {"LogicalNot", 1, alike, "Not"},
    {"SelectV2", 3, alike, "Where"},
    {"BroadcastTo", 2, alike, "Expand"},
    {"Square Rsqrt Rank Relu6 ZerosLike OnesLike", 1, spelled_out},
    {"SquaredDifference NotEqual Fill ExpandDims", 2, spelled_out},
    {"LeakyRelu", 1, leaky_relu},
    {"Cast", 1, cast},
    {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3", 5, batch_norm, "InstanceNormalization"},
    {"MatMul BatchMatMul BatchMatMulV2 BatchMatMulV3", 2, multiply},
    {"Einsum", 2, einsum},
    {"Transpose", 2, permute},
    {"Squeeze", 1, squeeze},
    {"Pack ConcatV2", 1, join, "Concat"},
    {"Unpack", 1, unpack},
    {"Split", 2, split},
    {"SplitV", 3, split, "Split"},
    {"Sum", 2, reduce, "ReduceSum"},
    {"Mean", 2, reduce, "ReduceMean"},
    {"Prod", 2, reduce, "ReduceProd"},
    {"Max Any", 2, reduce, "ReduceMax"},
    {"Min All", 2, reduce, "ReduceMin"},
    {"ReverseV2", 2, reverse},
    {"StridedSlice", 4, strided_slice},
    {"Pad", 2, pad},
    {"Conv2D", 2, window, "Conv"},
    {"MaxPool", 1, window},
    {"AvgPool", 1, window, "AveragePool"},
};

bool translate_node(TfCall *call) {
    for (size_t k = 0; k < COUNT_OF(operators); k++) {
        if (!words_include(operators[k].ops, call->node->op))
            continue;
        bool takes_lists = words_include("Identity IdentityN While StatelessWhile TensorListSetItem", call->node->op);
        for (size_t n = 0; n < call->in.count; n++)
            if (call->in.items[n].is_unfilled && !takes_lists)
                return tf_refuse(call, "a list that no loop fills");
        call->op_type = operators[k].op_type ? operators[k].op_type : call->node->op;
        if (call->in.count < operators[k].inputs)
            return tf_refuse(call, "so few inputs");
        if (!operators[k].translate(call))
            return false;
        if (call->out.count == 1 && !call->out.items[0].ints.is_known)
            call->out.items[0].ints = fold_ints(call);
        return true;
    }
    return tf_refuse(call, "this operator");
}
