#include "rnnscope/base/memory.h"
#include "ui/input/panels.h"

Scene scene_of(Explorer *explorer, Grid *grid) {
    const Workspace *workspace = &explorer->workspace;
    const State *state = &workspace->state;
    return (Scene){explorer,
                   grid,
                   workspace->session,
                   workspace_layer(workspace),
                   workspace->probe,
                   state->poke_count ? workspace->unpoked : NULL,
                   state->source,
                   state->position,
                   state->cursor,
                   workspace->tokens,
                   false,
                   workspace_visible_steps(workspace),
                   workspace_span(workspace)};
}

static size_t layer_steps(const Scene *scene) {
    return probe_cell_steps(scene->probe, scene->cursor.cell);
}

size_t scene_input_step(const Scene *scene, size_t step) {
    return step_scaled(step, layer_steps(scene), scene->probe->steps);
}

size_t scene_layer_step(const Scene *scene, size_t input_step) {
    return input_step * layer_steps(scene) / scene->probe->steps;
}

Range scene_input_steps(const Scene *scene, Range steps) {
    return (Range){steps.begin * scene->probe->steps / layer_steps(scene),
                   divide_up(steps.end * scene->probe->steps, layer_steps(scene))};
}

size_t scene_zoomed(const Scene *scene, size_t total, size_t least) {
    return MAX(total >> (size_t)setting_number(&scene->explorer->workspace.state.settings, "map.zoom"),
               MIN(total, least));
}

Range scene_window(const Scene *scene, Range *window, size_t least) {
    size_t count = scene_zoomed(scene, scene->steps.end - scene->steps.begin, least), step = scene->cursor.step;
    // Where steps share a cell, a shift by one would regroup them all at every key, so the window jumps.
    if (count != window->end - window->begin || (count > 2 * least && (step < window->begin || step >= window->end)))
        window->begin = step - MIN(step, count / 2);
    return *window = scroll_to(&window->begin, count, scene->steps, step);
}

Shade scene_shade(const Scene *scene, Quantity quantity) {
    // The unpoked scale, so that a poke changes only what it changes.
    Probe *probe = scene->unpoked ? scene->explorer->workspace.unpoked : scene->probe;
    return (Shade){quantity_is_gate(quantity) ? RAMP_GATE : RAMP_SIGNED,
                   probe_scale(probe, scene->cursor.cell, quantity)};
}

float *scene_history(const Scene *scene, Quantity quantity, size_t unit) {
    float *values = NEW(float, layer_steps(scene));
    for (size_t step = 0; step < layer_steps(scene); step++)
        values[step] = probe_value(scene->probe, quantity, (Place){scene->cursor.cell, step, unit});
    return values;
}

bool scene_has_tokens(const Scene *scene) {
    return model_vocabulary(scene->probe->model) > 0 || scene->source->kind >= DATA_IDS;
}

Phrase scene_token(const Scene *scene, size_t input_step) {
    // Tokens keep their order, so this one is no earlier than its distance from the first real step.
    for (size_t k = input_step - MIN(input_step, scene->probe->real.begin); k < scene->tokens.count; k++)
        if (scene->tokens.items[k].step == input_step)
            return shown(string_equal(scene->tokens.items[k].text, " ") ? "·" : scene->tokens.items[k].text);
    if (corpus_text(scene->source, scene->position))
        return phrase("_"); // padding
    float id = scene->probe->x[input_step * scene->probe->features];
    const char *name = corpus_token_name(scene->source, (size_t)id);
    return name ? shown(name) : phrase("%.0f", id);
}

size_t scene_labelled_row(const Scene *scene) {
    const Task *task = &scene->session->task;
    if (!dataset_has_label(scene->source, scene->position))
        return NOT_FOUND;
    return task_labels_every_row(task, scene->source) ? step_scaled(scene->cursor.step, layer_steps(scene), task->rows)
                                                      : task->rows - 1;
}

Style class_style(const Scene *scene, size_t class) {
    return coloured(scene->grid, scene->grid->theme->series[class % SERIES_COLOURS]);
}
