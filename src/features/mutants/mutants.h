// Mutation testing, on the command line and in the explorer.
#pragma once

#include "features/coverage/state.h"
#include "rnnscope/methods/mutation_analysis.h"
#include "ui/view.h"

// The explorer's latest analysis, which may still be filling.
typedef struct {
    MutationAnalysis *analysis;
    Suite *suite;       // that it is of; this keeps its tests alive
    size_t selected;    // a place in mutation_order
    bool *since_killed; // for each finding: a test that kills it has been added to the suite
    size_t killers;     // how many of those there are
} MutantsState;

extern const Feature mutants_feature;
extern const View mutants_view;

static inline MutantsState *mutants_of(const Workspace *workspace) {
    return feature_state(workspace, &mutants_feature);
}
void mutants_state_free(Workspace *workspace);
// The findings so far, survivors first and then by how few classes kill them. The caller frees the order.
size_t *mutation_order(const MutationAnalysis *analysis, size_t *count);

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
