#include "rnnscope/engine/reference.h"

#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

// One column of x·W, over `count` rows of W from `first` on.
static double times(const double *x, const Tensor *weights, size_t first, size_t count, size_t column) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += x[k] * weights->values[(first + k) * weights->columns + column];
    return sum;
}

// One recurrent layer at one step.
typedef struct {
    const Layer *layer;
    const Tensor *weights;
    const Intervention *intervention; // NULL unless it applies to this layer and step
    const double *x, *h_before, *c_before;
    double *now[SIGNALS];
} RnnStep;

static double set(const RnnStep *at, Signal signal, size_t unit, double value) {
    const Intervention *change = at->intervention;
    bool changed = change && change->signal == signal && (change->unit == EVERY || change->unit == unit);
    return at->now[signal][unit] = changed ? change->value : value;
}

// W·x + b
static double from_input(const RnnStep *at, size_t gate, size_t unit) {
    const Tensor *kernel = &at->weights[WEIGHT_KERNEL];
    size_t column = gate * at->layer->units + unit;
    return times(at->x, kernel, 0, kernel->rows, column) + at->weights[WEIGHT_BIAS].values[column];
}

// U·h
static double from_state(const RnnStep *at, const double *h, size_t gate, size_t unit) {
    return times(h, &at->weights[WEIGHT_RECURRENT], 0, at->layer->units, gate * at->layer->units + unit);
}

static double sum_of(const RnnStep *at, size_t gate, size_t unit) {
    return from_input(at, gate, unit) + from_state(at, at->h_before, gate, unit);
}

static void lstm_step(const RnnStep *at) {
    Activation sigma = at->layer->gate_activation, phi = at->layer->activation;
    for (size_t u = 0; u < at->layer->units; u++) {
        double i = set(at, SIGNAL_I, u, activation_value(sigma, sum_of(at, 0, u)));
        double f = set(at, SIGNAL_F, u, activation_value(sigma, sum_of(at, 1, u)));
        double g = set(at, SIGNAL_G, u, activation_value(phi, sum_of(at, 2, u)));
        double o = set(at, SIGNAL_O, u, activation_value(sigma, sum_of(at, 3, u)));
        double c = set(at, SIGNAL_C, u, f * at->c_before[u] + i * g);
        set(at, SIGNAL_H, u, o * activation_value(phi, c));
    }
}

static void gru_step(const RnnStep *at) {
    Activation sigma = at->layer->gate_activation, phi = at->layer->activation;
    double *reset_h = NEW(double, at->layer->units);
    for (size_t u = 0; u < at->layer->units; u++)
        reset_h[u] = set(at, SIGNAL_R, u, activation_value(sigma, sum_of(at, 1, u))) * at->h_before[u];
    for (size_t u = 0; u < at->layer->units; u++) {
        double r = at->now[SIGNAL_R][u];
        double saved_state =
            at->layer->reset_after
                ? r * (from_state(at, at->h_before, 2, u) + at->weights[WEIGHT_CANDIDATE_BIAS].values[u])
                : from_state(at, reset_h, 2, u);
        double z = set(at, SIGNAL_Z, u, activation_value(sigma, sum_of(at, 0, u)));
        double n = set(at, SIGNAL_N, u, activation_value(phi, from_input(at, 2, u) + saved_state));
        set(at, SIGNAL_H, u, z * at->h_before[u] + (1 - z) * n);
    }
    free(reset_h);
}

static void rnn_step(const RnnStep *at) {
    for (size_t u = 0; u < at->layer->units; u++)
        set(at, SIGNAL_H, u, activation_value(at->layer->activation, sum_of(at, 0, u)));
}

static void masked_step(const RnnStep *at) {
    for (size_t u = 0; u < at->layer->units; u++) {
        at->now[SIGNAL_F][u] = at->now[SIGNAL_Z][u] = 1;
        set(at, SIGNAL_C, u, at->c_before[u]);
        set(at, SIGNAL_H, u, at->h_before[u]);
    }
}

static void merge_into(double *out, const Layer *layer, size_t direction, const double *h) {
    for (size_t u = 0; u < layer->units; u++) {
        if (direction == 0 || layer->merge == MERGE_CONCAT)
            out[direction * layer->units + u] = h[u];
        else if (layer->merge == MERGE_PRODUCT)
            out[u] *= h[u];
        else
            out[u] = (out[u] + h[u]) / (layer->merge == MERGE_MEAN ? 2 : 1);
    }
}

static void run_rnn(const Reference *reference, size_t rnn, const float *state, const Intervention *change) {
    static void (*const steppers[])(const RnnStep *) = {
        [LAYER_LSTM] = lstm_step, [LAYER_GRU] = gru_step, [LAYER_RNN] = rnn_step};
    const RecurrentLayer *place = &reference->model->rnns[rnn];
    const Layer *layer = rnn_layer(reference->model, rnn);
    const Direction *direction = rnn_direction(reference->model, rnn);
    const ReferenceActivations *in = &reference->activations[place->layer];
    size_t steps = in->shape.steps;
    for (Signal signal = 0; signal < SIGNALS; signal++)
        reference->traces[rnn].signals[signal] = NEW(double, steps * layer->units);
    double *zeros = NEW(double, 3 * layer->units), *h = zeros + layer->units, *c = h + layer->units;
    for (size_t u = 0; state && u < layer->units; u++) {
        h[u] = state[model_state_offset(reference->model, rnn, SIGNAL_H) + u];
        c[u] = layer->kind == LAYER_LSTM ? state[model_state_offset(reference->model, rnn, SIGNAL_C) + u] : 0;
    }
    RnnStep at = {layer, direction->weights, .h_before = h, .c_before = c};
    for (size_t k = 0; k < steps; k++) {
        size_t t = direction->reads_backwards ? steps - 1 - k : k;
        at.x = reference_row(in, t);
        at.intervention = change && change->rnn == rnn && (change->step == EVERY || change->step == t) ? change : NULL;
        for (Signal signal = 0; signal < SIGNALS; signal++)
            at.now[signal] = reference_signal(reference, rnn, signal, t);
        (in->mask[t] ? masked_step : steppers[layer->kind])(&at);
        at.h_before = at.now[SIGNAL_H];
        at.c_before = at.now[SIGNAL_C];
        merge_into(reference_row(in + 1, direction->writes_backwards ? steps - 1 - k : k), layer, place->direction,
                   in->mask[t] && layer->zero_masked ? zeros : at.now[SIGNAL_H]);
    }
    free(zeros);
}

// One output row of a layer without state.
typedef struct {
    const Layer *layer;
    const Tensor *kernel;
    const float *bias;
    const ReferenceActivations *in;
    size_t step, width; // the width is the input's
    const double *x;    // the input's row at this step, or its last
    bool *masked;
} Place;

static double copied(const Place *at, size_t k) {
    return at->x[k];
}

static double dense(const Place *at, size_t k) {
    return times(at->x, at->kernel, 0, at->width, k) + at->bias[k];
}

static double activated(const Place *at, size_t k) {
    Activation activation = at->layer->activation;
    if (activation.kind != ACTIVATION_SOFTMAX && activation.kind != ACTIVATION_LOG_SOFTMAX)
        return activation_value(activation, at->x[k]);
    double largest = -INFINITY, sum = 0;
    for (size_t j = 0; j < at->width; j++)
        largest = fmax(largest, at->x[j]);
    for (size_t j = 0; j < at->width; j++)
        sum += exp(at->x[j] - largest);
    double logarithm = at->x[k] - largest - log(sum);
    return activation.kind == ACTIVATION_SOFTMAX ? exp(logarithm) : logarithm;
}

static double embedded(const Place *at, size_t k) {
    double id = at->x[0];
    *at->masked = at->layer->mask_zero && id == 0;
    return id >= 0 && id < (double)at->kernel->rows ? at->kernel->values[(size_t)id * at->kernel->columns + k] : NAN;
}

static double masking(const Place *at, size_t k) {
    *at->masked = true;
    for (size_t j = 0; j < at->width; j++)
        *at->masked = *at->masked && at->x[j] == at->layer->mask_value;
    return *at->masked ? 0 : at->x[k];
}

static double batch_normed(const Place *at, size_t k) {
    return at->x[k] * at->kernel->values[k] + at->bias[k];
}

static double layer_normed(const Place *at, size_t k) {
    double mean = 0, variance = 0;
    for (size_t j = 0; j < at->width; j++)
        mean += at->x[j] / (double)at->width;
    for (size_t j = 0; j < at->width; j++)
        variance += pow(at->x[j] - mean, 2) / (double)at->width;
    return (at->x[k] - mean) / sqrt(variance + at->layer->epsilon) * at->kernel->values[k] + at->bias[k];
}

// The input row under a tap of the window, or NULL over the padding.
static const double *under_tap(const Place *at, size_t tap) {
    const Window *window = &at->layer->window;
    size_t padded = at->step * window->stride + tap * window->dilation;
    size_t padding = window_pad_before(window, at->in->shape.steps);
    return padded >= padding && padded - padding < at->in->shape.steps ? reference_row(at->in, padded - padding) : NULL;
}

static double convolved(const Place *at, size_t k) {
    double sum = at->bias[k];
    for (size_t tap = 0; tap < at->layer->window.size; tap++) {
        const double *x = under_tap(at, tap);
        sum += x ? times(x, at->kernel, tap * at->width, at->width, k) : 0;
    }
    return sum;
}

typedef struct {
    double sum, largest, count;
} Tally;

static void tally_add(Tally *tally, double value) {
    bool larger = tally->count == 0 || value > tally->largest || isnan(value);
    *tally = (Tally){tally->sum + value, larger ? value : tally->largest, tally->count + 1};
}

static double tally_result(Tally tally, Reduction reduction) {
    return reduction == REDUCE_MAX ? tally.largest : tally.sum / (reduction == REDUCE_MEAN ? fmax(tally.count, 1) : 1);
}

static double pooled(const Place *at, size_t k) {
    Tally tally = {0};
    for (size_t tap = 0; tap < at->layer->window.size; tap++) {
        const double *x = under_tap(at, tap);
        if (x)
            tally_add(&tally, x[k]);
    }
    return tally_result(tally, at->layer->reduction);
}

static double reduced(const Place *at, size_t k) {
    Reduction reduction = at->layer->reduction;
    if (reduction == REDUCE_FLATTEN)
        return at->in->values[k];
    if (reduction == REDUCE_LAST)
        return reference_row(at->in, at->in->shape.steps - 1)[k];
    Tally tally = {0};
    for (size_t t = 0; t < at->in->shape.steps; t++)
        if (reduction == REDUCE_MAX || !at->in->mask[t])
            tally_add(&tally, reference_row(at->in, t)[k]);
    return tally_result(tally, reduction);
}

// Each gives column k of an output row.
static double (*const formulas[LAYER_KINDS])(const Place *at, size_t k) = {
    [LAYER_DENSE] = dense,     [LAYER_ACTIVATION] = activated,    [LAYER_EMBEDDING] = embedded,
    [LAYER_MASKING] = masking, [LAYER_CONV1D] = convolved,        [LAYER_POOL] = pooled,
    [LAYER_REDUCE] = reduced,  [LAYER_BATCH_NORM] = batch_normed, [LAYER_LAYER_NORM] = layer_normed,
    [LAYER_REPEAT] = copied,   [LAYER_IDENTITY] = copied,
};

static void run_stateless(const Layer *layer, const ReferenceActivations *in, const ReferenceActivations *out) {
    const Tensor *weights = layer->directions[0].weights;
    for (size_t t = 0; t < out->shape.steps; t++) {
        Place at = {layer, &weights[WEIGHT_KERNEL], weights[WEIGHT_BIAS].values, in, t, in->shape.width};
        at.x = reference_row(in, MIN(t, in->shape.steps - 1));
        at.masked = &out->mask[t];
        for (size_t k = 0; k < out->shape.width; k++)
            reference_row(out, t)[k] = formulas[layer->kind](&at, k);
    }
}

Reference *reference_run(const Model *model, const double *x, size_t steps, const Intervention *intervention,
                         Error *error) {
    return reference_run_from(model, NULL, x, steps, intervention, error);
}

Reference *reference_run_from(const Model *model, const float *state, const double *x, size_t steps,
                              const Intervention *intervention, Error *error) {
    Shape shapes[MAX_LAYERS + 1];
    if (!model_shapes(model, steps, shapes, error))
        return NULL;
    Reference *reference = NEW(Reference, 1);
    *reference =
        (Reference){model, NEW(ReferenceActivations, model->layer_count + 1), NEW(ReferenceTrace, model->rnn_count)};
    ReferenceActivations *activations = reference->activations;
    for (size_t l = 0; l <= model->layer_count; l++)
        activations[l] = (ReferenceActivations){shapes[l], NEW(double, shapes[l].steps *shapes[l].width),
                                                NEW(bool, shapes[l].steps)};
    memcpy(activations[0].values, x, steps * model->features * sizeof(double));
    for (size_t l = 0; l < model->layer_count; l++) {
        if (shapes[l + 1].is_masked)
            memcpy(activations[l + 1].mask, activations[l].mask, shapes[l].steps * sizeof(bool));
        if (!layer_is_recurrent(&model->layers[l]))
            run_stateless(&model->layers[l], &activations[l], &activations[l + 1]);
        for (size_t c = 0; c < model->rnn_count; c++)
            if (model->rnns[c].layer == l)
                run_rnn(reference, c, state, intervention);
    }
    return reference;
}

void reference_free(Reference *reference) {
    if (!reference)
        return;
    for (size_t l = 0; l <= reference->model->layer_count; l++) {
        free(reference->activations[l].values);
        free(reference->activations[l].mask);
    }
    for (size_t c = 0; c < reference->model->rnn_count; c++)
        for (Signal signal = 0; signal < SIGNALS; signal++)
            free(reference->traces[c].signals[signal]);
    free(reference->activations);
    free(reference->traces);
    free(reference);
}
