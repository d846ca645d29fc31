// How far back can the answer feel?
#include "features/answer/answer.h"
#include "features/gradients/gradients.h"
#include "rnnscope/base/memory.h"

enum { GUTTER = 8, MOST_DECADES = 12 };

static const GradientsResult *current_result(const Workspace *workspace) {
    const GradientsState *state = feature_state(workspace, &gradients_feature);
    return state->latest.findings.count && !subject_is_stale(&state->subject, workspace) ? &state->latest : NULL;
}

// A pooled layer's steps stretch to those of the input, but a decoder's have nothing to do with them.
static size_t lags_drawn(const Gradients *gradients, GradientKind kind) {
    const GradientCurve *curves = gradients->curves;
    return gradients->apart && curves[kind].lags ? MAX(curves[GRADIENT_INPUT].lags, curves[GRADIENT_H].lags)
                                                 : curves[kind].lags;
}

// Powers of ten below the curve's peak, furthest back first.
static float *decades_of(const GradientCurve *curve, size_t lags) {
    float *decades = NEW(float, lags), peak = curve->lags ? curve->by_lag[gradient_peak(curve)] : 0;
    for (size_t lag = 0; lag < lags; lag++)
        decades[lags - 1 - lag] =
            peak > 0 && lag < curve->lags ? MAX(log10f(curve->by_lag[lag] / peak), -MOST_DECADES) : NAN;
    return decades;
}

static Style curve_style(const Grid *grid, GradientKind kind) {
    return coloured(grid, grid->theme->series[kind]);
}

static void draw_decades(Grid *grid, Rect labels, Rect plot, Bounds bounds) {
    int decades = (int)-bounds.low, every = (int)divide_up(2 * (size_t)decades, (size_t)MAX(plot.height, 1));
    const char *by = grid->ascii ? "/" : "÷";
    for (int decade = 0; decade <= decades; decade += every) {
        Pen pen = pen_at(grid, labels, (int)lround((double)decade / decades * (4 * plot.height - 1)) / 4);
        pen_write_right(&pen, ink(grid, INK_DIM), "%s ",
                        !decade      ? "peak"
                        : decade < 5 ? phrase("%s%s", by, with_commas((size_t)lround(pow(10, decade))).text).text
                                     : phrase("%s1e%d", by, decade).text);
        draw_level(grid, plot, bounds, (float)-decade, ink(grid, INK_BORDER));
    }
}

static void write_tick(Grid *grid, Rect row, Rect span, Style style, Phrase label) {
    Pen pen = pen_at(grid, row, 0);
    pen.x += MAX(MIN(span.x + span.width / 2, row.width - (int)string_width(label.text)), 0);
    pen_write(&pen, style, "%s", label.text);
}

// Like a ruler of steps, but it counts from the right.
static void draw_lags(Grid *grid, Rect row, Axis axis, size_t cursor) {
    enum { TICK_CELLS = 8 };
    size_t every = (size_t)round_scale((float)divide_up(TICK_CELLS * axis.count, (size_t)MAX(axis.cells, 1)));
    Rect at = axis_span(axis, axis.count - 1 - cursor);
    grid_fill(grid, row, L'─', ink(grid, INK_BORDER));
    for (size_t lag = 0; lag < axis.count; lag += every) {
        Rect span = axis_span(axis, axis.count - 1 - lag);
        if (!at.width || abs(span.x - at.x) >= TICK_CELLS - 2)
            write_tick(grid, row, span, ink(grid, INK_DIM), phrase("%zu", lag));
    }
    if (at.width)
        write_tick(grid, row, at, with(ink(grid, INK_ACCENT), BOLD), phrase("▲%zu", cursor));
}

// NOT_FOUND in the padding.
static size_t cursor_lag(const Workspace *workspace, const Gradients *gradients) {
    Place cursor = workspace->state.cursor;
    Range real = trace_rnn_real(workspace->trace, cursor.rnn);
    if (gradients->row != NOT_FOUND && row_under_cursor(workspace->session->model, &workspace->session->task, cursor,
                                                        workspace_steps(workspace)) != NOT_FOUND)
        real.end = gradients->row + 1;
    size_t lag = gradients->from_start ? cursor.step - real.begin : real.end - 1 - cursor.step;
    return lag < gradients->curves[GRADIENT_H].lags ? lag : NOT_FOUND;
}

static void draw_chart(const Workspace *workspace, Grid *grid, Rect area, const Gradients *gradients) {
    const char *title = workspace->session->model->rnns[gradients->rnn].name;
    const GradientCurve *curves = gradients->curves;
    Rect plot = draw_panel(grid, area, title), ruler = cut_bottom(&plot, 1), labels = cut_left(&plot, GUTTER);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area),
        label = pen_at(grid, cut_left(&ruler, GUTTER), 0);
    size_t lag = cursor_lag(workspace, gradients), lags = lags_drawn(gradients, GRADIENT_H);
    float *decades[GRADIENT_KINDS];
    Bounds bounds = {-1, 0};
    for (GradientKind kind = 0; kind < GRADIENT_KINDS; kind++) {
        decades[kind] = decades_of(&curves[kind], lags_drawn(gradients, kind));
        bounds = line_bounds((Line){decades[kind], 1}, (Range){0, lags_drawn(gradients, kind)}, bounds);
    }
    bounds.low = floorf(bounds.low);
    draw_decades(grid, labels, plot, bounds);
    for (GradientKind kind = GRADIENT_KINDS; kind-- > 0;) {
        if (curves[kind].lags)
            draw_line(grid, plot, (Axis){0, lags_drawn(gradients, kind), plot.width}, (Line){decades[kind], 1}, bounds,
                      curve_style(grid, kind), NOT_FOUND);
        free(decades[kind]);
    }
    for (GradientKind kind = 0; kind < GRADIENT_KINDS && curves[kind].lags; kind++) {
        size_t own = lag == NOT_FOUND || gradients->apart ? lag : lag * curves[kind].lags / lags;
        pen_write(&bottom, curve_style(grid, kind), " ━ %s%s ", (const char *[]){"input", "hidden h", "memory c"}[kind],
                  own < curves[kind].lags ? phrase(" %.3g", curves[kind].by_lag[own]).text : "");
    }
    pen_write_right(&top, ink(grid, INK_DIM), " how much a nudge moves the answer (gradient), over %s ",
                    counted(gradients->inputs, "input").text);
    pen_write_right(&bottom, ink(grid, INK_DIM), " steps from the %s ", gradients->from_start ? "start" : "end");
    pen_write(&label, ink(grid, INK_DIM), "back");
    if (!lags)
        return;
    Axis axis = {0, lags, plot.width};
    Rect span = axis_span(axis, lags - 1 - lag);
    if (lag != NOT_FOUND)
        grid_tint(grid, (Rect){plot.x + span.x, plot.y, span.width, plot.height}, grid->theme->inks[INK_BAND]);
    draw_lags(grid, ruler, axis, lag);
}

static void draw_gradients(Explorer *explorer, Grid *grid, Rect area) {
    const GradientsResult *result = current_result(&explorer->workspace);
    if (!result) {
        static const KeyHint hints[] = {{"d", "measure this layer, on a spread of the data"}, {0}};
        const GradientsState *state = feature_state(&explorer->workspace, &gradients_feature);
        draw_awaited(grid, area, "gradients",
                     "How far back can the answer feel? Where its gradient has died away, a small change to the input "
                     "does not reach the answer, and training gets little signal.",
                     hints, view_work_progress(&explorer->workspace, "gradients"),
                     explorer->workspace.session->data ? state->subject.failure
                                                       : "There are no inputs to measure; o opens some.");
        return;
    }
    char *headline = gradients_headline(&result->gradients);
    cut_top(&area, grid_paragraph(grid, inset(area, 1, 0), with(ink(grid, INK_TEXT), BOLD),
                                  headline ? headline : result->findings.items[0].text));
    cut_top(&area, grid_paragraph(grid, inset(area, 1, 0), ink(grid, INK_DIM), result->findings.items[1].text));
    free(headline);
    draw_chart(&explorer->workspace, grid, area, &result->gradients);
}

static void gradients_view_csv(Explorer *explorer, Text *csv) {
    const GradientsResult *result = current_result(&explorer->workspace);
    gradients_csv(result ? &result->gradients : &(Gradients){0}, csv);
}

static const Binding gradients_keys[] = {
    {"Right l WheelDown", "step", "step", "←→"},
    {"Tab", "layer", "layer", "tab"},
    {"d", "gradients", "measure"},
    {"w", "memory", "memory"},
    {0},
};

const View gradients_view = {
    "gradients",
    "Gradients",
    0,
    "How far back the answer can feel. This is the size of its gradient at the input and at this layer's states, by "
    "how many real steps lie between "
    "there "
    "and the answer. Each line is a median over the data, drawn against its own peak on a log scale, so a straight "
    "slope "
    "is a gradient that vanishes or explodes. The legend has the sizes under the cursor.",
    draw_gradients,
    gradients_keys,
    gradients_view_csv,
    .own_hints = true,
};
