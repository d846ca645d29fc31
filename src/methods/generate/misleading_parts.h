// What the searches behind misleading.h share.
#pragma once

#include "rnnscope/methods/misleading.h"

// The share of a feature's range, or of the tokens, that may change.
#define MISLEADING_SHARE 0.1

// One seed on its way to being a misleading input.
typedef struct {
    size_t position, label;
    Sample seed, best;
    double fitness; // of `best`
    bool found;     // `best` is a misleading input
    bool done;      // and nothing is to be gained by going on
    Random random;
    float *p; // [classes], of the input judged last
} Attempt;

// Some attempts that one worker runs together.
typedef struct {
    const Domain *domain;
    const MisleadingOptions *options;
    Attempt *attempts;
    size_t count;
    Progress *progress;
} Attempts;

typedef struct {
    size_t rival;   // the likeliest class other than the label
    double margin;  // p[label] − p[rival]
    double fitness; // higher is nearer to a misleading input; −INFINITY where the model overflowed
} Evaluation;

// Reads the answer that `run` gave for a sample, and keeps a copy of it if it is the attempt's best yet.
Evaluation attempt_evaluate(const Attempts *attempts, Attempt *attempt, const Sample *sample, const Run *run,
                            size_t input);

bool misleading_numbers(const Attempts *attempts, Error *error);
// Takes one attempt.
bool misleading_tokens(const Attempts *attempts, Error *error);
