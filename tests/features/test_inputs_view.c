// The table of inputs, filters, the working set and --where.
#include "features/inputs/state.h"
#include "features/memory/memory.h"
#include "features/rank/state.h"
#include "rnnscope/base/random.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <fcntl.h>
#include <unistd.h>

static const char REVIEWS[] = "--sample reviews --range 100:220 --reference-range 0:20";

static double cell(const cJSON *report, int row, const char *column) {
    return json_number(cJSON_GetArrayItem(json_get(report, "inputs"), row), column, NAN);
}

static const char *printed(const cJSON *json) {
    return kept(cJSON_PrintUnformatted(json));
}

// The indices that a filter keeps, in order.
static const char *kept_by(Explorer *explorer, const char *filter) {
    Text list = {0};
    enter(explorer, kept(string_format("filter %s", filter)));
    for (size_t place = 0; place < working_count(&explorer->workspace); place++)
        text_add(&list, "%s%zu", place ? " " : "",
                 dataset_index(explorer->workspace.session->data, working_position(&explorer->workspace, place)));
    return kept(text_take(&list));
}

// The last h is (7.75, −2.5), (−0.5, −0.5) and (0, 0), and a tie goes to class 0. Class 1 leads only at step 2 of input
// 0, and at step 3 of input 1.
TEST(the_columns_are_as_worked_out_by_hand) {
    const cJSON *report = run_json("inputs %s %s", hand_model(), hand_data());
    const double loss[] = {log(1 + exp(-10.25)), log(2), log(2)}, wrong[] = {0, 0, 1}, decided[] = {3, 4, 0};
    for (int k = 0; k < 3; k++) {
        REQUIRE_NEAR(cell(report, k, "loss"), loss[k], 1e-6);
        REQUIRE_NEAR(cell(report, k, "confidence"), exp(-loss[k]), 1e-6);
        REQUIRE(cell(report, k, "wrong") == wrong[k] && cell(report, k, "decided") == decided[k]);
        REQUIRE(cell(report, k, "length") == 5);
    }
    assert_string_equal(printed(json_get(report, "confusion")), "[[2,0],[1,0]]");
    assert_string_equal(json_string(report, "summary", ""),
                        "The model gets 1 of 3 inputs wrong. It does worst on input 1.");
}

TEST(expressions_keep_what_they_say) {
    Explorer *explorer = open_explorer("%s %s --classes no,yes", hand_model(), hand_data());
    const char *cases[][2] = {{"prediction != label", "2"},
                              {"label == yes", "2"},
                              {"label == 'no' and loss > 0.5", "1"},
                              {"1 == label", "2"},
                              {"not wrong", "0 1"},
                              {"input == 0 or input == 1 and wrong", "0"},
                              {"(input == 0 or input == 2) and wrong", "2"},
                              {"not input == 1", "0 2"},
                              {"decided - 1 * 2 == 1", "0"},
                              {"abs(-decided + 3.5) < 1", "0 1"},
                              {"and decided / 2 >= 2", "1"},
                              {"confidence == 0.5", "1 2"}};
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_string_equal(kept_by(explorer, cases[k][0]), cases[k][1]);
    const char *faults[][2] = {{"los > 2", "loss"},       {"loss = 2", "compare with =="},
                               {"loss >", "is missing"},  {"(loss > 2", "')' is missing"},
                               {"label == yse", "yes"},   {"0 < loss < 1", "chained"},
                               {"\"film\"", "no text"},   {"loss > 9", "leaves 0 of 3"},
                               {"step > 1", "each step"}, {"label == 2", "from 0 to 1"}};
    for (size_t k = 0; k < COUNT_OF(faults); k++)
        REQUIRE_CONTAINS(refuse(explorer, phrase("filter %s", faults[k][0]).text), faults[k][1]);
    assert_string_equal(working_filter(&explorer->workspace), "confidence == 0.5");
}

TEST(an_unlabelled_input_is_neither_right_nor_wrong) {
    const char *labels = scratch_text("some.csv", "# rnnscope-labels: 1\ninput,label\n0,1\n1,0\n");
    Explorer *explorer = open_explorer("%s %s --labels %s", hand_model(), hand_data(), labels);
    assert_string_equal(kept_by(explorer, "prediction != label"), "0");
    assert_string_equal(kept_by(explorer, "not prediction != label"), "1");
    assert_string_equal(kept_by(explorer, "wrong or input == 2"), "0 2");
}

TEST(words_are_matched_whole_and_in_any_case) {
    Explorer *explorer =
        open_explorer("--sample reviews --text 'Not bad' --text 'nothing bad' --text 'bad , not good'");
    assert_string_equal(kept_by(explorer, "\"not\""), "0 2");
    assert_string_equal(kept_by(explorer, "\"not bad\""), "0");
    assert_string_equal(kept_by(explorer, "good BAD"), "2");
    assert_string_equal(kept_by(explorer, "\"bad\" and not \"good\" and length == 2"), "0 1");
    REQUIRE_CONTAINS(refuse(explorer, "filter loss > 1"), "--labels");
    enter(explorer, "view inputs");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "There are no labels");
}

TEST(the_table_scores_each_kind_of_model_as_predict_does) {
    const char *samples[] = {"reviews", "sensor", "molecules", "prose", "dates"};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        const cJSON *report = run_json("predict --sample %s --range 3:20", samples[k]);
        const char *name = json_get(report, "rmse") ? "rmse" : "accuracy";
        double score = json_number(report, name, NAN);
        REQUIRE_NEAR(json_number(run_json("inputs --sample %s --range 3:20", samples[k]), name, NAN), score, 1e-5);
    }
}

TEST(where_gives_each_input_its_own_answer_and_index) {
    // The state of prose is carried, and dates has a second input.
    const char *samples[] = {"sensor", "prose", "dates"};
    for (size_t k = 0; k < COUNT_OF(samples); k++) {
        size_t all, some;
        run_json("predict --sample %s --range 2:9 --out %s", samples[k], scratch_path("all.npy"));
        run_json("predict --sample %s --range 2:9 --where 'input == 4 or input == 7' --out %s", samples[k],
                 scratch_path("some.npy"));
        const float *whole = read_floats(scratch_path("all.npy"), NULL, &all),
                    *part = read_floats(scratch_path("some.npy"), NULL, &some);
        size_t size = all / 7;
        REQUIRE(some == 2 * size);
        REQUIRE_ALL_NEAR(part, whole + 2 * size, size, 0);
        REQUIRE_ALL_NEAR(part + size, whole + 5 * size, size, 0);
    }
    const char *order =
        printed(json_get(run_json("rank %s --method gini --where 'input == 150 or input == 107'", REVIEWS), "order"));
    REQUIRE(string_equal(order, "[150,107]") || string_equal(order, "[107,150]"));
    REQUIRE(json_number(run_json("predict %s --where 'prediction != label'", REVIEWS), "accuracy", 1) == 0);
    REQUIRE_REFUSAL(run_program("predict %s --where 'los > 1'", REVIEWS), STATUS_USAGE, "--where");
    REQUIRE_REFUSAL(run_program("predict %s --where 'loss > 99'", REVIEWS), STATUS_FAILED, "leaves 0 of 120");
}

TEST(views_and_commands_follow_the_working_set) {
    Explorer *explorer = open_explorer("%s", REVIEWS);
    Workspace *workspace = &explorer->workspace;
    size_t wrong = (size_t)lround(120 * (1 - json_number(run_json("predict %s", REVIEWS), "accuracy", NAN)));
    double worst = json_number(json_get(run_json("errors %s", REVIEWS), "errors")->child, "input", NAN);
    REQUIRE_CONTAINS(enter(explorer, "press Q x"), phrase("%zu of 120 inputs left", wrong).text);
    REQUIRE(value_of(explorer, "input") == worst && value_of(explorer, "inputs") == (double)wrong);
    enter(explorer, "press Down ]");
    REQUIRE(working_cursor(workspace) == 2);
    enter(explorer, "view memory");
    REQUIRE(current_profile(workspace)->inputs == wrong);
    enter(explorer, "rank gini; place end");
    REQUIRE(ranked_of(workspace)->faults.total == wrong && working_cursor(workspace) != NOT_FOUND);
    enter(explorer, "find; match 0");
    REQUIRE(working_cursor(workspace) != NOT_FOUND);
    explorer_enter(explorer, "predict");
    REQUIRE(job_collect(workspace, true, &(Error){0}) && workspace->message);
    REQUIRE_CONTAINS(workspace->message, phrase("about the %zu inputs", wrong).text);
    enter(explorer, "view step; filter off");
    REQUIRE(!ranked_of(workspace)->count && !current_profile(workspace) && value_of(explorer, "inputs") == 120);
    enter(explorer, "undo");
    REQUIRE(value_of(explorer, "inputs") == (double)wrong);
}

TEST(s_sorts_and_reverses_and_a_cell_filters) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    enter(explorer, "press Q Right s");
    assert_string_equal(kept_by(explorer, "input >= 0"), "1 0 2");
    enter(explorer, "press s");
    assert_string_equal(kept_by(explorer, "input >= 0"), "2 0 1");
    enter(explorer, "press y Enter");
    assert_string_equal(working_filter(&explorer->workspace), "label == 1 and prediction == 0");
    REQUIRE_CONTAINS(refuse(explorer, "press y Right Enter"), "leaves 0 of 3");
}

TEST(a_setup_file_and_where_open_on_the_set) {
    Explorer *explorer = open_explorer("%s %s --where 'loss > 0.5'", hand_model(), hand_data());
    enter(explorer, kept(string_format("sort decided up; save %s", scratch_path("set.json"))));
    REQUIRE(working_count(&explorer->workspace) == 2);
    explorer = open_explorer("%s", scratch_path("set.json"));
    enter(explorer, "row end");
    REQUIRE(working_count(&explorer->workspace) == 2 && value_of(explorer, "input") == 1);
}

TEST(typed_labels_reach_the_table_and_the_set) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    enter(explorer,
          kept(string_format("view inputs; filter input > 0; labels %s; input 2; label 0", scratch_path("typed.csv"))));
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "gets all these 2 inputs right");
    REQUIRE(working_session(&explorer->workspace)->data->labels[1] == 0);
}

TEST(with_a_screen_the_rows_show_before_the_answers_and_a_filter_is_a_job) {
    Explorer *explorer = open_explorer("%s", REVIEWS);
    Workspace *workspace = &explorer->workspace;
    InputTable *table = inputs_of(workspace)->table;
    int wake = open("/dev/null", O_WRONLY);
    workspace_set_wake(workspace, wake);
    pthread_mutex_lock(&table->filling);
    explorer_enter(explorer, "view inputs; row end; filter wrong");
    const char *before = kept(string_copy(screen_text(explorer, 80, 24)));
    bool waits = workspace->job && !working_filter(workspace);
    pthread_mutex_unlock(&table->filling);
    REQUIRE(waits);
    REQUIRE_CONTAINS(before, "120 of 120");
    REQUIRE_CONTAINS(before, "tive ·");
    enter(explorer, "");
    REQUIRE(working_count(workspace) < 120 && contrast_is_current(workspace));
    enter(explorer, "undo");
    REQUIRE(!working_filter(workspace));
    job_discard(workspace);
    workspace_set_wake(workspace, -1);
    close(wake);
}

// Five rows of noise for each window of the hand model; with `raised`, the first 60 windows are higher.
static const char *noise(uint64_t seed, double raised) {
    enum { COUNT = 200, STEPS = 5 };
    float x[COUNT * STEPS];
    Random random = random_stream(seed, 0);
    for (size_t k = 0; k < COUNT_OF(x); k++)
        x[k] = (float)(random_normal(&random) + (k / STEPS < 60 ? raised : 0));
    Array array = array_of(TYPE_F32, x, 3, (size_t[]){COUNT, STEPS, 1});
    Error error;
    REQUIRE_OK(npy_write(scratch_path("noise.npy"), &array, &error), error);
    return scratch_path("noise.npy");
}

TEST(a_contrast_finds_what_was_planted_and_nothing_in_noise) {
    const char *options = "--kind numbers --features level --where 'input < 60'";
    const char *found = printed(json_get(run_json("inputs %s %s %s", hand_model(), noise(0, 1), options), "findings"));
    REQUIRE_CONTAINS(found, "They have a higher mean level");
    REQUIRE_CONTAINS(found, "Unit 1 of");
    for (uint64_t seed = 0; seed < 8; seed++)
        assert_string_equal(
            printed(json_get(run_json("inputs %s %s %s", hand_model(), noise(seed, 0), options), "findings")),
            "[\"Nothing else that was measured sets them clearly apart.\"]");
}

TEST(a_contrast_does_not_report_the_filter_back) {
    const char *found = printed(json_get(run_json("inputs %s --where 'confidence < 0.8'", REVIEWS), "findings"));
    REQUIRE(!strstr(found, "sure"));
    const cJSON *report = run_json("inputs %s --where 'length < 15' --against 'length > 10'", REVIEWS);
    REQUIRE(json_number(report, "count", 0) + json_number(report, "others", 0) == 120);
    REQUIRE(!strstr(printed(json_get(report, "findings")), "shorter"));
}

TEST(errors_lists_every_wrong_answer) {
    const cJSON *report = run_json("errors --sample reviews"), *entry;
    double wrong = 0;
    cJSON_ArrayForEach(entry, json_get(report, "errors"))
        wrong += !string_equal(json_string(entry, "prediction", ""), json_string(entry, "label", ""));
    REQUIRE(wrong > 100);
    REQUIRE_NEAR(wrong, 1000 * (1 - json_number(report, "accuracy", NAN)), 0.01);
}

RUN_TESTS(CASE(the_columns_are_as_worked_out_by_hand), CASE(expressions_keep_what_they_say),
          CASE(an_unlabelled_input_is_neither_right_nor_wrong), CASE(words_are_matched_whole_and_in_any_case),
          CASE(the_table_scores_each_kind_of_model_as_predict_does),
          CASE(where_gives_each_input_its_own_answer_and_index), CASE(views_and_commands_follow_the_working_set),
          CASE(s_sorts_and_reverses_and_a_cell_filters), CASE(a_setup_file_and_where_open_on_the_set),
          CASE(typed_labels_reach_the_table_and_the_set),
          CASE(with_a_screen_the_rows_show_before_the_answers_and_a_filter_is_a_job),
          CASE(a_contrast_finds_what_was_planted_and_nothing_in_noise),
          CASE(a_contrast_does_not_report_the_filter_back), CASE(errors_lists_every_wrong_answer))
