// The training loop. A batch is cut into shards whose size does not depend on the number of threads, and their
// gradients are added in index order.

#include "methods/train/adam.h"
#include "methods/train/lanes.h"
#include "methods/train/loss.h"
#include "methods/train/standard.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/linalg/blas.h"

#include <math.h>
#include <string.h>

// Larger shards make better use of the matrix products; small batches still get two.
enum { LARGEST_SHARD = 32, SMALLEST_SHARD = 8 };
enum { BYTES_FOR_A_SHARD = 64 << 20, BYTES_FOR_ALL_SHARDS = 1 << 30 };

// Where one shard at a time is worked on.
typedef struct {
    Run *run;
    Backward *backward;
    float *x, *gradient;
    double loss;
} ShardScratch;

typedef struct {
    Model *model;
    const Task *task;
    const Dataset *data;
    double dropout;
    uint64_t dropout_seed; // this epoch's
    Engine *engine;
    Adam adam;
    size_t shard, gradient_size;
    ShardScratch *scratches;
    size_t scratch_count;
    float *gradient;
    const size_t *batch; // positions in the data
    size_t batch_size, first_shard;
    Lanes lanes; // none unless state is carried
} Trainer;

static bool scratch_init(ShardScratch *scratch, const Trainer *trainer, Error *error) {
    const Dataset *data = trainer->data;
    return (scratch->run = run_new(trainer->engine, trainer->shard, data->steps, KEEP_ALL, error)) &&
           (scratch->backward = backward_new(scratch->run, error)) &&
           (scratch->x = allocate_checked(data->steps * data->features, sizeof(float), error)) &&
           (scratch->gradient = allocate_checked(trainer->gradient_size, sizeof(float), error));
}

static bool trainer_init(Trainer *trainer, size_t batch, size_t threads, Error *error) {
    // The backward pass needs about as much again as the run.
    size_t per_input = 2 * run_bytes_per_input(trainer->model, trainer->data->steps, KEEP_ALL);
    size_t shard = CLAMP(divide_up(batch, 2), SMALLEST_SHARD, LARGEST_SHARD);
    trainer->shard = MIN(MIN(shard, batch), MAX(BYTES_FOR_A_SHARD / per_input, 1));
    trainer->gradient_size = weight_gradient_size(trainer->model);
    size_t affordable = BYTES_FOR_ALL_SHARDS / (trainer->shard * per_input + trainer->gradient_size * sizeof(float));
    trainer->scratch_count = MAX(MIN(MIN(threads, affordable), divide_up(batch, trainer->shard)), 1);
    trainer->scratches = NEW(ShardScratch, trainer->scratch_count);
    trainer->engine = engine_new(trainer->model, KERNEL_BEST);
    for (size_t k = 0; k < trainer->scratch_count; k++)
        if (!scratch_init(&trainer->scratches[k], trainer, error))
            return false;
    return (trainer->gradient = allocate_checked(trainer->gradient_size, sizeof(float), error)) &&
           adam_init(&trainer->adam, trainer->model, error);
}

static void trainer_free(Trainer *trainer) {
    for (ShardScratch *scratch = trainer->scratches; scratch < trainer->scratches + trainer->scratch_count; scratch++) {
        backward_free(scratch->backward);
        run_free(scratch->run);
        free(scratch->x);
        free(scratch->gradient);
    }
    free(trainer->scratches);
    free(trainer->gradient);
    lanes_free(&trainer->lanes);
    adam_free(&trainer->adam);
    engine_free(trainer->engine);
}

// A token becomes padding. A value becomes zero, and the others grow to keep the mean.
static void drop_at_random(const Trainer *trainer, size_t position, float *x) {
    const Dataset *data = trainer->data;
    bool ids = model_vocabulary(trainer->model) > 0;
    float nothing = ids && corpus_tokenizer(data) ? (float)tokenizer_pad_id(corpus_tokenizer(data)) : 0;
    float growth = ids ? 1 : (float)(1 / (1 - trainer->dropout));
    Random random = random_stream(trainer->dropout_seed, position);
    for (size_t k = 0; k < data->steps * data->features; k++)
        x[k] = random_between(&random, 0, 1) < trainer->dropout ? nothing : x[k] * growth;
}

static void work_on_shard(void *context, size_t item, UNUSED size_t worker) {
    const Trainer *trainer = context;
    ShardScratch *scratch = &trainer->scratches[item];
    Run *run = scratch->run;
    size_t first = (trainer->first_shard + item) * trainer->shard;
    const size_t *positions = trainer->batch + first;
    run_begin(run, MIN(trainer->shard, trainer->batch_size - first));
    for (size_t input = 0; input < run->count; input++) {
        dataset_read(trainer->data, positions[input], scratch->x);
        if (trainer->dropout > 0)
            drop_at_random(trainer, positions[input], scratch->x);
        run_set_input(run, input, scratch->x);
        if (trainer->lanes.count)
            lanes_start(&trainer->lanes, positions[input], run, input);
        else
            run_start_as(run, input, trainer->data, positions[input]);
    }
    run_forward(run);
    for (size_t input = 0; trainer->lanes.count && input < run->count; input++)
        lanes_end(&trainer->lanes, positions[input], run, input);
    backward_begin(scratch->backward);
    scratch->loss = 0;
    for (size_t input = 0; input < run->count; input++)
        scratch->loss += loss_and_gradient(trainer->task, trainer->data, positions[input], run, input,
                                           1 / (double)trainer->batch_size, scratch->backward);
    memset(scratch->gradient, 0, trainer->gradient_size * sizeof(float));
    backward_run(scratch->backward, false, scratch->gradient);
}

// Leaves the gradient of the batch's mean loss in the trainer, and gives the summed loss. False if cancelled.
static bool measure_batch(Trainer *trainer, Workers workers, double *loss) {
    size_t shards = divide_up(trainer->batch_size, trainer->shard);
    memset(trainer->gradient, 0, trainer->gradient_size * sizeof(float));
    for (trainer->first_shard = 0; trainer->first_shard < shards; trainer->first_shard += trainer->scratch_count) {
        size_t count = MIN(trainer->scratch_count, shards - trainer->first_shard);
        if (parallel_for(workers, count, work_on_shard, trainer) < count)
            return false;
        for (size_t k = 0; k < count; k++) {
            blas_add(trainer->gradient, 1, trainer->scratches[k].gradient, trainer->gradient_size);
            *loss += trainer->scratches[k].loss;
        }
    }
    return true;
}

static bool run_epoch(Trainer *trainer, const size_t *order, const TrainOptions *options, Workers workers,
                      TrainResult *result, Error *error) {
    size_t count = trainer->data->count;
    double loss = 0;
    for (size_t first = 0; first < count; first += trainer->batch_size) {
        trainer->batch = order + first;
        trainer->batch_size = MIN(trainer->lanes.count ? trainer->lanes.count : options->batch, count - first);
        if (!measure_batch(trainer, workers, &loss))
            return true;
        double along = ((double)result->epochs + (double)first / (double)count) / (double)options->epochs;
        double rate = options->rate * (1 + cos(M_PI * along)) / 2;
        if (!isfinite(loss) || !adam_step(&trainer->adam, trainer->model, trainer->gradient, rate, options))
            return FAIL(error,
                        "%s: the loss stopped being finite in epoch %zu; check the data for NaN or huge values, "
                        "or lower --rate",
                        trainer->data->path, result->epochs + 1);
        engine_repack(trainer->engine);
        progress_advance(workers.progress, trainer->batch_size);
    }
    APPEND(result->losses, result->epochs, loss / (double)count);
    return true;
}

bool train(Model *model, const Task *task, const Dataset *data, const TrainOptions *options, Workers workers,
           TrainResult *result, Error *error) {
    *result = (TrainResult){0};
    if (!options->batch || !(options->rate > 0))
        return FAIL_USAGE(error, "--batch and --rate must be above 0");
    if (!(options->dropout >= 0 && options->dropout < 1))
        return FAIL_USAGE(error, "--dropout is a share from 0 to below 1, such as 0.3");
    if (!train_has_labels(data, error))
        return false;
    Task standard;
    result->standardised = options->standardise && standard_begin(&standard, model, task, data);
    Trainer trainer = {model, result->standardised ? &standard : task, data, options->dropout};
    size_t *order = allocate_checked(data->count, sizeof(size_t), error);
    if (dataset_is_stream(data))
        trainer.lanes = lanes_new(model, data, options->batch);
    size_t batch = trainer.lanes.count ? trainer.lanes.count : MIN(options->batch, data->count);
    bool ok = order && trainer_init(&trainer, batch, workers.threads, error);
    progress_begin(workers.progress, "training", size_product(options->epochs, data->count));
    while (ok && result->epochs < options->epochs && !progress_cancelled(workers.progress)) {
        Random random = random_stream(options->seed, result->epochs);
        if (trainer.lanes.count)
            lanes_begin_epoch(&trainer.lanes, order);
        else
            random_permutation(&random, order, data->count);
        trainer.dropout_seed = random_bits(&random);
        ok = run_epoch(&trainer, order, options, workers, result, error);
    }
    free(order);
    trainer_free(&trainer);
    if (result->standardised)
        standard_end(&standard, model, task);
    if (!ok) {
        free(result->losses);
        *result = (TrainResult){0};
    }
    return ok;
}
