// Choosing a sample, and what its labels say of the pool.
#include "methods/select/estimators.h"
#include "tests/support/program.h"

#include <math.h>

static Error error;

TEST(intervals_agree_with_scipy) {
    Score scores[10];
    for (size_t k = 0; k < 10; k++)
        scores[k] = (Score){1, k < 8, (double)((k + 1) * (k + 1))};
    Task classes = {TASK_CLASSIFY}, values = {TASK_REGRESS};
    // binomtest(8, 10).proportion_ci(method="wilson")
    Estimate estimate = estimate_from(&(PoolOutputs){1000000000, .scores = scores}, &classes, NULL, 10);
    REQUIRE_NEAR(estimate.value, 0.8, 1e-12);
    REQUIRE_NEAR(estimate.low, 0.49016247, 1e-6);
    REQUIRE_NEAR(estimate.high, 0.94331785, 1e-6);
    estimate = estimate_from(&(PoolOutputs){10, .scores = scores}, &classes, NULL, 10);
    REQUIRE_NEAR(estimate.high - estimate.low, 0, 1e-12);
    // Errors of 1 to 5 out of 100, with t.ppf(0.975, 4).
    estimate = estimate_from(&(PoolOutputs){100, .scores = scores}, &values, NULL, 5);
    REQUIRE_NEAR(estimate.value, sqrt(11), 1e-12);
    REQUIRE_NEAR(estimate.low, 1.94321652, 0.01);
    REQUIRE_NEAR(estimate.high, 5.66071761, 0.02);
}

TEST(inputs_without_labels_are_passed_over) {
    PoolOutputs outputs = {4, .scores = (Score[]){{1, 1}, {0}, {1, 0}, {1, 1}}};
    Task task = {TASK_CLASSIFY};
    Estimate estimate = estimate_from(&outputs, &task, (size_t[]){1, 2, 3}, 3);
    REQUIRE(estimate.labelled == 2 && estimate.value == 0.5);
    REQUIRE(isnan(estimate_from(&outputs, &task, (size_t[]){1}, 1).value));
}

// The 80th percentile of the distance to the fourth neighbour is 3. 0 and 11.5 are border points; 50.5 is noise.
TEST(density_finds_runs_borders_and_noise) {
    float line[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11.5F, 50.5F, 100, 100.5F, 101, 101.5F, 102};
    size_t clusters[COUNT_OF(line)];
    double reach[COUNT_OF(line)];
    REQUIRE_OK(density_clusters((Matrix){line, COUNT_OF(line), 1, 1}, clusters, reach, (Workers){2}, &error), error);
    for (size_t k = 0; k < COUNT_OF(line); k++)
        REQUIRE(clusters[k] == (k <= 10 ? 1 : k == 11 ? NOT_FOUND : 12));
    REQUIRE_NEAR(reach[11], 43.5 * 43.5, 0.1);
}

// The first quarter of the points lie apart from the rest.
static Matrix two_blobs(size_t count, uint64_t seed) {
    Matrix points;
    Random random = random_stream(seed, 0);
    REQUIRE_OK(matrix_allocate(&points, count, 3, &error), error);
    for (size_t k = 0; k < 3 * count; k++)
        points.values[k] = (float)(random_normal(&random) + (k / 3 < count / 4 ? 30 : 0));
    return points;
}

static double miss_of_share(const char *name, Matrix points) {
    enum { BUDGET = 80, RUNS = 20 };
    size_t chosen[RUNS][BUDGET];
    REQUIRE_OK(estimator_named(name)->choose(&(Sampling){points, BUDGET, RUNS, 0, {2}}, chosen[0], &error), error);
    double sum = 0;
    for (size_t run = 0; run < RUNS; run++) {
        size_t apart = 0;
        for (size_t k = 0; k < BUDGET; k++)
            apart += chosen[run][k] < points.rows / 4;
        sum += pow((double)apart / BUDGET - 0.25, 2);
    }
    return sqrt(sum / RUNS);
}

// A random sample misses the share by √(0.25 × 0.75 / 80) = 0.048.
TEST(ces_and_pace_keep_the_shares_of_the_groups) {
    Matrix points = two_blobs(800, 1);
    REQUIRE_NEAR(miss_of_share("random", points), 0.048, 0.02);
    REQUIRE(miss_of_share("ces", points) < 0.015);
    REQUIRE(miss_of_share("pace", points) < 0.06);
    free(points.values);
}

TEST(any_budget_is_met_without_repeats_on_any_threads) {
    const char *names[] = {"ces", "pace", "random"};
    for (uint64_t seed = 0; seed < 90; seed++) {
        Random random = random_stream(seed, 1);
        size_t count = seed < 18 ? 1 + seed / 3 : 1 + random_below(&random, 300), one[600], three[600];
        Sampling sampling = {two_blobs(count, seed), 1 + random_below(&random, count), 2, seed, {1}};
        if (seed % 7 == 0)
            memset(sampling.features.values, 0, 3 * count * sizeof(float));
        REQUIRE_OK(estimator_named(names[seed % 3])->choose(&sampling, one, &error), error);
        sampling.workers.threads = 3;
        REQUIRE_OK(estimator_named(names[seed % 3])->choose(&sampling, three, &error), error);
        assert_memory_equal(one, three, 2 * sampling.budget * sizeof(size_t));
        bool seen[300] = {0};
        for (size_t k = 0; k < sampling.budget; k++) {
            REQUIRE(one[k] < count && !seen[one[k]]);
            seen[one[k]] = true;
        }
        free(sampling.features.values);
    }
}

TEST(the_truth_is_that_of_predict) {
    const char *samples[][2] = {{"digits", "accuracy"}, {"sensor", "rmse"}};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        double truth = json_number(run_json("predict --sample %s --range 100:200", samples[k][0]), samples[k][1], NAN);
        const cJSON *result = run_json("estimate --sample %s --range 100:200 --budget 40", samples[k][0]), *item;
        REQUIRE_NEAR(json_number(result, "truth", NAN), truth, 1e-6);
        REQUIRE(cJSON_GetArraySize(json_get(result, "chosen")) == 40);
        cJSON_ArrayForEach(item, json_get(result, "chosen"))
            REQUIRE(item->valueint >= 100 && item->valueint < 200);
        result = run_json("estimate --sample %s --range 100:200 --budget 500 --method pace", samples[k][0]);
        REQUIRE_NEAR(json_number(result, "estimate", NAN), truth, 1e-6);
    }
}

TEST(all_compares_each_layer_with_random_sampling) {
    const char *command = "estimate --sample reviews --range 0:150 --budget 50", *path = scratch_path("chosen.csv");
    const cJSON *result = run_json("%s --layer all --runs 5", command), *layer, *last = NULL;
    REQUIRE(json_number(json_get(result, "random"), "error", 0) > 0);
    REQUIRE(cJSON_GetArraySize(json_get(result, "layers")) >= 3);
    cJSON_ArrayForEach(layer, json_get(result, "layers")) {
        REQUIRE(json_number(layer, "error", -1) >= 0);
        last = layer;
    }
    REQUIRE(last);
    const char *name = kept(string_copy(last->string)),
               *chosen = kept(cJSON_PrintUnformatted(json_get(last, "chosen")));
    result = run_json("%s --layer %s --out %s", command, name, path);
    assert_string_equal(kept(cJSON_PrintUnformatted(json_get(result, "chosen"))), chosen);
    REQUIRE_CONTAINS(read_text(path), "input,label,accuracy\n");
    REQUIRE_REFUSAL(run_program("%s --layer nowhere", command), 2, name);
    REQUIRE_REFUSAL(run_program("%s --runs 5", command), 2, "--layer all");
}

TEST(without_labels_there_is_only_the_choice) {
    const cJSON *result =
        run_json("estimate %s --text good --text bad --budget 1", source_path("samples/reviews/setup.json"));
    REQUIRE(cJSON_GetArraySize(json_get(result, "chosen")) == 1);
    REQUIRE(!json_get(result, "estimate") && !json_get(result, "truth"));
}

TEST(partial_labels_give_an_estimate_and_no_truth) {
    const char *command = "estimate --sample digits --range 0:100 --budget 40";
    int said[100] = {0}, count = 0;
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(run_json("predict --sample digits --range 0:100"), "predictions"))
        said[count++] = item->valueint;
    const cJSON *chosen = json_get(run_json("%s", command), "chosen");
    const char *before = kept(cJSON_PrintUnformatted(chosen));
    Text labels = {0};
    text_add(&labels, "# rnnscope-labels: 1\ninput,label\n");
    for (int k = 0; k < 4; k++) { // only the first disagrees with the model
        int input = cJSON_GetArrayItem(chosen, k)->valueint;
        REQUIRE(input >= 0 && input < count);
        text_add(&labels, "%d,%d\n", input, (said[input] + (k == 0)) % 10);
    }
    const cJSON *result =
        run_json("%s --layer all --labels %s", command, scratch_text("few.csv", kept(text_take(&labels))));
    assert_string_equal(kept(cJSON_PrintUnformatted(json_get(result, "chosen"))), before);
    REQUIRE(json_number(result, "labelled", 0) == 4 && json_number(result, "estimate", 0) == 0.75);
    REQUIRE(!json_get(result, "truth"));
}

RUN_TESTS(CASE(intervals_agree_with_scipy), CASE(inputs_without_labels_are_passed_over),
          CASE(density_finds_runs_borders_and_noise), CASE(ces_and_pace_keep_the_shares_of_the_groups),
          CASE(any_budget_is_met_without_repeats_on_any_threads), CASE(the_truth_is_that_of_predict),
          CASE(all_compares_each_layer_with_random_sampling), CASE(without_labels_there_is_only_the_choice),
          CASE(partial_labels_give_an_estimate_and_no_truth))
