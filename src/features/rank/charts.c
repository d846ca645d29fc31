// What each method finds, and what DeepVec sees in one input.
#include "features/rank/state.h"
#include "rnnscope/base/memory.h"

enum { CURVE_BUDGETS = 3 };

static Style method_style(const RankState *ranked, const Grid *grid, size_t index) {
    if (index == ranked->chosen)
        return with(ink(grid, INK_ACCENT), BOLD);
    // The second colour of the series is too like the accent.
    return ranked->count >= SERIES_COLOURS ? ink(grid, INK_DIM)
                                           : coloured(grid, grid->theme->series[index + (index > 0)]);
}

static Phrase share_or_dash(double share) {
    return isnan(share) ? phrase("-") : phrase("%.3f", share);
}

static void draw_method_row(const RankState *ranked, Grid *grid, Rect row, size_t index) {
    const Ranking *ranking = ranked->orders[index].ranking;
    Pen pen = pen_at(grid, row, 0);
    Style style = index == ranked->chosen ? with(ink(grid, INK_ACCENT), BOLD) : ink(grid, INK_TEXT);
    pen_write_right(&pen, ink(grid, INK_DIM), "%6.2f", ranking->seconds);
    if (ranked->labelled) {
        Detection found = detection_of(&ranked->faults, ranking->order, ranked->budget);
        pen_write_right(&pen, style, "%6zu%7s%7s%6zu", found.faults, share_or_dash(found.trc).text,
                        share_or_dash(found.apfd).text, found.kinds);
    }
    pen_write(&pen, ranked->count >= SERIES_COLOURS ? style : method_style(ranked, grid, index), "%s",
              ranking->ranker->name);
    if (index == ranked->chosen)
        grid_put(grid, row.x - 1, row.y, L'▸', style);
}

void draw_methods_panel(const RankState *ranked, Grid *grid, Rect area) {
    static const char *const terms[][2] = {{"faults", "wrong answers within the budget"},
                                           {"TRC", "their share of the most it could hold"},
                                           {"APFD", "near 1 if all faults come early"},
                                           {"kinds", "different mistakes among those found"}};
    Rect inside = draw_panel(grid, area, "methods");
    if (inside.height < 2)
        return;
    Pen top = panel_top(grid, area, "methods"), bottom = panel_bottom(grid, area),
        heading = pen_at(grid, cut_top(&inside, 1), 0);
    if (ranked->labelled)
        pen_write_right(&top, ink(grid, INK_TEXT), " %s in %s labelled ", counted(ranked->faults.total, "fault").text,
                        with_commas(ranked->labelled).text);
    pen_write_right(&heading, ink(grid, INK_DIM), "%s  secs", ranked->labelled ? "faults    TRC   APFD kinds" : "");
    size_t rows = MIN((size_t)inside.height, ranked->count), first = ranked->chosen - MIN(ranked->chosen, rows / 2);
    Range in_sight = scroll_to(&first, rows, (Range){0, ranked->count}, ranked->chosen);
    for (size_t index = in_sight.begin; index < in_sight.end; index++)
        draw_method_row(ranked, grid, cut_top(&inside, 1), index);
    if (rows < ranked->count)
        pen_write_right(&bottom, ink(grid, INK_DIM), " %zu–%zu of %zu ", in_sight.begin + 1, in_sight.end,
                        ranked->count);
    cut_top(&inside, inside.height > (ranked->labelled ? 2 : 3));
    char *advice = string_format("%s: %s. %s", chosen_order(ranked)->ranking->ranker->name,
                                 chosen_order(ranked)->ranking->ranker->summary,
                                 ranked->labelled ? "" : "Label with L to count faults.");
    if (inside.height > 1)
        cut_top(&inside, grid_paragraph(grid, inside, ink(grid, INK_DIM), advice));
    free(advice);
    cut_top(&inside, inside.height > (int)COUNT_OF(terms));
    if (ranked->labelled && inside.height < (int)COUNT_OF(terms))
        pen_write(&bottom, ink(grid, INK_DIM), " TRC: found ÷ findable · APFD: how early ");
    else if (ranked->labelled)
        for (size_t k = 0; k < COUNT_OF(terms); k++) {
            Pen pen = pen_at(grid, inside, (int)k);
            pen_write(&pen, ink(grid, INK_TEXT), "%-7s", terms[k][0]);
            pen_write(&pen, ink(grid, INK_DIM), "%s", terms[k][1]);
        }
}

static void draw_curve(const RankState *ranked, Grid *grid, Rect area, Axis axis, size_t index) {
    size_t *curve = NEW(size_t, ranked->faults.count);
    float *values = NEW(float, axis.count);
    fault_curve(&ranked->faults, ranked->orders[index].ranking->order, curve);
    for (size_t k = 0; k < axis.count; k++)
        values[k] = (float)curve[k];
    draw_line(grid, area, axis, (Line){values, 1}, (Bounds){0, (float)MIN(ranked->faults.total, axis.count)},
              method_style(ranked, grid, index), NOT_FOUND);
    free(values);
    free(curve);
}

static void draw_scale(Grid *grid, Rect *area, const char *high, const char *low) {
    Rect gutter = cut_left(area, (int)MAX(string_width(high), string_width(low)) + 1);
    gutter.width--;
    Pen top = pen_at(grid, gutter, 0), foot = pen_at(grid, gutter, gutter.height - 2);
    pen_write_right(&foot, ink(grid, INK_DIM), "%s", gutter.height > 2 ? low : "");
    pen_write_right(&top, ink(grid, INK_DIM), "%s", high);
}

void draw_curves_panel(const RankState *ranked, Grid *grid, Rect area) {
    Rect inside = draw_panel(grid, area, "faults found");
    const Pool *pool = &chosen_order(ranked)->run->pool;
    if (!ranked->faults.total && ranked->labelled && pool->task->kind == TASK_REGRESS) {
        char *text = string_format("No known error reaches %.3g. For a finer margin, set oracle.delta and rank again.",
                                   pool->delta);
        grid_paragraph(grid, inside, ink(grid, INK_DIM), text);
        free(text);
        return;
    }
    if (!ranked->faults.total) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM),
                       !ranked->labelled ? "The curves need labels: press L."
                       : pool->task->rows > 1 && !faults_take_every_row(pool->task, pool->data)
                           ? "The last answer is right on every labelled input."
                           : "The model is right on every labelled input.");
        return;
    }
    size_t count = MIN(CURVE_BUDGETS * ranked->budget, ranked->faults.count);
    draw_scale(grid, &inside, with_commas(MIN(ranked->faults.total, count)).text, "0");
    Pen foot = pen_at(grid, cut_bottom(&inside, 1), 0);
    if (is_empty(inside))
        return;
    Axis axis = {0, count, inside.width};
    int at = axis_span(axis, ranked->budget - 1).x;
    grid_fill(grid, (Rect){inside.x + at, inside.y, 1, inside.height}, L'│', ink(grid, INK_BORDER));
    for (size_t k = 1; k <= ranked->count; k++) // the chosen one last, over the others
        draw_curve(ranked, grid, inside, axis, (ranked->chosen + k) % ranked->count);
    pen_write_right(&foot, ink(grid, INK_DIM), " %s", with_commas(count).text);
    foot.x += at;
    if (pen_room(&foot) > (int)string_width(with_commas(ranked->budget).text))
        pen_write(&foot, ink(grid, INK_TEXT), "▲%s", with_commas(ranked->budget).text);
}

// By step of the cell, with NaN where it is padding or masked.
typedef struct {
    float *norms;
    bool *turns;
    size_t turn_count;
} StateVector;

static StateVector state_vector(const Trace *trace, const Task *task, size_t rnn) {
    const Direction *direction = rnn_direction(trace->model, rnn);
    size_t steps = trace_rnn_steps(trace, rnn), count = 0, *kept = NEW(size_t, steps);
    StateVector vector = {NEW(float, steps), NEW(bool, steps)};
    Range real = trace_rnn_real(trace, rnn);
    float *p = NEW(float, steps * task->classes);
    for (size_t row = 0; row < steps; row++) {
        size_t step = direction->reads_backwards != direction->writes_backwards ? steps - 1 - row : row;
        vector.norms[step] = NAN;
        if (step < real.begin || step >= real.end || trace_masked(trace, rnn, step))
            continue;
        task_probabilities(task, trace_readout(trace, rnn, step), p + count * task->classes);
        kept[count++] = step;
    }
    double *norms = NEW(double, steps);
    bool *turns = NEW(bool, steps);
    deepvec_steps(p, count, task->classes, norms, turns);
    for (size_t k = 0; k < count; k++) {
        vector.norms[kept[k]] = (float)norms[k];
        vector.turns[kept[k]] = turns[k];
        vector.turn_count += turns[k];
    }
    free(turns);
    free(norms);
    free(p);
    free(kept);
    return vector;
}

static void draw_norms(Grid *grid, Rect area, Axis axis, const StateVector *vector, float least) {
    Rect marks = cut_top(&area, 1);
    for (int cell = 0; cell < axis.cells; cell++) {
        Range steps = axis_items(axis, cell);
        bool turns = false;
        for (size_t step = steps.begin; step < steps.end; step++)
            turns |= vector->turns[step];
        float norm = line_bounds((Line){vector->norms, 1}, steps, (Bounds){0, 0}).high;
        draw_column(grid, (Rect){area.x + cell, area.y, 1, area.height},
                    norm > 0 ? MAX((norm - least) / (1 - least), 0.01) : 0,
                    turns ? ink(grid, INK_WARNING) : coloured(grid, grid->theme->series[0]));
        if (turns && axis_span(axis, steps.begin).x == cell)
            grid_put(grid, marks.x + cell, marks.y, L'▼', ink(grid, INK_WARNING));
    }
}

void draw_deepvec_panel(const DrawContext *context, const RankState *ranked, Rect area) {
    Grid *grid = context->grid;
    const Task *task = &context->session->task;
    const Ranking *ranking = chosen_order(ranked)->ranking;
    Rect inside = draw_panel(grid, area, "norm by step");
    if (inside.height < 3 || inside.width < 10)
        return;
    size_t rnn = model_default_rnn(context->trace->model), steps = trace_rnn_steps(context->trace, rnn);
    StateVector vector = state_vector(context->trace, task, rnn);
    Pen top = panel_top(grid, area, "norm by step"), bottom = panel_bottom(grid, area);
    pen_write_right(&top, ink(grid, INK_WARNING), " ▼ %s ", counted(vector.turn_count, "turn").text);
    size_t twin = context->source == context->session->data ? ranking->related[context->position] : NOT_FOUND;
    if (twin != NOT_FOUND) {
        grid_target(grid, (Rect){bottom.x, bottom.y, pen_room(&bottom), 1}, (Target){"place twin", -1, -1});
        pen_write(&bottom, ink(grid, INK_TEXT), " duplicate of %zu ← d ", dataset_index(context->source, twin));
    }
    // Equal probabilities have the least norm that there is.
    float least = 1 / sqrtf((float)task->classes);
    Rect chart = {inside.x, inside.y + 1, inside.width, inside.height - 1};
    draw_scale(grid, &chart, "1", phrase("%.2f", least).text + 1);
    cut_left(&inside, inside.width - chart.width);
    Range real = trace_rnn_real(context->trace, rnn);
    Axis axis = {real.begin, real.end - real.begin, inside.width};
    draw_ruler(grid, cut_bottom(&inside, 1), axis,
               step_scaled(context->cursor.step, trace_rnn_steps(context->trace, context->cursor.rnn), steps),
               (Range){0});
    draw_norms(grid, inside, axis, &vector, least);
    free(vector.norms);
    free(vector.turns);
}
