// Checking a model against labels and against the user's own outputs, and reading text in the explorer.
#include "rnnscope/base/statistics.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

static const char *zoo(const char *file) {
    return source_path(phrase("tests/fixtures/zoo/%s", file).text);
}

static const char *save(const char *name, const float *values, size_t rank, const size_t *shape) {
    Array array = array_of(TYPE_F32, values, rank, shape);
    Error error;
    const char *path = scratch_path(name);
    REQUIRE_OK(npy_write(path, &array, &error), error);
    return path;
}

TEST(expect_names_the_head_that_matches) {
    const char *files = kept(string_format("%s %s --expect %s", zoo("pytorch-mean-pool/model.pt"),
                                           zoo("pytorch-mean-pool/x.npy"), zoo("pytorch-mean-pool/y.npy")));
    const cJSON *result = run_json("predict %s", files);
    REQUIRE(!json_bool(result, "matches", true) && json_number(result, "difference", 0) > 1e-3);
    REQUIRE_CONTAINS(json_string(result, "matches_with", NULL), "--head mean");
    REQUIRE(json_bool(run_json("predict %s --head mean,linear --range 2:5", files), "matches", false));
    REQUIRE_REFUSAL(run_program("predict %s %s --expect %s", hand_model(), hand_data(), zoo("pytorch-mean-pool/y.npy")),
                    1, "the outputs are [3, 2]");
}

TEST(a_score_near_chance_names_the_scale_that_does_better) {
    const char *digits = kept(string_format("%s %s --range 0:100", source_path("samples/digits/model.safetensors"),
                                            source_path("samples/digits/test.npz")));
    const char *warning = json_string(run_json("predict %s --scale 0.000001", digits), "warning", NULL);
    REQUIRE_CONTAINS(warning, "near chance");
    REQUIRE_CONTAINS(warning, "--scale 1/255 does better");
    REQUIRE(!json_get(run_json("predict %s", digits), "warning"));
    REQUIRE_CONTAINS(screen_text(open_explorer("%s --scale 0.000001", digits), 120, 36), "near chance");
}

// Five inputs cannot tell one scale from another, however the answers fall.
TEST(advice_needs_a_gain_beyond_chance_and_says_what_was_tried) {
    const char *digits = kept(string_format("%s %s --scale 0.000001", source_path("samples/digits/model.safetensors"),
                                            source_path("samples/digits/test.npz")));
    const char *warning = json_string(run_json("predict %s --range 0:5", digits), "warning", NULL);
    REQUIRE_CONTAINS(warning, "8 other choices of scale were tried on 5 inputs, and none gains beyond chance");
    REQUIRE(!strstr(warning, "head") && !strstr(warning, "padding"));
    REQUIRE_NEAR(binomial_tail(8, 10, 0.5), (45 + 10 + 1) / 1024.0, 1e-12);
    REQUIRE_NEAR(binomial_tail(1, 3000, 0.001), 1 - pow(0.999, 3000), 1e-9);
}

TEST(thresholds_give_status_3_and_failures_are_json_too) {
    const char *files = kept(string_format("%s %s", hand_model(), hand_data()));
    double accuracy = json_number(run_json("predict %s", files), "accuracy", NAN);
    REQUIRE(accuracy > 0 && accuracy < 1);
    REQUIRE(run_program("predict %s --fail-under %.17g", files, accuracy).status == 0);
    Outcome missed = run_program("predict %s --fail-under %.17g --json", files, accuracy + 0.01);
    REQUIRE(missed.status == 3 && strstr(missed.out, "accuracy") && !strstr(missed.out, "\"error\""));
    REQUIRE_REFUSAL(run_program("predict %s --fail-over 1", files), 2, "--fail-under");
    REQUIRE_REFUSAL(run_program("predict %s --strict", files), 2, "--expect");
    const char *zeros = save("zeros.npy", (const float[6]){0}, 2, (const size_t[]){3, 2});
    REQUIRE(run_program("predict %s --expect %s", files, zeros).status == 0);
    REQUIRE(run_program("predict %s --expect %s --strict", files, zeros).status == 3);
    assert_string_equal(run_program("predict %s nothing.npy --json", hand_model()).out,
                        "{\"error\":{\"message\":\"nothing.npy: no such file; check the path\",\"status\":1}}\n");
}

TEST(errors_names_the_value_that_missed_and_the_time_that_was_forecast) {
    const char *table =
        scratch_text("days.csv", "day,load\n2024-03-01,0\n2024-03-02,0\n2024-03-03,0\n2024-03-04,0\n2024-03-05,90\n");
    const cJSON *worst =
        json_get(run_json("errors %s %s --window 2 --input load --labels load --time day --task regress", hand_model(),
                          table),
                 "errors")
            ->child;
    REQUIRE(json_number(worst, "input", -1) == 1 && json_number(worst, "output", -1) == 1);
    assert_string_equal(json_string(worst, "label", ""), "90");
    assert_string_equal(json_string(worst, "time", ""), "2024-03-05");
}

TEST(an_rmse_no_better_than_the_mean_is_a_warning) {
    const char *labels =
        save("far.npy", (const float[]){9.5F, 9, 9.5F, 9, 8.5F, 8, 8.5F, 8}, 2, (const size_t[]){4, 2});
    const char *x = save("x.npy", (const float[8]){1, 2, 3, 4}, 3, (const size_t[]){4, 2, 1});
    REQUIRE_CONTAINS(
        json_string(run_json("predict %s %s --labels %s --task regress", hand_model(), x, labels), "warning", NULL),
        "no better than the mean (0.5)");
}

TEST(the_reference_adds_only_its_own_assumptions) {
    const char *data = scratch_text("data.csv", "load\n1\n2\n3\n4\n");
    const char *reference = scratch_text("reference.csv", "load\n1\n2\n3\n4\nTotal\n");
    const cJSON *result = run_json("info %s %s --window 2 --reference %s", hand_model(), data, reference), *item;
    size_t own = 0;
    cJSON_ArrayForEach(item, json_get(result, "assumptions")) {
        if (!string_starts(item->valuestring, "reference: "))
            continue;
        REQUIRE_CONTAINS(item->valuestring, "reference.csv: left out 1 line of totals");
        own++;
    }
    REQUIRE(own == 1);
}

TEST(errors_lists_the_worst_first_and_n_walks_them) {
    // Inputs 1 and 2 end in a tie; input 0 is sure, and right.
    const cJSON *list = json_get(run_json("errors %s %s", hand_model(), hand_data()), "errors");
    REQUIRE(json_number(list->child, "input", -1) == 1 && json_number(cJSON_GetArrayItem(list, 2), "input", -1) == 0);
    REQUIRE_NEAR(json_number(list->child, "error", -1), 0.5, 1e-6);
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    enter(explorer, "errors; press Enter n");
    REQUIRE(explorer->workspace.state.position == 2);
    REQUIRE_CONTAINS(refuse(explorer, "next; next"), "the last");
}

TEST(an_overflow_is_named_and_still_drawn) {
    // c[0] = c/2 + x passes the largest float at step 1.
    const char *x = save("huge.npy", (const float[]){3e38F, 3e38F, 0, 0}, 3, (const size_t[]){1, 4, 1});
    const cJSON *place = json_get(run_json("predict %s %s", hand_model(), x), "not_finite");
    REQUIRE(string_equal(json_string(place, "layer", NULL), "memory") && json_number(place, "step", 0) == 1 &&
            json_number(place, "unit", 1) == 0);
    Explorer *explorer = open_explorer("%s %s", hand_model(), x);
    enter(explorer, "goto 2");
    REQUIRE_CONTAINS(screen_text(explorer, 160, 40), "first not finite: memory, step 1, unit 0");
    enter(explorer, "view map");
    REQUIRE_CONTAINS(screen_text(explorer, 160, 40), "NaN");
}

TEST(typed_text_keeps_its_dropped_and_cut_words) {
    const char *model = scratch_path("words.safetensors"),
               *vocabulary = scratch_text("vocabulary.txt", "<pad>\ngood\nbad\nfilm\n");
    run_json("train %s --input text --labels mood --vocab %s --tokens word --length 3 --layers "
             "embedding:2,gru:2,dense:1 --epochs 1 --out %s",
             scratch_text("words.csv", "text,mood\ngood film,1\nbad film,0\n"), vocabulary, model);
    Explorer *explorer = open_explorer("%s --vocab %s --tokens word --length 3", model, vocabulary);
    enter(explorer, "text bad good odd good film");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "«bad» good {odd} good film");
    enter(explorer, "text film");
    REQUIRE(explorer->workspace.state.cursor.step == 2);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "[2 padding] film");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "─ 1−z ");
    enter(explorer, kept(string_format("save %s", scratch_path("typed.json"))));
    REQUIRE_CONTAINS(screen_text(open_explorer("%s", scratch_path("typed.json")), 80, 24), "[2 padding] film");
}

TEST(only_options_that_change_the_inputs_count_as_tried) {
    const char *suite = scratch_path("suite.npz"),
               *zeros = save("zeros.npy", (const float[20]){0}, 2, (const size_t[]){20, 1});
    run_json("mutate --sample reviews --range 0:20 --out %s", suite);
    const char *warning = run_program("predict --sample reviews %s --expect %s", suite, zeros).err;
    REQUIRE(strstr(warning, "the outputs differ") && !strstr(warning, "padding"));
    warning = run_program("predict --sample reviews --range 0:20 --expect %s", zeros).err;
    REQUIRE_CONTAINS(warning, "of padding were tried");
}

RUN_TESTS(CASE(only_options_that_change_the_inputs_count_as_tried), CASE(expect_names_the_head_that_matches),
          CASE(a_score_near_chance_names_the_scale_that_does_better),
          CASE(advice_needs_a_gain_beyond_chance_and_says_what_was_tried),
          CASE(thresholds_give_status_3_and_failures_are_json_too),
          CASE(errors_names_the_value_that_missed_and_the_time_that_was_forecast),
          CASE(an_rmse_no_better_than_the_mean_is_a_warning), CASE(the_reference_adds_only_its_own_assumptions),
          CASE(errors_lists_the_worst_first_and_n_walks_them), CASE(an_overflow_is_named_and_still_drawn),
          CASE(typed_text_keeps_its_dropped_and_cut_words))
