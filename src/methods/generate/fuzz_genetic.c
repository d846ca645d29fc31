// The guides that use operators: `random`, and testRNN's `genetic`, which breeds from the nearest misses.
#include "methods/generate/fuzzer.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { PARENTS = 4, GENERATIONS = 10, BROODS = MOST_LANES / LANE_GROUP };

typedef struct {
    size_t seed;
    Specimen specimen; // empty for the seed itself
    double fitness;
} Parent;

// A group of lanes that work on one goal.
typedef struct {
    Goal goal;
    Parent parents[PARENTS];
    size_t parent_count, generation;
} Brood;

static Start random_seed(Fuzzer *fuzzer) {
    return (Start){random_below(&fuzzer->random, fuzzer->plan->seed_count)};
}

static void assign_at_random(Fuzzer *fuzzer) {
    for (size_t k = 0; k < fuzzer->lane_count; k++)
        lane_start(fuzzer, &fuzzer->lanes[k], random_seed(fuzzer));
}

// A parent at the edge of the radius may have no room left, and then its seed stands in.
static bool make_child(Fuzzer *fuzzer, size_t index) {
    Lane *lane = &fuzzer->lanes[index];
    if (lane_mutate(fuzzer, lane))
        return true;
    lane_start(fuzzer, lane, (Start){lane->seed});
    return lane_mutate(fuzzer, lane);
}

const Guide random_guide = {"random", 0, assign_at_random, make_child};

static void brood_clear(Brood *brood) {
    for (size_t k = 0; k < brood->parent_count; k++)
        specimen_free(&brood->parents[k].specimen);
    *brood = (Brood){0};
}

static void brood_found(Fuzzer *fuzzer, Brood *brood) {
    Start starts[PARENTS];
    brood_clear(brood);
    brood->parent_count = goal_next(fuzzer, &brood->goal, starts, PARENTS);
    for (size_t k = 0; k < brood->parent_count; k++)
        brood->parents[k] = (Parent){
            starts[k].seed, starts[k].specimen ? specimen_copy(fuzzer->data, starts[k].specimen) : (Specimen){0},
            starts[k].fitness};
}

static void assign_broods(Fuzzer *fuzzer) {
    for (size_t first = 0; first < fuzzer->lane_count; first += LANE_GROUP) {
        Brood *brood = (Brood *)fuzzer->state + first / LANE_GROUP;
        if (!brood->parent_count || brood->generation == GENERATIONS || !goal_is_open(fuzzer, brood->goal))
            brood_found(fuzzer, brood);
        brood->generation++;
        for (size_t k = 0; k < LANE_GROUP; k++) {
            const Parent *parent = brood->parent_count ? &brood->parents[k % brood->parent_count] : NULL;
            lane_start(fuzzer, &fuzzer->lanes[first + k],
                       parent ? (Start){parent->seed, parent->specimen.x ? &parent->specimen : NULL}
                              : random_seed(fuzzer));
        }
    }
}

// A child takes a free place, or that of the weakest parent if it is fitter. When refining, only nearer ones breed.
static void consider_child(const Fuzzer *fuzzer, Brood *brood, const Lane *lane) {
    double fitness = goal_fitness(fuzzer, brood->goal, lane);
    if (isnan(fitness) ||
        (brood->goal.kind == GOAL_REFINE && lane->distance >= fuzzer->nearest[lane->seed].tests[0]->distance))
        return;
    Parent *weakest = brood->parents;
    for (Parent *parent = brood->parents; parent < brood->parents + brood->parent_count; parent++)
        weakest = parent->fitness < weakest->fitness ? parent : weakest;
    if (brood->parent_count < PARENTS)
        weakest = &brood->parents[brood->parent_count++];
    else if (fitness <= weakest->fitness)
        return;
    specimen_free(&weakest->specimen);
    *weakest = (Parent){lane->seed, specimen_copy(fuzzer->data, &lane->test), fitness};
}

static void select_parents(Fuzzer *fuzzer) {
    for (size_t k = 0; k < fuzzer->lane_count; k++) {
        Brood *brood = (Brood *)fuzzer->state + k / LANE_GROUP;
        if (fuzzer->lanes[k].active && brood->parent_count)
            consider_child(fuzzer, brood, &fuzzer->lanes[k]);
    }
}

static void free_broods(Fuzzer *fuzzer) {
    for (size_t k = 0; k < BROODS; k++)
        brood_clear((Brood *)fuzzer->state + k);
}

const Guide genetic_guide = {"genetic",  BROODS * sizeof(Brood),  assign_broods,
                             make_child, .learn = select_parents, free_broods};
