// Recording a demonstration, and playing it back.
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

static Explorer *open_hand(void) {
    return open_explorer("%s %s", hand_model(), hand_data());
}

static const char *script_path(void) {
    return scratch_path("demo.txt");
}

static const char *run(Explorer *explorer, const char *command, const char *path) {
    return enter(explorer, kept(string_format("%s %s", command, path)));
}

static const char *quiet_screen(Explorer *explorer) {
    enter(explorer, "");
    return screen_text(explorer, 100, 30);
}

static void press(Explorer *explorer, const char *keys) {
    Strings each = strings_split(keys, ' ');
    for (size_t k = 0; k < each.count; k++)
        explorer_key(explorer, each.items[k]);
    strings_free(&each);
}

TEST(a_script_holds_the_commands_that_keys_clicks_and_the_palette_ran) {
    Explorer *explorer = open_hand();
    enter(explorer,
          "filter index > 0; input 1; goto 1; poke c[1] = 0.1; break when c[0] > 99; set tint memory; goto 2");
    run(explorer, "record", script_path());
    REQUIRE_CONTAINS(quiet_screen(explorer), "● recording");
    press(explorer, "Right C-p x Down Escape C-p g o t o Space e n d Enter F9");
    refuse(explorer, "goto 99");
    int x, y;
    find_text(explorer, "Map", &x, &y);
    explorer_click(explorer, x, y);
    REQUIRE_CONTAINS(enter(explorer, "record off"), "Wrote 3 commands");
    const char *expected = quiet_screen(explorer), *script = read_text(script_path());
    REQUIRE(string_starts(script, "# rnnscope-script: 1\n") && string_ends(script, "\n\nstep\ngoto end\nview 2\n"));
    explorer = open_hand();
    enter(explorer, script);
    assert_string_equal(quiet_screen(explorer), expected);
    REQUIRE(explorer->workspace.state.breakpoint_count == 1 && explorer->workspace.state.pokes[0].value == 0.1F);
}

TEST(playing_is_kept_as_where_it_got_to) {
    Explorer *explorer = open_hand();
    run(explorer, "record", script_path());
    press(explorer, "Space");
    explorer_tick(explorer);
    explorer_tick(explorer);
    press(explorer, "Space Right");
    REQUIRE(features_before_exit(&explorer->workspace, &(Error){0})); // in the place of `record off`
    explorer = open_hand();
    enter(explorer, read_text(script_path()));
    REQUIRE(explorer->workspace.state.cursor.step == 3);
}

TEST(any_keys_play_back_to_the_same_screen) {
    static const char *const keys[] = {"Right", "Left", "Down", "]", "[", "1", "2", "t", "v",     "u",      "U",
                                       "e",     "n",    "End",  "s", "?", "p", "d", "i", "Enter", "Escape", "C-p"};
    for (uint64_t seed = 0; seed < 20; seed++) {
        Random random = random_stream(seed, 0);
        Explorer *explorer = open_hand();
        run(explorer, "record", script_path());
        for (int k = 0; k < 25; k++) {
            explorer_key(explorer, keys[random_below(&random, COUNT_OF(keys))]);
            if (explorer->workspace.page.query)
                press(explorer, "s t e p Down Escape");
            workspace_run_to_end(&explorer->workspace, "", &(Error){0});
        }
        enter(explorer, "pause; record off");
        const char *expected = quiet_screen(explorer);
        explorer = open_hand();
        enter(explorer, read_text(script_path()));
        if (!string_equal(quiet_screen(explorer), expected))
            test_fail(__FILE__, __LINE__, "this plays back differently:\n%s", read_text(script_path()));
    }
}

TEST(replay_runs_a_command_for_each_key) {
    Explorer *explorer = open_hand();
    REQUIRE_CONTAINS(refuse(explorer, "press }"), "no script is open");
    run(explorer, "replay", source_path("tests/fixtures/scripts/version-1.txt"));
    press(explorer, "} } } }");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "4 of 7 done · next: step 2");
    REQUIRE(explorer->workspace.state.position == 1 && explorer->workspace.state.cursor.step == 0);
    press(explorer, "} } }");
    REQUIRE(explorer->workspace.state.poke_count == 1 && string_equal(explorer->workspace.view, "map"));
    REQUIRE_CONTAINS(enter(explorer, "replay"), "That was all");
    REQUIRE(!strstr(screen_text(explorer, 80, 24), " done"));
}

TEST(what_cannot_be_recorded_or_replayed_is_refused) {
    static const char *const scripts[][2] = {{"# rnnscope-script: 2\nstep\n", "newer rnnscope"},
                                             {"step\nwalk 2\n", "command 2, 'walk 2'"},
                                             {"replay\n", "command 1"}};
    Explorer *explorer = open_hand();
    for (size_t k = 0; k < COUNT_OF(scripts); k++) {
        REQUIRE(file_write(script_path(), scripts[k][0], strlen(scripts[k][0]), &(Error){0}));
        REQUIRE_CONTAINS(refuse(explorer, kept(string_format("replay %s", script_path()))), scripts[k][1]);
    }
    REQUIRE_CONTAINS(refuse(explorer, "record off"), "nothing is being recorded");
    REQUIRE_CONTAINS(refuse(explorer, kept(string_format("record %s", hand_data()))), path_name(hand_data()));
    REQUIRE_CONTAINS(refuse(explorer, kept(string_format("record %s", scratch_path("none/a.txt")))), "none/a.txt");
    run(explorer, "record", script_path());
    REQUIRE_CONTAINS(refuse(explorer, "record other.txt"), "record off");
}

// Follows the two sequences that a cast uses: a move to the start of a row, and colours.
static void play_on(Text *rows, const char *output) {
    for (Text *row = rows; *output; output++) {
        if (*output != '\033') {
            text_add_bytes(row, output, 1);
            continue;
        }
        long number = strtol(output + 2, NULL, 10);
        output += strcspn(output, "HJlm");
        if (*output == 'H')
            text_free(row = rows + number - 1);
    }
}

TEST(an_asciicast_ends_on_the_last_screen) {
    Explorer *explorer = open_hand();
    const char *path = scratch_path("demo.cast");
    run(explorer, "record", path);
    enter(explorer, "step; pause; view map");
    REQUIRE_CONTAINS(enter(explorer, "record off"), "3 frames");
    enter(explorer, "");
    Strings lines = strings_split(read_text(path), '\n'), expected = strings_split(screen_text(explorer, 80, 24), '\n');
    REQUIRE(string_starts(lines.items[0], "{\"version\":2,\"width\":80,\"height\":24"));
    Text rows[24] = {{0}};
    for (size_t k = 1; k <= 3; k++) {
        cJSON *event = cJSON_Parse(lines.items[k]);
        REQUIRE(cJSON_GetArrayItem(event, 0)->valuedouble == 1.5 * (double)(k - 1));
        assert_string_equal(cJSON_GetArrayItem(event, 1)->valuestring, "o");
        play_on(rows, cJSON_GetArrayItem(event, 2)->valuestring);
        cJSON_Delete(event);
    }
    for (size_t y = 0; y < COUNT_OF(rows); y++) {
        REQUIRE(string_width(rows[y].bytes) == 80);
        assert_string_equal(string_trim(rows[y].bytes), string_trim(expected.items[y]));
        text_free(&rows[y]);
    }
    strings_free(&lines);
    strings_free(&expected);
}

RUN_TESTS(CASE(a_script_holds_the_commands_that_keys_clicks_and_the_palette_ran),
          CASE(playing_is_kept_as_where_it_got_to), CASE(any_keys_play_back_to_the_same_screen),
          CASE(replay_runs_a_command_for_each_key), CASE(what_cannot_be_recorded_or_replayed_is_refused),
          CASE(an_asciicast_ends_on_the_last_screen))
