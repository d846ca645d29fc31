// Each check, on models of one unit whose answers can be worked out by hand: where the fault is, and where only its
// measurement is.
#include "rnnscope/base/random.h"
#include "rnnscope/engine/carried.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/methods/diagnose.h"
#include "tests/support/support.h"

#include <math.h>

enum { N = 200, MOST_VALUES = N * 128, IDS = 40 };

// h = activation(w·x + u·h), and the output is gain × h.
typedef struct {
    ActivationKind activation;
    float u, gain;
    size_t features, classes; // with classes, the answer is the one nearest to h
    float w[3];
    bool each_step, sigmoid, embeds;
    const char *format;
} Design;

static float *filled(Tensor *tensor, size_t rows, size_t columns) {
    REQUIRE(tensor_allocate(tensor, rows, columns, &(Error){0}));
    return tensor->values;
}

static float embedded(size_t id) {
    return sinf((float)(id * id));
}

static Model *model_of(Design design) {
    Model *model = model_new("model", design.format ? design.format : "keras-h5");
    float *table =
        design.embeds ? filled(model_add(model, LAYER_EMBEDDING, "ids")->directions[0].weights, IDS, 1) : NULL;
    for (size_t id = 0; table && id < IDS; id++)
        table[id] = embedded(id);
    Layer *rnn = model_add(model, LAYER_RNN, "rnn");
    rnn->activation = (Activation){design.activation};
    float *w = filled(rnn->directions[0].weights + WEIGHT_KERNEL, MAX(design.features, 1), 1);
    memcpy(w, design.features ? design.w : (float[]){1}, MAX(design.features, 1) * sizeof *w);
    *filled(rnn->directions[0].weights + WEIGHT_RECURRENT, 1, 1) = design.u;
    if (!design.each_step)
        model_add_final_state(model);
    Tensor *dense = model_add(model, LAYER_DENSE, "dense")->directions[0].weights;
    size_t width = MAX(design.classes, 1);
    float *kernel = filled(dense + WEIGHT_KERNEL, 1, width), *bias = filled(dense + WEIGHT_BIAS, 1, width);
    *kernel = design.gain;
    for (size_t c = 0; c < design.classes; c++) {
        kernel[c] = (float)c;
        bias[c] = -(float)c * (float)c / 2;
    }
    if (design.classes || design.sigmoid)
        model_add_activation(model, (Activation){design.sigmoid ? ACTIVATION_SIGMOID : ACTIVATION_SOFTMAX});
    Error error;
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

static const Design LAST_STEP = {.gain = 1}, SUM = {.u = 1, .gain = 1};

static float x[MOST_VALUES], y[MOST_VALUES];
static Random random_numbers;

static float between(double low, double high) {
    return (float)random_between(&random_numbers, low, high);
}

static void draw_x(double low, double high) {
    random_numbers = random_stream(1, 0);
    for (size_t k = 0; k < MOST_VALUES; k++)
        x[k] = between(low, high);
}

// `features` is 0 for ids, and `labels` counts those of one input.
static DataOptions saved(const char *name, size_t count, size_t steps, size_t features, size_t labels) {
    NamedArray arrays[] = {{"x", array_of(TYPE_F32, x, features ? 3 : 2, (size_t[]){count, steps, features})},
                           {"y", array_of(TYPE_F32, y, 2, (size_t[]){count, labels})}};
    Error error;
    REQUIRE_OK(npz_write(scratch_path(name), arrays, labels ? 2 : 1, &error), error);
    return (DataOptions){scratch_path(name), .range = WHOLE_RANGE};
}

static DataOptions data_of(size_t steps, size_t features) {
    return saved("data.npz", N, steps, features, 1);
}

static Diagnosis latest;
static Progress *progress;

// Takes over the model. The result lasts until the next call.
static const CheckResult *run_on(Model *model, DataOptions data, DataOptions reference, const char *check) {
    Error error = {0};
    Dataset *sets[] = {data.path ? dataset_open(&data, model, &error) : NULL,
                       reference.path ? dataset_open(&reference, model, &error) : NULL};
    Task task;
    REQUIRE_OK(!data.path == !sets[0] && !reference.path == !sets[1], error);
    REQUIRE_OK(task_init(&task, &(TaskOptions){0}, model, sets[0], &error), error);
    Engine *engine = engine_new(model, KERNEL_BEST);
    if (data.carries)
        dataset_carry(sets[0], engine, BYTES_FOR_STATES);
    diagnosis_free(&latest);
    DiagnoseOptions options = {engine, &task, sets[0], sets[1], &(Strings){0}};
    REQUIRE_OK(diagnose(&options, (Workers){1, progress}, &latest, &error), error);
    task_free(&task);
    dataset_release(sets[0]);
    dataset_release(sets[1]);
    engine_free(engine);
    model_release(model);
    size_t k = 0;
    while (!string_equal(latest.results[k].check, check))
        REQUIRE(++k < latest.count);
    return &latest.results[k];
}

static const CheckResult *run(Design design, DataOptions data, const char *check) {
    return run_on(model_of(design), data, (DataOptions){0}, check);
}

static double figure(const CheckResult *result, const char *key) {
    return json_number(result->evidence, key, NAN);
}

static const CheckResult *require_level(const CheckResult *result, Level level, const char *part, int line) {
    if (result->level != level)
        test_fail(__FILE__, line, "%s is at level %d: %s %s", result->check, (int)result->level,
                  text_string(&result->text), text_string(&latest.verdict));
    require_contains(level == LEVEL_SKIPPED ? result->needs : text_string(&result->text), part, __FILE__, line);
    return result;
}
#define PROBLEM(result, part) require_level(result, LEVEL_PROBLEM, part, __LINE__)
#define NOTE(result, part) require_level(result, LEVEL_NOTE, part, __LINE__)
#define PASSED(result, part) require_level(result, LEVEL_PASSED, part, __LINE__)
#define SKIPPED(result, needs) require_level(result, LEVEL_SKIPPED, needs, __LINE__)

TEST(weights_are_judged_without_data) {
    PROBLEM(run((Design){.u = NAN}, (DataOptions){0}, "weights-not-finite"), "in rnn recurrent kernel.");
    PASSED(run(SUM, (DataOptions){0}, "weights-not-finite"), "finite");
    REQUIRE(diagnosis_count(&latest, LEVEL_SKIPPED) == latest.count - 1);
}

TEST(the_fix_is_in_the_framework_of_the_file) {
    static const char *const cases[][2] = {{"keras", "clipnorm"},
                                           {"pytorch-zip", "clip_grad_norm_"},
                                           {"onnx", "export it again"},
                                           {"safetensors", "--clip"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REQUIRE_CONTAINS(
            run((Design){.u = NAN, .format = cases[k][0]}, (DataOptions){0}, "weights-not-finite")->fix.bytes,
            cases[k][1]);
}

TEST(overflow_gives_the_first_step) {
    draw_x(1, 1);
    DataOptions data = saved("data.npz", N, 60, 1, 0);
    // h is 1, 11, 111 and so on, and the largest float has 39 digits.
    PROBLEM(run((Design){ACTIVATION_RELU, 10, 1}, data, "overflow"), "at step 39 of 60");
    SKIPPED(run((Design){.u = NAN}, data, "overflow"), "finite weights");
    PASSED(run((Design){ACTIVATION_TANH, 10, 1}, data, "overflow"), "200 inputs");
}

TEST(overflow_is_found_beyond_the_sample) {
    for (size_t input = 0; input < 12000; input += 3999) {
        draw_x(1, 1);
        x[2 * input] = 1e30F;
        REQUIRE(figure(run((Design){ACTIVATION_RELU, 1e10F, 1}, saved("data.npz", 12000, 2, 1, 0), "overflow"),
                       "input") == (double)input);
    }
}

TEST(input_scale) {
    const Design squashing = {ACTIVATION_TANH, .gain = 1};
    draw_x(-200, 200);
    for (size_t n = 0; n < N; n++)
        y[n] = tanhf(x[n * 4 + 3] / 255);
    const CheckResult *result = PROBLEM(run(squashing, data_of(4, 1), "input-scale"), "Dividing by 255");
    REQUIRE_NEAR(figure(result, "rmse_after"), 0, 1e-5);
    assert_string_equal(result->options.bytes, "--scale 0.00392157");
    NOTE(run(squashing, saved("data.npz", N, 4, 1, 0), "input-scale"), "takes labels");
    for (size_t n = 0; n < N; n++)
        y[n] = tanhf(x[n * 4 + 3]);
    REQUIRE(figure(PASSED(run(squashing, data_of(4, 1), "input-scale"), "none of 4"), "saturated") > 0.9);
}

TEST(a_scale_is_given_from_the_values_of_the_file) {
    draw_x(-1, 1);
    for (size_t n = 0; n < N; n++)
        y[n] = x[n * 4 + 3];
    DataOptions data = data_of(4, 1);
    data.scale = "0.003921569";
    assert_string_equal(PROBLEM(run(LAST_STEP, data, "input-scale"), "Multiplying by 255")->options.bytes, "--scale 1");
}

// Columns around 0, 5 and 10, of which the model takes the first less the second.
static const Design DIFFERENCE = {.gain = 1, .features = 3, .w = {1, -1, 0}};

static DataOptions three_columns(void) {
    draw_x(-1, 1);
    for (size_t k = 0; k < MOST_VALUES; k++)
        x[k] += (float)(k % 3 * 5);
    for (size_t n = 0; n < N; n++)
        y[n] = x[n * 6 + 3] - x[n * 6 + 4];
    return saved("reference.npz", N, 2, 3, 1);
}

static const CheckResult *run_with_column_moved(size_t column, const char *check) {
    DataOptions reference = three_columns();
    for (size_t k = column; k < MOST_VALUES; k += 3)
        x[k] = x[k] * 1.8F + 32;
    return run_on(model_of(DIFFERENCE), data_of(2, 3), reference, check);
}

TEST(feature_shift) {
    REQUIRE_CONTAINS(PROBLEM(run_with_column_moved(1, "feature-shift"), "Column x[1]")->fix.bytes, "* 0.5556 - 17.78");
    PASSED(run_with_column_moved(2, "feature-shift"), "does not help");
    PASSED(run_with_column_moved(1, "input-scale"), "feature-shift to judge");
    DataOptions reference = three_columns();
    for (size_t k = 0; k + 2 < MOST_VALUES; k += 3) {
        float first = x[k];
        x[k] = x[k + 2];
        x[k + 2] = first;
    }
    REQUIRE_CONTAINS(
        PROBLEM(run_on(model_of(DIFFERENCE), data_of(2, 3), reference, "feature-shift"), "Swapping them")->fix.bytes,
        "x[0] and x[2]");
}

TEST(a_reference_that_is_unscaled_too_hides_no_scale) {
    const Design squashing = {ACTIVATION_TANH, .gain = 1, .features = 3, .w = {1, 0, 0}};
    draw_x(-200, 200);
    for (size_t n = 0; n < N; n++)
        y[n] = tanhf(x[n * 6 + 3] / 255);
    DataOptions reference = saved("reference.npz", N, 2, 3, 1);
    for (size_t k = 2; k < MOST_VALUES; k += 3)
        x[k] += 1000;
    PROBLEM(run_on(model_of(squashing), data_of(2, 3), reference, "input-scale"), "Dividing by 255");
}

TEST(a_mild_shift_does_not_pass_for_overfitting) {
    DataOptions reference = three_columns();
    for (size_t k = 0; k < MOST_VALUES; k += 3)
        x[k] += 0.7F; // 1.2 deviations
    PROBLEM(run_on(model_of(DIFFERENCE), data_of(2, 3), reference, "feature-shift"), "Column x[0]");
}

TEST(one_step_of_padding_can_do_harm) {
    draw_x(-1, 1);
    for (size_t n = 0; n < N; n++) {
        x[n * 40 + 39] = 0;
        y[n] = x[n * 40 + 38];
    }
    PROBLEM(run(LAST_STEP, data_of(40, 1), "trailing-padding"), "1 of 40 steps");
}

TEST(overfitting) {
    DataOptions reference = three_columns();
    PASSED(run_on(model_of(DIFFERENCE), data_of(2, 3), reference, "overfitting"), "on the reference");
    for (size_t n = 0; n < N; n++)
        y[n] += between(-2, 2);
    PROBLEM(run_on(model_of(DIFFERENCE), data_of(2, 3), reference, "overfitting"), "on the reference");
    REQUIRE(!NOTE(run_with_column_moved(1, "overfitting"), "the data may have changed")->fault);
    SKIPPED(run(DIFFERENCE, data_of(2, 3), "overfitting"), "--reference");
}

TEST(trailing_padding) {
    draw_x(-1, 1);
    for (size_t n = 0; n < N; n++) {
        memset(x + n * 10 + 2, 0, 8 * sizeof *x);
        y[n] = x[n * 10 + 1];
    }
    REQUIRE_NEAR(figure(PROBLEM(run(LAST_STEP, data_of(10, 1), "trailing-padding"), "8 of 10 steps"), "rmse_after"), 0,
                 1e-6);
    // A cause outranks its symptom.
    NOTE(run(LAST_STEP, data_of(10, 1), "constant-output"), "may follow from trailing-padding");
    REQUIRE(diagnosis_count(&latest, LEVEL_PROBLEM) == 1);
    for (size_t n = 0; n < N; n++)
        y[n] = x[n * 10] + x[n * 10 + 1];
    PASSED(run(SUM, data_of(10, 1), "trailing-padding"), "does not help");
    for (size_t n = 0; n < N; n++)
        y[n] = between(-1, 1);
    REQUIRE_CONTAINS(PROBLEM(run(LAST_STEP, data_of(10, 1), "trailing-padding"), "vary by 0 ")->fault, "never learned");
    NOTE(run(SUM, data_of(10, 1), "trailing-padding"), "does not help");
}

static DataOptions sums_of_last(size_t steps) {
    draw_x(0, 1);
    for (size_t n = 0; n < N; n++) {
        y[n] = 0;
        for (size_t step = 128 - steps; step < 128; step++)
            y[n] += x[n * 128 + step];
    }
    return data_of(128, 1);
}

TEST(state_drift) {
    const CheckResult *result = PROBLEM(run(SUM, sums_of_last(16), "state-drift"), "last 16 of 128 steps");
    REQUIRE_NEAR(figure(result, "state_early"), 8, 0.5);
    REQUIRE_NEAR(figure(result, "state_last"), 64, 1);
    PASSED(run(SUM, sums_of_last(128), "state-drift"), "does not help");
    // A leaky sum levels off at 5, where 8 steps of it reach 2.8.
    draw_x(0, 1);
    for (size_t n = 0; n < N; n++) {
        y[n] = 0;
        for (size_t step = 56; step < 64; step++)
            y[n] = 0.9F * y[n] + x[n * 64 + step];
    }
    REQUIRE_CONTAINS(PROBLEM(run((Design){.u = 0.9F, .gain = 1}, data_of(64, 1), "state-drift"), "last 8 of")->fault,
                     "too long");
    Model *fixed_length = model_of(SUM);
    fixed_length->steps = 128;
    PROBLEM(run_on(fixed_length, sums_of_last(16), (DataOptions){0}, "state-drift"), "last 16");
}

static const Design LAST_WORD = {.gain = 1, .embeds = true};

static DataOptions ids_off_by(int shift) {
    draw_x(4, IDS - 4);
    for (size_t k = 0; k < MOST_VALUES; k++)
        x[k] = floorf(x[k]);
    for (size_t n = 0; n < N; n++)
        y[n] = embedded((size_t)(x[n * 4 + 3] + (float)shift));
    return data_of(4, 0);
}

// Two unknown words, then one that decides the label.
static DataOptions texts_ending_in(char letter) {
    Text vocabulary = {0}, table = {0};
    text_add(&vocabulary, "<pad>\n<unk>\nParis\n");
    text_add(&table, "text,label\n");
    for (size_t id = 3; id < IDS; id++)
        text_add(&vocabulary, "w%zu\n", id);
    for (size_t n = 0; n < N; n++)
        text_add(&table, "foo bar %c%zu,%f\n", letter, 3 + n % (IDS - 3), embedded(3 + n % (IDS - 3)));
    return (DataOptions){scratch_text("texts.csv", kept(text_take(&table))), "label", WHOLE_RANGE, .input = "text",
                         .vocabulary = scratch_text("vocab.txt", kept(text_take(&vocabulary)))};
}

TEST(vocabulary_shift) {
    PROBLEM(run(LAST_WORD, ids_off_by(3), "vocabulary-shift"), "Adding 3 ");
    PROBLEM(run(LAST_WORD, ids_off_by(-1), "vocabulary-shift"), "Adding -1 ");
    PASSED(run(LAST_WORD, ids_off_by(0), "vocabulary-shift"), "does not help");
    PROBLEM(run(LAST_WORD, texts_ending_in('W'), "vocabulary-shift"), "Lower case takes");
    PROBLEM(run(LAST_WORD, texts_ending_in('z'), "vocabulary-shift"), "lower case does not help");
    PASSED(run(LAST_WORD, texts_ending_in('w'), "vocabulary-shift"), "67% of the tokens");
}

TEST(class_order) {
    draw_x(0, 0);
    for (size_t n = 0; n < N; n++) {
        x[n] = (float)(n % 3);
        y[n] = (float)((n + 1) % 3);
    }
    const CheckResult *result = PROBLEM(run((Design){.classes = 3}, data_of(1, 1), "class-order"), "from 0 to 1.");
    REQUIRE_CONTAINS(result->fix.bytes, "1,2,0");
    // Inputs that have slid up by one class.
    for (size_t n = 0; n < N; n++)
        x[n] = (y[n] = (float)(n % 4)) + 1;
    NOTE(run((Design){.classes = 4}, data_of(1, 1), "class-order"), "the same answer");
    // No answer comes twice, so a match made on these same inputs would score 1.
    for (size_t n = 0; n < N; n++) {
        x[n] = (float)n;
        y[n] = (float)((n * 7 + 1) % N);
    }
    PASSED(run((Design){.classes = N}, data_of(1, 1), "class-order"), "does not help");
}

TEST(batch_axis_in_the_data) {
    const Design smoothing = {.u = 0.8F, .gain = 1, .each_step = true};
    draw_x(-1, 1);
    for (size_t k = 0; k < MOST_VALUES; k++)
        y[k] = x[k] + (k >= 50 ? 0.8F * y[k - 50] : 0);
    PROBLEM(run(smoothing, saved("data.npz", 20, 50, 1, 50), "batch-axis"), "50 inputs of 20 steps");
    for (size_t k = 0; k < MOST_VALUES; k++)
        y[k] = x[k] + (k % 50 ? 0.8F * y[k - 1] : 0);
    PASSED(run(smoothing, saved("data.npz", 20, 50, 1, 50), "batch-axis"), "does not help");
    // Windows that slide along one series do better read across, only because they are then longer.
    for (size_t k = 0; k < (size_t)N * 4; k++) {
        x[k] = x[1000 + k / 4 + k % 4];
        y[k] = 0;
        for (size_t back = 0; back < 40; back++)
            y[k] += powf(0.8F, (float)back) * x[1000 + k / 4 + k % 4 - back];
    }
    PASSED(run(smoothing, saved("data.npz", N, 4, 1, 4), "batch-axis"), "the same series");
}

TEST(batch_axis_in_training) {
    const Design torch = {.gain = 1, .format = "pytorch-zip"};
    draw_x(-1, 1);
    for (size_t n = 0; n < N; n++)
        y[n] = x[n * 10 + 9] + x[n * 10 + 8];
    PROBLEM(run(torch, data_of(10, 1), "batch-axis"), "the history holds more");
    SKIPPED(run(LAST_STEP, data_of(10, 1), "batch-axis"), "PyTorch");
    // A straight line beats the model, but not through the history.
    for (size_t n = 0; n < N; n++)
        y[n] = 2 * x[n * 10 + 9] + between(-0.1, 0.1);
    PASSED(run(torch, data_of(10, 1), "batch-axis"), "little more");
}

TEST(exploding_gradient) {
    enum { UNITS = 32 };
    draw_x(-1, 1);
    Model *model = model_new("model", "keras-h5");
    Tensor *weights = model_add(model, LAYER_RNN, "rnn")->directions[0].weights;
    memcpy(filled(weights + WEIGHT_KERNEL, 1, UNITS), x, UNITS * sizeof *x);
    filled(weights + WEIGHT_RECURRENT, UNITS, UNITS);
    for (size_t k = 0; k < (size_t)UNITS * UNITS; k++)
        weights[WEIGHT_RECURRENT].values[k] = between(-1.2, 1.2);
    model_add_final_state(model);
    REQUIRE(model_finish(model, &(Error){0}));
    DataOptions data = saved("data.npz", 40, 100, 1, 0);
    PROBLEM(run_on(model, data, (DataOptions){0}, "exploding-gradient"), "times their spread");
    // The inputs are blown up just as much as the noise.
    const CheckResult *linear = PASSED(run((Design){.u = 1.05F, .gain = 1}, data, "exploding-gradient"), "hardly move");
    REQUIRE_NEAR(figure(linear, "growth"), pow(1.05, 99), 20);
}

TEST(constant_output) {
    draw_x(-1, 1);
    memcpy(y, x, sizeof y);
    REQUIRE_NEAR(figure(PROBLEM(run((Design){.gain = 0.001F}, data_of(1, 1), "constant-output"), "RMSE"), "deviation"),
                 0.001, 1e-6);
    for (size_t n = 0; n < N; n++)
        y[n] = x[n] > 0;
    PASSED(run((Design){.gain = 0.01F, .sigmoid = true}, data_of(1, 1), "constant-output"), "But the accuracy is 1,");
    memset(y, 0, sizeof y);
    SKIPPED(run((Design){.sigmoid = true}, data_of(1, 1), "constant-output"), "labels that differ");
}

// Windows of 4 on a series in which each value is `kept` times the last, plus noise.
static DataOptions autoregression(float kept_share) {
    float series[N + 4] = {0};
    random_numbers = random_stream(2, 0);
    for (size_t k = 1; k < N + 4; k++)
        series[k] = kept_share * series[k - 1] + between(-1, 1);
    for (size_t n = 0; n < N; n++) {
        memcpy(x + n * 4, series + n, 4 * sizeof *x);
        y[n] = series[n + 4];
    }
    return data_of(4, 1);
}

TEST(lagging_forecast) {
    const CheckResult *result = PROBLEM(run(LAST_STEP, autoregression(1), "lagging-forecast"), "within 0 ");
    REQUIRE_NEAR(figure(result, "rmse_of_last_value"), sqrt(1.0 / 3), 0.05);
    REQUIRE(!NOTE(run((Design){.gain = 0.3F}, autoregression(1), "lagging-forecast"), "not copying")->fault);
    PASSED(run((Design){.gain = -0.9F}, autoregression(-0.9F), "lagging-forecast"), "repeating");
    for (size_t n = 0; n < N; n++)
        y[n] = x[n * 4 + 3];
    SKIPPED(run(LAST_STEP, data_of(4, 1), "lagging-forecast"), "forecast");
}

TEST(vanishing_gradient) {
    const Design forgetful = {.u = 0.5F, .gain = 0.2F};
    draw_x(-1, 1);
    for (size_t n = 0; n < N; n++)
        y[n] = x[n * 20];
    PROBLEM(run(forgetful, data_of(20, 1), "vanishing-gradient"), "first 5 steps");
    for (size_t n = 0; n < N; n++)
        y[n] = between(-1, 1);
    PASSED(run(forgetful, data_of(20, 1), "vanishing-gradient"), "finds little");
    REQUIRE_CONTAINS(latest.verdict.bytes, "no clean bill of health");
    run(SUM, sums_of_last(128), "vanishing-gradient");
    REQUIRE(string_starts(latest.verdict.bytes, "Nothing stands out") && !strstr(latest.verdict.bytes, "clean bill"));
}

TEST(carried_state_is_judged_as_it_runs) {
    draw_x(-1, 1);
    float total = 0;
    for (size_t n = 0; n < N; n++)
        y[n] = total += x[2 * n] + x[2 * n + 1];
    DataOptions data = data_of(2, 1);
    data.carries = true;
    run(SUM, data, "overflow");
    REQUIRE_NEAR(latest.score, 0, 1e-4);
}

TEST(a_tagger_with_50000_classes) {
    draw_x(0, 40);
    for (size_t k = 0; k < MOST_VALUES; k++) {
        x[k] = floorf(x[k]);
        y[k] = k % 3 == 2 ? IGNORED_LABEL : x[k];
    }
    PASSED(run((Design){.classes = 50000, .each_step = true}, saved("data.npz", 30, 3, 1, 3), "class-order"),
           "not help");
    REQUIRE(latest.score == 1 && !diagnosis_count(&latest, LEVEL_PROBLEM));
}

TEST(checks_that_were_stopped_have_not_passed) {
    progress = &(Progress){.cancelled = true};
    run(SUM, sums_of_last(16), "state-drift");
    progress = NULL;
    REQUIRE(diagnosis_count(&latest, LEVEL_SKIPPED) == latest.count && isnan(latest.score));
    REQUIRE_CONTAINS(latest.verdict.bytes, "stopped");
}

RUN_TESTS(CASE(weights_are_judged_without_data), CASE(the_fix_is_in_the_framework_of_the_file),
          CASE(overflow_gives_the_first_step), CASE(overflow_is_found_beyond_the_sample), CASE(input_scale),
          CASE(a_scale_is_given_from_the_values_of_the_file), CASE(feature_shift), CASE(overfitting),
          CASE(a_reference_that_is_unscaled_too_hides_no_scale), CASE(a_mild_shift_does_not_pass_for_overfitting),
          CASE(one_step_of_padding_can_do_harm), CASE(trailing_padding), CASE(state_drift), CASE(vocabulary_shift),
          CASE(class_order), CASE(batch_axis_in_the_data), CASE(batch_axis_in_training), CASE(exploding_gradient),
          CASE(constant_output), CASE(lagging_forecast), CASE(vanishing_gradient),
          CASE(carried_state_is_judged_as_it_runs), CASE(a_tagger_with_50000_classes),
          CASE(checks_that_were_stopped_have_not_passed))
