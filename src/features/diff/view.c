// Two models on one cursor.
#include "app/view_work.h"
#include "features/diff/diff.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "ui/input/panels.h"

enum { LEAST_GUTTER = 13, DECADES = 4, LEAST_CHART = 4 };

typedef struct {
    Grid *grid;
    const Workspace *workspace;
    const Diff *diff;
    const Differences *here;
    const Trace *traces[2];
    Place cursor;
    size_t steps; // of the layer under the cursor
    int gutter;
    Axis axis;
} Sides;

static Style side_style(const Grid *grid, size_t side) {
    return coloured(grid, grid->theme->series[side]);
}

// `values` is [2][steps]. The model's line goes on top.
static void draw_courses(const Sides *sides, Rect inside, const float *values, size_t lines, Bounds bounds) {
    Grid *grid = sides->grid;
    Range shown_steps = {sides->axis.first, sides->axis.first + sides->axis.count};
    for (size_t side = 0; side < lines; side++)
        bounds = line_bounds((Line){values + side * sides->steps, 1}, shown_steps, bounds);
    Rect labels = cut_left(&inside, sides->gutter);
    inside.width = sides->axis.cells;
    Pen high = pen_at(grid, labels, 0), low = pen_at(grid, labels, MAX(labels.height - 1, 1));
    if (bounds.low <= bounds.high) {
        pen_write_right(&high, ink(grid, INK_DIM), "%s ", short_number(bounds.high).text);
        pen_write_right(&low, ink(grid, INK_DIM), "%s ", short_number(bounds.low).text);
    }
    for (size_t side = lines; side-- > 0;)
        draw_line(grid, inside, sides->axis, (Line){values + side * sides->steps, 1}, bounds, side_style(grid, side),
                  SIZE_MAX);
    mark_steps(grid, inside, sides->axis, sides->cursor.step);
}

static void write_values(const Sides *sides, Pen *pen, const float *values, size_t lines) {
    for (size_t side = lines; side-- > 0;) {
        float value = values[side * sides->steps + sides->cursor.step];
        pen_write_right(pen, with(side_style(sides->grid, side), BOLD), " %s%.4g ", value < 0 ? "−" : "", fabsf(value));
    }
    pen_write_right(pen, ink(sides->grid, INK_DIM), " step %zu:", sides->cursor.step);
}

static const float *readout_at(const Sides *sides, size_t side, size_t step) {
    const Trace *trace = sides->traces[side];
    return trace->readout + step_scaled(step, sides->steps, trace->readout_steps) * trace->width;
}

// A model that answers at each step is shown at the cursor's.
static const float *answer_of(const Sides *sides, size_t side) {
    return sides->diff->task.answers_each_step ? readout_at(sides, side, sides->cursor.step)
                                               : trace_answer(sides->traces[side]);
}

static void write_answers(const Sides *sides, Pen *pen, size_t lines) {
    const Workspace *workspace = sides->workspace;
    const Session *session = workspace->session;
    for (size_t side = 0; side < lines; side++) {
        pen_write(pen, side_style(sides->grid, side), " ━ %s ", sides->diff->names[side].text);
        pen_write(pen, with(ink(sides->grid, INK_TEXT), BOLD), "says %s ",
                  shown(session_answer(session, answer_of(sides, side)).text).text);
    }
    Phrase truth = sample_truth(session, (SampleRef){workspace->state.source, workspace->state.position});
    if (*truth.text && !sides->diff->task.answers_each_step)
        pen_write_right(pen, ink(sides->grid, INK_DIM), " label %s ", shown(truth.text).text);
}

static void draw_readouts(const Sides *sides, Rect area) {
    const Task *task = &sides->diff->task;
    size_t lines = sides->here->outputs_compared ? 2 : 1;
    bool classifies = task->kind == TASK_CLASSIFY;
    size_t class = classifies ? task_class(task, answer_of(sides, 0)) : 0;
    float *values = NEW(float, 2 * sides->steps), *p = NEW(float, task->classes);
    for (size_t k = 0; k < lines * sides->steps; k++) {
        const float *row = readout_at(sides, k / sides->steps, k % sides->steps);
        if (classifies)
            task_probabilities(task, row, p);
        values[k] = classifies ? p[class] : task_value(task, row, 0);
    }
    const State *state = &sides->workspace->state;
    Phrase title = phrase("read-out of input %.16s%s",
                          sample_name(sides->workspace->session, (SampleRef){state->source, state->position}).text,
                          classifies ? phrase(": p(%.20s)", task->class_names.items[class]).text : "");
    draw_courses(sides, draw_panel(sides->grid, area, title.text), values, lines,
                 classifies ? (Bounds){0, 1} : NO_BOUNDS);
    Pen top = panel_top(sides->grid, area, title.text), bottom = panel_bottom(sides->grid, area);
    write_values(sides, &top, values, lines);
    write_answers(sides, &bottom, lines);
    free(values);
    free(p);
}

// A translation has steps of its own, and its last token would stand for nothing.
static void draw_whole_answers(const Sides *sides, DrawContext context, Rect area) {
    Rect inside = draw_panel(sides->grid, area, "answers");
    for (size_t side = 0; side < 1U + sides->here->outputs_compared; side++) {
        context.trace = (Trace *)sides->traces[side];
        char *text = whole_answer(&context, false);
        Pen pen = pen_at(sides->grid, inside, (int)side);
        pen_write(&pen, side_style(sides->grid, side), "━ %s ", sides->diff->names[side].text);
        pen_write(&pen, with(ink(sides->grid, INK_TEXT), BOLD), "says %s", text);
        free(text);
    }
}

static const LayerPair *cursor_pair(const Sides *sides) {
    for (size_t k = 0; k < sides->diff->matching.count; k++)
        if (sides->diff->matching.pairs[k].rnn[0] == sides->cursor.rnn && sides->here->layers[k].steps)
            return &sides->diff->matching.pairs[k];
    return NULL;
}

static void draw_unit(const Sides *sides, Rect area) {
    const LayerPair *pair = cursor_pair(sides);
    size_t lines = pair ? 2 : 1;
    float *values = NEW(float, 2 * sides->steps);
    for (size_t k = 0; k < lines * sides->steps; k++) {
        size_t side = k / sides->steps;
        Place place = {side ? pair->rnn[1] : sides->cursor.rnn, k % sides->steps, sides->cursor.unit};
        values[k] = trace_value(sides->traces[side], (Quantity){SIGNAL_H}, place);
    }
    Phrase title = phrase("h[%zu] of %.24s%s", sides->cursor.unit, sides->diff->models[0]->rnns[sides->cursor.rnn].name,
                          pair ? "" : ", which has no match");
    Rect inside = draw_panel(sides->grid, area, title.text), ruler = cut_bottom(&inside, 1);
    Pen top = panel_top(sides->grid, area, title.text), label = pen_at(sides->grid, cut_left(&ruler, sides->gutter), 0);
    draw_courses(sides, inside, values, lines, NO_BOUNDS);
    write_values(sides, &top, values, lines);
    pen_write(&label, ink(sides->grid, INK_DIM), "step");
    ruler.width = sides->axis.cells;
    draw_ruler(sides->grid, ruler, sides->axis, sides->cursor.step, (Range){0});
    free(values);
}

// From 0 at the least gap that counts to 1 at the signal's own size; negative for a gap that does not count.
static float gap_level(SignalGap gap) {
    return !gap_counts(gap)            ? -1
           : !isfinite(gap.difference) ? INFINITY
                                       : CLAMP(1 + log10f(gap.difference / gap.size) / DECADES, 0, 1);
}

// `only` is a signal, or EVERY for the widest gap among them.
static void draw_gap_row(const Sides *sides, Rect row, size_t pair, size_t only) {
    Grid *grid = sides->grid;
    const LayerGaps *layer = &sides->here->layers[pair];
    const LayerPair *names = &sides->diff->matching.pairs[pair];
    Pen label = pen_at(grid, cut_left(&row, sides->gutter), 0);
    label.end--;
    if (only != EVERY)
        pen_write_right(&label, ink(grid, INK_DIM), " %s", signal_info((Signal)only)->name);
    if (only == EVERY || only == SIGNAL_I || only == SIGNAL_Z)
        pen_write(&label, ink(grid, names->rnn[0] == sides->cursor.rnn ? INK_ACCENT : INK_DIM), "%s", names->name[0]);
    row.width = sides->axis.cells;
    mark_steps(grid, row, sides->axis, sides->cursor.step);
    for (int cell = 0; cell < row.width && row.height; cell++) {
        Range steps = axis_items(sides->axis, cell);
        // A layer that gives one vector does so at the end.
        if (layer->steps == 1 && steps.end < sides->axis.first + sides->axis.count)
            continue;
        float level = -1;
        size_t last = step_scaled(steps.end - 1, sides->steps, layer->steps);
        for (size_t step = step_scaled(steps.begin, sides->steps, layer->steps); step <= last; step++)
            for (size_t signal = 0; signal < SIGNALS; signal++)
                if (only == EVERY || only == signal)
                    level = fmaxf(level, gap_level(layer->gaps[step * SIGNALS + signal]));
        if (level < 0)
            grid_put(grid, row.x + cell, row.y, L'·', ink(grid, INK_BORDER));
        else
            draw_halves(grid, row.x + cell, row.y, (Shade){RAMP_HEAT, 1}, 0.15F + 0.85F * level, 0.15F + 0.85F * level);
    }
}

static void draw_gap_legend(Grid *grid, Pen pen) {
    pen_write(&pen, ink(grid, INK_DIM), " · same   0.01%% ");
    for (int k = 0; k <= DECADES && pen_room(&pen) > 0; k++) {
        float level = 0.15F + 0.85F * (float)k / DECADES;
        draw_halves(grid, pen.x++, pen.y, (Shade){RAMP_HEAT, 1}, level, level);
    }
    pen_write(&pen, ink(grid, INK_DIM), " 100%% of its size, log scale ");
}

// The layer under the cursor gets a row for each signal if there is room.
static void draw_gaps(const Sides *sides, Rect *rest, int room) {
    const Matching *matching = &sides->diff->matching;
    const LayerPair *chosen = cursor_pair(sides);
    const Layer *layer = workspace_layer(sides->workspace);
    int layers = 0, signals = 0;
    for (size_t k = 0; k < matching->count; k++)
        layers += sides->here->layers[k].steps > 0;
    for (Signal signal = 0; signal < SIGNALS; signal++)
        signals += layer_has_signal(layer, signal);
    bool opened = chosen && signals > 1 && layers + signals + 1 <= room;
    if (!layers)
        return;
    Rect area = cut_top(rest, MIN(room, layers + 2 + (opened ? signals - 1 : 0)));
    const State *state = &sides->workspace->state;
    Phrase name = sample_name(sides->workspace->session, (SampleRef){state->source, state->position});
    Phrase title = phrase("input %.24s: difference by layer and step", name.text);
    Rect inside = draw_panel(sides->grid, area, title.text);
    Pen top = panel_top(sides->grid, area, title.text);
    const InputDifference *input = &sides->here->inputs[0];
    if (sides->here->outputs_compared)
        pen_write_right(&top, ink(sides->grid, input->changed ? INK_BAD : INK_GOOD), " %s ",
                        input->changed ? "answer differs" : "answer agrees");
    draw_gap_legend(sides->grid, panel_bottom(sides->grid, area));
    size_t skipped =
        chosen && layers > inside.height ? (size_t)MAX(chosen - matching->pairs + 1 - inside.height, 0) : 0;
    for (size_t k = skipped; k < matching->count; k++) {
        if (opened && &matching->pairs[k] == chosen) {
            for (Signal signal = 0; signal < SIGNALS; signal++)
                if (layer_has_signal(layer, signal))
                    draw_gap_row(sides, cut_top(&inside, 1), k, signal);
        } else if (sides->here->layers[k].steps) {
            draw_gap_row(sides, cut_top(&inside, 1), k, EVERY);
        }
    }
}

// The verdict, and as many whole findings and notes after it as `most` rows hold.
static void draw_verdict(Grid *grid, Rect *rest, const Diff *diff, int most) {
    const Differences *all = &diff->differences;
    Ink verdict = all->changed                                            ? INK_BAD
                  : all->first.pair == NOT_FOUND && all->outputs_compared ? INK_GOOD
                                                                          : INK_WARNING;
    size_t findings = diff->findings.count, total = findings + diff->notes.count, k = 0;
    for (int rows = 0; k < total; k++) {
        const char *text = k < findings ? diff->findings.items[k].text : diff->notes.items[k - findings];
        Strings lines = wrap_text(text, rest->width - (k ? 4 : 2));
        int needed = (int)lines.count;
        strings_free(&lines);
        if (k && (rows += needed) + (k + 1 < total) > most)
            break;
        Rect block = inset(cut_top(rest, needed), 1, 0);
        Style style = !k ? with(ink(grid, verdict), BOLD) : ink(grid, k < findings ? INK_TEXT : INK_DIM);
        grid_target(grid, block, (Target){"differences", -1, -1});
        if (k)
            grid_paragraph(grid, cut_left(&block, 2), ink(grid, INK_DIM), "•");
        grid_paragraph(grid, block, style, text);
    }
    if (k == total)
        return;
    size_t more = findings - MIN(k, findings), notes = total - k - more;
    Pen pen = pen_at(grid, inset(cut_top(rest, 1), 1, 0), 0);
    pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), "F ");
    pen_write(&pen, ink(grid, INK_DIM), "%s%s%s", more ? counted(more, "more finding").text : "",
              more && notes ? ", and " : "",
              notes ? phrase("%s on what was assumed", counted(notes, "note").text).text : "");
}

static void draw_made_up_result(Grid *grid, Rect *area) {
    enum { STEPS = 20, PARTS_AT = 6 };
    static const char *const layers[] = {"embedding", "lstm_1", "lstm_2"};
    Rect rows = draw_example_frame(grid, area, COUNT_OF(layers) + 1,
                                   "3 of 200 answers differ. The two first part in lstm_1, at step 6.");
    if (is_empty(rows))
        return;
    Rect names = cut_left(&rows, 12), ruler = cut_bottom(&rows, 1);
    Axis axis = {0, STEPS, rows.width};
    for (int layer = 0; layer < (int)COUNT_OF(layers); layer++) {
        grid_paragraph(grid, cut_top(&names, 1), ink(grid, INK_DIM), layers[layer]);
        for (int cell = 0; cell < axis.cells; cell++) {
            float since = (float)axis_items(axis, cell).begin + 1 - PARTS_AT,
                  gap = since > 0 ? (float)layer * (since + 4) : 0;
            draw_halves(grid, rows.x + cell, rows.y + layer, (Shade){RAMP_HEAT, 2 * STEPS}, gap, gap);
        }
    }
    grid_paragraph(grid, names, ink(grid, INK_DIM), "step");
    draw_ruler(grid, ruler, axis, PARTS_AT, (Range){0});
}

static void draw_diff(Explorer *explorer, Grid *grid, Rect area) {
    Workspace *workspace = &explorer->workspace;
    const DiffState *state = diff_at_cursor(workspace);
    if (!state->diff) {
        static const KeyHint hints[] = {{"O", "name the other model's file"}, {0}};
        const Progress *progress = view_work_progress(workspace, "diff");
        // Under a progress bar, it would pass for the result so far.
        if (!progress)
            draw_made_up_result(grid, &area);
        draw_awaited(grid, area, "diff",
                     "Does an export, a port or a quantised copy give other answers? What did fine-tuning change? Set "
                     "the other model beside this one, to see where they part and why.",
                     hints, progress, NULL);
        return;
    }
    draw_verdict(grid, &area, state->diff, MAX(area.height / 4, 3));
    if (!state->trace) {
        grid_paragraph(grid, inset(area, 2, 1), ink(grid, INK_DIM),
                       "The other model cannot take an input of this length.");
        return;
    }
    Range steps = workspace_visible_steps(workspace);
    int gutter = LEAST_GUTTER;
    for (size_t k = 0; k < state->diff->matching.count; k++) // a signal's letter may follow the name
        gutter = MAX(gutter, MIN((int)string_width(state->diff->matching.pairs[k].name[0]) + 3, area.width / 4));
    Sides sides = {grid,
                   workspace,
                   state->diff,
                   &state->here,
                   {workspace_unpoked(workspace), state->trace},
                   workspace->state.cursor,
                   workspace_steps(workspace),
                   gutter,
                   {steps.begin, steps.end - steps.begin, MAX(area.width - 4 - gutter, 1)}};
    draw_gaps(&sides, &area, MAX(area.height - 2 * LEAST_CHART - (area.height > 20 ? 4 : 1), 3));
    DrawContext context = draw_context(explorer, grid);
    if (writes_sequence(&context))
        draw_whole_answers(&sides, context, cut_top(&area, LEAST_CHART));
    else
        draw_readouts(&sides, cut_top(&area, area.height / 2));
    draw_unit(&sides, area);
}

static const Binding diff_keys[] = {
    {"Right l WheelDown", "step", "step", "←→"},
    {"Down j", "unit +1", "unit", "↑↓"},
    {"Up k", "unit -1"},
    {"n", "disagreement +1", "changed input", "n N"},
    {"N", "disagreement -1"},
    {"Enter", "parting", "where they part", "enter"},
    {"F", "differences", "findings"},
    {"Tab", "layer", "layer", "tab"},
    {0},
};

static const Binding *keys_now(const Explorer *explorer) {
    static const Binding before[] = {{"O", "prompt diff", "other model"}, {"Escape", "cancel", "back", "esc"}, {0}};
    return ((const DiffState *)feature_state(&explorer->workspace, &diff_feature))->diff ? diff_keys : before;
}

const View diff_view = {
    "diff",
    "Diff",
    0,
    "Two models on the input under the cursor, without pokes. The sentences are about all of the data. Each row of the "
    "picture is a matched layer, or a signal of the layer under the cursor: its largest difference over the units, as "
    "a share of its largest value at that step. Below are the read-outs of both models, and the chosen unit in both.",
    draw_diff,
    diff_keys,
    .own_hints = true,
    .keys_now = keys_now,
};
