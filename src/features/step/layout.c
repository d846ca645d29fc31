#include "features/step/panels.h"

#include "rnnscope/base/memory.h"

enum {
    FRAME = 2,
    LEAST_READOUT = 5,
    LEAST_UNIT = 6,
    EQUATIONS = 2,
    ROOMY_UNIT = 13,
    LEAST_NOTES = 4,
    SIDE_WIDTH = 28,
    PICTURE_SIDE = 32,
    LEAST_SIDE = 20,
    CELL_WIDTH = DIAGRAM_WIDTH + 4,
    LEAST_CELL = DIAGRAM_LEAST + 1 + FRAME,
    GOOD_CELL = 16,
    ROOMY_CELL = DIAGRAM_TALLEST + 3 + FRAME,
    ROOMY_AREA = 19,
    TWO_PANELS = 92
};

Rect step_input_room(Rect area, bool picture) {
    if (picture)
        return (Rect){.width = MAX(area.width * 2 / 5, 22) - FRAME, .height = area.height - LEAST_READOUT - FRAME};
    // A second row as soon as the cell can spare it, so that two features are not drawn as one.
    int few = CLAMP(area.height - LEAST_CELL - FRAME, 1, 2);
    return (Rect){.width = area.width - 2 * FRAME, .height = area.height < ROOMY_AREA ? few : area.height / 4 - 2};
}

static Rect cut_gates(Rect *column, StepNeeds needs, int reserved) {
    int rows = needs.tall_signals ? CLAMP((column->height - FRAME - reserved) / needs.signals, 1, 4) : 1;
    // The last signals are changes of the others, and matter less than the unit's arithmetic.
    return cut_top(column, MIN(FRAME + needs.signals * (rows == 3 ? 2 : rows),
                               MAX(column->height - FRAME - EQUATIONS, FRAME + needs.signals - 2)));
}

static StepLayout beside_picture(Rect area, StepNeeds needs) {
    StepLayout layout = {0};
    Rect side = cut_left(&area, MAX(needs.input_width, MIN(PICTURE_SIDE, area.width * 2 / 5)));
    layout.input = cut_top(&side, needs.input_height);
    layout.gates = cut_gates(&area, needs, ROOMY_UNIT);
    if (area.width >= 100)
        layout.notes = cut_right(&area, SIDE_WIDTH + 4);
    else if (side.height >= 16)
        layout.notes = cut_bottom(&side, LEAST_NOTES + 2);
    else if (area.height >= LEAST_UNIT + LEAST_NOTES)
        layout.notes = cut_bottom(&area, area.height >= ROOMY_UNIT + 2 ? LEAST_NOTES + 1 : LEAST_NOTES);
    layout.readout = side;
    layout.unit = area;
    return layout;
}

static void cut_side(Rect side, StepLayout *layout) {
    layout->readout = cut_top(&side, side.height < LEAST_READOUT + LEAST_NOTES
                                         ? side.height
                                         : side.height - CLAMP(side.height * 2 / 5, LEAST_NOTES, 12));
    layout->notes = side;
}

// Under the cell, as far as the room goes: every signal across the units, and the unit's course.
static void cut_details(Rect *column, StepNeeds needs, StepLayout *layout) {
    int least = FRAME + needs.signals;
    if (column->height < GOOD_CELL + MAX(least, LEAST_UNIT + 2))
        return;
    Rect rest = cut_bottom(column, MAX(column->height - ROOMY_CELL, MAX(least, LEAST_UNIT + 2)));
    if (rest.width >= TWO_PANELS)
        layout->unit = cut_right(&rest, rest.width / 2);
    else if (rest.height >= least + LEAST_UNIT)
        layout->unit = cut_bottom(&rest, rest.height - least);
    layout->gates = rest;
}

// Its cell is empty if there is no room for one.
static StepLayout around_cell(Rect area, StepNeeds needs) {
    StepLayout layout = {0};
    int room = area.width - CELL_WIDTH;
    if (needs.picture) {
        Rect side = cut_left(&area, MIN(MAX(needs.input_width, PICTURE_SIDE), room));
        layout.input = cut_top(&side, needs.input_height);
        cut_details(&area, needs, &layout);
        if (side.height >= 16)
            layout.notes = cut_bottom(&side, side.height >= 20 ? 9 : LEAST_NOTES + 2);
        else if (area.height >= GOOD_CELL + LEAST_NOTES && (needs.urgent_notes || area.height > ROOMY_CELL + 4))
            layout.notes = cut_bottom(&area, LEAST_NOTES + (area.height > GOOD_CELL + LEAST_NOTES));
        layout.readout = side;
    } else {
        layout.input = cut_top(&area, needs.input_height);
        Rect side = cut_right(&area, MIN(CLAMP(area.width * 3 / 10, SIDE_WIDTH, 48), room));
        cut_details(&area, needs, &layout);
        if (is_empty(layout.gates)) {
            cut_side(side, &layout);
        } else { // so that the frames line up
            layout.readout = cut_top(&side, area.height);
            layout.notes = side;
        }
    }
    layout.cell = room >= LEAST_SIDE && area.height >= LEAST_CELL ? area : (Rect){0};
    return layout;
}

StepLayout step_layout(Rect area, StepNeeds needs) {
    StepLayout layout = needs.cell ? around_cell(area, needs) : (StepLayout){0};
    if (!is_empty(layout.cell))
        return layout;
    if (needs.picture)
        return beside_picture(area, needs);
    layout = (StepLayout){.input = cut_top(&area, area.height < ROOMY_AREA ? 1 + FRAME : needs.input_height)};
    Rect side = cut_right(&area, CLAMP(area.width * 3 / 10, area.width < 80 ? 20 : SIDE_WIDTH, 48));
    layout.gates = cut_gates(&area, needs, ROOMY_UNIT - 3);
    layout.unit = area;
    cut_side(side, &layout);
    return layout;
}
