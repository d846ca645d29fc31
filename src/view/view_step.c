// What happens in this step?
#include "rnnscope/memory.h"
#include "view/panels.h"
#include "view/step_layout.h"

typedef struct {
    size_t first_unit_shown;
} StepState;

static void draw_step(Explorer *explorer, Grid *grid, Rect area) {
    Scene scene = scene_of(explorer, grid);
    Quantity quantities[MAX_QUANTITIES];
    bool picture = scene.source->kind == DATA_IMAGE;
    Rect wish = input_wish(&scene, step_input_room(area, picture));
    StepNeeds needs = {picture, wish.width + 2, wish.height + 2, (int)layer_quantities(scene.layer, quantities)};
    needs.tall_signals = !gates_show_numbers(scene.layer->units, step_layout(area, needs).gates.width);
    StepLayout layout = step_layout(area, needs);
    draw_input_panel(&scene, layout.input);
    draw_gates_panel(&scene, layout.gates, &((StepState *)view_state(explorer, &step_view))->first_unit_shown);
    draw_unit_panel(&scene, layout.unit);
    draw_readout_panel(&scene, layout.readout);
    draw_notes_panel(&scene, layout.notes);
}

static void step_csv(Explorer *explorer, Text *csv) {
    Scene scene = scene_of(explorer, NULL);
    Quantity quantities[MAX_QUANTITIES];
    size_t count = layer_quantities(scene.layer, quantities);
    text_add(csv, "step,unit");
    for (size_t k = 0; k < count; k++)
        text_add(csv, ",%s", quantity_name(quantities[k]).text);
    for (Place place = {scene.cursor.cell, scene.cursor.step}; place.unit < scene.layer->units; place.unit++) {
        text_add(csv, "\n%zu,%zu", place.step, place.unit);
        for (size_t k = 0; k < count; k++)
            text_add(csv, ",%.7g", probe_value(scene.probe, quantities[k], place));
    }
    text_add(csv, "\n");
}

static const Binding step_keys[] = {
    {"m", "preview", "mutate"},
    {"=", "prompt poke", "poke"},
    {"b", "prompt break when", "break"},
    {"s", "set step.sort next", "sort"},
    {"c", "continue", "continue"},
    {"t", "set tint next", "tint"},
    {"u", "undo", "undo"},
    {0},
};

const View step_view = {
    "step",
    "Step",
    1,
    "What happens in one step. Each column of bars is a unit. Gates go from 0 (shut) to 1 (open); other signals rise "
    "when positive and hang when negative, on the scale at their right. Below is the chosen unit's arithmetic, and its "
    "course over the whole input. The read-out is what the model would answer if the input ended here.",
    draw_step,
    step_keys,
    .csv = step_csv,
    .state_size = sizeof(StepState),
};
