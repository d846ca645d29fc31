// Reads from the labels of rows which steps they are: all in order, all reversed, one repeated, or some of them.
#include "formats/onnx/onnx.h"

#include <limits.h>

bool rows_are_batch_first(const Rows *rows) {
    return rows->count < 2 || rows->places[0].batch == rows->places[1].batch;
}

static bool flip(Walk *walk, size_t *stage) {
    return stage_add(walk, stage_after(walk, *stage, ROLE_FLIP, LAYER_IDENTITY), stage);
}

// Until steps_anchor, the bounds count from the start, and the layer's shape has the steps that it selects from.
static bool select_steps(Walk *walk, Indices rows, size_t count, size_t *stage) {
    Stage selection = stage_after(walk, *stage, ROLE_LAYER, LAYER_SELECT);
    selection.layer.rows = rows;
    selection.layer.shape.steps = selection.shape.steps;
    selection.shape.steps = count;
    selection.shape.is_sequence = !rows.single;
    return stage_add(walk, selection, stage);
}

static void anchor(long *bound, long *other, long steps, long other_steps) {
    if (*bound != *other && *bound >= 0 && *other >= 0 && *bound - steps == *other - other_steps)
        *bound = *other = *bound - steps;
}

void steps_anchor(Layer *selection, Layer *other) {
    long steps = (long)selection->shape.steps, other_steps = (long)other->shape.steps;
    anchor(&selection->rows.start, &other->rows.start, steps, other_steps);
    anchor(&selection->rows.stop, &other->rows.stop, steps, other_steps);
    selection->shape.steps = 0;
}

bool steps_pick(Walk *walk, size_t step, size_t *stage) {
    Shape shape = walk->stages[*stage].shape;
    if (!shape.is_sequence)
        return true;
    if (step > 0 && step < shape.steps - 1)
        return select_steps(walk, (Indices){(long)step, .single = true}, 1, stage);
    if (step < shape.steps - 1 && !flip(walk, stage))
        return false;
    return stage_reduce(walk, stage, REDUCE_LAST);
}

bool steps_pick_state(Walk *walk, size_t step, size_t *stage) {
    const Stage *picked = &walk->stages[*stage];
    size_t source = *stage, units = picked->shape.width;
    const size_t *columns = stage_back(walk, &source, ROLE_COLUMNS) ? picked->columns : NULL;
    const Stage *cell = &walk->stages[source];
    size_t direction = columns && columns[0] >= units;
    bool is_final = layer_is_recurrent(&cell->layer) && units * cell->layer.direction_count == cell->shape.width &&
                    step == stage_final_step(cell, direction);
    for (size_t k = 0; is_final && columns && k < units; k++)
        is_final = columns[k] == direction * units + k;
    if (!is_final)
        return steps_pick(walk, step, stage);
    *stage = source;
    return stage_final_state(walk, stage, SIGNAL_H, direction);
}

bool steps_repeat(Walk *walk, size_t step, size_t count, size_t *stage) {
    if (!steps_pick(walk, step, stage))
        return false;
    Stage repeat = stage_after(walk, *stage, ROLE_LAYER, LAYER_REPEAT);
    repeat.layer.repeats = repeat.shape.steps = count;
    repeat.shape.is_sequence = true;
    for (const Feed *feed = walk->feeds; feed < walk->feeds + walk->graph->input_count; feed++) {
        if (!repeat.other_count && feed->is_open && walk->stages[feed->stage].shape.steps == count && count > 2) {
            repeat.layer.repeats = 0;
            repeat.others = &feed->stage;
            repeat.other_count = 1;
        }
    }
    return stage_add(walk, repeat, stage);
}

static Label place_of(const Walk *walk, const Rows *rows, const Steps *steps, size_t input, size_t k) {
    return rows->places[steps->batch_first ? input * (rows->count / walk->batch) + k : k * walk->batch + input];
}

// Each input must have rows of its own, and the same steps in them as the first input.
static bool check_inputs(Walk *walk, const Rows *rows, const Steps *steps) {
    bool ok = rows->count % walk->batch == 0;
    for (size_t input = 0; ok && input < walk->batch; input++) {
        for (size_t k = 0; ok && k < rows->count / walk->batch; k++) {
            Label got = place_of(walk, rows, steps, input, k), want = place_of(walk, rows, steps, 0, k);
            ok = got.stage == want.stage && got.step == want.step && (!got.stage || got.batch == input);
        }
    }
    return ok || FAIL(walk->error, MIXED_BATCH);
}

bool steps_take_run(Walk *walk, size_t first, long stride, size_t count, size_t *stage) {
    long steps = (long)walk->stages[*stage].shape.steps, last = (long)first + stride * (long)(count - 1);
    if (!stride || !walk->stages[*stage].shape.is_sequence)
        return steps_repeat(walk, first, count, stage);
    if ((long)count == steps)
        return stride > 0 || flip(walk, stage);
    long stop = last + stride >= steps ? LONG_MAX : last + stride < 0 ? LONG_MIN : last + (stride > 0 ? 1 : -1);
    return select_steps(walk, (Indices){(long)first, stop, stride}, count, stage);
}

// Moves to the stage that has the listed steps. A reflecting pad, for one, is three runs of them.
static bool take_steps(Walk *walk, const size_t *list, size_t count, size_t *stage) {
    enum { MOST_RUNS = 8 };
    size_t runs[MOST_RUNS] = {*stage}, run_count = 0;
    for (size_t first = 0, end; first < count; first = end) {
        long stride = first + 1 < count ? (long)list[first + 1] - (long)list[first] : 0;
        for (end = first + 1; end < count && (long)list[end] - (long)list[end - 1] == stride;)
            end++;
        if (run_count == MOST_RUNS)
            return FAIL(walk->error, MIXED_ROWS);
        runs[run_count] = *stage;
        if (!steps_take_run(walk, list[first], stride, end - first, &runs[run_count++]))
            return false;
    }
    *stage = runs[0];
    Stage joined = stage_after(walk, runs[0], ROLE_LAYER, LAYER_CONCATENATE);
    joined.layer.along_steps = true;
    joined.shape.steps = count;
    return run_count == 1 ||
           (stage_set_others(walk, &joined, runs + 1, run_count - 1) && stage_add(walk, joined, stage));
}

bool steps_read(Walk *walk, const Rows *rows, Steps *steps) {
    if (!check_inputs(walk, rows, steps))
        return false;
    size_t count = rows->count / walk->batch;
    while (!place_of(walk, rows, steps, 0, steps->before).stage)
        steps->before++;
    while (!place_of(walk, rows, steps, 0, count - 1 - steps->after).stage)
        steps->after++;
    count -= steps->before + steps->after;
    Shape shape = walk->stages[steps->stage = rows->stage].shape;
    bool forward = shape.is_sequence && count == shape.steps, backward = forward;
    for (size_t k = 0; k < count; k++) {
        Label place = place_of(walk, rows, steps, 0, steps->before + k);
        if (!place.stage)
            return FAIL(walk->error, MIXED_ROWS);
        forward = forward && place.step == k;
        backward = backward && place.step == count - 1 - k;
    }
    steps->reversed = !forward && backward && steps->may_reverse;
    if (forward || steps->reversed)
        return true;
    size_t *list = arena_allocate(&walk->arena, count, sizeof(size_t), walk->error);
    for (size_t k = 0; list && k < count; k++)
        list[k] = place_of(walk, rows, steps, 0, steps->before + k).step;
    return list && take_steps(walk, list, count, &steps->stage);
}

bool rows_settle(Walk *walk, Rows *rows) {
    size_t each = rows->count / walk->batch;
    size_t *list = arena_allocate(&walk->arena, each + walk->batch, sizeof(size_t), walk->error);
    if (!list)
        return false;
    size_t *seen = list + each, known = 0;
    bool one_step = true;
    for (Label *place = rows->places; place < rows->places + rows->count; place++) {
        size_t k = seen[place->batch]++;
        if (k >= each || (k < known && list[k] != place->step))
            return FAIL(walk->error, MIXED_BATCH);
        known = MAX(known, k + 1);
        list[k] = place->step;
        one_step &= list[k] == list[0];
        place->step = k;
    }
    for (size_t r = 0; one_step && r < rows->count; r++)
        rows->places[r].step = 0;
    return one_step ? steps_pick_state(walk, list[0], &rows->stage) : take_steps(walk, list, each, &rows->stage);
}

bool steps_along(Walk *walk, const Value *value, size_t axis, bool any_order, size_t *stage, Value *result) {
    Value table;
    Rows rows;
    Steps steps = {.batch_first = true, .may_reverse = any_order};
    size_t *order;
    if (!table_of(walk, value, axis, &table, &order) || !value_swap(walk, &table, &table) ||
        !rows_read(walk, &table, 2, ROWS_ANY_COLUMNS, &rows) ||
        (!rows_hold_all(walk, &rows) && !rows_select_columns(walk, &rows)) || !steps_read(walk, &rows, &steps))
        return false;
    *stage = steps.stage;
    *result = *value;
    result->shape[axis] = 1;
    if (!walk_allocate(walk, result))
        return false;
    for (size_t k = 0; k < result->count; k++) {
        size_t column = order[k] % rows.width;
        result->elements[k] =
            onnx_element((Label){0, order[k] / rows.width, 0, rows.columns ? rows.columns[column] : column});
    }
    return true;
}
