#include "app/settings.h"

#include "rnnscope/base/memory.h"

#include <math.h>

// In the order of UnitOrder.
#define ORDERS "index|activity|similarity|change|age"

const Setting setting_table[] = {
    {"theme", SETTING_TEXT, "dark", "the colours: a theme's name, or a file", .personal = true},
    {"mouse", SETTING_CHOICE, "on", "off leaves the mouse to the terminal, for selecting text", "on|off",
     .personal = true},
    {"ascii", SETTING_CHOICE, "auto", "draw with ASCII alone; auto follows the locale", "auto|on|off",
     .personal = true},
    {"echo", SETTING_CHOICE, "off", "show each key and its command, for an audience", "on|off", .personal = true},
    {"play.speed", SETTING_NUMBER, "6", "steps a second while playing", .least = 0.1, .most = 1000, .personal = true},
    {"padding", SETTING_CHOICE, "folded", "whether padding takes one column or all of its steps", "folded|open"},
    {"step.sort", SETTING_CHOICE, "activity", "the order of units in the Step view", ORDERS},
    {"map.sort", SETTING_CHOICE, "similarity", "the order of units in the Map view", ORDERS},
    {"map.signal", SETTING_CHOICE, "h", "what the Map view shows", "f|i|g|o|z|r|n|c|h|dc|dh"},
    {"map.show", SETTING_CHOICE, "values", "the signal itself, or how far the pokes moved it", "values|moved"},
    {"map.pool", SETTING_CHOICE, "auto", "what the Map shows where values share a cell", "auto|peak|mean"},
    {"map.zoom", SETTING_WHOLE, "0", "0 fits the whole input; each level doubles it", .most = 20},
    {"tint", SETTING_CHOICE, "unit", "colour the input by h, memory, gradient * input or explain",
     "unit|memory|saliency|effect|none"},
    {"cell.threshold", SETTING_NUMBER, "auto",
     "for |change of pos| + |change of neg|; auto lets the reference cover three quarters", .most = 1e30},
    {"gate.threshold", SETTING_NUMBER, "auto", "for the mean forget gate; auto likewise", .most = 1e30},
    {"stepwise.threshold", SETTING_NUMBER, "0.6", "for change, scaled by the profile", .least = -100, .most = 100},
    {"boundary.threshold", SETTING_NUMBER, "0.8", "for magnitude, scaled by the profile", .least = -100, .most = 100},
    {"neuron.threshold", SETTING_NUMBER, "0", "a unit is on when its last h is above this", .least = -1e30,
     .most = 1e30},
    {"snac.threshold", SETTING_NUMBER, "0.7", "and strongly on above this, with its range as -1 to 1", .least = -1,
     .most = 100},
    {"nbc.threshold", SETTING_NUMBER, "0.7", "and near an end of its range past this, either way", .most = 100},
    {"saturation.threshold", SETTING_NUMBER, "0.1", "a gate is saturated this near to 0 or 1, in steps of 0.005",
     .most = 0.5},
    {"profile.steps", SETTING_RANGE, "auto", "the steps of the profile, stepwise, boundary and temporal; auto is all"},
    {"sequence.steps", SETTING_RANGE, "auto", "the steps that spell a sequence word; auto is each input's last five"},
    {"sequence.symbols", SETTING_WHOLE, "2", "bands for each step of a sequence word", .least = 2, .most = 16},
    {"temporal.segments", SETTING_WHOLE, "5", "the length of a temporal word", .least = 1, .most = 1e6},
    {"temporal.symbols", SETTING_WHOLE, "3", "bands for each segment of a temporal word", .least = 2, .most = 16},
    {"coverage.padding", SETTING_CHOICE, "skip", "whether padding that rnnscope added can meet a condition",
     "skip|count"},
    {"oracle.delta", SETTING_NUMBER, "auto", "how far a regression output must move; auto is half their deviation",
     .most = 1e30},
    {"compare.show", SETTING_CHOICE, "patches", "what a small Compare view shows under the answers", "patches|units"},
    {"compare.findings", SETTING_CHOICE, "on", "off hides the findings and the patch rows, for a learner to work out",
     "on|off"},
    {"rank.side", SETTING_CHOICE, "auto", "in a narrow Rank view, the fault curves or the input's detail",
     "auto|other"},
    {"coverage.side", SETTING_CHOICE, "curve", "what a small Coverage view shows under the metrics", "curve|classes"},
    {0},
};

// Each is a list of KEY=VALUE.
static const struct {
    const char *name, *settings;
} presets[] = {
    {"testrnn", "cell.threshold=6 gate.threshold=0.8 stepwise.threshold=0.6 boundary.threshold=0.8 neuron.threshold=0 "
                "snac.threshold=0.7 nbc.threshold=0.7 saturation.threshold=0.1 profile.steps=4:25 sequence.steps=19:24 "
                "sequence.symbols=2 temporal.segments=5 temporal.symbols=3 coverage.padding=count oracle.delta=1"},
};

const Setting *setting_find(const char *name, Error *error) {
    for (const Setting *row = setting_table; row->name; row++)
        if (string_equal(row->name, name))
            return row;
    Strings names = {0};
    for (const Setting *row = setting_table; row->name; row++)
        strings_add(&names, "%s", row->name);
    fail_unknown(error, "setting", name, &names, "'help settings' lists them");
    strings_free(&names);
    return NULL;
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
    for (size_t k = 0; k < COUNT_OF(presets); k++)
        strings_add(&names, "%s", presets[k].name);
    return names;
}

bool settings_apply_preset(Settings *settings, const char *name, Error *error) {
    for (size_t k = 0; k < COUNT_OF(presets); k++)
        if (string_equal(name, presets[k].name))
            return apply_assignments(settings, strings_split(presets[k].settings, ' '), error);
    return FAIL_USAGE(error, "there is no preset '%s'; there is testrnn", name);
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
    for (const Setting *row = setting_table; row->name; row++)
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
    Error error;
    const Setting *row = setting_find(name, &error);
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
