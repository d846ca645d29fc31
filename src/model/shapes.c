// What flows between the layers.
#include "model/parts.h"

static size_t window_steps(const Window *window, size_t steps) {
    size_t span = (window->size - 1) * window->dilation + 1, padded = steps + window->pad_before + window->pad_after;
    return window->pad_same ? divide_up(steps, window->stride)
           : padded < span  ? 0
                            : (padded - span) / window->stride + 1;
}

Frame frame_after(const Layer *layer) {
    return (Frame){window_steps(&layer->window, layer->frame.rows), window_steps(&layer->across, layer->frame.columns),
                   layer->kind == LAYER_CONV2D ? layer->directions[0].weights[WEIGHT_KERNEL].columns
                                               : layer->frame.channels};
}

// One layer's shape in the making. `out` starts as the first source's.
typedef struct {
    const Model *model;
    const Layer *layer;
    const Shape *shapes;
    Shape *out;
    Error *error;
} Fit;

static Shape source(const Fit *fit, size_t k) {
    return fit->shapes[fit->layer->from[k]];
}

static bool agree(size_t a, size_t b) {
    return !a || !b || a == b;
}

static bool needs_sequence(const Fit *fit, size_t k) {
    return source(fit, k).is_sequence || FAIL(fit->error, "needs a sequence, and gets a vector");
}

static bool takes_width(const Fit *fit, size_t width) {
    return agree(source(fit, 0).width, width) ||
           FAIL(fit->error, "takes rows of %zu, and gets rows of %zu", width, source(fit, 0).width);
}

static bool unchanged(UNUSED const Fit *fit) {
    return true;
}

static bool weighted(const Fit *fit) {
    const Layer *layer = fit->layer;
    const Tensor *kernel = &layer->directions[0].weights[WEIGHT_KERNEL];
    fit->out->width = layer->units * (layer->merge == MERGE_CONCAT ? layer->direction_count : 1);
    bool is_norm = layer->kind == LAYER_BATCH_NORM || layer->kind == LAYER_LAYER_NORM;
    return takes_width(fit, is_norm ? kernel->columns : kernel->rows / layer->window.size);
}

static bool recurrent(const Fit *fit) {
    for (size_t k = 1; k < fit->layer->from_count; k++)
        if (source(fit, k).steps != 1 || source(fit, k).width != fit->layer->units)
            return FAIL(fit->error, "needs a vector of %zu for its first state, and gets [%zu, %zu]", fit->layer->units,
                        source(fit, k).steps, source(fit, k).width);
    return needs_sequence(fit, 0) && weighted(fit);
}

static bool embedding(const Fit *fit) {
    fit->out->is_masked = fit->layer->mask_zero;
    fit->out->width = fit->layer->units;
    return takes_width(fit, 1);
}

static bool masking(const Fit *fit) {
    return fit->out->is_masked = true;
}

static bool windowed(const Fit *fit) {
    const Window *window = &fit->layer->window;
    size_t steps = fit->out->steps;
    fit->out->is_masked = false;
    if (steps && !(fit->out->steps = window_steps(window, steps)))
        return FAIL(fit->error, "its window spans %zu steps, and only %zu reach it; use longer inputs",
                    (window->size - 1) * window->dilation + 1, steps);
    return needs_sequence(fit, 0) && (fit->layer->kind == LAYER_POOL || weighted(fit));
}

static size_t frame_size(Frame frame) {
    return size_product(size_product(frame.rows, frame.columns), frame.channels);
}

static bool framed(const Fit *fit) {
    Frame frame = fit->layer->frame;
    if (!frame_size(frame) || !(fit->out->width = frame_size(frame_after(fit->layer))))
        return FAIL(fit->error, "its window does not fit a frame of %zu by %zu", frame.rows, frame.columns);
    size_t taps = size_product(fit->layer->window.size, fit->layer->across.size);
    return within_limit(size_product(taps, frame_size(frame)), MAX_VALUES, "values under its windows",
                        "use smaller frames", fit->error) &&
           takes_width(fit, frame_size(frame));
}

static bool reduced(const Fit *fit) {
    Shape in = source(fit, 0);
    *fit->out = (Shape){1, in.width};
    if (fit->layer->reduction != REDUCE_FLATTEN)
        return needs_sequence(fit, 0);
    size_t width = size_product(in.steps, in.width), units = fit->layer->units;
    fit->out->width = units ? units : width;
    return needs_sequence(fit, 0) &&
           (agree(width, units) ||
            FAIL(fit->error, "flattens exactly %zu steps, and gets %zu", units / in.width, in.steps));
}

static bool repeated(const Fit *fit) {
    *fit->out = (Shape){fit->layer->from_count > 1 ? source(fit, 1).steps : fit->layer->repeats, fit->out->width, true};
    return !source(fit, 0).is_sequence || FAIL(fit->error, "needs a vector, and gets a sequence");
}

static bool given(const Fit *fit) {
    const Tensor *kernel = &fit->layer->directions[0].weights[WEIGHT_KERNEL];
    *fit->out =
        fit->layer->kind == LAYER_INPUT ? fit->layer->shape : (Shape){kernel->rows, kernel->columns, kernel->rows > 1};
    return true;
}

// A size of 1 is repeated to fit the other.
static bool broadcast(size_t *size, size_t other) {
    if (*size != 1 && other != 1 && !agree(*size, other))
        return false;
    *size = *size == 1 ? other : other == 1 ? *size : MAX(*size, other);
    return true;
}

static bool stacked(const Fit *fit) {
    *fit->out = (Shape){fit->out->steps, fit->out->width, true};
    for (size_t k = 1; k < fit->layer->from_count; k++) {
        Shape in = source(fit, k);
        if (!agree(in.width, fit->out->width))
            return FAIL(fit->error, "puts rows of %zu after rows of %zu", in.width, fit->out->width);
        fit->out->steps = in.steps && fit->out->steps ? fit->out->steps + in.steps : 0;
        fit->out->width = MAX(fit->out->width, in.width);
    }
    return true;
}

static bool merged(const Fit *fit) {
    const Layer *layer = fit->layer;
    Shape *out = fit->out;
    if (layer->along_steps)
        return stacked(fit);
    bool any = false, all = true;
    for (size_t k = 0; k < layer->from_count; k++) {
        Shape in = source(fit, k);
        if (!broadcast(&out->steps, in.steps))
            return FAIL(fit->error, "joins %zu steps to %zu; give its inputs the same length", in.steps, out->steps);
        if (layer->kind == LAYER_ELEMENTWISE && !broadcast(&out->width, in.width))
            return FAIL(fit->error, "joins rows of %zu to rows of %zu", in.width, out->width);
        if (layer->kind == LAYER_CONCATENATE && k > 0)
            out->width = in.width && out->width ? out->width + in.width : 0;
        out->is_sequence |= in.is_sequence;
        any |= in.is_masked;
        all &= in.is_masked || !in.is_sequence;
    }
    out->is_masked = any && (layer->mask_rule == MASKS_ANY || (layer->mask_rule == MASKS_ALL && all));
    return true;
}

static bool selected(const Fit *fit) {
    Shape in = source(fit, 0), *out = fit->out;
    const Layer *layer = fit->layer;
    out->steps = in.steps ? indices_within(layer->rows, in.steps).count : layer->rows.single;
    out->width = indices_within(layer->columns, in.width).count;
    out->is_sequence &= !layer->rows.single;
    out->is_masked &= !layer->rows.single;
    return ((out->steps || !in.steps) && (out->width || !in.width)) ||
           FAIL(fit->error, "selects nothing of %zu steps of %zu; use longer inputs", in.steps, in.width);
}

static bool is_one_number(const Fit *fit, size_t k) {
    return (source(fit, k).steps == 1 && source(fit, k).width == 1) ||
           FAIL(fit->error, "needs one number for each input, to count its steps");
}

static bool picked(const Fit *fit) {
    *fit->out = (Shape){1, fit->out->width};
    return needs_sequence(fit, 0) && is_one_number(fit, 1);
}

static bool final_state(const Fit *fit) {
    const Layer *layer = fit->layer, *cell = layer->from[0] ? &fit->model->layers[layer->from[0] - 1] : layer;
    *fit->out = (Shape){1, cell->units};
    return (layer->signal >= SIGNAL_C && layer_has_signal(cell, layer->signal) &&
            layer->direction < cell->direction_count) ||
           FAIL(fit->error, "takes a state that the layer before it does not have");
}

static bool transposed(const Fit *fit) {
    *fit->out = (Shape){fit->out->width, fit->out->steps, true};
    return true;
}

static bool reshaped(const Fit *fit) {
    Shape in = source(fit, 0), wanted = fit->layer->shape, *out = fit->out;
    size_t size = size_product(in.steps, in.width), steps = wanted.is_sequence ? wanted.steps : 1;
    if (!steps && !wanted.width)
        return FAIL(fit->error, "leaves both its steps and its width open");
    *out = (Shape){steps ? steps : size / wanted.width, wanted.width ? wanted.width : size / steps, wanted.is_sequence};
    return !size || size_product(out->steps, out->width) == size ||
           FAIL(fit->error, "cannot make [%zu, %zu] of %zu steps of %zu", out->steps, out->width, in.steps, in.width);
}

static bool remasked(const Fit *fit) {
    fit->out->is_masked = fit->layer->from_count > 1 && (source(fit, 1).is_masked || !source(fit, 1).is_sequence);
    if (!fit->out->is_masked)
        return true;
    if (!source(fit, 1).is_sequence)
        return is_one_number(fit, 1);
    return agree(fit->out->steps, source(fit, 1).steps) ||
           FAIL(fit->error, "has %zu steps, and its mask %zu", fit->out->steps, source(fit, 1).steps);
}

static bool over_steps(const Fit *fit) {
    return needs_sequence(fit, 0);
}

static bool dotted(const Fit *fit) {
    size_t summed[2], kept[2];
    for (size_t k = 0; k < 2; k++) {
        Shape in = source(fit, k);
        summed[k] = fit->layer->sums_steps[k] ? in.steps : in.width;
        kept[k] = fit->layer->sums_steps[k] ? in.width : in.steps;
    }
    *fit->out = (Shape){kept[0], kept[1], source(fit, 0).is_sequence || fit->layer->sums_steps[0]};
    return agree(summed[0], summed[1]) ||
           FAIL(fit->error, "sums over %zu values of one source and %zu of the other", summed[0], summed[1]);
}

static bool splits_into_heads(const Fit *fit, size_t width) {
    return (fit->layer->heads && width && width % fit->layer->heads == 0) ||
           FAIL(fit->error, "cannot part rows of %zu among %zu heads", width, fit->layer->heads);
}

static bool attended(const Fit *fit) {
    Shape keys = source(fit, 1);
    const Tensor *kernel = &fit->layer->directions[0].weights[WEIGHT_KERNEL];
    if (kernel->values && (kernel->rows != 1 || kernel->columns != (fit->layer->additive ? keys.width : 1)))
        return FAIL(fit->error, "its scale is [%zu, %zu], which does not fit its keys", kernel->rows, kernel->columns);
    fit->out->width = size_product(keys.steps, fit->layer->heads);
    return needs_sequence(fit, 1) && splits_into_heads(fit, keys.width) && takes_width(fit, keys.width);
}

static bool summed(const Fit *fit) {
    Shape values = source(fit, 1);
    fit->out->width = values.width;
    return needs_sequence(fit, 1) && splits_into_heads(fit, values.width) &&
           takes_width(fit, size_product(values.steps, fit->layer->heads));
}

static bool (*const fits[LAYER_KINDS])(const Fit *fit) = {
    [LAYER_LSTM] = recurrent,          [LAYER_GRU] = recurrent,        [LAYER_RNN] = recurrent,
    [LAYER_DENSE] = weighted,          [LAYER_ACTIVATION] = unchanged, [LAYER_EMBEDDING] = embedding,
    [LAYER_MASKING] = masking,         [LAYER_CONV1D] = windowed,      [LAYER_POOL] = windowed,
    [LAYER_BATCH_NORM] = weighted,     [LAYER_LAYER_NORM] = weighted,  [LAYER_REDUCE] = reduced,
    [LAYER_REPEAT] = repeated,         [LAYER_IDENTITY] = unchanged,   [LAYER_CONV2D] = framed,
    [LAYER_POOL2D] = framed,           [LAYER_INPUT] = given,          [LAYER_CONSTANT] = given,
    [LAYER_CONCATENATE] = merged,      [LAYER_ELEMENTWISE] = merged,   [LAYER_SELECT] = selected,
    [LAYER_PICK_STEP] = picked,        [LAYER_TRANSPOSE] = transposed, [LAYER_FINAL_STATE] = final_state,
    [LAYER_RESHAPE] = reshaped,        [LAYER_SET_MASK] = remasked,    [LAYER_DOT] = dotted,
    [LAYER_STEP_SOFTMAX] = over_steps, [LAYER_ATTENTION] = attended,   [LAYER_WEIGHTED_SUM] = summed,
};

bool layer_shape(const Model *model, const Layer *layer, const Shape *shapes, Shape *out, Error *error) {
    *out = layer->from_count ? shapes[layer->from[0]] : (Shape){0};
    return fits[layer->kind](&(Fit){model, layer, shapes, out, error}) &&
           within_limit(out->steps, MAX_STEPS, "steps", "use shorter inputs, or fewer repeats", error);
}

bool count_values(const Layer *layer, Shape shape, size_t *values, Error *error) {
    enum { LANES = 16, TRACED = 6 };
    size_t traced = layer && layer_is_recurrent(layer) ? TRACED * layer->direction_count * MAX(layer->units, LANES) : 0;
    *values += size_product(MAX(shape.steps, 1), CLAMP(shape.width, LANES, MAX_VALUES + 1U) + traced);
    return within_limit(*values, MAX_VALUES, "values to keep for one input", "use fewer steps, or narrower layers",
                        error);
}

bool model_shapes(const Model *model, size_t steps, Shape *shapes, Error *error) {
    if (steps == 0 || steps > MAX_STEPS)
        return FAIL_PAST_LIMIT(error, "an input must have from 1 to %s steps, the limit, not %zu; give another length",
                               with_commas(MAX_STEPS).text, steps);
    shapes[0] = (Shape){.steps = steps, .width = model->features, .is_sequence = true};
    size_t values = 0;
    if (!count_values(NULL, shapes[0], &values, error))
        return false;
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (!layer_shape(model, layer, shapes, &shapes[l + 1], error) ||
            !count_values(layer, shapes[l + 1], &values, error))
            return FAIL_WITHIN(error, "layer %s", layer->name);
    }
    return true;
}
