// Each known cause is planted in a copy of a model, and must be the only one named.
#include "rnnscope/base/order.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

enum { FEATURES = 3, UNITS = 6, CLASSES = 4, STEPS = 8 };
enum { FIRST = 1, SECOND = 2, HEAD = 4 }; // the layers with weights, after a Masking layer

static const LayerKind cells[] = {LAYER_LSTM, LAYER_GRU};

static size_t size_of(const Tensor *tensor) {
    return tensor->rows * tensor->columns;
}

static void fill(Tensor *tensor, size_t rows, size_t columns, Random *random) {
    Error error;
    REQUIRE_OK(tensor_allocate(tensor, rows, columns, &error), error);
    for (size_t k = 0; k < rows * columns; k++)
        tensor->values[k] = (float)random_between(random, -0.8, 0.8);
}

// As another framework would write it, if `ported`: other names, dropout, and no softmax.
static Model *build(LayerKind cell, size_t directions, bool ported, size_t classes) {
    Random random = random_stream(7, cell);
    Model *model = model_new("built", "test");
    model->steps = STEPS;
    model_add(model, LAYER_MASKING, "masking");
    for (size_t depth = 0; depth < 2; depth++) {
        Layer *layer = model_add(model, cell, phrase("%s%zu", ported ? "rnn.l" : "cell", depth).text);
        layer->reset_after = cell == LAYER_GRU;
        layer->direction_count = directions;
        layer->directions[1].reads_backwards = layer->directions[1].writes_backwards = true;
        for (size_t d = 0; d < directions; d++) {
            Tensor *weights = layer->directions[d].weights;
            fill(&weights[WEIGHT_KERNEL], depth ? directions * UNITS : FEATURES, layer_gates(layer) * UNITS, &random);
            fill(&weights[WEIGHT_RECURRENT], UNITS, layer_gates(layer) * UNITS, &random);
            fill(&weights[WEIGHT_BIAS], 1, layer_gates(layer) * UNITS, &random);
            if (cell == LAYER_GRU)
                fill(&weights[WEIGHT_CANDIDATE_BIAS], 1, UNITS, &random);
        }
        if (ported && !depth)
            model_add(model, LAYER_IDENTITY, "dropout");
    }
    model_add_final_state(model);
    Tensor *head = model_add(model, LAYER_DENSE, ported ? "fc" : "dense")->directions[0].weights;
    fill(&head[WEIGHT_KERNEL], directions * UNITS, classes, &random);
    fill(&head[WEIGHT_BIAS], 1, classes, &random);
    model_add_activation(model, (Activation){ported ? ACTIVATION_LINEAR : ACTIVATION_SOFTMAX});
    Error error;
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

static Model *plain(LayerKind cell) {
    return build(cell, 1, false, CLASSES);
}

static Tensor *weights_of(Model *model, size_t layer) {
    return model->layers[layer].directions[0].weights;
}

static const char *saved(Model *model, const char *name) {
    Error error;
    REQUIRE_OK(model_save(model, scratch_path(name), &error), error);
    model_release(model);
    return scratch_path(name);
}

static const cJSON *diff_of(Model *model, Model *other) {
    return run_json("diff %s %s --threads 1", saved(model, "a.safetensors"), saved(other, "b.safetensors"));
}

static const char *causes_in(const cJSON *json) {
    Text causes = {0};
    text_add(&causes, "%s", "");
    for (const cJSON *item = json_get(json, "evidence")->child; item; item = item->next)
        if (json_get(item, "cause"))
            text_add(&causes, "%s%s", causes.length ? " " : "", json_string(item, "cause", ""));
    return kept(text_take(&causes));
}

static const char *said(const cJSON *json) {
    return kept(cJSON_PrintUnformatted(json_get(json, "findings")));
}

static void swap_gates(Model *model, size_t layer, size_t a, size_t b) {
    for (WeightKind kind = 0; kind <= WEIGHT_BIAS; kind++) {
        Tensor *tensor = &weights_of(model, layer)[kind];
        for (size_t k = 0; k < tensor->rows * UNITS; k++) {
            float *row = tensor->values + k / UNITS * tensor->columns + k % UNITS, held = row[a * UNITS];
            row[a * UNITS] = row[b * UNITS];
            row[b * UNITS] = held;
        }
    }
}

static void reorder(Model *model) {
    swap_gates(model, SECOND, 0, 1);
}

static void reshape_kernel(Model *model) {
    Tensor *tensor = &weights_of(model, FIRST)[WEIGHT_KERNEL];
    float *old = duplicate(tensor->values, size_of(tensor), sizeof(float));
    for (size_t k = 0; k < size_of(tensor); k++)
        tensor->values[k % tensor->columns * tensor->rows + k / tensor->columns] = old[k];
    free(old);
}

static void transpose_gates(Model *model) {
    Tensor *tensor = &weights_of(model, FIRST)[WEIGHT_RECURRENT];
    float *old = duplicate(tensor->values, size_of(tensor), sizeof(float));
    for (size_t gate = 0; gate < tensor->columns; gate += UNITS)
        for (size_t row = 0; row < UNITS; row++)
            for (size_t unit = 0; unit < UNITS; unit++)
                tensor->values[row * tensor->columns + gate + unit] = old[unit * tensor->columns + gate + row];
    free(old);
}

static void scale_bias(Model *model, float scale) {
    for (WeightKind kind = WEIGHT_BIAS; kind < WEIGHT_KINDS; kind++)
        for (size_t k = 0; k < size_of(&weights_of(model, FIRST)[kind]); k++)
            weights_of(model, FIRST)[kind].values[k] *= scale;
}

static void double_bias(Model *model) {
    scale_bias(model, 2);
}

static void drop_bias(Model *model) {
    scale_bias(model, 0);
}

static void harden(Model *model) {
    model->layers[SECOND].gate_activation = (Activation){ACTIVATION_HARD_SIGMOID, 1.0F / 6};
}

static void lose_mask(Model *model) {
    model->layers[0].kind = LAYER_IDENTITY;
}

// Keeps that many bits of each weight, by way of the sum with a larger number.
static void keep_bits(Model *model, int bits, double least_spacing) {
    for (size_t layer = 0; layer < model->layer_count; layer++) {
        for (Tensor *tensor = weights_of(model, layer); tensor < weights_of(model, layer) + WEIGHT_KINDS; tensor++) {
            for (size_t k = 0; k < size_of(tensor); k++) {
                double large =
                    0x1.8p52 * fmax(exp2(floor(log2(fabs((double)tensor->values[k]))) + 1 - bits), least_spacing);
                tensor->values[k] = (float)(tensor->values[k] + large - large);
            }
        }
    }
}

static void to_float16(Model *model) {
    keep_bits(model, 11, 0x1p-24);
}

static void to_bfloat16(Model *model) {
    keep_bits(model, 8, 0);
}

static void quantise(Tensor *tensor, size_t blocks) {
    for (size_t block = 0; block < blocks; block++) {
        float most = 0;
        for (size_t k = block; k < size_of(tensor); k += blocks)
            most = fmaxf(most, fabsf(tensor->values[k]));
        for (size_t k = block; k < size_of(tensor); k += blocks)
            tensor->values[k] = roundf(tensor->values[k] / most * 127) * (most / 127);
    }
}

static void to_int8(Model *model) {
    quantise(&weights_of(model, FIRST)[WEIGHT_KERNEL], 1);
    quantise(&weights_of(model, SECOND)[WEIGHT_RECURRENT], 1);
    quantise(&weights_of(model, HEAD)[WEIGHT_KERNEL], CLASSES);
}

static void three_mistakes(Model *model) {
    double_bias(model);
    reorder(model);
    to_bfloat16(model);
}

static void add_noise(Model *model, size_t layer, double size) {
    Random random = random_stream(1, layer);
    for (Tensor *tensor = weights_of(model, layer); tensor < weights_of(model, layer) + WEIGHT_KINDS; tensor++)
        for (size_t k = 0; k < size_of(tensor); k++)
            tensor->values[k] += (float)random_between(&random, -size, size);
}

TEST(planted_causes_are_named) {
    static const struct {
        void (*plant)(Model *model);
        const char *causes, *words, *first;
    } cases[] = {
        {reorder, "gate_order", "b.safetensors has the gates of cell1 in another order", "cell1"},
        {reshape_kernel, "transposed", "transposed weights in cell0 (kernel).", "cell0"},
        {transpose_gates, "transposed", "transposed weights in cell0 (recurrent kernel).", "cell0"},
        {double_bias, "doubled_bias", "b.safetensors has the bias doubled in cell0.", "cell0"},
        {drop_bias, "missing_bias", "b.safetensors is missing the bias of cell0.", "cell0"},
        {harden, "gate_activation", "in cell1: hard sigmoid 0.167x + 0.5, not sigmoid", "cell1"},
        {lose_mask, "mask", "b.safetensors has lost the mask", "cell0"},
        {to_float16, "rounded", "rounded to float16", "cell0"},
        {to_bfloat16, "rounded", "rounded to bfloat16", "cell0"},
        {to_int8, "rounded", "rounded to int8", "cell0"},
        {three_mistakes, "doubled_bias rounded gate_order", "With that and the rest undone", "cell0"},
    };
    for (size_t k = 0; k < 2 * COUNT_OF(cases); k++) {
        Model *other = plain(cells[k % 2]);
        cases[k / 2].plant(other);
        const cJSON *json = diff_of(plain(cells[k % 2]), other);
        REQUIRE_CONTAINS(said(json), cases[k / 2].words);
        REQUIRE_CONTAINS(said(json), "undone, they agree");
        assert_string_equal(causes_in(json), cases[k / 2].causes);
        assert_string_equal(json_string(json_get(json, "first"), "layer", ""), cases[k / 2].first);
    }
}

// One large weight coarsens the grid of its whole tensor.
TEST(the_layer_whose_rounding_hurts_is_named) {
    static const struct {
        size_t layer;
        WeightKind kind;
        const char *words;
    } cases[] = {{FIRST, WEIGHT_KERNEL, "hurts most in cell0"}, {SECOND, WEIGHT_RECURRENT, "hurts most in cell1"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        Model *model = plain(LAYER_LSTM);
        weights_of(model, cases[k].layer)[cases[k].kind].values[0] = 30;
        Model *other = model_copy(model);
        to_int8(other);
        REQUIRE_CONTAINS(said(diff_of(model, other)), cases[k].words);
    }
    Model *even = plain(LAYER_GRU), *mixed = plain(LAYER_LSTM);
    to_int8(even);
    REQUIRE_CONTAINS(said(diff_of(plain(LAYER_GRU), even)), "No one layer's rounding stands out");
    three_mistakes(mixed);
    REQUIRE(!strstr(said(diff_of(plain(LAYER_LSTM), mixed)), "rounded alone"));
}

TEST(the_model_at_fault_is_named_whichever_comes_first) {
    void (*const plants[])(Model *) = {double_bias, drop_bias, lose_mask, to_bfloat16};
    for (size_t k = 0; k < COUNT_OF(plants); k++) {
        Model *model = plain(LAYER_GRU);
        plants[k](model);
        const cJSON *json = diff_of(model, plain(LAYER_GRU));
        REQUIRE(string_starts(cJSON_GetArrayItem(json_get(json, "findings"), 1)->valuestring, "a.safetensors "));
        REQUIRE_CONTAINS(said(json), "With that undone, they agree");
    }
}

static Model *folded_gru(size_t directions, bool reset_after) {
    Model *model = build(LAYER_GRU, directions, false, CLASSES);
    model->layers[FIRST].reset_after = reset_after;
    for (size_t d = 0; d < directions; d++) {
        Tensor *weights = model->layers[FIRST].directions[d].weights, *candidate = &weights[WEIGHT_CANDIDATE_BIAS];
        for (size_t unit = 0; unit < UNITS; unit++) {
            weights[WEIGHT_BIAS].values[(size_t)2 * UNITS + unit] += candidate->values[unit];
            candidate->values[unit] = 0;
        }
        if (!reset_after) {
            free(candidate->values);
            *candidate = (Tensor){0};
        }
    }
    return model;
}

TEST(causes_of_one_kind_of_cell) {
    const cJSON *json = diff_of(build(LAYER_GRU, 2, false, CLASSES), folded_gru(2, false));
    assert_string_equal(causes_in(json), "reset");
    REQUIRE_CONTAINS(said(json), "cell0/forward and cell0/backward before the recurrent product");
    assert_string_equal(json_string(json_get(json, "first"), "signal", ""), "n");
    REQUIRE_CONTAINS(said(diff_of(folded_gru(1, false), plain(LAYER_GRU))), "cell0 after the recurrent product");
    assert_string_equal(causes_in(diff_of(plain(LAYER_GRU), folded_gru(1, true))), "candidate_bias");

    Model *model = plain(LAYER_LSTM), *other = plain(LAYER_LSTM);
    for (size_t unit = 0; unit < UNITS; unit++)
        weights_of(other, FIRST)[WEIGHT_BIAS].values[UNITS + unit] += 1;
    json = diff_of(model_retain(model), other);
    assert_string_equal(causes_in(json), "forget_bias");
    assert_string_equal(json_string(json_get(json, "first"), "signal", ""), "f");

    other = plain(LAYER_LSTM); // ONNX's order, by two swaps
    swap_gates(other, FIRST, 1, 3);
    swap_gates(other, FIRST, 2, 3);
    REQUIRE_CONTAINS(said(diff_of(model_retain(model), other)), "another order: i o f g,");

    other = plain(LAYER_LSTM);
    harden(other);
    model->layers[SECOND].gate_activation = (Activation){ACTIVATION_HARD_SIGMOID, 0.2F};
    REQUIRE_CONTAINS(said(diff_of(model, other)), "0.167x + 0.5, not hard sigmoid 0.2x + 0.5");
}

TEST(noise_is_given_no_cause) {
    // The first two are as small as the rounding of float16 and of int8.
    static const double sizes[] = {2e-4, 3e-3, 0.1, 3};
    for (size_t k = 0; k < 2 * COUNT_OF(sizes); k++) {
        Model *other = plain(cells[k % 2]);
        add_noise(other, SECOND, sizes[k / 2]);
        const cJSON *json = diff_of(plain(cells[k % 2]), other);
        assert_string_equal(causes_in(json), "");
        REQUIRE_CONTAINS(said(json), "moved most in cell1");
        REQUIRE_CONTAINS(said(json), "and not in cell0 and dense");
    }
    Model *unrelated = plain(LAYER_LSTM);
    for (size_t layer = 0; layer < unrelated->layer_count; layer++)
        add_noise(unrelated, layer, 5);
    REQUIRE_CONTAINS(said(diff_of(plain(LAYER_LSTM), unrelated)), "little in common");
}

TEST(a_suspicion_that_undoing_does_not_confirm_is_not_claimed) {
    Model *other = plain(LAYER_LSTM);
    reorder(other);
    add_noise(other, SECOND, 0.02);
    assert_string_equal(causes_in(diff_of(plain(LAYER_LSTM), other)), "");

    other = plain(LAYER_LSTM);
    reorder(other);
    add_noise(other, HEAD, 0.02);
    const cJSON *json = diff_of(plain(LAYER_LSTM), other);
    assert_string_equal(causes_in(json), "gate_order");
    REQUIRE_CONTAINS(said(json), "but not to the end");
    REQUIRE(!strstr(said(json), "moved most in cell1"));
}

TEST(one_changed_weight_is_placed) {
    Model *other = plain(LAYER_LSTM);
    weights_of(other, SECOND)[WEIGHT_RECURRENT].values[3 * UNITS + 2] += 0.5F; // no effect while h is zero
    const cJSON *json = diff_of(plain(LAYER_LSTM), other), *first = json_get(json, "first");
    assert_string_equal(json_string(first, "signal", ""), "o");
    REQUIRE(json_number(first, "step", 0) == 1 && json_number(first, "unit", 0) == 2);
    REQUIRE_CONTAINS(said(json), "o (output) of cell1 moved most");
    for (const cJSON *item = json_get(json, "weights")->child; item; item = item->next)
        REQUIRE_NEAR(json_number(item, "difference", NAN),
                     string_equal(json_string(item, "name", ""), "cell1/recurrent kernel") ? 0.5 : 0, 1e-6);
}

TEST(names_dropout_and_a_final_softmax_do_not_confuse) {
    for (size_t k = 0; k < 4; k++) {
        const cJSON *json = diff_of(build(cells[k % 2], 2, k / 2, CLASSES), build(cells[k % 2], 2, !(k / 2), CLASSES));
        REQUIRE(cJSON_IsNull(json_get(json, "first")) && json_number(json, "difference", 1) == 0);
        REQUIRE(json_number(json, "changed", 1) == 0 && cJSON_GetArraySize(json_get(json, "layers")) == 5);
        assert_string_equal(json_string(cJSON_GetArrayItem(json_get(json, "layers"), 4), "other", ""),
                            k / 2 ? "dense" : "fc");
        REQUIRE_CONTAINS(said(json), "The two agree on 64 generated inputs");
        REQUIRE_CONTAINS(said(json), "ends in");
    }
}

TEST(one_model_in_two_formats_agrees) {
    const cJSON *json = run_json("diff %s %s --threads 1", shared_path("testrnn/mnist_lstm.h5"),
                                 shared_path("testrnn/mnist_lstm.onnx"));
    REQUIRE(cJSON_IsNull(json_get(json, "first")) && json_number(json, "difference", 1) < 1e-5);
}

TEST(a_new_head_and_nan_are_named) {
    const cJSON *json = diff_of(plain(LAYER_GRU), build(LAYER_GRU, 1, false, 2));
    REQUIRE(cJSON_IsNull(json_get(json, "changed")));
    REQUIRE_CONTAINS(said(json), "gives [4] values, and b.safetensors gives [2]");
    REQUIRE_CONTAINS(said(json), "to match dense of a.safetensors");
    const char *files = kept(string_format("%s %s", scratch_path("a.safetensors"), scratch_path("b.safetensors")));
    REQUIRE(run_program("diff %s --fail-under 0", files).status == 3);
    Explorer *explorer = open_explorer("%s", scratch_path("a.safetensors"));
    enter(explorer, kept(string_format("diff %s", scratch_path("b.safetensors"))));
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "cannot be compared");

    Model *other = plain(LAYER_GRU);
    weights_of(other, SECOND)[WEIGHT_BIAS].values[0] = NAN;
    json = diff_of(plain(LAYER_GRU), other);
    REQUIRE(json_number(json, "changed", 0) == 64 && cJSON_IsNull(json_get(json, "difference")));
    REQUIRE_CONTAINS(said(json), "b.safetensors gives NaN or an infinity on 64 inputs; one weight is NaN in the bias");
    assert_string_equal(causes_in(json), "");
}

// A tagger whose copy differs only in what it gives at masked steps.
TEST(padding_does_not_count) {
    Model *models[2];
    for (size_t side = 0; side < 2; side++) {
        models[side] = plain(LAYER_LSTM);
        models[side]->layers[SECOND + 1].kind = LAYER_IDENTITY;
        models[side]->layers[SECOND].zero_masked = side;
    }
    const cJSON *json = diff_of(models[0], models[1]);
    REQUIRE(cJSON_IsNull(json_get(json, "first")) && json_number(json, "difference", 1) == 0);
}

static const char *tuned_latch(void) {
    run_json("train --sample latch --range 0:64 --epochs 2 --threads 1 --out %s", scratch_path("tuned.safetensors"));
    return scratch_path("tuned.safetensors");
}

static const char *noisy_digits(void) {
    Error error;
    Model *model = model_open(&(ModelOptions){source_path("samples/digits/model.safetensors")}, &error);
    REQUIRE_OK(model, error);
    add_noise(model, model->rnns[0].layer, 0.35);
    return saved(model, "noisy.safetensors");
}

TEST(fine_tuning_is_given_no_cause) {
    const cJSON *json = run_json("diff --sample latch %s --range 0:20", tuned_latch());
    assert_string_equal(causes_in(json), "");
    REQUIRE_CONTAINS(said(json), "No known mistake explains it. The weights moved most in");
}

TEST(answers_and_scores_are_those_of_predict) {
    enum { COUNT = 60, DIGITS = 10 };
    const char *other = noisy_digits(), *data = source_path("samples/digits/test.npz");
    const char *models[] = {source_path("samples/digits/model.safetensors"), other};
    const float *outputs[2];
    double accuracy[2], changed = 0, largest = 0;
    for (size_t side = 0; side < 2; side++) {
        const char *out = scratch_path(side ? "b.npy" : "a.npy");
        accuracy[side] =
            json_number(run_json("predict %s %s --range 5:65 --out %s", models[side], data, out), "accuracy", 0);
        outputs[side] = read_floats(out, NULL, &(size_t){0});
    }
    for (size_t k = 0; k < COUNT; k++)
        changed +=
            index_of_largest(outputs[0] + k * DIGITS, DIGITS) != index_of_largest(outputs[1] + k * DIGITS, DIGITS);
    for (size_t k = 0; k < (size_t)COUNT * DIGITS; k++)
        largest = fmax(largest, fabsf(outputs[0][k] - outputs[1][k]));
    const char *line = kept(string_format("diff %s %s %s --range 5:65", models[0], other, data));
    const char *on_three = run_program("%s --threads 3 --json", line).out;
    assert_string_equal(on_three, run_program("%s --threads 1 --json", line).out);
    const cJSON *json = run_json("%s --out %s", line, scratch_path("d.csv"));
    REQUIRE(changed > 0 && json_number(json, "changed", 0) == changed);
    REQUIRE_NEAR(json_number(json, "difference", 0), largest, 1e-5);
    REQUIRE_NEAR(json_number(json, "accuracy", 0), accuracy[0], 1e-6);
    REQUIRE_NEAR(json_number(json, "other_accuracy", 0), accuracy[1], 1e-6);
    REQUIRE_NEAR(cJSON_GetArraySize(json_get(json, "gained")) - cJSON_GetArraySize(json_get(json, "lost")),
                 (accuracy[1] - accuracy[0]) * COUNT, 1e-3);
    REQUIRE_CONTAINS(read_text(scratch_path("d.csv")), phrase("\n%d,1,", json_get(json, "lost")->child->valueint).text);
    REQUIRE(
        run_program("%s --fail-under %.17g --out %s", line, (COUNT - changed) / COUNT, scratch_path("d.md")).status ==
        0);
    REQUIRE_CONTAINS(read_text(scratch_path("d.md")), "- The answers differ on");
    REQUIRE(run_program("%s --fail-under 1", line).status == 3);
}

TEST(a_regression_is_judged_in_the_units_of_the_data) {
    Model *models[2] = {build(LAYER_GRU, 1, true, 1), build(LAYER_GRU, 1, true, 1)};
    weights_of(models[1], models[1]->layer_count - 1)[WEIGHT_BIAS].values[0] += 0.25F;
    const char *line = kept(string_format("diff %s %s --task regress --output-scale 10",
                                          saved(models[0], "a.safetensors"), saved(models[1], "b.safetensors")));
    const cJSON *json = run_json("%s --set oracle.delta=2", line);
    REQUIRE_CONTAINS(said(json), "by 2 or more on 64 of 64 generated inputs, and the outputs by up to 2.5.");
    REQUIRE_NEAR(json_number(json, "difference", 0), 0.25, 1e-6);
    REQUIRE_CONTAINS(said(run_json("%s --set oracle.delta=3", line)), "No answer differs by 3 or more");
}

TEST(each_model_carries_its_own_state) {
    Error error;
    Model *model = model_open(&(ModelOptions){source_path("samples/sensor/model.safetensors")}, &error);
    REQUIRE_OK(model, error);
    model->steps = 2; // so that the state that a window starts in decides its answer
    const char *first = saved(model_retain(model), "a.safetensors");
    Tensor *bias = &weights_of(model, model->rnns[0].layer)[WEIGHT_BIAS];
    memset(bias->values, 0, size_of(bias) * sizeof(float));
    const char *other = saved(model, "b.safetensors");
    const char *data = kept(string_format("%s --input temperature,humidity,sunlight --labels temperature "
                                          "--normalise zscore --state carry --range 5:70",
                                          source_path("samples/sensor/test.csv")));
    double rmse = json_number(run_json("predict %s %s", other, data), "rmse", NAN);
    const cJSON *json = run_json("diff %s %s %s", first, other, data);
    assert_string_equal(causes_in(json), "missing_bias");
    REQUIRE_NEAR(json_number(json, "other_rmse", NAN), rmse, 1e-5);
}

TEST(wrong_use_is_refused) {
    const char *digits = source_path("samples/digits/model.safetensors");
    REQUIRE_REFUSAL(run_program("diff %s", digits), 2, "MODEL OTHER [DATA]");
    REQUIRE_REFUSAL(run_program("diff --sample latch %s", digits), 1, "two models of the same inputs");
    REQUIRE_REFUSAL(run_program("diff --sample latch %s --fail-under 99", digits), 2, "a share");
    REQUIRE_CONTAINS(run_program("diff --help").out, "rnnscope diff MODEL OTHER [DATA]");
}

TEST(the_explorer_goes_to_changed_inputs_and_the_parting) {
    const char *other = noisy_digits();
    const cJSON *json = run_json("diff --sample digits %s --range 0:40", other), *first = json_get(json, "first");
    Explorer *explorer = open_explorer("--sample digits --range 0:40");
    const State *now = &explorer->workspace.state;
    REQUIRE_CONTAINS(refuse(explorer, "parting"), "diff FILE");
    enter(explorer, kept(string_format("diff %s", other)));
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "The answers differ on");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "answer differs");
    enter(explorer, "input 0");
    for (const cJSON *input = json_get(json, "changed_inputs")->child; input; input = input->next) {
        if (input->valueint > 0)
            explorer_key(explorer, "n");
        REQUIRE(now->position == (size_t)input->valueint);
        REQUIRE_CONTAINS(screen_text(explorer, 130, 36), "answer differs");
    }
    enter(explorer, "goto end; parting all");
    REQUIRE((double)now->position == json_number(first, "input", -1) &&
            (double)now->cursor.step == json_number(first, "step", -1) &&
            (double)now->cursor.unit == json_number(first, "unit", -1));
    explorer_key(explorer, "F");
    REQUIRE_CONTAINS(screen_text(explorer, 130, 36), "weights moved");
    enter(explorer, kept(string_format("diff %s", source_path("samples/digits/setup.json"))));
    REQUIRE_CONTAINS(screen_text(explorer, 60, 20), "answer agrees");
    REQUIRE_CONTAINS(refuse(explorer, "disagreement +1"), "no answer differs");
}

TEST(models_with_no_layer_in_common_part_nowhere) {
    const cJSON *result = diff_of(plain(LAYER_LSTM), build(LAYER_GRU, 2, false, CLASSES));
    const char *findings = kept(cJSON_PrintUnformatted(json_get(result, "findings")));
    REQUIRE(!cJSON_GetArraySize(json_get(result, "layers")) && !strstr(findings, "matched layer"));
    REQUIRE_CONTAINS(findings, "has no layer of the same kind and shape");
}

TEST(a_second_model_in_the_place_of_data_points_to_diff) {
    const char *model = source_path("samples/digits/model.safetensors");
    REQUIRE_REFUSAL(run_program("predict %s %s", model, source_path("samples/prices/model.keras")), 1,
                    "is a model, not data; to compare two models: rnnscope diff");
    const char *data[] = {source_path("samples/latch/test.npz"), source_path("samples/sensor/test.csv"),
                          scratch_text("rows.json", "[{\"model\": \"a\", \"weights\": 1}]"),
                          scratch_text("cut.h5", "\x89HDF\r\n\x1a\n")};
    for (size_t k = 0; k < COUNT_OF(data); k++) {
        Outcome outcome = run_program("predict %s %s", model, data[k]);
        REQUIRE_REFUSAL(outcome, 1, path_name(data[k]));
        REQUIRE(!strstr(outcome.err, "is a model"));
    }
}

RUN_TESTS(CASE(a_second_model_in_the_place_of_data_points_to_diff), CASE(models_with_no_layer_in_common_part_nowhere),
          CASE(planted_causes_are_named), CASE(the_model_at_fault_is_named_whichever_comes_first),
          CASE(causes_of_one_kind_of_cell), CASE(noise_is_given_no_cause),
          CASE(a_suspicion_that_undoing_does_not_confirm_is_not_claimed), CASE(one_changed_weight_is_placed),
          CASE(names_dropout_and_a_final_softmax_do_not_confuse), CASE(one_model_in_two_formats_agrees),
          CASE(a_new_head_and_nan_are_named), CASE(padding_does_not_count), CASE(fine_tuning_is_given_no_cause),
          CASE(answers_and_scores_are_those_of_predict), CASE(a_regression_is_judged_in_the_units_of_the_data),
          CASE(each_model_carries_its_own_state), CASE(the_layer_whose_rounding_hurts_is_named),
          CASE(wrong_use_is_refused), CASE(the_explorer_goes_to_changed_inputs_and_the_parting))
