// The smallest change that alters the answer: for every input of DATA, or at the prompt for the one under the cursor.
#pragma once

#include "app/workspace.h"
#include "rnnscope/methods/attack.h"

// A search on some inputs, from its options to its results.
typedef struct {
    AttackOptions options;
    SampleRef first; // the seeds are this input and those after it
    Sample *seeds;
    size_t count;
    Attacks attacks;
    Predictions before, after;
    bool cancelled;
    Task task; // borrowed from the session, with the rows of these seeds
} AttackRun;

extern const Option attack_options[];
bool run_attack(const Request *request, Report *report, Error *error);
void attack_run_free(void *result);
// "7 → 9".
Phrase attack_run_answers(const AttackRun *run, size_t index);
const char *norm_title(Norm norm);
