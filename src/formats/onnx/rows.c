// Reads from a value's labels what its rows are: one step's features, the final states, or all steps flattened.
#include "formats/onnx/onnx.h"

#define MIXED_ROWS "works across steps or inputs in a way that no layer does; " EXPORT_WITHOUT

size_t onnx_feature_axis(const Value *value) {
    for (size_t axis = value->rank; value->count && axis-- > 0;) {
        size_t last = (value->shape[axis] - 1) * value_span(value, axis + 1, value->rank);
        Label a = onnx_label(value->elements[0]), b = onnx_label(value->elements[last]);
        if (a.feature != b.feature || a.stage != b.stage)
            return axis;
    }
    return value->rank;
}

// The elements of one row lie `stride` apart.
typedef struct {
    Element *first;
    size_t stride;
} Row;

static Row row_at(const Value *value, size_t axis, size_t row) {
    size_t inner = value_span(value, axis + 1, value->rank);
    return (Row){value->elements + row / inner * value_span(value, axis, value->rank) + row % inner, inner};
}

static Label label_at(Row row, size_t k) {
    return onnx_label(row.first[k * row.stride]);
}

// Every row must be the pattern row, moved to another input or step.
static bool read_places(Walk *walk, Rows *rows, RowsRule rule, Row *pattern) {
    *pattern = (Row){0};
    for (size_t r = 0; r < rows->count; r++) {
        Row row = row_at(&rows->value, rows->axis, r);
        Label place = rows->places[r] = label_at(row, 0);
        if (place.stage && !pattern->first)
            *pattern = row;
        size_t shift = place.stage ? place.step - label_at(*pattern, 0).step : 0;
        for (size_t k = 0; k < rows->width; k++) {
            Label got = label_at(row, k), want = place.stage ? label_at(*pattern, k) : place;
            if (!got.stage && (rule != ROWS_PADDED || place.stage))
                return FAIL(walk->error, "reads padding, which only a Conv node can; " EXPORT_WITHOUT);
            if (got.stage != want.stage)
                return FAIL(walk->error, NOT_A_CHAIN);
            if (got.feature != want.feature || got.batch != place.batch || got.step != want.step + shift)
                return FAIL(walk->error, MIXED_ROWS);
        }
    }
    return pattern->first || FAIL(walk->error, "reads nothing but padding; export the model again");
}

static bool is_one_direction(const Stage *stage) {
    return stage->role == ROLE_LAYER && layer_is_recurrent(&stage->layer) && stage->layer.direction_count == 1;
}

// Two recurrent nodes of one kind that read the same steps are one bidirectional layer.
static bool join_directions(Walk *walk, size_t first, size_t second, size_t *joined) {
    Stage both = walk->stages[first], other = walk->stages[second];
    if (!is_one_direction(&both) || !is_one_direction(&other) || both.parent != other.parent ||
        both.shape.width != other.shape.width || both.layer.directions[0].reads_backwards ||
        !other.layer.directions[0].reads_backwards)
        return FAIL(walk->error, NOT_A_CHAIN);
    Direction backward = other.layer.directions[0];
    other.layer.directions[0] = both.layer.directions[0];
    if (!layers_equal(&both.layer, &other.layer))
        return FAIL(walk->error, NOT_A_CHAIN);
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
            return FAIL(walk->error, NOT_A_CHAIN);
        rows->columns[k] = label.feature + (label.stage == first ? 0 : walk->stages[first].shape.width);
    }
    return true;
}

static bool holds_final_states(const Stage *stage, const Rows *rows, Row pattern) {
    if (stage->role != ROLE_LAYER || stage->layer.direction_count != 2)
        return false;
    for (size_t k = 0; k < rows->width; k++) {
        const Direction *direction = &stage->layer.directions[rows->columns[k] >= stage->shape.width / 2];
        if (label_at(pattern, k).step != (direction->reads_backwards ? 0 : stage->shape.steps - 1))
            return false;
    }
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
        if (rows->width != vector.shape.width || stage_across_steps(walk, rows->stage) == STAGE_INPUT)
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

static bool select_columns(Walk *walk, Rows *rows) {
    Stage selection = stage_after(walk, rows->stage, ROLE_COLUMNS, LAYER_DENSE);
    selection.columns = rows->columns;
    selection.shape.width = rows->width;
    return rows_advance(walk, rows, selection);
}

bool rows_read(Walk *walk, const Value *value, size_t axis, RowsRule rule, Rows *rows) {
    if (value->kind != VALUE_DATA || !value->count)
        return FAIL(walk->error, "gets none of the data; export the model again");
    *rows = (Rows){*value, axis, .width = value_span(value, axis, axis + 1)};
    rows->count = value->count / rows->width;
    Row pattern;
    if (!(rows->places = arena_allocate(&walk->arena, rows->count, sizeof(Label), walk->error)) ||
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
    return in_order || rule == ROWS_ANY_COLUMNS || select_columns(walk, rows);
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
    for (size_t r = 0; r < rows->count; r++) {
        Row row = row_at(&result, rows->axis, r);
        for (size_t k = 0; k < rows->width; k++)
            row.first[k * row.stride] =
                onnx_element((Label){rows->stage, rows->places[r].batch, rows->places[r].step, k});
    }
    *out = result;
    return true;
}
