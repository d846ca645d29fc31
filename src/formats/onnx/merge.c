// Two or more values of data, row by row: the merges that are one layer, and those that are a part of another.
#include "formats/onnx/onnx.h"

#include <math.h>

static Shape shape_of(const Walk *walk, const Rows *rows) {
    return walk->stages[rows->stage].shape;
}

// The first part that is a sequence, or else the first.
static const Rows *leading_part(const Walk *walk, const Rows *parts, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (shape_of(walk, &parts[k]).is_sequence)
            return &parts[k];
    return parts;
}

// Whether each row has the same step of every sequence.
static bool are_aligned(const Walk *walk, const Rows *parts, size_t count) {
    const Rows *lead = leading_part(walk, parts, count);
    for (const Rows *part = parts; part < parts + count; part++)
        for (size_t r = 0; shape_of(walk, part).is_sequence && r < part->count; r++)
            if (shape_of(walk, part).steps != shape_of(walk, lead).steps ||
                part->places[r].step != lead->places[r].step)
                return false;
    return true;
}

static bool make_merge(Walk *walk, const Rows *parts, size_t count, Stage *stage) {
    size_t *others = arena_allocate(&walk->arena, count, sizeof(size_t), walk->error), width = 0;
    for (size_t k = 0; others && k < count; k++) {
        others[k] = parts[k].stage;
        width = stage->layer.kind == LAYER_CONCATENATE ? width + parts[k].width : MAX(width, parts[k].width);
    }
    stage->parent = parts[0].stage;
    stage->others = others ? others + 1 : NULL;
    stage->other_count = count - 1;
    stage->shape = shape_of(walk, leading_part(walk, parts, count));
    stage->shape.width = width;
    return others != NULL;
}

static bool merge_pairs(Walk *walk, Rows *parts, Stage stage) {
    size_t steps = shape_of(walk, &parts[1]).steps;
    stage.role = ROLE_PAIRS;
    stage.shape.steps *= steps;
    for (size_t r = 0; r < parts->count; r++)
        parts[0].places[r].step = parts[0].places[r].step * steps + parts[1].places[r].step;
    return rows_advance(walk, parts, stage);
}

// Whether the second part is one number from each of the first's rows, as in a layer normalisation.
static bool normalises(const Walk *walk, const Rows *parts, size_t count) {
    size_t source = count == 2 && parts[1].width == 1 ? parts[1].stage : STAGE_PADDING;
    while (source > parts[0].stage && layer_is_rowwise(&walk->stages[source].layer))
        source = walk->stages[source].parent;
    return source == parts[0].stage;
}

// Rows of one step are merged at all steps, since an unrolled graph goes on to the others. The last step is not, unless
// those have come before it.
bool rows_merge(Walk *walk, Rows *parts, size_t count, Stage how) {
    for (const Rows *part = parts; part < parts + count; part++)
        for (size_t r = 0; r < parts->count; r++)
            if (part->count != parts->count || part->places[r].batch != parts->places[r].batch)
                return FAIL(walk->error, MIXED_BATCH);
    size_t known;
    if (!make_merge(walk, parts, count, &how) || !stage_find(walk, &how, &known))
        return false;
    const Rows *lead = leading_part(walk, parts, count);
    size_t steps = how.shape.steps, each = parts->count / walk->batch;
    bool settles = !are_aligned(walk, parts, count);
    if (settles && count == 2 && lead == parts && steps > 1 && each > steps &&
        each == steps * shape_of(walk, &parts[1]).steps)
        return merge_pairs(walk, parts, how);
    settles |= each == 1 && steps > 1 && lead->places[0].step == steps - 1 && known == NOT_FOUND &&
               !normalises(walk, parts, count);
    for (size_t k = 0; settles && k < count; k++)
        if (!rows_settle(walk, &parts[k]))
            return false;
    if (settles && !make_merge(walk, parts, count, &how))
        return false;
    parts->places = leading_part(walk, parts, count)->places;
    return rows_advance(walk, parts, how);
}

bool onnx_merge_directions(Walk *walk, const Value *a, const Value *b, Merge merge, Value *out) {
    Value halves[] = {*a, *b}, both;
    size_t axis = onnx_feature_axis(a);
    Rows rows;
    if (axis == a->rank || a->count != b->count || !layer_is_recurrent(&walk->stages[value_label(a, 0).stage].layer) ||
        walk->stages[value_label(b, 0).stage].has_terms || !value_concat(walk, halves, 2, axis, &both) ||
        !rows_read_plain(walk, &both, axis, ROWS_ANY_COLUMNS, &rows) || rows.columns)
        return false;
    size_t source = rows.stage;
    stage_back(walk, &source, ROLE_FINAL);
    if (walk->stages[source].layer.direction_count != 2)
        return false;
    Stage stage = stage_after(walk, rows.stage, ROLE_MERGE, LAYER_IDENTITY);
    stage.layer.merge = merge;
    stage.shape.width /= 2;
    return rows_advance(walk, &rows, stage) && rows_write(walk, &rows, out);
}

static bool is_near(double value, double want) {
    return fabs(value - want) <= 1e-6 * fabs(want);
}

// Whether `stage` is sqrt(mean(centred²) + epsilon).
static bool is_deviation(const Walk *walk, size_t stage, size_t centred, double *epsilon) {
    double factor;
    return stage_back_activation(walk, &stage, ACTIVATION_SQRT) && stage_back_scale(walk, &stage, &factor, epsilon) &&
           factor == 1 && stage_is_mean(&walk->stages[stage]) && stage_back(walk, &stage, ROLE_LAYER) &&
           stage_back_activation(walk, &stage, ACTIVATION_SQUARE) && stage == centred &&
           stage_is_centred(walk, centred);
}

// Moves from 1 / x to x.
static bool back_reciprocal(const Walk *walk, size_t *stage) {
    const Stage *quotient = &walk->stages[*stage], *one = &walk->stages[quotient->parent];
    bool found = quotient->role == ROLE_LAYER && quotient->layer.kind == LAYER_ELEMENTWISE &&
                 quotient->layer.operation == ARITHMETIC_DIVIDE && one->layer.kind == LAYER_CONSTANT &&
                 one->shape.steps * one->shape.width == 1 &&
                 one->layer.directions[0].weights[WEIGHT_KERNEL].values[0] == 1;
    *stage = found ? quotient->others[0] : *stage;
    return found;
}

// Whether the product of the two stages is a multiple of GELU(x), and of which x: they are c·x and d·(1 + erf(x / √2)).
static bool is_gelu(const Walk *walk, size_t *x, size_t gate, double *multiple) {
    double factor = 1, offset = 0;
    *multiple = 2;
    while (stage_back_scale(walk, &gate, &factor, &offset) && offset == 0)
        *multiple *= factor;
    if (factor != 1 || offset != 1 || !stage_back(walk, &gate, ROLE_ERF) ||
        !stage_back_scale(walk, &gate, &factor, &offset) || !is_near(factor, M_SQRT1_2) || offset != 0)
        return false;
    size_t source = *x;
    while (source != gate && stage_back_scale(walk, &source, &factor, &offset) && offset == 0)
        *multiple *= factor;
    if (source != gate || offset != 0)
        return false;
    *x = gate;
    return true;
}

static bool add_layer_norm(Walk *walk, size_t *stage, double epsilon) {
    Stage norm = stage_after(walk, walk->stages[*stage].parent, ROLE_LAYER, LAYER_LAYER_NORM);
    norm.layer.epsilon = (float)epsilon;
    float *gains = stage_weights(walk, &norm, WEIGHT_KERNEL, 1, norm.shape.width);
    for (size_t k = 0; gains && k < norm.shape.width; k++)
        gains[k] = 1;
    return gains && stage_weights(walk, &norm, WEIGHT_BIAS, 1, norm.shape.width) && stage_add(walk, norm, stage);
}

// Sets *found, and moves the stage on, when it and the other make one layer together.
static bool recognise(Walk *walk, size_t *stage, size_t other, bool *found) {
    double number;
    size_t before = other;
    bool multiplies = onnx_is(walk, "Mul");
    *found = true;
    if ((onnx_is(walk, "Div") || (multiplies && back_reciprocal(walk, &before))) &&
        is_deviation(walk, before, *stage, &number))
        return add_layer_norm(walk, stage, number);
    before = other;
    if (multiplies && other == *stage)
        return stage_activate(walk, stage, (Activation){ACTIVATION_SQUARE});
    if (multiplies && stage_back_activation(walk, &before, ACTIVATION_SIGMOID) && before == *stage)
        return stage_activate(walk, stage, (Activation){ACTIVATION_SILU});
    if (multiplies && is_gelu(walk, stage, other, &number))
        return stage_activate(walk, stage, (Activation){ACTIVATION_GELU}) && stage_scale(walk, stage, number, 0);
    *found = false;
    return true;
}

// Sets *found if either order of the stages is recognised, and then *stage too.
static bool recognise_either(Walk *walk, const Rows rows[2], size_t *stage, bool *found) {
    *found = false;
    for (size_t k = 0; !*found && k <= onnx_is(walk, "Mul"); k++) {
        *stage = rows[k].stage;
        if (!recognise(walk, stage, rows[!k].stage, found))
            return false;
    }
    return true;
}

static Stage elementwise(const Walk *walk) {
    static const char *const names[] = {"Add", "Sub", "Mul", "Div", "Max", "Min"};
    Stage stage = stage_after(walk, STAGE_PADDING, ROLE_LAYER, LAYER_ELEMENTWISE);
    for (size_t k = 0; k < COUNT_OF(names); k++)
        stage.layer.operation = onnx_is(walk, names[k]) ? (Arithmetic)k : stage.layer.operation;
    return stage;
}

// The first rows, with the shape of the wider.
static bool write_wider(Walk *walk, Rows rows[2]) {
    rows[0].width = walk->stages[rows[0].stage].shape.width;
    return rows_write(walk, &rows[0], &walk->out[0]);
}

static bool have_same_places(const Rows rows[2]) {
    for (size_t r = 0; r < rows[0].count; r++)
        if (rows[0].places[r].batch != rows[1].places[r].batch || rows[0].places[r].step != rows[1].places[r].step)
            return false;
    return true;
}

// One number that has been expanded to the other operand's width is repeated by the layer itself.
static bool fit_columns(Walk *walk, Rows rows[2]) {
    for (size_t k = 0; k < 2; k++) {
        if (shape_of(walk, &rows[k]).width == 1 && rows[!k].width == rows[k].width) {
            rows[k].width = 1;
            rows[k].columns = NULL;
        }
        if (!rows_select_columns(walk, &rows[k]))
            return false;
    }
    return true;
}

static bool combine_rows(Walk *walk, const Value *operands, size_t axis, Rows rows[2]) {
    bool found = false;
    size_t stage;
    if (!fit_columns(walk, rows) || (have_same_places(rows) && !recognise_either(walk, rows, &stage, &found)))
        return false;
    if (found) {
        rows[0].stage = stage;
        return write_wider(walk, rows);
    }
    Stage how = elementwise(walk);
    bool masks = how.layer.operation == ARITHMETIC_MULTIPLY &&
                 (stage_is_mask(walk, rows[0].stage) || stage_is_mask(walk, rows[1].stage));
    if (how.layer.operation <= ARITHMETIC_MULTIPLY && (masks || rows[0].width == rows[1].width) &&
        rows_are_one_step(walk, &rows[0]) && rows_are_one_step(walk, &rows[1]))
        return rows_combine(walk, &rows[0], "+-*"[how.layer.operation], &rows[1]) && write_wider(walk, rows);
    if (walk->stages[rows[0].stage].has_terms || walk->stages[rows[1].stage].has_terms)
        if (!rows_read(walk, &operands[0], axis, ROWS_ANY_COLUMNS, &rows[0]) ||
            !rows_read(walk, &operands[1], axis, ROWS_ANY_COLUMNS, &rows[1]) || !fit_columns(walk, rows))
            return false;
    return rows_merge(walk, rows, 2, how) && write_wider(walk, rows);
}

// For features that lie along several axes, as a frame's do. Sets *done if each element meets its counterpart.
static bool combine_scattered(Walk *walk, const Value *operands, bool *done) {
    Rows rows[2];
    Value labels[2];
    for (size_t k = 0; k < 2; k++)
        if (!value_stage(&operands[k]) || !value_expand(walk, &operands[k], &operands[!k], &labels[k]) ||
            !rows_read_elements(walk, &labels[k], ROWS_WHOLE, &rows[k]) || !rows_write(walk, &rows[k], &labels[k]))
            return !walk->error->past_limit;
    Shape a = shape_of(walk, &rows[0]), b = shape_of(walk, &rows[1]);
    if ((a.is_sequence && b.is_sequence && a.steps != b.steps) || (a.width != b.width && MIN(a.width, b.width) > 1))
        return true;
    for (size_t k = 0; k < labels[0].count; k++) {
        Label x = value_label(&labels[0], k), y = value_label(&labels[1], k);
        if (x.batch != y.batch || (a.is_sequence && b.is_sequence && x.step != y.step) ||
            (a.width == b.width && x.feature != y.feature))
            return true;
        labels[0].elements[k] = onnx_element((Label){0, x.batch, MAX(x.step, y.step), MAX(x.feature, y.feature)});
    }
    size_t stage;
    Stage how = elementwise(walk);
    if (!recognise_either(walk, rows, &stage, done) ||
        (!*done && (!make_merge(walk, rows, 2, &how) || !stage_add(walk, how, &stage))))
        return false;
    value_set_stage(&labels[0], stage);
    walk->out[0] = labels[0];
    return *done = true;
}

// Broadcasts the two against each other, but for the axis that it finds their features along.
static bool broadcast_rows(Walk *walk, Value operands[2], size_t *axis) {
    Value shape = {.rank = MAX(operands[0].rank, operands[1].rank)};
    for (size_t k = 0; k < shape.rank; k++)
        shape.shape[k] = 1;
    if (!value_expand(walk, &operands[0], &shape, &operands[0]) ||
        !value_expand(walk, &operands[1], &shape, &operands[1]))
        return false;
    size_t first = onnx_feature_axis(&operands[0]), second = onnx_feature_axis(&operands[1]);
    *axis = MAX(first, second) == shape.rank ? MIN(first, second) : MAX(first, second);
    for (size_t k = 0; k < 2; k++) {
        shape = operands[!k];
        if (*axis < shape.rank && operands[k].shape[*axis] == 1)
            shape.shape[*axis] = 1;
        if (!value_expand(walk, &operands[k], &shape, &operands[k]))
            return false;
    }
    return true;
}

bool onnx_combine(Walk *walk) {
    Value operands[] = {walk->in[0], walk->in[1]};
    size_t axis;
    if (!operands[0].count || !operands[1].count)
        return FAIL(walk->error, "gets none of the data; export the model again");
    if (!broadcast_rows(walk, operands, &axis))
        return false;
    bool multiplies = onnx_is(walk, "Mul"), done = false;
    for (size_t k = 0; k < 2 && (multiplies || onnx_is(walk, "Add")); k++)
        if (onnx_merge_directions(walk, &operands[k], &operands[!k], multiplies ? MERGE_PRODUCT : MERGE_SUM,
                                  &walk->out[0]))
            return true;
    Rows rows[2];
    unsigned rule = ROWS_ANY_COLUMNS | ROWS_TERMS;
    if (rows_read_plain(walk, &operands[0], axis, rule, &rows[0]) &&
        rows_read_plain(walk, &operands[1], axis, rule, &rows[1]))
        return combine_rows(walk, operands, axis, rows);
    return combine_scattered(walk, operands, &done) &&
           (done || (rows_read(walk, &operands[0], axis, rule, &rows[0]) &&
                     rows_read(walk, &operands[1], axis, rule, &rows[1]) && combine_rows(walk, operands, axis, rows)));
}
