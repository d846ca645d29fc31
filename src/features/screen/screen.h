// Commands about the screen itself, its help, and what the user keeps of it.
#pragma once

#include "ui/view.h"

extern const Command help_commands[], config_commands[];
// Reads the user's settings and keys. A missing file is no error.
bool explorer_read_config(Explorer *explorer, Error *error);
