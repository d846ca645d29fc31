// The panels of the Step view. Map and Compare borrow some.
#pragma once

#include "ui/grid.h"
#include "ui/input/panels.h"

// The least room for a diagram, and the most rows that it can use.
enum { DIAGRAM_WIDTH = 44, DIAGRAM_LEAST = 9, DIAGRAM_TALLEST = 14 };

void draw_diagram(const DrawContext *context, Rect area);
// The value of step.parts, as a bit for each Signal.
bool parse_cell_parts(const char *text, unsigned *parts, Error *error);
// `first_shown` scrolls the band across the units; NULL leaves that out.
void draw_cell_panel(const DrawContext *context, Rect area, size_t *first_shown);
void draw_gates_panel(const DrawContext *context, Rect area, size_t *first_shown);
// Whether every unit gets its own number at this width of panel.
bool gates_show_numbers(size_t units, int width);
void draw_unit_panel(const DrawContext *context, Rect area);
// The same without its sentence, for beside the cell.
void draw_course_panel(const DrawContext *context, Rect area);
void draw_notes_panel(const DrawContext *context, Rect area);

// Where the Step view's panels go, as a pure function of the room.
typedef struct {
    bool picture;                  // the input stands beside the gates rather than over them
    int input_width, input_height; // what it would like, frame included
    int signals;
    bool tall_signals; // whether more than a row for each would be of use
    bool cell;         // is drawn where it fits, and the signals only where there is room for both
    bool urgent_notes; // such as pokes, which are worth some of the cell's rows
} StepNeeds;

// A panel that does not fit is empty.
typedef struct {
    Rect input, cell, gates, unit, readout, notes;
} StepLayout;

// The most that the input may have inside its frame.
Rect step_input_room(Rect area, bool picture);
StepLayout step_layout(Rect area, StepNeeds needs);
