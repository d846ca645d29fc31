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
    arena_rewind(arena, (Arena){0});
    free(arena->blocks);
}

size_t value_span(const Value *value, size_t begin, size_t end) {
    size_t span = 1;
    for (size_t axis = begin; axis < MIN(end, value->rank); axis++)
        span = size_product(span, value->shape[axis]);
    return span;
}

size_t value_place(const Value *value, size_t axis, size_t row, size_t k) {
    size_t inner = value_span(value, axis + 1, value->rank);
    return row / inner * value_span(value, axis, value->rank) + row % inner + k * inner;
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

size_t value_stage(const Value *value) {
    size_t stage = value->kind == VALUE_DATA && value->count ? value_label(value, 0).stage : STAGE_PADDING;
    for (size_t k = 1; stage && k < value->count; k++)
        stage = value_label(value, k).stage == stage ? stage : STAGE_PADDING;
    return stage;
}

unsigned value_varies(const Value *value, size_t axis) {
    if (!value->count || axis >= value->rank)
        return 0;
    Label a = value_label(value, 0);
    Label b = value_label(value, (value->shape[axis] - 1) * value_span(value, axis + 1, value->rank));
    return (a.stage != b.stage ? VARIES_STAGE : 0U) | (a.batch != b.batch ? VARIES_BATCH : 0U) |
           (a.step != b.step ? VARIES_STEP : 0U) | (a.feature != b.feature ? VARIES_FEATURE : 0U);
}

bool value_number(Walk *walk, double number, Value *out) {
    *out = (Value){.whole = number == trunc(number)};
    if (!walk_allocate(walk, out))
        return false;
    out->elements[0].number = number;
    return true;
}

Value value_as_table(const Value *value, size_t a, size_t b, size_t c) {
    Value table = *value;
    table.rank = 3;
    memcpy(table.shape, (size_t[]){a, b, c}, 3 * sizeof(size_t));
    return table;
}

bool value_transpose(Walk *walk, const Value *in, const size_t *order, Value *out) {
    Value result = *in;
    size_t strides[MAX_RANK] = {0}, index[MAX_RANK] = {0};
    for (size_t axis = 0; axis < in->rank; axis++) {
        result.shape[axis] = in->shape[order[axis]];
        strides[axis] = value_span(in, order[axis] + 1, in->rank);
    }
    if (!walk_allocate(walk, &result))
        return false;
    for (size_t k = 0, from = 0; k < result.count; k++) {
        result.elements[k] = in->elements[from];
        for (size_t axis = result.rank; axis-- > 0;) {
            from += strides[axis];
            if (++index[axis] < result.shape[axis])
                break;
            from -= strides[axis] * index[axis];
            index[axis] = 0;
        }
    }
    *out = result;
    return true;
}

bool value_swap(Walk *walk, const Value *in, Value *out) {
    size_t order[MAX_RANK] = {0};
    for (size_t axis = 0; axis < in->rank; axis++)
        order[axis] = in->rank < 2 || axis + 2 < in->rank ? axis : 2 * in->rank - 3 - axis;
    return value_transpose(walk, in, order, out);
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

void value_set_stage(Value *fresh, size_t stage) {
    for (size_t k = 0; k < fresh->count; k++) {
        Label label = value_label(fresh, k);
        label.stage = stage;
        fresh->elements[k] = onnx_element(label);
    }
}

bool value_relabel(Walk *walk, const Value *value, Stage stage, Value *out) {
    Value labels = *value;
    size_t index;
    if (!stage_add(walk, stage, &index) || !walk_allocate(walk, &labels))
        return false;
    memcpy(labels.elements, value->elements, value->count * sizeof(Element));
    value_set_stage(&labels, index);
    *out = labels;
    return true;
}

// Each input must get the same rows.
bool value_label_constant(Walk *walk, const Value *data, size_t axis, Value *part) {
    size_t batch_axis = NOT_FOUND;
    for (size_t k = 0; k < data->rank; k++)
        batch_axis = value_varies(data, k) & VARIES_BATCH ? k : batch_axis;
    if (!part->count || batch_axis == axis || (batch_axis == NOT_FOUND ? 1 : part->shape[batch_axis]) != walk->batch)
        return FAIL(walk->error, MIXED_BATCH);
    size_t width = value_span(part, axis, axis + 1), inner = value_span(part, axis + 1, part->rank);
    size_t stride = batch_axis == NOT_FOUND ? part->count : value_span(part, batch_axis + 1, part->rank);
    bool varies = false;
    for (size_t k = 0; k < part->count; k++)
        varies |= part->elements[k].number != part->elements[k / inner % width * inner].number;
    Stage stage;
    Value labels = *part;
    size_t steps = varies ? part->count / width / walk->batch : 1, index = walk->stage_count;
    float *kernel = stage_constant(walk, steps, width, &stage);
    size_t *seen = arena_allocate(&walk->arena, width * walk->batch, sizeof(size_t), walk->error);
    if (!kernel || !seen || !walk_allocate(walk, &labels))
        return false;
    for (size_t k = 0; k < part->count; k++) {
        Label label = {0, k / stride % walk->batch, 0, k / inner % width};
        label.step = seen[label.batch * width + label.feature]++ % steps;
        float *number = &kernel[label.step * width + label.feature];
        if (label.batch && *number != (float)part->elements[k].number)
            return FAIL(walk->error, MIXED_BATCH);
        *number = (float)part->elements[k].number;
        labels.elements[k] = onnx_element(label);
    }
    if (!stage_add(walk, stage, &index))
        return false;
    value_set_stage(&labels, index);
    labels.kind = VALUE_DATA;
    *part = labels;
    return true;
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
    const Value *data = parts;
    while (data->kind != result.kind)
        data++;
    size_t run = value_span(&result, axis, result.rank), outer = value_span(&result, 0, axis);
    for (size_t k = 0, offset = 0; k < count; k++) {
        Value part = parts[k];
        if (part.kind == VALUE_SETTING)
            return FAIL(walk->error, "joins an input of one number to others; " EXPORT_WITHOUT);
        if (part.kind != result.kind && !value_is_all(&part, 0) &&
            !value_label_constant(walk, data, onnx_feature_axis(data), &part))
            return false;
        size_t size = value_span(&part, axis, part.rank);
        for (size_t o = 0; part.kind == result.kind && o < outer; o++)
            memcpy(result.elements + o * run + offset, part.elements + o * size, size * sizeof(Element));
        offset += size;
    }
    if (result.kind == VALUE_DATA && walk->cell_count)
        value_unify_masked(walk, &result);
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
