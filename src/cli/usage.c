#include "cli/usage.h"

#include "app/paths.h"
#include "rnnscope/base/memory.h"

#include <stdio.h>

bool takes_other_model(const Command *command) {
    return option_find(command->options, "other") != NULL;
}

const char *command_operands(const Command *command) {
    return takes_other_model(command) ? "MODEL OTHER [DATA]" : command_files(command);
}

static void print_options(const char *heading, const Option *options) {
    if (!options)
        return;
    printf("%s", heading);
    for (const Option *option = options; option->name; option++)
        printf("  %-27s %s\n", option_synopsis(option).text, option->help);
}

static void print_overview(void) {
    puts("rnnscope: a debugger for recurrent networks\n\n"
         "usage: rnnscope [MODEL [DATA]] [options]          the explorer\n"
         "       rnnscope COMMAND MODEL [DATA] [options]    the same work without a screen\n\n"
         "commands (rnnscope COMMAND --help says more):");
    const Command *command;
    for (size_t k = 0; (command = command_at(k)); k++)
        if (command->run)
            printf("  %-10s %s\n", command->name, command->summary);
    Strings samples = bundled_samples();
    char *names = strings_join(&samples, ", ");
    printf("\nsamples: %s\n", names);
    free(names);
    strings_free(&samples);
    print_options("\noptions of the explorer:\n", script_options);
}

void print_usage(const Command *command) {
    if (command) {
        printf("rnnscope %s: %s\n\nusage: rnnscope %s %s [options]\n", command->name, command->summary, command->name,
               command_operands(command));
        if (command->outputs)
            printf("\n--out writes %s\n", command->outputs);
        print_options("\nits own options:\n", command->options);
    } else {
        print_overview();
    }
    print_options("\noptions of every command:\n", run_options);
    if (!command || !(command->flags & NO_MODEL))
        print_options("\nhow to read the model and the data, which a setup file can hold:\n", setup_options);
}
