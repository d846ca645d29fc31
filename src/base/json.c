#include "rnnscope/base/json.h"

#include "rnnscope/base/file.h"
#include "rnnscope/base/limits.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <math.h>
#include <string.h>

static size_t non_finite_length(const char *at, size_t left) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
    for (size_t k = 0; k < COUNT_OF(words); k++)
        if (*at == words[k][0] && left >= strlen(words[k]) && memcmp(at, words[k], strlen(words[k])) == 0)
            return strlen(words[k]);
    return 0;
}

// NaN becomes null, and an infinity a number that overflows to it.
static Text without_non_finite(const char *text, size_t length) {
    Text plain = {0};
    size_t copied = 0;
    bool quoted = false;
    for (size_t at = 0; at < length; at++) {
        size_t word = quoted ? 0 : non_finite_length(text + at, length - at);
        if (word) {
            text_add_bytes(&plain, text + copied, at - copied);
            text_add(&plain, "%s", text[at] == 'N' ? "null" : text[at] == '-' ? "-1e999" : "1e999");
            copied = at + word;
            at = copied - 1;
        } else if (text[at] == '"') {
            quoted = !quoted;
        } else if (quoted && text[at] == '\\') {
            at++;
        }
    }
    text_add_bytes(&plain, text + copied, length - copied);
    return plain;
}

bool json_check_depth(size_t depth, Error *error) {
    return within_limit(depth, MAX_JSON_DEPTH, "levels of JSON", "nest it less deeply", error);
}

// Every value but the first follows a comma or opens a list or an object.
static bool json_within_limits(const char *text, size_t length, Error *error) {
    static const char WAY_OUT[] = "save a smaller file, with any numbers as .npy";
    if (!within_limit(length, MAX_JSON_BYTES, "bytes of JSON", WAY_OUT, error))
        return false;
    size_t values = 1, depth = 0;
    bool quoted = false;
    for (size_t at = 0; at < length && depth <= MAX_JSON_DEPTH; at++) {
        char c = text[at];
        quoted ^= c == '"';
        if (quoted) {
            at += c == '\\';
        } else if (c == '[' || c == '{') {
            values++, depth++;
        } else {
            values += c == ',';
            depth -= depth && (c == ']' || c == '}');
        }
    }
    return json_check_depth(depth, error) && within_limit(values, MAX_JSON_VALUES, "JSON values", WAY_OUT, error);
}

cJSON *json_parse(const char *text, size_t length, Error *error) {
    if (!json_within_limits(text, length, error))
        return NULL;
    Text plain = without_non_finite(text, length);
    const char *end = NULL;
    cJSON *value = cJSON_ParseWithOpts(plain.bytes, &end, true);
    if (!value) {
        size_t line = 1, column = 1;
        for (const char *at = plain.bytes; end && at < end; at++) {
            line += *at == '\n';
            column = *at == '\n' ? 1 : column + 1;
        }
        FAIL(error, "is not valid JSON at line %zu, column %zu", line, column);
    }
    text_free(&plain);
    return value;
}

cJSON *json_unquoted(cJSON *value, Error *error) {
    const char *text = cJSON_GetStringValue(value);
    if (!text)
        return value;
    cJSON *inner = json_parse(text, strlen(text), error);
    if (!inner)
        FAIL_WITHIN(error, "the JSON inside a string");
    cJSON_Delete(value);
    return inner;
}

cJSON *json_read(const char *path, Error *error) {
    char *text = file_read_text(path, MAX_JSON_BYTES, error);
    if (!text)
        return NULL;
    cJSON *value = json_parse(text, strlen(text), error);
    if (!value)
        FAIL_WITHIN(error, "%s", path);
    free(text);
    return value;
}

bool json_write(const char *path, const cJSON *value, Error *error) {
    char *printed = cJSON_Print(value);
    char *text = string_format("%s\n", printed);
    bool ok = file_write(path, text, strlen(text), error);
    free(text);
    free(printed);
    return ok;
}

const cJSON *json_get(const cJSON *object, const char *key) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *object, const char *key, const char *fallback) {
    const char *string = cJSON_GetStringValue(json_get(object, key));
    return string ? string : fallback;
}

double json_number(const cJSON *object, const char *key, double fallback) {
    const cJSON *value = json_get(object, key);
    return value && cJSON_IsNumber(value) ? value->valuedouble : fallback;
}

bool json_bool(const cJSON *object, const char *key, bool fallback) {
    const cJSON *value = json_get(object, key);
    return cJSON_IsBool(value) ? cJSON_IsTrue(value) : fallback;
}

bool json_size(const cJSON *value, size_t *size) {
    double number = value && cJSON_IsNumber(value) ? value->valuedouble : -1;
    if (!(number >= 0 && number <= 0x1p53 && number == floor(number)))
        return false;
    *size = (size_t)number;
    return true;
}

bool json_check_version(const cJSON *object, const char *key, int newest, Error *error) {
    size_t version = 0;
    if (!json_size(json_get(object, key), &version) || version == 0)
        return FAIL(error, "has no format version; add \"%s\": %d", key, newest);
    if (version > (size_t)newest)
        return FAIL(error, "has format version %zu, and this rnnscope reads up to %d; upgrade rnnscope", version,
                    newest);
    return true;
}

cJSON *json_float(float value) {
    if (!isfinite(value))
        return cJSON_CreateNull();
    double shortest = 0;
    for (int digits = 6; digits <= 9; digits++)
        if ((float)(shortest = strtod(phrase("%.*g", digits, value).text, NULL)) == value)
            break;
    return cJSON_CreateNumber(shortest);
}

cJSON *json_floats(const float *values, size_t count) {
    cJSON *array = cJSON_CreateArray();
    for (size_t k = 0; k < count; k++)
        cJSON_AddItemToArray(array, json_float(values[k]));
    return array;
}

cJSON *json_append_object(cJSON *array) {
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}
