#include "app/session/setup.h"

#include "app/paths.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <sys/stat.h>
#include <zlib.h>

enum { MOST_RECENT = 9 };

static unsigned long mix_path(unsigned long sum, const char *path) {
    char *absolute = path_absolute(path ? path : "/");
    for (const char *at = absolute; *at; at++)
        sum = crc32(sum, (const Bytef *)at, 1);
    free(absolute);
    return sum;
}

void recent_add(const Setup *setup) {
    char *path = state_path(
        phrase("recent/%08lx.json", mix_path(mix_path(mix_path(0, setup->file), setup->model), setup->data)).text);
    Settings settings = {0};
    Error ignored;
    if (path && file_make_parents(path, &ignored) && setup_apply_settings(setup, &settings, &ignored))
        setup_write(setup, &settings, cJSON_Duplicate(setup->explorer, true), path, &ignored);
    settings_free(&settings);
    free(path);
    Strings files = recent_files();
    for (size_t k = MOST_RECENT; k < files.count; k++)
        remove(files.items[k]);
    strings_free(&files);
}

Strings recent_files(void) {
    char *folder = state_path("recent");
    Strings names = {0}, paths = {0}, newest = {0};
    folder_names(folder, ".json", &names);
    double *times = NEW(double, names.count);
    size_t *order = NEW(size_t, names.count);
    for (size_t k = 0; k < names.count; k++) {
        struct stat status;
        strings_add(&paths, "%s/%s.json", folder, names.items[k]);
        if (stat(paths.items[k], &status) == 0)
            times[k] = (double)status.st_mtim.tv_sec + (double)status.st_mtim.tv_nsec * 1e-9;
    }
    order_descending(times, paths.count, order);
    for (size_t k = 0; k < paths.count; k++)
        strings_add(&newest, "%s", paths.items[order[k]]);
    free(order);
    free(times);
    strings_free(&paths);
    strings_free(&names);
    free(folder);
    return newest;
}
