// Inputs that are numbers: pictures, heatmaps of many features, and lines of a few.
#include "rnnscope/memory.h"
#include "rnnscope/series.h"
#include "view/panels.h"

// A cell of a large input is judged on this many values along each side.
enum { SAMPLES = 4 };
enum { FEW_STEPS = 20 };

// What to draw of the input: its values, or their saliency.
typedef struct {
    const float *values;
    size_t features;
    Shade shade;
    float floor; // taken off each value
} Plane;

static Plane plane_for(const Scene *scene, const Tint *tint) {
    const Probe *probe = scene->probe;
    if (tint->values)
        return (Plane){tint->values, probe->features, tint->value_shade};
    size_t count = probe->steps * probe->features, stride = divide_up(count, 1 << 16) | 1U;
    Bounds bounds = line_bounds((Line){probe->x, stride}, (Range){0, divide_up(count, stride)}, (Bounds){0, 0});
    if (scene->source->kind == DATA_IMAGE)
        return (Plane){probe->x, probe->features, {RAMP_PICTURE, MAX(bounds.high - bounds.low, 1e-6F)}, bounds.low};
    return (Plane){probe->x,
                   probe->features,
                   {bounds.low < 0 ? RAMP_SIGNED : RAMP_HEAT, round_scale(MAX(-bounds.low, bounds.high))}};
}

static float pooled(const Plane *plane, Range steps, Range features) {
    float sum = 0, strongest = 0, count = 0;
    for (size_t step = steps.begin; step < steps.end; step += divide_up(steps.end - steps.begin, SAMPLES)) {
        for (size_t feature = features.begin; feature < features.end;
             feature += divide_up(features.end - features.begin, SAMPLES)) {
            float value = plane->values[step * plane->features + feature] - plane->floor;
            strongest = stronger(strongest, value);
            sum += value;
            count++;
        }
    }
    return plane->shade.ramp == RAMP_PICTURE ? sum / count : strongest;
}

// Under saliency, the picture shows faintly wherever nothing matters.
static Colour pixel_colour(const Scene *scene, const Plane *plane, const Plane *plain, Range steps, Range features) {
    float value = pooled(plane, steps, features);
    if (plane->shade.ramp == RAMP_SIGNED && fabsf(value) > 0.08F * plane->shade.scale)
        return shade_colour(scene->grid, plane->shade, value);
    bool backwards = cell_direction(scene->probe->model, scene->cursor.cell)->reads_backwards;
    size_t cursor = scene_input_step(scene, scene->cursor.step);
    bool faint = plane->shade.ramp == RAMP_SIGNED ||
                 (!scene->all_read && (backwards ? steps.end <= cursor : steps.begin > cursor));
    float share = pooled(plain, steps, features) / plain->shade.scale;
    if (steps.begin <= cursor && cursor < steps.end && plane->shade.ramp != RAMP_SIGNED)
        return share > 0.35F ? scene->grid->theme->inks[INK_ACCENT] : scene->grid->theme->inks[INK_BAND];
    return theme_ramp(scene->grid->theme, RAMP_PICTURE, faint ? 0.33F * share : share);
}

static void draw_picture_row(const Scene *scene, Rect row, const Plane planes[2], Axis across, const Range halves[2]) {
    for (int column = 0; column < across.cells; column++) {
        Range features = axis_items(across, column);
        if (scene->grid->shaded)
            draw_halves(scene->grid, row.x + column, row.y, planes[0].shade, pooled(planes, halves[0], features),
                        pooled(planes, halves[1], features));
        else
            grid_put(scene->grid, row.x + column, row.y, L'▀',
                     (Style){pixel_colour(scene, planes, planes + 1, halves[0], features),
                             pixel_colour(scene, planes, planes + 1, halves[1], features)});
    }
}

void draw_picture(const Scene *scene, Rect area, const Tint *tint) {
    Grid *grid = scene->grid;
    const Probe *probe = scene->probe;
    double fit = MIN((area.width - 2.0) / (double)probe->features, 2.0 * area.height / (double)probe->steps);
    fit = fit >= 1 ? floor(fit) : fit;
    Axis across = {0, probe->features, MAX((int)lround(fit * (double)probe->features), 1)},
         down = {0, probe->steps, MAX((int)lround(fit * (double)probe->steps), 1)};
    int rows = MIN((down.cells + 1) / 2, area.height), left = area.x + (area.width - across.cells) / 2,
        top = area.y + (area.height - rows) / 2;
    const Plane planes[] = {plane_for(scene, tint), plane_for(scene, &(Tint){0})};
    size_t cursor = scene_input_step(scene, scene->cursor.step);
    Range marked = scene_input_steps(scene, scene->marked);
    for (int row = 0; row < rows; row++) {
        const Range halves[] = {axis_items(down, 2 * row), axis_items(down, MIN(2 * row + 1, down.cells - 1))};
        Rect line = {left, top + row, across.cells, 1};
        draw_picture_row(scene, line, planes, across, halves);
        grid_target(grid, line, (Target){"goto", (long)scene_layer_step(scene, halves[0].begin), -1});
        if (halves[0].begin <= cursor && cursor < halves[1].end)
            grid_put(grid, left - 1, line.y, L'▶', with(ink(grid, INK_ACCENT), BOLD));
        else if (halves[0].begin < marked.end && halves[1].end > marked.begin)
            grid_put(grid, left - 1, line.y, L'▌', ink(grid, INK_WARNING));
        if (tint->steps && !tint->values)
            draw_halves(grid, left + across.cells, line.y, tint->step_shade, tint->steps[halves[0].begin],
                        tint->steps[halves[1].begin]);
    }
}

void draw_features_as_heat(const Scene *scene, Rect area, Axis axis, const Tint *tint) {
    Plane plane = plane_for(scene, tint);
    Axis down = {0, plane.features, 2 * area.height};
    area.width = axis.cells;
    if (is_empty(area))
        return;
    float *values = NEW(float, (size_t)(down.cells * area.width));
    // The last feature is on top, which turns a picture on its side without mirroring it.
    for (int row = 0; row < down.cells; row++)
        for (int column = 0; column < area.width; column++)
            values[row * area.width + column] =
                pooled(&plane, axis_items(axis, column), axis_items(down, down.cells - 1 - row));
    draw_heat(scene->grid, area, plane.shade, values);
    free(values);
}

static void draw_feature(const Scene *scene, Rect area, Axis axis, size_t feature) {
    Line line = {scene->probe->x + feature, scene->probe->features};
    Bounds bounds = line_bounds(line, (Range){axis.first, axis.first + axis.count}, NO_BOUNDS);
    // A few steps are separate events, which a line would run together.
    if (axis.count <= FEW_STEPS)
        draw_bars(scene->grid, area, axis, line,
                  (Shade){bounds.low < 0 ? RAMP_SIGNED : RAMP_GATE, MAX(MAX(-bounds.low, bounds.high), 1e-9F)});
    else
        draw_line(scene->grid, area, axis, line, bounds, class_style(scene, feature),
                  scene_input_step(scene, scene->cursor.step));
}

// Each in a lane of its own where there are rows enough, else on top of each other.
static Rect lane_of(Rect area, size_t feature, size_t features) {
    int rows = area.height / (int)features;
    return rows < 1 ? area : (Rect){area.x, area.y + (int)feature * rows, area.width, rows};
}

void draw_series_lines(const Scene *scene, Rect area, Axis axis) {
    for (size_t feature = scene->probe->features; feature-- > 0;)
        draw_feature(scene, lane_of(area, feature, scene->probe->features), axis, feature);
}

// Beside the lane of the feature that is forecast: the forecast and the truth, the higher on top.
static void draw_forecast(const Scene *scene, Rect area, size_t feature) {
    const Task *task = &scene->session->task;
    Rect lane = lane_of(area, feature, scene->probe->features);
    float forecast = task_value(task, probe_answer(scene->probe), 0),
          truth = task_true_value(task, scene->source, scene->position, task->rows - 1, 0);
    int row = MIN(MAX(lane.y - area.y + (lane.height - 2) / 2, 0), MAX(area.height - 2, 0));
    Pen said = pen_at(scene->grid, area, row + (forecast < truth)),
        real = pen_at(scene->grid, area, row + !(forecast < truth));
    pen_write(&said, ink(scene->grid, INK_ACCENT), " ◆ says");
    pen_write_right(&said, with(ink(scene->grid, INK_ACCENT), BOLD), "%s", short_number(forecast).text);
    pen_write(&real, ink(scene->grid, INK_GOOD), " ● true");
    pen_write_right(&real, ink(scene->grid, INK_GOOD), "%s", short_number(truth).text);
}

static void draw_feature_names(const Scene *scene, Rect area, bool as_lines) {
    const Probe *probe = scene->probe;
    const float *now = probe->x + scene_input_step(scene, scene->cursor.step) * probe->features;
    if (!as_lines) {
        grid_paragraph(scene->grid, area, ink(scene->grid, INK_DIM),
                       phrase("%s, the last on top", counted(probe->features, "feature").text).text);
        return;
    }
    int rows = MAX(area.height / (int)probe->features, 1);
    for (size_t feature = 0; feature < probe->features; feature++) {
        Pen pen = pen_at(scene->grid, area, (int)feature * rows + (rows - 1) / 2);
        pen_write_right(&pen, ink(scene->grid, INK_TEXT), " %s ",
                        short_number(session_own_units(scene->session, feature, now[feature])).text);
        pen_write(&pen, class_style(scene, feature), "%s", session_feature_name(scene->session, feature).text);
    }
}

void draw_series(const Scene *scene, Rect area, const Tint *tint) {
    Grid *grid = scene->grid;
    size_t features = scene->probe->features, longest = 4;
    bool as_lines = features > 0 && features <= (size_t)MIN(area.height, SERIES_COLOURS);
    for (size_t feature = 0; as_lines && feature < features; feature++)
        longest = MAX(longest, string_width(session_feature_name(scene->session, feature).text));
    Rect names = cut_left(&area, as_lines ? (int)MIN(longest, 14) + 8 : 14);
    Rect band = cut_bottom(&area, tint->steps && area.height > (as_lines ? (int)features : 2));
    Pen label = pen_at(grid, cut_bottom(&names, band.height), 0);
    pen_write(&label, ink(grid, INK_DIM), "%s", tint->label.text);
    draw_feature_names(scene, names, as_lines);
    size_t target = series_target_feature(scene->source);
    if (as_lines && target != NOT_FOUND && dataset_has_label(scene->source, scene->position) &&
        scene->session->task.kind == TASK_REGRESS && area.width > 45)
        draw_forecast(scene, cut_right(&area, 14), target);
    Range steps = scene_input_steps(scene, scene->steps);
    Axis axis = {steps.begin, steps.end - steps.begin, area.width},
         own = {scene->steps.begin, scene->steps.end - scene->steps.begin, area.width};
    if (as_lines)
        draw_series_lines(scene, area, axis);
    else
        draw_features_as_heat(scene, area, axis, tint);
    mark_steps(grid, area, own, as_lines ? scene->cursor.step : NOT_FOUND);
    if (band.height)
        draw_bars(grid, band, axis, (Line){tint->steps, 1}, tint->step_shade);
    Rect at = axis_span(own, scene->cursor.step);
    // On the frame, where it hides nothing.
    grid_put(grid, area.x + at.x + (at.width - 1) / 2, area.y + area.height + band.height, L'▲',
             with(ink(grid, INK_ACCENT), BOLD));
}
