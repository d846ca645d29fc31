// What the files of the recurrence share.
#pragma once

#include "engine/forward/forward.h"

// One recurrent layer at one step. Rows hold one input each.
typedef struct {
    const Run *run;
    const Kernel *kernel;
    const Layer *layer;
    const PackedWeights *weights;
    size_t rnn, step, padded;
    bool intervenes;
    Rows gates, c, h, c_before, h_before;
} Step;

static inline float *row_of(Rows rows, size_t input) {
    return rows.first + input * rows.stride;
}

// W·x + b for `rows` rows from step `first` on. A replay works out only the panels whose weights have changed.
void step_project(Run *run, const Step *step, size_t first, Rows gates, size_t rows);
// Adds U·h₋₁ to the projection, which a replay reads from where the base run left it. A state of zeros adds nothing,
// and a GRU's candidate has its own recurrence later.
void step_recur(Run *run, const Step *step, bool from_zeros);

// On the step's own signals, rather than on the state that it receives.
bool step_has_interventions(const Step *step);
void step_intervene(const Step *step, Signal signal, size_t input, float *values);
// Gives this step a changed copy of the memory that step `before` left.
void step_change_incoming_state(Step *step, size_t before);
