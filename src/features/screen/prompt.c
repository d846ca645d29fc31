// Commands about the screen itself.
#include "app/job.h"
#include "features/screen/screen.h"
#include "rnnscope/base/memory.h"

#include <limits.h>
#include <string.h>

static bool act_view(Workspace *workspace, const Call *call, Error *error) {
    const View *view = call->words.count == 1 ? view_find(call->words.items[0], error) : NULL;
    if (!view)
        return call->words.count != 1 && fail_operands(error, "view");
    if (!view->needs_no_model && !workspace->session)
        return FAIL(error, "the %s view needs a model; choose a sample, or: open MODEL DATA", view->title);
    workspace_set_view(workspace, view->name);
    return true;
}

static bool act_theme(Workspace *workspace, const Call *call, Error *error) {
    if (call->words.count > 1)
        return fail_operands(error, "theme");
    if (call->words.count)
        return setting_named("theme")->check(call->words.items[0], error) &&
               settings_set(&workspace->state.settings, "theme", call->words.items[0], error);
    Strings names = theme_names();
    Report report = report_new();
    for (size_t k = 0; k < names.count; k++) {
        char *quoted = quote_word(names.items[k]);
        report_row(&report, "%s", shown(names.items[k]).text);
        report_action(&report, "theme %s", quoted);
        free(quoted);
    }
    workspace_show(workspace, "themes", &report);
    strings_free(&names);
    return true;
}

// Takes over the text.
static bool open_prompt(Workspace *workspace, char *text) {
    Prompt *prompt = &explorer_of(workspace)->prompt;
    free(prompt->text);
    *prompt = (Prompt){true, text, strlen(text), prompt->choices};
    return true;
}

static bool act_prompt(Workspace *workspace, const Call *call, UNUSED Error *error) {
    return open_prompt(workspace, string_format("%s%s", call->text, *call->text ? " " : ""));
}

static bool act_edit(Workspace *workspace, UNUSED const Call *call, Error *error) {
    const char *text = corpus_text(workspace->state.source, workspace->state.position);
    if (!text)
        return FAIL(error, "this input did not come from text, so there is nothing to retype");
    char *quoted = strchr(text, ';') ? quote_word(text) : string_copy(text);
    open_prompt(workspace, string_format("text %s", quoted));
    free(quoted);
    return true;
}

// For commands that run other commands, which a binding could turn into a loop.
static bool run_nested(Workspace *workspace, const char *script, Error *error) {
    enum { DEEPEST = 8 };
    Explorer *explorer = explorer_of(workspace);
    if (explorer->nesting == DEEPEST)
        return FAIL(error, "a key presses itself; bind it to a command instead");
    explorer->nesting++;
    Strings lines = script_commands(script);
    bool ok = true;
    for (size_t k = 0; ok && k < lines.count; k++)
        ok = workspace_execute(workspace, lines.items[k], error);
    strings_free(&lines);
    explorer->nesting--;
    return ok;
}

static bool act_press(Workspace *workspace, const Call *call, Error *error) {
    bool ok = call->words.count || fail_operands(error, "press");
    for (size_t k = 0; ok && k < call->words.count; k++) {
        char *command = explorer_key_command(explorer_of(workspace), call->words.items[k]);
        explorer_echo(explorer_of(workspace), call->words.items[k], command);
        ok = command ? run_nested(workspace, command, error)
                     : FAIL_USAGE(error, "%s does nothing here; 'help keys' lists the keys", call->words.items[k]);
        free(command);
    }
    return ok;
}

static bool act_scroll(Workspace *workspace, const Call *call, Error *error) {
    Page *page = active_list(explorer_of(workspace));
    double by = string_equal(call->text, "start") ? -INT_MAX : INT_MAX;
    if (choice_index("start|end", call->text) == NOT_FOUND && !parse_number(call->text, &by))
        return fail_operands(error, "scroll");
    if (!page)
        return FAIL(error, "there is no list here to scroll");
    page_scroll(page, (long)CLAMP(by, -INT_MAX, INT_MAX));
    return true;
}

static bool act_choose(Workspace *workspace, const Call *call, Error *error) {
    Page *page = active_list(explorer_of(workspace));
    if (!page)
        return FAIL(error, "there is no list here to choose from");
    size_t line = page->selected;
    if (call->words.count && (!parse_size(call->text, &line) || line >= page->actions.count))
        return fail_operands(error, "choose");
    char *action = string_copy(line < page->actions.count ? page->actions.items[line] : "");
    page->selected = line;
    page->visited = true;
    workspace_dismiss_page(workspace);
    bool ok = run_nested(workspace, action, error);
    free(action);
    return ok;
}

static bool act_results(Workspace *workspace, UNUSED const Call *call, Error *error) {
    if (!workspace->results.title)
        return FAIL(error, "nothing has listed inputs yet; try find, or errors");
    workspace->page = workspace->results;
    workspace->results = (Page){0};
    return true;
}

static bool walk_results(Workspace *workspace, long by, Error *error) {
    if (!act_results(workspace, NULL, error))
        return false;
    Page *page = &workspace->page;
    size_t from = page->selected;
    page_scroll(page, page->visited ? by : 0);
    if (!page->visited || page->selected != from)
        return act_choose(workspace, &(Call){""}, error);
    workspace_dismiss_page(workspace);
    return FAIL(error, "that was the %s of the list", by > 0 ? "last" : "first");
}

static bool act_next(Workspace *workspace, UNUSED const Call *call, Error *error) {
    return walk_results(workspace, 1, error);
}

static bool act_previous(Workspace *workspace, UNUSED const Call *call, Error *error) {
    return walk_results(workspace, -1, error);
}

// One thing at a time, the nearest first.
static bool act_cancel(Workspace *workspace, UNUSED const Call *call, UNUSED Error *error) {
    const char *stopped;
    if (workspace->page.title) {
        workspace_dismiss_page(workspace);
    } else if (workspace->job || workspace->script_waits) {
        job_cancel(workspace);
        strings_free(&workspace->program.script);
        if (!workspace->job)
            features_stop(workspace);
    } else if ((stopped = features_stop(workspace))) {
        workspace_say(workspace, MESSAGE_INFO, "%s", stopped);
    } else if (workspace->playing) {
        workspace->playing = false;
    } else if (workspace_span(workspace).end) {
        workspace->anchor = NOT_FOUND;
        workspace->marked = (Range){0};
    } else if (workspace->session) {
        workspace_set_view(workspace, workspace->earlier_view ? workspace->earlier_view : HOME_VIEW);
    } else {
        workspace_set_view(workspace, START_VIEW);
    }
    return true;
}

static bool act_interrupt(Workspace *workspace, const Call *call, Error *error) {
    if (!workspace->job || job_progress(workspace->job)->cancelled)
        return workspace_execute(workspace, "quit", error);
    return act_cancel(workspace, call, error);
}

static const Command commands[] = {
    {"view", "NAME", "switch to a view", 0, act_view, .first_words = view_names},
    {"theme", "[NAME]", "change the colours; alone, list the themes", UNDOABLE, act_theme, .first_words = theme_names},
    {"prompt", "[TEXT]", "open the prompt, with this already typed", KEEPS_PAGE | LEADS_ON, act_prompt},
    {"edit", "", "retype this input's text", NEEDS_MODEL | LEADS_ON, act_edit},
    {"press", "KEY...", "do what these keys do", KEEPS_PAGE | LEADS_ON, act_press},
    {"scroll", "+N|-N|start|end", "move in a list", KEEPS_PAGE, act_scroll},
    {"choose", "[LINE]", "act on a line of a list", KEEPS_PAGE | LEADS_ON, act_choose},
    {"results", "", "show the last list of inputs again", IN_SESSION, act_results},
    {"next", "", "go to the next input that find or errors listed", IN_SESSION | LEADS_ON, act_next},
    {"previous", "", "go to the input before, in that list", IN_SESSION | LEADS_ON, act_previous},
    {"cancel", "", "close the list, stop the work, or go back", KEEPS_PAGE, act_cancel},
    {"interrupt", "", "stop the work; with none, quit", 0, act_interrupt},
    {0},
};

static const Binding keys[] = {
    {"n", "next"},
    {"N", "previous"},
    {"F", "results"},
    {"E", "edit"},
    {"t", "set tint next"},
    {":", "prompt", .does = "type a command"},
    {"C-p", "palette"},
    {"? F1", "help"},
    {"Escape", "cancel"},
    {"C-c", "interrupt"},
    {0},
};

const Feature screen_feature = {
    .commands = {commands, palette_commands, config_commands, help_commands}, .settings = ui_settings, .keys = keys};
