// Softmaxes, and the scores that go into them.
//
// Queries times keys are a ROLE_SCORES stage whose features are [heads][keys]. Scales and masks become options of that
// stage, and a softmax over the keys makes an attention layer of it.
#include "formats/onnx/onnx.h"

#include <math.h>

static size_t key_count(const Stage *scores) {
    return scores->shape.width / scores->layer.heads;
}

// The stage of pairs that single scores have been computed from, row by row; or STAGE_PADDING.
static size_t pairs_behind(const Walk *walk, size_t stage) {
    if (walk->stages[stage].shape.width != 1)
        return STAGE_PADDING;
    while (stage && layer_is_rowwise(&walk->stages[stage].layer))
        stage = walk->stages[stage].parent;
    return walk->stages[stage].role == ROLE_PAIRS ? stage : STAGE_PADDING;
}

bool onnx_are_scores(const Walk *walk, const Value *value) {
    size_t stage = value->kind == VALUE_DATA && value->count ? value_label(value, 0).stage : STAGE_PADDING;
    return (walk->stages[stage].role == ROLE_SCORES || pairs_behind(walk, stage)) && value_stage(value);
}

// Goes back from a score to the tanh that it is a weighted sum of. An offset changes no softmax.
static bool read_score_weights(const Walk *walk, size_t *stage, float *weights, size_t width) {
    for (size_t k = 0; k < width; k++)
        weights[k] = 1;
    for (size_t sums = 0;; *stage = walk->stages[*stage].parent) {
        const Stage *part = &walk->stages[*stage];
        const Tensor *kernel = &part->layer.directions[0].weights[WEIGHT_KERNEL];
        bool is_mean = stage_is_mean(part), is_dense = part->role == ROLE_LAYER && part->layer.kind == LAYER_DENSE;
        if (!is_mean && !is_dense && part->role != ROLE_SCALE)
            return sums == 1 && stage_back_activation(walk, stage, ACTIVATION_TANH);
        sums += is_mean || is_dense;
        for (size_t k = 0; k < width; k++)
            weights[k] *= is_mean ? 1 / (float)width : kernel->values[k % (kernel->rows * kernel->columns)];
    }
}

// A dense layer on two joined sequences is the sum of one on each.
static bool split_dense(Walk *walk, const Stage *dense, size_t sources[2]) {
    for (size_t k = 0, first = 0; k < 2; k++) {
        Stage half = stage_after(walk, sources[k], ROLE_LAYER, LAYER_DENSE);
        Tensor *weights = half.layer.directions[0].weights;
        const Tensor *whole = dense->layer.directions[0].weights;
        weights[WEIGHT_KERNEL] = (Tensor){half.shape.width, dense->shape.width, whole[WEIGHT_KERNEL].values + first};
        weights[WEIGHT_BIAS] = k ? (Tensor){0} : whole[WEIGHT_BIAS];
        first += half.shape.width * dense->shape.width;
        half.shape.width = dense->shape.width;
        if (!stage_add(walk, half, &sources[k]))
            return false;
    }
    return true;
}

// The two sequences whose sum, for each pair of their steps, the stage is.
static bool read_summands(Walk *walk, size_t stage, size_t pairs, size_t sources[2]) {
    Stage joined = walk->stages[pairs], bias = walk->stages[stage];
    sources[0] = joined.parent;
    sources[1] = joined.others[0];
    bool has_bias = stage_back(walk, &stage, ROLE_SCALE), ok = true;
    for (size_t k = 0; has_bias && k < bias.shape.width; k++)
        ok &= bias.layer.directions[0].weights[WEIGHT_KERNEL].values[k] == 1;
    Stage dense = walk->stages[stage];
    if (joined.layer.kind == LAYER_CONCATENATE)
        ok = ok && dense.role == ROLE_LAYER && dense.layer.kind == LAYER_DENSE && dense.parent == pairs &&
             split_dense(walk, &dense, sources);
    else
        ok = ok && stage == pairs && joined.layer.operation == ARITHMETIC_ADD &&
             walk->stages[sources[0]].shape.width == walk->stages[sources[1]].shape.width;
    bias.parent = sources[0];
    bias.shape = walk->stages[sources[0]].shape;
    return ok && (!has_bias || stage_add(walk, bias, &sources[0]));
}

// Gives v·tanh(q + k) the labels of scores. The keys lie along the axis.
static bool read_additive(Walk *walk, size_t axis, Value *value) {
    size_t stage = value_stage(value), pairs = pairs_behind(walk, stage), sum = stage, sources[2];
    if (!pairs)
        return true;
    while (walk->stages[sum].shape.width == 1 && sum != pairs)
        sum = walk->stages[sum].parent;
    Tensor weights;
    if (!walk_tensor(walk, &weights, 1, walk->stages[sum].shape.width))
        return false;
    if (value->shape[axis] < 2 || !read_score_weights(walk, &stage, weights.values, weights.columns) ||
        !read_summands(walk, stage, pairs, sources))
        return FAIL(walk->error, "its scores of all pairs of steps are not v·tanh(q + k); " EXPORT_WITHOUT);
    size_t second = walk->stages[sources[1]].shape.steps;
    bool keys_second =
        value_label(value, value_span(value, axis + 1, value->rank)).step == value_label(value, 0).step + 1;
    Stage scores = stage_after(walk, sources[!keys_second], ROLE_SCORES, LAYER_DOT);
    scores.layer.additive = true;
    scores.layer.directions[0].weights[WEIGHT_KERNEL] = weights;
    scores.shape.width = walk->stages[sources[keys_second]].shape.steps;
    Value labels = *value;
    if (!stage_set_others(walk, &scores, &sources[keys_second], 1) || !stage_add(walk, scores, &stage) ||
        !walk_allocate(walk, &labels))
        return false;
    for (size_t k = 0; k < labels.count; k++) {
        Label pair = value_label(value, k);
        size_t steps[] = {pair.step / second, pair.step % second};
        labels.elements[k] = onnx_element((Label){stage, pair.batch, steps[!keys_second], steps[keys_second]});
    }
    *value = labels;
    return true;
}

// Whether the constant takes out just the keys that come after each query.
static bool is_causal(const Value *scores, const Value *addend, size_t keys) {
    for (size_t k = 0; k < scores->count; k++) {
        Label label = value_label(scores, k);
        double number = addend->elements[k].number;
        if (label.feature % keys > label.step ? !(number <= MASKING_SCORE) : number != 0)
            return false;
    }
    return true;
}

// Whether each score meets the one number that a sequence has for its key.
static bool is_by_key(const Walk *walk, const Value *scores, const Value *addend, size_t keys) {
    Shape shape = walk->stages[value_stage(addend)].shape;
    bool ok = shape.steps == keys && shape.width == 1;
    for (size_t k = 0; ok && k < scores->count; k++) {
        Label score = value_label(scores, k), mask = value_label(addend, k);
        ok = mask.batch == score.batch && mask.step == score.feature % keys;
    }
    return ok;
}

static bool add_to_scores(Walk *walk, Value scores, Value addend, bool *done) {
    if (!scores.rank || !read_additive(walk, scores.rank - 1, &scores) ||
        !value_expand(walk, &addend, &scores, &addend))
        return !scores.rank;
    Stage stage = walk->stages[value_stage(&scores)];
    size_t keys = key_count(&stage), masked = stage.others[0], indicator;
    double levels[2];
    if (addend.count != scores.count)
        return true;
    if (addend.kind == VALUE_CONSTANT) {
        bool is_zero = value_is_all(&addend, 0);
        *done = is_zero || is_causal(&scores, &addend, keys);
        stage.layer.causal |= !is_zero;
    } else if (stage_levels(walk, value_stage(&addend), &indicator, levels) && fmax(levels[0], levels[1]) == 0 &&
               fmin(levels[0], levels[1]) <= MASKING_SCORE && walk->stages[masked].layer.kind != LAYER_SET_MASK &&
               is_by_key(walk, &scores, &addend, keys)) {
        *done = true;
        if (!stage_mask(walk, &masked, indicator, levels[1] < 0) || !stage_set_others(walk, &stage, &masked, 1))
            return false;
    }
    return !*done || value_relabel(walk, &scores, stage, &walk->out[0]);
}

bool onnx_adjust_scores(Walk *walk, const Value *scores, const Value *operand, bool *done) {
    if (!onnx_are_scores(walk, scores))
        return true;
    Stage stage = walk->stages[value_stage(scores)];
    bool are_pairs = stage.role != ROLE_SCORES;
    if (onnx_is(walk, "Add") && !(are_pairs && value_is_scalar(operand)))
        return add_to_scores(walk, *scores, *operand, done);
    if (are_pairs || !value_is_scalar(operand) || !(operand->elements[0].number > 0) || operand->rank > scores->rank ||
        operand->count > 1 || !(onnx_is(walk, "Mul") || onnx_is(walk, "Div")))
        return true;
    double number = operand->elements[0].number;
    stage.layer.scale = (float)(onnx_is(walk, "Mul") ? stage.layer.scale * number : stage.layer.scale / number);
    *done = true;
    return value_relabel(walk, scores, stage, &walk->out[0]);
}

// Whether each line along the axis is all the keys of one query and head, in order.
static bool runs_over_keys(const Value *scores, size_t axis, size_t keys) {
    size_t inner = value_span(scores, axis + 1, scores->rank);
    bool ok = scores->shape[axis] == keys;
    for (size_t k = 0; ok && k < scores->count; k++) {
        size_t key = k / inner % keys;
        Label label = value_label(scores, k), first = value_label(scores, k - key * inner);
        ok = label.batch == first.batch && label.step == first.step &&
             label.feature == first.feature / keys * keys + key;
    }
    return ok;
}

static bool softmax_over_steps(Walk *walk, const Value *data, size_t axis, Value *out) {
    size_t stage, size = data->shape[axis], inner = value_span(data, axis + 1, data->rank);
    Value line;
    if (!steps_along(walk, data, axis, false, &stage, &line) ||
        !stage_append(walk, &stage, LAYER_STEP_SOFTMAX, 0, walk->stages[stage].shape) ||
        (onnx_is(walk, "LogSoftmax") && !stage_activate(walk, &stage, (Activation){ACTIVATION_LOG})) ||
        !value_slice(walk, &line, axis, 0, 0, size, out))
        return false;
    for (size_t k = 0; k < out->count; k++) {
        Label label = value_label(out, k);
        out->elements[k] = onnx_element((Label){stage, label.batch, k / inner % size, label.feature});
    }
    return true;
}

// One score for each step, as the graph's result, is a vector of classes.
static bool gives_classes(const Walk *walk, const Value *data, size_t axis) {
    return axis + 1 == data->rank && data->count == walk->batch * data->shape[axis] &&
           string_equal(walk->node->outputs[0], walk->graph->output->name);
}

static bool add_softmax(Walk *walk, Value data, size_t axis, Value *out) {
    bool is_plain = onnx_is(walk, "Softmax");
    if (is_plain && onnx_are_scores(walk, &data)) {
        if (!read_additive(walk, axis, &data))
            return false;
        Stage stage = walk->stages[value_stage(&data)];
        stage.role = ROLE_LAYER;
        stage.layer.kind = LAYER_ATTENTION;
        if (runs_over_keys(&data, axis, key_count(&stage)))
            return value_relabel(walk, &data, stage, out);
    }
    unsigned varies = value_varies(&data, axis);
    if (varies & VARIES_STEP && !(varies & VARIES_FEATURE) && !gives_classes(walk, &data, axis))
        return softmax_over_steps(walk, &data, axis, out);
    if (data.shape[axis] == 1 && onnx_feature_axis(&data) < data.rank)
        return FAIL(walk->error, "runs over an axis of size 1, which is the batch's or has no meaning; check its axis, "
                                 "and export the model again");
    Rows rows;
    return rows_read(walk, &data, axis, ROWS_TERMS, &rows) &&
           stage_activate(walk, &rows.stage, (Activation){is_plain ? ACTIVATION_SOFTMAX : ACTIVATION_LOG_SOFTMAX}) &&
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
    if (!add_softmax(walk, data, axis, &data))
        return false;
    walk->out[0] = walk->in[0];
    walk->out[0].elements = data.elements;
    return true;
}
