// `diagnose` on the command line and in the explorer.
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

// It answers gain × its last input, through two layers.
static const char *repeating_model(const char *first_name, float gain) {
    Model *model = model_new("repeating", "test");
    Error error;
    for (size_t k = 0; k < 2; k++) {
        Layer *layer = model_add(model, LAYER_RNN, k ? "second" : first_name);
        layer->activation = (Activation){ACTIVATION_LINEAR};
        Tensor *weights = layer->directions[0].weights;
        REQUIRE(tensor_allocate(weights + WEIGHT_KERNEL, 1, 1, &error) &&
                tensor_allocate(weights + WEIGHT_RECURRENT, 1, 1, &error));
        *weights[WEIGHT_KERNEL].values = k ? gain : 1;
    }
    model_add_final_state(model);
    const char *path = scratch_path("model.safetensors");
    REQUIRE_OK(model_finish(model, &error) && model_save(model, path, &error), error);
    model_release(model);
    return path;
}

// The model and two shops, one after the other, whose sales are noise around levels this far apart.
static const char *shops(const char *model, double apart) {
    Text table = {0};
    Random random = random_stream(0, 0);
    text_add(&table, "date,shop,sales\n");
    for (int row = 0; row < 112; row++)
        text_add(&table, "2024-%02d-%02d,%c,%f\n", 2 + row % 56 / 28, 1 + row % 28, row < 56 ? 'A' : 'B',
                 (row < 56 ? 0 : apart) + random_between(&random, 0, 1));
    return kept(string_format("%s %s --input sales --labels sales --window 4", model,
                              scratch_text("shops.csv", kept(text_take(&table)))));
}

static const cJSON *entry_for(const cJSON *report, const char *list, const char *check) {
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(report, list)) {
        if (string_equal(cJSON_IsString(entry) ? entry->valuestring : json_string(entry, "check", ""), check))
            return entry;
    }
    return NULL;
}

TEST(several_series) {
    const char *model = repeating_model("first", 1);
    const cJSON *first = json_get(run_json("diagnose %s", shops(model, 100)), "findings")->child;
    assert_string_equal(json_string(first, "check", ""), "several-series");
    assert_string_equal(json_string(first, "level", ""), "problem");
    assert_string_equal(json_string(first, "options", ""), "--group 'shop'");
    // Four windows cross, and one of them misses by 100.
    REQUIRE(json_number(json_get(first, "evidence"), "windows_that_cross", 0) == 4);
    REQUIRE_NEAR(json_number(json_get(first, "evidence"), "rmse_across_series", 0), 50, 1);
    REQUIRE(entry_for(run_json("diagnose %s --group shop", shops(model, 100)), "passed", "several-series"));
    const cJSON *alike = entry_for(run_json("diagnose %s", shops(model, 0)), "findings", "several-series");
    assert_string_equal(json_string(alike, "level", ""), "note");
}

TEST(the_options_of_a_fix_give_its_score) {
    // Trained on z-scores, and given sales of about a thousandth.
    Text table = {0};
    text_add(&table, "sales\n");
    for (int row = 0; row < 200; row++)
        text_add(&table, "%g\n", 0.005 + 0.001 * (row % 2) + 1e-5 * sin(row));
    const char *files = kept(string_format("%s %s --labels sales --window 4", repeating_model("first", -1),
                                           scratch_text("sales.csv", kept(text_take(&table)))));
    const cJSON *finding = entry_for(run_json("diagnose %s", files), "findings", "input-scale");
    double promised = json_number(json_get(finding, "evidence"), "rmse_after", NAN);
    const char *options = kept(string_copy(json_string(finding, "options", "")));
    REQUIRE(promised < 1e-4);
    REQUIRE_NEAR(json_number(run_json("predict %s %s", files, options), "rmse", NAN), promised, promised / 10);
}

// Inputs of noise this wide. A label is scale × the last input + offset, plus noise of its own.
static const char *noise(const char *name, double width, double scale, double offset, double own) {
    enum { INPUTS = 100, STEPS = 4 };
    float x[INPUTS][STEPS], y[INPUTS];
    Random random = random_stream(0, 0);
    for (size_t input = 0; input < INPUTS; input++) {
        for (size_t step = 0; step < STEPS; step++)
            x[input][step] = (float)(1 + width * random_between(&random, -1, 1));
        y[input] = (float)(scale * x[input][STEPS - 1] + offset + own * random_between(&random, -1, 1));
    }
    NamedArray arrays[] = {{"x", array_of(TYPE_F32, x, 3, (const size_t[]){INPUTS, STEPS, 1})},
                           {"y", array_of(TYPE_F32, y, 1, (const size_t[]){INPUTS})}};
    Error error;
    REQUIRE_OK(npz_write(scratch_path(name), arrays, 2, &error), error);
    return scratch_path(name);
}

static const cJSON *worst_finding(const char *data) {
    const char *reference = noise("reference.npz", 1, 1, 0, 0.1);
    return json_get(run_json("diagnose %s %s --reference %s", repeating_model("first", 1), data, reference), "findings")
        ->child;
}

TEST(outputs_that_were_not_scaled_back) {
    // At 500 the output looks constant beside its labels, and at 10 the model looks overfitted.
    const char *model = repeating_model("first", 1);
    for (int scale = 10; scale <= 500; scale *= 50) {
        const char *data = noise("x.npz", 1, scale, 70, 0.1);
        const cJSON *finding = worst_finding(data);
        assert_string_equal(json_string(finding, "check", ""), "output-scale");
        const char *options = kept(string_copy(json_string(finding, "options", "")));
        REQUIRE_NEAR(json_number(run_json("predict %s %s %s", model, data, options), "rmse", NAN), 0.1 / sqrt(3), 0.01);
    }
    // In the right units; with labels that no line reaches; and with outputs that have collapsed.
    const char *innocent[] = {noise("a.npz", 1, 1, 0, 0.1), noise("b.npz", 1, 10, 70, 20),
                              noise("c.npz", 0.001, 1e4, 70, 0.1)};
    for (size_t k = 0; k < COUNT_OF(innocent); k++)
        REQUIRE(entry_for(run_json("diagnose %s %s", model, innocent[k]), "passed", "output-scale"));
}

TEST(faults_of_the_data_are_not_blamed_on_the_model) {
    REQUIRE_CONTAINS(json_string(worst_finding(noise("x.npz", 1, 0, 1, 1)), "fix", ""), "order of the reference");
    REQUIRE_CONTAINS(json_string(worst_finding(noise("x.npz", 1, 1, 0, 1.1)), "fix", ""), "Use more data");
    REQUIRE_CONTAINS(run_program("diagnose %s %s", repeating_model("first", 1), noise("x.npz", 0, 1, 0, 1)).out,
                     "The inputs are all the same");
    REQUIRE_CONTAINS(run_program("diagnose %s %s", repeating_model("first", 0), noise("x.npz", 1, 1, 0, 1)).out,
                     "The model gives nearly the same output");
}

TEST(strict_markdown_and_no_data) {
    const char *model = repeating_model("first", NAN);
    Outcome outcome = run_program("diagnose %s --strict --out %s", shops(model, 1), scratch_path("report.md"));
    REQUIRE(outcome.status == 3);
    REQUIRE_CONTAINS(outcome.out, "✗ problem: weights-not-finite");
    REQUIRE_CONTAINS(read_text(scratch_path("report.md")), "## weights-not-finite (problem)");
    const cJSON *report = run_json("diagnose %s --strict", repeating_model("first", 1));
    REQUIRE(!cJSON_GetArraySize(json_get(report, "findings")) && cJSON_GetArraySize(json_get(report, "passed")) == 1);
    assert_string_equal(json_string(entry_for(report, "skipped", "overflow"), "needs", ""), "data");
}

TEST(of_the_samples_only_reviews_has_a_problem) {
    static const char *const healthy[] = {"digits", "latch", "molecules", "sensor"};
    for (size_t k = 0; k < COUNT_OF(healthy); k++)
        REQUIRE(!cJSON_GetArraySize(
            json_get(run_json("diagnose --sample %s --range 0:200 --reference-range 0:1000", healthy[k]), "findings")));
    const cJSON *findings = json_get(run_json("diagnose --sample reviews"), "findings");
    REQUIRE(cJSON_GetArraySize(findings) == 1);
    assert_string_equal(json_string(findings->child, "check", ""), "overfitting");
}

TEST(the_view_leads_with_the_verdict) {
    Explorer *explorer = open_explorer("%s", shops(repeating_model("first", 1), 100));
    enter(explorer, "press Y");
    const char *screen = screen_text(explorer, 80, 24);
    REQUIRE_CONTAINS(screen, "✗ The table holds several series");
    REQUIRE_CONTAINS(screen, "✓ finite states");
    REQUIRE_CONTAINS(screen, "kept apart");
    REQUIRE_CONTAINS(screen, "--group 'shop'");
    REQUIRE_CONTAINS(screen_text(explorer, 130, 36), "needs --reference");
    enter(explorer, "press Enter");
    assert_string_equal(explorer->workspace.view, "step");
    REQUIRE(explorer->workspace.state.position == 54);
    REQUIRE_CONTAINS(refuse(explorer, "check overfitting; check show"), "needs --reference");
}

TEST(every_check_draws_and_its_command_runs) {
    Explorer *explorer = open_explorer("%s --group shop", shops(repeating_model("first; quit", 1), 100));
    enter(explorer, "diagnose");
    static const char *const checks[] = {"input-scale", "exploding-gradient", "constant-output", "lagging-forecast",
                                         "vanishing-gradient"};
    for (size_t k = 0; k < COUNT_OF(checks); k++) {
        enter(explorer, phrase("view diagnose; check %s", checks[k]).text);
        for (int width = 20; width < 140; width += 23)
            screen_text(explorer, width, width / 4);
        enter(explorer, "check show");
        REQUIRE(!explorer->workspace.quitting);
        REQUIRE(explorer->workspace.page.title || !string_equal(explorer->workspace.view, "diagnose"));
    }
}

TEST(the_verdict_says_what_to_give_and_what_was_left_out) {
    REQUIRE_CONTAINS(json_string(run_json("diagnose --sample prices"), "verdict", ""), "; the last value scores 1.");
    REQUIRE_CONTAINS(json_string(run_json("diagnose --sample molecules --range 0:40"), "verdict", ""),
                     "; the mean scores");
    const cJSON *bare =
        run_json("diagnose %s %s", source_path("samples/prices/model.keras"), source_path("samples/prices/test.csv"));
    REQUIRE_CONTAINS(json_string(bare, "verdict", ""), "if it forecasts price, give that as --labels");
    REQUIRE_CONTAINS(json_string(run_json("diagnose --sample dates --range 0:40"), "verdict", ""),
                     "only source was checked, not target");
    const char *one_input = run_program("diagnose --sample latch").out;
    REQUIRE(strstr(one_input, "not looked for: a backdoor") && !strstr(one_input, "--main-input"));
    REQUIRE(!strstr(run_program("diagnose --sample prices").out, "backdoor"));
}

// Noise about two levels: the last value misses by about 0.4, the mean by 5, and 0.8 of the last value by 1.5.
TEST(losing_to_the_last_value_is_no_clean_bill) {
    const char *worse =
        json_string(run_json("diagnose %s --group shop", shops(repeating_model("first", 0.8F), 10)), "verdict", "");
    REQUIRE(strstr(worse, "no clean bill of health") && !strstr(worse, "of the inputs"));
    REQUIRE(!strstr(json_string(run_json("diagnose --sample sensor"), "verdict", ""), "no clean bill"));
}

TEST(a_scaler_beside_the_model_is_named_when_the_scale_is_wrong) {
    const char *model = scratch_path("prices.keras"), *data = source_path("samples/prices/test.csv");
    Error error;
    Blob *blob = blob_open(source_path("samples/prices/model.keras"), &error);
    REQUIRE_OK(blob && file_write(model, blob->bytes, blob->size, &error), error);
    blob_release(blob);
    REQUIRE(!strstr(run_program("diagnose %s %s --labels price", model, data).err, "beside the model"));
    scratch_text("my_scaler.json", "{}");
    REQUIRE_CONTAINS(run_program("diagnose %s %s --labels price", model, data).err, "my_scaler.json lies beside");
    REQUIRE(!strstr(run_program("diagnose %s %s --labels price --normalise zscore", model, data).err, "beside the"));
}

RUN_TESTS(CASE(losing_to_the_last_value_is_no_clean_bill),
          CASE(a_scaler_beside_the_model_is_named_when_the_scale_is_wrong),
          CASE(the_verdict_says_what_to_give_and_what_was_left_out), CASE(several_series),
          CASE(outputs_that_were_not_scaled_back), CASE(faults_of_the_data_are_not_blamed_on_the_model),
          CASE(the_options_of_a_fix_give_its_score), CASE(strict_markdown_and_no_data),
          CASE(of_the_samples_only_reviews_has_a_problem), CASE(the_view_leads_with_the_verdict),
          CASE(every_check_draws_and_its_command_runs))
