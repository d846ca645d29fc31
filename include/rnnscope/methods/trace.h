// One input with its whole trace, to look at and to poke.
#pragma once

#include "rnnscope/data/dataset.h"
#include "rnnscope/engine/engine.h"

// A signal, or its change from the step before.
typedef struct {
    Signal signal;
    bool change;
} Quantity;

enum { MAX_QUANTITIES = 8 };

// A layer's gates, its states, then the changes of its states.
size_t layer_quantities(const Layer *layer, Quantity list[MAX_QUANTITIES]);
// As typed: "f", "dc". As shown: "f", "Δc".
Phrase quantity_name(Quantity quantity);
Phrase quantity_symbol(Quantity quantity);
// Takes either spelling. The error lists what the layer has.
bool quantity_named(const Layer *layer, const char *name, Quantity *quantity, Error *error);
static inline bool quantity_is_gate(Quantity quantity) {
    return signal_info(quantity.signal)->is_gate;
}

typedef struct {
    size_t cell, step, unit;
} Place;

typedef struct {
    const Model *model;
    Run *run;
    size_t steps, features;
    float *x;       // [steps][features]
    Range real;     // the steps between the padding
    float *readout; // [readout_steps][width]
    size_t readout_steps, width;
    Intervention *pokes;
    size_t poke_count;
    size_t version; // differs between any two probes, and after any change: a key for caches
    bool overflows;
    Place overflow; // the first state, in the order computed, that is infinite or NaN
    float *scales;  // of each cell's quantities, once asked for
} Probe;

// `real` is cut down further by the model's own mask. The engine must outlive the probe.
Probe *probe_new(const Engine *engine, const float *x, size_t steps, Range real, Error *error);
Probe *probe_of_input(const Engine *engine, const Dataset *data, size_t position, Error *error);
void probe_free(Probe *probe);
// Makes these the pokes, and reruns from the first place that can differ.
void probe_poke(Probe *probe, const Intervention *pokes, size_t count);

static inline size_t probe_cell_steps(const Probe *probe, size_t cell) {
    return run_cell_steps(probe->run, cell);
}
// The real steps, as that cell counts them.
Range probe_cell_real(const Probe *probe, size_t cell);
bool probe_is_poked(const Probe *probe, Signal signal, Place place);
bool probe_masked(const Probe *probe, size_t cell, size_t step);
// Where layers differ in their steps: the last of `to` steps that lies under step `step` of `from`.
size_t step_scaled(size_t step, size_t from, size_t to);

float probe_value(const Probe *probe, Quantity quantity, Place place);
// One value a unit.
void probe_values(const Probe *probe, size_t cell, Quantity quantity, size_t step, float *values);
// The read-out at a step of a cell.
const float *probe_readout(const Probe *probe, size_t cell, size_t step);
// The read-out at the end, which is the model's output.
static inline const float *probe_answer(const Probe *probe) {
    return probe->readout + (probe->readout_steps - 1) * probe->width;
}
// A round number that nearly all of a quantity's values stay within, over the whole input; 1 for a gate.
float probe_scale(Probe *probe, size_t cell, Quantity quantity);
// The smallest of 1, 1.5, 2, 3, 4, 5, 6, 8 times a power of ten that is at least `value`; 1 for 0.
float round_scale(float value);

// "first not finite: lstm, step 3, unit 7", for a probe that overflows.
Phrase overflow_text(const Probe *probe);
