// Orders a pool of inputs by which to label first, and scores an order once the labels are known.
//
// Fill in a Pool, call `rank` with the methods wanted, and end with ranking_free and pool_free. Everything here takes
// positions in the pool's data; the user sees data->first + position.
#pragma once

#include "rnnscope/methods/operators.h"

// What one pass of the model says of a set of inputs. Where the output has a row a step, methods go by the last row.
typedef struct {
    size_t count;
    Predictions outputs;
    float *probabilities; // [count][task->classes]; NULL for regression
    size_t *predicted;    // [count]; NULL for regression
    size_t units;
    float *last_h; // [count][units]: the final state of the pool's layer; NULL unless a method asked for it
} ModelOutputs;

typedef struct {
    const Engine *engine;
    const Task *task;
    const Dataset *data;      // a method is handed a pool whose data has no labels, here and in the domain
    const Dataset *reference; // or NULL
    const Domain *domain;     // of `data`; may be NULL unless a method has RANK_NEEDS_DOMAIN
    size_t rnn, budget;
    uint64_t seed;
    double delta; // for regression: an error of this much, in the data's units, is a fault
    Workers workers;
    ModelOutputs model_outputs, reference_outputs; // `rank` fills these; the second only for RANK_NEEDS_REFERENCE
} Pool;

// Frees the readings. The rest is borrowed.
void pool_free(Pool *pool);
static inline const float *pool_probabilities(const Pool *pool, size_t position) {
    return pool->model_outputs.probabilities + position * pool->task->classes;
}
// "600", or "10%" rounded down and at least 1. A budget past the pool is the whole pool, with a note.
bool parse_budget(const char *text, size_t count, size_t *budget, Strings *notes, Error *error);

// One input as the shared pass goes by.
typedef struct {
    const Run *run;
    size_t input;               // within the run
    Range real;                 // the steps of the pool's layer that are neither padding nor masked at either end
    const float *probabilities; // with RANK_READS_STEPS: [steps][classes], the read-out at each real step
    size_t steps;
} PoolInput;

// What a method keeps of one input's trace: a number, and a list or a set of bits.
typedef struct {
    double value;
    size_t count;
    uint64_t *words; // from NEW, or NULL
} TraceSummary;

typedef struct Ranker Ranker;

typedef struct {
    const Ranker *ranker;
    size_t count;
    size_t *order;                 // positions, the first to label first
    double *scores;                // by position: the method's own measure. The order need not follow it
    size_t *related;               // by position: the input that this one was held back for, or NOT_FOUND
    TraceSummary *trace_summaries; // by position, for a method with `summarise_trace`
    void *details;                 // the method's own, for its reasons: one block from NEW
    Strings notes;
    double seconds; // the shared pass included
} Ranking;

void ranking_free(Ranking *ranking);
// Fills the order from the scores. Ties go to the lower position, and NaN comes last.
void ranking_sort(Ranking *ranking, bool highest_first);
// Why this input is where it is, in a few plain words; the caller frees it.
char *ranking_reason(const Pool *pool, const Ranking *ranking, size_t position);

typedef enum {
    RANK_NEEDS_CLASSES = 1 << 0,
    RANK_NEEDS_REFERENCE = 1 << 1,
    RANK_NEEDS_LABELLED_REFERENCE = 1 << 2 | RANK_NEEDS_REFERENCE,
    RANK_NEEDS_DOMAIN = 1 << 3,
    RANK_READS_LAST_H = 1 << 4, // of the pool, and of the reference if that is needed
    RANK_READS_STEPS = 1 << 5,  // it reads PoolInput.probabilities
    RANK_READS_TRACE = 1 << 6,  // it reads the signals of the pool's layer
    RANK_READS_DELTA = 1 << 7,
} RankNeed;

// Tables of methods end with a row of {0}, and are listed in src/methods/select/rankers.c.
struct Ranker {
    const char *name, *summary;
    unsigned needs;
    size_t limit; // the largest pool that a quadratic method takes; 0 for any
    // Fills order and scores, which are allocated. It may stop early when cancelled: `rank` then fails for it.
    bool (*rank)(const Pool *pool, Ranking *ranking, Error *error);
    char *(*reason)(const Pool *pool, const Ranking *ranking, size_t position);
    // Optional. Called from any worker during the shared pass.
    TraceSummary (*summarise_trace)(const Pool *pool, const PoolInput *input);
    size_t most_classes; // 0 for any
};

// NULL past the last.
const Ranker *ranker_at(size_t index);
Strings ranker_names(void);
// The error for an unknown name lists the known ones.
const Ranker *ranker_find(const char *name, Error *error);
// Among the names of methods, this one stands for the pool's default.
#define DEFAULT_METHOD "default"
// The method for the pool's task and reference. `why`, unless NULL, gets the reason as a clause.
const Ranker *ranker_default_for(const Pool *pool, const char **why);
static inline bool ranker_needs(const Ranker *ranker, RankNeed need) {
    return (ranker->needs & need) == need;
}
// Whether the method can rank this pool, told without running the model. The error names the way out.
bool ranker_suits(const Ranker *ranker, const Pool *pool, Error *error);

// Fills a ranking for each method from one pass of the model, and replaces the pool's readings. On failure or
// cancellation the rankings are left empty.
bool rank(Pool *pool, const Ranker *const *rankers, size_t count, Ranking *rankings, Error *error);

// Which inputs the model gets wrong.
typedef struct {
    size_t count, total; // inputs, and faults among them
    // By position, NOT_FOUND where the answer is right. Classes: truth × classes + prediction. Regression: 2 × the
    // output with the largest error, plus 1 if that output is too high.
    size_t *kinds;
    // By position, or NULL. An input without a label is no fault, and TRC and APFD pass over it.
    bool *unlabelled;
} Faults;

// Whether one wrong row of several makes a fault, whose kind is then the first's. If not, only the last row counts:
// nearly every window of running text has a wrong token.
bool faults_take_every_row(const Task *task, const Dataset *data);
// `data` has labels, and `model_outputs` are of it: the pool's own, or the reference's.
Faults faults_find(const Pool *pool, const Dataset *data, const ModelOutputs *model_outputs);
void faults_free(Faults *faults);
static inline bool is_fault(const Faults *faults, size_t position) {
    return faults->kinds[position] != NOT_FOUND;
}

typedef struct {
    size_t faults, kinds; // within the budget
    double trc, apfd;     // NaN when the pool has no faults
} Detection;

Detection detection_of(const Faults *faults, const size_t *order, size_t budget);
// curve[k] is the faults among the first k + 1, for every k below faults->count.
void fault_curve(const Faults *faults, const size_t *order, size_t *curve);

// DeepVec's view of one read-out, [steps][classes] of probabilities. Fills, for each step, the norm of the state vector
// and whether it turned away from the step before; step 0 never has. Returns the weighted mean norm, which is the
// score. The input that made another a duplicate is in the ranking's `related`.
double deepvec_steps(const float *probabilities, size_t steps, size_t classes, double *norms, bool *turns);
