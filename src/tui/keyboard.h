// Keys and clicks from the open terminal, by name.
#pragma once

#include "rnnscope/base/text.h"

// Call once ncurses has started.
void keyboard_open(void);

typedef struct {
    Phrase key; // as explorer_key names it, or M-b, M-f, M-d or M-BSpace; "" for a click
    int x, y;
} Event;

// False when nothing is waiting. Ctrl-Z and Ctrl-L are dealt with here.
bool keyboard_read(Event *event);
