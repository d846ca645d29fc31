// The `gradient` guide. Each slot follows the gradient towards a goal of its own for as long as it gains, and every
// step is a test.
#include "methods/generate/fuzzer.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/linalg/blas.h"

#include <math.h>
#include <string.h>

enum { PATIENCE = 4, MOST_STEPS = 80 };

// Steps, as shares of the reach. At the edge most of a step is lost in being pulled back, so it has to be longer.
static const double FIRST_STEP = 0.6, LEAST_STEP = 0.01, LEAST_STEP_AT_EDGE = 0.2;
// A step goes this many times as far as would meet the goal if the model were linear.
static const double OVERSHOOT = 1.25;
static const double MOMENTUM = 0.6;
// A step that closes less than this share of what is left is no gain.
static const double LEAST_GAIN = 0.02;
// What is left of an adversarial test's distance for the next.
static const double SHRINK = 0.93;

typedef struct {
    Goal goal;
    double reach;        // how far from the seed it may go
    double longest;      // step
    double last, best;   // shortfalls
    double length;       // of the next step, along `direction`
    float *direction;    // [steps][features], of unit length
    size_t steps, stale; // taken, and since the last gain
} Ascent;

static size_t input_size(const Fuzzer *fuzzer) {
    return fuzzer->data->steps * fuzzer->data->features;
}

// The radius, unless the data's range is smaller.
static double full_reach(const Fuzzer *fuzzer) {
    ValueRange range = fuzzer->plan->domain->range;
    double diagonal = 0;
    for (size_t feature = 0; feature < fuzzer->data->features; feature++)
        diagonal = hypot(diagonal, (double)range.high[feature] - range.low[feature]);
    return fmin(fuzzer->plan->oracle.radius, diagonal * sqrt((double)fuzzer->data->steps));
}

static void set_reach(Ascent *ascent, double reach, double longest) {
    ascent->reach = reach;
    ascent->longest = longest * reach;
    ascent->last = ascent->best = INFINITY;
    ascent->stale = 0;
}

static void begin_ascent(Fuzzer *fuzzer, Slot *slot, Ascent *ascent) {
    Start start;
    free(ascent->direction);
    *ascent = (Ascent){.direction = NEW(float, input_size(fuzzer))};
    slot->active = false;
    if (!goal_next(fuzzer, &ascent->goal, &start, 1))
        return;
    set_reach(ascent, full_reach(fuzzer), FIRST_STEP);
    if (ascent->goal.kind == GOAL_REFINE) {
        const FuzzTest *nearest = fuzzer->nearest[start.seed].tests[0];
        start.sample = ascent->goal.tries % 2 ? NULL : &nearest->sample;
        set_reach(ascent, SHRINK * nearest->distance, FIRST_STEP);
    }
    slot_start(fuzzer, slot, start);
}

static void assign_ascents(Fuzzer *fuzzer) {
    for (size_t k = 0; k < fuzzer->slot_count; k++) {
        Ascent *ascent = (Ascent *)fuzzer->state + k;
        if (!fuzzer->slots[k].active || !(ascent->length > 0) || ascent->stale >= PATIENCE ||
            ascent->steps >= MOST_STEPS || !goal_is_open(fuzzer, ascent->goal))
            begin_ascent(fuzzer, &fuzzer->slots[k], ascent);
    }
}

// Later tries start a random change away, so that they do not repeat an ascent or stay where the gradient is nil.
static bool take_step(Fuzzer *fuzzer, size_t index) {
    Slot *slot = &fuzzer->slots[index];
    Ascent *ascent = (Ascent *)fuzzer->state + index;
    if (!ascent->steps++ && ascent->goal.tries % 3 == 2)
        slot_perturb(fuzzer, slot);
    blas_add(slot->test.x, (float)ascent->length, ascent->direction, input_size(fuzzer));
    slot_project(fuzzer, slot, ascent->reach);
    return true;
}

static void note_progress(Ascent *ascent, const Slot *slot, double shortfall) {
    if (ascent->goal.kind == GOAL_REFINE && slot->adversarial) {
        set_reach(ascent, SHRINK * slot->distance, LEAST_STEP_AT_EDGE);
        return;
    }
    bool gained = isinf(ascent->best) || shortfall < ascent->best - LEAST_GAIN * fabs(ascent->best);
    ascent->stale = gained ? 0 : ascent->stale + 1;
    ascent->best = gained ? shortfall : ascent->best;
    ascent->longest *= shortfall > ascent->last ? 0.5 : 1;
    ascent->last = shortfall;
}

// The way to the goal, without the parts that would change padding or leave the data's range. Returns its length.
static double usable_gradient(const Fuzzer *fuzzer, Goal goal, const Slot *slot, const Activations *activations,
                              size_t input, float *gradient) {
    float sign = goal.kind == GOAL_COVER ? 1 : -1;
    ValueRange range = fuzzer->plan->domain->range;
    size_t features = fuzzer->data->features;
    memset(gradient, 0, input_size(fuzzer) * sizeof(float));
    for (size_t step = slot->test.real.begin; step < slot->test.real.end; step++) {
        const float *row = activations_row(activations, step, input), *x = slot->test.x + step * features;
        for (size_t k = 0; k < features; k++)
            gradient[step * features + k] =
                (sign * row[k] > 0 ? x[k] < range.high[k] : x[k] > range.low[k]) ? sign * row[k] : 0;
    }
    return sqrt(blas_dot(gradient, gradient, input_size(fuzzer)));
}

static void plan_step(Ascent *ascent, const Slot *slot, const float *gradient, size_t size, double steepness,
                      double shortfall) {
    ascent->length = 0;
    if (!(steepness > 1e-30) || !isfinite(steepness) || !isfinite(shortfall))
        return;
    for (size_t k = 0; k < size; k++)
        ascent->direction[k] = (float)(MOMENTUM * ascent->direction[k] + gradient[k] / steepness);
    float norm = (float)sqrt(blas_dot(ascent->direction, ascent->direction, size));
    for (size_t k = 0; k < size; k++)
        ascent->direction[k] /= norm;
    double least = ascent->reach * (slot->distance > 0.99 * ascent->reach ? LEAST_STEP_AT_EDGE : LEAST_STEP);
    ascent->length = fmin(fmax(OVERSHOOT * shortfall / steepness, least), ascent->longest);
}

static void plan_ascents(Fuzzer *fuzzer, const Run *run, Backward *backward, const size_t *slots) {
    Ascent *ascents = fuzzer->state;
    double shortfalls[SLOT_GROUP] = {0};
    float *gradient = NEW(float, input_size(fuzzer));
    backward_begin(backward);
    for (size_t input = 0; input < run->count; input++)
        shortfalls[input] =
            goal_set_gradient(fuzzer, ascents[slots[input]].goal, &fuzzer->slots[slots[input]], run, backward, input);
    backward_run(backward, true, NULL);
    for (size_t input = 0; input < run->count; input++) {
        const Slot *slot = &fuzzer->slots[slots[input]];
        Ascent *ascent = &ascents[slots[input]];
        double steepness =
            usable_gradient(fuzzer, ascent->goal, slot, backward_activations(backward, 0), input, gradient);
        note_progress(ascent, slot, shortfalls[input]);
        plan_step(ascent, slot, gradient, input_size(fuzzer), steepness, shortfalls[input]);
    }
    free(gradient);
}

static void free_ascents(Fuzzer *fuzzer) {
    for (size_t k = 0; k < MOST_SLOTS; k++)
        free(((Ascent *)fuzzer->state)[k].direction);
}

const Guide gradient_guide = {"gradient",   MOST_SLOTS * sizeof(Ascent), assign_ascents, take_step,
                              plan_ascents, .free = free_ascents};
