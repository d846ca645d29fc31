// What `attack` on the command line and at the prompt share.
#pragma once

#include "app/command.h"
#include "rnnscope/methods/attack.h"

// A search on some inputs, from its options to its results. It owns all that it points to.
typedef struct {
    AttackOptions options;
    Sample *seeds;
    size_t count;
    Attacks attacks;
    Predictions before, after;
    Strings notes;
    bool cancelled;
} AttackRun;

// All but the oracle's delta, which takes a pass over the data.
bool read_attack_options(const Session *session, const Dataset *data, const Arguments *arguments,
                         AttackOptions *options, Error *error);
// The seeds are like the inputs of `data`.
bool attack_run_execute(AttackRun *run, const Session *session, const Settings *settings, const Dataset *data,
                        Workers workers, Error *error);
// "7 → 9".
Phrase attack_run_answers(const AttackRun *run, size_t index);
// A suite with a row for each seed. The seeds are `first` and the inputs after it.
bool attack_run_write(const AttackRun *run, SampleRef first, const char *path, Error *error);
void attack_run_free(AttackRun *run);
const char *norm_title(Norm norm);

extern const Option attack_options[];
bool run_attack(const Request *request, Report *report, Error *error);
bool act_attack(Workspace *workspace, const Call *call, Error *error);
