// Strings: building, listing, parsing and making safe to show.
#pragma once

#include "rnnscope/base/error.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// A growing string. {0} is empty.
typedef struct {
    char *bytes;
    size_t length, capacity;
} Text;

void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_add_list(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
// Inside a variadic function: adds what `format` and the arguments after it spell.
#define TEXT_ADD_FORMAT(text, format)                                                                                  \
    do {                                                                                                               \
        va_list arguments_;                                                                                            \
        va_start(arguments_, format);                                                                                  \
        text_add_list(text, format, arguments_);                                                                       \
        va_end(arguments_);                                                                                            \
    } while (0)
void text_add_bytes(Text *text, const void *bytes, size_t length);
// Adds a file's text with control characters, direction overrides and broken UTF-8 spelled out, as in \x1b.
void text_add_escaped(Text *text, const char *untrusted);
// Adds one CSV field, quoted where needed, with an apostrophe before what a spreadsheet would run as a formula.
void text_add_csv(Text *text, const char *untrusted);
// What text_add_csv was given, from the cell that a CSV reader finds. The caller frees it.
char *string_from_csv(const char *cell);
// Adds what is inside the quotes that `string` begins with. Returns what follows, or NULL if they are not closed.
const char *text_add_unquoted(Text *text, const char *string);
const char *text_string(const Text *text);
// Hands the string to the caller and leaves `text` empty.
char *text_take(Text *text);
void text_free(Text *text);

char *string_format(const char *format, ...) PRINTF_LIKE(1, 2);
// NULL gives NULL.
char *string_copy(const char *string);
// Frees *slot and stores a copy of `string`, which may be NULL or point into *slot.
void string_replace(char **slot, const char *string);
// False when either is NULL.
bool string_equal(const char *a, const char *b);
// Whether it is one of the words, in any case.
bool string_among(const char *string, const char *const *words, size_t count);
bool string_starts(const char *string, const char *prefix);
bool string_ends(const char *string, const char *suffix);
// Inline, since a table's every cell goes through it.
static inline const char *skip_digits(const char *at) {
    while (*at >= '0' && *at <= '9')
        at++;
    return at;
}
// The form in which names are compared: without case or outer spaces. The caller frees it.
char *string_folded(const char *name);
// Cuts outer white space in place.
char *string_trim(char *string);
// Edits from one short word to another, ignoring case, with a swap of neighbours as one edit.
size_t typo_distance(const char *a, const char *b);
// Terminal columns taken by the escaped form of a string.
size_t string_width(const char *string);

// An owned list of strings. {0} is empty.
typedef struct {
    char **items;
    size_t count;
} Strings;

#define NOT_FOUND SIZE_MAX

void strings_add(Strings *list, const char *format, ...) PRINTF_LIKE(2, 3);
// Unless the list has that string already.
void strings_add_once(Strings *list, const char *format, ...) PRINTF_LIKE(2, 3);
void strings_add_all(Strings *list, const Strings *more);
void strings_remove(Strings *list, size_t index);
// The trimmed pieces between separators; none for an empty string.
Strings strings_split(const char *string, char separator);
// The same at commas, where a name in double quotes, as in CSV, keeps its commas and spaces.
Strings names_split(const char *list);
// The inverse of names_split.
char *names_join(const Strings *names);
char *strings_join(const Strings *list, const char *separator);
size_t strings_find(const Strings *list, const char *string);
void strings_sort(Strings *list);
// The item that `typo` most likely meant, or NULL when none is near.
const char *strings_nearest(const Strings *list, const char *typo);
void strings_free(Strings *list);

// A short string by value, for use inside one printf call.
typedef struct {
    char text[64];
} Phrase;

Phrase phrase(const char *format, ...) PRINTF_LIKE(1, 2);
// "10,000".
Phrase with_commas(size_t count);
// "1 step", "10,000 steps".
Phrase counted(size_t count, const char *noun);

// A:B with B left out. An open end is SIZE_MAX.
typedef struct {
    size_t begin, end;
} Range;

#define WHOLE_RANGE ((Range){0, SIZE_MAX})

// Each parser takes the whole string or nothing. Numbers are finite.
bool parse_size(const char *string, size_t *value);
bool parse_number(const char *string, double *value);
// "A:B", "A:", ":B", or "A" for that one alone.
bool parse_range(const char *string, Range *range);
