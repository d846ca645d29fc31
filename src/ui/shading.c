// Values as colours and bars.
#include "rnnscope/base/memory.h"
#include "ui/widgets.h"

#include <math.h>

Colour shade_colour(const Grid *grid, Shade shade, float value) {
    double share = value / shade.scale;
    return theme_ramp(grid->theme, shade.ramp, shade.ramp == RAMP_SIGNED ? 0.5 + share / 2 : share);
}

// From 0 to `levels`.
static int level_of(Shade shade, float value, int levels) {
    float size = shade.ramp == RAMP_SIGNED ? fabsf(value) : value;
    return (int)lroundf(CLAMP(size / shade.scale, 0, 1) * (float)levels);
}

static Style not_finite(const Grid *grid) {
    return with(ink(grid, INK_BAD), BOLD | REVERSE);
}

// Without a ramp, the shape has to say the size, so the colour is the ramp's end.
static Style plain_style(const Grid *grid, Shade shade, float value) {
    return coloured(grid, shade_colour(grid, shade, (value < 0 ? -0.8F : 0.8F) * shade.scale));
}

static void draw_shade(Grid *grid, int x, int y, Shade shade, float upper, float lower) {
    static const int32_t positive[] = {L'·', L'░', L'▒', L'▓', L'█'}, negative[] = {L'·', '-', '~', '=', L'▚'};
    static const int32_t halves[] = {' ', L'▄', L'▀', L'█'};
    float value = stronger(upper, lower);
    int level = level_of(shade, value, 4);
    if (shade.ramp == RAMP_PICTURE)
        grid_put(grid, x, y,
                 level == 1 ? positive[1]
                            : halves[2 * (level_of(shade, upper, 4) > 1) + (level_of(shade, lower, 4) > 1)],
                 ink(grid, INK_TEXT));
    else
        grid_put(grid, x, y, (value < 0 ? negative : positive)[level],
                 level ? plain_style(grid, shade, value) : ink(grid, INK_BORDER));
}

void draw_halves(Grid *grid, int x, int y, Shade shade, float upper, float lower) {
    if (!isfinite(upper) || !isfinite(lower))
        grid_put(grid, x, y, '!', not_finite(grid));
    else if (grid->shaded)
        draw_shade(grid, x, y, shade, upper, lower);
    else
        grid_put(grid, x, y, L'▀', (Style){shade_colour(grid, shade, upper), shade_colour(grid, shade, lower)});
}

void draw_heat(Grid *grid, Rect area, Shade shade, const float *values) {
    for (int row = 0; row < area.height; row++)
        for (int column = 0; column < area.width; column++)
            draw_halves(grid, area.x + column, area.y + row, shade, values[2 * row * area.width + column],
                        values[(2 * row + 1) * area.width + column]);
}

// `eighths` of a cell from its foot, or with `hangs` from its top.
static void draw_part(Grid *grid, Rect row, int eighths, bool hangs, Style style) {
    if (eighths <= 0)
        return;
    if (!hangs || eighths >= 8)
        grid_fill(grid, row, (int32_t)L'▁' + MIN(eighths, 8) - 1, style);
    else if (grid->shaded)
        grid_fill(grid, row, eighths < 3 ? L'▔' : L'▀', style);
    else
        grid_fill(grid, row, (int32_t)L'█' - eighths, with(style, REVERSE));
}

void draw_bar(Grid *grid, Rect area, Shade shade, float value) {
    if (!isfinite(value) || is_empty(area)) {
        grid_fill(grid, area, '!', not_finite(grid));
        return;
    }
    bool hangs = value < 0 && shade.ramp == RAMP_SIGNED, centred = shade.ramp == RAMP_SIGNED && area.height > 1;
    if (centred) {
        Rect upper = cut_top(&area, (area.height + 1) / 2);
        area = hangs ? area : upper;
    }
    // One eighth is left over, so that a full bar does not run into the next row.
    int eighths = level_of(shade, value, 8 * area.height - 1);
    // The ramp's weakest colours are too close to the background for a thin bar.
    float tone = copysignf(0.25F * shade.scale, value) + 0.75F * value;
    Style style = grid->shaded ? plain_style(grid, shade, value)
                               : coloured(grid, shade_colour(grid, shade, shade.ramp == RAMP_SIGNED ? tone : value));
    if (eighths == 0 && !(hangs && centred))
        grid_fill(grid, cut_bottom(&area, 1), centred || shade.ramp != RAMP_SIGNED ? L'▁' : L'·',
                  ink(grid, INK_BORDER));
    else if (eighths == 0)
        grid_fill(grid, (Rect){area.x, area.y - 1, area.width, 1}, L'▁', ink(grid, INK_BORDER));
    for (; eighths > 0; eighths -= 8)
        draw_part(grid, hangs ? cut_top(&area, 1) : cut_bottom(&area, 1), eighths, hangs, style);
}

void draw_column(Grid *grid, Rect area, double share, Style style) {
    for (int eighths = share > 0 ? (int)ceil(MIN(share, 1) * 8 * area.height) : 0; eighths > 0; eighths -= 8)
        draw_part(grid, cut_bottom(&area, 1), eighths, false, style);
}

void draw_bars(Grid *grid, Rect area, Axis axis, Line line, Shade shade) {
    for (int cell = 0; cell < axis.cells; cell++) {
        Range items = axis_items(axis, cell);
        float value = 0;
        for (size_t item = items.begin; item < items.end; item++)
            value = stronger(value, line.values[item * line.stride]);
        draw_bar(grid, (Rect){area.x + cell, area.y, 1, area.height}, shade, value);
    }
}

void draw_level_bar(Grid *grid, Rect area, Shade shade, float value) {
    if (is_empty(area))
        return;
    bool is_signed = shade.ramp == RAMP_SIGNED;
    int reach = is_signed ? (area.width - 1) / 2 : area.width;
    int length = isfinite(value) ? (int)lroundf(MIN(fabsf(value) / shade.scale, 1) * (float)reach) : 0;
    grid_fill(grid, area, L'·', ink(grid, INK_BORDER));
    if (is_signed)
        grid_put(grid, area.x + reach, area.y, L'│', ink(grid, INK_BORDER));
    int from = !is_signed ? 0 : value < 0 ? reach - length : reach + 1;
    grid_fill(grid, (Rect){area.x + from, area.y, length, 1}, L'▆',
              coloured(grid, shade_colour(grid, shade, copysignf(0.4F * shade.scale, value) + 0.6F * value)));
}

void draw_legend(Pen *pen, Shade shade) {
    enum { SWATCHES = 9 };
    bool is_signed = shade.ramp == RAMP_SIGNED;
    Phrase low = is_signed ? phrase(" −%g ", shade.scale) : phrase(" 0 "),
           high = phrase(is_signed ? " +%g " : " %g ", shade.scale);
    int swatches = is_signed ? SWATCHES : 5;
    if (pen_room(pen) < swatches + (int)(string_width(low.text) + string_width(high.text)))
        return;
    pen_write(pen, ink(pen->grid, INK_DIM), "%s", low.text);
    for (int k = 0; k < swatches; k++) {
        float share = (float)k / (float)(swatches - 1), value = (is_signed ? 2 * share - 1 : share) * shade.scale;
        draw_halves(pen->grid, pen->x++, pen->y, shade, value, value);
    }
    pen_write(pen, ink(pen->grid, INK_DIM), "%s", high.text);
}
