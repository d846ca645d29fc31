// Gradients through time and integrated gradients: against finite differences, a model worked by hand, and PyTorch.
//
// In the hand model the log-odds of class 0 are linear: each x[t] counts 2^(t − last) through unit 0, and 1/4 through
// unit 1.
#include "features/explain/explain.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/methods/attribution.h"
#include "rnnscope/methods/gradients.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"

#include "rnnscope/formats/model_file.h"

static Error error;
static const double HAND_WEIGHTS[] = {0.3125, 0.375, 0.5, 0.75, 1.25};

static double item(const cJSON *result, const char *key, size_t index) {
    const cJSON *value = cJSON_GetArrayItem(json_get(result, key), (int)index);
    REQUIRE(value);
    return cJSON_IsNull(value) ? NAN : value->valuedouble;
}

static const char *findings_of(const cJSON *result) {
    return kept(cJSON_PrintUnformatted(json_get(result, "findings")));
}

static const char *save_inputs(const char *name, const float *x, size_t count, size_t steps) {
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){count, steps, 1});
    REQUIRE_OK(npy_write(scratch_path(name), &array, &error), error);
    return scratch_path(name);
}

// A random model, asked for its first output on one input.
typedef struct {
    Model *model;
    Engine *engine;
    float *x;
    Dataset *data;
    Task task;
} Case;

static Case case_of(uint64_t seed) {
    Model *model = random_model(seed, RANDOM_ANY);
    Case made = {model, engine_new(model, KERNEL_BEST), random_inputs(model, seed, 1)};
    made.data = dataset_of_floats("x", model_vocabulary(model) ? DATA_IDS : DATA_NUMBERS, made.x, 1, model->steps,
                                  model->features);
    REQUIRE_OK(task_init(&made.task, &(TaskOptions){"regress"}, model, made.data, &error), error);
    return made;
}

static void case_free(Case *made) {
    task_free(&made->task);
    dataset_release(made->data);
    free(made->x);
    engine_free(made->engine);
    model_release(made->model);
}

static double output_with(const Case *made, const Intervention *poke) {
    Reference *reference = reference_of(made->model, made->x, made->model->steps, poke);
    double value = reference_row(&reference->activations[made->model->layer_count], made->task.rows - 1)[0];
    reference_free(reference);
    return value;
}

static double norm_by_differences(const Case *made, size_t rnn, Signal signal, size_t step) {
    Reference *plain = reference_of(made->model, made->x, made->model->steps, NULL);
    double squares = 0;
    for (size_t unit = 0; unit < rnn_layer(made->model, rnn)->units; unit++) {
        double own = reference_signal(plain, rnn, signal, step)[unit];
        Intervention up = {rnn, signal, step, unit, EVERY, (float)(own + 1e-5 * (1 + fabs(own)))}, down = up;
        down.value = (float)(own - 1e-5 * (1 + fabs(own)));
        squares += pow((output_with(made, &up) - output_with(made, &down)) / ((double)up.value - down.value), 2);
    }
    reference_free(plain);
    return sqrt(squares);
}

TEST(gradients_at_the_states_agree_with_finite_differences) {
    size_t compared = 0, missed = 0;
    for (uint64_t seed = 0; seed < 150; seed++) {
        Case made = case_of(seed);
        size_t rnn = seed % made.model->rnn_count;
        Gradients gradients;
        REQUIRE_OK(
            gradients_measure(made.engine, &made.task, made.data, rnn, NOT_FOUND, 0, (Workers){1}, &gradients, &error),
            error);
        for (GradientKind kind = GRADIENT_H; kind < GRADIENT_KINDS && gradients.curves[kind].steps; kind++) {
            size_t step = gradients.curves[kind].steps / 2;
            double got = gradients.curves[kind].by_step[step];
            if (isnan(got))
                continue; // masked
            double want = norm_by_differences(&made, rnn, kind == GRADIENT_H ? SIGNAL_H : SIGNAL_C, step);
            compared += want > 1e-4;
            missed += fabs(got - want) > 0.01 * want + 1e-6;
        }
        gradients_free(&gradients);
        case_free(&made);
    }
    // A maximum between equal values has no derivative.
    if (compared < 80 || missed > 2)
        test_fail(__FILE__, __LINE__, "%zu of %zu missed", missed, compared);
}

TEST(gradients_give_what_is_worked_out_by_hand) {
    const cJSON *result = run_json("gradients %s %s --out %s", hand_model(), hand_data(), scratch_path("g.csv"));
    for (size_t step = 0; step < 5; step++) {
        REQUIRE_NEAR(item(result, "input", step), HAND_WEIGHTS[step], 1e-6);
        REQUIRE_NEAR(item(result, "h", step), step == 4 ? sqrt(2) : 0, 1e-6);
        REQUIRE_NEAR(item(result, "c", step), hypot(HAND_WEIGHTS[step] - 0.25, 0.5), 1e-6);
    }
    REQUIRE_CONTAINS(findings_of(result), "the input has not fallen 10-fold at the far end, 4 steps back.");
    REQUIRE(string_starts(read_text(scratch_path("g.csv")), "step,input,h,c\n0,0.3125,0,"));
}

// h = h/2 + x on the steps that are not 0, so the gradient halves with each of those.
static const char *halving_model(void) {
    Model *model = model_new("halving", "test");
    model->features = 1;
    model_add(model, LAYER_MASKING, "mask");
    Layer *rnn = model_add(model, LAYER_RNN, "rnn");
    rnn->activation = (Activation){ACTIVATION_LINEAR};
    Tensor *weights = rnn->directions[0].weights;
    REQUIRE(tensor_allocate(&weights[WEIGHT_KERNEL], 1, 1, &error) &&
            tensor_allocate(&weights[WEIGHT_RECURRENT], 1, 1, &error));
    weights[WEIGHT_KERNEL].values[0] = 1;
    weights[WEIGHT_RECURRENT].values[0] = 0.5F;
    model_add_final_state(model);
    REQUIRE_OK(model_finish(model, &error) && model_save(model, scratch_path("halving.safetensors"), &error), error);
    model_release(model);
    return scratch_path("halving.safetensors");
}

TEST(the_reach_counts_real_steps_and_is_in_the_units_of_the_data) {
    enum { STEPS = 20 };
    float x[2][STEPS] = {{0}};
    for (size_t step = 1; step < 16; step++) {
        x[0][step] = step != 13;
        x[1][step] = step < 14;
    }
    const char *data = save_inputs("masked.npy", x[0], 2, STEPS);
    const cJSON *result = run_json("gradients %s %s --output-scale 8", halving_model(), data);
    REQUIRE(isnan(item(result, "input", 0)) && isnan(item(result, "h", 16)) && cJSON_IsNull(json_get(result, "c")));
    REQUIRE(item(result, "input", 13) == 8 && item(json_get(result, "by_lag"), "h", 3) == 1);
    REQUIRE_CONTAINS(findings_of(result), "the input has fallen 10-fold from 4 steps back, and 1,000-fold from 10.");
    Explorer *explorer = open_explorer("%s %s", halving_model(), data);
    enter(explorer, "gradients");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "÷1,000");
}

TEST(one_step_has_no_reach) {
    const char *data = save_inputs("short.npy", (const float[]){3}, 1, 1);
    REQUIRE_CONTAINS(findings_of(run_json("gradients %s %s", halving_model(), data)), "input is 1 at the only step");
}

TEST(a_dip_is_no_reach) {
    float values[] = {1, 2, 0.001F, 1.5F, 0.1F, 0.01F};
    REQUIRE(gradient_reach(&(GradientCurve){.by_lag = values, 4}, 10) == NOT_FOUND);
    REQUIRE(gradient_reach(&(GradientCurve){.by_lag = values, 6}, 10) == 4);
    REQUIRE(gradient_reach(&(GradientCurve){.by_lag = values, 6}, 1000) == NOT_FOUND);
}

TEST(integrated_gradients_give_what_is_worked_out_by_hand) {
    const char *ones = save_inputs("ones.npy", (const float[]){1, 1, 1, 1, 1}, 1, 5);
    const cJSON *result = run_json("explain %s %s --index 0 --method gradients --reference %s --out %s", hand_model(),
                                   hand_data(), ones, scratch_path("a.npy"));
    const double travel[] = {3, -1, -3, -1, 7};
    size_t count;
    const float *written = read_floats(scratch_path("a.npy"), NULL, &count);
    double total = 0;
    for (size_t step = 0; step < 5; step++) {
        REQUIRE_NEAR(written[step], travel[step] * HAND_WEIGHTS[step], 1e-5);
        REQUIRE_NEAR(item(result, "effects", step), written[step], 1e-6);
        total += travel[step] * HAND_WEIGHTS[step];
    }
    REQUIRE(count == 5 && json_number(result, "points", 0) == 32);
    REQUIRE_NEAR(json_number(result, "total", 0), total, 1e-4);
    REQUIRE_NEAR(json_number(result, "change", 0), total, 1e-4);
    // The last step goes first, and then step 0.
    REQUIRE_NEAR(item(json_get(result, "deletion"), "top", 0), 8.75, 1e-5);
    REQUIRE_NEAR(item(json_get(result, "deletion"), "top", 7), 8.75 + 0.9375, 1e-5);
    REQUIRE_CONTAINS(findings_of(result), "is +8.75, at step 4.\",\"It beats random");
    REQUIRE(!strstr(findings_of(result), "add up"));
    REQUIRE_REFUSAL(run_program("explain --sample latch --index 0 --out %s", scratch_path("b.npy")), 2, "gradients");
}

TEST(the_path_starts_in_the_carried_state) {
    // Input 1 speaks for class 0, but unit 1 still holds log-odds of −10 from input 0.
    const char *data = save_inputs("stream.npy", (const float[]){-40, 0, 0, 0, 0, 0, 0, 0, 0, 2}, 2, 5),
               *zeros = save_inputs("zeros.npy", (const float[5]){0}, 1, 5);
    for (int carries = 0; carries < 2; carries++) {
        const cJSON *result = run_json("explain %s %s --index 1 --method gradients --reference %s --state %s",
                                       hand_model(), data, zeros, carries ? "carry" : "reset");
        REQUIRE_NEAR(json_number(result, "total", 0), carries ? -2.5 : 2.5, 1e-4);
    }
}

TEST(attributions_add_up_to_the_change_in_any_model) {
    size_t agreed = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        Case made = case_of(seed);
        float *neutral = neutral_input(made.data, made.data);
        Attribution attribution;
        Subject subject = {made.engine, &made.task, {made.data}, made.task.rows - 1, neutral};
        REQUIRE_OK(integrate_gradients(&subject, &attribution, &error), error);
        double sum = 0;
        for (size_t k = 0; k < made.data->steps * made.data->features; k++)
            sum += attribution.values[k];
        REQUIRE_NEAR(sum, attribution.total, 1e-4 * (1 + fabs(sum)));
        agreed += attribution.agrees;
        if (isnan(model_mask_value(made.model))) {
            double own = output_with(&made, NULL);
            memcpy(made.x, neutral, made.data->steps * made.data->features * sizeof(float));
            REQUIRE_NEAR(attribution.change, own - output_with(&made, NULL), 1e-4 * (1 + fabs(own)));
        }
        free(attribution.values);
        free(neutral);
        case_free(&made);
    }
    REQUIRE(agreed >= 54);
}

TEST(an_explanation_says_when_it_cannot_be_trusted) {
    // Each step of input 2 is neutral already, so no order is better than another.
    const cJSON *result = run_json("explain %s %s --range 2:3", hand_model(), hand_data());
    REQUIRE_CONTAINS(findings_of(result), "No step has a measurable effect on p(0).\",\"It does not beat random");
    Deletion lucky = {{{5}, {6}, {7}}}, good = {{{5}, {6}, {5}}};
    REQUIRE(!deletion_verdict(&lucky).beats_chance && deletion_verdict(&good).beats_chance);
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    enter(explorer, "press X");
    ExplainRun run = ((ExplainState *)feature_state(&explorer->workspace, &explain_feature))->run;
    Findings findings = {0};
    run.attribution.agrees = false;
    explanation_findings(&run, &findings);
    REQUIRE(findings.count == 3 && strstr(findings.items[2].text, "not to the change"));
    // Two random orders do better; and then the top parts push the other way.
    run.direction = 1;
    run.deletion = lucky;
    explanation_findings(&run, &findings);
    REQUIRE_CONTAINS(findings.items[4].text, "It does not clearly beat random");
    run.deletion = (Deletion){{{-DELETION_STAGES}, {-DELETION_STAGES * DELETION_CONTROLS / 2.0F}}};
    explanation_findings(&run, &findings);
    REQUIRE_CONTAINS(findings.items[7].text, "raises the log-odds by 1 on average, against 0.5 at random");
    findings_free(&findings);
}

TEST(over_the_data_both_methods_give_the_mean_absolute_effect) {
    const double sizes[] = {4, 4, 2, 2, 8};
    const char *zeros = save_inputs("zeros.npy", (const float[5]){0}, 1, 5);
    for (int method = 0; method < 2; method++) {
        const cJSON *result = run_json("explain %s %s --all --reference %s --method %s", hand_model(), hand_data(),
                                       zeros, method ? "gradients" : "occlusion");
        for (size_t step = 0; step < 5; step++)
            REQUIRE_NEAR(item(result, "steps", step), sizes[step] * HAND_WEIGHTS[step] / 3, 1e-5);
        REQUIRE_NEAR(item(result, "features", 0), 10.25 / 3, 1e-5);
    }
    const char *command = "explain --sample latch --all --method gradients --count 9 --json --threads";
    assert_string_equal(run_program("%s 1", command).out, run_program("%s 3", command).out);
}

TEST(the_explorer_draws_each_kind_of_explanation) {
    static const char *const samples[][2] = {
        {"digits", "speaks for 7"}, {"reviews", "'powerful'"}, {"sensor", "by feature"}};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        Explorer *explorer = open_explorer("--sample %s --range 0:4 --reference-range 0:60", samples[k][0]);
        enter(explorer, "press X");
        REQUIRE_CONTAINS(screen_text(explorer, 80, 24), samples[k][1]);
        REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "top first");
        enter(explorer, "input 1");
        REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "top first"); // it follows the input
        enter(explorer, "explain --all --count 1");
        REQUIRE_CONTAINS(screen_text(explorer, LEAST_WIDTH, LEAST_HEIGHT), "over 1 input");
        enter(explorer, "explain --index 2");
        REQUIRE(explorer->workspace.state.position == 2);
    }
}

TEST(digits_match_pytorch) {
    const char *model = shared_path("testrnn/mnist_lstm.h5"),
               *expected = shared_path("expected/mnist-explanations.npz"),
               *test = shared_path("data/mnist/t10k-images-idx3-ubyte.gz"),
               *train = shared_path("data/mnist/train-images-idx3-ubyte.gz");
    const cJSON *result = run_json("gradients %s %s --range 0:100", model, test);
    size_t count;
    for (size_t kind = 0; kind < 3; kind++) {
        const char *name = (const char *[]){"input", "h", "c"}[kind];
        const float *want = read_floats(expected, phrase("gradient_%s", name).text, &count);
        for (size_t step = 0; step < count; step++)
            REQUIRE_NEAR(item(result, name, step), want[step], 0.02 * want[step]);
    }
    run_json("explain %s %s --range 0:3 --all --method gradients --reference %s --reference-range 0:2000 --out %s",
             model, test, train, scratch_path("digits.npy"));
    const float *got = read_floats(scratch_path("digits.npy"), NULL, &count),
                *want = read_floats(expected, "attributions", &count);
    for (size_t first = 0; first < count; first += count / 3) {
        double missed = 0, size = 0;
        for (size_t k = first; k < first + count / 3; k++) {
            missed += pow(got[k] - want[k], 2);
            size += pow(want[k], 2);
        }
        REQUIRE_NEAR(sqrt(missed / size), 0, 0.02);
    }
}

RUN_TESTS(CASE(gradients_at_the_states_agree_with_finite_differences), CASE(gradients_give_what_is_worked_out_by_hand),
          CASE(the_reach_counts_real_steps_and_is_in_the_units_of_the_data), CASE(one_step_has_no_reach),
          CASE(a_dip_is_no_reach), CASE(integrated_gradients_give_what_is_worked_out_by_hand),
          CASE(the_path_starts_in_the_carried_state), CASE(attributions_add_up_to_the_change_in_any_model),
          CASE(an_explanation_says_when_it_cannot_be_trusted),
          CASE(over_the_data_both_methods_give_the_mean_absolute_effect),
          CASE(the_explorer_draws_each_kind_of_explanation), CASE(digits_match_pytorch))
