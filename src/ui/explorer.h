// The explorer without a terminal: keys and clicks go in, and a grid comes out.
#pragma once

#include "app/keys.h"
#include "app/workspace.h"
#include "ui/grid.h"

enum { LEAST_WIDTH = 60, LEAST_HEIGHT = 20 };

// The line being typed. The `prompt` command opens it with some text; the terminal edits it, and closes it.
typedef struct {
    bool open;
    char *text;
    size_t point;    // in bytes
    Strings choices; // completions to list above it
} Prompt;

// Numbers to tint one input by.
typedef struct {
    float *values;
    size_t input_serial;
} InputValues;

typedef struct Explorer {
    Workspace workspace; // first, so that a command's workspace leads back here
    Theme theme;
    char *theme_name; // of the one loaded
    KeyChanges keymap;
    Prompt prompt;

    Phrase echo;      // the last key and its command, or the last line typed
    Grid screen;      // as last drawn
    bool few_colours; // the terminal has fewer than 256, or the user wants none
    bool ascii_locale;
    bool config_is_broken;
    int nesting;                      // of commands that run commands
    InputValues saliency;             // shaped like the input
    InputValues effects;              // one for each step, from whichever command last measured some
    void *view_states[MOST_FEATURES]; // one for each view, which it makes when it first needs it
} Explorer;

// Of the screen: the theme, the mouse, the tint and the like.
extern const Setting ui_settings[];

Explorer *explorer_new(void);
void explorer_free(Explorer *explorer);
static inline Explorer *explorer_of(Workspace *workspace) {
    return (Explorer *)workspace;
}

// Opens what the command line names, or else the start screen, and applies --set.
bool explorer_start(Explorer *explorer, const Arguments *arguments, Error *error);
// The first line of a recorded script, before its version. One written by hand needs none.
#define SCRIPT_MARK "# rnnscope-script: "
enum { SCRIPT_VERSION = 1 };
// The caller frees it.
char *script_read(const char *path, Error *error);
// The commands of --script and then -e, for the caller to run and free.
char *explorer_script(const Arguments *arguments, Error *error);

// Loads the theme that the settings name, if it is not the one loaded.
bool explorer_follow_theme(Explorer *explorer, Error *error);
// Into explorer->screen.
void explorer_draw(Explorer *explorer, int width, int height);
// Into another grid, whose `shaded` and `ascii` the caller has set.
void explorer_draw_into(Explorer *explorer, Grid *grid, int width, int height);

// The screen as SVG, or as text.
void explorer_picture(Explorer *explorer, int width, int height, bool as_svg, Text *text);
// As the extension says: .svg, .txt, or the view's numbers as .csv.
bool explorer_write_picture(Explorer *explorer, int width, int height, const char *path, Error *error);

// A character as UTF-8, or Space, Enter, Escape, Tab, BTab, BSpace, Delete, Up, Down, Left, Right, S-Up, S-Down,
// S-Left, S-Right, Home, End, PageUp, PageDown, F1 to F12, C-a to C-z, WheelUp or WheelDown.
void explorer_key(Explorer *explorer, const char *key);
// The command that a key is bound to now, or NULL.
const char *explorer_binding(const Explorer *explorer, const char *key);
// That, or what typing the key into the palette does. The caller frees it.
char *explorer_key_command(const Explorer *explorer, const char *key);
void explorer_click(Explorer *explorer, int x, int y);
// Notes what was pressed, for the echo setting. `key` is NULL for a typed line or a click.
void explorer_echo(Explorer *explorer, const char *key, const char *command);
// Runs a line that was typed at the prompt.
void explorer_enter(Explorer *explorer, const char *line);

// Call after a byte arrives on workspace.program.wake.
void explorer_update(Explorer *explorer);
// Seconds until explorer_tick is due while something plays; negative when nothing does.
double explorer_interval(const Explorer *explorer);
void explorer_tick(Explorer *explorer);
