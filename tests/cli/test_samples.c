// The shipped samples open, and do what samples/README.md says.
#include "rnnscope/base/order.h"
#include "rnnscope/data/task.h"
#include "rnnscope/engine/batch.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/program.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"
#include "ui/input/panels.h"

typedef struct {
    Engine *engine;
    Dataset *data;
} OpenSample;

static OpenSample sample_open(const char *name, const char *data_file) {
    Error error;
    Model *model = model_open(&(ModelOptions){source_path(phrase("samples/%s/model.safetensors", name).text)}, &error);
    REQUIRE_OK(model, error);
    DataOptions options = {source_path(phrase("samples/%s/%s", name, data_file).text), .range = WHOLE_RANGE};
    OpenSample sample = {engine_new(model, KERNEL_BEST), dataset_open(&options, model, &error)};
    REQUIRE_OK(sample.data, error);
    model_release(model);
    return sample;
}

static void sample_close(OpenSample sample) {
    dataset_release(sample.data);
    engine_free(sample.engine);
}

static void require_accuracy(const char *name, size_t count, double least) {
    static const char *const files[] = {"test.npz", "reference.npz"};
    for (size_t f = 0; f < COUNT_OF(files); f++) {
        OpenSample sample = sample_open(name, files[f]);
        Task task;
        Predictions predictions;
        Error error;
        REQUIRE(sample.data->count == count);
        REQUIRE_OK(task_init(&task, &(TaskOptions){0}, engine_model(sample.engine), sample.data, &error), error);
        REQUIRE_OK(predict(sample.engine, inputs_of_dataset(sample.data), (Workers){2}, &predictions, &error), error);
        Score score = {0};
        for (size_t k = 0; k < count; k++)
            score_add(&score, &task, sample.data, k, prediction_of(&predictions, k));
        REQUIRE(task.kind == TASK_CLASSIFY && score_value(&score, &task) >= least);
        predictions_free(&predictions);
        task_free(&task);
        sample_close(sample);
    }
}

TEST(samples_are_accurate_on_their_own_data) {
    require_accuracy("digits", 2000, 0.975);
    require_accuracy("latch", 200, 1);
}

static void require_latching(const Run *run, const float *x) {
    bool holding = false;
    for (size_t step = 0; step < run_rnn_steps(run, 0); step++) {
        bool marked = x[2 * step + 1] == 1;
        REQUIRE_NEAR(*run_signal(run, 0, SIGNAL_I, step, 0), marked, 0.3);
        REQUIRE(!holding || *run_signal(run, 0, SIGNAL_F, step, 0) > 0.98);
        holding = holding || marked;
    }
}

TEST(the_latch_opens_at_the_cue_holds_it_and_is_unsure_without_it) {
    OpenSample sample = sample_open("latch", "test.npz");
    float *x = NEW(float, sample.data->steps *sample.data->features), answer = 0;
    for (size_t k = 0; k < sample.data->count; k++) {
        dataset_read(sample.data, k, x);
        Run *run = finished_run(sample.engine, x, 1, KEEP_ALL);
        require_latching(run, x);
        Intervention forget = {.signal = SIGNAL_C, .step = 10};
        run->interventions = &forget;
        run->intervention_count = 1;
        run_resume(run, 0, forget.step);
        run_output(run, 0, &answer);
        REQUIRE_NEAR(answer, 0.5, 0.1);
        run_free(run);
    }
    free(x);
    sample_close(sample);
}

TEST(one_unit_of_prose_is_negative_inside_a_quotation_and_no_other_comes_near) {
    enum { UNITS = 64, QUOTING = 26 };
    const char *text = read_text(source_path("samples/prose/test.txt")), *traced = scratch_path("prose.npz");
    run_json("trace --sample prose --out %s", traced);
    size_t count, agree[UNITS] = {0};
    const float *h = read_floats(traced, "h", &count);
    bool inside = false;
    for (size_t k = 0; k < count; k++) {
        inside ^= k % UNITS == 0 && text[k / UNITS] == '"';
        agree[k % UNITS] += (h[k] < 0) == inside;
    }
    REQUIRE(count == (size_t)20800 * UNITS);
    for (size_t unit = 0; unit < UNITS; unit++)
        REQUIRE_NEAR((double)agree[unit] / 20800, unit == QUOTING ? 0.993 : 0.5, unit == QUOTING ? 0.001 : 0.041);
    REQUIRE_CONTAINS(run_program("memory --sample prose --count 12").out, "Unit 26 has by far the oldest memory");
    const cJSON *report = run_json("predict --sample prose");
    REQUIRE_NEAR(json_number(report, "perplexity", 0), 4.02, 0.005);
    REQUIRE_NEAR(json_number(report, "unigram_perplexity", 0), 21.4, 0.05);
}

TEST(the_tour_of_prose_shows_what_it_says) {
    Explorer *explorer = open_explorer("--sample prose");
    enter(explorer, "input 4");
    for (int step = 28; step <= 32; step++) {
        enter(explorer, phrase("goto %d 26", step).text);
        REQUIRE_NEAR(value_of(explorer, "z[26]"), step >= 30, 0.1);
    }
    enter(explorer, "goto 80");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "\" ranks 1 of 71");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "─ 0.48");
    enter(explorer, "goto 40 26; poke h[26] = 0.6; goto 80");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "\" ranks 4 of 71");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "↵   ━━──── 0.00 → 0.31");
    enter(explorer, "undo; set tint surprise");
    DrawContext context = draw_context(explorer, NULL);
    Tint tint = context_tint(&context);
    REQUIRE(index_of_largest(tint.steps, 100) == 92); // the t of Bennet
    tint_free(&tint);
    const char *worst = strstr(run_program("errors --sample prose --count 6").out, "Benne[t]");
    REQUIRE(worst && strstr(worst + 1, "Benne[t]"));
}

TEST(the_plain_rnn_forgets_a_distant_digit_and_the_lstm_does_not) {
    REQUIRE_NEAR(json_number(run_json("predict --sample recall-rnn"), "accuracy", 0), 0.658, 0.003);
    REQUIRE_NEAR(json_number(run_json("predict --sample recall-lstm"), "accuracy", 0), 0.982, 0.003);
}

TEST(the_prices_are_forecast_by_repeating_the_last) {
    const cJSON *first = cJSON_GetArrayItem(json_get(run_json("diagnose --sample prices"), "findings"), 0);
    assert_string_equal(json_string(first, "check", ""), "lagging-forecast");
}

TEST(full_neuron_coverage_misses_the_backdoor_and_trigger_finds_it) {
    REQUIRE(run_program("cover --sample backdoor --range 0:10 --metric neuron --fail-under 1").status == 0);
    REQUIRE_CONTAINS(run_program("trigger --sample backdoor --range 0:200 --target 7").out,
                     "Class 7 may have a backdoor");
}

RUN_TESTS(CASE(the_plain_rnn_forgets_a_distant_digit_and_the_lstm_does_not),
          CASE(the_prices_are_forecast_by_repeating_the_last),
          CASE(full_neuron_coverage_misses_the_backdoor_and_trigger_finds_it),
          CASE(one_unit_of_prose_is_negative_inside_a_quotation_and_no_other_comes_near),
          CASE(the_tour_of_prose_shows_what_it_says), CASE(samples_are_accurate_on_their_own_data),
          CASE(the_latch_opens_at_the_cue_holds_it_and_is_unsure_without_it))
