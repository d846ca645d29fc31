// Operators that pick, repeat or pad positions along an axis.
#include "formats/onnx/onnx.h"

#define UNEVEN_LISTS "its lists do not match its input's axes; export the model again"

bool onnx_gather(Walk *walk) {
    const Value *in = &walk->in[0], *picks = &walk->in[1];
    Value *out = &walk->out[0];
    if (picks->kind != VALUE_CONSTANT)
        return onnx_embedding(walk);
    size_t axis, *indices = arena_allocate(&walk->arena, picks->count, sizeof(size_t), walk->error);
    if (!indices || !onnx_axis(walk, onnx_int(walk, "axis", 0), in->rank, &axis))
        return false;
    if (in->rank - 1 + picks->rank > MAX_RANK)
        return FAIL(walk->error, TOO_MANY_AXES);
    for (size_t k = 0; k < picks->count; k++) {
        int64_t index = value_int(picks, k);
        indices[k] = (size_t)(index < 0 ? index + (int64_t)in->shape[axis] : index);
        if (indices[k] >= in->shape[axis])
            return FAIL(walk->error, "picks position %lld, which an input may lack; export the model with fixed sizes",
                        (long long)index);
    }
    if (!value_take(walk, in, axis, indices, picks->count, out))
        return false;
    out->rank = axis;
    for (size_t k = 0; k < picks->rank; k++)
        out->shape[out->rank++] = picks->shape[k];
    for (size_t k = axis + 1; k < in->rank; k++)
        out->shape[out->rank++] = in->shape[k];
    return picks->count || walk_allocate(walk, out);
}

// A bound past the trial length would cut longer inputs, and the labels would not show it.
static bool cuts_longer_inputs(const Walk *walk, const Value *value, size_t axis, int64_t bound) {
    if (!walk->any_length || value->kind != VALUE_DATA || !value->count || value->shape[axis] < 2)
        return false;
    size_t reach = (size_t)llabs(bound), next = value_span(value, axis + 1, value->rank);
    Label first = onnx_label(value->elements[0]), second = onnx_label(value->elements[next]);
    bool cuts = first.step != second.step && first.feature == second.feature && reach > value->shape[axis] + 1 &&
                reach < MAX_STEPS;
    walk->graph->least_steps = cuts ? MAX(walk->graph->least_steps, reach) : walk->graph->least_steps;
    return cuts;
}

static bool slice_axis(Walk *walk, Value *value, size_t axis, int64_t start, int64_t end, int64_t step) {
    // Two trial lengths cannot show where a stride ends, if that is counted from the back.
    bool strides_to_end = walk->any_length && llabs(step) > 1 && end < 0 && end > -MAX_STEPS &&
                          value->kind == VALUE_DATA && value_varies(value, axis) & VARIES_STEP;
    if (!step || strides_to_end || cuts_longer_inputs(walk, value, axis, start) ||
        cuts_longer_inputs(walk, value, axis, end))
        return FAIL(walk->error, "keeps steps that depend on the length; export the model with a fixed length");
    int64_t size = (int64_t)value->shape[axis], back = step < 0;
    start += start < 0 ? size : 0;
    end += end < 0 ? size : 0;
    start = CLAMP(start, 0, size - back);
    end = CLAMP(end, -back, size - back);
    size_t distance = (size_t)MAX(back ? start - end : end - start, 0);
    return value_slice(walk, value, axis, start, step, size ? divide_up(distance, (size_t)llabs(step)) : 0, value);
}

bool onnx_slice(Walk *walk) {
    IntList starts, ends, axes, steps;
    if (!onnx_ints(walk, "starts", 1, &starts) || !onnx_ints(walk, "ends", 2, &ends) ||
        !onnx_ints(walk, "axes", 3, &axes) || !onnx_ints(walk, NULL, 4, &steps))
        return false;
    if (ends.count != starts.count || (axes.count && axes.count != starts.count) ||
        (steps.count && steps.count != starts.count))
        return FAIL(walk->error, UNEVEN_LISTS);
    Value *out = &walk->out[0];
    *out = walk->in[0];
    for (size_t k = 0, axis; k < starts.count; k++)
        if (!onnx_axis(walk, axes.count ? axes.items[k] : (int64_t)k, out->rank, &axis) ||
            !slice_axis(walk, out, axis, starts.items[k], ends.items[k], steps.count ? steps.items[k] : 1))
            return false;
    return true;
}

bool onnx_split(Walk *walk) {
    const Value *in = &walk->in[0], *sizes = &walk->in[1];
    const Onnx__Attribute *listed = onnx_attribute(walk->node, "split");
    size_t axis, parts = walk->node->n_outputs, first = 0;
    if (!onnx_axis(walk, onnx_int(walk, "axis", 0), in->rank, &axis))
        return false;
    if (listed ? listed->n_wholes != parts : sizes->elements && sizes->count != parts)
        return FAIL(walk->error, UNEVEN_LISTS);
    for (size_t k = 0; k < parts; k++) {
        size_t left = in->shape[axis] - first;
        size_t size = listed            ? (size_t)listed->wholes[k]
                      : sizes->elements ? (size_t)value_int(sizes, k)
                                        : MIN(divide_up(in->shape[axis], parts), left);
        if (size > left || (k + 1 == parts && size != left))
            return FAIL(walk->error, "its parts do not add up to its input; export the model with fixed sizes");
        if (!value_slice(walk, in, axis, (int64_t)first, 1, size, &walk->out[k]))
            return false;
        first += size;
    }
    return true;
}

bool onnx_tile(Walk *walk) {
    Value *out = &walk->out[0], repeats;
    *out = walk->in[0];
    if (!onnx_listed_shape(walk, 1, &repeats))
        return false;
    if (repeats.rank != out->rank)
        return FAIL(walk->error, UNEVEN_LISTS);
    for (size_t axis = 0; axis < out->rank; axis++) {
        size_t size = out->shape[axis], count = size_product(size, repeats.shape[axis]);
        if (count == size)
            continue;
        size_t *indices = arena_allocate(&walk->arena, count, sizeof(size_t), walk->error);
        for (size_t k = 0; indices && k < count; k++)
            indices[k] = k % size;
        if (!indices || !value_take(walk, out, axis, indices, count, out))
            return false;
    }
    return true;
}

// Pads with copies of the axis's own positions.
static bool pad_with_copies(Walk *walk, const char *mode, size_t axis, int64_t before, size_t count, Value *value) {
    int64_t size = (int64_t)value->shape[axis];
    size_t *indices = arena_allocate(&walk->arena, count, sizeof(size_t), walk->error);
    for (size_t k = 0; indices && k < count; k++) {
        int64_t at = (int64_t)k - before;
        at = string_equal(mode, "edge")      ? CLAMP(at, 0, size - 1)
             : string_equal(mode, "reflect") ? size - 1 - llabs(size - 1 - llabs(at))
             : string_equal(mode, "wrap")    ? at + size * ((at < 0) - (at >= size))
                                             : -1;
        if (at < 0 || at >= size) {
            walk->graph->least_steps = MAX(walk->graph->least_steps, MIN(count, MAX_STEPS));
            return FAIL(walk->error, "its mode '%.60s' cannot pad so few values; export the model with a fixed length",
                        mode);
        }
        indices[k] = (size_t)at;
    }
    return indices && value_take(walk, value, axis, indices, count, value);
}

bool onnx_pad(Walk *walk) {
    Value *out = &walk->out[0];
    *out = walk->in[0];
    IntList pads, axes;
    if (!onnx_ints(walk, "pads", 1, &pads) || !onnx_ints(walk, NULL, 3, &axes))
        return false;
    size_t count = axes.count ? axes.count : out->rank;
    if (pads.count != 2 * count)
        return FAIL(walk->error, UNEVEN_LISTS);
    const char *mode = onnx_text(walk, "mode", "constant");
    bool copies = !string_equal(mode, "constant");
    bool with_zeros = onnx_float(walk, "value", 0) == 0 && value_is_all(&walk->in[2], 0);
    for (size_t k = 0, axis; k < count; k++) {
        int64_t before = pads.items[k], after = pads.items[count + k];
        if (!copies && !with_zeros && (before > 0 || after > 0))
            return FAIL(walk->error, "pads with a number other than zero; export the model with zero padding");
        if (!onnx_axis(walk, axes.count ? axes.items[k] : (int64_t)k, out->rank, &axis))
            return false;
        size_t size = out->shape[axis] + (size_t)(before + after);
        if (!(copies && (before || after) ? pad_with_copies(walk, mode, axis, before, size, out)
                                          : value_slice(walk, out, axis, -before, 1, size, out)))
            return false;
    }
    return true;
}

bool onnx_reverse_sequence(Walk *walk) {
    const Value *in = &walk->in[0];
    size_t axis;
    if (!onnx_axis(walk, onnx_int(walk, "time_axis", 0), in->rank, &axis))
        return false;
    if (!value_is_all(&walk->in[1], (double)in->shape[axis]))
        return FAIL(walk->error, "reverses only some of the steps; export the model without sequence lengths");
    return value_slice(walk, in, axis, (int64_t)in->shape[axis] - 1, -1, in->shape[axis], &walk->out[0]);
}
