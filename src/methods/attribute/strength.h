// F, the strength of an answer, in a run; and the passes that the attribution methods share.
//
// The last bits of a gradient depend on the size of its block. So a task here runs blocks of one size on one thread,
// and the threads share out the tasks.
#pragma once

#include "rnnscope/engine/backward.h"
#include "rnnscope/methods/attribution.h"

typedef struct {
    const Task *task;
    size_t row, class; // the class stays fixed while the input changes
} Strength;

// For the answer that the run gives in that output row.
Strength strength_in(const Task *task, const Run *run, size_t input, size_t row);
// F. Given a backward pass, it also writes F's gradient there.
double strength_of(Strength strength, const Run *run, size_t input, Backward *backward);

// The values at which the main input can be varied smoothly, in rising order: each embedding of its ids, or the output
// of a masking layer that alone reads it, or else itself. `values` has room for MAX_LAYERS.
size_t input_entries(const Model *model, size_t *values);

enum { MOST_LANES = 12 };
// The inputs that one block takes.
size_t lane_count(const Engine *engine, size_t steps);

// Is given a finished run whose inputs are all the subject's, to change and run again as often as it likes.
typedef bool (*LaneWork)(void *context, Run *run, Error *error);
bool on_copies(const Subject *subject, Keep keep, LaneWork work, void *context, Error *error);
// The same for different inputs, a block at a time and in order.
bool on_inputs(const Engine *engine, Inputs inputs, Keep keep, LaneWork work, void *context, Error *error);

typedef struct {
    const char *stage;
    size_t count;
    bool (*run)(void *context, size_t item, Error *error);
    void *context;
} Tasks;

// On as many threads as memory allows. Fails if any does, or if it is cancelled.
bool tasks_run(Tasks tasks, const Engine *engine, size_t steps, Workers workers, Error *error);

// Sets `blanked`, [steps][features] and all false, for the values that one variant lacks.
typedef void (*Blanker)(const void *context, size_t variant, bool *blanked);
// How far F falls in each variant. A value is made neutral, and a token deleted; but a model that answers at each step
// gets padding in its place, so that the rows stay where they are. So does one with another input in step.
bool falls_of_variants(const Subject *subject, size_t count, Blanker blank, const void *context, float *falls,
                       Error *error);

// The stride of a spread of at most `most` inputs. With 0, as many as take a few seconds at `passes` each, up to
// `usual`.
size_t spread_stride(const Engine *engine, const Dataset *data, size_t most, size_t passes, size_t usual);
