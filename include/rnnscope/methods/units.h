// What can be said about a recurrent layer's units on one input.
#pragma once

#include "rnnscope/methods/trace.h"

typedef enum {
    ORDER_INDEX,
    ORDER_ACTIVITY,   // by how far h travels over the input
    ORDER_SIMILARITY, // each next to the one whose h moves most like its own
    ORDER_CHANGE,     // by the change of memory at this step
    ORDER_AGE,        // the oldest final memory first
} UnitOrder;

// Fills `order` with every unit. Only ORDER_CHANGE reads `step`.
void units_order(const Trace *trace, size_t rnn, size_t step, UnitOrder by, size_t *order);

typedef enum {
    UNIT_ACTIVE,
    UNIT_DEAD,      // |h| stays under 0.01
    UNIT_SATURATED, // its squashed memory is past ±0.99 at three quarters of the steps
} UnitHealth;

void units_health(const Trace *trace, size_t rnn, UnitHealth *health);

// One term of the sum behind a gate.
typedef struct {
    bool recurrent; // from h at the step before, rather than from the layer's input
    size_t index;
    float amount;
} GateTerm;

// The largest terms of that gate's sum (h for a simple RNN), largest first. Returns how many are not zero.
size_t unit_gate_terms(const Trace *trace, Place place, Signal gate, GateTerm *terms, size_t most);
// The values inside a unit at one step that are no signal. Those that its kind of cell lacks are 0.
typedef struct {
    float before;    // its memory at the step before
    float kept;      // f·c′, or z·h′
    float written;   // i·g, or (1 − z)·n; in a plain RNN, W·x + b
    float squashed;  // LSTM: c through the activation
    float recurrent; // plain RNN: U·h′. GRU with reset_after: the candidate's U·h′ + b′
    float passed;    // GRU: r times that, or without reset_after r·h′
} UnitFlow;

UnitFlow unit_flow(const Trace *trace, Place place);
// The gate that has most to do with how the unit's memory changed at this step.
Signal unit_deciding_gate(const Trace *trace, Place place);
// What the unit did at this step, in a plain sentence.
void unit_describe(const Trace *trace, Place place, Text *sentence);
