// Operators that rearrange, cut or join tensors.
#include "formats/tflite/tflite.h"

static size_t listed(FlatVector list, int64_t *values) {
    list.file->is_damaged |= list.count > MAX_RANK;
    for (size_t k = 0; k < MIN(list.count, MAX_RANK); k++)
        values[k] = flat_int_at(list, k);
    return MIN(list.count, MAX_RANK);
}

// An input that must be a short constant list.
static size_t constant_list(const Operator *op, size_t input, int64_t *values) {
    size_t count = tflite_integers(op->scope, op_tensor(op, input), values);
    if (count == NOT_FOUND)
        tflite_fail(op->scope->reader,
                    "operator %s: its input %zu is not a constant; convert the model with fixed sizes", op->name.text,
                    input);
    return count == NOT_FOUND ? 0 : count;
}

// Old converters give the shape as an option.
void tflite_reshape(const Operator *op) {
    int64_t sizes[MAX_RANK];
    const char *shape = op_input(op, 1);
    if (!shape)
        shape = onnx_add_ints(op->scope->graph, sizes, listed(flat_list(op->options, 0), sizes));
    op_set(op, 0, onnx_with_int(NODE(op, "Reshape", op_input(op, 0), shape), "allowzero", 1));
}

void tflite_squeeze(const Operator *op) {
    int64_t axes[MAX_RANK];
    size_t count = listed(flat_list(op->options, 0), axes);
    op_set(op, 0, APPLY(op, "Squeeze", op_input(op, 0), onnx_add_ints(op->scope->graph, axes, count)));
}

void tflite_transpose(const Operator *op) {
    int64_t order[2 * MAX_RANK];
    size_t rank = constant_list(op, 1, order);
    op_set(op, 0, tf_transpose(op->scope->graph, op_input(op, 0), order, rank));
}

static const char *join(const Operator *op, int64_t axis, bool is_new) {
    const char **parts = NEW(const char *, op->inputs.count + 1);
    for (size_t k = 0; k < op->inputs.count && tflite_is_sound(op->scope->reader); k++)
        parts[k] = is_new ? APPLY(op, "Unsqueeze", op_input(op, k), INTS(op, axis)) : op_input(op, k);
    OnnxNode *node = onnx_add_node(op->scope->graph, "Concat", parts, op->inputs.count, 1);
    free((void *)parts);
    return onnx_with_int(node, "axis", axis);
}

void tflite_concatenate(const Operator *op) {
    op_set(op, 0, op_activate(op, 1, join(op, op_option(op, 0), false)));
}

void tflite_pack(const Operator *op) {
    op_set(op, 0, join(op, op_option(op, 1), true));
}

const char *op_steps_first(const Operator *op, size_t input) {
    const char *value = op_input(op, input);
    Array stated;
    bool is_list = !tflite_describe(tflite_tensor(op->scope, op_tensor(op, input)), &stated);
    return is_list || element_is_float(stated.type) ? APPLY(op, "StepsFirst", value) : value;
}

// An unrolled layer transposes its input, and unpacks the steps.
void tflite_unpack(const Operator *op) {
    Operator before;
    bool are_steps = op_option(op, 1) == 0 && op->outputs.count > 2 &&
                     scope_writer(op->scope, op_tensor(op, 0), "TRANSPOSE RESHAPE REVERSE_V2", &before);
    const char *value = are_steps ? op_steps_first(op, 0) : op_input(op, 0);
    for (size_t k = 0; k < op->outputs.count && tflite_is_sound(op->scope->reader); k++)
        op_set(op, k, onnx_with_int(NODE(op, "Gather", value, op_int(op, (int64_t)k)), "axis", op_option(op, 1)));
}

static void split(const Operator *op, const char *value, const char *sizes, int64_t axis) {
    OnnxNode *node = onnx_add_node(op->scope->graph, "Split", (const char *[]){value, sizes}, 2, op->outputs.count);
    onnx_set_int(node, "axis", axis);
    for (size_t k = 0; k < op->outputs.count; k++)
        op_set(op, k, onnx_output(node, k));
}

void tflite_split(const Operator *op) {
    split(op, op_input(op, 1), NULL, op_integer(op, 0));
}

void tflite_split_sizes(const Operator *op) {
    int64_t axis = op_integer(op, 2);
    split(op, op_input(op, 0), tf_split_sizes(op->scope->graph, op_input(op, 0), op_input(op, 1), axis), axis);
}

void tflite_slice(const Operator *op) {
    const char *starts = op_input(op, 1), *sizes = op_input(op, 2);
    const char *ends = APPLY(op, "Where", APPLY(op, "Less", sizes, op_int(op, 0)), op_int(op, INT32_MAX),
                             APPLY(op, "Add", starts, sizes));
    op_set(op, 0, APPLY(op, "Slice", op_input(op, 0), starts, ends));
}

void tflite_strided_slice(const Operator *op) {
    enum { BEGIN_MASK, END_MASK, ELLIPSIS_MASK, NEW_AXIS_MASK, SHRINK_MASK, ENDS_ARE_SIZES };
    int64_t strides[2 * MAX_RANK];
    StridedSlice slice = {op_input(op, 1),
                          op_input(op, 2),
                          strides,
                          constant_list(op, 3, strides),
                          op_option(op, BEGIN_MASK),
                          op_option(op, END_MASK),
                          op_option(op, ELLIPSIS_MASK),
                          op_option(op, NEW_AXIS_MASK),
                          op_option(op, SHRINK_MASK)};
    if (op_byte(op, ENDS_ARE_SIZES))
        slice.ends = APPLY(op, "Add", slice.starts, slice.ends);
    op_set(op, 0, tf_strided_slice(op->scope->graph, op_input(op, 0), slice));
}

void tflite_reverse(const Operator *op) {
    int64_t axes[2 * MAX_RANK];
    op_set(op, 0, tf_reverse(op->scope->graph, op_input(op, 0), axes, constant_list(op, 1, axes)));
}

void tflite_reverse_sequence(const Operator *op) {
    OnnxNode *node = NODE(op, "ReverseSequence", op_input(op, 0), op_input(op, 1));
    onnx_set_int(node, "batch_axis", op_option(op, 1));
    op_set(op, 0, onnx_with_int(node, "time_axis", op_option(op, 0)));
}

void tflite_gather(const Operator *op) {
    if (op_option(op, 1))
        op_refuse(op, "its batch_dims is not supported; " TFLITE_WITHOUT);
    else
        op_set(op, 0, onnx_with_int(NODE(op, "Gather", op_input(op, 0), op_input(op, 1)), "axis", op_option(op, 0)));
}

void tflite_pad(const Operator *op) {
    OnnxNode *node = tf_pad(op->scope->graph, op_input(op, 0), op_input(op, 1), op_input(op, 2));
    if (string_equal(op->name.text, "MIRROR_PAD"))
        onnx_set_text(node, "mode", op_byte(op, 0) ? "symmetric" : "reflect");
    op_set(op, 0, onnx_output(node, 0));
}

void tflite_fill(const Operator *op) {
    op_set(op, 0, APPLY(op, "Expand", op_input(op, 1), op_input(op, 0)));
    scope_binding(op->scope, flat_int_at(op->outputs, 0))->is_ones = tflite_number(op->scope, op_tensor(op, 1)) == 1;
}

void tflite_zeros_like(const Operator *op) {
    const char *zero = element_is_float(op_shape(op, 0).type) ? op_float(op, 0) : op_int(op, 0);
    op_set(op, 0, APPLY(op, "Expand", zero, APPLY(op, "Shape", op_input(op, 0))));
}

void tflite_cast(const Operator *op) {
    Array result;
    if (!tflite_describe(tflite_tensor(op->scope, flat_int_at(op->outputs, 0)), &result) ||
        (result.type != TYPE_BOOL && result.type < TYPE_U32)) {
        op_refuse(op, "casts to a type that is not supported; " TFLITE_WITHOUT);
        return;
    }
    op_set(op, 0, tf_cast(op->scope->graph, op_input(op, 0), result.type));
}

void tflite_one_hot(const Operator *op) {
    const char *off = APPLY(op, "Reshape", op_input(op, 3), INTS(op, 1));
    const char *on = APPLY(op, "Reshape", op_input(op, 2), INTS(op, 1));
    OnnxNode *node = NODE(op, "OneHot", op_input(op, 0), op_input(op, 1), APPLY(op, "Concat", off, on));
    op_set(op, 0, onnx_with_int(node, "axis", op_option(op, 0)));
}
