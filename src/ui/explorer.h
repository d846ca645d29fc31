// The explorer without a terminal: keys and clicks go in, and a grid comes out.
#pragma once

#include "app/keys.h"
#include "features/lessons/state.h"
#include "ui/grid.h"

enum { LEAST_WIDTH = 60, LEAST_HEIGHT = 20 };

// The line being typed. The `prompt` command opens it with some text; the terminal edits it, and closes it.
typedef struct {
    bool open;
    char *text;
    size_t point;    // in bytes
    Strings choices; // completions to list above it
} Prompt;

typedef struct Explorer {
    Workspace workspace; // first, so that a command's workspace leads back here
    Theme theme;
    char *theme_name; // of the one loaded
    KeyChanges keymap;
    Prompt prompt;
    LessonState lesson_state;
    Phrase echo;      // the last key and its command, or the last line typed
    Grid screen;      // as last drawn
    bool few_colours; // the terminal has fewer than 256, or the user wants none
    bool ascii_locale;
    bool config_is_broken;
    int nesting; // of commands that run commands
    struct {
        float *values; // shaped like the input
        size_t input_serial;
    } saliency;
    void **view_states; // one for each view, which it makes when it first needs it
} Explorer;

// Adds the commands of this room and of the views to the table.
void explorer_register_commands(void);

Explorer *explorer_new(void);
void explorer_free(Explorer *explorer);
static inline Explorer *explorer_of(Workspace *workspace) {
    return (Explorer *)workspace;
}

// Reads the user's settings and keys. A missing file is no error.
bool explorer_read_config(Explorer *explorer, Error *error);
// Opens what the command line names, or else the start screen, and applies --set.
bool explorer_start(Explorer *explorer, const Arguments *arguments, Error *error);
// The commands of --script and then -e, for the caller to run and free.
char *explorer_script(const Arguments *arguments, Error *error);

// Loads the theme that the settings name, if it is not the one loaded.
bool explorer_follow_theme(Explorer *explorer, Error *error);
// Into explorer->screen.
void explorer_draw(Explorer *explorer, int width, int height);
// Into another grid, whose `shaded` and `ascii` the caller has set.
void explorer_draw_into(Explorer *explorer, Grid *grid, int width, int height);

// A character as UTF-8, or Space, Enter, Escape, Tab, BTab, BSpace, Delete, Up, Down, Left, Right, S-Up, S-Down,
// S-Left, S-Right, Home, End, PageUp, PageDown, F1 to F12, C-a to C-z, WheelUp or WheelDown.
void explorer_key(Explorer *explorer, const char *key);
// The command that a key would run now, or NULL.
const char *explorer_binding(const Explorer *explorer, const char *key);
void explorer_click(Explorer *explorer, int x, int y);
// Notes what was pressed, for the echo setting. `key` is NULL for a typed line or a click.
void explorer_echo(Explorer *explorer, const char *key, const char *command);
// Runs a line that was typed at the prompt.
void explorer_enter(Explorer *explorer, const char *line);

// Call after a byte arrives on workspace.wake.
void explorer_update(Explorer *explorer);
// Seconds until explorer_tick is due while something plays; negative when nothing does.
double explorer_interval(const Explorer *explorer);
void explorer_tick(Explorer *explorer);
