#include "formats/table/json_scan.h"

#include "rnnscope/base/limits.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <ctype.h>
#include <string.h>
#include <utf8proc.h>

enum { HEX_DIGITS = 4, UNIT_SIZE = 2 + HEX_DIGITS, HIGH_HALF = 0xD800, LOW_HALF = 0xDC00, HALF_BITS = 10 };

// Reads \uXXXX; −1 for anything else.
static int32_t read_unit(const char *at) {
    int32_t unit = at[0] == '\\' && at[1] == 'u' ? 0 : -1;
    for (size_t k = 2; unit >= 0 && k < UNIT_SIZE; k++)
        unit = !isxdigit((unsigned char)at[k]) ? -1 : unit << 4 | (at[k] <= '9' ? at[k] - '0' : (at[k] & 7) + 9);
    return unit;
}

// Returns the size of the escape that starts here, or 0 if it is none.
static size_t read_escape(const char *at, int32_t *code) {
    static const char codes[UINT8_MAX + 1] = {
        ['"'] = '"', ['\\'] = '\\', ['/'] = '/', ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};
    if ((*code = (uint8_t)codes[(uint8_t)at[1]]))
        return 2;
    *code = read_unit(at);
    if (*code < 0 || *code >> HALF_BITS == LOW_HALF >> HALF_BITS)
        return 0;
    if (*code >> HALF_BITS != HIGH_HALF >> HALF_BITS)
        return UNIT_SIZE;
    int32_t low = read_unit(at + UNIT_SIZE);
    if (low < 0 || low >> HALF_BITS != LOW_HALF >> HALF_BITS)
        return 0;
    *code = 0x10000 + ((*code - HIGH_HALF) << HALF_BITS) + (low - LOW_HALF);
    return (size_t)2 * UNIT_SIZE;
}

// Each of these returns the end of what starts at `at`, or NULL if it is invalid.
static const char *skip_string(const char *at) {
    if (*at++ != '"')
        return NULL;
    for (size_t size; *at != '"'; at += size)
        if (!(size = *at == '\\' ? read_escape(at, &(int32_t){0}) : *at != '\0'))
            return NULL;
    return at + 1;
}

static const char *skip_some_digits(const char *at) {
    const char *end = skip_digits(at);
    return end > at ? end : NULL;
}

static const char *skip_scalar(const char *at) {
    static const char *const words[] = {"true", "false", "null", "NaN", "Infinity", "-Infinity"};
    const char *end = skip_some_digits(at + (*at == '-'));
    for (size_t k = 0; !end && k < COUNT_OF(words); k++)
        if (*at == *words[k] && strncmp(at, words[k], strlen(words[k])) == 0)
            return at + strlen(words[k]);
    if (end && *end == '.')
        end = skip_digits(end + 1); // there may be none, as in "1.", which people write
    return end && (*end == 'e' || *end == 'E') ? skip_some_digits(end + 1 + (end[1] == '+' || end[1] == '-')) : end;
}

static const char *skip_space(const char *at) {
    while (*at && (uint8_t)*at <= ' ')
        at++;
    return at;
}

static bool next_item(JsonScan *scan, char closer, JsonSpan *key, JsonSpan *value);

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_JSON_DEPTH
static const char *skip_value(JsonScan *scan, const char *at) {
    if (*at != '{' && *at != '[')
        return *at == '"' ? skip_string(at) : skip_scalar(at);
    JsonScan inner = {at, scan->depth};
    for (JsonSpan key, value; next_item(&inner, *at == '{' ? '}' : ']', &key, &value);)
        continue;
    scan->depth = inner.invalid ? inner.depth : scan->depth;
    return inner.invalid ? NULL : inner.at;
}

// The scan is at the opening bracket, or at the comma or the closer that follows an item.
// NOLINTNEXTLINE(misc-no-recursion)
static bool next_item(JsonScan *scan, char closer, JsonSpan *key, JsonSpan *value) {
    bool opens = *scan->at == '{' || *scan->at == '[';
    const char *at = *scan->at == closer ? scan->at : skip_space(scan->at + 1), *end = NULL;
    scan->depth += opens;
    if (scan->depth <= MAX_JSON_DEPTH && *at == closer && (opens || at == scan->at)) {
        scan->at = at + 1;
        return false;
    }
    if (closer == '}' && (end = skip_string(at))) {
        *key = (JsonSpan){at, (size_t)(end - at)};
        at = skip_space(end);
        end = *at == ':' ? at = skip_space(at + 1) : NULL;
    }
    end = (end || closer == ']') && scan->depth <= MAX_JSON_DEPTH ? skip_value(scan, at) : NULL;
    if (end) {
        *value = (JsonSpan){at, (size_t)(end - at)};
        scan->at = skip_space(end);
    }
    scan->invalid = !end || (*scan->at != ',' && *scan->at != closer);
    return !scan->invalid;
}

bool json_next_member(JsonScan *scan, JsonSpan *key, JsonSpan *value) {
    return next_item(scan, '}', key, value);
}

// As cJSON would print it: with no spaces between its parts, and with only the escapes that are needed.
static JsonSpan compact(JsonSpan value, char *room) {
    char *out = room;
    bool quoted = false;
    for (const char *at = value.at; at < value.at + value.length;) {
        int32_t code = 0;
        size_t size = *at == '\\' ? read_escape(at, &code) : 1;
        quoted ^= *at == '"';
        if (code >= ' ' && code != '"' && code != '\\')
            out += utf8proc_encode_char(code, (uint8_t *)out);
        else if (size > 1)
            out = (char *)memcpy(out, at, size) + size;
        else if (quoted || (uint8_t)*at > ' ')
            *out++ = *at;
        at += size;
    }
    return (JsonSpan){room, (size_t)(out - room)};
}

JsonSpan json_span_text(JsonSpan value, char *room) {
    char first = value.at[*value.at == '-'];
    if (first == '[' || first == '{')
        return compact(value, room);
    if (*value.at != '"')
        return (JsonSpan){value.at, first == 'n' || first == 'N' || first == 'I' ? 0 : value.length};
    const char *at = value.at + 1, *end = value.at + value.length - 1;
    if (!memchr(at, '\\', (size_t)(end - at)))
        return (JsonSpan){at, (size_t)(end - at)};
    char *out = room;
    for (int32_t code = 1; at < end && code;) { // a NUL ends the text
        if (*at != '\\') {
            *out++ = *at++;
        } else {
            at += read_escape(at, &code);
            out += code ? utf8proc_encode_char(code, (uint8_t *)out) : 0;
        }
    }
    return (JsonSpan){room, (size_t)(out - room)};
}
