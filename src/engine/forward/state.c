// The states that a run starts and ends in.
#include "engine/forward/forward.h"

#include <string.h>

static float *initial_rows(const LayerTrace *signals, Signal signal) {
    return signal == SIGNAL_C ? signals->initial_c : signal == SIGNAL_H ? signals->initial_h : NULL;
}

Rows run_initial_rows(const Run *run, size_t rnn, Signal signal) {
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
    run->has_state = true;
}

void run_final_state(const Run *run, size_t input, float *state) {
    for (size_t rnn = 0; rnn < run->model->rnn_count; rnn++) {
        const Layer *layer = rnn_layer(run->model, rnn);
        const LayerTrace *signals = &run->traces[rnn];
        size_t row = signals->kept ? signals->last_step : signals->last_step % 2;
        for (Signal signal = layer_memory(layer); signal <= SIGNAL_H; signal++)
            memcpy(state + model_state_offset(run->model, rnn, signal), run_signal(run, rnn, signal, row, input),
                   layer->units * sizeof(float));
    }
}
