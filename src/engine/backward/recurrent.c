// Backpropagation through time for LSTM, GRU and simple RNN layers.
//
// d_h and d_c are carried from each step to the one read before it. Each step leaves the gradient at its gates' sums
// in d_sums, from which a few large products at the end give the gradients of the input and the weights.
#include "engine/backward/pass.h"

#include <math.h>
#include <string.h>

// A GRU's slots, in a trace and in d_sums. With reset_after, the last is U·h₋₁ + candidate bias.
enum { SLOT_N = 2, SLOT_EXTRA = 3 };

// One recurrent layer at one step. Rows hold one input each.
typedef struct {
    const Backward *backward;
    const Run *run;
    const Kernel *kernel;
    const Layer *layer;
    size_t rnn, step, units, padded;
    Matrix recurrent, d_h, d_c, d_sums;
} Step;

static const float *value_of(const Step *step, Signal signal, size_t input) {
    return run_signal(step->run, step->rnn, signal, step->step, input);
}

static const float *value_before(const Step *step, Signal signal, size_t input) {
    return run_signal_before(step->run, step->rnn, signal, step->step, input);
}

static bool is_masked(const Step *step, size_t input) {
    return activations_masked(run_rnn_input(step->run, step->rnn), step->step, input);
}

static void add_signal_gradient(const Step *step, Signal signal, size_t input, float *gradient) {
    const SignalGradients *signal_gradients = &step->backward->signal_gradients[step->rnn];
    if (signal_gradients->used[signal])
        blas_add(gradient, 1, signal_gradients->values[signal] + (step->step * step->run->count + input) * step->padded,
                 step->units);
}

static void note_norm(const Step *step, Signal signal, size_t input, const float *gradient) {
    float *norms = step->backward->signal_gradients[step->rnn].norms[signal];
    if (norms)
        norms[input * run_rnn_steps(step->run, step->rnn) + step->step] =
            (float)sqrt(blas_dot(gradient, gradient, step->units));
}

static void store_sum(const Step *step, size_t input, size_t slot, const float *d_sum) {
    memcpy(matrix_row(step->d_sums, input) + slot * step->units, d_sum, step->units * sizeof(float));
}

// Takes the gradient at a gate to that at its sum, in place, and stores it.
static void backward_gate(const Step *step, Signal signal, size_t input, float *gradient) {
    const SignalInfo *info = signal_info(signal);
    add_signal_gradient(step, signal, input, gradient);
    chain_activation(info->is_gate ? step->layer->gate_activation : step->layer->activation,
                     value_of(step, signal, input), gradient, step->padded);
    store_sum(step, input, (size_t)info->slot, gradient);
}

// For a gate that multiplies `partner`, where the gradient at their product is known.
static void backward_factor(const Step *step, Signal signal, size_t input, const float *d_product,
                            const float *partner) {
    float *gradient = step->backward->spare[0];
    step->kernel->product(d_product, partner, gradient, step->padded);
    backward_gate(step, signal, input, gradient);
}

// c = f·c₋₁ + i·g and h = o·activation(c)
static void lstm_row(const Step *step, size_t input) {
    const Kernel *kernel = step->kernel;
    float *d_h = matrix_row(step->d_h, input), *d_c = matrix_row(step->d_c, input);
    float *squashed = step->backward->spare[1];
    kernel->activate(step->layer->activation, value_of(step, SIGNAL_C, input), squashed, step->padded);
    backward_factor(step, SIGNAL_O, input, d_h, squashed);
    chain_activation(step->layer->activation, squashed, d_h, step->padded);
    kernel->add_product(d_h, value_of(step, SIGNAL_O, input), d_c, step->padded);
    note_norm(step, SIGNAL_C, input, d_c);
    for (size_t unit = 0; step->layer->cell_clip > 0 && unit < step->padded; unit++)
        d_c[unit] = fabsf(value_of(step, SIGNAL_C, input)[unit]) >= step->layer->cell_clip ? 0 : d_c[unit];
    backward_factor(step, SIGNAL_I, input, d_c, value_of(step, SIGNAL_G, input));
    backward_factor(step, SIGNAL_F, input, d_c, value_before(step, SIGNAL_C, input));
    backward_factor(step, SIGNAL_G, input, d_c, value_of(step, SIGNAL_I, input));
    kernel->product(d_c, value_of(step, SIGNAL_F, input), d_c, step->padded);
    memset(d_h, 0, step->padded * sizeof(float));
}

// h = z·h₋₁ + (1 − z)·n
static void gru_row(const Step *step, size_t input) {
    const Kernel *kernel = step->kernel;
    const float *z = value_of(step, SIGNAL_Z, input), *n = value_of(step, SIGNAL_N, input);
    float *d_h = matrix_row(step->d_h, input), *row = step->backward->spare[1];
    memcpy(row, value_before(step, SIGNAL_H, input), step->padded * sizeof(float));
    blas_add(row, -1, n, step->padded);
    backward_factor(step, SIGNAL_Z, input, d_h, row);
    kernel->blend(z, step->run->zeros, d_h, row, step->padded);
    backward_gate(step, SIGNAL_N, input, row);
    kernel->product(d_h, z, d_h, step->padded);
    if (!step->layer->reset_after)
        return;
    backward_factor(step, SIGNAL_R, input, row, n + (SLOT_EXTRA - SLOT_N) * step->padded);
    kernel->product(row, value_of(step, SIGNAL_R, input), row, step->padded);
    store_sum(step, input, SLOT_EXTRA, row);
}

static void rnn_row(const Step *step, size_t input) {
    float *d_h = matrix_row(step->d_h, input);
    chain_activation(step->layer->activation, value_of(step, SIGNAL_H, input), d_h, step->padded);
    store_sum(step, input, 0, d_h);
    memset(d_h, 0, step->padded * sizeof(float));
}

static Matrix slot_of(const Step *step, Matrix matrix, size_t slot) {
    return matrix_columns(matrix, slot * step->units, step->units);
}

// The gates whose sums hold U·h₋₁ as it is.
static Matrix plain_slots(const Step *step, Matrix matrix) {
    size_t slots = step->layer->kind == LAYER_GRU ? SLOT_N : layer_gates(step->layer);
    return matrix_columns(matrix, 0, slots * step->units);
}

// A GRU's path from n back to h₋₁, and without reset_after to r.
static void through_candidate(const Step *step) {
    Matrix weights = slot_of(step, step->recurrent, SLOT_N), d_reset_h = step->d_h;
    if (step->layer->reset_after) {
        blas_add_a_bt(step->d_h, slot_of(step, step->d_sums, SLOT_EXTRA), weights);
        return;
    }
    d_reset_h.values = memset(step->backward->d_reset_h, 0, d_reset_h.rows * d_reset_h.stride * sizeof(float));
    blas_add_a_bt(d_reset_h, slot_of(step, step->d_sums, SLOT_N), weights);
    for (size_t input = 0; input < step->run->count; input++) {
        if (is_masked(step, input))
            continue;
        const float *d_product = matrix_row(d_reset_h, input);
        backward_factor(step, SIGNAL_R, input, d_product, value_before(step, SIGNAL_H, input));
        step->kernel->add_product(d_product, value_of(step, SIGNAL_R, input), matrix_row(step->d_h, input),
                                  step->padded);
    }
}

// Between a recurrent layer's input steps and its output rows, either way.
static size_t output_step(const Run *run, size_t rnn, size_t step) {
    const Direction *direction = rnn_direction(run->model, rnn);
    return direction->reads_backwards == direction->writes_backwards ? step : run_rnn_steps(run, rnn) - 1 - step;
}

static void add_from_output(const Step *step, size_t input) {
    const Run *run = step->run;
    const RecurrentLayer *place = &run->model->rnns[step->rnn];
    if (step_is_silent(run, step->rnn, step->step, input))
        return;
    size_t out_step = output_step(run, step->rnn, step->step);
    const float *d_out = activations_row(&step->backward->activations[place->layer + 1], out_step, input);
    float *d_h = matrix_row(step->d_h, input);
    Merge merge = step->layer->direction_count == 1 ? MERGE_CONCAT : step->layer->merge;
    if (merge != MERGE_PRODUCT) {
        size_t column = merge == MERGE_CONCAT ? place->direction * step->units : 0;
        blas_add(d_h, merge == MERGE_MEAN ? 0.5F : 1, d_out + column, step->units);
        return;
    }
    size_t other = place->direction ? step->rnn - 1 : step->rnn + 1, other_step = output_step(run, other, out_step);
    if (!step_is_silent(run, other, other_step, input))
        step->kernel->add_product(d_out, run_signal(run, other, SIGNAL_H, other_step, input), d_h, step->padded);
}

static void step_back(const Step *step) {
    static void (*const rows[])(const Step *,
                                size_t) = {[LAYER_LSTM] = lstm_row, [LAYER_GRU] = gru_row, [LAYER_RNN] = rnn_row};
    for (size_t input = 0; input < step->run->count; input++) {
        add_from_output(step, input);
        add_signal_gradient(step, SIGNAL_H, input, matrix_row(step->d_h, input));
        add_signal_gradient(step, SIGNAL_C, input, matrix_row(step->d_c, input));
        note_norm(step, SIGNAL_H, input, matrix_row(step->d_h, input));
        if (is_masked(step, input))
            memset(matrix_row(step->d_sums, input), 0, step->d_sums.columns * sizeof(float));
        else
            rows[step->layer->kind](step, input);
    }
    if (step->layer->kind == LAYER_GRU)
        through_candidate(step);
    blas_add_a_bt(step->d_h, plain_slots(step, step->d_sums), plain_slots(step, step->recurrent));
}

// For the weights that multiply h₋₁ as it is.
static void add_from_states(const Step *step, Matrix d_recurrent, Matrix h_before, Matrix d_sums) {
    blas_add_at_b(plain_slots(step, d_recurrent), h_before, plain_slots(step, d_sums));
    if (step->layer->kind == LAYER_GRU && step->layer->reset_after)
        blas_add_at_b(slot_of(step, d_recurrent, SLOT_N), h_before, slot_of(step, d_sums, SLOT_EXTRA));
}

// `d_sums` holds every step. The step read first has the initial state for its h₋₁.
static void add_recurrent_weights(const Step *step, Matrix d_sums) {
    const RecurrentLayer *place = &step->run->model->rnns[step->rnn];
    const LayerTrace *signals = &step->run->traces[step->rnn];
    size_t count = step->run->count, rows = d_sums.rows - count;
    size_t first = rnn_direction(step->run->model, step->rnn)->reads_backwards ? 0 : count;
    Matrix d_recurrent = d_weights(step->backward, place->layer, place->direction, WEIGHT_RECURRENT);
    Matrix h_before = {signals->h + (count - first) * step->padded, rows, step->units, step->padded};
    add_from_states(step, d_recurrent, h_before, matrix_rows(d_sums, first, rows));
    Rows initial = run_initial_rows(step->run, step->rnn, SIGNAL_H);
    if (initial.first != step->run->zeros)
        add_from_states(step, d_recurrent, (Matrix){initial.first, count, step->units, initial.stride},
                        matrix_rows(d_sums, first ? 0 : rows, count));
    if (step->layer->kind != LAYER_GRU)
        return;
    if (step->layer->reset_after) {
        add_rows(d_weights(step->backward, place->layer, place->direction, WEIGHT_CANDIDATE_BIAS).values,
                 slot_of(step, d_sums, SLOT_EXTRA));
    } else {
        Matrix reset_h = {signals->gates + SLOT_EXTRA * step->padded, d_sums.rows, step->units, signals->gate_stride};
        blas_add_at_b(slot_of(step, d_recurrent, SLOT_N), reset_h, slot_of(step, d_sums, SLOT_N));
    }
}

void backward_rnn(const Backward *backward, size_t rnn) {
    const Run *run = backward->run;
    const Layer *layer = rnn_layer(run->model, rnn);
    const Direction *direction = rnn_direction(run->model, rnn);
    const LayerTrace *signals = &run->traces[rnn];
    size_t steps = run_rnn_steps(run, rnn), count = run->count, units = layer->units, padded = signals->padded;
    size_t slots = layer->kind == LAYER_GRU ? SLOT_EXTRA + 1 : layer_gates(layer);
    Matrix d_sums = {backward->d_sums, steps * count, slots * units, signals->gate_stride};
    Step step = {backward, run, run->engine->kernel, layer, rnn, .units = units, .padded = padded};
    step.recurrent = tensor_matrix(&direction->weights[WEIGHT_RECURRENT]);
    step.d_h = (Matrix){memset(backward->d_h, 0, count * padded * sizeof(float)), count, units, padded};
    step.d_c = (Matrix){memset(backward->d_c, 0, count * padded * sizeof(float)), count, units, padded};
    for (size_t undone = 0; undone < steps; undone++) {
        step.step = direction->reads_backwards ? undone : steps - 1 - undone;
        step.d_sums = matrix_rows(d_sums, step.step * count, count);
        step_back(&step);
    }
    for (Signal signal = layer_memory(layer); layer->from_count > 1 && signal <= SIGNAL_H; signal++)
        blas_add(backward->activations[rnn_initial_value(run->model, rnn, signal)].values, 1,
                 signal == SIGNAL_C ? backward->d_c : backward->d_h, count * padded);
    const RecurrentLayer *place = &run->model->rnns[rnn];
    backward_affine(backward, place->layer, place->direction, matrix_columns(d_sums, 0, layer_gates(layer) * units));
    if (backward->weight_gradient)
        add_recurrent_weights(&step, d_sums);
}
