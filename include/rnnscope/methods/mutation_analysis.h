// Mutation testing: would these tests notice a slightly broken model? docs/methods/mutants.md defines the scores.
#pragma once

#include "rnnscope/methods/mutant.h"
#include "rnnscope/methods/operators.h"

typedef enum { APPROX_NONE, APPROX_BSS, APPROX_DMSHARP } Approximation;

typedef struct {
    bool ops[MUTATIONS]; // taken in turn; each must suit the site
    size_t count;
    MutantSpec spec;         // the site, the spread and the ratio of all of them
    const MutantSpec *named; // or exactly these `count`, unfiltered
    uint64_t seed;
    bool memo, score_only, keep_outputs;
    Approximation approximation;
    // Static mutants that keep under 0.9 of the accuracy on these are drawn again. None for no filter.
    const SampleRef *filter;
    size_t filter_count;
} AnalysisOptions;

typedef struct {
    MutantSpec spec;
    Phrase description;
    size_t step; // of a dynamic mutant, as a step of the input; else NOT_FOUND
    size_t kills, classes_killed;
    uint32_t *by_class; // kills
    uint8_t *killers;   // a bit for each test
    size_t right;       // the tests that it gets right, if all were run
    double moved;       // the mean L1 distance of its output from the original's
    bool inherited;     // not run: it takes the result of one like it
} MutantResult;

// Made on one thread and filled on another: results below `done` no longer change, and may be read at any time.
typedef struct {
    const Engine *engine;
    Oracle oracle;
    AnalysisOptions options;
    SampleRef *tests; // borrowed data sets, of one shape
    size_t test_count, classes;
    size_t *test_classes; // true, or else predicted; NOT_FOUND for a test that the original gets wrong
    size_t usable;        // the others
    bool labelled;
    MutantResult *results;
    _Atomic size_t done, rejected;
    _Atomic uint64_t multiply_adds, plain_multiply_adds; // done, and what running every mutant in full would take
    float *outputs;                                      // with keep_outputs: [done][test_count][the output's size]
    bool cancelled;
} MutationAnalysis;

MutationAnalysis *analysis_new(const Engine *engine, const Oracle *oracle, const SampleRef *tests, size_t count,
                               const AnalysisOptions *options);
// Fails when the original gets no test right, or no mutant passes the filter. A cancelled run keeps its results.
bool analysis_run(MutationAnalysis *analysis, Workers workers, Error *error);
void analysis_free(MutationAnalysis *analysis);

static inline bool mutant_killed_by(const MutantResult *result, size_t test) {
    return (unsigned)result->killers[test / 8] >> test % 8 & 1U;
}
// Whether every test was run on every mutant, so that counts of kills and the KScores mean something.
static inline bool analysis_is_full(const MutationAnalysis *analysis) {
    return !analysis->options.score_only && analysis->options.approximation == APPROX_NONE;
}

typedef struct {
    size_t mutants, killed;
    double score;      // killed classes over mutants × classes; NaN without mutants
    double error_rate; // the mean share of usable tests that kill a mutant
} Scores;

// Of the results so far with that operator and site; MUTATIONS and ANY_SITE for all.
Scores analysis_scores(const MutationAnalysis *analysis, MutationId id, Site site);
// KScore1: for each test, the share of mutants that it kills.
void analysis_fragility(const MutationAnalysis *analysis, double *shares);
// KScore2: for each step of the input, how far the dynamic mutants there move the output; NaN where there is none.
void analysis_sensitivity(const MutationAnalysis *analysis, float *moves);

// A change to one of the tests that the original still answers as before and the mutant does not. `killer->x` is NULL
// if none was found; otherwise *origin is the test that it came from.
bool find_killer(const Domain *domain, const Oracle *oracle, const SampleRef *tests, size_t count, MutantSpec spec,
                 Workers workers, Sample *killer, size_t *origin, Error *error);
