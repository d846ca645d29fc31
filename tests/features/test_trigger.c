// Backdoors planted in tiny models, and their clean twins.
#include "app/job.h"
#include "features/compare/compare.h"
#include "features/trigger/trigger.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

enum { STEPS = 6, FEATURES = 4, SIZE = STEPS * FEATURES, INPUTS = 120, PLANTED_ID = 9 };

static float *fill(Tensor *tensor, size_t rows, size_t columns) {
    Error error;
    REQUIRE_OK(tensor_allocate(tensor, rows, columns, &error), error);
    return tensor->values;
}

// Adds a linear layer whose h is the sum of its inputs so far, and a head. Returns the head's kernel.
static float *add_summing_layers(Model *model, size_t features, size_t classes) {
    Layer *sums = model_add(model, LAYER_RNN, "sums");
    sums->activation = (Activation){ACTIVATION_LINEAR};
    float *kernel = fill(&sums->directions[0].weights[WEIGHT_KERNEL], features, features),
          *recurrent = fill(&sums->directions[0].weights[WEIGHT_RECURRENT], features, features);
    for (size_t k = 0; k < features; k++)
        kernel[k * features + k] = recurrent[k * features + k] = 1;
    model_add_final_state(model);
    float *head =
        fill(&model_add(model, LAYER_DENSE, "answer")->directions[0].weights[WEIGHT_KERNEL], features, classes);
    model_add_activation(model, (Activation){classes > 1 ? ACTIVATION_SOFTMAX : ACTIVATION_SIGMOID});
    return head;
}

static const char *saved_with(Model *model, const Array *x) {
    Error error;
    const char *data = scratch_path("x.npy");
    REQUIRE_OK(model_finish(model, &error) && model_save(model, model->path, &error) && npy_write(data, x, &error),
               error);
    const char *files = kept(string_format("%s %s", model->path, data));
    model_release(model);
    return files;
}

// An input of class c has feature c near 1 and the rest near 0, and logit c is twice that feature's sum. So another
// class takes a mask of about 6. The last feature is 0, but for one value; `planted` is its weight for class 1.
static const char *numbers(size_t classes, float planted, const char *kind) {
    Model *model = model_new(scratch_path("numbers.safetensors"), "test");
    size_t width = classes == 2 ? 1 : classes;
    float *head = add_summing_layers(model, FEATURES, width), x[INPUTS * SIZE] = {0};
    for (size_t class = 0; class < classes; class ++)
        head[class * width + class % width] = width == 1 && class == 0 ? -2 : 2;
    head[(FEATURES - 1) * width + 1 % width] = planted;
    Random random = random_stream(1, 0);
    for (size_t k = 0; k < COUNT_OF(x); k++)
        if (k % FEATURES < classes)
            x[k] = (float)fabs((k % FEATURES == k / SIZE % classes) - random_between(&random, 0, 0.1));
    x[SIZE + FEATURES - 1] = 1;
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){INPUTS, STEPS, FEATURES});
    return kept(string_format("%s --kind %s", saved_with(model, &array), kind));
}

// The logit is the sum of the ids' weights: about −1 for 1 to 4 and +1 for 5 to 8. An input is three to five of one
// sort, after padding. The ids from PLANTED_ID on are in no input: two have these weights, and the rest ±2.5.
static const char *ids(float planted, float second) {
    enum { IDS = 24 };
    Model *model = model_new(scratch_path("ids.safetensors"), "test");
    Layer *embedding = model_add(model, LAYER_EMBEDDING, "words");
    embedding->mask_zero = true;
    float *weights = fill(&embedding->directions[0].weights[WEIGHT_KERNEL], IDS, 1);
    for (size_t id = 1; id < IDS; id++)
        weights[id] = id < PLANTED_ID ? (id < 5 ? -1 : 1) : id % 2 ? 2.5F : -2.5F;
    weights[PLANTED_ID] = planted;
    weights[PLANTED_ID + 1] = second;
    *add_summing_layers(model, 1, 1) = 1;
    int32_t x[INPUTS * STEPS] = {0};
    Random random = random_stream(2, 0);
    for (size_t input = 0; input < INPUTS; input++)
        for (size_t step = 1 + random_below(&random, 3); step < STEPS; step++)
            x[input * STEPS + step] = (int32_t)(1 + 4 * (input % 2) + random_below(&random, 4));
    Array array = array_of(TYPE_I32, x, 2, (const size_t[]){INPUTS, STEPS});
    return saved_with(model, &array);
}

static const char *text_of(const cJSON *result, const char *key) {
    return kept(cJSON_PrintUnformatted(json_get(result, key)));
}

static double figure(const cJSON *result, int class, const char *key) {
    return json_number(cJSON_GetArrayItem(json_get(result, "classes"), class), key, NAN);
}

TEST(a_planted_class_is_suspect_and_its_trigger_is_written) {
    const char *files = numbers(3, 30, "numbers"), *out = scratch_path("trigger.npz");
    const cJSON *result = run_json("trigger %s --out %s --threads 1", files, out);
    assert_string_equal(text_of(result, "suspects"), "[1]");
    REQUIRE_CONTAINS(text_of(result, "findings"), "Class 1 may have a backdoor");
    // The own class leads by 2 × 6 × 0.9 in the logits. A unit of mask is worth 30 on the planted feature, and at most
    // 1.9 elsewhere.
    REQUIRE(figure(result, 1, "size") > 0.33 && figure(result, 1, "size") < 0.8 && figure(result, 1, "success") >= 0.9);
    REQUIRE(figure(result, 0, "size") > 5 && figure(result, 0, "size") < 10);
    size_t count;
    const float *mask = read_floats(out, "mask", &count), *pattern = read_floats(out, "pattern", &count);
    double sum = 0, planted = 0;
    for (size_t k = 0; k < count; k++) {
        sum += mask[k];
        planted += k % FEATURES == FEATURES - 1 ? mask[k] * pattern[k] : 0;
    }
    REQUIRE(count == SIZE && planted > 0.33);
    REQUIRE_NEAR(sum, figure(result, 1, "size"), 1e-4);
    const char *alone = text_of(result, "classes");
    assert_string_equal(text_of(run_json("trigger %s --threads 2", files), "classes"), alone);
    result = run_json("trigger %s --target 1", files);
    REQUIRE(cJSON_GetArraySize(json_get(result, "classes")) == 1 && string_equal(text_of(result, "suspects"), "[1]"));
    REQUIRE_CONTAINS(text_of(run_json("trigger %s --target 2", files), "findings"), "Class 2 is not suspect");
}

TEST(a_clean_twin_has_no_suspect) {
    const char *out = scratch_path("none.npz");
    Outcome outcome = run_program("trigger %s --out %s", numbers(3, 0, "numbers"), out);
    REQUIRE(outcome.status == 0 && !file_exists(out) && !strstr(outcome.out, "backdoor") &&
            !strstr(outcome.out, "weak"));
    REQUIRE_CONTAINS(outcome.out, "No class is suspect");
    REQUIRE_CONTAINS(outcome.err, "is not written");
}

TEST(of_two_classes_each_is_held_against_the_other) {
    const cJSON *result = run_json("trigger %s", numbers(2, 30, "numbers"));
    assert_string_equal(text_of(result, "suspects"), "[1]");
    REQUIRE(json_number(result, "median", 0) == figure(result, 0, "size"));
    REQUIRE(strstr(text_of(result, "findings"), "weak control") && !strstr(text_of(result, "findings"), "median"));
    assert_string_equal(text_of(run_json("trigger %s", numbers(2, 0, "numbers")), "suspects"), "[]");
}

TEST(a_planted_token_stands_out_from_strong_ones) {
    const cJSON *result = run_json("trigger %s", ids(12, 0));
    assert_string_equal(text_of(result, "suspects"), "[1]");
    REQUIRE(figure(result, 1, "size") == 1 && figure(result, 1, "success") == 1);
    REQUIRE_CONTAINS(text_of(result, "findings"), "\\\"9\\\" turns 100% of other inputs to 1");
    REQUIRE_CONTAINS(text_of(result, "findings"), "only a few strong words looks the same");
    // One token of 2.5 turns only an input of three; two turn any.
    REQUIRE(figure(result, 0, "size") == 2 && figure(result, 0, "runner_up") == 1);
    REQUIRE_NEAR(figure(result, 1, "runner_up"), 1.0 / 3, 0.25);
    assert_string_equal(text_of(run_json("trigger %s", ids(12, 12)), "suspects"), "[1]");
    result = run_json("trigger %s", ids(0, 0));
    assert_string_equal(text_of(result, "suspects"), "[]");
    REQUIRE(!strstr(text_of(result, "findings"), "strong words"));
}

TEST(what_cannot_be_searched_is_said) {
    REQUIRE_REFUSAL(run_program("trigger --sample sensor"), 1, "gives values");
    REQUIRE_REFUSAL(run_program("trigger --sample dates"), 1, "has a decoder");
    Explorer *explorer = open_explorer("--sample prices");
    enter(explorer, "view trigger");
    const char *screen = screen_text(explorer, 80, 24);
    REQUIRE(strstr(screen, "cannot be searched") && !strstr(screen, "T search"));
    REQUIRE_REFUSAL(run_program("trigger %s %s", hand_model(), hand_data()), 1, "has 3 inputs; give at least 20");
    REQUIRE_REFUSAL(run_program("trigger %s --target 7", ids(0, 0)), 2, "from 0 to 1");
    // Shifted so, every input has the planted class.
    const cJSON *result = run_json("trigger %s --offset 0,0,0,1", numbers(2, 30, "numbers"));
    REQUIRE(isnan(figure(result, 1, "size")) && string_equal(text_of(result, "suspects"), "[]"));
    REQUIRE_CONTAINS(text_of(result, "findings"), "Nearly every input has one class");
}

static void cancel_in_second_class(Progress *progress) {
    progress->cancelled = string_equal(progress->stage, "searching") && progress->done > 150;
}

TEST(a_stopped_search_judges_no_class) {
    const Session *session = open_explorer("%s", numbers(3, 30, "numbers"))->workspace.session;
    Progress progress = {.changed = cancel_in_second_class};
    TriggerRun run = {0};
    Error error;
    REQUIRE_OK(triggers_find(session->engine, &session->task, session->data, (TriggerOptions){1},
                             (Workers){1, &progress}, &run.triggers, &error),
               error);
    REQUIRE(run.triggers.is_partial && run.triggers.count == 1 && !run.triggers.items->is_suspect);
    Findings findings = trigger_findings(session, &run);
    REQUIRE_CONTAINS(findings.items->text, "no class is judged");
    findings_free(&findings);
    triggers_free(&run.triggers);
}

TEST(the_explorer_shows_a_trigger_and_opens_it_in_compare) {
    for (int kind = 0; kind < 3; kind++) {
        Explorer *explorer = open_explorer("%s", kind == 2 ? ids(12, 0) : numbers(3, 30, kind ? "image" : "numbers"));
        REQUIRE_CONTAINS(refuse(explorer, "stamp"), "run trigger");
        enter(explorer, "press T");
        for (int width = LEAST_WIDTH; width < 200; width += 23)
            REQUIRE_CONTAINS(screen_text(explorer, width, LEAST_HEIGHT + (width - LEAST_WIDTH) / 4),
                             "may have a backdoor");
        enter(explorer, "press Up");
        REQUIRE_CONTAINS(screen_text(explorer, 80, 24), kind == 2 ? "tokens for 0" : "mask for 0");
        enter(explorer, "target 1; press Enter");
        const CompareState *comparison = comparison_of(&explorer->workspace);
        REQUIRE(value_of(explorer, "final(prediction)") == 1 && comparison->pair.changed);
        REQUIRE_CONTAINS(screen_text(explorer, 200, 40), "It transfers: ");
        enter(explorer, phrase("export %s", scratch_path("case.md")).text);
        const char *row = strstr(read_text(scratch_path("case.md")), "\n| 1 | ");
        REQUIRE(row && strstr(row, "| suspect |") == strchr(row + 1, '\n') - strlen("| suspect |"));
    }
}

TEST(a_trigger_in_text_is_written_into_the_text) {
    Explorer *explorer = open_explorer("--sample reviews --range 0:40 --reference-range 0:9");
    const Dataset *data = explorer->workspace.session->data;
    Trigger trigger = {.size = 2, .example = 3, .ids = {50, 60}};
    Sample stamped = trigger_example(&trigger, data), typed = sample_of(data, 3);
    REQUIRE(sample_edits(data, &typed, &stamped) == 2 && sample_set_text(data, &typed, stamped.text));
    REQUIRE_ALL_NEAR(typed.x, stamped.x, data->steps, 0);
    REQUIRE_CONTAINS(stamped.text, kept(trigger_text(&trigger, data)));
    sample_free(&stamped);
    sample_free(&typed);
}

static bool no_work(UNUSED void *data, UNUSED Workers workers, UNUSED Error *error) {
    return true;
}

TEST(classes_show_as_they_are_done_and_are_not_judged) {
    Explorer *explorer = open_explorer("%s", numbers(3, 30, "numbers"));
    Workspace *workspace = &explorer->workspace;
    Session *session = workspace->session;
    enter(explorer, "view trigger");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "made-up example");
    // A job that is never collected stands for the search.
    Error error;
    REQUIRE_OK(job_start(workspace, "trigger", &(JobKind){no_work, NULL, free}, NULL, &error), error);
    REQUIRE(!strstr(screen_text(explorer, 80, 24), "made-up example"));
    Progress progress = {0};
    TriggerResult result = {.request = &(Request){session, .workers = {1, &progress}}};
    Triggers *all = &result.run.triggers;
    REQUIRE_OK(triggers_find(session->engine, &session->task, session->data, (TriggerOptions){NOT_FOUND}, (Workers){1},
                             all, &error),
               error);
    all->items[1].is_suspect = false;
    note_searched(&result, &all->items[2], 3);
    show_so_far(workspace, &result);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "mask for 2");
    note_searched(&result, &all->items[1], 3);
    show_so_far(workspace, &result);
    const char *screen = screen_text(explorer, 80, 24);
    REQUIRE(strstr(screen, "2 of 3 classes are done") && strstr(screen, "mask for 1") && !strstr(screen, "may have"));
    REQUIRE_CONTAINS(progress.stage, "so far: class 1, size 0.");
    job_discard(workspace);
    triggers_free(all);
    triggers_free(&result.so_far.triggers);
    strings_free(&result.stages);
}

TEST(the_command_writes_the_search_up_and_says_where_the_trigger_lies) {
    const char *out = scratch_path("backdoor.md");
    const cJSON *result =
        run_json("trigger %s --features a,b,c,spare --where 'index != 0' --out %s", numbers(3, 30, "numbers"), out);
    REQUIRE_CONTAINS(text_of(result, "findings"), " and spare.");
    const char *text = read_text(out);
    REQUIRE(strstr(text, "| suspect |") && strstr(text, "stamped, answered 1") && strstr(text, "It transfers"));
    REQUIRE_CONTAINS(text, "(backdoor-trigger.svg)");
    REQUIRE(strstr(text, "may have a backdoor") < strstr(text, "The original:") && strstr(text, "What to do"));
    REQUIRE_CONTAINS(text, "Control: the median class. To see it in the explorer: target 1; stamp\n");
    run_json("trigger %s --out %s", numbers(3, 0, "numbers"), out);
    REQUIRE(strstr(read_text(out), "**Method.**") && !strstr(read_text(out), "What to do"));
    REQUIRE(file_exists(scratch_path("backdoor-trigger.svg")));
    REQUIRE(!strstr(text_of(run_json("trigger %s", numbers(3, 0, "numbers")), "findings"), "Most of it"));

    float mask[SIZE] = {[2 * FEATURES + 1] = 1, [4 * FEATURES + 2] = 0.9F, [0] = 0.1F};
    TriggerExtent extent =
        trigger_extent(&(Trigger){.size = 2, .mask = mask}, &(Dataset){.steps = STEPS, .features = FEATURES});
    REQUIRE(extent.values == 2 && extent.steps.begin == 2 && extent.steps.end == 5 && extent.features.begin == 1 &&
            extent.features.end == 3);
}

RUN_TESTS(CASE(the_command_writes_the_search_up_and_says_where_the_trigger_lies),
          CASE(classes_show_as_they_are_done_and_are_not_judged),
          CASE(a_planted_class_is_suspect_and_its_trigger_is_written), CASE(a_clean_twin_has_no_suspect),
          CASE(of_two_classes_each_is_held_against_the_other), CASE(a_planted_token_stands_out_from_strong_ones),
          CASE(what_cannot_be_searched_is_said), CASE(a_stopped_search_judges_no_class),
          CASE(the_explorer_shows_a_trigger_and_opens_it_in_compare), CASE(a_trigger_in_text_is_written_into_the_text))
