#include "rnnscope/methods/attack.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"

#include <math.h>

enum { SEEDS = 14, MODELS = 36 };

static double number_at(const cJSON *json, const char *key) {
    return cJSON_GetNumberValue(cJSON_GetObjectItem(json, key));
}

static const cJSON *attack_by_hand(const char *options) {
    return run_json("attack %s %s --range 0:1 %s", hand_model(), hand_data(), options);
}

// The logits of input 0 differ by w·x = 10.25, with w = (0.3125, 0.375, 0.5, 0.75, 1.25). In the range −2 to 8 its
// values can fall by 6, 2, 0, 2 and 10.
TEST(finds_the_distances_worked_by_hand) {
    // The fourth value stops at its bound, which gives 1.5; the others fall in proportion to w.
    double l2 = sqrt(4 + 8.75 * 8.75 / (0.3125 * 0.3125 + 0.375 * 0.375 + 1.25 * 1.25));
    REQUIRE_NEAR(number_at(attack_by_hand(""), "median_distance"), l2 + 0.005, 0.005);
    REQUIRE_NEAR(number_at(attack_by_hand("--target 1"), "median_distance"), l2 + 0.005, 0.005);
    // The second and fourth stop, which gives 2.25; then 8 = 5.12 × (0.3125 + 1.25).
    REQUIRE_NEAR(number_at(attack_by_hand("--norm linf"), "median_distance"), 5.125, 0.005);
    // A lead of 1 takes 9 from those two in the place of 8.
    REQUIRE_NEAR(number_at(attack_by_hand("--norm linf --confidence 1"), "median_distance"), 5.765, 0.005);
    REQUIRE_NEAR(number_at(attack_by_hand("--norm linf --confidence 1 --target 1"), "median_distance"), 5.765, 0.005);
    REQUIRE_NEAR(number_at(attack_by_hand("--confidence 100"), "found"), 0, 0);
    REQUIRE_NEAR(number_at(attack_by_hand("--norm l0"), "median_distance"), 1, 0);
    REQUIRE_NEAR(number_at(attack_by_hand("--radius 6.8"), "found"), 0, 0);
    REQUIRE_NEAR(number_at(attack_by_hand("--radius 6.85"), "found"), 1, 0);
    REQUIRE_NEAR(number_at(attack_by_hand("--target 0"), "already_target"), 1, 0);
}

// One step, and the output is relu(x − 5) − 1: flat all around the seed, x = 0.
static Model *flat_model(void) {
    Error error;
    Model *model = model_new("flat", "test");
    Layer *simple = model_add(model, LAYER_RNN, "rnn");
    simple->activation = (Activation){ACTIVATION_RELU};
    model_add_final_state(model);
    model_add(model, LAYER_DENSE, "answer");
    Tensor *first = model->layers[0].directions[0].weights,
           *last = model->layers[model->layer_count - 1].directions[0].weights;
    Tensor *tensors[] = {&first[WEIGHT_KERNEL], &first[WEIGHT_RECURRENT], &first[WEIGHT_BIAS], &last[WEIGHT_KERNEL],
                         &last[WEIGHT_BIAS]};
    for (size_t k = 0; k < COUNT_OF(tensors); k++) {
        REQUIRE_OK(tensor_allocate(tensors[k], 1, 1, &error), error);
        tensors[k]->values[0] = (const float[]){1, 0, -5, 1, -1}[k];
    }
    REQUIRE_OK(model_finish(model, &error), error);
    return model;
}

typedef struct {
    Dataset *data;
    Engine *engine;
    Task task;
    Domain domain;
    Sample seeds[SEEDS];
} Bench;

static void bench_init(Bench *bench, Model *model, const float *x, size_t count, size_t steps, const char *task) {
    Error error;
    DataKind kind = model_vocabulary(model) ? DATA_IDS : DATA_NUMBERS;
    *bench = (Bench){dataset_of_floats("x", kind, x, count, steps, model->features), engine_new(model, KERNEL_BEST)};
    REQUIRE_OK(task_init(&bench->task, &(TaskOptions){task}, model, bench->data, &error), error);
    bench->domain = (Domain){bench->engine, &bench->task, bench->data, value_range(bench->data, NULL)};
    for (size_t k = 0; k < count; k++)
        bench->seeds[k] = sample_of(bench->data, k);
}

static void bench_free(Bench *bench) {
    for (size_t k = 0; k < bench->data->count; k++)
        sample_free(&bench->seeds[k]);
    value_range_free(&bench->domain.range);
    task_free(&bench->task);
    engine_free(bench->engine);
    dataset_release(bench->data);
}

static Attacks attack_all(const Bench *bench, const AttackOptions *options, Workers workers) {
    Attacks attacks;
    Error error;
    REQUIRE_OK(attack_seeds(&bench->domain, options, bench->seeds, bench->data->count, workers, &attacks, &error),
               error);
    return attacks;
}

TEST(crosses_a_flat_gradient) {
    Model *model = flat_model();
    for (int regress = 0; regress < 2; regress++) {
        Bench bench;
        bench_init(&bench, model, (const float[]){0, 10}, 2, 1, regress ? "regress" : "classify");
        for (Norm norm = NORM_L2; norm <= NORM_L0; norm++) {
            Attacks attacks = attack_all(&bench, &(AttackOptions){{&bench.task, INFINITY, 2}, norm}, (Workers){1});
            REQUIRE(attacks.found == 2);
            // The logit passes 0 at x = 6, and the value has moved by 2 at x = 7.
            REQUIRE_NEAR(attacks.items[0].distance, norm == NORM_L0 ? 1 : 6.01 + regress, 0.01);
            attacks_free(&attacks);
        }
        Progress cancelled = {.cancelled = true};
        Attacks none = attack_all(&bench, &(AttackOptions){{&bench.task, INFINITY, 2}}, (Workers){1, &cancelled});
        REQUIRE(none.count == 2 && none.found == 0 && none.items[1].sample.x[0] == 10);
        attacks_free(&none);
        bench_free(&bench);
    }
    model_release(model);
}

static void require_sound(const Bench *bench, const AttackOptions *options, const float *seed, const Attack *attack) {
    const Dataset *data = bench->data;
    const float *x = attack->sample.x;
    Run *before = finished_run(bench->engine, seed, 1, KEEP_NONE),
        *after = finished_run(bench->engine, x, 1, KEEP_NONE);
    double norms[3] = {0};
    for (size_t k = 0; k < data->steps * data->features; k++) {
        double change = fabsf(x[k] - seed[k]);
        norms[NORM_L2] = hypot(norms[NORM_L2], change);
        norms[NORM_LINF] = fmax(norms[NORM_LINF], change);
        norms[NORM_L0] += change > 0;
        REQUIRE(change == 0 || (attack->found && !activations_masked(&before->activations[1], k / data->features, 0)));
        REQUIRE(data->kind == DATA_IDS || (x[k] >= bench->domain.range.low[k % data->features] &&
                                           x[k] <= bench->domain.range.high[k % data->features]));
    }
    float *outputs = NEW(float, 2 * run_output_size(before));
    run_output(before, 0, outputs);
    run_output(after, 0, outputs + run_output_size(before));
    REQUIRE(oracle_differs(&options->oracle, outputs, outputs + run_output_size(before)) == attack->found);
    REQUIRE(attack->distance <= options->oracle.radius);
    if (data->kind != DATA_IDS)
        REQUIRE_NEAR(attack->distance, norms[options->norm], 1e-5);
    free(outputs);
    run_free(before);
    run_free(after);
}

TEST(finds_on_random_models_are_sound_on_any_threads) {
    size_t found = 0;
    for (uint64_t seed = 0; seed < MODELS; seed++) {
        Model *model = random_model(seed, RANDOM_ANY);
        float *x = random_inputs(model, seed, SEEDS);
        Bench bench;
        bench_init(&bench, model, x, SEEDS, model->steps, seed % 2 ? "classify" : "regress");
        AttackOptions options = {{&bench.task, seed % 4 < 2 ? 2 : INFINITY, 0.05}, (Norm)(seed % 3), .steps = 20};
        Attacks one = attack_all(&bench, &options, (Workers){1}), three = attack_all(&bench, &options, (Workers){3});
        REQUIRE(one.passes == three.passes);
        for (size_t k = 0; k < SEEDS; k++) {
            require_sound(&bench, &options, bench.seeds[k].x, &one.items[k]);
            REQUIRE_ALL_NEAR(one.items[k].sample.x, three.items[k].sample.x, model->steps * model->features, 0);
        }
        found += one.found;
        attacks_free(&one);
        attacks_free(&three);
        bench_free(&bench);
        free(x);
        model_release(model);
    }
    REQUIRE(found > SEEDS * MODELS / 3);
}

static cJSON *predictions_of(const char *sample, const char *data) {
    const cJSON *json = run_json("predict %s %s", source_path(phrase("samples/%s/setup.json", sample).text), data);
    return cJSON_Duplicate(cJSON_GetObjectItem(json, "predictions"), true);
}

TEST(a_reloaded_suite_gives_the_same_verdicts) {
    const char *samples[][2] = {{"latch", "--radius 0.65"},
                                {"sensor", ""},
                                {"reviews", ""},
                                {"molecules", "--set oracle.delta=2"}},
               *suite = scratch_path("attacked.npz");
    for (size_t s = 0; s < COUNT_OF(samples); s++) {
        const cJSON *json = run_json("attack --sample %s --range 2:6 %s --out %s", samples[s][0], samples[s][1], suite);
        double delta = number_at(json, "delta"), found = number_at(json, "found");
        size_t count;
        const float *seeds = read_floats(suite, "seed", &count), *verdicts = read_floats(suite, "adversarial", &count);
        REQUIRE(count == 4 && found > 0);
        cJSON *before = predictions_of(samples[s][0], "--range 2:6"), *after = predictions_of(samples[s][0], suite);
        for (int k = 0; k < 4; k++) {
            const cJSON *a = cJSON_GetArrayItem(before, k), *b = cJSON_GetArrayItem(after, k);
            bool differs = isnan(delta) ? !cJSON_Compare(a, b, true) : fabs(a->valuedouble - b->valuedouble) >= delta;
            REQUIRE(seeds[k] == (float)k + 2 && differs == (verdicts[k] != 0));
            found -= differs;
        }
        REQUIRE(found == 0);
        cJSON_Delete(before);
        cJSON_Delete(after);
    }
}

TEST(refuses_what_it_cannot_honour) {
    REQUIRE_REFUSAL(run_program("attack %s %s --target 2", hand_model(), hand_data()), 2, "from 0 to 1");
    REQUIRE_REFUSAL(run_program("attack --sample sensor --target 1"), 2, "oracle.delta");
    REQUIRE_REFUSAL(run_program("attack --sample reviews --norm linf"), 2, "is for numbers");
    REQUIRE_REFUSAL(run_program("attack --sample latch --out %s", scratch_path("a.csv")), 2, ".npz");
}

TEST(the_explorer_shows_a_find_and_undoes_it) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    REQUIRE_CONTAINS(enter(explorer, "attack --radius 1"), "try a larger --radius");
    REQUIRE_CONTAINS(enter(explorer, "attack --norm l0"), "0 → 1 by changing 1 value");
    enter(explorer, "goto end");
    REQUIRE(value_of(explorer, "h[0]") < value_of(explorer, "h[1]"));
    enter(explorer, "undo; goto end");
    REQUIRE_NEAR(value_of(explorer, "c[0]"), 7.75, 0);
    explorer = open_explorer("--sample reviews");
    REQUIRE_CONTAINS(enter(explorer, "text a warm and funny film; attack"), " edit");
    explorer = open_explorer("--sample molecules");
    REQUIRE_CONTAINS(enter(explorer, "set oracle.delta 1000; attack"), "moves the output most");
}

static double edits_to_fool(int review, const char *kinds) {
    const cJSON *result =
        run_json("attack --sample reviews --range %d --reference-range 0:9 --edits %s", review, kinds);
    REQUIRE(json_number(result, "found", 0) == 1);
    return json_number(result, "median_edits", 0);
}

TEST(more_kinds_of_edit_take_fewer_edits) {
    REQUIRE(edits_to_fool(14, "mild") < edits_to_fool(14, "synonyms"));
    REQUIRE(edits_to_fool(1, "any") < edits_to_fool(1, "mild"));
    REQUIRE_REFUSAL(run_program("attack --sample latch --edits any"), 2, "is for words");
}

RUN_TESTS(CASE(more_kinds_of_edit_take_fewer_edits), CASE(finds_the_distances_worked_by_hand),
          CASE(crosses_a_flat_gradient), CASE(finds_on_random_models_are_sound_on_any_threads),
          CASE(a_reloaded_suite_gives_the_same_verdicts), CASE(refuses_what_it_cannot_honour),
          CASE(the_explorer_shows_a_find_and_undoes_it))
