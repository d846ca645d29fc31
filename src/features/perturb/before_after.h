// An input and a changed copy of it, drawn on the same scales.
#pragma once

#include "ui/input/panels.h"

// Pictures go side by side, and everything else one above the other. `after` may be NULL; then `why_not` is shown.
void draw_before_after(const DrawContext *before, const DrawContext *after, const char *why_not, Rect area,
                       ValueRange range);
