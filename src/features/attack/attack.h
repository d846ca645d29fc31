// What `attack` on the command line and at the prompt share.
#pragma once

#include "app/command.h"
#include "rnnscope/methods/attack.h"

// A search on some inputs, from its options to its results. It owns all that it points to.
typedef struct {
    AttackOptions options;
    Specimen *seeds;
    size_t count;
    Attacks attacks;
    Predictions before, after;
    Strings notes;
    bool cancelled;
} Assault;

// All but the oracle's delta, which takes a pass over the data.
bool read_attack_options(const Session *session, const Dataset *data, const Arguments *arguments,
                         AttackOptions *options, Error *error);
// The seeds are like the inputs of `data`.
bool assault_run(Assault *assault, const Session *session, const Settings *settings, const Dataset *data,
                 Workers workers, Error *error);
// "7 → 9".
Phrase assault_answers(const Assault *assault, size_t index);
// A suite with a row for each seed. The seeds are `first` and the inputs after it.
bool assault_write(const Assault *assault, Member first, const char *path, Error *error);
void assault_free(Assault *assault);
const char *norm_title(Norm norm);

extern const Option attack_options[];
bool run_attack(const Request *request, Report *report, Error *error);
bool act_attack(Workspace *workspace, const Call *call, Error *error);
