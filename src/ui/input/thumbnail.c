// An input in a few cells, straight from its data set.
#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"
#include "ui/input/panels.h"

#include <string.h>

static float *read_input(const Dataset *data, size_t position) {
    float *x = NEW(float, data->steps * data->features);
    dataset_read(data, position, x);
    return x;
}

static float mean_of(const float *x, size_t stride, Range steps, Range features) {
    double sum = 0;
    for (size_t step = steps.begin; step < steps.end; step++)
        for (size_t feature = features.begin; feature < features.end; feature++)
            sum += x[step * stride + feature];
    return (float)(sum / (double)MAX((steps.end - steps.begin) * (features.end - features.begin), 1));
}

// A picture's ink in each row, or the forecast feature, or else the first.
static void draw_sparkline(Grid *grid, Rect area, const Dataset *data, const float *x) {
    size_t target = series_target_feature(data), feature = target == NOT_FOUND ? 0 : target;
    Range features = data->kind == DATA_IMAGE ? (Range){0, data->features} : (Range){feature, feature + 1};
    Axis axis = {0, data->steps, area.width};
    float *means = NEW(float, (size_t)area.width);
    for (int cell = 0; cell < area.width; cell++)
        means[cell] = mean_of(x, data->features, axis_items(axis, cell), features);
    Bounds bounds = line_bounds((Line){means, 1}, (Range){0, (size_t)area.width}, NO_BOUNDS);
    // Short of the full height, so that the rows stay apart.
    for (int cell = 0; cell < area.width; cell++)
        draw_column(grid, (Rect){area.x + cell, area.y, 1, 1},
                    bounds.high > bounds.low ? 0.1 + 0.65 * (means[cell] - bounds.low) / (bounds.high - bounds.low)
                                             : 0.1,
                    coloured(grid, grid->theme->series[0]));
    free(means);
}

void draw_thumbnail(Grid *grid, Rect area, const Dataset *data, size_t position) {
    float *x = read_input(data, position), *pixels = NEW(float, (size_t)(2 * area.height * area.width));
    Bounds bounds = line_bounds((Line){x, 1}, (Range){0, data->steps * data->features}, NO_BOUNDS);
    Axis down = {0, data->steps, 2 * area.height}, across = {0, data->features, area.width};
    for (int k = 0; k < down.cells * across.cells; k++)
        pixels[k] = mean_of(x, data->features, axis_items(down, k / area.width), axis_items(across, k % area.width)) -
                    bounds.low;
    draw_heat(grid, area, (Shade){RAMP_PICTURE, MAX(bounds.high - bounds.low, 1e-6F)}, pixels);
    free(pixels);
    free(x);
}

void draw_input_row(Grid *grid, Rect area, const Dataset *data, size_t position) {
    Pen pen = pen_at(grid, area, 0);
    if (is_empty(area))
        return;
    if (corpus_text(data, position)) {
        for (const char *line = corpus_text(data, position); *line && pen_room(&pen) > 0;) {
            size_t length = strcspn(line, "\n");
            pen_write(&pen, ink(grid, INK_TEXT), "%.*s", (int)length, line);
            pen_write(&pen, ink(grid, INK_DIM), "%s", line[length] ? token_label("\n").text : "");
            line += length + (line[length] != 0);
        }
        return;
    }
    float *x = read_input(data, position);
    Range real = dataset_real_steps(data, position);
    if (data->kind < DATA_IDS || data->features > 1)
        draw_sparkline(grid, area, data, x);
    for (size_t step = real.begin;
         data->kind >= DATA_IDS && data->features == 1 && step < MIN(real.end, data->steps) && pen_room(&pen) > 0;
         step++) {
        const char *name = corpus_token_name(data, (size_t)x[step]);
        pen_write(&pen, ink(grid, INK_TEXT), "%s%s", name ? name : phrase("%.0f", x[step]).text,
                  corpus_separator(data));
    }
    free(x);
}
