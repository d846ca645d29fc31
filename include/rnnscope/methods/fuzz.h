// Coverage-guided test generation, after testRNN. docs/methods/fuzz.md describes the guides.
//
// A test is a changed seed, within the oracle's radius of it. A run keeps each test that covers something new, and the
// nearest adversarial tests of each seed. It gives the same result on any number of threads, unless time ends it.
#pragma once

#include "rnnscope/methods/coverage.h"
#include "rnnscope/methods/operators.h"

enum { ADVERSARIAL_KEPT = 10 };

#define GUIDE_NAMES "random|genetic|gradient"

typedef struct {
    Sample sample;
    size_t seed;   // its place in FuzzPlan.seeds
    size_t origin; // that seed's position in the data
    double distance;
    bool adversarial;
    bool covers;       // it was the first to meet some condition
    Summaries summary; // of one input
} FuzzTest;

typedef struct {
    MetricId metric;
    size_t index;
} Condition;

// The run ends at the first limit that it reaches, and needs at least one.
typedef struct {
    size_t tests;   // 0 for no limit
    double seconds; // 0 for no limit
    MetricId until; // a wanted metric
    double share;   // of `until` to cover; 0 for no limit. Alone, it gives up when that metric has long stood still.
} FuzzLimits;

typedef struct {
    const Domain *domain;
    const size_t *seeds; // positions in domain->data
    size_t seed_count;
    Oracle oracle;
    const Criteria *criteria;
    size_t rnn;
    bool count_padding;
    bool wanted[METRICS];
    const char *guide; // NULL for gradient on numbers, and genetic on the rest
    FuzzLimits limits;
    uint64_t random_seed;
    const Tally *known;    // [METRICS]: what other inputs cover already; or NULL
    const Condition *only; // target this alone, keep only a test that meets it, and stop there; or NULL
    // Sees each test that covers something new, on the caller's thread. The test lasts as long as the result.
    void (*covered)(void *context, const FuzzTest *test);
    void *context;
} FuzzPlan;

typedef enum { FUZZ_TESTS, FUZZ_SECONDS, FUZZ_REACHED, FUZZ_STALLED, FUZZ_CANCELLED } FuzzEnd;

typedef struct {
    const char *guide;
    FuzzEnd end;
    size_t tests, adversarial; // of all that were made, kept or not
    size_t passes;             // forward and backward, with the seeds' own
    size_t seeds_fooled;
    double nearest_margin; // to FuzzPlan.only, over the seeds and every test
    FuzzTest **kept;       // those that cover, in the order found; then the other adversarial ones, by seed
    size_t kept_count;
    Tally tallies[METRICS]; // of the seeds and the kept tests; empty for a metric that is not wanted
} FuzzResult;

// After a cancellation the result holds what was found. The caller frees it either way.
bool fuzz(const FuzzPlan *plan, Workers workers, FuzzResult *result, Error *error);
void fuzz_result_free(FuzzResult *result);

// Tests as a data set that was derived from `like`, the domain's.
Dataset *dataset_of_tests(const char *name, const Dataset *like, const FuzzTest *const *tests, size_t count);
