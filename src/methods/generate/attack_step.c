// One step of the search over numbers, from the margin and its slope at one point.
#include "methods/generate/attack_parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <string.h>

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

void walker_confine(Walker *walker, double limit) {
    float *change = walker->change, most = walker->norm == NORM_LINF ? (float)limit : INFINITY;
    for (size_t k = 0; k < walker->size; k++)
        change[k] = CLAMP(change[k], MAX(walker->low[k], -most), MIN(walker->high[k], most));
    double size = norm_of(walker->norm, change, walker->size);
    for (size_t k = 0; size > limit && k < walker->size; k++)
        change[k] *= (float)(limit / size);
}

// The bound that lowers the margin.
static float downhill_end(const Walker *walker, size_t k) {
    return walker->slope[k] > 0 ? walker->low[k] : walker->high[k];
}

// Goes downhill, at most `reach` far, until the margin would have fallen by `fall` if it were linear. Values that meet
// a bound stop there and the others go on. Returns what is left of the fall.
static double descend(Walker *walker, double fall, double reach) {
    bool by_sign = walker->norm == NORM_LINF;
    double enough = fall * 1e-4;
    for (int bend = 0; bend < MOST_BENDS && fall > enough && reach > 0; bend++) {
        double rate = 0;
        for (size_t k = 0; k < walker->size; k++) {
            double slope = walker->change[k] == downhill_end(walker, k) ? 0 : walker->slope[k];
            rate += by_sign ? fabs(slope) : slope * slope;
        }
        if (rate == 0)
            break;
        rate = by_sign ? rate : sqrt(rate);
        double length = MIN(fall / rate, reach);
        for (size_t k = 0; k < walker->size; k++) {
            double slope = walker->slope[k], direction = by_sign ? (slope > 0) - (slope < 0) : slope / rate;
            float moved = (float)CLAMP(walker->change[k] - length * direction, walker->low[k], walker->high[k]);
            fall -= slope * (walker->change[k] - moved);
            walker->change[k] = moved;
        }
        reach -= length;
    }
    return fall > enough ? fall : 0;
}

static void jolt(Walker *walker, double reach) {
    double deviation = walker->norm == NORM_L2 ? reach / sqrt((double)walker->size) : reach;
    for (size_t k = 0; k < walker->size; k++)
        walker->change[k] += (float)(deviation * random_normal(&walker->random));
}

// Shrinking the change and then returning to the boundary by the shortest way slides along it, towards the seed.
void walker_step(Walker *walker, Stride stride) {
    double size = norm_of(walker->norm, walker->change, walker->size),
           reach = REACH * (0.1 + 0.9 * stride.pace) * MAX(size, MIN(LEAST_SIZE * walker->span, stride.limit));
    // The boundary curves, so aim past it by as much as the last step fell short.
    double goal = -2 * stride.safety - fmax(stride.margin - walker->expected, 0) * stride.pace;
    double shrink = stride.margin < 0 || !isnan(walker->expected) ? SHRINK * stride.pace : 0, margin = stride.margin;
    for (size_t k = 0; k < walker->size; k++) {
        margin -= shrink * walker->change[k] * walker->slope[k];
        walker->change[k] *= (float)(1 - shrink);
    }
    double fall = margin - goal, left = fall > 0 ? descend(walker, fall, reach) : 0;
    // Where the slope is flat, or leads only out of bounds, any move may find a better one.
    if (left > 0 && left == fall && stride.margin >= -stride.safety)
        jolt(walker, 2 * reach);
    walker->expected = left > 0 ? NAN : MIN(goal, margin);
    walker_confine(walker, stride.limit);
}

// Estimates of what one value is worth are rough, so chance keeps a search from trying the same swap for ever.
static double blur(Walker *walker, double pace) {
    return exp(0.5 * pace * random_normal(&walker->random));
}

// Puts back the changed values that do least, and returns the margin to expect then.
static double drop_values(Walker *walker, size_t count, Stride stride, double *worth, size_t *order) {
    for (size_t k = 0; k < walker->size; k++)
        worth[k] = walker->change[k] == 0 ? NAN : walker->change[k] * walker->slope[k] * blur(walker, 2 * stride.pace);
    order_descending(worth, walker->size, order);
    for (size_t k = 0; k < count; k++) {
        stride.margin -= walker->change[order[k]] * walker->slope[order[k]];
        walker->change[order[k]] = 0;
    }
    return stride.margin;
}

// Sends the values that do most to a bound: no more than `room`, and no more than it takes to pass the boundary.
static void add_values(Walker *walker, size_t room, Stride stride, double *worth, size_t *order) {
    bool flat = norm_of(NORM_LINF, walker->slope, walker->size) == 0;
    for (size_t k = 0; k < walker->size; k++) {
        if (flat)
            walker->slope[k] = (float)(stride.safety * random_normal(&walker->random));
        double gain = walker->change[k] == 0 ? -walker->slope[k] * downhill_end(walker, k) : 0;
        worth[k] = gain > 0 ? gain * blur(walker, stride.pace) : NAN;
    }
    order_descending(worth, walker->size, order);
    for (size_t k = 0; k < MIN(room, walker->size) && worth[order[k]] > 0 && stride.margin >= -stride.safety; k++) {
        walker->change[order[k]] = downhill_end(walker, order[k]);
        stride.margin -= worth[order[k]];
    }
}

// A bound is not always the best place for a value, so those already changed follow the slope too.
static void adjust_values(Walker *walker, Stride stride) {
    for (size_t k = 0; k < walker->size; k++)
        if (walker->change[k] != 0 && walker->slope[k] != 0)
            walker->change[k] += (float)(SHRINK * stride.pace) * (downhill_end(walker, k) - walker->change[k]);
}

// Adds values until the answer changes or the limit is reached, and from there swaps the weakest for the strongest.
void walker_step_sparse(Walker *walker, Stride stride) {
    double *worth = NEW(double, walker->size);
    size_t *order = NEW(size_t, walker->size), count = (size_t)norm_of(NORM_L0, walker->change, walker->size),
           limit = (size_t)MIN(stride.limit, (double)walker->size),
           at_once = 1 + (size_t)(stride.pace * (double)count / 3);
    adjust_values(walker, stride);
    if (count >= limit || stride.margin < -stride.safety) {
        size_t dropped = MIN(count, MAX(count - MIN(count, limit), 1 + at_once / 2));
        stride.margin = drop_values(walker, dropped, stride, worth, order);
        count -= dropped;
    }
    add_values(walker, MIN(at_once, limit - count), stride, worth, order);
    free(worth);
    free(order);
}
