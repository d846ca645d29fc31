// What does the answer rest on, and can that be trusted?
#include "app/view_work.h"
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"
#include "ui/input/panels.h"

enum { LABEL_WIDTH = 6, ROOM_FOR_INPUT = 9 };

static Shade shade_of(const ExplainRun *run, const float *values, size_t count) {
    Bounds bounds = line_bounds((Line){values, 1}, (Range){0, count}, (Bounds){0, 0});
    return (Shade){run->over_data ? RAMP_HEAT : RAMP_SIGNED, round_scale(MAX(-bounds.low, bounds.high))};
}

static Rect draw_shaded_panel(Grid *grid, Rect area, const ExplainRun *run, const char *title, Shade shade) {
    Rect inside = draw_panel(grid, area, title);
    Pen bottom = panel_bottom(grid, area);
    draw_legend(&bottom, shade);
    if (run->over_data)
        pen_write(&bottom, ink(grid, INK_DIM), "· over %s ", counted(run->importance.inputs, "input").text);
    else if (run->method == EXPLAIN_OCCLUSION)
        pen_write(&bottom, ink(grid, INK_DIM), "· if taken away ");
    else if (run->session->task.kind == TASK_CLASSIFY)
        pen_write(&bottom, ink(grid, INK_DIM), "· + speaks for %s ", shown(run->answer.text).text);
    else
        pen_write(&bottom, ink(grid, INK_DIM), "· + raises it ");
    return inside;
}

static void draw_ranked(Grid *grid, Rect area, const ExplainRun *run, bool steps) {
    const float *effects = steps ? run->steps : run->features;
    Shade shade = shade_of(run, effects, steps ? run->input.source->steps : run->input.source->features);
    Rect inside = draw_panel(grid, area, steps ? "largest effects" : "by feature");
    size_t count, *order = parts_by_size(run, steps, &count), widest = 0;
    count = MIN(count, (size_t)MAX(inside.height, 0));
    for (size_t k = 0; k < count; k++)
        widest = MAX(widest, string_width(part_label(run, order[k], steps).text));
    for (size_t k = 0; k < count; k++) {
        Rect row = cut_top(&inside, 1);
        if (steps && !run->answers.count)
            grid_target(grid, row,
                        (Target){"goto", (long)(order[k] * run->layer_steps / run->input.source->steps), -1});
        Pen name = pen_at(grid, cut_left(&row, MIN((int)widest + 1, row.width / 2)), 0),
            value = pen_at(grid, cut_right(&row, 10), 0);
        pen_write(&name, ink(grid, INK_TEXT), "%s", part_label(run, order[k], steps).text);
        pen_write_right(&value, ink(grid, INK_TEXT), "%s", effect_text(run, effects[order[k]]).text);
        draw_level_bar(grid, row, shade, effects[order[k]]);
    }
    cut_top(&inside, 1);
    if (steps && run->task.answers_each_step && run->method == EXPLAIN_GRADIENTS && !run->over_data &&
        !run->answers.count && inside.height > 1)
        grid_paragraph(grid, inside, ink(grid, INK_DIM),
                       "Each step has its own answer. ← and → choose the one to explain.");
    free(order);
}

static void draw_steps(const DrawContext *context, Rect area, const ExplainRun *run) {
    Grid *grid = context->grid;
    size_t steps = run->input.source->steps;
    Shade shade = shade_of(run, run->steps, steps);
    const char *title = run->over_data ? "by step" : "input and effect";
    Rect inside = draw_shaded_panel(grid, area, run, title, shade), ruler = cut_bottom(&inside, 1);
    // The strip goes by the steps of the cursor's layer, which may have others.
    bool with_input = !run->over_data && inside.height >= ROOM_FOR_INPUT && !context_axis(context) &&
                      trace_rnn_steps(context->trace, context->cursor.rnn) == run->layer_steps;
    Rect names = cut_left(&inside, with_input ? LABEL_WIDTH + 1 : 0);
    cut_left(&ruler, names.width);
    Axis axis = {0, run->layer_steps, inside.width};
    if (with_input) {
        Pen input = pen_at(grid, cut_top(&names, inside.height / 3), (inside.height / 3 - 1) / 2);
        Pen effect = pen_at(grid, names, (names.height - 1) / 2);
        pen_write(&input, ink(grid, INK_DIM), "input");
        pen_write(&effect, ink(grid, INK_DIM), "effect");
        draw_input_strip(context, cut_top(&inside, inside.height / 3), axis, &(Tint){0});
    }
    float *values = duplicate(run->steps, steps, sizeof(float));
    for (size_t step = 0; step < steps; step++)
        values[step] = run->over_data && isnan(values[step]) ? 0 : values[step];
    draw_bars(grid, inside, (Axis){0, steps, inside.width}, (Line){values, 1}, shade);
    mark_steps(grid, inside, axis, context->cursor.step);
    draw_ruler(grid, ruler, axis, context->cursor.step, (Range){0});
    Pen top = panel_top(grid, area, title);
    size_t at = MIN(context_input_step(context, context->cursor.step), steps - 1);
    Phrase label = part_label(run, at, true), effect = effect_text(run, values[at]);
    bool fits = (int)(string_width(label.text) + string_width(effect.text)) + 4 <= pen_room(&top);
    pen_write_right(&top, ink(grid, INK_ACCENT), " %s: %s ", fits ? label.text : phrase("step %zu", at).text,
                    effect.text);
    free(values);
}

// For a cursor that is not on the input's steps: a decoder's, or those of another branch.
static void draw_source_and_answers(const DrawContext *context, Rect area, const ExplainRun *run, Shade shade) {
    Grid *grid = context->grid;
    const Run *traced = context->trace->run;
    StepNames own = {NULL, run->input.source->steps, {0, run->input.source->steps}};
    if (!run->over_data)
        own = step_names(run->session, run->input, traced, 0, own.count);
    if (run->answers.count) {
        Rect frame =
            cut_top(&area, MIN(flowed_rows(&run->answers, run->answers.real, area.width - 4) + 2, area.height / 3));
        bool moves = rnn_is_decoder(traced->model, context->cursor.rnn);
        draw_step_values(grid, draw_panel(grid, frame, "answers"),
                         &(StepValues){&run->answers, run->answers.real, .chosen = run->row, moves ? "goto" : NULL});
    }
    int rows = own.are_tokens ? 2 + MAX(area.height / 6, 2) * flowed_rows(&own, own.real, area.width - 4) : area.height;
    Rect frame = cut_top(&area, MIN(rows, area.height * 2 / 3));
    draw_step_values(grid, draw_shaded_panel(grid, frame, run, "input", shade),
                     &(StepValues){&own, own.real, run->steps, shade, NOT_FOUND});
    draw_ranked(grid, area, run, true);
    free(own.names);
}

// The effects hide what the picture is of. It stands beside them, at full or half size, if they still fit whole.
static void draw_plain_picture(Grid *grid, Rect *area, SampleRef input) {
    enum { LEAST_WIDTH_SHOWN = 10, MARGINS = 3 };
    const Dataset *data = input.source;
    int features = (int)MIN(data->features, 1000), width = features <= area->width / 3 ? features : features / 2;
    int height = (int)MIN(divide_up(data->steps * (size_t)width, 2 * data->features), 1000);
    if (width < LEAST_WIDTH_SHOWN || height >= area->height || area->width - width - MARGINS < features)
        return;
    Rect side = cut_left(area, width + 1);
    cut_left(&side, 1);
    cut_top(&side, (side.height - height) / 2);
    draw_thumbnail(grid, cut_top(&side, height), data, input.position);
    grid_paragraph(grid, side, ink(grid, INK_DIM), "as it is");
}

static void draw_effects(DrawContext *context, Rect area, const ExplainRun *run) {
    Grid *grid = context->grid;
    const Dataset *data = run->input.source;
    Tint tint = {run->steps, .step_shade = shade_of(run, run->steps, data->steps)};
    Phrase title = phrase("input %.40s", sample_name(run->session, run->input).text);
    context->all_read = true;
    if (run->answers.count || rnn_axis(run->session->model, context->cursor.rnn) != 0) {
        draw_source_and_answers(context, area, run, tint.step_shade);
    } else if (!run->over_data && context_has_tokens(context)) {
        Rect frame = cut_top(&area, MIN(token_rows(context, area.width - 4) + 2, area.height - 4));
        draw_tokens(context, draw_shaded_panel(grid, frame, run, title.text, tint.step_shade), &tint);
        draw_ranked(grid, area, run, true);
    } else if (!run->over_data && data->kind == DATA_IMAGE) {
        if ((tint.values = run->attribution.values))
            tint.value_shade = shade_of(run, tint.values, data->steps * data->features);
        draw_shaded_panel(grid, area, run, title.text, tint.values ? tint.value_shade : tint.step_shade);
        Rect inside = inset(area, 1, 1);
        draw_plain_picture(grid, &inside, run->input);
        draw_picture(context, inside, &tint);
    } else {
        if (run->features && data->features > 1)
            draw_ranked(grid, cut_bottom(&area, MIN((int)MIN(data->features, 100) + 2, area.height / 2)), run, false);
        draw_steps(context, area, run);
    }
}

static void draw_deletion_curves(Grid *grid, Rect area, const Deletion *deletion, const char *verb) {
    enum { POINTS = 1 + DELETION_STAGES };
    float curves[2][POINTS] = {{0}};
    for (size_t stage = 0; stage < DELETION_STAGES; stage++) {
        curves[0][stage + 1] = deletion_by_chance(deletion, stage);
        curves[1][stage + 1] = deletion->falls[0][stage];
    }
    Bounds bounds = {0, 0};
    for (size_t k = 0; k < 2; k++)
        bounds = line_bounds((Line){curves[k], 1}, (Range){0, POINTS}, bounds);
    Rect foot = cut_bottom(&area, 1), labels = cut_left(&area, LABEL_WIDTH);
    cut_left(&foot, LABEL_WIDTH);
    Pen high = pen_at(grid, labels, 0), low = pen_at(grid, labels, labels.height - 1), axis = pen_at(grid, foot, 0);
    pen_write_right(&high, ink(grid, INK_DIM), "%s ", short_number(bounds.high).text);
    pen_write_right(&low, ink(grid, INK_DIM), "%s ", short_number(bounds.low).text);
    Pen name = pen_at(grid, labels, labels.height / 2);
    pen_write_right(&name, ink(grid, INK_DIM), "%s ", verb);
    pen_write_right(&axis, ink(grid, INK_DIM), "25%%");
    pen_write(&axis, ink(grid, INK_DIM), "0  taken away");
    for (size_t k = 0; k < 2; k++)
        draw_line(grid, area, (Axis){0, POINTS, area.width}, (Line){curves[k], 1}, bounds,
                  ink(grid, k ? INK_ACCENT : INK_DIM), NOT_FOUND);
}

static void draw_test(Grid *grid, Rect area, const ExplainRun *run) {
    Rect inside = draw_panel(grid, area, "can it be trusted?");
    Strings sentences = findings_sentences(&run->findings);
    strings_remove(&sentences, 0);
    if (!run->over_data) {
        char *partner = partner_sentence(run);
        strings_add(&sentences, "%s", partner);
        free(partner);
    }
    if (run->explanation.outlier_count)
        strings_add(&sentences, "Outside the reference's range: %s; explain lists them.",
                    counted(run->explanation.outlier_count, "value").text);
    draw_sentences(grid, &inside, &sentences);
    strings_free(&sentences);
    if (inside.height < 4)
        return;
    Pen bottom = panel_bottom(grid, area);
    pen_write(&bottom, ink(grid, INK_ACCENT), " ━ top first ");
    pen_write(&bottom, ink(grid, INK_DIM), " ━ at random ");
    draw_deletion_curves(grid, inside, &run->deletion, run->over_data ? "move" : run->direction < 0 ? "rise" : "fall");
}

static void draw_explain(Explorer *explorer, Grid *grid, Rect area) {
    const ExplainRun *run = current_explanation(&explorer->workspace);
    if (!run) {
        static const KeyHint hints[] = {{"X", "explain this input"}, {"A", "what matters over all the data"}, {0}};
        const ExplainState *state = feature_state(&explorer->workspace, &explain_feature);
        draw_awaited(grid, area, "explain",
                     "Which parts of an input does the answer rest on? Integrated gradients share the answer out "
                     "among them, and taking the top ones away tests that against chance.",
                     hints, view_work_progress(&explorer->workspace, "explain"), state->failure);
        return;
    }
    DrawContext context = draw_context(explorer, grid);
    char *headline = explanation_headline(run);
    cut_top(&area, grid_paragraph(grid, inset(area, 1, 0), with(ink(grid, INK_TEXT), BOLD), headline));
    free(headline);
    draw_test(grid, cut_right(&area, CLAMP(area.width * 2 / 5, 26, 50)), run);
    draw_effects(&context, area, run);
}

static void explain_view_csv(Explorer *explorer, Text *csv) {
    if (current_explanation(&explorer->workspace))
        explanation_csv(current_explanation(&explorer->workspace), csv);
    else
        text_add(csv, "step,feature,effect\n");
}

static const Binding explain_keys[] = {
    {"Right l WheelDown", "step", "step", "←→"},
    {"Enter", "explain --method gradients; compare", "compare", "enter", "set it beside an input with another answer"},
    {"X", "explain --method gradients", "this input"},
    {"A", "explain --method gradients --all", "all the data"},
    {0},
};

const View explain_view = {
    "explain",
    "Explain",
    0,
    "What an answer rests on. Integrated gradients share out the answer's log-odds, or a value, among the parts of the "
    "input, counting from a neutral one: the reference's mean, or padding. The deletion test takes the top parts away "
    "and draws how far the answer falls, beside the mean of 20 random orders. Trust the colours only where it beats "
    "them.",
    draw_explain,
    explain_keys,
    explain_view_csv,
    .own_hints = true,
};
