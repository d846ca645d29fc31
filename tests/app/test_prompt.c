// What is typed at the prompt, on a model whose values are worked out by hand.
#include "rnnscope/base/random.h"
#include "tests/support/hand_model.h"
#include "tests/support/program.h"
#include "tests/support/screen.h"

static Explorer *open_hand(void) {
    return open_explorer("%s %s", hand_model(), hand_data());
}

TEST(expressions_read_the_trace) {
    static const struct {
        const char *text;
        double value;
    } cases[] = {
        {"c[0]", -1},
        {"c[1]", -1},
        {"h[1]", -0.5},
        {"dc[0]", -3},
        {"Δc[1]", 1},
        {"f[0]", 0.5},
        {"mean(f)", 0.75},
        {"x[0]", -2},
        {"1 + 2 * 3 - 4 / 8", 6.5},
        {"-c[0] - -1", 2},
        {"8 - 4 - 2", 2},
        {"norm(dc)", 3.162278},
        {"max(abs(dc))", 3},
        {"min(g) + sum(i)", -0.5},
        {"step", 2},
        {"prediction", 1},
        {"p[1]", 0.622459},
        {"c[1 - 1]", -1},
        {"prediction changes", 1},
        {"f changes or step > 2", 0},
        {"f < 0.6 and not f > 1", 1},
    };
    Explorer *explorer = open_hand();
    enter(explorer, "goto 2");
    for (size_t k = 0; k < COUNT_OF(cases); k++)
        REQUIRE_NEAR(value_of(explorer, cases[k].text), cases[k].value, 1e-5);
}

TEST(mistakes_are_explained_and_change_nothing) {
    Explorer *explorer = open_hand();
    const char *before = screen_text(explorer, 80, 24);
    REQUIRE_CONTAINS(refuse(explorer, "stpe"), "did you mean 'step'");
    REQUIRE_CONTAINS(refuse(explorer, "set map.srot index"), "did you mean 'map.sort'");
    REQUIRE_CONTAINS(refuse(explorer, "print c[2]"), "from 0 to 1");
    REQUIRE_CONTAINS(refuse(explorer, "print z[0]"), "it has f, i, g, o, c, h");
    REQUIRE_CONTAINS(refuse(explorer, "break when predicton changes"), "did you mean prediction");
    REQUIRE_CONTAINS(refuse(explorer, "break when c[0] = 1"), "==");
    REQUIRE_CONTAINS(refuse(explorer, "poke c[0] = 1/0"), "finite");
    REQUIRE_CONTAINS(refuse(explorer, "goto 5"), "from 0 to 4");
    REQUIRE_CONTAINS(refuse(explorer, "input 3"), "from 0 to 2");
    REQUIRE_CONTAINS(refuse(explorer, "open nowhere.h5"), "nowhere.h5");
    REQUIRE_CONTAINS(refuse(explorer, "theme drak"), "dark");
    REQUIRE_CONTAINS(refuse(explorer, "undo"), "nothing to undo");
    assert_string_equal(screen_text(explorer, 80, 24), before);
}

TEST(random_text_never_breaks_the_prompt) {
    static const char *const pieces[] = {"c", "[",         "]",     "(",    ")", "0", "9", "-",    "=",
                                         "<", " changes ", " and ", "mean", "x", ".", "'", "\xce", " "};
    static const char *const commands[] = {"print ", "poke ", "break when ", "mark ",
                                           "pick ",  "goto ", "set ",        "find --like "};
    Explorer *explorer = open_hand();
    Random random = random_stream(1, 0);
    size_t accepted = 0;
    for (int round = 0; round < 3000; round++) {
        Text line = {0};
        text_add(&line, "%s", commands[random_below(&random, COUNT_OF(commands))]);
        for (size_t k = random_below(&random, 8); k > 0; k--)
            text_add(&line, "%s", pieces[random_below(&random, COUNT_OF(pieces))]);
        Error error = {0};
        bool ok = workspace_run_to_end(&explorer->workspace, text_string(&line), &error);
        text_free(&line);
        REQUIRE(ok || *error.message);
        accepted += ok;
    }
    REQUIRE(accepted > 50);
}

TEST(continue_stops_where_a_condition_holds) {
    Explorer *explorer = open_hand();
    REQUIRE_CONTAINS(enter(explorer, "break when prediction changes; continue"), "Stopped at step 2");
    REQUIRE_CONTAINS(enter(explorer, "continue"), "Stopped at step 3"); // a tie, which goes to class 0
    REQUIRE_CONTAINS(enter(explorer, "delete; goto 0; break when c[0] == -0.5; play"), "Stopped at step 3");
    REQUIRE_CONTAINS(enter(explorer, "continue"), "Reached the last step");
}

TEST(a_poke_reruns_the_rest_and_can_be_undone) {
    Explorer *explorer = open_hand();
    enter(explorer, "goto 1; poke c[0] = 10");
    REQUIRE_NEAR(value_of(explorer, "h[0]"), 10, 0);
    enter(explorer, "goto 3; poke f = 0; goto 4");
    REQUIRE_NEAR(value_of(explorer, "c[0]"), 8, 0);
    REQUIRE_NEAR(value_of(explorer, "c[1]"), -4, 0);
    enter(explorer, "undo; goto 4");
    REQUIRE_NEAR(value_of(explorer, "c[0]"), 8.75, 0); // 10, 3, 1.5, 8.75
    enter(explorer, "input 1; undo; goto 4");
    REQUIRE_NEAR(value_of(explorer, "c[0]"), 8.75, 0);
    enter(explorer, "undo; goto 4");
    REQUIRE_NEAR(value_of(explorer, "c[0]"), 7.75, 0);
    enter(explorer, "redo; goto 0");
    REQUIRE_NEAR(value_of(explorer, "c[0]"), 4, 0);
    enter(explorer, "goto 2");
    REQUIRE_NEAR(value_of(explorer, "c[0]"), 3, 0);
}

TEST(find_goes_to_the_same_span_in_another_input) {
    Explorer *explorer = open_hand();
    enter(explorer, "mark 0:3; pick all; find");
    REQUIRE_CONTAINS(screen_text(explorer, 80, 24), "moves as in the span");
    REQUIRE_CONTAINS(enter(explorer, "match 1"), "score 1.000");
    REQUIRE(explorer->workspace.state.position == 1 && explorer->workspace.state.cursor.step == 1);
}

TEST(a_saved_setup_opens_where_it_was_left) {
    Explorer *explorer = open_explorer("%s %s --classes up,down --scale 2", hand_model(), hand_data());
    const char *path = scratch_path("work.json");
    enter(explorer,
          kept(string_format(
              "input 1; goto 2; poke c[1] = 0.3; break when f[0] < 0.2; set tint none; view map; save %s; print 0",
              path)));
    const char *before = strchr(screen_text(explorer, 120, 36), '\n');
    REQUIRE_CONTAINS(read_text(path), "\"hand.safetensors\"");
    explorer = open_explorer("%s", path);
    enter(explorer, "print 0");
    assert_string_equal(strchr(screen_text(explorer, 120, 36), '\n'), before);
    REQUIRE(explorer->workspace.state.breakpoint_count == 1);
}

TEST(a_version_1_setup_opens_whole) {
    Explorer *explorer = open_explorer("%s", source_path("tests/fixtures/setup/version-1.json"));
    const Workspace *workspace = &explorer->workspace;
    REQUIRE(workspace->state.position == 1 && workspace->state.cursor.step == 3 && workspace->state.cursor.unit == 2);
    REQUIRE(string_equal(workspace->view, "map") && setting_is(&workspace->state.settings, "map.signal", "c"));
    REQUIRE(workspace->session->data->first == 1 && workspace->state.breakpoint_count == 1);
    assert_string_equal(workspace->session->task.class_names.items[2], "three");
    REQUIRE_NEAR(value_of(explorer, "c[2]"), 0.5, 0);
}

TEST(keys_are_rebound_and_remembered) {
    Explorer *explorer = open_hand();
    enter(explorer, "bind w step 3; bind map w goto end; bind q; theme light; remember");
    REQUIRE_CONTAINS(refuse(explorer, "bind x stpe"), "did you mean 'step'");
    REQUIRE_CONTAINS(refuse(explorer, "bind x press x; press x"), "presses itself");
    for (int source = 0; source < 2; source++) {
        if (source)
            scratch_text("config/rnnscope/config.json",
                         read_text(source_path("tests/fixtures/setup/config-version-1.json")));
        explorer = open_hand();
        explorer_key(explorer, "w");
        explorer_key(explorer, "q");
        REQUIRE(explorer->workspace.state.cursor.step == 3 && !explorer->workspace.quitting);
        enter(explorer, "press 2 w");
        REQUIRE(explorer->workspace.state.cursor.step == 4 && string_equal(explorer->theme_name, "light"));
    }
    REQUIRE(remove(scratch_path("config/rnnscope/config.json")) == 0);
}

static const char *completions(Explorer *explorer, const char *line) {
    Strings choices = workspace_complete(&explorer->workspace, line);
    const char *joined = kept(strings_join(&choices, " "));
    strings_free(&choices);
    return joined;
}

TEST(completion_knows_commands_settings_layers_and_paths) {
    Explorer *explorer = open_hand();
    assert_string_equal(completions(explorer, "step; conti"), "continue");
    assert_string_equal(completions(explorer, "set map.s"), "map.show map.signal map.sort");
    assert_string_equal(completions(explorer, "set tint s"), "saliency surprise");
    assert_string_equal(completions(explorer, "layer "), "memory");
    assert_string_equal(completions(explorer, "find --u"), "--units");
    assert_string_equal(completions(explorer, kept(string_format("open %s", scratch_path("hand.s")))), hand_model());
}

TEST(scripts_split_at_semicolons_outside_quotes) {
    Strings lines = script_commands("a 'x; y' ; it's; b\r\n# c; d\n\ne");
    assert_string_equal(kept(strings_join(&lines, "|")), "a 'x; y'|it's|b|e");
    strings_free(&lines);
}

RUN_TESTS(CASE(expressions_read_the_trace), CASE(mistakes_are_explained_and_change_nothing),
          CASE(random_text_never_breaks_the_prompt), CASE(continue_stops_where_a_condition_holds),
          CASE(a_poke_reruns_the_rest_and_can_be_undone), CASE(find_goes_to_the_same_span_in_another_input),
          CASE(a_saved_setup_opens_where_it_was_left), CASE(a_version_1_setup_opens_whole),
          CASE(keys_are_rebound_and_remembered), CASE(completion_knows_commands_settings_layers_and_paths),
          CASE(scripts_split_at_semicolons_outside_quotes))
