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

// A view repeats a common binding to put it in its footer.
static bool repeats(const Binding *own, const Binding *binding) {
    for (; own && own->keys; own++)
        if (own != binding && string_equal(own->keys, binding->keys) && string_equal(own->command, binding->command))
            return true;
    return false;
}

static void add_bindings(const Explorer *explorer, const Binding *table, Report *report) {
    const View *view = current_view(explorer);
    for (; table && table->keys; table++) {
        Strings keys = strings_split(table->keys, ' ');
        for (size_t k = keys.count; k-- > 0;)
            if (string_starts(keys.items[k], "Wheel") ||
                keymap_lookup(&explorer->keymap, view->name, view->keys, keys.items[k]) != table->command)
                strings_remove(&keys, k);
        while (keys.count > 2)
            strings_remove(&keys, 1); // the man page has them all
        char *spelled = strings_join(&keys, " "), *summary = binding_summary(table->command);
        if (keys.count && !repeats(view->keys, table) && (explorer->workspace.session || !needs_model(table->command)))
            report_row(report, "%s\t%s\t%s", spelled, table->command, summary);
        free(summary);
        free(spelled);
        strings_free(&keys);
    }
}

static void help_keys(const Explorer *explorer, Report *report) {
    const Arguments *changed = &explorer->keymap.changed;
    report_row(report, "#Keys, and the commands that they run");
    for (size_t k = 0; k < changed->names.count; k++)
        report_row(report, "%s\t%s\tyour own", shown(changed->names.items[k]).text,
                   shown(changed->values.items[k]).text);
    add_bindings(explorer, current_view(explorer)->keys, report);
    for (size_t k = 0; all_features[k]; k++)
        add_bindings(explorer, all_features[k]->keys, report);
}

static void help_commands_topic(UNUSED const Explorer *explorer, Report *report) {
    const Command *command;
    for (size_t k = 0; (command = command_at(k)); k++) {
        report_row(report, "%s\t%s", command->name, command->summary);
        report_action(report, "help %s", command->name);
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
    report_row(report, "More: help commands, help settings, help expressions, help COMMAND.");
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
