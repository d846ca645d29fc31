// The input under the cursor beside its original, or beside itself without pokes. It follows the workspace by itself
// while the Compare view is up.
#pragma once

#include "app/finding.h"
#include "app/workspace.h"
#include "rnnscope/methods/explain.h"
#include "rnnscope/methods/mutant.h"
#include "rnnscope/methods/pair.h"
#include "rnnscope/methods/transfer.h"

extern const Feature compare_feature;

// An input that gets the true answer or, where this one is not wrong, another.
typedef struct {
    size_t input_serial; // of the input that it is for
    Dataset *data;       // of one; NULL, with `failure`, when there is none
    size_t blanked;      // the steps made neutral to get it; 0 for an input of the reference
    bool is_wrong;
    Error failure;
} Partner;

typedef struct {
    SampleRef original; // the one that `trace` traces
    Trace *trace;
    // Against a mutant, both sides read the same input, and the other side is the mutant's run.
    char *mutant_name;
    Mutant mutant;
    Engine *mutant_engine;
    Trace *mutant_trace;
    Oracle oracle;
    Pair pair; // with the run as it is poked; no columns when there is nothing to compare
    size_t pair_version;

    // Of the unpoked input, from a sweep in the background. No kinds until it ends.
    Patches patches;
    Patches partial;     // what it has so far, or had when it was stopped; no kinds once it has ended
    ChangeStudy study;   // from the same sweep, before the patches
    struct Sweep *sweep; // borrowed from the job, while that runs
    // On the command line there is no background: comparison_require sweeps with these workers.
    const Workers *workers;
    Pair unpoked_pair;
    size_t serial, input_serial; // `serial` changes with either input, the layer or the oracle
    size_t patched_serial;
    Error failure;

    Dataset *finds; // what `pair` goes to; or NULL
    Partner partner;
    size_t sought_serial; // of the input whose partner was last looked for
    size_t first_unit;    // under the cursor when this pair came up
} CompareState;

static inline CompareState *comparison_of(const Workspace *workspace) {
    return feature_state(workspace, &compare_feature);
}
static inline const Patches *comparison_patches(const CompareState *comparison) {
    return comparison->partial.kinds ? &comparison->partial : &comparison->patches;
}
// All but the finds, the partner and the workers.
void comparison_clear(CompareState *comparison);

typedef struct {
    Undoable undoable;
    char name[];
} MutantName;

// The name of the mutant that the model is set against, or NULL. Undo takes it back, and so does a new original.
static inline const char *compared_mutant(const Workspace *workspace) {
    const MutantName *mutant = state_value(&workspace->state, &compare_feature);
    return mutant && !workspace->state.original.source ? mutant->name : NULL;
}
void set_compared_mutant(Workspace *workspace, const char *name);
// The run that is set against the original.
static inline Trace *comparison_other(const Workspace *workspace) {
    return comparison_of(workspace)->mutant_trace ? comparison_of(workspace)->mutant_trace : workspace->trace;
}
// With `wanted`, whatever the view.
void comparison_refresh(Workspace *workspace, bool wanted);
// Fails when there is nothing to compare.
bool comparison_check(Workspace *workspace, Error *error);
// The same, and unless a key is being handled, it waits for the sweep.
bool comparison_require(Workspace *workspace, Error *error);
// Esc. What to say, or NULL if no sweep is in sight.
const char *comparison_stop(Workspace *workspace);

// The partner stands in for an original only while Compare is up, so that a poke still compares with the unpoked run.
// NULL unless it does now, or was looked for in vain.
const Partner *current_partner(const Workspace *workspace);
// That, or the one that `explain` made the original. Either way the user's input is the one to speak of.
const Partner *shown_partner(const Workspace *workspace);
// Makes the explanation's partner, if it has one, the original of the input under the cursor.
void adopt_partner(Workspace *workspace, const Explanation *explanation);
extern const char PARTNER_WORK[];
void partner_refresh(Workspace *workspace);
void partner_free(Partner *partner);

// "original", or what kind of partner stands in for one.
const char *original_name(const Workspace *workspace);
// The caller frees it.
char *comparison_lead(const Workspace *workspace);
// What the view, the report and a written case all say.
Findings comparison_findings(const Workspace *workspace);
void comparison_report(const Workspace *workspace, Report *report);
