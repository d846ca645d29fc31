// The readers' tables list names in one string, with spaces between them.
#pragma once

#include <stdbool.h>

bool words_include(const char *words, const char *word);
