// Every action in plain words, from the tables of commands, views, keys and settings, narrowed by a query.
#include "features/screen/screen.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <ctype.h>
#include <string.h>

// What most people come for, in the order in which it is offered, and the words that they may look for it by.
static const struct {
    const char *action, *words;
} usual[] = {
    {"attack", "fool adversarial trick break robust flip"},
    {"explain --method gradients", "why fail reason important saliency attribution input"},
    {"mistakes", "wrong fail mistake worst misclassified"},
    {"diagnose", "sound healthy bug broken problem check model wrong"},
    {"view coverage", "test set suite miss gap untested covered"},
    {"errors", "wrong fail mistake worst misclassified"},
    {"view compare", "why fail difference pair"},
    {"view memory", "forget remember decide"},
    {"preview", "mutate perturb noise change edit"},
    {"poke", "intervene ablate force gate"},
    {"fuzz", "generate test random"},
    {"view mutants", "mutation test suite weak"},
    {"trigger", "trojan poison backdoor"},
    {"diff", "two models convert export quantise quantize compare"},
    {"view lessons", "learn teach tutorial course"},
    {"open", "load file"},
    {"reload", "refresh changed training"},
    {"save", "keep session bookmark"},
    {"export", "screenshot picture image save"},
    {"record", "demonstration demo video asciinema macro"},
    {"theme", "colour color dark light"},
    {"break", "breakpoint"},
    {"quit", "exit close"},
};

typedef struct {
    char *name, *does, *line, *usage;
    Phrase key;
    const char *more; // further text that a query may match; may be NULL
} Action;

typedef struct {
    Action *items;
    size_t count;
} Actions;

static const char *without_prompt(const char *line) {
    return string_starts(line, "prompt ") ? line + strlen("prompt ") : line;
}

static Phrase first_word(const char *line) {
    return phrase("%.*s", (int)strcspn(line, " ;"), line);
}

// The first key that runs the line here.
static Phrase key_for(Bindings bindings, const char *line) {
    for (size_t k = 0; k < bindings.count; k++)
        if (string_equal(bindings.items[k].binding->command, line))
            return bindings.items[k].key;
    return (Phrase){{0}};
}

// Takes over `does`.
static void add_action(Actions *actions, const char *name, char *does, const char *line, Phrase key, const char *more) {
    const Command *command = command_find(without_prompt(line));
    for (size_t k = 0; k < actions->count; k++) {
        if (string_equal(without_prompt(actions->items[k].line), without_prompt(line))) {
            free(does);
            return;
        }
    }
    char *usage = string_format("%s %s", without_prompt(line), command ? command->operands : "");
    APPEND(actions->items, actions->count, (Action){string_copy(name), does, string_copy(line), usage, key, more});
}

static Actions list_actions(const Explorer *explorer, bool with_settings) {
    bool has_model = explorer->workspace.session;
    Actions actions = {0};
    Bindings bindings = working_bindings(explorer);
    const View *view;
    for (size_t k = 0; (view = view_at(k)); k++) {
        Phrase line = phrase("view %s", view->name);
        // A view that a command fills is reached by that command.
        if ((view->number || !command_find(view->name)) && (has_model || view->needs_no_model))
            add_action(&actions, view->title, view_summary(view), line.text, key_for(bindings, line.text), view->about);
    }
    for (size_t k = 0; k < bindings.count; k++) {
        const char *line = bindings.items[k].binding->command;
        if (*without_prompt(line) && !string_equal(line, "palette"))
            add_action(&actions, first_word(without_prompt(line)).text, binding_summary(bindings.items[k].binding),
                       line, bindings.items[k].key, NULL);
    }
    free(bindings.items);
    const Command *command;
    for (size_t k = 0; (command = command_at(k)); k++) {
        bool needs_operands = *command->operands && *command->operands != '[';
        if ((has_model || !(command->flags & (NEEDS_MODEL | IN_SESSION))) &&
            !((command->flags & (OPENS_FILES | NO_MODEL)) == OPENS_FILES && command->act))
            add_action(&actions, command->name, string_copy(command->summary),
                       phrase("%s%s", needs_operands ? "prompt " : "", command->name).text, (Phrase){{0}}, NULL);
    }
    const Setting *row;
    for (size_t k = 0; with_settings && has_model && (row = setting_at(k)); k++)
        add_action(&actions, "set", string_format("%s: %s", row->name, row->help),
                   phrase("prompt set %s", row->name).text, (Phrase){{0}}, row->choices);
    return actions;
}

// In lower case.
static Strings words_of(const char *text) {
    Strings words = {0};
    while (text && *text) {
        int length = 0;
        while (isalnum((unsigned char)text[length]))
            length++;
        if (length) {
            strings_add(&words, "%.*s", length, text);
            for (char *at = words.items[words.count - 1]; *at; at++)
                *at = (char)tolower((unsigned char)*at);
        }
        text += MAX(length, 1);
    }
    return words;
}

// A word matches those that it begins, and its own stem: "fools" finds "fool".
static bool mentions(const char *text, const char *typed) {
    static const char *const endings[] = {"s", "es", "d", "ed", "ing", "ure"};
    while (text && *text) {
        size_t same = 0, length = 0;
        while (isalnum((unsigned char)text[length]))
            length++;
        while (same < length && tolower((unsigned char)text[same]) == typed[same])
            same++;
        if (!typed[same] || (same && same == length && string_among(typed + same, endings, COUNT_OF(endings))))
            return true;
        text += MAX(length, 1);
    }
    return false;
}

// A question can be typed as it is asked.
static Strings words_that_count(const char *query) {
    static const char filler[] = "a|an|the|my|i|this|it|is|are|do|does|did|has|have|what|how|can|to|of|in|on|me|s";
    Strings words = words_of(query);
    for (size_t k = words.count; k-- > 0 && words.count > 1;)
        if (choice_index(filler, words.items[k]) != NOT_FOUND)
            strings_remove(&words, k);
    return words;
}

// The whole part is how many of the words it has, and the fraction how well.
static double match(const Action *action, const Strings *typed) {
    const char *line = without_prompt(action->line);
    size_t place = 0;
    while (place < COUNT_OF(usual) && !string_equal(usual[place].action, line))
        place++;
    const char *words = place < COUNT_OF(usual) ? usual[place].words : NULL;
    double found = 0, quality = 1 / (1 + (double)place);
    for (size_t k = 0; k < typed->count; k++) {
        const char *word = typed->items[k];
        int weight = typed->count == 1 && string_equal(line, word) ? 12
                     : mentions(words, word)                       ? 8
                     : mentions(action->name, word)                ? 6
                     : mentions(action->does, word)                ? 4
                     : mentions(line, word)                        ? 3
                                                                   : 2 * mentions(action->more, word);
        found += weight > 0;
        quality += weight;
    }
    return found + quality / (quality + 1);
}

static bool act_palette(Workspace *workspace, const Call *call, UNUSED Error *error) {
    char *query = strings_join(&call->words, " ");
    Strings typed = words_that_count(query);
    Actions actions = list_actions(explorer_of(workspace), typed.count > 0);
    double *scores = NEW(double, actions.count);
    size_t *order = NEW(size_t, actions.count);
    for (size_t k = 0; k < actions.count; k++)
        scores[k] = match(&actions.items[k], &typed);
    order_descending(scores, actions.count, order);
    double least = typed.count ? MAX(floor(scores[order[0]]), 1) : 0;
    Page *page = &workspace->page;
    *page = (Page){string_copy("actions"), .query = query};
    for (size_t k = 0; k < actions.count; k++) {
        Action *action = &actions.items[order[k]];
        if (scores[order[k]] >= least) {
            strings_add(&page->lines, "%s\t%s\t%s\t%s", action->name, action->does, key_spelled(action->key.text).text,
                        action->usage);
            strings_add(&page->actions, "%s", action->line);
        }
        free(action->name);
        free(action->does);
        free(action->line);
        free(action->usage);
    }
    free(actions.items);
    free(order);
    free(scores);
    strings_free(&typed);
    return true;
}

const Command palette_commands[] = {
    {"palette", "[WORDS]", "list every action in plain words, and narrow the list by typing", LEADS_ON, act_palette},
    {0},
};
