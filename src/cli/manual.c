// The reference part of rnnscope(1), from the tables.
#include "cli/usage.h"
#include "ui/view.h"

#include <stdio.h>
#include <stdlib.h>

static void print_roff_line(const char *text) {
    fputs(*text == '.' || *text == '\'' ? "\\&" : "", stdout);
    for (; *text; text++)
        fputs(*text == '\\' ? "\\e" : *text == '-' ? "\\-" : (char[]){*text, '\0'}, stdout);
    putchar('\n');
}

static void print_entry(const char *name, const char *operands, const char *text) {
    puts(".TP");
    char *head = string_format("%s%s%s", name, *operands ? " " : "", operands);
    puts(".B");
    print_roff_line(head);
    free(head);
    Strings lines = wrap_text(text, 64);
    for (size_t k = 0; k < lines.count; k++)
        print_roff_line(lines.items[k]);
    strings_free(&lines);
}

static void print_option_entries(const Option *options) {
    for (; options && options->name; options++)
        print_entry(option_synopsis(options).text, "", options->help);
}

static void print_commands(void) {
    const Command *command;
    puts(".SH COMMANDS");
    for (size_t k = 0; (command = command_at(k)); k++) {
        if (!command->run)
            continue;
        char *text = string_format("%s%s%s", command->summary, command->outputs ? "; --out writes " : "",
                                   command->outputs ? command->outputs : "");
        print_entry(command->name, command_operands(command), text);
        free(text);
        if (command->options) {
            puts(".RS");
            print_option_entries(command->options);
            puts(".RE");
        }
    }
    puts(".SH PROMPT COMMANDS\nThe commands above work at the prompt too, on what is open.");
    for (size_t k = 0; (command = command_at(k)); k++)
        if (!command->run)
            print_entry(command->name, command->operands, command->summary);
}

static void print_keys(const Binding *keys) {
    for (; keys && keys->keys; keys++)
        print_entry(keys->keys, "", keys->command);
}

void print_manual(void) {
    print_commands();
    puts(".SH OPTIONS");
    print_option_entries(run_options);
    puts(".SS How to read the model and the data");
    print_option_entries(setup_options);
    puts(".SS The explorer's own");
    print_option_entries(script_options);
    puts(".SH SETTINGS");
    const Setting *row;
    for (size_t k = 0; (row = setting_at(k)); k++) {
        char *text = string_format("%s (default %s)", row->help, row->initial);
        print_entry(row->name, row->choices ? row->choices : "", text);
        free(text);
    }
    puts(".SH KEYS");
    puts(".SS Everywhere");
    for (size_t k = 0; all_features[k]; k++)
        print_keys(all_features[k]->keys);
    for (size_t k = 0; view_at(k); k++) {
        printf(".SS %s view\n", view_at(k)->title);
        print_keys(view_at(k)->keys);
    }
    puts(".SS Lists");
    print_keys(page_bindings);
}
