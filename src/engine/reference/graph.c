// The layers that only a model that branches has.
#include "engine/reference/place.h"

static const ReferenceActivations *source(const Place *at, size_t k) {
    return &at->reference->activations[at->layer->from[k]];
}

// One step, or one feature, stands for all.
static double broadcast(const ReferenceActivations *in, size_t step, size_t k) {
    return reference_row(in, step % in->shape.steps)[k % in->shape.width];
}

static void merge_masks(const Place *at) {
    size_t masked = 0, masks = 0;
    for (size_t s = 0; s < at->layer->from_count; s++) {
        masks += source(at, s)->shape.is_masked;
        masked += source(at, s)->mask[at->step % source(at, s)->shape.steps];
    }
    *at->masked = at->out.is_masked && (at->layer->mask_rule == MASKS_ALL ? masked == masks : masked > 0);
}

static double concatenated(const Place *at, size_t k) {
    size_t s = 0, step = at->step;
    merge_masks(at);
    if (at->layer->along_steps)
        for (; step >= source(at, s)->shape.steps; s++)
            step -= source(at, s)->shape.steps;
    else
        for (; k >= source(at, s)->shape.width; s++)
            k -= source(at, s)->shape.width;
    return broadcast(source(at, s), step, k);
}

static double combined(const Place *at, size_t k) {
    double a = broadcast(at->in, at->step, k);
    for (size_t s = 1; s < at->layer->from_count; s++) {
        double b = broadcast(source(at, s), at->step, k), nan = isnan(a) || isnan(b) ? NAN : 0;
        double results[] = {a + b, a - b, a * b, a / b, fmax(a, b) + nan, fmin(a, b) + nan, a + b};
        a = results[at->layer->operation];
    }
    merge_masks(at);
    return at->layer->operation == ARITHMETIC_AVERAGE ? a / (double)at->layer->from_count : a;
}

static double selected(const Place *at, size_t k) {
    size_t step = selection_at(indices_within(at->layer->rows, at->in->shape.steps), at->step);
    *at->masked = at->out.is_masked && at->in->mask[step];
    return reference_row(at->in, step)[selection_at(indices_within(at->layer->columns, at->width), k)];
}

static double picked(const Place *at, size_t k) {
    long steps = (long)at->in->shape.steps, step = (long)floor(source(at, 1)->values[0]) + at->layer->rows.start;
    step += step < 0 ? steps : 0;
    return reference_row(at->in, (size_t)CLAMP(step, 0, steps - 1))[k];
}

static double final_state(const Place *at, size_t k) {
    const Model *model = at->reference->model;
    size_t rnn = model_rnn_at(model, at->layer->from[0] - 1, at->layer->direction);
    size_t last = rnn_direction(model, rnn)->reads_backwards ? 0 : at->in->shape.steps - 1;
    return reference_signal(at->reference, rnn, at->layer->signal, last)[k];
}

static double transposed(const Place *at, size_t k) {
    return reference_row(at->in, k)[at->step];
}

static double reshaped(const Place *at, size_t k) {
    return at->in->values[at->step * at->out.width + k];
}

static double remasked(const Place *at, size_t k) {
    if (at->out.is_masked)
        *at->masked = source(at, 1)->shape.is_sequence ? source(at, 1)->mask[at->step]
                                                       : (double)at->step >= source(at, 1)->values[0];
    return *at->masked && at->layer->zero_masked ? at->layer->mask_value : at->x[k];
}

static double constant(const Place *at, size_t k) {
    return at->kernel->values[at->step * at->out.width + k];
}

// The share of score `chosen` in a softmax, where `score` gives −∞ for those left out. If all are, they share evenly.
static double share(const Place *at, double (*score)(const Place *, size_t, size_t), size_t column, size_t chosen,
                    size_t count) {
    double own = score(at, column, chosen), sum = 0;
    for (size_t k = 0; k < count; k++) {
        double other = score(at, column, k);
        sum += other == own ? 1 : exp(other - own);
    }
    return 1 / sum;
}

static double step_score(const Place *at, size_t column, size_t step) {
    return at->in->mask[step] ? -INFINITY : reference_row(at->in, step)[column];
}

static double step_softmax(const Place *at, size_t k) {
    return share(at, step_score, k, at->step, at->in->shape.steps);
}

static double dotted(const Place *at, size_t k) {
    const bool *over_steps = at->layer->sums_steps;
    double sum = 0, squares[2] = {0};
    for (size_t j = 0; j < (over_steps[0] ? at->in->shape.steps : at->width); j++) {
        double a = over_steps[0] ? reference_row(at->in, j)[at->step] : reference_row(at->in, at->step)[j];
        double b = over_steps[1] ? reference_row(source(at, 1), j)[k] : reference_row(source(at, 1), k)[j];
        sum += a * b;
        squares[0] += a * a;
        squares[1] += b * b;
    }
    return at->layer->cosine ? sum / sqrt(fmax(squares[0], 1e-12) * fmax(squares[1], 1e-12)) : sum;
}

static double key_score(const Place *at, size_t head, size_t key) {
    const Layer *layer = at->layer;
    const double *row = reference_row(source(at, 1), key);
    if (at->in->mask[at->step] || source(at, 1)->mask[key] || (layer->causal && key > at->step))
        return -INFINITY;
    size_t width = at->width / layer->heads;
    double sum = 0;
    for (size_t d = head * width; d < (head + 1) * width; d++) {
        double gain = at->kernel->values ? at->kernel->values[layer->additive ? d : 0] : 1;
        sum += gain * (layer->additive ? tanh(at->x[d] + row[d]) : at->x[d] * row[d]);
    }
    return layer->scale * sum;
}

static double attended(const Place *at, size_t k) {
    size_t keys = source(at, 1)->shape.steps;
    return at->layer->zero_masked && at->in->mask[at->step] ? 0 : share(at, key_score, k / keys, k % keys, keys);
}

static double weighted_sum(const Place *at, size_t k) {
    size_t keys = source(at, 1)->shape.steps, head = k / (at->out.width / at->layer->heads);
    double sum = 0;
    for (size_t key = 0; key < keys; key++)
        sum += at->x[head * keys + key] * reference_row(source(at, 1), key)[k];
    return sum;
}

Formula *const graph_formulas[LAYER_KINDS] = {
    [LAYER_CONSTANT] = constant,
    [LAYER_CONCATENATE] = concatenated,
    [LAYER_ELEMENTWISE] = combined,
    [LAYER_SELECT] = selected,
    [LAYER_PICK_STEP] = picked,
    [LAYER_FINAL_STATE] = final_state,
    [LAYER_TRANSPOSE] = transposed,
    [LAYER_RESHAPE] = reshaped,
    [LAYER_SET_MASK] = remasked,
    [LAYER_STEP_SOFTMAX] = step_softmax,
    [LAYER_DOT] = dotted,
    [LAYER_ATTENTION] = attended,
    [LAYER_WEIGHTED_SUM] = weighted_sum,
};
