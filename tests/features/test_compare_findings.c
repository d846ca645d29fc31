// Each sentence of compare, on a case where it holds and on one where it would be false.
//
// The hand model's log-odds of class 0 end at 0.375 x[0] + 0.5 x[1] + 0.75 x[2] + 1.25 x[3]. Unit 0 gives the weights
// 1/8, 1/4, 1/2 and 1 of that, and unit 1 a quarter at each step.
#include "features/compare/compare.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#include <math.h>

static const char *save_steps(const char *name, const float *x, size_t count) {
    Array array = array_of(TYPE_F32, x, 3, (const size_t[]){count, 4, 1});
    Error error;
    REQUIRE_OK(npy_write(scratch_path(name), &array, &error), error);
    return scratch_path(name);
}

// So many inputs of `level` at every step, and one of −9 that has class 1 and widens the range.
static const char *reference_at(float level, size_t count) {
    float x[4 * 401] = {-9, -9, -9, -9};
    for (size_t k = 4; k < 4 * (count + 1); k++)
        x[k] = level;
    return kept(string_format("--reference %s", save_steps("reference.npy", x, count + 1)));
}

static const cJSON *compare(const float pair[8], const char *options) {
    return run_json("compare %s %s %s", hand_model(), save_steps("pair.npy", pair, 2), options);
}

static const char *text_of(const cJSON *result, const char *key) {
    return kept(cJSON_PrintUnformatted(json_get(result, key)));
}

static const char *said(const cJSON *result) {
    REQUIRE(cJSON_GetArraySize(json_get(result, "findings")) == cJSON_GetArraySize(json_get(result, "evidence")));
    return text_of(result, "findings");
}

TEST(the_region_is_the_shortest_run_with_most_of_the_change) {
    // Squared, the change is 1, 0, 9 and 4.
    const cJSON *result = compare((const float[]){0, 0, 0, 1, -1, 0, -3, -1}, "");
    assert_string_equal(text_of(result, "region"), "[2,4]");
    REQUIRE_CONTAINS(said(result), "[\"3 values differ, with 92% of the change in steps 2 to 3.\"");
    REQUIRE_CONTAINS(said(compare((const float[]){0, 0, 0, 1, 0, -8, 0, 1}, "")), "1 value differs at step 1.");
    result = compare((const float[]){0, 0, 0, 1, 0, 0, 0, 1}, "");
    REQUIRE(cJSON_IsNull(json_get(result, "region")) && cJSON_IsNull(json_get(result, "transfer")) &&
            cJSON_IsNull(json_get(result, "restoring_units")));
    assert_string_equal(said(result),
                        "[\"The inputs are the same.\",\"The states never part, and the answer stays 0.\"]");
}

TEST(an_answer_is_dated_from_when_it_is_given_for_good) {
    // The second's log-odds are −1.25, 4.25, 2.5 and −3.375. The first's are 1.25, −4.25, −2.5 and 3.375.
    const cJSON *result = compare((const float[]){1, -4, 0, 4, -1, 4, 0, -4}, "");
    REQUIRE(json_number(result, "disagrees", -1) == 0 && json_number(result, "settles", -1) == 3);
    REQUIRE_CONTAINS(said(result), "The states part at step 0; it says 1 from step 3 on.");
    REQUIRE_CONTAINS(said(compare((const float[]){-1, 0, 0, 2, -1, 0, 0, 0}, "")),
                     "it says 1 from step 0 on, which the original gives up at step 3.");
}

TEST(a_change_transfers_only_if_it_beats_its_shuffled_self) {
    // At a level of 1 the log-odds are 2.875. Taking 3 off undoes that at step 3, and at no other.
    const float late[] = {0, 0, 0, 1, 0, 0, 0, -2}, even[] = {0.5F, 0.5F, 0.5F, 0.5F, -1, -1, -1, -1};
    const cJSON *result = compare(late, reference_at(1, 400)), *transfer = json_get(result, "transfer");
    REQUIRE(json_number(transfer, "tried", 0) == 300 && json_number(transfer, "changed", 0) == 300);
    REQUIRE_NEAR(json_number(transfer, "control", 0) / 300, 0.25, 0.1);
    REQUIRE_CONTAINS(said(result), "It transfers: 300 of 300 other inputs turn to 1, against");
    REQUIRE_CONTAINS(said(compare(late, reference_at(2, 40))), "It does not transfer: 0 of 40 other inputs");
    REQUIRE_CONTAINS(said(compare(even, reference_at(1, 40))),
                     "no better than chance: 40 of 40 other inputs turn to 1, "
                     "against 40 if shuffled.");
    result = compare(late, "");
    REQUIRE_CONTAINS(said(result), "Too few other inputs to tell if it transfers; give a --reference.");
    REQUIRE(!strstr(said(result), "range") && json_number(json_get(result, "transfer"), "tried", -1) == 0);
}

TEST(a_change_that_fools_some_transfers_in_part) {
    const float late[] = {0, 0, 0, 1, 0, 0, 0, -2};
    for (size_t weak = 24; weak <= 90; weak += 66) {
        float x[4 * 301] = {-9, -9, -9, -9};
        for (size_t k = 4; k < COUNT_OF(x); k++)
            x[k] = k / 4 <= weak ? 1 : 2;
        const char *text = said(compare(late, kept(string_format("--reference %s", save_steps("some.npy", x, 301)))));
        REQUIRE_CONTAINS(text, weak == 24 ? "It hardly transfers: 24 of 300" : "It transfers in part: 90 of 300");
    }
}

TEST(values_are_outside_the_range_only_if_they_are) {
    REQUIRE_CONTAINS(said(compare((const float[]){0, 0, 0, 1, 0, -12, 2, -9}, reference_at(1, 20))),
                     "2 new values are outside the reference's range: x[0] is -12 at step 1, against -9 to 1.");
    // The 5 is outside, and is not new.
    REQUIRE_CONTAINS(said(compare((const float[]){5, 0, 0, 1, 5, 0, 0, -9}, reference_at(1, 20))),
                     "No new value is outside the reference's range.");
}

TEST(a_word_is_counted_by_class) {
    const char *path = scratch_path("reviews.csv");
    const char *rows = "review,sentiment\ndull dull film,negative\nso dull,negative\nnever dull,positive\n"
                       "a dullard,negative\nbad film,negative\nvery bad,negative\n";
    Error error;
    REQUIRE_OK(file_write(path, rows, strlen(rows), &error), error);
    const char *text = said(run_json(
        "compare --sample reviews --reference %s --text 'a good and a fine film' --text 'a dull and zzz bad film'",
        path));
    REQUIRE_CONTAINS(text, "dull\\\" is in 3 of 6 reference inputs: 2 negative, 1 positive.");
    REQUIRE_CONTAINS(text, "bad\\\" is in 2 of 6 reference inputs, all negative.");
    REQUIRE_CONTAINS(text, "zzz\\\" is in none of 6 reference inputs.");
}

TEST(no_unit_is_named_on_the_boundary) {
    // From 3 to −0.075, where either unit tips it back.
    const cJSON *result = compare((const float[]){0, 0, 0, 2.4F, 0, 0, 0, -0.06F}, "");
    REQUIRE(json_number(result, "restoring_units", 0) == 2 && !strstr(said(result), "Unit "));
    REQUIRE_CONTAINS(said(result), "on the boundary: 2 of 2 units each tip it back. Try attack --confidence");
    // From 3 to −3, of which unit 0 carries four fifths.
    result = compare((const float[]){0, 0, 0, 2.4F, 0, 0, 0, -2.4F}, "");
    REQUIRE(json_number(result, "restoring_units", 0) == 1 && !strstr(said(result), "boundary"));
    REQUIRE_CONTAINS(said(result), "Unit 0 alone brings the answer back: it undoes 80%, and the next 20%.");
    // At step 1 they carry half each.
    result = compare((const float[]){0, 6, 0, 0, 0, -2, 0, 0}, "");
    REQUIRE(!strstr(said(result), "Unit "));
    REQUIRE_CONTAINS(said(result), "No unit clearly carries most of it; 2 of 2 units each bring the answer back.");
}

TEST(a_step_is_named_only_if_the_damage_enters_there) {
    // Step 0 has most of the change, and step 3 has 2.5 of the 4.075 that it does to the log-odds.
    REQUIRE_CONTAINS(said(compare((const float[]){0, 0, 0, 2, -4.2F, 0, 0, 0}, "")),
                     "Step 3 stands out: its state undoes 100%, and the one before 39%.");
    const char *text = said(compare((const float[]){1, 1, 1, 1, -1, -1, -1, -1}, ""));
    REQUIRE(strstr(text, "No step ") && !strstr(text, "stands out"));
}

TEST(patches_start_from_the_carried_state) {
    // After the first input unit 1 holds −4, so 2 is added to the log-odds of the rest: they end near 2 and −0.6.
    const float x[] = {16, -8, 0, 0, 0.1F, 0, 0, -0.1F, 0, 0, 0, -2};
    const cJSON *result =
        run_json("compare %s %s --state carry --pair 1,2", hand_model(), save_steps("stream.npy", x, 3));
    REQUIRE(string_equal(json_string(result, "original", ""), "0") &&
            string_equal(json_string(result, "other", ""), "1"));
    // A gate that both share changes nothing, so it undoes nothing.
    REQUIRE_CONTAINS(said(result), "it undoes 100%, and f 0%.");
}

static const char *said_of_gates(float f, float i, float g) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    enter(explorer, "compare 1 2");
    CompareState *comparison = comparison_of(&explorer->workspace);
    Patches *patches = &comparison->patches;
    for (size_t kind = 1; kind < patches->kinds; kind++) {
        Signal signal = patches->signals[kind];
        patches->by_kind[kind].share = signal == SIGNAL_F ? f : signal == SIGNAL_I ? i : signal == SIGNAL_G ? g : 0;
    }
    comparison->unpoked_pair.changed = true;
    return screen_text(explorer, 400, 40);
}

TEST(a_gate_is_named_only_if_it_leads_the_others) {
    REQUIRE_CONTAINS(said_of_gates(0.9F, 0.3F, 0.1F), "The forget gate (f) carries most: it undoes 90%, and i 30%.");
    // Two are level; none does much; the largest overshoots.
    const float shares[][3] = {{0.9F, 0.8F, 0}, {0.4F, 0, 0}, {0.1F, 0, 3}};
    for (size_t k = 0; k < COUNT_OF(shares); k++) {
        const char *text = said_of_gates(shares[k][0], shares[k][1], shares[k][2]);
        REQUIRE(!strstr(text, "carries most:") && strstr(text, "clearly carries most"));
    }
}

TEST(the_view_the_page_and_the_case_say_what_the_report_does) {
    const float pair[] = {0, 0, 0, 1, 0, 0, 0, -2};
    const char *reference = reference_at(1, 40), *path = scratch_path("case.md");
    const cJSON *result = compare(pair, kept(string_format("%s --out %s", reference, path))), *sentence;
    Explorer *explorer = open_explorer("%s %s %s", hand_model(), scratch_path("pair.npy"), reference);
    enter(explorer, "compare 0 1");
    const char *view = screen_text(explorer, 300, 40);
    cJSON_ArrayForEach(sentence, json_get(result, "findings")) {
        REQUIRE_CONTAINS(view, sentence->valuestring);
        REQUIRE_CONTAINS(read_text(path), sentence->valuestring);
    }
    REQUIRE(!strstr(view, "more, and why"));
    REQUIRE_CONTAINS(screen_text(explorer, 80, 20), "more, and why");
    enter(explorer, "press y");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "tried 40, changed 40");
}

TEST(a_minimal_attack_on_testrnn_names_no_unit) {
    const char *files = kept(string_format("%s %s", shared_path("testrnn/mnist_lstm.h5"),
                                           shared_path("data/mnist/t10k-images-idx3-ubyte.gz")));
    run_json("attack %s --range 0:1 --out %s", files, scratch_path("attacked.npz"));
    const cJSON *result = run_json("compare %s --with %s", files, scratch_path("attacked.npz"));
    REQUIRE(json_number(result, "settles", 0) > json_number(result, "disagrees", 99));
    REQUIRE(json_number(result, "restoring_units", 0) > 64 &&
            json_number(json_get(result, "transfer"), "changed", 99) < 30);
    REQUIRE(strstr(said(result), "on the boundary") && !strstr(said(result), "Unit "));
}

RUN_TESTS(CASE(patches_start_from_the_carried_state), CASE(the_region_is_the_shortest_run_with_most_of_the_change),
          CASE(an_answer_is_dated_from_when_it_is_given_for_good),
          CASE(a_change_transfers_only_if_it_beats_its_shuffled_self), CASE(a_change_that_fools_some_transfers_in_part),
          CASE(values_are_outside_the_range_only_if_they_are), CASE(a_word_is_counted_by_class),
          CASE(no_unit_is_named_on_the_boundary), CASE(a_step_is_named_only_if_the_damage_enters_there),
          CASE(a_gate_is_named_only_if_it_leads_the_others),
          CASE(the_view_the_page_and_the_case_say_what_the_report_does),
          CASE(a_minimal_attack_on_testrnn_names_no_unit))
