// What happens in this step?
#include "features/step/panels.h"
#include "rnnscope/base/memory.h"

// Zooming stops at this many steps, so shorter inputs are always whole.
enum { CLOSEST_STEPS = 100 };
// Under a picture, for the steps of a decoder.
enum { OTHER_ROWS = 4 };

static const View step_view;

typedef struct {
    size_t first_unit_shown;
    Range window; // of steps
} StepState;

// At the end of the edge that is further from the cursor's mark.
static void label_window(const DrawContext *context, Rect frame) {
    Pen pen = panel_bottom(context->grid, frame);
    bool early = 2 * context->cursor.step < context->steps.begin + context->steps.end;
    (early ? pen_write_right : pen_write)(&pen, ink(context->grid, INK_DIM), " steps %zu..%zu; + - zoom ",
                                          context->steps.begin, context->steps.end - 1);
}

// The layer whose steps stand beside the main input: the cursor's if it has steps of its own, else the first that has.
static size_t layer_with_own_steps(const DrawContext *context) {
    const Model *model = context->trace->model;
    if (context_axis(context))
        return context->cursor.rnn;
    for (size_t rnn = 0; rnn < model->rnn_count && !model->is_chain; rnn++)
        if (rnn_axis(model, rnn))
            return rnn;
    return NOT_FOUND;
}

static void draw_step(Explorer *explorer, Grid *grid, Rect area) {
    DrawContext context = draw_context(explorer, grid);
    StepState *state = view_state(explorer, &step_view);
    Quantity quantities[MAX_QUANTITIES];
    bool picture = context.source->kind == DATA_IMAGE;
    size_t other = layer_with_own_steps(&context);
    int other_width = other == NOT_FOUND || picture    ? 0
                      : context.trace->model->is_chain ? area.width / 4
                                                       : area.width / 2;
    Rect room = step_input_room(area, picture);
    room.width -= other_width;
    Rect wish = input_wish(&context, room);
    wish.height += other != NOT_FOUND && picture ? OTHER_ROWS : 0;
    wish.height = MIN(wish.height, room.height);
    StepNeeds needs = {picture, wish.width + 2, wish.height + 2, (int)layer_quantities(context.layer, quantities)};
    const State *now = &explorer->workspace.state;
    needs.cell = setting_is(&now->settings, "step.show", "cell");
    needs.urgent_notes =
        now->poke_count || now->breakpoint_count || context.trace->overflows || !context.trace->model->is_chain;
    needs.tall_signals = !gates_show_numbers(context.layer->units, step_layout(area, needs).gates.width);
    StepLayout layout = step_layout(area, needs);
    if (setting_is(&now->settings, "step.notes", "off") && layout.notes.x == layout.readout.x) {
        layout.readout.height += layout.notes.height;
        layout.notes = (Rect){0};
    }
    DrawContext zoomed = context;
    zoomed.steps = context_window(&context, &state->window, CLOSEST_STEPS);
    if (other != NOT_FOUND)
        draw_other_steps_panel(
            &zoomed, picture ? cut_bottom(&layout.input, OTHER_ROWS) : cut_right(&layout.input, other_width), other);
    // Text scrolls by itself.
    draw_input_panel(context_has_tokens(&context) ? &context : &zoomed, layout.input);
    if (context.steps.end - context.steps.begin > 2 * (size_t)CLOSEST_STEPS && !picture &&
        !context_has_tokens(&context) && !context_axis(&context))
        label_window(&zoomed, layout.input);
    if (!is_empty(layout.cell))
        draw_cell_panel(&context, layout.cell, is_empty(layout.gates) ? &state->first_unit_shown : NULL);
    draw_gates_panel(&context, layout.gates, &state->first_unit_shown);
    (is_empty(layout.cell) ? draw_unit_panel : draw_course_panel)(&zoomed, layout.unit);
    draw_readout_panel(&zoomed, layout.readout);
    draw_notes_panel(&context, layout.notes);
}

static void step_csv(Explorer *explorer, Text *csv) {
    DrawContext context = draw_context(explorer, NULL);
    Quantity quantities[MAX_QUANTITIES];
    size_t count = layer_quantities(context.layer, quantities);
    text_add(csv, "step,unit");
    for (size_t k = 0; k < count; k++)
        text_add(csv, ",%s", quantity_name(quantities[k]).text);
    for (Place place = {context.cursor.rnn, context.cursor.step}; place.unit < context.layer->units; place.unit++) {
        text_add(csv, "\n%zu,%zu", place.step, place.unit);
        for (size_t k = 0; k < count; k++)
            text_add(csv, ",%.7g", trace_value(context.trace, quantities[k], place));
    }
    text_add(csv, "\n");
}

static const Binding step_keys[] = {
    {"d", "set step.show next", "detail", .does = "show the cell, or every signal of every unit"},
    {"=", "prompt poke", "poke"},
    {"Y", "diagnose", "diagnose"},
    {"w", "memory", "memory"},
    {"m", "preview", "mutate"},
    {"b", "prompt break when", "break"},
    {"s", "set step.sort next", "sort"},
    {"c", "continue", "continue"},
    {"t", "set tint next", "tint"},
    {"u", "undo", "undo"},
    {"x", "mistakes"},
    {"+", "zoom in"},
    {"-", "zoom out"},
    {0},
};

static const View step_view = {
    "step",
    "Step",
    1,
    "What one unit does in one step. Its memory runs along the top, and ′ marks the step before. A gate goes from 0 "
    "(shut) to 1 (open) and multiplies the wire that it meets. A wire is dashed within 0.05 of zero and heavy from 0.5 "
    "on, and a click on a gate or a wire pokes it. d shows every signal of every unit instead: bars rise when positive "
    "and hang when negative, on the scale at their right. The read-out is what the model would answer if the input "
    "ended here.",
    draw_step,
    step_keys,
    .csv = step_csv,
    .state_size = sizeof(StepState),
};

static bool check_parts(const char *value, Error *error) {
    return string_equal(value, "default") || parse_cell_parts(value, &(unsigned){0}, error);
}

static const Setting settings[] = {
    {"step.show", SETTING_CHOICE, "cell", "one unit's cell, or every signal of every unit", "cell|signals"},
    {"step.parts", SETTING_TEXT, "all", "the parts of the cell that are drawn", .check = check_parts},
    {"step.notes", SETTING_CHOICE, "on", "off gives the room of \"this step\" to the read-out above it", "on|off"},
    {"step.sort", SETTING_CHOICE, "activity", "the order of units in the Step view", UNIT_ORDERS},
    {0},
};

static const Binding keys[] = {{"1", "view step"}, {0}};

const Feature step_feature = {.views = {&step_view}, .settings = settings, .keys = keys};
