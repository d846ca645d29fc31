// Times one job inside a process, as the peers are timed, leaving out start-up and the reading of files.
//
//     stopwatch predict|single|gradient|train MODEL DATA THREADS OUT.npy    prints seconds, and writes what it computed
//     stopwatch limit                                                       prints one core's multiply-adds a second
#include "rnnscope/base/memory.h"
#include "rnnscope/engine/backward.h"
#include "rnnscope/engine/batch.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/linalg/blas.h"
#include "rnnscope/methods/train.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>

// Twelve chains that wait for nothing but the multipliers.
__attribute__((target("avx2,fma"))) static double time_multipliers(void) {
    enum { CHAINS = 12, LANES = 8, ROUNDS = 5000000 };
    volatile float unknown = 0.5F;
    __m256 sums[CHAINS], factor = _mm256_set1_ps(unknown);
    for (size_t k = 0; k < CHAINS; k++)
        sums[k] = _mm256_set1_ps(unknown);
    double start = clock_seconds();
    for (size_t round = 0; round < ROUNDS; round++)
        _Pragma("GCC unroll 12") for (size_t k = 0; k < CHAINS; k++) sums[k] = _mm256_fmadd_ps(sums[k], factor, factor);
    _Pragma("GCC unroll 12") for (size_t k = 0; k < CHAINS; k++) unknown = sums[k][0];
    return (double)CHAINS * LANES * ROUNDS / (clock_seconds() - start);
}

static double multiply_add_limit(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? time_multipliers() : NAN;
}
#else
static double multiply_add_limit(void) {
    return NAN;
}
#endif

typedef struct {
    Model *model;
    Engine *engine;
    Dataset *data;
    Workers workers;
    float *result; // room for the inputs or the outputs, whichever are larger
    size_t result_size;
} Timed;

static bool predict_together(Timed *timed, Error *error) {
    Predictions predictions;
    if (!predict(timed->engine, inputs_of_dataset(timed->data), timed->workers, &predictions, error))
        return false;
    timed->result_size = predictions.count * predictions.shape.steps * predictions.shape.width;
    memcpy(timed->result, predictions.values, timed->result_size * sizeof(float));
    predictions_free(&predictions);
    return true;
}

static bool predict_singly(Timed *timed, Error *error) {
    const Dataset *data = timed->data;
    Run *run = run_new(timed->engine, 1, data->steps, KEEP_OUTPUTS, error);
    if (!run)
        return false;
    float *x = NEW(float, data->steps * data->features);
    for (size_t k = 0; k < data->count; k++) {
        dataset_read(data, k, x);
        run_set_input(run, 0, x);
        run_forward(run);
        run_output(run, 0, timed->result + k * run_output_size(run));
    }
    timed->result_size = data->count * run_output_size(run);
    free(x);
    run_free(run);
    return true;
}

// Of the first output, for each input, on one thread.
static bool take_gradients(Timed *timed, Error *error) {
    enum { BLOCK = 24 };
    const Dataset *data = timed->data;
    size_t size = data->steps * data->features;
    Run *run = run_new(timed->engine, BLOCK, data->steps, KEEP_ALL, error);
    Backward *backward = run ? backward_new(run, error) : NULL;
    bool ok = backward != NULL;
    for (size_t first = 0; ok && first < data->count; first += BLOCK) {
        float *rows = timed->result + first * size;
        run_begin(run, MIN(BLOCK, data->count - first));
        for (size_t input = 0; input < run->count; input++) {
            dataset_read(data, first + input, rows);
            run_set_input(run, input, rows);
        }
        run_forward(run);
        backward_begin(backward);
        for (size_t input = 0; input < run->count; input++)
            backward_gradient(backward, timed->model->layer_count, 0, input)[0] = 1;
        backward_run(backward, true, NULL);
        for (size_t row = 0; row < run->count * data->steps; row++)
            memcpy(rows + row * data->features,
                   activations_row(backward_activations(backward, 0), row % data->steps, row / data->steps),
                   data->features * sizeof(float));
    }
    timed->result_size = data->count * size;
    backward_free(backward);
    run_free(run);
    return ok;
}

// One epoch on a copy. The result is its loss.
static bool train_once(Timed *timed, Error *error) {
    Model *copy = model_copy(timed->model);
    Task task = {0};
    TrainResult result = {0};
    bool ok = task_init(&task, &(TaskOptions){.kind = "classify"}, copy, timed->data, error) &&
              train(copy, &task, timed->data, &(TrainOptions){.epochs = 1, .batch = 64, .rate = 1e-4, .clip = 1},
                    timed->workers, &result, error);
    timed->result[0] = ok ? (float)result.losses[0] : 0;
    timed->result_size = 1;
    free(result.losses);
    task_free(&task);
    model_release(copy);
    return ok;
}

typedef bool Job(Timed *timed, Error *error);

static Job *job_named(const char *name) {
    static const struct {
        const char *name;
        Job *run;
    } jobs[] = {
        {"predict", predict_together}, {"single", predict_singly}, {"gradient", take_gradients}, {"train", train_once}};
    for (size_t k = 0; k < COUNT_OF(jobs); k++)
        if (string_equal(jobs[k].name, name))
            return jobs[k].run;
    return NULL;
}

// The second of two passes is timed, since the peers are warm too. It finds the table of ids empty.
static bool time_job(Job *job, Timed *timed, const char *out, Error *error) {
    const Dataset *data = timed->data;
    timed->engine = engine_new(timed->model, KERNEL_BEST);
    timed->result = NEW(float, data->count * data->steps * MAX(data->features, model_output_width(timed->model)));
    bool ok = job(timed, error);
    engine_free(timed->engine);
    timed->engine = engine_new(timed->model, KERNEL_BEST);
    double start = clock_seconds();
    ok = ok && job(timed, error);
    printf("%.9f\n", clock_seconds() - start);
    Array result = array_of(TYPE_F32, timed->result, 1, &timed->result_size);
    ok = ok && npy_write(out, &result, error);
    free(timed->result);
    engine_free(timed->engine);
    return ok;
}

int main(int argc, char **argv) {
    blas_prepare();
    if (argc == 2 && string_equal(argv[1], "limit")) {
        printf("%.0f\n", multiply_add_limit());
        return 0;
    }
    Timed timed = {0};
    Job *job = argc == 6 ? job_named(argv[1]) : NULL;
    if (!job || !parse_size(argv[4], &timed.workers.threads)) {
        fputs("usage: stopwatch predict|single|gradient|train MODEL DATA THREADS OUT.npy, or stopwatch limit\n",
              stderr);
        return 2;
    }
    Error error;
    bool ok = (timed.model = model_open(&(ModelOptions){.path = argv[2]}, &error)) &&
              (timed.data = dataset_open(&(DataOptions){.path = argv[3], .range = WHOLE_RANGE}, timed.model, &error)) &&
              time_job(job, &timed, argv[5], &error);
    if (!ok)
        fprintf(stderr, "stopwatch: %s\n", error.message);
    dataset_release(timed.data);
    model_release(timed.model);
    return !ok;
}
