#include "ui/input/surprise.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

size_t context_truth_at(const DrawContext *context, size_t step) {
    const Task *task = &context->session->task;
    const Trace *trace = context->trace;
    size_t next = context_input_step(context, step) + 1;
    // The input itself comes first: a changed one keeps the labels of its original.
    if (task->is_language && context_has_tokens(context) && next > trace->real.begin && next < trace->real.end &&
        !argument(&context->session->setup.options, "output-vocab")) {
        const float *x = trace->x + next * trace->features;
        size_t id = trace->features > 1 ? index_of_largest(x, trace->features) : (size_t)*x;
        return id < task->classes ? id : NOT_FOUND;
    }
    DrawContext there = *context;
    there.cursor.step = step;
    size_t row = task->kind == TASK_CLASSIFY ? context_labelled_row(&there) : NOT_FOUND;
    if (row == NOT_FOUND || (task->is_language && !task->answers_each_step && next != trace->real.end))
        return NOT_FOUND;
    return task_true_class(task, context->source, context->position, row);
}

bool context_has_tags(const DrawContext *context) {
    const Task *task = &context->session->task;
    return task->kind == TASK_CLASSIFY && task->answers_each_step && !task->is_language &&
           context_has_tokens(context) && !context_axis(context);
}

// Kept from one draw to the next, since each step takes a pass over the whole vocabulary.
const float *context_surprises(const DrawContext *context) {
    static struct {
        float *bits;
        size_t version, rnn;
    } last;
    const Task *task = &context->session->task;
    size_t rnn = context->cursor.rnn, steps = trace_rnn_steps(context->trace, rnn);
    if (task->is_language && last.bits && last.version == context->trace->version && last.rnn == rnn)
        return last.bits;
    free(last.bits);
    last.bits = NEW(float, steps);
    last.version = context->trace->version;
    last.rnn = rnn;
    for (size_t step = 0, truth; step < steps; step++)
        if ((truth = context_truth_at(context, step)) != NOT_FOUND)
            last.bits[step] = (float)(task_surprise(task, trace_readout(context->trace, rnn, step), truth) / M_LN2);
    return last.bits;
}

// The same for every input: twice what guessing costs.
static Shade surprise_shade(const Task *task) {
    return (Shade){RAMP_HEAT, round_scale(2 * log2f((float)task->classes))};
}

Tint surprise_tint(const DrawContext *context) {
    const Task *task = &context->session->task;
    if (task->kind != TASK_CLASSIFY || (!task->is_language && !dataset_has_label(context->source, context->position)))
        return (Tint){0};
    const float *bits = context_surprises(context);
    Tint tint = {NEW(float, context->trace->steps), .step_shade = surprise_shade(task),
                 .label = phrase("surprise in bits")};
    for (size_t step = task->is_language; step < context->trace->steps; step++)
        tint.steps[step] = bits[context_layer_step(context, step - task->is_language)];
    return tint;
}

// The first `count` classes in the order of task_rank, without sorting them all.
static void find_likeliest(const Task *task, const float *row, size_t count, size_t *order) {
    for (size_t class = 0; count && class < task->classes; class ++) {
        size_t place = MIN(class, count);
        for (; place && row[class] > row[order[place - 1]]; place--)
            if (place < count)
                order[place] = order[place - 1];
        if (place < count)
            order[place] = class;
    }
}

static void draw_likeliest(const DrawContext *context, Rect area, size_t truth) {
    Grid *grid = context->grid;
    const Task *task = &context->session->task;
    const float *row = trace_readout(context->trace, context->cursor.rnn, context->cursor.step);
    size_t count = (size_t)area.height, *order = NEW(size_t, count), longest = 1;
    size_t true_rank = truth == NOT_FOUND ? 0 : task_rank(task, row, truth);
    find_likeliest(task, row, count, order);
    bool appended = true_rank > count && count > 1;
    if (appended)
        order[count - 1] = truth;
    for (size_t k = 0; k < count; k++)
        longest = MAX(longest, string_width(task->class_names.items[order[k]]));
    float *p = NEW(float, 2 * task->classes), *was = p + task->classes;
    task_probabilities(task, row, p);
    if (context->unpoked)
        task_probabilities(task, trace_readout(context->unpoked, context->cursor.rnn, context->cursor.step), was);
    int digits = (int)string_width(phrase("%zu", appended ? true_rank : count).text);
    for (size_t k = 0; k < count; k++) {
        size_t class = order[k];
        Rect line = cut_top(&area, 1);
        Style style = class == truth ? with(ink(grid, INK_GOOD), BOLD) : ink(grid, INK_TEXT);
        Pen rank = pen_at(grid, cut_left(&line, digits + 1), 0);
        Pen name = pen_at(grid, cut_left(&line, MIN((int)longest, line.width / 2)), 0), pen = pen_at(grid, line, 0);
        pen_write(&rank, ink(grid, INK_DIM), "%*zu", digits, class == truth ? true_rank : k + 1);
        pen_write(&name, style, "%s", task->class_names.items[class]);
        pen_write(&pen, style, class == truth ? " ✓ " : "   ");
        pen_write_right(&pen, style, " %s", short_number(p[class]).text);
        if (context->unpoked)
            pen_write_right(&pen, ink(grid, INK_WARNING), " %s →", short_number(was[class]).text);
        draw_meter(&pen, pen_room(&pen), p[class], ink(grid, class == truth ? INK_GOOD : INK_ACCENT));
    }
    free(p);
    free(order);
}

static void write_true_token(const DrawContext *context, Pen pen, size_t truth) {
    const Task *task = &context->session->task;
    const float *row = trace_readout(context->trace, context->cursor.rnn, context->cursor.step);
    if (!all_finite(row, task->width)) {
        pen_write(&pen, ink(context->grid, INK_BAD), "the outputs are not finite");
    } else if (truth == NOT_FOUND) {
        pen_write(&pen, ink(context->grid, INK_DIM), "no true token to rank here");
    } else {
        pen_write(&pen, with(ink(context->grid, INK_GOOD), BOLD), "%s", task->class_names.items[truth]);
        pen_write(&pen, ink(context->grid, INK_TEXT), " ranks %s of %s", with_commas(task_rank(task, row, truth)).text,
                  with_commas(task->classes).text);
        Phrase bits = phrase(": %.1f bits", context_surprises(context)[context->cursor.step]);
        if (pen_room(&pen) >= (int)string_width(bits.text))
            pen_write(&pen, ink(context->grid, INK_TEXT), "%s", bits.text);
    }
}

void draw_next_token_panel(const DrawContext *context, Rect area) {
    enum { MOST_LISTED = 8, ROWS_FOR_BARS = 9 };
    Grid *grid = context->grid;
    const Task *task = &context->session->task;
    Rect inside = draw_panel(grid, area, "next token");
    if (is_empty(inside))
        return;
    size_t truth = context_truth_at(context, context->cursor.step);
    write_true_token(context, pen_at(grid, cut_top(&inside, 1), 0), truth);
    int listed = inside.height >= ROWS_FOR_BARS ? MIN(inside.height - 4, MOST_LISTED) : inside.height;
    draw_likeliest(context, cut_top(&inside, (int)MIN((size_t)listed, task->classes)), truth);
    cut_top(&inside, 1);
    if (is_empty(inside))
        return;
    Axis axis = {context->steps.begin, context->steps.end - context->steps.begin, inside.width};
    draw_bars(grid, inside, axis, (Line){context_surprises(context), 1}, surprise_shade(task));
    mark_steps(grid, inside, axis, context->cursor.step);
    Pen bottom = panel_bottom(grid, area);
    pen_write(&bottom, ink(grid, INK_DIM), " bits at each step");
    draw_legend(&bottom, surprise_shade(task));
}
