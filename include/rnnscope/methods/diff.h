// Two models on the same inputs: which layers correspond, where their values part, and whether a known mistake of
// exporting, porting or quantising is the cause. In every array of two, 0 is the model and 1 the other.
#pragma once

#include "rnnscope/engine/sample.h"

// One direction of a layer with weights, in both models. The names are the models' own.
typedef struct {
    size_t layer[2], direction[2];
    size_t rnn[2]; // NOT_FOUND unless it is recurrent
    const char *name[2];
} LayerPair;

typedef struct {
    LayerPair *pairs;
    size_t count;
    Strings unmatched[2];
} Matching;

// The most layers of one kind and shape that can be paired in order.
Matching match_layers(const Model *model, const Model *other);
void matching_free(Matching *matching);
// `other`, or where the two end differently in a softmax, log-softmax or sigmoid, a copy that ends as `model` does.
Model *model_ending_like(Model *other, const Model *model);

// How far weights moved: the largest difference, and the norm of all the differences over the larger of the two norms.
typedef struct {
    double largest, relative;
} Movement;

const char *weight_kind_name(WeightKind kind);
// `kind` and `gate` may be EVERY. A weight that is not finite in one model only gives infinity.
Movement weights_movement(const Model *model, const Model *other, const LayerPair *pair, size_t kind, size_t gate);

// One signal at one step, over all units and inputs. A value that is not finite in one model only gives infinity.
typedef struct {
    float difference, size; // the largest of each
    size_t position, unit;  // of that difference
} SignalGap;

// Beyond the rounding of float32: more than 1e-4 of its size.
bool gap_counts(SignalGap gap);

typedef struct {
    size_t steps;    // 0 where the two layers run over different numbers of steps
    SignalGap *gaps; // [steps][SIGNALS]; a layer that is not recurrent has its output under SIGNAL_H
    float largest;
} LayerGaps;

typedef struct {
    size_t position;
    float difference; // in the outputs; infinite if either is not finite
    float in_units;   // the same in the data's units, for regression
    bool changed, not_finite[2];
    Score scores[2];
} InputDifference;

// The earliest layer, then step as that layer reads them, then signal, whose gap counts.
typedef struct {
    size_t pair; // the number of pairs if only the outputs differ, and NOT_FOUND if nothing does
    size_t step;
    Signal signal;
    SignalGap gap;
} FirstDifference;

typedef struct {
    LayerGaps *layers; // one for each pair
    size_t layer_count;
    FirstDifference first;
    bool outputs_compared; // they have one shape; if not, nothing below but `not_finite` is measured
    SignalGap output;
    InputDifference *inputs;
    size_t count, changed;
} Differences;

typedef struct {
    const Engine *engines[2];
    const Matching *matching;
    const Dataset *data;
    Oracle oracle; // an answer has changed if it says so, or if either model gives none
    // Where state is carried along `data`, a carried_borrow of it for the other engine; else NULL.
    const Dataset *other_stream;
} ModelPair;

// Over the inputs at `positions`, or all if that is NULL. Padding is left out. It fails if it is cancelled.
bool differences_measure(const ModelPair *models, const size_t *positions, size_t count, Workers workers,
                         Differences *differences, Error *error);
// The same for the input of two finished runs that keep everything.
Differences differences_of_runs(const ModelPair *models, const Run *run, const Run *other, size_t position);
void differences_free(Differences *differences);

typedef enum {
    CAUSE_MASK,
    CAUSE_TRANSPOSED,
    CAUSE_GATE_ORDER,
    CAUSE_DOUBLED_BIAS,
    CAUSE_MISSING_BIAS,
    CAUSE_FORGET_BIAS,
    CAUSE_RESET,
    CAUSE_CANDIDATE_BIAS,
    CAUSE_GATE_ACTIVATION,
    CAUSE_ROUNDED,
    CAUSE_KINDS
} CauseKind;

typedef struct {
    CauseKind kind;
    size_t side;     // the model that is said to have it
    Phrase detail;   // the order of the gates, the two activations, the number format; or ""
    unsigned *parts; // for each pair, a bit for each WeightKind that has it; all of them for a setting of the layer
    float without;   // the largest difference in the outputs with all but this undone
} Cause;

// The largest difference in the outputs when one layer alone is rounded.
typedef struct {
    size_t pair;
    float difference;
} RoundedLayer;

typedef struct {
    Cause *items;
    size_t count;
    size_t tried;     // the inputs that they were confirmed on
    float remaining;  // the largest difference in the outputs with all of them undone
    bool explain_all; // then no gap counts
    // Where rounding alone explains all, the two layers whose own rounding matters most; else zeros.
    RoundedLayer rounded[2];
} Causes;

// Undoes, in copies that the caller may change, what the weights and settings suggest of the kinds whose bits are set
// in `kinds`. These are suspicions: nothing has been run.
Causes causes_undo(Model *model, Model *other, const Matching *matching, unsigned kinds);
// Keeps a suspicion only if the models agree up to a later layer with it undone than without.
bool causes_find(const ModelPair *models, const Differences *differences, Workers workers, Causes *causes,
                 Error *error);
void causes_free(Causes *causes);

// Seeded inputs that both models take. If either masks, every other one is padded, in front and behind by turns.
Dataset *inputs_for_both(const Model *model, const Model *other, uint64_t seed, Error *error);
