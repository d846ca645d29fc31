// The states that a run starts and ends in.
#include "engine/forward/forward.h"

#include <string.h>

static float *initial_rows(const LayerTrace *signals, Signal signal) {
    return signal == SIGNAL_C ? signals->initial_c : signal == SIGNAL_H ? signals->initial_h : NULL;
}

Rows run_initial_rows(const Run *run, size_t rnn, Signal signal) {
    size_t value = rnn_initial_value(run->model, rnn, signal);
    if (value != NOT_FOUND)
        return activations_rows(&run->activations[value], 0);
    const Run *giver = run->replayed ? run->replayed : run;
    float *rows = giver->has_state ? initial_rows(&giver->traces[rnn], signal) : NULL;
    return rows ? (Rows){rows, run->traces[rnn].padded} : (Rows){run->zeros, 0};
}

const float *run_initial_signal(const Run *run, size_t rnn, Signal signal, size_t input) {
    Rows rows = run_initial_rows(run, rnn, signal);
    return rows.first + input * rows.stride;
}

static void start_from_zeros(Run *run, float **rows, size_t padded) {
    if (*rows)
        memset(*rows, 0, run->capacity * padded * sizeof(float));
    else
        *rows = aligned_floats(run->capacity * padded, NULL);
}

void run_set_state(Run *run, size_t input, const float *state) {
    if (!state && !run->has_state)
        return;
    for (size_t rnn = 0; rnn < run->model->rnn_count; rnn++) {
        const Layer *layer = rnn_layer(run->model, rnn);
        LayerTrace *signals = &run->traces[rnn];
        for (Signal signal = layer_memory(layer); signal <= SIGNAL_H; signal++) {
            if (!run->has_state)
                start_from_zeros(run, signal == SIGNAL_C ? &signals->initial_c : &signals->initial_h, signals->padded);
            memcpy(initial_rows(signals, signal) + input * signals->padded,
                   state ? state + model_state_offset(run->model, rnn, signal) : run->zeros,
                   layer->units * sizeof(float));
        }
    }
    for (size_t k = 0; k < run->model->input_count; k++) {
        const Activations *given = &run->activations[run->model->inputs[k].value];
        if (k != run->model->main_input && given->values)
            activations_set(given, input, state ? state + model_input_offset(run->model, k) : NULL);
    }
    run->has_state = run->has_new_inputs = true;
}

const float *run_final_signal(const Run *run, size_t rnn, Signal signal, size_t input) {
    const LayerTrace *signals = &run->traces[rnn];
    return run_signal(run, rnn, signal, signals->kept ? signals->last_step : signals->last_step % 2, input);
}

void run_final_state(const Run *run, size_t input, float *state) {
    const Model *model = run->model;
    Shape shapes[MAX_LAYERS + 1];
    for (size_t value = 0; value <= model->layer_count; value++)
        shapes[value] = run->activations[value].shape;
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++) {
        const Layer *layer = rnn_layer(model, rnn);
        for (Signal signal = layer_memory(layer); signal <= SIGNAL_H; signal++) {
            const float *final = run_final_signal(run, rnn, signal, input);
            memcpy(state + model_state_offset(model, rnn, signal), final, layer->units * sizeof(float));
            for (size_t unit = 0, at;
                 unit < layer->units && (at = rnn_state_input_index(model, rnn, signal, unit, shapes)) != NOT_FOUND;
                 unit++)
                state[at] = final[unit];
        }
    }
}
