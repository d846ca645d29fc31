// Drives the explorer on its cell grid, without a terminal.
#pragma once

#include "tests/support/support.h"
#include "ui/explorer.h"

// `line` is a command line without the program's name. The explorer lasts until the next call, and starts at 80×24.
Explorer *open_explorer(const char *format, ...) PRINTF_LIKE(1, 2);
// Runs commands and their jobs, which must succeed, and returns the message.
const char *enter(Explorer *explorer, const char *script);
// The error of commands that must fail.
const char *refuse(Explorer *explorer, const char *script);
// What `print` says an expression is.
double value_of(Explorer *explorer, const char *expression);
// Draws at that size, and returns the screen as text.
const char *screen_text(Explorer *explorer, int width, int height);
// The cell where `text` begins on the screen as last drawn.
Glyph *find_text(Explorer *explorer, const char *text, int *x, int *y);
