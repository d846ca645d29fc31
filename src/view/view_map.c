// What happens over the whole sequence?
#include "rnnscope/memory.h"
#include "view/map_pool.h"

#include <string.h>

enum { GUTTER = 6, NUMBER_CELL = 3, WIDEST_STEP = 8 };

typedef struct {
    MapPool pool;
    size_t first_step, first_unit;
    UnitHealth *health;
    size_t health_version, health_cell;
} MapState;

// The chosen signal, or h in a layer that has no such signal.
static Quantity map_quantity(const Workspace *workspace) {
    Quantity quantity;
    Error ignored;
    return quantity_named(workspace_layer(workspace), setting(&workspace->state.settings, "map.signal"), &quantity,
                          &ignored)
               ? quantity
               : (Quantity){SIGNAL_H};
}

static size_t zoomed(const Scene *scene, size_t total, size_t least) {
    return MAX(total >> (size_t)setting_number(&scene->explorer->workspace.state.settings, "map.zoom"),
               MIN(total, least));
}

// Even columns where they fill most of the room; otherwise stretched.
static Axis step_axis(const Scene *scene, MapState *state, int room) {
    size_t count = zoomed(scene, scene->steps.end - scene->steps.begin, (size_t)MAX(room / 2, 1));
    Axis axis = axis_even(scroll_to(&state->first_step, count, scene->steps, scene->cursor.step), room, WIDEST_STEP);
    if (4 * axis.cells < 3 * room && (size_t)axis.cells < WIDEST_STEP * axis.count)
        axis.cells = room;
    return axis;
}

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

static void write_cell(const Scene *scene, Rect cell, Shade shade, float value, bool is_cursor) {
    Grid *grid = scene->grid;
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
static void draw_all_signals(const Scene *scene, Rect area, Axis axis, const Quantity *quantities, int count) {
    Grid *grid = scene->grid;
    int units = (int)scene->layer->units, rows = MAX(area.height / (count * units), 1);
    for (int lane = 0; lane < count * units; lane++) {
        Quantity quantity = quantities[lane % count];
        size_t unit = (size_t)(lane / count);
        Rect row = cut_top(&area, rows);
        Shade shade = scene_shade(scene, quantity);
        Pen label = pen_at(grid, cut_left(&row, GUTTER), (rows - 1) / 2);
        pen_write(&label, ink(grid, unit == scene->cursor.unit ? INK_TEXT : INK_DIM), "%s[%zu]",
                  quantity_symbol(quantity).text, unit);
        float *history = scene_history(scene, quantity, unit);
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
        for (size_t step = axis.first; axis_has(axis, step); step++) {
            Rect span = axis_span(axis, step);
            write_cell(scene, (Rect){row.x + span.x, row.y, span.width, row.height}, shade, history[step],
                       step == scene->cursor.step && unit == scene->cursor.unit);
        }
        free(history);
    }
}

static void label_units(const Scene *scene, Rect gutter, Axis units, const size_t *order, size_t cursor_rank) {
    Grid *grid = scene->grid;
    for (int row = 0; row < gutter.height; row++) {
        Range ranks = {axis_items(units, 2 * row).begin, axis_items(units, 2 * row + 1).end};
        bool repeated = row > 0 && axis_items(units, 2 * row - 2).begin == ranks.begin, picked = false;
        for (size_t rank = ranks.begin; rank < ranks.end; rank++)
            picked = picked || workspace_picked(&scene->explorer->workspace, order[rank]);
        Pen pen = pen_at(grid, gutter, row);
        pen_write(&pen, ink(grid, INK_WARNING), picked ? "•" : " ");
        if (row == axis_span(units, cursor_rank).x / 2)
            pen_write_right(&pen, with(ink(grid, INK_ACCENT), BOLD), "%zu▶", scene->cursor.unit);
        else if (!repeated)
            pen_write_right(&pen, ink(grid, INK_DIM), "%zu ", order[ranks.begin]);
    }
}

static size_t order_id(const size_t *order, size_t count) {
    size_t id = 0;
    for (size_t k = 0; k < count; k++)
        id = id * 1000003 + order[k];
    return id;
}

// Returns the units in sight.
static Axis draw_units(const Scene *scene, MapState *state, Rect area, Axis axis, PoolKey key, Shade shade) {
    Grid *grid = scene->grid;
    size_t total = scene->layer->units, cursor_rank = 0;
    const size_t *order = workspace_order(&scene->explorer->workspace, &cursor_rank);
    Range ranks =
        scroll_to(&state->first_unit, zoomed(scene, total, (size_t)area.height), (Range){0, total}, cursor_rank);
    key.units = (Axis){ranks.begin, ranks.end - ranks.begin, 2 * area.height};
    key.steps = axis;
    key.order_id = order_id(order, total);
    label_units(scene, cut_left(&area, GUTTER), key.units, order, cursor_rank);
    area.width = axis.cells;
    const float *values = pool_values(&state->pool, scene, key, order);
    draw_heat(grid, area, shade, values);
    for (int row = 0; row < area.height; row++)
        for (int cell = 0; cell < axis.cells; cell++)
            grid_target(grid, (Rect){area.x + cell, area.y + row, 1, 1},
                        (Target){"goto", (long)axis_items(axis, cell).begin,
                                 (long)order[axis_items(key.units, 2 * row).begin]});
    Rect across = axis_span(axis, scene->cursor.step), down = axis_span(key.units, cursor_rank);
    write_cell(scene, (Rect){area.x + across.x + (across.width - 1) / 2, area.y + down.x / 2, 1, 1}, shade,
               values[down.x * axis.cells + across.x], true);
    return key.units;
}

// Folded padding is one column on its side of the map, which shows the state that it left.
static void draw_fold(const Scene *scene, Rect column, size_t step, Axis units, Quantity quantity) {
    const size_t *order = workspace_order(&scene->explorer->workspace, NULL);
    for (int row = 0; row < column.height; row++) {
        float halves[2];
        for (int half = 0; half < 2; half++)
            halves[half] =
                probe_value(scene->probe, quantity,
                            (Place){scene->cursor.cell, step, order[axis_items(units, 2 * row + half).begin]});
        draw_halves(scene->grid, column.x, column.y + row, scene_shade(scene, quantity), halves[0], halves[1]);
    }
    grid_put(scene->grid, column.x, column.y + column.height, L'⋯', ink(scene->grid, INK_DIM));
    column.height++;
    grid_target(scene->grid, column, (Target){"set padding open", -1, -1});
}

static void label_row(const Scene *scene, Rect *row, const char *label) {
    Pen pen = pen_at(scene->grid, cut_left(row, GUTTER), (row->height - 1) / 2);
    pen_write(&pen, ink(scene->grid, INK_DIM), "%s", label);
}

static void draw_margins(const Scene *scene, Rect *inside, Axis axis) {
    Tint tint = scene_tint(scene);
    Rect input = cut_top(inside, input_strip_rows(scene, axis, inside->height / 4));
    Rect band = cut_top(inside, tint.steps && !scene_has_tokens(scene));
    Rect readout = cut_bottom(inside, scene->session->task.kind == TASK_REGRESS && inside->height > 14 ? 3 : 1),
         ruler = cut_bottom(inside, 1);
    label_row(scene, &input, "input");
    draw_input_strip(scene, input, axis, &tint);
    label_row(scene, &band, tint.values ? "grad" : tint.label.text);
    Range steps = scene_input_steps(scene, (Range){axis.first, axis.first + axis.count});
    if (band.height)
        draw_bars(scene->grid, band, (Axis){steps.begin, steps.end - steps.begin, axis.cells}, (Line){tint.steps, 1},
                  tint.step_shade);
    label_row(scene, &ruler, "step");
    draw_ruler(scene->grid, ruler, axis, scene->cursor.step, scene->marked);
    label_row(scene, &readout, "says");
    draw_readout_strip(scene, readout, axis);
    tint_free(&tint);
}

static void draw_heatmap(const Scene *scene, MapState *state, Rect area, Axis axis) {
    Grid *grid = scene->grid;
    const Workspace *workspace = &scene->explorer->workspace;
    const char *title = scene->probe->model->cells[scene->cursor.cell].name;
    Rect inside = draw_panel(grid, area, title);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area);
    draw_margins(scene, &inside, axis);
    PoolKey key = {scene->probe->version, scene->cursor.cell, map_quantity(workspace),
                   scene->unpoked && setting_is(&workspace->state.settings, "map.show", "moved")};
    Shade shade = scene_shade(scene, key.quantity);
    Quantity quantities[MAX_QUANTITIES];
    int count = (int)layer_quantities(scene->layer, quantities) - (scene->layer->kind == LAYER_LSTM ? 2 : 1);
    if (!key.moved && scene->layer->units <= (size_t)(inside.height / count)) {
        draw_all_signals(scene, inside, axis, quantities, count);
        pen_write(&top, ink(grid, INK_DIM), "every signal ");
        draw_legend(&bottom, (Shade){RAMP_GATE, 1});
        pen_write(&bottom, ink(grid, INK_DIM), " %s", signal_info(layer_memory(scene->layer))->name);
        draw_legend(&bottom, scene_shade(scene, (Quantity){layer_memory(scene->layer)}));
        return;
    }
    if (is_empty(inside))
        return;
    shade = key.moved ? (Shade){RAMP_SIGNED, round_scale(shade.scale / 4)} : shade;
    Axis units = draw_units(scene, state, inside, axis, key, shade);
    if (scene->steps.begin > 0)
        draw_fold(scene, (Rect){inside.x - 1, inside.y, 1, inside.height}, scene->steps.begin - 1, units, key.quantity);
    if (scene->steps.end < workspace_steps(workspace))
        draw_fold(scene, (Rect){inside.x + inside.width, inside.y, 1, inside.height}, workspace_steps(workspace) - 1,
                  units, key.quantity);
    pen_write(&top, with(ink(grid, INK_ACCENT), BOLD), "%s ", quantity_symbol(key.quantity).text);
    pen_write(&top, ink(grid, key.moved ? INK_WARNING : INK_DIM), "%s ",
              key.moved             ? "moved by pokes"
              : key.quantity.change ? "change"
                                    : signal_info(key.quantity.signal)->title);
    if (scene->layer->units > FEW_UNITS)
        pen_write_right(&top, ink(grid, INK_DIM), " by %s ", setting(&workspace->state.settings, "map.sort"));
    draw_legend(&bottom, shade);
    size_t per_row = divide_up(units.count, (size_t)(grid->shaded ? inside.height : units.cells));
    if (units.count < scene->layer->units)
        pen_write_right(&bottom, ink(grid, INK_DIM), " %zu of %zu units ", units.count, scene->layer->units);
    if (per_row > 1 || axis.count > (size_t)axis.cells)
        pen_write_right(&bottom, ink(grid, INK_DIM), " %s of %zu×%zu; + zooms ",
                        shade.ramp == RAMP_GATE ? "mean" : "peak", per_row, divide_up(axis.count, (size_t)axis.cells));
}

static void list_units(const Scene *scene, Rect *area, const UnitHealth *health, UnitHealth which, const char *name) {
    enum { MOST_NAMED = 40 };
    Text list = {0};
    size_t count = 0;
    for (size_t unit = 0; unit < scene->layer->units; unit++)
        if (health[unit] == which && count++ < MOST_NAMED)
            text_add(&list, "%zu ", unit);
    Phrase heading = phrase("%s %s", count ? with_commas(count).text : "none", name);
    cut_top(area, grid_paragraph(scene->grid, *area, ink(scene->grid, count ? INK_WARNING : INK_DIM), heading.text));
    Rect room = *area;
    room.height = which == UNIT_DEAD ? (room.height - 1) / 2 : room.height;
    if (count)
        cut_top(area, grid_paragraph(scene->grid, room, ink(scene->grid, INK_TEXT), text_string(&list)));
    text_free(&list);
}

static void draw_side(const Scene *scene, MapState *state, Rect area) {
    Grid *grid = scene->grid;
    Quantity quantities[MAX_QUANTITIES];
    size_t count = layer_quantities(scene->layer, quantities);
    Rect wish = input_wish(scene, (Rect){.width = area.width - 2, .height = area.height - (int)count - 10});
    if (scene->source->kind == DATA_IMAGE && wish.height >= 10)
        draw_input_panel(scene, cut_top(&area, wish.height + 2));
    Rect frame = cut_top(&area, (int)count + 2),
         inside = draw_panel(grid, frame, phrase("unit %zu", scene->cursor.unit).text);
    Pen edge = panel_bottom(grid, frame);
    pen_write_right(&edge, ink(grid, INK_DIM), " at step %zu ", scene->cursor.step);
    for (size_t k = 0; k < count; k++) {
        Pen pen = pen_at(grid, inside, (int)k);
        float value = probe_value(scene->probe, quantities[k], scene->cursor);
        pen_write(&pen, with(ink(grid, INK_TEXT), BOLD), "%s", quantity_symbol(quantities[k]).text);
        pen_write_right(&pen, ink(grid, INK_TEXT), "%s", short_number(value).text);
        if (inside.width >= 12)
            draw_level_bar(grid, (Rect){inside.x + 3, pen.y, inside.width - 9, pen_room(&pen) > 0},
                           scene_shade(scene, quantities[k]), value);
    }
    if (area.height >= 18)
        draw_notes_panel(scene, cut_bottom(&area, 8));
    if (state->health_version != scene->probe->version || state->health_cell != scene->cursor.cell) {
        free(state->health);
        state->health = NEW(UnitHealth, scene->layer->units);
        state->health_version = scene->probe->version;
        state->health_cell = scene->cursor.cell;
        units_health(scene->probe, scene->cursor.cell, state->health);
    }
    inside = draw_panel(grid, area, area.width < 26 ? "units" : "units on this input");
    if (scene->probe->overflows)
        cut_top(&inside, grid_paragraph(grid, inside, ink(grid, INK_BAD), overflow_text(scene->probe).text));
    list_units(scene, &inside, state->health, UNIT_DEAD, "dead");
    list_units(scene, &inside, state->health, UNIT_SATURATED, "saturated");
    cut_top(&inside, 1);
    if (inside.height >= 3 && inside.width >= 20)
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "v marks steps, p picks units, f finds them in other inputs");
}

static void draw_map(Explorer *explorer, Grid *grid, Rect area) {
    Scene scene = scene_of(explorer, grid);
    MapState *state = view_state(explorer, &map_view);
    int margins = GUTTER + 4, side = area.width < (scene.layer->units > 2 ? 80 : 120) ? 0 : area.width < 120 ? 14 : 32;
    Axis axis = step_axis(&scene, state, area.width - side - margins);
    draw_heatmap(&scene, state, cut_left(&area, side ? MAX(axis.cells + margins, area.width / 2) : area.width), axis);
    if (side)
        draw_side(&scene, state, area);
}

static void map_csv(Explorer *explorer, Text *csv) {
    Scene scene = scene_of(explorer, NULL);
    Quantity quantity = map_quantity(&explorer->workspace);
    text_add(csv, "step");
    for (size_t unit = 0; unit < scene.layer->units; unit++)
        text_add(csv, ",%s[%zu]", quantity_name(quantity).text, unit);
    for (size_t step = 0; step < workspace_steps(&explorer->workspace); step++) {
        text_add(csv, "\n%zu", step);
        for (size_t unit = 0; unit < scene.layer->units; unit++)
            text_add(csv, ",%.7g", probe_value(scene.probe, quantity, (Place){scene.cursor.cell, step, unit}));
    }
    text_add(csv, "\n");
}

static bool act_signal(Workspace *workspace, const Call *call, Error *error) {
    Quantity list[MAX_QUANTITIES], quantity = map_quantity(workspace);
    size_t count = layer_quantities(workspace_layer(workspace), list), at = 0;
    while (at + 1 < count && (list[at].signal != quantity.signal || list[at].change != quantity.change))
        at++;
    quantity = list[(at + (string_equal(call->text, "back") ? count - 1 : 1)) % count];
    if (call->words.count && !string_equal(call->text, "back") &&
        !quantity_named(workspace_layer(workspace), call->text, &quantity, error))
        return false;
    workspace_set_view(workspace, "map");
    return settings_set(&workspace->state.settings, "map.signal", quantity_name(quantity).text, error);
}

static void complete_signal(const Workspace *workspace, const Strings *typed, Strings *choices) {
    Quantity list[MAX_QUANTITIES];
    for (size_t k = 0, count = layer_quantities(workspace_layer(workspace), list); !typed->count && k < count; k++)
        strings_add(choices, "%s", quantity_name(list[k]).text);
}

static bool act_zoom(Workspace *workspace, const Call *call, Error *error) {
    const Grid *screen = &explorer_of(workspace)->screen;
    size_t way = choice_index("fit|in|out", call->text),
           level = (size_t)setting_number(&workspace->state.settings, "map.zoom"), closest = 0;
    if (way == NOT_FOUND)
        return fail_operands(error, "zoom");
    while (workspace_layer(workspace)->units >> closest > (size_t)screen->height / 2 ||
           workspace_steps(workspace) >> closest > (size_t)screen->width / 2)
        closest++;
    level = way == 0 ? 0 : way == 1 ? MIN(level + 1, closest) : MAX(MIN(level, closest), 1) - 1;
    return settings_set(&workspace->state.settings, "map.zoom", phrase("%zu", level).text, error);
}

static void free_map(void *data) {
    MapState *state = data;
    free(state->pool.values);
    free(state->health);
}

static const Command map_commands[] = {
    {"signal", "[NAME|back]", "map that signal, or the next", NEEDS_MODEL | UNDOABLE, act_signal, complete_signal},
    {"zoom", "in|out|fit", "zoom the map about the cursor", NEEDS_MODEL, act_zoom},
    {0},
};

static const Binding map_keys[] = {
    {".", "signal", "signal", ", ."},
    {",", "signal back"},
    {"f", "find", "find"},
    {"+", "zoom in", "zoom", "+ -"},
    {"-", "zoom out"},
    {"s", "set map.sort next", "sort"},
    {"t", "set tint next", "tint"},
    {"v", "mark", "mark"},
    {"p", "pick", "pick"},
    {"d", "set map.show next"},
    {0},
};

const View map_view = {
    "map",
    "Map",
    2,
    "One signal over the whole input: a row for each unit and a column for each step, under the input and over the "
    "answer so far. A dead unit's h stays within 0.01 of zero; a saturated unit's memory is at its limit for three "
    "quarters of the steps. Mark a span and pick units, and find lists where they behave alike in the whole data set; "
    "without a span, where they fire most.",
    draw_map,
    map_keys,
    map_commands,
    map_csv,
    .state_size = sizeof(MapState),
    .free_state = free_map,
};
