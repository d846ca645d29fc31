// Inputs that are series: a line for each of a few features, or a heatmap of many, with their names.
#include "rnnscope/data/series.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "ui/input/panels.h"

enum { FEW_STEPS = 20 };

static void draw_feature(const DrawContext *context, Rect area, Axis axis, size_t feature) {
    Line line = {context->trace->x + feature, context->trace->features};
    Bounds bounds = line_bounds(line, (Range){axis.first, axis.first + axis.count}, NO_BOUNDS);
    // A few steps are separate events, which a line would run together. But bars rise from zero, and would all look the
    // same for values that are far from it. A window of a series runs on, however short.
    float spread = bounds.high - bounds.low;
    if (axis.count <= FEW_STEPS && !context->source->series &&
        !(spread > 0 && MAX(bounds.low, -bounds.high) > 4 * spread))
        draw_bars(context->grid, area, axis, line,
                  (Shade){bounds.low < 0 ? RAMP_SIGNED : RAMP_GATE, MAX(MAX(-bounds.low, bounds.high), 1e-9F)});
    else
        draw_line(context->grid, area, axis, line, bounds, class_style(context, feature),
                  context->all_read ? SIZE_MAX : context_input_step(context, context->cursor.step));
}

// Each in a lane of its own where there are rows enough, else on top of each other.
static Rect lane_of(Rect area, size_t feature, size_t features) {
    int rows = area.height / (int)features;
    return rows < 1 ? area : (Rect){area.x, area.y + (int)feature * rows, area.width, rows};
}

void draw_series_lines(const DrawContext *context, Rect area, Axis axis) {
    for (size_t feature = context->trace->features; feature-- > 0;)
        draw_feature(context, lane_of(area, feature, context->trace->features), axis, feature);
}

// Beside the lane of the feature that is forecast: the forecast and the truth, the higher on top.
static void draw_forecast(const DrawContext *context, Rect area, size_t feature) {
    const Task *task = &context->session->task;
    Rect lane = lane_of(area, feature, context->trace->features);
    float forecast = task_value(task, trace_answer(context->trace), 0),
          truth = task_true_value(task, context->source, context->position,
                                  task_answer_row(task, context->source, context->position), 0);
    int row = MIN(MAX(lane.y - area.y + (lane.height - 2) / 2, 0), MAX(area.height - 2, 0));
    Pen said = pen_at(context->grid, area, row + (forecast < truth)),
        real = pen_at(context->grid, area, row + !(forecast < truth));
    pen_write(&said, ink(context->grid, INK_ACCENT), " ◆ says");
    pen_write_right(&said, with(ink(context->grid, INK_ACCENT), BOLD), "%s", short_number(forecast).text);
    pen_write(&real, ink(context->grid, INK_GOOD), " ● true");
    pen_write_right(&real, ink(context->grid, INK_GOOD), "%s", short_number(truth).text);
}

// Too many to name, so their count, and then the largest at this step unless the heatmap shows other numbers.
static void draw_feature_count(const DrawContext *context, Rect area, bool centred) {
    const Trace *trace = context->trace;
    const float *now = trace->x + context_input_step(context, context->cursor.step) * trace->features;
    Pen count = pen_at(context->grid, cut_top(&area, 1), 0), note = pen_at(context->grid, cut_top(&area, centred), 0);
    pen_write(&count, ink(context->grid, INK_DIM), "%s", counted(trace->features, "feature").text);
    pen_write(&note, ink(context->grid, INK_DIM), "Δ from mean");
    double *sizes = NEW(double, trace->features);
    size_t *order = NEW(size_t, trace->features);
    for (size_t feature = 0; feature < trace->features; feature++)
        sizes[feature] = fabsf(now[feature]);
    order_descending(sizes, trace->features, order);
    for (size_t k = 0; !centred && (int)k < area.height && k < trace->features && sizes[order[k]] > 0; k++) {
        Pen pen = pen_at(context->grid, area, (int)k);
        pen_write_right(&pen, ink(context->grid, INK_TEXT), " %s ",
                        short_number(session_own_units(context->session, order[k], now[order[k]])).text);
        pen_write(&pen, ink(context->grid, INK_TITLE), "%s", session_feature_name(context->session, order[k]).text);
    }
    free(sizes);
    free(order);
}

static void draw_feature_names(const DrawContext *context, Rect area) {
    const Trace *trace = context->trace;
    const float *now = trace->x + context_input_step(context, context->cursor.step) * trace->features;
    int rows = MAX(area.height / (int)trace->features, 1);
    for (size_t feature = 0; feature < trace->features; feature++) {
        Pen pen = pen_at(context->grid, area, (int)feature * rows + (rows - 1) / 2);
        pen_write_right(&pen, ink(context->grid, INK_TEXT), " %s ",
                        short_number(session_own_units(context->session, feature, now[feature])).text);
        pen_write(&pen, class_style(context, feature), "%s", session_feature_name(context->session, feature).text);
    }
}

void draw_series(const DrawContext *context, Rect area, const Tint *tint) {
    Grid *grid = context->grid;
    size_t features = context->trace->features, longest = 4;
    bool as_lines = features > 0 && features <= (size_t)MIN(area.height, SERIES_COLOURS);
    for (size_t feature = 0; as_lines && feature < features; feature++)
        longest = MAX(longest, string_width(session_feature_name(context->session, feature).text));
    Rect names = cut_left(&area, as_lines ? (int)MIN(longest, 14) + 8 : 14);
    Rect band = cut_bottom(&area, tint->steps && area.height > (as_lines ? (int)features : 2));
    Pen label = pen_at(grid, cut_bottom(&names, band.height), 0);
    pen_write(&label, ink(grid, INK_DIM), "%s", tint->label.text);
    size_t target = series_target_feature(context->source);
    if (as_lines && target != NOT_FOUND && dataset_has_label(context->source, context->position) &&
        context->session->task.kind == TASK_REGRESS && area.width > 45)
        draw_forecast(context, cut_right(&area, 14), target);
    Range steps = context_input_steps(context, context->steps);
    Axis axis = {steps.begin, steps.end - steps.begin, area.width},
         own = {context->steps.begin, context->steps.end - context->steps.begin, area.width};
    if (as_lines) {
        draw_feature_names(context, names);
        draw_series_lines(context, area, axis);
    } else {
        draw_feature_count(context, names, draw_features_as_heat(context, area, axis, tint));
    }
    if (band.height)
        draw_bars(grid, band, axis, (Line){tint->steps, 1}, tint->step_shade);
    if (context_axis(context))
        return;
    mark_steps(grid, area, own, as_lines ? context->cursor.step : NOT_FOUND);
    Rect at = axis_span(own, context->cursor.step);
    // On the frame, where it hides nothing.
    grid_put(grid, area.x + at.x + (at.width - 1) / 2, area.y + area.height + band.height, L'▲',
             with(ink(grid, INK_ACCENT), BOLD));
}
