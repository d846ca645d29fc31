// What the Map says in words.
#include "tests/support/hand_model.h"
#include "tests/support/screen.h"

TEST(the_lead_names_a_step_only_if_its_move_stands_out) {
    Explorer *explorer = open_explorer("%s %s", hand_model(), hand_data());
    // By hand, h moves by 5, 2, 3.5, 0.5 and 10.25.
    enter(explorer, "view map");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "The state moves most at step 4.");
    int x, y;
    find_text(explorer, "moves most", &x, &y);
    explorer_click(explorer, x, y);
    REQUIRE(value_of(explorer, "step") == 4);
    enter(explorer, "input 2");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "The state hardly moves.");
    // h[1] rises by 0.5 at every step.
    for (int step = 0; step < 5; step++)
        enter(explorer, phrase("goto %d; poke c[1] = %d", step, step + 1).text);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "The state makes no sudden move.");
    enter(explorer, "poke clear; goto 0; poke c[1] = 8");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "After step 0, the state hardly moves.");
}

TEST(words_over_the_map_are_whole) {
    Explorer *explorer = open_explorer("--sample reviews");
    const char *text = "the sentimental performance was otherwise excellent but everything else in this sequence of "
                       "terrible and predictable dialogue was absolutely disappointing";
    enter(explorer, kept(string_format("text %s; view map", text)));
    Strings words = strings_split(text, ' ');
    screen_text(explorer, 80, 24);
    size_t seen = 0;
    for (int y = 3; y < 7; y++) { // between the lead and the units
        Text word = {0};
        for (int x = 8; x < 63; x++) {
            int32_t code = grid_at(&explorer->screen, x, y)->code;
            if (code >= 'a' && code <= 'z') {
                text_add(&word, "%c", (char)code);
            } else if (word.length) {
                REQUIRE(strings_find(&words, text_string(&word)) != NOT_FOUND);
                seen++;
                text_free(&word);
            }
        }
        text_free(&word);
    }
    REQUIRE(seen > words.count * 3 / 4);
    strings_free(&words);
}

RUN_TESTS(CASE(the_lead_names_a_step_only_if_its_move_stands_out), CASE(words_over_the_map_are_whole))
