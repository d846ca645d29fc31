// What the searches behind decoy.h share.
#pragma once

#include "rnnscope/methods/misleading.h"

// The share of a feature's range, or of the tokens, that may change.
#define MISLEADING_SHARE 0.1

// One seed on its way to being a decoy.
typedef struct {
    size_t position, label;
    Sample seed, best;
    double fitness; // of `best`
    bool found;     // `best` is a decoy
    bool done;      // and nothing is to be gained by going on
    Random random;
    float *p; // [classes], of the input judged last
} Trial;

// Some trials that one worker runs together.
typedef struct {
    const Domain *domain;
    const MisleadingOptions *options;
    Trial *trials;
    size_t count;
    Progress *progress;
} Trials;

typedef struct {
    size_t rival;   // the likeliest class other than the label
    double margin;  // p[label] − p[rival]
    double fitness; // higher is nearer to a decoy; −INFINITY where the model overflowed
} Standing;

// Reads the answer that `run` gave for a sample, and keeps a copy of it if it is the trial's best decoy yet.
Standing trial_judge(const Trials *trials, Trial *trial, const Sample *sample, const Run *run, size_t input);

bool misleading_numbers(const Trials *trials, Error *error);
// Takes one trial.
bool misleading_tokens(const Trials *trials, Error *error);
