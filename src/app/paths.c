#include "app/paths.h"

#include "app/arguments.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"

#include <dirent.h>
#include <string.h>

char *data_path(const char *relative) {
    const char *chosen = getenv("RNNSCOPE_DATA");
    if (chosen && *chosen)
        return string_format("%s/%s", chosen, relative);
    // Beside the program first, so that a moved prefix works, and a build does not read an older installation.
    static const char *const folders[] = {"../share/rnnscope", ".", "..", PACKAGE_DATA_FOLDER, SOURCE_FOLDER};
    char *program = realpath("/proc/self/exe", NULL), *path = NULL;
    for (size_t k = 0; k < COUNT_OF(folders) && !path; k++) {
        char *folder = path_beside(program ? program : "/", folders[k]);
        char *marker = string_format("%s/themes/dark.json", folder);
        if (file_exists(marker))
            path = string_format("%s/%s", folder, relative);
        free(marker);
        free(folder);
    }
    free(program);
    return path ? path : string_format("%s/%s", PACKAGE_DATA_FOLDER, relative);
}

static char *xdg_path(const char *variable, const char *under_home, const char *relative) {
    const char *folder = getenv(variable), *home = getenv("HOME");
    if (folder && folder[0] == '/')
        return string_format("%s/rnnscope/%s", folder, relative);
    return home && *home ? string_format("%s/%s/rnnscope/%s", home, under_home, relative) : NULL;
}

char *config_path(const char *relative) {
    return xdg_path("XDG_CONFIG_HOME", ".config", relative);
}

char *state_path(const char *relative) {
    return xdg_path("XDG_STATE_HOME", ".local/state", relative);
}

void folder_names(const char *folder, const char *suffix, Strings *names) {
    DIR *entries = folder ? opendir(folder) : NULL;
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_name[0] == '.' || !string_ends(entry->d_name, suffix))
            continue;
        strings_add_once(names, "%.*s", (int)(strlen(entry->d_name) - strlen(suffix)), entry->d_name);
    }
    closedir(entries);
    strings_sort(names);
}

static char *setup_of_sample(const char *name) {
    return data_path(phrase("samples/%s/setup.json", name).text);
}

Strings bundled_samples(void) {
    Strings names = {0};
    char *folder = data_path("samples");
    folder_names(folder, "", &names);
    free(folder);
    for (size_t k = names.count; k-- > 0;) {
        char *setup = setup_of_sample(names.items[k]);
        if (!file_exists(setup))
            strings_remove(&names, k);
        free(setup);
    }
    return names;
}

char *bundled_sample_path(const char *name, Error *error) {
    Strings names = bundled_samples();
    char *path = strings_find(&names, name) == NOT_FOUND ? NULL : setup_of_sample(name);
    if (!names.count)
        FAIL(error, "no samples are installed; set RNNSCOPE_DATA to the folder that holds samples and themes");
    else if (!path)
        fail_unknown(error, "sample", name, &names, NULL);
    strings_free(&names);
    return path;
}
