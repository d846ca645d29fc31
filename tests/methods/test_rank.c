// Ranking methods on inputs whose orders are worked out by hand, and properties that every method has.
#include "tests/support/random_model.h"
#include "tests/support/support.h"

#include "rnnscope/methods/rank.h"

#include <math.h>

typedef struct {
    Engine *engine;
    Dataset *data;
    Task task;
    Pool pool;
    Ranking ranking;
} Fixture;

// Takes over the model.
static Fixture *fixture_new(Model *model, const float *x, size_t count, size_t steps, const char *task) {
    Error error;
    Fixture *fixture = NEW(Fixture, 1);
    fixture->engine = engine_new(model, KERNEL_BEST);
    fixture->data = dataset_of_floats("pool", DATA_NUMBERS, x, count, steps, model->features);
    REQUIRE_OK(task_init(&fixture->task, &(TaskOptions){task}, model, fixture->data, &error), error);
    fixture->pool = (Pool){fixture->engine, &fixture->task, fixture->data, .rnn = model_default_rnn(model),
                           .budget = 1,     .workers = {1}};
    model_release(model);
    return fixture;
}

static void fixture_free(Fixture *fixture) {
    ranking_free(&fixture->ranking);
    pool_free(&fixture->pool);
    task_free(&fixture->task);
    dataset_release(fixture->data);
    engine_free(fixture->engine);
    free(fixture);
}

// h is the step's three features, and the read-out is their softmax.
static Fixture *echo_states(const float *x, size_t count, size_t steps) {
    Error error;
    Model *model = model_new("echo", "test");
    Layer *layer = model_add(model, LAYER_RNN, "echo");
    layer->activation = (Activation){ACTIVATION_LINEAR};
    Tensor *weights = layer->directions[0].weights;
    REQUIRE(tensor_allocate(&weights[WEIGHT_KERNEL], 3, 3, &error) &&
            tensor_allocate(&weights[WEIGHT_RECURRENT], 3, 3, &error));
    for (size_t unit = 0; unit < 3; unit++)
        weights[WEIGHT_KERNEL].values[4 * unit] = 1;
    model_add_final_state(model);
    model_add_activation(model, (Activation){ACTIVATION_SOFTMAX});
    REQUIRE_OK(model_finish(model, &error), error);
    return fixture_new(model, x, count, steps, "classify");
}

// Inputs whose read-outs are these.
static Fixture *echo_probabilities(const float *p, size_t count, size_t steps) {
    float *x = NEW(float, count *steps * 3);
    for (size_t k = 0; k < count * steps * 3; k++)
        x[k] = logf(p[k]);
    Fixture *fixture = echo_states(x, count, steps);
    free(x);
    return fixture;
}

static const Ranking *ranked(Fixture *fixture, const char *method) {
    Error error;
    const Ranker *ranker = ranker_find(method, &error);
    ranking_free(&fixture->ranking);
    REQUIRE_OK(ranker && rank(&fixture->pool, &ranker, 1, &fixture->ranking, &error), error);
    return &fixture->ranking;
}

static const char *order_by(Fixture *fixture, const char *method) {
    const Ranking *ranking = ranked(fixture, method);
    Text text = {0};
    for (size_t k = 0; k < ranking->count; k++)
        text_add(&text, "%zu", ranking->order[k]);
    return kept(text_take(&text));
}

// Norms: 0.980 when sure, 0.812 when likely and 0.583 when unsure. A change of class between the first four is a turn.
#define SURE_0 .98F, .01F, .01F
#define SURE_1 .01F, .98F, .01F
#define LIKELY_0 .8F, .1F, .1F
#define LIKELY_1 .1F, .8F, .1F
#define UNSURE .4F, .3F, .3F

static const float traces[][9] = {{SURE_0, SURE_0, SURE_1},
                                  {LIKELY_0, LIKELY_0, LIKELY_1},
                                  {UNSURE, UNSURE, UNSURE},
                                  {SURE_0, SURE_1, SURE_1},
                                  {LIKELY_0, LIKELY_0, LIKELY_0}};

TEST(deepvec_takes_each_pattern_of_turns_once) {
    Fixture *fixture = echo_probabilities((const float *)traces, 5, 3);
    assert_string_equal(order_by(fixture, "deepvec"), "13240");
    REQUIRE_CONTAINS(kept(ranking_reason(&fixture->pool, &fixture->ranking, 0)), "as input 1 does");
    double norms[3];
    bool turns[3];
    REQUIRE_NEAR(deepvec_steps((const float[]){UNSURE, LIKELY_0, SURE_1}, 3, 3, norms, turns),
                 (sqrt(.34) + 4 * sqrt(.66) + 9 * sqrt(.9606)) / 14, 1e-6);
    REQUIRE(!turns[0] && !turns[1] && turns[2]);
    fixture_free(fixture);
}

TEST(deepvec_leaves_padding_out) {
    // Without its first step, input 3 never turns.
    Fixture *fixture = echo_probabilities((const float *)traces, 5, 3);
    fixture->data->real = duplicate((const Range[]){{0, 3}, {0, 3}, {0, 0}, {1, 3}, {0, 3}}, 5, sizeof(Range));
    REQUIRE(string_starts(order_by(fixture, "deepvec"), "124"));
    fixture_free(fixture);
}

TEST(deepvec_tells_early_turns_apart_after_5000_steps) {
    // Every input turns at the last step. Inputs 0 and 2 also turn at step 1, and input 1 at step 2.
    const size_t steps = 5000;
    float *p = NEW(float, 3 * steps * 3);
    for (size_t row = 0; row < 3 * steps; row++) {
        size_t step = row % steps;
        bool first_class = step < (row / steps == 1 ? 2U : 1U) || step == steps - 1;
        memcpy(p + 3 * row, first_class ? (const float[]){SURE_0} : (const float[]){SURE_1}, 3 * sizeof(float));
    }
    Fixture *fixture = echo_probabilities(p, 3, steps);
    const size_t *related = ranked(fixture, "deepvec")->related;
    REQUIRE(related[0] == NOT_FOUND && related[1] == NOT_FOUND && related[2] == 0);
    fixture_free(fixture);
    free(p);
}

TEST(deepstate_defers_a_repeated_trend) {
    // Rates of 4/5, 4/5, 0, 1/5 and 0.
    Fixture *fixture = echo_probabilities((const float *)traces, 5, 3);
    assert_string_equal(order_by(fixture, "deepstate"), "03241");
    REQUIRE_NEAR(fixture->ranking.scores[0], 0.8, 1e-12);
    REQUIRE_NEAR(fixture->ranking.scores[3], 0.2, 1e-12);
    fixture_free(fixture);
}

static const float answers[][3] = {{.5F, .49F, .01F},  {.4F, .31F, .29F},    {.7F, .2F, .1F},      {.1F, .6F, .3F},
                                   {.62F, .37F, .01F}, {.46F, .279F, .261F}, {.995F, .003F, .002F}};

TEST(output_methods_on_one_step) {
    Fixture *fixture = echo_probabilities((const float *)answers, 5, 1);
    assert_string_equal(order_by(fixture, "gini"), "13042");    // .51 .66 .46 .54 .48
    assert_string_equal(order_by(fixture, "maxp"), "10342");    // .5 .4 .7 .6 .62
    assert_string_equal(order_by(fixture, "margin"), "01432");  // .01 .09 .5 .3 .25
    assert_string_equal(order_by(fixture, "entropy"), "13204"); // .74 1.09 .80 .90 .71
    assert_string_equal(order_by(fixture, "mcp"), "03142");     // input 3 is alone in its bucket
    assert_string_equal(order_by(fixture, "deepvec"), "13042"); // with no turns, the norm orders as gini does
    assert_string_equal(order_by(fixture, "deepstate"), "01234");
    fixture_free(fixture);
}

TEST(ats_passes_over_a_direction_that_is_covered) {
    // With three classes an interval is (0.99 − p₁)/100 long. Input 5's lies within input 1's, and input 6 is sure.
    Fixture *fixture = echo_probabilities((const float *)answers, 7, 1);
    assert_string_equal(order_by(fixture, "ats"), "1034256");
    REQUIRE_NEAR(fixture->ranking.scores[1], 0.0059, 1.1e-5);
    REQUIRE_NEAR(fixture->ranking.scores[5], 0.0053, 1.1e-5);
    fixture_free(fixture);
}

TEST(dropout_mixes_the_answers) {
    // One unit decides. It is dropped a fifth of the time, so the mean is (13, 1, 1)/15, of entropy 0.485.
    enum { COPIES = 100 };
    float x[COPIES][3] = {0};
    for (size_t k = 0; k < COPIES; k++)
        x[k][0] = 20;
    Fixture *fixture = echo_states((const float *)x, COPIES, 1);
    const double *scores = ranked(fixture, "mc-dropout")->scores;
    double mean = 0;
    for (size_t k = 0; k < COPIES; k++)
        mean += scores[k] / COPIES;
    REQUIRE_NEAR(mean, 0.485, 0.025);
    fixture_free(fixture);
}

TEST(coverage_orders) {
    // Active: {0, 1, 3, 4}, {0, 1, 3} and {8}. Shifts at steps {2}, {1, 2} and none. Peaks at 0, 0 and 8.
    const float x[][9] = {{1, 1, 0, 1, 1, 0, 0, 0, 0}, {2, 1, 0, 1, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0, 0, 0, .5F}};
    Fixture *fixture = echo_states((const float *)x, 3, 3);
    assert_string_equal(order_by(fixture, "nc-ctm"), "012");
    assert_string_equal(order_by(fixture, "nc-cam"), "021");
    assert_string_equal(order_by(fixture, "sc-ctm"), "102");
    assert_string_equal(order_by(fixture, "sc-cam"), "102");
    assert_string_equal(order_by(fixture, "hscov"), "021");
    fixture_free(fixture);
}

TEST(regions_count_what_the_reference_reached) {
    // On one axis, the reference goes through bins 0, 5, 9; the pool through 0, 2, outside; 9, 5, 9; and 0, 5, 9.
    const float x[][9] = {{.5F, 0, 0, 2.5F, 0, 0, 20}, {9.5F, 0, 0, 5.5F, 0, 0, 9.5F}, {.5F, 0, 0, 5.2F, 0, 0, 9.9F}};
    Dataset *reference = dataset_of_floats("known", DATA_NUMBERS, (const float[9]){0, 0, 0, 5.5F, 0, 0, 10}, 1, 3, 3);
    Fixture *fixture = echo_states((const float *)x, 3, 3);
    fixture->pool.reference = reference;
    assert_string_equal(order_by(fixture, "bscov"), "120");
    assert_string_equal(order_by(fixture, "btcov"), "210");
    fixture_free(fixture);
    dataset_release(reference);
}

TEST(detection_by_hand) {
    // Faults at ranks 1, 3 and 5, the first two of one kind.
    const Faults faults = {5, 3, (size_t[]){7, NOT_FOUND, 7, NOT_FOUND, 2}};
    const size_t order[] = {2, 1, 0, 3, 4};
    Detection found = detection_of(&faults, order, 4);
    REQUIRE(found.faults == 2 && found.kinds == 1);
    REQUIRE_NEAR(found.trc, 2.0 / 3, 1e-12);
    REQUIRE_NEAR(found.apfd, 1 - 9.0 / 15 + 0.1, 1e-12);
    REQUIRE_NEAR(detection_of(&faults, order, 2).trc, 0.5, 1e-12);
    size_t curve[5];
    fault_curve(&faults, order, curve);
    assert_memory_equal(curve, ((const size_t[]){1, 1, 2, 2, 3}), sizeof curve);
}

TEST(one_wrong_answer_of_several_makes_a_fault) {
    // Each input answers 0 and then 1. The first is right, the second wrong early, and the third wrong twice.
    float said[] = {SURE_0, SURE_1, SURE_0, SURE_1, SURE_0, SURE_1}, labels[] = {0, 1, 2, 1, 1, 2};
    Task task = {.kind = TASK_CLASSIFY, .rows = 2, .width = 3, .classes = 3};
    const Dataset data = {.count = 3, .steps = 2, .labels = labels, .label_width = 2};
    const ModelOutputs outputs = {3, {3, {2, 3}, said}};
    Faults faults = faults_find(&(Pool){.task = &task}, &data, &outputs);
    REQUIRE(faults.total == 2 && faults.kinds[0] == NOT_FOUND && faults.kinds[1] == 2 * 3 + 0 &&
            faults.kinds[2] == 1 * 3 + 0);
    faults_free(&faults);
    task.is_language = true;
    faults = faults_find(&(Pool){.task = &task}, &data, &outputs);
    REQUIRE(faults.total == 1 && faults.kinds[2] == 2 * 3 + 1);
    faults_free(&faults);
}

static bool check_blind(const Pool *pool, Ranking *ranking, Error *error) {
    (void)ranking;
    return (!pool->data->labels && !pool->domain->data->labels) || FAIL(error, "the labels can be read");
}

TEST(a_method_gets_no_labels_and_no_pool_past_its_limit) {
    Error error;
    Fixture *fixture = echo_probabilities((const float *)answers, 5, 1);
    fixture->data->labels = NEW(float, 5);
    Domain domain = {.data = fixture->data};
    fixture->pool.domain = &domain;
    Ranker nosy = {"nosy", .limit = 4, .rank = check_blind};
    REQUIRE(!rank(&fixture->pool, (const Ranker *[]){&nosy}, 1, &fixture->ranking, &error) &&
            !fixture->pool.model_outputs.count);
    REQUIRE_CONTAINS(error.message, "use stability");
    nosy.limit = 5;
    REQUIRE_OK(rank(&fixture->pool, (const Ranker *[]){&nosy}, 1, &fixture->ranking, &error), error);
    fixture_free(fixture);
}

static void check_order(Fixture *fixture, const char *method) {
    fixture->pool.workers.threads = 1;
    const char *alone = order_by(fixture, method);
    fixture->pool.workers.threads = 3;
    assert_string_equal(order_by(fixture, method), alone);
    for (size_t position = 0; position < fixture->data->count; position++) {
        REQUIRE(strchr(alone, '0' + (int)position));
        REQUIRE(*kept(ranking_reason(&fixture->pool, &fixture->ranking, position)));
    }
}

TEST(any_model_gives_a_permutation_whatever_the_threads) {
    for (uint64_t seed = 0; seed < 40; seed++) {
        Model *model = random_model(seed, RANDOM_ANY);
        float *x = random_inputs(model, seed, 9);
        Fixture *fixture = fixture_new(model, x, 9, model->steps, seed % 4 ? "classify" : "regress");
        fixture->pool.reference = fixture->data;
        for (size_t index = 0; ranker_at(index); index++) {
            Error error;
            const Ranker *ranker = ranker_at(index);
            if (ranker_suits(ranker, &fixture->pool, &error) && !ranker_needs(ranker, RANK_NEEDS_DOMAIN))
                check_order(fixture, ranker->name);
        }
        fixture_free(fixture);
        free(x);
    }
}

RUN_TESTS(CASE(deepvec_takes_each_pattern_of_turns_once), CASE(deepvec_leaves_padding_out),
          CASE(deepvec_tells_early_turns_apart_after_5000_steps), CASE(deepstate_defers_a_repeated_trend),
          CASE(output_methods_on_one_step), CASE(ats_passes_over_a_direction_that_is_covered),
          CASE(dropout_mixes_the_answers), CASE(coverage_orders), CASE(regions_count_what_the_reference_reached),
          CASE(detection_by_hand), CASE(one_wrong_answer_of_several_makes_a_fault),
          CASE(a_method_gets_no_labels_and_no_pool_past_its_limit),
          CASE(any_model_gives_a_permutation_whatever_the_threads))
