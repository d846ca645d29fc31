// Operators that take a part of a tensor.
#include "formats/torchscript/script.h"

#include <math.h>

static Value *as_run(Value *view, const Value *x, size_t axis, int64_t begin, int64_t end) {
    view->part = (Part){!x->base, axis, begin, end};
    return view;
}

// Where an end of a slice lies. One that is counted from the front is taken to be inside an axis that varies.
static Size position(Size index, Size size) {
    if (index.unknowns)
        return index;
    Size at = index.offset < 0 ? size_add(size, index) : index.offset >= INT32_MAX ? size : index;
    return size.unknowns ? at : size_of(fmax(0, fmin(at.offset, size.offset)));
}

static Value *slice_by(Pass *pass, Value *x, size_t axis, Value *begin, Value *end, int64_t stride) {
    Size size = x->shape[axis];
    if (size_is(begin->number, 0) && !end->number.unknowns && end->number.offset >= INT32_MAX && stride == 1)
        return x;
    if (stride < 1)
        script_stop(pass, "has a step of %lld", (long long)stride);
    Value *view = view_of(pass, x,
                          APPLY(pass, "Slice", x->tensor, list_tensor(pass, begin), list_tensor(pass, end),
                                list_of_one(pass, (int64_t)axis), list_of_one(pass, stride)));
    Size span = size_add(position(end->number, size), size_multiply(position(begin->number, size), size_of(-1)));
    view->shape[axis] = !span.unknowns ? size_of(ceil(fmax(span.offset, 0) / (double)stride))
                        : stride == 1  ? span
                                       : size_opaque(span, span);
    if (stride > 1 || begin->number.unknowns || end->number.unknowns)
        return view;
    return as_run(view, x, axis, as_whole(pass, begin), end->number.offset >= INT32_MAX ? 0 : as_whole(pass, end));
}

Value *tensor_slice(Pass *pass, Value *x, size_t axis, int64_t begin, int64_t end) {
    return slice_by(pass, x, axis, script_number(pass, (double)begin, true), script_number(pass, (double)end, true), 1);
}

static Value *number_or(const Call *call, size_t index, double otherwise) {
    Value *given = argument_at(call, index);
    return given->kind == VALUE_NONE ? script_number(call->pass, otherwise, true) : given;
}

static Value *slice(const Call *call) {
    Value *x = tensor_at(call, 0);
    return slice_by(call->pass, x, axis_at(call, 1, 0, x->rank), number_or(call, 2, 0), number_or(call, 3, INT32_MAX),
                    whole_at(call, 4, 1));
}

static Value *narrow(const Call *call) {
    Value *x = tensor_at(call, 0);
    int64_t begin = whole_at(call, 2, 0), end = begin + whole_at(call, 3, 0);
    return tensor_slice(call->pass, x, axis_at(call, 1, 0, x->rank), begin, begin < 0 && !end ? INT32_MAX : end);
}

static Value *gather_along(Pass *pass, Value *x, size_t axis, const Value *indices) {
    Value *taken =
        view_of(pass, x, onnx_with_int(NODE(pass, "Gather", x->tensor, indices->tensor), "axis", (int64_t)axis));
    shape_remove(taken, axis);
    for (size_t k = 0; k < indices->rank; k++)
        shape_insert(pass, taken, axis + k, indices->shape[k]);
    taken->inputs |= indices->inputs;
    return taken;
}

// A traced loop selects each step by its number, which shows how many there are.
static Value *select_at(Pass *pass, Value *x, size_t axis, Value *index) {
    Value *view = gather_along(pass, x, axis, as_tensor(pass, index));
    if (index->kind != VALUE_NUMBER || index->number.unknowns)
        return view;
    int64_t at = as_whole(pass, index);
    size_t unknown = size_unknown(x->shape[axis]);
    if (!x->shape[axis].unknowns && !((double)at < x->shape[axis].offset && (double)at >= -x->shape[axis].offset))
        script_stop(pass, "takes item %lld of %g", (long long)at, x->shape[axis].offset);
    if (unknown != NOT_FOUND && at >= 0 && x->shape[axis].offset == 0 && x->shape[axis].factor == 1) {
        pass->selects[unknown]++;
        pass->highest_selected[unknown] = MAX(pass->highest_selected[unknown], (size_t)at);
    }
    return as_run(view, x, axis, at, at + 1);
}

static Value *select_one(const Call *call) {
    Value *x = argument_at(call, 0);
    if (x->kind == VALUE_BATCH_SIZES) // the first is that of the whole batch
        return tensor_size(call->pass, x->items[0], 1);
    x = tensor_at(call, 0);
    return select_at(call->pass, x, axis_at(call, 1, 0, x->rank), argument_at(call, 2));
}

static Value *index_select(const Call *call) {
    if (argument_at(call, 2)->kind == VALUE_ORDER)
        return argument_at(call, 0);
    Value *x = tensor_at(call, 0);
    learn_whole(call->pass, tensor_at(call, 2));
    return gather_along(call->pass, x, axis_at(call, 1, 0, x->rank), tensor_at(call, 2));
}

static Value *gather(const Call *call) {
    const Value *x = tensor_at(call, 0), *indices = tensor_at(call, 2);
    if (indices->rank != x->rank)
        script_stop(call->pass, "has indices of %zu axes for a tensor of %zu", indices->rank, x->rank);
    learn_whole(call->pass, indices);
    Value *taken = tensor_like(call->pass, indices,
                               onnx_with_int(NODE(call->pass, "GatherElements", x->tensor, indices->tensor), "axis",
                                             (int64_t)axis_at(call, 1, 0, x->rank)));
    taken->is_whole = x->is_whole;
    taken->inputs |= x->inputs;
    return taken;
}

// x[rows, steps], as one index into the first two axes joined.
static Value *index_by_pair(Pass *pass, Value *x, Value *rows, Value *steps) {
    Value *sizes = tensor_sizes(pass, x), *joined = TUPLE(pass, script_number(pass, -1, true));
    for (size_t axis = 2; axis < x->rank; axis++)
        script_append(pass, joined, sizes->items[axis]);
    if (rows->rank != steps->rank)
        script_stop(pass, "has indices of %zu axes and of %zu", rows->rank, steps->rank);
    Value *indices = tensor_binary(pass, "Add", steps, tensor_binary(pass, "Mul", rows, sizes->items[1]));
    return gather_along(pass, tensor_reshape(pass, x, joined), 0, indices);
}

static Value *index_by(const Call *call) {
    const Value *indices = list_at(call, 1);
    size_t axis = 0, given = 0;
    for (size_t k = 0; k < indices->count; k++) {
        if (indices->items[k]->kind == VALUE_TENSOR)
            learn_whole(call->pass, indices->items[k]);
        axis = indices->items[k]->kind == VALUE_NONE ? axis : k;
        given += indices->items[k]->kind != VALUE_NONE;
    }
    if (given == 1 && indices->items[axis]->kind == VALUE_ORDER)
        return argument_at(call, 0);
    Value *x = tensor_at(call, 0);
    as_axis(call->pass, (int64_t)axis, x->rank);
    if (given == 1)
        return gather_along(call->pass, x, axis, as_tensor(call->pass, indices->items[axis]));
    return given == 2 && axis == 1 ? index_by_pair(call->pass, x, as_tensor(call->pass, indices->items[0]),
                                                   as_tensor(call->pass, indices->items[1]))
                                   : unsupported(call, "by these indices");
}

// A trace unpacks the parts at once, which gives their number.
static int64_t size_to_part(Pass *pass, Size size, int64_t each) {
    if (size.unknowns && pass->targets)
        size_match(pass, size, size_of((double)pass->targets * (double)each));
    return as_whole(pass, &(Value){VALUE_NUMBER, .number = size});
}

static Value *unbind(const Call *call) {
    Value *x = tensor_at(call, 0), *parts = script_list(call->pass, NULL, 0);
    size_t axis = axis_at(call, 1, 0, x->rank);
    for (int64_t k = 0, count = size_to_part(call->pass, x->shape[axis], 1); k < count; k++)
        script_append(call->pass, parts, select_at(call->pass, x, axis, script_number(call->pass, (double)k, true)));
    return parts;
}

static Value *split(const Call *call) {
    Pass *pass = call->pass;
    Value *x = tensor_at(call, 0), *parts = script_list(pass, NULL, 0), *sizes = argument_at(call, 1);
    size_t axis = axis_at(call, 2, 0, x->rank);
    int64_t begin = 0;
    if (sizes->kind == VALUE_LIST) {
        for (size_t k = 0; k < sizes->count; begin += as_whole(pass, sizes->items[k++]))
            script_append(pass, parts, tensor_slice(pass, x, axis, begin, begin + as_whole(pass, sizes->items[k])));
        size_match(pass, x->shape[axis], size_of((double)begin));
        return parts;
    }
    if (call->variant && sizes->number.unknowns)
        size_to_part(pass, sizes->number, 1);
    enum { MANY_CHUNKS = 4 }; // so many of an axis that varies are its steps
    if (call->variant && x->shape[axis].unknowns && as_whole(pass, sizes) >= MANY_CHUNKS && !pass->inputs->example.rank)
        size_match(pass, x->shape[axis], sizes->number);
    int64_t each = MAX(as_whole(pass, sizes), 1), size = size_to_part(pass, x->shape[axis], call->variant ? 1 : each);
    each = call->variant ? (size + each - 1) / each : each;
    for (; begin < size; begin += each)
        script_append(pass, parts, tensor_slice(pass, x, axis, begin, begin + each));
    return parts;
}

static Value *flip(const Call *call) {
    Pass *pass = call->pass;
    Value *x = tensor_at(call, 0);
    unsigned axes = axes_at(call, 1, x->rank);
    for (size_t axis = 0; axis < x->rank; axis++)
        if (axes >> axis & 1)
            x = tensor_like(pass, x,
                            APPLY(pass, "Slice", x->tensor, list_of_one(pass, -1), list_of_one(pass, INT32_MIN),
                                  list_of_one(pass, (int64_t)axis), list_of_one(pass, -1)));
    return x;
}

// Only what sorts a batch by its lengths, to pack it, and what undoes that.
static Value *sort(const Call *call) {
    Value *x = argument_at(call, 0), *order = x;
    if (x->kind != VALUE_ORDER) {
        if (tensor_at(call, 0)->rank != 1 || !x->inputs)
            return unsupported(call, "of anything but a batch's lengths");
        order = TUPLE(call->pass, tensor_like(call->pass, x, x->tensor));
        order->kind = VALUE_ORDER;
    }
    return call->variant ? order : TUPLE(call->pass, x, order);
}

static Value *scatter(const Call *call) {
    return argument_at(call, 2)->kind == VALUE_ORDER ? argument_at(call, 2) : unsupported(call, "");
}

const Operator script_index_operators[] = {
    {"slice", slice},
    {"narrow", narrow},
    {"select", select_one},
    {"index_select", index_select},
    {"gather", gather},
    {"index", index_by},
    {"unbind", unbind},
    {"split split_with_sizes unsafe_split", split},
    {"chunk unsafe_chunk", split, "count"},
    {"flip", flip},
    {"sort", sort},
    {"argsort", sort, "order"},
    {"scatter", scatter},
    {0},
};
