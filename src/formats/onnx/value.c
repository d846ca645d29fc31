// Tensors of constants or labels, the few ways to rearrange them, and the limits on doing so.
#include "formats/onnx/onnx.h"

#include <math.h>
#include <string.h>

static bool too_large(size_t limit, const char *verb, Error *error) {
    return FAIL_PAST_LIMIT(
        error,
        "is larger than rnnscope follows, since the graph %s more than %s elements, the limit; export the model with a "
        "batch of 1 and a length that varies",
        verb, with_commas(limit).text);
}

void *arena_allocate(Arena *arena, size_t count, size_t size, Error *error) {
    size_t elements = size_product(count, size) / sizeof(Element) + 1;
    if (elements > arena->room) {
        too_large(MAX_ONNX_ELEMENTS, "makes", error);
        return NULL;
    }
    void *block = allocate_checked(elements, sizeof(Element), error);
    if (block) {
        arena->room -= elements;
        APPEND(arena->blocks, arena->count, block);
    }
    return block;
}

void arena_rewind(Arena *arena, Arena mark) {
    while (arena->count > mark.count)
        free(arena->blocks[--arena->count]);
    arena->room = mark.room;
}

void arena_free(Arena *arena) {
    for (size_t k = 0; k < arena->count; k++)
        free(arena->blocks[k]);
    free(arena->blocks);
}

size_t value_span(const Value *value, size_t begin, size_t end) {
    size_t span = 1;
    for (size_t axis = begin; axis < MIN(end, value->rank); axis++)
        span = size_product(span, value->shape[axis]);
    return span;
}

// An empty tensor is charged as if it were not, since loops still run over its other axes.
static size_t extent(const Value *value) {
    size_t size = 1;
    for (size_t axis = 0; axis < value->rank; axis++)
        size = size_product(size, MAX(value->shape[axis], 1));
    return size;
}

bool value_allocate(Value *value, Arena *arena, Error *error) {
    value->count = value_span(value, 0, value->rank);
    value->elements = arena_allocate(arena, extent(value), sizeof(Element), error);
    return value->elements != NULL;
}

bool walk_count_work(Walk *walk, size_t work) {
    if (work > walk->graph->work)
        return too_large(MAX_ONNX_VISITS, "visits", walk->error);
    walk->graph->work -= work;
    return true;
}

bool walk_visit(Walk *walk, const Value *value) {
    return walk_count_work(walk, extent(value));
}

bool walk_allocate(Walk *walk, Value *value) {

    return value_allocate(value, &walk->arena, walk->error) && walk_visit(walk, value);
}

bool value_is_all(const Value *value, double number) {
    for (size_t k = 0; k < value->count; k++)
        if (value->kind == VALUE_DATA || value->elements[k].number != number)
            return false;
    return true;
}

bool value_is_input(const Value *value) {
    bool is_input = value->kind == VALUE_DATA;
    for (size_t k = 0; is_input && k < value->count; k++)
        is_input = onnx_label(value->elements[k]).stage == STAGE_INPUT;
    return is_input;
}

bool value_is_scalar(const Value *value) {
    return value->kind == VALUE_CONSTANT && value->count > 0 && value_is_all(value, value->elements[0].number);
}

int64_t value_int(const Value *value, size_t index) {
    return (int64_t)fmax(-0x1p40, fmin(value->elements[index].number, 0x1p40));
}

bool value_take(Walk *walk, const Value *in, size_t axis, const size_t *indices, size_t count, Value *out) {
    Value result = *in;
    result.shape[axis] = count;
    if (!walk_allocate(walk, &result))
        return false;
    size_t outer = value_span(in, 0, axis), inner = value_span(in, axis + 1, in->rank);
    for (size_t o = 0; o < outer; o++)
        for (size_t k = 0; k < count; k++)
            if (indices[k] != NOT_FOUND)
                memcpy(result.elements + (o * count + k) * inner,
                       in->elements + (o * in->shape[axis] + indices[k]) * inner, inner * sizeof(Element));
    *out = result;
    return true;
}

bool value_slice(Walk *walk, const Value *in, size_t axis, int64_t first, int64_t stride, size_t count, Value *out) {
    if (first == 0 && count == in->shape[axis] && (stride == 1 || count == 1)) {
        *out = *in;
        return true;
    }
    size_t *indices = arena_allocate(&walk->arena, count, sizeof(size_t), walk->error);
    for (size_t k = 0; indices && k < count; k++, first += stride)
        indices[k] = first >= 0 && (size_t)first < in->shape[axis] ? (size_t)first : NOT_FOUND;
    return indices && value_take(walk, in, axis, indices, count, out);
}

bool value_concat(Walk *walk, const Value *parts, size_t count, size_t axis, Value *out) {
    Value result = parts[0];
    result.shape[axis] = 0;
    for (const Value *part = parts; part < parts + count; part++) {
        bool fits = part->elements && part->rank == result.rank;
        for (size_t k = 0; fits && k < result.rank; k++)
            fits = k == axis || part->shape[k] == result.shape[k];
        if (!fits)
            return FAIL(walk->error, "joins tensors whose shapes do not fit; export the model again");
        result.shape[axis] += part->shape[axis];
        result.kind = MAX(result.kind, part->kind);
    }
    if (!walk_allocate(walk, &result) || !walk_count_work(walk, size_product(count, value_span(&result, 0, axis))))
        return false;
    for (const Value *part = parts; part < parts + count; part++)
        if (part->kind != result.kind && (part->kind == VALUE_STATE || !value_is_all(part, 0)))
            return FAIL(walk->error, "joins the data to a constant or a second input; " EXPORT_WITHOUT);
    Element *to = result.elements;
    for (size_t o = 0; o < value_span(&result, 0, axis); o++) {
        for (const Value *part = parts; part < parts + count; part++) {
            size_t run = value_span(part, axis, part->rank);
            if (part->kind == result.kind)
                memcpy(to, part->elements + o * run, run * sizeof(Element));
            to += run;
        }
    }
    *out = result;
    return true;
}

bool value_expand(Walk *walk, const Value *in, const Value *other, Value *out) {
    Value result = *in;
    result.rank = MAX(in->rank, other->rank);
    for (size_t back = 1; back <= result.rank; back++)
        result.shape[result.rank - back] = back <= in->rank ? in->shape[in->rank - back] : 1;
    for (size_t back = 1; back <= other->rank; back++) {
        size_t axis = result.rank - back, size = other->shape[other->rank - back];
        if (size == 1 || size == result.shape[axis])
            continue;
        if (result.shape[axis] != 1)
            return FAIL(walk->error, "cannot broadcast a size of %zu to %zu; export the model with fixed sizes",
                        result.shape[axis], size);
        if (!value_slice(walk, &result, axis, 0, 0, size, &result))
            return false;
    }
    *out = result;
    return true;
}
