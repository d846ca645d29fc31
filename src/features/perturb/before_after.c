
#include "features/perturb/perturb.h"
#include "rnnscope/base/align.h"
#include "rnnscope/base/memory.h"

static Strings tokens_of(const DrawContext *context, size_t *first_step) {
    Sample sample = sample_of(context->source, context->position);
    Strings tokens = sample_tokens(context->source, &sample);
    *first_step = sample.real.begin;
    sample_free(&sample);
    return tokens;
}

// Tints the tokens that the other input lacks, and puts the cursor on the first, which scrolls it into sight.
static void draw_edited_tokens(DrawContext context, const DrawContext *other, Rect area) {
    size_t first_step, unused, first_edit = NOT_FOUND;
    Strings own = tokens_of(&context, &first_step), others = tokens_of(other, &unused);
    Alignment alignment = align_tokens(&own, &others);
    Tint tint = {NEW(float, context.trace->steps), .step_shade = {RAMP_SIGNED, 1}};
    for (size_t k = 0; k < alignment.count; k++) {
        size_t a = alignment.pairs[k].a, b = alignment.pairs[k].b;
        if (a == NOT_FOUND || (b != NOT_FOUND && string_equal(own.items[a], others.items[b])))
            continue;
        size_t step = a < context.tokens.count ? context.tokens.items[a].step : first_step + a;
        if (step < context.trace->steps) {
            tint.steps[step] = 0.7F;
            first_edit = MIN(first_edit, step);
        }
    }
    context.cursor.step = first_edit == NOT_FOUND ? context.steps.begin : context_layer_step(&context, first_edit);
    draw_tokens(&context, area, &tint);
    tint_free(&tint);
    free(alignment.pairs);
    strings_free(&own);
    strings_free(&others);
}

static void draw_lanes(const DrawContext *context, const DrawContext *other, Rect area) {
    enum { NAME_WIDTH = 12 };
    const Trace *trace = context->trace;
    Rect names = cut_left(&area, NAME_WIDTH);
    Range steps = {0, trace->steps};
    Axis axis = {0, trace->steps, area.width};
    if (trace->features > (size_t)area.height) {
        grid_paragraph(context->grid, names, ink(context->grid, INK_DIM), counted(trace->features, "feature").text);
        draw_features_as_heat(context, area, axis, &(Tint){0});
        return;
    }
    int rows = area.height / (int)trace->features;
    for (size_t feature = 0; feature < trace->features; feature++) {
        Line line = {trace->x + feature, trace->features};
        Bounds bounds = line_bounds((Line){other->trace->x + feature, trace->features}, steps, NO_BOUNDS);
        Pen pen = pen_at(context->grid, names, (int)feature * rows + (rows - 1) / 2);
        pen_write(&pen, class_style(context, feature), "%.11s", session_feature_name(context->session, feature).text);
        draw_line(context->grid, cut_top(&area, rows), axis, line, line_bounds(line, steps, bounds),
                  class_style(context, feature), trace->steps);
    }
}

static void draw_side(const DrawContext *context, const DrawContext *other, Rect area, const char *title,
                      ValueRange range) {
    Grid *grid = context->grid;
    const Trace *trace = context->trace;
    Rect inside = draw_panel(grid, area, title);
    if (is_empty(inside))
        return;
    if (context_has_tokens(context))
        draw_edited_tokens(*context, other, inside);
    else if (context->source->kind == DATA_IMAGE)
        draw_pixels(grid, picture_area_fit(inset(area, 1, 1), (Range){0, trace->steps}, (Range){0, trace->features}),
                    trace, range);
    else
        draw_lanes(context, other, inside);
    bool flipped = context->source != context->explorer->workspace.state.source &&
                   class_differs(context->session, trace, other->trace);
    Pen pen = panel_bottom(grid, area);
    if (writes_sequence(context)) {
        char *text = whole_answer(context, false);
        pen_write(&pen, ink(grid, INK_DIM), " says ");
        pen_write(&pen, with(ink(grid, INK_TEXT), BOLD), "%s ", text);
        free(text);
        return;
    }
    pen_write(&pen, ink(grid, INK_DIM), context->session->task.rows > 1 ? " its last answer is " : " says ");
    pen_write(&pen, with(ink(grid, flipped ? INK_BAD : INK_TEXT), BOLD), "%s %s",
              answer_text(context->session, trace).text, flipped ? "✗ changed " : "");
}

void draw_before_after(const DrawContext *before, const DrawContext *after, const char *why_not, Rect area,
                       ValueRange range) {
    Phrase name = sample_name(before->session, (SampleRef){before->source, before->position});
    bool beside = before->source->kind == DATA_IMAGE;
    Rect first = beside ? cut_left(&area, area.width / 2) : cut_top(&area, area.height / 2);
    area = (Rect){area.x, area.y, first.width, first.height};
    draw_side(before, after ? after : before, first, phrase("input %s", name.text).text, range);
    if (after)
        draw_side(after, before, area, "after", range);
    else
        grid_paragraph(before->grid, draw_panel(before->grid, area, "after"), ink(before->grid, INK_WARNING), why_not);
}
