// The views, on the cell grid.
#include "app/paths.h"
#include "rnnscope/formats/model_file.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/random_model.h"
#include "tests/support/screen.h"
#include "ui/view.h"

static Explorer *open_hand(const char *options) {
    return open_explorer("%s %s %s", hand_model(), hand_data(), options);
}

static bool same_colour(Colour a, Colour b) {
    return a.red == b.red && a.green == b.green && a.blue == b.blue;
}

TEST(the_map_colours_by_value_and_a_click_goes_there) {
    Explorer *explorer = open_hand("");
    enter(explorer, "view map");
    explorer_draw(explorer, 120, 36);
    int x, y;
    // The largest c is 7.75, so its scale is ±8.
    REQUIRE(same_colour(find_text(explorer, "−5.00", &x, &y)->style.back,
                        theme_ramp(&explorer->theme, RAMP_SIGNED, 0.5 - 5.0 / 16)));
    explorer_click(explorer, x, y);
    REQUIRE(explorer->workspace.state.cursor.step == 4 && explorer->workspace.state.cursor.unit == 1);
    find_text(explorer, "Step", &x, &y);
    explorer_click(explorer, x, y);
    assert_string_equal(explorer->workspace.view, "step");
}

TEST(dead_units_are_named) {
    Explorer *explorer = open_hand("");
    enter(explorer, "view map");
    REQUIRE_CONTAINS(screen_text(explorer, 120, 36), "none dead");
    enter(explorer, "input 2");
    REQUIRE_CONTAINS(screen_text(explorer, 120, 36), "2 dead");
}

TEST(views_export_their_numbers) {
    Explorer *explorer = open_hand("");
    const char *path = scratch_path("view.csv");
    enter(explorer, kept(string_format("goto 2; export %s", path)));
    assert_string_equal(read_text(path),
                        "step,unit,f,i,g,o,c,h,dc,dh\n2,0,0.5,1,-2,1,-1,-1,-3,-3\n2,1,1,0.5,2,0.5,-1,-0.5,1,0.5\n");
    enter(explorer, kept(string_format("signal c; export %s", path)));
    assert_string_equal(read_text(path), "step,c[0],c[1]\n0,4,-2\n1,2,-2\n2,-1,-1\n3,-0.5,-1\n4,7.75,-5\n");
}

TEST(a_files_text_stays_text) {
    Explorer *explorer = open_hand("--classes \033[2Jx,<b>漢");
    const char *screen = screen_text(explorer, 120, 36), *path = scratch_path("view.svg");
    REQUIRE(!strchr(screen, '\033'));
    REQUIRE_CONTAINS(screen, "\\x1b[2Jx");
    enter(explorer, kept(string_format("export %s", path)));
    REQUIRE(!strstr(read_text(path), "<b>") && strstr(read_text(path), "&lt;b"));
}

TEST(the_start_screen_opens_a_sample) {
    Explorer *explorer = open_explorer("%s", "");
    REQUIRE_CONTAINS(refuse(explorer, "step"), "needs a model");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "latch");
    enter(explorer, "press Down Down Enter");
    assert_string_equal(explorer->workspace.session->setup.name, "latch");
}

static void require_bindable(const Binding *keys) {
    KeyChanges keymap = {0};
    Error error;
    for (; keys && keys->keys; keys++)
        REQUIRE_OK(keymap_bind(&keymap, NULL, phrase("%.*s", (int)strcspn(keys->keys, " "), keys->keys).text,
                               keys->command, &error),
                   error);
    arguments_free(&keymap.changed);
}

// The first in the list would hide the other.
TEST(no_two_features_claim_one_name_or_key) {
    for (size_t k = 0; command_at(k); k++)
        REQUIRE(command_find(command_at(k)->name) == command_at(k));
    for (size_t k = 0; setting_at(k); k++)
        REQUIRE(setting_named(setting_at(k)->name) == setting_at(k));
    for (size_t k = 0; view_at(k); k++)
        REQUIRE(!view_at(k)->number || view_numbered(view_at(k)->number) == view_at(k));
    for (size_t k = 0; all_features[k]; k++) {
        for (const Binding *binding = all_features[k]->keys; binding && binding->keys; binding++) {
            Strings keys = strings_split(binding->keys, ' ');
            for (size_t key = 0; key < keys.count; key++)
                assert_string_equal(keymap_lookup(&(KeyChanges){0}, "", NULL, keys.items[key]), binding->command);
            strings_free(&keys);
        }
    }
}

TEST(view_0_is_the_start_screen) {
    Explorer *explorer = open_hand("");
    enter(explorer, "view 0");
    assert_string_equal(explorer->workspace.view, "start");
}

TEST(every_key_runs_a_command_that_help_explains) {
    Explorer *explorer = open_hand("");
    const View *view;
    require_bindable(page_bindings);
    for (size_t k = 0; all_features[k]; k++)
        require_bindable(all_features[k]->keys);
    for (size_t k = 0; (view = view_at(k)); k++) {
        require_bindable(view->keys);
        enter(explorer, phrase("view %s; help", view->name).text);
        REQUIRE_CONTAINS(screen_text(explorer, 80, 24), phrase("help · %s", view->title).text);
    }
}

// Whatever is drawn inside a frame must leave its sides standing.
static void require_whole_frames(const Grid *grid) {
    size_t frames = 0;
    for (int k = 0; k < grid->width * grid->height; k++) {
        // A frame behind a menu is cut by it.
        if (grid->glyphs[k].code != L'╮' || string_equal(grid->glyphs[k].target.command, "preview close"))
            continue;
        int x = k % grid->width, y = k / grid->width + 1;
        while (y < grid->height && grid_at(grid, x, y)->code == L'│')
            y++;
        REQUIRE(y < grid->height && grid_at(grid, x, y)->code == L'╯');
        frames++;
    }
    REQUIRE(frames > 0);
}

static void sweep_sizes(Explorer *explorer, Random *random, int rounds) {
    const View *view;
    for (size_t k = 1; (view = view_at(k)); k++) {
        enter(explorer, phrase("view %s", view->name).text);
        for (int round = 0; round < rounds; round++) {
            explorer_key(explorer, (const char *[]){"Right", "End", "Down", "Tab", "t", "v", "z",
                                                    "PageDown"}[random_below(random, 8)]);
            string_replace(&explorer->workspace.message, NULL);
            explorer->few_colours = round % 3 == 2;
            int width = round ? LEAST_WIDTH + (int)random_below(random, 160) : LEAST_WIDTH,
                height = round ? LEAST_HEIGHT + (int)random_below(random, 50) : LEAST_HEIGHT;
            explorer_draw(explorer, width, height);
            require_whole_frames(&explorer->screen);
        }
    }
}

TEST(every_sample_draws_at_any_size) {
    Strings samples = bundled_samples();
    Random random = random_stream(2, 0);
    REQUIRE(samples.count >= 2);
    for (size_t k = 0; k < samples.count; k++)
        sweep_sizes(open_explorer("--sample %s --range 0:8 --reference-range 0:20", samples.items[k]), &random, 12);
    strings_free(&samples);
    Explorer *explorer = open_hand("");
    REQUIRE_CONTAINS(screen_text(explorer, 59, 30), "too small");
    for (int size = 1; size < LEAST_HEIGHT; size++)
        REQUIRE(!strstr(screen_text(explorer, 3 * size - 2, size), "╭"));
}

TEST(every_kind_of_model_draws) {
    for (uint64_t seed = 0; seed < 80; seed++) {
        Model *model = random_model(seed, RANDOM_ANY);
        Error error;
        REQUIRE_OK(model_save(model, scratch_path("random.safetensors"), &error), error);
        model_release(model);
        Random random = random_stream(seed, 3);
        Explorer *explorer = open_explorer("%s", scratch_path("random.safetensors"));
        REQUIRE_CONTAINS(screen_text(explorer, 100, 30), "generated");
        enter(explorer, "poke h[0] = 0.5");
        sweep_sizes(explorer, &random, 4);
    }
}

TEST(ascii_has_a_stand_in_for_everything_drawn) {
    Explorer *explorer = open_explorer("--sample digits --range 0:30 --reference-range 0:30 --set ascii=on");
    const View *view;
    for (size_t k = 0; (view = view_at(k)); k++) {
        enter(explorer, phrase("goto 12; view %s", view->name).text);
        explorer_draw(explorer, 140, 40);
        for (int cell = 140; cell < 140 * 39; cell++) {
            const Glyph *glyph = &explorer->screen.glyphs[cell];
            REQUIRE(glyph->code < 0x7f && (glyph->code != '?' || (glyph[-1].code >= 'a' && glyph[-1].code <= 'z')));
        }
    }
}

RUN_TESTS(CASE(the_map_colours_by_value_and_a_click_goes_there), CASE(dead_units_are_named),
          CASE(views_export_their_numbers), CASE(a_files_text_stays_text), CASE(the_start_screen_opens_a_sample),
          CASE(no_two_features_claim_one_name_or_key), CASE(view_0_is_the_start_screen),
          CASE(every_key_runs_a_command_that_help_explains), CASE(every_sample_draws_at_any_size),
          CASE(every_kind_of_model_draws), CASE(ascii_has_a_stand_in_for_everything_drawn))
