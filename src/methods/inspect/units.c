// Orders units, and finds those that do nothing.
#include "rnnscope/methods/units.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/memory_profile.h"

#include <math.h>

// A long input is judged on this many steps, evenly spread.
enum { SKETCH_STEPS = 48, TRAVEL_STEPS = 512, MOST_CHAINED = 2048 };

static size_t spread_step(Range real, size_t k, size_t count) {
    return real.begin + k * (real.end - real.begin) / count;
}

static void order_by_change(const Trace *trace, size_t rnn, Quantity quantity, Range steps, size_t *order) {
    size_t units = rnn_layer(trace->model, rnn)->units, count = MIN(steps.end - steps.begin, TRAVEL_STEPS);
    double *travel = NEW(double, units);
    float *values = NEW(float, units);
    for (size_t k = 0; k < count; k++) {
        trace_values(trace, rnn, quantity, spread_step(steps, k, count), values);
        for (size_t unit = 0; unit < units; unit++)
            travel[unit] += fabsf(values[unit]);
    }
    order_descending(travel, units, order);
    free(travel);
    free(values);
}

static void order_by_age(const Trace *trace, size_t rnn, size_t *order) {
    size_t units = rnn_layer(trace->model, rnn)->units;
    double *ages = NEW(double, units);
    memory_ages(trace, rnn, ages);
    order_descending(ages, units, order);
    free(ages);
}

// [units][SKETCH_STEPS]: each unit's h over time, at length 1.
static float *sketch_units(const Trace *trace, size_t rnn) {
    size_t units = rnn_layer(trace->model, rnn)->units;
    float *sketches = NEW(float, units *SKETCH_STEPS);
    for (size_t unit = 0; unit < units; unit++) {
        float *sketch = sketches + unit * SKETCH_STEPS;
        double squares = 1e-30;
        for (size_t k = 0; k < SKETCH_STEPS; k++) {
            size_t step = spread_step(trace_rnn_real(trace, rnn), k, SKETCH_STEPS);
            float h = run_signal(trace->run, rnn, SIGNAL_H, step, 0)[unit];
            sketch[k] = isfinite(h) ? h : 0;
            squares += (double)sketch[k] * sketch[k];
        }
        for (size_t k = 0; k < SKETCH_STEPS; k++)
            sketch[k] = (float)(sketch[k] / sqrt(squares));
    }
    return sketches;
}

// From the most active unit, follows each with the most alike of those left.
static void chain_by_similarity(const Trace *trace, size_t rnn, size_t *order) {
    size_t units = MIN(rnn_layer(trace->model, rnn)->units, MOST_CHAINED);
    float *sketches = sketch_units(trace, rnn);
    for (size_t placed = 1; placed < units; placed++) {
        const float *last = sketches + order[placed - 1] * SKETCH_STEPS;
        size_t best = placed;
        float most = -INFINITY;
        for (size_t k = placed; k < units; k++) {
            const float *other = sketches + order[k] * SKETCH_STEPS;
            float parts[4] = {0};
            for (size_t t = 0; t < SKETCH_STEPS; t += 4)
                for (size_t lane = 0; lane < 4; lane++)
                    parts[lane] += last[t + lane] * other[t + lane];
            float cosine = parts[0] + parts[1] + parts[2] + parts[3];
            if (cosine > most) {
                most = cosine;
                best = k;
            }
        }
        size_t chosen = order[best];
        order[best] = order[placed];
        order[placed] = chosen;
    }
    free(sketches);
}

void units_order(const Trace *trace, size_t rnn, size_t step, UnitOrder by, size_t *order) {
    const Layer *layer = rnn_layer(trace->model, rnn);
    if (by == ORDER_INDEX)
        for (size_t unit = 0; unit < layer->units; unit++)
            order[unit] = unit;
    else if (by == ORDER_AGE)
        order_by_age(trace, rnn, order);
    else if (by == ORDER_CHANGE)
        order_by_change(trace, rnn, (Quantity){layer_memory(layer), true}, (Range){step, step + 1}, order);
    else
        order_by_change(trace, rnn, (Quantity){SIGNAL_H, true}, trace_rnn_real(trace, rnn), order);
    if (by == ORDER_SIMILARITY)
        chain_by_similarity(trace, rnn, order);
}

void units_health(const Trace *trace, size_t rnn, UnitHealth *health) {
    const Layer *layer = rnn_layer(trace->model, rnn);
    const float limit = layer->kind == LAYER_LSTM ? atanhf(0.99F) : 0.99F;
    Range real = trace_rnn_real(trace, rnn);
    size_t *alive = NEW(size_t, layer->units), *pinned = NEW(size_t, layer->units);
    for (size_t step = real.begin; step < real.end; step++) {
        const float *h = run_signal(trace->run, rnn, SIGNAL_H, step, 0);
        const float *memory = run_signal(trace->run, rnn, layer_memory(layer), step, 0);
        for (size_t unit = 0; unit < layer->units; unit++) {
            alive[unit] += !(fabsf(h[unit]) < 0.01F);
            pinned[unit] += fabsf(memory[unit]) > limit;
        }
    }
    for (size_t unit = 0; unit < layer->units; unit++) {
        bool saturated = layer->activation.kind == ACTIVATION_TANH && 4 * pinned[unit] >= 3 * (real.end - real.begin);
        health[unit] = !alive[unit] ? UNIT_DEAD : saturated ? UNIT_SATURATED : UNIT_ACTIVE;
    }
    free(alive);
    free(pinned);
}
