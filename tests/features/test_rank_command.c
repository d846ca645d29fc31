// `rank` on the command line.
#include "tests/support/hand_model.h"
#include "tests/support/program.h"

#include "rnnscope/formats/array_file.h"

static size_t input_at(const cJSON *order, size_t place) {
    return (size_t)cJSON_GetArrayItem(order, (int)place)->valuedouble;
}

static const char *printed(const cJSON *json, const char *key) {
    return kept(cJSON_PrintUnformatted(json_get(json, key)));
}

static const cJSON *rank_hand(const char *options) {
    return run_json("rank %s %s %s", hand_model(), hand_data(), options);
}

static Outcome try_hand(const char *options) {
    return run_program("rank %s %s %s", hand_model(), hand_data(), options);
}

// The hand model's last h is (7.75, −2.5), (−0.5, −0.5) and (0, 0). It answers 0 each time, so input 2 is the fault.
TEST(the_order_has_the_indices_of_the_file) {
    const cJSON *json = rank_hand("--method gini --range 1:3 --budget 2");
    assert_string_equal(printed(json, "order"), "[1,2]");
    REQUIRE(json_number(json, "faults", -1) == 1 && json_number(json, "trc", -1) == 1);
    REQUIRE_NEAR(json_number(json, "apfd", -1), 0.25, 1e-12);
}

TEST(the_budget_goes_to_a_table_or_a_suite) {
    const char *table = scratch_path("first.csv"), *suite = scratch_path("first.npz");
    rank_hand(kept(string_format("--method margin --budget 67%% --out %s", table)));
    assert_string_equal(read_text(table), "input,rank,method,score,prediction,label,reason\n"
                                          "1,1,margin,0,0,0,\"0 at 0.500, then 1 at 0.500\"\n"
                                          "2,2,margin,0,0,1,\"0 at 0.500, then 1 at 0.500\"\n");
    rank_hand(kept(string_format("--method margin --budget 2 --out %s", suite)));
    size_t count;
    REQUIRE_ALL_NEAR(read_floats(suite, "seed", &count), ((const float[]){1, 2}), 2, 0);
    REQUIRE(count == 2);
    REQUIRE_REFUSAL(try_hand(kept(string_format("--method all --out %s", suite))), 2, "one method");
}

TEST(edges_get_a_result_or_a_clear_message) {
    REQUIRE_REFUSAL(try_hand("--method bscov"), 2, "--reference");
    REQUIRE_REFUSAL(try_hand("--method gyni"), 2, "gini");
    REQUIRE_REFUSAL(try_hand("--budget 0"), 2, "above 0");
    REQUIRE_REFUSAL(try_hand("--budget half"), 2, "10%");
    REQUIRE_CONTAINS(try_hand("--budget 4").err, "the whole pool");
    REQUIRE_CONTAINS(try_hand("--method ats").err, "as gini does");
    REQUIRE_CONTAINS(try_hand("--method all").err, "skipped: bscov");
    REQUIRE(cJSON_IsNull(json_get(rank_hand("--range 0:2"), "trc")));
}

TEST(regression_counts_large_errors_as_faults) {
    REQUIRE_REFUSAL(run_program("rank --sample sensor --method gini"), 2, "needs classes");
    const char *command = "rank --sample sensor --range 0:20 --method nc-ctm --budget 5 --set oracle.delta";
    REQUIRE(json_number(run_json("%s=1e-9", command), "faults", -1) == 5);
    REQUIRE(json_number(run_json("%s=1e6", command), "faults", -1) == 0);
}

TEST(the_order_is_the_same_without_labels) {
    size_t count;
    Error error;
    const char *bare = scratch_path("bare.npy");
    Array x = array_of(TYPE_F32, read_floats(hand_data(), "x", &count), 3, (const size_t[]){3, 5, 1});
    REQUIRE_OK(npy_write(bare, &x, &error), error);
    cJSON *labelled = cJSON_Duplicate(json_get(rank_hand("--method all"), "methods"), true);
    const cJSON *methods = json_get(run_json("rank %s %s --method all", hand_model(), bare), "methods");
    for (const cJSON *method = labelled->child; method; method = method->next) {
        assert_string_equal(printed(json_get(methods, method->string), "order"), printed(method, "order"));
        REQUIRE(json_get(method, "faults") && !json_get(json_get(methods, method->string), "faults"));
    }
    cJSON_Delete(labelled);
}

TEST(the_pool_of_digits_agrees_with_the_reference_figures) {
    const char *model = shared_path("testrnn/mnist_lstm.h5"), *pool = shared_path("data/mnist/pool.npz");
    Error error;
    cJSON *expected = json_read(shared_path("expected/mnist-pool.json"), &error);
    REQUIRE_OK(expected, error);
    const char *table = scratch_path("pool.csv");
    const cJSON *methods = json_get(
        run_json("rank %s %s --method deepvec,gini,maxp,margin,entropy --budget 1200 --out %s", model, pool, table),
        "methods");
    // The table has 1,200 rows for each method in turn, so the smaller budgets need no run of their own.
    Strings rows = strings_split(read_text(table), '\n');
    for (size_t row = 0, faults = 0; row < (size_t)5 * 1200; row++) {
        Strings cells = strings_split(rows.items[row + 1], ',');
        faults = (row % 1200 ? faults : 0) + !string_equal(cells.items[4], cells.items[5]);
        const cJSON *found = json_get(json_get(expected, "found"), cells.items[2]);
        REQUIRE(found);
        REQUIRE_NEAR((double)faults, json_number(found, cells.items[1], (double)faults), 3);
        if (row % 1200 == 1199)
            REQUIRE(json_number(json_get(methods, cells.items[2]), "faults", -1) == (double)faults);
        strings_free(&cells);
    }
    bool *chosen = NEW(bool, 6000);
    size_t same = 0;
    for (size_t place = 0; place < 1200; place++)
        chosen[input_at(json_get(expected, "deepvec_order"), place)] = true;
    for (size_t place = 0; place < 1200; place++)
        same += chosen[input_at(json_get(json_get(methods, "deepvec"), "order"), place)];
    REQUIRE(same >= 1188);
    free(chosen);
    strings_free(&rows);
    cJSON_Delete(expected);
}

RUN_TESTS(CASE(the_order_has_the_indices_of_the_file), CASE(the_budget_goes_to_a_table_or_a_suite),
          CASE(edges_get_a_result_or_a_clear_message), CASE(regression_counts_large_errors_as_faults),
          CASE(the_order_is_the_same_without_labels), CASE(the_pool_of_digits_agrees_with_the_reference_figures))
