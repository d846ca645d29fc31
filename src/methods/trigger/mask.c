// Neural Cleanse: Adam on the cross-entropy plus a penalty on the mask's sum, which grows while the trigger works.
#include "methods/trigger/search.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/engine/backward.h"

#include <math.h>
#include <string.h>

enum { UPDATES = 200, CHECK_INPUTS = 96, MOST_WIDENINGS = 8 };
static const float RATE = 0.4F, MEAN_DECAY = 0.5F, SQUARE_DECAY = 0.9F, FIRST_MASK = -2, MOST_LOGIT = 7;
static const double FIRST_PENALTY = 0.01, PENALTY_GROWTH = 1.1, LEAST_PENALTY = 1e-5;
// Above TRIGGER_SUCCESS, so that it still holds on other inputs.
static const double AIM = 0.96, WIDENING = 1.25;
// Less of a mask than this is what Adam has not yet taken away.
static const float FAINT_MASK = 0.01F;

// The mask's values and then the pattern's, each through a sigmoid.
typedef struct {
    size_t size;
    float *logits, *gradient, *mean, *square;
} Unknowns;

static float sigmoid(float logit) {
    return 1 / (1 + expf(-logit));
}

void apply_mask(const Trigger *trigger, const Dataset *data, size_t position, float *x) {
    for (size_t step = 0; step < data->steps; step++)
        for (size_t k = step * data->features,
                    end = dataset_step_is_real(data, position, step) ? k + data->features : k;
             k < end; k++)
            x[k] += trigger->mask[k] * (trigger->pattern[k] - x[k]);
}

static void set_trigger(TriggerSearch *search, const float *logits, size_t size) {
    Trigger *trigger = search->trigger;
    trigger->size = 0;
    for (size_t k = 0; k < size; k++) {
        float low = search->range.low[k % search->data->features],
              high = search->range.high[k % search->data->features];
        trigger->size += trigger->mask[k] = sigmoid(logits[k]);
        trigger->pattern[k] = low + (high - low) * sigmoid(logits[size + k]);
    }
}

// Starts the backward pass from the cross-entropy of the last real row.
static void set_loss_gradient(TriggerSearch *search, Backward *backward, size_t input) {
    const Task *task = search->task;
    const Run *run = search->run;
    size_t index = logits_index(run->model), rows = run_output_activations(run)->shape.steps, row = rows - 1;
    while (row && run_row_is_padding(run, row, input))
        row--;
    float *p = NEW(float, task->classes),
          *gradient = backward_gradient(backward, index, run->activations[index].shape.steps - rows + row, input);
    task_probabilities(task, search->output + row * task->width, p);
    p[search->trigger->class] -= 1;
    // One sigmoid has only the column of class 1.
    for (size_t column = 0; column < task->width; column++)
        gradient[column] = p[task->classes - task->width + column] / (float)run->count;
    free(p);
}

static void add_input_gradient(TriggerSearch *search, const Activations *gradients, size_t input, size_t position,
                               Unknowns *unknowns) {
    const Dataset *data = search->data;
    dataset_read(data, position, search->x);
    for (size_t step = 0; step < data->steps; step++) {
        const float *row = activations_row(gradients, step, input);
        for (size_t feature = 0, count = dataset_step_is_real(data, position, step) ? data->features : 0;
             feature < count; feature++) {
            size_t k = step * data->features + feature;
            if (!isfinite(row[feature] * search->x[k]))
                continue;
            unknowns->gradient[k] += row[feature] * (search->trigger->pattern[k] - search->x[k]);
            unknowns->gradient[unknowns->size + k] +=
                row[feature] * search->trigger->mask[k] * (search->range.high[feature] - search->range.low[feature]);
        }
    }
}

// On a random block. Returns the share of it that the trigger fools.
static double measure_gradient(TriggerSearch *search, Backward *backward, Unknowns *unknowns) {
    Run *run = search->run;
    size_t *positions = NEW(size_t, run->capacity), count = 0;
    run_begin(run, run->capacity);
    for (size_t k = 0; k < run->count; k++) {
        positions[k] = search->fit.positions[random_below(&search->random, search->fit.count)];
        dataset_read(search->data, positions[k], search->x);
        apply_mask(search->trigger, search->data, positions[k], search->x);
        run_set_input(run, k, search->x);
        run_start_as(run, k, search->data, positions[k]);
    }
    run_forward(run);
    backward_begin(backward);
    for (size_t k = 0; k < run->count; k++) {
        bool fooled;
        class_probability(search, k, &fooled);
        count += fooled;
        set_loss_gradient(search, backward, k);
    }
    backward_run(backward, true, NULL);
    memset(unknowns->gradient, 0, 2 * unknowns->size * sizeof(float));
    for (size_t k = 0; k < run->count; k++)
        add_input_gradient(search, backward_activations(backward, 0), k, positions[k], unknowns);
    free(positions);
    return (double)count / (double)run->count;
}

static void adam_update(Unknowns *unknowns, size_t update, double penalty) {
    float mean_scale = 1 - powf(MEAN_DECAY, (float)update + 1),
          square_scale = 1 - powf(SQUARE_DECAY, (float)update + 1),
          rate = RATE * fminf(1, 3 * (1 - (float)update / UPDATES));
    for (size_t k = 0; k < 2 * unknowns->size; k++) {
        float value = sigmoid(unknowns->logits[k]),
              gradient = (unknowns->gradient[k] + (k < unknowns->size ? (float)penalty : 0)) * value * (1 - value);
        unknowns->mean[k] += (1 - MEAN_DECAY) * (gradient - unknowns->mean[k]);
        unknowns->square[k] += (1 - SQUARE_DECAY) * (gradient * gradient - unknowns->square[k]);
        float logit = unknowns->logits[k] -
                      rate * unknowns->mean[k] / mean_scale / (sqrtf(unknowns->square[k] / square_scale) + 1e-12F);
        unknowns->logits[k] = CLAMP(logit, -MOST_LOGIT, MOST_LOGIT);
    }
}

// The search ends near the edge of working, on one side or the other. This takes it to the side that works.
static void widen_mask(TriggerSearch *search, size_t size) {
    Trigger *trigger = search->trigger;
    Positions check = {search->fit.positions, MIN(search->fit.count, CHECK_INPUTS)};
    float *best = NEW(float, size);
    double most = -1;
    for (size_t k = 0; k < size; k++)
        trigger->mask[k] = trigger->mask[k] < FAINT_MASK ? 0 : trigger->mask[k];
    for (size_t round = 0; round < MOST_WIDENINGS && most < AIM; round++) {
        double success = trigger_success(search, trigger, check);
        if (success < most)
            break;
        if (success > most)
            memcpy(best, trigger->mask, size * sizeof(float));
        most = success;
        for (size_t k = 0; k < size; k++)
            trigger->mask[k] = fminf(trigger->mask[k] * (float)WIDENING, 1);
    }
    trigger->size = 0;
    for (size_t k = 0; k < size; k++)
        trigger->size += trigger->mask[k] = best[k];
    free(best);
}

bool search_mask(TriggerSearch *search, Error *error) {
    Backward *backward = backward_new(search->run, error);
    if (!backward)
        return false;
    size_t size = search->data->steps * search->data->features;
    float *memory = NEW(float, 8 * size);
    Unknowns unknowns = {size, memory, memory + 2 * size, memory + 4 * size, memory + 6 * size};
    for (size_t k = 0; k < size; k++)
        unknowns.logits[k] = FIRST_MASK;
    double penalty = FIRST_PENALTY, success = 0;
    for (size_t update = 0; update < UPDATES && !progress_cancelled(search->progress); update++) {
        set_trigger(search, unknowns.logits, size);
        success += (measure_gradient(search, backward, &unknowns) - success) / 3;
        bool works = success >= (update < UPDATES / 2 ? TRIGGER_SUCCESS : AIM);
        penalty = fmax(works ? penalty * PENALTY_GROWTH : penalty / PENALTY_GROWTH, LEAST_PENALTY);
        adam_update(&unknowns, update, penalty);
        progress_advance(search->progress, (update + 1) * SEARCH_PARTS / UPDATES - update * SEARCH_PARTS / UPDATES);
    }
    set_trigger(search, unknowns.logits, size);
    widen_mask(search, size);
    free(memory);
    backward_free(backward);
    return true;
}
