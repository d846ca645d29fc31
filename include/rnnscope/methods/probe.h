// What a state knows: at each step, a ridge regression from h to the label or to any other concept (Alain and Bengio
// 2016), beside one fitted to shuffled labels (after Hewitt and Liang 2019).
#pragma once

#include "rnnscope/data/task.h"
#include "rnnscope/engine/batch.h"

// A label for each input of a data set, or for each of its steps.
typedef struct {
    float *labels; // [count][width], by position; NaN for none
    size_t width;
    size_t classes; // the labels number them from 0; 0 if they are values
} Concept;

// From an array or a table with a row for each input of the data's file. Names are classes, and so are a few whole
// numbers. The caller frees `labels`.
// `steps` is how many a label for each step needs.
bool concept_read(const char *path, const Dataset *data, size_t steps, Concept *concept, Strings *assumptions,
                  Error *error);

// The first of these that there is.
typedef enum { PROBE_CONCEPT, PROBE_LABEL, PROBE_ANSWER } ProbeTarget;

typedef struct {
    const Dataset *data;
    const Dataset *reference; // to fit on, if it has the target; otherwise half of `data` is. May be NULL
    const Concept *concept;   // or NULL
    size_t rnn;
    size_t most; // inputs to score, and four times as many to fit; with 0, as many as take a few seconds
    uint64_t seed;
    // The output row whose label, or answer, is the target. With NULL it is the step's own, where each step has a row;
    // else a decoder's first, or the last that counts.
    const size_t *row;
} ProbeOptions;

typedef enum {
    SCORE_PROBE,
    SCORE_READOUT,  // NaN unless the probe `reads_out`
    SCORE_SHUFFLED, // the mean of several
    SCORE_CONSTANT, // of the commonest class, or the mean, of those fitted
    PROBE_SCORES
} ProbeScore;

typedef struct {
    size_t rnn, units, steps;
    size_t parts; // the steps, unless they are very many; then the last of each part is probed
    ProbeTarget target;
    size_t row;     // of the output, if the target is that of one row for every step and input; else NOT_FOUND
    bool reads_out; // the read-out runs along this layer's steps, and is about the target
    bool of_classes, on_reference;
    size_t fitted, scored;       // inputs
    float *scores[PROBE_SCORES]; // [parts]: accuracy or R²; NaN where too few inputs have a real, labelled step
    size_t *counts;              // [parts]: those scored there
    // [units]: the share of the unit's variance between inputs, at the same step, that the target accounts for
    float *tracking;
    float tracking_by_chance; // the most that any unit gets with the labels shuffled
    size_t *order;            // of the units, by `tracking`
} Probe;

// Along a side input, the layer's own steps; otherwise those of the data.
size_t concept_steps(const Model *model, size_t rnn, size_t data_steps);
// The same on any number of threads.
bool probe_measure(const Engine *engine, const Task *task, ProbeOptions options, Workers workers, Probe *probe,
                   Error *error);
void probe_free(Probe *probe);

static inline size_t probe_step(const Probe *probe, size_t part) {
    return (part + 1) * probe->steps / probe->parts - 1;
}
