// One input with its whole trace, to look at and to poke.
#pragma once

#include "rnnscope/engine/batch.h"
#include "rnnscope/engine/carried.h"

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
    size_t rnn, step, unit;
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
    size_t version; // differs between any two traces, and after any change: a key for caches
    bool overflows;
    Place overflow; // the first state, in the order computed, that is infinite or NaN
    float *scales;  // of each recurrent layer's quantities, once asked for
    float *state;   // that it starts in; NULL for zeros
} Trace;

// `state` may be NULL. `real` is cut down further by the model's own mask. The engine must outlive the trace.
Trace *trace_new(const Engine *engine, const float *state, const float *x, size_t steps, Range real, Error *error);
Trace *trace_of_input(const Engine *engine, const Dataset *data, size_t position, Error *error);
// On how many of the `tried` inputs a state or an output is infinite or NaN. Sets `first` if there is one.
size_t count_not_finite(const Engine *engine, Inputs inputs, Workers workers, size_t *first, size_t *tried);
void trace_free(Trace *trace);
// Makes these the pokes, and reruns from the first place that can differ.
void trace_poke(Trace *trace, const Intervention *pokes, size_t count);

static inline size_t trace_rnn_steps(const Trace *trace, size_t rnn) {
    return run_rnn_steps(trace->run, rnn);
}
// The value at which a recurrent layer's steps begin: 0 for the main input. A decoder's is not its encoder's.
static inline size_t rnn_axis(const Model *model, size_t rnn) {
    return value_axis(model, rnn_source(model, rnn));
}
// Whether the output has a row for each of that layer's steps, and they are not the main input's.
bool rnn_is_decoder(const Model *model, size_t rnn);
// The layer by whose steps the answer forms: the last decoder, or else the default layer.
size_t model_answering_rnn(const Model *model);
// The recurrent layers in the order that a reader follows them: the model's own, but with decoders last. The first
// gives a layer's place in it, and the second the layer at a place.
size_t rnn_place_in_order(const Model *model, size_t rnn);
size_t rnn_in_order(const Model *model, size_t place);
// The real steps, as that layer counts them.
Range trace_rnn_real(const Trace *trace, size_t rnn);
bool trace_is_poked(const Trace *trace, Signal signal, Place place);
bool trace_masked(const Trace *trace, size_t rnn, size_t step);
// Where layers differ in their steps: the last of `to` steps that lies under step `step` of `from`.
size_t step_scaled(size_t step, size_t from, size_t to);

float trace_value(const Trace *trace, Quantity quantity, Place place);
// One value a unit.
void trace_values(const Trace *trace, size_t rnn, Quantity quantity, size_t step, float *values);
// The read-out at a step of a recurrent layer. A decoder's is the output's row.
const float *trace_readout(const Trace *trace, size_t rnn, size_t step);
// The read-out at the end, which is the model's output.
static inline const float *trace_answer(const Trace *trace) {
    return trace->readout + (trace->readout_steps - 1) * trace->width;
}
// A round number that nearly all of a quantity's values stay within, over the whole input; 1 for a gate.
float trace_scale(Trace *trace, size_t rnn, Quantity quantity);
// The smallest of 1, 1.5, 2, 3, 4, 5, 6, 8 times a power of ten that is at least `value`; 1 for 0.
float round_scale(float value);

// "first not finite: lstm, step 3, unit 7", for a trace that overflows.
Phrase overflow_text(const Trace *trace);
