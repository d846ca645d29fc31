// The real terminal: taking it, and giving it back.
#pragma once

#include "rnnscope/base/text.h"

typedef enum { DEPTH_NONE, DEPTH_BASIC, DEPTH_INDEXED, DEPTH_TRUE } ColourDepth;

// From here until terminal_close, a fatal signal restores the terminal first, and a resize writes a byte to `wake`.
bool terminal_open(int wake, ColourDepth *depth, Error *error);
void terminal_close(void);
void terminal_use_mouse(bool wanted);
// Returns when the shell resumes the program.
void terminal_suspend(void);
// Takes on the terminal's present size.
void terminal_size(int *width, int *height);
