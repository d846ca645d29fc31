// Which files a session was opened from, and whether one has changed since.
#include "app/job.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/model_file.h"

static void watch_file(Watch *watch, const char *path) {
    if (!path)
        return;
    size_t count = watch->paths.count;
    APPEND(watch->stamps, count, file_stamp(path));
    strings_add(&watch->paths, "%s", path);
}

Watch watch_new(const Arguments *arguments, const Setup *setup) {
    Watch watch = {0};
    arguments_override(&watch.arguments, arguments);
    strings_add_all(&watch.arguments.operands, &arguments->operands);
    watch_file(&watch, setup->data);
    char *model = setup->model ? model_file_in(setup->model) : NULL;
    watch_file(&watch, model);
    free(model);
    for (const Option *option = setup_options; option->name; option++)
        if (option->type == OPTION_FILE || option->type == OPTION_SOURCE)
            watch_file(&watch, argument(&setup->options, option->name));
    return watch;
}

void watch_free(Watch *watch) {
    arguments_free(&watch->arguments);
    strings_free(&watch->paths);
    free(watch->stamps);
    free(watch->why_closed);
    cJSON_Delete(watch->bookmark);
    *watch = (Watch){0};
}

const char *watch_changed_file(const Watch *watch) {
    for (size_t k = 0; k < watch->paths.count; k++)
        if (!stamps_equal(watch->stamps[k], file_stamp(watch->paths.items[k])))
            return watch->paths.items[k];
    return NULL;
}
