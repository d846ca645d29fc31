// Files that change while they are open, and opening them again at the same place.
#include "app/job.h"
#include "rnnscope/base/memory.h"

#include <string.h>

bool workspace_check_files(Workspace *workspace, Error *error) {
    if (!workspace->session)
        return true;
    workspace->watch.changed = watch_changed_file(&workspace->watch);
    if (mappings_check(error))
        return true;
    job_discard(workspace);
    strings_free(&workspace->program.script);
    mappings_forget_changes();
    Error unsaved = {0};
    workspace->warned = false;
    bool loses_tests = !features_warn_unsaved(workspace, "", &(Error){0});
    features_before_exit(workspace, &unsaved);
    const char *advice = strrchr(error->message, ';');
    workspace->watch.why_closed =
        string_format("%.*s. It is closed, so that old and new values are not mixed.%s %s",
                      (int)(advice ? (size_t)(advice - error->message) : strlen(error->message)), error->message,
                      loses_tests ? " The generated tests that were not saved are lost." : "", unsaved.message);
    workspace->watch.bookmark = workspace_bookmark(workspace);
    workspace_close(workspace);
    mappings_forget_changes();
    return false;
}

// Takes over `value`, which may be NULL. False, with the cursor where it was, when it does not fit what is open.
static bool restore_one(Workspace *workspace, const char *key, cJSON *value) {
    Place cursor = workspace->state.cursor;
    cJSON *part = cJSON_CreateObject();
    cJSON_AddItemToObject(part, key, value);
    bool ok = workspace_restore_bookmark(workspace, part, &(Error){0});
    cJSON_Delete(part);
    if (!ok)
        workspace->state.cursor = cursor;
    return ok;
}

// An input of DATA, or typed text. One that was made from the old data gives way to the input that it came from.
static bool restore_input(Workspace *workspace, const cJSON *bookmark) {
    const cJSON *seed = json_get(bookmark, "seed"), *input = seed ? seed : json_get(bookmark, "input"),
                *original = json_get(json_get(bookmark, "original"), "input");
    if (!input)
        return restore_one(workspace, "text", cJSON_Duplicate(json_get(bookmark, "text"), true));
    if (!restore_one(workspace, "input", cJSON_Duplicate(input, true)))
        return false;
    if (original && !seed)
        restore_one(workspace, "original", cJSON_Duplicate(json_get(bookmark, "original"), true));
    return true;
}

// Returns the names of the parts that were left out.
static Strings restore_what_fits(Workspace *workspace, const cJSON *bookmark) {
    static const char *const keys[] = {"layer", "step", "unit", "inputs", "view"};
    Strings dropped = {0};
    if (!restore_input(workspace, bookmark))
        strings_add(&dropped, "the input");
    else if (json_get(bookmark, "seed"))
        strings_add(&dropped, "the changes to the input");
    for (size_t k = 0; k < COUNT_OF(keys); k++)
        if (!restore_one(workspace, keys[k], cJSON_Duplicate(json_get(bookmark, keys[k]), true)))
            strings_add(&dropped, "the %s", keys[k]);
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(bookmark, "breakpoints")) {
        cJSON *list = cJSON_CreateArray();
        cJSON_AddItemToArray(list, cJSON_Duplicate(entry, true));
        if (!restore_one(workspace, "breakpoints", list))
            strings_add(&dropped, "the breakpoint %s", json_string(entry, "when", ""));
    }
    if (cJSON_GetArraySize(json_get(bookmark, "pokes")))
        strings_add(&dropped, "the pokes");
    return dropped;
}

bool workspace_reload(Workspace *workspace, Error *error) {
    if (!workspace->watch.paths.count)
        return FAIL(error, "no files of yours are open to reload; give some with: open MODEL DATA");
    cJSON *bookmark =
        workspace->session ? workspace_bookmark(workspace) : cJSON_Duplicate(workspace->watch.bookmark, true);
    Settings settings = settings_copy(&workspace->state.settings);
    bool ok = workspace_reopen(workspace, error);
    if (ok) {
        settings_free(&workspace->state.settings);
        workspace->state.settings = settings_copy(&settings);
        Strings dropped = restore_what_fits(workspace, bookmark);
        char *list = strings_join(&dropped, ", ");
        const char *warning = workspace->message && workspace->message_kind == MESSAGE_STOP ? workspace->message : NULL;
        workspace_say(workspace, warning ? MESSAGE_STOP : MESSAGE_INFO, "Reloaded%s%s.%s%s",
                      dropped.count ? ", without " : "", list, warning ? " " : "", warning ? warning : "");
        free(list);
        strings_free(&dropped);
    }
    settings_free(&settings);
    cJSON_Delete(bookmark);
    return ok;
}
