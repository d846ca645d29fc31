#include "tests/support/tmux.h"

#include "rnnscope/base/file.h"
#include "rnnscope/base/work.h"
#include "tests/support/program.h"

#include <poll.h>
#include <signal.h>

enum { PATIENCE_SECONDS = 60, POLL_MILLISECONDS = 5 };

static const char *original_modes;
static bool running;

// NULL when the command fails.
static const char *shell_output(const char *command) {
    FILE *stream = popen(command, "r"); // NOLINT(cert-env33-c): the tests write every command themselves
    REQUIRE(stream);
    Text output = {0};
    char bytes[4096];
    while (!feof(stream) && !ferror(stream))
        text_add_bytes(&output, bytes, fread(bytes, 1, sizeof bytes, stream));
    const char *text = kept(text_take(&output));
    return pclose(stream) == 0 ? text : NULL;
}

const char *tmux(const char *format, ...) {
    Text command = {0};
    text_add(&command, "tmux -u -f /dev/null -S \"$HOME/socket\" ");
    TEXT_ADD_FORMAT(&command, format);
    const char *line = kept(text_take(&command)), *output = shell_output(line);
    if (!output)
        test_fail(__FILE__, __LINE__, "failed: %s", line);
    return output;
}

static const char *wait_for_output(const char *command, const char *text, bool present) {
    for (double deadline = clock_seconds() + PATIENCE_SECONDS; clock_seconds() < deadline;) {
        const char *output = tmux("%s", command);
        if ((strstr(output, text) != NULL) == present)
            return output;
        poll(NULL, 0, POLL_MILLISECONDS);
    }
    test_fail(__FILE__, __LINE__, "\"%s\" never %s %s; the screen is:\n%s", text, present ? "came from" : "left",
              command, tmux("capture-pane -p"));
}

const char *wait_for(const char *text) {
    return wait_for_output("capture-pane -p -J", text, true);
}

const char *wait_until_gone(const char *text) {
    return wait_for_output("capture-pane -p -J", text, false);
}

void wait_for_state(const char *format, const char *value) {
    wait_for_output(kept(string_format("display -p '<%s>'", format)), phrase("<%s>", value).text, true);
}

static const char *line_modes(void) {
    return tmux("display -p '#{pane_tty}' | { read -r device && stty -g <\"$device\"; }");
}

// A home for each server, because one that is told to stop may hold its socket a little longer.
static void set_environment(void) {
    static int servers;
    static const char *const unwanted[] = {"TMUX", "ENV", "COLORTERM", "NO_COLOR", "INPUTRC"};
    const char *program = getenv("RNNSCOPE_PROGRAM");
    const char *home = scratch_path(phrase("%d", ++servers).text);
    scratch_text(phrase("%d/.inputrc", servers).text, "");
    setenv("RNNSCOPE_PROGRAM", kept(path_absolute(program ? program : "build/rnnscope")), true);
    setenv("HOME", home, true);
    setenv("XDG_CONFIG_HOME", kept(string_format("%s/config", home)), true);
    setenv("XDG_STATE_HOME", kept(string_format("%s/state", home)), true);
    setenv("LC_ALL", "C.UTF-8", true);
    setenv("SHELL", "/bin/sh", true);
    for (size_t k = 0; k < COUNT_OF(unwanted); k++)
        unsetenv(unwanted[k]);
}

void tmux_open(void) {
    if (!shell_output("command -v tmux"))
        skip();
    set_environment();
    tmux("set -g status off \\; new-session -d -x 80 -y 24 env PS1=ready: TERM=tmux-256color sh -i");
    running = true;
    wait_for("ready:");
    original_modes = line_modes();
}

int tmux_close(void **state) {
    (void)state;
    if (running)
        tmux("kill-server");
    running = false;
    return 0;
}

void press(const char *keys) {
    tmux("send-keys %s", keys);
}

void type(const char *text) {
    tmux("send-keys -l -- '%s'", text);
}

void type_line(const char *text) {
    tmux("send-keys -l -- '%s' \\; send-keys Enter", text);
}

void start_program(const char *variables, const char *arguments) {
    type_line(kept(string_format("ulimit -c 0; %s sh -c \"echo \\$\\$ >~/pid; exec \\\"\\$RNNSCOPE_PROGRAM\\\" %s\"",
                                 variables, arguments)));
}

void signal_program(int number) {
    size_t process = 0;
    char *text = (char *)read_text(kept(string_format("%s/pid", getenv("HOME"))));
    REQUIRE(*text && parse_size(string_trim(text), &process) && process > 1);
    REQUIRE(kill((pid_t)process, number) == 0);
}

void wait_for_status(int status) {
    static int asked;
    wait_for_state("#{pane_current_command}#{alternate_on}", "sh0");
    type_line(phrase("echo \"status %d is $?.\"", ++asked).text);
    wait_for(phrase("status %d is %d.", asked, status).text);
}

void wait_until_restored(void) {
    wait_for_state("#{alternate_on} #{cursor_flag} #{keypad_cursor_flag} #{mouse_any_flag} #{mouse_sgr_flag}",
                   "0 1 0 0 0");
    wait_for_state("#{pane_current_command}", "sh");
    assert_string_equal(line_modes(), original_modes);
}
