#include "rnnscope/engine/batch.h"

#include "rnnscope/base/memory.h"

// Whole tiles of the kernel, whose states fit the first-level cache beside a panel of weights.
enum { BLOCK_INPUTS = 48, TILE_INPUTS = 6, BYTES_FOR_BLOCKS = 96 << 20 };
enum { MANY_CLASSES = 2000, BYTES_FOR_OUTPUTS = 200000000 };

static size_t position_of(const Inputs *inputs, size_t index) {
    return inputs->positions ? inputs->positions[index] : inputs->first + index * inputs->stride;
}

static void read_dataset(const Inputs *inputs, size_t index, float *x) {
    dataset_read(inputs->source, position_of(inputs, index), x);
}

static void start_dataset(const Inputs *inputs, size_t index, Run *run, size_t input) {
    run_start_as(run, input, inputs->source, position_of(inputs, index));
}

Inputs inputs_of_dataset(const Dataset *data) {
    return inputs_spread(data, 1);
}

Inputs inputs_spread(const Dataset *data, size_t stride) {
    return (Inputs){divide_up(data->count, stride), data->steps, data->features, read_dataset, data, stride,
                    .start = start_dataset};
}

Inputs inputs_at(const Dataset *data, const size_t *positions, size_t count) {
    return (Inputs){count, data->steps, data->features, read_dataset, data, 1, positions, start_dataset};
}

Inputs inputs_from(const Dataset *data, size_t first) {
    Inputs inputs = inputs_of_dataset(data);
    inputs.count -= first;
    inputs.first = first;
    return inputs;
}

static void read_member(const Inputs *inputs, size_t index, float *x) {
    const SampleRef *member = (const SampleRef *)inputs->source + index;
    dataset_read(member->source, member->position, x);
}

static void start_member(const Inputs *inputs, size_t index, Run *run, size_t input) {
    const SampleRef *member = (const SampleRef *)inputs->source + index;
    run_start_as(run, input, member->source, member->position);
}

Inputs inputs_of_members(const SampleRef *members, size_t count) {
    const Dataset *data = members[0].source;
    return (Inputs){count, data->steps, data->features, read_member, members, .start = start_member};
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
        if (pass->inputs.start)
            pass->inputs.start(&pass->inputs, first + input, run, input);
        else
            run_set_state(run, input, pass->inputs.state);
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

static bool run_blocks(const BatchPass *pass, Workers workers, size_t *done, Error *error) {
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

// One thread goes along the stream first, so that the workers do not each have to.
static bool run_carried(const BatchPass *pass, Workers workers, size_t *done, Error *error) {
    const Inputs *inputs = &pass->inputs;
    size_t end = 0;
    for (size_t index = 0; index < inputs->count; index++)
        end = MAX(end, position_of(inputs, index) + 1);
    size_t remaining = carried_remaining(inputs->source, end);
    if (remaining && pass->stage)
        progress_begin(workers.progress, "carrying state", remaining);
    *done = 0;
    return !carried_prepare(inputs->source, end, workers.progress, pass->stage != NULL) ||
           run_blocks(pass, workers, done, error);
}

bool batch_pass_run(const BatchPass *pass, Workers workers, size_t *done, Error *error) {
    const Dataset *data = pass->inputs.start == start_dataset ? pass->inputs.source : NULL;
    if (!data || !data->carried)
        return run_blocks(pass, workers, done, error);
    if (carried_suits(data, engine_model(pass->engine)))
        return run_carried(pass, workers, done, error);
    if (!dataset_is_stream(dataset_whole(data)))
        return FAIL(error, "%s: stores states that do not fit %s; give --state reset to start from zeros", data->path,
                    engine_model(pass->engine)->path);
    Dataset borrowed = carried_borrow(data, pass->engine);
    BatchPass own = *pass;
    own.inputs.source = &borrowed;
    bool ok = run_carried(&own, workers, done, error);
    carried_return(&borrowed);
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

bool outputs_fit(const Model *model, size_t rows, Error *error) {
    size_t width = model_output_width(model), bytes = size_product(rows, width * sizeof(float));
    bool many =
        width >= MANY_CLASSES && (model_vocabulary(model) || model_output_activation(model) == ACTIVATION_SOFTMAX);
    return !many || bytes <= BYTES_FOR_OUTPUTS ||
           FAIL(error,
                "%s: keeping its %s outputs for these inputs would take %s MB, and the limit is %d; choose fewer "
                "inputs with --range, or --reference-range",
                model->path, with_commas(width).text, with_commas(divide_up(bytes, MEGABYTES(1))).text,
                BYTES_FOR_OUTPUTS / 1000000);
}

static bool gather(const Engine *engine, Inputs inputs, BlockVisitor keep, Workers workers, Predictions *predictions,
                   Error *error) {
    const Model *model = engine_model(engine);
    Shape shapes[MAX_LAYERS + 1];
    *predictions = (Predictions){0};
    if (!model_shapes(model, inputs.steps, shapes, error))
        return false;
    Shape shape = predictions->shape = shapes[model->layer_count];
    if (!outputs_fit(model, size_product(inputs.count, shape.steps), error))
        return false;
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
