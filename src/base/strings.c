#include "rnnscope/base/memory.h"
#include "rnnscope/base/text.h"

#include <ctype.h>
#include <string.h>

void strings_add(Strings *list, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    APPEND(list->items, list->count, string_copy(text_string(&text)));
    text_free(&text);
}

void strings_add_once(Strings *list, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    if (strings_find(list, text_string(&text)) == NOT_FOUND)
        APPEND(list->items, list->count, text_take(&text));
    text_free(&text);
}

void strings_add_all(Strings *list, const Strings *more) {
    for (size_t k = 0; k < more->count; k++)
        APPEND(list->items, list->count, string_copy(more->items[k]));
}

void strings_remove(Strings *list, size_t index) {
    free(list->items[index]);
    memmove(list->items + index, list->items + index + 1, (--list->count - index) * sizeof *list->items);
}

Strings strings_split(const char *string, char separator) {
    Strings pieces = {0};
    for (const char *at = *string ? string : NULL; at;) {
        const char *end = strchr(at, separator);
        size_t length = end ? (size_t)(end - at) : strlen(at);
        APPEND(pieces.items, pieces.count, string_trim(memcpy(NEW(char, length + 1), at, length)));
        at = end ? end + 1 : NULL;
    }
    return pieces;
}

char *strings_join(const Strings *list, const char *separator) {
    Text text = {0};
    for (size_t k = 0; k < list->count; k++)
        text_add(&text, "%s%s", k ? separator : "", list->items[k]);
    return text_take(&text);
}

size_t strings_find(const Strings *list, const char *string) {
    for (size_t k = 0; k < list->count; k++)
        if (string_equal(list->items[k], string))
            return k;
    return NOT_FOUND;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(Strings *list) {
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_strings);
}

enum { LONGEST_WORD = 48 };

size_t typo_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, LONGEST_WORD), columns = strnlen(b, LONGEST_WORD);
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = (size_t)MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1U);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

const char *strings_nearest(const Strings *list, const char *typo) {
    const char *nearest = NULL;
    size_t least = 2 + strlen(typo) / 4;
    for (size_t k = 0; k < list->count; k++) {
        size_t distance = typo_distance(typo, list->items[k]);
        if (strlen(typo) > 1 && string_starts(list->items[k], typo))
            distance = MIN(distance, 1);
        if (distance < least) {
            least = distance;
            nearest = list->items[k];
        }
    }
    return nearest;
}

void strings_free(Strings *list) {
    for (size_t k = 0; k < list->count; k++)
        free(list->items[k]);
    free(list->items);
    *list = (Strings){0};
}
