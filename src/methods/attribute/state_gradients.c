#include "methods/attribute/state_gradients.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/blas.h"

#include <math.h>
#include <string.h>

typedef struct {
    const Run *run;
    const Layer *layer;
    size_t rnn, input, step, units;
    const Tensor *weights;
    float *d_h, *d_c, *d_sums, *spare; // d_sums: at the gates before their activation
} Walk;

static const float *now(const Walk *walk, Signal signal) {
    return run_signal(walk->run, walk->rnn, signal, walk->step, walk->input);
}

static const float *before(const Walk *walk, Signal signal) {
    return run_signal_before(walk->run, walk->rnn, signal, walk->step, walk->input);
}

static float slope(Activation activation, double value) {
    return (float)activation_derivative(activation, 0, value);
}

// sum += U·d_sums, over some of the gates.
static void through_gates(const Walk *walk, float *sum, size_t first, size_t count) {
    const Tensor *u = &walk->weights[WEIGHT_RECURRENT];
    size_t units = walk->units, width = count * units;
    blas_add_a_bt((Matrix){sum, 1, units, units}, (Matrix){walk->d_sums + first * units, 1, width, width},
                  (Matrix){u->values + first * units, units, width, u->columns});
}

// Between the layer's steps and its output rows, either way.
static size_t output_step(const Run *run, size_t rnn, size_t step) {
    const Direction *direction = rnn_direction(run->model, rnn);
    return direction->reads_backwards == direction->writes_backwards ? step : run_rnn_steps(run, rnn) - 1 - step;
}

static bool is_masked(const Walk *walk, size_t step) {
    return activations_masked(run_rnn_input(walk->run, walk->rnn), step, walk->input);
}

static void add_from_output(const Walk *walk, const Backward *backward) {
    const RecurrentLayer *place = &walk->run->model->rnns[walk->rnn];
    Merge merge = walk->layer->direction_count == 1 ? MERGE_CONCAT : walk->layer->merge;
    size_t row = output_step(walk->run, walk->rnn, walk->step),
           other = place->direction ? walk->rnn - 1 : walk->rnn + 1,
           other_step = merge == MERGE_PRODUCT ? output_step(walk->run, other, row) : walk->step;
    if (walk->layer->zero_masked && (is_masked(walk, walk->step) || is_masked(walk, other_step)))
        return;
    const float *d_out = activations_row(backward_activations(backward, place->layer + 1), row, walk->input) +
                         (merge == MERGE_CONCAT ? place->direction * walk->units : 0),
                *factor =
                    merge == MERGE_PRODUCT ? run_signal(walk->run, other, SIGNAL_H, other_step, walk->input) : NULL;
    for (size_t unit = 0; unit < walk->units; unit++)
        walk->d_h[unit] += d_out[unit] * (factor ? factor[unit] : merge == MERGE_MEAN ? 0.5F : 1);
}

// Returns the norm at c, which counts the path through this step's h.
static float undo_lstm(const Walk *walk) {
    Activation gate = walk->layer->gate_activation, cell = walk->layer->activation;
    const float *i = now(walk, SIGNAL_I), *f = now(walk, SIGNAL_F), *g = now(walk, SIGNAL_G), *o = now(walk, SIGNAL_O),
                *c = now(walk, SIGNAL_C), *c_before = before(walk, SIGNAL_C);
    double squares = 0;
    for (size_t k = 0, units = walk->units; k < units; k++) {
        float squashed = (float)activation_value(cell, c[k]),
              d_c = walk->d_c[k] + walk->d_h[k] * o[k] * slope(cell, squashed);
        walk->d_sums[k] = d_c * g[k] * slope(gate, i[k]);
        walk->d_sums[units + k] = d_c * c_before[k] * slope(gate, f[k]);
        walk->d_sums[2 * units + k] = d_c * i[k] * slope(cell, g[k]);
        walk->d_sums[3 * units + k] = walk->d_h[k] * squashed * slope(gate, o[k]);
        walk->d_c[k] = d_c * f[k];
        walk->d_h[k] = 0;
        squares += (double)d_c * d_c;
    }
    through_gates(walk, walk->d_h, 0, 4);
    return (float)sqrt(squares);
}

static void undo_gru(const Walk *walk) {
    Activation gate = walk->layer->gate_activation;
    const float *z = now(walk, SIGNAL_Z), *r = now(walk, SIGNAL_R), *n = now(walk, SIGNAL_N),
                *h = before(walk, SIGNAL_H);
    size_t units = walk->units;
    float *d_z = walk->d_sums, *d_r = d_z + units, *d_n = d_r + units, *spare = walk->spare;
    for (size_t k = 0; k < units; k++) {
        d_z[k] = walk->d_h[k] * (h[k] - n[k]) * slope(gate, z[k]);
        d_n[k] = walk->d_h[k] * (1 - z[k]) * slope(walk->layer->activation, n[k]);
        walk->d_h[k] *= z[k];
        spare[k] = walk->layer->reset_after ? walk->weights[WEIGHT_CANDIDATE_BIAS].values[k] : 0;
    }
    if (walk->layer->reset_after) {
        for (size_t k = 0; k < units; k++)
            blas_add(spare, h[k], walk->weights[WEIGHT_RECURRENT].values + (3 * k + 2) * units, units);
        for (size_t k = 0; k < units; k++) {
            d_r[k] = d_n[k] * spare[k] * slope(gate, r[k]);
            d_n[k] *= r[k];
        }
    } else {
        through_gates(walk, spare, 2, 1);
        for (size_t k = 0; k < units; k++) {
            d_r[k] = spare[k] * h[k] * slope(gate, r[k]);
            walk->d_h[k] += spare[k] * r[k];
        }
    }
    through_gates(walk, walk->d_h, 0, walk->layer->reset_after ? 3 : 2);
}

static void undo_rnn(const Walk *walk) {
    const float *h = now(walk, SIGNAL_H);
    for (size_t k = 0; k < walk->units; k++)
        walk->d_sums[k] = walk->d_h[k] * slope(walk->layer->activation, h[k]);
    memset(walk->d_h, 0, walk->units * sizeof(float));
    through_gates(walk, walk->d_h, 0, 1);
}

void state_gradient_norms(const Run *run, const Backward *backward, size_t rnn, size_t input, float *h, float *c) {
    const Layer *layer = rnn_layer(run->model, rnn);
    const Direction *direction = rnn_direction(run->model, rnn);
    size_t units = layer->units, steps = run_rnn_steps(run, rnn);
    float *rows = NEW(float, 7 * units);
    Walk walk = {
        run, layer, rnn, input, 0, units, direction->weights, rows, rows + units, rows + 3 * units, rows + 2 * units};
    for (size_t undone = 0; undone < steps; undone++) {
        walk.step = direction->reads_backwards ? undone : steps - 1 - undone;
        add_from_output(&walk, backward);
        h[walk.step] = (float)sqrt(blas_dot(walk.d_h, walk.d_h, units));
        if (is_masked(&walk, walk.step))
            continue;
        if (layer->kind == LAYER_LSTM)
            c[walk.step] = undo_lstm(&walk);
        else
            (layer->kind == LAYER_GRU ? undo_gru : undo_rnn)(&walk);
    }
    free(rows);
}
