// What the files of the recurrence share.
#pragma once

#include "engine/forward/forward.h"

#include <string.h>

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
    Rows projection; // W·x + b, wherever it lies; in a replay, of the panels whose weights are the base's
} Step;

// Rows of W·x that stay in the second-level cache beside the weights.
enum { CHUNK_ROWS = 48 };

// What the inputs of a block have in common. Each list has room for the block, and for CHUNK_ROWS.
typedef struct Scratch {
    size_t *inputs;       // those that are worked out
    size_t *twins;        // for each input, the one that is worked out for it; NOT_FOUND if it is masked
    size_t *groups;       // for each input: only those of one group can be twins
    size_t *first, *next; // the inputs of each group that are worked out, as lists
    size_t *rows, *ids;   // of the layer's input, and of its table of ids
    bool has_twins;       // in the last step that was looked at
    bool has_ids;         // the layer reads its table of ids
    size_t shift;         // of windows that overlap, the steps from one to the next; else 0
    float *series;        // W·x + b for each row of the series that they are cut from
    size_t series_size;
} Scratch;

static inline void copy_row(Rows to, size_t row, Rows from, size_t source, size_t width) {
    memcpy(row_of(to, row), row_of(from, source), width * sizeof(float));
}

// Puts W·x + b in `gates`, for `rows` rows from step `first` on. A replay works out only the panels whose weights have
// changed.
void step_project(Run *run, const Step *step, size_t first, Rows gates, size_t rows);
// Adds U·h₋₁ to the projection. A state of zeros adds nothing, and a GRU's candidate has its own recurrence later.
void step_recur(Run *run, const Step *step, bool from_zeros);
// Both of those in one pass. False, with nothing done, where the projection is shared or kept.
bool step_sum_at_once(Run *run, const Step *step);
// In a replay of this layer, the base's projection at this step. Else the step's own gates.
Rows step_projection(const Run *run, const Step *step);
// In a run that others replay, gives each input that is not masked its twin's projection.
void keep_projection(const Run *run, const Step *step);

// Work that inputs have in common is done once. Each keeps the order of the sums, and so the bits.
//
// Twins are inputs that have the same state and read the same row, as those padded in front do.
void twins_begin(Run *run);
// Narrows the step to one input of each kind, and to no masked one, if that leaves any out.
void twins_pick(Run *run, Step *step);
// Gives each input that is not masked the results of its twin. `step` is that of the whole block.
void twins_copy(const Step *step);
// If the inputs are windows that slide along one series, projects each row of that once, and sets Scratch.shift.
void windows_project(Run *run, const Step *step);
Rows windows_projection(const Run *run, const Step *step);
// If the layer can use a table of ids, fills in the rows that the block needs, and sets Scratch.has_ids.
void ids_project(Run *run, const Step *step);
Rows ids_projection(Run *run, const Step *step);

static inline size_t step_input(const Step *step, size_t k) {
    return step->inputs ? step->inputs[k] : k;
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
