#include "rnnscope/base/text.h"

#include "rnnscope/base/memory.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

static void reserve(Text *text, size_t more) {
    if (text->bytes && text->length + more < text->capacity)
        return;
    text->capacity = 2 * (text->length + more) + 16;
    char *larger = NEW(char, text->capacity);
    if (text->bytes)
        memcpy(larger, text->bytes, text->length);
    free(text->bytes);
    text->bytes = larger;
}

void text_add_list(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        return;
    reserve(text, (size_t)length);
    vsnprintf(text->bytes + text->length, (size_t)length + 1, format, arguments);
    text->length += (size_t)length;
}

void text_add(Text *text, const char *format, ...) {
    TEXT_ADD_FORMAT(text, format);
}

void text_add_bytes(Text *text, const void *bytes, size_t length) {
    reserve(text, length);
    if (length)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

const char *text_string(const Text *text) {
    return text->bytes ? text->bytes : "";
}

char *text_take(Text *text) {
    char *string = text->bytes ? text->bytes : NEW(char, 1);
    *text = (Text){0};
    return string;
}

void text_free(Text *text) {
    free(text->bytes);
    *text = (Text){0};
}

char *string_format(const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    return text_take(&text);
}

char *string_copy(const char *string) {
    return string ? duplicate(string, strlen(string) + 1, 1) : NULL;
}

void string_replace(char **slot, const char *string) {
    char *copy = string_copy(string);
    free(*slot);
    *slot = copy;
}

bool string_equal(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

bool string_among(const char *string, const char *const *words, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (strcasecmp(string, words[k]) == 0)
            return true;
    return false;
}

bool string_starts(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool string_ends(const char *string, const char *suffix) {
    size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && strcmp(string + length - tail, suffix) == 0;
}

char *string_trim(char *string) {
    size_t begin = strspn(string, " \t\r\n\f\v"), end = strlen(string);
    while (end > begin && strchr(" \t\r\n\f\v", string[end - 1]))
        end--;
    memmove(string, string + begin, end - begin);
    string[end - begin] = '\0';
    return string;
}

char *string_folded(const char *name) {
    char *form = (char *)utf8proc_NFKC_Casefold((const uint8_t *)name);
    return string_trim(form ? form : string_copy(name));
}

Phrase phrase(const char *format, ...) {
    Phrase result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

Phrase with_commas(size_t count) {
    Phrase digits = phrase("%zu", count), result = {{0}};
    size_t length = strlen(digits.text);
    for (size_t from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            result.text[to++] = ',';
        result.text[to++] = digits.text[from];
    }
    return result;
}

Phrase counted(size_t count, const char *noun) {
    const char *plural = string_ends(noun, "s") || string_ends(noun, "tch") ? "es" : "s";
    return phrase("%s %s%s", with_commas(count).text, noun, count == 1 ? "" : plural);
}
