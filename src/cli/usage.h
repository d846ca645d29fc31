// --help, from the tables.
#pragma once

#include "app/command.h"

// Of one command, or with NULL of the program.
void print_usage(const Command *command);
