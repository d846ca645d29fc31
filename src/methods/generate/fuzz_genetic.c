// The guides that use operators: `random`, and testRNN's `genetic`, which breeds from the nearest misses.
#include "methods/generate/fuzzer.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { PARENTS = 4, GENERATIONS = 10, BROODS = MOST_LANES / LANE_GROUP };

typedef struct {
    size_t seed;
    Sample sample; // empty for the seed itself
    double fitness;
} Parent;

// A group of lanes that work on one goal.
typedef struct {
    Goal goal;
    Parent parents[PARENTS];
    size_t parent_count, generation;
} Population;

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

static void brood_clear(Population *population) {
    for (size_t k = 0; k < population->parent_count; k++)
        sample_free(&population->parents[k].sample);
    *population = (Population){0};
}

static void brood_found(Fuzzer *fuzzer, Population *population) {
    Start starts[PARENTS];
    brood_clear(population);
    population->parent_count = goal_next(fuzzer, &population->goal, starts, PARENTS);
    for (size_t k = 0; k < population->parent_count; k++)
        population->parents[k] =
            (Parent){starts[k].seed, starts[k].sample ? sample_copy(fuzzer->data, starts[k].sample) : (Sample){0},
                     starts[k].fitness};
}

static void assign_broods(Fuzzer *fuzzer) {
    for (size_t first = 0; first < fuzzer->lane_count; first += LANE_GROUP) {
        Population *population = (Population *)fuzzer->state + first / LANE_GROUP;
        if (!population->parent_count || population->generation == GENERATIONS ||
            !goal_is_open(fuzzer, population->goal))
            brood_found(fuzzer, population);
        population->generation++;
        for (size_t k = 0; k < LANE_GROUP; k++) {
            const Parent *parent = population->parent_count ? &population->parents[k % population->parent_count] : NULL;
            lane_start(fuzzer, &fuzzer->lanes[first + k],
                       parent ? (Start){parent->seed, parent->sample.x ? &parent->sample : NULL} : random_seed(fuzzer));
        }
    }
}

// A child takes a free place, or that of the weakest parent if it is fitter. When refining, only nearer ones breed.
static void consider_child(const Fuzzer *fuzzer, Population *population, const Lane *lane) {
    double fitness = goal_fitness(fuzzer, population->goal, lane);
    if (isnan(fitness) ||
        (population->goal.kind == GOAL_REFINE && lane->distance >= fuzzer->nearest[lane->seed].tests[0]->distance))
        return;
    Parent *weakest = population->parents;
    for (Parent *parent = population->parents; parent < population->parents + population->parent_count; parent++)
        weakest = parent->fitness < weakest->fitness ? parent : weakest;
    if (population->parent_count < PARENTS)
        weakest = &population->parents[population->parent_count++];
    else if (fitness <= weakest->fitness)
        return;
    sample_free(&weakest->sample);
    *weakest = (Parent){lane->seed, sample_copy(fuzzer->data, &lane->test), fitness};
}

static void select_parents(Fuzzer *fuzzer) {
    for (size_t k = 0; k < fuzzer->lane_count; k++) {
        Population *population = (Population *)fuzzer->state + k / LANE_GROUP;
        if (fuzzer->lanes[k].active && population->parent_count)
            consider_child(fuzzer, population, &fuzzer->lanes[k]);
    }
}

static void free_broods(Fuzzer *fuzzer) {
    for (size_t k = 0; k < BROODS; k++)
        brood_clear((Population *)fuzzer->state + k);
}

const Guide genetic_guide = {"genetic",  BROODS * sizeof(Population), assign_broods,
                             make_child, .learn = select_parents,     free_broods};
