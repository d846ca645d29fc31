#include "rnnscope/base/string_index.h"

#include "rnnscope/base/memory.h"

#include <string.h>

typedef struct IndexSlot {
    const char *key;
    size_t value;
} Slot;

// FNV-1a. It starts from the table's address, so that a file cannot choose keys that collide.
static Slot *find_slot(const StringIndex *index, const char *key, size_t length) {
    uint64_t hash = (uintptr_t)index->slots;
    for (size_t k = 0; k < length; k++)
        hash = (hash ^ (uint8_t)key[k]) * 0x100000001B3;
    for (size_t at = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15 >> 32;; at++) {
        Slot *slot = &index->slots[at & (index->capacity - 1)];
        if (!slot->key || (strncmp(slot->key, key, length) == 0 && !slot->key[length]))
            return slot;
    }
}

size_t string_index_find(const StringIndex *index, const char *key, size_t length) {
    const Slot *slot = index->count ? find_slot(index, key, length) : NULL;
    return slot && slot->key ? slot->value : NOT_FOUND;
}

// It is kept at most half full.
static void grow(StringIndex *index) {
    StringIndex old = *index;
    index->capacity = MAX(2 * old.capacity, 16);
    index->slots = NEW(Slot, index->capacity);
    for (size_t k = 0; k < old.capacity; k++)
        if (old.slots[k].key)
            *find_slot(index, old.slots[k].key, strlen(old.slots[k].key)) = old.slots[k];
    free(old.slots);
}

void string_index_add(StringIndex *index, const char *key, size_t value) {
    if (2 * index->count >= index->capacity)
        grow(index);
    Slot *slot = find_slot(index, key, strlen(key));
    if (!slot->key) {
        *slot = (Slot){key, value};
        index->count++;
    }
}

void string_index_free(StringIndex *index) {
    free(index->slots);
    *index = (StringIndex){0};
}
