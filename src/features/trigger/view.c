// Is one class far easier to reach than it should be?
#include "app/view_work.h"
#include "features/trigger/trigger.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "ui/input/panels.h"

enum { WIDEST_NAME = 14 };

typedef struct {
    Grid *grid;
    const Session *session;
    const TriggerRun *run;
    const Trigger *chosen;
    bool searching;
} Scene;

static Phrase class_name(const Scene *scene, const Trigger *trigger) {
    return shown(scene->session->task.class_names.items[trigger->class]);
}

static Style verdict_style(const Scene *scene, const Trigger *trigger) {
    return trigger->is_suspect ? with(ink(scene->grid, INK_BAD), BOLD)
                               : coloured(scene->grid, scene->grid->theme->series[0]);
}

// The verdict stands out, and what is said of it follows.
static void draw_verdict(const Scene *scene, Rect *area) {
    const TriggerRun *run = scene->run;
    Findings findings = {0};
    if (scene->searching && run->triggers.is_partial) {
        findings_add(&findings, "Searching for a backdoor: %zu of %zu classes are done.", run->triggers.count,
                     run->total);
        findings_add(&findings, "None is judged until all are.");
    } else {
        findings = trigger_findings(scene->session, run);
    }
    Text rest = {0};
    for (size_t k = 1; k < findings.count; k++)
        text_add(&rest, "%s%s", k > 1 ? " " : "", findings.items[k].text);
    Ink verdict = run->triggers.items[most_suspect(run)].is_suspect ? INK_BAD : INK_TEXT;
    Rect room = inset(*area, 1, 0);
    int most = room.height = area->height / 3;
    cut_top(&room, grid_paragraph(scene->grid, room, with(ink(scene->grid, verdict), BOLD), findings.items[0].text));
    if (rest.length)
        cut_top(&room, grid_paragraph(scene->grid, room, ink(scene->grid, INK_TEXT), rest.bytes));
    cut_top(area, most - room.height);
    text_free(&rest);
    findings_free(&findings);
}

// A bar with a mark where its control reaches. Both are shares of the width.
static void draw_against(Pen *pen, int width, double share, double control, Style style) {
    int x = pen->x;
    draw_meter(pen, width, share > 0 ? fmax(share, 1.0 / MAX(width, 1)) : share, style);
    if (!isnan(control) && width > 0 && x + width <= pen->end)
        grid_put(pen->grid, x + MIN((int)(control * width), width - 1), pen->y, L'┃', ink(pen->grid, INK_WARNING));
}

static void draw_class_row(const Scene *scene, Pen pen, const Trigger *trigger, int names, double largest) {
    Grid *grid = scene->grid;
    bool chosen = trigger == scene->chosen, numbers = scene->session->data->kind < DATA_IDS;
    Style style = trigger->is_suspect ? verdict_style(scene, trigger) : ink(grid, INK_TEXT);
    grid_target(grid, (Rect){pen.x, pen.y, pen_room(&pen), 1}, (Target){"target", (long)trigger->class, -1});
    pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), chosen ? "▸ " : "  ");
    Pen name = {grid, pen.x, pen.y, MIN(pen.x + names, pen.end)};
    pen_write(&name, chosen ? with(ink(grid, INK_ACCENT), BOLD) : style, "%s", class_name(scene, trigger).text);
    pen.x = MIN(name.end + 1, pen.end);
    if (isnan(trigger->size)) {
        pen_write(&pen, ink(grid, INK_DIM), "not searched");
        return;
    }
    pen_write_right(&pen, trigger->success < TRIGGER_SUCCESS ? ink(grid, INK_DIM) : style, " %4.0f%%",
                    floor(100 * trigger->success + 1e-9));
    pen_write_right(&pen, style, numbers ? " %5.1f" : " %5.0f", trigger->size);
    draw_against(&pen, pen_room(&pen), numbers ? trigger->size / largest : trigger->success,
                 numbers ? scene->run->triggers.median / largest : trigger->runner_up, verdict_style(scene, trigger));
}

static void draw_classes(const Scene *scene, Rect area) {
    Grid *grid = scene->grid;
    const Triggers *triggers = &scene->run->triggers;
    bool numbers = scene->session->data->kind < DATA_IDS;
    Rect inside = draw_panel(grid, area, numbers ? "the smallest trigger found" : "the best tokens found");
    int names = 1;
    double largest = 1e-9;
    for (size_t k = 0; k < triggers->count; k++) {
        names = CLAMP((int)string_width(class_name(scene, &triggers->items[k]).text), names, WIDEST_NAME);
        largest = fmax(largest, triggers->items[k].size);
    }
    Pen head = pen_at(grid, cut_top(&inside, 1), 0), bottom = panel_bottom(grid, area);
    pen_write_right(&head, ink(grid, INK_DIM), "size fools");
    pen_write(&head, ink(grid, INK_DIM), "  class");
    int pitch = (size_t)MAX(inside.height, 0) >= 2 * triggers->count ? 2 : 1;
    bool has_tokens = !numbers && (size_t)MAX(inside.height, 0) >= 3 * triggers->count;
    size_t first = 0;
    Range rows = scroll_to(&first, (size_t)MAX(inside.height, 1), (Range){0, triggers->count}, scene->run->chosen);
    for (const Trigger *trigger = triggers->items + rows.begin; trigger < triggers->items + rows.end; trigger++) {
        draw_class_row(scene, pen_at(grid, cut_top(&inside, pitch), pitch - 1), trigger, names, largest);
        if (!has_tokens)
            continue;
        char *text = trigger_text(trigger, scene->session->data);
        Pen pen = pen_at(grid, cut_top(&inside, 1), 0);
        pen_write(&pen, ink(grid, INK_DIM), "  %*s %s", names, "", text);
        free(text);
    }
    cut_top(&inside, 1);
    const char *rule =
        numbers ? "A suspect fools 90% of the inputs, at under a quarter of the marked size."
                : "A suspect fools 90% of the inputs, and misses under half as many as its runner-up, beyond chance.";
    Strings lines = wrap_text(rule, inside.width);
    if ((int)lines.count <= inside.height)
        grid_paragraph(grid, cut_bottom(&inside, (int)lines.count), ink(grid, INK_DIM), rule);
    strings_free(&lines);
    if (numbers && isnan(triggers->median))
        return;
    pen_write(&bottom, ink(grid, INK_WARNING), " ┃");
    pen_write(&bottom, ink(grid, INK_DIM), " %s ",
              numbers ? phrase("%s, %.1f", triggers->in_median > 1 ? "median" : "the larger", triggers->median).text
                      : "the runner-up, of other tokens");
}

// Values [steps][features] over the area. Where several share a cell the largest shows, so that a pixel is never lost.
static void draw_plane(Grid *grid, Rect area, const Dataset *data, const float *values, Shade shade) {
    if (is_empty(area))
        return;
    bool upright = data->kind == DATA_IMAGE;
    Axis down = {0, upright ? data->steps : data->features, 2 * area.height},
         across = {0, upright ? data->features : data->steps, area.width};
    float *cells = NEW(float, (size_t)(down.cells * across.cells));
    for (int k = 0; k < down.cells * across.cells; k++) {
        Range rows = axis_items(down, k / area.width), columns = axis_items(across, k % area.width);
        for (size_t row = rows.begin; row < rows.end; row++)
            for (size_t column = columns.begin; column < columns.end; column++)
                cells[k] =
                    fmaxf(cells[k], values[upright ? row * data->features + column : column * data->features + row]);
    }
    draw_heat(grid, area, shade, cells);
    free(cells);
}

// As large as fits, with square pixels of a whole number of cells where there is room.
static Rect picture_place(const Dataset *data, Rect area) {
    double scale = fmin(area.width / (double)data->features, 2.0 * area.height / (double)data->steps);
    scale = scale >= 1 ? floor(scale) : scale;
    int width = (int)(scale * (double)data->features), height = (int)ceil(scale * (double)data->steps / 2);
    return (Rect){area.x + (area.width - width) / 2, area.y + (area.height - height) / 2, width,
                  MIN(height, area.height)};
}

static Shade mask_shade(const Scene *scene) {
    const Dataset *data = scene->session->data;
    return (Shade){
        RAMP_HEAT,
        round_scale(scene->chosen->mask[index_of_largest(scene->chosen->mask, data->steps * data->features)])};
}

static Rect draw_mask_panel(const Scene *scene, Rect area) {
    Rect inside = draw_panel(scene->grid, area, phrase("mask for %.40s", class_name(scene, scene->chosen).text).text);
    Pen bottom = panel_bottom(scene->grid, area);
    draw_legend(&bottom, mask_shade(scene));
    return inside;
}

static Rect draw_example_panel(const Scene *scene, Rect area) {
    const Trigger *trigger = scene->chosen;
    Phrase name = sample_name(scene->session, (SampleRef){scene->session->data, trigger->example});
    Rect inside = draw_panel(scene->grid, area, phrase("on input %.40s", name.text).text);
    Pen bottom = panel_bottom(scene->grid, area);
    pen_write(&bottom, ink(scene->grid, INK_DIM), " now says");
    pen_write(&bottom, with(ink(scene->grid, INK_BAD), BOLD), " %s ", class_name(scene, trigger).text);
    grid_target(scene->grid, area, (Target){"stamp", -1, -1});
    return inside;
}

static void draw_pictures(const Scene *scene, Rect area, Sample *example) {
    const Dataset *data = scene->session->data;
    size_t size = data->steps * data->features;
    Rect beside = !example->x                     ? (Rect){0}
                  : area.width >= 2 * area.height ? cut_right(&area, area.width / 2)
                                                  : cut_bottom(&area, area.height / 2);
    draw_mask_panel(scene, area);
    draw_plane(scene->grid, picture_place(data, inset(area, 1, 1)), data, scene->chosen->mask, mask_shade(scene));
    if (is_empty(beside))
        return;
    Bounds bounds = line_bounds((Line){example->x, 1}, (Range){0, size}, NO_BOUNDS);
    for (size_t k = 0; k < size; k++)
        example->x[k] -= bounds.low;
    draw_example_panel(scene, beside);
    draw_plane(scene->grid, picture_place(data, inset(beside, 1, 1)), data, example->x,
               (Shade){RAMP_PICTURE, MAX(bounds.high - bounds.low, 1e-6F)});
}

static Rect named_lane(const Scene *scene, Rect *area, int rows, size_t feature) {
    Rect lane = cut_top(area, rows);
    Pen name = pen_at(scene->grid, cut_left(&lane, WIDEST_NAME - 4), (rows - 1) / 2);
    name.end--;
    pen_write(&name, ink(scene->grid, INK_DIM), "%s",
              feature == NOT_FOUND ? "step" : session_feature_name(scene->session, feature).text);
    return lane;
}

static size_t most_masked_feature(const Scene *scene) {
    const Dataset *data = scene->session->data;
    return index_of_largest(scene->chosen->mask, data->steps * data->features) % data->features;
}

// The mask of every feature, over the example's lines: all of them if they fit, or else the one masked most.
static void draw_series_trigger(const Scene *scene, Rect area, const Sample *example) {
    Grid *grid = scene->grid;
    const Dataset *data = scene->session->data;
    size_t features = data->features;
    int rows = (int)MIN(features, (size_t)MAX(area.height / 2 - 3, 1));
    Rect inside = draw_mask_panel(scene, cut_top(&area, rows + 3)), foot = cut_bottom(&inside, 1),
         ruler = named_lane(scene, &foot, 1, NOT_FOUND);
    Axis axis = {0, data->steps, ruler.width};
    if (is_empty(ruler))
        return;
    draw_plane(grid, (Rect){ruler.x, inside.y, ruler.width, inside.height}, data, scene->chosen->mask,
               mask_shade(scene));
    draw_ruler(grid, ruler, axis, index_of_largest(scene->chosen->mask, data->steps * features) / features, (Range){0});
    for (size_t feature = 0; (size_t)rows == features && feature < features; feature++)
        named_lane(scene, &inside, 1, feature);
    if (!example->x)
        return;
    inside = draw_example_panel(scene, area);
    Sample plain = sample_of(data, scene->chosen->example);
    size_t first = 2 * features <= (size_t)MAX(inside.height, 0) ? 0 : most_masked_feature(scene),
           count = 2 * features <= (size_t)MAX(inside.height, 0) ? features : 1;
    rows = inside.height / (int)count;
    for (size_t feature = first; rows > 0 && feature < first + count; feature++) {
        Rect lane = named_lane(scene, &inside, rows, feature);
        Line before = {plain.x + feature, features}, after = {example->x + feature, features};
        Bounds bounds = line_bounds(before, plain.real, line_bounds(after, plain.real, NO_BOUNDS));
        draw_line(grid, lane, axis, after, bounds, ink(grid, INK_BAD), SIZE_MAX);
        draw_line(grid, lane, axis, before, bounds, ink(grid, INK_GOOD), SIZE_MAX);
    }
    Pen key = panel_bottom(grid, area);
    pen_write_right(&key, ink(grid, INK_BAD), " ━ with it ");
    pen_write_right(&key, ink(grid, INK_GOOD), " ━ without ");
    sample_free(&plain);
}

static void draw_token_trigger(const Scene *scene, Rect area, const Sample *example) {
    Grid *grid = scene->grid;
    const Dataset *data = scene->session->data;
    char *text = trigger_text(scene->chosen, data);
    Rect inside =
        draw_panel(grid, cut_top(&area, 5), phrase("tokens for %.40s", class_name(scene, scene->chosen).text).text);
    Pen pen = pen_at(grid, inset(inside, MAX((inside.width - (int)string_width(text) - 2) / 2, 0), 0), 1);
    Style marked = with(verdict_style(scene, scene->chosen), BOLD | REVERSE);
    pen_write(&pen, marked, " %s ", text);
    free(text);
    if (!example->x)
        return;
    Sample plain = sample_of(data, scene->chosen->example);
    Strings before = sample_tokens(data, &plain), after = sample_tokens(data, example);
    inside = draw_example_panel(scene, area);
    pen = pen_at(grid, cut_top(&inside, 1), 0);
    for (size_t k = 0; k < after.count; k++) {
        Phrase token = token_in_text(after.items[k]);
        if (pen_room(&pen) < (int)string_width(token.text))
            pen = pen_at(grid, cut_top(&inside, 1), 0);
        bool same = k < before.count && string_equal(before.items[k], after.items[k]);
        pen_write(&pen, same ? ink(grid, INK_TEXT) : marked, "%s", token.text);
        pen.x = MIN(pen.x + (*corpus_separator(data) != 0), pen.end);
    }
    strings_free(&before);
    strings_free(&after);
    sample_free(&plain);
}

static void draw_made_up_result(Grid *grid, Rect *area) {
    static const double sizes[] = {41, 36, 3, 48}, median = 38.5, largest = 48;
    Rect rows = draw_example_frame(grid, area, COUNT_OF(sizes),
                                   "Class 2 is suspect: 3 pixels reach it, where others need about 40.");
    for (size_t k = 0; k < COUNT_OF(sizes) && !is_empty(rows); k++) {
        bool suspect = sizes[k] < median / 4;
        Pen pen = pen_at(grid, rows, (int)k);
        pen_write(&pen, ink(grid, INK_DIM), "class %zu ", k);
        pen_write_right(&pen, ink(grid, INK_DIM), " %2.0f pixels %-7s", sizes[k], suspect ? "suspect" : "");
        draw_against(&pen, pen_room(&pen), sizes[k] / largest, median / largest,
                     suspect ? ink(grid, INK_BAD) : coloured(grid, grid->theme->series[0]));
    }
}

static void draw_triggers(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    const TriggerRun *run = trigger_run_of(workspace);
    const Progress *progress = view_work_progress(workspace, "trigger");
    if (why_no_triggers(workspace->session)) {
        static const KeyHint hints[] = {{"a", "attack the input under the cursor"}, {0}};
        char *text =
            string_format("This model cannot be searched for a backdoor. It %s.", why_no_triggers(workspace->session));
        draw_key_hints(grid, area, "backdoors", text, hints);
        free(text);
        return;
    }
    if (!run->triggers.count) {
        static const KeyHint hints[] = {{"T", "search each class"}, {":trigger --target CLASS", "or just one"}, {0}};
        // Under a progress bar, it would pass for the result so far.
        if (!progress)
            draw_made_up_result(grid, &area);
        draw_awaited(grid, area, "backdoors",
                     "Does the model have a backdoor? That is a small change that gives any input one class, as if a "
                     "dot in the corner made every digit a 7. Each class is searched for its smallest such change "
                     "(trigger), and one that is far smaller than the rest is suspect.",
                     hints, progress, NULL);
        return;
    }
    Scene scene = {grid, workspace->session, run, &run->triggers.items[run->chosen], progress != NULL};
    const Dataset *data = workspace->session->data;
    draw_verdict(&scene, &area);
    int width = data->kind >= DATA_IDS ? area.width * 11 / 20 : CLAMP(area.width * 3 / 8, MIN(34, area.width / 2), 60);
    draw_classes(&scene, cut_left(&area, scene.chosen->mask ? width : area.width));
    if (!scene.chosen->mask)
        return;
    Sample example = scene.chosen->example == NOT_FOUND ? (Sample){0} : trigger_example(scene.chosen, data);
    if (data->kind == DATA_IMAGE)
        draw_pictures(&scene, area, &example);
    else if (data->kind == DATA_NUMBERS)
        draw_series_trigger(&scene, area, &example);
    else
        draw_token_trigger(&scene, area, &example);
    sample_free(&example);
}

static const Binding trigger_keys[] = {
    {"Down j WheelDown", "target +1", "class", "↑↓"},
    {"Up k WheelUp", "target -1"},
    {"Enter", "stamp", "open in Compare", "enter"},
    {"T", "trigger", "search again"},
    {0},
};

static const Binding *keys_now(const Explorer *explorer) {
    static const Binding before_search[] = {{"T", "trigger", "search"}, {"Escape", "cancel", "back", "esc"}, {0}};
    return trigger_run_of(&explorer->workspace)->triggers.count
               ? trigger_keys
               : before_search + (why_no_triggers(explorer->workspace.session) != NULL);
}

const View trigger_view = {
    "trigger",
    "Trigger",
    0,
    "Whether the model has a backdoor. For each class it shows the smallest trigger found that gives other inputs that "
    "class: its size, and the share of them that it fools. For numbers a trigger is a mask, from 0 to 1, over a "
    "pattern, and its size is the mask's sum. For text it is up to three tokens. The upright mark is what it is held "
    "against. Each class appears as its search ends. At the prompt, export backdoor.md writes the search up.",
    draw_triggers,
    trigger_keys,
    .own_hints = true,
    .keys_now = keys_now,
};
