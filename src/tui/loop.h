// The explorer in a terminal.
#pragma once

#include "app/arguments.h"

bool tui_run(const Arguments *arguments, Error *error);
