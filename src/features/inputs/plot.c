// The pictures that stand in for a confusion matrix.
#include "features/inputs/state.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"

// A picture of more inputs is drawn from an even spread of this many.
enum { MOST_DRAWN = 4000, GUTTER = 7 };

static Rect cut_gutter(Grid *grid, Rect *area, Bounds bounds) {
    Rect gutter = cut_left(area, GUTTER);
    for (int end = 0; end < 2 && bounds.low <= bounds.high; end++) {
        Pen pen = pen_at(grid, gutter, end ? gutter.height - 1 : 0);
        pen_write_right(&pen, ink(grid, INK_DIM), "%s ", short_number(end ? bounds.low : bounds.high).text);
    }
    return gutter;
}

static size_t cursor_position(const Workspace *workspace) {
    const State *state = &workspace->state;
    return workspace_on_data(workspace)                         ? state->position
           : state->original.source == workspace->session->data ? state->original.position
                                                                : 0;
}

// The windows of the cursor's series around it, up to `most`.
static Range windows_around(const Dataset *data, size_t position, size_t most) {
    Range range = {position, position + 1};
    for (bool grew = true; grew && range.end - range.begin < most;) {
        bool later = range.end < data->count && series_of(data, range.end) == series_of(data, position);
        range.end += later;
        bool earlier = range.begin && range.end - range.begin < most &&
                       series_of(data, range.begin - 1) == series_of(data, position);
        range.begin -= earlier;
        grew = later || earlier;
    }
    return range;
}

static void mark_windows(const Workspace *workspace, Grid *grid, Rect area, Axis axis) {
    const Dataset *data = workspace->session->data;
    Rect cursor = axis_span(axis, cursor_position(workspace));
    grid_tint(grid, (Rect){area.x + cursor.x, area.y, cursor.width, area.height}, grid->theme->inks[INK_BAND]);
    for (int cell = 0; cell < axis.cells; cell++) {
        Range items = axis_items(axis, cell);
        bool member = false;
        for (size_t position = items.begin; working_filter(workspace) && position < items.end; position++)
            member = member || working_place(workspace, position) != NOT_FOUND;
        if (member)
            grid_put(grid, area.x + cell, area.y + area.height, L'━', ink(grid, INK_WARNING));
        grid_target(grid, (Rect){area.x + cell, area.y, 1, area.height},
                    (Target){"input", (long)dataset_index(data, items.begin), -1});
    }
    grid_put(grid, area.x + cursor.x, area.y + area.height, L'▲', ink(grid, INK_ACCENT));
}

// A good forecast hides the truth, so what is left between them gets a scale of its own. `pairs` are truth, prediction.
static void draw_misses(Grid *grid, Rect area, const float *pairs, size_t count) {
    float *misses = NEW(float, count);
    for (size_t k = 0; k < count; k++)
        misses[k] = pairs[2 * k + 1] - pairs[2 * k];
    Bounds bounds = line_bounds((Line){misses, 1}, (Range){0, count}, (Bounds){0, 0});
    Shade shade = {RAMP_SIGNED, round_scale(MAX(-bounds.low, bounds.high))};
    Rect gutter = cut_left(&area, GUTTER);
    Pen name = pen_at(grid, gutter, gutter.height / 2 - 1), scale = pen_at(grid, gutter, gutter.height / 2);
    pen_write_right(&name, ink(grid, INK_DIM), "miss ");
    pen_write_right(&scale, ink(grid, INK_DIM), "±%g ", shade.scale);
    draw_bars(grid, area, (Axis){0, count, area.width}, (Line){misses, 1}, shade);
    free(misses);
}

static void draw_forecast(const Workspace *workspace, Grid *grid, Rect area) {
    const InputTable *table = inputs_of(workspace)->table;
    Rect inside = draw_panel(grid, area, "forecast");
    Pen top = panel_top(grid, area, "forecast");
    Style styles[] = {coloured(grid, grid->theme->series[0]), with(coloured(grid, grid->theme->series[1]), BOLD)};
    pen_write_right(&top, styles[1], "━ prediction ");
    if (table->labelled)
        pen_write_right(&top, styles[0], " ─ truth  ");
    if (inside.width <= GUTTER || inside.height < 1)
        return;
    Range range = windows_around(table->data, cursor_position(workspace), (size_t)(inside.width - GUTTER));
    size_t count = range.end - range.begin;
    float *values = NEW(float, 2 * count);
    for (size_t k = 0; k < 2 * count; k++)
        values[k] = (float)input_value(table, k % 2 ? COLUMN_PREDICTION : COLUMN_LABEL, range.begin + k / 2);
    Bounds bounds = line_bounds((Line){values, 1}, (Range){0, 2 * count}, NO_BOUNDS);
    Rect lines = inside;
    if (table->labelled && inside.height >= 5)
        draw_misses(grid, cut_bottom(&lines, inside.height < 9 ? 2 : 4), values, count);
    cut_gutter(grid, &lines, bounds);
    cut_left(&inside, GUTTER);
    for (size_t k = 0; k < 2; k++)
        draw_line(grid, lines, (Axis){0, count, inside.width}, (Line){values + k, 2}, bounds, styles[k], SIZE_MAX);
    mark_windows(workspace, grid, inside, (Axis){range.begin, count, inside.width});
    free(values);
}

static int dot_of(double value, Bounds bounds, int dots) {
    double span = (double)bounds.high - bounds.low;
    return (int)lround((span > 0 ? CLAMP((value - bounds.low) / span, 0, 1) : 0.5) * (dots - 1));
}

static void put_dot(Grid *grid, Rect area, Bounds bounds, float across, float up, Style style, int32_t sign) {
    static const int32_t bits[2][4] = {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}};
    enum { BRAILLE = 0x2800 };
    if (!isfinite(across) || !isfinite(up))
        return;
    int x = dot_of(across, bounds, 2 * area.width), y = 4 * area.height - 1 - dot_of(up, bounds, 4 * area.height);
    int32_t before = grid_at(grid, area.x + x / 2, area.y + y / 4)->code;
    grid_put(grid, area.x + x / 2, area.y + y / 4,
             sign ? sign : ((before & ~0xff) == BRAILLE ? before : BRAILLE) | bits[x % 2][y % 4], style);
}

// Pairs of label and prediction. The caller frees them.
static float *spread_of(const InputTable *table, const Dataset *set, InputColumn first, size_t *count) {
    *count = MIN(set->count, MOST_DRAWN);
    float *values = NEW(float, 2 * *count);
    for (size_t k = 0; k < 2 * *count; k++) {
        size_t position = whole_position(set, k / 2 * set->count / *count);
        values[k] =
            position < table->ready ? (float)input_value(table, k % 2 ? COLUMN_PREDICTION : first, position) : NAN;
    }
    return values;
}

static void draw_scatter(const Workspace *workspace, Grid *grid, Rect area) {
    const InputTable *table = inputs_of(workspace)->table;
    Rect inside = draw_panel(grid, area, "prediction ↑  label →");
    size_t count, position = cursor_position(workspace);
    float *all = spread_of(table, table->data, COLUMN_LABEL, &count);
    Bounds bounds = line_bounds((Line){all, 1}, (Range){0, 2 * count}, NO_BOUNDS);
    cut_gutter(grid, &inside, bounds);
    if (is_empty(inside) || bounds.low > bounds.high) {
        free(all);
        return;
    }
    for (int k = 0; k < inside.width; k++) {
        float value = bounds.low + (bounds.high - bounds.low) * ((float)k + 0.5F) / (float)inside.width;
        put_dot(grid, inside, bounds, value, value, ink(grid, INK_BORDER), 0);
    }
    for (size_t k = 0; k < count; k++)
        put_dot(grid, inside, bounds, all[2 * k], all[2 * k + 1], coloured(grid, grid->theme->series[0]), 0);
    free(all);
    float *own = spread_of(table, working_session(workspace)->data, COLUMN_LABEL, &count);
    for (size_t k = 0; working_filter(workspace) && k < count; k++)
        put_dot(grid, inside, bounds, own[2 * k], own[2 * k + 1], with(ink(grid, INK_WARNING), BOLD), 0);
    free(own);
    put_dot(grid, inside, bounds, (float)input_value(table, COLUMN_LABEL, position),
            (float)input_value(table, COLUMN_PREDICTION, position), with(ink(grid, INK_ACCENT), BOLD), L'●');
    Pen foot = panel_bottom(grid, area);
    pen_write_right(&foot, ink(grid, INK_DIM), " the diagonal is right ");
}

static void draw_histogram(const Workspace *workspace, Grid *grid, Rect area) {
    const InputTable *table = inputs_of(workspace)->table;
    InputColumn column = table->labelled                      ? COLUMN_LOSS
                         : table->task->kind == TASK_CLASSIFY ? COLUMN_CONFIDENCE
                                                              : COLUMN_PREDICTION;
    Rect inside = draw_panel(grid, area, phrase("inputs by %s", column_name(column)).text);
    if (inside.width < 4 || inside.height < 1)
        return;
    size_t count, most = 1;
    float *values = spread_of(table, working_session(workspace)->data, column, &count);
    Bounds bounds = line_bounds((Line){values, 2}, (Range){0, count}, NO_BOUNDS);
    int bins = inside.width / 2;
    size_t *heights = NEW(size_t, (size_t)bins);
    for (size_t k = 0; k < count; k++)
        if (isfinite(values[2 * k]))
            heights[dot_of(values[2 * k], bounds, bins)]++;
    for (int bin = 0; bin < bins; bin++)
        most = MAX(most, heights[bin]);
    double own = input_value(table, column, cursor_position(workspace));
    for (int bin = 0; bin < bins; bin++)
        draw_column(grid, (Rect){inside.x + 2 * bin, inside.y, 2, inside.height}, (double)heights[bin] / (double)most,
                    coloured(grid, grid->theme->series[0]));
    Pen foot = panel_bottom(grid, area);
    if (bounds.low <= bounds.high) {
        pen_write(&foot, ink(grid, INK_DIM), " %s ", short_number(bounds.low).text);
        pen_write_right(&foot, ink(grid, INK_DIM), " %s ", short_number(bounds.high).text);
    }
    if (isfinite(own) && bounds.low <= bounds.high)
        grid_put(grid, CLAMP(inside.x + 2 * dot_of(own, bounds, bins), foot.x, foot.end - 1), foot.y, L'▲',
                 ink(grid, INK_ACCENT));
    free(heights);
    free(values);
}

void draw_plot(const Workspace *workspace, Grid *grid, Rect area) {
    const InputTable *table = inputs_of(workspace)->table;
    bool values = table->task->kind == TASK_REGRESS;
    if (values && table->data->series)
        draw_forecast(workspace, grid, area);
    else if (values && table->labelled)
        draw_scatter(workspace, grid, area);
    else
        draw_histogram(workspace, grid, area);
}
