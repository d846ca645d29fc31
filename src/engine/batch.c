#include "rnnscope/engine/batch.h"

#include "rnnscope/base/memory.h"

// Whole tiles of the kernel, whose states fit the first-level cache beside a panel of weights.
enum { BLOCK_INPUTS = 48, TILE_INPUTS = 6, BYTES_FOR_BLOCKS = 96 << 20 };

static void read_dataset(const Inputs *inputs, size_t index, float *x) {
    dataset_read(inputs->source, inputs->positions ? inputs->positions[index] : index * inputs->stride, x);
}

Inputs inputs_of_dataset(const Dataset *data) {
    return inputs_spread(data, 1);
}

Inputs inputs_spread(const Dataset *data, size_t stride) {
    return (Inputs){divide_up(data->count, stride), data->steps, data->features, read_dataset, data, stride};
}

Inputs inputs_at(const Dataset *data, const size_t *positions, size_t count) {
    return (Inputs){count, data->steps, data->features, read_dataset, data, 1, positions};
}

typedef struct {
    const BatchPass *pass;
    Progress *progress;
    size_t block;
    Run **runs; // one for each worker
    float **inputs;
    size_t *dropped; // for each worker, the block that it dropped, or SIZE_MAX
} BatchWork;

static void run_block(void *context, size_t item, size_t worker) {
    const BatchWork *work = context;
    const BatchPass *pass = work->pass;
    Run *run = work->runs[worker];
    size_t first = item * work->block;
    run_begin(run, MIN(work->block, pass->inputs.count - first));
    for (size_t input = 0; input < run->count; input++) {
        pass->inputs.read(&pass->inputs, first + input, work->inputs[worker]);
        run_set_input(run, input, work->inputs[worker]);
    }
    run->cancelled = pass->stops_at_once && work->progress ? &work->progress->cancelled : NULL;
    run_forward(run);
    if (run_cancelled(run)) {
        work->dropped[worker] = item;
        return;
    }
    size_t count = run->count;
    pass->visit(pass->context, run, first, worker);
    progress_advance(pass->stage ? work->progress : NULL, count);
}

bool batch_pass_run(const BatchPass *pass, Workers workers, size_t *done, Error *error) {
    const Inputs *inputs = &pass->inputs;
    const Model *model = engine_model(pass->engine);
    size_t bytes = run_bytes_per_input(model, inputs->steps, pass->keep);
    size_t affordable = MAX(BYTES_FOR_BLOCKS / bytes, 2);
    workers.threads = CLAMP(workers.threads, 1, affordable);
    size_t block = MIN(MIN(affordable, inputs->count + workers.threads - 1) / workers.threads, BLOCK_INPUTS);
    block = block > TILE_INPUTS ? block - block % TILE_INPUTS : MAX(block, 1);
    size_t blocks = divide_up(inputs->count, block);
    workers.threads = MIN(workers.threads, blocks);

    BatchWork work = {pass,
                      workers.progress,
                      block,
                      NEW(Run *, workers.threads),
                      NEW(float *, workers.threads),
                      NEW(size_t, workers.threads)};
    bool ok = true;
    for (size_t w = 0; ok && w < workers.threads; w++) {
        ok = (work.runs[w] = run_new(pass->engine, block, inputs->steps, pass->keep, error));
        work.dropped[w] = SIZE_MAX;
        work.inputs[w] = NEW(float, ok ? inputs->steps * inputs->features : 0);
    }
    progress_begin(pass->stage ? workers.progress : NULL, pass->stage, inputs->count);
    size_t finished = ok ? parallel_for(workers, blocks, run_block, &work) : 0;
    for (size_t w = 0; w < workers.threads; w++) {
        finished = MIN(finished, work.dropped[w]);
        run_free(work.runs[w]);
        free(work.inputs[w]);
    }
    *done = MIN(finished * block, inputs->count);
    free(work.dropped);
    free(work.runs);
    free(work.inputs);
    return ok;
}

static void keep_outputs(void *context, Run *run, size_t first, UNUSED size_t worker) {
    Predictions *predictions = context;
    for (size_t input = 0; input < run->count; input++)
        run_output(run, input, predictions->values + (first + input) * run_output_size(run));
}

static void keep_raw_outputs(void *context, Run *run, size_t first, UNUSED size_t worker) {
    Predictions *predictions = context;
    for (size_t input = 0; input < run->count; input++)
        run_raw_output(run, input, predictions->values + (first + input) * run_output_size(run));
}

static bool gather(const Engine *engine, Inputs inputs, BlockVisitor keep, Workers workers, Predictions *predictions,
                   Error *error) {
    const Model *model = engine_model(engine);
    Shape shapes[MAX_LAYERS + 1];
    *predictions = (Predictions){0};
    if (!model_shapes(model, inputs.steps, shapes, error))
        return false;
    Shape shape = predictions->shape = shapes[model->layer_count];
    predictions->values = allocate_checked(inputs.count, shape.steps * shape.width * sizeof(float), error);
    BatchPass pass = {engine, inputs, KEEP_OUTPUTS, keep, predictions, "predicting"};
    if (predictions->values && batch_pass_run(&pass, workers, &predictions->count, error))
        return true;
    predictions_free(predictions);
    return false;
}

bool predict(const Engine *engine, Inputs inputs, Workers workers, Predictions *predictions, Error *error) {
    return gather(engine, inputs, keep_outputs, workers, predictions, error);
}

bool predict_raw(const Engine *engine, Inputs inputs, Workers workers, Predictions *predictions, Error *error) {
    return gather(engine, inputs, keep_raw_outputs, workers, predictions, error);
}

void predictions_free(Predictions *predictions) {
    free(predictions->values);
    *predictions = (Predictions){0};
}
