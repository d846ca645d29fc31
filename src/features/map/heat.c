// The Map's units × steps, between the input and the answer so far.
#include "features/map/map.h"
#include "features/probe/probe.h"
#include "rnnscope/base/memory.h"

#include <string.h>

// The peak of more values than MOST_PEAKED is nearly always at the end of the scale, and says nothing.
enum { NUMBER_CELL = 3, MOST_PEAKED = 32, ROOM_FOR_LEAD = 14 };

// As many decimals as leave a space before a positive number; a leading zero is dropped.
static Phrase number_within(float value, int width) {
    for (int decimals = MIN(width - 2, 2); decimals >= 0; decimals--) {
        Phrase digits = phrase("%.*f", decimals, fabsf(value));
        const char *text = digits.text + string_starts(digits.text, "0.");
        if (!text[strspn(text, "0.")])
            return phrase("0");
        if ((int)strlen(text) < width)
            return phrase("%s%s", value < 0 ? "−" : "", text);
    }
    return phrase("…");
}

static bool fills_cell(float value, int width) {
    return (int)string_width(number_within(value, width).text) >= width;
}

static void write_cell(const DrawContext *context, Rect cell, Shade shade, float value, bool is_cursor) {
    Grid *grid = context->grid;
    Colour fill = shade_colour(grid, shade, value);
    Style style = grid->shaded ? ink(grid, INK_TEXT) : (Style){theme_text_on(grid->theme, fill), fill};
    Pen pen = pen_at(grid, cell, (cell.height - 1) / 2);
    if (cell.width >= NUMBER_CELL) {
        grid_fill(grid, (Rect){pen.x, pen.y, cell.width, 1}, ' ', style);
        pen_write_right(&pen, with(style, is_cursor ? BOLD | UNDERLINE : 0), "%s",
                        number_within(value, cell.width).text);
    } else if (is_cursor) {
        grid_put(grid, cell.x + (cell.width - 1) / 2, pen.y, L'◆', with(style, BOLD));
    }
}

// With very few units there is room for all of their signals at once.
static void draw_all_signals(const DrawContext *context, Rect area, Axis axis, const Quantity *quantities, int count) {
    Grid *grid = context->grid;
    int lanes = count * (int)context->layer->units;
    for (int lane = 0; lane < lanes; lane++) {
        int rows = MAX(area.height / (lanes - lane), 1);
        Quantity quantity = quantities[lane % count];
        size_t unit = (size_t)(lane / count);
        Rect row = cut_top(&area, rows);
        Shade shade = context_shade(context, quantity);
        Pen label = pen_at(grid, cut_left(&row, MAP_GUTTER), (rows - 1) / 2);
        pen_write(&label, ink(grid, unit == context->cursor.unit ? INK_TEXT : INK_DIM), "%s[%zu]",
                  quantity_symbol(quantity).text, unit);
        float *history = context_history(context, quantity, unit);
        for (int cell = 0; cell < axis.cells; cell++) {
            Range steps = axis_items(axis, cell);
            float value = 0;
            for (size_t step = steps.begin; step < steps.end; step++)
                value = stronger(value, history[step]);
            for (int y = row.y; y < row.y + row.height; y++)
                draw_halves(grid, row.x + cell, y, shade, value, value);
            grid_target(grid, (Rect){row.x + cell, row.y, 1, row.height},
                        (Target){"goto", (long)steps.begin, (long)unit});
        }
        size_t written = NOT_FOUND, cursor = unit == context->cursor.unit ? context->cursor.step : NOT_FOUND;
        for (size_t step = axis.first; axis_has(axis, step); step++) {
            Rect span = axis_span(axis, step);
            // In narrow cells a number is left out if it repeats the last, or would touch its neighbour.
            Phrase number = number_within(history[step], span.width);
            bool repeats =
                     step > axis.first && string_equal(number.text, number_within(history[step - 1], span.width).text),
                 touches = (written != NOT_FOUND && written + 1 == step && fills_cell(history[step], span.width)) ||
                           (step + 1 == cursor && fills_cell(history[cursor], span.width));
            if (step != cursor && (span.width < NUMBER_CELL || touches || (repeats && span.width <= NUMBER_CELL + 1)))
                continue;
            write_cell(context, (Rect){row.x + span.x, row.y, span.width, row.height}, shade, history[step],
                       step == cursor);
            written = step;
        }
        free(history);
    }
}

static void label_units(const DrawContext *context, Rect gutter, Axis units, const size_t *order, size_t cursor_rank) {
    Grid *grid = context->grid;
    for (int row = 0; row < gutter.height; row++) {
        Range ranks = {axis_items(units, 2 * row).begin, axis_items(units, 2 * row + 1).end};
        bool repeated = row > 0 && axis_items(units, 2 * row - 2).begin == ranks.begin, picked = false;
        for (size_t rank = ranks.begin; rank < ranks.end; rank++)
            picked = picked || workspace_picked(&context->explorer->workspace, order[rank]);
        Pen pen = pen_at(grid, gutter, row);
        pen_write(&pen, ink(grid, INK_WARNING), picked ? "•" : " ");
        if (row == axis_span(units, cursor_rank).x / 2)
            pen_write_right(&pen, with(ink(grid, INK_ACCENT), BOLD), "%zu▶", context->cursor.unit);
        else if (!repeated)
            pen_write_right(&pen, ink(grid, INK_DIM), "%zu ", order[ranks.begin]);
    }
}

// Changes are spikes, which a mean would lose.
static bool takes_mean(const DrawContext *context, const PoolKey *key) {
    const Settings *settings = &context->explorer->workspace.state.settings;
    if (!setting_is(settings, "map.pool", "auto"))
        return setting_is(settings, "map.pool", "mean");
    size_t sharing =
        divide_up(key->units.count, (size_t)key->units.cells) * divide_up(key->steps.count, (size_t)key->steps.cells);
    return !key->moved && !key->quantity.change && (quantity_is_gate(key->quantity) || sharing > MOST_PEAKED);
}

// Returns the units in sight.
static Axis draw_units(const DrawContext *context, MapState *state, Rect area, Axis axis, PoolKey key, Shade shade) {
    Grid *grid = context->grid;
    size_t total = context->layer->units, cursor_rank = 0;
    const size_t *order = workspace_order(&context->explorer->workspace, &cursor_rank);
    Range ranks = scroll_to(&state->first_unit, context_zoomed(context, total, (size_t)area.height), (Range){0, total},
                            cursor_rank);
    key.units = (Axis){ranks.begin, ranks.end - ranks.begin, 2 * area.height};
    key.steps = axis;
    key.mean = takes_mean(context, &key);
    label_units(context, cut_left(&area, MAP_GUTTER), key.units, order, cursor_rank);
    area.width = axis.cells;
    const float *values = pool_values(&state->pool, context, key, order);
    draw_heat(grid, area, shade, values);
    for (int row = 0; row < area.height; row++)
        for (int cell = 0; cell < axis.cells; cell++)
            grid_target(grid, (Rect){area.x + cell, area.y + row, 1, 1},
                        (Target){"goto", (long)axis_items(axis, cell).begin,
                                 (long)order[axis_items(key.units, 2 * row).begin]});
    Rect across = axis_span(axis, context->cursor.step), down = axis_span(key.units, cursor_rank);
    write_cell(context, (Rect){area.x + across.x + (across.width - 1) / 2, area.y + down.x / 2, 1, 1}, shade,
               values[down.x * axis.cells + across.x], true);
    return key.units;
}

// Folded padding is one column on its side of the map, which shows the state that it left.
static void draw_fold(const DrawContext *context, Rect column, size_t step, Axis units, Quantity quantity) {
    const size_t *order = workspace_order(&context->explorer->workspace, NULL);
    for (int row = 0; row < column.height; row++) {
        float halves[2];
        for (int half = 0; half < 2; half++)
            halves[half] =
                trace_value(context->trace, quantity,
                            (Place){context->cursor.rnn, step, order[axis_items(units, 2 * row + half).begin]});
        draw_halves(context->grid, column.x, column.y + row, context_shade(context, quantity), halves[0], halves[1]);
    }
    grid_put(context->grid, column.x, column.y + column.height, L'⋯', ink(context->grid, INK_DIM));
    column.height++;
    grid_target(context->grid, column, (Target){"set padding open", -1, -1});
}

static void label_row(const DrawContext *context, Rect *row, const char *label) {
    Pen pen = pen_at(context->grid, cut_left(row, MAP_GUTTER), (row->height - 1) / 2);
    pen_write(&pen, ink(context->grid, INK_DIM), "%s", label);
}

static void draw_margins(const DrawContext *context, Rect *inside, Axis axis) {
    Tint tint = context_tint(context);
    Rect input = cut_top(inside, input_strip_rows(context, axis, inside->height / 4));
    Rect band = cut_top(inside, tint.steps && !context_has_tokens(context) && !context_axis(context));
    Rect readout = cut_bottom(inside, context->session->task.kind == TASK_REGRESS && inside->height > 14 ? 3 : 1),
         ruler = cut_bottom(inside, 1);
    if (context->source->kind == DATA_IMAGE && input.height > 2 && !context_axis(context))
        grid_paragraph(context->grid, cut_left(&input, MAP_GUTTER), ink(context->grid, INK_DIM), "input, on its side");
    else
        label_row(context, &input, context_axis(context) ? "reads" : "input");
    draw_input_strip(context, input, axis, &tint);
    label_row(context, &band, tint.values ? "grad" : string_starts(tint.label.text, "in ") ? "kept" : tint.label.text);
    Range steps = context_input_steps(context, (Range){axis.first, axis.first + axis.count});
    if (band.height)
        draw_bars(context->grid, band, (Axis){steps.begin, steps.end - steps.begin, axis.cells}, (Line){tint.steps, 1},
                  tint.step_shade);
    label_row(context, &ruler, "step");
    draw_ruler(context->grid, ruler, axis, context->cursor.step, context->marked);
    label_row(context, &readout, "says");
    draw_readout_strip(context, readout, axis);
    tint_free(&tint);
}

// Whether every unit stays within a hundredth of the scale of where it began.
static bool is_constant(const DrawContext *context, Quantity quantity) {
    size_t units = context->layer->units;
    float *first = NEW(float, 2 * units), *now = first + units, slack = context_shade(context, quantity).scale / 100;
    bool constant = context->steps.end - context->steps.begin > 1;
    trace_values(context->trace, context->cursor.rnn, quantity, context->steps.begin, first);
    for (size_t step = context->steps.begin + 1; constant && step < context->steps.end; step++) {
        trace_values(context->trace, context->cursor.rnn, quantity, step, now);
        for (size_t unit = 0; unit < units; unit++)
            constant &= fabsf(now[unit] - first[unit]) <= slack;
    }
    free(first);
    return constant;
}

// Large inputs hold the gates wide open or shut. Flat rows are then the truth, and look like a fault of the drawing.
static void note_flat_rows(const DrawContext *context, Pen *pen, Quantity quantity) {
    if (!is_constant(context, quantity))
        return;
    const Trace *trace = context->trace;
    Range values = {trace->real.begin * trace->features, trace->real.end * trace->features};
    Bounds bounds = line_bounds((Line){trace->x, 1}, values, (Bounds){0, 0});
    pen_write(pen, ink(context->grid, INK_WARNING), "%s is constant%s ", quantity_symbol(quantity).text,
              context_has_tokens(context)
                  ? ""
                  : phrase("; the input reaches %s", short_number(stronger(bounds.high, bounds.low)).text).text);
}

static const char *order_name(const Workspace *workspace) {
    const char *name = setting(&workspace->state.settings, "map.sort");
    return string_equal(name, "concept") && !current_probe(workspace) ? "activity, until you probe" : name;
}

void draw_map_heat(const DrawContext *context, MapState *state, Rect area, Axis axis) {
    Grid *grid = context->grid;
    const Workspace *workspace = &context->explorer->workspace;
    const char *title = context->trace->model->rnns[context->cursor.rnn].name;
    Rect inside = draw_panel(grid, area, title);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area);
    if (inside.height >= ROOM_FOR_LEAD)
        draw_map_lead(context, state, &inside);
    PoolKey key = {context->trace->version, context->cursor.rnn, map_quantity(workspace),
                   context->unpoked && setting_is(&workspace->state.settings, "map.show", "moved")};
    Shade shade = context_shade(context, key.quantity);
    Quantity quantities[MAX_QUANTITIES];
    int count = (int)layer_quantities(context->layer, quantities) - (context->layer->kind == LAYER_LSTM ? 2 : 1);
    int least_rows = MAX(count, 4); // for a unit; a plain RNN's one signal would else never be sorted
    // Where every signal has a row, h needs no second one under the input.
    DrawContext margins = *context;
    margins.no_unit |=
        !key.moved && !context_has_tokens(context) && context->layer->units <= (size_t)(inside.height / 2 / least_rows);
    draw_margins(&margins, &inside, axis);
    if (!key.moved && context->layer->units <= (size_t)(inside.height / least_rows)) {
        draw_all_signals(context, inside, axis, quantities, count);
        pen_write(&top, ink(grid, INK_DIM), "every signal ");
        note_flat_rows(context, &top, (Quantity){SIGNAL_H});
        if (count > 1)
            draw_legend(&bottom, (Shade){RAMP_GATE, 1});
        pen_write(&bottom, ink(grid, INK_DIM), " %s", signal_info(layer_memory(context->layer))->name);
        draw_legend(&bottom, context_shade(context, (Quantity){layer_memory(context->layer)}));
        return;
    }
    if (is_empty(inside))
        return;
    shade = key.moved ? (Shade){RAMP_SIGNED, round_scale(shade.scale / 4)} : shade;
    Axis units = draw_units(context, state, inside, axis, key, shade);
    if (context->steps.begin > 0)
        draw_fold(context, (Rect){inside.x - 1, inside.y, 1, inside.height}, context->steps.begin - 1, units,
                  key.quantity);
    if (context->steps.end < workspace_steps(workspace))
        draw_fold(context, (Rect){inside.x + inside.width, inside.y, 1, inside.height}, workspace_steps(workspace) - 1,
                  units, key.quantity);
    pen_write(&top, with(ink(grid, INK_ACCENT), BOLD), "%s ", quantity_symbol(key.quantity).text);
    pen_write(&top, ink(grid, key.moved ? INK_WARNING : INK_DIM), "%s ",
              key.moved             ? "moved by pokes"
              : key.quantity.change ? "change"
                                    : signal_info(key.quantity.signal)->title);
    if (context_axis_has_tokens(context, context_axis(context)))
        pen_write(&top, ink(grid, INK_TEXT), "at '%s' ", context_step_token(context, context->cursor.step).text);
    if (!key.moved)
        note_flat_rows(context, &top, key.quantity);
    if (context->layer->units > FEW_UNITS)
        pen_write_right(&top, ink(grid, INK_DIM), " by %s ", order_name(workspace));
    draw_legend(&bottom, shade);
    size_t per_row = divide_up(units.count, (size_t)(grid->shaded ? inside.height : units.cells));
    if (units.count < context->layer->units)
        pen_write_right(&bottom, ink(grid, INK_DIM), " %zu of %zu units ", units.count, context->layer->units);
    if (per_row > 1 || axis.count > (size_t)axis.cells)
        pen_write_right(&bottom, ink(grid, INK_DIM), " %s of %zu×%zu; + zooms ", state->pool.key.mean ? "mean" : "peak",
                        per_row, divide_up(axis.count, (size_t)axis.cells));
}

Quantity map_quantity(const Workspace *workspace) {
    Quantity quantity;
    Error ignored;
    return quantity_named(workspace_layer(workspace), setting(&workspace->state.settings, "map.signal"), &quantity,
                          &ignored)
               ? quantity
               : (Quantity){SIGNAL_H};
}
