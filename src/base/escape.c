// Text made safe for a terminal or a spreadsheet, and read back.
#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <string.h>
#include <utf8proc.h>

static bool is_invisible(utf8proc_int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP || category == UTF8PROC_CATEGORY_CN;
}

void text_add_escaped(Text *text, const char *untrusted) {
    const uint8_t *at = (const uint8_t *)untrusted;
    while (*at) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t length = utf8proc_iterate(at, (utf8proc_ssize_t)strnlen((const char *)at, 4), &code);
        if (length <= 0)
            text_add(text, "\\x%02x", *at);
        else if (is_invisible(code))
            text_add(text, code < 0x80 ? "\\x%02x" : code <= 0xffff ? "\\u%04x" : "\\U%08x", (unsigned)code);
        else
            text_add_bytes(text, at, (size_t)length);
        at += MAX(length, 1);
    }
}

size_t string_width(const char *string) {
    Text shown = {0};
    text_add_escaped(&shown, string);
    size_t width = 0;
    for (size_t at = 0; at < shown.length;) {
        utf8proc_int32_t code = 0;
        at += (size_t)utf8proc_iterate((const uint8_t *)shown.bytes + at, (utf8proc_ssize_t)(shown.length - at), &code);
        width += (size_t)utf8proc_charwidth(code);
    }
    text_free(&shown);
    return width;
}

// In double quotes, with its own doubled.
static void text_add_quoted(Text *text, const char *string) {
    text_add(text, "\"");
    for (const char *at = string; *at; at++)
        text_add_bytes(text, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    text_add(text, "\"");
}

const char *text_add_unquoted(Text *text, const char *string) {
    for (const char *at = string + 1; *string == '"' && *at; at++) {
        if (*at == '"' && *++at != '"')
            return at;
        text_add_bytes(text, at, 1);
    }
    return NULL;
}

// A text's own apostrophes before a formula get one more, so that the guard can be told from them.
static bool needs_guard(const char *field) {
    const char *start = field + strspn(field, "'");
    double number;
    start += strspn(start, " ");
    return *start && strchr("=+-@", *start) && !parse_number(start, &number);
}

// The length of an invisible character or a backslash that is spelled out here, or 0.
static size_t escape_at(const char *at, utf8proc_int32_t *code) {
    size_t digits = *at != '\\' ? 0 : at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
    char hex[9] = {0};
    if (!digits || strspn(strncpy(hex, at + 2, digits), "0123456789abcdef") != digits)
        return 0;
    unsigned long value = strtoul(hex, NULL, 16);
    *code = value <= (digits == 2 ? 0x7fU : 0x10ffffU) ? (utf8proc_int32_t)value : 0;
    return *code && (*code == '\\' || is_invisible(*code)) ? 2 + digits : 0;
}

void text_add_csv(Text *text, const char *untrusted) {
    Text literal = {0}, field = {0};
    utf8proc_int32_t code;
    for (const char *at = untrusted; *at; at++)
        text_add_bytes(&literal, escape_at(at, &code) ? "\\x5c" : at, escape_at(at, &code) ? 4 : 1);
    text_add(&field, "%s", needs_guard(untrusted) ? "'" : "");
    text_add_escaped(&field, text_string(&literal));
    if (strpbrk(field.bytes, ",\";|") || *field.bytes == ' ' || string_ends(field.bytes, " "))
        text_add_quoted(text, field.bytes);
    else
        text_add(text, "%s", field.bytes);
    text_free(&literal);
    text_free(&field);
}

char *string_from_csv(const char *cell) {
    Text text = {0};
    utf8proc_int32_t code;
    for (size_t length; *cell; cell += MAX(length, 1)) {
        uint8_t bytes[4] = {(uint8_t)*cell};
        length = escape_at(cell, &code);
        text_add_bytes(&text, bytes, length ? (size_t)utf8proc_encode_char(code, bytes) : 1);
    }
    char *string = text_take(&text);
    return *string == '\'' && needs_guard(string) ? memmove(string, string + 1, strlen(string)) : string;
}

Strings names_split(const char *list) {
    Strings names = {0};
    for (const char *at = *list ? list : NULL; at; at = *at ? at + 1 : NULL) {
        Text name = {0};
        const char *end = text_add_unquoted(&name, at + strspn(at, " "));
        if (!end || (*end && *end != ',')) {
            end = at + strcspn(at, ",");
            name.length = 0;
            text_add_bytes(&name, at, (size_t)(end - at));
            string_trim(name.bytes);
        }
        APPEND(names.items, names.count, text_take(&name));
        at = end;
    }
    return names;
}

char *names_join(const Strings *names) {
    Text list = {0};
    for (size_t k = 0; k < names->count; k++) {
        char *name = names->items[k], *trimmed = string_trim(string_copy(name));
        text_add(&list, "%s", k ? "," : "");
        if (strpbrk(name, ",\"") || !string_equal(name, trimmed))
            text_add_quoted(&list, name);
        else
            text_add(&list, "%s", name);
        free(trimmed);
    }
    return text_take(&list);
}
