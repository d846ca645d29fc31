// What the shells' completion asks the program, so that it always agrees with the tables.
#include "app/paths.h"
#include "cli/usage.h"
#include "features/coverage/criteria.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/mutant.h"
#include "rnnscope/methods/rank.h"
#include "ui/theme.h"

#include <stdio.h>
#include <string.h>

static Strings mutation_names(void) {
    Strings names = {0};
    for (MutationId id = 0; id < MUTATIONS; id++)
        strings_add(&names, "%s", mutation_name(id));
    return names;
}

// For any kind of data, since none is opened. The shells drop the repeats.
static Strings input_operator_names(void) {
    Strings names = {0};
    for (DataKind kind = 0; kind <= DATA_MOLECULES; kind++) {
        Strings more = operator_names(&(Dataset){.kind = kind});
        strings_add_all(&names, &more);
        strings_free(&more);
    }
    return names;
}

static Strings assignments(void) {
    Strings names = {0};
    for (size_t k = 0; setting_at(k); k++)
        strings_add(&names, "%s=", setting_at(k)->name);
    return names;
}

// Options whose values are the names in another table. The first row that fits counts.
static const struct {
    const char *option, *command; // NULL for any command
    Strings (*names)(void);
} named_values[] = {
    {"sample", NULL, bundled_samples}, {"set", NULL, assignments},        {"preset", NULL, preset_names},
    {"metric", NULL, metric_names},    {"op", "mutants", mutation_names}, {"op", "mutate", input_operator_names},
    {"method", NULL, ranker_names},
};

static Strings option_values(const Command *command, const Option *option) {
    Strings values = strings_split(option->type == OPTION_CHOICE ? option->argument : "", '|');
    for (size_t k = 0; !values.count && k < COUNT_OF(named_values); k++)
        if (string_equal(option->name, named_values[k].option) &&
            (!named_values[k].command || (command && string_equal(command->name, named_values[k].command))))
            values = named_values[k].names();
    if (string_ends(option->argument, "|all"))
        strings_add(&values, "all");
    return values;
}

static Strings setting_values(const char *assignment) {
    Phrase name = phrase("%.*s", (int)strcspn(assignment, "="), assignment);
    const Setting *row = setting_named(name.text);
    return string_equal(name.text, "theme") ? theme_names()
                                            : strings_split(row && row->choices ? row->choices : "", '|');
}

static void offer(const char *partial, const char *word, const char *help) {
    if (string_starts(word, partial))
        printf("%s\t%s\n", word, help);
}

static void offer_values(const Command *command, const Option *option, const char *partial) {
    puts(option->type == OPTION_FILE || option->type == OPTION_SOURCE ? "files" : "words");
    const char *equals = string_equal(option->name, "set") ? strchr(partial, '=') : NULL;
    const char *comma = option->type == OPTION_NAMES ? strrchr(partial, ',') : NULL;
    Strings values = equals ? setting_values(partial) : option_values(command, option);
    for (size_t k = 0; k < values.count; k++) {
        char *word = string_format("%.*s%s", comma ? (int)(comma + 1 - partial) : 0, partial, values.items[k]);
        // A theme's name is a file's, and the shells put what they are given on the command line.
        if (!word[strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+,=")])
            offer(equals ? equals + 1 : partial, word, "");
        free(word);
    }
    strings_free(&values);
}

static Phrase spelled(const Option *option) {
    return option_synopsis(&(Option){.name = option->name});
}

static const Option *option_spelled(const Option *const *tables, const char *word) {
    Phrase name = phrase("%.*s", (int)strcspn(word, "="), word);
    for (; *tables; tables++)
        for (const Option *option = *tables; option->name; option++)
            if (option->type != OPTION_FLAG && string_equal(spelled(option).text, name.text))
                return option;
    return NULL;
}

static void offer_options(const Option *const *tables, const char *partial) {
    puts("words");
    for (; *tables; tables++)
        for (const Option *option = *tables; option->name; option++)
            offer(partial, spelled(option).text, option->help);
}

static void offer_commands(const char *partial) {
    const Command *command;
    for (size_t k = 0; (command = command_at(k)); k++)
        if (command->run)
            offer(partial, command->name, command->summary);
}

// `before` starts with the program's name.
static void offer_after(const Strings *before, const char *partial) {
    const Command *command = before->count > 1 ? command_find(before->items[1]) : NULL;
    command = command && command->run ? command : NULL;
    const Option *tables[] = {setup_options, run_options, command ? command->options : script_options, NULL};
    const char *last = before->items[before->count - 1], *equals = strchr(partial, '=');
    const Option *pending = strchr(last, '=') ? NULL : option_spelled(tables, last);
    const Option *joined = equals ? option_spelled(tables, partial) : NULL;
    bool wants_topic = before->count == 2 && string_equal(last, "help");
    if (pending || joined) {
        offer_values(command, pending ? pending : joined, pending ? partial : equals + 1);
    } else if (*partial == '-') {
        offer_options(tables, partial);
        if (before->count == 1)
            offer(partial, "--version", "print the version");
    } else {
        puts(wants_topic ? "words" : "files");
        if (before->count == 1 || wants_topic)
            offer_commands(partial);
        if (before->count == 1)
            offer(partial, "help", "describe the program, or a command");
    }
}

void print_completions(const char *line) {
    const char *space = strrchr(line, ' ');
    char *start = string_format("%.*s", space ? (int)(space - line) : 0, line);
    Strings before = split_words(start);
    if (space && before.count)
        offer_after(&before, space + 1);
    strings_free(&before);
    free(start);
}
