#include "tui/terminal.h"

#include "rnnscope/base/mapping.h"
#include "rnnscope/base/memory.h"
#include "tui/keyboard.h"

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

static SCREEN *screen;
static struct termios original_modes;
static char farewell[256]; // what puts the terminal back, made ahead because a signal handler cannot ask ncurses
static int wake_descriptor;
static bool using_mouse;
static struct sigaction earlier_actions[COUNT_OF(fatal_signals)];

static void on_fatal_signal(int number) {
    // After Ctrl-Z the terminal is the shell's, and touching it would stop us again rather than let us die.
    pid_t owner = tcgetpgrp(STDIN_FILENO);
    if (owner < 0 || owner == getpgrp()) {
        ssize_t ignored = write(STDOUT_FILENO, farewell, strlen(farewell));
        (void)ignored;
        tcsetattr(STDIN_FILENO, TCSANOW, &original_modes);
    }
    raise(number); // the handler has been reset
}

static void on_resize(UNUSED int number) {
    int saved = errno;
    ssize_t ignored = write(wake_descriptor, "r", 1);
    (void)ignored;
    errno = saved;
}

static void prepare_farewell(void) {
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    Text text = {0};
    text_add(&text, "\033[?1000l\033[?1006l");
    for (size_t k = 0; k < COUNT_OF(capabilities); k++) {
        const char *sequence = tigetstr(capabilities[k]);
        if (sequence)
            text_add(&text, "%.*s", (int)strcspn(sequence, "$"), sequence); // without any padding
    }
    snprintf(farewell, sizeof farewell, "%s", text_string(&text));
    text_free(&text);
}

// ncurses gives true colour only through an entry such as xterm-direct.
static SCREEN *open_direct(const char *type) {
    const char *colours = getenv("COLORTERM");
    if (!string_equal(colours, "truecolor") && !string_equal(colours, "24bit"))
        return NULL;
    return newterm(phrase("%.*s-direct", (int)strcspn(type, "-"), type).text, stdout, stdin);
}

// Direct entries write 38:2::R:G:B, which some terminals misread; 38;2;R;G;B is understood by all. ncurses has no call
// that replaces a capability, but this one only gets shorter.
static void use_semicolons(const char *capability) {
    char *to = tigetstr(capability);
    if (!to || !strstr(to, "8:2:"))
        return;
    for (const char *from = to; *from; from++)
        if (*from != ':')
            *to++ = *from;
        else if (from[1] != ':')
            *to++ = ';';
    *to = '\0';
}

static ColourDepth start_colours(void) {
    use_semicolons("setaf");
    use_semicolons("setab");
    const char *refused = getenv("NO_COLOR");
    if ((refused && *refused) || !has_colors() || start_color() == ERR)
        return DEPTH_NONE;
    use_default_colors();
    return COLORS >= 1 << 24 ? DEPTH_TRUE : COLORS >= 256 && COLOR_PAIRS >= 4096 ? DEPTH_INDEXED : DEPTH_BASIC;
}

bool terminal_open(int wake, ColourDepth *depth, Error *error) {
    const char *type = getenv("TERM");
    tcgetattr(STDIN_FILENO, &original_modes);
    // Before ncurses starts, so that it does not add handlers of its own.
    wake_descriptor = wake;
    sigaction(SIGWINCH, &(struct sigaction){.sa_handler = on_resize, .sa_flags = SA_RESTART}, NULL);
    for (size_t k = 0; k < COUNT_OF(fatal_signals); k++)
        sigaction(fatal_signals[k], &(struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = (int)SA_RESETHAND},
                  &earlier_actions[k]);
    mappings_catch_faults();
    unsetenv("LINES"); // or ncurses would hold to them through a resize
    unsetenv("COLUMNS");
    screen = type ? open_direct(type) : NULL;
    screen = screen || !type ? screen : newterm(type, stdout, stdin);
    if (!screen || !tigetstr("cup")) {
        terminal_close();
        return FAIL_USAGE(
            error, "TERM=%s cannot show the explorer; try TERM=xterm-256color, or use render, predict, trace or info",
            type ? type : "");
    }
    prepare_farewell();
    raw();
    noecho();
    nonl();
    keyboard_open();
    *depth = start_colours();
    return true;
}

void terminal_close(void) {
    if (screen) {
        terminal_use_mouse(false);
        endwin();
        delscreen(screen);
    }
    screen = NULL;
    signal(SIGWINCH, SIG_DFL);
    for (size_t k = 0; k < COUNT_OF(fatal_signals); k++)
        sigaction(fatal_signals[k], &earlier_actions[k], NULL);
    mappings_catch_faults();
}

void terminal_use_mouse(bool wanted) {
    if (wanted == using_mouse)
        return;
    using_mouse = wanted;
    mousemask(wanted ? BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0, NULL);
    // Entries such as screen ask only for the old reports, which end at column 223.
    if (string_equal(tigetstr("kmous"), "\033[M")) {
        fputs(wanted ? "\033[?1006h" : "\033[?1006l", stdout);
        fflush(stdout);
    }
}

void terminal_suspend(void) {
    bool had_mouse = using_mouse;
    terminal_use_mouse(false);
    kill(0, SIGTSTP); // ncurses gives the terminal back, and takes it again
    terminal_use_mouse(had_mouse);
}

void terminal_size(int *width, int *height) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, TRUE);
    }
    *width = COLS;
    *height = LINES;
}
