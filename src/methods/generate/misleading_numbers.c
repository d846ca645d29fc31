// Misleading inputs from numbers: sign steps with momentum. An uncertain one is found by halving the step that crossed
// the decision boundary.
#include "methods/generate/attack_parts.h"
#include "methods/generate/misleading_parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { DESCENT_STEPS = 40, HALVINGS = 24 };
// Step lengths, as shares of how far a value may move, and what is left of the direction after a step.
static const double FIRST_STEP_SIZE = 0.4, LAST_STEP_SIZE = 0.05, MOMENTUM = 0.6;
// Rounding the sum of a seed and a change must not carry it past the limit.
static const double INSIDE = 0.9999;

typedef struct {
    Attempt *attempt;
    Perturbation perturbation;
    Sample at;
    float *direction;
    float *right, *wrong; // the latest changes on either side of the boundary
    bool halving;
    Evaluation evaluation;
} Descent;

static float reach_of(const Domain *domain, size_t k) {
    size_t feature = k % domain->data->features;
    return (float)(MISLEADING_SHARE * INSIDE) * (domain->range.high[feature] - domain->range.low[feature]);
}

static Descent descent_new(const Domain *domain, Attempt *attempt, const Run *run, size_t input) {
    size_t size = domain->data->steps * domain->data->features;
    Descent descent = {attempt,
                       {NORM_LINF, size, NEW(float, size), NEW(float, size), NEW(float, size), NEW(float, size)},
                       sample_copy(domain->data, &attempt->seed),
                       NEW(float, size),
                       NEW(float, size),
                       NEW(float, size)};
    perturbation_set_bounds(&descent.perturbation, domain, &attempt->seed, run, input);
    for (size_t k = 0; k < size; k++) {
        descent.perturbation.low[k] = fmaxf(descent.perturbation.low[k], -reach_of(domain, k));
        descent.perturbation.high[k] = fminf(descent.perturbation.high[k], reach_of(domain, k));
    }
    return descent;
}

static void descent_free(Descent *descent) {
    const Perturbation *perturbation = &descent->perturbation;
    float *arrays[] = {perturbation->change, perturbation->low, perturbation->high, perturbation->gradient,
                       descent->direction,   descent->right,    descent->wrong};
    for (size_t k = 0; k < COUNT_OF(arrays); k++)
        free(arrays[k]);
    sample_free(&descent->at);
}

// What has to fall: the label's lead over the rival, or for a confident input the log-odds against the rival.
static void set_objective_gradient(const Attempts *attempts, const Descent *descent, const Run *run, Backward *backward,
                                   size_t input) {
    const Task *task = attempts->domain->task;
    const Attempt *attempt = descent->attempt;
    size_t index = logits_index(run->model), rival = descent->evaluation.rival;
    float *seeds = backward_gradient(backward, index, run->activations[index].shape.steps - 1, input);
    if (task->width == 1) {
        seeds[0] = attempt->label ? 1 : -1;
        return;
    }
    double doubt = probability_of_others(attempt->p, task->classes, rival);
    seeds[attempt->label] = 1;
    for (size_t k = 0; attempts->options->type == MISLEADING_CONFIDENT && doubt > 0 && k < task->classes; k++)
        seeds[k] = (float)(attempt->p[k] / doubt);
    seeds[rival] = -1;
}

static void step_downhill(Descent *descent, const Domain *domain, double stride) {
    Perturbation *perturbation = &descent->perturbation;
    double length = norm_of(NORM_L2, perturbation->gradient, perturbation->size);
    for (size_t k = 0; k < perturbation->size; k++) {
        float direction =
            (float)(MOMENTUM * descent->direction[k] + (length > 0 ? perturbation->gradient[k] / length : 0));
        descent->direction[k] = direction;
        perturbation->change[k] -= (float)(stride * ((direction > 0) - (direction < 0))) * reach_of(domain, k);
    }
    perturbation_project(perturbation, INFINITY);
}

static void halve_if_crossed(Descent *descent) {
    Perturbation *perturbation = &descent->perturbation;
    // An uncertain input's fitness is minus its margin while it is safely right, and below that once it is not.
    bool crossed = !(descent->evaluation.fitness >= -fabs(descent->evaluation.margin));
    memcpy(crossed ? descent->wrong : descent->right, perturbation->change, perturbation->size * sizeof(float));
    descent->halving |= crossed;
    for (size_t k = 0; descent->halving && k < perturbation->size; k++)
        perturbation->change[k] = (descent->right[k] + descent->wrong[k]) / 2;
}

// Returns whether any of them needs a gradient.
static bool evaluate_descents(const Attempts *attempts, Descent **active, size_t count, Run *run) {
    run_begin(run, count);
    for (size_t k = 0; k < count; k++) {
        perturbation_apply(&active[k]->perturbation, attempts->domain, active[k]->attempt->seed.x, active[k]->at.x);
        run_set_sample(run, k, &active[k]->at);
    }
    run_forward(run);
    bool descending = false;
    for (size_t k = 0; k < count; k++) {
        Descent *descent = active[k];
        descent->evaluation = attempt_evaluate(attempts, descent->attempt, &descent->at, run, k);
        if (attempts->options->type == MISLEADING_UNCERTAIN)
            halve_if_crossed(descent);
        descending |= !descent->halving && !descent->attempt->done;
    }
    return descending;
}

static void step_descents(const Attempts *attempts, Descent **active, Run *run, Backward *backward, double stride) {
    backward_begin(backward);
    for (size_t k = 0; k < run->count; k++)
        set_objective_gradient(attempts, active[k], run, backward, k);
    backward_run(backward, true, NULL);
    for (size_t k = 0; k < run->count; k++) {
        if (active[k]->halving)
            continue;
        perturbation_read_gradient(&active[k]->perturbation, backward_activations(backward, 0), k);
        step_downhill(active[k], attempts->domain, stride);
    }
}

static void run_descents(const Attempts *attempts, Descent *descents, Run *run, Backward *backward) {
    Descent **active = NEW(Descent *, attempts->count);
    for (size_t step = 0; step <= DESCENT_STEPS + HALVINGS && !progress_cancelled(attempts->progress); step++) {
        size_t count = 0;
        for (Descent *descent = descents; descent < descents + attempts->count; descent++)
            if (!descent->attempt->done && (descent->halving || step <= DESCENT_STEPS))
                active[count++] = descent;
        if (count && evaluate_descents(attempts, active, count, run) && step < DESCENT_STEPS)
            step_descents(attempts, active, run, backward,
                          FIRST_STEP_SIZE + (LAST_STEP_SIZE - FIRST_STEP_SIZE) * (double)step / DESCENT_STEPS);
    }
    free((void *)active);
}

bool misleading_numbers(const Attempts *attempts, Error *error) {
    Run *run = run_new(attempts->domain->engine, attempts->count, attempts->domain->data->steps, KEEP_ALL, error);
    Backward *backward = run ? backward_new(run, error) : NULL;
    if (backward) {
        for (size_t k = 0; k < attempts->count; k++)
            run_set_sample(run, k, &attempts->attempts[k].seed);
        run_forward(run);
        Descent *descents = NEW(Descent, attempts->count);
        for (size_t k = 0; k < attempts->count; k++)
            descents[k] = descent_new(attempts->domain, &attempts->attempts[k], run, k);
        run_descents(attempts, descents, run, backward);
        for (size_t k = 0; k < attempts->count; k++)
            descent_free(&descents[k]);
        free(descents);
        backward_free(backward);
    }
    run_free(run);
    return backward != NULL;
}
