// What a model remembers and when it decides, and the inputs that are hard to draw.
#include "app/job.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "rnnscope/methods/memory_profile.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"

#include <math.h>
#include <unistd.h>

static double item(const cJSON *result, const char *key, int index) {
    return cJSON_GetArrayItem(json_get(result, key), index)->valuedouble;
}

TEST(the_terms_of_a_memory_add_up_to_it) {
    for (uint64_t seed = 0; seed < 120; seed++) {
        Model *model = random_model(seed, RANDOM_ANY);
        Engine *engine = engine_new(model, KERNEL_BEST);
        float *x = random_inputs(model, seed, 2);
        Run *run = finished_run(engine, x, 2, KEEP_ALL);
        for (size_t rnn = 0; rnn < model->rnn_count; rnn++) {
            const Layer *layer = rnn_layer(model, rnn);
            size_t step = run_rnn_steps(run, rnn) / 2, unit = layer->units - 1;
            double sum = 0, size = 1;
            MemoryTerms walk = memory_terms_new(run, rnn, 1, step, (Range){unit, unit + 1});
            while (memory_terms_next(&walk)) {
                sum += walk.terms[0];
                size += fabsf(walk.terms[0]);
            }
            REQUIRE_NEAR(sum, run_signal(run, rnn, layer_memory(layer), step, 1)[unit], 1e-4 * size);
            memory_terms_free(&walk);
        }
        run_free(run);
        free(x);
        engine_free(engine);
        model_release(model);
    }
}

TEST(memory_gives_what_is_worked_out_by_hand) {
    // Unit 0 ends with 4/16 − 2/4 + 8, of ages 4, 2 and 0, and unit 1 with −2 + 1 − 4.
    const cJSON *result = run_json("memory %s %s --range 0:1", hand_model(), hand_data());
    REQUIRE_NEAR(item(result, "ages", 0), (0.25 * 4 + 0.5 * 2) / 8.75, 1e-6);
    REQUIRE_NEAR(item(result, "ages", 1), (2.0 * 4 + 1 * 2) / 7, 1e-6);
    REQUIRE(item(result, "decided", 3) == 0 && item(result, "decided", 4) == 1);
    // Input 1 ends at log-odds of 0, a tie, and at −1.5 without its first two steps.
    result = run_json("memory %s %s --range 1:2", hand_model(), hand_data());
    REQUIRE(item(result, "lost", 1) == 0 && item(result, "lost", 2) == 1 && item(result, "lost", 3) == 1);
    REQUIRE_CONTAINS(kept(cJSON_PrintUnformatted(json_get(result, "findings"))), "The last 4 steps will do");
}

TEST(what_padding_wrote_has_no_age) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    // Of 4, 0, −2, 0, 8, the last three leave −2/4 + 8 and 1 − 4. The middle three leave only what −2 wrote.
    const Range real[] = {{2, 5}, {1, 4}};
    const double want[][2] = {{0.5 * 2 / 8.5, 2.0 / 5}, {1, 1}};
    for (size_t k = 0; k < COUNT_OF(real); k++) {
        Error error;
        Trace *trace =
            trace_new(explorer->workspace.session->engine, NULL, (const float[]){4, 0, -2, 0, 8}, 5, real[k], &error);
        double ages[2];
        REQUIRE_OK(trace, error);
        memory_ages(trace, 0, ages);
        trace_free(trace);
        REQUIRE_NEAR(ages[0], want[k][0], 1e-6);
        REQUIRE_NEAR(ages[1], want[k][1], 1e-6);
    }
}

TEST(for_values_a_wipe_is_measured_by_its_move) {
    // Without its first two steps, input 1 ends at log-odds of −1.5 instead of 0.
    Array array = array_of(TYPE_F32, (const float[]){0, 4, 0, -2, 0}, 3, (const size_t[]){1, 5, 1});
    Error error;
    REQUIRE_OK(npy_write(scratch_path("one.npy"), &array, &error), error);
    const cJSON *result =
        run_json("memory %s %s --task regress --set oracle.delta=1", hand_model(), scratch_path("one.npy"));
    REQUIRE_NEAR(item(result, "moved", 2), 0.5 - 1 / (1 + exp(1.5)), 1e-6);
}

TEST(the_latch_decides_at_its_cue_on_any_threads) {
    // Its cue comes at a step from 1 to 6, and after a wipe it can only guess.
    const char *one = run_program("memory --sample latch --json --threads 1").out;
    assert_string_equal(one, run_program("memory --sample latch --json --threads 3").out);
    const cJSON *result = run_json("memory --sample latch --out %s", scratch_path("memory.csv"));
    REQUIRE(item(result, "decided", 0) < 0.05 && item(result, "decided", 6) == 1);
    REQUIRE(item(result, "lost", 1) == 0 && fabs(item(result, "lost", 12) - 0.5) < 0.15);
    REQUIRE(string_starts(read_text(scratch_path("memory.csv")), "step,decided,lost,origin[0]\n0,"));
}

TEST(the_memory_view_leads_to_one_input) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    enter(explorer, "view memory");
    enter(explorer, "memory");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "over 3 inputs");
    REQUIRE(explorer->workspace.state.cursor.unit == 1);
    enter(explorer, "press Down Enter");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "in c[0] −8");
    enter(explorer, "view map");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "━ 1.43");
}

TEST(every_kind_of_model_has_its_memory_measured) {
    for (uint64_t seed = 0; seed < 30; seed++) {
        Model *model = random_model(seed, RANDOM_ANY);
        float *x = random_inputs(model, seed, 3);
        Array array = array_of(TYPE_F32, x, 3, (const size_t[]){3, model->steps, model->features});
        Error error;
        REQUIRE_OK(model_save(model, scratch_path("m.safetensors"), &error) &&
                       npy_write(scratch_path("x.npy"), &array, &error),
                   error);
        free(x);
        model_release(model);
        Explorer *explorer =
            open_explorer("%s %s --set oracle.delta=0.1", scratch_path("m.safetensors"), scratch_path("x.npy"));
        enter(explorer, "memory; press End Down");
        REQUIRE_CONTAINS(screen_text(explorer, LEAST_WIDTH + 4 * (int)seed, LEAST_HEIGHT + (int)seed), "decided");
    }
}

// A model of the digits' width, and one input of numbers.
static Explorer *open_wide(const float *x, size_t steps) {
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){1, steps, 28});
    Error error;
    REQUIRE_OK(npy_write(scratch_path("wide.npy"), &array, &error), error);
    return open_explorer("%s %s --kind numbers", source_path("samples/digits/model.safetensors"),
                         scratch_path("wide.npy"));
}

static uint32_t colour_beside(Explorer *explorer, int column) {
    int x, y;
    find_text(explorer, "28 features", &x, &y);
    return colour_rgb(grid_at(&explorer->screen, column, y)->style.fore);
}

TEST(features_that_barely_move_still_show_it) {
    float x[28][28];
    for (int step = 0; step < 28; step++)
        for (int feature = 0; feature < 28; feature++)
            x[step][feature] = (float)feature + (step < 14 ? -0.01F : 0.01F);
    Explorer *explorer = open_wide(x[0], 28);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "Δ from mean");
    REQUIRE(colour_beside(explorer, 20) != colour_beside(explorer, 70));
}

TEST(every_hot_feature_shows) {
    float x[28][28] = {{0}};
    for (int step = 0; step < 28; step++)
        x[step][27 - step % 7] = 1;
    Explorer *explorer = open_wide(x[0], 28);
    enter(explorer, "goto 3");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "x[24]    1.00");
    for (int column = 16; column < 78; column++)
        REQUIRE(colour_beside(explorer, column) == colour_rgb(theme_ramp(&explorer->theme, RAMP_HEAT, 1)));
}

TEST(a_long_input_is_averaged_and_zooms) {
    enum { STEPS = 4000 };
    static float x[STEPS];
    for (size_t step = 0; step < STEPS; step++)
        x[step] = step % 2 ? 1 : -1;
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){1, STEPS, 1});
    Error error;
    REQUIRE_OK(npy_write(scratch_path("long.npy"), &array, &error), error);
    Explorer *explorer = open_explorer("%s %s", hand_model(), scratch_path("long.npy"));
    enter(explorer, "goto 2000");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "steps 0..3999");
    enter(explorer, "press + +");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "steps 1500..2499");
    enter(explorer, "goto 2500");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "steps 2000..2999");
    enter(explorer, "zoom fit; view map");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 20), "mean of 1×58");
    enter(explorer, "press x");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 20), "peak of 1×58");
}

TEST(no_key_waits_for_a_long_saliency) {
    int wake[2];
    REQUIRE(pipe(wake) == 0);
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    explorer->workspace.trace->run->multiply_adds = UINT32_MAX; // as for a large model
    job_finish_background(&explorer->workspace);
    workspace_set_wake(&explorer->workspace, wake[1]);
    enter(explorer, "set tint saliency");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "working out saliency");
    job_finish_background(&explorer->workspace);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "│ for ");
    workspace_set_wake(&explorer->workspace, -1);
    close(wake[0]);
    close(wake[1]);
}

TEST(the_map_writes_words_across) {
    Explorer *explorer = open_explorer("--sample reviews --range 0:1 --reference-range 0:9");
    enter(explorer, "view map");
    const char *screen = screen_text(explorer, 140, 40);
    REQUIRE_CONTAINS(screen, "powerful");
    REQUIRE_CONTAINS(screen, "sentimental");
}

RUN_TESTS(CASE(no_key_waits_for_a_long_saliency), CASE(what_padding_wrote_has_no_age),
          CASE(for_values_a_wipe_is_measured_by_its_move), CASE(the_terms_of_a_memory_add_up_to_it),
          CASE(memory_gives_what_is_worked_out_by_hand), CASE(the_latch_decides_at_its_cue_on_any_threads),
          CASE(the_memory_view_leads_to_one_input), CASE(every_kind_of_model_has_its_memory_measured),
          CASE(features_that_barely_move_still_show_it), CASE(every_hot_feature_shows),
          CASE(a_long_input_is_averaged_and_zooms), CASE(the_map_writes_words_across))
