// Operators that work on each element: activations, arithmetic with constants, and the few sums and products of two
// live values that are one layer.
#include "formats/onnx/onnx.h"

#include <float.h>
#include <math.h>

static bool is_near(double value, double want) {
    return fabs(value - want) <= 1e-6 * fabs(want);
}

static bool read_rows(Walk *walk, const Value *value, Rows *rows) {
    return rows_read(walk, value, onnx_feature_axis(value), ROWS_WHOLE, rows);
}

static bool add_activation(Walk *walk, Rows *rows, Activation activation) {
    Stage stage = stage_after(walk, rows->stage, ROLE_LAYER, LAYER_ACTIVATION);
    stage.layer.activation = activation;
    return rows_advance(walk, rows, stage);
}

static bool add_part(Walk *walk, Rows *rows, Role role) {
    return rows_advance(walk, rows, stage_after(walk, rows->stage, role, LAYER_IDENTITY));
}

// x·factor + offset, the same for every feature.
static bool make_scale(Walk *walk, const Rows *rows, double factor, double offset, Stage *stage) {
    *stage = stage_after(walk, rows->stage, ROLE_SCALE, LAYER_BATCH_NORM);
    stage->layer.rescales = true;
    float *factors = stage_weights(walk, stage, WEIGHT_KERNEL, 1, rows->width);
    float *offsets = stage_weights(walk, stage, WEIGHT_BIAS, 1, rows->width);
    for (size_t k = 0; factors && offsets && k < rows->width; k++) {
        factors[k] = (float)factor;
        offsets[k] = (float)offset;
    }
    return factors && offsets;
}

static bool add_scale(Walk *walk, Rows *rows, double factor, double offset) {
    Stage stage;
    return make_scale(walk, rows, factor, offset, &stage) && rows_advance(walk, rows, stage);
}

bool onnx_activate(Walk *walk, Activation activation, const Value *in, Value *out) {
    Rows rows;
    return read_rows(walk, in, &rows) && add_activation(walk, &rows, activation) && rows_detect_cell(walk, &rows) &&
           rows_write(walk, &rows, out);
}

bool onnx_softmax(Walk *walk) {
    Value data = walk->in[0];
    bool joins_axes = walk->graph->opset < 13; // all those from `axis` on
    size_t axis;
    if (!onnx_axis(walk, onnx_int(walk, "axis", joins_axes ? 1 : -1), data.rank, &axis))
        return false;
    if (joins_axes) {
        data.shape[axis] = value_span(&data, axis, data.rank);
        data.rank = axis + 1;
    }
    Rows rows;
    Activation activation = {onnx_is(walk, "Softmax") ? ACTIVATION_SOFTMAX : ACTIVATION_LOG_SOFTMAX};
    if (!rows_read(walk, &data, axis, ROWS_WHOLE, &rows) || !add_activation(walk, &rows, activation) ||
        !rows_write(walk, &rows, &data))
        return false;
    walk->out[0] = walk->in[0];
    walk->out[0].elements = data.elements;
    return true;
}

static double clip_bound(const Walk *walk, const char *name, size_t input, float otherwise) {
    return walk->in[input].count ? walk->in[input].elements[0].number : onnx_float(walk, name, otherwise);
}

// Any bounds are those of a ReLU or a ReLU6, moved and stretched.
bool onnx_clip(Walk *walk) {
    double low = clip_bound(walk, "min", 1, -FLT_MAX), high = clip_bound(walk, "max", 2, FLT_MAX);
    bool has_low = low > -FLT_MAX, has_high = high < FLT_MAX;
    if (!has_low && !has_high)
        return onnx_identity(walk);
    if (!(low < high))
        return FAIL(walk->error, "its bounds leave no range; " EXPORT_WITHOUT);
    double origin = has_low ? low : high, unit = !has_low ? -1 : has_high ? (high - low) / 6 : 1;
    // Far from zero, the move would cost float32 its digits.
    if (fabs(origin) > 100)
        return FAIL(walk->error, "its bound of %g is too far from zero; " EXPORT_WITHOUT, origin);
    Rows rows;
    return read_rows(walk, &walk->in[0], &rows) && add_scale(walk, &rows, 1 / unit, -origin / unit) &&
           add_activation(walk, &rows, (Activation){has_low && has_high ? ACTIVATION_RELU6 : ACTIVATION_RELU}) &&
           add_scale(walk, &rows, unit, origin) && rows_write(walk, &rows, &walk->out[0]);
}

// Moves to the stage before, if this one has the role.
static bool step_back(const Walk *walk, size_t *stage, Role role) {
    bool found = *stage > STAGE_INPUT && walk->stages[*stage].role == role;
    *stage = found ? walk->stages[*stage].parent : *stage;
    return found;
}

static bool step_back_activation(const Walk *walk, size_t *stage, ActivationKind kind) {
    const Layer *layer = &walk->stages[*stage].layer;
    return layer->kind == LAYER_ACTIVATION && layer->activation.kind == kind && step_back(walk, stage, ROLE_LAYER);
}

// Moves back over one scale, if it is the same for every feature, and gives its factor and offset.
static bool step_back_scale(const Walk *walk, size_t *stage, double *factor, double *offset) {
    if (walk->stages[*stage].role != ROLE_SCALE)
        return false;
    const Tensor *weights = walk->stages[*stage].layer.directions[0].weights;
    for (size_t k = 0; k < weights[WEIGHT_KERNEL].columns; k++)
        if (weights[WEIGHT_KERNEL].values[k] != weights[WEIGHT_KERNEL].values[0] ||
            weights[WEIGHT_BIAS].values[k] != weights[WEIGHT_BIAS].values[0])
            return false;
    *factor = weights[WEIGHT_KERNEL].values[0];
    *offset = weights[WEIGHT_BIAS].values[0];
    return step_back(walk, stage, ROLE_SCALE);
}

bool onnx_unary(Walk *walk) {
    if (walk->in[0].kind == VALUE_CONSTANT)
        return onnx_fold_unary(walk);
    Rows rows;
    if (!read_rows(walk, &walk->in[0], &rows))
        return false;
    if (onnx_is(walk, "Log") && !step_back_activation(walk, &rows.stage, ACTIVATION_SOFTMAX))
        return FAIL(walk->error, "is supported only after a Softmax; " EXPORT_WITHOUT);
    bool ok = onnx_is(walk, "Log")   ? add_activation(walk, &rows, (Activation){ACTIVATION_LOG_SOFTMAX})
              : onnx_is(walk, "Neg") ? add_scale(walk, &rows, -1, 0)
                                     : add_part(walk, &rows, onnx_is(walk, "Sqrt") ? ROLE_ROOT : ROLE_ERF);
    return ok && rows_write(walk, &rows, &walk->out[0]);
}

static bool with_constant(Walk *walk, bool constant_first) {
    Value data = walk->in[constant_first], constant = walk->in[!constant_first];
    bool is_power = onnx_is(walk, "Pow"), divides = onnx_is(walk, "Div"), subtracts = onnx_is(walk, "Sub");
    if ((constant_first && (divides || is_power)) || (is_power && !value_is_all(&constant, 2)) ||
        (divides && data.whole))
        return FAIL(walk->error, "is not a sum or a product with a constant; " EXPORT_WITHOUT);
    Rows rows;
    Stage stage;
    if (!value_expand(walk, &data, &constant, &data) || !value_expand(walk, &constant, &data, &constant) ||
        !read_rows(walk, &data, &rows))
        return false;
    if (is_power)
        return add_part(walk, &rows, ROLE_SQUARE) && rows_write(walk, &rows, &walk->out[0]);
    if (!make_scale(walk, &rows, subtracts && constant_first ? -1 : 1, 0, &stage))
        return false;
    float *values =
        stage.layer.directions[0].weights[divides || onnx_is(walk, "Mul") ? WEIGHT_KERNEL : WEIGHT_BIAS].values;
    size_t inner = value_span(&data, rows.axis + 1, data.rank);
    for (size_t k = 0; k < constant.count; k++) {
        size_t feature = k / inner % rows.width;
        double number = constant.elements[feature * inner].number;
        if (constant.elements[k].number != number)
            return FAIL(walk->error, "its constant differs from step to step; " EXPORT_WITHOUT);
        values[feature] = (float)(divides ? 1 / number : subtracts && !constant_first ? -number : number);
    }
    return rows_advance(walk, &rows, stage) && rows_write(walk, &rows, &walk->out[0]);
}

bool onnx_merge(Walk *walk, const Value *a, const Value *b, Merge merge, Value *out) {
    Value halves[] = {*a, *b}, both;
    size_t axis = onnx_feature_axis(a);
    Rows rows;
    if (axis == a->rank || a->count != b->count || !value_concat(walk, halves, 2, axis, &both) ||
        !rows_read(walk, &both, axis, ROWS_ANY_COLUMNS, &rows) || rows.columns)
        return FAIL(walk->error, NOT_A_CHAIN);
    size_t source = rows.stage;
    step_back(walk, &source, ROLE_FINAL);
    if (walk->stages[source].layer.direction_count != 2)
        return FAIL(walk->error, NOT_A_CHAIN);
    Stage stage = stage_after(walk, rows.stage, ROLE_MERGE, LAYER_IDENTITY);
    stage.layer.merge = merge;
    stage.shape.width /= 2;
    return rows_advance(walk, &rows, stage) && rows_write(walk, &rows, out);
}

// Whether `stage` is sqrt(mean(centred²) + epsilon).
static bool is_deviation(const Walk *walk, size_t stage, size_t centred, double *epsilon) {
    double factor;
    return step_back(walk, &stage, ROLE_ROOT) && step_back_scale(walk, &stage, &factor, epsilon) && factor == 1 &&
           step_back(walk, &stage, ROLE_MEAN) && step_back(walk, &stage, ROLE_SQUARE) && stage == centred &&
           walk->stages[centred].role == ROLE_CENTRED;
}

// Whether the product of the two stages is a multiple of GELU(x), and of which x: they are c·x and d·(1 + erf(x / √2)).
static bool is_gelu(const Walk *walk, size_t *x, size_t gate, double *multiple) {
    double factor = 1, offset = 0;
    *multiple = 2;
    while (step_back_scale(walk, &gate, &factor, &offset) && offset == 0)
        *multiple *= factor;
    if (factor != 1 || offset != 1 || !step_back(walk, &gate, ROLE_ERF) ||
        !step_back_scale(walk, &gate, &factor, &offset) || !is_near(factor, M_SQRT1_2) || offset != 0)
        return false;
    size_t source = *x;
    while (source != gate && step_back_scale(walk, &source, &factor, &offset) && offset == 0)
        *multiple *= factor;
    if (source != gate || offset != 0)
        return false;
    *x = gate;
    return true;
}

// Sets *found, and advances the rows, when they and the other stage make one layer together.
static bool recognise(Walk *walk, Rows *rows, size_t other, bool *found) {
    double number;
    size_t before = other;
    *found = true;
    if (onnx_is(walk, "Sub") && step_back(walk, &before, ROLE_MEAN) && before == rows->stage)
        return add_part(walk, rows, ROLE_CENTRED);
    if (onnx_is(walk, "Div") && is_deviation(walk, other, rows->stage, &number)) {
        Stage norm;
        step_back(walk, &rows->stage, ROLE_CENTRED);
        if (!make_scale(walk, rows, 1, 0, &norm))
            return false;
        norm.role = ROLE_LAYER;
        norm.layer.kind = LAYER_LAYER_NORM;
        norm.layer.epsilon = (float)number;
        return rows_advance(walk, rows, norm);
    }
    if (onnx_is(walk, "Mul") && other == rows->stage)
        return add_part(walk, rows, ROLE_SQUARE);
    if (onnx_is(walk, "Mul") && step_back_activation(walk, &before, ACTIVATION_SIGMOID) && before == rows->stage)
        return add_activation(walk, rows, (Activation){ACTIVATION_SILU});
    if (onnx_is(walk, "Mul") && is_gelu(walk, &rows->stage, other, &number))
        return add_activation(walk, rows, (Activation){ACTIVATION_GELU}) && add_scale(walk, rows, number, 0);
    *found = false;
    return true;
}

// Whether the rows of both lie at the same places, so that broadcasting pairs each step with itself.
static bool are_aligned(const Rows *a, const Rows *b) {
    bool same = a->count == b->count;
    for (size_t axis = 0; same && axis < a->value.rank; axis++)
        same = axis == MIN(a->axis, b->axis) || a->value.shape[axis] == b->value.shape[axis];
    for (size_t r = 0; same && r < a->count; r++)
        same = a->places[r].batch == b->places[r].batch && a->places[r].step == b->places[r].step;
    return same;
}

// Whether each is one step of every input, and the two have one shape.
static bool are_steps_alike(const Walk *walk, const Rows *a, const Rows *b) {
    bool same = a->width == b->width;
    for (size_t axis = 0; same && axis < a->value.rank; axis++)
        same = a->value.shape[axis] == b->value.shape[axis];
    return same && rows_are_one_step(walk, a) && rows_are_one_step(walk, b);
}

static bool with_data(Walk *walk) {
    Rows rows[2];
    Value *lower = &walk->in[walk->in[1].rank < walk->in[0].rank],
          ones = {.rank = MAX(walk->in[0].rank, walk->in[1].rank)};
    for (size_t axis = 0; axis < ones.rank; axis++)
        ones.shape[axis] = 1;
    if (!value_expand(walk, lower, &ones, lower) || !read_rows(walk, &walk->in[0], &rows[0]) ||
        !read_rows(walk, &walk->in[1], &rows[1]))
        return FAIL(walk->error, NOT_A_CHAIN);
    bool multiplies = onnx_is(walk, "Mul"), found;
    for (size_t k = 0; k <= multiplies && are_aligned(&rows[0], &rows[1]); k++) {
        if (!recognise(walk, &rows[k], rows[1 - k].stage, &found))
            return false;
        if (found)
            return rows_write(walk, &rows[k], &walk->out[0]);
    }
    bool subtracts = onnx_is(walk, "Sub");
    if (!multiplies && !subtracts && !onnx_is(walk, "Add"))
        return FAIL(walk->error, NOT_A_CHAIN);
    Merge merge = multiplies ? MERGE_PRODUCT : MERGE_SUM;
    for (size_t k = 0; k < 2 && !subtracts; k++)
        if (onnx_merge(walk, &walk->in[k], &walk->in[1 - k], merge, &walk->out[0]))
            return true;
    if (!are_steps_alike(walk, &rows[0], &rows[1]))
        return FAIL(walk->error, NOT_A_CHAIN);
    return rows_combine(walk, &rows[0], "+-*"[subtracts + 2 * multiplies], &rows[1]) &&
           rows_write(walk, &rows[0], &walk->out[0]);
}

// tf2onnx writes a choice between ids as 0·a + 1·b. Gives the operand that the result equals, or NULL.
static const Value *chosen_ids(const Walk *walk, const Value *data, const Value *constant) {
    bool multiplies = onnx_is(walk, "Mul");
    if (!walk->needs_ids || !constant->whole || !(multiplies || onnx_is(walk, "Add")))
        return NULL;
    return value_is_all(constant, multiplies) ? data : multiplies && value_is_all(constant, 0) ? constant : NULL;
}

bool onnx_binary(Walk *walk) {
    const Value *in = walk->in;
    bool first = in[0].kind == VALUE_DATA, second = in[1].kind == VALUE_DATA;
    const Value *chosen = first != second ? chosen_ids(walk, &in[second], &in[first]) : NULL;
    if (chosen)
        return value_expand(walk, chosen, &in[chosen == in], &walk->out[0]);
    return first && second ? with_data(walk) : first || second ? with_constant(walk, second) : onnx_fold_binary(walk);
}
