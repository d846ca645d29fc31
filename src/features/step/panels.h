// The panels of the Step view. Map and Compare borrow some.
#pragma once

#include "ui/grid.h"
#include "ui/input/panels.h"

void draw_gates_panel(const DrawContext *context, Rect area, size_t *first_shown);
// Whether every unit gets its own number at this width of panel.
bool gates_show_numbers(size_t units, int width);
void draw_unit_panel(const DrawContext *context, Rect area);
void draw_notes_panel(const DrawContext *context, Rect area);

// Where the Step view's panels go, as a pure function of the room.
typedef struct {
    bool picture;                  // the input stands beside the gates rather than over them
    int input_width, input_height; // what it would like, frame included
    int signals;
    bool tall_signals; // whether more than a row for each would be of use
} StepNeeds;

// A panel that does not fit is empty.
typedef struct {
    Rect input, gates, unit, readout, notes;
} StepLayout;

// The most that the input may have inside its frame.
Rect step_input_room(Rect area, bool picture);
StepLayout step_layout(Rect area, StepNeeds needs);
