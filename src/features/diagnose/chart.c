// What a check measured: bars of the score before and after its fix, and the curve that it followed.
#include "features/diagnose/diagnose.h"
#include "rnnscope/base/memory.h"

enum { FEWEST_BARS = 3, CURVE_LEAST_ROWS = 5, CURVE_MOST_ROWS = 16, AXIS_WIDTH = 8, VALUE_WIDTH = 9, WIDEST_BAR = 60 };

static int bar_rows(const Chart *chart) {
    return chart->bars_title ? 1 + (int)chart->bar_count : 0;
}

int chart_least_rows(const Chart *chart) {
    return chart->bars_title ? MIN(bar_rows(chart), 1 + FEWEST_BARS) : chart->curves_title ? CURVE_LEAST_ROWS : 0;
}

// A trial that went far wrong would flatten the others, so it only fills its bar.
static double full_scale(const Chart *chart) {
    double kept = 0, all = 0;
    for (const Bar *bar = chart->bars; bar < chart->bars + chart->bar_count; bar++) {
        kept = fmax(kept, bar->kind == BAR_TRIED ? 0 : bar->value);
        all = fmax(all, bar->value);
    }
    return string_equal(chart->bars_title, "RMSE") ? fmin(all, 2 * kept) : 1;
}

// Where room is short, trials that did not help are left out first.
static void draw_score_bars(Grid *grid, Rect area, const Chart *chart, Ink now) {
    int widest = 0, spare = area.height - 1;
    for (const Bar *bar = chart->bars; bar < chart->bars + chart->bar_count; bar++) {
        widest = MAX(widest, (int)string_width(bar->label));
        spare -= bar->kind != BAR_TRIED;
    }
    widest = MIN(widest, area.width / 2);
    Pen title = pen_at(grid, cut_top(&area, 1), 0);
    pen_write(&title, ink(grid, INK_DIM), "%s%s", chart->bars_title,
              string_equal(chart->bars_title, "RMSE") ? ", lower is better" : "");
    if (chart->bar_count > (size_t)area.height)
        pen_write_right(&title, ink(grid, INK_DIM), "%d of %zu", area.height, chart->bar_count);
    double scale = full_scale(chart);
    for (const Bar *bar = chart->bars; bar < chart->bars + chart->bar_count; bar++) {
        if (bar->kind == BAR_TRIED && spare-- <= 0)
            continue;
        Rect row = cut_top(&area, 1);
        Style style = ink(grid, (Ink[]){now, INK_TEXT, INK_GOOD, INK_DIM}[bar->kind]);
        style = with(style, bar->kind == BAR_HELPS ? BOLD : 0);
        Pen label = pen_at(grid, cut_left(&row, widest), 0), pen = pen_at(grid, row, 0);
        pen_write(&label, style, "%s", bar->label);
        pen_write(&pen, style, " ");
        draw_meter(&pen, CLAMP(pen_room(&pen) - VALUE_WIDTH, 0, WIDEST_BAR), bar->value / scale, style);
        pen_write(&pen, style, " %.3g%s", bar->value, bar->kind == BAR_HELPS ? " ✓" : "");
    }
}

static void write_bound(Grid *grid, Rect axis, int row, const Chart *chart, float bound) {
    Pen pen = pen_at(grid, axis, row);
    pen_write_right(&pen, ink(grid, INK_DIM), "%s ", short_number(chart->logarithmic ? pow(10, bound) : bound).text);
}

static void draw_curves(Grid *grid, Rect area, const Chart *chart, Ink now) {
    size_t count = chart->curve_names[1] ? 2 : 1;
    Style styles[] = {ink(grid, count == 1 ? now : INK_TEXT), ink(grid, now)};
    Pen title = pen_at(grid, cut_top(&area, 1), 0);
    pen_write(&title, ink(grid, INK_DIM), "%s%s", chart->curves_title, chart->logarithmic ? ", log scale" : "");
    for (size_t k = count; count > 1 && k-- > 0;)
        pen_write_right(&title, styles[k], "  ━ %s", chart->curve_names[k]);
    Rect axis = cut_left(&area, AXIS_WIDTH), foot = cut_bottom(&area, 1);
    if (is_empty(area))
        return;
    // A value for each dot, so that the line is smooth at any width.
    size_t dots = 2 * (size_t)area.width;
    float *values = NEW(float, count *dots);
    Bounds bounds = NO_BOUNDS;
    for (size_t k = 0; k < count * dots; k++) {
        double at = (double)(k % dots * (chart->points - 1)) / (double)(dots - 1);
        const float *curve = chart->curves[k / dots];
        double left = curve[(size_t)at], right = curve[MIN((size_t)at + 1, chart->points - 1)],
               value = left + (right - left) * (at - floor(at));
        values[k] = (float)(!chart->logarithmic ? value : value > 0 ? log10(value) : NAN);
    }
    bounds = line_bounds((Line){values, 1}, (Range){0, count * dots}, bounds);
    for (size_t k = 0; bounds.low <= bounds.high && k < count; k++)
        draw_line(grid, area, (Axis){0, dots, area.width}, (Line){values + k * dots, 1}, bounds, styles[k], dots);
    free(values);
    if (bounds.low <= bounds.high) {
        write_bound(grid, axis, 0, chart, bounds.high);
        write_bound(grid, axis, area.height - 1, chart, bounds.low);
    }
    Pen pen = pen_at(grid, foot, 0);
    pen_write(&pen, ink(grid, INK_DIM), "%s", chart->from.text);
    pen_write_right(&pen, ink(grid, INK_DIM), "%s", chart->to.text);
}

static bool curves_fit(const Chart *chart, int room) {
    return chart->curves_title && room >= (chart->bars_title ? chart_least_rows(chart) : 0) + CURVE_LEAST_ROWS;
}

int chart_rows(const Chart *chart, int room) {
    return MIN(room, bar_rows(chart) + (curves_fit(chart, room) ? CURVE_MOST_ROWS : 0));
}

void draw_check_chart(Grid *grid, Rect area, const Chart *chart, Ink now) {
    int curves = curves_fit(chart, area.height) ? CURVE_LEAST_ROWS : 0;
    if (chart->bars_title && area.height > 1) {
        draw_score_bars(grid, cut_top(&area, MIN(bar_rows(chart), area.height - curves)), chart, now);
        cut_top(&area, area.height > curves + 1);
    }
    if (curves)
        draw_curves(grid, area, chart, now);
}
