// `fuzz` and `generate`. What a run reports is checked against its saved suite, by `cover`, `predict` and arithmetic.
#include "app/job.h"
#include "features/coverage/state.h"
#include "rnnscope/methods/coverage.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"
#include "tests/support/tmux.h"

#include <math.h>
#include <poll.h>

#define DIGITS "--sample digits --reference-range 0:200"

static const cJSON *metric_of(const cJSON *report, const char *name) {
    return json_get(json_get(report, "metrics"), name);
}

static double covered_of(const cJSON *report, const char *name) {
    return json_number(metric_of(report, name), "covered", NAN);
}

static const char *printed(const cJSON *value) {
    return kept(cJSON_PrintUnformatted(value));
}

static size_t highest(const float *row, size_t width) {
    size_t best = 0;
    for (size_t k = 1; k < width; k++)
        best = row[k] > row[best] ? k : best;
    return best;
}

static void check_suite_of_digits(const char *guide) {
    enum { SEEDS = 6, FIRST = 10, PIXELS = 784, CLASSES = 10 };
    const char *suite = scratch_path("digits.npz"), *outputs = scratch_path("outputs.npy");
    const cJSON *report =
        run_json("fuzz " DIGITS " --range 10:16 --radius 2.5 --tests 700 --guide %s --out %s", guide, suite);
    const char *reported = printed(json_get(report, "metrics"));
    double adversarial = json_number(report, "adversarial", NAN), mean = json_number(report, "mean_distance", 0),
           sum = 0;
    REQUIRE(json_number(report, "tests", 0) == 700 && json_number(report, "passes", 0) >= 700 + SEEDS);
    const char *model = source_path("samples/digits/model.safetensors");
    assert_string_equal(printed(json_get(run_json("cover %s %s", model, suite), "metrics")), reported);
    run_json("predict %s %s --out %s", model, suite, outputs);
    size_t count, size;
    const float *x = read_floats(suite, "x", &size), *y = read_floats(outputs, NULL, &size),
                *seeds = read_floats(suite, "seed", &count), *flags = read_floats(suite, "adversarial", &count);
    REQUIRE(count > SEEDS);
    for (size_t k = 0; k < count; k++) {
        size_t seed = (size_t)seeds[k] - FIRST;
        double squares = 0;
        REQUIRE(k < SEEDS ? seed == k : seed < SEEDS);
        for (size_t pixel = 0; pixel < PIXELS; pixel++) {
            REQUIRE(x[k * PIXELS + pixel] >= 0 && x[k * PIXELS + pixel] <= 1);
            squares += pow((double)x[k * PIXELS + pixel] - x[seed * PIXELS + pixel], 2);
        }
        REQUIRE(sqrt(squares) <= 2.5);
        REQUIRE((flags[k] != 0) == (highest(y + k * CLASSES, CLASSES) != highest(y + seed * CLASSES, CLASSES)));
        adversarial -= flags[k];
        sum += flags[k] * (sqrt(squares) - mean);
    }
    REQUIRE(adversarial == 0 && fabs(sum) < 1e-6);
}

TEST(a_saved_suite_gives_what_was_reported) {
    check_suite_of_digits("random");
    check_suite_of_digits("genetic");
    check_suite_of_digits("gradient");
}

TEST(threads_do_not_change_the_result) {
    static const char *const runs[] = {DIGITS " --tests 1500", DIGITS " --tests 800 --guide genetic",
                                       "--sample reviews --reference-range 0:100 --tests 200"};
    for (size_t k = 0; k < COUNT_OF(runs); k++) {
        const char *one = printed(run_json("fuzz %s --range 0:4 --threads 1", runs[k]));
        assert_string_equal(printed(run_json("fuzz %s --range 0:4 --threads 3", runs[k])), one);
    }
    const char *first = printed(run_json("fuzz " DIGITS " --range 0:4 --tests 50 --guide random"));
    assert_string_not_equal(printed(run_json("fuzz " DIGITS " --range 0:4 --tests 50 --guide random --seed 1")), first);
}

TEST(the_gradient_guide_fools_every_seed_and_then_comes_nearer) {
    const char *run = "fuzz " DIGITS " --range 0:5 --radius 4 --metric neuron --tests";
    const cJSON *report = run_json("%s 300", run);
    double early = json_number(report, "mean_distance", NAN);
    REQUIRE(json_number(report, "seeds_fooled", 0) == 5);
    report = run_json("%s 2500", run);
    REQUIRE(json_number(report, "adversarial", 0) >= 50 && json_number(report, "mean_distance", NAN) < early);
}

// A slope with the wrong sign, step or unit would do no better than chance.
TEST(the_gradient_guide_gains_on_every_metric) {
    for (MetricId id = 0; id < METRICS; id++) {
        const char *name = metrics[id].name;
        const char *run = kept(string_format("fuzz " DIGITS " --range 0:2 --radius 2 --tests 240 --until %s=1 "
                                             "--metric %s --guide",
                                             name, name));
        double random = covered_of(run_json("%s random", run), name);
        if (!(covered_of(run_json("%s gradient", run), name) > random))
            test_fail(__FILE__, __LINE__, "%s: gradient covers no more than random's %g", name, random);
    }
}

// In the hand model h[0] = x + c/2 and h[1] = (c − x/2)/2, so from zeros `rnn` at step 0 measures 1.25·|x|.
TEST(a_condition_is_met_only_when_the_radius_allows) {
    const char *open = kept(string_format("%s %s --set cell.threshold=4", hand_model(), hand_data()));
    Explorer *explorer = open_explorer("%s", open);
    enter(explorer, "suite clear; suite add 2; metric cell; condition 0");
    REQUIRE_CONTAINS(enter(explorer, "generate --radius 2 --tests 200"), "fell short by 1.5");
    REQUIRE(value_of(explorer, "suite") == 1);
    REQUIRE_CONTAINS(enter(explorer, "generate --radius 3.3"), "Covered cell, step 0: input 2");
    REQUIRE(value_of(explorer, "suite") == 2 && value_of(explorer, "x[0]") > 3.2 && value_of(explorer, "x[0]") <= 3.3);
    REQUIRE_CONTAINS(refuse(explorer, "generate"), "covered already");
    enter(explorer, "undo");
    REQUIRE(value_of(explorer, "suite") == 1 && workspace_on_data(&explorer->workspace));
}

TEST(text_molecules_and_series_reload_alike) {
    static const char *const samples[][2] = {{"reviews", "genetic"}, {"molecules", "genetic"}, {"sensor", "gradient"}};
    const char *suite = scratch_path("sample.npz");
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        const cJSON *report =
            run_json("fuzz --sample %s --reference-range 0:200 --range 0:5 --tests 150 --out %s", samples[k][0], suite);
        const char *reported = printed(json_get(report, "metrics"));
        assert_string_equal(json_string(report, "guide", ""), samples[k][1]);
        REQUIRE(json_number(report, "suite", 0) > 5);
        report = run_json("cover --sample %s %s --reference-range 0:200", samples[k][0], suite);
        assert_string_equal(printed(json_get(report, "metrics")), reported);
    }
}

TEST(limits_and_refusals) {
    const cJSON *report = run_json("fuzz " DIGITS " --range 0:5 --until temporal=0.2 --metric cell");
    REQUIRE(string_equal(json_string(report, "stopped", ""), "until") && covered_of(report, "temporal") >= 0.2 * 243);
    REQUIRE(metric_of(report, "cell") && !metric_of(report, "gate"));
    assert_string_equal(json_string(run_json("fuzz " DIGITS " --range 0:5 --seconds 0.01"), "stopped", ""), "seconds");
    REQUIRE_REFUSAL(run_program("fuzz " DIGITS " --until cell"), 2, "cell=0.9");
    REQUIRE_REFUSAL(run_program("fuzz " DIGITS " --until cel=0.5"), 2, "cell");
    REQUIRE_REFUSAL(run_program("fuzz " DIGITS " --radius 0"), 2, "larger --radius");
    REQUIRE_REFUSAL(run_program("fuzz " DIGITS " --out %s", scratch_path("a.csv")), 2, ".npz");
    REQUIRE_REFUSAL(run_program("fuzz --sample reviews --reference-range 0:9 --guide gradient"), 2, "genetic");
    REQUIRE_REFUSAL(run_program("fuzz %s %s --until cell=1", hand_model(), hand_data()), 1, "cell.threshold");
    REQUIRE_REFUSAL(run_program("fuzz %s %s --range 2:3", hand_model(), hand_data()), 2, "give --radius");
}

TEST(ctrl_c_saves_what_was_found) {
    tmux_open();
    const char *suite = scratch_path("interrupted.npz");
    start_program("", kept(string_format("fuzz " DIGITS " --range 0:5 --seconds 100 --out %s", suite)));
    wait_for("fuzzing [");
    press("C-c");
    wait_for("cancelled; this is");
    wait_for_status(0);
    size_t count;
    read_floats(suite, "seed", &count);
    REQUIRE(count >= 5);
}

// The digits sample reads its first input as a 7.
TEST(the_list_of_finds_gives_each_change_of_answer) {
    Explorer *explorer = open_explorer(DIGITS);
    enter(explorer, "suite clear; suite add 0; fuzz --tests 200 --radius 6");
    const char *change = strstr(screen_text(explorer, 80, 24), "7 → ");
    REQUIRE(change && change[strlen("7 → ")] != '7');
}

TEST(the_explorer_fills_as_it_goes_and_esc_keeps_the_finds) {
    Explorer *explorer = open_explorer(DIGITS);
    Workspace *workspace = &explorer->workspace;
    enter(explorer, "suite clear; suite add 0:5");
    double before = value_of(explorer, "covered(temporal)");
    explorer_enter(explorer, "fuzz --seconds 100 --radius 4");
    for (size_t batches = 0, count = 5; batches < 2 && workspace->job; poll(NULL, 0, 5)) {
        explorer_update(explorer);
        batches += working_suite(&workspace->state)->count > count;
        count = working_suite(&workspace->state)->count;
    }
    REQUIRE(workspace->job && coverage_of(workspace)->ready && !workspace->background);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "covered, by inputs");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "Esc stops it");
    REQUIRE_CONTAINS(enter(explorer, "cancel"), "of 5 seeds fooled");
    double after = value_of(explorer, "covered(temporal)");
    REQUIRE(after > before);
    enter(explorer, "undo");
    REQUIRE(value_of(explorer, "suite") == 5);
    const char *suite = scratch_path("explorer.npz");
    enter(explorer, kept(string_format("redo; suite save %s", suite)));
    REQUIRE(covered_of(run_json("cover " DIGITS " %s", suite), "temporal") == after);
}

TEST(unsaved_tests_are_not_dropped_without_asking) {
    Explorer *explorer = open_explorer(DIGITS " --range 0:3");
    enter(explorer, "fuzz --tests 300 --radius 4");
    REQUIRE_CONTAINS(screen_text(explorer, 100, 30), "adversarial test");
    enter(explorer, "choose");
    assert_string_equal(explorer->workspace.view, "compare");
    REQUIRE_CONTAINS(refuse(explorer, "open latch"), "would be lost");
    enter(explorer, "step");
    explorer_key(explorer, "q");
    REQUIRE(!explorer->workspace.quitting);
    explorer_key(explorer, "q");
    REQUIRE(explorer->workspace.quitting);

    explorer = open_explorer(DIGITS " --range 0:3");
    enter(explorer, kept(string_format("fuzz --tests 30 --out %s; quit", scratch_path("kept.npz"))));
    REQUIRE(explorer->workspace.quitting);
}

TEST(the_key_works_before_coverage_is_measured) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    REQUIRE_CONTAINS(enter(explorer, "set coverage.padding count; press Z"), "10,000 tests");
}

RUN_TESTS(CASE(a_saved_suite_gives_what_was_reported), CASE(threads_do_not_change_the_result),
          CASE(the_gradient_guide_fools_every_seed_and_then_comes_nearer),
          CASE(the_gradient_guide_gains_on_every_metric), CASE(a_condition_is_met_only_when_the_radius_allows),
          CASE(text_molecules_and_series_reload_alike), CASE(limits_and_refusals),
          cmocka_unit_test_teardown(ctrl_c_saves_what_was_found, tmux_close),
          CASE(the_list_of_finds_gives_each_change_of_answer),
          CASE(the_explorer_fills_as_it_goes_and_esc_keeps_the_finds),
          CASE(unsaved_tests_are_not_dropped_without_asking), CASE(the_key_works_before_coverage_is_measured))
