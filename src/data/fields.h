// The fields of a Python object that was saved as JSON. None is passed over unless it is known to be harmless.
#pragma once

#include "rnnscope/base/json.h"
#include "rnnscope/base/text.h"

// The names of those that are not in `known`, which has commas between. Null and private fields ask for nothing.
Strings fields_unknown(const cJSON *object, const char *known);
// Refuses the first such by name.
bool fields_check(const cJSON *object, const char *known, const char *way_out, Error *error);
// NULL for null, too.
const cJSON *field_get(const cJSON *object, const char *key);
// As Python's `if` takes it, so 0 and null are false. A missing field leaves `value` alone.
bool field_flag(const cJSON *object, const char *key, bool *value, Error *error);
