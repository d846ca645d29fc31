// What is worth knowing about this step, most urgent first.
#include "features/coverage/state.h"
#include "features/step/panels.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

typedef struct {
    const DrawContext *context;
    Rect area;
} Notes;

static void note(Notes *notes, Ink colour, const char *format, ...) PRINTF_LIKE(3, 4);
static void note(Notes *notes, Ink colour, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    Strings lines = wrap_text(text_string(&text), notes->area.width);
    // Only trouble is worth showing in part.
    if ((int)lines.count <= notes->area.height || colour == INK_BAD)
        cut_top(&notes->area, grid_paragraph(notes->context->grid, notes->area, ink(notes->context->grid, colour),
                                             text_string(&text)));
    strings_free(&lines);
    text_free(&text);
}

// The largest move of a probability, or of a value in the data's units.
static float readout_move(const Task *task, const float *from, const float *to) {
    size_t count = task->kind == TASK_CLASSIFY ? task->classes : task->width;
    float *values = NEW(float, 2 * count), move = 0;
    if (task->kind == TASK_CLASSIFY) {
        task_probabilities(task, from, values);
        task_probabilities(task, to, values + count);
    }
    for (size_t k = 0; k < count; k++)
        move = stronger(move, task->kind == TASK_CLASSIFY ? values[count + k] - values[k]
                                                          : task_value(task, to, k) - task_value(task, from, k));
    free(values);
    return fabsf(move);
}

static void note_padding(Notes *notes) {
    const DrawContext *context = notes->context;
    size_t rnn = context->cursor.rnn, steps = trace_rnn_steps(context->trace, rnn);
    Range real = trace_rnn_real(context->trace, rnn);
    if (rnn_axis(context->trace->model, model_answering_rnn(context->trace->model)) != context_axis(context))
        return; // the read-out does not go by these steps
    const Range moves[] = {{0, real.begin - 1}, {real.end - 1, steps - 1}};
    const size_t counts[] = {real.begin, steps - real.end};
    for (size_t side = 0; side < 2; side++) {
        if (!counts[side])
            continue;
        float move = readout_move(&context->session->task, trace_readout(context->trace, rnn, moves[side].begin),
                                  trace_readout(context->trace, rnn, moves[side].end));
        note(notes, INK_DIM, "%s of padding %s %s", counted(counts[side], "step").text, side ? "after" : "before",
             move == 0 ? "left the read-out as it was" : phrase("moved the read-out by %.2g", move).text);
    }
}

static void note_carried(Notes *notes) {
    const DrawContext *context = notes->context;
    const State *state = &context->explorer->workspace.state;
    const Model *model = context->trace->model;
    if (!context->trace->state || !dataset_carries_state(state->source))
        return;
    size_t before = dataset_input_before(state->source, state->source->first + state->position, model->batch);
    if (!rnn_carries(model, context->cursor.rnn))
        note(notes, INK_DIM, "not stateful: began at 0");
    else if (!dataset_is_stream(state->source))
        note(notes, INK_DIM, "began in its seed's state");
    else if (before == NOT_FOUND)
        note(notes, INK_DIM, "began with empty memory");
    else
        note(notes, INK_ACCENT, "state from input %zu", before);
}

static void note_pokes(Notes *notes) {
    const DrawContext *context = notes->context;
    if (!context->unpoked)
        return;
    const Intervention *last = &context->trace->pokes[context->trace->poke_count - 1];
    note(notes, INK_WARNING, "* %s = %.3g%s%s", poke_target(last).text, last->value,
         last->change == CHANGE_ATTENTION ? "" : phrase(" at step %zu", last->step).text,
         context->trace->poke_count > 1 ? phrase(", +%zu more", context->trace->poke_count - 1).text : "");
    const Trace *trace = context->trace;
    const Task *task = &context->session->task;
    size_t rnn = model_answering_rnn(trace->model);
    float move = readout_move(task, trace_answer(context->unpoked), trace_answer(trace));
    // Every row of a decoder's output is part of its answer.
    for (size_t step = 0; rnn_is_decoder(trace->model, rnn) && step < trace_rnn_steps(trace, rnn); step++)
        move = stronger(
            move, readout_move(task, trace_readout(context->unpoked, rnn, step), trace_readout(trace, rnn, step)));
    note(notes, INK_WARNING, "the answer moved by %.3g", move);
}

static void note_breakpoints(Notes *notes) {
    const Workspace *workspace = &notes->context->explorer->workspace;
    for (size_t k = 0; k < workspace->state.breakpoint_count; k++) {
        bool holds = workspace_breakpoint_holds(workspace, &workspace->state.breakpoints[k]);
        note(notes, holds ? INK_WARNING : INK_DIM, "%s %s", holds ? "●" : "○",
             workspace->state.breakpoints[k].condition);
    }
}

// A port's row at this step if it runs along the layer's steps, else its last, as far as the line goes.
static void note_port(Notes *notes, const Port *port, const char *way) {
    const DrawContext *context = notes->context;
    const Activations *rows = &context->trace->run->activations[port->value];
    size_t steps = rows->shape.steps;
    bool along = value_axis(context->trace->model, port->value) == context_axis(context);
    size_t step = along ? step_scaled(context->cursor.step, trace_rnn_steps(context->trace, context->cursor.rnn), steps)
                        : steps - 1;
    const float *row = activations_row(rows, step, 0);
    Pen pen = pen_at(context->grid, cut_top(&notes->area, 1), 0);
    pen_write(&pen, ink(context->grid, INK_DIM), "%s ", way);
    pen_write(&pen, ink(context->grid, INK_TITLE), "%s%s", port->name,
              along || steps == 1 ? "" : phrase("[%zu]", step).text);
    for (size_t k = 0; k < rows->shape.width && pen_room(&pen) > 0; k++) {
        Phrase number = row[k] == floorf(row[k]) ? phrase(" %g", row[k]) : phrase(" %s", short_number(row[k]).text);
        bool fits = (int)string_width(number.text) + (k + 1 < rows->shape.width) <= pen_room(&pen);
        pen_write(&pen, ink(context->grid, INK_TEXT), "%s", fits ? number.text : "…");
        if (!fits)
            break;
    }
}

static bool has_own_panel(const Model *model, size_t value) {
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        if (rnn_axis(model, rnn) == value)
            return true;
    return value == 0;
}

// The model's other inputs and outputs.
static void note_ports(Notes *notes) {
    const Model *model = notes->context->trace->model;
    for (const Port *port = model->inputs; port < model->inputs + model->input_count; port++)
        if (!has_own_panel(model, port->value))
            note_port(notes, port, "in ");
    for (const Port *port = model->outputs; port < model->outputs + model->output_count; port++)
        if (port->value != model->layer_count)
            note_port(notes, port, "out");
}

// With more decimals where the usual ones would make it look equal to the other.
static Phrase told_apart(double value, double other, int most_decimals) {
    Phrase own = short_number(value), others = short_number(other);
    for (int decimals = 3; decimals <= most_decimals && value > 0 && value < 9 && string_equal(own.text, others.text);
         decimals++) {
        own = phrase("%.*f", decimals, value);
        others = phrase("%.*f", decimals, other);
    }
    return own;
}

// "jump (cell) 7.20 > 6.00 met", on one row.
static void note_measure(Notes *notes, MetricId id, Summary summary) {
    const DrawContext *context = notes->context;
    const Workspace *workspace = &context->explorer->workspace;
    const CoverageState *coverage = coverage_of(workspace);
    const Criteria *criteria = &coverage->criteria;
    size_t condition = context->cursor.step - metric_steps(criteria, id).begin;
    double measure = condition < criteria->totals[id] ? metrics[id].measure(criteria, id, summary, condition) : NAN;
    if (isnan(measure) || notes->area.height < 1)
        return;
    Rect row = cut_top(&notes->area, 1);
    Pen pen = pen_at(context->grid, row, 0);
    grid_target(context->grid, row, (Target){"metric", id, -1});
    static const char *const words[METRICS] = {
        [METRIC_CELL] = "jump", [METRIC_GATE] = "kept", [METRIC_STEPWISE] = "swing", [METRIC_BOUNDARY] = "size"};
    Phrase name = phrase("%s (%s)", words[id], metrics[id].name);
    int decimals = row.width >= 34 ? 4 : row.width >= 24 ? 3 : 2;
    Phrase value = told_apart(measure, criteria->thresholds[id], decimals),
           threshold = told_apart(criteria->thresholds[id], measure, decimals);
    int numbers = (int)(string_width(value.text) + string_width(threshold.text)) + 2,
        label = row.width >= 28 ? 16 : (int)string_width(name.text);
    if (label + numbers > row.width)
        name = phrase(row.width >= 24 ? "%s" : "%.4s", metrics[id].name);
    pen_write(&pen, ink(context->grid, INK_DIM), "%-*s ", label + numbers > row.width ? 0 : label, name.text);
    const char *gap = row.width >= 30 && pen_room(&pen) >= numbers + 1 ? " " : "";
    pen_write(&pen, ink(context->grid, INK_TEXT), "%s", value.text);
    if (criteria->verdicts[id] != VERDICT_GIVEN) {
        pen_write_right(&pen, ink(context->grid, INK_DIM), coverage->ready ? " no threshold" : " 3 judges it");
        return;
    }
    double margin = metrics[id].margin(criteria, id, summary, condition);
    bool alone = margin > 0 && coverage->ready && coverage->tallies[id].hits[condition] <= coverage_own_hits(workspace);
    pen_write(&pen, ink(context->grid, INK_DIM), "%s%s%s%s", gap,
              margin > 0                                 ? ">"
              : string_equal(value.text, threshold.text) ? "≤"
                                                         : "<",
              gap, threshold.text);
    pen.x += pen_room(&pen) > 1;
    if (margin > 0)
        pen_write(&pen, with(ink(context->grid, INK_GOOD), BOLD), "%s",
                  pen_room(&pen) < 3 + 2 * alone ? "✓"
                  : !alone                       ? "met"
                  : pen_room(&pen) > 16          ? "met by this alone"
                                                 : "alone");
    else if (pen_room(&pen) > 13 && -margin >= 0.005)
        pen_write(&pen, ink(context->grid, INK_DIM), "missed by %s", short_number(-margin).text);
}

static void note_own_coverage(Notes *notes, Summary summary) {
    const Workspace *workspace = &notes->context->explorer->workspace;
    const CoverageState *coverage = coverage_of(workspace);
    Text own = {0};
    size_t total = 0;
    for (MetricId id = 0; id < METRICS; id++) {
        size_t gain =
            tally_gain(&coverage->tallies[id], &coverage->criteria, id, summary, coverage_own_hits(workspace));
        if (gain)
            text_add(&own, "%s%s %zu", own.length ? ", " : "", metrics[id].name, gain);
        total += gain;
    }
    if (total)
        note(notes, INK_GOOD, "only this input meets %s%s%s", counted(total, "condition").text,
             notes->area.height > 2 ? ": " : "", notes->area.height > 2 ? own.bytes : "");
    else
        note(notes, INK_DIM, "input adds no coverage");
    text_free(&own);
}

static void note_coverage(Notes *notes) {
    enum { ROWS_FOR_ALL = 4 };
    const Workspace *workspace = &notes->context->explorer->workspace;
    const CoverageState *coverage = coverage_of(workspace);
    Summary summary;
    if (notes->context->trace != workspace->trace || !coverage_current(coverage, &summary))
        return;
    // The metric last looked at comes first, since a small screen has room for only two.
    MetricId first = metrics[coverage->metric].kind == BY_STEP ? coverage->metric : METRIC_CELL,
             second = first == METRIC_CELL ? METRIC_GATE : METRIC_CELL;
    note_measure(notes, first, summary);
    note_measure(notes, second, summary);
    bool all = notes->area.height >= ROWS_FOR_ALL || !coverage->ready;
    for (MetricId id = 0; all && id < METRICS; id++)
        if (metrics[id].kind == BY_STEP && id != first && id != second)
            note_measure(notes, id, summary);
    if (coverage->ready)
        note_own_coverage(notes, summary);
}

// As many as there is room for, each a click away.
static void note_movers(Notes *notes) {
    const DrawContext *context = notes->context;
    Quantity change = {layer_memory(context->layer), true};
    size_t units = context->layer->units, *order = NEW(size_t, units);
    units_order(context->trace, context->cursor.rnn, context->cursor.step, ORDER_CHANGE, order);
    float most =
        fabsf(trace_value(context->trace, change, (Place){context->cursor.rnn, context->cursor.step, order[0]}));
    if (most < 0.005F) { // the list would be all 0.00
        note(notes, INK_DIM, most == 0 ? "no unit's memory moved" : "no unit moved by 0.005");
        free(order);
        return;
    }
    bool listed = notes->area.height > 3;
    if (listed) {
        cut_top(&notes->area, notes->area.height > 5);
        note(notes, INK_DIM, "%s moved most in", signal_info(change.signal)->name);
    }
    for (size_t k = 0; k < (listed ? units : 1) && notes->area.height > 0; k++) {
        float value = trace_value(context->trace, change, (Place){context->cursor.rnn, context->cursor.step, order[k]});
        Rect row = cut_top(&notes->area, 1);
        Pen pen = pen_at(context->grid, row, 0);
        grid_target(context->grid, row, (Target){"unit", (long)order[k], -1});
        pen_write_right(&pen, ink(context->grid, INK_TEXT), " %s", short_number(value).text);
        pen_write(&pen, ink(context->grid, order[k] == context->cursor.unit ? INK_ACCENT : INK_TEXT), "unit %zu",
                  order[k]);
        if (!listed && pen_room(&pen) >= 6)
            pen_write(&pen, ink(context->grid, INK_DIM), pen_room(&pen) >= 11 ? " moved most" : " moved");
        if (listed)
            draw_level_bar(context->grid, (Rect){row.x + 10, row.y, row.width - 16, 1}, context_shade(context, change),
                           value);
    }
    free(order);
}

void draw_notes_panel(const DrawContext *context, Rect area) {
    Notes notes = {context, draw_panel(context->grid, area, "this step")};
    if (is_empty(notes.area))
        return;
    const Trace *trace = context->trace;
    if (trace->overflows)
        note(&notes, INK_BAD, "%s", overflow_text(trace).text);
    note_pokes(&notes);
    note_breakpoints(&notes);
    note_carried(&notes);
    note_ports(&notes);
    note_coverage(&notes);
    note_padding(&notes);

    if (context->layer->units > 1)
        note_movers(&notes);
    if (!context->unpoked)
        note(&notes, INK_DIM, "= pokes a value, and b sets a breakpoint");
}
