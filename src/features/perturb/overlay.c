#include "features/perturb/overlay.h"

#include "rnnscope/base/memory.h"

void detour_begin(Detour *detour, Workspace *workspace, const View *view) {
    if (!string_equal(workspace->view, view->name))
        detour->earlier_view = phrase("%s", workspace->earlier_view ? workspace->earlier_view : "step");
    workspace->playing = false;
    workspace_set_view(workspace, view->name);
}

const View *detour_origin(const Workspace *workspace) {
    const View *view = workspace->earlier_view ? view_find(workspace->earlier_view, &(Error){0}) : NULL;
    return view && view->number ? view : &step_view;
}

void detour_end(const Detour *detour, Workspace *workspace, const View *view) {
    if (!string_equal(workspace->view, view->name))
        return;
    workspace_set_view(workspace, detour_origin(workspace)->name);
    string_replace(&workspace->earlier_view, *detour->earlier_view.text ? detour->earlier_view.text : NULL);
}

Easel easel_fit(Rect area, Range rows, Range columns) {
    size_t height = rows.end - rows.begin, width = columns.end - columns.begin;
    double zoom = fmin(area.width / (double)width, 2.0 * area.height / (double)height);
    zoom = zoom >= 1 ? floor(zoom) : zoom;
    Axis down = {rows.begin, height, MAX((int)(zoom * (double)height), 1)},
         across = {columns.begin, width, MAX((int)(zoom * (double)width), 1)};
    return (Easel){area.x + (area.width - across.cells) / 2, area.y + (area.height - (down.cells + 1) / 2) / 2, down,
                   across};
}

void draw_pixels(Grid *grid, Easel easel, const Probe *probe, ValueRange range) {
    Shade shade = {RAMP_PICTURE, fmaxf(range.high[0] - range.low[0], 1e-6F)};
    for (int half = 0; half < easel.down.cells; half += 2) {
        const float *upper = probe->x + axis_items(easel.down, half).begin * probe->features,
                    *lower =
                        probe->x + axis_items(easel.down, MIN(half + 1, easel.down.cells - 1)).begin * probe->features;
        for (int cell = 0; cell < easel.across.cells; cell++) {
            size_t column = axis_items(easel.across, cell).begin;
            draw_halves(grid, easel.x + cell, easel.y + half / 2, shade, upper[column] - range.low[0],
                        lower[column] - range.low[0]);
        }
    }
}
