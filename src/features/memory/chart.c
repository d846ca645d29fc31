#include "features/memory/memory.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

typedef struct {
    Grid *grid;
    const MemoryProfile *profile;
    Place cursor;
    Axis axis; // of steps
} Chart;

// Inputs of another length can put the cursor past the end.
static size_t part_of(const MemoryProfile *profile, size_t step) {
    return MIN(((step + 1) * profile->parts - 1) / profile->steps, profile->parts - 1);
}

static float value_at(const Chart *chart, const float *values, int cell) {
    Range steps = axis_items(chart->axis, cell);
    float most = 0;
    for (size_t part = part_of(chart->profile, steps.begin); part <= part_of(chart->profile, steps.end - 1); part++)
        most = MAX(most, values[part]);
    return most;
}

typedef struct {
    const char *title, *meaning;
    const float *values; // one for each part
    Shade shade;
    bool are_shares;
} Curve;

static Phrase curve_number(const Curve *curve, float value) {
    return curve->are_shares ? phrase("%.0f%%", 100 * value) : short_number(value);
}

static void draw_curve(const Chart *chart, Rect area, Curve curve) {
    Grid *grid = chart->grid;
    Rect inside = draw_panel(grid, area, curve.title), labels = cut_left(&inside, CHART_GUTTER);
    Pen top = panel_top(grid, area, curve.title), high = pen_at(grid, labels, 0),
        low = pen_at(grid, labels, labels.height - 1);
    pen_write_right(&top, ink(grid, INK_DIM), " %s ", curve.meaning);
    pen_write_right(&high, ink(grid, INK_DIM), "%s ", curve.are_shares ? "100%" : phrase("%g", curve.shade.scale).text);
    pen_write_right(&low, ink(grid, INK_DIM), "%s", labels.height > 1 ? "0 " : "");
    for (int cell = 0; cell < chart->axis.cells; cell++)
        draw_bar(grid, (Rect){inside.x + cell, inside.y, 1, inside.height}, curve.shade,
                 value_at(chart, curve.values, cell));
    mark_steps(grid, inside, chart->axis, chart->cursor.step);
    Pen now = pen_at(grid, inside, (inside.height - 1) / 2);
    pen_write_right(&now, with(ink(grid, INK_ACCENT), BOLD), "%s",
                    curve_number(&curve, curve.values[part_of(chart->profile, chart->cursor.step)]).text);
}

static Curve wipe_curve(const MemoryProfile *profile) {
    if (!profile->moved)
        return (Curve){"lost", "answers changed by a wipe here", profile->lost, {RAMP_HEAT, 1}, true};
    float scale = round_scale(profile->moved[index_of_largest(profile->moved, profile->parts)]);
    return (Curve){"moved", "how far a wipe here moves the output", profile->moved, {RAMP_HEAT, scale}};
}

// Each row is on its own scale, since a long memory is spread thin.
static void draw_origins(const Chart *chart, Rect row, size_t unit) {
    Grid *grid = chart->grid;
    const MemoryProfile *profile = chart->profile;
    const float *origins = profile->origins + unit * profile->parts;
    bool chosen = unit == chart->cursor.unit;
    Style style = chosen ? with(ink(grid, INK_ACCENT), BOLD) : ink(grid, INK_DIM);
    Pen label = pen_at(grid, cut_left(&row, CHART_GUTTER), 0), age = pen_at(grid, row, 0);
    pen_write_right(&label, style, "%zu%s", unit, chosen ? "▶" : " ");
    pen_write_right(&age, style, "%s",
                    isnan(profile->ages[unit]) ? "-"
                                               : phrase("%.*f", profile->ages[unit] < 99, profile->ages[unit]).text);
    Shade shade = {RAMP_HEAT, line_bounds((Line){origins, 1}, (Range){0, profile->parts}, (Bounds){0, 1e-9F}).high};
    for (int cell = 0; cell < chart->axis.cells; cell++) {
        float share = value_at(chart, origins, cell);
        draw_halves(grid, row.x + cell, row.y, shade, share, share);
        grid_target(grid, (Rect){row.x + cell, row.y, 1, 1},
                    (Target){"goto", (long)axis_items(chart->axis, cell).begin, (long)unit});
    }
}

static void draw_units(const Chart *chart, Rect area, const char *title, size_t *first_rank) {
    Grid *grid = chart->grid;
    const MemoryProfile *profile = chart->profile;
    Rect inside = draw_panel(grid, area, title), ruler = cut_bottom(&inside, 1);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area),
        label = pen_at(grid, cut_left(&ruler, CHART_GUTTER), 0);
    pen_write_right(&top, ink(grid, INK_DIM), " age ");
    pen_write(&top, ink(grid, INK_DIM),
              pen_room(&top) >= 36 ? "when each unit's memory was written " : "when it was written ");
    pen_write(&label, ink(grid, INK_DIM), "step");
    ruler.width = chart->axis.cells;
    draw_ruler(grid, ruler, chart->axis, chart->cursor.step, (Range){0});
    Range ranks = scroll_to(first_rank, (size_t)MAX(inside.height, 1), (Range){0, profile->units},
                            rank_in(profile->order, profile->units, chart->cursor.unit));
    for (size_t rank = ranks.begin; rank < ranks.end && !is_empty(inside); rank++)
        draw_origins(chart, cut_top(&inside, 1), profile->order[rank]);
    draw_legend(&bottom, (Shade){RAMP_HEAT, 1});
    pen_write(&bottom, ink(grid, INK_DIM), "= the row's peak ");
    if (ranks.end - ranks.begin < profile->units)
        pen_write_right(&bottom, ink(grid, INK_DIM), " %zu–%zu of %zu by age ", ranks.begin + 1, ranks.end,
                        profile->units);
}

Strings memory_at_cursor(const MemoryProfile *profile, Place cursor) {
    size_t part = part_of(profile, cursor.step);
    Strings sentences = {0};
    if (!profile->answers_elsewhere)
        strings_add(&sentences, "By now %.0f%% of the inputs have the read-out that they keep.",
                    100 * profile->decided[part]);
    if (profile->moved)
        strings_add(&sentences, "Wiping the state just before moves the output by %s.",
                    short_number(profile->moved[part]).text);
    else
        strings_add(&sentences, "Wiping the state just before changes %.0f%% of the answers.",
                    100 * profile->lost[part]);
    if (!isnan(profile->ages[cursor.unit]))
        strings_add(&sentences, "Unit %zu got %.0f%% of its last memory %s.", cursor.unit,
                    100 * profile->origins[cursor.unit * profile->parts + part],
                    profile->parts < profile->steps ? "about here" : "here");
    return sentences;
}

void draw_memory_chart(Grid *grid, Rect area, const char *layer, const MemoryResult *result, Place cursor,
                       size_t *first_rank) {
    const MemoryProfile *profile = &result->profile;
    Chart chart = {grid, profile, cursor, {0, profile->steps, area.width - 4 - CHART_GUTTER - CHART_MARGIN}};
    if (result->probe.parts)
        draw_probe_curves(grid, cut_top(&area, MAX(area.height / 3, 7)), &result->probe, cursor.step);
    // With few units the curves get the rows that they leave.
    int rows = MAX(MAX(area.height / 4, 3), (area.height - 3 - (int)MIN(profile->units, 100)) / 2);
    if (!profile->answers_elsewhere)
        draw_curve(&chart, cut_top(&area, rows),
                   (Curve){"decided", "read-outs that hold from here on", profile->decided, {RAMP_GATE, 1}, true});
    draw_curve(&chart, cut_top(&area, rows), wipe_curve(profile));
    draw_units(&chart, area, layer, first_rank);
}
