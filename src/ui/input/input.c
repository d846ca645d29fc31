// The input, in whatever way suits its kind.
#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"
#include "ui/input/surprise.h"

enum { MOST_LINES = 8, PICTURE_GUTTERS = 2, LEGEND_WIDTH = 16, VERDICT_WIDTH = 20 };

Rect input_wish(const DrawContext *context, Rect room) {
    int steps = (int)context->trace->steps, features = (int)MIN(context->trace->features, MAX_STEPS);
    if (context_has_tokens(context))
        return (Rect){.width = room.width, .height = MIN(token_rows(context, room.width), room.height)};
    if (context->source->kind != DATA_IMAGE)
        return (Rect){.width = room.width,
                      .height = MIN(features <= MOST_LINES ? 3 * features + 1 : (features + 1) / 2 + 1, room.height)};
    int zoom = MAX(MIN((room.width - PICTURE_GUTTERS) / features, 2 * room.height / steps), 1);
    return (Rect){.width = MIN(features * zoom + PICTURE_GUTTERS, room.width),
                  .height = MIN((steps * zoom + 1) / 2, room.height)};
}

int rows_left_by_text(const DrawContext *context, Rect area) {
    if (!context_has_tokens(context))
        return 0;
    int rows = token_rows(context, area.width - 4);
    return MAX(area.height - 2 - (context_has_tags(context) || context->grid->shaded ? rows : rows / 2), 0);
}

// The last answer does not stand for a window of text, or for the tags of a sentence.
static void write_step_verdict(const DrawContext *context, Pen *pen) {
    const Task *task = &context->session->task;
    const float *surprises = task->is_language ? context_surprises(context) : NULL;
    size_t judged = 0, wrong = 0;
    double bits = 0;
    for (size_t step = 0; step < trace_rnn_steps(context->trace, context->cursor.rnn); step++) {
        size_t truth = context_truth_at(context, step);
        judged += truth != NOT_FOUND;
        if (surprises)
            bits += surprises[step];
        else if (truth != NOT_FOUND)
            wrong += truth != task_class(task, trace_readout(context->trace, context->cursor.rnn, step));
    }
    if (judged && surprises)
        pen_write(pen, ink(context->grid, INK_DIM), "· perplexity %.3g ", exp2(bits / (double)judged));
    else if (judged)
        pen_write(pen, ink(context->grid, wrong ? INK_BAD : INK_GOOD), "· %zu of %s wrong ", wrong,
                  context_axis(context) ? with_commas(judged).text : counted(judged, "tag").text);
}

static void write_wrong_answer(const DrawContext *context, Pen *pen) {
    Phrase whole = phrase("✗ says %.50s ", session_answer(context->session, trace_answer(context->trace)).text);
    pen_write(pen, with(ink(context->grid, INK_BAD), BOLD), "%s",
              (int)string_width(whole.text) <= pen_room(pen) ? whole.text : "✗ ");
}

static void write_verdict(const DrawContext *context, Pen *pen) {
    const Task *task = &context->session->task;
    if (!dataset_has_label(context->source, context->position))
        return;
    DrawContext answering = context_at_layer(context, model_answering_rnn(context->trace->model));
    bool decodes = task->kind == TASK_CLASSIFY && context_axis(&answering);
    if ((task->is_language || context_has_tags(context) || decodes) && task_labels_every_row(task, context->source) &&
        task->rows > 1) {
        write_step_verdict(decodes ? &answering : context, pen);
        return;
    }
    pen_write(pen, ink(context->grid, INK_DIM), "· true ");
    pen_write(pen, ink(context->grid, INK_TEXT), "%s ",
              sample_truth(context->session, (SampleRef){context->source, context->position}).text);
    if (task->kind != TASK_CLASSIFY)
        return;
    if (task_class(task, trace_answer(context->trace)) ==
        task_true_class(task, context->source, context->position,
                        task_answer_row(task, context->source, context->position)))
        pen_write(pen, ink(context->grid, INK_GOOD), "✓ ");
    else
        write_wrong_answer(context, pen);
}

void draw_input_panel(const DrawContext *context, Rect area) {
    // The time stands on the right, where it follows the cursor.
    const char *series = series_name(context->source, series_of(context->source, context->position));
    Phrase title = series ? phrase("input %zu · %.30s", context->source->first + context->position, shown(series).text)
                          : phrase("input %s",
                                   sample_name(context->session, (SampleRef){context->source, context->position}).text);
    Rect inside = draw_panel(context->grid, area, title.text);
    if (is_empty(inside))
        return;
    Pen top = panel_top(context->grid, area, title.text), bottom = panel_bottom(context->grid, area);
    const Model *model = context->trace->model;
    if (model->input_count > 1 &&
        pen_room(&top) >= VERDICT_WIDTH + (int)string_width(model->inputs[model->main_input].name))
        pen_write(&top, ink(context->grid, INK_TITLE), "· %s ", shown(model->inputs[model->main_input].name).text);
    write_verdict(context, &top);
    const char *time =
        series_time(context->source, context->position, context_input_step(context, context->cursor.step));
    if (time)
        pen_write_right(&top, ink(context->grid, INK_ACCENT), " %s ", time);
    Tint tint = context_tint(context);
    bool is_picture = !context_has_tokens(context) && context->source->kind == DATA_IMAGE;
    if (context_has_tokens(context))
        draw_tokens(context, inside, &tint);
    else if (is_picture)
        draw_picture(context, inset(area, 1, 1), &tint);
    else
        draw_series(context, inside, &tint);
    if (tint.pending)
        pen_write_right(&top, ink(context->grid, INK_DIM), " working out saliency… ");
    if (tint.steps) {
        // The bottom edge of a series carries the cursor's mark.
        Pen *edge = is_picture || context_has_tokens(context) ? &bottom : &top;
        edge->x += edge == &top ? 2 : 0;
        bool fits = pen_room(edge) > (int)string_width(tint.label.text) + (edge == &top ? LEGEND_WIDTH : 0);
        pen_write(edge, ink(context->grid, INK_DIM), "%s%s", fits ? " " : "", fits ? tint.label.text : "");
        edge->end = fits ? edge->end : edge->x;
        draw_legend(edge, is_picture && tint.values ? tint.value_shade : tint.step_shade);
    }
    if (context_has_tokens(context))
        write_token_key(context, &bottom);
    tint_free(&tint);
}

// The steps of what is read, under those of the layer.
static Axis strip_axis(const DrawContext *context, Axis axis) {
    Range steps = context_input_steps(context, (Range){axis.first, axis.first + axis.count});
    return context_axis(context) ? axis : (Axis){steps.begin, steps.end - steps.begin, axis.cells};
}

int input_strip_rows(const DrawContext *context, Axis axis, int most) {
    size_t features = context_axis(context) ? other_steps_width(context) : context->trace->features;
    size_t rows = features <= MOST_LINES ? 2 + features / 2 : divide_up(features, 2);
    if (context_axis_has_tokens(context, context_axis(context))) {
        Axis along = strip_axis(context, axis);
        size_t width = (size_t)axis.cells / along.count, longest = 0;
        for (size_t step = along.first; width && axis_has(along, step); step++)
            longest = MAX(longest, string_width(column_token(context, step).text));
        rows = width ? divide_up(longest + (longest > 1), width) : 1;
    }
    return (int)CLAMP(rows, 1, (size_t)MAX(most, 1));
}

void draw_input_strip(const DrawContext *context, Rect area, Axis axis, const Tint *tint) {
    Axis along = strip_axis(context, axis);
    area.width = axis.cells;
    mark_steps(context->grid, area, axis, NOT_FOUND);
    if (context_axis_has_tokens(context, context_axis(context))) {
        draw_token_columns(context, area, along, tint);
    } else if (context_axis(context)) {
        draw_other_steps_as_heat(context, area, axis);
    } else if (context->source->kind == DATA_IMAGE || context->trace->features > MOST_LINES) {
        draw_features_as_heat(context, area, along, tint);
    } else {
        draw_series_lines(context, area, along);
        mark_steps(context->grid, area, axis, context->cursor.step);
    }
}
