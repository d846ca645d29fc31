// The one pass of the model that all methods share.
#include "methods/select/rankers.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

typedef struct {
    ModelOutputs *model_outputs;
    const Pool *pool;
    const Dataset *data;
    unsigned needs;
    Ranking *rankings;
    size_t ranking_count;
} SharedPass;

bool batch_pass_complete(const BatchPass *pass, Workers workers, Error *error) {
    size_t done;
    return batch_pass_run(pass, workers, &done, error) &&
           (done == pass->inputs.count || FAIL(error, "cancelled after %zu of %zu inputs", done, pass->inputs.count));
}

Range real_rnn_steps(const Run *run, size_t rnn, size_t input, const Dataset *data, size_t position) {
    const Activations *activations = run_rnn_input(run, rnn);
    Range real = run_rnn_real(run, rnn, dataset_real_steps(data, position));
    while (real.begin < real.end && activations_masked(activations, real.begin, input))
        real.begin++;
    while (real.begin < real.end && activations_masked(activations, real.end - 1, input))
        real.end--;
    return real;
}

// Fills `p` with the read-out's probabilities at the real steps, and returns how many there are. An input that is all
// padding has the model's answer as its one step.
static size_t read_steps(const SharedPass *shared, const Run *run, size_t input, size_t position, float *readout,
                         float *p) {
    const Task *task = shared->pool->task;
    size_t rnn = model_default_rnn(run->model), steps = run_readout_steps(run), count = 0;
    const Direction *direction = rnn_direction(run->model, rnn);
    // Under a mask, the read-out has put its rows in line with the steps.
    bool flipped = direction->reads_backwards != direction->writes_backwards && !run_rnn_input(run, rnn)->mask;
    Range real = real_rnn_steps(run, rnn, input, shared->data, position);
    run_readout(run, input, readout);
    for (size_t row = 0; row < steps; row++) {
        size_t step = flipped ? steps - 1 - row : row;
        if (step >= real.begin && step < real.end && !activations_masked(run_rnn_input(run, rnn), step, input))
            task_probabilities(task, readout + row * task->width, p + count++ * task->classes);
    }
    if (!count)
        task_probabilities(task, readout + (steps - 1) * task->width, p);
    return MAX(count, 1);
}

static void keep_answer(const SharedPass *shared, const Run *run, size_t input, size_t position) {
    ModelOutputs *model_outputs = shared->model_outputs;
    const Task *task = shared->pool->task;
    size_t rnn = shared->pool->rnn;
    float *output = model_outputs->outputs.values + position * run_output_size(run);
    run_output(run, input, output);
    if (model_outputs->predicted) {
        const float *last = output + run_output_size(run) - task->width;
        task_probabilities(task, last, model_outputs->probabilities + position * task->classes);
        model_outputs->predicted[position] = task_class(task, last);
    }
    if (model_outputs->last_h) {
        // A model that answers at each step has given its answer before any padding behind.
        size_t end = task->answers_each_step ? dataset_real_steps(shared->data, position).end : 0;
        end = end && !run->model->is_chain ? run_rnn_real(run, rnn, (Range){0, end}).end : end;
        size_t step = rnn_direction(run->model, rnn)->reads_backwards ? 0 : (end ? end : run_rnn_steps(run, rnn)) - 1;
        memcpy(model_outputs->last_h + position * model_outputs->units, run_signal(run, rnn, SIGNAL_H, step, input),
               model_outputs->units * sizeof(float));
    }
}

static void visit_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const SharedPass *shared = context;
    const Pool *pool = shared->pool;
    size_t steps = shared->needs & RANK_READS_STEPS ? run_readout_steps(run) : 0;
    float *readout = NEW(float, steps * pool->task->width), *p = NEW(float, steps * pool->task->classes);
    for (size_t input = 0; input < run->count; input++) {
        size_t position = first + input;
        keep_answer(shared, run, input, position);
        PoolInput seen = {run, input, real_rnn_steps(run, pool->rnn, input, shared->data, position), p};
        seen.steps = steps ? read_steps(shared, run, input, position, readout, p) : 0;
        for (size_t k = 0; k < shared->ranking_count; k++)
            if (shared->rankings[k].trace_summaries)
                shared->rankings[k].trace_summaries[position] =
                    shared->rankings[k].ranker->summarise_trace(pool, &seen);
    }
    free(readout);
    free(p);
}

bool model_outputs_measure(ModelOutputs *model_outputs, const Pool *pool, const Dataset *data, unsigned needs,
                           Ranking *rankings, size_t count, Error *error) {
    const Model *model = engine_model(pool->engine);
    Shape shapes[MAX_LAYERS + 1];
    if (!model_shapes(model, data->steps, shapes, error))
        return false;
    Shape shape = shapes[model->layer_count];
    *model_outputs = (ModelOutputs){data->count, {data->count, shape}, .units = rnn_layer(model, pool->rnn)->units};
    if (!outputs_fit(model, size_product(data->count, shape.steps), error) ||
        !(model_outputs->outputs.values =
              allocate_checked(data->count, shape.steps * shape.width * sizeof(float), error)))
        return false;
    if (pool->task->kind == TASK_CLASSIFY) {
        model_outputs->probabilities = NEW(float, data->count * pool->task->classes);
        model_outputs->predicted = NEW(size_t, data->count);
    }
    if (needs & RANK_READS_LAST_H &&
        !(model_outputs->last_h = allocate_checked(data->count, model_outputs->units * sizeof(float), error)))
        return false;
    SharedPass shared = {model_outputs, pool, data, needs, rankings, count};
    Keep keep = needs & (RANK_READS_LAST_H | RANK_READS_TRACE) ? KEEP_RNN(pool->rnn) : KEEP_NONE;
    keep = needs & RANK_READS_STEPS ? keep_for_readout(model, keep) : keep;
    const char *stage = data == pool->data ? "reading the pool" : "reading the reference";
    return batch_pass_complete(&(BatchPass){pool->engine, inputs_of_dataset(data), keep, visit_block, &shared, stage},
                               pool->workers, error);
}

void model_outputs_free(ModelOutputs *model_outputs) {
    predictions_free(&model_outputs->outputs);
    free(model_outputs->probabilities);
    free(model_outputs->predicted);
    free(model_outputs->last_h);
    *model_outputs = (ModelOutputs){0};
}
