// Tests of the data, as masks are made of, and the steps that a length names.
//
// A truth value is the number 0 or 1, so logic is arithmetic.
#include "formats/onnx/onnx.h"

#include <math.h>

// Stands for an infinity, which a product with 0 would make NaN of.
static const double HUGE_SCORE = 1e30;

static bool negate(Walk *walk, const Value *in, Value *out) {
    Value one;
    return value_number(walk, 1, &one) && onnx_apply(walk, "Sub", &one, in, out);
}

bool onnx_logic(Walk *walk) {
    const Value *in = walk->in;
    Value *out = &walk->out[0];
    if (onnx_is(walk, "Not"))
        return negate(walk, &in[0], out);
    bool is_and = onnx_is(walk, "And");
    if (!onnx_apply(walk, is_and ? "Mul" : "Add", &in[0], &in[1], out))
        return false;
    return (is_and && out->kind != VALUE_DATA) || onnx_apply_number(walk, "Greater", out, 0, out);
}

bool onnx_count_stage(Walk *walk, const Value *value, size_t *stage) {
    Rows rows;
    if (!rows_read(walk, value, value->rank, ROWS_WHOLE, &rows) || !rows_settle(walk, &rows))
        return false;
    size_t source = *stage = rows.stage;
    while (source && !stage_feed(walk, source))
        source = walk->stages[source].parent;
    if (source)
        stage_feed(walk, source)->gives_ids = true;
    return !walk->stages[*stage].shape.is_sequence ||
           FAIL(walk->error, "needs one length or position for each input; " EXPORT_WITHOUT);
}

bool stage_mask(Walk *walk, size_t *stage, size_t indicator, bool masked_at) {
    Stage masking = stage_after(walk, indicator, ROLE_LAYER, LAYER_MASKING);
    masking.layer.mask_value = masked_at;
    return stage_add(walk, masking, &indicator) &&
           stage_append(walk, stage, LAYER_SET_MASK, indicator, walk->stages[*stage].shape);
}

// How many positions the constant counts, if it holds just 0, 1, 2 and so on; else 0.
static size_t positions_in(const Value *constant) {
    size_t count = 0;
    for (size_t k = 0; k < constant->count; k++) {
        double number = constant->elements[k].number;
        if (!(number >= 0 && number <= (double)count) || number != trunc(number))
            return 0;
        count = MAX(count, (size_t)number + 1);
    }
    return count > 1 ? count : 0;
}

// Moves from a length to a sequence that is 1 at the steps before it.
static bool add_steps_before(Walk *walk, size_t steps, size_t *stage) {
    Shape shape = {steps, 1, true};
    size_t length = *stage;
    for (*stage = STAGE_INPUT; *stage < walk->stage_count; ++*stage)
        if (walk->stages[*stage].shape.steps == steps && walk->stages[*stage].role <= ROLE_INPUT)
            break;
    if (*stage == walk->stage_count)
        return FAIL(walk->error, "compares a length with %zu positions, and no sequence has as many; " EXPORT_WITHOUT,
                    steps);
    if (!stage_ones(walk, stage))
        return false;
    Stage zeroed = stage_after(walk, *stage, ROLE_LAYER, LAYER_SET_MASK);
    zeroed.layer.zero_masked = true;
    return stage_set_others(walk, &zeroed, &length, 1) && stage_add(walk, zeroed, stage) &&
           stage_append(walk, stage, LAYER_SET_MASK, 0, shape);
}

// position < length
static bool compare_positions(Walk *walk, Value positions, Value lengths, Value *out) {
    size_t stage;
    if (!onnx_count_stage(walk, &lengths, &stage) || !add_steps_before(walk, positions_in(&positions), &stage) ||
        !value_expand(walk, &positions, &lengths, &positions) || !value_expand(walk, &lengths, &positions, &lengths))
        return false;
    *out = lengths;
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0; k < out->count; k++)
        out->elements[k] =
            onnx_element((Label){stage, value_label(&lengths, k).batch, (size_t)positions.elements[k].number});
    return true;
}

// An input of floats is one if another node has taken it for one.
static bool is_length(const Walk *walk, const Value *value) {
    size_t stage = value_stage(value);
    const Feed *feed = stage_origin(walk, stage);
    return stage && (value->whole || (feed && feed->gives_ids)) && walk->stages[stage].shape.steps == 1 &&
           onnx_feature_axis(value) == value->rank;
}

// a > b
static bool exceeds(Walk *walk, const Value *a, const Value *b, Value *out) {
    if (b->kind == VALUE_CONSTANT && positions_in(b) && is_length(walk, a))
        return compare_positions(walk, *b, *a, out);
    if (a->kind == VALUE_CONSTANT && positions_in(a) && is_length(walk, b))
        return onnx_apply_number(walk, "Add", b, 1, out) && compare_positions(walk, *a, *out, out) &&
               negate(walk, out, out);
    return onnx_apply(walk, "Sub", a, b, out) && onnx_activate(walk, (Activation){ACTIVATION_STEP}, out, out);
}

// Data of two values, compared with a number, is the same indicator, its opposite, or a constant.
static bool compare_levels(Walk *walk, size_t side, const double levels[2], Value *out) {
    Value pair = {.rank = 1, .shape = {2}}, answers;
    Rows rows;
    if (!walk_allocate(walk, &pair))
        return false;
    pair.elements[0].number = levels[0];
    pair.elements[1].number = levels[1];
    Value number = walk->in[!side];
    number.rank = 0;
    number.count = 1;
    if (!onnx_apply(walk, walk->op_type, side ? &number : &pair, side ? &pair : &number, &answers) ||
        !value_expand(walk, &walk->in[side], &walk->in[!side], out) ||
        !rows_read_elements(walk, out, ROWS_WHOLE, &rows))
        return false;
    double factor = levels[0] == levels[1]
                        ? 0
                        : (answers.elements[1].number - answers.elements[0].number) / (levels[1] - levels[0]);
    return stage_scale(walk, &rows.stage, factor, answers.elements[0].number - factor * levels[0]) &&
           rows_write(walk, &rows, out);
}

static bool compare_data(Walk *walk, Value *out) {
    const Value *in = walk->in;
    for (size_t side = 0, indicator; side < 2; side++) {
        double levels[2];
        if (value_is_scalar(&in[!side]) && stage_levels(walk, value_stage(&in[side]), &indicator, levels) &&
            fabs(levels[1] - levels[0]) == 1)
            return compare_levels(walk, side, levels, out);
    }
    if (onnx_is(walk, "Equal"))
        return onnx_apply(walk, "Sub", &in[0], &in[1], out) && onnx_apply(walk, "Abs", out, NULL, out) &&
               onnx_activate(walk, (Activation){ACTIVATION_STEP}, out, out) && negate(walk, out, out);
    bool swaps = onnx_is(walk, "Less") || onnx_is(walk, "GreaterOrEqual");
    return exceeds(walk, &in[swaps], &in[!swaps], out) &&
           (!string_ends(walk->op_type, "OrEqual") || negate(walk, out, out));
}

// The graph goes the way of the first number that it compares a setting with.
static bool settle_setting(Walk *walk, Value *setting, const Value *number) {
    if (!onnx_is(walk, "Equal") || !value_is_scalar(number))
        return FAIL(walk->error, "tests an input of one number, other than for equality; " EXPORT_WITHOUT);
    setting->elements[0] = number->elements[0];
    setting->kind = VALUE_CONSTANT;
    for (size_t k = 0; k < walk->graph->input_count; k++)
        if (onnx_slot(walk->graph, walk->graph->inputs[k]->name)->value.elements == setting->elements)
            strings_add(walk->assumptions, "the graph's input '%s' is taken as %.0f, the first value that it tests for",
                        walk->graph->inputs[k]->name, number->elements[0].number);
    return true;
}

bool onnx_compare(Walk *walk) {
    Value *in = walk->in, *out = &walk->out[0];
    for (size_t k = 0; k < 2; k++)
        if (in[k].kind == VALUE_SETTING && !settle_setting(walk, &in[k], &in[!k]))
            return false;
    // Before an embedding, exporters ask whether an id is negative, to count it from the end.
    Feed *feed = in[0].whole ? stage_origin(walk, value_stage(&in[0])) : NULL;
    if (feed && value_is_all(&in[1], 0) && (onnx_is(walk, "Less") || onnx_is(walk, "GreaterOrEqual"))) {
        feed->needs_ids = true;
        in[0].kind = VALUE_CONSTANT;
        if (!walk_allocate(walk, &in[0]))
            return false;
    }
    if (!(in[0].kind == VALUE_CONSTANT && in[1].kind == VALUE_CONSTANT ? onnx_fold_binary(walk)
                                                                       : compare_data(walk, out)))
        return false;
    out->whole = true;
    return true;
}

// Exporters guard a softmax against rows that are masked whole. rnnscope's has no NaN there.
bool onnx_is_nan(Walk *walk) {
    const Value *in = &walk->in[0];
    Value *out = &walk->out[0];
    size_t stage = value_stage(in);
    LayerKind kind = walk->stages[stage].layer.kind;
    if (in->kind == VALUE_DATA && kind != LAYER_ATTENTION && kind != LAYER_STEP_SOFTMAX &&
        !stage_back_activation(walk, &stage, ACTIVATION_SOFTMAX))
        return FAIL(walk->error, "tests the data for NaN; fill the gaps in the data instead, and " EXPORT_WITHOUT);
    *out = *in;
    out->kind = VALUE_CONSTANT;
    out->whole = true;
    if (!walk_allocate(walk, out))
        return false;
    for (size_t k = 0; in->kind == VALUE_CONSTANT && k < in->count; k++)
        out->elements[k].number = isnan(in->elements[k].number) != 0;
    return true;
}

static bool make_finite(Walk *walk, Value *value) {
    return value->kind == VALUE_DATA || (onnx_apply_number(walk, "Max", value, -HUGE_SCORE, value) &&
                                         onnx_apply_number(walk, "Min", value, HUGE_SCORE, value));
}

// condition·a + (1 − condition)·b. A fill that only takes a score out of a softmax is added to it instead.
static bool choose_by_data(Walk *walk, Value *out) {
    Value *in = walk->in, conditions[2] = {in[0]}, parts[2];
    if (!make_finite(walk, &in[1]) || !make_finite(walk, &in[2]) || !negate(walk, &in[0], &conditions[1]))
        return false;
    for (size_t k = 0; k < 2; k++) {
        const Value *fill = &in[2 - k];
        bool is_masked =
            onnx_are_scores(walk, &in[1 + k]) && value_is_scalar(fill) && fill->elements[0].number <= MASKING_SCORE;
        parts[k] = in[1 + k];
        if (!is_masked && !onnx_apply(walk, "Mul", &in[1 + k], &conditions[k], &parts[k]))
            return false;
    }
    return onnx_apply(walk, "Add", &parts[0], &parts[1], out);
}

bool onnx_where(Walk *walk) {
    const Value *in = walk->in;
    Value *out = &walk->out[0];
    if (in[0].kind == VALUE_CONSTANT && in[1].kind == VALUE_CONSTANT && in[2].kind == VALUE_CONSTANT)
        return onnx_fold_where(walk);
    if (!value_is_scalar(&in[0]))
        return choose_by_data(walk, out);
    size_t chosen = in[0].elements[0].number != 0 ? 1 : 2;
    onnx_note_choice(walk, &in[0]);
    return value_expand(walk, &in[chosen], &in[3 - chosen], out) && value_expand(walk, out, &in[0], out);
}

// PyTorch sorts a batch by length, and later undoes that. Each input runs alone here, so the order is kept.
bool onnx_top_k(Walk *walk) {
    const Value *in = walk->in;
    if (in[0].rank != 1 || in[0].count != walk->batch || !in[0].whole || !value_is_all(&in[1], (double)walk->batch))
        return FAIL(walk->error, "this operator is not supported; export the model with its scores as the output");
    Value *order = &walk->out[1];
    walk->out[0] = in[0];
    *order = (Value){.whole = true, .rank = 1, .shape = {walk->batch}};
    if (!walk_allocate(walk, order))
        return false;
    for (size_t k = 0; k < order->count; k++)
        order->elements[k].number = (double)k;
    return true;
}

// Takes from each line along the axis the step that `position` names for its input. The axis is left with size 1.
static bool pick_named_step(Walk *walk, const Value *data, size_t axis, const Value *position, Value *out) {
    size_t stage, named;
    if (data->kind != VALUE_DATA || !data->count || value_varies(data, axis) & (VARIES_FEATURE | VARIES_BATCH))
        return FAIL(walk->error,
                    "picks by a computed position, and neither a row of an embedding nor a step; export the "
                    "model with a batch of 1, or without it");
    if (!onnx_count_stage(walk, position, &named) || !steps_along(walk, data, axis, false, &stage, out))
        return false;
    Stage pick = stage_after(walk, stage, ROLE_LAYER, LAYER_PICK_STEP);
    pick.shape = (Shape){1, pick.shape.width};
    double factor, offset;
    for (size_t before = named;
         stage_back_scale(walk, &before, &factor, &offset) && factor == 1 && fabs(offset) < MAX_STEPS; named = before)
        pick.layer.rows.start += lround(offset);
    if (!stage_set_others(walk, &pick, &named, 1) || !stage_add(walk, pick, &stage))
        return false;
    value_set_stage(out, stage);
    return true;
}

// Puts the shape of the indices, up to `rank`, in the place of the first axes from `axis` on.
static bool shape_as_gathered(Walk *walk, size_t axis, size_t axes, size_t rank, Value *out) {
    Value picked = *out;
    if (picked.rank - axes + rank > MAX_RANK)
        return FAIL(walk->error, TOO_MANY_AXES);
    out->rank = axis;
    for (size_t k = 0; k < rank; k++)
        out->shape[out->rank++] = walk->in[1].shape[k];
    for (size_t k = axis + axes; k < picked.rank; k++)
        out->shape[out->rank++] = picked.shape[k];
    return value_span(out, 0, out->rank) == out->count || FAIL(walk->error, MIXED_BATCH);
}

bool onnx_gather_steps(Walk *walk) {
    const Value *in = walk->in;
    size_t axis;
    return onnx_axis(walk, onnx_int(walk, "axis", 0), in[0].rank, &axis) &&
           pick_named_step(walk, &in[0], axis, &in[1], &walk->out[0]) &&
           shape_as_gathered(walk, axis, 1, in[1].rank, &walk->out[0]);
}

bool onnx_gather_elements(Walk *walk) {
    const Value *in = walk->in;
    Value *out = &walk->out[0];
    size_t axis;
    if (!onnx_axis(walk, onnx_int(walk, "axis", 0), in[0].rank, &axis))
        return false;
    if (in[1].count * in[0].shape[axis] != in[0].count || in[1].rank != in[0].rank || in[1].shape[axis] != 1)
        return FAIL(walk->error, "picks more than one step of each input; " EXPORT_WITHOUT);
    if (!value_is_scalar(&in[1]))
        return pick_named_step(walk, &in[0], axis, &in[1], out);
    int64_t index = value_int(&in[1], 0);
    return value_slice(walk, &in[0], axis, index + (index < 0 ? (int64_t)in[0].shape[axis] : 0), 1, 1, out);
}

// One list of indices, of which all but the step's are 0.
bool onnx_gather_nd(Walk *walk) {
    const Value *data = &walk->in[0], *indices = &walk->in[1];
    size_t count = indices->rank ? indices->shape[indices->rank - 1] : 0, axis = 0;
    while (axis + 1 < MIN(count, data->rank) && data->shape[axis] == 1)
        axis++;
    Value position;
    if (!count || count != indices->count || count > data->rank || value_span(data, 0, count) != data->shape[axis])
        return FAIL(walk->error, "picks more than one step of one input; export the model with a batch of 1");
    return value_slice(walk, indices, indices->rank - 1, (int64_t)axis, 1, 1, &position) &&
           pick_named_step(walk, data, axis, &position, &walk->out[0]) &&
           shape_as_gathered(walk, 0, count, indices->rank - 1, &walk->out[0]);
}
