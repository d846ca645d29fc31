// Attention beside integrated gradients, and the other explanations on models that branch.
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/model/graph.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

enum { STEPS = 8, PEAK = 5, INPUTS = 40 };

static float *weights(Layer *layer, WeightKind kind, size_t rows, size_t columns) {
    Tensor *tensor = &layer->directions[0].weights[kind];
    REQUIRE(tensor_allocate(tensor, rows, columns, &(Error){0}));
    return tensor->values;
}

static const char *saved(Model *model) {
    Error error;
    model_add_output(model, "y", model_last_value(model));
    REQUIRE_OK(model_finish(model, &error) && model_save(model, scratch_path("model.safetensors"), &error), error);
    model_release(model);
    return scratch_path("model.safetensors");
}

// Every other input is the negative of the one before, so the neutral input is zeros. The first is all ones.
static const char *signs(void) {
    float x[INPUTS * STEPS];
    Random random = random_stream(1, 0);
    for (size_t k = 0; k < COUNT_OF(x); k++)
        x[k] = k / STEPS % 2 ? -x[k - STEPS] : k < STEPS || random_between(&random, 0, 1) < 0.5 ? 1 : -1;
    Array array = array_of(TYPE_F32, x, 3, (size_t[]){INPUTS, STEPS, 1});
    REQUIRE(npy_write(scratch_path("x.npy"), &array, &(Error){0}));
    return scratch_path("x.npy");
}

// Step PEAK has `odds` times the weight of each other one. The answer is Σ weight[t]·(now·x[t] + before·x[t − 1]).
static const char *pooling(float odds, float now, float before) {
    Model *model = model_new("pooling", "test");
    size_t x = model_add_input(model, "x", (Shape){STEPS, 1, true});
    Layer *rnn = model_add_from(model, LAYER_RNN, "rnn", &x, 1);
    rnn->activation = (Activation){ACTIVATION_LINEAR};
    weights(rnn, WEIGHT_KERNEL, 1, 2)[0] = weights(rnn, WEIGHT_RECURRENT, 2, 2)[1] = 1;
    size_t states = model_last_value(model);
    weights(model_add(model, LAYER_DENSE, "nothing"), WEIGHT_KERNEL, 2, 1);
    weights(model_add_from(model, LAYER_CONSTANT, "by_place", NULL, 0), WEIGHT_KERNEL, STEPS, 1)[PEAK] = logf(odds);
    model_add_from(model, LAYER_ELEMENTWISE, "scores", (size_t[]){states + 1, states + 2}, 2);
    model_add(model, LAYER_STEP_SOFTMAX, "weights");
    model_add_from(model, LAYER_ELEMENTWISE, "weighed", (size_t[]){states, model_last_value(model)}, 2)->operation =
        ARITHMETIC_MULTIPLY;
    model_add(model, LAYER_REDUCE, "pooled")->reduction = REDUCE_SUM;
    memcpy(weights(model_add(model, LAYER_DENSE, "answer"), WEIGHT_KERNEL, 2, 1), (float[]){now, before},
           2 * sizeof(float));
    return kept(string_format("%s %s", saved(model), signs()));
}

static const cJSON *first_check(const char *files) {
    return cJSON_GetArrayItem(json_get(run_json("attention %s --index 0", files), "checks"), 0);
}

static double item(const cJSON *object, const char *key, int index) {
    return cJSON_GetNumberValue(cJSON_GetArrayItem(json_get(object, key), index));
}

TEST(each_verdict_is_given_where_it_is_true) {
    const cJSON *check = first_check(pooling(93, 0, 1));
    assert_string_equal(json_string(check, "verdict", ""), "misleads");
    REQUIRE(json_number(check, "attended", 0) == PEAK && json_number(check, "attributed", 0) == PEAK - 1);
    for (int step = 0; step < STEPS; step++) {
        double effect = step == PEAK - 1 ? 0.93 : step == STEPS - 1 ? 0 : 0.01;
        REQUIRE_NEAR(item(check, "gradients", step), effect, 1e-5);
        REQUIRE_NEAR(item(check, "without", step), effect, 1e-5);
    }
    assert_string_equal(json_string(first_check(pooling(93, 1, 0)), "verdict", ""), "agrees");
    assert_string_equal(json_string(first_check(pooling(93, 1, 1.5F)), "verdict", ""), "holds");
    assert_string_equal(json_string(first_check(pooling(1.2F, 1, 0)), "verdict", ""), "even");
    assert_string_equal(json_string(first_check(pooling(1.8F, 1, 0)), "verdict", ""), "unconfirmed");
    assert_string_equal(json_string(first_check(pooling(93, 0, 0)), "verdict", ""), "unconfirmed");
}

// One-hot text of a single word, so the padding is zeros and nothing masks it.
TEST(attention_on_padding_is_called_so) {
    pooling(93, 1, 0);
    const char *files = kept(string_format("%s --vocab %s --tokens word --text 'a a'",
                                           scratch_path("model.safetensors"), scratch_text("a.txt", "a\n")));
    assert_string_equal(json_string(first_check(files), "verdict", ""), "on padding");
}

TEST(over_the_data_attention_is_held_against_chance_and_the_gradients) {
    const char *said = run_program("attention %s --all", pooling(93, 1, 0)).out;
    REQUIRE_CONTAINS(said, "in 100% of 40 answers, which beats chance (12%)");
    REQUIRE_CONTAINS(said, "in 100%, no clear difference");
    said = run_program("attention %s --all", pooling(93, 0, 1)).out;
    REQUIRE_CONTAINS(said, "in 0% of 40 answers, which does not clearly beat chance");
    REQUIRE_CONTAINS(said, "in 100%, clearly more often");
    REQUIRE_CONTAINS(run_program("attention %s --all", pooling(93, 0, 0)).out, "No answer moves");
    REQUIRE_REFUSAL(run_program("attention --sample latch --index 0"), 1, "has no attention");
    REQUIRE_REFUSAL(run_program("attention %s --index 0 --at 1", pooling(2, 1, 0)), 2, "answers only once");
}

TEST(the_view_opens_on_its_verdict_and_says_what_a_poke_does) {
    Explorer *explorer = open_explorer("%s", pooling(93, 1, 0));
    enter(explorer, "view attention; attend 5");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "looks most at step 5, and it does matter");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), " 93% ");
    explorer = open_explorer("%s", pooling(93, 0, 1));
    enter(explorer, "view attention; attend 0");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "looks most at step 5, but the answer rests more on step 4");
    explorer_key(explorer, "=");
    REQUIRE_CONTAINS(explorer->prompt.text, "poke attention[0,0] =");
    enter(explorer, "poke attention[0,0] = 0.505");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "goes from 0.99 to 0.495");
}

// Input 2 is "tuesday 2 september 1975", and its answer at step 3 is the 5, which is step 23.
TEST(each_step_of_a_decoder_is_explained_on_the_source) {
    const cJSON *report = run_json("attention --sample dates --index 2");
    REQUIRE(cJSON_GetArraySize(json_get(report, "checks")) == 11);
    REQUIRE(json_number(cJSON_GetArrayItem(json_get(report, "checks"), 3), "attended", 0) == 23);
    for (const char *const *method = (const char *[]){"occlusion", "gradients", NULL}; *method; method++) {
        report = run_json("explain --sample dates --index 2 --at 3 --method %s", *method);
        assert_string_equal(json_string(report, "prediction", ""), "5");
        assert_string_equal(json_string(report, "label", ""), "5");
        for (int step = 0; step < 20; step++)
            REQUIRE(fabs(item(report, "effects", step)) < fabs(item(report, "effects", 23)));
    }
    REQUIRE_NEAR(json_number(report, "total", 0), json_number(report, "change", NAN),
                 0.011 * json_number(report, "change", 0));
    Explorer *explorer = open_explorer("--sample dates");
    enter(explorer, "input 2; layer decoder; goto 0; view explain; goto 3");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "The answer ‘5’ at step 3 rests most on input step 23, '5'");
    enter(explorer, "view attention");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "tuesday·2·september·1975");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "To answer ‘5’, attention looks most at ‘5’ (step 23)");
}

TEST(gradients_and_probes_know_a_decoder_from_an_encoder) {
    const cJSON *report = run_json("gradients --sample dates --layer decoder --at 3 --count 12");
    REQUIRE(cJSON_GetArraySize(json_get(report, "input")) == 28 && cJSON_GetArraySize(json_get(report, "h")) == 11);
    REQUIRE(item(report, "h", 3) > 0 && item(report, "h", 4) == 0);
    REQUIRE(cJSON_GetArraySize(json_get(json_get(report, "by_lag"), "h")) == 4);
    // Step 4 is always a dash, and the last digit of the year at step 3 comes by attention and not by the state.
    report = run_json("probe --sample dates --layer decoder --count 100");
    REQUIRE(item(report, "probe", 4) == 1 && item(report, "probe", 3) < 0.3 && item(report, "readout", 3) > 0.9);
    report = run_json("probe --sample dates --layer encoder --at 4 --count 20");
    REQUIRE(item(report, "probe", 0) == 1 && isnan(item(report, "readout", 0)));
}

// The answer is Σ (a[id] + b[id]) over the steps, from two embeddings of the same ids.
TEST(integrated_gradients_go_through_every_embedding_of_the_input) {
    Model *model = model_new("twice", "test");
    size_t ids = model_add_input(model, "ids", (Shape){2, 1, true}), tables[2];
    for (size_t k = 0; k < 2; k++) {
        memcpy(weights(model_add_from(model, LAYER_EMBEDDING, k ? "b" : "a", &ids, 1), WEIGHT_KERNEL, 3, 1),
               k ? (float[]){0, 10, 20} : (float[]){0, 1, 2}, 3 * sizeof(float));
        tables[k] = model_last_value(model);
    }
    model_add_from(model, LAYER_ELEMENTWISE, "both", tables, 2);
    Layer *rnn = model_add(model, LAYER_RNN, "sum");
    rnn->activation = (Activation){ACTIVATION_LINEAR};
    weights(rnn, WEIGHT_KERNEL, 1, 1)[0] = weights(rnn, WEIGHT_RECURRENT, 1, 1)[0] = 1;
    model_add_final_state(model);
    const char *files = kept(
        string_format("%s --vocab %s --text 'two one'", saved(model), scratch_text("words.txt", "<pad>\none\ntwo\n")));
    const cJSON *report = run_json("explain %s --method gradients", files);
    REQUIRE_NEAR(item(report, "effects", 0), 22, 1e-4);
    REQUIRE_NEAR(item(report, "effects", 1), 11, 1e-4);
    REQUIRE_NEAR(item(run_json("gradients %s", files), "input", 0), sqrt(2), 1e-5);
}

TEST(each_view_opens_on_a_sentence_that_the_measurement_bears_out) {
    Explorer *explorer = open_explorer("%s", pooling(93, 0, 1));
    enter(explorer, "view explain");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "The answer 0.99 is raised most by step 4.");
    enter(explorer, "view gradients");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "from 1 of the 8 steps, and is strongest 3 steps from the end");
    explorer = open_explorer("%s", pooling(1, 1, 0));
    enter(explorer, "view explain");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "No part of the input clearly carries the answer");
    enter(explorer, "view gradients");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "from all 8 steps");
    enter(explorer, "view decode");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "has nothing to write");
    explorer = open_explorer("--sample recall-rnn --range 0:100");
    enter(explorer, "view gradients");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "mostly from the last");
    // The latch's cue comes at a step from 1 to 6, and a dash that is always there needs no state.
    explorer = open_explorer("--sample latch");
    enter(explorer, "probe");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "and best at step 6: 100%");
    explorer = open_explorer("--sample dates --range 0:60 --reference-range 0:60 --layer encoder");
    enter(explorer, "probe --at 4");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "At no step does a linear reading");
}

RUN_TESTS(CASE(attention_on_padding_is_called_so), CASE(each_verdict_is_given_where_it_is_true),
          CASE(over_the_data_attention_is_held_against_chance_and_the_gradients),
          CASE(the_view_opens_on_its_verdict_and_says_what_a_poke_does),
          CASE(each_step_of_a_decoder_is_explained_on_the_source),
          CASE(gradients_and_probes_know_a_decoder_from_an_encoder),
          CASE(integrated_gradients_go_through_every_embedding_of_the_input),
          CASE(each_view_opens_on_a_sentence_that_the_measurement_bears_out))
