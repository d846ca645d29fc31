#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

#define FORMATTED(...) kept(string_format(__VA_ARGS__))

static double number_at(const cJSON *json, const char *key, const char *inner) {
    return cJSON_GetNumberValue(cJSON_GetObjectItem(cJSON_GetObjectItem(json, key), inner));
}

static double trc_of(const cJSON *json, const char *method, const char *pool) {
    return number_at(cJSON_GetObjectItem(json, "methods"), method, pool);
}

// Runs the written suite through `predict`, and holds each row to the definition of its type.
static size_t require_types(const char *sample, const char *suite) {
    size_t count, values;
    const char *outputs = scratch_path("outputs.npy");
    run_json("predict --sample %s %s --out %s", sample, suite, outputs);
    const float *types = read_floats(suite, "type", &count), *y = read_floats(suite, "y", &values),
                *adversarial = read_floats(suite, "adversarial", &values), *p = read_floats(outputs, NULL, &values);
    size_t width = values / count;
    for (size_t k = 0; k < count; k++, p += width) {
        size_t label = (size_t)y[k];
        double own = width > 1 ? p[label] : label ? *p : 1 - *p, other = width > 1 ? 0 : 1 - own;
        for (size_t class = 0; width > 1 && class < width; class ++)
            other = class == label ? other : fmax(other, p[class]);
        REQUIRE(types[k] == 1 ? own > other && own - other < 0.01 : types[k] == 2 && other > 0.99);
        REQUIRE(adversarial[k] == types[k] - 1);
    }
    return count;
}

TEST(numbers_meet_their_type_within_the_limit) {
    const char *suite = scratch_path("digits.npz"), *again = scratch_path("again.npz");
    const char *command = "audit --sample digits --range 0:60 --count 6 --method gini --seed 3";
    const cJSON *json = run_json("%s --threads 2 --out %s", command, suite);
    REQUIRE_NEAR(number_at(json, "type1", "success_rate"), 6 / number_at(json, "type1", "tried"), 1e-9);
    REQUIRE_NEAR(number_at(json, "type2", "pool_faults"), number_at(json, "type1", "pool_faults") + 6, 0);
    REQUIRE(require_types("digits", suite) == 12);

    size_t count, values;
    const float *pool = read_floats(source_path("samples/digits/test.npz"), "x", &values),
                *seeds = read_floats(suite, "seed", &count), *x = read_floats(suite, "x", &values);
    size_t size = values / count;
    for (size_t k = 0; k < values; k++) {
        REQUIRE(x[k] >= 0 && x[k] <= 1);
        REQUIRE_NEAR(x[k], pool[(size_t)seeds[k / size] * size + k % size] / 255, 0.1);
    }
    run_json("%s --threads 1 --out %s", command, again);
    REQUIRE_ALL_NEAR(read_floats(again, "x", &values), x, count * size, 0);
}

TEST(words_meet_their_type_within_the_limit) {
    const char *suite = scratch_path("reviews.npz"), *pool = scratch_path("pool.npz");
    run_json("audit --sample reviews --range 0:12 --count 4 --out %s", suite);
    REQUIRE(require_types("reviews", suite) >= 2);

    // A radius of 0 allows no change, so this suite is the pool as ids.
    run_json("attack --sample reviews --range 0:12 --radius 0 --out %s", pool);
    size_t count, values;
    const float *ids = read_floats(pool, "x", &values), *seeds = read_floats(suite, "seed", &count),
                *x = read_floats(suite, "x", &values);
    for (size_t row = 0, steps = values / count; row < count; row++) {
        size_t tokens = 0, changed = 0;
        for (size_t step = 0; step < steps; step++) {
            float before = ids[(size_t)seeds[row] * steps + step], after = x[row * steps + step];
            REQUIRE((before == 0) == (after == 0));
            tokens += before != 0;
            changed += before != after;
        }
        REQUIRE(changed <= MAX(tokens / 10, 1));
    }
}

TEST(a_pool_without_faults_has_a_trc_only_with_type_2) {
    Outcome outcome = run_program("audit --sample digits --range 0:5 --count 1 --method gini --budget 5");
    REQUIRE_CONTAINS(outcome.err, "the pool has no faults");
    const cJSON *json = run_json("audit --sample digits --range 0:5 --count 1 --method gini --budget 5");
    REQUIRE(isnan(trc_of(json, "gini", "clean")) && isnan(trc_of(json, "gini", "type1")));
    REQUIRE(trc_of(json, "gini", "type2") == 0 || trc_of(json, "gini", "type2") == 1);
}

// The logits of input 0 differ by 10.25. Its range is −2 to 8, so each value moves by at most 1, and they by 3.2.
TEST(says_when_nothing_can_be_made) {
    const char *command = FORMATTED("audit %s %s --range 0:1", hand_model(), hand_data());
    REQUIRE_CONTAINS(run_program("%s", command).err, "gave 0 of the 1 inputs of type 2");
    const char *out = scratch_path("none.npz");
    REQUIRE_CONTAINS(run_program("%s --out %s", command, out).err, "nothing was written");
}

TEST(refuses_what_it_cannot_audit) {
    REQUIRE_REFUSAL(run_program("audit --sample sensor"), 2, "regresses");
    REQUIRE_REFUSAL(run_program("audit --sample reviews --text good"), 2, "--labels");
    REQUIRE_REFUSAL(run_program("audit --sample digits --method ginny"), 2, "gini");
    REQUIRE_REFUSAL(run_program("audit --sample digits --out %s", scratch_path("x.csv")), 2, ".npz");
}

TEST(each_generated_input_opens_in_compare) {
    Explorer *explorer = open_explorer("--sample digits --range 0:30");
    enter(explorer, "audit --count 2 --method gini,margin");
    const char *screen = screen_text(explorer, 80, 24);
    REQUIRE_CONTAINS(screen, "type 2: wrong but sure");
    REQUIRE_CONTAINS(screen, "from input");
    enter(explorer, "press Enter");
    assert_string_equal(explorer->workspace.view, "compare");
    // Those that fool the model are listed first.
    REQUIRE(value_of(explorer, "final(prediction) != label and final(max(p)) > 0.99") == 1);
    enter(explorer, "pair 0");
    REQUIRE(value_of(explorer, "final(prediction) == label") == 1);
}

RUN_TESTS(CASE(numbers_meet_their_type_within_the_limit), CASE(words_meet_their_type_within_the_limit),
          CASE(a_pool_without_faults_has_a_trc_only_with_type_2), CASE(says_when_nothing_can_be_made),
          CASE(refuses_what_it_cannot_audit), CASE(each_generated_input_opens_in_compare))
