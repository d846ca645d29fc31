// What the files of an analysis share while it runs.
#pragma once

#include "methods/mutants/runner.h"

// The original is run once for each group of mutants, so a group is large.
enum { GROUP = 128 };

typedef struct {
    MutationAnalysis *analysis;
    const Model *model;
    MutantRunner *runner;
    Progress *progress;
    Tests tests, filter;
    size_t filter_right;          // by the original
    bool filters_on_tests;        // so one run serves both
    size_t *chosen, chosen_count; // the tests that are run; for --score-only, by class and then likeliest killer first
    uint64_t plain_cost;          // of one test through one model
    size_t plain_tests;           // those that an exact run without shortcuts would take
    size_t steps, output_size;
} AnalysisWork;

// Each is false when cancelled.
bool run_group(AnalysisWork *work, Group *group);
// Draws and filters all the mutants. Runs those that pass, or if `listed` is given only lists them.
bool draw_mutants(AnalysisWork *work, MutantSpec *listed, size_t *listed_count);
bool run_dmsharp(AnalysisWork *work);

// Adds the result of a mutant that has been run to the analysis.
void publish_result(AnalysisWork *work, const Group *group, size_t index);
