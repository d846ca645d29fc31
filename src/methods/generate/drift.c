#include "rnnscope/methods/drift.h"

#include "methods/generate/traits.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

// Among fewer than the fewest, none is left out of an interval.
enum { FEWEST_INPUTS = 10, MOST_INPUTS = 2000, MOST_VALUES = 1 << 22 };

static const Traits *traits_for(const Dataset *data) {
    return data->kind == DATA_IMAGE ? &picture_traits : &series_traits;
}

// All NaN for an input that is nothing but padding.
static double *traits_of(const ValueBlock *block, size_t count) {
    double *traits = NEW(double, count);
    if (block->rows)
        traits_for(block->domain->data)->measure(block, traits);
    for (size_t trait = 0; trait < count; trait++)
        traits[trait] = block->rows && isfinite(traits[trait]) ? traits[trait] : NAN;
    return traits;
}

static void find_interval(const double *sorted, size_t count, double share, double *low, double *high) {
    while (count && isnan(sorted[count - 1]))
        count--;
    size_t left_out = count < FEWEST_INPUTS ? 0 : (size_t)((1 - share) * (double)count);
    *low = -INFINITY;
    *high = INFINITY;
    for (size_t top = 0; count && top <= left_out; top++) {
        double most = sorted[top], least = sorted[top + count - 1 - left_out];
        if (most - least < *high - *low) {
            *low = least;
            *high = most;
        }
    }
}

void drift_set_share(Drift *drift, double share) {
    for (size_t k = 0; k < drift->count; k++)
        find_interval(drift->values + k * drift->inputs, drift->inputs, share, &drift->low[k], &drift->high[k]);
}

static void sort_descending(double *values, size_t count) {
    size_t *order = NEW(size_t, count);
    double *before = duplicate(values, count, sizeof(double));
    order_descending(before, count, order);
    for (size_t k = 0; k < count; k++)
        values[k] = before[order[k]];
    free(before);
    free(order);
}

Drift drift_measure(const Domain *domain, const Dataset *typical) {
    if (domain->data->kind > DATA_IMAGE)
        return (Drift){0};
    // Its inputs may have another length, and need not look like pictures by themselves.
    Dataset shape = {.kind = domain->data->kind, .steps = typical->steps, .features = typical->features};
    Domain alike = {domain->engine, domain->task, &shape};
    size_t count = traits_for(&shape)->count(shape.features);
    size_t stride = divide_up(typical->count, CLAMP(MOST_VALUES / count, 1, MOST_INPUTS));
    size_t inputs = divide_up(typical->count, stride);
    double *values = NEW(double, count *inputs);
    for (size_t input = 0; input < inputs; input++) {
        Sample sample = sample_of(typical, input * stride);
        ValueBlock block = value_block_of(&alike, (Strength){.span = WHOLE_RANGE}, &sample);
        double *traits = traits_of(&block, count);
        for (size_t trait = 0; trait < count; trait++)
            values[trait * inputs + input] = traits[trait];
        free(traits);
        value_block_free(&block);
        sample_free(&sample);
    }
    for (size_t trait = 0; trait < count; trait++)
        sort_descending(values + trait * inputs, inputs);
    Drift drift = {count, inputs, values, NEW(double, count), NEW(double, count)};
    drift_set_share(&drift, 1);
    return drift;
}

void drift_free(Drift *drift) {
    free(drift->values);
    free(drift->low);
    free(drift->high);
    *drift = (Drift){0};
}

// Fills in the nearest usual traits, and gives the one that is the most intervals away, or NOT_FOUND.
static size_t nearest_usual(const Drift *drift, const double *traits, double *wanted) {
    size_t furthest = NOT_FOUND;
    double most = 0;
    for (size_t k = 0; k < drift->count; k++) {
        wanted[k] = isnan(traits[k]) ? NAN : CLAMP(traits[k], drift->low[k], drift->high[k]);
        double distance = fabs(wanted[k] - traits[k]) / (drift->high[k] - drift->low[k]);
        if (distance > most) {
            most = distance;
            furthest = k;
        }
    }
    return furthest;
}

const char *drift_undo(const Drift *drift, const Domain *domain, Sample *sample) {
    if (!drift->count)
        return NULL;
    const Traits *kind = traits_for(domain->data);
    ValueBlock block = value_block_of(domain, (Strength){.span = WHOLE_RANGE}, sample);
    double *traits = traits_of(&block, drift->count), *wanted = NEW(double, drift->count);
    size_t furthest = nearest_usual(drift, traits, wanted);
    if (furthest != NOT_FOUND) {
        ValueBlock scratch = block;
        scratch.from = duplicate(block.from, block.rows * block.columns, sizeof(float));
        kind->impose(&scratch, traits, wanted);
        value_block_store(&block, sample->x);
        free(scratch.from);
    }
    free(traits);
    free(wanted);
    value_block_free(&block);
    return furthest == NOT_FOUND ? NULL : kind->name(furthest);
}
