// cJSON with its traps covered: case-sensitive keys, the whole input, a place in errors, and NaN as Python writes it.
#pragma once

#include "rnnscope/base/error.h"

#include <cJSON.h>
#include <stddef.h>

// NaN and Infinity become null. The error gives the line and column.
cJSON *json_parse(const char *text, size_t length, Error *error);
// Takes `value`, and if it is a string gives the JSON inside, as json.dump(model.to_json()) leaves it.
cJSON *json_unquoted(cJSON *value, Error *error);
// For a reader that counts the levels itself.
bool json_check_depth(size_t depth, Error *error);
// The error names the file.
cJSON *json_read(const char *path, Error *error);
bool json_write(const char *path, const cJSON *value, Error *error);

// Each takes NULL for `object`, and gives the fallback when the key is missing or of another type.
const cJSON *json_get(const cJSON *object, const char *key);
const char *json_string(const cJSON *object, const char *key, const char *fallback);
double json_number(const cJSON *object, const char *key, double fallback);
bool json_bool(const cJSON *object, const char *key, bool fallback);
// Whether `value` is a whole number from 0 to 2^53.
bool json_size(const cJSON *value, size_t *size);

// Checks the version that our own formats keep under `key`.
bool json_check_version(const cJSON *object, const char *key, int newest, Error *error);
// A float with the digits that it has, rather than those of the nearest double; null if not finite.
cJSON *json_float(float value);
cJSON *json_floats(const float *values, size_t count);
// Appends an empty object to an array, and returns it.
cJSON *json_append_object(cJSON *array);
