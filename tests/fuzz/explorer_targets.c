// Targets that drive the explorer. Jobs are cancelled as soon as they start, and no path leaves the scratch folder.
#include "app/job.h"
#include "features/lessons/state.h"
#include "tests/fuzz/targets.h"
#include "tests/support/support.h"
#include "ui/explorer.h"

enum { MOST_COMMANDS = 12, MOST_SCENES = 3 };

// `operand` is a setup file, or NULL for the start screen.
static bool start(Explorer *explorer, const char *operand) {
    Arguments arguments = {0};
    Error error;
    arguments_set(&arguments, "threads", "1");
    if (operand)
        strings_add(&arguments.operands, "%s", operand);
    bool ok = explorer_start(explorer, &arguments, &error);
    arguments_free(&arguments);
    return ok;
}

static void finish(Explorer *explorer) {
    explorer_draw(explorer, 80, 24);
    explorer_free(explorer);
}

static bool may_lead_outside(const char *text) {
    return strchr(text, '/') || strstr(text, "..");
}

bool fuzz_setup(Blob *input, const char *path) {
    Error error;
    Setup setup;
    if (!setup_read(&setup, path, &error))
        return false;
    setup_free(&setup);
    char *text = fuzz_text(input);
    bool confined = !may_lead_outside(text) && !strstr(text, "\\u"); // an escape could spell a slash
    free(text);
    if (!confined)
        return true;
    Explorer *explorer = explorer_new();
    bool ok = start(explorer, path);
    if (ok)
        explorer_draw(explorer, 80, 24);
    explorer_free(explorer);
    return ok;
}

bool fuzz_theme(Blob *input, const char *path) {
    (void)input;
    Theme theme;
    Error error;
    if (!theme_load(&theme, path, &error))
        return false;
    for (RampKind ramp = 0; ramp < RAMPS; ramp++)
        REQUIRE(colour_contrast(theme_text_on(&theme, theme_ramp(&theme, ramp, 1)), theme_ramp(&theme, ramp, 1)) >= 1);
    return true;
}

// A lesson's own limits keep it inside its folder.
bool fuzz_lesson(Blob *input, const char *path) {
    (void)input;
    Error error;
    Lesson lesson;
    if (!lesson_read(&lesson, path, &error))
        return false;
    size_t scenes = MIN(lesson.scenes, MOST_SCENES);
    lesson_free(&lesson);
    Explorer *explorer = explorer_new();
    REQUIRE(start(explorer, NULL));
    lesson_state_open(lesson_of(&explorer->workspace), &explorer->workspace, path, &error);
    for (size_t scene = 1; lesson_of(&explorer->workspace)->session && scene <= scenes; scene++) {
        job_discard(&explorer->workspace);
        lesson_state_go(lesson_of(&explorer->workspace), &explorer->workspace, scene, true, &error);
    }
    finish(explorer);
    return true;
}

// Only the commands that take an expression, and no path, may have a slash.
static bool is_confined(const char *command) {
    return !may_lead_outside(command) ||
           ((string_starts(command, "print ") || string_starts(command, "break when ")) && !strchr(command, ';'));
}

bool fuzz_prompt(Blob *input, const char *path) {
    (void)path;
    Explorer *explorer = explorer_new();
    Workspace *workspace = &explorer->workspace;
    REQUIRE(start(explorer, STOCK "setup.json"));
    char *script = fuzz_text(input);
    Strings commands = script_commands(script);
    bool ok = true;
    for (size_t k = 0; k < MIN(commands.count, MOST_COMMANDS); k++) {
        while (workspace->background) // or the result would depend on how far the coverage coverage has come
            job_finish_background(workspace);
        if (!is_confined(commands.items[k]))
            continue;
        Strings choices = workspace_complete(workspace, commands.items[k]);
        strings_free(&choices);
        Error error;
        ok = workspace_execute(workspace, commands.items[k], &error) && ok;
        job_cancel(workspace);
        job_collect(workspace, true, &error);
    }
    strings_free(&commands);
    free(script);
    finish(explorer);
    return ok;
}
