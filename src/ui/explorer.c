// The explorer's life, and what keys and clicks do to it.
#include "app/job.h"
#include "features/lessons/lessons.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { LARGEST_SCRIPT = 1 << 20 };

static bool check_setting(Workspace *workspace, const char *name, const char *value, Error *error) {
    (void)workspace;
    Theme theme;
    return !string_equal(name, "theme") || string_equal(value, "default") || theme_load(&theme, value, error);
}

Explorer *explorer_new(void) {
    explorer_register_commands();
    Explorer *explorer = NEW(Explorer, 1);
    workspace_init(&explorer->workspace);
    explorer->workspace.check_setting = check_setting;
    explorer->workspace.after_command = follow_lesson;
    explorer->screen = (Grid){80, 24, .theme = &explorer->theme};
    return explorer;
}

void explorer_free(Explorer *explorer) {
    if (!explorer)
        return;
    workspace_free(&explorer->workspace);
    lesson_state_close(&explorer->lesson_state);
    for (size_t k = 0; explorer->view_states && view_at(k); k++) {
        if (explorer->view_states[k] && view_at(k)->free_state)
            view_at(k)->free_state(explorer->view_states[k]);
        free(explorer->view_states[k]);
    }
    free(explorer->view_states);
    free(explorer->theme_name);
    free(explorer->prompt.text);
    free(explorer->saliency.values);
    strings_free(&explorer->prompt.choices);
    arguments_free(&explorer->keymap.changed);
    grid_free(&explorer->screen);
    free(explorer);
}

bool explorer_follow_theme(Explorer *explorer, Error *error) {
    const char *wanted = setting(&explorer->workspace.state.settings, "theme");
    if (string_equal(explorer->theme_name, wanted))
        return true;
    string_replace(&explorer->theme_name, wanted); // so that a broken one is reported once
    return theme_load(&explorer->theme, wanted, error);
}

bool explorer_start(Explorer *explorer, const Arguments *arguments, Error *error) {
    Workspace *workspace = &explorer->workspace;
    arguments_set(&workspace->options, "threads", argument(arguments, "threads"));
    if (argument(arguments, "present") && !(settings_set(&workspace->state.settings, "theme", "projector", error) &&
                                            settings_set(&workspace->state.settings, "echo", "on", error)))
        return false;
    bool has_files = arguments->operands.count || argument(arguments, "sample");
    return (has_files ? workspace_open_files(workspace, arguments, error)
                      : settings_apply_arguments(&workspace->state.settings, arguments, error)) &&
           explorer_follow_theme(explorer, error);
}

char *explorer_script(const Arguments *arguments, Error *error) {
    const char *path = argument(arguments, "script");
    char *file = path ? file_read_text(path, LARGEST_SCRIPT, error) : string_copy("");
    if (!file)
        return NULL;
    Strings typed = argument_list(arguments, "e");
    char *joined = strings_join(&typed, "\n"), *script = string_format("%s\n%s", file, joined);
    strings_free(&typed);
    free(joined);
    free(file);
    return script;
}

Page *active_list(Explorer *explorer) {
    const View *view = current_view(explorer);
    return explorer->workspace.page.title ? &explorer->workspace.page : view->list ? view->list(explorer) : NULL;
}

const Binding *active_bindings(const Explorer *explorer) {
    const View *view = current_view(explorer);
    return explorer->workspace.page.title ? page_bindings : view->keys_now ? view->keys_now(explorer) : view->keys;
}

const char *explorer_binding(const Explorer *explorer, const char *key) {
    const char *view = explorer->workspace.page.title ? "page" : current_view(explorer)->name;
    return keymap_lookup(&explorer->keymap, view, active_bindings(explorer), key);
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
    const char *command = explorer_binding(explorer, key);
    explorer_echo(explorer, key, command);
    explorer->workspace.handling_key = true;
    if (command)
        explorer_enter(explorer, command);
    else
        workspace_say(&explorer->workspace, MESSAGE_INFO, "%s does nothing here. Press ? for the keys.", key);
    explorer->workspace.handling_key = false;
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
