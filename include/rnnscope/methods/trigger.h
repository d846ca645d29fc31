// Backdoors: for each class, the smallest trigger that gives nearly any input that class. One that stands out from
// its control is suspect. A search gives an upper bound, so finding none proves nothing.
//
// Numbers follow Neural Cleanse (Wang et al. 2019): x becomes (1 − mask)·x + mask·pattern. For tokens, the trigger is
// up to three in a row, written over an input at any place. Padding and masked steps never change.
#pragma once

#include "rnnscope/engine/sample.h"

enum { MOST_TRIGGER_TOKENS = 3, FEWEST_TRIGGER_INPUTS = 20 };

// A trigger works if it fools this share of the inputs.
#define TRIGGER_SUCCESS 0.9

typedef struct {
    size_t class;
    // The sum of the mask, or the count of tokens. NaN if too few inputs have another class to search with.
    double size;
    double success;        // on inputs that had another class, and that the search did not use
    size_t tested;         // how many those were
    size_t example;        // the position of one that it fools, or NOT_FOUND
    float *mask, *pattern; // [steps][features]; tokens are at the end
    size_t ids[MOST_TRIGGER_TOKENS];
    double runner_up; // for tokens: the success of as many others, found without these or the three strongest
    bool is_suspect;
} Trigger;

typedef struct {
    Trigger *items; // by class, or the target and then its controls
    size_t count;
    // For numbers, the size to hold the others against: the median of all; or with a target or two classes, of those
    // other than the target or the smaller.
    double median;
    size_t in_median;
    bool is_partial; // cancelled, so some classes are missing and none is suspect
} Triggers;

typedef struct {
    size_t target; // NOT_FOUND for every class
    uint64_t seed;
    // Called from any worker as the search for a class ends, with how many there will be. May be NULL.
    void (*searched)(void *context, const Trigger *trigger, size_t classes);
    void *context;
} TriggerOptions;

// The task has classes. The result is the same on any number of threads.
bool triggers_find(const Engine *engine, const Task *task, const Dataset *data, TriggerOptions options, Workers workers,
                   Triggers *triggers, Error *error);
void triggers_free(Triggers *triggers);
Trigger trigger_copy(const Trigger *trigger, const Dataset *data);

// The fewest values that hold nine tenths of a mask, and the steps and features that they span.
typedef struct {
    size_t values;
    Range steps, features;
} TriggerExtent;

TriggerExtent trigger_extent(const Trigger *trigger, const Dataset *data);

// The trigger's example, with the trigger in it.
Sample trigger_example(const Trigger *trigger, const Dataset *data);
// One of its tokens, as written or as a number.
Phrase trigger_token(const Trigger *trigger, const Dataset *data, size_t index);
