#include "app/feature.h"

#include "rnnscope/base/memory.h"

#include <math.h>

static const Setting core_settings[] = {
    {"padding", SETTING_CHOICE, "folded", "whether padding takes one column or all of its steps", "folded|open"},
    {"oracle.delta", SETTING_NUMBER, "auto", "how far a regression output must move; auto is half their deviation",
     .most = 1e30},
    {0},
};

const Setting *setting_at(size_t index) {
    if (index < COUNT_OF(core_settings) - 1)
        return &core_settings[index];
    index -= COUNT_OF(core_settings) - 1;
    for (size_t k = 0; all_features[k]; k++)
        for (const Setting *row = all_features[k]->settings; row && row->name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}

static const Setting *find_row(const Setting *row, const char *name) {
    while (row && row->name && !string_equal(row->name, name))
        row++;
    return row && row->name ? row : NULL;
}

const Setting *setting_named(const char *name) {
    const Setting *row = find_row(core_settings, name);
    for (size_t k = 0; !row && all_features[k]; k++)
        row = find_row(all_features[k]->settings, name);
    return row;
}

Strings setting_names(void) {
    Strings names = {0};
    for (size_t k = 0; setting_at(k); k++)
        strings_add(&names, "%s", setting_at(k)->name);
    return names;
}

const Setting *setting_find(const char *name, Error *error) {
    const Setting *row = setting_named(name);
    if (!row)
        fail_among(error, "setting", name, setting_names(), "'help settings' lists them");
    return row;
}

static bool check_value(const Setting *row, const char *value, Error *error) {
    double number;
    Range range;
    if (row->type == SETTING_CHOICE && choice_index(row->choices, value) == NOT_FOUND)
        return FAIL_USAGE(error, "%s takes %s, not '%s'", row->name, row->choices, value);
    if (row->type == SETTING_RANGE && !parse_range(value, &range))
        return FAIL_USAGE(error, "%s takes A:B, with A below B, not '%s'", row->name, value);
    bool whole = row->type == SETTING_WHOLE;
    if ((whole || row->type == SETTING_NUMBER) && !(parse_number(value, &number) && number >= row->least &&
                                                    number <= row->most && (!whole || number == floor(number))))
        return FAIL_USAGE(error, "%s takes a %snumber from %g to %g, not '%s'", row->name, whole ? "whole " : "",
                          row->least, row->most, value);
    return true;
}

bool settings_set(Settings *settings, const char *name, const char *value, Error *error) {
    const Setting *row = setting_find(name, error);
    if (!row)
        return false;
    bool initial = string_equal(value, "default") || string_equal(value, row->initial);
    if (!initial && !check_value(row, value, error))
        return false;
    arguments_set(&settings->changed, row->name, initial ? NULL : value);
    return true;
}

static bool apply_assignments(Settings *settings, Strings assignments, Error *error) {
    bool ok = true;
    for (size_t k = 0; ok && k < assignments.count; k++) {
        Strings sides = strings_split(assignments.items[k], '=');
        ok = sides.count == 2 ? settings_set(settings, sides.items[0], sides.items[1], error)
                              : FAIL_USAGE(error, "--set takes KEY=VALUE, not '%s'", assignments.items[k]);
        strings_free(&sides);
    }
    strings_free(&assignments);
    return ok;
}

Strings preset_names(void) {
    Strings names = {0};
    for (size_t k = 0; all_features[k]; k++)
        for (const Preset *row = all_features[k]->presets; row && row->name; row++)
            strings_add(&names, "%s", row->name);
    return names;
}

bool settings_apply_preset(Settings *settings, const char *name, Error *error) {
    for (size_t k = 0; all_features[k]; k++)
        for (const Preset *row = all_features[k]->presets; row && row->name; row++)
            if (string_equal(name, row->name))
                return apply_assignments(settings, strings_split(row->settings, ' '), error);
    return fail_among(error, "preset", name, preset_names(), NULL);
}

bool settings_apply_arguments(Settings *settings, const Arguments *arguments, Error *error) {
    const char *preset = argument(arguments, "preset");
    return (!preset || settings_apply_preset(settings, preset, error)) &&
           apply_assignments(settings, argument_list(arguments, "set"), error);
}

static bool add_scalar(Text *text, const cJSON *value) {
    if (cJSON_IsString(value))
        text_add(text, "%s", value->valuestring);
    else if (cJSON_IsNumber(value))
        text_add(text, "%.16g", value->valuedouble);
    else if (cJSON_IsBool(value))
        text_add(text, "%s", cJSON_IsTrue(value) ? "on" : "off");
    else
        return false;
    return true;
}

char *json_as_typed(const cJSON *value) {
    Text text = {0};
    bool ok = cJSON_IsArray(value) || add_scalar(&text, value);
    for (const cJSON *item = cJSON_IsArray(value) ? value->child : NULL; ok && item; item = item->next) {
        ok = add_scalar(&text, item);
        text_add(&text, "%s", item->next ? "," : "");
    }
    if (ok)
        return text_take(&text);
    text_free(&text);
    return NULL;
}

bool settings_apply_json(Settings *settings, const cJSON *object, Error *error) {
    bool ok = !object || cJSON_IsObject(object) || FAIL(error, "\"settings\" must be an object");
    for (const cJSON *item = object ? object->child : NULL; ok && item; item = item->next) {
        char *value = json_as_typed(item);
        ok = value ? settings_set(settings, item->string, value, error)
                   : FAIL(error, "setting %s must be a string or a number", item->string);
        free(value);
    }
    if (!ok)
        error->status = STATUS_FAILED; // the file is at fault, not the command line
    return ok;
}

cJSON *settings_json(const Settings *settings, bool personal) {
    cJSON *object = cJSON_CreateObject();
    const Setting *row;
    for (size_t k = 0; (row = setting_at(k)); k++)
        if (row->personal == personal && argument(&settings->changed, row->name))
            cJSON_AddStringToObject(object, row->name, setting(settings, row->name));
    return object;
}

Settings settings_copy(const Settings *settings) {
    Settings copy = {0};
    arguments_override(&copy.changed, &settings->changed);
    return copy;
}

bool settings_equal(const Settings *a, const Settings *b) {
    return arguments_equal(&a->changed, &b->changed);
}

void settings_free(Settings *settings) {
    arguments_free(&settings->changed);
}

static const Setting *known_setting(const char *name) {
    const Setting *row = setting_named(name);
    if (!row)
        abort();
    return row;
}

const char *setting(const Settings *settings, const char *name) {
    const char *value = argument(&settings->changed, name);
    return value ? value : known_setting(name)->initial;
}

double setting_number(const Settings *settings, const char *name) {
    double number;
    return parse_number(setting(settings, name), &number) ? number : NAN;
}

size_t setting_choice(const Settings *settings, const char *name) {
    return choice_index(known_setting(name)->choices, setting(settings, name));
}

bool setting_is(const Settings *settings, const char *name, const char *value) {
    return string_equal(setting(settings, name), value);
}
