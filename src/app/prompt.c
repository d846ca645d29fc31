// Runs and completes what is typed at the prompt.
#include "app/job.h"
#include "app/paths.h"
#include "rnnscope/base/memory.h"

#include <string.h>
#include <sys/stat.h>

static bool dispatch(Workspace *workspace, const Command *command, const Call *call, Error *error) {
    if ((command->flags & NEEDS_MODEL) && !workspace->session)
        return FAIL(error, "%s needs a model; choose a sample, or: open MODEL DATA", command->name);
    if ((command->flags & NEEDS_DATA) && !(command->flags & ON_CURSOR) && !workspace->session->data)
        return FAIL(error, "%s needs data; give some with: open MODEL DATA", command->name);
    if (!command->act && !command->show)
        return job_start_command(workspace, command, call, error);
    if (!*command->operands && !command->run && call->words.count)
        return fail_operands(error, command->name);
    if (!(command->flags & KEEPS_PAGE))
        workspace_dismiss_page(workspace);
    return command->act ? command->act(workspace, call, error) : job_start_command(workspace, command, call, error);
}

bool workspace_execute(Workspace *workspace, const char *line, Error *error) {
    line += strspn(line, " \t:");
    size_t length = strcspn(line, " \t");
    Phrase name = phrase("%.*s", (int)length, line);
    const Command *command = command_find(name.text);
    if (!command)
        return fail_among(error, "command", name.text, command_names(true), "'help commands' lists them");
    const char *rest = line + length + strspn(line + length, " \t");
    Call call = {rest, split_words(rest)};
    State before = command->flags & UNDOABLE ? state_copy(&workspace->state) : (State){0};
    int deeper = !(command->flags & LEADS_ON);
    features_on_command(workspace, command, line, MOMENT_BEFORE);
    workspace->program.depth += deeper;
    bool ok = dispatch(workspace, command, &call, error);
    workspace->program.depth -= deeper;
    if (ok)
        features_on_command(workspace, command, line, MOMENT_AFTER);
    if (ok && (command->flags & UNDOABLE))
        workspace_record(workspace, before, line);
    else
        state_free(&before);
    workspace->warned = workspace->warned && (!ok || (command->flags & KEEPS_PAGE));
    strings_free(&call.words);
    features_refresh(workspace);
    return ok;
}

// Runs commands until one starts a job, whose followers are left in workspace->program.script.
static bool run_commands(Workspace *workspace, Strings commands, bool first, Error *error) {
    // Opening may have left something to do first.
    bool began_idle = !workspace->job, ok = !first || features_after_command(workspace, error);
    bool waiting = began_idle && workspace->job;
    for (size_t k = 0; ok && k < commands.count && !workspace->quitting; k++) {
        if (waiting) {
            strings_add(&workspace->program.script, "%s", commands.items[k]);
            continue;
        }
        bool idle = !workspace->job && !workspace->script_waits;
        ok = workspace_execute(workspace, commands.items[k], error) && features_after_command(workspace, error);
        waiting = idle && (workspace->job || workspace->script_waits);
    }
    strings_free(&commands);
    return ok;
}

void workspace_run(Workspace *workspace, const char *script) {
    Error error;
    if (!run_commands(workspace, script_commands(script), !workspace->handling_key, &error))
        workspace_say(workspace, MESSAGE_ERROR, "%s", error.message);
}

static bool carry_on(Workspace *workspace, bool wait, Error *error) {
    bool ok = job_collect(workspace, wait, error);
    workspace->handling_key = !wait;
    ok = ok && features_after_command(workspace, error);
    workspace->handling_key = false;
    if (workspace->job || (workspace->script_waits && workspace->background && !wait))
        return ok;
    workspace->script_waits = false;
    Strings rest = workspace->program.script;
    workspace->program.script = (Strings){0};
    if (ok)
        return run_commands(workspace, rest, false, error);
    strings_free(&rest);
    return false;
}

bool workspace_update(Workspace *workspace, Error *error) {
    return carry_on(workspace, false, error);
}

bool workspace_run_to_end(Workspace *workspace, const char *script, Error *error) {
    bool ok = run_commands(workspace, script_commands(script), true, error);
    while (ok && (workspace->job || workspace->script_waits))
        ok = carry_on(workspace, true, error);
    do {
        job_finish_for_view(workspace);
        job_finish_background(workspace);
    } while (workspace->for_view || workspace->background);
    while (ok && workspace->playing)
        workspace->playing = workspace_advance(workspace);
    return ok && features_after_command(workspace, error);
}

static void add_paths(const char *partial, Strings *choices) {
    char *folder = path_beside(partial, ".");
    Strings names = {0};
    folder_names(folder, "", &names);
    for (size_t k = 0; k < names.count; k++) {
        char *path = path_beside(partial, names.items[k]);
        struct stat status;
        strings_add(choices, "%s%s", path, stat(path, &status) == 0 && S_ISDIR(status.st_mode) ? "/" : "");
        free(path);
    }
    strings_free(&names);
    free(folder);
}

static void add_operands(const Workspace *workspace, const Command *command, const Strings *typed, const char *partial,
                         Strings *choices) {
    const char *last = typed->count ? typed->items[typed->count - 1] : "";
    const Option *tables[] = {command->run ? prompt_options : NULL, command->options};
    for (size_t t = 0; t < COUNT_OF(tables); t++) {
        const Option *pending = string_starts(last, "--") ? option_find(tables[t], last + 2) : NULL;
        if (pending && pending->type == OPTION_CHOICE)
            *choices = strings_split(pending->argument, '|');
        else if (pending && (pending->type == OPTION_FILE || pending->type == OPTION_SOURCE))
            add_paths(partial, choices);
        if (pending && pending->type != OPTION_FLAG)
            return;
    }
    for (size_t t = 0; t < COUNT_OF(tables); t++)
        for (const Option *option = tables[t]; option && option->name; option++)
            strings_add(choices, "--%s", option->name);
    Strings own = command->first_words && !typed->count ? command->first_words() : (Strings){0};
    if (command->complete && (workspace->session || !(command->flags & NEEDS_MODEL)))
        command->complete(workspace, typed, &own);
    strings_add_all(choices, &own);
    strings_free(&own);
    if (strstr(command->operands, "FILE"))
        add_paths(partial, choices);
}

const char *word_being_typed(const char *line) {
    const char *word = line + strlen(line);
    while (word > line && !strchr(" (;", word[-1]))
        word--;
    return word;
}

Strings workspace_complete(const Workspace *workspace, const char *line) {
    const char *semicolon = strrchr(line, ';');
    line = semicolon ? semicolon + 1 : line;
    const char *partial = word_being_typed(line);
    char *before = string_format("%.*s", (int)(partial - line), line);
    Strings typed = split_words(before), choices = {0};
    const Command *command = typed.count ? command_find(typed.items[0]) : NULL;
    if (!typed.count) {
        choices = command_names(true);
    } else if (command) {
        strings_remove(&typed, 0);
        add_operands(workspace, command, &typed, partial, &choices);
    }
    for (size_t k = choices.count; k-- > 0;)
        if (!string_starts(choices.items[k], partial))
            strings_remove(&choices, k);
    strings_sort(&choices);
    strings_free(&typed);
    free(before);
    return choices;
}
