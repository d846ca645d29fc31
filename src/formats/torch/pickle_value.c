// Questions about what a pickle held.
#include "formats/torch/pickle.h"

#include <math.h>

bool pickled_is(const Pickled *value, PickleKind kind) {
    return value && value->kind == kind;
}

const Pickled *pickled_item(const Pickled *list, size_t index) {
    return pickled_is(list, PICKLE_LIST) && index < list->count ? list->items[index] : NULL;
}

const Pickled *pickled_get(const Pickled *dict, const char *key) {
    // Only attributes are looked up, and they are few; the bound keeps a hostile file from making each look-up long.
    enum { MOST_ITEMS = 4096 };
    for (size_t k = 0; pickled_is(dict, PICKLE_DICT) && k + 1 < dict->count && k < MOST_ITEMS; k += 2)
        if (string_equal(pickled_text(dict->items[k]), key))
            return dict->items[k + 1];
    return NULL;
}

const Pickled *pickled_attributes(const Pickled *object) {
    const Pickled *state = object ? object->state : NULL;
    return pickled_is(state, PICKLE_LIST) ? pickled_item(state, 0) : state; // a class with slots saves a pair
}

const Pickled *pickled_attribute(const Pickled *object, const char *name) {
    return pickled_get(pickled_attributes(object), name);
}

const char *pickled_text(const Pickled *value) {
    return pickled_is(value, PICKLE_TEXT) ? value->text : NULL;
}

double pickled_number(const Pickled *value, double fallback) {
    return pickled_is(value, PICKLE_NUMBER) ? value->number : fallback;
}

bool pickled_size(const Pickled *value, size_t *size) {
    double number = pickled_number(value, -1);
    if (!(number >= 0 && number <= 0x1p53) || number != floor(number))
        return false;
    *size = (size_t)number;
    return true;
}

const char *pickled_class(const Pickled *value) {
    if (pickled_is(value, PICKLE_OBJECT))
        value = value->callable;
    if (pickled_is(value, PICKLE_PERSISTENT)) // old PyTorch saves a class as ("module", class, file, source)
        value = pickled_item(value->arguments, 1);
    return pickled_is(value, PICKLE_GLOBAL) ? value->text : "";
}
