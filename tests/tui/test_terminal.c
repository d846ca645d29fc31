// The real program in a real terminal. What the views show is tested on the grid; this is about getting there.
#include "tests/support/program.h"
#include "tests/support/tmux.h"

#include <signal.h>

#define IN_TMUX(test) cmocka_unit_test_teardown(test, tmux_close)

static void start_latch(const char *variables) {
    start_program(variables, "--sample latch");
    wait_for("step 0 of");
    wait_for("? help");
}

static void open_latch(void) {
    tmux_open();
    start_latch("");
}

static void press_for(const char *keys, const char *text) {
    press(keys);
    wait_for(text);
}

static void quit_cleanly(void) {
    press("q");
    wait_until_restored();
    wait_for_status(0);
}

// Until the prompt has gone, the next key could be read as part of an escape sequence.
static void cancel_prompt(void) {
    press_for("Escape", "? help");
}

TEST(keys_move_the_cursor) {
    open_latch();
    press_for("Right Right l", "step 3 of");
    press_for("Left", "step 2 of");
    press_for("S-Right", "step 12 of");
    press_for("End", "step 19 of");
    press_for("Home", "step 0 of");
    press_for("]", "input 1 ");
    press("2");
    wait_until_gone("step 0 of");
    press_for("1", "step 0 of");
    quit_cleanly();
}

TEST(keys_that_terminfo_lacks_are_not_read_as_letters) {
    tmux_open();
    start_latch("TERM=vt100");
    press_for("] ]", "input 2 ");
    press_for("S-Right", "step 10 of");
    press_for("End", "step 19 of");
    press("C-M-Right S-F5 Left");
    REQUIRE_CONTAINS(wait_for("step 18 of"), "input 2 ");
}

TEST(space_plays_and_pauses) {
    open_latch();
    type_line(":set play.speed 50");
    press_for("Space", "step 19 of");
    wait_until_gone("playing at");
    type_line(":set play.speed 0.1");
    press_for("Home Space", "playing at");
    press("Space");
    wait_until_gone("playing at");
}

TEST(the_prompt_completes_and_edits) {
    open_latch();
    press_for(": g o t Tab", ":goto");
    press_for("1 Left 1 End BSpace 7 Enter", "step 17 of");
    type(":theme ");
    press_for("Tab", "high-contrast");
    press_for("l Tab", ":theme light");
    cancel_prompt();
    type(":7 junk");
    press("C-w BSpace C-a");
    type_line("goto ");
    wait_for("step 7 of");
    type(":goto 9 5");
    press_for("M-b M-b M-d Enter", "step 5 of");
    press_for(": x", ":x");
    press_for("C-c", "? help");
    quit_cleanly();
}

TEST(history_is_recalled_searched_and_kept) {
    open_latch();
    type_line(":goto 13");
    type_line(":input 5");
    type_line(":goto 2");
    press_for(": Up Up", ":input 5");
    cancel_prompt();
    press_for(": C-r 1 3", "reverse-i-search");
    press_for("Enter", "step 13 of");
    press_for(": C-r i n p", ":input 5");
    cancel_prompt();
    type_line(":goto 6");
    wait_for("step 6 of");
    quit_cleanly();
    start_latch("");
    press_for(": Up Enter", "step 6 of");
}

TEST(the_prompt_counts_utf8_in_columns) {
    open_latch();
    type(":é漢字x");
    wait_for(":é漢字x");
    wait_for_state("#{cursor_x},#{cursor_y},#{cursor_flag}", "7,23,1");
    press_for("Left BSpace", ":é漢x");
    wait_for_state("#{cursor_x}", "4");
}

TEST(a_typo_gets_a_suggestion) {
    open_latch();
    type_line(":contniue");
    wait_for("continue");
}

// `x` and `y` count from 1, as in a terminal's report. A click's two reports come together, as a tap's do.
static void use_mouse(int button, int x, int y) {
    type(phrase("\033[<%d;%d;%dM%s", button, x, y, button ? "" : phrase("\033[<0;%d;%dm", x, y).text).text);
}

static void use_mouse_on(const char *terminal) {
    enum { LEFT_BUTTON = 0, WHEEL_DOWN = 65 };
    start_latch(terminal);
    wait_for_state("#{mouse_any_flag} #{mouse_sgr_flag}", "1 1");
    use_mouse(WHEEL_DOWN, 40, 10);
    const char *screen = wait_for("step 1 of");
    REQUIRE_CONTAINS(screen, "Map");
    use_mouse(LEFT_BUTTON, (int)(strstr(screen, "Map") - screen) + 1, 1);
    wait_for(", . signal");
    type_line(":set mouse off");
    wait_for_state("#{mouse_any_flag}", "0");
    type_line(":set mouse on");
    quit_cleanly();
}

// ncurses reads the reports for one of these, and we do for the other.
TEST(the_mouse_clicks_scrolls_and_turns_off) {
    tmux_open();
    use_mouse_on("TERM=xterm-256color");
    use_mouse_on("TERM=screen");
}

TEST(a_resize_redraws_without_a_key) {
    open_latch();
    tmux("resize-window -x 40 -y 10");
    wait_for("too small: 40x10");
    tmux("resize-window -x 140 -y 40");
    wait_for("? help");
    press_for(":", "Tab completes");
    wait_for_state("#{cursor_y}", "39");
    tmux("resize-window -x 70 -y 22");
    wait_for_state("#{cursor_y}", "21");
    cancel_prompt();
    quit_cleanly();
}

TEST(ctrl_z_gives_the_terminal_back_until_fg) {
    open_latch();
    press_for("Right", "step 1 of");
    press("C-z");
    wait_until_restored();
    type_line("fg");
    wait_for("step 1 of");
    wait_for_state("#{alternate_on} #{mouse_any_flag} #{cursor_flag}", "1 1 0");
    press_for("Right", "step 2 of");
    quit_cleanly();
}

TEST(a_suspended_explorer_can_be_killed) {
    open_latch();
    press("C-z");
    wait_until_restored();
    signal_program(SIGTERM);
    type_line("bg; wait %1");
    wait_for_status(128 + SIGTERM);
    wait_until_restored();
}

TEST(ctrl_c_restores_the_terminal) {
    open_latch();
    press("C-c");
    wait_until_restored();
    wait_for_status(0);
}

TEST(fatal_signals_restore_the_terminal) {
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGABRT, SIGSEGV};
    tmux_open();
    for (size_t k = 0; k < COUNT_OF(signals); k++) {
        start_latch("");
        signal_program(signals[k]);
        wait_until_restored();
        wait_for_status(128 + signals[k]);
    }
}

TEST(an_explorer_whose_parent_is_killed_leaves) {
    tmux_open();
    type_line("sh -c \"echo \\$\\$ >~/parent; \\\"\\$RNNSCOPE_PROGRAM\\\" --sample latch; :\"; sleep 60");
    wait_for("? help");
    size_t parent = 0;
    char *number = string_copy(read_text(kept(string_format("%s/parent", getenv("HOME")))));
    REQUIRE(kept(number) && parse_size(string_trim(number), &parent) && kill((pid_t)parent, SIGKILL) == 0);
    wait_for_state("#{pane_current_command}", "sleep");
    press_for("x", "the terminal was lost");
}

TEST(no_color_and_an_ascii_locale_are_honoured) {
    open_latch();
    REQUIRE_CONTAINS(tmux("capture-pane -p -e"), "\033[38;5;");
    quit_cleanly();
    start_latch("NO_COLOR=1 LC_ALL=C");
    const char *screen = tmux("capture-pane -p -e");
    REQUIRE(!strstr(screen, "[38;") && !strstr(screen, "[48;"));
    for (; *screen; screen++)
        REQUIRE((unsigned char)*screen < 0x80);
    type("é");
    press_for("Right", "step 1 of");
    quit_cleanly();
}

TEST(true_colour_is_sent_with_semicolons) {
    tmux_open();
    const char *log = scratch_path("sent");
    if (!*tmux("run-shell 'infocmp xterm-direct >%s'; cat %s", log, log))
        skip();
    tmux("pipe-pane 'cat >%s'", log);
    start_latch("TERM=xterm-256color COLORTERM=truecolor");
    quit_cleanly();
    const char *sent = read_text(log);
    REQUIRE(strstr(sent, "[38;2;") && strstr(sent, "[48;2;") && !strstr(sent, "8:2:"));
}

TEST(a_terminal_that_cannot_draw_is_refused) {
    tmux_open();
    start_program("TERM=dumb", "--sample latch");
    wait_for("TERM=dumb cannot show the explorer");
    wait_until_restored();
    wait_for_status(2);
}

TEST(without_a_terminal_it_names_the_commands) {
    REQUIRE_REFUSAL(run_program("--sample latch"), 2, "render, predict, trace");
}

RUN_TESTS(IN_TMUX(keys_move_the_cursor), IN_TMUX(keys_that_terminfo_lacks_are_not_read_as_letters),
          IN_TMUX(space_plays_and_pauses), IN_TMUX(the_prompt_completes_and_edits),
          IN_TMUX(history_is_recalled_searched_and_kept), IN_TMUX(the_prompt_counts_utf8_in_columns),
          IN_TMUX(a_typo_gets_a_suggestion), IN_TMUX(the_mouse_clicks_scrolls_and_turns_off),
          IN_TMUX(a_resize_redraws_without_a_key), IN_TMUX(ctrl_z_gives_the_terminal_back_until_fg),
          IN_TMUX(a_suspended_explorer_can_be_killed), IN_TMUX(ctrl_c_restores_the_terminal),
          IN_TMUX(fatal_signals_restore_the_terminal), IN_TMUX(an_explorer_whose_parent_is_killed_leaves),
          IN_TMUX(no_color_and_an_ascii_locale_are_honoured), IN_TMUX(true_colour_is_sent_with_semicolons),
          IN_TMUX(a_terminal_that_cannot_draw_is_refused), CASE(without_a_terminal_it_names_the_commands))
