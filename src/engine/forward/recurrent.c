// The recurrence: LSTM, GRU and simple RNN layers over a block of inputs.
#include "engine/forward/rnn_step.h"
#include "rnnscope/base/memory.h"

#include <string.h>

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
    float clip = step->layer->cell_clip;
    if (!step->intervenes && !(clip > 0) && step->layer->activation.kind == ACTIVATION_TANH &&
        (gate.kind == ACTIVATION_SIGMOID || gate.kind == ACTIVATION_HARD_SIGMOID)) {
        step->kernel->lstm(gate, (LstmRows){step->gates, step->c_before, step->c, step->h}, step->count, step->padded);
        return;
    }
    for (size_t input = 0; input < step->count; input++) {
        const float *i = activate_gate(step, input, SIGNAL_I), *f = activate_gate(step, input, SIGNAL_F);
        const float *g = activate_gate(step, input, SIGNAL_G), *o = activate_gate(step, input, SIGNAL_O);
        float *c = row_of(step->c, input), *h = row_of(step->h, input);
        step->kernel->product(f, row_of(step->c_before, input), c, step->padded);
        step->kernel->add_product(i, g, c, step->padded);
        for (size_t unit = 0; clip > 0 && unit < step->padded; unit++)
            c[unit] = c[unit] > clip ? clip : c[unit] < -clip ? -clip : c[unit];
        intervene(step, SIGNAL_C, input, c);
        step->kernel->activate(step->layer->activation, c, h, step->padded);
        step->kernel->product(o, h, h, step->padded);
        intervene(step, SIGNAL_H, input, h);
    }
}

static void step_gru(const Step *step) {
    const Kernel *kernel = step->kernel;
    size_t count = step->count;
    bool reset_after = step->layer->reset_after;
    Rows candidate = skip_columns(step->gates, 2 * step->padded), extra = skip_columns(candidate, step->padded);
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
    for (size_t input = 0; input < step->count; input++) {
        float *sum = gate_of(step, input, 0);
        step->kernel->activate(step->layer->activation, sum, sum, step->padded);
        intervene(step, SIGNAL_H, input, sum);
        memcpy(row_of(step->h, input), sum, step->padded * sizeof(float));
    }
}

static void keep_state(const Step *step, size_t input) {
    LayerKind kind = step->layer->kind;
    if (kind != LAYER_RNN && step->run->traces[step->rnn].kept) {
        memset(row_of(step->gates, input), 0, step->gates.stride * sizeof(float));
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
    if (!in->mask && layer->direction_count == 1) { // the rows are laid out alike
        memcpy(activations_row(out, out_step, 0), step->h.first, in->count * step->padded * sizeof(float));
        return;
    }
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

// The steps from this one on, up to a chunk, that are projected together. Only the first can have masked inputs.
static size_t steps_ahead(const Step *step, const Activations *in, bool backwards) {
    size_t most = MIN(chunk_steps(in->count), backwards ? step->step + 1 : in->shape.steps - step->step), ahead = 1;
    while (ahead < most &&
           !(in->mask &&
             memchr(in->mask + (backwards ? step->step - ahead : step->step + ahead) * in->count, 1, in->count)))
        ahead++;
    return ahead;
}

static bool range_has(Range range, size_t step) {
    return step >= range.begin && step < range.end;
}

// Finds W·x + b for the step. `projected` has the steps whose W·x is ready in the gates.
static Rows project(Run *run, Step *step, Range *projected) {
    const LayerTrace *signals = &run->traces[step->rnn];
    if (run->scratch->has_ids || run->scratch->shift) {
        size_t work = run->count * step_work(step, step->weights->kernel->depth);
        run->multiply_adds += work;
        run->spared += work;
        return run->scratch->has_ids ? ids_projection(run, step) : windows_projection(run, step);
    }
    if (step->inputs) {
        step_project(run, step, step->step, step->gates, step->count);
        return step_projection(run, step);
    }
    size_t step_size = run->count * signals->gate_stride;
    if (!range_has(*projected, step->step)) {
        bool backwards = rnn_direction(run->model, step->rnn)->reads_backwards;
        size_t ahead = steps_ahead(step, run_rnn_input(run, step->rnn), backwards),
               first = backwards ? step->step + 1 - ahead : step->step;
        *projected = (Range){first, first + ahead};
        step_project(run, step, first,
                     (Rows){signals->gates + (signals->kept ? first * step_size : 0), signals->gate_stride},
                     ahead * run->count);
    }
    step->gates.first += signals->kept ? 0 : (step->step - projected->begin) * step_size;
    return step_projection(run, step);
}

static void take_step(Run *run, Step *step, Range *projected) {
    static void (*const steppers[])(const Step *) = {
        [LAYER_LSTM] = step_lstm, [LAYER_GRU] = step_gru, [LAYER_RNN] = step_rnn};
    const LayerTrace *signals = &run->traces[step->rnn];
    const Activations *in = run_rnn_input(run, step->rnn);
    step->gates = (Rows){signals->gates + (signals->kept ? step->step * run->count * signals->gate_stride : 0),
                         signals->gate_stride};
    Step distinct = *step;
    if (!range_has(*projected, step->step))
        twins_pick(run, &distinct);
    if (!step_sum_at_once(run, &distinct)) {
        distinct.projection = project(run, &distinct, projected);
        if (signals->projection)
            keep_projection(run, &distinct);
        step_recur(run, &distinct, step->h_before.first == run->zeros);
    }
    steppers[step->layer->kind](&distinct);
    if (distinct.inputs)
        twins_copy(step);
    for (size_t input = 0; in->mask && input < run->count; input++)
        if (activations_masked(in, step->step, input))
            keep_state(step, input);
}

// `done` counts steps in the order that the layer reads them.
static void run_rnn(Run *run, size_t rnn, size_t done) {
    const RecurrentLayer *place = &run->model->rnns[rnn];
    const Direction *direction = rnn_direction(run->model, rnn);
    const Activations *in = run_rnn_input(run, rnn);
    size_t steps = in->shape.steps, start = run->continues ? WINDOW_STEPS - 1 : NOT_FOUND;
    bool backwards = direction->reads_backwards;
    Step step = {run,
                 run->engine->kernel,
                 rnn_layer(run->model, rnn),
                 engine_weights(run->engine, place->layer, place->direction),
                 .rnn = rnn,
                 .padded = run->traces[rnn].padded,
                 .count = run->count};
    run->traces[rnn].last_step = backwards ? 0 : steps - 1;
    twins_begin(run);
    ids_project(run, &step);
    windows_project(run, &step);
    for (Range projected = {0}; done < steps && !run_cancelled(run); done++) {
        step.step = backwards ? steps - 1 - done : done;
        size_t before = done == 0 ? start : backwards ? step.step + 1 : step.step - 1;
        step.c = state_rows(run, rnn, SIGNAL_C, step.step);
        step.h = state_rows(run, rnn, SIGNAL_H, step.step);
        step.c_before = state_rows(run, rnn, SIGNAL_C, before);
        step.h_before = state_rows(run, rnn, SIGNAL_H, before);
        step.intervenes = step_has_interventions(&step);
        if (done > 0 && run->intervention_count)
            step_change_incoming_state(&step, before);
        take_step(run, &step, &projected);
        if (!run->traces[rnn].ends_only || done == 0 || done == steps - 1)
            emit(&step, in, &run->activations[place->layer + 1], direction->writes_backwards ? steps - 1 - done : done);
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
