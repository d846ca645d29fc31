// The guides that use operators: `random`, and testRNN's `genetic`, which breeds from the nearest misses.
#include "methods/generate/fuzzer.h"

#include <math.h>

enum { PARENTS = 4, GENERATIONS = 10, POPULATIONS = MOST_SLOTS / SLOT_GROUP };

typedef struct {
    size_t seed;
    Sample sample; // empty for the seed itself
    double fitness;
} Parent;

// A group of slots that work on one goal.
typedef struct {
    Goal goal;
    Parent parents[PARENTS];
    size_t parent_count, generation;
} Population;

static Start random_seed(Fuzzer *fuzzer) {
    return (Start){random_below(&fuzzer->random, fuzzer->plan->seed_count)};
}

static void assign_at_random(Fuzzer *fuzzer) {
    for (size_t k = 0; k < fuzzer->slot_count; k++)
        slot_start(fuzzer, &fuzzer->slots[k], random_seed(fuzzer));
}

// A parent at the edge of the radius may have no room left, and then its seed stands in.
static bool make_child(Fuzzer *fuzzer, size_t index) {
    Slot *slot = &fuzzer->slots[index];
    if (slot_perturb(fuzzer, slot))
        return true;
    slot_start(fuzzer, slot, (Start){slot->seed});
    return slot_perturb(fuzzer, slot);
}

const Guide random_guide = {"random", 0, assign_at_random, make_child};

static void population_clear(Population *population) {
    for (size_t k = 0; k < population->parent_count; k++)
        sample_free(&population->parents[k].sample);
    *population = (Population){0};
}

static void population_start(Fuzzer *fuzzer, Population *population) {
    Start starts[PARENTS];
    population_clear(population);
    population->parent_count = goal_next(fuzzer, &population->goal, starts, PARENTS);
    for (size_t k = 0; k < population->parent_count; k++)
        population->parents[k] =
            (Parent){starts[k].seed, starts[k].sample ? sample_copy(fuzzer->data, starts[k].sample) : (Sample){0},
                     starts[k].fitness};
}

static void assign_populations(Fuzzer *fuzzer) {
    for (size_t first = 0; first < fuzzer->slot_count; first += SLOT_GROUP) {
        Population *population = (Population *)fuzzer->state + first / SLOT_GROUP;
        if (!population->parent_count || population->generation == GENERATIONS ||
            !goal_is_open(fuzzer, population->goal))
            population_start(fuzzer, population);
        population->generation++;
        for (size_t k = 0; k < SLOT_GROUP; k++) {
            const Parent *parent = population->parent_count ? &population->parents[k % population->parent_count] : NULL;
            slot_start(fuzzer, &fuzzer->slots[first + k],
                       parent ? (Start){parent->seed, parent->sample.x ? &parent->sample : NULL} : random_seed(fuzzer));
        }
    }
}

// A child takes a free place, or that of the weakest parent if it is fitter. When refining, only nearer ones breed.
static void consider_child(const Fuzzer *fuzzer, Population *population, const Slot *slot) {
    double fitness = goal_fitness(fuzzer, population->goal, slot);
    if (isnan(fitness) ||
        (population->goal.kind == GOAL_REFINE && slot->distance >= fuzzer->nearest[slot->seed].tests[0]->distance))
        return;
    Parent *weakest = population->parents;
    for (Parent *parent = population->parents; parent < population->parents + population->parent_count; parent++)
        weakest = parent->fitness < weakest->fitness ? parent : weakest;
    if (population->parent_count < PARENTS)
        weakest = &population->parents[population->parent_count++];
    else if (fitness <= weakest->fitness)
        return;
    sample_free(&weakest->sample);
    *weakest = (Parent){slot->seed, sample_copy(fuzzer->data, &slot->test), fitness};
}

static void select_parents(Fuzzer *fuzzer) {
    for (size_t k = 0; k < fuzzer->slot_count; k++) {
        Population *population = (Population *)fuzzer->state + k / SLOT_GROUP;
        if (fuzzer->slots[k].active && population->parent_count)
            consider_child(fuzzer, population, &fuzzer->slots[k]);
    }
}

static void free_populations(Fuzzer *fuzzer) {
    for (size_t k = 0; k < POPULATIONS; k++)
        population_clear((Population *)fuzzer->state + k);
}

const Guide genetic_guide = {"genetic",  POPULATIONS * sizeof(Population), assign_populations,
                             make_child, .learn = select_parents,          free_populations};
