// Every signal across the units, at one step.
#include "features/step/panels.h"
#include "rnnscope/base/memory.h"

enum { NARROW_LABEL = 3, WIDE_LABEL = 12, WIDE_PANEL = 70, NUMBER_WIDTH = 7, SCALE_WIDTH = 5, MEAN_WIDTH = 11 };

static int label_width(int panel_width, size_t units) {
    return panel_width >= WIDE_PANEL || units <= 2 ? WIDE_LABEL : NARROW_LABEL;
}

bool gates_show_numbers(size_t units, int width) {
    return units <= (size_t)MAX(width - 4 - label_width(width, units), 0) / NUMBER_WIDTH;
}

static void draw_label(const DrawContext *context, Rect area, Quantity quantity) {
    Pen pen = pen_at(context->grid, area, (area.height - 1) / 2);
    pen_write_right(&pen, with(ink(context->grid, INK_TEXT), BOLD), "%s ", quantity_symbol(quantity).text);
    if (area.width == WIDE_LABEL)
        pen_write(&pen, ink(context->grid, INK_DIM), "%s",
                  quantity.change ? "change" : signal_info(quantity.signal)->title);
}

static void write_value(const DrawContext *context, Pen *pen, Quantity quantity, size_t unit, float value) {
    bool poked = !quantity.change && trace_is_poked(context->trace, quantity.signal,
                                                    (Place){context->cursor.rnn, context->cursor.step, unit});
    Style style = ink(context->grid, poked ? INK_WARNING : INK_TEXT);
    pen_write_right(pen, unit == context->cursor.unit ? with(style, BOLD) : style, "%s%s", poked ? "*" : "",
                    short_number(value).text);
}

static void draw_numbers(const DrawContext *context, Rect area, Quantity quantity, const float *values,
                         const size_t *order) {
    int width = area.width / (int)context->layer->units;
    for (size_t rank = 0; rank < context->layer->units; rank++) {
        Rect column = cut_left(&area, width);
        grid_target(context->grid, column, (Target){"unit", (long)order[rank], -1});
        Pen pen = pen_at(context->grid, cut_left(&column, NUMBER_WIDTH - 1), 0);
        write_value(context, &pen, quantity, order[rank], values[order[rank]]);
        cut_left(&column, column.width > 1);
        if (column.width < 5)
            draw_bar(context->grid, cut_left(&column, 1), context_shade(context, quantity), values[order[rank]]);
        else
            draw_level_bar(context->grid, cut_top(&column, 1), context_shade(context, quantity), values[order[rank]]);
    }
}

static void draw_strip(const DrawContext *context, Rect area, Axis axis, Quantity quantity, const float *values,
                       const size_t *order) {
    Grid *grid = context->grid;
    Shade shade = context_shade(context, quantity);
    for (size_t rank = axis.first; axis_has(axis, rank); rank++) {
        Rect span = axis_span(axis, rank), bar = {area.x + span.x, area.y, span.width, area.height};
        grid_target(grid, bar, (Target){"unit", (long)order[rank], -1});
        bar.width -= bar.width > 1;
        draw_bar(grid, bar, shade, values[order[rank]]);
        if (order[rank] == context->cursor.unit && !grid->shaded)
            grid_tint(grid, bar, grid->theme->inks[INK_BORDER]);
    }
    Pen pen = pen_at(grid, area, (area.height - 1) / 2);
    pen.x += axis.cells;
    if (pen_room(&pen) >= NUMBER_WIDTH + SCALE_WIDTH + MEAN_WIDTH) {
        double mean = 0;
        for (size_t unit = 0; unit < context->layer->units; unit++)
            mean += fabsf(values[unit]) / (double)context->layer->units;
        pen_write_right(&pen, ink(grid, INK_DIM), shade.ramp == RAMP_GATE ? "mean %s" : "size %s",
                        short_number(mean).text);
        pen.end = pen.x + NUMBER_WIDTH + SCALE_WIDTH - 1;
    }
    if (pen_room(&pen) >= NUMBER_WIDTH - 1 + SCALE_WIDTH) {
        Phrase scale = shade.ramp == RAMP_GATE ? phrase("0–1") : phrase("±%g", shade.scale);
        pen_write_right(&pen, ink(grid, INK_DIM), "%*s%s", MAX(SCALE_WIDTH - (int)string_width(scale.text), 1), "",
                        scale.text);
    }
    write_value(context, &pen, quantity, context->cursor.unit, values[context->cursor.unit]);
}

static void draw_unit_marks(const DrawContext *context, Rect area, Rect strip, Axis axis, const size_t *order,
                            bool numbers) {
    Grid *grid = context->grid;
    Pen edge = panel_bottom(grid, area);
    int cursor_x = 0;
    for (size_t rank = axis.first; axis_has(axis, rank); rank++) {
        Pen pen = edge;
        pen.x = strip.x + axis_span(axis, rank).x + (numbers ? 2 : 0);
        if (order[rank] == context->cursor.unit)
            cursor_x = pen.x;
        else if (numbers)
            pen_write(&pen, ink(grid, INK_DIM), " %zu ", order[rank]);
        else if (workspace_picked(&context->explorer->workspace, order[rank]))
            pen_put(&pen, L'•', ink(grid, INK_WARNING));
    }
    Pen pen = edge;
    pen.x = cursor_x;
    pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), "▲%zu", context->cursor.unit);
    Phrase count = phrase(" %s%zu of %zu units%s ", axis.first ? "◀ " : "", axis.count, context->layer->units,
                          axis.first + axis.count < context->layer->units ? " ▶" : "");
    if (axis.count == context->layer->units)
        return;
    if (pen_room(&pen) > (int)string_width(count.text))
        pen_write_right(&pen, ink(grid, INK_DIM), "%s", count.text);
    else if (edge.x + (int)string_width(count.text) < cursor_x)
        pen_write(&edge, ink(grid, INK_DIM), "%s", count.text);
}

void draw_gates_panel(const DrawContext *context, Rect area, size_t *first_shown) {
    Grid *grid = context->grid;
    Workspace *workspace = &context->explorer->workspace;
    const char *title = context->trace->model->rnns[context->cursor.rnn].name;
    Rect inside = draw_panel(grid, area, title);
    if (is_empty(inside))
        return;
    size_t units = context->layer->units, cursor_rank = 0;
    const size_t *order = workspace_order(workspace, &cursor_rank);
    bool numbers = gates_show_numbers(units, area.width);
    Pen top = panel_top(grid, area, title);
    pen_write(&top, with(ink(grid, INK_ACCENT), BOLD), "step %zu", context->cursor.step);
    pen_write(&top, ink(grid, INK_DIM), " of 0..%zu ", trace_rnn_steps(context->trace, context->cursor.rnn) - 1);
    if (units > FEW_UNITS)
        pen_write_right(&top, ink(grid, INK_DIM), " by %s ", setting(&workspace->state.settings, "step.sort"));

    Quantity quantities[MAX_QUANTITIES];
    int count = (int)layer_quantities(context->layer, quantities), rows = CLAMP(inside.height / count, 1, 4);
    Rect labels = cut_left(&inside, label_width(area.width, units));
    int room = inside.width - (numbers ? 0 : NUMBER_WIDTH - 1 + SCALE_WIDTH);
    Axis axis = axis_even(scroll_to(first_shown, (size_t)MAX(room, 1), (Range){0, units}, cursor_rank), room,
                          numbers ? room : 4);
    draw_unit_marks(context, area, inside, axis, order, numbers);
    float *values = NEW(float, units);
    for (int k = 0; k < count && !is_empty(inside); k++) {
        trace_values(context->trace, context->cursor.rnn, quantities[k], context->cursor.step, values);
        draw_label(context, cut_top(&labels, numbers ? 1 : rows), quantities[k]);
        if (numbers)
            draw_numbers(context, cut_top(&inside, 1), quantities[k], values, order);
        else
            draw_strip(context, cut_top(&inside, rows), axis, quantities[k], values, order);
    }
    free(values);
}
