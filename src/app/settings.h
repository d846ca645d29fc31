// What `set`, --set, a setup file and the configuration change, from the tables of the features.
#pragma once

#include "app/arguments.h"
#include "rnnscope/base/json.h"

typedef enum { SETTING_TEXT, SETTING_CHOICE, SETTING_NUMBER, SETTING_WHOLE, SETTING_RANGE } SettingType;

typedef struct {
    const char *name;
    SettingType type;
    const char *initial; // "auto" where the program works the value out
    const char *help;
    const char *choices; // with | between
    double least, most;
    bool personal; // about the user rather than the model: kept by `remember`, and not by `save`
    // For a typed value that only its feature can judge, such as a theme. May be NULL.
    bool (*check)(const char *value, Error *error);
} Setting;

// Tables of settings and of presets end with a row of {0}.
typedef struct {
    const char *name, *settings; // KEY=VALUE, with spaces between
} Preset;

// The choices of a VIEW.sort, in the order of UnitOrder.
#define UNIT_ORDERS "index|activity|similarity|change|age"

Strings setting_names(void);
// Both are NULL when there is none.
const Setting *setting_at(size_t index);
const Setting *setting_named(const char *name);

// The values that differ from the table's. {0} has none.
typedef struct {
    Arguments changed;
} Settings;

const Setting *setting_find(const char *name, Error *error);
// "default" puts the initial value back.
bool settings_set(Settings *settings, const char *name, const char *value, Error *error);
Strings preset_names(void);
bool settings_apply_preset(Settings *settings, const char *name, Error *error);
// Applies --preset, then each --set KEY=VALUE.
bool settings_apply_arguments(Settings *settings, const Arguments *arguments, Error *error);
bool settings_apply_json(Settings *settings, const cJSON *object, Error *error);
cJSON *settings_json(const Settings *settings, bool personal);
Settings settings_copy(const Settings *settings);
bool settings_equal(const Settings *a, const Settings *b);
void settings_free(Settings *settings);

// The name must be in the table.
const char *setting(const Settings *settings, const char *name);
// NaN for "auto".
double setting_number(const Settings *settings, const char *name);
size_t setting_choice(const Settings *settings, const char *name);
bool setting_is(const Settings *settings, const char *name, const char *value);

// A JSON string, number, truth value or list of those as it would be typed, or NULL.
char *json_as_typed(const cJSON *value);
