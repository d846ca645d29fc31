// Runs a group of mutants on blocks of tests: blocks outside and mutants inside, so that one run of the original
// serves them all.
#pragma once

#include "rnnscope/methods/mutation_analysis.h"

enum { KILLS = 1 << 0, IS_RIGHT = 1 << 1 };

// Tests, with what the original makes of them.
typedef struct {
    const SampleRef *samples;
    size_t count;
    Predictions outputs;
    bool labelled;
} Tests;

bool tests_init(Tests *tests, const Engine *engine, const SampleRef *samples, size_t count, Workers workers,
                Error *error);
void tests_free(Tests *tests);
// The true class of the last row, or else the one predicted; 0 for regression, and for a decoder.
size_t tests_class(const Tests *tests, const Task *task, size_t test);
// For regression, and without labels: whether the output is that of the original.
bool tests_is_right(const Tests *tests, const Oracle *oracle, size_t test, const float *output);

typedef struct {
    const size_t *tests; // indices into Tests
    size_t count;
    const bool *skipped; // for each mutant, or NULL
} Block;

typedef struct {
    const Mutant *mutants;
    size_t count;
    // [mutants][tests], for those that are run.
    uint8_t *marks;
    float *moved;
    float *outputs; // × the output's size; or NULL
} Group;

typedef struct MutantRunner MutantRunner;

MutantRunner *runner_new(MutationAnalysis *analysis, Workers workers, Error *error);
void runner_free(MutantRunner *runner);
size_t runner_block_size(const MutantRunner *runner);
// False when cancelled.
bool runner_run_blocks(MutantRunner *runner, const Tests *tests, const Block *blocks, size_t count, Group *group);
// On these tests, or with NULL on the first `count`.
bool runner_run(MutantRunner *runner, const Tests *tests, const size_t *chosen, size_t count, Group *group);

Group group_new(const Mutant *mutants, size_t count, const Tests *tests, bool with_outputs);
void group_free(Group *group);

// In lossy.c. The tests near the original's decision boundary; returns how many.
size_t boundary_tests(const MutationAnalysis *analysis, const Tests *tests, size_t *chosen);
// p2 / p1: the nearer to 1, the likelier a test is to kill.
double closeness(const Task *task, const float *output);
// The size of each output's spectrum over a few tests. `outputs` is [tests][width], and so is `spectra`.
void take_spectra(const float *outputs, size_t tests, size_t width, float *spectra);
// Merges the most alike until 65% of the clusters are left, and gives each mutant one seeded member of its own.
void choose_representatives(const float *spectra, size_t mutants, size_t tests, size_t width, uint64_t seed,
                            size_t *representatives);
