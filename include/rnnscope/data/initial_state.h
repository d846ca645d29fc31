// The state that each input of a data set starts in, where that is not zeros. A state is laid out as model_state_size
// says. The engine works them out for inputs that follow one another (engine/carried.h); a suite stores them.
#pragma once

#include "rnnscope/data/dataset.h"

typedef struct CarriedStates {
    size_t size; // the floats in one state
    // From any thread.
    void (*read)(const Dataset *data, size_t position, float *state);
    bool is_carried; // it holds more than side inputs
} CarriedStates;

// 0 where every input starts from zeros.
static inline size_t dataset_state_size(const Dataset *data) {
    return data->carried ? data->carried->size : 0;
}
// For the caller to free; NULL where every input starts from zeros. It may have to run all the inputs before this one.
float *dataset_state(const Dataset *data, size_t position);
// Takes over [data->count][size]. NULL makes every input start from zeros.
void dataset_store_states(Dataset *data, float *states, size_t size);
// The input, by its index in the file, whose last state this one starts in, for a model that takes `batch` inputs side
// by side; NOT_FOUND at the start of a series and after a gap.
size_t dataset_input_before(const Dataset *data, size_t index, size_t batch);
