// Beside the Map: the chosen unit's values, and the units that stand out.
#include "features/map/map.h"
#include "features/step/panels.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/memory_profile.h"

static void list_units(const DrawContext *context, Rect *area, const UnitHealth *health, UnitHealth which,
                       const char *name) {
    enum { MOST_NAMED = 40 };
    Text list = {0};
    size_t count = 0;
    for (size_t unit = 0; unit < context->layer->units; unit++)
        if (health[unit] == which && count++ < MOST_NAMED)
            text_add(&list, "%zu ", unit);
    Phrase heading = phrase("%s %s", count ? with_commas(count).text : area->width < 14 ? "0" : "none", name);
    cut_top(area,
            grid_paragraph(context->grid, *area, ink(context->grid, count ? INK_WARNING : INK_DIM), heading.text));
    Rect room = *area;
    room.height = MIN(MAX(room.height / 4, 1), room.height);
    if (count)
        cut_top(area, grid_paragraph(context->grid, room, ink(context->grid, INK_TEXT), text_string(&list)));
    text_free(&list);
}

static void measure_units(const DrawContext *context, MapState *state) {
    if (state->version == context->trace->version && state->rnn == context->cursor.rnn)
        return;
    free(state->health);
    free(state->ages);
    state->health = NEW(UnitHealth, context->layer->units);
    state->ages = NEW(double, context->layer->units);
    state->version = context->trace->version;
    state->rnn = context->cursor.rnn;
    units_health(context->trace, context->cursor.rnn, state->health);
    memory_ages(context->trace, context->cursor.rnn, state->ages);
}

static void list_oldest(const DrawContext *context, Rect area, const double *ages) {
    Grid *grid = context->grid;
    size_t units = context->layer->units, *order = NEW(size_t, units);
    order_descending(ages, units, order);
    Pen heading = pen_at(grid, cut_top(&area, ages[order[0]] > 0 && area.height > 1), 0);
    pen_write(&heading, ink(grid, INK_DIM), area.width < 25 ? "memory's age" : "oldest memories, in steps");
    // The unit of the panel above stays in sight, in the last row if need be.
    for (size_t k = (size_t)area.height; area.height > 1 && k < units; k++)
        if (order[k] == context->cursor.unit)
            order[area.height - 1] = order[k];
    for (size_t k = 0; k < units && ages[order[k]] > 0 && !is_empty(area); k++) {
        Rect row = cut_top(&area, 1);
        Pen pen = pen_at(grid, row, 0);
        grid_target(grid, row, (Target){"unit", (long)order[k], -1});
        pen_write(&pen, ink(grid, order[k] == context->cursor.unit ? INK_ACCENT : INK_TEXT), "%-3zu ", order[k]);
        pen_write_right(&pen, ink(grid, INK_TEXT), " %4s", short_number(ages[order[k]]).text);
        draw_meter(&pen, pen_room(&pen), ages[order[k]] / ages[order[0]], ink(grid, INK_TITLE));
    }
    free(order);
}

static void draw_standouts(const DrawContext *context, MapState *state, Rect area) {
    Grid *grid = context->grid;
    measure_units(context, state);
    Rect inside = draw_panel(grid, area, area.width < 30 ? "all units" : "all units, on this input");
    if (context->trace->overflows)
        cut_top(&inside, grid_paragraph(grid, inside, ink(grid, INK_BAD), overflow_text(context->trace).text));
    list_units(context, &inside, state->health, UNIT_DEAD, "dead");
    list_units(context, &inside, state->health, UNIT_SATURATED, "saturated");
    if (inside.height >= 12 && inside.width >= 20) {
        grid_paragraph(grid, cut_bottom(&inside, 3), ink(grid, INK_DIM),
                       "v marks steps, p picks units, f finds them in other inputs");
        cut_bottom(&inside, 1);
    }
    cut_top(&inside, inside.height > 4);
    if (inside.height > 1)
        list_oldest(context, inside, state->ages);
}

void draw_map_side(const DrawContext *context, MapState *state, Rect area) {
    Grid *grid = context->grid;
    Quantity quantities[MAX_QUANTITIES];
    size_t count = layer_quantities(context->layer, quantities);
    Rect wish = input_wish(context, (Rect){.width = area.width - 2, .height = area.height - (int)count - 10});
    if (context->source->kind == DATA_IMAGE && wish.height >= 10)
        draw_input_panel(context, cut_top(&area, wish.height + 2));
    Rect frame = cut_top(&area, (int)count + 2),
         inside = draw_panel(grid, frame, phrase("unit %zu", context->cursor.unit).text);
    Pen edge = panel_bottom(grid, frame);
    pen_write_right(&edge, ink(grid, INK_DIM), " at step %zu ", context->cursor.step);
    for (size_t k = 0; k < count; k++) {
        Pen pen = pen_at(grid, inside, (int)k);
        float value = trace_value(context->trace, quantities[k], context->cursor);
        pen_write(&pen, with(ink(grid, INK_TEXT), BOLD), "%s", quantity_symbol(quantities[k]).text);
        pen_write_right(&pen, ink(grid, INK_TEXT), "%s", short_number(value).text);
        if (inside.width >= 12)
            draw_level_bar(grid, (Rect){inside.x + 3, pen.y, inside.width - 9, pen_room(&pen) > 0},
                           context_shade(context, quantities[k]), value);
    }
    if (area.height >= 18)
        draw_notes_panel(context, cut_bottom(&area, 8));
    draw_standouts(context, state, area);
}
