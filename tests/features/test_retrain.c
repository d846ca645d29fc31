// `retrain` on the command line.
#include "tests/support/hand_model.h"
#include "tests/support/program.h"

static const char *const LATCH = "--sample latch --range 0:40 --reference-range 0:64 --method gini --epochs 1";

static double score(const cJSON *json, const char *key) {
    return cJSON_GetNumberValue(json_get(json, key));
}

TEST(the_scores_are_those_of_predict_and_train) {
    const char *test = source_path("samples/latch/test.npz"), *saved = scratch_path("tuned.safetensors");
    const char *model = source_path("samples/latch/model.safetensors");
    const cJSON *json = run_json("retrain %s --rate 0.3 --test %s --test-range 40:100 --out %s", LATCH, test, saved);
    double before = score(json, "before"), after = score(json, "after"), control = score(json, "nothing_added");
    REQUIRE(score(json, "budget") == 4 && score(json, "tested") == 60);
    REQUIRE(before == score(run_json("predict %s %s --range 40:100", model, test), "accuracy"));
    REQUIRE(after == score(run_json("predict %s %s --range 40:100", saved, test), "accuracy"));
    json = run_json("train %s %s --range 0:64 --epochs 1 --rate 0.3 --test %s --test-range 40:100", model,
                    source_path("samples/latch/reference.npz"), test);
    REQUIRE(control == score(json, "accuracy"));
}

TEST(without_a_test_set_the_unchosen_are_scored) {
    REQUIRE_CONTAINS(run_program("retrain %s", LATCH).err, "that neither selection chose");
    const cJSON *json =
        run_json("retrain --sample latch --range 0:40 --reference-range 0:64 --method random --budget 10");
    REQUIRE(score(json, "tested") == 30 && score(json, "after") == score(json, "random"));
}

static const char *first_finding(const cJSON *json) {
    return cJSON_GetStringValue(json_get(json, "findings")->child);
}

TEST(robustness_is_that_of_attack_and_is_claimed_only_when_it_moves) {
    const char *command = kept(string_format("retrain %s --robustness --test %s --test-range 40:56", LATCH,
                                             source_path("samples/latch/test.npz")));
    double median = score(run_json("attack --sample latch --range 40:56 --reference-range 0:64"), "median_distance");
    const cJSON *json = run_json("%s --rate 1e-30", command);
    REQUIRE(median > 0 && score(json, "attack_before") == median && score(json, "attack_after") == median);
    REQUIRE_CONTAINS(first_finding(json), "did not move beyond chance");
    // Weights drawn afresh hardly tell the classes apart, with or without the added inputs.
    json = run_json("%s --fresh --rate 1e-30", command);
    REQUIRE(score(json, "attack_after") != median &&
            score(json, "attack_after") == score(json, "attack_nothing_added"));
    REQUIRE(!strstr(first_finding(json), "falls short"));
}

TEST(fresh_weights_forget) {
    const cJSON *json = run_json("retrain %s --fresh", LATCH);
    REQUIRE(score(json, "before") > 0.9 && score(json, "after") < 0.8);
}

TEST(regression_and_text_retrain_too) {
    const cJSON *json = run_json("retrain --sample sensor --range 0:12 --reference-range 0:16 --epochs 1 --fresh");
    assert_string_equal(cJSON_GetStringValue(json_get(json, "score")), "rmse");
    REQUIRE(score(json, "after") > score(json, "before"));
    REQUIRE(score(run_json("retrain --sample reviews --range 0:12 --reference-range 0:16 --epochs 1"), "after") > 0);
}

TEST(what_is_missing_is_named) {
    // An IDX file of one input of five bytes.
    const char *bare = scratch_file("bare.idx", "\0\0\10\3\0\0\0\1\0\0\0\5\0\0\0\1\1\2\3\4\5", 21);
    REQUIRE_REFUSAL(run_program("retrain %s %s", hand_model(), hand_data()), 2, "--reference FILE");
    REQUIRE_REFUSAL(run_program("retrain %s %s --reference %s", hand_model(), hand_data(), bare), 2,
                    "--reference-labels");
    REQUIRE_REFUSAL(run_program("retrain %s %s --reference %s", hand_model(), bare, hand_data()), 2, "give --labels");
    REQUIRE_REFUSAL(run_program("retrain %s --budget 100%%", LATCH), 2, "give --test");
    REQUIRE_REFUSAL(run_program("retrain --sample latch --method all"), 2, "one method");
}

RUN_TESTS(CASE(the_scores_are_those_of_predict_and_train), CASE(without_a_test_set_the_unchosen_are_scored),
          CASE(robustness_is_that_of_attack_and_is_claimed_only_when_it_moves), CASE(fresh_weights_forget),
          CASE(regression_and_text_retrain_too), CASE(what_is_missing_is_named))
