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
    size_t count;
    const size_t *inputs; // those that the rows hold, or NULL for all of the block in order
    Rows gates, c, h, c_before, h_before;
} Step;

// Rows of W·x that stay in the second-level cache beside the weights.
enum { CHUNK_ROWS = 48 };

// For the rows of a step that are worked out apart from the rest.
typedef struct Scratch {
    size_t *inputs;       // those that are worked out
    size_t *places;       // for each input, where in `inputs` its twin is; NOT_FOUND if it is masked
    size_t *groups;       // for each input: only those of one group can be twins
    size_t *first, *next; // the places of each group, as lists
    size_t *missing;      // rows that the table of ids lacks
    bool has_twins;       // in the last step that was looked at
    float *x, *sums, *gates, *states;
    size_t shift;  // of windows that overlap, the steps from one to the next; else 0
    float *series; // W·x + b for each row of the series that they are cut from
    size_t series_size;
} Scratch;

Scratch *run_scratch(Run *run);

static inline float *row_of(Rows rows, size_t input) {
    return rows.first + input * rows.stride;
}

// W·x + b for `rows` rows from step `first` on. A replay works out only the panels whose weights have changed.
void step_project(Run *run, const Step *step, size_t first, Rows gates, size_t rows);
// Adds U·h₋₁ to the projection, which a replay reads from where the base run left it. A state of zeros adds nothing,
// and a GRU's candidate has its own recurrence later.
void step_recur(Run *run, const Step *step, bool from_zeros);

// Work that inputs have in common is done once. Each keeps the order of the sums, and so the bits.
//
// Twins are inputs that have the same state and read the same row, as those padded in front do.
void twins_begin(Run *run);
// False if every input must be worked out. Otherwise `distinct` is the step of one input of each kind, and of no masked
// one.
bool twins_gather(Run *run, const Step *step, Step *distinct);
// Gives each input that is not masked the results of its twin.
void twins_scatter(const Step *step, const Step *distinct);
// If the inputs are windows that slide along one series, projects each row of that once, and sets Scratch.shift.
void windows_project(Run *run, const Step *step);
// False if the layer has no table of ids that it can use. `first` counts rows of [step][input].
bool ids_project(Run *run, const Step *step, size_t first, Rows gates, size_t rows);

// Of [step][input], the row that row k of a projection from row `first` on is for.
static inline size_t step_row(const Step *step, size_t first, size_t k) {
    return first + (step->inputs ? step->inputs[k] : k);
}
// The multiply-adds in one row's sums, for so many numbers that it reads.
static inline size_t step_work(const Step *step, size_t depth) {
    return depth * layer_gates(step->layer) * step->layer->units;
}

// On the step's own signals, rather than on the state that it receives.
bool step_has_interventions(const Step *step);
void step_intervene(const Step *step, Signal signal, size_t input, float *values);
// Gives this step a changed copy of the memory that step `before` left.
void step_change_incoming_state(Step *step, size_t before);
