// What each view opens on, and the sentence that it leads with.
#include "features/compare/compare.h"
#include "features/mutants/mutants.h"
#include "rnnscope/formats/array_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

#define SMALL "--range 0:12 --reference-range 0:40"

static const char *screen(Explorer *explorer) {
    return screen_text(explorer, 80, 24);
}

static Explorer *open_hand(const char *options) {
    return open_explorer("%s %s %s", hand_model(), hand_data(), options);
}

// The hand model's input 2 never moves h.
TEST(coverage_leads_with_the_steps_that_no_test_meets) {
    Explorer *explorer = open_hand("--set cell.threshold=3");
    enter(explorer, "view coverage; suite clear");
    REQUIRE_CONTAINS(screen(explorer), "There are no tests in the suite.");
    enter(explorer, "suite add 2");
    REQUIRE_CONTAINS(screen(explorer), "No test makes the state jump at 5 of the 5 steps.");
    enter(explorer, "suite clear; suite add 0; goto 0");
    for (int step = 0; step < 5; step++)
        REQUIRE((value_of(explorer, phrase("at(%d, cell)", step).text) > 3) == (step == 0 || step == 4));
    REQUIRE_CONTAINS(screen(explorer), "No test makes the state jump at steps 1, 2 and 3.");
    enter(explorer, "threshold 0.01");
    REQUIRE_CONTAINS(screen(explorer), "The tests miss nothing here.");
    REQUIRE_CONTAINS(screen(explorer), "state jumps cell");
}

TEST(a_hit_count_of_three_digits_is_written) {
    Explorer *explorer = open_explorer("--sample latch --set cell.threshold=0");
    enter(explorer, "view coverage; goto 19");
    const char *count = kept(string_format("%.0f", value_of(explorer, "hits(cell)")));
    REQUIRE(strlen(count) == 3);
    for (int width = 100; width <= 160; width += 20) {
        const char *text = screen_text(explorer, width, 40), *row = strstr(text, "│ suite ");
        REQUIRE(row && strstr(row, count) < strstr(row, "met by"));
    }
}

TEST(the_suite_follows_the_filter_until_it_is_changed) {
    Explorer *explorer = open_hand("");
    enter(explorer, "filter index > 0");
    REQUIRE(value_of(explorer, "suite") == 2 && working_suite(&explorer->workspace.state)->members[0].position == 1);
    enter(explorer, "view map");
    REQUIRE_CONTAINS(screen_text(explorer, 160, 40), "2 of 3 · ");
    enter(explorer, "undo");
    REQUIRE(value_of(explorer, "suite") == 3);
    enter(explorer, "suite drop 1; filter index > 1");
    REQUIRE(value_of(explorer, "suite") == 2);
    enter(explorer, "suite all");
    REQUIRE(value_of(explorer, "suite") == 1);
    enter(explorer, "reload");
    enter(explorer, "view map");
    REQUIRE_CONTAINS(screen(explorer), "1 of 3 · ");
}

TEST(compare_opens_on_a_partner_and_changes_nothing) {
    Explorer *explorer = open_explorer("--sample reviews " SMALL);
    const Workspace *workspace = &explorer->workspace;
    enter(explorer, "view compare");
    REQUIRE_CONTAINS(screen(explorer), "It says positive. Without \"powerful\" it says negative.");
    REQUIRE(!workspace->state.original.source && !workspace->done.count);
    // A poke is still set against the unpoked run, and a patch against the partner.
    enter(explorer, "poke h[0] = 0");
    REQUIRE_CONTAINS(screen(explorer), "Poking the model leaves the answer at positive.");
    REQUIRE_CONTAINS(enter(explorer, "undo; patch all"), "it says negative");
    enter(explorer, "undo; goto 17; token delete; view step; undo; view compare");
    REQUIRE_CONTAINS(screen(explorer), "Without \"powerful\"");
}

TEST(compare_says_what_the_change_does_to_the_answer) {
    Explorer *explorer = open_explorer("--sample reviews " SMALL);
    enter(explorer, "goto 17; token mighty; view compare");
    REQUIRE_CONTAINS(screen(explorer),
                     "Changing \"powerful\" to \"mighty\" turns the answer from positive to negative.");
    enter(explorer, "undo; goto 17; token wonderful; view compare");
    REQUIRE_CONTAINS(screen(explorer), "leaves the answer at positive.");
    enter(explorer, "compare 1 0");
    REQUIRE_CONTAINS(screen(explorer), " of input 1, and positive of this one.");
    enter(explorer, "compare 1 1");
    REQUIRE_CONTAINS(screen(explorer), " The two inputs are the same.");
}

TEST(a_model_with_many_answers_is_not_summed_up_by_its_last) {
    Explorer *explorer = open_explorer("--sample dates " SMALL);
    enter(explorer, "poke h[0] = h[0]; view compare");
    REQUIRE_CONTAINS(screen(explorer), "Poking the model changes none of its ");
    enter(explorer, "undo; attack");
    REQUIRE(strstr(screen(explorer), " answers.") && !strstr(screen(explorer), "changes none"));
    REQUIRE_CONTAINS(screen(explorer), "input 0 says 1840-07-23");
    REQUIRE_CONTAINS(screen_text(explorer, 200, 40), "\"6\" is in ");
    REQUIRE(!strstr(screen_text(explorer, 200, 40), "all </s>"));
}

TEST(d_changes_compare_at_every_size) {
    Explorer *explorer = open_explorer("--sample reviews " SMALL);
    enter(explorer, "text a powerful film; goto end; token dull; view compare");
    for (int height = 24; height <= 48; height += 12) {
        REQUIRE_CONTAINS(screen_text(explorer, 100, height), "patch g");
        enter(explorer, "press d");
        REQUIRE(!strstr(screen_text(explorer, 100, height), "patch g"));
        enter(explorer, "press d");
    }
}

// The last inputs are 2.4 and −2.4, and unit 0 carries four fifths of the difference.
TEST(compare_goes_to_the_unit_that_it_names) {
    const char *path = scratch_path("pair.npy");
    Array pair = array_of(TYPE_F32, (const float[]){0, 0, 0, 2.4F, 0, 0, 0, -2.4F}, 3, (const size_t[]){2, 4, 1});
    REQUIRE(npy_write(path, &pair, &(Error){0}));
    Explorer *explorer = open_explorer("%s %s", hand_model(), path);
    enter(explorer, "unit 1; compare 0 1");
    REQUIRE_CONTAINS(screen_text(explorer, 160, 40), "Unit 0 alone");
    REQUIRE_CONTAINS(screen_text(explorer, 160, 40), "╭ unit 0 ");
    enter(explorer, "set compare.findings off; unit 1; compare 1 0");
    REQUIRE(explorer->workspace.state.cursor.unit == 1);
}

TEST(mutants_opens_on_a_quick_look_that_says_so) {
    Explorer *explorer = open_explorer("--sample latch");
    enter(explorer, "view mutants");
    Scores scores = analysis_scores(mutants_of(&explorer->workspace)->analysis, MUTATIONS, ANY_SITE);
    REQUIRE_CONTAINS(screen(explorer),
                     phrase("A sample of 100 tests notices %zu of %zu broken", scores.killed, scores.mutants).text);
    REQUIRE_CONTAINS(screen(explorer), "This is a quick look.");
    REQUIRE(value_of(explorer, "mutants") == 0);
    enter(explorer, "mutants --count 3; view step; view mutants");
    REQUIRE(strstr(screen(explorer), "The tests notice") && !strstr(screen(explorer), "quick look"));
    explorer = open_explorer("--sample latch");
    enter(explorer, "suite clear; view mutants");
    REQUIRE_CONTAINS(screen(explorer), "the suite is empty");
}

TEST(no_two_mutants_read_alike) {
    Explorer *explorer = open_explorer("--sample digits " SMALL);
    enter(explorer, "mutants lstm_2 --op gf --count 5 --no-filter");
    Strings rows = strings_split(screen(explorer), '\n');
    size_t seen = 0;
    for (size_t k = 0; k < rows.count; k++) {
        if (!strstr(rows.items[k], "fuzz weights: "))
            continue;
        seen++;
        REQUIRE(strstr(rows.items[k], " #") && strings_find(&rows, rows.items[k]) == k);
    }
    strings_free(&rows);
    REQUIRE(seen == 5);
}

TEST(a_key_that_changes_meaning_says_what_it_did_and_one_undo_takes_it_back) {
    static const char *const cases[][2] = {{"view step", "s"},
                                           {"view map", "s"},
                                           {"suite clear; view coverage", "Space"},
                                           {"view coverage; condition open; condition open; condition open", "g"},
                                           {"compare 0 1", "s"},
                                           {"mutants lstm_2 --op nai --count 2 --no-filter", "g"},
                                           {"paint; paint 2 2 0", "Space"}};
    Explorer *explorer = open_explorer("--sample digits " SMALL);
    for (size_t k = 0; k < COUNT_OF(cases); k++) {
        enter(explorer, kept(string_format("input 0; suite all; %s", cases[k][0])));
        const State *now = &explorer->workspace.state;
        State before = state_copy(now);
        size_t revisions = explorer->workspace.done.count;
        if (!*enter(explorer, phrase("press %s", cases[k][1]).text) || explorer->workspace.done.count != revisions + 1)
            test_fail(__FILE__, __LINE__, "%s, after %s", cases[k][1], cases[k][0]);
        enter(explorer, "undo");
        REQUIRE(now->source == before.source && now->position == before.position &&
                working_suite(now) == working_suite(&before) && settings_equal(&now->settings, &before.settings));
        REQUIRE(value_of(explorer, "killers") == 0);
        state_free(&before);
    }
}

TEST(mutate_leads_with_what_the_change_does) {
    Explorer *explorer = open_explorer("--sample digits " SMALL);
    enter(explorer, "preview noise 0.01");
    REQUIRE_CONTAINS(screen(explorer), "This change leaves the answer at 7.");
    enter(explorer, "preview noise 1");
    REQUIRE_CONTAINS(screen(explorer), "This change turns the answer from 7 to ");
}

TEST(recent_files_of_one_name_are_told_apart) {
    static const char *const runs[] = {"monday/best/model.safetensors", "friday/best/model.safetensors"};
    for (size_t k = 0; k < COUNT_OF(runs); k++) {
        Blob *model = blob_open(hand_model(), &(Error){0});
        REQUIRE(file_make_parents(scratch_path(runs[k]), &(Error){0}) &&
                file_write(scratch_path(runs[k]), model->bytes, model->size, &(Error){0}));
        blob_release(model);
        recent_add(&open_explorer("%s %s", scratch_path(runs[k]), hand_data())->workspace.session->setup);
    }
    const char *text = screen(open_explorer("%s", ""));
    REQUIRE_CONTAINS(text, "monday/…/model.safetensors");
    REQUIRE_CONTAINS(text, phrase("friday/…/model.safetensors  %s", path_name(hand_data())).text);
}

RUN_TESTS(CASE(coverage_leads_with_the_steps_that_no_test_meets), CASE(a_hit_count_of_three_digits_is_written),
          CASE(the_suite_follows_the_filter_until_it_is_changed), CASE(compare_opens_on_a_partner_and_changes_nothing),
          CASE(compare_says_what_the_change_does_to_the_answer),
          CASE(a_model_with_many_answers_is_not_summed_up_by_its_last), CASE(d_changes_compare_at_every_size),
          CASE(compare_goes_to_the_unit_that_it_names), CASE(mutants_opens_on_a_quick_look_that_says_so),
          CASE(no_two_mutants_read_alike), CASE(a_key_that_changes_meaning_says_what_it_did_and_one_undo_takes_it_back),
          CASE(mutate_leads_with_what_the_change_does), CASE(recent_files_of_one_name_are_told_apart))
