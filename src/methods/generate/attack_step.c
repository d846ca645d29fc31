// One step of the search over numbers, from the margin and its gradient at one point.
#include "methods/generate/attack_parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

// At full pace: the share of the change given back before a step, and the longest step as a share of the change.
static const double SHRINK = 0.3, REACH = 0.6;
// The change counts as at least this share of the span, or the first step would have no length.
static const double LEAST_SIZE = 0.015;
enum { MOST_BENDS = 8 };

double norm_of(Norm norm, const float *values, size_t size) {
    double total = 0;
    for (size_t k = 0; k < size; k++) {
        double value = fabs((double)values[k]);
        if (norm == NORM_LINF)
            total = MAX(total, value);
        else
            total += norm == NORM_L2 ? value * value : value != 0;
    }
    return norm == NORM_L2 ? sqrt(total) : total;
}

void perturbation_project(Perturbation *perturbation, double limit) {
    float *change = perturbation->change, most = perturbation->norm == NORM_LINF ? (float)limit : INFINITY;
    for (size_t k = 0; k < perturbation->size; k++)
        change[k] = CLAMP(change[k], MAX(perturbation->low[k], -most), MIN(perturbation->high[k], most));
    double size = norm_of(perturbation->norm, change, perturbation->size);
    for (size_t k = 0; size > limit && k < perturbation->size; k++)
        change[k] *= (float)(limit / size);
}

// The bound that lowers the margin.
static float downhill_end(const Perturbation *perturbation, size_t k) {
    return perturbation->gradient[k] > 0 ? perturbation->low[k] : perturbation->high[k];
}

// Goes downhill, at most `reach` far, until the margin would have fallen by `fall` if it were linear. Values that meet
// a bound stop there and the others go on. Returns what is left of the fall.
static double descend(Perturbation *perturbation, double fall, double reach) {
    bool by_sign = perturbation->norm == NORM_LINF;
    double enough = fall * 1e-4;
    for (int bend = 0; bend < MOST_BENDS && fall > enough && reach > 0; bend++) {
        double rate = 0;
        for (size_t k = 0; k < perturbation->size; k++) {
            double gradient = perturbation->change[k] == downhill_end(perturbation, k) ? 0 : perturbation->gradient[k];
            rate += by_sign ? fabs(gradient) : gradient * gradient;
        }
        if (rate == 0)
            break;
        rate = by_sign ? rate : sqrt(rate);
        double length = MIN(fall / rate, reach);
        for (size_t k = 0; k < perturbation->size; k++) {
            double gradient = perturbation->gradient[k],
                   direction = by_sign ? (gradient > 0) - (gradient < 0) : gradient / rate;
            float moved =
                (float)CLAMP(perturbation->change[k] - length * direction, perturbation->low[k], perturbation->high[k]);
            fall -= gradient * (perturbation->change[k] - moved);
            perturbation->change[k] = moved;
        }
        reach -= length;
    }
    return fall > enough ? fall : 0;
}

static void add_noise(Perturbation *perturbation, double reach) {
    double deviation = perturbation->norm == NORM_L2 ? reach / sqrt((double)perturbation->size) : reach;
    for (size_t k = 0; k < perturbation->size; k++)
        perturbation->change[k] += (float)(deviation * random_normal(&perturbation->random));
}

// Shrinking the change and then returning to the boundary by the shortest way slides along it, towards the seed.
void perturbation_step(Perturbation *perturbation, StepSettings settings) {
    double size = norm_of(perturbation->norm, perturbation->change, perturbation->size),
           reach =
               REACH * (0.1 + 0.9 * settings.pace) * MAX(size, MIN(LEAST_SIZE * perturbation->span, settings.limit));
    // The boundary curves, so aim past it by as much as the last step fell short.
    double goal = -2 * settings.safety - fmax(settings.margin - perturbation->expected, 0) * settings.pace;
    double shrink = settings.margin < 0 || !isnan(perturbation->expected) ? SHRINK * settings.pace : 0,
           margin = settings.margin;
    for (size_t k = 0; k < perturbation->size; k++) {
        margin -= shrink * perturbation->change[k] * perturbation->gradient[k];
        perturbation->change[k] *= (float)(1 - shrink);
    }
    double fall = margin - goal, left = fall > 0 ? descend(perturbation, fall, reach) : 0;
    // Where the gradient is flat, or leads only out of bounds, any move may find a better one.
    if (left > 0 && left == fall && settings.margin >= -settings.safety)
        add_noise(perturbation, 2 * reach);
    perturbation->expected = left > 0 ? NAN : MIN(goal, margin);
    perturbation_project(perturbation, settings.limit);
}

// Estimates of what one value is worth are rough, so chance keeps a search from trying the same swap for ever.
static double blur(Perturbation *perturbation, double pace) {
    return exp(0.5 * pace * random_normal(&perturbation->random));
}

// Puts back the changed values that do least, and returns the margin to expect then.
static double drop_values(Perturbation *perturbation, size_t count, StepSettings settings, double *worth,
                          size_t *order) {
    for (size_t k = 0; k < perturbation->size; k++)
        worth[k] = perturbation->change[k] == 0
                       ? NAN
                       : perturbation->change[k] * perturbation->gradient[k] * blur(perturbation, 2 * settings.pace);
    order_descending(worth, perturbation->size, order);
    for (size_t k = 0; k < count; k++) {
        settings.margin -= perturbation->change[order[k]] * perturbation->gradient[order[k]];
        perturbation->change[order[k]] = 0;
    }
    return settings.margin;
}

// Sends the values that do most to a bound: no more than `room`, and no more than it takes to pass the boundary.
static void add_values(Perturbation *perturbation, size_t room, StepSettings settings, double *worth, size_t *order) {
    bool flat = norm_of(NORM_LINF, perturbation->gradient, perturbation->size) == 0;
    for (size_t k = 0; k < perturbation->size; k++) {
        if (flat)
            perturbation->gradient[k] = (float)(settings.safety * random_normal(&perturbation->random));
        double gain = perturbation->change[k] == 0 ? -perturbation->gradient[k] * downhill_end(perturbation, k) : 0;
        worth[k] = gain > 0 ? gain * blur(perturbation, settings.pace) : NAN;
    }
    order_descending(worth, perturbation->size, order);
    for (size_t k = 0; k < MIN(room, perturbation->size) && worth[order[k]] > 0 && settings.margin >= -settings.safety;
         k++) {
        perturbation->change[order[k]] = downhill_end(perturbation, order[k]);
        settings.margin -= worth[order[k]];
    }
}

// A bound is not always the best place for a value, so those already changed follow the gradient too.
static void adjust_values(Perturbation *perturbation, StepSettings settings) {
    for (size_t k = 0; k < perturbation->size; k++)
        if (perturbation->change[k] != 0 && perturbation->gradient[k] != 0)
            perturbation->change[k] +=
                (float)(SHRINK * settings.pace) * (downhill_end(perturbation, k) - perturbation->change[k]);
}

// Adds values until the answer changes or the limit is reached, and from there swaps the weakest for the strongest.
void perturbation_step_sparse(Perturbation *perturbation, StepSettings settings) {
    double *worth = NEW(double, perturbation->size);
    size_t *order = NEW(size_t, perturbation->size),
           count = (size_t)norm_of(NORM_L0, perturbation->change, perturbation->size),
           limit = (size_t)MIN(settings.limit, (double)perturbation->size),
           at_once = 1 + (size_t)(settings.pace * (double)count / 3);
    adjust_values(perturbation, settings);
    if (count >= limit || settings.margin < -settings.safety) {
        size_t dropped = MIN(count, MAX(count - MIN(count, limit), 1 + at_once / 2));
        settings.margin = drop_values(perturbation, dropped, settings, worth, order);
        count -= dropped;
    }
    add_values(perturbation, MIN(at_once, limit - count), settings, worth, order);
    free(worth);
    free(order);
}
