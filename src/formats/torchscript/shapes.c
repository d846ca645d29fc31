// Operators that ask about a tensor, or rearrange it.
#include "formats/torchscript/script.h"

#include <math.h>

Value *tensor_size(Pass *pass, const Value *x, size_t axis) {
    Value *size = script_value(pass, (Value){VALUE_NUMBER, true, x->shape[axis]});
    if (size->number.unknowns)
        size->tensor = APPLY(pass, "Gather", APPLY(pass, "Shape", x->tensor), onnx_add_int(pass->graph, (int64_t)axis));
    return size;
}

Value *tensor_sizes(Pass *pass, const Value *x) {
    Value *sizes = script_list(pass, NULL, 0);
    for (size_t axis = 0; axis < x->rank; axis++)
        script_append(pass, sizes, tensor_size(pass, x, axis));
    return sizes;
}

static Value *size(const Call *call) {
    Value *x = argument_at(call, 0);
    if (x->kind == VALUE_ORDER)
        return tensor_size(call->pass, x->items[0], 0);
    x = x->kind == VALUE_BATCH_SIZES ? x->items[0] : tensor_at(call, 0);
    if (call->count == 1 && !call->variant)
        return tensor_sizes(call->pass, x);
    return tensor_size(call->pass, x, axis_at(call, 1, 0, x->rank));
}

static Value *rank(const Call *call) {
    return script_number(call->pass, (double)tensor_at(call, 0)->rank - tensor_at(call, 0)->is_packed, true);
}

static Value *count(const Call *call) {
    Value *x = argument_at(call, 0);
    x = x->kind == VALUE_ORDER ? x->items[0] : tensor_at(call, 0);
    return script_value(call->pass, (Value){VALUE_NUMBER, true, shape_span(x, 0, x->rank),
                                            .tensor = APPLY(call->pass, "Size", x->tensor)});
}

static Value *type_of(const Call *call) {
    return script_number(call->pass, argument_at(call, 0)->is_whole ? TORCH_LONG : TORCH_FLOAT, true);
}

static Value *is_float(const Call *call) {
    return script_number(call->pass, !argument_at(call, 0)->is_whole, true);
}

static Value *fixed_number(const Call *call) {
    return script_number(call->pass, strtod(call->variant, NULL), true);
}

static Value *fixed_text(const Call *call) {
    return script_value(call->pass, (Value){VALUE_TEXT, .text = call->variant});
}

static Value *is_same(const Call *call) {
    return script_number(call->pass, (argument_at(call, 0) == argument_at(call, 1)) == !call->variant, true);
}

static Value *same(const Call *call) {
    return argument_at(call, 0);
}

static Value *dropout(const Call *call) {
    if (number_at(call, 1, 0) > 0 && number_at(call, 2, 0) != 0)
        script_note(call->pass, "the code applies dropout, as in training; it is left out");
    return argument_at(call, 0);
}

static Value *copy(const Call *call) {
    const Value *x = tensor_at(call, 0);
    return tensor_like(call->pass, x, x->tensor);
}

Value *tensor_cast(Pass *pass, Value *x, bool whole) {
    if (x->is_whole == whole)
        return x;
    Value *cast = tensor_like(
        pass, x, onnx_with_int(NODE(pass, "Cast", x->tensor), "to", onnx_type_code(whole ? TYPE_I64 : TYPE_F32)));
    cast->is_whole = whole;
    return cast;
}

// The type is a keyword, another tensor's, or a number after the tensor or after the device.
static Value *convert(const Call *call) {
    Value *x = argument_at(call, 0), *type = keyword_named(call, "dtype");
    if (type->kind == VALUE_NONE)
        type = argument_at(call, argument_at(call, 1)->kind == VALUE_TEXT ? 2 : 1);
    if (x->kind != VALUE_TENSOR || type->kind == VALUE_NONE)
        return x;
    if (type->kind == VALUE_TENSOR)
        return tensor_cast(call->pass, x, type->is_whole);
    if (as_whole(call->pass, type) != TORCH_BOOL)
        return tensor_cast(call->pass, x, as_whole(call->pass, type) <= TORCH_LONG);
    Value *cast =
        tensor_like(call->pass, x, onnx_with_int(NODE(call->pass, "Cast", x->tensor), "to", onnx_type_code(TYPE_BOOL)));
    cast->is_whole = true;
    return cast;
}

// A view whose sizes are written out shows the sizes that the input must have.
static void learn_from_view(Pass *pass, const Value *x, const Value *view, Size rest) {
    if (rest.is_opaque || !rest.unknowns || rest.factor >= 1)
        return;
    size_t merged = x->rank == 5 && view->rank == 4; // frames, whose steps join the batch
    for (size_t axis = merged; x->rank == view->rank + merged && axis < view->rank; axis++)
        if (x->shape[axis + merged].unknowns && !view->shape[axis].unknowns && view->shape[axis].offset > 1)
            size_match(pass, x->shape[axis + merged], view->shape[axis]);
    if (__builtin_popcountll(rest.unknowns) == 2) // the batch, and one more
        rest.unknowns &= rest.unknowns - 1;
    size_match(pass, rest, size_of(1));
}

Value *tensor_reshape(Pass *pass, Value *x, Value *sizes) {
    Value *view = view_of(pass, x, APPLY(pass, "Reshape", x->tensor, list_tensor(pass, sizes)));
    size_t open = NOT_FOUND;
    view->rank = 0;
    for (size_t k = 0; k < sizes->count; k++) {
        open = size_is(sizes->items[k]->number, -1) ? k : open;
        shape_insert(pass, view, k, open == k ? size_of(1) : sizes->items[k]->number);
    }
    // Sizes that both have at the front cancel, even where their product cannot be written.
    size_t kept = 0;
    while (kept < MIN(x->rank, view->rank) && x->shape[kept].unknowns &&
           size_is(size_divide(x->shape[kept], view->shape[kept]), 1))
        kept++;
    Size rest = size_divide(shape_span(x, kept, x->rank), shape_span(view, kept, view->rank));
    learn_from_view(pass, x, view, rest);
    if (open == NOT_FOUND)
        size_match(pass, rest, size_of(1));
    else
        view->shape[open] = rest;
    return view;
}

static Value *sizes_at(const Call *call, size_t index) {
    const Value *other = argument_at(call, index);
    return other->kind == VALUE_TENSOR ? tensor_sizes(call->pass, other) : list_at(call, index);
}

static Value *reshape(const Call *call) {
    return tensor_reshape(call->pass, tensor_at(call, 0), sizes_at(call, 1));
}

// Puts these sizes in the place of the axes from `first` to `last`.
static Value *regroup(Pass *pass, Value *x, size_t first, size_t last, const Value *inner) {
    Value *sizes = script_list(pass, NULL, 0);
    for (size_t axis = 0; axis < x->rank; axis++) {
        for (size_t k = 0; axis == first && k < inner->count; k++)
            script_append(pass, sizes, inner->items[k]);
        if (axis < first || axis > last)
            script_append(pass, sizes, tensor_size(pass, x, axis));
    }
    return tensor_reshape(pass, x, sizes);
}

static Value *flatten(const Call *call) {
    Value *x = tensor_at(call, 0);
    return regroup(call->pass, x, axis_at(call, 1, 0, x->rank), axis_at(call, 2, -1, x->rank),
                   TUPLE(call->pass, script_number(call->pass, -1, true)));
}

static Value *unflatten(const Call *call) {
    Value *x = tensor_at(call, 0);
    return regroup(call->pass, x, axis_at(call, 1, 0, x->rank), axis_at(call, 1, 0, x->rank), list_at(call, 2));
}

Value *tensor_squeeze(Pass *pass, Value *x, size_t axis) {
    Value *view = view_of(pass, x, APPLY(pass, "Squeeze", x->tensor, list_of_one(pass, (int64_t)axis)));
    shape_remove(view, axis);
    return view;
}

// A size that varies is taken not to be 1, unless that axis alone is named, and is the steps that a window leaves or
// one of four axes.
static Value *squeeze(const Call *call) {
    Value *x = tensor_at(call, 0);
    unsigned axes = x->rank ? axes_at(call, 1, x->rank) : 0;
    for (size_t axis = x->rank; axis-- > 0;) {
        Size size = x->shape[axis];
        bool is_meant =
            axes == 1U << axis && axis && size.factor != 0 && (size.is_opaque || size.offset < 0 || x->rank > 3);
        if (is_meant)
            size_match(call->pass, (Size){size.offset, size.factor, size.unknowns}, size_of(1));
        if (axes >> axis & 1 && size_is(x->shape[axis], 1))
            x = tensor_squeeze(call->pass, x, axis);
    }
    return x;
}

Value *tensor_unsqueeze(Pass *pass, Value *x, size_t axis) {
    Value *view = view_of(pass, x, APPLY(pass, "Unsqueeze", x->tensor, list_of_one(pass, (int64_t)axis)));
    shape_insert(pass, view, axis, size_of(1));
    return view;
}

static Value *unsqueeze(const Call *call) {
    Value *x = tensor_at(call, 0);
    return tensor_unsqueeze(call->pass, x, axis_at(call, 1, 0, x->rank + 1));
}

Value *tensor_permute(Pass *pass, Value *x, const int64_t *order) {
    OnnxNode *node = NODE(pass, "Transpose", x->tensor);
    onnx_set_ints(node, "perm", order, x->rank);
    Value *view = view_of(pass, x, onnx_output(node, 0));
    for (size_t axis = 0; axis < x->rank; axis++)
        view->shape[axis] = x->shape[order[axis]];
    return view;
}

Value *tensor_transpose(Pass *pass, Value *x, size_t a, size_t b) {
    int64_t order[MAX_RANK] = {0};
    for (size_t axis = 0; axis < MAX_RANK; axis++)
        order[axis] = (int64_t)(axis == a ? b : axis == b ? a : axis);
    if (a == b)
        return x;
    if (x->rank != 2)
        return tensor_permute(pass, x, order);
    if (!x->transposed || x->transposed->last_write != x->last_write)
        x->transposed = tensor_permute(pass, x, order);
    return x->transposed;
}

static Value *transpose(const Call *call) {
    Value *x = tensor_at(call, 0);
    if (call->count == 1 && x->rank < 2)
        return x;
    if (call->variant && x->rank > 2)
        return unsupported(call, "on more than two axes");
    return tensor_transpose(call->pass, x, axis_at(call, 1, -2, x->rank), axis_at(call, 2, -1, x->rank));
}

static Value *permute(const Call *call) {
    Value *x = tensor_at(call, 0), *axes = list_at(call, 1);
    int64_t order[MAX_RANK] = {0};
    if (axes->count != x->rank)
        script_stop(call->pass, "orders %zu axes of a tensor that has %zu", axes->count, x->rank);
    for (size_t axis = 0; axis < x->rank; axis++)
        order[axis] = (int64_t)as_axis(call->pass, as_whole(call->pass, axes->items[axis]), x->rank);
    return tensor_permute(call->pass, x, order);
}

static Value *with_rank(Pass *pass, Value *x, size_t wanted) {
    if (wanted < x->rank)
        script_stop(pass, "gives %zu sizes for a tensor that has %zu axes", wanted, x->rank);
    while (x->rank < wanted)
        x = tensor_unsqueeze(pass, x, 0);
    return x;
}

Value *tensor_expand(Pass *pass, Value *x, Value *sizes) {
    x = with_rank(pass, x, sizes->count);
    Value *wanted = script_list(pass, NULL, 0);
    for (size_t k = 0; k < sizes->count; k++)
        script_append(pass, wanted,
                      size_is(sizes->items[k]->number, -1) ? script_number(pass, 1, true) : sizes->items[k]);
    Value *view = view_of(pass, x, APPLY(pass, "Expand", x->tensor, list_tensor(pass, wanted)));
    for (size_t axis = 0; axis < x->rank; axis++)
        view->shape[axis] = size_is(x->shape[axis], 1) ? wanted->items[axis]->number : x->shape[axis];
    return view;
}

static Value *expand(const Call *call) {
    return tensor_expand(call->pass, tensor_at(call, 0), sizes_at(call, 1));
}

static Value *repeat(const Call *call) {
    Value *times = list_at(call, 1), *x = with_rank(call->pass, tensor_at(call, 0), times->count);
    Value *result = tensor_like(call->pass, x, APPLY(call->pass, "Tile", x->tensor, list_tensor(call->pass, times)));
    for (size_t axis = 0; axis < x->rank; axis++)
        result->shape[axis] = size_multiply(x->shape[axis], times->items[axis]->number);
    return result;
}

Value *tensor_concatenate(Pass *pass, const Value *parts, size_t axis) {
    const char **names = (const char **)script_allocate(pass, parts->count, sizeof(char *));
    Value *joined = tensor_like(pass, as_tensor(pass, parts->items[0]), NULL);
    joined->shape[axis] = size_of(0);
    for (size_t k = 0; k < parts->count; k++) {
        const Value *part = as_tensor(pass, parts->items[k]);
        if (part->rank != joined->rank)
            script_stop(pass, "joins a tensor of %zu axes to one of %zu", part->rank, joined->rank);
        for (size_t other = 0; other < part->rank; other++)
            if (other != axis)
                size_match(pass, part->shape[other], joined->shape[other]);
        names[k] = part->tensor;
        joined->shape[axis] = size_add(joined->shape[axis], part->shape[axis]);
        joined->inputs |= part->inputs;
        joined->is_whole = joined->is_whole && part->is_whole;
    }
    joined->tensor = onnx_with_int(node_add(pass, "Concat", 1, names, parts->count), "axis", (int64_t)axis);
    return joined;
}

static Value *concatenate(const Call *call) {
    Pass *pass = call->pass;
    const Value *given = list_at(call, 0);
    Value *parts = script_list(pass, NULL, 0);
    for (size_t k = 0; k < given->count; k++) {
        Value *part = as_tensor(pass, given->items[k]);
        if (call->variant)
            script_append(pass, parts, tensor_unsqueeze(pass, part, axis_at(call, 1, 0, part->rank + 1)));
        else if (!size_is(shape_span(part, 0, part->rank), 0))
            script_append(pass, parts, part);
    }
    if (!parts->count)
        script_stop(pass, "joins no tensors");
    size_t axes = parts->items[0]->rank;
    return tensor_concatenate(pass, parts, axis_at(call, 1, string_equal(call->name, "hstack") && axes > 1, axes));
}

// The amounts come in pairs, from the last axis back.
static Value *pad(const Call *call) {
    Pass *pass = call->pass;
    const Value *x = tensor_at(call, 0), *amounts = list_at(call, 1), *mode = argument_at(call, 2);
    int64_t pads[2 * MAX_RANK] = {0};
    Value *padded = tensor_like(pass, x, NULL);
    for (size_t k = 0; k < amounts->count; k++) {
        size_t axis = as_axis(pass, -1 - (int64_t)k / 2, x->rank);
        pads[k % 2 * x->rank + axis] = as_whole(pass, amounts->items[k]);
        padded->shape[axis] = size_add(padded->shape[axis], amounts->items[k]->number);
    }
    const char *kind = call->variant ? call->variant : mode->kind == VALUE_TEXT ? mode->text : "constant";
    const Value *fill =
        as_tensor(pass, script_number(pass, number_at(call, mode->kind == VALUE_TEXT ? 3 : 2, 0), false));
    OnnxNode *node = NODE(pass, "Pad", x->tensor, onnx_add_ints(pass->graph, pads, 2 * x->rank), fill->tensor);
    onnx_set_text(node, "mode", string_equal(kind, "replicate") ? "edge" : kind);
    padded->tensor = onnx_output(node, 0);
    return padded;
}

const Operator script_shape_operators[] = {
    {"size shape", size},
    {"len", size, "first"},
    {"dim", rank},
    {"numel", count},
    {"dtype", type_of},
    {"is_floating_point", is_float},
    {"is_cuda is_nested is_quantized is_sparse requires_grad is_grad_enabled is_autocast_enabled layout", fixed_number,
     "0"},
    {"is_scripting is_contiguous", fixed_number, "1"},
    {"device", fixed_text, "cpu"},
    {"str", fixed_text, "a value"},
    {"__is__", is_same},
    {"__isnot__", is_same, "not"},
    {"requires_grad_ contiguous detach cpu cuda data alias lift_fresh resolve_conj resolve_neg "
     "quantize_per_tensor dequantize",
     same},
    {"dropout feature_dropout alpha_dropout feature_alpha_dropout", dropout},
    {"clone", copy},
    {"to type_as", convert},
    {"view reshape view_as reshape_as _unsafe_view", reshape},
    {"flatten", flatten},
    {"unflatten", unflatten},
    {"squeeze", squeeze},
    {"unsqueeze", unsqueeze},
    {"transpose swapaxes swapdims mT", transpose},
    {"t numpy_T", transpose, "matrix"},
    {"permute", permute},
    {"expand expand_as broadcast_to", expand},
    {"repeat tile", repeat},
    {"cat concat concatenate hstack", concatenate},
    {"stack", concatenate, "new axis"},
    {"pad constant_pad_nd", pad},
    {"reflection_pad1d", pad, "reflect"},
    {0},
};
