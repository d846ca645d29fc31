// The real terminal: taking it, giving it back, and reading keys from it.
#pragma once

#include "rnnscope/text.h"

typedef enum { DEPTH_NONE, DEPTH_BASIC, DEPTH_INDEXED, DEPTH_TRUE } ColourDepth;

// From here until terminal_close, a fatal signal restores the terminal first, and a resize writes a byte to `wake`.
bool terminal_open(int wake, ColourDepth *depth, Error *error);
void terminal_close(void);
void terminal_use_mouse(bool wanted);
// Takes on the terminal's present size.
void terminal_size(int *width, int *height);

typedef struct {
    Phrase key; // as explorer_key names it; "" for a click
    int x, y;
} Event;

// False when nothing is waiting. Ctrl-Z and Ctrl-L are dealt with here.
bool terminal_read(Event *event);
