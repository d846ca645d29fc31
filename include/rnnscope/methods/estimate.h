// Estimates a model's accuracy or RMSE on a pool from a few inputs, chosen to stand for the rest. No estimator reads
// labels: it sees one layer's features.
#pragma once

#include "rnnscope/data/task.h"
#include "rnnscope/engine/batch.h"
#include "rnnscope/linalg/blas.h"

// Where features are read. A recurrent layer gives its final state. Any other layer gives its output, after its
// activation and averaged over the steps that are not masked.
typedef struct {
    const char *name; // the model's
    size_t rnn;       // or NOT_FOUND, and then:
    size_t activations_index;
} FeatureLayer;

static inline FeatureLayer feature_layer_of_rnn(const Model *model, size_t rnn) {
    return (FeatureLayer){model->rnns[rnn].name, rnn};
}
// In the model's order, without those that only hand their input on. The caller frees the list.
FeatureLayer *feature_layers(const Model *model, size_t *count);
// The error lists the names.
bool feature_layer_find(const Model *model, const char *name, FeatureLayer *layer, Error *error);

// What one pass of the model gives.
typedef struct {
    size_t count, layer_count;
    Matrix *features; // for each layer, a row an input
    Score *scores;    // by position; nothing is judged for an input without a label
} PoolOutputs;

// Fails if a feature is not finite. Free the outputs either way.
bool pool_outputs_measure(PoolOutputs *outputs, const Engine *engine, const Task *task, const Dataset *data,
                          const FeatureLayer *layers, size_t layer_count, Workers workers, Error *error);
void pool_outputs_free(PoolOutputs *outputs);

typedef struct {
    Matrix features; // `random` reads only the number of rows
    size_t budget;   // from 1 to the number of rows
    size_t runs;     // each with a random stream of its own
    uint64_t seed;
    Workers workers;
} Sampling;

typedef struct {
    const char *name;
    bool reads_features;
    size_t limit; // the largest pool that a quadratic method takes; 0 for any
    // Fills [runs][budget] with positions, none twice in a run.
    bool (*choose)(const Sampling *sampling, size_t *chosen, Error *error);
} Estimator;

#define ESTIMATOR_NAMES "ces|pace|random"
// NULL for any other name.
const Estimator *estimator_named(const char *name);

typedef struct {
    size_t labelled;  // among the chosen; with none, the rest is NaN
    double value;     // accuracy or RMSE
    double low, high; // the 95% interval of a random sample of that size, drawn without replacement
} Estimate;

// With NULL for `chosen`, the first `count` inputs.
Estimate estimate_from(const PoolOutputs *outputs, const Task *task, const size_t *chosen, size_t count);
