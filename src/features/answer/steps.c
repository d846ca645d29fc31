#include "features/answer/steps.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <string.h>

enum { LONGEST_NAME = 24, WIDEST_LETTER = 5, ENOUGH_OF_A_NAME = 7, MOST_STAGGERED = 3, MOST_UPRIGHT = 6 };

static Phrase token_name(const char *token, size_t id) {
    return token && *token ? shown(token_label(token).text) : phrase("%zu", id);
}

static size_t id_at(const Activations *given, size_t step) {
    const float *row = activations_row(given, step, 0);
    return given->shape.width == 1 ? (size_t)*row : index_of_largest(row, given->shape.width);
}

static void name_main_steps(SampleRef input, const Run *run, StepNames *steps) {
    Tokens tokens = corpus_tokens(input.source, input.position);
    for (size_t step = 0; step < steps->count; step++) {
        size_t id = id_at(&run->activations[0], step);
        steps->names[step] = dataset_step_is_real(input.source, input.position, step)
                                 ? token_name(corpus_token_name(input.source, id), id)
                                 : phrase("_");
    }
    for (size_t k = 0; k < tokens.count; k++)
        if (tokens.items[k].step < steps->count)
            steps->names[tokens.items[k].step] = token_name(tokens.items[k].text, 0);
    tokens_free(&tokens);
}

// A decoder reads what it answers, so its tokens are named as the classes are.
static bool name_side_steps(const Session *session, const Run *run, size_t axis, StepNames *steps) {
    const Model *model = run->model;
    const Task *task = &session->task;
    size_t input = 0;
    while (input < model->input_count && model->inputs[input].value != axis)
        input++;
    bool decodes = task->kind == TASK_CLASSIFY && axis == value_axis(model, model->layer_count);
    if (input == model->input_count || run->activations[axis].shape.steps != steps->count ||
        !(model_input_embedding(model, input) || (decodes && run->activations[axis].shape.width == task->classes)))
        return false;
    for (size_t step = 0; step < steps->count; step++) {
        size_t id = id_at(&run->activations[axis], step);
        steps->names[step] = token_name(decodes && id < task->classes ? task->class_names.items[id] : NULL, id);
    }
    return true;
}

Range steps_between_padding(SampleRef input, const Run *run, size_t axis, size_t count) {
    Range real = {0, count};
    while (real.end > 1 && !attention_step_is_real(run, input, axis, real.end - 1, count))
        real.end--;
    while (real.begin + 1 < real.end && !attention_step_is_real(run, input, axis, real.begin, count))
        real.begin++;
    return real;
}

static StepNames blank_names(SampleRef input, const Run *run, size_t axis, size_t count) {
    return (StepNames){NEW(Phrase, count), count, steps_between_padding(input, run, axis, count)};
}

static StepNames measured(StepNames steps) {
    for (size_t step = steps.real.begin; step < steps.real.end; step++)
        steps.widest = CLAMP((int)string_width(steps.names[step].text), steps.widest, LONGEST_NAME);
    return steps;
}

StepNames step_names(const Session *session, SampleRef input, const Run *run, size_t axis, size_t count) {
    StepNames steps = blank_names(input, run, axis, count);
    steps.are_tokens = axis == 0 ? input.source->kind >= DATA_IDS && count == input.source->steps
                                 : name_side_steps(session, run, axis, &steps);
    if (steps.are_tokens && axis == 0)
        name_main_steps(input, run, &steps);
    return measured(steps);
}

StepNames answer_names(const Session *session, SampleRef input, const Run *run) {
    const Activations *output = run_output_activations(run);
    StepNames steps = blank_names(input, run, value_axis(run->model, run->model->layer_count), output->shape.steps);
    steps.are_tokens = true;
    for (size_t step = 0; step < steps.count; step++)
        steps.names[step] = shown(session_answer(session, activations_row(output, step, 0)).text);
    return measured(steps);
}

Phrase step_called(const StepNames *steps, size_t step) {
    if (string_equal(steps->names[step].text, token_label(" ").text))
        return phrase("the space at step %zu", step);
    return steps->are_tokens && strlen(steps->names[step].text) < 40
               ? phrase("‘%s’ (step %zu)", steps->names[step].text, step)
               : phrase("step %zu", step);
}

Shade shade_to_fit(RampKind ramp, const float *values, size_t count) {
    Bounds bounds = line_bounds((Line){values, 1}, (Range){0, count}, (Bounds){0, 0});
    return (Shade){ramp, round_scale(MAX(-bounds.low, bounds.high))};
}

// Characters are wider where they fit on a line, so that their tint shows. The caller frees the places.
static Rect *flow(const StepNames *steps, Range shown, int width) {
    Rect *places = NEW(Rect, steps->count), next = {.height = 1};
    bool letters = steps->widest == 1;
    int cell = letters ? CLAMP(width / (int)MAX(shown.end - shown.begin, 1), 1, WIDEST_LETTER) : 1;
    for (size_t step = shown.begin; step < shown.end; step++) {
        next.width = MIN(MAX((int)string_width(steps->names[step].text), cell), MAX(width, 1));
        if (next.x + next.width > width)
            next = (Rect){0, next.y + 1, next.width, 1};
        places[step] = next;
        next.x += next.width + !letters;
    }
    return places;
}

int flowed_rows(const StepNames *steps, Range shown, int width) {
    Rect *places = flow(steps, shown, width);
    int rows = places[shown.end - 1].y + 1;
    free(places);
    return rows;
}

static void draw_token(Grid *grid, Rect place, int below, const StepValues *values, size_t step) {
    Style style = ink(grid, INK_TEXT);
    float value = values->values && !isnan(values->values[step]) ? values->values[step] : 0;
    if (values->values && !grid->shaded) {
        style.back = shade_colour(grid, values->shade, value);
        style.fore = theme_text_on(grid->theme, style.back);
    }
    if (step == values->chosen)
        style = values->values ? with(style, BOLD | UNDERLINE) : with(ink(grid, INK_ACCENT), BOLD | REVERSE);
    grid_fill(grid, place, ' ', style);
    Pen pen = pen_at(grid, place, 0);
    pen.x += values->steps->widest == 1 ? (place.width - 1) / 2 : 0;
    pen_write(&pen, style, "%s", values->steps->names[step].text);
    Rect under = {place.x, place.y + 1, place.width, below};
    if (values->values)
        draw_bar(grid, under, values->shade, value);
    if (values->values && step == values->chosen)
        grid_tint(grid, under, grid->theme->inks[INK_BAND]);
    grid_target(grid, (Rect){place.x, place.y, place.width, 1 + below}, (Target){values->command, (long)step, -1});
}

static void draw_flow(Grid *grid, Rect area, const StepValues *values) {
    Rect *places = flow(values->steps, values->shown, area.width);
    int lines = places[values->shown.end - 1].y + 1,
        pitch = values->values ? MIN(MAX(area.height / lines, grid->shaded ? 2 : 1), area.height) : 1,
        rows = area.height / pitch;
    int focus =
            values->chosen >= values->shown.begin && values->chosen < values->shown.end ? places[values->chosen].y : 0,
        top = CLAMP(focus - rows / 2, 0, lines - rows);
    for (size_t step = values->shown.begin; step < values->shown.end; step++)
        if (places[step].y >= top && places[step].y < top + rows)
            draw_token(grid,
                       (Rect){area.x + places[step].x, area.y + (places[step].y - top) * pitch, places[step].width, 1},
                       pitch - 1, values, step);
    free(places);
}

void draw_step_values(Grid *grid, Rect area, const StepValues *values) {
    if (is_empty(area))
        return;
    if (values->steps->are_tokens) {
        draw_flow(grid, area, values);
        return;
    }
    Axis axis = {values->shown.begin, values->shown.end - values->shown.begin, area.width};
    if (area.height > 2 || !values->values)
        draw_ruler(grid, cut_bottom(&area, 1), axis, values->chosen, (Range){0});
    for (int cell = 0; values->values && cell < axis.cells; cell++) {
        Range items = axis_items(axis, cell);
        Rect column = {area.x + cell, area.y, 1, area.height};
        float value = 0;
        for (size_t step = items.begin; step < items.end; step++)
            value = isnan(values->values[step]) ? value : stronger(value, values->values[step]);
        draw_bar(grid, column, values->shade, value);
        if (values->chosen >= items.begin && values->chosen < items.end)
            grid_tint(grid, column, grid->theme->inks[INK_BAND]);
        grid_target(grid, column, (Target){values->command, (long)items.begin, -1});
    }
}

// The rows that names take by turns, each running on until its row is needed again; 0 if that would be too many.
static int staggered_rows(const StepNames *steps, Axis axis) {
    size_t cell = MAX((size_t)axis.cells / MAX(axis.count, 1), 1),
           rows = steps->widest == 1 ? 1 : divide_up((size_t)MIN(steps->widest, ENOUGH_OF_A_NAME) + 1, cell);
    return rows <= MOST_STAGGERED ? (int)rows : 0;
}

int column_name_rows(const StepNames *steps, Axis axis, int most) {
    if (!steps->are_tokens || axis.count > (size_t)MAX(axis.cells, 0))
        return 1;
    return CLAMP(staggered_rows(steps, axis) ? staggered_rows(steps, axis) : MIN(steps->widest, MOST_UPRIGHT), 1, most);
}

void draw_column_names(Grid *grid, Rect area, Axis axis, const StepNames *steps, size_t chosen) {
    if (is_empty(area))
        return;
    if (!steps->are_tokens || axis.count > (size_t)axis.cells) {
        draw_ruler(grid, area, axis, chosen, (Range){0});
        return;
    }
    size_t rows = (size_t)area.height;
    for (size_t step = axis.first; axis_has(axis, step); step++) {
        Rect span = axis_span(axis, step);
        bool level = staggered_rows(steps, axis);
        // Upright words take two inks by turns, so that the eye reads down and not across.
        Style style = step == chosen ? with(ink(grid, INK_ACCENT), BOLD | REVERSE)
                                     : ink(grid, level || step % 2 ? INK_TEXT : INK_TITLE);
        int room = !level || steps->widest == 1  ? span.width
                   : axis_has(axis, step + rows) ? axis_span(axis, step + rows).x - span.x - 1
                                                 : area.width - span.x;
        Strings pieces = wrap_text(steps->names[step].text, level ? MAX(room, 1) : 1);
        size_t count = MIN(pieces.count, level ? 1 : rows), first = level ? (step - axis.first) % rows : rows - count;
        int x = area.x + span.x + (steps->widest == 1 ? (span.width - 1) / 2 : 0);
        for (size_t k = 0; k < count; k++) {
            Pen pen = pen_at(grid, (Rect){x, area.y, room, area.height}, (int)(first + k));
            pen_write(&pen, style, "%s", pieces.items[k]);
        }
        strings_free(&pieces);
    }
}
