// The panels of the Step view. Map and Compare borrow some.
#pragma once

#include "ui/input/panels.h"

void draw_gates_panel(const DrawContext *context, Rect area, size_t *first_shown);
// Whether every unit gets its own number at this width of panel.
bool gates_show_numbers(size_t units, int width);
void draw_unit_panel(const DrawContext *context, Rect area);
void draw_notes_panel(const DrawContext *context, Rect area);
