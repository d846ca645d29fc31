#include "app/arguments.h"

#include "rnnscope/base/memory.h"

#include <string.h>

const Option *option_find(const Option *table, const char *name) {
    for (; table && table->name; table++)
        if (string_equal(table->name, name))
            return table;
    return NULL;
}

Phrase option_synopsis(const Option *option) {
    return phrase("%s%s%s%s", option->name[1] ? "--" : "-", option->name, option->argument ? " " : "",
                  option->argument ? option->argument : "");
}

size_t choice_index(const char *choices, const char *word) {
    Strings list = strings_split(choices, '|');
    size_t index = strings_find(&list, word);
    strings_free(&list);
    return index;
}

bool fail_unknown(Error *error, const char *what, const char *word, const Strings *known, const char *advice) {
    const char *nearest = strings_nearest(known, word);
    char *all = strings_join(known, ", ");
    if (nearest)
        FAIL_USAGE(error, "there is no %s '%s'; did you mean '%s'?", what, word, nearest);
    else
        FAIL_USAGE(error, "there is no %s '%s'; %s%s", what, word, advice ? advice : "choose from ", advice ? "" : all);
    free(all);
    return false;
}

bool fail_among(Error *error, const char *what, const char *word, Strings known, const char *advice) {
    fail_unknown(error, what, word, &known, advice);
    strings_free(&known);
    return false;
}

// What the option takes, when `value` is not that.
static const char *unmet_need(const Option *option, const char *value) {
    size_t size;
    double number;
    Range range;
    switch (option->type) {
    case OPTION_WHOLE:
        return parse_size(value, &size) ? NULL : "a whole number from 0";
    case OPTION_COUNT:
        return parse_size(value, &size) && size > 0 ? NULL : "a whole number from 1";
    case OPTION_NUMBER:
        return parse_number(value, &number) && number >= 0 ? NULL : "a number from 0";
    case OPTION_RANGE:
        return parse_range(value, &range) ? NULL : "A:B, with A below B";
    case OPTION_CHOICE:
        return choice_index(option->argument, value) != NOT_FOUND ? NULL : option->argument;
    case OPTION_FILE:
    case OPTION_SOURCE:
    case OPTION_NAMES:
        return *value ? NULL : option->argument;
    default:
        return NULL;
    }
}

static void append(Arguments *arguments, const char *name, const char *value) {
    strings_add(&arguments->names, "%s", name);
    strings_add(&arguments->values, "%s", value);
}

bool arguments_add(Arguments *arguments, const Option *option, const char *value, Error *error) {
    const char *need = unmet_need(option, value);
    if (need)
        return FAIL_USAGE(error, "--%s takes %s, not '%s'", option->name, need, value);
    if (!option->repeats)
        arguments_remove(arguments, option->name);
    append(arguments, option->name, value);
    return true;
}

static const Option *look_up(const char *word, const Option *const *tables, Error *error) {
    Strings known = {0};
    Phrase spelled = string_equal(word, "-h") ? phrase("--help") : phrase("%.*s", (int)strcspn(word, "="), word);
    const Option *found = NULL;
    for (; *tables && !found; tables++) {
        for (const Option *option = *tables; option->name && !found; option++) {
            strings_add(&known, "%s%s", option->name[1] ? "--" : "-", option->name);
            if (string_equal(known.items[known.count - 1], spelled.text))
                found = option;
        }
    }
    if (!found)
        fail_unknown(error, "option", spelled.text, &known, "--help lists them");
    strings_free(&known);
    return found;
}

bool arguments_parse(Arguments *arguments, const Strings *words, const Option *const *tables, Error *error) {
    bool only_operands = false;
    for (size_t k = 0; k < words->count; k++) {
        const char *word = words->items[k];
        if (only_operands || word[0] != '-' || !word[1]) {
            strings_add(&arguments->operands, "%s", word);
            continue;
        }
        if ((only_operands = string_equal(word, "--")))
            continue;
        const Option *option = look_up(word, tables, error);
        if (!option)
            return false;
        const char *joined = strchr(word, '=');
        if (option->type == OPTION_FLAG && joined)
            return FAIL_USAGE(error, "--%s takes no value", option->name);
        if (option->type != OPTION_FLAG && !joined && k + 1 == words->count)
            return FAIL_USAGE(error, "%s needs a value: %s", word, option->argument);
        const char *value = option->type == OPTION_FLAG ? "" : joined ? joined + 1 : words->items[++k];
        if (!arguments_add(arguments, option, value, error))
            return false;
    }
    return true;
}

void arguments_override(Arguments *arguments, const Arguments *more) {
    for (size_t k = 0; k < more->names.count; k++)
        arguments_remove(arguments, more->names.items[k]);
    strings_add_all(&arguments->names, &more->names);
    strings_add_all(&arguments->values, &more->values);
}

void arguments_set(Arguments *arguments, const char *name, const char *value) {
    char *copy = string_copy(value); // it may be the value that is removed
    arguments_remove(arguments, name);
    if (copy)
        append(arguments, name, copy);
    free(copy);
}

void arguments_remove(Arguments *arguments, const char *name) {
    for (size_t k; (k = strings_find(&arguments->names, name)) != NOT_FOUND;) {
        strings_remove(&arguments->names, k);
        strings_remove(&arguments->values, k);
    }
}

static bool same_strings(const Strings *a, const Strings *b) {
    bool same = a->count == b->count;
    for (size_t k = 0; same && k < a->count; k++)
        same = string_equal(a->items[k], b->items[k]);
    return same;
}

bool arguments_equal(const Arguments *a, const Arguments *b) {
    return same_strings(&a->names, &b->names) && same_strings(&a->values, &b->values);
}

void arguments_free(Arguments *arguments) {
    strings_free(&arguments->operands);
    strings_free(&arguments->names);
    strings_free(&arguments->values);
}

const char *argument(const Arguments *arguments, const char *name) {
    for (size_t k = arguments->names.count; k-- > 0;)
        if (string_equal(arguments->names.items[k], name))
            return arguments->values.items[k];
    return NULL;
}

Strings argument_list(const Arguments *arguments, const char *name) {
    Strings list = {0};
    for (size_t k = 0; k < arguments->names.count; k++)
        if (string_equal(arguments->names.items[k], name))
            strings_add(&list, "%s", arguments->values.items[k]);
    return list;
}

size_t argument_size(const Arguments *arguments, const char *name, size_t fallback) {
    const char *text = argument(arguments, name);
    size_t size;
    return text && parse_size(text, &size) ? size : fallback;
}

double argument_number(const Arguments *arguments, const char *name, double fallback) {
    const char *text = argument(arguments, name);
    double number;
    return text && parse_number(text, &number) ? number : fallback;
}

Range argument_range(const Arguments *arguments, const char *name) {
    const char *text = argument(arguments, name);
    Range range;
    return text && parse_range(text, &range) ? range : WHOLE_RANGE;
}
