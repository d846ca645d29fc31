// --help, from the tables.
#pragma once

#include "app/command.h"

// Of one command, or with NULL of the program.
void print_usage(const Command *command);
// As roff, for the build to put into the man page.
void print_manual(void);
// For a command line that is cut at the cursor: "files" if a file's name may come next, or else "words"; then a line
// for each word that may, with a tab and its help. After an = only what follows it is given.
void print_completions(const char *line);
// A command with the option --other takes its value as the operand after MODEL.
bool takes_other_model(const Command *command);
const char *command_operands(const Command *command);
