#include "features/perturb/perturb.h"

#include "rnnscope/base/memory.h"

void overlay_begin(Overlay *overlay, Workspace *workspace, const View *view) {
    if (!string_equal(workspace->view, view->name))
        overlay->earlier_view = phrase("%s", workspace->earlier_view ? workspace->earlier_view : HOME_VIEW);
    workspace->playing = false;
    workspace_set_view(workspace, view->name);
}

const View *overlay_origin(const Workspace *workspace) {
    const View *view = workspace->earlier_view ? view_find(workspace->earlier_view, &(Error){0}) : NULL;
    return view && view->number ? view : view_find(HOME_VIEW, &(Error){0});
}

void overlay_end(const Overlay *overlay, Workspace *workspace, const View *view) {
    if (!string_equal(workspace->view, view->name))
        return;
    workspace_set_view(workspace, overlay_origin(workspace)->name);
    string_replace(&workspace->earlier_view, *overlay->earlier_view.text ? overlay->earlier_view.text : NULL);
}

PictureArea picture_area_fit(Rect area, Range rows, Range columns) {
    size_t height = rows.end - rows.begin, width = columns.end - columns.begin;
    double zoom = fmin(area.width / (double)width, 2.0 * area.height / (double)height);
    zoom = zoom >= 1 ? floor(zoom) : zoom;
    Axis down = {rows.begin, height, MAX((int)(zoom * (double)height), 1)},
         across = {columns.begin, width, MAX((int)(zoom * (double)width), 1)};
    return (PictureArea){area.x + (area.width - across.cells) / 2, area.y + (area.height - (down.cells + 1) / 2) / 2,
                         down, across};
}

void draw_pixels(Grid *grid, PictureArea picture, const Trace *trace, ValueRange range) {
    Shade shade = {RAMP_PICTURE, fmaxf(range.high[0] - range.low[0], 1e-6F)};
    for (int half = 0; half < picture.down.cells; half += 2) {
        const float *upper = trace->x + axis_items(picture.down, half).begin * trace->features,
                    *lower = trace->x +
                             axis_items(picture.down, MIN(half + 1, picture.down.cells - 1)).begin * trace->features;
        for (int cell = 0; cell < picture.across.cells; cell++) {
            size_t column = axis_items(picture.across, cell).begin;
            draw_halves(grid, picture.x + cell, picture.y + half / 2, shade, upper[column] - range.low[0],
                        lower[column] - range.low[0]);
        }
    }
}
