// The read-out panel for an answer that is itself a sequence.
#pragma once

#include "ui/input/panels.h"

// Whether it is a forecast of several rows or a reconstruction, with a truth to draw it against.
bool answer_is_curve(const DrawContext *context);
void draw_curve_panel(const DrawContext *context, Rect area);
