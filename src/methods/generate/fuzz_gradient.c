// The `gradient` guide. Each lane climbs towards a goal of its own for as long as it gains, and every step is a test.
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
    double length;       // of the next step, along `heading`
    float *heading;      // [steps][features], of unit length
    size_t steps, stale; // taken, and since the last gain
} Climber;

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

static void set_reach(Climber *climber, double reach, double longest) {
    climber->reach = reach;
    climber->longest = longest * reach;
    climber->last = climber->best = INFINITY;
    climber->stale = 0;
}

static void begin_climb(Fuzzer *fuzzer, Lane *lane, Climber *climber) {
    Start start;
    free(climber->heading);
    *climber = (Climber){.heading = NEW(float, input_size(fuzzer))};
    lane->active = false;
    if (!goal_next(fuzzer, &climber->goal, &start, 1))
        return;
    set_reach(climber, full_reach(fuzzer), FIRST_STEP);
    if (climber->goal.kind == GOAL_REFINE) {
        const FuzzTest *nearest = fuzzer->nearest[start.seed].tests[0];
        start.sample = climber->goal.lap % 2 ? NULL : &nearest->sample;
        set_reach(climber, SHRINK * nearest->distance, FIRST_STEP);
    }
    lane_start(fuzzer, lane, start);
}

static void assign_climbs(Fuzzer *fuzzer) {
    for (size_t k = 0; k < fuzzer->lane_count; k++) {
        Climber *climber = (Climber *)fuzzer->state + k;
        if (!fuzzer->lanes[k].active || !(climber->length > 0) || climber->stale >= PATIENCE ||
            climber->steps >= MOST_STEPS || !goal_is_open(fuzzer, climber->goal))
            begin_climb(fuzzer, &fuzzer->lanes[k], climber);
    }
}

// Later laps start a random change away, so that they do not repeat a climb or stay where the slope is nil.
static bool take_step(Fuzzer *fuzzer, size_t index) {
    Lane *lane = &fuzzer->lanes[index];
    Climber *climber = (Climber *)fuzzer->state + index;
    if (!climber->steps++ && climber->goal.lap % 3 == 2)
        lane_mutate(fuzzer, lane);
    blas_add(lane->test.x, (float)climber->length, climber->heading, input_size(fuzzer));
    lane_confine(fuzzer, lane, climber->reach);
    return true;
}

static void note_progress(Climber *climber, const Lane *lane, double shortfall) {
    if (climber->goal.kind == GOAL_REFINE && lane->adversarial) {
        set_reach(climber, SHRINK * lane->distance, LEAST_STEP_AT_EDGE);
        return;
    }
    bool gained = isinf(climber->best) || shortfall < climber->best - LEAST_GAIN * fabs(climber->best);
    climber->stale = gained ? 0 : climber->stale + 1;
    climber->best = gained ? shortfall : climber->best;
    climber->longest *= shortfall > climber->last ? 0.5 : 1;
    climber->last = shortfall;
}

// The way to the goal, without the parts that would change padding or leave the data's range. Returns its length.
static double usable_slopes(const Fuzzer *fuzzer, Goal goal, const Lane *lane, const Activations *sheet, size_t input,
                            float *slopes) {
    float sign = goal.kind == GOAL_COVER ? 1 : -1;
    ValueRange range = fuzzer->plan->domain->range;
    size_t features = fuzzer->data->features;
    memset(slopes, 0, input_size(fuzzer) * sizeof(float));
    for (size_t step = lane->test.real.begin; step < lane->test.real.end; step++) {
        const float *row = activations_row(sheet, step, input), *x = lane->test.x + step * features;
        for (size_t k = 0; k < features; k++)
            slopes[step * features + k] =
                (sign * row[k] > 0 ? x[k] < range.high[k] : x[k] > range.low[k]) ? sign * row[k] : 0;
    }
    return sqrt(blas_dot(slopes, slopes, input_size(fuzzer)));
}

static void plan_step(Climber *climber, const Lane *lane, const float *slopes, size_t size, double steepness,
                      double shortfall) {
    climber->length = 0;
    if (!(steepness > 1e-30) || !isfinite(steepness) || !isfinite(shortfall))
        return;
    for (size_t k = 0; k < size; k++)
        climber->heading[k] = (float)(MOMENTUM * climber->heading[k] + slopes[k] / steepness);
    float norm = (float)sqrt(blas_dot(climber->heading, climber->heading, size));
    for (size_t k = 0; k < size; k++)
        climber->heading[k] /= norm;
    double least = climber->reach * (lane->distance > 0.99 * climber->reach ? LEAST_STEP_AT_EDGE : LEAST_STEP);
    climber->length = fmin(fmax(OVERSHOOT * shortfall / steepness, least), climber->longest);
}

static void steer_climbs(Fuzzer *fuzzer, const Run *run, Backward *backward, const size_t *lanes) {
    Climber *climbers = fuzzer->state;
    double shortfalls[LANE_GROUP] = {0};
    float *slopes = NEW(float, input_size(fuzzer));
    backward_begin(backward);
    for (size_t input = 0; input < run->count; input++)
        shortfalls[input] =
            goal_set_gradient(fuzzer, climbers[lanes[input]].goal, &fuzzer->lanes[lanes[input]], run, backward, input);
    backward_run(backward, true, NULL);
    for (size_t input = 0; input < run->count; input++) {
        const Lane *lane = &fuzzer->lanes[lanes[input]];
        Climber *climber = &climbers[lanes[input]];
        double steepness = usable_slopes(fuzzer, climber->goal, lane, backward_activations(backward, 0), input, slopes);
        note_progress(climber, lane, shortfalls[input]);
        plan_step(climber, lane, slopes, input_size(fuzzer), steepness, shortfalls[input]);
    }
    free(slopes);
}

static void free_climbers(Fuzzer *fuzzer) {
    for (size_t k = 0; k < MOST_LANES; k++)
        free(((Climber *)fuzzer->state)[k].heading);
}

const Guide gradient_guide = {"gradient",   MOST_LANES * sizeof(Climber), assign_climbs, take_step,
                              steer_climbs, .free = free_climbers};
