// Options, whether they come from the command line, a setup file or the prompt.
#pragma once

#include "rnnscope/base/text.h"

typedef enum {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_FILE,   // in a setup file, relative to it
    OPTION_SOURCE, // a file, or the name of a column
    OPTION_WHOLE,  // from 0
    OPTION_COUNT,  // from 1
    OPTION_NUMBER, // from 0
    OPTION_RANGE,
    OPTION_CHOICE, // one of `argument`, which has | between
    OPTION_NAMES,  // with commas between; in a setup file, a list
} OptionType;

// Tables of options end with a row of {0}.
typedef struct {
    const char *name;
    OptionType type;
    const char *argument, *help;
    bool repeats;
} Option;

// How to read the model and the data: what a setup file holds.
extern const Option setup_options[];
// The rest of what every command takes.
extern const Option run_options[];
// The explorer's own.
#define SCRIPT_OPTIONS                                                                                                 \
    {"e", OPTION_TEXT, "'CMD; CMD'", "run these prompt commands first", .repeats = true},                              \
        {"script", OPTION_FILE, "FILE", "run the prompt commands in a file first, one a line"}, {                      \
        "present", OPTION_FLAG, NULL, "for a projector: light, high contrast, and keys echoed"                         \
    }
extern const Option script_options[];

typedef struct {
    Strings operands;
    Strings names, values; // in step with each other
} Arguments;

const Option *option_find(const Option *table, const char *name);
// "--range A:B".
Phrase option_synopsis(const Option *option);
// Checks the value against the option's type.
bool arguments_add(Arguments *arguments, const Option *option, const char *value, Error *error);
// `tables` ends with NULL. An unknown option gets the nearest known one suggested.
bool arguments_parse(Arguments *arguments, const Strings *words, const Option *const *tables, Error *error);
// Adds `more`, whose options take the place of any of the same name.
void arguments_override(Arguments *arguments, const Arguments *more);
void arguments_set(Arguments *arguments, const char *name, const char *value);
void arguments_remove(Arguments *arguments, const char *name);
// The same options in the same order, whatever the operands.
bool arguments_equal(const Arguments *a, const Arguments *b);
void arguments_free(Arguments *arguments);

// The last value given, or NULL.
const char *argument(const Arguments *arguments, const char *name);
Strings argument_list(const Arguments *arguments, const char *name);
size_t argument_size(const Arguments *arguments, const char *name, size_t fallback);
double argument_number(const Arguments *arguments, const char *name, double fallback);
Range argument_range(const Arguments *arguments, const char *name);

// The place of `word` among "a|b|c", or NOT_FOUND.
size_t choice_index(const char *choices, const char *word);
// The usage error for a word that is not among `known`, with the nearest of them or else `advice`. Always false.
bool fail_unknown(Error *error, const char *what, const char *word, const Strings *known, const char *advice);
// The same, and it frees the list.
bool fail_among(Error *error, const char *what, const char *word, Strings known, const char *advice);
