// The recurrence, and the walk through the layers.
#include "engine/reference/place.h"

#include <string.h>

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
        double c = f * at->c_before[u] + i * g, clip = at->layer->cell_clip;
        c = set(at, SIGNAL_C, u, clip > 0 && fabs(c) > clip ? copysign(clip, c) : c);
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
    const ReferenceActivations *in = &reference->activations[layer->from[0]];
    size_t steps = in->shape.steps;
    for (Signal signal = 0; signal < SIGNALS; signal++)
        reference->traces[rnn].signals[signal] = NEW(double, steps * layer->units);
    double *zeros = NEW(double, 3 * layer->units), *h = zeros + layer->units, *c = h + layer->units;
    for (size_t u = 0; state && u < layer->units; u++) {
        h[u] = state[model_state_offset(reference->model, rnn, SIGNAL_H) + u];
        c[u] = layer->kind == LAYER_LSTM ? state[model_state_offset(reference->model, rnn, SIGNAL_C) + u] : 0;
    }
    size_t given = 1 + place->direction * (layer->kind == LAYER_LSTM ? 2 : 1);
    if (layer->from_count > 1)
        memcpy(h, reference->activations[layer->from[given]].values, layer->units * sizeof *h);
    if (layer->from_count > 1 && layer->kind == LAYER_LSTM)
        memcpy(c, reference->activations[layer->from[given + 1]].values, layer->units * sizeof *c);
    bool has_begun = !layer->starts_silent;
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
        has_begun |= !in->mask[t];
        merge_into(
            reference_row(&reference->activations[place->layer + 1], direction->writes_backwards ? steps - 1 - k : k),
            layer, place->direction, in->mask[t] && (layer->zero_masked || !has_begun) ? zeros : at.now[SIGNAL_H]);
    }
    free(zeros);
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
    for (size_t input = 0; state && input < model->input_count; input++) {
        size_t value = model->inputs[input].value;
        for (size_t k = 0; value && k < shapes[value].steps * shapes[value].width; k++)
            activations[value].values[k] = state[model_input_offset(model, input) + k];
    }
    for (size_t l = 0; l < model->layer_count; l++) {
        const Layer *layer = &model->layers[l];
        if (shapes[l + 1].is_masked && shapes[layer->from[0]].steps == shapes[l + 1].steps)
            memcpy(activations[l + 1].mask, activations[layer->from[0]].mask, shapes[l + 1].steps * sizeof(bool));
        if (!layer_is_recurrent(layer) && layer->kind != LAYER_INPUT)
            reference_layer(reference, l);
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
