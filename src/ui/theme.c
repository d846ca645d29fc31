#include "ui/theme.h"

#include "app/arguments.h"
#include "app/paths.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/json.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { THEME_VERSION = 1, MOST_STOPS = 64, MOST_INDICES = 256 };

static const char *const ink_names[INKS] = {"background", "text", "dim", "border",  "title",
                                            "accent",     "good", "bad", "warning", "band"};
static const char *const ramp_names[RAMPS] = {"signed", "gate", "picture", "heat"};

Colour colour_of_index(int index) {
    static const uint8_t levels[] = {0, 95, 135, 175, 215, 255};
    uint8_t grey = (uint8_t)(8 + 10 * (index - 232));
    if (index >= 232)
        return (Colour){grey, grey, grey, (uint8_t)index};
    return (Colour){levels[(index - 16) / 36], levels[(index - 16) / 6 % 6], levels[(index - 16) % 6], (uint8_t)index};
}

// The first sixteen are left out: every terminal has its own.
static uint8_t nearest_index(Colour colour) {
    int best = 16, least = INT32_MAX;
    for (int index = 16; index < 256; index++) {
        Colour other = colour_of_index(index);
        int red = colour.red - other.red, green = colour.green - other.green, blue = colour.blue - other.blue;
        int distance = 3 * red * red + 4 * green * green + 2 * blue * blue;
        best = distance < least ? index : best;
        least = MIN(distance, least);
    }
    return (uint8_t)best;
}

static bool read_index(const cJSON *value, uint8_t *index, Error *error) {
    size_t number = 0;
    if (!json_size(value, &number) || number > 255)
        return FAIL(error, "an index must be from 0 to 255");
    *index = (uint8_t)number;
    return true;
}

// "#rrggbb", or ["#rrggbb", index].
static bool read_colour(const cJSON *value, Colour *colour, Error *error) {
    const cJSON *index = cJSON_IsArray(value) && value->child ? value->child->next : NULL;
    const char *hex = cJSON_GetStringValue(cJSON_IsArray(value) ? value->child : value);
    if (!hex || strlen(hex) != 7 || hex[0] != '#' || strspn(hex + 1, "0123456789abcdefABCDEF") != 6)
        return FAIL(error, "needs a colour such as \"#80c0ff\" or [\"#80c0ff\", 117]");
    unsigned long rgb = strtoul(hex + 1, NULL, 16);
    *colour = (Colour){(uint8_t)(rgb >> 16), (uint8_t)(rgb >> 8), (uint8_t)rgb};
    colour->index = nearest_index(*colour);
    return !index || read_index(index, &colour->index, error);
}

static bool read_colours(const cJSON *list, Colour *colours, int least, int most, Error *error) {
    int count = cJSON_IsArray(list) ? cJSON_GetArraySize(list) : 0;
    if (count < least || count > most)
        return FAIL(error, "needs a list of %d to %d colours", least, most);
    for (const cJSON *item = list->child; item; item = item->next)
        if (!read_colour(item, colours++, error))
            return false;
    return true;
}

static bool read_indices(const cJSON *list, uint8_t *indices, Error *error) {
    if (!cJSON_IsArray(list) || !list->child || cJSON_GetArraySize(list) > MOST_INDICES)
        return FAIL(error, "needs a list of 1 to %d indices", MOST_INDICES);
    for (const cJSON *item = list->child; item; item = item->next)
        if (!read_index(item, indices++, error))
            return false;
    return true;
}

static uint8_t between(uint8_t from, uint8_t to, double share) {
    return (uint8_t)lround(from + (to - from) * share);
}

static bool read_ramp(const cJSON *ramp, Colour *levels, Error *error) {
    Colour stops[MOST_STOPS] = {{0}};
    const cJSON *list = json_get(ramp, "256");
    if (!read_colours(json_get(ramp, "stops"), stops, 2, MOST_STOPS, error))
        return FAIL_WITHIN(error, "stops");
    uint8_t indices[MOST_INDICES] = {0};
    int last = cJSON_GetArraySize(json_get(ramp, "stops")) - 1, listed = cJSON_GetArraySize(list);
    if (list && !read_indices(list, indices, error))
        return FAIL_WITHIN(error, "256");
    for (int level = 0; level < RAMP_LEVELS; level++) {
        double share = (double)level / (RAMP_LEVELS - 1);
        int stop = MIN((int)(share * last), last - 1);
        Colour from = stops[stop], to = stops[stop + 1];
        double part = share * last - stop;
        levels[level] = (Colour){between(from.red, to.red, part), between(from.green, to.green, part),
                                 between(from.blue, to.blue, part)};
        levels[level].index = listed ? indices[lround(share * (listed - 1))] : nearest_index(levels[level]);
    }
    return true;
}

static bool read_theme(const cJSON *root, Theme *theme, Error *error) {
    if (!json_check_version(root, "rnnscope-theme", THEME_VERSION, error))
        return false;
    const cJSON *monochrome = json_get(root, "monochrome");
    if (monochrome && !cJSON_IsBool(monochrome))
        return FAIL(error, "monochrome: needs true or false");
    theme->monochrome = cJSON_IsTrue(monochrome);
    for (Ink k = 0; k < INKS; k++)
        if (!read_colour(json_get(json_get(root, "inks"), ink_names[k]), &theme->inks[k], error))
            return FAIL_WITHIN(error, "inks.%s", ink_names[k]);
    for (RampKind k = 0; k < RAMPS; k++)
        if (!read_ramp(json_get(json_get(root, "ramps"), ramp_names[k]), theme->ramps[k], error))
            return FAIL_WITHIN(error, "ramps.%s", ramp_names[k]);
    if (!read_colours(json_get(root, "series"), theme->series, 1, SERIES_COLOURS, error))
        return FAIL_WITHIN(error, "series");
    for (int given = cJSON_GetArraySize(json_get(root, "series")), k = given; k < SERIES_COLOURS; k++)
        theme->series[k] = theme->series[k - given];
    return true;
}

static char *theme_path(const char *name, Error *error) {
    if (strchr(name, '/') || path_has_extension(name, ".json"))
        return string_copy(name);
    Phrase relative = phrase("themes/%s.json", name);
    char *path = config_path(relative.text);
    if (path && file_exists(path))
        return path;
    free(path);
    if (file_exists(path = data_path(relative.text)))
        return path;
    free(path);
    Strings names = theme_names();
    fail_unknown(error, "theme", name, &names,
                 names.count ? NULL : "set RNNSCOPE_DATA to the folder that holds themes");
    strings_free(&names);
    return NULL;
}

bool theme_load(Theme *theme, const char *name, Error *error) {
    char *path = theme_path(name, error);
    cJSON *root = path ? json_read(path, error) : NULL;
    Theme read = {0};
    bool ok = root && (read_theme(root, &read, error) || FAIL_WITHIN(error, "%s", path));
    if (ok)
        *theme = read;
    cJSON_Delete(root);
    free(path);
    return ok;
}

Strings theme_names(void) {
    Strings names = {0};
    char *folders[] = {data_path("themes"), config_path("themes")};
    for (size_t k = 0; k < COUNT_OF(folders); k++) {
        folder_names(folders[k], ".json", &names);
        free(folders[k]);
    }
    return names;
}

Colour theme_ramp(const Theme *theme, RampKind ramp, double share) {
    return theme->ramps[ramp][lround((isnan(share) ? 0.5 : CLAMP(share, 0, 1)) * (RAMP_LEVELS - 1))];
}

static double linear_light(uint8_t channel) {
    return channel <= 10 ? channel / 255.0 / 12.92 : pow((channel / 255.0 + 0.055) / 1.055, 2.4);
}

static double luminance(Colour colour) {
    return 0.2126 * linear_light(colour.red) + 0.7152 * linear_light(colour.green) + 0.0722 * linear_light(colour.blue);
}

double colour_contrast(Colour a, Colour b) {
    double ratio = (luminance(a) + 0.05) / (luminance(b) + 0.05);
    return ratio < 1 ? 1 / ratio : ratio;
}

// A terminal may show either form of the colours.
static double least_contrast(Colour a, Colour b) {
    bool known = a.index >= 16 && b.index >= 16;
    return MIN(colour_contrast(a, b),
               known ? colour_contrast(colour_of_index(a.index), colour_of_index(b.index)) : INFINITY);
}

Colour theme_text_on(const Theme *theme, Colour fill) {
    Colour text = theme->inks[INK_TEXT], background = theme->inks[INK_BACKGROUND];
    return least_contrast(text, fill) >= least_contrast(background, fill) ? text : background;
}
