// Labels that are not one stage's rows as they stand: joined from several stages, stacked, transposed or reshaped.
//
// Each rule works on a table, adds the stages that do the same, and writes their labels into a table of that shape.
#include "formats/onnx/onnx.h"

enum { MOST_PARTS = 64 };

bool table_of(Walk *walk, const Value *value, size_t axis, Value *table, size_t **order) {
    size_t width = value_span(value, axis, axis + 1), count = value->count / width, each = count / walk->batch;
    size_t *places = arena_allocate(&walk->arena, count + walk->batch, sizeof(size_t), walk->error);
    Value result = value_as_table(value, walk->batch, each, width);
    if (!places || !walk_allocate(walk, &result))
        return false;
    size_t *filled = places + count, stride = value_span(value, axis + 1, value->rank);
    // A row of padding has no label to say whose it is, so it goes by where the second input's rows begin.
    size_t first = 0, second = 0;
    while (first < count && !value->elements[value_place(value, axis, first, 0)].label)
        first++;
    while (second < count && value_label(value, value_place(value, axis, second, 0)).batch == 0)
        second++;
    size_t spacing = second > first ? second - first : 1;
    for (size_t r = 0; r < count; r++) {
        const Element *row = value->elements + value_place(value, axis, r, 0);
        size_t input = r / spacing % walk->batch;
        for (size_t k = 0; k < width; k++)
            input = row[k * stride].label ? onnx_label(row[k * stride]).batch : input;
        if (filled[input] == each)
            return FAIL(walk->error, MIXED_BATCH);
        places[r] = input * each + filled[input]++;
        for (size_t k = 0; k < width; k++) {
            if (row[k * stride].label && onnx_label(row[k * stride]).batch != input)
                return FAIL(walk->error, MIXED_BATCH);
            result.elements[places[r] * width + k] = row[k * stride];
        }
    }
    *table = result;
    if (order)
        *order = places;
    return true;
}

static bool is_padding(const Value *table) {
    for (size_t k = 0; k < table->count; k++)
        if (table->elements[k].label)
            return false;
    return true;
}

// NOLINTBEGIN(misc-no-recursion): rows_read bounds it

bool table_stage(Walk *walk, const Value *table, size_t *stage) {
    Stage zeros;
    if (is_padding(table))
        return stage_constant(walk, table->shape[1], table->shape[2], &zeros) && stage_add(walk, zeros, stage);
    Rows rows;
    Steps steps = {.batch_first = true};
    if (!rows_read(walk, table, 2, ROWS_WHOLE, &rows))
        return false;
    bool ok = table->shape[1] == 1 ? rows_settle(walk, &rows) : steps_read(walk, &rows, &steps);
    *stage = table->shape[1] == 1 ? rows.stage : steps.stage;
    return ok;
}

// Row k of each input is step k.
static void label_table(Value *out, size_t stage) {
    size_t rows = out->shape[1], width = out->shape[2];
    for (size_t k = 0; k < out->count; k++)
        out->elements[k] = onnx_element((Label){stage, k / width / rows, k / width % rows, k % width});
}

static bool rows_have_same_stages(const Value *table, size_t a, size_t b) {
    size_t width = table->shape[2];
    for (size_t k = 0; k < width; k++)
        if (value_label(table, a * width + k).stage != value_label(table, b * width + k).stage)
            return false;
    return true;
}

// The end of the rows from `first` on that come from the same stages.
static size_t end_of_part(const Value *table, size_t first) {
    size_t end = first + 1;
    while (end < table->shape[1] && rows_have_same_stages(table, first, end))
        end++;
    return end;
}

static bool stack(Walk *walk, const Value *table, Value *out) {
    size_t parts[MOST_PARTS], count = 0, index;
    for (size_t first = 0, end; first < table->shape[1]; first = end) {
        Value part;
        end = end_of_part(table, first);
        if (!within_limit(count + 1, MOST_PARTS, "parts to join", ONNX_UNROLLED, walk->error) ||
            !value_slice(walk, table, 1, (int64_t)first, 1, end - first, &part) ||
            !table_stage(walk, &part, &parts[count++]))
            return false;
        // A sequence of one step stays one, so that an input which is joined to a buffer is still the main one.
        const Stage *picked = &walk->stages[parts[count - 1]];
        if (picked->layer.kind == LAYER_REDUCE && walk->stages[picked->parent].shape.steps == 1)
            parts[count - 1] = picked->parent;
    }
    Stage stage = stage_after(walk, parts[0], ROLE_LAYER, LAYER_CONCATENATE);
    stage.layer.along_steps = true;
    stage.shape = (Shape){table->shape[1], table->shape[2], true};
    if (!stage_set_others(walk, &stage, parts + 1, count - 1) || !stage_add(walk, stage, &index))
        return false;
    label_table(out, index);
    return true;
}

// Zeros among the features are a constant.
static bool read_part(Walk *walk, const Value *part, Rows *rows) {
    Value labels = *part;
    if (is_padding(part)) {
        Stage zeros;
        size_t index, width = part->shape[2];
        if (!stage_constant(walk, 1, width, &zeros) || !stage_add(walk, zeros, &index) || !walk_allocate(walk, &labels))
            return false;
        for (size_t k = 0; k < labels.count; k++)
            labels.elements[k] = onnx_element((Label){index, k / width / part->shape[1], 0, k % width});
    }
    return rows_read(walk, &labels, 2, ROWS_ANY_COLUMNS, rows);
}

// Parts the columns by their stage, or by their step, and joins the parts.
static bool join(Walk *walk, const Value *table, bool by_step, Value *out) {
    size_t width = MAX(table->shape[2], 1), count = 0, offset = 0;
    size_t *features = arena_allocate(&walk->arena, 2 * width, sizeof(size_t), walk->error);
    Rows *parts = arena_allocate(&walk->arena, MOST_PARTS, sizeof(Rows), walk->error);
    if (!features || !parts)
        return false;
    size_t *columns = features + width; // features[k] is one more than the column's feature, once that is known
    for (size_t first = 0; first < width; first++) {
        if (features[first])
            continue;
        size_t taken = 0;
        Label key = value_label(table, first);
        for (size_t k = first; k < width; k++)
            if (by_step ? value_label(table, k).step == key.step : value_label(table, k).stage == key.stage)
                columns[taken++] = k;
        Value part;
        if (!within_limit(count + 1, MOST_PARTS, "parts to join", ONNX_UNROLLED, walk->error) ||
            !value_take(walk, table, 2, columns, taken, &part) || !read_part(walk, &part, &parts[count]))
            return false;
        Rows *rows = &parts[count++];
        bool reorders = rows->columns && rows_hold_all(walk, rows);
        for (size_t k = 0; k < taken; k++)
            features[columns[k]] = 1 + offset + (reorders ? rows->columns[k] : k);
        rows->columns = reorders ? NULL : rows->columns;
        offset += taken;
        if (!rows_select_columns(walk, rows))
            return false;
    }
    if (!rows_merge(walk, parts, count, stage_after(walk, STAGE_PADDING, ROLE_LAYER, LAYER_CONCATENATE)))
        return false;
    for (size_t k = 0; k < out->count; k++) {
        Label place = parts[0].places[k / width];
        out->elements[k] = onnx_element((Label){parts[0].stage, place.batch, place.step, features[k % width] - 1});
    }
    return true;
}

static bool transpose(Walk *walk, const Value *table, Value *out) {
    if (walk->transposes)
        return FAIL(walk->error, MIXED_ROWS);
    Value swapped;
    size_t stage;
    walk->transposes = true;
    bool ok = value_swap(walk, table, &swapped) && table_stage(walk, &swapped, &stage) &&
              stage_append(walk, &stage, LAYER_TRANSPOSE, 0, (Shape){table->shape[1], table->shape[2], true});
    walk->transposes = false;
    if (ok)
        label_table(out, stage);
    return ok;
}

// Each row is several whole steps, end to end.
static bool widen(Walk *walk, const Value *table, size_t narrow, Value *out) {
    size_t rows = table->shape[1], width = table->shape[2], stage;
    Value steps = value_as_table(table, walk->batch, rows * width / narrow, narrow);
    if (!table_stage(walk, &steps, &stage))
        return false;
    if (!(rows == 1 ? stage_reduce(walk, &stage, REDUCE_FLATTEN)
                    : stage_append(walk, &stage, LAYER_RESHAPE, 0, (Shape){rows, width, true})))
        return false;
    label_table(out, stage);
    return true;
}

// Whether each row lies within one step's features from some multiple of the row's width on.
static bool rows_are_blocks(const Value *table, size_t stage_width) {
    size_t width = table->shape[2];
    for (size_t k = 0; k < table->count; k++) {
        Label label = value_label(table, k), first = value_label(table, k / width * width);
        if (label.step != first.step || label.feature / width != first.feature / width)
            return false;
    }
    return width < stage_width && stage_width % width == 0;
}

static bool narrow(Walk *walk, const Value *table, size_t stage, Value *out) {
    Shape from = walk->stages[stage].shape;
    size_t width = table->shape[2], blocks = from.width / width;
    if (!stage_append(walk, &stage, LAYER_RESHAPE, 0, (Shape){size_product(from.steps, blocks), width, true}))
        return false;
    for (size_t k = 0; k < out->count; k++) {
        Label label = value_label(table, k);
        out->elements[k] = onnx_element(
            (Label){stage, label.batch, label.step * blocks + label.feature / width, label.feature % width});
    }
    return true;
}

// Each row is some of one step's features. Rows that lie in no order, such as a picture's columns, are put in order.
static bool cut_features(Walk *walk, const Value *table, size_t stage, Value *out) {
    Shape shape = walk->stages[stage].shape;
    size_t rows = table->shape[1], width = table->shape[2];
    if (rows_are_blocks(table, shape.width))
        return narrow(walk, table, stage, out);
    if (shape.steps > 1 || rows == 1 || walk->transposes)
        return transpose(walk, table, out);
    Value flat = value_as_table(table, walk->batch, 1, rows * width);
    if (!table_stage(walk, &flat, &stage) || !stage_append(walk, &stage, LAYER_RESHAPE, 0, (Shape){rows, width, true}))
        return false;
    label_table(out, stage);
    return true;
}

static bool rearrange_table(Walk *walk, const Value *table, Value *out) {
    if (end_of_part(table, 0) < table->shape[1])
        return stack(walk, table, out);
    size_t width = table->shape[2], same_step = 1;
    Label first = value_label(table, 0);
    bool one_feature = true;
    for (size_t k = 1; k < width; k++) {
        Label label = value_label(table, k);
        if (label.stage != first.stage)
            return join(walk, table, false, out);
        one_feature &= label.feature == first.feature;
        same_step += same_step == k && label.step == first.step;
    }
    if (!value_stage(table) || !stage_may_mix(walk, first.stage))
        return FAIL(walk->error, MIXED_ROWS);
    size_t stage_width = walk->stages[first.stage].shape.width;
    if (same_step == width)
        return cut_features(walk, table, first.stage, out);
    if (one_feature && table->shape[1] > 1 && stage_width > 1)
        return transpose(walk, table, out);
    size_t rows = table->shape[1], blocks = width / same_step;
    bool whole_steps = width % same_step == 0 && (rows > 1 ? value_label(table, width).step == first.step + blocks &&
                                                                 value_label(table, same_step).step == first.step + 1
                                                           : blocks > 2);
    for (size_t k = same_step; whole_steps && k < width; k++)
        whole_steps = value_label(table, k).feature == value_label(table, k - same_step).feature;
    return whole_steps ? widen(walk, table, same_step, out) : join(walk, table, true, out);
}

bool rows_rearrange(Walk *walk, const Value *value, size_t axis, Value *out) {
    Value table, result = *value;
    size_t *order;
    if (!table_of(walk, value, axis, &table, &order))
        return false;
    Value labels = table;
    if (!walk_allocate(walk, &labels) || !rearrange_table(walk, &table, &labels) || !walk_allocate(walk, &result))
        return false;
    size_t width = table.shape[2];
    for (size_t k = 0; k < result.count; k++)
        result.elements[value_place(value, axis, k / width, k % width)] =
            labels.elements[order[k / width] * width + k % width];
    *out = result;
    return true;
}

// NOLINTEND(misc-no-recursion)
