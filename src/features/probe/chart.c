#include "features/probe/probe.h"
#include "rnnscope/base/memory.h"

void draw_probe_curves(Grid *grid, Rect area, const Probe *probe, size_t step) {
    const char *names[] = {"knows (probe)", area.width > 70 ? "says (read-out)" : "says", "shuffled"};
    const Style styles[] = {ink(grid, INK_GOOD), ink(grid, INK_TITLE), ink(grid, INK_DIM)};
    const char *title = probe->reads_out ? "knows and says" : "knows";
    Rect plot = draw_panel(grid, area, title), labels = cut_left(&plot, CHART_GUTTER);
    cut_right(&plot, CHART_MARGIN);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area), high = pen_at(grid, labels, 0),
        low = pen_at(grid, labels, labels.height - 1);
    pen_write_right(&top, ink(grid, INK_DIM), " %s %s ", probe->of_classes ? "accuracy on" : "R² of",
                    probe_target_name(probe));
    pen_write_right(&high, ink(grid, INK_DIM), probe->of_classes ? "100%% " : "1 ");
    pen_write_right(&low, ink(grid, INK_DIM), probe->of_classes ? "0 " : "≤0 ");
    for (size_t curve = COUNT_OF(names); curve-- > 0;)
        draw_line(grid, plot, (Axis){0, probe->parts, plot.width}, (Line){probe->scores[curve], 1}, (Bounds){0, 1},
                  styles[curve], NOT_FOUND);
    mark_steps(grid, plot, (Axis){0, probe->steps, plot.width}, step);
    size_t part = MIN(((step + 1) * probe->parts - 1) / probe->steps, probe->parts - 1);
    for (size_t curve = 0; curve < COUNT_OF(names); curve++)
        if (curve != SCORE_READOUT || probe->reads_out)
            pen_write(&bottom, styles[curve], " %s%s %s ", area.width > 58 ? "━ " : "", names[curve],
                      probe_score_text(probe, probe->scores[curve][part]).text);
}

void draw_tracking_units(Grid *grid, Rect area, const Probe *probe, size_t unit, size_t *first_rank) {
    Rect inside = draw_panel(grid, area, "units");
    Pen top = panel_top(grid, area, "units"), bottom = panel_bottom(grid, area);
    pen_write_right(&top, ink(grid, INK_DIM), " variance due to %s ", probe_target_name(probe));
    pen_write(&bottom, ink(grid, INK_DIM), " shuffled: at most %.1f%% ", 100 * probe->tracking_by_chance);
    Range ranks = scroll_to(first_rank, (size_t)MAX(inside.height, 1), (Range){0, probe->units},
                            rank_in(probe->order, probe->units, unit));
    for (size_t rank = ranks.begin; rank < ranks.end && !is_empty(inside); rank++) {
        size_t listed = probe->order[rank];
        Rect row = cut_top(&inside, 1);
        Style style = listed == unit ? with(ink(grid, INK_ACCENT), BOLD) : ink(grid, INK_DIM);
        grid_target(grid, row, (Target){"unit", (long)listed, -1});
        Pen label = pen_at(grid, cut_left(&row, CHART_GUTTER), 0),
            share = pen_at(grid, cut_right(&row, CHART_MARGIN), 0), meter = pen_at(grid, row, 0);
        pen_write_right(&label, style, "%zu%s", listed, listed == unit ? "▶" : " ");
        pen_write_right(&share, style, "%.0f%%", 100 * probe->tracking[listed]);
        draw_meter(&meter, row.width, probe->tracking[listed], ink(grid, INK_GOOD));
    }
    if (ranks.end - ranks.begin < probe->units)
        pen_write_right(&bottom, ink(grid, INK_DIM), " %zu–%zu of %zu ", ranks.begin + 1, ranks.end, probe->units);
}
