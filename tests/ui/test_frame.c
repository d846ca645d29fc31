// The tabs, the footer, the keys and the palette.
#include "features/screen/screen.h"
#include "tests/support/hand_model.h"
#include "tests/support/screen.h"

static Explorer *open_hand(void) {
    return open_explorer("%s %s", hand_model(), hand_data());
}

// Row -1 is the last.
static const char *screen_row(Explorer *explorer, int width, int row) {
    Strings rows = strings_split(screen_text(explorer, width, 24), '\n');
    const char *text = kept(string_copy(rows.items[row < 0 ? 24 + row : row]));
    strings_free(&rows);
    return text;
}

TEST(every_tab_is_named_at_80_columns_and_a_click_goes_there) {
    Explorer *explorer = open_hand();
    const View *view;
    for (int width = 80; width <= 160; width += 5) {
        for (int tab = 1; (view = view_numbered(tab)); tab++) {
            int x, y;
            REQUIRE_CONTAINS(screen_row(explorer, width, 0), view->title);
            find_text(explorer, view->title, &x, &y);
            explorer_click(explorer, x, y);
            REQUIRE(current_view(explorer) == view);
        }
        enter(explorer, "view step");
        REQUIRE_CONTAINS(screen_text(explorer, width, 24), explorer->workspace.session->setup.name);
    }
}

static void require_in_footer(Explorer *explorer, const View *view) {
    for (const Binding *binding = active_bindings(explorer); binding && binding->keys; binding++) {
        Phrase key = binding_key(binding);
        if (!key_varies_by_view(key.text) ||
            string_equal(keymap_lookup(&(KeyChanges){0}, "", NULL, key.text), binding->command))
            continue;
        if (!binding->hint)
            test_fail(__FILE__, __LINE__, "%s has its own meaning in %s, and no hint", key.text, view->title);
        for (int width = LEAST_WIDTH; width <= 100; width += 20)
            REQUIRE_CONTAINS(screen_row(explorer, width, -1),
                             phrase("%s %s", binding->hint_keys ? binding->hint_keys : key.text, binding->hint).text);
    }
}

TEST(the_footer_shows_attack_and_each_key_that_changes_meaning) {
    Explorer *explorer = open_hand();
    const View *view;
    for (size_t k = 0; (view = view_at(k)); k++) {
        enter(explorer, phrase("view %s", view->name).text);
        require_in_footer(explorer, view);
        REQUIRE(!strstr(screen_row(explorer, 80, -1), "a attack") == view->needs_no_model);
        REQUIRE_CONTAINS(screen_row(explorer, 80, -1), "^P menu  ? help");
    }
    enter(explorer, "view coverage; bind a step; bind coverage g step");
    REQUIRE(!strstr(screen_row(explorer, 80, -1), "attack") && !strstr(screen_row(explorer, 80, -1), "generate"));
}

// `meanings` has the command of each new key so far.
static void require_one_meaning(const Binding *table, Arguments *meanings) {
    // Those of the first release.
    static const char old[] =
        " 0 1 2 3 4 5 6 7 8 9 a b c d e f g h i j k l m n o p q r s t u v w x y z A B C D E F G H "
        "I J K L M N P R S U V W X Z ! + , - . / : < = > ? [ ] Space Enter Escape Tab BTab BSpace "
        "Delete Up Down Left Right S-Up S-Down S-Left S-Right Home End PageUp PageDown WheelUp "
        "WheelDown F1 C-c C-r ";
    for (; table && table->keys; table++) {
        Strings keys = strings_split(table->keys, ' ');
        for (size_t k = 0; k < keys.count; k++) {
            if (strstr(old, phrase(" %s ", keys.items[k]).text))
                continue;
            if (argument(meanings, keys.items[k]))
                assert_string_equal(argument(meanings, keys.items[k]), table->command);
            arguments_set(meanings, keys.items[k], table->command);
        }
        strings_free(&keys);
    }
}

TEST(a_new_key_means_one_thing_everywhere) {
    Arguments meanings = {0};
    for (size_t k = 0; all_features[k]; k++)
        require_one_meaning(all_features[k]->keys, &meanings);
    for (size_t k = 0; view_at(k); k++)
        require_one_meaning(view_at(k)->keys, &meanings);
    assert_string_equal(argument(&meanings, "C-p"), "palette");
    arguments_free(&meanings);
}

TEST(assumptions_stay_off_the_views) {
    Explorer *explorer = open_explorer("--sample digits --range 0:4 --reference-range 0:4");
    REQUIRE(explorer->workspace.session->assumptions.count && !strstr(screen_text(explorer, 120, 36), "assumed"));
}

static const char *first_offer(Explorer *explorer, const char *words) {
    enter(explorer, phrase("palette %s", words).text);
    return explorer->workspace.page.actions.count ? explorer->workspace.page.actions.items[0] : "";
}

TEST(the_palette_finds_actions_by_plain_words) {
    Explorer *explorer = open_hand();
    static const char *const cases[][2] = {{"fool", "attack"},
                                           {"FOOLS", "attack"},
                                           {"what has my test set missed?", "view coverage"},
                                           {"why does this input fail?", "explain --method gradients"},
                                           {"wrong", "mistakes"},
                                           {"is this model sound?", "diagnose"},
                                           {"backd", "trigger"},
                                           {"goto", "prompt goto"},
                                           {"play speed", "prompt set play.speed"},
                                           {"xyzzy", ""}};
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        assert_string_equal(first_offer(explorer, cases[k][0]), cases[k][1]);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "No action has those words");
    enter(explorer, "press Down Enter");
}

TEST(the_palette_offers_every_command) {
    Explorer *explorer = open_hand();
    for (size_t k = 0; command_at(k); k++) {
        const char *name = command_at(k)->name;
        if (string_equal(name, "render"))
            continue;
        first_offer(explorer, name);
        const Strings *offers = &explorer->workspace.page.actions;
        if (strings_find(offers, name) == NOT_FOUND &&
            strings_find(offers, phrase("prompt %s", name).text) == NOT_FOUND)
            test_fail(__FILE__, __LINE__, "%s is missing", name);
    }
    assert_string_equal(first_offer(open_explorer("%s", ""), "fool"), "");
}

TEST(keys_type_into_the_palette) {
    Explorer *explorer = open_hand();
    static const char *const keys[] = {"C-p", "q", ";",      "'", "é", "C-u",   "l",
                                       "a",   "x", "BSpace", "s", "t", "Space", "s"};
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        explorer_key(explorer, keys[k]);
    REQUIRE(!explorer->workspace.quitting);
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "> last s");
    enter(explorer, "press C-u g o t o Space e n d Enter");
    REQUIRE(!explorer->workspace.page.title && explorer->workspace.state.cursor.step == 4);
    enter(explorer, "view map; palette input; press Escape");
    REQUIRE(!explorer->workspace.page.title && !explorer->workspace.results.title);
    assert_string_equal(explorer->workspace.view, "map");
}

TEST(help_says_where_each_key_goes_and_fits_80_columns) {
    Explorer *explorer = open_hand();
    enter(explorer, "help keys");
    const Strings *lines = &explorer->workspace.page.lines;
    REQUIRE_CONTAINS(kept(strings_join(lines, "\n")), "go to the Coverage view");
    size_t wrapped = 0;
    for (size_t k = 0; k < lines->count; k++)
        wrapped += string_width(lines->items[k]) > 76;
    REQUIRE(wrapped < lines->count / 5);
    enter(explorer, "help commands");
    for (size_t k = 0; k < lines->count; k++)
        REQUIRE(string_width(lines->items[k]) <= 76);
}

RUN_TESTS(CASE(every_tab_is_named_at_80_columns_and_a_click_goes_there),
          CASE(the_footer_shows_attack_and_each_key_that_changes_meaning), CASE(a_new_key_means_one_thing_everywhere),
          CASE(assumptions_stay_off_the_views), CASE(the_palette_finds_actions_by_plain_words),
          CASE(the_palette_offers_every_command), CASE(keys_type_into_the_palette),
          CASE(help_says_where_each_key_goes_and_fits_80_columns))
