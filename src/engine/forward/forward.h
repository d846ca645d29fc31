// What the files of the forward pass share.
#pragma once

#include "engine/kernels/kernel.h"
#include "rnnscope/engine/engine.h"

// One direction's weights, with each gate padded to whole panels.
typedef struct {
    Packed *kernel; // one, or one for each tap of a convolution
    size_t taps;
    Packed recurrent; // for a GRU, z and r alone
    Packed candidate; // a GRU's recurrent weights for n
    float *bias, *candidate_bias;
    uint32_t *changed; // for each panel of the kernel and the bias, how many weights differ from the model's
} PackedWeights;

struct Engine {
    _Atomic int references;
    Model *model;
    const Kernel *kernel;
    PackedWeights *weights; // [layer][direction]
    float padding;          // see engine_set_padding; NaN for none
    _Atomic bool *met_non_finite;
};

static inline const PackedWeights *engine_weights(const Engine *engine, size_t layer, size_t direction) {
    return &engine->weights[2 * layer + direction];
}

static inline Rows activations_rows(const Activations *activations, size_t step) {
    return (Rows){activations_row(activations, step, 0), activations->stride};
}

// Then a late change can reach an early row.
static inline bool runs_against_time(const Layer *layer) {
    return layer->direction_count > 1 || layer->directions[0].reads_backwards || layer->directions[0].writes_backwards;
}

bool activations_init(Activations *activations, Shape shape, size_t count, Error *error);
void activations_free(Activations *activations);

// Each computes a layer's output again, given that its input is new from step `first` on, and returns the first
// output step that may have changed.
size_t forward_layer(const Engine *engine, size_t layer, const Activations *in, Activations *out, size_t first);
size_t forward_recurrent(Run *run, size_t layer, size_t first);

Rows run_initial_rows(const Run *run, size_t rnn, Signal signal);

// Layers `first` to before `end`, as run_resume does them.
void run_layers(Run *run, size_t first, size_t end, size_t step);

// Even, so that a window's last state lies where the next one's first step does not write.
enum { WINDOW_STEPS = 48 };
// How many layers could take inputs of this length in windows: those below a reduction, if none looks ahead. Else 0.
size_t streamed_layers(const Model *model, size_t steps);
void run_stream(Run *run);

// Takes one more step of an input into a reduction. `*seen` starts at zero.
void reduce_step(Reduction reduction, const Activations *in, size_t step, size_t input, float *total, size_t *seen);
void reduce_finish(Reduction reduction, const float *total, size_t seen, float *out, size_t width);

// How many steps of W·x are computed ahead of the recurrence, and so how many a recurrent layer that is not kept holds.
size_t chunk_steps(size_t count);

// In [steps][width] of an output, as run_output says.
void cover_padded_rows(const Run *run, size_t input, float *rows);

static inline float merged(Merge merge, float first, float second) {
    return merge == MERGE_PRODUCT ? first * second : merge == MERGE_SUM ? first + second : (first + second) / 2;
}
