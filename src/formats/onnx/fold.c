// Arithmetic on constants and shapes, done as the file is read.
#include "formats/onnx/onnx.h"

#include <math.h>

bool onnx_constant(Walk *walk) {
    if (walk->node->n_attributes != 1)
        return FAIL(walk->error, "does not have one value; export the model again");
    const Onnx__Attribute *stated = walk->node->attributes[0];
    Value *out = &walk->out[0];
    if (stated->tensor)
        return onnx_load(stated->tensor, walk->graph, &walk->arena, out, walk->error);
    bool is_list = string_ends(stated->name, "s"), whole = string_starts(stated->name, "value_int");
    *out = (Value){.whole = whole, .rank = is_list, .shape = {whole ? stated->n_wholes : stated->n_reals}};
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0; k < out->count; k++)
        out->elements[k].number =
            whole ? (double)(is_list ? stated->wholes[k] : stated->whole) : (is_list ? stated->reals[k] : stated->real);
    return true;
}

bool onnx_constant_of_shape(Walk *walk) {
    const Onnx__Attribute *stated = onnx_attribute(walk->node, "value");
    Value fill = {0}, *out = &walk->out[0];
    if (stated && stated->tensor && !onnx_load(stated->tensor, walk->graph, &walk->arena, &fill, walk->error))
        return false;
    if (!onnx_listed_shape(walk, 0, out) || !walk_allocate(walk, out))
        return false;
    out->whole = fill.whole;
    for (size_t k = 0; fill.count && k < out->count; k++)
        out->elements[k] = fill.elements[0];
    return true;
}

static size_t shape_bound(const Walk *walk, const char *name, int64_t otherwise) {
    int64_t rank = (int64_t)walk->in[0].rank, bound = onnx_int(walk, name, otherwise);
    return (size_t)CLAMP(bound < 0 ? bound + rank : bound, 0, rank);
}

bool onnx_shape(Walk *walk) {
    size_t start = shape_bound(walk, "start", 0), end = shape_bound(walk, "end", MAX_RANK);
    Value *out = &walk->out[0];
    *out = (Value){.whole = true, .rank = onnx_is(walk, "Shape"), .shape = {MAX(start, end) - start}};
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0; k < out->count; k++)
        out->elements[k].number = (double)(out->rank ? walk->in[0].shape[start + k] : walk->in[0].count);
    return true;
}

bool onnx_range(Walk *walk) {
    const Value *in = walk->in;
    if (in[0].count != 1 || in[1].count != 1 || in[2].count != 1)
        return FAIL(walk->error, "its bounds are not single numbers; export the model again");
    double start = in[0].elements->number, step = in[2].elements->number;
    double count = fmin(fmax(ceil((in[1].elements->number - start) / step), 0), MAX_VALUES);
    Value *out = &walk->out[0];
    *out = (Value){.whole = in[0].whole, .rank = 1, .shape = {(size_t)count}};
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0; k < out->count; k++)
        out->elements[k].number = start + (double)k * step;
    return true;
}

// Brings the first inputs to one shape, and gives the output that shape and the type of the last of them.
static bool broadcast(Walk *walk, size_t count) {
    if (walk->op_type == walk->node->op_type && walk->node->n_inputs != count)
        return FAIL(walk->error, "has %zu inputs, and rnnscope reads %zu; " EXPORT_WITHOUT, walk->node->n_inputs,
                    count);
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++)
            if (!value_expand(walk, &walk->in[a], &walk->in[b], &walk->in[a]))
                return false;
    walk->out[0] = walk->in[count - 1];
    return walk_allocate(walk, &walk->out[0]);
}

bool onnx_fold_where(Walk *walk) {
    if (!broadcast(walk, 3))
        return false;
    for (size_t k = 0; k < walk->out[0].count; k++)
        walk->out[0].elements[k] = walk->in[walk->in[0].elements[k].number != 0 ? 1 : 2].elements[k];
    return true;
}

static double sigmoid(double x) {
    return activation_value((Activation){ACTIVATION_SIGMOID}, x);
}

static double relu(double x) {
    return fmax(x, 0);
}

static const struct {
    const char *name;
    char sign;
    double (*function)(double);
} formulas[] = {
    {"Add", '+'},
    {"Sub", '-'},
    {"Mul", '*'},
    {"Div", '/'},
    {"Pow", '^'},
    {"Mod", '%'},
    {"Equal", '='},
    {"Less", '<'},
    {"Greater", '>'},
    {"Min", 'm'},
    {"Max", 'M'},
    {"ReduceSum", '+'},
    {"ReduceMean", '+'},
    {"ReduceProd", '*'},
    {"ReduceMin", 'm'},
    {"ReduceMax", 'M'},
    {"Neg", '-'},
    {"Reciprocal", '/'},
    {"Abs", 0, fabs},
    {"Sqrt", 0, sqrt},
    {"Floor", 0, floor},
    {"Ceil", 0, ceil},
    {"Erf", 0, erf},
    {"Log", 0, log},
    {"Exp", 0, exp},
    {"Sin", 0, sin},
    {"Cos", 0, cos},
    {"Tanh", 0, tanh},
    {"Sigmoid", 0, sigmoid},
    {"Relu", 0, relu},
    {"LessOrEqual", '['},
    {"GreaterOrEqual", ']'},
};

static size_t formula_of(const Walk *walk) {
    size_t row = 0;
    while (row + 1 < COUNT_OF(formulas) && !onnx_is(walk, formulas[row].name))
        row++;
    return row;
}

static double combine(char sign, double a, double b) {
    switch (sign) {
    case '+':
        return a + b;
    case '-':
        return a - b;
    case '*':
        return a * b;
    case '/':
        return a / b;
    case '^':
        return pow(a, b);
    case '%':
        return a - b * floor(a / b);
    case '=':
        return a == b;
    case '<':
        return a < b;
    case '>':
        return a > b;
    case '[':
        return a <= b;
    case ']':
        return a >= b;
    default:
        return sign == 'm' ? fmin(a, b) : fmax(a, b);
    }
}

bool onnx_fold_binary(Walk *walk) {
    char sign = formulas[formula_of(walk)].sign;
    Value *out = &walk->out[0];
    if (!broadcast(walk, 2))
        return false;
    out->whole = walk->in[0].whole && (walk->in[1].whole || sign == '^');
    for (size_t k = 0; k < out->count; k++) {
        double result = combine(sign, walk->in[0].elements[k].number, walk->in[1].elements[k].number);
        out->elements[k].number = out->whole ? trunc(result) : result;
    }
    return true;
}

// Those with a sign are 0 − x and 1 / x.
bool onnx_fold_unary(Walk *walk) {
    size_t row = formula_of(walk);
    char sign = formulas[row].sign;
    if (!broadcast(walk, 1))
        return false;
    for (size_t k = 0; k < walk->out[0].count; k++) {
        double x = walk->in[0].elements[k].number;
        walk->out[0].elements[k].number = sign ? combine(sign, sign == '/', x) : formulas[row].function(x);
    }
    return true;
}

// Exporters reduce only lists of sizes.
bool onnx_fold_reduce(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    if (in->rank > 1 || !in->count || onnx_int(walk, "noop_with_empty_axes", 0))
        return FAIL(walk->error, "reduces a constant that is not a list; export the model with constant folding");
    *out = (Value){.whole = in->whole, .rank = in->rank && onnx_int(walk, "keepdims", 1), .shape = {1}};
    if (!walk_allocate(walk, out))
        return false;
    char sign = formulas[formula_of(walk)].sign;
    double result = in->elements[0].number;
    for (size_t k = 1; k < in->count; k++)
        result = combine(sign, result, in->elements[k].number);
    result /= onnx_is(walk, "ReduceMean") ? (double)in->count : 1;
    out->elements[0].number = out->whole ? trunc(result) : result;
    return true;
}

bool onnx_trilu(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    if (in->rank < 2)
        return FAIL(walk->error, "its input is not a matrix; export the model again");
    *out = *in;
    if (!walk_allocate(walk, out))
        return false;
    int64_t diagonal = walk->in[1].count ? value_int(&walk->in[1], 0) : 0;
    bool upper = onnx_int(walk, "upper", 1);
    for (size_t k = 0, columns = in->shape[in->rank - 1]; k < in->count; k++) {
        int64_t above = (int64_t)(k % columns) - (int64_t)(k / columns % in->shape[in->rank - 2]);
        if (upper ? above >= diagonal : above <= diagonal)
            out->elements[k] = in->elements[k];
    }
    return true;
}

// Exporters scatter only a list, to undo the sorting of a batch.
bool onnx_scatter(Walk *walk) {
    const Value *in = walk->in;
    Value *out = &walk->out[0];
    *out = in[0];
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0; k < out->count; k++)
        out->elements[k] = in[0].elements[k];
    for (size_t k = 0; k < in[1].count; k++) {
        if (in[0].rank != 1 || in[2].count != in[1].count || (size_t)value_int(&in[1], k) >= out->count)
            return FAIL(walk->error, "is supported only on a list of constants; " EXPORT_WITHOUT);
        out->elements[value_int(&in[1], k)] = in[2].elements[k];
    }
    return true;
}
