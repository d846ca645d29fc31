// Runs many inputs through the engine, a block to a worker, in bounded memory.
#pragma once

#include "rnnscope/data/suite.h"
#include "rnnscope/engine/carried.h"

// Where inputs come from. `read` fills [steps][features] and is called from any worker.
typedef struct Inputs {
    size_t count, steps, features;
    void (*read)(const struct Inputs *inputs, size_t index, float *x);
    const void *source;
    size_t stride;
    const size_t *positions;
    // The state that each starts in. `start` sets it on the run, as run_start_as does; without it, all have `state`,
    // which is NULL for zeros.
    void (*start)(const struct Inputs *inputs, size_t index, Run *run, size_t input);
    const float *state;
    size_t first; // of a data set, the position of input 0
} Inputs;

Inputs inputs_of_dataset(const Dataset *data);
// Every `stride`-th input: a fair sample, even of a file that is sorted by class.
Inputs inputs_spread(const Dataset *data, size_t stride);

// The inputs at these positions.
Inputs inputs_at(const Dataset *data, const size_t *positions, size_t count);
// Those from this position on.
Inputs inputs_from(const Dataset *data, size_t first);
// Of one shape, from any data sets.
Inputs inputs_of_members(const SampleRef *members, size_t count);

// Sees a finished block, whose input 0 is inputs[first]. Blocks are visited at the same time on different workers,
// so write only to what belongs to these inputs or to this worker.
typedef void (*BlockVisitor)(void *context, Run *run, size_t first, size_t worker);

typedef struct {
    const Engine *engine;
    Inputs inputs;
    Keep keep;
    BlockVisitor visit;
    void *context;
    const char *stage; // for the progress bar; NULL leaves the bar to the caller
    // Cancelling drops the blocks that are under way. Then some inputs past *done may have been visited too.
    bool stops_at_once;
} BatchPass;

// *done is how many inputs, from the first, were visited: all of them unless the work was cancelled.
bool batch_pass_run(const BatchPass *pass, Workers workers, size_t *done, Error *error);

// The model's outputs, as run_output gives them.
typedef struct {
    size_t count; // fewer than the inputs after a cancellation
    Shape shape;
    float *values; // [count][shape.steps][shape.width]
} Predictions;

// Whether this many output rows may be held at once. Only a model with a vocabulary's worth of classes is refused.
bool outputs_fit(const Model *model, size_t rows, Error *error);
bool predict(const Engine *engine, Inputs inputs, Workers workers, Predictions *predictions, Error *error);
// The same as run_raw_output gives them, for a file or to set against the framework's.
bool predict_raw(const Engine *engine, Inputs inputs, Workers workers, Predictions *predictions, Error *error);
static inline const float *prediction_of(const Predictions *predictions, size_t index) {
    return predictions->values + index * predictions->shape.steps * predictions->shape.width;
}
void predictions_free(Predictions *predictions);
