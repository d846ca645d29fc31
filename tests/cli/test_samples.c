// The shipped samples open, and do what samples/README.md says.
#include "rnnscope/data/task.h"
#include "rnnscope/engine/batch.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/random_model.h"
#include "tests/support/support.h"

typedef struct {
    Engine *engine;
    Dataset *data;
} Sample;

static Sample sample_open(const char *name, const char *data_file) {
    Error error;
    Model *model = model_open(&(ModelOptions){source_path(phrase("samples/%s/model.safetensors", name).text)}, &error);
    REQUIRE_OK(model, error);
    DataOptions options = {source_path(phrase("samples/%s/%s", name, data_file).text), .range = WHOLE_RANGE};
    Sample sample = {engine_new(model, KERNEL_BEST), dataset_open(&options, model, &error)};
    REQUIRE_OK(sample.data, error);
    model_release(model);
    return sample;
}

static void sample_close(Sample sample) {
    dataset_release(sample.data);
    engine_free(sample.engine);
}

static void require_accuracy(const char *name, size_t count, double least) {
    static const char *const files[] = {"test.npz", "reference.npz"};
    for (size_t f = 0; f < COUNT_OF(files); f++) {
        Sample sample = sample_open(name, files[f]);
        Task task;
        Predictions predictions;
        Error error;
        REQUIRE(sample.data->count == count);
        REQUIRE_OK(task_init(&task, &(TaskOptions){0}, engine_model(sample.engine), sample.data, &error), error);
        REQUIRE_OK(predict(sample.engine, inputs_of_dataset(sample.data), (Workers){2}, &predictions, &error), error);
        Score score = {0};
        for (size_t k = 0; k < count; k++)
            score_add(&score, &task, sample.data, k, prediction_of(&predictions, k));
        REQUIRE(task.kind == TASK_CLASSIFY && score_value(&score, &task) >= least);
        predictions_free(&predictions);
        task_free(&task);
        sample_close(sample);
    }
}

TEST(samples_are_accurate_on_their_own_data) {
    require_accuracy("digits", 2000, 0.975);
    require_accuracy("latch", 200, 1);
}

static void require_latching(const Run *run, const float *x) {
    bool holding = false;
    for (size_t step = 0; step < run_rnn_steps(run, 0); step++) {
        bool marked = x[2 * step + 1] == 1;
        REQUIRE_NEAR(*run_signal(run, 0, SIGNAL_I, step, 0), marked, 0.3);
        REQUIRE(!holding || *run_signal(run, 0, SIGNAL_F, step, 0) > 0.98);
        holding = holding || marked;
    }
}

TEST(the_latch_opens_at_the_cue_holds_it_and_is_unsure_without_it) {
    Sample sample = sample_open("latch", "test.npz");
    float *x = NEW(float, sample.data->steps *sample.data->features), answer = 0;
    for (size_t k = 0; k < sample.data->count; k++) {
        dataset_read(sample.data, k, x);
        Run *run = finished_run(sample.engine, x, 1, KEEP_ALL);
        require_latching(run, x);
        Intervention forget = {.signal = SIGNAL_C, .step = 10};
        run->interventions = &forget;
        run->intervention_count = 1;
        run_resume(run, 0, forget.step);
        run_output(run, 0, &answer);
        REQUIRE_NEAR(answer, 0.5, 0.1);
        run_free(run);
    }
    free(x);
    sample_close(sample);
}

RUN_TESTS(CASE(samples_are_accurate_on_their_own_data),
          CASE(the_latch_opens_at_the_cue_holds_it_and_is_unsure_without_it))
