// The user's own settings and keys.
#include "app/paths.h"
#include "features/screen/screen.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { CONFIG_VERSION = 1 };
static const char VERSION_KEY[] = "rnnscope-config";

// `where` is "KEY" or "VIEW KEY".
static bool bind_where(Explorer *explorer, const char *where, const char *command, Error *error) {
    const char *space = strchr(where, ' ');
    Phrase view = phrase("%.*s", space ? (int)(space - where) : 0, where);
    if (space && !string_equal(view.text, "page") && !view_find(view.text, error))
        return false;
    return keymap_bind(&explorer->keymap, space ? view.text : NULL, space ? space + 1 : where, command, error);
}

static bool apply_config(Explorer *explorer, const cJSON *root, Error *error) {
    Workspace *workspace = &explorer->workspace;
    const cJSON *settings = json_get(root, "settings"), *keys = json_get(root, "keys");
    if (!json_check_version(root, VERSION_KEY, CONFIG_VERSION, error) ||
        !setting_named("theme")->check(json_string(settings, "theme", "default"), error) ||
        !settings_apply_json(&workspace->state.settings, settings, error))
        return false;
    if (keys && !cJSON_IsObject(keys))
        return FAIL(error, "\"keys\" must be an object, such as {\"x\": \"step 5\"}");
    for (const cJSON *item = keys ? keys->child : NULL; item; item = item->next) {
        if (!cJSON_IsString(item))
            return FAIL(error, "key \"%s\" must have a command in quotes", item->string);
        if (!bind_where(explorer, item->string, item->valuestring, error))
            return false;
    }
    return true;
}

bool explorer_read_config(Explorer *explorer, Error *error) {
    char *path = config_path("config.json");
    bool ok = true;
    if (path && file_exists(path)) {
        cJSON *root = json_read(path, error);
        ok = root && (apply_config(explorer, root, error) || FAIL_WITHIN(error, "%s", path));
        cJSON_Delete(root);
    }
    explorer->config_is_broken = !ok;
    free(path);
    return ok;
}

static bool act_remember(Workspace *workspace, UNUSED const Call *call, Error *error) {
    const Arguments *changed = &explorer_of(workspace)->keymap.changed;
    char *path = config_path("config.json");
    if (!path)
        return FAIL(error, "there is nowhere to keep settings; set HOME or XDG_CONFIG_HOME");
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, VERSION_KEY, CONFIG_VERSION);
    cJSON_AddItemToObject(root, "settings", settings_json(&workspace->state.settings, true));
    cJSON *keys = cJSON_AddObjectToObject(root, "keys");
    for (size_t k = 0; k < changed->names.count; k++)
        cJSON_AddStringToObject(keys, changed->names.items[k], changed->values.items[k]);
    bool ok = (!explorer_of(workspace)->config_is_broken || !file_exists(path) ||
               FAIL(error, "%s: was not read in full, so it is left alone; mend or remove it", path)) &&
              file_make_parents(path, error) && json_write(path, root, error);
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "Saved your theme, settings and keys in %s", path);
    cJSON_Delete(root);
    free(path);
    return ok;
}

static bool act_bind(Workspace *workspace, const Call *call, Error *error) {
    const Strings *words = &call->words;
    Error unused;
    bool has_view = words->count > 1 && strlen(words->items[0]) > 1 &&
                    (string_equal(words->items[0], "page") || view_find(words->items[0], &unused));
    if (!words->count)
        return fail_operands(error, "bind");
    Phrase where = has_view ? phrase("%s %s", words->items[0], words->items[1]) : phrase("%s", words->items[0]);
    Strings rest = {words->items + 1 + has_view, words->count - 1 - has_view};
    char *command = strings_join(&rest, " ");
    bool ok = bind_where(explorer_of(workspace), where.text, command, error);
    if (ok)
        workspace_say(workspace, MESSAGE_INFO, "%s now runs %s. To keep it: remember", where.text,
                      *command ? command : "nothing");
    free(command);
    return ok;
}

static void complete_bind(UNUSED const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (typed->count == 1)
        *choices = command_names(true);
}

const Command config_commands[] = {
    {"bind", "[VIEW] KEY [COMMAND]", "make a key run a command, or nothing", 0, act_bind, complete_bind},
    {"remember", "", "keep the theme, your own settings and your keys for next time", 0, act_remember},
    {0},
};
