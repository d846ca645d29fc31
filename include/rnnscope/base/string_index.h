// A hash table from strings to numbers. It borrows its keys. {0} is empty.
#pragma once

#include "rnnscope/base/text.h"

typedef struct {
    struct IndexSlot *slots;
    size_t count, capacity;
} StringIndex;

// The key's `length` bytes hold no NUL, and need not end in one. NOT_FOUND if it is not there.
size_t string_index_find(const StringIndex *index, const char *key, size_t length);
// A key that is there already keeps its value.
void string_index_add(StringIndex *index, const char *key, size_t value);
void string_index_free(StringIndex *index);
