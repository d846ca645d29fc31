#include "app/feature.h"
#include "rnnscope/base/memory.h"

#include <ctype.h>
#include <string.h>

static const char *table_lookup(const Binding *table, const char *key) {
    size_t length = strlen(key);
    for (; length && table && table->keys; table++)
        for (const char *at = table->keys; (at = strstr(at, key)); at++)
            if ((at == table->keys || at[-1] == ' ') && (!at[length] || at[length] == ' '))
                return table->command;
    return NULL;
}

const char *keymap_lookup(const KeyChanges *keymap, const char *view, const Binding *own, const char *key) {
    const char *command = argument(&keymap->changed, phrase("%s %s", view, key).text);
    // A page's own keys come first, or rebinding an arrow would leave no way to move in a list.
    if (!command && string_equal(view, "page"))
        command = table_lookup(own, key);
    command = command ? command : argument(&keymap->changed, key);
    command = command ? command : table_lookup(own, key);
    for (size_t k = 0; !command && all_features[k]; k++)
        command = table_lookup(all_features[k]->keys, key);
    return command && *command ? command : NULL;
}

const Binding *common_binding_of(const char *command) {
    for (size_t k = 0; all_features[k]; k++)
        for (const Binding *binding = all_features[k]->keys; binding && binding->keys; binding++)
            if (string_equal(binding->command, command))
                return binding;
    return NULL;
}

Phrase binding_key(const Binding *binding) {
    return phrase("%.*s", (int)strcspn(binding->keys, " "), binding->keys);
}

Phrase key_spelled(const char *key) {
    static const char *const names[][2] = {{"Left", "←"},      {"Right", "→"},    {"Up", "↑"},
                                           {"Down", "↓"},      {"S-Left", "S-←"}, {"S-Right", "S-→"},
                                           {"S-Up", "S-↑"},    {"S-Down", "S-↓"}, {"PageDown", "PgDn"},
                                           {"PageUp", "PgUp"}, {"Escape", "Esc"}, {"BTab", "S-Tab"}};
    for (size_t k = 0; k < COUNT_OF(names); k++)
        if (string_equal(key, names[k][0]))
            return phrase("%s", names[k][1]);
    return string_starts(key, "C-") ? phrase("^%c", toupper((unsigned char)key[2])) : phrase("%s", key);
}

bool key_varies_by_view(const char *key) {
    return choice_index("g|L|M|s|Space", key) != NOT_FOUND;
}

// Of the setting that it sets, or the command that it begins to type, or else its own.
static const char *line_summary(const char *line) {
    Strings words = split_words(line);
    const char *name = words.items[0], *operand = words.count > 1 ? words.items[1] : "";
    const Setting *row = string_equal(name, "set") ? setting_find(operand, &(Error){0}) : NULL;
    const Command *command = command_find(*operand && string_equal(name, "prompt") ? operand : name);
    strings_free(&words);
    return row ? row->help : command ? command->summary : line;
}

char *binding_summary(const Binding *binding) {
    if (binding->does)
        return string_copy(binding->does);
    Strings lines = script_commands(binding->command);
    Text summary = {0};
    for (size_t k = 0; k < lines.count; k++) {
        const char *line = lines.items[k];
        const Binding *common = common_binding_of(line);
        text_add(&summary, "%s", k ? "; then " : "");
        if (string_starts(line, "view "))
            text_add(&summary, "go to the %c%s view", toupper((unsigned char)line[5]), line + 6);
        else
            text_add(&summary, "%s", common && common->does ? common->does : line_summary(line));
    }
    strings_free(&lines);
    return text_take(&summary);
}

static bool check_key(const char *key, Error *error) {
    Strings names = strings_split(
        "Space Enter Escape Tab BTab BSpace Delete Up Down Left Right S-Up S-Down S-Left S-Right Home End "
        "PageUp PageDown WheelUp WheelDown F1 F2 F3 F4 F5 F6 F7 F8 F9 F10 F11 F12",
        ' ');
    bool control = strlen(key) == 3 && string_starts(key, "C-") && key[2] >= 'a' && key[2] <= 'z';
    bool ok = control || string_width(key) == 1 || strings_find(&names, key) != NOT_FOUND ||
              fail_unknown(error, "key", key, &names, "use a character, C-a to C-z, or a name such as Enter or F5");
    strings_free(&names);
    return ok;
}

static bool check_commands(const char *script, Error *error) {
    Strings lines = script_commands(script);
    bool ok = true;
    for (size_t k = 0; ok && k < lines.count; k++) {
        Phrase name = phrase("%.*s", (int)strcspn(lines.items[k], " \t"), lines.items[k]);
        ok = command_find(name.text) ||
             fail_among(error, "command", name.text, command_names(true), "'help commands' lists them");
    }
    strings_free(&lines);
    return ok;
}

bool keymap_bind(KeyChanges *keymap, const char *view, const char *key, const char *command, Error *error) {
    if (!check_key(key, error) || !check_commands(command, error))
        return false;
    arguments_set(&keymap->changed, view ? phrase("%s %s", view, key).text : key, command);
    return true;
}
