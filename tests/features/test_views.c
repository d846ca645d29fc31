// The frame, the start screen, help, and the Coverage and Mutants views, as a class sees them at 80×24.
#include "app/job.h"
#include "app/session/setup.h"
#include "features/coverage/state.h"
#include "features/lessons/state.h"
#include "features/mutants/mutants.h"
#include "tests/support/screen.h"
#include "ui/view.h"

#define SMALL "--range 0:20 --reference-range 0:100"

static const char *screen(Explorer *explorer) {
    return screen_text(explorer, 80, 24);
}

TEST(the_start_screen_keeps_its_logo_and_puts_recent_files_first) {
    Explorer *explorer = open_explorer("%s", "");
    REQUIRE_CONTAINS(screen(explorer), "╭─╮ ╭─╮ ╭─╮");
    REQUIRE_CONTAINS(screen(explorer), "open…");
    REQUIRE(!strstr(screen(explorer), "…│") && !strstr(screen(explorer), "… │"));
    enter(explorer, "help");
    const Strings *lines = &explorer->workspace.page.lines;
    for (size_t k = 0; k < lines->count; k++)
        REQUIRE(!strstr(lines->items[k], "prompt poke") && !strstr(lines->items[k], "view map"));

    recent_add(&open_explorer("--sample latch " SMALL)->workspace.session->setup);
    explorer = open_explorer("%s", "");
    REQUIRE_CONTAINS(screen(explorer), "╭─╮ ╭─╮ ╭─╮");
    REQUIRE_CONTAINS(screen(explorer), "▸model.safetensors");
    REQUIRE_CONTAINS(screen(explorer), "↓ more");
    enter(explorer, "scroll end");
    REQUIRE_CONTAINS(screen(explorer), "▸12  ");
    REQUIRE(!strstr(screen(explorer), "↓ more"));
}

TEST(a_lesson_leaves_room_for_the_cell_and_leads_to_the_next) {
    Explorer *explorer = open_explorer("%s", "");
    enter(explorer, "lesson 1; scene 5");
    REQUIRE_CONTAINS(screen(explorer), "candidate");
    REQUIRE_CONTAINS(screen(explorer), "hidden h");
    REQUIRE_CONTAINS(screen(explorer), "What gates do  ○ ○ ○ ○ ● ○");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "○ The forget gate");
    enter(explorer, "press > >; press Enter");
    REQUIRE_CONTAINS(lesson_of(&explorer->workspace)->lesson.path, "02-memory");
}

TEST(a_lesson_holds_back_the_findings_until_its_tasks_are_over) {
    Explorer *explorer = open_explorer("%s", "");
    enter(explorer, "lesson 6; scene 5; answer");
    for (int scene = 5; scene <= 8; scene++) {
        const char *text = screen_text(explorer, 200, 50);
        REQUIRE_CONTAINS(text, "Δ state");
        REQUIRE(!strstr(text, "part at step") == (scene < 8) && !strstr(text, "carries most") == (scene < 8));
        REQUIRE(!strstr(text, "patch candidate") == (scene < 8));
        enter(explorer, "scene +1");
    }
}

TEST(help_explains_each_command_of_a_binding) {
    assert_string_equal(kept(binding_summary(&(Binding){"x", "undo; prompt poke;set echo on"})),
                        kept(string_format("%s; then %s; then show each key and its command, for an audience",
                                           command_find("undo")->summary, command_find("poke")->summary)));
    assert_string_equal(kept(binding_summary(&(Binding){"x", "view step; goto end"})),
                        "go to the Step view; then go to the last step");
}

TEST(a_measure_near_its_threshold_gets_the_digits_that_tell_them_apart) {
    Explorer *explorer = open_explorer("--sample digits " SMALL);
    enter(explorer, "set step.show signals; goto 10");
    double gate = value_of(explorer, "gate"), below = round(gate * 100) / 100 - 0.0049;
    REQUIRE(gate - below > 0.001);
    enter(explorer, phrase("set gate.threshold %.6f", below).text);
    REQUIRE_CONTAINS(screen(explorer), phrase("%.3f > %.3f", gate, below).text);
}

TEST(the_memory_view_spells_out_the_step_under_the_cursor) {
    Explorer *explorer = open_explorer("--sample latch " SMALL);
    enter(explorer, "memory; goto 0");
    REQUIRE_CONTAINS(screen_text(explorer, 200, 40), "before changes 0%"); // the state is zero already
    enter(explorer, "goto end");
    REQUIRE_CONTAINS(screen_text(explorer, 200, 40), "at step 19");
    REQUIRE_CONTAINS(screen_text(explorer, 200, 40), "By now 100% of the inputs");
}

TEST(findings_say_when_they_leave_out_a_patch) {
    Explorer *explorer = open_explorer("--sample digits " SMALL);
    enter(explorer, "compare 0 1");
    REQUIRE_CONTAINS(screen(explorer), "╭ input 0 ─");
    REQUIRE_CONTAINS(screen(explorer), "╭ findings ─");
    enter(explorer, "patch 20");
    REQUIRE_CONTAINS(screen(explorer), "findings, before pokes");
}

TEST(only_a_list_offers_to_choose) {
    Explorer *explorer = open_explorer("--sample latch " SMALL);
    enter(explorer, "help keys");
    REQUIRE(!strstr(screen(explorer), "enter choose"));
    enter(explorer, "help commands");
    REQUIRE_CONTAINS(screen(explorer), "enter choose");
}

TEST(every_metric_asks_its_whole_question) {
    Explorer *explorer = open_explorer("--sample latch " SMALL);
    for (MetricId id = 0; id < METRICS; id++) {
        enter(explorer, phrase("metric %s", metrics[id].name).text);
        REQUIRE_CONTAINS(screen(explorer), metrics[id].question);
        enter(explorer, "help metrics");
        REQUIRE_CONTAINS(screen(explorer), metrics[id].question);
    }
}

TEST(coverage_shows_text_as_text_and_the_value_under_the_cursor) {
    Explorer *explorer = open_explorer("--sample reviews " SMALL);
    enter(explorer, "metric cell; step");
    REQUIRE_CONTAINS(screen(explorer), "the sentimental cliches");
    REQUIRE_CONTAINS(screen(explorer), phrase("this input %.2f", value_of(explorer, "cell")).text);
    enter(explorer, "suite clear");
    REQUIRE_CONTAINS(screen(explorer), "no values to count");
    enter(explorer, "metric sequence-pos; set ascii on");
    REQUIRE_CONTAINS(screen(explorer), "aaabax");
}

// The key goes in before the count is collected, so it is under way however fast it is.
TEST(escape_stops_the_count_and_enter_starts_it_again) {
    Explorer *explorer = open_explorer("--sample digits --range 0:100 --reference-range 0:100");
    Workspace *workspace = &explorer->workspace;
    explorer_key(explorer, "Tab");
    explorer_key(explorer, "3");
    explorer_key(explorer, "Escape");
    job_finish_background(workspace);
    REQUIRE(!workspace->background && !coverage_of(workspace)->ready);
    REQUIRE_CONTAINS(screen(explorer), "The count was stopped");
    enter(explorer, "press Enter");
    const char *resumed = screen(explorer);
    explorer = open_explorer("--sample digits --range 0:100 --reference-range 0:100");
    enter(explorer, "press Tab 3");
    assert_string_equal(resumed, screen(explorer));
}

// How far a real count gets is up to the threads, so this one is cut back by hand.
TEST(a_stopped_count_shows_its_part_and_goes_on_from_there) {
    Explorer *explorer = open_explorer("--sample digits --range 0:30 --reference-range 0:100");
    CoverageState *coverage = coverage_of(&explorer->workspace);
    enter(explorer, "metric cell");
    const char *whole = screen(explorer);
    enter(explorer, "suite clear; suite add 0:7");
    size_t covered[METRICS];
    for (MetricId id = 0; id < METRICS; id++)
        covered[id] = coverage->tallies[id].covered;
    enter(explorer, "suite all");
    Summaries *summaries = &coverage->measured[coverage->measured_count - 1].summaries;
    REQUIRE(summaries->count == 30);
    const StepSummary *kept_steps = summaries->all.steps;
    memset(summary_of(summaries, 7).steps, 0, 23 * summaries->steps * sizeof(StepSummary));
    summaries->count = 7;
    explorer->workspace.label_serial++; // so that it is tallied again
    coverage->stopped = true;

    enter(explorer, "press Down Right Left Up");
    REQUIRE_CONTAINS(screen(explorer), "partial 7 of 30");
    REQUIRE_CONTAINS(screen(explorer), "The count was stopped");
    for (MetricId id = 0; id < METRICS; id++)
        assert_int_equal(coverage->tallies[id].covered, covered[id]);
    enter(explorer, "press Enter; goto 0");
    assert_string_equal(whole, screen(explorer));
    assert_ptr_equal(coverage->inputs[0].steps, kept_steps);
}

TEST(mutants_say_what_was_done_and_name_no_word_on_too_few) {
    Explorer *explorer = open_explorer("--sample digits " SMALL);
    enter(explorer, "mutants lstm_2 --op neb --count 2 --no-filter");
    REQUIRE_CONTAINS(screen(explorer), "▶lstm_2 block a neuron");
    REQUIRE_CONTAINS(screen_text(explorer, 140, 40), "block a neuron             neb");
    enter(explorer, "mutants --op wq,sr --count 6 --no-filter");
    for (int width = 80; width <= 140; width += 10)
        for (size_t k = 0; k < 6; k++)
            REQUIRE_CONTAINS(screen_text(explorer, width, 24),
                             mutants_of(&explorer->workspace)->analysis->results[k].description.text);

    explorer = open_explorer("--sample reviews " SMALL);
    enter(explorer, "mutants --op ssc --count 6");
    REQUIRE_CONTAINS(screen(explorer), "harm by step");
    REQUIRE(!strstr(screen(explorer), "in input 0:")); // six mutants cannot set a step apart
}

RUN_TESTS(CASE(the_start_screen_keeps_its_logo_and_puts_recent_files_first),
          CASE(a_lesson_leaves_room_for_the_cell_and_leads_to_the_next),
          CASE(a_lesson_holds_back_the_findings_until_its_tasks_are_over),
          CASE(help_explains_each_command_of_a_binding),
          CASE(a_measure_near_its_threshold_gets_the_digits_that_tell_them_apart),
          CASE(the_memory_view_spells_out_the_step_under_the_cursor), CASE(findings_say_when_they_leave_out_a_patch),
          CASE(only_a_list_offers_to_choose), CASE(every_metric_asks_its_whole_question),
          CASE(coverage_shows_text_as_text_and_the_value_under_the_cursor),
          CASE(escape_stops_the_count_and_enter_starts_it_again),
          CASE(a_stopped_count_shows_its_part_and_goes_on_from_there),
          CASE(mutants_say_what_was_done_and_name_no_word_on_too_few))
