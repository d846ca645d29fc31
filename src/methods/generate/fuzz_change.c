// Changing a slot's test without leaving the radius.
#include "methods/generate/fuzzer.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { MUTATION_TRIES = 4 };

// So that a test is within the radius also when the distance is worked out in single precision.
static const double INSIDE = 1 - 1e-5;

bool same_input(const Dataset *data, const Sample *a, const Sample *b) {
    return memcmp(a->x, b->x, data->steps * data->features * sizeof(float)) == 0;
}

void slot_start(const Fuzzer *fuzzer, Slot *slot, Start start) {
    if (!slot->original.x || slot->seed != start.seed) {
        sample_free(&slot->original);
        slot->original = sample_of(fuzzer->data, fuzzer->plan->seeds[start.seed]);
    }
    sample_free(&slot->test);
    slot->test = sample_copy(fuzzer->data, start.sample ? start.sample : &slot->original);
    slot->seed = start.seed;
    slot->active = true;
}

void slot_project(const Fuzzer *fuzzer, Slot *slot, double radius) {
    const Dataset *data = fuzzer->data;
    ValueRange range = fuzzer->plan->domain->range;
    const float *seed = slot->original.x;
    float *x = slot->test.x;
    size_t size = data->steps * data->features;
    // The range may have come from a spread of the data, so a seed's own value is always allowed.
    for (size_t row = 0; row < size; row += data->features)
        for (size_t feature = 0, k = row; feature < data->features; feature++, k++)
            x[k] = CLAMP(x[k], MIN(range.low[feature], seed[k]), MAX(range.high[feature], seed[k]));
    // Rounding to float can undo a small pull, so each is firmer than the last.
    double distance, spare = 1e-6;
    while ((distance = sample_distance(data, &slot->original, &slot->test)) > radius * INSIDE) {
        double pull = isfinite(distance) ? radius * INSIDE / distance * MAX(1 - spare, 0) : 0;
        for (size_t k = 0; k < size; k++)
            x[k] = pull > 0 ? (float)(seed[k] + ((double)x[k] - seed[k]) * pull) : seed[k];
        spare *= 8;
    }
}

// `gradient` is left out: the guides that use operators see the model only through its tests.
static const InputOperator *random_operator(const Dataset *data, Random *random) {
    const InputOperator *chosen = NULL, *each;
    for (size_t k = 0, seen = 0; (each = operator_at(data, k)); k++)
        if (!string_equal(each->name, "gradient") && random_below(random, ++seen) == 0)
            chosen = each;
    return chosen;
}

bool slot_perturb(const Fuzzer *fuzzer, Slot *slot) {
    const Dataset *data = fuzzer->data;
    double radius = fuzzer->plan->oracle.radius;
    Sample parent = slot->test;
    for (int try = 0; try < MUTATION_TRIES; try++) {
        const InputOperator *chosen = random_operator(data, &slot->random);
        double strength = chosen->usual * exp2(random_between(&slot->random, -2, 1));
        slot->test = sample_copy(data, &parent);
        bool changed = chosen->apply(
            fuzzer->plan->domain, (Strength){CLAMP(strength, chosen->least, chosen->most), WHOLE_RANGE, &slot->random},
            &slot->test);
        if (changed && data->kind < DATA_IDS)
            slot_project(fuzzer, slot, radius);
        if (changed && !same_input(data, &parent, &slot->test) && !same_input(data, &slot->original, &slot->test) &&
            sample_distance(data, &slot->original, &slot->test) <= radius) {
            sample_free(&parent);
            return true;
        }
        sample_free(&slot->test);
    }
    slot->test = parent;
    return false;
}
