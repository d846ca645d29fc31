// The recurrence: LSTM, GRU and simple RNN layers over a block of inputs.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// Rows of W·x that stay in the second-level cache beside the weights.
enum { CHUNK_ROWS = 48 };

size_t chunk_steps(size_t count) {
    return MAX(CHUNK_ROWS / count, 1);
}

static float *gate_of(const Step *step, size_t input, size_t slot) {
    return row_of(step->gates, input) + slot * step->padded;
}

static void intervene(const Step *step, Signal signal, size_t input, float *values) {
    if (step->intervenes)
        step_intervene(step, signal, input, values);
}

static float *activate_gate(const Step *step, size_t input, Signal signal) {
    const SignalInfo *info = signal_info(signal);
    float *values = gate_of(step, input, (size_t)info->slot);
    step->kernel->activate(info->is_gate ? step->layer->gate_activation : step->layer->activation, values, values,
                           step->padded);
    intervene(step, signal, input, values);
    return values;
}

static void step_lstm(const Step *step) {
    Activation gate = step->layer->gate_activation;
    if (!step->intervenes && step->layer->activation.kind == ACTIVATION_TANH &&
        (gate.kind == ACTIVATION_SIGMOID || gate.kind == ACTIVATION_HARD_SIGMOID)) {
        step->kernel->lstm(gate, (LstmRows){step->gates, step->c_before, step->c, step->h}, step->run->count,
                           step->padded);
        return;
    }
    for (size_t input = 0; input < step->run->count; input++) {
        const float *i = activate_gate(step, input, SIGNAL_I), *f = activate_gate(step, input, SIGNAL_F);
        const float *g = activate_gate(step, input, SIGNAL_G), *o = activate_gate(step, input, SIGNAL_O);
        float *c = row_of(step->c, input), *h = row_of(step->h, input);
        step->kernel->product(f, row_of(step->c_before, input), c, step->padded);
        step->kernel->add_product(i, g, c, step->padded);
        intervene(step, SIGNAL_C, input, c);
        step->kernel->activate(step->layer->activation, c, h, step->padded);
        step->kernel->product(o, h, h, step->padded);
        intervene(step, SIGNAL_H, input, h);
    }
}

static void step_gru(const Step *step) {
    const Kernel *kernel = step->kernel;
    size_t count = step->run->count;
    bool reset_after = step->layer->reset_after;
    Rows candidate = {gate_of(step, 0, 2), step->gates.stride}, extra = {gate_of(step, 0, 3), step->gates.stride};
    if (reset_after)
        kernel->multiply(&step->weights->candidate, repeated_row(step->weights->candidate_bias), step->h_before, extra,
                         count);
    for (size_t input = 0; input < count; input++) {
        const float *r = activate_gate(step, input, SIGNAL_R);
        if (reset_after)
            kernel->add_product(r, row_of(extra, input), row_of(candidate, input), step->padded);
        else
            kernel->product(r, row_of(step->h_before, input), row_of(extra, input), step->padded);
    }
    if (!reset_after)
        kernel->multiply(&step->weights->candidate, candidate, extra, candidate, count);
    for (size_t input = 0; input < count; input++) {
        const float *z = activate_gate(step, input, SIGNAL_Z), *n = activate_gate(step, input, SIGNAL_N);
        kernel->blend(z, row_of(step->h_before, input), n, row_of(step->h, input), step->padded);
        intervene(step, SIGNAL_H, input, row_of(step->h, input));
    }
}

static void step_rnn(const Step *step) {
    for (size_t input = 0; input < step->run->count; input++) {
        float *sum = gate_of(step, input, 0);
        step->kernel->activate(step->layer->activation, sum, sum, step->padded);
        intervene(step, SIGNAL_H, input, sum);
        memcpy(row_of(step->h, input), sum, step->padded * sizeof(float));
    }
}

static void keep_state(const Step *step, size_t input) {
    LayerKind kind = step->layer->kind;
    memset(row_of(step->gates, input), 0, step->gates.stride * sizeof(float));
    if (kind != LAYER_RNN) {
        float *keeper = gate_of(step, input, (size_t)signal_info(kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z)->slot);
        for (size_t unit = 0; unit < step->padded; unit++)
            keeper[unit] = 1;
    }
    if (kind == LAYER_LSTM) {
        memcpy(row_of(step->c, input), row_of(step->c_before, input), step->padded * sizeof(float));
        intervene(step, SIGNAL_C, input, row_of(step->c, input));
    }
    memcpy(row_of(step->h, input), row_of(step->h_before, input), step->padded * sizeof(float));
    intervene(step, SIGNAL_H, input, row_of(step->h, input));
}

bool step_is_silent(const Run *run, size_t rnn, size_t step, size_t input) {
    const Layer *layer = rnn_layer(run->model, rnn);
    const Activations *in = run_rnn_input(run, rnn);
    bool backwards = rnn_direction(run->model, rnn)->reads_backwards;
    if (!layer->starts_silent || layer->zero_masked)
        return layer->zero_masked && activations_masked(in, step, input);
    while (step < in->shape.steps && activations_masked(in, step, input))
        step = backwards ? step + 1 : step - 1;
    return step >= in->shape.steps;
}

static void emit(const Step *step, const Activations *in, Activations *out, size_t out_step) {
    const Layer *layer = step->layer;
    size_t direction = step->run->model->rnns[step->rnn].direction;
    for (size_t input = 0; input < in->count; input++) {
        bool silent = in->mask && step_is_silent(step->run, step->rnn, step->step, input);
        const float *h = silent ? step->run->zeros : row_of(step->h, input);
        float *row = activations_row(out, out_step, input);
        if (direction == 0 || layer->merge == MERGE_CONCAT)
            memcpy(row + direction * layer->units, h, layer->units * sizeof(float));
        else
            for (size_t unit = 0; unit < layer->units; unit++)
                row[unit] = merged(layer->merge, row[unit], h[unit]);
    }
}

// A recurrent layer that is not kept holds two steps of state, in turn.
static Rows state_rows(const Run *run, size_t rnn, Signal signal, size_t step) {
    const LayerTrace *signals = &run->traces[rnn];
    float *state = signal == SIGNAL_C ? signals->c : signals->h;
    if (!state)
        return (Rows){run->zeros, 0};
    if (step == NOT_FOUND)
        return run_initial_rows(run, rnn, signal);
    return (Rows){state + (signals->kept ? step : step % 2) * run->count * signals->padded, signals->padded};
}

// `done` counts steps in the order that the layer reads them.
static void run_rnn(Run *run, size_t rnn, size_t done) {
    static void (*const steppers[])(const Step *) = {
        [LAYER_LSTM] = step_lstm, [LAYER_GRU] = step_gru, [LAYER_RNN] = step_rnn};
    const RecurrentLayer *place = &run->model->rnns[rnn];
    const Direction *direction = rnn_direction(run->model, rnn);
    const LayerTrace *signals = &run->traces[rnn];
    const Activations *in = run_rnn_input(run, rnn);
    size_t steps = in->shape.steps, count = run->count, step_size = count * signals->gate_stride;
    size_t start = run->continues ? WINDOW_STEPS - 1 : NOT_FOUND;
    bool backwards = direction->reads_backwards;
    Step step = {run,
                 run->engine->kernel,
                 rnn_layer(run->model, rnn),
                 engine_weights(run->engine, place->layer, place->direction),
                 .rnn = rnn,
                 .padded = signals->padded};
    run->traces[rnn].last_step = backwards ? 0 : steps - 1;
    while (done < steps && !run_cancelled(run)) {
        size_t chunk = MIN(chunk_steps(count), steps - done), lowest = backwards ? steps - done - chunk : done;
        Rows gates = {signals->gates + (signals->kept ? lowest * step_size : 0), signals->gate_stride};
        step_project(run, &step, lowest, gates, chunk * count);
        for (size_t end = done + chunk; done < end; done++) {
            step.step = backwards ? steps - 1 - done : done;
            size_t before = done == 0 ? start : backwards ? step.step + 1 : step.step - 1;
            step.gates = (Rows){gates.first + (step.step - lowest) * step_size, gates.stride};
            step.c = state_rows(run, rnn, SIGNAL_C, step.step);
            step.h = state_rows(run, rnn, SIGNAL_H, step.step);
            step.c_before = state_rows(run, rnn, SIGNAL_C, before);
            step.h_before = state_rows(run, rnn, SIGNAL_H, before);
            step.intervenes = step_has_interventions(&step);
            if (done > 0 && run->intervention_count)
                step_change_incoming_state(&step, before);
            step_recur(run, &step, step.h_before.first == run->zeros);
            steppers[step.layer->kind](&step);
            for (size_t input = 0; in->mask && input < count; input++)
                if (activations_masked(in, step.step, input))
                    keep_state(&step, input);
            emit(&step, in, &run->activations[place->layer + 1], direction->writes_backwards ? steps - 1 - done : done);
        }
    }
}

size_t forward_recurrent(Run *run, size_t layer, size_t first) {
    size_t rnn = model_rnn_at(run->model, layer, 0);
    const Layer *recurrent = &run->model->layers[layer];
    const LayerTrace *signals = &run->traces[rnn];
    if ((!signals->kept && !run->base) || runs_against_time(recurrent))
        first = 0;
    for (Signal state = layer_memory(recurrent); run->base && first > 0 && state <= SIGNAL_H; state++)
        memcpy(state_rows(run, rnn, state, first - 1).first, run_signal(run->base, rnn, state, first - 1, 0),
               run->count * signals->padded * sizeof(float));
    for (size_t d = 0; d < recurrent->direction_count; d++)
        run_rnn(run, rnn + d, first);
    return first;
}
