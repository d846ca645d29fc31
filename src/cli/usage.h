// --help, from the tables.
#pragma once

#include "app/command.h"

// Of one command, or with NULL of the program.
void print_usage(const Command *command);
// As roff, for the build to put into the man page.
void print_manual(void);
