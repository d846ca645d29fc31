// Operators on each number of a tensor, and those that reduce its axes.
#include "formats/torchscript/script.h"

#include "formats/words.h"

#include <math.h>

Value *tensor_unary(Pass *pass, const char *op_type, const Value *x) {
    return tensor_like(pass, x, APPLY(pass, op_type, x->tensor));
}

static void broadcast(Pass *pass, Value *result, const Value *other) {
    while (result->rank < other->rank)
        shape_insert(pass, result, 0, size_of(1));
    for (size_t k = 0; k < other->rank; k++) {
        Size *size = &result->shape[result->rank - other->rank + k];
        if (size_is(*size, 1))
            *size = other->shape[k];
        else if (!size_is(other->shape[k], 1))
            size_match(pass, *size, other->shape[k]);
    }
    result->inputs |= other->inputs;
}

static Value *as_operand(Pass *pass, Value *x, bool is_whole) {
    if (x->kind == VALUE_NUMBER && !x->number.unknowns)
        return as_tensor(pass, script_number(pass, x->number.offset, is_whole));
    return tensor_cast(pass, as_tensor(pass, x), is_whole);
}

Value *tensor_binary(Pass *pass, const char *op_type, Value *a, Value *b) {
    bool is_whole = a->is_whole && b->is_whole;
    a = as_operand(pass, a, is_whole);
    b = as_operand(pass, b, is_whole);
    Value *result = tensor_like(pass, a, APPLY(pass, op_type, a->tensor, b->tensor));
    broadcast(pass, result, b);
    result->is_whole = is_whole || words_include("Equal Less Greater LessOrEqual GreaterOrEqual", op_type);
    return result;
}

static Value *with_number(Pass *pass, const char *op_type, Value *x, double number) {
    return tensor_binary(pass, op_type, x, script_number(pass, number, false));
}

static Value *binary(const Call *call) {
    return tensor_binary(call->pass, call->variant, argument_at(call, 0), argument_at(call, 1));
}

static Value *add(const Call *call) {
    bool swaps = string_equal(call->name, "rsub");
    Value *alpha = call->count > 2 ? call->arguments[2] : keyword_named(call, "alpha"), *b = argument_at(call, !swaps);
    if (alpha->kind != VALUE_NONE && !size_is(alpha->number, 1))
        b = tensor_binary(call->pass, "Mul", b, alpha);
    return tensor_binary(call->pass, call->variant, argument_at(call, swaps), b);
}

static Value *divide(const Call *call) {
    if (keyword_named(call, "rounding_mode")->kind != VALUE_NONE)
        return unsupported(call, "with a rounding_mode");
    return tensor_binary(call->pass, "Div", as_operand(call->pass, argument_at(call, 0), false), argument_at(call, 1));
}

static Value *square(const Call *call) {
    return with_number(call->pass, "Pow", argument_at(call, 0), 2);
}

static Value *not_equal(const Call *call) {
    return tensor_unary(call->pass, "Not", binary(call));
}

static Value *unary(const Call *call) {
    return tensor_unary(call->pass, call->variant, tensor_at(call, 0));
}

static Value *inverse_root(const Call *call) {
    return tensor_unary(call->pass, "Reciprocal", unary(call));
}

static Value *activation(const Call *call, const char *op_type, double alpha) {
    const Value *x = tensor_at(call, 0);
    OnnxNode *node = NODE(call->pass, op_type, x->tensor);
    onnx_set_float(node, "alpha", (float)alpha);
    return tensor_like(call->pass, x, onnx_output(node, 0));
}

static Value *leaky_relu(const Call *call) {
    return activation(call, "LeakyRelu", number_at(call, 1, 0.01));
}

static Value *elu(const Call *call) {
    if (number_at(call, 2, 1) != 1 || number_at(call, 3, 1) != 1)
        return unsupported(call, "with a scale");
    return activation(call, "Elu", number_at(call, 1, 1));
}

static Value *hard_sigmoid(const Call *call) {
    return activation(call, "HardSigmoid", 1.0 / 6);
}

static Value *prelu(const Call *call) {
    const Value *x = tensor_at(call, 0);
    Value *slopes = tensor_at(call, 1);
    while (slopes->rank + 1 < x->rank) // they go along axis 1
        slopes = tensor_unsqueeze(call->pass, slopes, slopes->rank);
    return tensor_like(call->pass, x, APPLY(call->pass, "PRelu", x->tensor, slopes->tensor));
}

static Value *softplus(const Call *call) {
    enum { IS_LINEAR = 15 }; // from here on, float32 cannot tell it from its input
    return number_at(call, 1, 1) == 1 && number_at(call, 2, IS_LINEAR) >= IS_LINEAR
               ? unary(call)
               : unsupported(call, "with this beta or threshold");
}

static Value *gelu(const Call *call) {
    const Value *x = tensor_at(call, 0), *form = keyword_named(call, "approximate");
    OnnxNode *node = NODE(call->pass, "Gelu", x->tensor);
    onnx_set_text(node, "approximate", form->kind == VALUE_TEXT ? form->text : "none");
    return tensor_like(call->pass, x, onnx_output(node, 0));
}

// x·f(x)
static Value *gated(const Call *call) {
    Pass *pass = call->pass;
    Value *x = tensor_at(call, 0);
    Value *gate = string_equal(call->name, "hardswish") ? hard_sigmoid(call) : unary(call);
    return tensor_binary(pass, "Mul", x, string_equal(call->name, "mish") ? tensor_unary(pass, "Tanh", gate) : gate);
}

static Value *clamp(const Call *call) {
    Pass *pass = call->pass;
    Value *x = tensor_at(call, 0);
    double low = number_at(call, 1, -INFINITY), high = number_at(call, 2, INFINITY);
    if (string_equal(call->name, "hardtanh")) {
        low = number_at(call, 1, -1);
        high = number_at(call, 2, 1);
    } else if (string_equal(call->name, "relu6")) {
        low = 0;
        high = 6;
    } else if (string_equal(call->name, "clamp_max")) {
        high = low;
        low = -INFINITY;
    }
    return tensor_like(pass, x,
                       APPLY(pass, "Clip", x->tensor,
                             isinf(low) ? NULL : as_tensor(pass, script_number(pass, low, x->is_whole))->tensor,
                             isinf(high) ? NULL : as_tensor(pass, script_number(pass, high, x->is_whole))->tensor));
}

static Value *softmax(const Call *call) {
    const Value *x = tensor_at(call, 0);
    return tensor_like(
        call->pass, x,
        onnx_with_int(NODE(call->pass, call->variant, x->tensor), "axis", (int64_t)axis_at(call, 1, -1, x->rank)));
}

Value *tensor_where(Pass *pass, Value *condition, Value *a, Value *b) {
    bool is_whole = a->is_whole && b->is_whole;
    a = as_operand(pass, a, is_whole);
    b = as_operand(pass, b, is_whole);
    Value *result = tensor_like(pass, b, APPLY(pass, "Where", condition->tensor, a->tensor, b->tensor));
    broadcast(pass, result, a);
    broadcast(pass, result, condition);
    return result;
}

static Value *where(const Call *call) {
    return tensor_where(call->pass, tensor_at(call, 0), argument_at(call, 1), argument_at(call, 2));
}

static Value *masked_fill(const Call *call) {
    return tensor_where(call->pass, tensor_at(call, 1), argument_at(call, 2), tensor_at(call, 0));
}

Value *tensor_reduce(Pass *pass, const char *op_type, const Value *x, unsigned axes, bool keep) {
    int64_t list[MAX_RANK];
    size_t count = 0;
    Value *result = tensor_like(pass, x, NULL);
    for (size_t axis = x->rank; axis-- > 0;) {
        if (!(axes >> axis & 1))
            continue;
        list[count++] = (int64_t)axis;
        result->shape[axis] = size_of(1);
        if (!keep)
            shape_remove(result, axis);
    }
    result->tensor =
        onnx_with_int(NODE(pass, op_type, x->tensor, onnx_add_ints(pass->graph, list, count)), "keepdims", keep);
    return result;
}

static Value *reduce(const Call *call) {
    const Value *x = tensor_at(call, 0);
    return tensor_reduce(call->pass, call->variant, x, axes_at(call, 1, x->rank), number_at(call, 2, 0) != 0);
}

// Along an axis, it also gives the positions.
static Value *extreme(const Call *call) {
    if (argument_at(call, 1)->kind == VALUE_TENSOR)
        return tensor_binary(call->pass, call->variant + sizeof "Reduce" - 1, call->arguments[0], call->arguments[1]);
    return call->count == 1 ? reduce(call) : TUPLE(call->pass, reduce(call), unsupported(call, "for its indices"));
}

// Of (x, order, axes, keep).
static Value *norm(const Call *call) {
    Pass *pass = call->pass;
    Value *x = tensor_at(call, 0);
    if (number_at(call, 1, 2) != 2)
        return unsupported(call, "of this order");
    return tensor_unary(pass, "Sqrt",
                        tensor_reduce(pass, "ReduceSum", with_number(pass, "Pow", x, 2), axes_at(call, 2, x->rank),
                                      number_at(call, 3, 0) != 0));
}

// Of (x, axes, unbiased, keep), or with keywords for the last two.
static Value *variance(const Call *call) {
    Pass *pass = call->pass;
    Value *x = tensor_at(call, 0), *correction = keyword_named(call, "correction");
    unsigned axes = argument_at(call, 1)->kind == VALUE_LIST ? axes_at(call, 1, x->rank) : 0;
    if (__builtin_popcount(axes) != 1)
        return unsupported(call, "over several axes");
    Value *centred = tensor_binary(pass, "Sub", x, tensor_reduce(pass, "ReduceMean", x, axes, true));
    Value *mean = tensor_reduce(pass, "ReduceMean", with_number(pass, "Pow", centred, 2), axes,
                                number_at(call, 3, keyword_named(call, "keepdim")->number.offset) != 0);
    double lost = number_at(call, 2, correction->kind == VALUE_NUMBER ? correction->number.offset : 1);
    if (lost != 0) {
        double count = size_force(pass, x->shape[__builtin_ctz(axes)]);
        mean = with_number(pass, "Mul", mean, count / (count - lost));
    }
    return call->variant ? tensor_unary(pass, "Sqrt", mean) : mean;
}

const Operator script_math_operators[] = {
    {"add", add, "Add"},
    {"sub rsub", add, "Sub"},
    {"mul multiply", binary, "Mul"},
    {"div true_divide", divide},
    {"pow", binary, "Pow"},
    {"square", square},
    {"maximum", binary, "Max"},
    {"minimum", binary, "Min"},
    {"eq", binary, "Equal"},
    {"ne", not_equal, "Equal"},
    {"lt", binary, "Less"},
    {"le", binary, "LessOrEqual"},
    {"gt", binary, "Greater"},
    {"ge", binary, "GreaterOrEqual"},
    {"__and__ logical_and", binary, "And"},
    {"__or__ logical_or", binary, "Or"},
    {"logical_not bitwise_not", unary, "Not"},
    {"neg", unary, "Neg"},
    {"abs", unary, "Abs"},
    {"sqrt", unary, "Sqrt"},
    {"rsqrt", inverse_root, "Sqrt"},
    {"reciprocal", unary, "Reciprocal"},
    {"exp", unary, "Exp"},
    {"log", unary, "Log"},
    {"erf", unary, "Erf"},
    {"relu", unary, "Relu"},
    {"tanh", unary, "Tanh"},
    {"sigmoid", unary, "Sigmoid"},
    {"selu", unary, "Selu"},
    {"softplus", softplus, "Softplus"},
    {"leaky_relu", leaky_relu},
    {"elu", elu},
    {"hardsigmoid", hard_sigmoid},
    {"prelu", prelu},
    {"gelu", gelu},
    {"silu hardswish", gated, "Sigmoid"},
    {"mish", gated, "Softplus"},
    {"clamp clip clamp_min clamp_max hardtanh relu6", clamp},
    {"softmax _softmax", softmax, "Softmax"},
    {"log_softmax", softmax, "LogSoftmax"},
    {"where", where},
    {"masked_fill", masked_fill},
    {"sum", reduce, "ReduceSum"},
    {"mean", reduce, "ReduceMean"},
    {"amax", reduce, "ReduceMax"},
    {"amin", reduce, "ReduceMin"},
    {"max", extreme, "ReduceMax"},
    {"min", extreme, "ReduceMin"},
    {"norm linalg_vector_norm", norm},
    {"var", variance},
    {"std", variance, "root"},
    {0},
};
