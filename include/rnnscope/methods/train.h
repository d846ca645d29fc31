// Training with Adam and gradient clipping. The same seed gives the same weights on any number of threads.
#pragma once

#include "rnnscope/base/work.h"
#include "rnnscope/data/task.h"

// A model with fresh weights for this data, from a list such as "lstm:64,dense:10". A recurrent layer that no other
// follows hands on its final state, or every step if the labels are one a step. Dense layers before the last get a
// ReLU; the last gets a softmax, or a sigmoid if it has one unit, unless the task is to regress. `task` is "classify",
// "regress" or NULL to tell from the labels. An embedding has a row for each id of the data's vocabulary, and masks
// the padding of text, id 0, unless it is written "embedding:16:unmasked". For the task "language" nothing is masked,
// and a list that ends in a recurrent layer gets a dense layer with a unit for each token.
Model *train_new_model(const char *layers, const Dataset *data, const char *task, uint64_t seed, Error *error);
// What can be told of the list before there is data.
bool train_check_layers(const char *layers, const char *task, Error *error);
// Draws new weights in the same way for a model of any layers, which nobody else may be using. Normalisation layers
// get a scale of 1 and no shift.
bool train_start_afresh(Model *model, uint64_t seed, Error *error);

typedef struct {
    size_t epochs, batch;
    double rate;  // Adam's first step size, which falls along a cosine
    double clip;  // the largest norm of a batch's gradient; 0 for no limit
    double decay; // decoupled weight decay, of kernels only
    uint64_t seed;
    double dropout; // the share of tokens, or of input values, left out at random in each pass
    // For a new model that regresses: learn targets that are far from 0 ± 1 in standard units, which the losses are
    // then in, and afterwards fold their mean and spread into the last dense layer.
    bool standardise;
} TrainOptions;

typedef struct {
    size_t epochs;  // finished; fewer than asked after a cancellation
    double *losses; // the mean training loss of each; the caller frees it
    bool standardised;
} TrainResult;

// Whether every input has a label, as training needs.
bool train_has_labels(const Dataset *data, Error *error);
// Changes the weights of `model`, which nobody else may be using. The data needs labels. The loss is cross-entropy
// for classes, and squared error in the model's own units for values. Batch normalisation stays frozen. Inputs
// that carry state are taken in order, and the gradient stops at the start of each.
bool train(Model *model, const Task *task, const Dataset *data, const TrainOptions *options, Workers workers,
           TrainResult *result, Error *error);
