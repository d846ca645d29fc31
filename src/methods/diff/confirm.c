// Holds each suspected cause against a run of both models with it undone.
#include "methods/diff/tensors.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <string.h>

enum { WORST_INPUTS = 16, SPREAD_INPUTS = 32 };
#define ALL_CAUSES ((1U << CAUSE_KINDS) - 1)

typedef struct {
    const ModelPair *models;
    size_t *positions, count;
    Workers workers;
    const LayerPair *spared; // is left as it was, or NULL
} Trials;

// The input where the models first part, those whose outputs differ most, and a spread.
static void choose_inputs(Trials *trials, const Differences *differences) {
    size_t count = differences->count, *order = NEW(size_t, count), stride = divide_up(count, SPREAD_INPUTS);
    double *keys = NEW(double, count);
    for (size_t k = 0; k < count; k++)
        keys[k] = differences->inputs[k].difference;
    order_descending(keys, count, order);
    for (size_t rank = 0; rank < count; rank++) {
        size_t position = differences->inputs[order[rank]].position;
        if (rank < WORST_INPUTS || order[rank] % stride == 0 || position == differences->first.gap.position)
            APPEND(trials->positions, trials->count, position);
    }
    free(keys);
    free(order);
}

typedef struct {
    Causes undone;
    size_t parts_at; // the pair
    float difference;
} Trial;

static void put_back(const ModelPair *models, const LayerPair *pair, Model *copies[2]) {
    for (size_t side = 0; side < 2; side++) {
        const Tensor *weights = paired_weights(engine_model(models->engines[side]), pair, side);
        for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++)
            if (weights[kind].values)
                memcpy(paired_weights(copies[side], pair, side)[kind].values, weights[kind].values,
                       tensor_size(&weights[kind]) * sizeof(float));
    }
}

// Nothing is run if nothing was undone and `always` is false.
static bool run_trial(const Trials *trials, unsigned kinds, bool always, Trial *trial, Error *error) {
    ModelPair changed = *trials->models;
    Model *copies[2] = {model_copy(engine_model(changed.engines[0])), model_copy(engine_model(changed.engines[1]))};
    *trial = (Trial){causes_undo(copies[0], copies[1], changed.matching, kinds)};
    if (trials->spared)
        put_back(trials->models, trials->spared, copies);
    bool ok = true;
    if (always || trial->undone.count) {
        Engine *engines[2] = {engine_new(copies[0], KERNEL_BEST), engine_new(copies[1], KERNEL_BEST)};
        changed.engines[0] = engines[0];
        changed.engines[1] = engines[1];
        Dataset stream = carried_borrow(changed.data, engines[1]);
        changed.other_stream = changed.other_stream ? &stream : NULL;
        Differences differences;
        ok = differences_measure(&changed, trials->positions, trials->count, trials->workers, &differences, error);
        trial->parts_at = differences.first.pair;
        trial->difference = differences.outputs_compared ? differences.output.difference : NAN;
        differences_free(&differences);
        carried_return(&stream);
        engine_free(engines[0]);
        engine_free(engines[1]);
    }
    model_release(copies[0]);
    model_release(copies[1]);
    return ok;
}

// Nothing was confirmed about the layers from the one where the models still part.
static bool keep_confirmed_parts(Cause *cause, size_t pairs, size_t parts_at) {
    bool any = cause->kind == CAUSE_MASK;
    for (size_t pair = 0; pair < pairs; pair++) {
        cause->parts[pair] = pair < parts_at ? cause->parts[pair] : 0;
        any = any || cause->parts[pair];
    }
    return any;
}

static bool rank_rounded_layers(Trials trials, Causes *causes, Error *error) {
    const Matching *matching = trials.models->matching;
    RoundedLayer *top = causes->rounded;
    bool ok = true;
    for (size_t pair = 0; ok && pair < matching->count; pair++) {
        if (!causes->items[0].parts[pair])
            continue;
        Trial alone;
        trials.spared = &matching->pairs[pair];
        ok = run_trial(&trials, ALL_CAUSES, true, &alone, error);
        if (alone.difference > top[0].difference)
            top[1] = top[0];
        if (alone.difference > top[1].difference)
            top[alone.difference <= top[0].difference] = (RoundedLayer){pair, alone.difference};
        causes_free(&alone.undone);
    }
    return ok;
}

bool causes_find(const ModelPair *models, const Differences *differences, Workers workers, Causes *causes,
                 Error *error) {
    *causes = (Causes){0};
    if (differences->first.pair == NOT_FOUND)
        return true;
    Trials trials = {models, .workers = workers};
    choose_inputs(&trials, differences);
    Trial all;
    bool ok = run_trial(&trials, ALL_CAUSES, false, &all, error);
    for (size_t k = 0; ok && k < all.undone.count; k++) {
        Cause *cause = &all.undone.items[k];
        if (!keep_confirmed_parts(cause, models->matching->count, all.parts_at))
            continue;
        Trial without;
        ok = run_trial(&trials, ALL_CAUSES & ~(1U << cause->kind), true, &without, error);
        if (ok && without.parts_at < all.parts_at) {
            cause->without = without.difference;
            APPEND(causes->items, causes->count, *cause);
            cause->parts = NULL;
        }
        causes_free(&without.undone);
    }
    causes->tried = trials.count;
    causes->remaining = all.difference;
    causes->explain_all = causes->count && all.parts_at == NOT_FOUND;
    if (ok && causes->explain_all && causes->count == 1 && causes->items[0].kind == CAUSE_ROUNDED)
        ok = rank_rounded_layers(trials, causes, error);
    causes_free(&all.undone);
    free(trials.positions);
    return ok;
}
