// Operators that keep every element and change its place or type.
#include "formats/onnx/onnx.h"

#include <math.h>

bool onnx_identity(Walk *walk) {
    walk->out[0] = walk->in[0];
    return true;
}

bool onnx_dropout(Walk *walk) {
    if (!value_is_all(&walk->in[2], 0))
        return FAIL(walk->error, "drops values at random; call model.eval() and export again");
    return onnx_identity(walk);
}

// Whether the stage is made from whole numbers by sums, maxima and whole multiples, whatever its type in the graph.
static bool is_whole(const Walk *walk, size_t index) {
    double factor, offset;
    for (;;) {
        const Layer *layer = &walk->stages[index].layer;
        size_t before = index;
        if (stage_back_scale(walk, &before, &factor, &offset) && factor == trunc(factor) && offset == trunc(offset))
            index = before;
        else if (layer->kind == LAYER_REDUCE && layer->reduction != REDUCE_MEAN)
            index = walk->stages[index].parent;
        else if (!stage_back_activation(walk, &index, ACTIVATION_RELU))
            break;
    }
    const Feed *feed = stage_origin(walk, index);
    return (feed && feed->is_whole) || stage_back_activation(walk, &index, ACTIVATION_STEP);
}

// Of numbers that are not whole already, only an input's can be cast: the data then gives whole ones, such as ids.
static bool cast_data(Walk *walk, ElementType type) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    if (!walk_visit(walk, in))
        return false;
    if (type == TYPE_BOOL)
        return onnx_apply_number(walk, "Equal", in, 0, out) && onnx_apply(walk, "Not", out, NULL, out);
    size_t stage = value_stage(in), indicator;
    double levels[2];
    if (stage_levels(walk, stage, &indicator, levels) && levels[0] + levels[1] == 1 && levels[0] * levels[1] == 0)
        return true;
    Feed *feed = stage_origin(walk, stage);
    if (feed)
        feed->needs_ids |= !feed->is_whole;
    return ((feed || in->whole || is_whole(walk, stage)) && element_size(type) >= sizeof(int32_t)) ||
           FAIL(walk->error, "rounds the data to whole numbers; " EXPORT_WITHOUT);
}

// Every float type is computed as float32.
bool onnx_cast(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    ElementType type = walk->in[1].whole ? TYPE_I64 : TYPE_F32;
    if (onnx_is(walk, "Cast") && !onnx_element_type(onnx_int(walk, "to", 0), &type))
        return FAIL(walk->error, "casts to a type that rnnscope does not read; export the model in float32");
    *out = *in;
    out->whole = !element_is_float(type);
    if (!out->whole || in->kind == VALUE_SETTING)
        return true;
    if (in->kind == VALUE_DATA)
        return cast_data(walk, type);
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0; k < in->count; k++)
        out->elements[k].number = type == TYPE_BOOL ? in->elements[k].number != 0 : trunc(in->elements[k].number);
    return true;
}

bool onnx_listed_shape(Walk *walk, size_t input, Value *shape) {
    const Value *list = &walk->in[input];
    if (list->count > MAX_RANK)
        return FAIL(walk->error, TOO_MANY_AXES);
    *shape = (Value){.rank = list->count};
    for (size_t axis = 0; axis < list->count; axis++)
        shape->shape[axis] = (size_t)value_int(list, axis);
    return true;
}

bool onnx_reshape(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    if (!onnx_listed_shape(walk, 1, out))
        return false;
    size_t open = NOT_FOUND;
    for (size_t axis = 0; axis < out->rank; axis++) {
        if (!out->shape[axis] && axis < in->rank && !onnx_int(walk, "allowzero", 0))
            out->shape[axis] = in->shape[axis];
        if (out->shape[axis] == (size_t)-1 && open == NOT_FOUND)
            out->shape[open = axis] = 1;
    }
    size_t known = value_span(out, 0, out->rank);
    if (open != NOT_FOUND && known)
        out->shape[open] = in->count / known;
    if (value_span(out, 0, out->rank) != in->count)
        return FAIL(walk->error, "its shape does not fit its input; export the model with fixed sizes");
    out->kind = in->kind;
    out->whole = in->whole;
    out->count = in->count;
    out->elements = in->elements;
    return in->count || walk_allocate(walk, out);
}

bool onnx_flatten(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    int64_t stated = onnx_int(walk, "axis", 1);
    size_t axis;
    if (!onnx_axis(walk, stated, in->rank + (stated >= 0), &axis))
        return false;
    *out = *in;
    out->rank = 2;
    out->shape[0] = value_span(in, 0, axis);
    out->shape[1] = value_span(in, axis, in->rank);
    return true;
}

bool onnx_squeeze(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    IntList axes;
    bool chosen[MAX_RANK] = {0};
    if (!onnx_ints(walk, "axes", 1, &axes) || !onnx_axes(walk, &axes, in->rank, chosen))
        return false;
    *out = *in;
    out->rank = 0;
    for (size_t axis = 0; axis < in->rank; axis++) {
        if (chosen[axis] && in->shape[axis] != 1)
            return FAIL(walk->error, "removes an axis of size %zu; export the model with fixed sizes", in->shape[axis]);
        if (axes.count ? !chosen[axis] : in->shape[axis] != 1)
            out->shape[out->rank++] = in->shape[axis];
    }
    return true;
}

bool onnx_unsqueeze(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    IntList axes;
    bool chosen[MAX_RANK] = {0};
    if (!onnx_ints(walk, "axes", 1, &axes))
        return false;
    *out = *in;
    out->rank += axes.count;
    if (out->rank > MAX_RANK)
        return FAIL(walk->error, TOO_MANY_AXES);
    if (!onnx_axes(walk, &axes, out->rank, chosen))
        return false;
    for (size_t axis = 0, from = 0; axis < out->rank; axis++)
        out->shape[axis] = chosen[axis] ? 1 : in->shape[from++];
    return true;
}

bool onnx_transpose(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    IntList order;
    bool chosen[MAX_RANK] = {0};
    if (!onnx_ints(walk, "perm", NOT_FOUND, &order) || !onnx_axes(walk, &order, in->rank, chosen))
        return false;
    if (order.count && order.count != in->rank)
        return FAIL(walk->error, "orders %zu axes of %zu; export the model again", order.count, in->rank);
    size_t from[MAX_RANK] = {0};
    for (size_t axis = 0; axis < in->rank; axis++)
        onnx_axis(walk, order.count ? order.items[axis] : -1 - (int64_t)axis, in->rank, &from[axis]);
    return value_transpose(walk, in, from, out);
}

bool onnx_concat(Walk *walk) {
    size_t axis;
    return onnx_axis(walk, onnx_int(walk, "axis", 0), walk->in[0].rank, &axis) &&
           value_concat(walk, walk->in, walk->node->n_inputs, axis, &walk->out[0]);
}

bool onnx_expand(Walk *walk) {
    Value shape;
    return onnx_listed_shape(walk, 1, &shape) && value_expand(walk, &walk->in[0], &shape, &walk->out[0]);
}
