// Finds an operator by its name and its arguments, and makes those that work in place do so.
#include "formats/torchscript/script.h"

#include "formats/words.h"

#include <string.h>

static const Operator *find_in(const Operator *table, const char *name) {
    for (; table->names; table++)
        if (words_include(table->names, name))
            return table;
    return NULL;
}

static bool has_kind(const Call *call, ValueKind kind) {
    for (size_t k = 0; k < call->count; k++)
        if (call->arguments[k]->kind == kind)
            return true;
    return false;
}

static const Operator *find_for_tensors(const char *name) {
    const Operator *const tables[] = {script_shape_operators, script_index_operators, script_new_operators,
                                      script_math_operators,  script_layer_operators, script_recurrent_operators};
    const Operator *found = NULL;
    for (size_t k = 0; !found && k < COUNT_OF(tables); k++)
        found = find_in(tables[k], name);
    return found;
}

static bool comes_before(Part a, Part b) {
    return a.is_run && b.is_run && a.axis == b.axis && a.begin >= 0 && a.end > 0 && a.end <= b.begin;
}

Value *script_fault(Pass *pass, Value *value) {
    const Write *write = value->kind == VALUE_TENSOR && value->base ? value->base->last_write : NULL;
    for (; write && write != value->last_write; write = write->before) {
        script_spend(pass, 1);
        if (!comes_before(write->part, value->part) && !comes_before(value->part, write->part))
            return script_unknown(pass, "a view is read after its tensor was changed in place, which is not supported");
    }
    return value->kind == VALUE_UNKNOWN ? value : NULL;
}

// A packed tensor keeps its padded shape here, so only what leaves the first axes alone may read it.
static bool may_read(const Call *call, const Value *value) {
    return !value->is_packed || find_in(script_recurrent_operators, call->name) ||
           words_include("dim size dtype device to contiguous dropout linear embedding relu tanh __is__ __isnot__",
                         call->name);
}

static Value *argument_fault(const Call *call, Value *value) {
    return may_read(call, value) ? script_fault(call->pass, value) : unsupported(call, "of a packed sequence");
}

static Value *find_unknown(const Call *call) {
    Value *found = NULL;
    for (size_t k = 0; !found && k < call->count; k++) {
        Value *argument = call->arguments[k];
        found = argument_fault(call, argument);
        script_spend(call->pass, argument->count);
        for (size_t item = 0; !found && argument->kind == VALUE_LIST && item < argument->count; item++)
            found = argument_fault(call, argument->items[item]);
    }
    return found;
}

static void overwrite(Value *target, Value value, const Write *write) {
    value.base = target->base;
    value.part = target->part;
    value.last_write = write;
    value.transposed = NULL;
    *target = value;
}

// The base of a view, with these numbers in the view's place.
static Value *written_through(Pass *pass, const Value *view, Value *value) {
    Value *base = view->base;
    if (value->kind == VALUE_UNKNOWN)
        return value;
    if (!view->part.is_run || base->kind != VALUE_TENSOR || value->kind != VALUE_TENSOR || value->rank != view->rank ||
        view->part.axis >= base->rank || view->part.axis > view->rank)
        return script_unknown(pass, "a tensor is changed in place through a view, which is not supported");
    Value *parts = script_list(pass, NULL, 0);
    if (view->part.begin)
        script_append(pass, parts, tensor_slice(pass, base, view->part.axis, 0, view->part.begin));
    script_append(pass, parts, view->rank < base->rank ? tensor_unsqueeze(pass, value, view->part.axis) : value);
    if (view->part.end && !size_is(base->shape[view->part.axis], (double)view->part.end))
        script_append(pass, parts, tensor_slice(pass, base, view->part.axis, view->part.end, INT32_MAX));
    Value *whole = tensor_concatenate(pass, parts, view->part.axis);
    whole->shape[view->part.axis] = base->shape[view->part.axis];
    return whole;
}

static Value *write_in_place(Pass *pass, Value *target, Value *value) {
    if (target == value || target->kind == VALUE_NONE || target->kind == VALUE_UNKNOWN)
        return value;
    if (pass->undecided)
        value = script_unknown(pass, "a value is changed under a condition on the input");
    Value *base = target->kind == VALUE_TENSOR ? target->base : NULL;
    const char *path = (base ? base : target)->path;
    if (path && *path && value->inputs)
        note_kept(pass, path);
    Write *write = script_allocate(pass, 1, sizeof *write);
    *write = (Write){target->part, (base ? base : target)->last_write};
    if (base)
        overwrite(base, *written_through(pass, target, value), write);
    overwrite(target, *value, write);
    return target;
}

static const char *short_name(const char *name) {
    static const char *const prefixes[] = {"torch.", "ops.aten.", "ops.prim.", "ops."};
    for (size_t k = 0; k < COUNT_OF(prefixes); k++)
        if (string_starts(name, prefixes[k]))
            return name + strlen(prefixes[k]);
    return name;
}

Value *operator_call(Call call) {
    enum { WORK_OF_A_SEARCH = 30 };
    Pass *pass = call.pass;
    call.name = short_name(call.name);
    bool in_place =
        string_ends(call.name, "_") && !string_ends(call.name, "__") && !string_equal(call.name, "requires_grad_");
    if (in_place)
        call.name = script_text(pass, "%.*s", (int)strlen(call.name) - 1, call.name);
    pass->label = call.name;
    script_spend(pass, WORK_OF_A_SEARCH);

    Value *first = argument_at(&call, 0), *out = keyword_named(&call, "out"), *result = NULL;
    bool on_tensors =
        has_kind(&call, VALUE_TENSOR) || has_kind(&call, VALUE_ORDER) || has_kind(&call, VALUE_BATCH_SIZES);
    const Operator *row =
        first->kind == VALUE_LIST || first->kind == VALUE_DICT ? find_in(script_list_operators, call.name) : NULL;
    if (first->kind == VALUE_TEXT)
        row = find_in(script_text_operators, call.name);
    if (!row && !(result = find_unknown(&call))) {
        row = on_tensors ? NULL : find_in(script_number_operators, call.name);
        row = row ? row : find_for_tensors(call.name);
    }
    if (row) {
        call.variant = row->variant;
        result = row->run(&call);
    } else if (!result) {
        result = unsupported(&call, "");
        in_place = in_place || first->kind == VALUE_LIST || first->kind == VALUE_DICT; // it may change them
    }
    return write_in_place(pass, in_place ? first : out, result);
}
