#include "methods/train/adam.h"
#include "rnnscope/base/random.h"
#include "rnnscope/engine/batch.h"
#include "rnnscope/methods/train.h"
#include "tests/support/support.h"

#include <math.h>

enum { COUNT = 200, STEPS = 5 };

typedef enum { CLASS, ONE_HOT, CLASS_A_STEP, VALUE, VALUE_A_STEP } Labels;

// Each step is 0, 1 or 2. The answer is the first step, or for labels a step the one before.
static Dataset *recall_task(Labels labels) {
    float x[COUNT * STEPS];
    Random random = random_stream(1, 0);
    for (size_t k = 0; k < COUNT_OF(x); k++)
        x[k] = (float)random_below(&random, 3);
    Dataset *data = dataset_of_floats("recall", DATA_NUMBERS, x, COUNT, STEPS, 1);
    size_t width = data->label_width = labels == ONE_HOT ? 3 : labels == CLASS || labels == VALUE ? 1 : STEPS;
    data->labels = NEW(float, COUNT *width);
    for (size_t k = 0; k < COUNT * width; k++) {
        float answer = width == STEPS ? x[k % STEPS ? k - 1 : k] : x[k / width * STEPS];
        data->labels[k] = labels == ONE_HOT ? (float)(answer == (float)(k % 3)) : labels >= VALUE ? answer / 4 : answer;
    }
    return data;
}

typedef struct {
    Model *model;
    Task task;
    TrainResult result;
    Error error;
    bool ok;
} Trained;

static const TrainOptions USUAL = {.epochs = 60, .batch = 24, .rate = 0.02, .clip = 1};

static Trained trained(const char *layers, const Dataset *data, TrainOptions options, Workers workers) {
    Trained out = {0};
    out.model = train_new_model(layers, data, NULL, options.seed, &out.error);
    REQUIRE_OK(out.model && task_init(&out.task, &(TaskOptions){0}, out.model, data, &out.error), out.error);
    out.ok = train(out.model, &out.task, data, &options, workers, &out.result, &out.error);
    return out;
}

static void trained_free(Trained *out) {
    free(out->result.losses);
    task_free(&out->task);
    model_release(out->model);
}

static Predictions outputs_of(const Trained *out, const Dataset *data) {
    Engine *engine = engine_new(out->model, KERNEL_BEST);
    Predictions predictions;
    Error error;
    REQUIRE_OK(predict(engine, inputs_of_dataset(data), (Workers){1}, &predictions, &error), error);
    engine_free(engine);
    return predictions;
}

static void require_learns(const char *layers, Dataset *data, TaskKind kind) {
    Trained out = trained(layers, data, USUAL, (Workers){1});
    REQUIRE_OK(out.ok, out.error);
    REQUIRE(out.task.kind == kind && out.result.epochs == USUAL.epochs);
    Predictions predictions = outputs_of(&out, data);
    Score score = {0};
    for (size_t k = 0; k < COUNT; k++)
        score_add(&score, &out.task, data, k, prediction_of(&predictions, k));
    REQUIRE_NEAR(score_value(&score, &out.task), kind == TASK_CLASSIFY, 0.04);
    predictions_free(&predictions);
    trained_free(&out);
    dataset_release(data);
}

TEST(learns_with_each_layer_and_kind_of_label) {
    require_learns("lstm:8,dense:3", recall_task(CLASS), TASK_CLASSIFY);
    require_learns("embedding:8,gru:8,dense:16,dense:3", recall_task(ONE_HOT), TASK_CLASSIFY);
    require_learns("embedding:4,rnn:12,dense:3", recall_task(CLASS_A_STEP), TASK_CLASSIFY);
    require_learns("gru:8,lstm:8,dense:1", recall_task(VALUE), TASK_REGRESS);
    require_learns("lstm:8,dense:1", recall_task(VALUE_A_STEP), TASK_REGRESS);
    Dataset *binary = recall_task(CLASS);
    for (size_t k = 0; k < COUNT; k++)
        binary->labels[k] = binary->labels[k] == 2;
    require_learns("lstm:8,dense:1", binary, TASK_CLASSIFY);
}

// With one batch an epoch, the first loss is that of the fresh model.
TEST(the_loss_is_the_mean_cross_entropy) {
    Dataset *data = recall_task(CLASS);
    Trained fresh = trained("gru:4,dense:3", data, (TrainOptions){0, COUNT, 0.1}, (Workers){1});
    Trained once = trained("gru:4,dense:3", data, (TrainOptions){1, COUNT, 0.1}, (Workers){1});
    Predictions predictions = outputs_of(&fresh, data);
    double loss = 0;
    for (size_t k = 0; k < COUNT; k++)
        loss -= log((double)prediction_of(&predictions, k)[(size_t)data->labels[k]]) / COUNT;
    REQUIRE_NEAR(once.result.losses[0], loss, 1e-6);
    predictions_free(&predictions);
    trained_free(&fresh);
    trained_free(&once);
    dataset_release(data);
}

TEST(same_weights_on_one_thread_and_three) {
    Dataset *data = recall_task(CLASS);
    TrainOptions options = {.epochs = 3, .batch = 150, .rate = 0.01, .clip = 1, .seed = 5};
    Trained one = trained("lstm:17,gru:5,dense:3", data, options, (Workers){1});
    Trained three = trained("lstm:17,gru:5,dense:3", data, options, (Workers){3});
    assert_memory_equal(one.result.losses, three.result.losses, options.epochs * sizeof(double));
    for (size_t l = 0; l < one.model->layer_count; l++) {
        for (WeightKind kind = 0; kind < WEIGHT_KINDS; kind++) {
            const Tensor *tensor = &one.model->layers[l].directions[0].weights[kind];
            assert_memory_equal(tensor->values, three.model->layers[l].directions[0].weights[kind].values,
                                tensor->rows * tensor->columns * sizeof(float));
        }
    }
    trained_free(&one);
    trained_free(&three);
    dataset_release(data);
}

TEST(adam_steps_by_hand) {
    Dataset *data = recall_task(VALUE);
    Error error;
    Model *model = train_new_model("rnn:1,dense:1", data, NULL, 0, &error);
    Adam adam;
    REQUIRE_OK(model && adam_init(&adam, model, &error), error);
    float *weight = model->layers[0].directions[0].weights[WEIGHT_KERNEL].values;
    *weight = 2;
    // The norm is 5, so clipping to 1 leaves 0.6; a first step moves by the rate whatever the gradient.
    REQUIRE(adam_step(&adam, model, (float[5]){3, -4}, 0.1, &(TrainOptions){.clip = 1, .decay = 0.5}));
    REQUIRE_NEAR(*weight, 2 * 0.95 - 0.1, 1e-6);
    REQUIRE(!adam_step(&adam, model, (float[5]){NAN}, 0.1, &USUAL));
    REQUIRE(adam_step(&adam, model, (float[5]){-0.2F}, 0.1, &USUAL));
    double mean = (0.9 * 0.06 - 0.02) / (1 - 0.81), square = (0.999 * 0.00036 + 0.00004) / (1 - 0.999 * 0.999);
    REQUIRE_NEAR(*weight, 1.8 - 0.1 * mean / sqrt(square), 1e-6);
    adam_free(&adam);
    model_release(model);
    dataset_release(data);
}

TEST(fresh_weights_are_orthogonal_and_remember) {
    Dataset *data = recall_task(CLASS);
    Error error;
    Model *model = train_new_model("lstm:6,dense:3", data, NULL, 0, &error);
    REQUIRE_OK(model, error);
    const Tensor *weights = model->layers[0].directions[0].weights;
    for (size_t pair = 0; pair < 36; pair++) {
        double dot = 0;
        for (size_t k = 0; k < 24; k++)
            dot += weights[WEIGHT_RECURRENT].values[pair / 6 * 24 + k] *
                   weights[WEIGHT_RECURRENT].values[pair % 6 * 24 + k];
        REQUIRE_NEAR(dot, pair / 6 == pair % 6, 1e-6);
    }
    for (size_t k = 0; k < 24; k++)
        REQUIRE(weights[WEIGHT_BIAS].values[k] == (float)(k / 6 == 1));
    model_release(model);
    dataset_release(data);
}

TEST(wrong_layers_say_what_to_do) {
    static const struct {
        const char *layers;
        Labels labels;
        const char *task, *message;
    } cases[] = {
        {"", CLASS, NULL, "needs an lstm"},
        {"lsmt:4,dense:3", CLASS, NULL, "did you mean lstm?"},
        {"lstm:4,,dense:3", CLASS, NULL, "no layer is called ''"},
        {"lstm,dense:3", CLASS, NULL, "as in lstm:64"},
        {"lstm:0,dense:3", CLASS, NULL, "needs a size from 1"},
        {"lstm:4", CLASS, NULL, "must end in a dense layer"},
        {"lstm:4,embedding:3,dense:3", CLASS, NULL, "must come first"},
        {"lstm:4,dense:2", CLASS, NULL, "end it in dense:3"},
        {"lstm:4,dense:4", ONE_HOT, NULL, "end it in dense:3"},
        {"lstm:4,dense:2", VALUE, NULL, "end it in dense:1"},
        {"lstm:4,dense:1", VALUE, "classify", "use --task regress"},
    };
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Dataset *data = recall_task(cases[k].labels);
        Error error;
        REQUIRE(!train_new_model(cases[k].layers, data, cases[k].task, 0, &error));
        REQUIRE_CONTAINS(error.message, cases[k].message);
        dataset_release(data);
    }
}

static void cancel_in_third_epoch(Progress *progress) {
    progress->cancelled = progress->done > 2 * (size_t)COUNT;
}

TEST(stops_when_cancelled_or_when_the_loss_is_not_finite) {
    Dataset *data = recall_task(VALUE);
    Progress progress = {.changed = cancel_in_third_epoch};
    Trained out = trained("rnn:2,dense:1", data, USUAL, (Workers){2, &progress});
    REQUIRE(out.ok && out.result.epochs == 2 && progress.total == USUAL.epochs * COUNT);
    trained_free(&out);
    out = trained("rnn:2,dense:1", data, (TrainOptions){3, 10, 1e38}, (Workers){1});
    REQUIRE(!out.ok);
    REQUIRE_CONTAINS(out.error.message, "stopped being finite in epoch 1");
    trained_free(&out);
    dataset_release(data);
}

RUN_TESTS(CASE(learns_with_each_layer_and_kind_of_label), CASE(the_loss_is_the_mean_cross_entropy),
          CASE(same_weights_on_one_thread_and_three), CASE(adam_steps_by_hand),
          CASE(fresh_weights_are_orthogonal_and_remember), CASE(wrong_layers_say_what_to_do),
          CASE(stops_when_cancelled_or_when_the_loss_is_not_finite))
