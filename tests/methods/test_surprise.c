// The methods that compare inputs with a reference, or with each other.
#include "methods/select/estimators.h"
#include "methods/select/learner.h"
#include "methods/select/prima.h"
#include "methods/select/rankers.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"

#include <math.h>

enum { MOST = 8 };
static Error error;

// Runs a method on readings that are made by hand.
static Ranking ranked(const char *name, const Pool *pool, size_t count) {
    Ranking ranking = {ranker_find(name, &error), count, NEW(size_t, count), NEW(double, count), NEW(size_t, count)};
    REQUIRE_OK(ranking.ranker && ranking.ranker->rank(pool, &ranking, &error), error);
    return ranking;
}

static Task three_classes = {TASK_CLASSIFY, .rows = 1, .classes = 3,
                             .class_names = {(char *[]){(char[]){"a"}, (char[]){"b"}, (char[]){"c"}}, 3}};
static Dataset seven = {.first = 100, .count = 7};

// The middle unit never varies.
static Pool small_pool(void) {
    static float known[] = {0, 5, 0, 2, 5, 1, 1, 5, 3, 3, 5, 2, 10, 5, 0, 12, 5, 2, 11, 5, -1};
    static float states[] = {1, 5, 1, 7, 5, 0, 11, 5, 1, 0, 5, 0, NAN, 5, 0};
    static size_t known_classes[] = {0, 0, 0, 0, 1, 1, 1}, classes[] = {0, 0, 1, 2, 0};
    return (Pool){.task = &three_classes,
                  .reference = &seven,
                  .workers = {2},
                  .model_outputs = {5, .predicted = classes, .units = 3, .last_h = states},
                  .reference_outputs = {7, .predicted = known_classes, .units = 3, .last_h = known}};
}

TEST(dsa_is_the_gap_over_the_way_to_another_class) {
    Pool pool = small_pool();
    Ranking ranking = ranked("dsa", &pool, 5);
    REQUIRE_NEAR(ranking.scores[0], 1 / sqrt(65), 1e-6);        // (2, 1), then (10, 0)
    REQUIRE_NEAR(ranking.scores[1], sqrt(20) / sqrt(53), 1e-6); // (3, 2), then (10, 0)
    assert_memory_equal(ranking.order, ((size_t[]){3, 4, 1, 2, 0}), 5 * sizeof(size_t));
    REQUIRE_CONTAINS(kept(ranking_reason(&pool, &ranking, 0)), "1 from reference input 101, which is 8.06 from");
    REQUIRE_CONTAINS(kept(ranking_reason(&pool, &ranking, 3)), "no reference input is predicted as c");
    REQUIRE_CONTAINS(kept(ranking_reason(&pool, &ranking, 4)), "not finite");
    ranking_free(&ranking);
}

// The values are −scipy.stats.gaussian_kde(points).logpdf(x), which has no ridge.
TEST(lsa_agrees_with_scipy) {
    Pool pool = small_pool();
    Ranking ranking = ranked("lsa", &pool, 5);
    REQUIRE_NEAR(ranking.scores[0], 2.90599127, 1e-4);
    REQUIRE_NEAR(ranking.scores[1], 18.03050958, 1e-3);
    REQUIRE_NEAR(ranking.scores[2], 2.63038572, 1e-4);
    REQUIRE(ranking.order[0] == 3);
    ranking_free(&ranking);

    // Regression, with more points than a tile holds, and an input far from them all.
    float known[1200];
    for (size_t k = 0; k < 600; k++) {
        known[2 * k] = (float)sin((double)k);
        known[2 * k + 1] = (float)(cos(3 * (double)k) + sin((double)k));
    }
    pool.task = &(Task){TASK_REGRESS};
    pool.model_outputs = (ModelOutputs){2, .units = 2, .last_h = (float[]){0.5F, 0.25F, 3, -3}};
    pool.reference_outputs = (ModelOutputs){600, .units = 2, .last_h = known};
    ranking = ranked("lsa", &pool, 2);
    REQUIRE_NEAR(ranking.scores[0], 1.6978132, 1e-4);
    REQUIRE_NEAR(ranking.scores[1], 251.50499372, 2e-2);
    ranking_free(&ranking);
}

// The same 500 steps in NumPy. The second feature is constant.
TEST(the_learner_balances_the_classes) {
    Faults faults = {6, 2, (size_t[]){NOT_FOUND, NOT_FOUND, NOT_FOUND, 1, NOT_FOUND, 1}};
    double odds[2];
    REQUIRE_OK(blas_load(&error), error);
    learn_log_odds((Matrix){(float[]){0, 7, 1, 7, 2, 7, 3, 7, 4, 7, 5, 7}, 6, 2, 2}, &faults,
                   (Matrix){(float[]){0, 9, 5, NAN}, 2, 2, 2}, odds);
    REQUIRE_NEAR(odds[0], -3.46092525, 1e-3);
    REQUIRE_NEAR(odds[1], 2.41358033, 1e-3);
}

// The objective worked in NumPy; the second pick is all but a tie.
TEST(prototypes_spread_over_the_groups) {
    size_t chosen[4];
    double merits[6];
    Matrix points = {(float[]){0, 0.4F, 1, 5, 5.5F, 9}, 6, 1, 1};
    REQUIRE_OK(mmd_prototypes(points, 1, 4, chosen, merits, (Workers){1}, &error), error);
    REQUIRE(chosen[0] == 1 && (chosen[1] == 3 || chosen[1] == 4) && chosen[2] == 5 && chosen[3] == 2);
    REQUIRE_NEAR(merits[1], -0.15005996, 1e-5);
    REQUIRE_NEAR(merits[2], 0.08968046, 1e-5);
}

// Only asked whether it reads ids.
static Engine *engine_of_numbers(void) {
    Model *model = model_open(&(ModelOptions){.path = source_path("samples/sensor/model.safetensors")}, &error);
    REQUIRE_OK(model, error);
    Engine *engine = engine_new(model, KERNEL_BEST);
    model_release(model);
    return engine;
}

// Each input has two neighbours: one along its own direction, weighing 2, and one at a right angle, weighing 1. The
// first reference input is the one fault, and the last has no label.
TEST(testrank_weighs_neighbours_by_their_cosine) {
    Engine *engine = engine_of_numbers();
    Dataset *data = dataset_of_floats("pool", DATA_NUMBERS, (float[]){5, 0, -2, 0}, 2, 1, 2);
    Dataset *reference = dataset_of_floats("known", DATA_NUMBERS, (float[]){1, 0, 0, 3, -1, 0, 1, 0}, 4, 1, 2);
    reference->labels = duplicate((float[]){1, 0, 0, NAN}, 4, sizeof(float));
    reference->label_width = 1;
    ModelOutputs model_outputs = {4, .probabilities = (float[]){1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0},
                                  .predicted = (size_t[4]){0}};
    Pool pool = {engine, &three_classes, data, reference, .workers = {1}, model_outputs, model_outputs};
    Ranking ranking = ranked("testrank", &pool, 2);
    REQUIRE_CONTAINS(kept(ranking_reason(&pool, &ranking, 0)), "faults weigh 67% among its neighbours");
    REQUIRE_CONTAINS(kept(ranking_reason(&pool, &ranking, 1)), "faults weigh 0% among its neighbours");
    ranking_free(&ranking);
    dataset_release(reference);
    dataset_release(data);
    engine_free(engine);
}

// It starts from 10 and 11, which have the least total distance, and ends on the median of each group.
TEST(medoids_move_to_the_middle_of_their_groups) {
    Engine *engine = engine_of_numbers();
    Dataset *data = dataset_of_floats("points", DATA_NUMBERS, (float[]){0, 1, 3, 10, 11, 12.5F, 14, 18}, MOST, 1, 1);
    Pool pool = {engine, .data = data, .budget = 2, .workers = {1}};
    Ranking ranking = ranked("k-medoids", &pool, MOST);
    assert_memory_equal(ranking.order, ((size_t[]){5, 1, 7, 3, 2, 4, 6, 0}), MOST * sizeof(size_t));
    REQUIRE_CONTAINS(kept(ranking_reason(&pool, &ranking, 5)), "a group of 5 inputs");
    REQUIRE_CONTAINS(kept(ranking_reason(&pool, &ranking, 7)), "input 5 stands for it, 5.5 away");
    ranking_free(&ranking);
    data->count = 100000;
    pool.task = &three_classes;
    REQUIRE(!ranker_suits(ranker_find("mmd-critic", &error), &pool, &error));
    REQUIRE_CONTAINS(error.message, "quadratic");
    dataset_release(data);
    engine_free(engine);
}

static void require_same_whole_order(const char *method, const char *data, size_t count) {
    const char *first = NULL;
    for (int threads = 1; threads <= 3; threads += 2) {
        const cJSON *result = run_json("rank %s --method %s --budget 5 --threads %d", data, method, threads);
        const cJSON *order = json_get(result, "order"), *item;
        const char *text = kept(cJSON_PrintUnformatted(order));
        uint64_t seen = 0;
        cJSON_ArrayForEach(item, order)
            seen |= (uint64_t)1 << item->valueint;
        REQUIRE((size_t)cJSON_GetArraySize(order) == count && seen == ((uint64_t)1 << count) - 1);
        REQUIRE(!first || string_equal(first, text));
        first = text;
    }
}

TEST(each_orders_the_whole_pool_alike_on_any_threads) {
    const char *words = kept(string_format("--sample reviews --range 0:12 --reference %s --reference-range 0:30",
                                           source_path("samples/reviews/test.csv")));
    const char *methods[] = {"lsa", "k-medoids", "mmd-critic", "dsa", "testrank", "prima"};
    for (size_t k = 0; k < COUNT_OF(methods); k++) {
        require_same_whole_order(methods[k], words, 12);
        if (k < 3)
            require_same_whole_order(methods[k], "--sample sensor --range 0:20 --reference-range 0:50", 20);
    }
}

TEST(a_reference_without_faults_teaches_nothing) {
    Outcome outcome = run_program("rank --sample digits --range 0:20 --reference-range 0:2 --method prima");
    REQUIRE(outcome.status == 0);
    REQUIRE_CONTAINS(outcome.err, "nothing to learn");
}

// Against p = (0.6, 0.4, 0), whose length is 0.72111, the cosines are 1, 0.92308, 0.55470 and 0.
TEST(prima_features_are_as_worked_by_hand) {
    static const float p[] = {0.6F, 0.4F, 0}, q[][3] = {{0.6F, 0.4F, 0}, {0.4F, 0.6F, 0}, {0, 1, 0}, {0, 0, 1}};
    static const size_t answers[] = {0, 1, 1, 2};
    static const float want[PRIMA_FEATURES] = {
        3, 2, 2, 0.2F + 0.6F + 0.6F, 0.07692F + 0.44530F + 1, 2, 0, 0, 0, 1, 0, 0, 0, 0, 1};
    float features[PRIMA_FEATURES] = {0};
    REQUIRE_OK(blas_load(&error), error);
    for (size_t k = 0; k < COUNT_OF(answers); k++) {
        prima_add_answer(features, 0, answers, k + 1);
        prima_add_move(features, p, 0, q[k], COUNT_OF(p));
    }
    REQUIRE_ALL_NEAR(features, want, PRIMA_FEATURES, 1e-4);
}

RUN_TESTS(CASE(prima_features_are_as_worked_by_hand), CASE(dsa_is_the_gap_over_the_way_to_another_class),
          CASE(lsa_agrees_with_scipy), CASE(the_learner_balances_the_classes),
          CASE(testrank_weighs_neighbours_by_their_cosine), CASE(prototypes_spread_over_the_groups),
          CASE(medoids_move_to_the_middle_of_their_groups), CASE(each_orders_the_whole_pool_alike_on_any_threads),
          CASE(a_reference_without_faults_teaches_nothing))
