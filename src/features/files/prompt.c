// Opening, reloading, saving, settings and quitting.
#include "app/paths.h"

#include "features/files/files.h"
#include "rnnscope/base/memory.h"

static bool act_open(Workspace *workspace, const Call *call, Error *error) {
    const Option *tables[] = {setup_options, run_options, NULL};
    Arguments arguments = {0};
    Strings samples = bundled_samples();
    bool ok =
        call->words.count ? arguments_parse(&arguments, &call->words, tables, error) : fail_operands(error, "open");
    if (ok && arguments.operands.count && !file_exists(arguments.operands.items[0]) &&
        strings_find(&samples, arguments.operands.items[0]) != NOT_FOUND) {
        arguments_set(&arguments, "sample", arguments.operands.items[0]);
        strings_remove(&arguments.operands, 0);
    }
    ok = ok && features_warn_unsaved(workspace, "open it again to go ahead", error) &&
         workspace_open_files(workspace, &arguments, error);
    strings_free(&samples);
    arguments_free(&arguments);
    return ok;
}

static bool act_reload(Workspace *workspace, const Call *call, Error *error) {
    (void)call;
    return features_warn_unsaved(workspace, "reload again to go ahead", error) && workspace_reload(workspace, error);
}

static bool act_save(Workspace *workspace, const Call *call, Error *error) {
    if (call->words.count != 1)
        return fail_operands(error, "save");
    if (!workspace_save(workspace, call->words.items[0], error))
        return false;
    workspace_say(workspace, MESSAGE_INFO, "Saved. To come back here: rnnscope %s", call->words.items[0]);
    return true;
}

// "next" goes round a setting's choices, and "up" and "down" move a whole number by one.
static Phrase relative_value(const Settings *settings, const Setting *row, const char *word) {
    if (row->type == SETTING_CHOICE && string_equal(word, "next")) {
        Strings choices = strings_split(row->choices, '|');
        Phrase next = phrase("%s", choices.items[(setting_choice(settings, row->name) + 1) % choices.count]);
        strings_free(&choices);
        return next;
    }
    if (row->type == SETTING_WHOLE && choice_index("up|down", word) != NOT_FOUND)
        return phrase("%g",
                      CLAMP(setting_number(settings, row->name) + (word[0] == 'u' ? 1 : -1), row->least, row->most));
    return (Phrase){{0}};
}

static void list_settings(Workspace *workspace) {
    Report report = report_new();
    const Setting *row;
    for (size_t k = 0; (row = setting_at(k)); k++) {
        report_row(&report, "%s\t%s\t%s", row->name, shown(setting(&workspace->state.settings, row->name)).text,
                   row->help);
        report_action(&report, "prompt set %s", row->name);
    }
    workspace_show(workspace, "settings", &report);
}

static bool act_set(Workspace *workspace, const Call *call, Error *error) {
    Settings *settings = &workspace->state.settings;
    if (!call->words.count) {
        list_settings(workspace);
        return true;
    }
    Strings sides = strings_split(call->text, '=');
    const Strings *words = sides.count == 2 ? &sides : &call->words;
    const Setting *row = setting_find(words->items[0], error);
    bool ok = row && (words->count <= 2 || fail_operands(error, "set"));
    if (ok && words->count == 2) {
        Phrase relative = relative_value(settings, row, words->items[1]);
        const char *value = *relative.text ? relative.text : words->items[1];
        ok = (!row->check || row->check(value, error)) && settings_set(settings, row->name, value, error);
    }
    if (ok && workspace->session) {
        Range visible = workspace_visible_steps(workspace);
        workspace->state.cursor.step = CLAMP(workspace->state.cursor.step, visible.begin, visible.end - 1);
    }
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "%s is %s: %s", row->name, setting(settings, row->name), row->help);
    strings_free(&sides);
    return ok;
}

static void complete_set(UNUSED const Workspace *workspace, const Strings *typed, Strings *choices) {
    const Setting *row = typed->count == 1 ? setting_named(typed->items[0]) : NULL;
    *choices = typed->count ? strings_split(row && row->choices ? row->choices : "", '|') : setting_names();
}

static bool act_quit_anyway(Workspace *workspace, UNUSED const Call *call, UNUSED Error *error) {
    workspace->quitting = true;
    return true;
}

static bool act_quit(Workspace *workspace, const Call *call, Error *error) {
    bool ok = features_warn_unsaved(workspace, "press q again, or quit!, to leave", error) &&
              (workspace->warned || features_check_saved(workspace, error));
    workspace->warned = !ok;
    return ok && act_quit_anyway(workspace, call, error);
}

static const Command commands[] = {
    {"open", "FILE|SAMPLE [DATA]", "open a model, a setup file or a sample, with any options", 0, act_open,
     .first_words = bundled_samples, .options = setup_options},
    {"reload", "", "open the same files again, and stay at this place", 0, act_reload},
    {"save", "FILE.json", "write a setup file that opens right here", NEEDS_MODEL, act_save},
    {"set", "[NAME [VALUE]]", "change or show a setting; alone, list them", UNDOABLE | IN_SESSION, act_set,
     complete_set},
    {"quit", "", "leave", 0, act_quit},
    {"quit!", "", "leave, even if generated tests or labels are not saved", 0, act_quit_anyway},
    {0},
};

static const Binding keys[] = {{"o", "prompt open"}, {"F5", "reload"}, {"q", "quit"}, {0}};

const Feature files_feature = {
    .commands = {commands}, .views = {&files_view}, .keys = keys, .after_command = workspace_check_files};
