#include "tui/loop.h"

#include "app/job.h"
#include "features/screen/screen.h"
#include "rnnscope/base/memory.h"
#include "tui/keyboard.h"
#include "tui/line_editor.h"
#include "tui/paint.h"

#include <errno.h>
#include <fcntl.h>
#include <langinfo.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

// Every key that is waiting is taken before the next redraw, so that holding one down never builds a backlog.
static void take_events(Explorer *explorer) {
    Event event;
    while (!explorer->workspace.quitting && keyboard_read(&event)) {
        if (line_editor_key(event.key.text))
            continue;
        if (*event.key.text)
            explorer_key(explorer, event.key.text);
        else
            explorer_click(explorer, event.x, event.y);
    }
}

// Whether there is something new to say about the files.
static bool files_changed(Workspace *workspace) {
    const char *before = workspace->watch.changed;
    Error shown_by_the_view;
    return !workspace_check_files(workspace, &shown_by_the_view) || workspace->watch.changed != before;
}

// False when the terminal is gone.
static bool wait_for_news(Workspace *workspace, int wake, double seconds) {
    enum { MILLISECONDS_BETWEEN_LOOKS = 500 };
    struct pollfd sources[] = {{STDIN_FILENO, POLLIN}, {wake, POLLIN}};
    int wait = seconds < 0 ? MILLISECONDS_BETWEEN_LOOKS : (int)ceil(1000 * seconds);
    for (bool waiting = true; waiting;) {
        bool quiet = poll(sources, COUNT_OF(sources), wait) == 0;
        waiting = !files_changed(workspace) && quiet && seconds < 0;
    }
    char bytes[256];
    while (read(wake, bytes, sizeof bytes) > 0)
        continue;
    // When our parent is killed the shell takes the terminal back. Its input then wakes us, and cannot be read.
    bool orphaned = (sources[0].revents & POLLIN) && tcdrain(STDIN_FILENO) != 0 && errno == EIO;
    return !orphaned && !(sources[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

// False when the terminal is gone.
static bool run_loop(Explorer *explorer, ColourDepth depth, int wake) {
    double due = -1; // of the next step while playing
    while (!explorer->workspace.quitting) {
        int width, height;
        terminal_size(&width, &height);
        terminal_use_mouse(setting_is(&explorer->workspace.state.settings, "mouse", "on"));
        explorer_draw(explorer, width, height);
        if (files_changed(&explorer->workspace)) // drawing reads them too
            continue;
        paint(&explorer->screen, depth);
        double interval = explorer_interval(explorer), now = clock_seconds();
        due = interval < 0 ? -1 : due < 0 ? now + interval : due;
        if (!wait_for_news(&explorer->workspace, wake, due < 0 ? -1 : MAX(due - now, 0)))
            return false;
        take_events(explorer);
        explorer_update(explorer);
        if (due >= 0 && clock_seconds() >= due) {
            explorer_tick(explorer);
            due = MAX(due + interval, clock_seconds());
        }
    }
    return true;
}

static bool explore(Explorer *explorer, const char *script, Error *error) {
    int wake[2];
    if (pipe(wake) != 0)
        return FAIL(error, "cannot make a pipe: %s", strerror(errno));
    for (int end = 0; end < 2; end++) {
        fcntl(wake[end], F_SETFL, O_NONBLOCK);
        fcntl(wake[end], F_SETFD, FD_CLOEXEC);
    }
    ColourDepth depth = DEPTH_NONE;
    line_editor_open(explorer);
    bool ok = terminal_open(wake[1], &depth, error);
    if (ok) {
        explorer->few_colours = depth < DEPTH_INDEXED;
        explorer->ascii_locale = !string_equal(nl_langinfo(CODESET), "UTF-8");
        workspace_set_wake(&explorer->workspace, wake[1]);
        terminal_size(&explorer->screen.width, &explorer->screen.height);
        workspace_run(&explorer->workspace, script);
        ok = run_loop(explorer, depth, wake[0]) || FAIL(error, "the terminal was lost");
        terminal_close();
        job_discard(&explorer->workspace);
    }
    line_editor_close();
    close(wake[0]);
    close(wake[1]);
    return ok;
}

bool tui_run(const Arguments *arguments, Error *error) {
    if (argument(arguments, "json") || argument(arguments, "out"))
        return FAIL_USAGE(error, "--json and --out go with a command, such as render, predict, trace or info");
    bool has_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    Explorer *explorer = explorer_new();
    explorer->workspace.program.keeps_history = has_terminal;
    Error config_error;
    bool configured = explorer_read_config(explorer, &config_error);
    // The files first, so that a bad one is reported even without a terminal.
    char *script = explorer_script(arguments, error);
    bool ok = script && explorer_start(explorer, arguments, error);
    if (ok && !configured)
        workspace_say(&explorer->workspace, MESSAGE_ERROR, "%s", config_error.message);
    if (ok && strings_find(&arguments->operands, "-") != NOT_FOUND)
        ok = FAIL_USAGE(error, "the explorer reads its keys from standard input, so DATA cannot be -; give a file");
    if (ok && !has_terminal)
        ok = FAIL_USAGE(
            error, "the explorer needs a terminal; without one, use rnnscope render, predict, trace, find or info");
    ok = ok && explore(explorer, script, error);
    ok = features_before_exit(&explorer->workspace, error) && ok;
    free(script);
    explorer_free(explorer);
    return ok;
}
