#include "app/session/setup.h"

#include "app/paths.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/input.h"

#include <string.h>

enum { SETUP_VERSION = 2 };
static const char VERSION_KEY[] = "rnnscope-setup";

// Whether it is meant as a setup file, however broken. Other tools keep weights and data as JSON too.
static bool is_setup_file(const char *path) {
    Error ignored;
    char *text = file_read_text(path, 16 << 20, &ignored);
    bool is = text && strstr(text, VERSION_KEY);
    if (text && !is && strstr(text, "\"model\"")) {
        cJSON *root = json_parse(text, strlen(text), &ignored);
        is = root ? json_string(root, "model", NULL) != NULL : path_has_extension(path, ".json");
        cJSON_Delete(root);
    }
    free(text);
    return is;
}

// As it would be typed. The user's own names may hold commas, and a list of one is taken as typed.
static char *option_value(const Option *option, const cJSON *item) {
    char *value = json_as_typed(item);
    if (!value || !cJSON_IsArray(item) || cJSON_GetArraySize(item) < 2 ||
        choice_index("classes|features|input|labels|reference-labels", option->name) == NOT_FOUND)
        return value;
    Strings names = {0};
    for (const cJSON *each = item->child; each; each = each->next)
        APPEND(names.items, names.count, json_as_typed(each));
    free(value);
    value = names_join(&names);
    strings_free(&names);
    return value;
}

static bool add_option(Setup *setup, const Option *option, const cJSON *item, Error *error) {
    char *value = option_value(option, item);
    if (!value)
        return FAIL(error, "option \"%s\" must be a string, a number or a list", option->name);
    char *path = path_beside(setup->file, value);
    bool is_path = option->type == OPTION_FILE || (option->type == OPTION_SOURCE && file_exists(path));
    bool ok = arguments_add(&setup->options, option, is_path ? path : value, error);
    free(path);
    free(value);
    return ok;
}

static bool read_option(Setup *setup, const cJSON *item, Error *error) {
    const Option *option = option_find(setup_options, item->string);
    if (!option) {
        Strings names = {0};
        for (option = setup_options; option->name; option++)
            strings_add(&names, "%s", option->name);
        fail_unknown(error, "option", item->string, &names, "see rnnscope(5)");
        strings_free(&names);
        return false;
    }
    if (!option->repeats || !cJSON_IsArray(item))
        return add_option(setup, option, item, error);
    for (const cJSON *each = item->child; each; each = each->next)
        if (!add_option(setup, option, each, error))
            return false;
    return true;
}

static bool read_fields(Setup *setup, const cJSON *root, Error *error) {
    if (!json_check_version(root, VERSION_KEY, SETUP_VERSION, error))
        return false;
    for (const cJSON *item = root->child; item; item = item->next)
        if (choice_index("rnnscope-setup|about|model|data|options|settings|explorer", item->string) == NOT_FOUND)
            return FAIL(error, "\"%s\" does not belong at the top; options go under \"options\"", item->string);
    const char *model = json_string(root, "model", NULL), *data = json_string(root, "data", NULL);
    const cJSON *options = json_get(root, "options");
    if (!model || (!data && json_get(root, "data")))
        return FAIL(error, "\"%s\" must be the path of a file", model ? "data" : "model");
    if (options && !cJSON_IsObject(options))
        return FAIL(error, "\"options\" must be an object");
    setup->model = path_beside(setup->file, model);
    setup->data = data ? path_beside(setup->file, data) : NULL;
    setup->about = string_copy(json_string(root, "about", NULL));
    setup->settings = cJSON_Duplicate(json_get(root, "settings"), true);
    setup->explorer = cJSON_Duplicate(json_get(root, "explorer"), true);
    for (const cJSON *item = options ? options->child : NULL; item; item = item->next)
        if (!read_option(setup, item, error))
            return false;
    // Version 1 was written when every input started from zeros, a stateful model's too.
    if (json_number(root, VERSION_KEY, 0) < 2 && !argument(&setup->options, "state"))
        arguments_set(&setup->options, "state", "reset");
    return true;
}

bool setup_read(Setup *setup, const char *path, Error *error) {
    *setup = (Setup){.name = string_copy(path_name(path)), .file = string_copy(path)};
    cJSON *root = json_read(path, error);
    bool ok = root && (read_fields(setup, root, error) || FAIL_WITHIN(error, "%s", path));
    cJSON_Delete(root);
    if (!ok) {
        error->status = STATUS_FAILED;
        setup_free(setup);
    }
    return ok;
}

// What described the setup file's own data does not describe other data.
static void replace_data(Setup *setup, const char *data) {
    const char *labels = argument(&setup->options, "labels");
    if (labels && file_exists(labels))
        arguments_remove(&setup->options, "labels");
    arguments_remove(&setup->options, "range");
    arguments_remove(&setup->options, "text");
    cJSON_Delete(setup->explorer);
    setup->explorer = NULL;
    string_replace(&setup->data, data);
}

bool setup_resolve(Setup *setup, const Arguments *arguments, bool data_alone, Error *error) {
    *setup = (Setup){0};
    const Strings *operands = &arguments->operands;
    const char *sample = argument(arguments, "sample");
    size_t data_at = sample ? 0 : 1;
    if (operands->count > data_at + 1)
        return FAIL_USAGE(error, "'%s' is one file too many; give MODEL and DATA, and the rest as options",
                          operands->items[data_at + 1]);
    if (!sample && !operands->count)
        return FAIL_USAGE(error, "name a model or a setup file, or try --sample digits");
    char *first = sample ? bundled_sample_path(sample, error) : string_copy(operands->items[0]);
    bool ok = first != NULL;
    if (ok && (sample || is_setup_file(first)))
        ok = setup_read(setup, first, error);
    else if (ok)
        *(data_alone && operands->count == 1 ? &setup->data : &setup->model) = string_copy(first);
    if (ok && argument(arguments, "text") && operands->count > data_at)
        ok = FAIL_USAGE(error, "--text stands for DATA; give one or the other");
    if (ok) {
        string_replace(&setup->name, sample ? sample : path_name(first));
        if (operands->count > data_at || argument(arguments, "text"))
            replace_data(setup, operands->count > data_at ? operands->items[data_at] : NULL);
        if (operands->count && string_equal(setup->data, "-") &&
            string_equal(operands->items[operands->count - 1], "-"))
            string_replace(&setup->data, STANDARD_INPUT);
        arguments_override(&setup->options, arguments);
        setup->names_layer = argument(arguments, "layer") != NULL;
        setup->names_reference = argument(arguments, "reference") != NULL;
    }
    free(first);
    return ok;
}

static cJSON *json_path(const char *file, const char *path) {
    char *relative = path_relative(file, path);
    cJSON *string = cJSON_CreateString(relative);
    free(relative);
    return string;
}

static cJSON *option_json(const Option *option, const Arguments *options, const char *file) {
    const char *value = argument(options, option->name);
    if (option->type == OPTION_FILE || (option->type == OPTION_SOURCE && file_exists(value)))
        return json_path(file, value);
    if (!option->repeats && option->type != OPTION_NAMES)
        return cJSON_CreateString(value);
    Strings items = option->repeats ? argument_list(options, option->name) : names_split(value);
    cJSON *list = cJSON_CreateStringArray((const char *const *)items.items, (int)items.count);
    strings_free(&items);
    // A list would lose the space in the name of one column, such as "load, kW".
    char *again = option_value(option, list);
    bool same = option->repeats || string_equal(again, value);
    free(again);
    if (same)
        return list;
    cJSON_Delete(list);
    return cJSON_CreateString(value);
}

bool setup_write(const Setup *setup, const Settings *settings, cJSON *explorer, const char *path, Error *error) {
    if (string_equal(setup->data, STANDARD_INPUT)) {
        cJSON_Delete(explorer);
        return FAIL_USAGE(error, "%s: a setup file cannot name standard input; save the data as a file and open that",
                          path);
    }
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, VERSION_KEY, SETUP_VERSION);
    if (setup->about)
        cJSON_AddStringToObject(root, "about", setup->about);
    cJSON_AddItemToObject(root, "model", json_path(path, setup->model));
    if (setup->data)
        cJSON_AddItemToObject(root, "data", json_path(path, setup->data));
    cJSON *options = cJSON_AddObjectToObject(root, "options");
    for (const Option *option = setup_options; option->name; option++)
        if (argument(&setup->options, option->name))
            cJSON_AddItemToObject(options, option->name, option_json(option, &setup->options, path));
    cJSON_AddItemToObject(root, "settings", settings_json(settings, false));
    if (explorer)
        cJSON_AddItemToObject(root, "explorer", explorer);
    bool ok = json_write(path, root, error);
    cJSON_Delete(root);
    return ok;
}

bool setup_apply_settings(const Setup *setup, Settings *settings, Error *error) {
    if (!settings_apply_json(settings, setup->settings, error))
        return FAIL_WITHIN(error, "%s", setup->file);
    if (!settings_apply_json(settings, setup->suite_settings, error))
        return FAIL_WITHIN(error, "%s", setup->data);
    return settings_apply_arguments(settings, &setup->options, error);
}

Setup setup_borrow(const Setup *setup) {
    Setup copy = *setup;
    copy.options = (Arguments){0};
    arguments_override(&copy.options, &setup->options);
    return copy;
}

void setup_free(Setup *setup) {
    free(setup->name);
    free(setup->file);
    free(setup->model);
    free(setup->data);
    free(setup->about);
    arguments_free(&setup->options);
    cJSON_Delete(setup->settings);
    cJSON_Delete(setup->suite_settings);
    cJSON_Delete(setup->explorer);
    *setup = (Setup){0};
}
