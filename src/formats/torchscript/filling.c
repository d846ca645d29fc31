// Operators that make a tensor of given numbers.
#include "formats/torchscript/script.h"

#include <math.h>

static bool makes_whole(const Call *call, bool otherwise) {
    const Value *type = keyword_named(call, "dtype");
    return type->kind == VALUE_NUMBER ? type->number.offset <= TORCH_LONG || type->number.offset == TORCH_BOOL
                                      : otherwise;
}

// The variant is the number, or NULL if that is the argument at `index`.
static Value *filled(const Call *call, Value *sizes, size_t index, bool is_whole) {
    Pass *pass = call->pass;
    double number = call->variant ? strtod(call->variant, NULL) : number_at(call, index, 0);
    Value *one = as_tensor(pass, script_number(pass, number, makes_whole(call, is_whole)));
    Value *made = tensor_expand(pass, one, sizes);
    return tensor_like(pass, made, made->tensor);
}

static Value *fill(const Call *call) {
    return filled(call, list_at(call, 0), 1, false);
}

static Value *fill_new(const Call *call) {
    return filled(call, list_at(call, 1), 2, tensor_at(call, 0)->is_whole);
}

static Value *fill_like(const Call *call) {
    if (argument_at(call, 0)->kind == VALUE_ORDER)
        return argument_at(call, 0);
    return filled(call, tensor_sizes(call->pass, tensor_at(call, 0)), 1, tensor_at(call, 0)->is_whole);
}

static Value *copy_into(const Call *call) {
    Value *target = tensor_at(call, 0), *x = tensor_at(call, 1);
    while (x->rank > target->rank && size_is(x->shape[0], 1))
        x = tensor_squeeze(call->pass, x, 0);
    return tensor_expand(call->pass, x, tensor_sizes(call->pass, target));
}

static Value *random_numbers(const Call *call) {
    return script_unknown(call->pass, "%.60s gives other numbers in every run", call->name);
}

static Value *range(const Call *call) {
    Pass *pass = call->pass;
    Value *begin = call->count > 1 ? call->arguments[0] : script_number(pass, 0, true);
    Value *end = argument_at(call, call->count > 1),
          *step = call->count > 2 ? call->arguments[2] : script_number(pass, 1, true);
    Value *made = tensor_like(pass, &(Value){.is_whole = begin->is_whole && end->is_whole && step->is_whole},
                              APPLY(pass, "Range", as_tensor(pass, begin)->tensor, as_tensor(pass, end)->tensor,
                                    as_tensor(pass, step)->tensor));
    Size count = size_divide(size_add(end->number, size_multiply(begin->number, size_of(-1))), step->number);
    shape_insert(pass, made, 0, count.unknowns ? count : size_of(ceil(count.offset)));
    return tensor_cast(pass, made, makes_whole(call, made->is_whole));
}

static Value *from_numbers(const Call *call) {
    Pass *pass = call->pass;
    Value *given = argument_at(call, 0);
    if (given->kind != VALUE_LIST)
        return given;
    Value *parts = script_list(pass, NULL, 0);
    for (size_t k = 0; k < given->count; k++) {
        if (given->items[k]->kind != VALUE_NUMBER)
            return unsupported(call, "of nested lists");
        script_append(pass, parts, tensor_unsqueeze(pass, as_tensor(pass, given->items[k]), 0));
    }
    if (!parts->count)
        return filled(&(Call){pass, .variant = "0"}, TUPLE(pass, script_number(pass, 0, true)), 0, false);
    Value *made = tensor_concatenate(pass, parts, 0);
    return tensor_cast(pass, made, makes_whole(call, made->is_whole));
}

static Value *one_hot(const Call *call) {
    Pass *pass = call->pass;
    const Value *ids = tensor_at(call, 0);
    int64_t classes = whole_at(call, 1, -1);
    if (classes < 1)
        return unsupported(call, "without num_classes");
    learn_whole(pass, ids);
    Value *rows = tensor_like(pass, ids,
                              APPLY(pass, "OneHot", ids->tensor, onnx_add_int(pass->graph, classes),
                                    onnx_add_floats(pass->graph, (float[]){0, 1}, 1, &(size_t){2})));
    shape_insert(pass, rows, rows->rank, size_of((double)classes));
    rows->is_whole = false;
    return rows;
}

static Value *triangle(const Call *call) {
    const Value *x = tensor_at(call, 0);
    return tensor_like(
        call->pass, x,
        onnx_with_int(NODE(call->pass, "Trilu", x->tensor, onnx_add_int(call->pass->graph, whole_at(call, 1, 0))),
                      "upper", call->variant != NULL));
}

const Operator script_new_operators[] = {
    {"zeros empty", fill, "0"},
    {"ones", fill, "1"},
    {"full", fill},
    {"new_zeros new_empty", fill_new, "0"},
    {"new_ones", fill_new, "1"},
    {"new_full", fill_new},
    {"zeros_like empty_like zero", fill_like, "0"},
    {"ones_like", fill_like, "1"},
    {"full_like fill", fill_like},
    {"copy", copy_into},
    {"rand randn randint rand_like randn_like normal bernoulli multinomial uniform", random_numbers},
    {"arange", range},
    {"tensor as_tensor", from_numbers},
    {"one_hot", one_hot},
    {"tril", triangle},
    {"triu", triangle, "upper"},
    {0},
};
