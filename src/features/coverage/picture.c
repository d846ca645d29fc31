// `cover --out FILE.svg`: every heatmap on one picture.
#include "features/coverage/panels.h"
#include "rnnscope/base/memory.h"

enum { PICTURE_WIDTH = 144, MOST_ROWS = 120 };

static Hits hits_of(const Cover *cover, MetricId id) {
    return (Hits){&cover->criteria, id, &cover->tallies[id], NOT_FOUND, NOT_FOUND};
}

static int panel_rows(const Cover *cover, MetricId id) {
    Hits hits = hits_of(cover, id);
    if (!cover->wanted[id])
        return 0;
    if (cover->criteria.verdicts[id] != VERDICT_GIVEN)
        return 4;
    return 2 + (metrics[id].kind == BY_STEP ? 3 : MIN(hit_grid_rows(&hits, PICTURE_WIDTH - 4), MOST_ROWS));
}

static void draw_picture_panel(Grid *grid, Rect area, const Hits *hits) {
    const Metric *metric = &metrics[hits->id];
    Rect inside = draw_panel(grid, area, metric->name);
    Pen top = panel_top(grid, area, metric->name), bottom = panel_bottom(grid, area);
    if (hits->criteria->verdicts[hits->id] != VERDICT_GIVEN) {
        grid_paragraph(grid, inside, ink(grid, INK_WARNING), hits->criteria->reasons[hits->id]);
        return;
    }
    pen_write(&top, ink(grid, INK_TEXT), "%zu of %zu ", hits->tally->covered, hits->tally->total);
    pen_write_right(&top, ink(grid, INK_DIM), " %s ", metric->question);
    write_hits_legend(&bottom, hits);
    if (metric->has_threshold)
        pen_write_right(&bottom, ink(grid, INK_DIM), " threshold %.4g ", hits->criteria->thresholds[hits->id]);
    Axis axis = axis_even((Range){0, hits->criteria->steps}, inside.width, 8);
    if (metric->kind == BY_STEP) {
        draw_ruler(grid, cut_bottom(&inside, 1), axis, NOT_FOUND, (Range){0});
        draw_step_hits(grid, inside, axis, hits);
    } else {
        draw_hit_grid(grid, inside, hits);
    }
}

bool write_cover_picture(const Request *request, const Cover *cover, Error *error) {
    Theme theme;
    if (!theme_load(&theme, setting(request->settings, "theme"), error))
        return false;
    Rect area = {0, 0, PICTURE_WIDTH, 0};
    for (MetricId id = 0; id < METRICS; id++)
        area.height += panel_rows(cover, id);
    Grid grid = {.theme = &theme, .shaded = theme.monochrome};
    grid_reset(&grid, area.width, area.height);
    for (MetricId id = 0; id < METRICS; id++) {
        Hits hits = hits_of(cover, id);
        if (cover->wanted[id])
            draw_picture_panel(&grid, cut_top(&area, panel_rows(cover, id)), &hits);
    }
    Text svg = {0};
    grid_to_svg(&grid, &svg);
    bool ok = file_write(request->out, svg.bytes, svg.length, error);
    text_free(&svg);
    grid_free(&grid);
    return ok;
}
