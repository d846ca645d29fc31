// The `gradient` operator: the fast gradient sign method (Goodfellow, Shlens and Szegedy 2015), a few times over.
#include "methods/generate/value_block.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/engine/backward.h"

enum { MOST_STEPS = 5 };

// The first class that has the highest score, `except` aside.
static size_t best_class(const float *scores, size_t width, size_t except) {
    size_t best = except == 0;
    for (size_t k = 0; k < width; k++)
        if (k != except && scores[k] > scores[best])
            best = k;
    return best;
}

// What climbs is the runner-up's lead over the class that each row began with, or every value in one direction.
static void set_output_gradient(const Task *task, const Run *run, Backward *backward, const float *answer,
                                float direction) {
    size_t index = task->kind == TASK_CLASSIFY ? logits_index(run->model) : run->model->layer_count;
    const Activations *activations = &run->activations[index];
    size_t rows = MIN(activations->shape.steps, run_output_activations(run)->shape.steps);
    for (size_t row = 0; row < rows; row++) {
        size_t step = activations->shape.steps - 1 - row;
        float *seed = backward_gradient(backward, index, step, 0);
        if (task->kind == TASK_REGRESS) {
            for (size_t column = 0; column < activations->shape.width; column++)
                seed[column] = direction;
            continue;
        }
        size_t class = task_class(task, answer + run_output_size(run) - (row + 1) * task->width);
        if (task->width == 1) {
            seed[0] = class ? -1 : 1;
        } else {
            seed[class] = -1;
            seed[best_class(activations_row(activations, step, 0), task->width, class)] = 1;
        }
    }
}

static void step_by_sign(const ValueBlock *block, const Activations *d_inputs) {
    for (size_t row = 0; row < block->rows; row++) {
        const float *gradient = activations_row(d_inputs, block->steps[row], 0);
        for (size_t column = 0; column < block->columns; column++)
            block->to[row * block->columns + column] += (float)(((gradient[column] > 0) - (gradient[column] < 0)) *
                                                                block->strength * value_block_extent(block, column));
    }
}

void draw_gradient(const ValueBlock *block) {
    const Domain *domain = block->domain;
    Error error;
    Run *run = run_new(domain->engine, 1, domain->data->steps, KEEP_ALL, &error);
    Backward *backward = run ? backward_new(run, &error) : NULL;
    if (!backward) {
        run_free(run);
        return;
    }
    float *x = duplicate(block->sample->x, domain->data->steps * block->columns, sizeof(float));
    float *answer = NEW(float, run_output_size(run)), direction = (float)value_block_sign(block);
    run_set_state(run, 0, block->sample->state);
    size_t steps = 1 + random_below(block->random, MOST_STEPS);
    for (size_t step = 0; step < steps; step++) {
        run_set_input(run, 0, x);
        run_forward(run);
        if (step == 0)
            run_output(run, 0, answer);
        backward_begin(backward);
        set_output_gradient(domain->task, run, backward, answer, direction);
        backward_run(backward, true, NULL);
        step_by_sign(block, backward_activations(backward, 0));
        value_block_store(block, x);
        // The next step starts from the clipped values.
        for (size_t k = 0; k < block->rows * block->columns; k++)
            block->to[k] = x[block->steps[k / block->columns] * block->columns + k % block->columns];
    }
    free(x);
    free(answer);
    backward_free(backward);
    run_free(run);
}
