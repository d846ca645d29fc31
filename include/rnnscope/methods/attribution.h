// Which parts of an input an answer rests on, and a test of any such claim.
//
// A probability saturates, so all of this is about F, the strength of the answer: the log-odds of the predicted class,
// or the first output in the data's units.
#pragma once

#include "rnnscope/data/suite.h"
#include "rnnscope/data/task.h"
#include "rnnscope/engine/batch.h"
#include "rnnscope/methods/trace.h"

// What stands for "nothing there", [steps][features], for the caller to free: the reference's mean picture, the mean of
// each of its features, or padding for tokens.
float *neutral_input(const Dataset *data, const Dataset *reference);

// Whether the output's rows lie along other steps than the main input's, as a decoder's do.
static inline bool output_is_decoded(const Model *model) {
    size_t axis = value_axis(model, model->layer_count);
    return axis != 0 && axis != NOT_FOUND;
}
// The steps along an axis without a side input's padding. Any other axis has none.
Range run_axis_real(const Run *run, size_t axis, size_t steps, size_t input);
// One of the rows that an input is judged on. Over many inputs, `turn` makes each row of a decoder come up.
bool row_in_turn(const Engine *engine, const Task *task, SampleRef input, size_t turn, size_t *row, Error *error);

// One answer to explain.
typedef struct {
    const Engine *engine;
    const Task *task;
    SampleRef input;
    size_t row; // of the output
    const float *neutral;
    const Progress *progress; // to cancel by; may be NULL
} Subject;

// Integrated gradients (Sundararajan, Taly and Yan 2017), from the neutral input.
typedef struct {
    float *values;        // shaped as the input; an id has the sum over its embedding
    double total, change; // their sum, and F less that of the neutral input
    size_t points;        // on the path: 32, doubled up to 512 until the two agree
    bool agrees;          // to 1%
} Attribution;

// The caller frees `values`.
bool integrate_gradients(const Subject *subject, Attribution *attribution, Error *error);

// The parts that an explanation ranks highest are made neutral, up to a quarter of them in equal stages. So are parts
// in random orders.
enum { DELETION_STAGES = 8, DELETION_CONTROLS = 20 };
typedef struct {
    float falls[1 + DELETION_CONTROLS][DELETION_STAGES]; // of F; the explanation's order comes first
    size_t parts;                                        // at the last stage, for one input; else 0
    bool by_value;                                       // a part is one value, rather than a step
} Deletion;

// `support` is how much each step, or each value, raises F. With a `direction` of −1, those that lower it go first, and
// a fall is a rise.
bool deletion_test(const Subject *subject, const float *support, bool by_value, int direction, uint64_t seed,
                   Deletion *deletion, Error *error);
// The mean over the random orders.
float deletion_by_chance(const Deletion *deletion, size_t stage);

typedef struct {
    double fall, by_chance; // means over the stages
    size_t outdone;         // the random orders that do better
    bool beats_chance;      // F falls, by more than by chance, and at most one does
} DeletionVerdict;

DeletionVerdict deletion_verdict(const Deletion *deletion);

typedef enum { EXPLAIN_OCCLUSION, EXPLAIN_GRADIENTS } ExplainMethod;

// The mean absolute effect on F over many inputs.
typedef struct {
    size_t inputs;
    float *steps;      // over the inputs in which the step is real; NaN if there is none
    size_t group;      // for occlusion, a long input goes by spans of this many steps, which share an effect
    float *features;   // NULL for tokens, and for the occlusion of very many features
    float *values;     // [inputs][steps][features]: the attributions, if they were asked for
    size_t disagreed;  // the inputs whose integrated gradients do not add up
    Deletion deletion; // of this one ranking: the mean size of F's move, on some of the inputs
} Importance;

typedef struct {
    ExplainMethod method;
    size_t most; // inputs, evenly spread; with 0, as many as take a few seconds
    uint64_t seed;
    bool keeps_values;
    const size_t *row; // of the output; NULL for row_in_turn
} ImportanceOptions;

// The same on any number of threads.
bool importance_measure(const Engine *engine, const Task *task, const Dataset *data, const float *neutral,
                        ImportanceOptions options, Workers workers, Importance *importance, Error *error);
void importance_free(Importance *importance);
