// The inside of a fuzzing run. It goes in rounds: a guide fills a fixed number of lanes with a test each, the workers
// run them in fixed blocks, and the tests are judged in lane order. So nothing depends on the number of threads.
#pragma once

#include "methods/generate/attack_parts.h"
#include "rnnscope/methods/fuzz.h"

// Lanes come in groups of this many: whole tiles of the forward kernel, and one generation of a population.
enum { LANE_GROUP = 12, MOST_LANES = 8 * LANE_GROUP };

typedef enum {
    GOAL_COVER,  // meet a condition
    GOAL_FOOL,   // change the answer for a seed that has no adversarial test
    GOAL_REFINE, // do so with a smaller change
} GoalKind;

typedef struct {
    GoalKind kind;
    Condition condition; // to cover
    size_t seed;         // to fool
    size_t lap;          // how often it has been tried before
} Goal;

// Goals of one kind, or of one metric, that are taken in turn. The queue that has cost least so far goes next.
typedef struct {
    size_t next, lap;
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
    bool doubtful; // the answer differs by so little that another framework might not agree, so it is never kept
} Lane;

typedef struct {
    FuzzTest *tests[ADVERSARIAL_KEPT]; // nearest first
    size_t count;
} Nearest;

typedef struct {
    const FuzzPlan *plan;
    const Dataset *data;
    FuzzResult *result;
    Summaries seed_summaries;
    AttackOptions aiming;
    AttackGoal *aims;       // [seeds]
    Tally reached[METRICS]; // a condition without hits is open
    Nearest *nearest;       // [seeds]
    GoalQueue queues[GOAL_QUEUES];
    Random random; // for choices that are made between rounds
    Lane lanes[MOST_LANES];
    size_t lane_count;
    void *state; // the guide's
} Fuzzer;

// Hooks may be NULL. Those that run on a worker touch only their own lanes.
typedef struct {
    const char *name;
    size_t state_size;
    // Before a round: sets each lane's seed and whether it is active.
    void (*assign)(Fuzzer *fuzzer);
    // On a worker: makes an active lane's test. False when it cannot.
    bool (*make)(Fuzzer *fuzzer, size_t lane);
    // On a worker, after the forward pass, whose k-th input is the test of lanes[k].
    void (*steer)(Fuzzer *fuzzer, const Run *run, Backward *backward, const size_t *lanes);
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
// Higher is nearer; NaN when the lane's test cannot be judged.
double goal_fitness(const Fuzzer *fuzzer, Goal goal, const Lane *lane);

// fuzz_slopes.c

// Seeds the backward pass with a condition's measure, which has to rise, or an answer's margin, which has to fall.
// Returns by how much; that is not finite when there is no way.
double goal_set_gradient(const Fuzzer *fuzzer, Goal goal, const Lane *lane, const Run *run, Backward *backward,
                         size_t input);

// fuzz_change.c

// Makes the lane active, with a copy of the start as its test.
void lane_start(const Fuzzer *fuzzer, Lane *lane, Start start);
// Brings a test of numbers into the data's range, and within `radius` of its seed.
void lane_confine(const Fuzzer *fuzzer, Lane *lane, double radius);
// Applies an operator at random. False, with the test as it was, when none gave a change within the radius.
bool lane_mutate(const Fuzzer *fuzzer, Lane *lane);
bool same_input(const Dataset *data, const Sample *a, const Sample *b);

// fuzz_keep.c

void keeping_begin(Fuzzer *fuzzer);
// Counts a lane's test, and keeps it if it is worth that.
void keeping_judge(Fuzzer *fuzzer, const Lane *lane);
// Completes the result.
void keeping_end(Fuzzer *fuzzer);
