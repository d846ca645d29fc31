// Reads from a value's labels what its rows are: one step's features, the final states, or all steps flattened.
#include "formats/onnx/onnx.h"

#include <string.h>

static bool is_padded(const Value *value, size_t axis) {
    size_t last = (value->shape[axis] - 1) * value_span(value, axis + 1, value->rank);
    return !value_label(value, 0).stage || !value_label(value, last).stage;
}

size_t onnx_feature_axis(const Value *value) {
    for (size_t axis = value->rank; axis-- > 0;)
        if (value_varies(value, axis) & VARIES_FEATURE)
            return axis;
    for (size_t axis = value->rank; axis-- > 0;)
        if (value_varies(value, axis) & VARIES_STAGE && !is_padded(value, axis))
            return axis;
    return value->rank;
}

// The elements of one row lie `stride` apart.
typedef struct {
    Element *first;
    size_t stride;
} Row;

static Row row_at(const Value *value, size_t axis, size_t row) {
    return (Row){value->elements + value_place(value, axis, row, 0), value_span(value, axis + 1, value->rank)};
}

static Label label_at(Row row, size_t k) {
    return onnx_label(row.first[k * row.stride]);
}

// Every row must be the pattern row, moved to another input or step.
static bool read_places(Walk *walk, Rows *rows, unsigned rule, Row *pattern) {
    *pattern = (Row){0};
    for (size_t r = 0; r < rows->count; r++) {
        Row row = row_at(&rows->value, rows->axis, r);
        Label place = rows->places[r] = label_at(row, 0);
        if (place.stage && !pattern->first)
            *pattern = row;
        size_t shift = place.stage ? place.step - label_at(*pattern, 0).step : 0;
        for (size_t k = 0; k < rows->width; k++) {
            Label got = label_at(row, k), want = place.stage ? label_at(*pattern, k) : place;
            if (!got.stage && (!(rule & ROWS_PADDED) || place.stage))
                return FAIL(walk->error, "reads padding, which only a Conv node can; " EXPORT_WITHOUT);
            if (got.stage != want.stage || got.feature != want.feature || got.batch != place.batch ||
                got.step != want.step + shift)
                return FAIL(walk->error, MIXED_ROWS);
        }
    }
    return pattern->first || FAIL(walk->error, "reads nothing but padding; export the model again");
}

static bool is_one_direction(const Stage *stage) {
    return stage->role == ROLE_LAYER && layer_is_recurrent(&stage->layer) && stage->layer.direction_count == 1 &&
           !stage->other_count && !stage->layer.zero_masked;
}

// Two recurrent nodes of one kind that read the same steps are one bidirectional layer.
static bool join_directions(Walk *walk, size_t first, size_t second, size_t *joined) {
    Stage both = walk->stages[first], other = walk->stages[second];
    if (!is_one_direction(&both) || !is_one_direction(&other) || both.parent != other.parent ||
        both.shape.width != other.shape.width || both.layer.directions[0].reads_backwards ||
        !other.layer.directions[0].reads_backwards)
        return FAIL(walk->error, MIXED_ROWS);
    Direction backward = other.layer.directions[0];
    other.layer.directions[0] = both.layer.directions[0];
    if (!layers_equal(&both.layer, &other.layer))
        return FAIL(walk->error, MIXED_ROWS);
    both.layer.directions[both.layer.direction_count++] = backward;
    both.shape.width *= 2;
    return stage_add(walk, both, joined);
}

// Sets the stage, and each column's feature in it.
static bool read_columns(Walk *walk, Rows *rows, Row pattern) {
    size_t first = label_at(pattern, 0).stage, second = label_at(pattern, rows->width - 1).stage;
    rows->stage = first;
    if (first != second && !join_directions(walk, first, second, &rows->stage))
        return false;
    for (size_t k = 0; k < rows->width; k++) {
        Label label = label_at(pattern, k);
        if (label.stage != first && label.stage != second)
            return FAIL(walk->error, MIXED_ROWS);
        rows->columns[k] = label.feature + (label.stage == first ? 0 : walk->stages[first].shape.width);
    }
    return true;
}

static bool holds_final_states(const Stage *stage, const Rows *rows, Row pattern) {
    if (stage->role != ROLE_LAYER || stage->layer.direction_count != 2)
        return false;
    for (size_t k = 0; k < rows->width; k++)
        if (label_at(pattern, k).step != stage_final_step(stage, rows->columns[k] >= stage->shape.width / 2))
            return false;
    return true;
}

// A row that spans steps is a vector made from the whole sequence.
static bool gather_steps(Walk *walk, Rows *rows, Row pattern) {
    const Stage *from = &walk->stages[rows->stage];
    Stage vector = stage_after(walk, rows->stage, ROLE_FINAL, LAYER_REDUCE);
    vector.shape = (Shape){.steps = 1, .width = from->shape.width};
    if (!holds_final_states(from, rows, pattern)) {
        vector.role = ROLE_LAYER;
        vector.layer.reduction = REDUCE_FLATTEN;
        vector.shape.width *= from->shape.steps;
        if (rows->width != vector.shape.width || !stage_may_mix(walk, rows->stage))
            return FAIL(walk->error, MIXED_ROWS);
        for (size_t k = 0; k < rows->width; k++)
            rows->columns[k] += label_at(pattern, k).step * from->shape.width;
    }
    for (size_t r = 0; r < rows->count; r++) {
        if (rows->places[r].stage && rows->places[r].step != label_at(pattern, 0).step)
            return FAIL(walk->error, MIXED_ROWS);
        rows->places[r].step = 0;
    }
    return stage_add(walk, vector, &rows->stage);
}

bool rows_select_columns(Walk *walk, Rows *rows) {
    if (!rows->columns)
        return true;
    Stage selection = stage_after(walk, rows->stage, ROLE_COLUMNS, LAYER_DENSE);
    selection.columns = rows->columns;
    selection.shape.width = rows->width;
    return rows_advance(walk, rows, selection);
}

bool rows_hold_all(Walk *walk, const Rows *rows) {
    if (!rows->columns || rows->width != walk->stages[rows->stage].shape.width)
        return !rows->columns;
    bool *seen = NEW(bool, rows->width), all = true;
    for (size_t k = 0; all && k < rows->width; k++)
        all = seen[rows->columns[k]] ^= true;
    free(seen);
    return all;
}

// Terms stay terms only in the one row of each input that a cell's step has.
static bool settle_terms(Walk *walk, const Value *value, unsigned rule, Value *out) {
    bool one_step = rule & ROWS_TERMS && walk->term_count;
    for (size_t k = 1; one_step && k < value->count; k++)
        one_step = value_label(value, k).stage == value_label(value, 0).stage &&
                   value_label(value, k).step == value_label(value, 0).step;
    *out = *value;
    return one_step || !walk->term_count || value_resolve_terms(walk, value, out);
}

bool rows_read_plain(Walk *walk, const Value *value, size_t axis, unsigned rule, Rows *rows) {
    if (value->kind != VALUE_DATA || !value->count)
        return FAIL(walk->error, "gets none of the data; export the model again");
    *rows = (Rows){*value, axis, .width = value_span(value, axis, axis + 1)};
    rows->count = value->count / rows->width;
    Row pattern;
    if (!settle_terms(walk, &rows->value, rule, &rows->value) ||
        !(rows->places = arena_allocate(&walk->arena, rows->count, sizeof(Label), walk->error)) ||
        !(rows->columns = arena_allocate(&walk->arena, rows->width, sizeof(size_t), walk->error)) ||
        !read_places(walk, rows, rule, &pattern) || !read_columns(walk, rows, pattern))
        return false;
    bool one_step = true;
    for (size_t k = 1; k < rows->width; k++)
        one_step = one_step && label_at(pattern, k).step == label_at(pattern, 0).step;
    if (!one_step && !gather_steps(walk, rows, pattern))
        return false;
    bool in_order = rows->width == walk->stages[rows->stage].shape.width;
    for (size_t k = 0; k < rows->width; k++)
        in_order = in_order && rows->columns[k] == k;
    if (in_order)
        rows->columns = NULL;
    return rule & ROWS_ANY_COLUMNS || rows_select_columns(walk, rows);
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it
bool rows_read(Walk *walk, const Value *value, size_t axis, unsigned rule, Rows *rows) {
    enum { DEEPEST = 6 };
    if (rows_read_plain(walk, value, axis, rule, rows))
        return true;
    if (walk->error->past_limit || walk->depth == DEEPEST || value->kind != VALUE_DATA || !value->count)
        return false;
    Value rearranged;
    walk->depth++;
    bool ok = settle_terms(walk, value, ROWS_WHOLE, &rearranged) &&
              rows_rearrange(walk, &rearranged, axis, &rearranged) && rows_read(walk, &rearranged, axis, rule, rows);
    walk->depth--;
    return ok;
}

// The features that the labels name become those of a stage, in their own order.
static bool read_scattered(Walk *walk, const Value *value, size_t stage, Rows *rows) {
    size_t width = walk->stages[stage].shape.width;
    *rows = (Rows){*value, value->rank, stage, .scattered = true};
    size_t *place = arena_allocate(&walk->arena, 2 * width, sizeof(size_t), walk->error);
    if (!place || !walk_allocate(walk, &rows->value) || !walk_count_work(walk, width))
        return false;
    for (size_t k = 0; k < value->count; k++)
        place[value_label(value, k).feature] = 1;
    for (size_t feature = 0; feature < width; feature++) {
        if (place[feature])
            place[width + rows->width] = feature;
        place[feature] = place[feature] ? rows->width++ : 0;
    }
    for (size_t k = 0; k < value->count; k++) {
        Label label = value_label(value, k);
        label.feature = place[label.feature];
        rows->value.elements[k] = onnx_element(label);
    }
    rows->columns = rows->width < width ? place + width : NULL;
    return rows_select_columns(walk, rows);
}

bool rows_read_elements(Walk *walk, const Value *value, unsigned rule, Rows *rows) {
    Value settled;
    if (!settle_terms(walk, value, rule, &settled))
        return false;
    size_t axis = onnx_feature_axis(&settled), stage = value_stage(&settled);
    if (!stage)
        return rows_read(walk, &settled, axis, rule, rows);
    if (rows_read_plain(walk, &settled, axis, rule | ROWS_ANY_COLUMNS, rows) &&
        (!rows->columns || rows->stage != stage ||
         (rows->width < walk->stages[stage].shape.width && rows->columns[0] != rows->columns[rows->width - 1])))
        return rows_select_columns(walk, rows);
    return read_scattered(walk, &settled, stage, rows);
}

bool rows_advance(Walk *walk, Rows *rows, Stage stage) {
    rows->width = stage.shape.width;
    rows->columns = NULL;
    return stage_add(walk, stage, &rows->stage);
}

bool rows_write(Walk *walk, const Rows *rows, Value *out) {
    Value result = rows->value;
    result.whole = false;
    if (rows->axis < result.rank)
        result.shape[rows->axis] = rows->width;
    if (!walk_allocate(walk, &result))
        return false;
    if (rows->scattered) {
        memcpy(result.elements, rows->value.elements, result.count * sizeof(Element));
        value_set_stage(&result, rows->stage);
    }
    for (size_t r = 0; r < rows->count; r++) {
        Row row = row_at(&result, rows->axis, r);
        for (size_t k = 0; k < rows->width; k++)
            row.first[k * row.stride] =
                onnx_element((Label){rows->stage, rows->places[r].batch, rows->places[r].step, k});
    }
    *out = result;
    return true;
}
