// Carried state: an input starts in the state that the one before it ended in.
//
// A method gets it unasked from Inputs, Sample and trace_of_input. One that fills a run by hand calls run_set_sample,
// or run_start_as beside run_set_input.
#pragma once

#include "rnnscope/base/work.h"
#include "rnnscope/data/initial_state.h"
#include "rnnscope/engine/engine.h"

enum { BYTES_FOR_STATES = 64 << 20 };

// Makes the inputs follow one another, from the first in the file whatever the range. Nothing is run until a state is
// asked for. Evenly spaced states are kept, in about `bytes`, and the others are run to from the nearest.
void dataset_carry(Dataset *data, Engine *engine, size_t bytes);
// Whether it does so, rather than starting from zeros or from stored states.
bool dataset_is_stream(const Dataset *data);
// Runs through the inputs before `end`, a position, so that their states are near. False if it was cancelled.
// With `advances`, each counts towards the progress.
bool carried_prepare(const Dataset *data, size_t end, Progress *progress, bool advances);
// How many inputs carried_prepare would have to run.
size_t carried_remaining(const Dataset *data, size_t end);

// Whether the data's states are this model's own. Another model has to be run along the stream itself.
bool carried_suits(const Dataset *data, const Model *model);
// A copy that borrows all but its states, which are those that this engine carries. Free it with carried_return.
Dataset carried_borrow(const Dataset *data, const Engine *engine);
void carried_return(Dataset *borrowed);

// As dataset_state, for any model. An engine_like starts in the states of the unchanged weights.
float *carried_state(const Dataset *data, size_t position, const Engine *engine);
// Starts one input of the block in that state.
void run_start_as(Run *run, size_t input, const Dataset *data, size_t position);
