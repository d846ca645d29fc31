// Copies values from one run into the other, many patches to a block.
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/pair.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

// The first block goes in parts, so that there is soon something to show.
enum { BLOCK = 24, FIRST_PARTS = 4, BLOCK_BYTES = 64 << 20, FEWEST_STEPS = 16 };
// Multiply-adds for patching each step: some ten seconds.
static const double STEP_WORK = 4e11;

struct PatchPlan {
    const Engine *engine;
    Oracle oracle;
    size_t rnn, input_steps, steps, units;
    float *x, *a_output, *b_output;
    float *state;            // that `b` starts in; NULL for zeros
    float *sources[SIGNALS]; // [steps of b][units]: what `a` had there, or NaN at a gap
    Patches found;
    Effect *together;     // [units]: of the best so many units
    pthread_mutex_t lock; // over both
};

const char *patch_name(Signal signal) {
    return signal == SIGNALS ? "state" : signal_info(signal)->name;
}

PatchPlan *patch_plan(const Trace *a, const Trace *b, const Pair *pair, const Oracle *oracle) {
    const Layer *layer = rnn_layer(b->model, pair->rnn);
    PatchPlan *plan = NEW(PatchPlan, 1);
    *plan = (PatchPlan){b->run->engine,
                        *oracle,
                        pair->rnn,
                        b->steps,
                        trace_rnn_steps(b, pair->rnn),
                        layer->units,
                        duplicate(b->x, b->steps * b->features, sizeof(float)),
                        NEW(float, run_output_size(a->run) + run_output_size(b->run)),
                        NEW(float, run_output_size(b->run))};
    plan->state = b->state ? duplicate(b->state, model_state_size(b->model), sizeof(float)) : NULL;
    pthread_mutex_init(&plan->lock, NULL);
    run_output(a->run, 0, plan->a_output);
    run_output(b->run, 0, plan->b_output);
    for (Signal signal = 0; signal < SIGNALS; signal++) {
        if (!layer_has_signal(layer, signal))
            continue;
        float *source = plan->sources[signal] = NEW(float, plan->steps * plan->units);
        for (size_t k = 0; k < plan->steps * plan->units; k++)
            source[k] = NAN;
        // Across a gap in `a`, its state still stands, but it has no gates to give.
        for (const Column *column = pair->columns; column < pair->columns + pair->count; column++)
            if (column->b != NOT_FOUND && (column->a != NOT_FOUND || signal >= SIGNAL_C))
                memcpy(source + column->b * plan->units, run_signal(a->run, pair->rnn, signal, column->a_at, 0),
                       plan->units * sizeof(float));
    }
    return plan;
}

void patch_plan_free(PatchPlan *plan) {
    if (!plan)
        return;
    for (Signal signal = 0; signal < SIGNALS; signal++)
        free(plan->sources[signal]);
    patches_free(&plan->found);
    free(plan->together);
    pthread_mutex_destroy(&plan->lock);
    free(plan->x);
    free(plan->state);
    free(plan->a_output);
    free(plan->b_output);
    free(plan);
}

typedef struct {
    Signal signal;
    size_t step;
    const size_t *units; // NULL for all
    size_t unit_count;
    Effect *effect;
} Patch;

typedef struct {
    PatchPlan *plan;
    Patch *trials;
    size_t count, block;
    Progress *progress;
    Run **runs;
} PatchWork;

static void add_changes(const PatchPlan *plan, const Patch *patch, size_t input, Intervention **changes,
                        size_t *count) {
    for (Signal signal = 0; signal < SIGNALS; signal++) {
        if (!plan->sources[signal] || (patch->signal == SIGNALS ? signal < SIGNAL_C : signal != patch->signal))
            continue;
        for (size_t k = 0; k < (patch->units ? patch->unit_count : 1); k++)
            APPEND(*changes, *count,
                   (Intervention){plan->rnn, signal, patch->step, patch->units ? patch->units[k] : EVERY, input,
                                  .values = plan->sources[signal]});
    }
}

static size_t block_start(const PatchWork *trials, size_t item) {
    size_t start = item < FIRST_PARTS ? item * trials->block / FIRST_PARTS : (item - FIRST_PARTS + 1) * trials->block;
    return MIN(start, trials->count);
}

static void try_block(void *context, size_t item, size_t worker) {
    const PatchWork *trials = context;
    PatchPlan *plan = trials->plan;
    size_t start = block_start(trials, item), count = block_start(trials, item + 1) - start;
    if (!count)
        return;
    const Patch *first = trials->trials + start;
    Run *run = trials->runs[worker];
    Intervention *changes = NULL;
    run_begin(run, count);
    run->intervention_count = 0;
    for (size_t input = 0; input < run->count; input++) {
        run_set_input(run, input, plan->x);
        run_set_state(run, input, plan->state);
        add_changes(plan, &first[input], input, &changes, &run->intervention_count);
    }
    run->interventions = changes;
    run->cancelled = trials->progress ? &trials->progress->cancelled : NULL;
    run_forward(run);
    free(changes);
    if (run_cancelled(run))
        return;
    float *output = NEW(float, run_output_size(run));
    pthread_mutex_lock(&plan->lock);
    for (size_t input = 0; input < run->count; input++) {
        run_output(run, input, output);
        float share = (float)share_restored(plan->oracle.task, plan->a_output, plan->b_output, output);
        *first[input].effect =
            (Effect){share, isfinite(share) && !oracle_differs(&plan->oracle, plan->a_output, output)};
    }
    plan->found.tried += count;
    pthread_mutex_unlock(&plan->lock);
    free(output);
    progress_advance(trials->progress, run->count);
}

// Runs the trials, and empties the list.
static bool run_patches(PatchWork *trials, Workers workers, Error *error) {
    PatchPlan *plan = trials->plan;
    trials->block =
        CLAMP(BLOCK_BYTES / run_bytes_per_input(engine_model(plan->engine), plan->input_steps, KEEP_NONE), 1, BLOCK);
    trials->progress = workers.progress;
    workers.threads = CLAMP(workers.threads, 1, MAX(divide_up(trials->count, trials->block), 1));
    trials->runs = NEW(Run *, workers.threads);
    bool ok = true;
    for (size_t w = 0; ok && w < workers.threads; w++)
        ok = (trials->runs[w] = run_new(plan->engine, trials->block, plan->input_steps, KEEP_NONE, error));
    if (ok)
        parallel_for(workers, divide_up(trials->count, trials->block) + FIRST_PARTS - 1, try_block, trials);
    for (size_t w = 0; w < workers.threads; w++)
        run_free(trials->runs[w]);
    free(trials->runs);
    free(trials->trials);
    *trials = (PatchWork){plan};
    return ok;
}

static Effect *untried(size_t count) {
    Effect *effects = NEW(Effect, count);
    for (size_t k = 0; k < count; k++)
        effects[k].share = NAN;
    return effects;
}

static void plan_steps(PatchWork *trials, Patches *patches) {
    const PatchPlan *plan = trials->plan;
    double affordable = STEP_WORK / model_work(engine_model(plan->engine), plan->input_steps) / (double)patches->kinds;
    size_t top = 1, planned = 0;
    while (top < plan->steps)
        top *= 2;
    // Counted from the end, each round halfway between the steps of the rounds before.
    for (size_t stride = top; stride > 0 && (planned < FEWEST_STEPS || 2.0 * (double)planned <= affordable);
         stride /= 2) {
        for (size_t back = stride == top ? 0 : stride; back < plan->steps; back += 2 * stride, planned++) {
            size_t step = plan->steps - 1 - back;
            for (size_t kind = 0; !isnan(plan->sources[SIGNAL_H][step * plan->units]) && kind < patches->kinds; kind++)
                APPEND(trials->trials, trials->count,
                       (Patch){patches->signals[kind], step, .effect = &patches->by_step[kind * plan->steps + step]});
        }
    }
}

static void order_units(const Patches *patches, size_t *order) {
    double *shares = NEW(double, patches->units);
    for (size_t unit = 0; unit < patches->units; unit++)
        shares[unit] = patches->by_unit[unit].share;
    order_descending(shares, patches->units, order);
    free(shares);
}

// The best 1, 2, 3 … units go together, in steps that grow by a quarter.
static size_t next_group(size_t count) {
    return count + 1 + count / 8 * 2;
}

static bool find_units_needed(PatchWork *trials, Patches *patches, Workers workers, Error *error) {
    size_t *order = NEW(size_t, patches->units);
    order_units(patches, order);
    for (size_t count = 1; count < patches->units; count = next_group(count))
        APPEND(trials->trials, trials->count, (Patch){SIGNALS, EVERY, order, count, &trials->plan->together[count]});
    bool ok = run_patches(trials, workers, error);
    free(order);
    return ok;
}

// Coarse to fine: each signal at every step, then single steps, then single units. `units` holds 0, 1, 2 …
static void plan_patches(PatchWork *trials, Patches *patches, const size_t *units) {
    const PatchPlan *plan = trials->plan;
    *patches = (Patches){1,
                         plan->steps,
                         plan->units,
                         {SIGNALS},
                         untried(MOST_PATCH_KINDS * plan->steps),
                         .by_unit = untried(plan->units)};
    Quantity quantities[MAX_QUANTITIES];
    for (size_t k = 0, count = layer_quantities(rnn_layer(engine_model(plan->engine), plan->rnn), quantities);
         k < count; k++)
        if (quantities[k].signal < SIGNAL_C)
            patches->signals[patches->kinds++] = quantities[k].signal;
    for (size_t kind = 0; kind < patches->kinds; kind++) {
        patches->by_kind[kind].share = NAN;
        APPEND(trials->trials, trials->count,
               (Patch){patches->signals[kind], EVERY, .effect = &patches->by_kind[kind]});
    }
    plan_steps(trials, patches);
    for (size_t unit = 0; unit < plan->units; unit++)
        APPEND(trials->trials, trials->count, (Patch){SIGNALS, EVERY, &units[unit], 1, &patches->by_unit[unit]});
    patches->planned = trials->count;
    for (size_t count = 1; count < patches->units; count = next_group(count))
        patches->planned++;
}

bool patches_measure(PatchPlan *plan, Workers workers, Error *error) {
    PatchWork trials = {plan};
    size_t *units = NEW(size_t, plan->units);
    for (size_t unit = 0; unit < plan->units; unit++)
        units[unit] = unit;
    pthread_mutex_lock(&plan->lock);
    plan->together = untried(plan->units);
    plan_patches(&trials, &plan->found, units);
    pthread_mutex_unlock(&plan->lock);
    progress_begin(workers.progress, "patching", plan->found.planned);
    bool ok = run_patches(&trials, workers, error) &&
              (progress_cancelled(workers.progress) || find_units_needed(&trials, &plan->found, workers, error));
    free(units);
    return ok;
}

Patches patches_so_far(PatchPlan *plan) {
    pthread_mutex_lock(&plan->lock);
    Patches patches = plan->found;
    if (patches.kinds) {
        patches.by_step = duplicate(patches.by_step, patches.kinds * patches.steps, sizeof(Effect));
        patches.by_unit = duplicate(patches.by_unit, patches.units, sizeof(Effect));
        patches.unit_order = NEW(size_t, patches.units);
        order_units(&patches, patches.unit_order);
    }
    for (size_t count = patches.tried == patches.planned ? patches.units : 0; count > 0; count--)
        if ((count == patches.units ? patches.by_kind[0] : plan->together[count]).restores)
            patches.units_needed = count;
    pthread_mutex_unlock(&plan->lock);
    return patches;
}

size_t restoring_units(const Patches *patches) {
    size_t count = 0;
    for (size_t unit = 0; unit < patches->units; unit++)
        count += patches->by_unit[unit].restores;
    return count;
}

void patches_free(Patches *patches) {
    free(patches->by_step);
    free(patches->by_unit);
    free(patches->unit_order);
    *patches = (Patches){0};
}
