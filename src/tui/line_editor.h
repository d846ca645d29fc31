// GNU readline behind the explorer's prompt. It edits the line, and the explorer draws it.
#pragma once

#include "ui/explorer.h"

void line_editor_open(Explorer *owner);
void line_editor_close(void);
// Takes a key if the prompt is open, and says whether it did.
bool line_editor_key(const char *key);
