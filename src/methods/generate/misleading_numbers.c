// Decoys from numbers: sign steps with momentum. An uncertain one is found by halving the step that crossed the
// decision boundary.
#include "methods/generate/attack_parts.h"
#include "methods/generate/misleading_parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { CLIMBING_STEPS = 40, HALVINGS = 24 };
// Step lengths, as shares of how far a value may move, and what is left of the heading after a step.
static const double FIRST_STRIDE = 0.4, LAST_STRIDE = 0.05, MOMENTUM = 0.6;
// Rounding the sum of a seed and a change must not carry it past the limit.
static const double INSIDE = 0.9999;

typedef struct {
    Trial *trial;
    Walker walker;
    Sample at;
    float *heading;
    float *right, *wrong; // the latest changes on either side of the boundary
    bool halving;
    Standing standing;
} Climb;

static float reach_of(const Domain *domain, size_t k) {
    size_t feature = k % domain->data->features;
    return (float)(MISLEADING_SHARE * INSIDE) * (domain->range.high[feature] - domain->range.low[feature]);
}

static Climb climb_new(const Domain *domain, Trial *trial, const Run *run, size_t input) {
    size_t size = domain->data->steps * domain->data->features;
    Climb climb = {trial,
                   {NORM_LINF, size, NEW(float, size), NEW(float, size), NEW(float, size), NEW(float, size)},
                   sample_copy(domain->data, &trial->seed),
                   NEW(float, size),
                   NEW(float, size),
                   NEW(float, size)};
    walker_set_bounds(&climb.walker, domain, &trial->seed, run, input);
    for (size_t k = 0; k < size; k++) {
        climb.walker.low[k] = fmaxf(climb.walker.low[k], -reach_of(domain, k));
        climb.walker.high[k] = fminf(climb.walker.high[k], reach_of(domain, k));
    }
    return climb;
}

static void climb_free(Climb *climb) {
    const Walker *walker = &climb->walker;
    float *arrays[] = {walker->change, walker->low,  walker->high, walker->slope,
                       climb->heading, climb->right, climb->wrong};
    for (size_t k = 0; k < COUNT_OF(arrays); k++)
        free(arrays[k]);
    sample_free(&climb->at);
}

// What has to fall: the label's lead over the rival, or for a confident decoy the log-odds against the rival.
static void seed_objective(const Trials *trials, const Climb *climb, const Run *run, Backward *backward, size_t input) {
    const Task *task = trials->domain->task;
    const Trial *trial = climb->trial;
    size_t sheet = logits_index(run->model), rival = climb->standing.rival;
    float *seeds = backward_gradient(backward, sheet, run->activations[sheet].shape.steps - 1, input);
    if (task->width == 1) {
        seeds[0] = trial->label ? 1 : -1;
        return;
    }
    double doubt = doubt_of(trial->p, task->classes, rival);
    seeds[trial->label] = 1;
    for (size_t k = 0; trials->options->type == MISLEADING_CONFIDENT && doubt > 0 && k < task->classes; k++)
        seeds[k] = (float)(trial->p[k] / doubt);
    seeds[rival] = -1;
}

static void step_downhill(Climb *climb, const Domain *domain, double stride) {
    Walker *walker = &climb->walker;
    double length = norm_of(NORM_L2, walker->slope, walker->size);
    for (size_t k = 0; k < walker->size; k++) {
        float heading = (float)(MOMENTUM * climb->heading[k] + (length > 0 ? walker->slope[k] / length : 0));
        climb->heading[k] = heading;
        walker->change[k] -= (float)(stride * ((heading > 0) - (heading < 0))) * reach_of(domain, k);
    }
    walker_confine(walker, INFINITY);
}

static void halve_if_crossed(Climb *climb) {
    Walker *walker = &climb->walker;
    // An uncertain decoy's fitness is minus its margin while it is safely right, and below that once it is not.
    bool crossed = !(climb->standing.fitness >= -fabs(climb->standing.margin));
    memcpy(crossed ? climb->wrong : climb->right, walker->change, walker->size * sizeof(float));
    climb->halving |= crossed;
    for (size_t k = 0; climb->halving && k < walker->size; k++)
        walker->change[k] = (climb->right[k] + climb->wrong[k]) / 2;
}

// Returns whether any of them needs a gradient.
static bool judge_climbs(const Trials *trials, Climb **active, size_t count, Run *run) {
    run_begin(run, count);
    for (size_t k = 0; k < count; k++) {
        walker_place(&active[k]->walker, trials->domain, active[k]->trial->seed.x, active[k]->at.x);
        run_set_input(run, k, active[k]->at.x);
    }
    run_forward(run);
    bool climbing = false;
    for (size_t k = 0; k < count; k++) {
        Climb *climb = active[k];
        climb->standing = trial_judge(trials, climb->trial, &climb->at, run, k);
        if (trials->options->type == MISLEADING_UNCERTAIN)
            halve_if_crossed(climb);
        climbing |= !climb->halving && !climb->trial->done;
    }
    return climbing;
}

static void step_climbs(const Trials *trials, Climb **active, Run *run, Backward *backward, double stride) {
    backward_begin(backward);
    for (size_t k = 0; k < run->count; k++)
        seed_objective(trials, active[k], run, backward, k);
    backward_run(backward, true, NULL);
    for (size_t k = 0; k < run->count; k++) {
        if (active[k]->halving)
            continue;
        walker_read_slope(&active[k]->walker, backward_activations(backward, 0), k);
        step_downhill(active[k], trials->domain, stride);
    }
}

static void run_climbs(const Trials *trials, Climb *climbs, Run *run, Backward *backward) {
    Climb **active = NEW(Climb *, trials->count);
    for (size_t step = 0; step <= CLIMBING_STEPS + HALVINGS && !progress_cancelled(trials->progress); step++) {
        size_t count = 0;
        for (Climb *climb = climbs; climb < climbs + trials->count; climb++)
            if (!climb->trial->done && (climb->halving || step <= CLIMBING_STEPS))
                active[count++] = climb;
        if (count && judge_climbs(trials, active, count, run) && step < CLIMBING_STEPS)
            step_climbs(trials, active, run, backward,
                        FIRST_STRIDE + (LAST_STRIDE - FIRST_STRIDE) * (double)step / CLIMBING_STEPS);
    }
    free((void *)active);
}

bool misleading_numbers(const Trials *trials, Error *error) {
    Run *run = run_new(trials->domain->engine, trials->count, trials->domain->data->steps, KEEP_ALL, error);
    Backward *backward = run ? backward_new(run, error) : NULL;
    if (backward) {
        for (size_t k = 0; k < trials->count; k++)
            run_set_input(run, k, trials->trials[k].seed.x);
        run_forward(run);
        Climb *climbs = NEW(Climb, trials->count);
        for (size_t k = 0; k < trials->count; k++)
            climbs[k] = climb_new(trials->domain, &trials->trials[k], run, k);
        run_climbs(trials, climbs, run, backward);
        for (size_t k = 0; k < trials->count; k++)
            climb_free(&climbs[k]);
        free(climbs);
        backward_free(backward);
    }
    run_free(run);
    return backward != NULL;
}
