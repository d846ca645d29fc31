// The panels at the two sizes that the explorer is laid out for: nothing hidden, cut, or left unexplained.
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

static Explorer *open_sample(const char *name, const char *script) {
    Explorer *explorer = open_explorer("--sample %s --range 0:40 --reference-range 0:100", name);
    enter(explorer, script);
    return explorer;
}

static const char *small(Explorer *explorer) {
    return screen_text(explorer, 80, 24);
}

static const char *large(Explorer *explorer) {
    return screen_text(explorer, 140, 40);
}

// Of the screen as last drawn.
static int column_of(Explorer *explorer, const char *text) {
    int x, y;
    find_text(explorer, text, &x, &y);
    return x;
}

static int row_of(Explorer *explorer, const char *text) {
    int x, y;
    find_text(explorer, text, &x, &y);
    return y;
}

TEST(the_cursor_hides_no_pixel_in_compare) {
    enum { ROWS = 6, FIRST_ROW = 3, LEFT = 20, WIDTH = 10 }; // inside the second picture
    Explorer *explorer = open_sample("digits", "input 4; attack --norm l0; goto 0");
    Style before[ROWS][WIDTH];
    small(explorer);
    for (int k = 0; k < ROWS * WIDTH; k++)
        before[k / WIDTH][k % WIDTH] = grid_at(&explorer->screen, LEFT + k % WIDTH, FIRST_ROW + k / WIDTH)->style;
    enter(explorer, "goto 6");
    small(explorer);
    for (int k = 0; k < ROWS * WIDTH; k++) {
        const Glyph *now = grid_at(&explorer->screen, LEFT + k % WIDTH, FIRST_ROW + k / WIDTH);
        REQUIRE(now->code == L'▀' && colour_rgb(now->style.fore) == colour_rgb(before[k / WIDTH][k % WIDTH].fore) &&
                colour_rgb(now->style.back) == colour_rgb(before[k / WIDTH][k % WIDTH].back));
    }
}

TEST(compare_opens_on_a_pair_and_keeps_words_whole) {
    Explorer *explorer = open_explorer("--sample prices");
    enter(explorer, "view compare");
    REQUIRE_CONTAINS(small(explorer), "With step 19 blanked it says");
    REQUIRE_CONTAINS(small(open_sample("prose", "view compare")), "│ single man in");
    explorer = open_explorer("--sample prose");
    enter(explorer, "input 53; view compare");
    REQUIRE(strstr(large(explorer), "Lizzy?\"↵") && !strstr(large(explorer), "x0a"));
    const char *text = small(open_sample("dates", "view compare"));
    REQUIRE_CONTAINS(text, "Blanking 2 steps changes 1 of its 11 answers.");
    REQUIRE(!strstr(text, "the answer forms in"));
}

TEST(compare_speaks_of_the_input_that_was_explained) {
    Explorer *explorer = open_explorer("--sample digits");
    enter(explorer, "input 582; explain --method gradients; view compare");
    REQUIRE(strstr(small(explorer), ", which is wrong. With ") && !strstr(small(explorer), "│ original"));
    enter(explorer, "input 4; attack --norm l0");
    REQUIRE(!strstr(small(explorer), "blanked") && strstr(small(explorer), "│ original"));
    explorer = open_explorer("--sample sensor");
    enter(explorer, "input 447; explain --method gradients");
    REQUIRE_CONTAINS(small(explorer), "(true 16.9) is raised most by");
}

TEST(views_say_when_the_filter_is_all_mistakes) {
    Explorer *explorer = open_sample("reviews", "view memory");
    REQUIRE(!strstr(small(explorer), "in the filter"));
    enter(explorer, "view rank");
    REQUIRE(!strstr(small(explorer), "no order is better"));
    enter(explorer, "mistakes; view rank");
    REQUIRE_CONTAINS(small(explorer), "Every input in the filter is wrong");
    enter(explorer, "view memory");
    REQUIRE_CONTAINS(large(explorer), "That is in the filter");
}

// It reads "1868, may 23" as 2223-05-18, so its dash is right.
TEST(a_translators_mistakes_are_set_against_the_rest_and_explained) {
    Explorer *explorer = open_explorer("--sample dates");
    enter(explorer, "mistakes");
    REQUIRE_CONTAINS(small(explorer), "More of them hold ','");
    enter(explorer, "explain --method gradients --at 0");
    REQUIRE_CONTAINS(small(explorer), "The wrong answer ‘2’ at step 0 rests most on input step");
    REQUIRE(strstr(large(explorer), "is near it") && !strstr(large(explorer), "true answer"));
    enter(explorer, "explain --method gradients --at 4");
    REQUIRE(strstr(small(explorer), "at step 4") && !strstr(small(explorer), "wrong answer"));
}

// The two differ at the last step only.
TEST(compare_draws_both_forecasts_on_one_scale) {
    Explorer *explorer = open_explorer("--sample prices");
    enter(explorer, "input 64; view compare");
    small(explorer);
    int x, y;
    find_text(explorer, "│ this one", &x, &y);
    for (x = 12; x < 45; x++)
        REQUIRE(grid_at(&explorer->screen, x, y)->code == grid_at(&explorer->screen, x, y - 1)->code);
}

// Every translation ends in the same token, which is no class to count by.
TEST(a_translators_score_is_the_share_of_mutants_killed) {
    const cJSON *result = run_json("mutants --sample dates --range 0:30 --count 12");
    double killed = json_number(result, "share_killed", 0);
    REQUIRE(killed > 0 && json_number(result, "score", -1) == killed);
}

// Blank pictures with one label all fall in one cell.
TEST(the_cells_of_an_uneven_matrix_stay_apart) {
    Text labels = {0};
    for (int k = 0; k < 2000; k++)
        text_add(&labels, "4\n");
    Explorer *explorer = open_explorer("--sample digits --range 0:123 --scale 1e-9 --labels %s",
                                       scratch_text("fours.txt", kept(text_take(&labels))));
    enter(explorer, "view inputs");
    REQUIRE_CONTAINS(small(explorer), "· 123");
    explorer = open_explorer("%s %s --classes no,yes", hand_model(), hand_data());
    enter(explorer, "view inputs; matrix; matrix +1 +0");
    REQUIRE_CONTAINS(small(explorer), "says no for yes: 1");
}

TEST(inputs_and_rank_use_the_room_beside_the_table) {
    REQUIRE_CONTAINS(large(open_sample("digits", "view inputs")), " 14 → 1 ");
    REQUIRE_CONTAINS(small(open_sample("dates", "view inputs")), "true 1840-07-23");
    REQUIRE_CONTAINS(large(open_sample("reviews", "view inputs")), "says positive from step");
    Explorer *explorer = open_sample("prose", "view inputs");
    REQUIRE_CONTAINS(small(explorer), "loss  worst step  its label  it says");
    REQUIRE(row_of(explorer, "fortune, must be i") == row_of(explorer, "input 0 ·") + 3);
    REQUIRE(column_of(explorer, "fortune, must be i") == column_of(explorer, "that a single man"));
    explorer = open_sample("reviews", "rank");
    enter(explorer, "place fault");
    REQUIRE(!strstr(small(explorer), "✗ …") && !strstr(small(explorer), "✗ s…"));
    REQUIRE(row_of(explorer, "read-out so far") < row_of(explorer, "methods"));
    REQUIRE(!strstr(large(explorer), "doubt 0…"));
    REQUIRE(row_of(explorer, "read-out so far") < row_of(explorer, "faults found"));
}

TEST(rank_gives_its_reasons_in_plain_words) {
    Explorer *explorer = open_sample("sensor", "view rank");
    REQUIRE_CONTAINS(small(explorer), "a rarer state than 97% of the pool"); // 39 of 40
    REQUIRE_CONTAINS(small(explorer), "There is no wrong answer (fault) to find.");
    enter(explorer, "place end");
    REQUIRE_CONTAINS(small(explorer), "a rarer state than 0% of the pool");
    const char *text = small(open_sample("dates", "view rank; input 24")); // the form that it has never seen
    REQUIRE_CONTAINS(text, "copies flip, mean doubt");
    REQUIRE_CONTAINS(text, " of 11 wrong ");
    REQUIRE(!strstr(text, "no wrong answer"));
    REQUIRE(!strstr(small(open_sample("latch", "view rank")), "mean doubt"));
}

TEST(y_lists_what_memory_has_no_room_for) {
    Explorer *explorer = open_sample("latch", "view memory");
    const char *text = screen_text(explorer, 80, 20);
    REQUIRE_CONTAINS(text, " more, and why");
    REQUIRE(!strstr(text, "Unit 0 ends with"));
    enter(explorer, "press y");
    REQUIRE_CONTAINS(large(explorer), "Unit 0 ends with");
    enter(explorer, "cancel; view step");
    REQUIRE(*refuse(explorer, "findings"));
}

TEST(a_check_that_found_nothing_is_not_named_after_its_fault) {
    Explorer *explorer = open_sample("latch", "diagnose");
    REQUIRE(!strstr(small(explorer), "weights-not-finite") && !strstr(large(explorer), "lagging-forecast"));
    REQUIRE_CONTAINS(large(explorer), "✓ Do the states stay finite?");
    enter(explorer, "view overview");
    REQUIRE_CONTAINS(large(explorer), "Needs a forecast: lag of the forecast");
    explorer = open_explorer("--sample prices");
    enter(explorer, "diagnose");
    REQUIRE_CONTAINS(small(explorer), "✗ lagging-forecast");
}

TEST(the_names_of_layers_and_classes_are_whole_or_end_in_an_ellipsis) {
    Explorer *explorer = open_sample("dates", "view overview");
    REQUIRE_CONTAINS(small(explorer), "source_embedding");
    enter(explorer, kept(string_format("diff %s", source_path("samples/dates/model.keras"))));
    REQUIRE_CONTAINS(small(explorer), "encoder/backward");
    REQUIRE_CONTAINS(small(explorer), "OTHER says 1840-07-23");
    explorer = open_sample("reviews", "view mutants");
    REQUIRE_CONTAINS(small(explorer), "negat…");
    explorer =
        open_sample("latch", kept(string_format("diff %s; input 7", source_path("samples/latch/model.safetensors"))));
    REQUIRE_CONTAINS(small(explorer), "read-out of input 7");
}

TEST(the_characters_of_a_padded_input_stand_over_their_steps) {
    REQUIRE_CONTAINS(large(open_sample("dates", "view coverage")), "1  8  4  0  _  _");
}

TEST(the_notes_of_a_step_line_up_and_list_no_zeros) {
    Explorer *explorer = open_explorer("--sample digits");
    enter(explorer, "view step");
    large(explorer);
    REQUIRE(column_of(explorer, "<3.25") == column_of(explorer, "<0.44"));
    REQUIRE_CONTAINS(large(explorer), "moved most");
    explorer = open_explorer("--sample prices");
    enter(explorer, "input 3; goto 9");
    REQUIRE_CONTAINS(large(explorer), "no unit moved by 0.005");
}

TEST(decode_offers_nothing_that_the_model_cannot_do) {
    const char *text = small(open_sample("reviews", "view decode"));
    REQUIRE_CONTAINS(text, "open --sample prose");
    REQUIRE(!strstr(text, "model.safetensors") && !strstr(text, "write/stop"));
    REQUIRE_CONTAINS(small(open_sample("prose", "view decode")), "write/stop");
}

TEST(explain_names_its_rows_and_shows_a_newline_as_the_other_views_do) {
    Explorer *explorer = open_sample("latch", "view explain");
    REQUIRE_CONTAINS(small(explorer), "│ effect ");
    explorer = open_sample("prose", "input 3; view explain");
    REQUIRE_CONTAINS(small(explorer), "Each step has its own answer.");
    enter(explorer, "explain");
    REQUIRE_CONTAINS(small(explorer), "step 75, '↵'");
}

TEST(a_trigger_is_shown_in_text_without_escapes) {
    Explorer *explorer = open_explorer("--sample prose --reference-range 0:10");
    enter(explorer, "trigger --target e");
    REQUIRE_CONTAINS(large(explorer), "↵");
}

TEST(coverage_says_when_there_is_no_reference) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    enter(explorer, "view coverage");
    REQUIRE_CONTAINS(small(explorer), "DATA is its own reference");
    REQUIRE(!strstr(small(open_sample("latch", "view coverage")), "its own reference"));
}

RUN_TESTS(CASE(a_trigger_is_shown_in_text_without_escapes), CASE(coverage_says_when_there_is_no_reference),
          CASE(the_cursor_hides_no_pixel_in_compare), CASE(compare_opens_on_a_pair_and_keeps_words_whole),
          CASE(compare_speaks_of_the_input_that_was_explained), CASE(views_say_when_the_filter_is_all_mistakes),
          CASE(a_translators_mistakes_are_set_against_the_rest_and_explained),
          CASE(compare_draws_both_forecasts_on_one_scale), CASE(a_translators_score_is_the_share_of_mutants_killed),
          CASE(the_cells_of_an_uneven_matrix_stay_apart), CASE(inputs_and_rank_use_the_room_beside_the_table),
          CASE(rank_gives_its_reasons_in_plain_words), CASE(y_lists_what_memory_has_no_room_for),
          CASE(a_check_that_found_nothing_is_not_named_after_its_fault),
          CASE(the_names_of_layers_and_classes_are_whole_or_end_in_an_ellipsis),
          CASE(the_characters_of_a_padded_input_stand_over_their_steps),
          CASE(the_notes_of_a_step_line_up_and_list_no_zeros), CASE(decode_offers_nothing_that_the_model_cannot_do),
          CASE(explain_names_its_rows_and_shows_a_newline_as_the_other_views_do))
