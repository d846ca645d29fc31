// What each key does. Every key runs a command, so it can be typed, scripted and rebound.
#pragma once

#include "app/command.h"

// Tables of bindings end with a row of {0}.
typedef struct {
    const char *keys; // with spaces between
    const char *command;
    const char *hint, *hint_keys; // for the footer, and how it spells the keys; NULL to stay out of it
    const char *does;             // for help and the palette, where the command's summary would not say it
} Binding;

// The user's changes, as "VIEW KEY" or "KEY" to a command, or to "" for nothing.
typedef struct {
    Arguments changed;
} KeyChanges;

// The user's binding for this view, the user's for all, the view's own, then the common one. NULL when there is none.
const char *keymap_lookup(const KeyChanges *keymap, const char *view, const Binding *own, const char *key);
// Of the keys that work in every view, the one that runs just this command; NULL when there is none.
const Binding *common_binding_of(const char *command);
// The first of its keys.
Phrase binding_key(const Binding *binding);
// As it is written for the user: "←" for Left, "^P" for C-p.
Phrase key_spelled(const char *key);
// g, L, M, s and Space. Scripts press them, so they keep the meanings that each view gave them.
bool key_varies_by_view(const char *key);
// What it does, in plain words. The caller frees it.
char *binding_summary(const Binding *binding);
// `view` may be NULL for all. The command is checked.
bool keymap_bind(KeyChanges *keymap, const char *view, const char *key, const char *command, Error *error);
