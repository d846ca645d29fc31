#include "features/perturb/before_after.h"

#include "features/perturb/overlay.h"
#include "rnnscope/base/align.h"
#include "rnnscope/base/memory.h"

static Strings tokens_of(const Scene *scene, size_t *first_step) {
    Specimen specimen = specimen_of(scene->source, scene->position);
    Strings tokens = specimen_tokens(scene->source, &specimen);
    *first_step = specimen.real.begin;
    specimen_free(&specimen);
    return tokens;
}

// Tints the tokens that the other input lacks, and puts the cursor on the first, which scrolls it into sight.
static void draw_edited_tokens(Scene scene, const Scene *other, Rect area) {
    size_t first_step, unused, first_edit = NOT_FOUND;
    Strings own = tokens_of(&scene, &first_step), others = tokens_of(other, &unused);
    Alignment alignment = align_tokens(&own, &others);
    Tint tint = {NEW(float, scene.probe->steps), .step_shade = {RAMP_SIGNED, 1}};
    for (size_t k = 0; k < alignment.count; k++) {
        size_t a = alignment.pairs[k].a, b = alignment.pairs[k].b;
        if (a == NOT_FOUND || (b != NOT_FOUND && string_equal(own.items[a], others.items[b])))
            continue;
        size_t step = a < scene.tokens.count ? scene.tokens.items[a].step : first_step + a;
        if (step < scene.probe->steps) {
            tint.steps[step] = 0.7F;
            first_edit = MIN(first_edit, step);
        }
    }
    scene.cursor.step = first_edit == NOT_FOUND ? scene.steps.begin : scene_layer_step(&scene, first_edit);
    draw_tokens(&scene, area, &tint);
    tint_free(&tint);
    free(alignment.pairs);
    strings_free(&own);
    strings_free(&others);
}

static void draw_lanes(const Scene *scene, const Scene *other, Rect area) {
    enum { NAME_WIDTH = 12 };
    const Probe *probe = scene->probe;
    Rect names = cut_left(&area, NAME_WIDTH);
    Range steps = {0, probe->steps};
    Axis axis = {0, probe->steps, area.width};
    if (probe->features > (size_t)area.height) {
        grid_paragraph(scene->grid, names, ink(scene->grid, INK_DIM), counted(probe->features, "feature").text);
        draw_features_as_heat(scene, area, axis, &(Tint){0});
        return;
    }
    int rows = area.height / (int)probe->features;
    for (size_t feature = 0; feature < probe->features; feature++) {
        Line line = {probe->x + feature, probe->features};
        Bounds bounds = line_bounds((Line){other->probe->x + feature, probe->features}, steps, NO_BOUNDS);
        Pen pen = pen_at(scene->grid, names, (int)feature * rows + (rows - 1) / 2);
        pen_write(&pen, class_style(scene, feature), "%.11s", session_feature_name(scene->session, feature).text);
        draw_line(scene->grid, cut_top(&area, rows), axis, line, line_bounds(line, steps, bounds),
                  class_style(scene, feature), probe->steps);
    }
}

static void draw_side(const Scene *scene, const Scene *other, Rect area, const char *title, ValueRange range) {
    Grid *grid = scene->grid;
    const Probe *probe = scene->probe;
    Rect inside = draw_panel(grid, area, title);
    if (is_empty(inside))
        return;
    if (scene_has_tokens(scene))
        draw_edited_tokens(*scene, other, inside);
    else if (scene->source->kind == DATA_IMAGE)
        draw_pixels(grid, easel_fit(inset(area, 1, 1), (Range){0, probe->steps}, (Range){0, probe->features}), probe,
                    range);
    else
        draw_lanes(scene, other, inside);
    bool flipped =
        scene->source != scene->explorer->workspace.state.source && class_differs(scene->session, probe, other->probe);
    Pen pen = panel_bottom(grid, area);
    pen_write(&pen, ink(grid, INK_DIM), " says ");
    pen_write(&pen, with(ink(grid, flipped ? INK_BAD : INK_TEXT), BOLD), "%s %s",
              answer_text(scene->session, probe).text, flipped ? "✗ changed " : "");
}

void draw_before_after(const Scene *before, const Scene *after, const char *why_not, Rect area, ValueRange range) {
    Phrase name = member_name(before->session, (Member){before->source, before->position});
    bool beside = before->source->kind == DATA_IMAGE;
    Rect first = beside ? cut_left(&area, area.width / 2) : cut_top(&area, area.height / 2);
    area = (Rect){area.x, area.y, first.width, first.height};
    draw_side(before, after ? after : before, first, phrase("input %s", name.text).text, range);
    if (after)
        draw_side(after, before, area, "after", range);
    else
        grid_paragraph(before->grid, draw_panel(before->grid, area, "after"), ink(before->grid, INK_WARNING), why_not);
}
