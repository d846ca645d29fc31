// The rankings that the explorer holds, and the labels that judge them.
#pragma once

#include "features/rank/labelling.h"
#include "features/rank/run.h"

// One method's order, and the run that it came from.
typedef struct {
    Contest *contest; // shared by the methods that ranked together
    const Ranking *ranking;
} Entrant;

typedef struct {
    Entrant *entrants; // none until something is ranked
    size_t count, chosen;
    size_t budget;
    size_t place; // in the chosen order; it follows the cursor while that is on DATA
    Labelling labels;
    Faults faults; // by the labels known so far
    size_t labelled;
    bool is_labelling; // the digits are classes
} Triage;

void triage_free(Triage *triage);
static inline const Entrant *triage_entrant(const Triage *triage) {
    return &triage->entrants[triage->chosen];
}
// The place of a method among the entrants, or NOT_FOUND.
size_t triage_find(const Triage *triage, const char *method);
// Takes over a contest that has run. Its methods replace those of the same names, and its first is chosen.
void triage_add(Triage *triage, Contest *contest);
// After the labels or the entrants have changed.
void triage_judge(Triage *triage);
void triage_follow(Workspace *workspace);
// Puts the cursor on the last step of the input at that place.
bool triage_go(Workspace *workspace, size_t place, Error *error);
// The model's answer for an input.
const float *triage_answer(const Triage *triage, size_t position);

bool act_rank(Workspace *workspace, const Call *call, Error *error);
void complete_rank(const Workspace *workspace, const Strings *typed, Strings *choices);
extern const Command triage_commands[];
