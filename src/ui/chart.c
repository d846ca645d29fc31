// Line charts in braille, two dots across and four down in each cell.
#include "rnnscope/base/memory.h"
#include "ui/widgets.h"

#include <math.h>

enum { BRAILLE = 0x2800 };

Bounds line_bounds(Line line, Range items, Bounds bounds) {
    for (size_t item = items.begin; item < items.end; item++) {
        float value = line.values[item * line.stride];
        if (isfinite(value))
            bounds = (Bounds){MIN(bounds.low, value), MAX(bounds.high, value)};
    }
    return bounds;
}

static int dot_row(Rect area, Bounds bounds, float value) {
    double span = (double)bounds.high - bounds.low, share = span > 0 ? ((double)value - bounds.low) / span : 0.5;
    return (int)lround((1 - CLAMP(share, 0, 1)) * (4 * area.height - 1));
}

static void set_dot(Grid *grid, Rect area, int column, int row, Style style) {
    static const int32_t bits[2][4] = {{0x01, 0x02, 0x04, 0x40}, {0x08, 0x10, 0x20, 0x80}};
    const Glyph *glyph = grid_at(grid, area.x + column / 2, area.y + row / 4);
    int32_t before = glyph && (glyph->code & ~0xff) == BRAILLE ? glyph->code : BRAILLE;
    grid_put(grid, area.x + column / 2, area.y + row / 4, before | bits[column % 2][row % 4], style);
}

// What the line covers in one column of dots: between two items where they are spread out, or several items' range.
static Bounds column_bounds(Axis dots, Line line, int column) {
    if (dots.count >= (size_t)dots.cells)
        return line_bounds(line, axis_items(dots, column), NO_BOUNDS);
    double at = CLAMP((column + 0.5) * (double)dots.count / dots.cells - 0.5, 0, (double)dots.count - 1);
    size_t left = (size_t)at, right = MIN(left + 1, dots.count - 1);
    float a = line.values[(dots.first + left) * line.stride], b = line.values[(dots.first + right) * line.stride];
    float value = (float)(a + ((double)b - a) * (at - (double)left));
    return isfinite(value) ? (Bounds){value, value} : NO_BOUNDS;
}

void draw_line(Grid *grid, Rect area, Axis axis, Line line, Bounds bounds, Style style, size_t cursor) {
    Axis dots = {axis.first, axis.count, 2 * axis.cells};
    int last_top = -1, last_bottom = -1;
    for (int column = 0; !is_empty(area) && column < dots.cells; column++) {
        Bounds covered = column_bounds(dots, line, column);
        if (covered.low > covered.high) {
            last_top = -1;
            continue;
        }
        int top = dot_row(area, bounds, covered.high), bottom = dot_row(area, bounds, covered.low);
        int from = last_top < 0 ? top : MIN(top, last_bottom + 1),
            to = last_top < 0 ? bottom : MAX(bottom, last_top - 1);
        for (int row = from; row <= to; row++)
            set_dot(grid, area, column, row, axis_items(axis, column / 2).begin > cursor ? ink(grid, INK_DIM) : style);
        last_top = top;
        last_bottom = bottom;
    }
}

void draw_level(Grid *grid, Rect area, Bounds bounds, float value, Style style) {
    for (int column = 0; !is_empty(area) && isfinite(value) && column < 2 * area.width; column += 2)
        set_dot(grid, area, column, dot_row(area, bounds, value), style);
}
