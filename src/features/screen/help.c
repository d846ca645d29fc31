// Help, from the tables.
#include "features/screen/screen.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/methods/coverage.h"

// Goes by the binding's first command.
static bool needs_model(const char *script) {
    Strings lines = script_commands(script), words = split_words(lines.items[0]);
    const char *name = words.items[words.count > 1 && string_equal(words.items[0], "prompt")];
    const Command *command = command_find(name);
    const View *view = words.count > 1 && string_equal(name, "view") ? view_find(words.items[1], &(Error){0}) : NULL;
    bool needs = view ? !view->needs_no_model : command && command->flags & (NEEDS_MODEL | IN_SESSION);
    strings_free(&words);
    strings_free(&lines);
    return needs;
}

static void add_working(const Explorer *explorer, const Binding *own, const Binding *table, Bindings *bindings) {
    for (const Binding *binding = table; binding && binding->keys; binding++) {
        WorkingBinding working = {binding, .is_own = table == own};
        Strings keys = strings_split(binding->keys, ' ');
        for (size_t k = 0; k < keys.count; k++)
            if (!string_starts(keys.items[k], "Wheel") &&
                string_equal(keymap_lookup(&explorer->keymap, current_view(explorer)->name, own, keys.items[k]),
                             binding->command))
                *(*working.key.text ? &working.other_key : &working.key) = phrase("%s", keys.items[k]);
        strings_free(&keys);
        // A view repeats a common binding to put it in its footer.
        bool repeated = false;
        for (size_t k = 0; k < bindings->count; k++)
            repeated |= string_equal(bindings->items[k].key.text, working.key.text);
        if (*working.key.text && !repeated && (explorer->workspace.session || !needs_model(binding->command)))
            APPEND(bindings->items, bindings->count, working);
    }
}

Bindings working_bindings(const Explorer *explorer) {
    const View *view = current_view(explorer);
    const Binding *own = view->keys_now ? view->keys_now(explorer) : view->keys;
    Bindings bindings = {0};
    add_working(explorer, own, own, &bindings);
    for (size_t k = 0; all_features[k]; k++)
        add_working(explorer, own, all_features[k]->keys, &bindings);
    return bindings;
}

// The place of the tab that a binding only goes to; 0 if it does anything else.
static int tab_of(const Binding *binding) {
    const View *view = string_starts(binding->command, "view ") ? view_find(binding->command + 5, &(Error){0}) : NULL;
    return view ? view->number : 0;
}

// Neighbours that are described alike, such as up and down, share a row. Returns how many bindings it took.
static size_t add_key_row(const WorkingBinding *first, size_t count, bool wide, Report *report) {
    char *summary = binding_summary(first->binding), *next = count > 1 ? binding_summary(first[1].binding) : NULL;
    bool shared = string_equal(summary, next);
    const char *second = shared ? first[1].key.text : first->other_key.text;
    report_row(report, "%s %s\t%s%s%s%s%s", key_spelled(first->key.text).text, key_spelled(second).text,
               wide ? first->binding->command : "", wide && shared ? ", " : "",
               wide && shared ? first[1].binding->command : "", wide ? "\t" : "", summary);
    free(summary);
    free(next);
    return 1 + shared;
}

// The commands are left out where they would make every row wrap; the palette has them.
static void help_keys(const Explorer *explorer, Report *report) {
    const Arguments *changed = &explorer->keymap.changed;
    bool wide = explorer->screen.width >= 110;
    Bindings bindings = working_bindings(explorer);
    if (changed->names.count)
        report_row(report, "#Your own keys");
    for (size_t k = 0; k < changed->names.count; k++)
        report_row(report, "%s\t%s", shown(changed->names.items[k]).text, shown(changed->values.items[k]).text);
    report_end_table(report);
    report_row(report, "#Keys in %s", current_view(explorer)->title);
    size_t at = 0;
    while (at < bindings.count && bindings.items[at].is_own)
        at += add_key_row(&bindings.items[at], bindings.count - at, wide, report);
    report_row(report, "#Keys that the views share");
    for (size_t k = at; k < bindings.count;)
        k += tab_of(bindings.items[k].binding) ? 1 : add_key_row(&bindings.items[k], bindings.count - k, wide, report);
    for (int tab = 1; view_numbered(tab); tab++)
        for (size_t k = at; k < bindings.count; k++)
            if (tab_of(bindings.items[k].binding) == tab)
                add_key_row(&bindings.items[k], 1, wide, report);
    free(bindings.items);
}

// A page whose lines can be chosen does not wrap them itself.
static void help_commands_topic(const Explorer *explorer, Report *report) {
    enum { BESIDE_SUMMARY = 18 };
    const Command *command;
    for (size_t k = 0; (command = command_at(k)); k++) {
        Strings lines = wrap_text(command->summary, MAX(explorer->screen.width, LEAST_WIDTH) - BESIDE_SUMMARY);
        for (size_t line = 0; line < lines.count; line++) {
            report_row(report, "%s\t%s", line ? "" : command->name, lines.items[line]);
            if (!line)
                report_action(report, "help %s", command->name);
        }
        strings_free(&lines);
    }
}

static void help_settings(const Explorer *explorer, Report *report) {
    const Setting *row;
    for (size_t k = 0; (row = setting_at(k)); k++)
        report_row(report, "%s\t%s\t%s%s%s", row->name,
                   shown(setting(&explorer->workspace.state.settings, row->name)).text, row->help,
                   row->choices ? ": " : "", row->choices ? row->choices : "");
}

static void help_expressions(const Explorer *explorer, Report *report) {
    static const char *const rows[] = {
        "f[42]\tone unit's signal: f i g o c h in an LSTM, z r n h in a GRU",
        "dc, dh\tthe change of a state in this step",
        "f\tevery unit's. Operators go unit by unit, and f < 0.1 holds if it does for any",
        "x[3]\tthe layer's input at this step",
        "p[7], y[0]\tthe read-out so far, as a probability or as a value",
        "prediction\tits class, or its first value",
        "step, unit\twhere the cursor is, as in c[unit]",
        "mean(f)\talso min, max, sum, norm and abs",
        "+ - * /\tand < <= > >= == !=, and, or, not",
        "cell, gate, ...\ta metric: its measure, and alone, whether it is met at this step",
        "faults(gini)\tthat a ranking finds within the budget; also faults alone, budget and place",
        "covered(cell)\tin the suite; also total(cell), cell.threshold, and new(cell) for this input alone",
        "hits(cell)\tof the chosen condition; also condition(cell), and this input's margin(cell) there",
        "word(temporal)\tthe number of the word that this input spells",
        "input, suite\tthis input's number, and how many the suite has; also label, pokes, breakpoints",
        "parting\tthe step at which this run parts from its original, as in Compare",
        "at(5, E)\tE at step 5; final(E) is E at the last step",
        "E changes\tE differs from the step before",
        "#Examples",
        "break when f[42] < 0.2",
        "break when mean(f) > 0.8 and step > 5",
        "break when prediction changes",
        "break when cell or boundary",
        "poke c[42] = -c[42]",
    };
    (void)explorer;
    for (size_t k = 0; k < COUNT_OF(rows); k++)
        report_row(report, "%s", rows[k]);
}

static void help_metrics(UNUSED const Explorer *explorer, Report *report) {
    report_row(report, "#The coverage metrics, and what each asks of a suite");
    for (MetricId id = 0; id < METRICS; id++)
        report_row(report, "%s\t%s", metrics[id].name, metrics[id].question);
}

static const struct {
    const char *name;
    void (*write)(const Explorer *explorer, Report *report);
} topics[] = {{"keys", help_keys},
              {"commands", help_commands_topic},
              {"settings", help_settings},
              {"expressions", help_expressions},
              {"metrics", help_metrics}};

static void help_topic(const Explorer *explorer, const char *name, Report *report) {
    for (size_t k = 0; k < COUNT_OF(topics); k++)
        if (string_equal(name, topics[k].name))
            topics[k].write(explorer, report);
}

static void help_command(const Explorer *explorer, const Command *command, Report *report) {
    report_row(report, "#%s %s", command->name, command->operands);
    report_row(report, "%s", command->summary);
    report_end_table(report);
    for (const Option *option = command->options; option && option->name; option++)
        report_row(report, "%s\t%s", option_synopsis(option).text, option->help);
    if (command->outputs)
        report_row(report, "--out FILE\twrite the full result as %s", command->outputs);
    if (choice_index("break|print|poke", command->name) != NOT_FOUND)
        help_expressions(explorer, report);
}

static void help_view(const Explorer *explorer, const View *view, Report *report) {
    report_row(report, "%s", view->about);
    report_end_table(report);
    help_topic(explorer, view->help_topic, report);
    report_end_table(report);
    report_row(report, "Ctrl-P finds any action by plain words. At the prompt: help commands, help settings, help "
                       "expressions, help COMMAND.");
    report_end_table(report);
    if (view == current_view(explorer))
        help_keys(explorer, report);
}

static void complete_help(UNUSED const Workspace *workspace, const Strings *typed, Strings *choices) {
    if (typed->count)
        return;
    *choices = command_names(true);
    for (size_t k = 0; k < COUNT_OF(topics); k++)
        strings_add(choices, "%s", topics[k].name);
    for (size_t k = 0; view_at(k); k++)
        if (!command_find(view_at(k)->name))
            strings_add(choices, "%s", view_at(k)->name);
}

static bool act_help(Workspace *workspace, const Call *call, Error *error) {
    const Explorer *explorer = explorer_of(workspace);
    const Command *command = command_find(call->text);
    const View *view = *call->text ? view_find(call->text, error) : current_view(explorer);
    Report report = report_new();
    help_topic(explorer, call->text, &report);
    if (command)
        help_command(explorer, command, &report);
    report_end_table(&report);
    if (view)
        help_view(explorer, view, &report);
    bool found = report.actions.count > 0;
    Strings known = {0};
    complete_help(workspace, &(Strings){0}, &known);
    if (found)
        workspace_show(workspace, phrase("help · %s", view ? view->title : call->text).text, &report);
    else
        fail_unknown(error, "help on", call->text, &known, "try keys, commands, settings or expressions");
    strings_free(&known);
    report_free(&report);
    return found;
}

const Command help_commands[] = {
    {"help", "[TOPIC]", "explain this view, a command, or keys, commands, settings, expressions or metrics", 0,
     act_help, complete_help},
    {0},
};
