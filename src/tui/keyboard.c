#include "tui/keyboard.h"

#include "rnnscope/base/memory.h"
#include "tui/terminal.h"

#include <curses.h>
#include <string.h>
#include <wchar.h>

// The prompt's keys for words, far above the codes that ncurses gives out.
enum { ESCAPE = 27, META_B = 0x4000, META_F, META_D, META_BACKSPACE };

// Terminals send these whatever TERM says, and entries such as screen and vt100 leave them out.
static void define_common_keys(void) {
    static const struct {
        const char *sequence;
        int code;
    } keys[] = {
        {"\033[A", KEY_UP},     {"\033[B", KEY_DOWN},         {"\033[C", KEY_RIGHT},     {"\033[D", KEY_LEFT},
        {"\033OA", KEY_UP},     {"\033OB", KEY_DOWN},         {"\033OC", KEY_RIGHT},     {"\033OD", KEY_LEFT},
        {"\033[1;2A", KEY_SR},  {"\033[1;2B", KEY_SF},        {"\033[1;2C", KEY_SRIGHT}, {"\033[1;2D", KEY_SLEFT},
        {"\033[H", KEY_HOME},   {"\033OH", KEY_HOME},         {"\033[1~", KEY_HOME},     {"\033[F", KEY_END},
        {"\033OF", KEY_END},    {"\033[4~", KEY_END},         {"\033[3~", KEY_DC},       {"\033[5~", KEY_PPAGE},
        {"\033[6~", KEY_NPAGE}, {"\033[Z", KEY_BTAB},         {"\033b", META_B},         {"\033f", META_F},
        {"\033d", META_D},      {"\033\177", META_BACKSPACE},
    };
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        if (key_defined(keys[k].sequence) == 0)
            define_key(keys[k].sequence, keys[k].code);
}

void keyboard_open(void) {
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(25);
    mouseinterval(0);
    define_common_keys();
}

// An SGR mouse report, such as "<0;12;3M": the button, the column and the row. Anything else gives no event.
static bool read_report(const char *sequence, Event *event) {
    enum { LEFT_BUTTON = 0, WHEEL_UP = 64, WHEEL_DOWN = 65 };
    if (sequence[0] != '<' || !string_ends(sequence, "M"))
        return false;
    Strings fields = strings_split(phrase("%.*s", (int)strlen(sequence) - 2, sequence + 1).text, ';');
    size_t button = 0, x = 0, y = 0;
    bool ok = fields.count == 3 && parse_size(fields.items[0], &button) && parse_size(fields.items[1], &x) &&
              parse_size(fields.items[2], &y) && x <= (size_t)COLS && y <= (size_t)LINES;
    strings_free(&fields);
    if (ok)
        *event = (Event){phrase("%s", button == WHEEL_UP     ? "WheelUp"
                                      : button == WHEEL_DOWN ? "WheelDown"
                                                             : ""),
                         (int)x - 1, (int)y - 1};
    return ok && (*event->key.text || button == LEFT_BUTTON);
}

// After an escape byte: the key itself, or a sequence that ncurses does not know, whose bytes must not pass for keys.
static bool read_escape(Event *event) {
    int opener = getch(), next = opener == '[' || opener == 'O' ? getch() : ERR;
    if (next == ERR) {
        if (opener != ERR)
            ungetch(opener);
        return true;
    }
    Phrase sequence = phrase("%c", next);
    while (next >= ' ' && next < '@' && (next = getch()) != ERR)
        sequence = phrase("%s%c", sequence.text, next);
    return read_report(sequence.text, event);
}

// Reports that arrive together count as one key, newest first, so a quick click's press lies behind its release.
static bool read_mouse(Event *event) {
    bool found = false;
    for (MEVENT mouse; getmouse(&mouse) == OK;) {
        if (found || !(mouse.bstate & (BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED)))
            continue;
        *event = (Event){phrase("%s", mouse.bstate & BUTTON4_PRESSED   ? "WheelUp"
                                      : mouse.bstate & BUTTON5_PRESSED ? "WheelDown"
                                                                       : ""),
                         mouse.x, mouse.y};
        found = true;
    }
    return found;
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
        {false, '\t', "Tab"},        {false, ESCAPE, "Escape"},     {false, ' ', "Space"},
        {false, 127, "BSpace"},      {false, '\b', "BSpace"},       {true, META_B, "M-b"},
        {true, META_F, "M-f"},       {true, META_D, "M-d"},         {true, META_BACKSPACE, "M-BSpace"},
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

// False when the code gives the explorer nothing to do.
static bool interpret(wint_t code, bool is_function, Event *event) {
    *event = (Event){name_of(code, is_function)};
    if (is_function && code == KEY_MOUSE)
        return read_mouse(event);
    if (!is_function && code == ESCAPE)
        return read_escape(event);
    if (string_equal(event->key.text, "C-z"))
        terminal_suspend();
    else if (string_equal(event->key.text, "C-l"))
        clearok(curscr, TRUE);
    else
        return *event->key.text != '\0';
    return false;
}

bool keyboard_read(Event *event) {
    wint_t code;
    for (int kind; (kind = get_wch(&code)) != ERR;)
        if (interpret(code, kind == KEY_CODE_YES, event))
            return true;
    return false;
}
