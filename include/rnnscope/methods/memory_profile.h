// What a model remembers, and when it makes up its mind.
#pragma once

#include "rnnscope/engine/sample.h"
#include "rnnscope/methods/trace.h"

// A gated unit's memory is a sum, exactly: what each step wrote, times the forget gates since. This iterator goes back
// through those terms. What one unit copies from another counts as written at the step of the copy.
typedef struct {
    const Run *run;
    size_t rnn, input;
    Range units;
    size_t step, age; // of the terms; the age counts the steps read since, masked ones aside
    float *terms;     // one for each of `units`
    float *kept;      // the product of the gates since
    size_t next, read;
} MemoryTerms;

// From the memory as it is after `step`. The run must keep the layer.
MemoryTerms memory_terms_new(const Run *run, size_t rnn, size_t input, size_t step, Range units);
// False once the input's start is reached, or nothing older is left.
bool memory_terms_next(MemoryTerms *iterator);
void memory_terms_free(MemoryTerms *iterator);

// For each unit, how many steps old its final memory is: the mean age of the terms, weighted by their sizes. NaN for
// one that holds next to nothing.
void memory_ages(const Trace *trace, size_t rnn, double *ages);

// The first of some rows of a read-out from which it holds its last answer: the class leads by more than a coin toss,
// or the values stay within a tenth of their furthest from the last. rows.end if the last row is a toss-up.
size_t deciding_row(const Task *task, const float *readout, Range rows);

// The same questions over many inputs. Long inputs go by parts of several steps.
typedef struct {
    size_t rnn, inputs, steps, parts, units;
    float *decided; // [parts]: the share of inputs whose answer holds from this part's last step on, or from earlier
    // [parts]: the share of answers that change when every layer's state is set to 0 just before the part. A wipe
    // that does not fall between two real steps costs nothing.
    float *lost;
    float *moved;   // [parts]: for values, the mean over the inputs of the largest move from that wipe; else NULL
    float *origins; // [units][parts]: the share of the unit's final memory that was written there
    double *ages;   // [units], as memory_ages gives them
    size_t *order;  // of the units, oldest memory first
    // The control for the first wipe: what it costs, as in `moved` or else `lost`, when the steps before it are another
    // input's. NaN for one input.
    float swapped;
    bool ends_together; // no input has padding after it
    // The answer forms along another layer's steps, as an encoder's does in its decoder. Then `decided` says nothing.
    bool answers_elsewhere;
    bool last_row_only; // of an output with several rows
} MemoryProfile;

// On a spread of at most `most` inputs; with 0, as many as take a few seconds. The same on any number of threads.
bool memory_profile_measure(const Engine *engine, const Dataset *data, const Oracle *oracle, size_t rnn, size_t most,
                            Workers workers, MemoryProfile *profile, Error *error);
void memory_profile_free(MemoryProfile *profile);

static inline Range memory_profile_steps(const MemoryProfile *profile, size_t part) {
    return (Range){part * profile->steps / profile->parts, (part + 1) * profile->steps / profile->parts};
}
