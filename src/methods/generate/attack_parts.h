// What the searches behind attack.h share.
#pragma once

#include "rnnscope/engine/backward.h"
#include "rnnscope/methods/attack.h"

// Some seeds that one worker searches together.
typedef struct {
    const Domain *domain;
    const AttackOptions *options;
    const Sample *seeds;
    Attack *attacks;
    size_t first, count; // `first` keys the random streams
    Progress *progress;
    size_t passes;
} Batch;

// How many seeds one worker takes at a time.
size_t seeds_in_batch(const Domain *domain);
bool attack_numbers(Batch *batch, Error *error);
// These take one seed.
bool attack_tokens(Batch *batch, Error *error);
bool attack_molecule(Batch *batch, Error *error);

// The answer that a seed gave, to be left behind. Each way to leave it is a rival: another class in some row, or one
// value going up or down. A rival's margin is how far it has to go, before any softmax, and is below 0 once it has won.
typedef struct {
    const AttackOptions *options;
    size_t activations_index; // that margins are read from
    size_t rivals;
    float *output, *scratch;
    size_t *classes; // [rows]
    double safety;   // a find's margin is below minus this
    size_t last_row; // that is not padding
} AttackGoal;

// From the seed's own pass.
AttackGoal attack_goal_new(const AttackOptions *options, const Run *run, size_t input);
void attack_goal_free(AttackGoal *goal);
bool attack_goal_met_by_seed(const AttackGoal *goal);
// INFINITY for one that cannot win.
double attack_goal_margin(const AttackGoal *goal, const Run *run, size_t input, size_t rival);
// The rival to work on now: the nearest to winning, or for a target the class that stands most in its way.
size_t attack_goal_next_rival(const AttackGoal *goal, const Run *run, size_t input);
// Starts the backward pass from the rival's margin.
void attack_goal_set_gradient(const AttackGoal *goal, const Run *run, Backward *backward, size_t input, size_t rival);
// Whether this input is a find, the radius aside.
bool attack_goal_met(const AttackGoal *goal, const Run *run, size_t input);

// A point on its way from a seed to the other side of the decision boundary. Arrays are [size].
typedef struct {
    Norm norm;
    size_t size;
    float *change;     // from the seed
    float *low, *high; // the bounds of `change`; both 0 where nothing may move
    float *gradient;   // of the margin
    double span;       // the norm of high − low
    double expected;   // the margin that the last step aimed for; NAN if it could not get there
    Random random;
} Perturbation;

typedef struct {
    double margin, safety;
    double limit; // the norm to stay within
    double pace;  // falls from 1 towards 0 over a round
} StepSettings;

double norm_of(Norm norm, const float *values, size_t size);
// Fills low and high, which start as 0, from the domain's range and the seed's own pass.
void perturbation_set_bounds(Perturbation *perturbation, const Domain *domain, const Sample *seed, const Run *run,
                             size_t input);
// x = seed + change, within the range.
void perturbation_apply(const Perturbation *perturbation, const Domain *domain, const float *seed, float *x);
// From the gradient at the inputs.
void perturbation_read_gradient(Perturbation *perturbation, const Activations *activations, size_t input);
// Clips the change to its bounds, and scales it into the limit. For L2 and L∞.
void perturbation_project(Perturbation *perturbation, double limit);
// One step in L2 or L∞.
void perturbation_step(Perturbation *perturbation, StepSettings settings);
// One step in L0.
void perturbation_step_sparse(Perturbation *perturbation, StepSettings settings);
