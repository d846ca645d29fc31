// Two inputs side by side: where they differ, where the network parts ways over them, and what would bring it back.
// `a` is the original, and `b` the one that went wrong.
#pragma once

#include "rnnscope/engine/sample.h"
#include "rnnscope/methods/trace.h"

// The oracle, on one row of each output.
bool rows_differ(const Task *task, double delta, const float *a, const float *b);

// One place in the two inputs.
typedef struct {
    size_t a, b;             // steps of the layer; NOT_FOUND at a gap, or for a token that the model never gets
    size_t a_at, b_at;       // the step whose state holds there: its own, or else the one before it
    char *a_token, *b_token; // NULL at a gap, and for numbers
    float difference;        // of the inputs: the L2 distance, or 1 for an edit
    float divergence;        // the L2 distance between the two h
} Column;

typedef struct {
    size_t rnn;
    Column *columns;
    size_t count;
    bool in_step; // column k is step k of both
    // Columns, or NOT_FOUND: where the inputs first differ, where the divergence first passes a tenth of its largest,
    // and from where the read-outs disagree for good. "First" is in the order that the layer reads.
    size_t differs, parting, disagrees;
    size_t edits;    // values or tokens that differ
    double distance; // L2; NaN for tokens, or for inputs of different lengths
    // The shortest run of steps of `b` that holds 80% of the squared change, and what it holds. Empty without one.
    Range region;
    double region_share;
    bool changed;   // the oracle tells the last answers apart, or any row gets another class
    size_t settles; // the step of `b` from which its read-out is its last answer for good
    // How far `b` is past the boundary: its class's lead over that of `a` in the logits (at the row where that is
    // largest), or the largest move of a value as a share of the oracle's delta, less 1. NaN if an answer is not
    // finite.
    double lead;
} Pair;

// Tokens are aligned by edit distance, and so are the rows of inputs of different lengths.
Pair pair_new(const Trace *a, SampleRef a_input, const Trace *b, SampleRef b_input, size_t rnn, const Oracle *oracle);
void pair_free(Pair *pair);
// A column as a step of `b`; NOT_FOUND stays so.
static inline size_t pair_step(const Pair *pair, size_t column) {
    return column == NOT_FOUND ? NOT_FOUND : pair->columns[column].b_at;
}
// The column of a step of `b`.
size_t pair_column(const Pair *pair, size_t step);

// How many real rows get another class, out of *all. NOT_FOUND unless both give a class at each of the same rows.
size_t changed_answers(const Task *task, const Trace *a, const Trace *b, size_t *all);

// From the output of `a` at 1 to that of `b` at 0: along the log-odds between their classes, or along the line
// between their values.
double share_restored(const Task *task, const float *a, const float *b, const float *output);

typedef struct {
    float share;   // as share_restored gives it; NaN if it was not tried
    bool restores; // the oracle no longer tells the answer from that of `a`
} Effect;

// A patch that restores the answer with less than this share says more about the margin than about the cause.
#define NARROW_WIN 0.25F

// The whole state, then each gate.
enum { MOST_PATCH_KINDS = 5 };

// What comes of copying values from the run of `a` into that of `b`.
typedef struct {
    size_t kinds, steps, units;
    Signal signals[MOST_PATCH_KINDS]; // SIGNALS for the whole state
    Effect *by_step;                  // [kinds][steps of b]: at that step alone
    Effect by_kind[MOST_PATCH_KINDS]; // at every step
    Effect *by_unit;                  // [units]: its state, at every step
    size_t *unit_order;               // by their effect, most first
    size_t units_needed;              // of those, how many together restore the answer; 0 if all of them do not
    size_t tried, planned;            // patches; until they are equal, `units_needed` is not known
} Patches;

// All that patching needs, copied, so that it can run on any thread.
typedef struct PatchPlan PatchPlan;
PatchPlan *patch_plan(const Trace *a, const Trace *b, const Pair *pair, const Oracle *oracle);
void patch_plan_free(PatchPlan *plan);
// Steps go from coarse to fine, and those of a long input that the budget does not reach are left untried.
// Once for a plan. Cancelled, it keeps what it has tried.
bool patches_measure(PatchPlan *plan, Workers workers, Error *error);
// A copy of what has been found, on any thread, during the measuring or after it. No kinds before it begins.
Patches patches_so_far(PatchPlan *plan);
void patches_free(Patches *patches);
// How many units restore the answer when patched alone.
size_t restoring_units(const Patches *patches);
// "state", or a gate's name.
const char *patch_name(Signal signal);

// Takes back as many of the edits from `a` to `b` as leave the answer changed, until none can go alone. Both are
// inputs like those of `data`, and their answers differ. For molecules see spelling.h. The result is the caller's.
bool shrink(const Engine *engine, const Dataset *data, const Oracle *oracle, const Sample *a, const Sample *b,
            Workers workers, Sample *shrunk, Error *error);
