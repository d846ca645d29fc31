// Truncated backpropagation: the inputs are cut into as many stretches as a batch has places, and each place goes along
// its own, handing its state from one update to the next. No gradient goes back through that state.
#pragma once

#include "rnnscope/engine/carried.h"

typedef struct {
    const Model *model;
    const Dataset *data;
    size_t count;
    float *states; // [count][model_state_size]
} Lanes;

// A model with a fixed batch has that many lanes whatever `batch` says, and they take the inputs in turn.
Lanes lanes_new(const Model *model, const Dataset *data, size_t batch);
void lanes_free(Lanes *lanes);
// Gives the epoch's order, in which each `count` positions are a batch. A lane starts in the state that the lane before
// it ended the last epoch in.
void lanes_begin_epoch(Lanes *lanes, size_t *order);
// Around the run of the input at this position. Those of one batch may be on different threads.
void lanes_start(const Lanes *lanes, size_t position, Run *run, size_t input);
void lanes_end(const Lanes *lanes, size_t position, const Run *run, size_t input);
