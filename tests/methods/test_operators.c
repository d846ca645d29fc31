// The operators for numbers and images.
#include "rnnscope/formats/model_file.h"
#include "rnnscope/methods/operators.h"
#include "tests/support/hand_model.h"
#include "tests/support/support.h"

#include <math.h>

enum { STEPS = 5, SEEDS = 40 };

typedef struct {
    Model *model;
    Engine *engine;
    Dataset *data;
    Task task;
    Domain domain;
} Fixture;

// Takes over the model.
static void open_fixture(Fixture *fixture, Model *model, DataKind kind, const float *x, size_t count, size_t features) {
    Error error;
    Strings notes = {0};
    *fixture =
        (Fixture){model, engine_new(model, KERNEL_BEST), dataset_of_floats("x", kind, x, count, STEPS, features)};
    REQUIRE_OK(
        task_init(&fixture->task, &(TaskOptions){0}, model, fixture->data, &error) &&
            domain_init(&fixture->domain, fixture->engine, &fixture->task, fixture->data, NULL, NULL, &notes, &error),
        error);
    strings_free(&notes);
}

static void close_fixture(Fixture *fixture) {
    domain_free(&fixture->domain);
    task_free(&fixture->task);
    dataset_release(fixture->data);
    engine_free(fixture->engine);
    model_release(fixture->model);
}

// A simple RNN that skips the steps that are all −1.
static Model *masking_model(size_t features) {
    Error error;
    Model *model = model_new("masking", "test");
    model->features = features;
    model_add(model, LAYER_MASKING, "mask")->mask_value = -1;
    Tensor *weights = model_add(model, LAYER_RNN, "rnn")->directions[0].weights;
    REQUIRE_OK(tensor_allocate(&weights[WEIGHT_KERNEL], features, 1, &error) &&
                   tensor_allocate(&weights[WEIGHT_RECURRENT], 1, 1, &error),
               error);
    for (size_t k = 0; k < features; k++)
        weights[WEIGHT_KERNEL].values[k] = 0.1F;
    weights[WEIGHT_RECURRENT].values[0] = 0.5F;
    model_add_final_state(model);
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

// Of input 0.
static Sample perturbed(const Fixture *fixture, const char *name, double strength, Range span, uint64_t seed) {
    Error error;
    const InputOperator *row = operator_find(fixture->data, name, &error);
    REQUIRE_OK(row, error);
    Sample sample = sample_of(fixture->data, 0), was = sample_of(fixture->data, 0);
    Random random = random_stream(seed, 0);
    bool changed = row->apply(&fixture->domain, (Strength){strength, span, &random}, &sample);
    REQUIRE(changed == (sample_distance(fixture->data, &was, &sample) > 0));
    sample_free(&was);
    return sample;
}

// Every seed gives one of these results, and each of them comes up.
static void require_outcomes(const Fixture *fixture, const char *name, double strength, Range span,
                             const float *outcomes, size_t count) {
    size_t size = STEPS * fixture->data->features, seen = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Sample got = perturbed(fixture, name, strength, span, seed);
        size_t found = NOT_FOUND;
        for (size_t k = 0; k < count; k++)
            if (sample_distance(fixture->data, &got, &(Sample){(float *)outcomes + k * size}) < 1e-4)
                found = k;
        sample_free(&got);
        if (found == NOT_FOUND)
            test_fail(__FILE__, __LINE__, "%s gave something else with seed %d", name, (int)seed);
        seen |= (size_t)1 << found;
    }
    assert_int_equal(seen, ((size_t)1 << count) - 1);
}

#define OUTCOMES(name, strength, span, ...)                                                                            \
    require_outcomes(&fixture, name, strength, span, (const float[]){__VA_ARGS__},                                     \
                     COUNT_OF(((const float[]){__VA_ARGS__})) / (STEPS * fixture.data->features))

TEST(series_change_as_worked_by_hand) {
    // The range is 0 to 10.
    static const float x[] = {1, 2, 3, 4, 8, 0, 10, 0, 0, 0};
    Fixture fixture;
    open_fixture(&fixture, masking_model(1), DATA_NUMBERS, x, 2, 1);
    OUTCOMES("scale", 0.5, WHOLE_RANGE, 1.5F, 3, 4.5F, 6, 10, /**/ 0.5F, 1, 1.5F, 2, 4);
    OUTCOMES("drift", 0.2, ((Range){1, 3}), 1, 3, 5, 4, 8, /**/ 1, 1, 1, 4, 8);
    OUTCOMES("spike", 0.5, ((Range){3, 5}), 1, 2, 3, 9, 8, /**/ 1, 2, 3, 4, 3);
    // The middle of three steps reads the time 1 ± (π/4)·2/π.
    OUTCOMES("warp", M_PI / 4, ((Range){2, 5}), 1, 2, 3, 6, 8, /**/ 1, 2, 3, 3.5F, 8);
    OUTCOMES("drop", 0.1, ((Range){2, 5}), 1, 2, 4, 8, 8, /**/ 1, 2, 3, 8, 8);
    OUTCOMES("repeat", 0.1, ((Range){2, 5}), 1, 2, 3, 3, 4, /**/ 1, 2, 3, 4, 4);
    OUTCOMES("swap", 0.1, ((Range){2, 5}), 1, 2, 4, 3, 8, /**/ 1, 2, 3, 8, 4);
    OUTCOMES("swap", 0.1, ((Range){2, 3}), 1, 2, 3, 4, 8);
    close_fixture(&fixture);
}

TEST(noise_follows_each_features_range) {
    static const float x[2][STEPS][3] = {{{0, 0, 7}, {0, 0, 7}, {0, 0, 7}, {0, 0, 7}, {0, 0, 7}},
                                         {{1, 500, 7}, {-1, -500, 7}, {0, 0, 7}, {0, 0, 7}, {0, 0, 7}}};
    enum { DRAWS = 400 };
    Fixture fixture;
    open_fixture(&fixture, masking_model(3), DATA_NUMBERS, &x[0][0][0], 2, 3);
    double squares[3] = {0};
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        Sample got = perturbed(&fixture, "noise", 0.05, WHOLE_RANGE, seed);
        for (size_t k = 0; k < COUNT_OF(x[0]) * 3; k++)
            squares[k % 3] += pow(got.x[k] - x[0][k / 3][k % 3], 2) / (DRAWS * STEPS);
        sample_free(&got);
    }
    REQUIRE_NEAR(sqrt(squares[0]), 0.1, 0.006);
    REQUIRE_NEAR(sqrt(squares[1]), 50, 3);
    REQUIRE(squares[2] == 0);
    close_fixture(&fixture);
}

TEST(gradient_steps_go_against_the_answer) {
    // Every value raises h[0] and lowers h[1], and the answer is class 0. The range is 10 wide.
    static const float x[] = {4, 0, -2, 0, 8};
    Error error;
    Model *model = model_open(&(ModelOptions){hand_model()}, &error);
    REQUIRE_OK(model, error);
    Fixture fixture;
    open_fixture(&fixture, model, DATA_NUMBERS, x, 1, 1);
    OUTCOMES("gradient", 0.1, ((Range){2, 5}), 4, 0, -2, -1, 7, /**/ 4, 0, -2, -2, 6, /**/ 4, 0, -2, -2, 5, /**/ 4, 0,
             -2, -2, 4, /**/ 4, 0, -2, -2, 3);
    close_fixture(&fixture);
}

// Where the ink of a 5×5 picture ends up, over many seeds: a bit for each pixel that is ever fully lit.
static unsigned lit_pixels(const Fixture *fixture, const char *name, double strength) {
    unsigned lit = 0;
    for (uint64_t seed = 0; seed < 2 * (uint64_t)SEEDS; seed++) {
        Sample got = perturbed(fixture, name, strength, WHOLE_RANGE, seed);
        for (unsigned k = 0; k < STEPS * STEPS; k++)
            lit |= (unsigned)(got.x[k] > 0.999F) << k;
        sample_free(&got);
    }
    return lit;
}

#define PIXEL(row, column) (1U << ((row)*STEPS + (column)))

TEST(pictures_change_as_worked_by_hand) {
    static const float x[STEPS * STEPS] = {[1 * STEPS + 2] = 1};
    Fixture fixture;
    open_fixture(&fixture, masking_model(STEPS), DATA_IMAGE, x, 1, STEPS);
    assert_int_equal(lit_pixels(&fixture, "shift", 0.2), PIXEL(0, 1) | PIXEL(0, 2) | PIXEL(0, 3) | PIXEL(1, 1) |
                                                             PIXEL(1, 3) | PIXEL(2, 1) | PIXEL(2, 2) | PIXEL(2, 3));
    assert_int_equal(lit_pixels(&fixture, "rotate", 90), PIXEL(2, 1) | PIXEL(2, 3));
    assert_int_equal(lit_pixels(&fixture, "rotate", 180), PIXEL(3, 2));
    assert_int_equal(lit_pixels(&fixture, "zoom", 1), PIXEL(0, 2));
    assert_int_equal(lit_pixels(&fixture, "occlude", 0.2), 0);
    OUTCOMES("brightness", 0.25, ((Range){1, 2}), [5] = 0.25F, 0.25F, 1, 0.25F, 0.25F, [32] = 0.75F, [49] = 0);
    close_fixture(&fixture);
}

TEST(every_operator_keeps_to_the_range_the_span_and_the_seed) {
    enum { FEATURES = 4, SIZE = STEPS * FEATURES, MASKED = 2 };
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Random random = random_stream(seed, 1);
        float x[2 * SIZE];
        for (size_t k = 0; k < COUNT_OF(x); k++)
            x[k] = k / FEATURES == MASKED ? -1 : (float)random_between(&random, -2, 1 + (double)(k % FEATURES));
        Fixture fixture;
        open_fixture(&fixture, masking_model(FEATURES), seed % 2 ? DATA_IMAGE : DATA_NUMBERS, x, 2, FEATURES);
        const InputOperator *row;
        for (size_t index = 0; (row = operator_at(fixture.data, index)); index++) {
            Range span = {random_below(&random, STEPS), random_below(&random, STEPS + 3)};
            double strength = random_between(&random, row->least, row->most);
            Sample got = perturbed(&fixture, row->name, strength, span, seed),
                   again = perturbed(&fixture, row->name, strength, span, seed);
            assert_memory_equal(got.x, again.x, SIZE * sizeof(float));
            for (size_t k = 0; k < SIZE; k++) {
                size_t step = k / FEATURES;
                REQUIRE(got.x[k] >= fixture.domain.range.low[k % FEATURES]);
                REQUIRE(got.x[k] <= fixture.domain.range.high[k % FEATURES]);
                REQUIRE(got.x[k] == x[k] || (step >= span.begin && step < span.end && step != MASKED));
            }
            sample_free(&got);
            sample_free(&again);
        }
        close_fixture(&fixture);
    }
}

RUN_TESTS(CASE(series_change_as_worked_by_hand), CASE(noise_follows_each_features_range),
          CASE(gradient_steps_go_against_the_answer), CASE(pictures_change_as_worked_by_hand),
          CASE(every_operator_keeps_to_the_range_the_span_and_the_seed))
