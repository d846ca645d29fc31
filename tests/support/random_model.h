// Seeded random models and inputs for property tests. A few hundred seeds reach every layer kind and option.
#pragma once

#include "rnnscope/base/random.h"
#include "rnnscope/engine/reference.h"

typedef enum {
    RANDOM_ANY,
    // Takes any number of steps, and no row depends on a later step: no window, flatten, repeat or reading backwards.
    RANDOM_CAUSAL,
    // Branches. Its other inputs come from random_states.
    RANDOM_GRAPH,
} RandomFamily;

// A small finished model. model->steps is a length that it takes.
Model *random_model(uint64_t seed, RandomFamily family);
// [count][model->steps][model->features], for the caller to free. If the model masks, some steps are masked.
float *random_inputs(const Model *model, uint64_t seed, size_t count);
// [count][model_state_size], for the caller to free.
float *random_states(const Model *model, size_t count, Random *random);
// Sets a signal that the cell has, at one step and unit of every input.
Intervention random_intervention(const Run *run, Random *random);

// A finished run of x, [count][model->steps][model->features].
Run *finished_run(const Engine *engine, const float *x, size_t count, Keep keep);
Run *finished_run_from(const Engine *engine, const float *states, const float *x, size_t count, Keep keep);
// The reference on the first `steps` steps of one input. `intervention` may be NULL.
Reference *reference_of(const Model *model, const float *x, size_t steps, const Intervention *intervention);
// The same from a state, which may be NULL.
Reference *reference_from(const Model *model, const float *state, const float *x, size_t steps,
                          const Intervention *intervention);
