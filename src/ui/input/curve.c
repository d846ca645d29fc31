// An answer that is itself a sequence, as a curve against the truth: a forecast of several rows, or a reconstruction.
#include "ui/input/curve.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"

#include <math.h>

enum { ROOM_FOR_ERRORS = 6, ROOM_FOR_MORE = 12 };

// In the data's units.
typedef struct {
    size_t rows, columns;
    float *said, *truth; // [rows][columns]
    float *errors;       // [rows]: the RMSE over the columns
    size_t column;       // the one that misses most, which is drawn
    double rmse;
} Curve;

static bool is_labelled(const DrawContext *context) {
    return dataset_has_label(context->source, context->position);
}

bool answer_is_curve(const DrawContext *context) {
    const Task *task = &context->session->task;
    if (task->kind != TASK_REGRESS)
        return false;
    if (series_forecast_rows(context->source))
        return series_forecast_rows(context->source) > 1;
    if (task->rows < 2 || task->answers_each_step)
        return false;
    return is_labelled(context) ? task_labels_every_row(task, context->source)
                                : task->rows == context->trace->steps && task->width == context->trace->features;
}

// A forecast from one output row is the read-out at the cursor, and so takes shape as the steps go by.
static bool follows_cursor(const DrawContext *context) {
    const Task *task = &context->session->task;
    return task->rows == 1 || task->answers_each_step;
}

static void measure_errors(Curve *curve) {
    double *squares = NEW(double, curve->columns), all = 0;
    for (size_t row = 0; row < curve->rows; row++) {
        double sum = 0;
        for (size_t column = 0, at = row * curve->columns; column < curve->columns; column++, at++) {
            double miss = (double)curve->said[at] - curve->truth[at];
            sum += miss * miss;
            squares[column] += miss * miss;
        }
        curve->errors[row] = (float)sqrt(sum / (double)curve->columns);
        all += sum;
    }
    for (size_t column = 0; column < curve->columns; column++)
        if (squares[column] > squares[curve->column])
            curve->column = column;
    curve->rmse = sqrt(all / (double)(curve->rows * curve->columns));
    free(squares);
}

static Curve curve_of(const DrawContext *context) {
    const Task *task = &context->session->task;
    const Dataset *data = context->source;
    Curve curve = series_forecast_rows(data) ? (Curve){series_forecast_rows(data), series_forecast_columns(data)}
                                             : (Curve){task->rows, task->width};
    size_t size = curve.rows * curve.columns;
    curve.said = NEW(float, 2 * size + curve.rows);
    curve.truth = curve.said + size;
    curve.errors = curve.truth + size;
    if (!follows_cursor(context))
        run_output(context->trace->run, 0, curve.said);
    const float *output =
        follows_cursor(context) ? trace_readout(context->trace, context->cursor.rnn, context->cursor.step) : curve.said;
    for (size_t k = 0; k < size; k++) {
        size_t column = k % task->width;
        curve.said[k] = is_labelled(context) ? task_value(task, output + k - column, column)
                                             : session_own_units(context->session, column, output[k]);
        curve.truth[k] = is_labelled(context) ? task_true_value(task, data, context->position, k / task->width, column)
                                              : session_own_units(context->session, column, context->trace->x[k]);
    }
    measure_errors(&curve);
    return curve;
}

static void write_key(const DrawContext *context, const Curve *curve, Pen pen, float last) {
    Grid *grid = context->grid;
    pen_write(&pen, ink(grid, INK_ACCENT), "━ says ");
    pen_write(&pen, ink(grid, INK_GOOD), "━ %s ", is_labelled(context) ? "true" : "input");
    if (!isnan(last))
        pen_write(&pen, ink(grid, INK_DIM), "╌ last%s ", pen_room(&pen) > 22 ? " value" : "");
    if (curve->columns > 1)
        pen_write_right(&pen, ink(grid, INK_TEXT), "%s",
                        is_labelled(context) ? phrase("y[%zu]", curve->column).text
                                             : session_feature_name(context->session, curve->column).text);
}

static void draw_curves(const DrawContext *context, const Curve *curve, Rect area, float last) {
    Grid *grid = context->grid;
    Line said = {curve->said + curve->column, curve->columns}, truth = {curve->truth + curve->column, curve->columns};
    Range rows = {0, curve->rows};
    Bounds bounds =
        line_bounds(said, rows, line_bounds(truth, rows, line_bounds((Line){&last, 1}, (Range){0, 1}, NO_BOUNDS)));
    Phrase high = phrase("%.3g", bounds.high), low = phrase("%.3g", bounds.low);
    int gutter = (int)MAX(MAX(string_width(high.text), string_width(low.text)), sizeof "error" - 1) + 1;
    Rect errors = cut_bottom(&area, area.height >= ROOM_FOR_MORE     ? 3
                                    : area.height >= ROOM_FOR_ERRORS ? 2
                                                                     : area.height > 2);
    Rect labels = cut_left(&area, gutter), error_labels = cut_left(&errors, gutter);
    Axis axis = {0, curve->rows, area.width};
    Pen top = pen_at(grid, labels, 0), bottom = pen_at(grid, labels, area.height > 1 ? area.height - 1 : -1);
    pen_write(&top, ink(grid, INK_DIM), "%s", high.text);
    pen_write(&bottom, ink(grid, INK_DIM), "%s", low.text);
    draw_level(grid, area, bounds, last, ink(grid, INK_DIM));
    draw_line(grid, area, axis, truth, bounds, ink(grid, INK_GOOD), SIZE_MAX);
    draw_line(grid, area, axis, said, bounds, ink(grid, INK_ACCENT), SIZE_MAX);
    if (!errors.height)
        return;
    float most = line_bounds((Line){curve->errors, 1}, rows, (Bounds){0, 1e-9F}).high;
    Pen name = pen_at(grid, error_labels, errors.height - 1),
        scale = pen_at(grid, error_labels, errors.height > 1 ? 0 : -1);
    pen_write(&name, ink(grid, INK_DIM), "error");
    pen_write(&scale, ink(grid, INK_DIM), "%s", short_number(most).text);
    draw_bars(grid, errors, axis, (Line){curve->errors, 1}, (Shade){RAMP_GATE, most});
}

void draw_curve_panel(const DrawContext *context, Rect area) {
    Grid *grid = context->grid;
    size_t horizon = series_forecast_rows(context->source) ? series_horizon(context->source) : 0;
    const char *title = follows_cursor(context) ? "forecast so far"
                        : horizon               ? "forecast"
                        : is_labelled(context)  ? "output"
                                                : "reconstruction";
    Rect inside = draw_panel(grid, area, title);
    if (is_empty(inside))
        return;
    Curve curve = curve_of(context);
    float last = series_last_value(context->source, context->position, curve.column);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area);
    pen_write_right(&top, ink(grid, INK_TEXT), " RMSE %.3g ", curve.rmse);
    if (horizon)
        pen_write_right(&bottom, ink(grid, INK_DIM), " %zu to %zu rows ahead ", horizon, horizon + curve.rows - 1);
    else
        pen_write_right(&bottom, ink(grid, INK_DIM), " steps 0 to %zu ", curve.rows - 1);
    write_key(context, &curve, pen_at(grid, cut_top(&inside, 1), 0), last);
    if (!is_empty(inside))
        draw_curves(context, &curve, inside, last);
    free(curve.said);
}
