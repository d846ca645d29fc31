// One unit's arithmetic in real numbers, and its course over the input.
#include "features/step/panels.h"
#include "rnnscope/base/memory.h"

enum { WIDE_EQUATIONS = 68, LABELLED_EQUATIONS = 44, LANE_LABEL = 10 };

// In `sum`, a letter stands for that signal's value, a capital for its value at the step before, and @ for the
// activation.
typedef struct {
    Signal result;
    const char *symbols, *sum;
} Equation;

static Signal signal_lettered(char letter) {
    Signal signal = 0;
    while (signal < SIGNALS && signal_info(signal)->name[0] != (letter | ' '))
        signal++;
    return letter > '@' ? signal : SIGNALS;
}

static void write_term(const DrawContext *context, Pen *pen, char letter, bool labelled) {
    Signal signal = signal_lettered(letter);
    Place at = context->cursor;
    bool before = letter < 'a';
    float value = (before ? run_signal_before : run_signal)(context->trace->run, at.rnn, signal, at.step, 0)[at.unit];
    if (labelled && signal < SIGNAL_C)
        pen_write(pen, ink(context->grid, INK_DIM), "%c ", letter);
    pen_write(pen, signal_info(signal)->is_gate ? ink(context->grid, INK_GOOD) : ink(context->grid, INK_TEXT), "%s",
              short_number(value).text);
}

static void draw_equation(const DrawContext *context, Rect row, Equation equation) {
    Grid *grid = context->grid;
    Pen pen = pen_at(grid, row, 0);
    bool wide = row.width >= WIDE_EQUATIONS;
    const char *activation =
        context->layer->activation.kind == ACTIVATION_LINEAR ? "" : activation_name(context->layer->activation.kind);
    pen_write(&pen, with(ink(grid, INK_TEXT), BOLD), "%s", signal_info(equation.result)->name);
    pen_write(&pen, ink(grid, INK_DIM), " = ");
    int start = pen.x;
    const char *parts[] = {wide || !equation.sum ? equation.symbols : "", equation.sum ? equation.sum : ""};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (const char *at = parts[part]; *at; at++) {
            if (*at == '@')
                pen_write(&pen, ink(grid, INK_DIM), "%s", activation);
            else if (part == 1 && signal_lettered(*at) != SIGNALS)
                write_term(context, &pen, *at, !wide && row.width >= LABELLED_EQUATIONS);
            else
                pen_put(&pen, *at == '*' ? L'×' : *at == '-' ? L'−' : *at == '\'' ? L'′' : *at, ink(grid, INK_DIM));
        }
        if (part == 0 && wide && equation.sum)
            pen_write(&pen, ink(grid, INK_DIM), "%*s = ", MAX(start + 14 - pen.x, 0), "");
    }
    bool poked = trace_is_poked(context->trace, equation.result, context->cursor);
    pen_write(&pen, ink(grid, poked ? INK_WARNING : INK_DIM), poked ? " poked " : " = ");
    pen_write(&pen, with(ink(grid, poked ? INK_WARNING : INK_ACCENT), BOLD), "%s",
              short_number(trace_value(context->trace, (Quantity){equation.result}, context->cursor)).text);
}

static void draw_equations(const DrawContext *context, Rect *area) {
    static const Equation lstm[] = {{SIGNAL_C, "f*c' + i*g", "f*C + i*g"}, {SIGNAL_H, "o*@(c)", "o * @(c)"}};
    static const Equation gru = {SIGNAL_H, "z*h' + (1-z)*n", "z*H + (1-z)*n"};
    static const Equation simple = {SIGNAL_H, "@(Wx + Uh' + b)"};
    if (trace_masked(context->trace, context->cursor.rnn, context->cursor.step)) {
        draw_equation(context, cut_top(area, 1), (Equation){layer_memory(context->layer), "as before"});
    } else if (context->layer->kind == LAYER_RNN) {
        draw_equation(context, cut_top(area, 1), simple);
    } else if (context->layer->kind == LAYER_LSTM) {
        draw_equation(context, cut_top(area, 1), lstm[0]);
        draw_equation(context, cut_top(area, 1), lstm[1]);
    } else {
        draw_equation(
            context, cut_top(area, 1),
            (Equation){SIGNAL_N, context->layer->reset_after ? "@(Wx + b + r*(Uh' + b'))" : "@(Wx + b + U(r*h'))"});
        draw_equation(context, cut_top(area, 1), gru);
    }
}

static void write_pushes(const DrawContext *context, Pen pen) {
    GateTerm pushes[4];
    Signal gate = unit_deciding_gate(context->trace, context->cursor);
    size_t count = unit_gate_terms(context->trace, context->cursor, gate, pushes, COUNT_OF(pushes));
    // Terms that would be written as 0.00 say nothing.
    while (count && fabsf(pushes[count - 1].amount) < 0.005F)
        count--;
    bool reads_input = rnn_source(context->trace->model, context->cursor.rnn) == 0 && !context_has_tokens(context);
    if (count)
        pen_write(&pen, ink(context->grid, INK_DIM), " %s pushed by ", signal_info(gate)->name);
    for (size_t k = 0; k < count; k++) {
        Phrase name = pushes[k].recurrent ? phrase("h′[%zu]", pushes[k].index)
                      : reads_input       ? session_feature_name(context->session, pushes[k].index)
                                          : phrase("x[%zu]", pushes[k].index);
        Phrase amount = phrase(" %s%s ", pushes[k].amount > 0 ? "+" : "", short_number(pushes[k].amount).text);
        if ((int)(string_width(name.text) + string_width(amount.text)) > pen_room(&pen))
            break;
        pen_write(&pen, ink(context->grid, INK_TEXT), "%s", name.text);
        pen_write(&pen, ink(context->grid, INK_DIM), "%s", amount.text);
    }
}

static void draw_lane(const DrawContext *context, Rect area, Axis axis, Quantity quantity) {
    float *history = context_history(context, quantity, context->cursor.unit);
    Shade shade = {RAMP_GATE, 1};
    if (!quantity_is_gate(quantity)) {
        Bounds bounds = line_bounds((Line){history, 1}, context->steps, (Bounds){0, 0});
        shade = (Shade){RAMP_SIGNED, round_scale(MAX(-bounds.low, bounds.high))};
    }
    Pen label = pen_at(context->grid, cut_left(&area, area.width - axis.cells), (area.height - 1) / 2);
    pen_write(&label, with(ink(context->grid, INK_TEXT), BOLD), "%s ", quantity_symbol(quantity).text);
    pen_write_right(&label, ink(context->grid, INK_DIM), "%s ",
                    shade.ramp == RAMP_GATE ? "0–1" : phrase("±%g", shade.scale).text);
    draw_bars(context->grid, area, axis, (Line){history, 1}, shade);
    mark_steps(context->grid, area, axis, context->cursor.step);
    free(history);
}

// The memory first, then the gates, as far as the rows go.
static void draw_course(const DrawContext *context, Rect area) {
    Quantity all[MAX_QUANTITIES], lanes[MAX_QUANTITIES] = {{layer_memory(context->layer)}};
    int count = 1;
    for (size_t k = 0, total = layer_quantities(context->layer, all); k < total; k++)
        if (!all[k].change && all[k].signal != lanes[0].signal)
            lanes[count++] = all[k];
    Axis axis = {context->steps.begin, context->steps.end - context->steps.begin, MAX(area.width - LANE_LABEL, 0)};
    axis.cells =
        axis.count * 2 <= (size_t)axis.cells ? axis_even(context->steps, axis.cells, axis.cells).cells : axis.cells;
    area.width = axis.cells + LANE_LABEL;
    cut_top(&area, area.height > count + 2);
    Rect ruler = cut_bottom(&area, area.height > 2);
    cut_left(&ruler, LANE_LABEL);
    draw_ruler(context->grid, ruler, axis, context->cursor.step, context->marked);
    int rows = MAX(area.height / count, 1), spare = area.height - rows * count;
    for (int k = 0; k < count && !is_empty(area); k++) {
        int extra = spare > 0 && !quantity_is_gate(lanes[k]) ? (k + 1 == count ? spare : (spare + 2) / 3) : 0;
        spare -= extra;
        draw_lane(context, cut_top(&area, rows + extra), axis, lanes[k]);
    }
}

static void draw_unit(const DrawContext *context, Rect area, bool described) {
    Phrase title = phrase("unit %zu", context->cursor.unit);
    Rect inside = draw_panel(context->grid, area, title.text);
    if (is_empty(inside))
        return;
    Pen top = panel_top(context->grid, area, title.text);
    pen_write_right(&top, ink(context->grid, INK_DIM), " ′ is the step before ");
    draw_equations(context, &inside);
    if (described) {
        Text sentence = {0};
        unit_describe(context->trace, context->cursor, &sentence);
        // Room for the longest sentence, so that what is under it holds still.
        grid_paragraph(context->grid, cut_top(&inside, inside.width >= 90 ? 1 : 2), ink(context->grid, INK_TEXT),
                       text_string(&sentence));
        text_free(&sentence);
    }
    write_pushes(context, panel_bottom(context->grid, area));
    draw_course(context, inside);
}

void draw_unit_panel(const DrawContext *context, Rect area) {
    draw_unit(context, area, true);
}

void draw_course_panel(const DrawContext *context, Rect area) {
    draw_unit(context, area, false);
}
