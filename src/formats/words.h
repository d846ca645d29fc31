// The readers' tables list names in one string, with spaces between them.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool words_include(const char *words, const char *word);

// The second string of the first row whose words include this one; else `otherwise`.
const char *words_look_up(const char *const rows[][2], size_t count, const char *word, const char *otherwise);

// The options of some classes. A class has those of every row that names it.
typedef struct {
    const char *classes, *read, *harmless;
} KnownOptions;

// True also for a class that has no row.
bool option_is_known(const KnownOptions *rows, size_t count, const char *class, const char *option);
