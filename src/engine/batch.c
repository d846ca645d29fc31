#include "rnnscope/engine/batch.h"

#include "rnnscope/base/memory.h"

// Whole tiles of the kernel, whose states fit the first-level cache beside a panel of weights.
enum { BLOCK_INPUTS = 48, TILE_INPUTS = 6, BYTES_FOR_BLOCKS = 96 << 20 };

static void read_dataset(const Inputs *inputs, size_t index, float *x) {
    dataset_read(inputs->source, index * inputs->stride, x);
}

Inputs inputs_of_dataset(const Dataset *data) {
    return inputs_spread(data, 1);
}

Inputs inputs_spread(const Dataset *data, size_t stride) {
    return (Inputs){divide_up(data->count, stride), data->steps, data->features, read_dataset, data, stride};
}

static void read_floats(const Inputs *inputs, size_t index, float *x) {
    size_t size = inputs->steps * inputs->features;
    const float *from = (const float *)inputs->source + index * size;
    for (size_t k = 0; k < size; k++)
        x[k] = from[k];
}

Inputs inputs_of_floats(const float *x, size_t count, size_t steps, size_t features) {
    return (Inputs){count, steps, features, read_floats, x};
}

typedef struct {
    const BatchPass *sweep;
    Progress *progress;
    size_t block;
    Run **runs; // one for each worker
    float **inputs;
} Sweeping;

static void run_block(void *context, size_t item, size_t worker) {
    const Sweeping *sweeping = context;
    const BatchPass *sweep = sweeping->sweep;
    Run *run = sweeping->runs[worker];
    size_t first = item * sweeping->block;
    run_begin(run, MIN(sweeping->block, sweep->inputs.count - first));
    for (size_t input = 0; input < run->count; input++) {
        sweep->inputs.read(&sweep->inputs, first + input, sweeping->inputs[worker]);
        run_set_input(run, input, sweeping->inputs[worker]);
    }
    run_forward(run);
    size_t count = run->count;
    sweep->visit(sweep->context, run, first, worker);
    progress_advance(sweep->stage ? sweeping->progress : NULL, count);
}

bool batch_pass_run(const BatchPass *sweep, Workers workers, size_t *done, Error *error) {
    const Inputs *inputs = &sweep->inputs;
    const Model *model = engine_model(sweep->engine);
    size_t bytes = sweep->lean ? run_lean_bytes_per_input(model, inputs->steps)
                               : run_bytes_per_input(model, inputs->steps, sweep->keep);
    size_t affordable = MAX(BYTES_FOR_BLOCKS / bytes, 2);
    workers.threads = CLAMP(workers.threads, 1, affordable);
    size_t block = MIN(MIN(affordable, inputs->count + workers.threads - 1) / workers.threads, BLOCK_INPUTS);
    block = block > TILE_INPUTS ? block - block % TILE_INPUTS : MAX(block, 1);
    size_t blocks = divide_up(inputs->count, block);
    workers.threads = MIN(workers.threads, blocks);

    Sweeping sweeping = {sweep, workers.progress, block, NEW(Run *, workers.threads), NEW(float *, workers.threads)};
    bool ok = true;
    for (size_t w = 0; ok && w < workers.threads; w++) {
        ok = (sweeping.runs[w] = sweep->lean ? run_new_lean(sweep->engine, block, inputs->steps, error)
                                             : run_new(sweep->engine, block, inputs->steps, sweep->keep, error));
        sweeping.inputs[w] = NEW(float, ok ? inputs->steps * inputs->features : 0);
    }
    progress_begin(sweep->stage ? workers.progress : NULL, sweep->stage, inputs->count);
    size_t finished = ok ? parallel_for(workers, blocks, run_block, &sweeping) : 0;
    *done = MIN(finished * block, inputs->count);
    for (size_t w = 0; w < workers.threads; w++) {
        run_free(sweeping.runs[w]);
        free(sweeping.inputs[w]);
    }
    free(sweeping.runs);
    free(sweeping.inputs);
    return ok;
}

static void keep_outputs(void *context, Run *run, size_t first, size_t worker) {
    (void)worker;
    Predictions *predictions = context;
    for (size_t input = 0; input < run->count; input++)
        run_output(run, input, predictions->values + (first + input) * run_output_size(run));
}

bool predict(const Engine *engine, Inputs inputs, Workers workers, Predictions *predictions, Error *error) {
    const Model *model = engine_model(engine);
    Shape shapes[MAX_LAYERS + 1];
    *predictions = (Predictions){0};
    if (!model_shapes(model, inputs.steps, shapes, error))
        return false;
    Shape shape = predictions->shape = shapes[model->layer_count];
    predictions->values = allocate_checked(inputs.count, shape.steps * shape.width * sizeof(float), error);
    BatchPass sweep = {engine, inputs, KEEP_NONE, keep_outputs, predictions, "predicting", .lean = true};
    if (predictions->values && batch_pass_run(&sweep, workers, &predictions->count, error))
        return true;
    predictions_free(predictions);
    return false;
}

void predictions_free(Predictions *predictions) {
    free(predictions->values);
    *predictions = (Predictions){0};
}
