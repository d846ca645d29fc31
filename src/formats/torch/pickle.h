// Python pickles, protocols 2 to 5, read as plain data. Nothing is imported or called: a global is only its name, and
// a call is only a record of what would be called with what. Values may share parts and form cycles.
#pragma once

#include "rnnscope/formats/array.h"

typedef enum {
    PICKLE_NONE,
    PICKLE_NUMBER, // booleans too; an integer past 64 bits is NaN
    PICKLE_TEXT,
    PICKLE_BYTES,
    PICKLE_LIST, // tuples and sets too
    PICKLE_DICT, // OrderedDict too
    PICKLE_GLOBAL,
    PICKLE_OBJECT,     // the result of a call
    PICKLE_PERSISTENT, // a reference to something outside the pickle
} PickleKind;

typedef struct Pickled Pickled;
struct Pickled {
    PickleKind kind;
    uint32_t index; // in Pickle.values
    union {
        double number;
        char *text;              // text, or a global as "module.name"
        const uint8_t *bytes;    // inside the input
        const Pickled *callable; // what an object's call names
    };
    size_t length;            // of text or bytes
    const Pickled *arguments; // an object's, or a persistent id
    const Pickled *state;     // an object's attributes
    Pickled **items;          // a dict alternates keys and values
    size_t count;
};

typedef struct {
    const Pickled *root;
    Pickled **values;
    size_t count;
} Pickle;

bool is_pickle(const Blob *blob);
// Reads one pickle and moves `input` past it. Call pickle_free whatever the result.
bool pickle_read(Slice *input, Pickle *pickle, Error *error);
void pickle_free(Pickle *pickle);

// Each of these takes NULL, and gives NULL, false or the fallback for a value of another kind.
bool pickled_is(const Pickled *value, PickleKind kind);
const Pickled *pickled_item(const Pickled *list, size_t index);
const Pickled *pickled_get(const Pickled *dict, const char *key);
const Pickled *pickled_attributes(const Pickled *object);
const Pickled *pickled_attribute(const Pickled *object, const char *name);
const char *pickled_text(const Pickled *value);
double pickled_number(const Pickled *value, double fallback);
// Whether the value is a whole number from 0 to 2^53.
bool pickled_size(const Pickled *value, size_t *size);
// The "module.name" of a global, or of what made an object; "" when there is none.
const char *pickled_class(const Pickled *value);
