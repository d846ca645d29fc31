// The inside of a fuzzing run. It goes in rounds: a guide fills a fixed number of slots with a test each, the workers
// run them in fixed blocks, and the tests are judged in slot order. So nothing depends on the number of threads.
#pragma once

#include "methods/generate/attack_parts.h"
#include "rnnscope/methods/fuzz.h"

// Slots come in groups of this many: whole tiles of the forward kernel, and one generation of a population.
enum { SLOT_GROUP = 12, MOST_SLOTS = 8 * SLOT_GROUP };

typedef enum {
    GOAL_COVER,  // meet a condition
    GOAL_FOOL,   // change the answer for a seed that has no adversarial test
    GOAL_REFINE, // do so with a smaller change
} GoalKind;

typedef struct {
    GoalKind kind;
    Condition condition; // to cover
    size_t seed;         // to fool
    size_t tries;        // how often it has been tried before
} Goal;

// Goals of one kind, or of one metric, that are taken in turn. The queue that has cost least so far goes next.
typedef struct {
    size_t next, tries;
    double cost;
} GoalQueue;

enum { QUEUE_FOOL = METRICS, QUEUE_REFINE, GOAL_QUEUES };

typedef struct {
    bool active; // whether it holds a test this round
    size_t seed;
    Sample original, test;
    Random random;
    // What the round found.
    Summary summary;
    double distance;
    double margin; // of the answer that is nearest to taking over
    bool adversarial;
    bool borderline; // the answer differs by so little that another framework might not agree, so it is never kept
} Slot;

typedef struct {
    FuzzTest *tests[ADVERSARIAL_KEPT]; // nearest first
    size_t count;
} Nearest;

typedef struct {
    const FuzzPlan *plan;
    const Dataset *data;
    FuzzResult *result;
    Summaries seed_summaries;
    AttackOptions attack_options;
    AttackGoal *attack_goals; // [seeds]
    Tally reached[METRICS];   // a condition without hits is open
    Nearest *nearest;         // [seeds]
    GoalQueue queues[GOAL_QUEUES];
    Random random; // for choices that are made between rounds
    Slot slots[MOST_SLOTS];
    size_t slot_count;
    void *state; // the guide's
} Fuzzer;

// Hooks may be NULL. Those that run on a worker touch only their own slots.
typedef struct {
    const char *name;
    size_t state_size;
    // Before a round: sets each slot's seed and whether it is active.
    void (*assign)(Fuzzer *fuzzer);
    // On a worker: makes an active slot's test. False when it cannot.
    bool (*make)(Fuzzer *fuzzer, size_t slot);
    // On a worker, after the forward pass, whose k-th input is the test of slots[k].
    void (*use_gradient)(Fuzzer *fuzzer, const Run *run, Backward *backward, const size_t *slots);
    // After the round is judged.
    void (*learn)(Fuzzer *fuzzer);
    void (*free)(Fuzzer *fuzzer);
} Guide;

extern const Guide random_guide, genetic_guide, gradient_guide;

static inline double condition_margin(const Fuzzer *fuzzer, Condition condition, Summary summary) {
    return metrics[condition.metric].margin(fuzzer->plan->criteria, condition.metric, summary, condition.index);
}

// fuzz_goals.c

// Somewhere to start from.
typedef struct {
    size_t seed;
    const Sample *sample; // NULL for the seed itself
    double fitness;
} Start;

// Chooses the next goal, and up to `most` starts for it, best first. Returns how many; 0 when nothing was found to do.
size_t goal_next(Fuzzer *fuzzer, Goal *goal, Start *starts, size_t most);
bool goal_is_open(const Fuzzer *fuzzer, Goal goal);
// Higher is nearer; NaN when the slot's test cannot be judged.
double goal_fitness(const Fuzzer *fuzzer, Goal goal, const Slot *slot);

// fuzz_derivatives.c

// Starts the backward pass from a condition's measure, which has to rise, or an answer's margin, which has to fall.
// Returns by how much; that is not finite when there is no way.
double goal_set_gradient(const Fuzzer *fuzzer, Goal goal, const Slot *slot, const Run *run, Backward *backward,
                         size_t input);

// fuzz_change.c

// Makes the slot active, with a copy of the start as its test.
void slot_start(const Fuzzer *fuzzer, Slot *slot, Start start);
// Brings a test of numbers into the data's range, and within `radius` of its seed.
void slot_project(const Fuzzer *fuzzer, Slot *slot, double radius);
// Applies an operator at random. False, with the test as it was, when none gave a change within the radius.
bool slot_perturb(const Fuzzer *fuzzer, Slot *slot);
bool same_input(const Dataset *data, const Sample *a, const Sample *b);

// fuzz_keep.c

void results_begin(Fuzzer *fuzzer);
// Counts a slot's test, and keeps it if it is worth that.
void results_add(Fuzzer *fuzzer, const Slot *slot);
// Completes the result.
void results_end(Fuzzer *fuzzer);
