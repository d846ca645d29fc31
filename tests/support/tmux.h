// Drives the real program from a shell in a tmux server of its own. Every wait polls, and fails after a minute.
#pragma once

#include "tests/support/support.h"

// A fresh server with an 80×24 pane and empty XDG folders. Skips the test when there is no tmux.
void tmux_open(void);
// A cmocka teardown.
int tmux_close(void **state);
// Runs a tmux command, written for the shell, and returns what it prints.
const char *tmux(const char *format, ...) PRINTF_LIKE(1, 2);

// Types the command that starts the program. `variables` is such as "TERM=vt100", or "".
void start_program(const char *variables, const char *arguments);
void signal_program(int number);
// Keys by their tmux names, separated by spaces.
void press(const char *keys);
// The text holds no apostrophe.
void type(const char *text);
void type_line(const char *text);

// Each returns the screen as it then is.
const char *wait_for(const char *text);
const char *wait_until_gone(const char *text);
// For a tmux format, such as "#{alternate_on}", to have that value.
void wait_for_state(const char *format, const char *value);
// For the shell to report that exit status.
void wait_for_status(int status);
// For the first screen, the cursor, the keypad, the mouse and the line modes to be as they were at tmux_open.
void wait_until_restored(void);
