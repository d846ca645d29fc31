// Mutation testing, on the command line and in the explorer.
#pragma once

#include "app/finding.h"
#include "features/coverage/state.h"
#include "rnnscope/methods/mutation_analysis.h"
#include "ui/view.h"

// A test that was made to kill a survivor.
typedef struct {
    size_t result;
    Dataset *test;
} Killer;

// The explorer's latest analysis, which may still be filling.
typedef struct {
    MutationAnalysis *analysis;
    Suite *suite;    // that it is of; this keeps its tests alive
    size_t selected; // a place in mutation_order
    Killer *killers;
    size_t killer_count;
    bool is_quick; // nobody asked for it, and it ran on a spread of the suite
    Error failure; // why such a one has no analysis
} MutantsState;

extern const Feature mutants_feature;
extern const View mutants_view;

static inline MutantsState *mutants_of(const Workspace *workspace) {
    return feature_state(workspace, &mutants_feature);
}
void mutants_state_clear(MutantsState *mutation);
// How many of the tests made for this result, or for EVERY one, are in the suite. Undo takes them out.
size_t killers_in_suite(const Workspace *workspace, size_t result);
extern const char QUICK_WORK[];
void quick_look_refresh(Workspace *workspace);
// The results so far, survivors first and then by how few classes kill them. The caller frees the order.
size_t *mutation_order(const MutationAnalysis *analysis, size_t *count);

// What is known of a mutant that no test killed: "survived", unless an approximation or its outputs say less.
const char *survivor_verdict(const MutationAnalysis *analysis, const MutantResult *result);
// The steps whose mutants move the output more than chance allows, and the tests that kill more mutants than it
// allows, highest first. Only a full analysis has any. The caller frees them.
size_t *sensitive_steps(const MutationAnalysis *analysis, size_t *count);
size_t *fragile_tests(const MutationAnalysis *analysis, size_t *count);
// What goes before a count of kills that is approximate, such as "about ".
const char *score_hedge(const MutationAnalysis *analysis);
// Adds how many the suite kills, once a mutant has run.
void judge_suite(Findings *findings, const MutationAnalysis *analysis);
// That, and what stands out.
Findings mutation_findings(const MutationAnalysis *analysis, const Session *session);

// At the prompt the analysis is planned beforehand, on the working suite.
typedef struct {
    MutationAnalysis *analysis;
    bool is_shown; // the view reads it while it fills, so the feature's state owns it
} MutantsRun;

extern const Option mutants_options[];
// `layer` confines the mutants, and may be NULL.
MutationAnalysis *plan_analysis(const Session *session, const Arguments *given, const char *layer,
                                const Settings *settings, const SampleRef *tests, size_t count, Error *error);
bool run_mutants(const Request *request, Report *report, Error *error);
