// The explorer's life, and what keys and clicks do to it.
#include "rnnscope/base/memory.h"
#include "ui/view.h"

#include <string.h>

enum { LARGEST_SCRIPT = 1 << 20 };

static bool check_theme(const char *value, Error *error) {
    Theme theme;
    return string_equal(value, "default") || theme_load(&theme, value, error);
}

const Setting ui_settings[] = {
    {"theme", SETTING_TEXT, "dark", "the colours: a theme's name, or a file", .personal = true, .check = check_theme},
    {"mouse", SETTING_CHOICE, "on", "off leaves the mouse to the terminal, for selecting text", "on|off",
     .personal = true},
    {"ascii", SETTING_CHOICE, "auto", "draw with ASCII alone; auto follows the locale", "auto|on|off",
     .personal = true},
    {"echo", SETTING_CHOICE, "off", "show each key and its command, for an audience", "on|off", .personal = true},
    {"map.zoom", SETTING_WHOLE, "0", "0 fits the whole input; each level doubles it", .most = 20},
    {"tint", SETTING_CHOICE, "unit", "colour the input by h, memory, saliency, effect, surprise or attention",
     "unit|memory|saliency|effect|surprise|attention|none"},
    {0},
};

Explorer *explorer_new(void) {
    Explorer *explorer = NEW(Explorer, 1);
    workspace_init(&explorer->workspace);

    explorer->screen = (Grid){80, 24, .theme = &explorer->theme};
    return explorer;
}

void explorer_free(Explorer *explorer) {
    if (!explorer)
        return;
    workspace_free(&explorer->workspace);

    for (size_t k = 0; view_at(k); k++) {
        if (explorer->view_states[k] && view_at(k)->free_state)
            view_at(k)->free_state(explorer->view_states[k]);
        free(explorer->view_states[k]);
    }

    free(explorer->theme_name);
    free(explorer->prompt.text);
    free(explorer->saliency.values);
    free(explorer->effects.values);
    strings_free(&explorer->prompt.choices);
    arguments_free(&explorer->keymap.changed);
    grid_free(&explorer->screen);
    free(explorer);
}

bool explorer_start(Explorer *explorer, const Arguments *arguments, Error *error) {
    Workspace *workspace = &explorer->workspace;
    arguments_set(&workspace->program.options, "threads", argument(arguments, "threads"));
    if (argument(arguments, "present") && !(settings_set(&workspace->state.settings, "theme", "projector", error) &&
                                            settings_set(&workspace->state.settings, "echo", "on", error)))
        return false;
    bool has_files = arguments->operands.count || argument(arguments, "sample");
    return (has_files ? workspace_open_files(workspace, arguments, error)
                      : settings_apply_arguments(&workspace->state.settings, arguments, error)) &&
           explorer_follow_theme(explorer, error);
}

char *script_read(const char *path, Error *error) {
    char *text = file_read_text(path, LARGEST_SCRIPT, error);
    if (!text || !string_starts(text, SCRIPT_MARK) || strtol(text + strlen(SCRIPT_MARK), NULL, 10) <= SCRIPT_VERSION)
        return text;
    free(text);
    FAIL(error, "%s: was recorded by a newer rnnscope; update this one to play it", path);
    return NULL;
}

char *explorer_script(const Arguments *arguments, Error *error) {
    const char *path = argument(arguments, "script");
    char *file = path ? script_read(path, error) : string_copy("");
    if (!file)
        return NULL;
    Strings typed = argument_list(arguments, "e");
    char *joined = strings_join(&typed, "\n"), *script = string_format("%s\n%s", file, joined);
    strings_free(&typed);
    free(joined);
    free(file);
    return script;
}

void explorer_echo(Explorer *explorer, const char *key, const char *command) {
    explorer->echo = key ? phrase("%s → %s", key, command ? command : "nothing") : phrase(":%s", command);
}

void explorer_enter(Explorer *explorer, const char *line) {
    if (!explorer->workspace.handling_key)
        explorer_echo(explorer, NULL, line);
    char *script = string_copy(line); // the command may change whatever holds the line
    string_replace(&explorer->workspace.message, NULL);
    workspace_run(&explorer->workspace, script);
    free(script);
}

void explorer_key(Explorer *explorer, const char *key) {
    char *command = explorer_key_command(explorer, key);
    explorer_echo(explorer, key, command);
    explorer->workspace.handling_key = true;
    if (command)
        explorer_enter(explorer, command);
    else
        workspace_say(&explorer->workspace, MESSAGE_INFO, "%s does nothing here. Press ? for the keys.", key);
    explorer->workspace.handling_key = false;
    free(command);
}

void explorer_click(Explorer *explorer, int x, int y) {
    const Glyph *glyph = explorer->screen.glyphs ? grid_at(&explorer->screen, x, y) : NULL;
    if (!glyph || !glyph->target.command)
        return;
    Target target = glyph->target;
    char *line = string_format("%s %s %s", target.command, target.first < 0 ? "" : phrase("%ld", target.first).text,
                               target.second < 0 ? "" : phrase("%ld", target.second).text);
    explorer_enter(explorer, line);
    free(line);
}

void explorer_update(Explorer *explorer) {
    Error error;
    if (!workspace_update(&explorer->workspace, &error))
        workspace_say(&explorer->workspace, MESSAGE_ERROR, "%s", error.message);
}

double explorer_interval(const Explorer *explorer) {
    return explorer->workspace.playing ? 1 / setting_number(&explorer->workspace.state.settings, "play.speed") : -1;
}

void explorer_tick(Explorer *explorer) {
    if (!explorer->workspace.playing)
        return;
    explorer->workspace.playing = workspace_advance(&explorer->workspace);
    explorer_update(explorer);
}

// Text has no colours, so it is drawn afresh in shades.
void explorer_picture(Explorer *explorer, int width, int height, bool as_svg, Text *text) {
    Grid grid = {.shaded = !as_svg};
    explorer_draw_into(explorer, &grid, width, height);
    (as_svg ? grid_to_svg : grid_to_text)(&grid, text);
    grid_free(&grid);
}

bool explorer_write_picture(Explorer *explorer, int width, int height, const char *path, Error *error) {
    Text text = {0};
    if (path_has_extension(path, ".csv"))
        current_view(explorer)->csv(explorer, &text);
    else
        explorer_picture(explorer, width, height, path_has_extension(path, ".svg"), &text);
    bool ok = file_write(path, text_string(&text), text.length, error);
    text_free(&text);
    return ok;
}
