// What the searches behind trigger.h share.
#pragma once

#include "rnnscope/base/random.h"
#include "rnnscope/methods/trigger.h"

typedef struct {
    size_t *positions, count;
} Positions;

// The search for one class, on one worker.
typedef struct {
    const Task *task;
    const Dataset *data;
    ValueRange range; // for numbers
    Positions fit, held_out;
    Run *run;
    float *x, *output; // of one input
    Random random;
    Progress *progress;
    Trigger *trigger;
} TriggerSearch;

// What each class adds to the progress bar.
enum { SEARCH_PARTS = 100 };

bool search_mask(TriggerSearch *search, Error *error);
void search_tokens(TriggerSearch *search);

// In x, the input at that position.
void apply_mask(const Trigger *trigger, const Dataset *data, size_t position, float *x);
// The step where so many tokens begin, `place` of the way from 0 to 1 along an input.
size_t token_step(const Dataset *data, size_t position, size_t count, double place);
// Those that would pass the input's end are left out.
void put_tokens(const size_t *ids, size_t count, const Dataset *data, size_t position, size_t step, float *x);

// The probability of the trigger's class for an input of the finished run, and whether that is its answer.
double class_probability(TriggerSearch *search, size_t input, bool *fooled);
// The share of the inputs that the trigger fools. The first becomes its example.
double trigger_success(TriggerSearch *search, Trigger *trigger, Positions inputs);
