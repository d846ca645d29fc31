#include "data/fields.h"

#include <stdlib.h>

// What people add to say what a file is.
#define DESCRIPTIONS "about, class, class_name, comment, description, name, type, version"

Strings fields_unknown(const cJSON *object, const char *known) {
    char *list = string_format(DESCRIPTIONS ", %s", known);
    Strings names = strings_split(list, ','), unknown = {0};
    for (const cJSON *item = cJSON_IsObject(object) ? object->child : NULL; item; item = item->next)
        if (!cJSON_IsNull(item) && *item->string != '_' && strings_find(&names, item->string) == NOT_FOUND)
            strings_add(&unknown, "%s", item->string);
    strings_free(&names);
    free(list);
    return unknown;
}

bool fields_check(const cJSON *object, const char *known, const char *way_out, Error *error) {
    Strings unknown = fields_unknown(object, known);
    bool ok = !unknown.count ||
              FAIL(error, "has \"%.60s\", which rnnscope does not follow; %s, or take it out if it changes nothing",
                   unknown.items[0], way_out);
    strings_free(&unknown);
    return ok;
}

const cJSON *field_get(const cJSON *object, const char *key) {
    const cJSON *value = json_get(object, key);
    return cJSON_IsNull(value) ? NULL : value;
}

bool field_flag(const cJSON *object, const char *key, bool *value, Error *error) {
    const cJSON *item = json_get(object, key);
    if (item)
        *value = cJSON_IsTrue(item) || json_number(object, key, 0) != 0;
    return !field_get(object, key) || cJSON_IsBool(item) || cJSON_IsNumber(item) ||
           FAIL(error, "\"%s\" must be true or false", key);
}
