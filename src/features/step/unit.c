// One unit's arithmetic in real numbers, and its course over the input.
#include "rnnscope/base/memory.h"
#include "ui/input/panels.h"

#include <string.h>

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

static void write_term(const Scene *scene, Pen *pen, char letter, bool labelled) {
    Signal signal = signal_lettered(letter);
    Place at = scene->cursor;
    bool before = letter < 'a';
    float value = (before ? run_signal_before : run_signal)(scene->probe->run, at.cell, signal, at.step, 0)[at.unit];
    if (labelled && signal < SIGNAL_C)
        pen_write(pen, ink(scene->grid, INK_DIM), "%c ", letter);
    pen_write(pen, signal_info(signal)->is_gate ? ink(scene->grid, INK_GOOD) : ink(scene->grid, INK_TEXT), "%s",
              short_number(value).text);
}

static void draw_equation(const Scene *scene, Rect row, Equation equation) {
    Grid *grid = scene->grid;
    Pen pen = pen_at(grid, row, 0);
    bool wide = row.width >= WIDE_EQUATIONS;
    const char *activation =
        scene->layer->activation.kind == ACTIVATION_LINEAR ? "" : activation_name(scene->layer->activation.kind);
    pen_write(&pen, with(ink(grid, INK_TEXT), BOLD), "%s", signal_info(equation.result)->name);
    pen_write(&pen, ink(grid, INK_DIM), " = ");
    int start = pen.x;
    const char *parts[] = {wide || !equation.sum ? equation.symbols : "", equation.sum ? equation.sum : ""};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (const char *at = parts[part]; *at; at++) {
            if (*at == '@')
                pen_write(&pen, ink(grid, INK_DIM), "%s", activation);
            else if (part == 1 && signal_lettered(*at) != SIGNALS)
                write_term(scene, &pen, *at, !wide && row.width >= LABELLED_EQUATIONS);
            else
                pen_put(&pen, *at == '*' ? L'×' : *at == '-' ? L'−' : *at == '\'' ? L'′' : *at, ink(grid, INK_DIM));
        }
        if (part == 0 && wide && equation.sum)
            pen_write(&pen, ink(grid, INK_DIM), "%*s = ", MAX(start + 14 - pen.x, 0), "");
    }
    bool poked = probe_is_poked(scene->probe, equation.result, scene->cursor);
    pen_write(&pen, ink(grid, poked ? INK_WARNING : INK_DIM), poked ? " poked " : " = ");
    pen_write(&pen, with(ink(grid, poked ? INK_WARNING : INK_ACCENT), BOLD), "%s",
              short_number(probe_value(scene->probe, (Quantity){equation.result}, scene->cursor)).text);
}

static void draw_equations(const Scene *scene, Rect *area) {
    static const Equation lstm[] = {{SIGNAL_C, "f*c' + i*g", "f*C + i*g"}, {SIGNAL_H, "o*@(c)", "o * @(c)"}};
    static const Equation gru = {SIGNAL_H, "z*h' + (1-z)*n", "z*H + (1-z)*n"};
    static const Equation rnn = {SIGNAL_H, "@(Wx + Uh' + b)"};
    if (probe_masked(scene->probe, scene->cursor.cell, scene->cursor.step)) {
        draw_equation(scene, cut_top(area, 1), (Equation){layer_memory(scene->layer), "as before"});
    } else if (scene->layer->kind == LAYER_RNN) {
        draw_equation(scene, cut_top(area, 1), rnn);
    } else if (scene->layer->kind == LAYER_LSTM) {
        draw_equation(scene, cut_top(area, 1), lstm[0]);
        draw_equation(scene, cut_top(area, 1), lstm[1]);
    } else {
        draw_equation(
            scene, cut_top(area, 1),
            (Equation){SIGNAL_N, scene->layer->reset_after ? "@(Wx + b + r*(Uh' + b'))" : "@(Wx + b + U(r*h'))"});
        draw_equation(scene, cut_top(area, 1), gru);
    }
}

static void write_pushes(const Scene *scene, Pen pen) {
    Push pushes[4];
    Signal gate = unit_deciding_gate(scene->probe, scene->cursor);
    size_t count = unit_pushes(scene->probe, scene->cursor, gate, pushes, COUNT_OF(pushes));
    // Terms that would be written as 0.00 say nothing.
    while (count && fabsf(pushes[count - 1].amount) < 0.005F)
        count--;
    bool reads_input = scene->probe->model->cells[scene->cursor.cell].layer == 0 && !scene_has_tokens(scene);
    if (count)
        pen_write(&pen, ink(scene->grid, INK_DIM), " %s pushed by ", signal_info(gate)->name);
    for (size_t k = 0; k < count; k++) {
        Phrase name = pushes[k].recurrent ? phrase("h′[%zu]", pushes[k].index)
                      : reads_input       ? session_feature_name(scene->session, pushes[k].index)
                                          : phrase("x[%zu]", pushes[k].index);
        Phrase amount = phrase(" %s%s ", pushes[k].amount > 0 ? "+" : "", short_number(pushes[k].amount).text);
        if ((int)(string_width(name.text) + string_width(amount.text)) > pen_room(&pen))
            break;
        pen_write(&pen, ink(scene->grid, INK_TEXT), "%s", name.text);
        pen_write(&pen, ink(scene->grid, INK_DIM), "%s", amount.text);
    }
}

static void draw_lane(const Scene *scene, Rect area, Axis axis, Quantity quantity) {
    float *history = scene_history(scene, quantity, scene->cursor.unit);
    Shade shade = {RAMP_GATE, 1};
    if (!quantity_is_gate(quantity)) {
        Bounds bounds = line_bounds((Line){history, 1}, scene->steps, (Bounds){0, 0});
        shade = (Shade){RAMP_SIGNED, round_scale(MAX(-bounds.low, bounds.high))};
    }
    Pen label = pen_at(scene->grid, cut_left(&area, area.width - axis.cells), (area.height - 1) / 2);
    pen_write(&label, with(ink(scene->grid, INK_TEXT), BOLD), "%s ", quantity_symbol(quantity).text);
    pen_write_right(&label, ink(scene->grid, INK_DIM), "%s ",
                    shade.ramp == RAMP_GATE ? "0–1" : phrase("±%g", shade.scale).text);
    draw_bars(scene->grid, area, axis, (Line){history, 1}, shade);
    mark_steps(scene->grid, area, axis, scene->cursor.step);
    free(history);
}

// The memory first, then the gates, as far as the rows go.
static void draw_course(const Scene *scene, Rect area) {
    Quantity all[MAX_QUANTITIES], lanes[MAX_QUANTITIES] = {{layer_memory(scene->layer)}};
    int count = 1;
    for (size_t k = 0, total = layer_quantities(scene->layer, all); k < total; k++)
        if (!all[k].change && all[k].signal != lanes[0].signal)
            lanes[count++] = all[k];
    Axis axis = {scene->steps.begin, scene->steps.end - scene->steps.begin, MAX(area.width - LANE_LABEL, 0)};
    axis.cells =
        axis.count * 2 <= (size_t)axis.cells ? axis_even(scene->steps, axis.cells, axis.cells).cells : axis.cells;
    area.width = axis.cells + LANE_LABEL;
    cut_top(&area, area.height > count + 2);
    Rect ruler = cut_bottom(&area, area.height > 2);
    cut_left(&ruler, LANE_LABEL);
    draw_ruler(scene->grid, ruler, axis, scene->cursor.step, scene->marked);
    int rows = MAX(area.height / count, 1), spare = area.height - rows * count;
    for (int k = 0; k < count && !is_empty(area); k++) {
        int extra = spare > 0 && !quantity_is_gate(lanes[k]) ? (k + 1 == count ? spare : (spare + 2) / 3) : 0;
        spare -= extra;
        draw_lane(scene, cut_top(&area, rows + extra), axis, lanes[k]);
    }
}

void draw_unit_panel(const Scene *scene, Rect area) {
    Phrase title = phrase("unit %zu", scene->cursor.unit);
    Rect inside = draw_panel(scene->grid, area, title.text);
    if (is_empty(inside))
        return;
    Pen top = panel_top(scene->grid, area, title.text);
    pen_write_right(&top, ink(scene->grid, INK_DIM), " ′ is the step before ");
    draw_equations(scene, &inside);
    Text sentence = {0};
    unit_describe(scene->probe, scene->cursor, &sentence);
    // Room for the longest sentence, so that what is under it holds still.
    grid_paragraph(scene->grid, cut_top(&inside, inside.width >= 90 ? 1 : 2), ink(scene->grid, INK_TEXT),
                   text_string(&sentence));
    text_free(&sentence);
    write_pushes(scene, panel_bottom(scene->grid, area));
    draw_course(scene, inside);
}
