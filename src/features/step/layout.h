// Where the Step view's panels go, as a pure function of the room.
#pragma once

#include "ui/grid.h"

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
