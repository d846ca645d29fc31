// The one pass of the model that all methods share.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

typedef struct {
    Readings *readings;
    const Pool *pool;
    const Dataset *data;
    unsigned needs;
    Ranking *rankings;
    size_t ranking_count;
} Taking;

bool sweep_whole(const Sweep *sweep, Workers workers, Error *error) {
    size_t done;
    return sweep_run(sweep, workers, &done, error) &&
           (done == sweep->inputs.count || FAIL(error, "cancelled after %zu of %zu inputs", done, sweep->inputs.count));
}

Range real_cell_steps(const Run *run, size_t cell, size_t input, const Dataset *data, size_t position) {
    const Sheet *sheet = run_cell_input(run, cell);
    Range real = run_cell_real(run, cell, corpus_real_steps(data, position));
    while (real.begin < real.end && sheet_masked(sheet, real.begin, input))
        real.begin++;
    while (real.begin < real.end && sheet_masked(sheet, real.end - 1, input))
        real.end--;
    return real;
}

// Fills `p` with the read-out's probabilities at the real steps, and returns how many there are. An input that is all
// padding has the model's answer as its one step.
static size_t read_steps(const Taking *taking, const Run *run, size_t input, size_t position, float *readout,
                         float *p) {
    const Task *task = taking->pool->task;
    size_t cell = model_default_cell(run->model), steps = run_readout_steps(run), count = 0;
    const Direction *direction = cell_direction(run->model, cell);
    bool flipped = direction->reads_backwards != direction->writes_backwards;
    Range real = real_cell_steps(run, cell, input, taking->data, position);
    run_readout(run, input, readout);
    for (size_t row = 0; row < steps; row++) {
        size_t step = flipped ? steps - 1 - row : row;
        if (step >= real.begin && step < real.end && !sheet_masked(run_cell_input(run, cell), step, input))
            task_probabilities(task, readout + row * task->width, p + count++ * task->classes);
    }
    if (!count)
        task_probabilities(task, readout + (steps - 1) * task->width, p);
    return MAX(count, 1);
}

static void keep_answer(const Taking *taking, const Run *run, size_t input, size_t position) {
    Readings *readings = taking->readings;
    const Task *task = taking->pool->task;
    size_t cell = taking->pool->cell;
    float *output = readings->outputs.values + position * run_output_size(run);
    run_output(run, input, output);
    if (readings->predicted) {
        const float *last = output + run_output_size(run) - task->width;
        task_probabilities(task, last, readings->probabilities + position * task->classes);
        readings->predicted[position] = task_class(task, last);
    }
    if (readings->last_h) {
        size_t step = cell_direction(run->model, cell)->reads_backwards ? 0 : run_cell_steps(run, cell) - 1;
        memcpy(readings->last_h + position * readings->units, run_signal(run, cell, SIGNAL_H, step, input),
               readings->units * sizeof(float));
    }
}

static void take_block(void *context, Run *run, size_t first, size_t worker) {
    (void)worker;
    const Taking *taking = context;
    const Pool *pool = taking->pool;
    size_t steps = taking->needs & RANK_READS_STEPS ? run_readout_steps(run) : 0;
    float *readout = NEW(float, steps * pool->task->width), *p = NEW(float, steps * pool->task->classes);
    for (size_t input = 0; input < run->count; input++) {
        size_t position = first + input;
        keep_answer(taking, run, input, position);
        Passing passing = {run, input, real_cell_steps(run, pool->cell, input, taking->data, position), p};
        passing.steps = steps ? read_steps(taking, run, input, position, readout, p) : 0;
        for (size_t k = 0; k < taking->ranking_count; k++)
            if (taking->rankings[k].digests)
                taking->rankings[k].digests[position] = taking->rankings[k].ranker->digest(pool, &passing);
    }
    free(readout);
    free(p);
}

bool readings_take(Readings *readings, const Pool *pool, const Dataset *data, unsigned needs, Ranking *rankings,
                   size_t count, Error *error) {
    const Model *model = engine_model(pool->engine);
    Shape shapes[MAX_LAYERS + 1];
    if (!model_shapes(model, data->steps, shapes, error))
        return false;
    Shape shape = shapes[model->layer_count];
    *readings = (Readings){data->count, {data->count, shape}, .units = cell_layer(model, pool->cell)->units};
    if (!(readings->outputs.values = allocate_checked(data->count, shape.steps * shape.width * sizeof(float), error)))
        return false;
    if (pool->task->kind == TASK_CLASSIFY) {
        readings->probabilities = NEW(float, data->count * pool->task->classes);
        readings->predicted = NEW(size_t, data->count);
    }
    if (needs & RANK_READS_LAST_H &&
        !(readings->last_h = allocate_checked(data->count, readings->units * sizeof(float), error)))
        return false;
    Taking taking = {readings, pool, data, needs, rankings, count};
    Keep keep = needs & (RANK_READS_LAST_H | RANK_READS_TRACE) ? KEEP_CELL(pool->cell) : KEEP_NONE;
    const char *stage = data == pool->data ? "reading the pool" : "reading the reference";
    return sweep_whole(&(Sweep){pool->engine, inputs_of_dataset(data), keep, take_block, &taking, stage}, pool->workers,
                       error);
}

void readings_free(Readings *readings) {
    predictions_free(&readings->outputs);
    free(readings->probabilities);
    free(readings->predicted);
    free(readings->last_h);
    *readings = (Readings){0};
}
