#include "tui/terminal.h"

#include "rnnscope/memory.h"

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

static SCREEN *screen;
static struct termios original_modes;
static char farewell[256]; // what puts the terminal back, made ahead because a signal handler cannot ask ncurses
static int wake_descriptor;
static bool using_mouse;
static struct sigaction earlier_actions[COUNT_OF(fatal_signals)];

static void on_fatal_signal(int number) {
    ssize_t ignored = write(STDOUT_FILENO, farewell, strlen(farewell));
    (void)ignored;
    tcsetattr(STDIN_FILENO, TCSANOW, &original_modes);
    raise(number); // the handler has been reset
}

static void on_resize(int number) {
    (void)number;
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

static ColourDepth start_colours(void) {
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
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(25);
    mouseinterval(0);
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
}

void terminal_use_mouse(bool wanted) {
    if (wanted != using_mouse)
        mousemask(wanted ? BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED : 0, NULL);
    using_mouse = wanted;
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

static bool read_mouse(Event *event) {
    MEVENT mouse;
    if (getmouse(&mouse) != OK)
        return false;
    *event = (Event){phrase("%s", mouse.bstate & BUTTON4_PRESSED   ? "WheelUp"
                                  : mouse.bstate & BUTTON5_PRESSED ? "WheelDown"
                                                                   : ""),
                     mouse.x, mouse.y};
    return *event->key.text || (mouse.bstate & BUTTON1_PRESSED);
}

static Phrase name_of(wint_t code, bool is_function) {
    static const struct {
        bool is_function;
        wint_t code;
        const char *name;
    } names[] = {
        {true, KEY_UP, "Up"},        {true, KEY_DOWN, "Down"},      {true, KEY_LEFT, "Left"},
        {true, KEY_RIGHT, "Right"},  {true, KEY_SR, "S-Up"},        {true, KEY_SF, "S-Down"},
        {true, KEY_SLEFT, "S-Left"}, {true, KEY_SRIGHT, "S-Right"}, {true, KEY_HOME, "Home"},
        {true, KEY_END, "End"},      {true, KEY_PPAGE, "PageUp"},   {true, KEY_NPAGE, "PageDown"},
        {true, KEY_DC, "Delete"},    {true, KEY_BTAB, "BTab"},      {true, KEY_BACKSPACE, "BSpace"},
        {true, KEY_ENTER, "Enter"},  {false, '\r', "Enter"},        {false, '\n', "Enter"},
        {false, '\t', "Tab"},        {false, 27, "Escape"},         {false, ' ', "Space"},
        {false, 127, "BSpace"},      {false, '\b', "BSpace"},
    };
    for (size_t k = 0; k < COUNT_OF(names); k++)
        if (names[k].is_function == is_function && names[k].code == code)
            return phrase("%s", names[k].name);
    if (is_function)
        return code >= KEY_F(1) && code <= KEY_F(12) ? phrase("F%u", code - KEY_F0) : (Phrase){{0}};
    Phrase name = code >= 1 && code <= 26 ? phrase("C-%c", 'a' + (int)code - 1) : (Phrase){{0}};
    if (code > ' ' && wcrtomb(name.text, (wchar_t)code, &(mbstate_t){0}) == (size_t)-1)
        return (Phrase){{0}};
    return name;
}

bool terminal_read(Event *event) {
    wint_t code;
    for (int kind; (kind = get_wch(&code)) != ERR;) {
        *event = (Event){name_of(code, kind == KEY_CODE_YES)};
        if (string_equal(event->key.text, "C-z"))
            kill(0, SIGTSTP); // ncurses gives the terminal back, and takes it again
        else if (string_equal(event->key.text, "C-l"))
            clearok(curscr, TRUE);
        else if (kind == KEY_CODE_YES && code == KEY_MOUSE ? read_mouse(event) : *event->key.text != '\0')
            return true;
    }
    return false;
}
