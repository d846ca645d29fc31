// The metrics: against values worked by hand, against testRNN, and their properties on random models.
#include "rnnscope/methods/coverage.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"

#include <math.h>

static const char *hits_of(const cJSON *result, const char *metric) {
    return kept(cJSON_PrintUnformatted(json_get(json_get(json_get(result, "metrics"), metric), "hits")));
}

static double covered_of(const cJSON *result, const char *metric) {
    return json_number(json_get(json_get(result, "metrics"), metric), "covered", -1);
}

// For input 0, h is (4, −1), (2, −1), (−1, −0.5), (−0.5, −0.5), (7.75, −2.5). So:
//   pos 4, 2, 0, 0, 7.75 and neg −1, −1, −1.5, −1, −2.5
//   |Δpos| + |Δneg| 5, 2, 2.5, 0.5, 9.25; magnitude 3, 1, 1.5, 1, 5.25; change 3, 2, 2.5, 0.5, 6.25
TEST(each_metric_agrees_with_a_hand_calculation) {
    const cJSON *result = run_json(
        "cover %s %s --range 0:1 --set cell.threshold=2.5 --set gate.threshold=0.7 --set stepwise.threshold=0.3 "
        "--set boundary.threshold=1 --set temporal.segments=2",
        hand_model(), hand_data());
    const cJSON *magnitude = json_get(json_get(result, "profile"), "magnitude");
    REQUIRE_NEAR(json_number(magnitude, "mean", 0), 2.35, 1e-9);
    REQUIRE_NEAR(json_number(magnitude, "std", 0), sqrt(40.8125 / 5 - 2.35 * 2.35), 1e-9);
    assert_string_equal(hits_of(result, "cell"), "[1,0,0,0,1]"); // 2.5 is not above 2.5
    assert_string_equal(hits_of(result, "gate"), "[1,1,1,1,1]");
    assert_string_equal(hits_of(result, "stepwise"), "[1,0,1,0,1]"); // scaled: 0.43, 0.26, 0.35, 0, 1
    assert_string_equal(hits_of(result, "boundary"), "[0,0,0,0,1]"); // 1 is at least 1
    // The halves share step 2, and average 1.9 and 2.8: z-scores of ∓0.28, both in the middle band.
    assert_string_equal(hits_of(result, "temporal"), "[0,0,0,0,1,0,0,0,0]");
    // pos is above its mean at steps 0 and 4, which spells 10001; neg spells 11010.
    REQUIRE(hits_of(result, "sequence-pos")[1 + 2 * 17] == '1' && hits_of(result, "sequence-neg")[1 + 2 * 26] == '1');
    // The layer is linear, so the range of the last h is the reference's: −2.5 to 7.75.
    assert_string_equal(hits_of(result, "neuron"), "[1,0]");
    assert_string_equal(hits_of(result, "snac"), "[1,0]");
    assert_string_equal(hits_of(result, "nbc"), "[0,1,1,0]");
    assert_string_equal(hits_of(result, "kmnc"), "[0,0,0,0,0,0,0,0,0,1,1,0,0,0,0,0,0,0,0,0]");
    assert_string_equal(hits_of(result, "saturation"), "[0,1,0,0,0,1,0,0,0,1,0,0]");
}

TEST(the_preset_agrees_with_testrnn) {
    const char *digits = shared_path("data/mnist/t10k-images-idx3-ubyte.gz"),
               *training = shared_path("data/mnist/train-images-idx3-ubyte.gz");
    const char *model = shared_path("testrnn/mnist_lstm.h5"), *suite = scratch_path("first.npz");
    Error error;
    cJSON *expected = json_read(shared_path("expected/mnist-coverage.json"), &error);
    REQUIRE_OK(expected, error);
    const cJSON *result =
        run_json("cover %s %s --range 0:1000 --preset testrnn --reference %s --reference-range 0:5000 --out %s", model,
                 digits, training, suite);
    for (int round = 0; round < 2; round++) {
        const cJSON *metric;
        cJSON_ArrayForEach(metric, json_get(expected, "first-1000")) {
            const cJSON *own = json_get(json_get(result, "metrics"), metric->string);
            REQUIRE(json_number(own, "covered", -1) == json_number(metric, "covered", -2) &&
                    json_number(own, "total", -1) == json_number(metric, "total", -2));
            for (const cJSON *a = json_get(own, "hits")->child, *b = json_get(metric, "hits")->child;
                 round == 0 && a && b; a = a->next, b = b->next)
                REQUIRE_NEAR(a->valuedouble, b->valuedouble, 2);
        }
        // The minimal suite brings its own profile and thresholds.
        result = round ? result : run_json("cover %s %s", model, suite);
    }
    cJSON_Delete(expected);
}

enum { INPUTS = 24 };

typedef struct {
    Model *model;
    Engine *engine;
    Dataset *data;
    Summaries summaries;
    Criteria criteria;
} Fixture;

static Fixture *fixture_new(uint64_t seed) {
    Fixture *fixture = NEW(Fixture, 1);
    Model *model = fixture->model = random_model(seed, RANDOM_ANY);
    float *x = random_inputs(model, seed, INPUTS);
    size_t rnn = seed % model->rnn_count;
    for (size_t k = 0; k < model->steps * model->features; k++)
        x[k] = NAN; // input 0
    fixture->data = dataset_of_floats("random", DATA_NUMBERS, x, INPUTS, model->steps, model->features);
    free(x);
    fixture->engine = engine_new(model, KERNEL_BEST);
    Error error;
    REQUIRE_OK(summarise_dataset(&fixture->summaries, fixture->engine, fixture->data, rnn, false, (Workers){2}, &error),
               error);
    CoverageOptions options = {{0.3, 0.5, NAN, NAN, 0.4, 0.5, NAN, 0, 0.3, NAN, 0.3, 0.3},
                               WHOLE_RANGE,
                               .sequence_symbols = 2,
                               .temporal_symbols = 3,
                               .temporal_segments = 3};
    criteria_init(&fixture->criteria, model, rnn, fixture->summaries.steps, &fixture->summaries, &options);
    return fixture;
}

static void fixture_free(Fixture *fixture) {
    summaries_free(&fixture->summaries);
    dataset_release(fixture->data);
    engine_free(fixture->engine);
    model_release(fixture->model);
    free(fixture);
}

static size_t covered_by(const Fixture *fixture, MetricId id, const size_t *inputs, size_t count) {
    Tally tally = tally_new(&fixture->criteria, id);
    for (size_t k = 0; k < count; k++)
        tally_add(&tally, &fixture->criteria, id, summary_of(&fixture->summaries, inputs[k]), NOT_FOUND);
    size_t covered = tally.covered;
    tally_free(&tally);
    return covered;
}

TEST(a_tally_counts_the_saturations_that_each_input_lists) {
    size_t in_runs = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        Fixture *fixture = fixture_new(seed);
        Tally tally = tally_new(&fixture->criteria, METRIC_SATURATION),
              plain = tally_new(&fixture->criteria, METRIC_SATURATION);
        for (uint32_t input = 0; input < INPUTS; input++) {
            Summary summary = summary_of(&fixture->summaries, input);
            tally_add(&tally, &fixture->criteria, METRIC_SATURATION, summary, input % 3);
            for (size_t k = conditions_met(&fixture->criteria, METRIC_SATURATION, summary, plain.scratch); k-- > 0;) {
                uint32_t condition = plain.scratch[k];
                plain.first[condition] = plain.hits[condition] ? plain.first[condition] : input;
                plain.covered += plain.hits[condition]++ == 0;
                plain.classes[condition] |= 1U << input % 3;
            }
        }
        REQUIRE(tally.covered == plain.covered);
        for (size_t k = 0; k < tally.total; k++)
            REQUIRE(tally.hits[k] == plain.hits[k] && tally.first[k] == plain.first[k] &&
                    tally.classes[k] == plain.classes[k]);
        in_runs += tally.total % 16 == 0 ? tally.covered : 0;
        tally_free(&tally);
        tally_free(&plain);
        fixture_free(fixture);
    }
    REQUIRE(in_runs > 0);
}

TEST(a_setting_changed_live_gives_what_it_gives_from_the_start) {
    static const char *const asked[] = {"covered(cell)", "covered(gate)", "covered(stepwise)", "covered(boundary)",
                                        "covered(temporal)"};
    const char *line = "--sample sensor --range 0:200 --reference-range 0:200";
    double fresh[COUNT_OF(asked)];
    Explorer *explorer = open_explorer("%s --set profile.steps=3:9 --set cell.threshold=auto", line);
    for (size_t k = 0; k < COUNT_OF(asked); k++)
        fresh[k] = value_of(explorer, asked[k]);
    explorer = open_explorer("%s", line);
    enter(explorer, "view coverage; set cell.threshold auto; set cell.threshold 99; set profile.steps 3:9");
    REQUIRE(value_of(explorer, "covered(cell)") == 0 && fresh[0] > 0);
    enter(explorer, "set cell.threshold auto; set neuron.threshold 0.2");
    for (size_t k = 0; k < COUNT_OF(asked); k++)
        REQUIRE(value_of(explorer, asked[k]) == fresh[k]);
}

TEST(order_duplicates_subsets_and_minimal_suites) {
    size_t covered_in_all[METRICS] = {0};
    for (uint64_t seed = 0; seed < 60; seed++) {
        Fixture *fixture = fixture_new(seed);
        Random random = random_stream(seed, 9);
        size_t order[2 * INPUTS], minimal[INPUTS];
        random_permutation(&random, order, INPUTS);
        random_permutation(&random, order + INPUTS, INPUTS);
        Summary inputs[INPUTS];
        bool wanted[METRICS];
        for (size_t k = 0; k < INPUTS; k++)
            inputs[k] = summary_of(&fixture->summaries, k);
        memset(wanted, true, sizeof wanted);
        size_t size = minimal_suite(&fixture->criteria, wanted, inputs, INPUTS, minimal);
        for (MetricId id = 0; id < METRICS; id++) {
            size_t whole = covered_by(fixture, id, order, INPUTS);
            REQUIRE(covered_by(fixture, id, order + INPUTS, INPUTS) == whole &&
                    covered_by(fixture, id, order, COUNT_OF(order)) == whole);
            REQUIRE(covered_by(fixture, id, order, random_below(&random, INPUTS)) <= whole &&
                    covered_by(fixture, id, minimal, size) == whole);
            covered_in_all[id] += whole;
        }
        fixture_free(fixture);
    }
    for (MetricId id = 0; id < METRICS; id++)
        REQUIRE(covered_in_all[id] > 0);
}

TEST(margins_agree_with_hits_and_masked_or_non_finite_steps_meet_nothing) {
    size_t masked = 0, not_finite = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        Fixture *fixture = fixture_new(seed);
        const Criteria *criteria = &fixture->criteria;
        float *x = NEW(float, fixture->data->steps * fixture->data->features);
        for (size_t input = 0; input < INPUTS; input++) {
            dataset_read(fixture->data, input, x);
            Run *run = finished_run(fixture->engine, x, 1, KEEP_ALL);
            Summary summary = summary_of(&fixture->summaries, input);
            size_t rnn = seed % fixture->model->rnn_count, finite_steps = 0;
            for (size_t step = 0; step < criteria->steps; step++)
                finite_steps += isfinite(run_signal(run, rnn, SIGNAL_H, step, 0)[0]) != 0;
            not_finite += finite_steps == 0;
            for (MetricId id = 0; id < METRICS; id++) {
                Tally tally = tally_new(criteria, id);
                tally_add(&tally, criteria, id, summary, NOT_FOUND);
                REQUIRE(finite_steps > 0 || tally.covered == 0);
                for (size_t k = 0; criteria->verdicts[id] == VERDICT_GIVEN && k < tally.total; k++) {
                    bool skipped = metrics[id].kind == BY_STEP && activations_masked(run_rnn_input(run, rnn), k, 0);
                    REQUIRE((metrics[id].margin(criteria, id, summary, k) > 0) == tally.hits[k] &&
                            !(skipped && tally.hits[k]));
                    masked += skipped;
                }
                tally_free(&tally);
            }
            run_free(run);
        }
        free(x);
        fixture_free(fixture);
    }
    REQUIRE(masked > 100 && not_finite > 40);
}

TEST(automatic_thresholds_let_the_reference_cover_three_quarters) {
    const cJSON *result =
        run_json("cover %s %s --range 0:120 --metric cell,gate", source_path("samples/digits/model.safetensors"),
                 source_path("samples/digits/test.npz"));
    REQUIRE(covered_of(result, "cell") == 21 && covered_of(result, "gate") == 21 &&
            !json_get(json_get(result, "metrics"), "neuron"));
    Outcome few = run_program("cover %s %s --json", hand_model(), hand_data());
    REQUIRE_CONTAINS(few.out, "\"cell\":{\"covered\":null");
    REQUIRE_CONTAINS(few.out, "\"highest\":[5,5,2.5,2.5,9.25]");
    REQUIRE_CONTAINS(few.err, "set cell.threshold");
    REQUIRE_CONTAINS(few.err, "no --reference");
}

TEST(our_padding_meets_nothing_outside_the_preset) {
    const char *model = scratch_path("unmasked.safetensors");
    run_json("train %s --input text --labels y --tokens char --length 6 --layers embedding:2:unmasked,lstm:3,dense:1 "
             "--epochs 1 --out %s",
             scratch_text("short.csv", "text,y\nab,0\nba,1\n"), model);
    const char *text = kept(
        string_format("cover %s --vocab %s --tokens char --length 6 --text aba --metric cell --set cell.threshold=0",
                      model, scratch_path("unmasked.vocab.txt")));
    REQUIRE(covered_of(run_json("%s", text), "cell") == 3);
    REQUIRE(covered_of(run_json("%s --preset testrnn", text), "cell") == 6);
}

TEST(what_cannot_be_judged_says_why) {
    const char *files = kept(string_format("cover %s %s", hand_model(), hand_data()));
    REQUIRE_REFUSAL(run_program("%s --preset testrnn", files), 2,
                    "sequence.steps is 19:24, and the layer has steps 0:5");
    REQUIRE_REFUSAL(run_program("%s --set temporal.segments=40", files), 2, "too many to hold");
    REQUIRE_REFUSAL(run_program("%s --metric cel", files), 2, "did you mean 'cell'");
    REQUIRE_REFUSAL(run_program("%s --range 2:3 --metric boundary --fail-under 0.1", files), 1,
                    "constant on the reference");
    REQUIRE_CONTAINS(run_program("%s --range 2:3", files).err, "constant on the reference");
    REQUIRE(run_program("%s --metric cell --set cell.threshold=4 --fail-under 0.6", files).status ==
            0); // steps 0, 1 and 4
    Outcome missed = run_program("%s --metric cell --set cell.threshold=4 --fail-under 0.61 --json", files);
    REQUIRE(missed.status == 3 && strstr(missed.out, "\"covered\":3") && strstr(missed.err, "cell 3 of 5"));
}

TEST(a_suite_opens_again_unscaled_with_its_thresholds) {
    const char *suite = scratch_path("suite.npz");
    const char *options = "--scale 2 --metric cell --set cell.threshold=8";
    const char *before =
        hits_of(run_json("cover %s %s %s --minimise --out %s", hand_model(), hand_data(), options, suite), "cell");
    size_t count;
    const float *seeds = read_floats(suite, "seed", &count);
    REQUIRE(count == 2 && seeds[0] == 0 && seeds[1] == 1 && read_floats(suite, "x", &count)[0] == 8);
    assert_string_equal(hits_of(run_json("cover %s %s --scale 2", hand_model(), suite), "cell"), before);
    assert_string_equal(
        hits_of(run_json("cover %s %s", hand_model(), source_path("tests/fixtures/setup/suite-version-1.npz")), "cell"),
        before);
    assert_string_equal(hits_of(run_json("cover %s %s --set cell.threshold=11", hand_model(), suite), "cell"),
                        "[0,0,0,0,1]");
}

TEST(a_suite_of_text_or_series_keeps_its_meaning) {
    const char *suite = scratch_path("sample.npz");
    static const char *const samples[] = {"reviews", "sensor"};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        double covered = covered_of(
            run_json("cover --sample %s --reference-range 0:200 --range 0:20 --out %s", samples[k], suite), "temporal");
        REQUIRE(covered_of(run_json("cover --sample %s %s --reference-range 0:200", samples[k], suite), "temporal") ==
                covered);
    }
    REQUIRE(json_number(run_json("predict %s %s", source_path("samples/sensor/model.safetensors"), suite), "rmse", 99) <
            0.5);
}

TEST(the_key_for_the_next_miss_goes_on_to_a_metric_that_has_one) {
    Explorer *explorer = open_explorer("%s %s --set cell.threshold=0.1", hand_model(), hand_data());
    enter(explorer, "view coverage");
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "is open"));
    REQUIRE_CONTAINS(refuse(explorer, "condition open"), "every condition of cell is covered");
    explorer_key(explorer, "x");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "is open; g seeks a test");
}

TEST(the_view_follows_the_suite_and_the_threshold) {
    Explorer *explorer = open_explorer("%s %s --set cell.threshold=4", hand_model(), hand_data());
    enter(explorer, "view coverage; goto 2");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "step 2 is open");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "nearest: input 0, short by 1.5");
    REQUIRE_CONTAINS(enter(explorer, "suite clear; suite add 1"), "cell +1");
    REQUIRE_CONTAINS(enter(explorer, "suite add 0:3"), "3 inputs: cell +2");
    REQUIRE(value_of(explorer, "new(cell)") == 2);
    enter(explorer, "suite drop");
    REQUIRE(value_of(explorer, "covered(cell)") == 1);
    enter(explorer, "undo; threshold 2.5; press -");
    REQUIRE(value_of(explorer, "covered(cell)") == 5 && fabs(value_of(explorer, "cell.threshold") - 2.4) < 1e-6);
    REQUIRE_CONTAINS(enter(explorer, "condition 1; press Enter"), "Witness of cell, step 1: input 1 meets it by 2.6");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "5.00 > 2.40");
    REQUIRE_CONTAINS(enter(explorer, "break when cell; continue"), "Stopped at step 3");
    REQUIRE_CONTAINS(enter(explorer, "delete; goto 0; break when cell < 3; continue"), "Stopped at step 2");
    enter(explorer, "press Escape");
    assert_string_equal(explorer->workspace.view, "coverage");
    run_json("cover %s %s --out %s", hand_model(), hand_data(), scratch_path("sheet.svg"));
    REQUIRE_CONTAINS(read_text(scratch_path("sheet.svg")), ">saturation<");
}

RUN_TESTS(CASE(a_tally_counts_the_saturations_that_each_input_lists),
          CASE(a_setting_changed_live_gives_what_it_gives_from_the_start),
          CASE(each_metric_agrees_with_a_hand_calculation), CASE(the_preset_agrees_with_testrnn),
          CASE(order_duplicates_subsets_and_minimal_suites),
          CASE(margins_agree_with_hits_and_masked_or_non_finite_steps_meet_nothing),
          CASE(automatic_thresholds_let_the_reference_cover_three_quarters),
          CASE(our_padding_meets_nothing_outside_the_preset), CASE(what_cannot_be_judged_says_why),
          CASE(a_suite_opens_again_unscaled_with_its_thresholds), CASE(a_suite_of_text_or_series_keeps_its_meaning),
          CASE(the_key_for_the_next_miss_goes_on_to_a_metric_that_has_one),
          CASE(the_view_follows_the_suite_and_the_threshold))
