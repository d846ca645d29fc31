// The input, in whatever way suits its kind.
#include "rnnscope/base/memory.h"
#include "rnnscope/data/series.h"
#include "ui/input/panels.h"

enum { MOST_LINES = 8, PICTURE_GUTTERS = 2, LEGEND_WIDTH = 16 };

Rect input_wish(const Scene *scene, Rect room) {
    int steps = (int)scene->probe->steps, features = (int)MIN(scene->probe->features, MAX_STEPS);
    if (scene_has_tokens(scene))
        return (Rect){.width = room.width, .height = MIN(token_rows(scene, room.width), room.height)};
    if (scene->source->kind != DATA_IMAGE)
        return (Rect){.width = room.width,
                      .height = MIN(features <= MOST_LINES ? 3 * features + 1 : (features + 1) / 2 + 1, room.height)};
    int zoom = MAX(MIN((room.width - PICTURE_GUTTERS) / features, 2 * room.height / steps), 1);
    return (Rect){.width = MIN(features * zoom + PICTURE_GUTTERS, room.width),
                  .height = MIN((steps * zoom + 1) / 2, room.height)};
}

static void write_verdict(const Scene *scene, Pen *pen) {
    const Task *task = &scene->session->task;
    if (!dataset_has_label(scene->source, scene->position))
        return;
    pen_write(pen, ink(scene->grid, INK_DIM), "· true ");
    pen_write(pen, ink(scene->grid, INK_TEXT), "%s ",
              member_truth(scene->session, (Member){scene->source, scene->position}).text);
    if (task->kind != TASK_CLASSIFY)
        return;
    if (task_class(task, probe_answer(scene->probe)) ==
        task_true_class(task, scene->source, scene->position, task->rows - 1))
        pen_write(pen, ink(scene->grid, INK_GOOD), "✓ ");
    else
        pen_write(pen, with(ink(scene->grid, INK_BAD), BOLD), "✗ says %s ",
                  session_answer(scene->session, probe_answer(scene->probe)).text);
}

void draw_input_panel(const Scene *scene, Rect area) {
    Phrase title = phrase("input %s", member_name(scene->session, (Member){scene->source, scene->position}).text);
    Rect inside = draw_panel(scene->grid, area, title.text);
    if (is_empty(inside))
        return;
    Pen top = panel_top(scene->grid, area, title.text), bottom = panel_bottom(scene->grid, area);
    write_verdict(scene, &top);
    const char *time = series_time(scene->source, scene->position, scene_input_step(scene, scene->cursor.step));
    if (time)
        pen_write_right(&top, ink(scene->grid, INK_ACCENT), " %s ", time);
    Tint tint = scene_tint(scene);
    bool is_picture = !scene_has_tokens(scene) && scene->source->kind == DATA_IMAGE;
    if (scene_has_tokens(scene))
        draw_tokens(scene, inside, &tint);
    else if (is_picture)
        draw_picture(scene, inset(area, 1, 1), &tint);
    else
        draw_series(scene, inside, &tint);
    if (tint.pending)
        pen_write_right(&top, ink(scene->grid, INK_DIM), " working out saliency… ");
    if (tint.steps) {
        // The bottom edge of a series carries the cursor's mark.
        Pen *edge = is_picture || scene_has_tokens(scene) ? &bottom : &top;
        edge->x += edge == &top ? 2 : 0;
        bool fits = pen_room(edge) > (int)string_width(tint.label.text) + (edge == &top ? LEGEND_WIDTH : 0);
        pen_write(edge, ink(scene->grid, INK_DIM), "%s%s", fits ? " " : "", fits ? tint.label.text : "");
        edge->end = fits ? edge->end : edge->x;
        draw_legend(edge, is_picture && tint.values ? tint.value_shade : tint.step_shade);
    }
    if (scene_has_tokens(scene))
        write_token_key(scene, &bottom);
    tint_free(&tint);
}

int input_strip_rows(const Scene *scene, Axis axis, int most) {
    size_t rows =
        scene->probe->features <= MOST_LINES ? 2 + scene->probe->features / 2 : divide_up(scene->probe->features, 2);
    if (scene_has_tokens(scene)) {
        Range steps = scene_input_steps(scene, (Range){axis.first, axis.first + axis.count});
        size_t width = (size_t)axis.cells / (steps.end - steps.begin), longest = 0;
        for (size_t step = steps.begin; width && step < steps.end; step++)
            longest = MAX(longest, string_width(scene_token(scene, step).text));
        rows = width ? divide_up(longest + (longest > 1), width) : 1;
    }
    return (int)CLAMP(rows, 1, (size_t)MAX(most, 1));
}

void draw_input_strip(const Scene *scene, Rect area, Axis axis, const Tint *tint) {
    Range steps = scene_input_steps(scene, (Range){axis.first, axis.first + axis.count});
    Axis along = {steps.begin, steps.end - steps.begin, axis.cells};
    area.width = axis.cells;
    mark_steps(scene->grid, area, axis, NOT_FOUND);
    if (scene_has_tokens(scene)) {
        draw_token_columns(scene, area, along, tint);
    } else if (scene->source->kind == DATA_IMAGE || scene->probe->features > MOST_LINES) {
        draw_features_as_heat(scene, area, along, tint);
    } else {
        draw_series_lines(scene, area, along);
        mark_steps(scene->grid, area, axis, scene->cursor.step);
    }
}
