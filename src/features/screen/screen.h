// Commands about the screen itself, its help, and what the user keeps of it.
#pragma once

#include "ui/view.h"

extern const Command help_commands[], config_commands[], palette_commands[];

typedef struct {
    const Binding *binding;
    Phrase key, other_key; // the first and the last of its keys that still run it; the second may be empty
    bool is_own;           // of the view
} WorkingBinding;

typedef struct {
    WorkingBinding *items;
    size_t count;
} Bindings;

// Those that work in the view as it is now, its own first. The caller frees the items.
Bindings working_bindings(const Explorer *explorer);
// Reads the user's settings and keys. A missing file is no error.
bool explorer_read_config(Explorer *explorer, Error *error);
