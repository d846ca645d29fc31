// What the model would answer if the input ended here.
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/memory_profile.h"
#include "ui/input/curve.h"
#include "ui/input/surprise.h"

enum { ANSWER_GUTTER = 5 };

static const float *readout_at(const DrawContext *context, const Trace *trace, size_t step) {
    return trace_readout(trace, context->cursor.rnn, step);
}

// One class's probability, or one output's value, at every step.
static float *course_of(const DrawContext *context, const Trace *trace, size_t column) {
    const Task *task = &context->session->task;
    float *course = NEW(float, context->steps.end), *p = NEW(float, task->classes);
    for (size_t step = context->steps.begin; step < context->steps.end; step++) {
        const float *row = readout_at(context, trace, step);
        if (task->kind == TASK_CLASSIFY)
            task_probabilities(task, row, p);
        course[step] = task->kind == TASK_CLASSIFY ? p[column] : task_value(task, row, column);
    }
    free(p);
    return course;
}

static void draw_value_strip(const DrawContext *context, Rect area, Axis axis) {
    float *course = course_of(context, context->trace, 0),
          *other = context->beside ? course_of(context, context->beside, 0) : NULL;
    Bounds bounds = line_bounds((Line){course, 1}, context->steps, NO_BOUNDS);
    if (other)
        bounds = line_bounds((Line){other, 1}, context->steps, bounds);
    draw_line(context->grid, area, axis, (Line){course, 1}, bounds, ink(context->grid, INK_ACCENT), SIZE_MAX);
    free(course);
    free(other);
}

// A word that does not fit leaves its initial. A number leaves nothing, since its first digit is another class.
static void name_run(const DrawContext *context, Rect run, const char *name, Style style) {
    int width = (int)string_width(name);
    bool is_number = parse_size(name, &(size_t){0}),
         fits = run.width > width || (width == 1 && context->session->task.classes <= 10);
    Strings lines = wrap_text(fits || !is_number ? name : "·", fits ? run.width : 1);
    Pen pen = pen_at(context->grid, run, 0);
    pen_write(&pen, with(style, BOLD), "%s", lines.count ? lines.items[0] : "");
    strings_free(&lines);
}

// Whether the read-out goes by other steps than those of the cursor's layer, as it does for an encoder.
bool answers_elsewhere(const DrawContext *context) {
    const Model *model = context->trace->model;
    return rnn_axis(model, model_answering_rnn(model)) != context_axis(context);
}

static Phrase answering_layer(const DrawContext *context) {
    return shown(context->trace->model->rnns[model_answering_rnn(context->trace->model)].name);
}

void draw_readout_strip(const DrawContext *context, Rect area, Axis axis) {
    if (answers_elsewhere(context)) {
        Pen pen = pen_at(context->grid, area, (area.height - 1) / 2);
        pen_write(&pen, ink(context->grid, INK_DIM), "the answer forms in %s", answering_layer(context).text);
        return;
    }
    const Task *task = &context->session->task;
    area.width = axis.cells;
    if (task->kind == TASK_REGRESS)
        draw_value_strip(context, area, axis);
    // Each run of one answer is its name, then a rule.
    for (int cell = 0, end; task->kind == TASK_CLASSIFY && area.height && cell < axis.cells; cell = end) {
        const float *row = readout_at(context, context->trace, axis_items(axis, cell).end - 1);
        size_t class = task_class(task, row);
        for (end = cell + 1; end < axis.cells && task_class(task, readout_at(context, context->trace,
                                                                             axis_items(axis, end).end - 1)) == class;)
            end++;
        Rect run = {area.x + cell, area.y, end - cell, 1};
        grid_fill(context->grid, run, L'━', class_style(context, class));
        name_run(context, run, isfinite(row[0]) ? task->class_names.items[class] : "!", class_style(context, class));
    }
    mark_steps(context->grid, area, axis, context->cursor.step);
}

// The likeliest classes, with the true one kept in sight. All of them stay in order, so that rows hold still.
static void choose_classes(const Task *task, const float *p, size_t truth, size_t count, size_t *order) {
    double *keys = NEW(double, task->classes);
    for (size_t class = 0; count < task->classes && class < task->classes; class ++)
        keys[class] = p[class];
    order_descending(keys, task->classes, order);
    for (size_t k = count; count > 1 && k < task->classes; k++)
        if (order[k] == truth)
            order[count - 1] = truth;
    free(keys);
}

static void draw_classes(const DrawContext *context, Rect area) {
    Grid *grid = context->grid;
    const Task *task = &context->session->task;
    const float *row = readout_at(context, context->trace, context->cursor.step);
    size_t count = (size_t)area.height, labelled = context_labelled_row(context), *order = NEW(size_t, task->classes);
    size_t truth =
               labelled == NOT_FOUND ? NOT_FOUND : task_true_class(task, context->source, context->position, labelled),
           longest = 1;
    float *p = NEW(float, 2 * task->classes), *was = p + task->classes;
    task_probabilities(task, row, p);
    task_probabilities(
        task, readout_at(context, context->unpoked ? context->unpoked : context->trace, context->cursor.step), was);
    choose_classes(task, p, truth, count, order);
    for (size_t class = 0; class < MIN(task->classes, 1000); class ++)
        longest = MAX(longest, string_width(task->class_names.items[class]));
    for (size_t k = 0; k < count; k++) {
        size_t class = order[k];
        Rect line = cut_top(&area, 1);
        unsigned weight = class == task_class(task, row) ? BOLD : 0;
        Pen name = pen_at(grid, cut_left(&line, MIN((int)longest, line.width / 3)), 0), pen = pen_at(grid, line, 0);
        pen_write(&name, with(class_style(context, class), weight), "%s", task->class_names.items[class]);
        pen_write(&pen, ink(grid, INK_GOOD), class == truth ? "✓" : " ");
        pen_write_right(&pen, with(ink(grid, weight ? INK_TEXT : INK_DIM), weight), " %s", short_number(p[class]).text);
        if (context->unpoked)
            pen_write_right(&pen, ink(grid, INK_WARNING), " %s →", short_number(was[class]).text);
        draw_meter(&pen, pen_room(&pen), p[class], class_style(context, class));
    }
    free(p);
    free(order);
}

static void draw_values(const DrawContext *context, Rect area) {
    Grid *grid = context->grid;
    const Task *task = &context->session->task;
    size_t labelled = context_labelled_row(context);
    for (size_t column = 0; column < (size_t)area.height; column++) {
        Pen pen = pen_at(grid, area, (int)column);
        if (task->width > 1)
            pen_write(&pen, ink(grid, INK_DIM), "y[%zu] ", column);
        if (context->unpoked)
            pen_write(&pen, ink(grid, INK_WARNING), "%.4g → ",
                      task_value(task, readout_at(context, context->unpoked, context->cursor.step), column));
        pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), "%.4g",
                  task_value(task, readout_at(context, context->trace, context->cursor.step), column));
        if (labelled != NOT_FOUND)
            pen_write_right(&pen, ink(grid, INK_GOOD), " true %.4g",
                            task_true_value(task, context->source, context->position, labelled, column));
    }
}

// The answer whose probability is drawn as a line: the final one, or a decoder's at this step.
static const float *followed_answer(const DrawContext *context) {
    const Trace *trace = context->unpoked ? context->unpoked : context->trace;
    return context_axis(context) && context->session->task.rows > 1 ? readout_at(context, trace, context->cursor.step)
                                                                    : trace_answer(trace);
}

// That answer's probability, or the first output against the truth.
static void draw_course(const DrawContext *context, Rect area) {
    Grid *grid = context->grid;
    const Task *task = &context->session->task;
    bool classes = task->kind == TASK_CLASSIFY;
    size_t column = classes ? task_class(task, followed_answer(context)) : 0, labelled = context_labelled_row(context);
    float truth = !classes && labelled != NOT_FOUND
                      ? task_true_value(task, context->source, context->position, labelled, 0)
                      : NAN;
    float *course = course_of(context, context->trace, column),
          *before = context->unpoked ? course_of(context, context->unpoked, column) : NULL;
    Bounds bounds = classes ? (Bounds){0, 1} : line_bounds((Line){&truth, 1}, (Range){0, 1}, NO_BOUNDS);
    bounds = line_bounds((Line){before ? before : course, 1}, context->steps,
                         line_bounds((Line){course, 1}, context->steps, bounds));
    Phrase high = phrase("%.3g", bounds.high), low = phrase("%.3g", bounds.low);
    Rect labels = cut_left(&area, area.height > 1 ? (int)MAX(string_width(high.text), string_width(low.text)) + 1 : 0);
    Axis axis = {context->steps.begin, context->steps.end - context->steps.begin, area.width};
    if (classes)
        draw_readout_strip(context, cut_bottom(&area, 1), axis);
    Pen top = pen_at(grid, labels, 0), bottom = pen_at(grid, labels, area.height > 1 ? area.height - 1 : -1);
    pen_write(&top, ink(grid, INK_DIM), "%s", area.height > 1 ? high.text : "");
    pen_write(&bottom, ink(grid, INK_DIM), "%s", low.text);
    draw_level(grid, area, bounds, truth, ink(grid, INK_GOOD));
    if (before)
        draw_line(grid, area, axis, (Line){before, 1}, bounds, ink(grid, INK_WARNING), SIZE_MAX);
    draw_line(grid, area, axis, (Line){course, 1}, bounds,
              classes ? class_style(context, column) : ink(grid, INK_ACCENT), context->cursor.step);
    mark_steps(grid, area, axis, context->cursor.step);
    free(course);
    free(before);
}

// On the frame's edge or, where that is too short, on a row of the chart's.
static void label_course(const DrawContext *context, Rect *chart, Pen edge) {
    Phrase answer = session_answer(context->session, followed_answer(context)),
           label = context->session->task.kind == TASK_CLASSIFY ? phrase("line: p(%.10s)", answer.text)
                                                                : phrase("line: its answer");
    if ((int)string_width(label.text) + 2 > pen_room(&edge) && chart->height > 2) {
        Pen pen = pen_at(context->grid, cut_top(chart, 1), 0);
        if (context->session->task.kind == TASK_CLASSIFY)
            pen_write(&pen, ink(context->grid, INK_DIM), "p(%.10s) by step", answer.text);
        else
            pen_write(&pen, ink(context->grid, INK_DIM), "its answer by step");
    } else {
        pen_write_right(&edge, ink(context->grid, INK_DIM), " %s ", label.text);
    }
}

// A model that answers at every step has no one answer to decide on.
static void write_decision(const DrawContext *context, Pen pen) {
    const Task *task = &context->session->task;
    const Trace *trace = context->trace;
    if (task->rows > 1)
        return;
    size_t steps = trace_rnn_steps(trace, context->cursor.rnn), rows = trace->readout_steps,
           first = trace_rnn_real(trace, context->cursor.rnn).begin,
           row = deciding_row(task, trace->readout, (Range){first * rows / steps, rows}),
           step = MAX(row * steps / rows, first);
    if (row == rows) {
        pen_write_right(&pen, ink(context->grid, INK_WARNING), " ends undecided ");
        return;
    }
    Phrase answer = task->kind == TASK_CLASSIFY
                        ? phrase("says %.40s", shown(session_answer(context->session, trace_answer(trace)).text).text)
                        : phrase("settles"),
           when = phrase("from step %zu", step);
    int spare = pen_room(&pen) - (int)(string_width(answer.text) + string_width(when.text)) - 3, end = pen.end;
    pen_write_right(&pen, ink(context->grid, context->cursor.step >= step ? INK_GOOD : INK_TEXT), " %s %s ",
                    spare >= 0 ? answer.text : "holds", when.text);
    grid_target(context->grid, (Rect){pen.end, pen.y, end - pen.end, 1}, (Target){"goto", (long)step, -1});
}

// With several outputs, the name of the one under study.
static Phrase readout_title(const Model *model, const char *usual, const char *when) {
    return model->output_count > 1 ? phrase("%.14s %s", shown(model->outputs[model->output].name).text, when)
                                   : phrase("%s %s", usual, when);
}

char *whole_answer(const DrawContext *context, bool truth) {
    const Task *task = &context->session->task;
    size_t size = run_output_size(context->trace->run), rows = size / task->width;
    if (task->kind != TASK_CLASSIFY || rows < 2)
        return string_copy("");
    float *output = NEW(float, size);
    run_output(context->trace->run, 0, output);
    Text text = {0};
    bool after_letter = false;
    for (size_t row = 0; row < rows; row++) {
        if (!(truth ? task_row_counts : task_row_is_real)(task, context->source, context->position, row))
            continue;
        const char *name =
            task->class_names.items[truth ? task_true_class(task, context->source, context->position, row)
                                          : task_class(task, output + row * task->width)];
        bool is_letter = string_width(name) == 1;
        text_add(&text, "%s%s", !text.length || (is_letter && after_letter) ? "" : " ", name);
        after_letter = is_letter;
    }
    free(output);
    return text_take(&text);
}

bool writes_sequence(const DrawContext *context) {
    const Task *task = &context->session->task;
    size_t rows = run_output_size(context->trace->run) / task->width;
    return task->kind == TASK_CLASSIFY && rows > 1 && (task->rows_side || rows != context->trace->steps);
}

// The whole answer, since no part of it belongs to this step.
static void draw_final_answer(const DrawContext *context, Rect area) {
    Grid *grid = context->grid;
    const Task *task = &context->session->task;
    DrawContext there = context_at_layer(context, model_answering_rnn(context->trace->model));
    Rect inside = draw_panel(grid, area, readout_title(context->trace->model, "answer", "at the end").text);
    if (is_empty(inside))
        return;
    Pen bottom = panel_bottom(grid, area);
    pen_write_right(&bottom, ink(grid, INK_DIM), " forms in %s ", answering_layer(context).text);
    bool classes = task->kind == TASK_CLASSIFY;
    if (!classes || task->rows == 1) {
        int rows = (int)MIN(classes ? task->classes : task->width, (size_t)inside.height);
        (classes ? draw_classes : draw_values)(&there, cut_top(&inside, rows));
        return;
    }
    bool labelled =
        dataset_has_label(context->source, context->position) && task_labels_every_row(task, context->source);
    for (int truth = 0; truth <= labelled; truth++) {
        char *text = whole_answer(&there, truth);
        Pen name = pen_at(grid, inside, 0);
        pen_write(&name, ink(grid, INK_DIM), truth ? "true" : "says");
        Rect room = {inside.x + ANSWER_GUTTER, inside.y, inside.width - ANSWER_GUTTER,
                     labelled && !truth ? (inside.height + 1) / 2 : inside.height};
        cut_top(&inside, grid_paragraph(grid, room, ink(grid, truth ? INK_GOOD : INK_TEXT), text));
        free(text);
    }
}

void draw_readout_panel(const DrawContext *context, Rect area) {
    if (answers_elsewhere(context) && !answer_is_curve(context)) {
        draw_final_answer(context, area);
        return;
    }
    if (context->session->task.is_language) {
        draw_next_token_panel(context, area);
        return;
    }
    if (answer_is_curve(context)) {
        draw_curve_panel(context, area);
        return;
    }
    Grid *grid = context->grid;
    const Task *task = &context->session->task;
    Phrase heading = readout_title(context->trace->model, "read-out", "so far");
    const char *title = heading.text;
    Rect inside = draw_panel(grid, area, title);
    if (is_empty(inside))
        return;
    bool classes = task->kind == TASK_CLASSIFY;
    int wanted = (int)MIN(classes ? task->classes : task->width, 1000);
    int rows = wanted + 4 <= inside.height ? wanted : MIN(wanted, MAX((inside.height + 1) / 2, MIN(inside.height, 2)));
    (classes ? draw_classes : draw_values)(context, cut_top(&inside, rows));
    cut_top(&inside, inside.height > 6);
    write_decision(context, panel_bottom(grid, area));
    if (is_empty(inside))
        return;
    if (inside.height > 1)
        label_course(context, &inside, panel_top(grid, area, title));
    draw_course(context, inside);
}
