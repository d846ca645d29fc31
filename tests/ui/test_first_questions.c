// The way to a new user's first answers, and what the views may claim along it.
#include "features/memory/memory.h"
#include "features/rank/state.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#define REVIEWS "--sample reviews --range 0:30 --reference-range 0:40"
#define DIGITS "--sample digits --range 0:12 --reference-range 0:40"
#define DATES "--sample dates --range 0:20 --reference-range 0:20"

static const char *screen(Explorer *explorer) {
    return screen_text(explorer, 80, 24);
}

static const char *after(Explorer *explorer, const char *script) {
    enter(explorer, script);
    return screen(explorer);
}

TEST(the_first_screen_leads_to_a_wrong_answer_and_its_reason) {
    REQUIRE(!strstr(screen_text(open_explorer("%s", hand_model()), 200, 40), "x mistakes"));
    Explorer *explorer = open_explorer(DIGITS);
    REQUIRE(strstr(screen(explorer), "x mistakes") && strstr(screen(explorer), "Y diagnose") &&
            !strstr(screen(explorer), "X why"));
    REQUIRE_CONTAINS(after(explorer, "press X"), "as it is");
    explorer = open_explorer(REVIEWS);
    REQUIRE_CONTAINS(after(explorer, "press X"), "The answer ‘positive’ rests");
    REQUIRE_CONTAINS(after(explorer, "press 1; press x; press X"), "The wrong answer ‘");
    REQUIRE_CONTAINS(after(explorer, "press 1"), "X why");
}

TEST(views_of_the_mistakes_say_so_and_show_the_way_back) {
    Explorer *explorer = open_explorer(REVIEWS);
    REQUIRE(!strstr(after(explorer, "view coverage"), "filter"));
    REQUIRE_CONTAINS(after(explorer, "mistakes; press 3"), "No test in the filter makes");
    REQUIRE_CONTAINS(screen_text(explorer, 160, 40), "* unfilter");
    REQUIRE_CONTAINS(after(explorer, "press 6"), "gets every input in the filter wrong");
    enter(explorer, "press *");
    REQUIRE(value_of(explorer, "inputs") == 30);
    REQUIRE_CONTAINS(after(explorer, "press 3"), "No test makes");
    REQUIRE(!strstr(screen_text(explorer, 160, 40), "unfilter"));
}

TEST(a_full_measure_does_not_speak_for_the_others) {
    Explorer *explorer = open_explorer("%s %s --set cell.threshold=0.01", hand_model(), hand_data());
    REQUIRE_CONTAINS(after(explorer, "view coverage"), "The tests miss nothing here. They leave gaps in ");
}

TEST(step_offers_attention_where_there_is_some) {
    REQUIRE_CONTAINS(screen(open_explorer(DATES)), "@ attention");
    REQUIRE(!strstr(screen_text(open_explorer(DIGITS), 200, 40), "@ attention"));
}

TEST(undo_takes_back_a_brush_size_a_redraw_and_labelling) {
    Explorer *explorer = open_explorer(DIGITS);
    const Workspace *workspace = &explorer->workspace;
    REQUIRE_CONTAINS(after(explorer, "paint; press s"), "size 3");
    REQUIRE_CONTAINS(after(explorer, "press u"), "size 2");

    const char *first = strstr(kept(string_copy(after(explorer, "press Escape; preview noise 0.5"))), "L2 distance");
    Phrase distance = phrase("%.16s", first);
    REQUIRE(!strstr(after(explorer, "press Space"), distance.text));
    REQUIRE_CONTAINS(after(explorer, "press u"), distance.text);
    enter(explorer, "press Enter; undo");
    REQUIRE(workspace_on_data(workspace) && !workspace->done.count);

    enter(explorer, phrase("labels %s; rank gini; view rank", scratch_path("l.csv")).text);
    enter(explorer, "press L");
    REQUIRE(is_labelling(workspace));
    enter(explorer, "press u");
    REQUIRE(!is_labelling(workspace));
    enter(explorer, "press L; press L; press u");
    REQUIRE(is_labelling(workspace));
    // Digits must not label down another order unasked.
    enter(explorer, "filter index > 3");
    REQUIRE(!is_labelling(workspace));
}

TEST(mutate_opens_on_an_operator_that_does_something) {
    Explorer *explorer = open_explorer("--sample prose --range 0:3 --reference-range 0:3");
    REQUIRE_CONTAINS(after(explorer, "press m"), "▸typo");
    REQUIRE_CONTAINS(after(explorer, "preview insert"), "does nothing to this input");
}

// Every translation ends in </s>, whatever is done to its source.
TEST(a_translator_is_not_judged_by_its_end_mark) {
    const cJSON *lost = json_get(run_json("memory " DATES " --layer encoder/forward"), "lost");
    REQUIRE(cJSON_GetArrayItem(lost, 0)->valuedouble == 0 && cJSON_GetArrayItem(lost, 5)->valuedouble > 0.25);
    Explorer *explorer = open_explorer(DATES);
    const char *text = after(explorer, "view memory");
    REQUIRE(strstr(text, "Making the model forget") && !strstr(text, "settle") && !strstr(text, "decided"));
    text = after(explorer, "layer decoder");
    REQUIRE(!strstr(text, "settle"));
    MemoryProfile unmoved = {.steps = 2, .parts = 2, .lost = (float[]){0, 0}, .last_row_only = true};
    REQUIRE_CONTAINS(kept(memory_summary(explorer->workspace.session, &unmoved)), "The last answer hardly changes");
    REQUIRE_CONTAINS(after(explorer, "view rank"), "One wrong step makes a fault");
    REQUIRE_CONTAINS(screen_text(explorer, 160, 40), "The model is right on every");
    REQUIRE_CONTAINS(after(explorer, "input 0; layer encoder/forward; view compare"), "+space");
    REQUIRE_CONTAINS(enter(explorer, "view step; input 0; layer encoder/forward; goto 8; token 2"),
                     "of its 11 answers");
}

TEST(a_peak_at_the_last_step_is_called_that) {
    Explorer *explorer = open_explorer("--sample latch --range 0:120");
    enter(explorer, "view gradients");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "is strongest at the last.");
}

TEST(no_negative_share_of_work_is_saved) {
    const char *text = after(open_explorer("--sample prices --range 0:120"), "view mutants");
    REQUIRE(strstr(text, " killed ") && !strstr(text, "-0%"));
}

TEST(views_of_a_forecast_name_the_margin_that_they_judge_by) {
    Explorer *explorer = open_explorer("--sample prices --range 0:40 --set oracle.delta=500");
    REQUIRE_CONTAINS(after(explorer, "view compare"), "500");
    REQUIRE_CONTAINS(after(explorer, "view mutants"), "Only a move of 500 is noticed");
    REQUIRE_CONTAINS(after(explorer, "view rank"), "A miss of 500 or more is wrong");
    REQUIRE_CONTAINS(after(explorer, "view memory"), "Most answers do not settle early.");
}

TEST(labels_say_what_they_are_and_say_it_once) {
    Explorer *explorer = open_explorer("--sample latch --range 0:30");
    const char *first = strstr(after(explorer, "view map"), "h[0]");
    REQUIRE(first && !strstr(first + 1, "h[0]"));
    REQUIRE_CONTAINS(after(explorer, "view coverage"), "↑↓ measure");
    REQUIRE_CONTAINS(after(explorer, "view rank"), "TRC: found ÷ findable · APFD: how early");
}

TEST(trigger_and_diff_open_on_an_example_that_says_it_is_one) {
    static const char *const cases[][3] = {{"view trigger", "Class 2 is suspect", "search each class"},
                                           {"view diff", "first part in lstm_1", "name the other model"}};
    Explorer *explorer = open_explorer(DIGITS);
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        const char *text = after(explorer, cases[k][0]);
        REQUIRE(strstr(text, "made-up example") && strstr(text, cases[k][1]) && strstr(text, cases[k][2]));
        REQUIRE_CONTAINS(screen_text(explorer, LEAST_WIDTH, LEAST_HEIGHT), cases[k][2]);
        REQUIRE_CONTAINS(screen(explorer), "esc back");
    }
}

RUN_TESTS(CASE(the_first_screen_leads_to_a_wrong_answer_and_its_reason),
          CASE(views_of_the_mistakes_say_so_and_show_the_way_back), CASE(a_full_measure_does_not_speak_for_the_others),
          CASE(step_offers_attention_where_there_is_some), CASE(undo_takes_back_a_brush_size_a_redraw_and_labelling),
          CASE(mutate_opens_on_an_operator_that_does_something), CASE(a_translator_is_not_judged_by_its_end_mark),
          CASE(a_peak_at_the_last_step_is_called_that), CASE(no_negative_share_of_work_is_saved),
          CASE(views_of_a_forecast_name_the_margin_that_they_judge_by), CASE(labels_say_what_they_are_and_say_it_once),
          CASE(trigger_and_diff_open_on_an_example_that_says_it_is_one))
