// Steps that are not the main input's: those of another input, such as a decoder's, or of a repeated vector.
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "ui/input/surprise.h"

static const Activations *activations_of(const DrawContext *context, size_t value) {
    return &context->trace->run->activations[value];
}

static const Layer *embedding_of(const Model *model, size_t value) {
    for (size_t input = 0; input < model->input_count; input++)
        if (model->inputs[input].value == value)
            return model_input_embedding(model, input);
    return NULL;
}

// Whether it is an input that is made of the model's own answers, as a decoder's is.
static bool holds_answers(const DrawContext *context, size_t value) {
    const Model *model = context->trace->model;
    return context->session->task.kind == TASK_CLASSIFY && model->layers[value - 1].kind == LAYER_INPUT &&
           value_axis(model, model->layer_count) == value;
}

// The id at a step of an input of ids, or of one-hot answers; else NOT_FOUND.
static size_t id_at(const DrawContext *context, size_t value, size_t step) {
    const Activations *rows = activations_of(context, value);
    const float *row = activations_row(rows, step, 0);
    if (embedding_of(context->trace->model, value))
        return (size_t)*row;
    bool one_hot = holds_answers(context, value) && rows->shape.width == context->session->task.classes &&
                   are_one_hot(row, rows->shape.width, rows->shape.width);
    return one_hot ? index_of_largest(row, rows->shape.width) : NOT_FOUND;
}

bool context_axis_has_tokens(const DrawContext *context, size_t axis) {
    return axis ? id_at(context, axis, 0) != NOT_FOUND : context_has_tokens(context);
}

static Phrase context_axis_token(const DrawContext *context, size_t axis, size_t step) {
    if (!axis)
        return context_token(context, step);
    const Model *model = context->trace->model;
    const Task *task = &context->session->task;
    const Layer *embedding = embedding_of(model, axis);
    size_t id = id_at(context, axis, step);
    if (id == NOT_FOUND)
        return phrase("_");
    if (holds_answers(context, axis) && id < task->classes &&
        (!embedding || embedding->directions[0].weights[WEIGHT_KERNEL].rows == task->classes))
        return shown(task->class_names.items[id]);
    // The main input's embedding is layer 0.
    const char *name = embedding && embedding->shares == 1 ? corpus_token_name(context->source, id) : NULL;
    return name ? shown(token_label(name).text) : phrase("%zu", id);
}

Phrase context_step_token(const DrawContext *context, size_t step) {
    size_t axis = context_axis(context);
    size_t steps = activations_of(context, axis)->shape.steps;
    return context_axis_token(context, axis,
                              step_scaled(step, trace_rnn_steps(context->trace, context->cursor.rnn), steps));
}

// The other input itself, or else what the layer is given.
static size_t shown_value(const DrawContext *context) {
    const Model *model = context->trace->model;
    size_t axis = context_axis(context);
    return model->layers[axis - 1].kind == LAYER_INPUT ? axis : rnn_source(model, context->cursor.rnn);
}

size_t other_steps_width(const DrawContext *context) {
    return activations_of(context, shown_value(context))->shape.width;
}

void draw_other_steps_as_heat(const DrawContext *context, Rect area, Axis axis) {
    area.width = axis.cells;
    if (is_empty(area))
        return;
    const Activations *rows = activations_of(context, shown_value(context));
    size_t steps = trace_rnn_steps(context->trace, context->cursor.rnn);
    Axis down = {0, rows->shape.width, 2 * area.height};
    float *values = NEW(float, (size_t)(down.cells * area.width)), largest = 0;
    for (int column = 0; column < area.width; column++) {
        const float *row =
            activations_row(rows, step_scaled(axis_items(axis, column).begin, steps, rows->shape.steps), 0);
        for (int half = 0; half < down.cells; half++) {
            Range features = axis_items(down, down.cells - 1 - half);
            float *value = &values[half * area.width + column];
            for (size_t feature = features.begin; feature < features.end; feature++)
                *value = stronger(*value, row[feature]);
            largest = fmaxf(largest, fabsf(*value));
        }
    }
    draw_heat(context->grid, area, (Shade){RAMP_SIGNED, round_scale(largest)}, values);
    free(values);
}

// What the model answers at a step of the layer, or nothing if its answers are about other steps.
static Phrase answer_at(const DrawContext *context, size_t step) {
    if (!holds_answers(context, context_axis(context)))
        return (Phrase){{0}};
    return shown(session_answer(context->session, trace_readout(context->trace, context->cursor.rnn, step)).text);
}

static int column_width(const DrawContext *context, size_t step, bool answered) {
    size_t width = string_width(context_step_token(context, step).text);
    return 1 + (int)MAX(width, answered ? string_width(answer_at(context, step).text) : 0);
}

// Each token over the answer to it, from as early as leaves the cursor in sight.
static void draw_token_row(const DrawContext *context, Rect area, bool has_cursor) {
    Grid *grid = context->grid;
    bool answered = area.height > 1 && *answer_at(context, 0).text;
    if (answered && area.width > 30)
        grid_paragraph(grid, cut_left(&area, 6), ink(grid, INK_DIM), "reads says");
    size_t first = has_cursor ? context->cursor.step : context->steps.begin;
    for (int used = column_width(context, first, answered); first > context->steps.begin; first--)
        if ((used += column_width(context, first - 1, answered)) > area.width * 5 / 6)
            break;
    for (size_t step = first; step < context->steps.end && area.width > 0; step++) {
        Rect column = cut_left(&area, column_width(context, step, answered));
        Pen token = pen_at(grid, column, 0), answer = pen_at(grid, column, answered ? 1 : -1);
        bool masked = trace_masked(context->trace, context->cursor.rnn, step);
        size_t truth = answered ? context_truth_at(context, step) : NOT_FOUND;
        bool wrong =
            truth != NOT_FOUND &&
            truth != task_class(&context->session->task, trace_readout(context->trace, context->cursor.rnn, step));
        pen_write(&token,
                  has_cursor && step == context->cursor.step ? with(ink(grid, INK_ACCENT), BOLD | REVERSE)
                                                             : ink(grid, masked ? INK_DIM : INK_TEXT),
                  "%s", context_step_token(context, step).text);
        pen_write(&answer, wrong ? with(ink(grid, INK_BAD), BOLD | UNDERLINE) : ink(grid, masked ? INK_DIM : INK_TITLE),
                  "%s", answer_at(context, step).text);
        grid_target(grid, column, (Target){"goto", (long)step, -1});
    }
}

void draw_other_steps_panel(const DrawContext *context, Rect area, size_t rnn) {
    bool has_cursor = rnn == context->cursor.rnn;
    DrawContext own = context_at_layer(context, rnn);
    const Model *model = context->trace->model;
    Rect inside = draw_panel(context->grid, area, value_name(model, shown_value(&own)));
    if (is_empty(inside))
        return;
    Axis axis = {own.steps.begin, own.steps.end - own.steps.begin, inside.width};
    Pen bottom = panel_bottom(context->grid, area);
    if (context_axis_has_tokens(&own, context_axis(&own))) {
        draw_token_row(&own, inside, has_cursor);
    } else {
        draw_other_steps_as_heat(&own, inside, axis);
        mark_steps(context->grid, inside, axis, NOT_FOUND);
        Rect at = axis_span(axis, own.cursor.step);
        if (has_cursor)
            grid_put(context->grid, inside.x + at.x + (at.width - 1) / 2, bottom.y, L'▲',
                     with(ink(context->grid, INK_ACCENT), BOLD));
    }
    if (has_cursor)
        return;
    pen_write_right(&bottom, ink(context->grid, INK_DIM), " read by %s ", model->rnns[rnn].name);
    grid_target(context->grid, area, (Target){0});
}
