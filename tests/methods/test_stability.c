// Undoing drift, and the ranking that rests on it.
#include "tests/support/hand_model.h"
#include "tests/support/program.h"

#include "rnnscope/methods/drift.h"
#include "rnnscope/methods/train.h"

enum { SIDE = 12, AREA = SIDE * SIDE };

// Undoes the drift of the last input, taking the others as typical.
static const char *restore_last(DataKind kind, float *x, size_t count, size_t steps, size_t features) {
    Error error;
    Strings notes = {0};
    Dataset *data = dataset_of_floats("pool", kind, x, count, steps, features);
    data->labels = NEW(float, count);
    data->label_width = 1;
    Model *model = train_new_model("rnn:1,dense:2", data, "classify", 0, &error);
    REQUIRE_OK(model, error);
    Engine *engine = engine_new(model, KERNEL_BEST);
    Domain domain;
    REQUIRE_OK(domain_init(&domain, engine, NULL, data, NULL, NULL, &notes, &error), error);
    Drift drift = drift_measure(&domain, data);
    drift_set_share(&drift, 0.5);
    Sample sample = sample_of(data, count - 1);
    const char *trait = drift_undo(&drift, &domain, &sample);
    memcpy(x + (count - 1) * steps * features, sample.x, steps * features * sizeof(float));
    sample_free(&sample);
    drift_free(&drift);
    domain_free(&domain);
    engine_free(engine);
    model_release(model);
    dataset_release(data);
    strings_free(&notes);
    return trait;
}

static void draw_square(float *picture, size_t top, size_t left, float paper, float ink) {
    for (size_t k = 0; k < AREA; k++)
        picture[k] = k / SIDE - top < 4 && k % SIDE - left < 4 ? ink : paper;
}

TEST(a_moved_and_faded_picture_comes_back) {
    float x[12][AREA];
    for (int dark_ink = 0; dark_ink < 2; dark_ink++) {
        for (size_t k = 0; k < 12; k++)
            draw_square(x[k], 4, 4, (float)dark_ink, (float)!dark_ink);
        REQUIRE(!restore_last(DATA_IMAGE, (float *)x, 12, SIDE, SIDE));
        draw_square(x[11], 7, 2, (float)dark_ink, (float)!dark_ink);
        assert_string_equal(restore_last(DATA_IMAGE, (float *)x, 12, SIDE, SIDE), "position");
        REQUIRE_ALL_NEAR(x[11], x[0], AREA, 1e-5);
        draw_square(x[11], 1, 6, dark_ink ? 0.75F : 0.25F, dark_ink ? 0.25F : 0.75F);
        REQUIRE(restore_last(DATA_IMAGE, (float *)x, 12, SIDE, SIDE));
        REQUIRE_ALL_NEAR(x[11], x[0], AREA, 1e-5);
        draw_square(x[11], 0, 0, (float)dark_ink, (float)dark_ink); // a blank has no position
        REQUIRE(!restore_last(DATA_IMAGE, (float *)x, 12, SIDE, SIDE));
    }
}

TEST(a_series_gets_its_level_and_spread_back) {
    float x[12][4];
    for (size_t k = 0; k < 12; k++)
        memcpy(x[k], k < 11 ? (const float[]){0, 2, 0, 2} : (const float[]){13, 7, 7, 13}, sizeof x[k]);
    REQUIRE(restore_last(DATA_NUMBERS, (float *)x, 12, 4, 1));
    REQUIRE_ALL_NEAR(x[11], ((const float[]){2, 0, 0, 2}), 4, 1e-6);
}

static const char *order_of(const char *arguments) {
    const cJSON *json = run_json("rank %s --method stability", arguments);
    assert_string_equal(cJSON_GetStringValue(json_get(json, "method")), "stability");
    return kept(cJSON_PrintUnformatted(json_get(json, "order")));
}

TEST(every_kind_ranks_alike_on_any_threads) {
    static const char *const samples[] = {"digits", "latch", "reviews", "molecules", "sensor"};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        const char *files = kept(string_format("--sample %s --range 0:12 --reference-range 0:30", samples[k]));
        assert_string_equal(order_of(kept(string_format("%s --threads 1", files))),
                            order_of(kept(string_format("%s --threads 3", files))));
    }
}

TEST(the_labels_play_no_part) {
    const char *files = kept(string_format("%s %s", hand_model(), hand_data()));
    const char *other = scratch_text("other.csv", "label\n1\n1\n0\n");
    assert_string_equal(order_of(files), order_of(kept(string_format("%s --labels %s", files, other))));
    // Input 2 is all zeros, and so on the boundary between the classes.
    REQUIRE_CONTAINS(order_of(files), "[2,");
    REQUIRE_CONTAINS(run_program("rank %s", files).out, "of 8 near copies flip");
}

TEST(it_finds_more_faults_than_gini_among_drifted_digits) {
    const char *model = shared_path("testrnn/mnist_lstm.h5"), *pool = shared_path("data/mnist/pool.npz");
    const cJSON *json = run_json("rank %s %s --range 0:60 --budget 15 --method stability,gini", model, pool);
    const cJSON *methods = json_get(json, "methods");
    REQUIRE(json_get(json_get(methods, "stability"), "faults")->valueint >
            json_get(json_get(methods, "gini"), "faults")->valueint);
}

RUN_TESTS(CASE(a_moved_and_faded_picture_comes_back), CASE(a_series_gets_its_level_and_spread_back),
          CASE(every_kind_ranks_alike_on_any_threads), CASE(the_labels_play_no_part),
          CASE(it_finds_more_faults_than_gini_among_drifted_digits))
