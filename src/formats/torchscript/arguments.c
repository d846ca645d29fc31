// What an operator is given.
#include "formats/torchscript/script.h"

#include <math.h>

Value *argument_at(const Call *call, size_t index) {
    return index < call->count ? call->arguments[index] : call->pass->none;
}

Value *keyword_named(const Call *call, const char *name) {
    Value **found = script_find(call->pass, call->keywords, call->keyword_count, &(Value){VALUE_TEXT, .text = name});
    return found ? *found : call->pass->none;
}

static _Noreturn void stop_at_kind(Pass *pass, const Value *value, const char *wanted) {
    if (value->kind != VALUE_UNKNOWN)
        script_stop(pass, "needs %s where it gets something else", wanted);
    pass->place = NULL;
    pass->progress = value->progress;
    script_stop(pass, "%s", value->text);
}

Value *list_at(const Call *call, size_t index) {
    Value *list = argument_at(call, index);
    if (list->kind != VALUE_LIST)
        stop_at_kind(call->pass, list, "a list");
    script_spend(call->pass, list->count);
    return list;
}

Value *as_tensor(Pass *pass, Value *value) {
    if (value->kind == VALUE_TENSOR)
        return value;
    if (value->kind != VALUE_NUMBER)
        stop_at_kind(pass, value, "a tensor");
    if (value->number.unknowns)
        return tensor_like(pass, value, value->tensor);
    return tensor_like(pass, value,
                       value->is_whole ? onnx_add_int(pass->graph, as_whole(pass, value))
                                       : onnx_add_float(pass->graph, (float)value->number.offset));
}

Value *tensor_at(const Call *call, size_t index) {
    return as_tensor(call->pass, argument_at(call, index));
}

double as_number(Pass *pass, const Value *value) {
    if (value->kind != VALUE_NUMBER)
        stop_at_kind(pass, value, "a number");
    return size_force(pass, value->number);
}

// An open end of a slice is the largest integer. This keeps it far from overflow.
int64_t as_whole(Pass *pass, const Value *value) {
    return (int64_t)fmax(-0x1p40, fmin(as_number(pass, value), 0x1p40));
}

size_t as_axis(Pass *pass, int64_t axis, size_t rank) {
    if (axis < -(int64_t)rank || axis >= (int64_t)rank)
        script_stop(pass, "takes axis %lld of a tensor that has %zu", (long long)axis, rank);
    return (size_t)(axis < 0 ? axis + (int64_t)rank : axis);
}

double number_at(const Call *call, size_t index, double otherwise) {
    const Value *value = argument_at(call, index);
    return value->kind == VALUE_NONE ? otherwise : as_number(call->pass, value);
}

// An option of a layer with one axis may be a list of one number, or an empty one for its default.
int64_t whole_at(const Call *call, size_t index, int64_t otherwise) {
    const Value *value = argument_at(call, index);
    if (value->kind == VALUE_LIST && value->count <= 1)
        value = value->count ? value->items[0] : call->pass->none;
    return value->kind == VALUE_NONE ? otherwise : as_whole(call->pass, value);
}

size_t axis_at(const Call *call, size_t index, int64_t otherwise, size_t rank) {
    return as_axis(call->pass, whole_at(call, index, otherwise), rank);
}

unsigned axes_at(const Call *call, size_t index, size_t rank) {
    const Value *list = argument_at(call, index);
    if (list->kind == VALUE_NONE || (list->kind == VALUE_LIST && !list->count))
        return (1U << rank) - 1;
    if (list->kind != VALUE_LIST)
        return 1U << axis_at(call, index, 0, rank);
    unsigned axes = 0;
    for (size_t k = 0; k < list->count; k++)
        axes |= 1U << as_axis(call->pass, as_whole(call->pass, list->items[k]), rank);
    return axes;
}

Value *unsupported(const Call *call, const char *form) {
    return script_unknown(call->pass, "%.100s%s%s is not supported", call->name, *form ? " " : "", form);
}
