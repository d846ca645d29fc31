#include "rnnscope/base/memory.h"
#include "ui/input/panels.h"

DrawContext draw_context(Explorer *explorer, Grid *grid) {
    const Workspace *workspace = &explorer->workspace;
    const State *state = &workspace->state;
    return (DrawContext){explorer,
                         grid,
                         workspace->session,
                         workspace_layer(workspace),
                         workspace->trace,
                         state->poke_count ? workspace->unpoked : NULL,
                         state->source,
                         state->position,
                         state->cursor,
                         workspace->tokens,
                         false,
                         .steps = workspace_visible_steps(workspace),
                         .marked = workspace_span(workspace)};
}

static size_t layer_steps(const DrawContext *context) {
    return trace_rnn_steps(context->trace, context->cursor.rnn);
}

DrawContext context_at_layer(const DrawContext *context, size_t rnn) {
    DrawContext there = *context;
    if (rnn == context->cursor.rnn)
        return there;
    there.layer = rnn_layer(context->trace->model, rnn);
    there.steps = trace_rnn_real(context->trace, rnn);
    there.cursor = (Place){rnn, there.steps.end - 1};
    there.marked = (Range){0};
    return there;
}

size_t context_input_step(const DrawContext *context, size_t step) {
    if (context_axis(context))
        return context->trace->real.end - 1;
    return step_scaled(step, layer_steps(context), context->trace->steps);
}

size_t context_layer_step(const DrawContext *context, size_t input_step) {
    return input_step * layer_steps(context) / context->trace->steps;
}

Range context_input_steps(const DrawContext *context, Range steps) {
    if (context_axis(context))
        return steps.begin < steps.end ? context->trace->real : steps;
    return (Range){steps.begin * context->trace->steps / layer_steps(context),
                   divide_up(steps.end * context->trace->steps, layer_steps(context))};
}

size_t context_zoomed(const DrawContext *context, size_t total, size_t least) {
    return MAX(total >> (size_t)setting_number(&context->explorer->workspace.state.settings, "map.zoom"),
               MIN(total, least));
}

Range context_window(const DrawContext *context, Range *window, size_t least) {
    size_t count = context_zoomed(context, context->steps.end - context->steps.begin, least),
           step = context->cursor.step;
    // Where steps share a cell, a shift by one would regroup them all at every key, so the window jumps.
    if (count != window->end - window->begin || (count > 2 * least && (step < window->begin || step >= window->end)))
        window->begin = step - MIN(step, count / 2);
    return *window = scroll_to(&window->begin, count, context->steps, step);
}

Shade context_shade(const DrawContext *context, Quantity quantity) {
    // The unpoked scale, so that a poke changes only what it changes.
    Trace *trace = context->unpoked ? context->explorer->workspace.unpoked : context->trace;
    return (Shade){quantity_is_gate(quantity) ? RAMP_GATE : RAMP_SIGNED,
                   trace_scale(trace, context->cursor.rnn, quantity)};
}

float *context_history(const DrawContext *context, Quantity quantity, size_t unit) {
    float *values = NEW(float, layer_steps(context));
    for (size_t step = 0; step < layer_steps(context); step++)
        values[step] = trace_value(context->trace, quantity, (Place){context->cursor.rnn, step, unit});
    return values;
}

bool context_has_tokens(const DrawContext *context) {
    return model_vocabulary(context->trace->model) > 0 || context->source->kind >= DATA_IDS;
}

Phrase token_in_text(const char *token) {
    return string_equal(token, " ") ? phrase(" ") : shown(token_label(token).text);
}

Phrase context_token(const DrawContext *context, size_t input_step) {
    // Tokens keep their order, so this one is no earlier than its distance from the first real step.
    for (size_t k = input_step - MIN(input_step, context->trace->real.begin); k < context->tokens.count; k++)
        if (context->tokens.items[k].step == input_step)
            return shown(token_label(context->tokens.items[k].text).text);
    if (corpus_text(context->source, context->position) || input_step < context->trace->real.begin ||
        input_step >= context->trace->real.end)
        return phrase("_"); // padding
    float id = context->trace->x[input_step * context->trace->features];
    const char *name = corpus_token_name(context->source, (size_t)id);
    return name ? shown(token_label(name).text) : phrase("%.0f", id);
}

size_t context_labelled_row(const DrawContext *context) {
    const Task *task = &context->session->task;
    if (!dataset_has_label(context->source, context->position))
        return NOT_FOUND;
    size_t row = task_labels_every_row(task, context->source)
                     ? step_scaled(context->cursor.step, layer_steps(context), task->rows)
                     : task_answer_row(task, context->source, context->position);
    return task_row_counts(task, context->source, context->position, row) ? row : NOT_FOUND;
}

Style class_style(const DrawContext *context, size_t class) {
    return coloured(context->grid, context->grid->theme->series[class % SERIES_COLOURS]);
}
