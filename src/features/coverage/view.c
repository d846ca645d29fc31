// What has my test set never made the model do?
#include "app/job.h"
#include "features/coverage/panels.h"

#include "rnnscope/base/memory.h"

enum { GUTTER = 6, LEAST_THUMBNAIL = 8 };

// This input's measure at each step, with the threshold across it.
static void draw_own_measure(Grid *grid, Rect area, Axis axis, const CoverageState *coverage) {
    const Criteria *criteria = &coverage->criteria;
    MetricId id = coverage->metric;
    Range steps = metric_steps(criteria, id);
    Summary summary;
    if (is_empty(area) || !coverage_current(coverage, &summary))
        return;
    float *values = NEW(float, criteria->steps), threshold = (float)criteria->thresholds[id];
    for (size_t step = 0; step < criteria->steps; step++)
        values[step] = step >= steps.begin && step < steps.end
                           ? (float)metrics[id].measure(criteria, id, summary, step - steps.begin)
                           : NAN;
    float top = fmaxf(line_bounds((Line){values, 1}, steps, (Bounds){0, 1e-6F}).high, 1.15F * threshold);
    draw_level(grid, area, (Bounds){0, top}, threshold, ink(grid, INK_ACCENT));
    int level = isnan(threshold) ? -1 : (int)lround((1.0 - CLAMP(threshold / top, 0, 1)) * (4 * area.height - 1)) / 4;
    Pen label =
        pen_at(grid, (Rect){area.x - GUTTER, area.y, GUTTER - 1, area.height}, level + 1 < area.height ? level : -1);
    pen_write_right(&label, ink(grid, INK_ACCENT), "%s", short_number(threshold).text);
    for (int cell = 0; cell < axis.cells; cell++) {
        float value = line_bounds((Line){values, 1}, axis_items(axis, cell), (Bounds){0, 0}).high;
        draw_column(grid, (Rect){area.x + cell, area.y, 1, area.height}, value / top,
                    ink(grid, value > threshold ? INK_GOOD : INK_BORDER));
    }
    free(values);
}

static Rect labelled(Grid *grid, Rect row, const char *label) {
    grid_paragraph(grid, cut_left(&row, GUTTER), ink(grid, INK_DIM), label);
    return row;
}

// The input over its steps. Tokens too wide for their columns run as text instead, around the cursor.
static void draw_input_over(const DrawContext *context, Rect *area, Axis axis) {
    bool flows =
        context_has_tokens(context) && (axis.count > (size_t)axis.cells || input_strip_rows(context, axis, 2) > 1);
    int rows = area->height < 3 ? 0
               : flows          ? MIN(token_rows(context, axis.cells) / 2, area->height / 3)
                                : input_strip_rows(context, axis, area->height / 2);
    Rect input = labelled(context->grid, cut_top(area, rows),
                          context->source->kind == DATA_IMAGE && rows > 2 ? "input, on its side" : "input");
    if (!is_empty(input) && flows)
        draw_tokens(context, input, &(Tint){0});
    else if (!is_empty(input))
        draw_input_strip(context, input, axis, &(Tint){0});
}

// Upright, in the room that the steps leave. False if there is too little.
static bool draw_picture_beside(const DrawContext *context, Rect room) {
    const Dataset *data = context->source;
    int height = MIN(room.height, (int)((size_t)MAX(room.width - 1, 0) * data->steps / data->features / 2)),
        width = (int)(2 * (size_t)height * data->features / data->steps);
    if (data->kind != DATA_IMAGE || width < LEAST_THUMBNAIL)
        return false;
    room = cut_right(&room, width);
    draw_thumbnail(context->grid, cut_top(&room, height), data, context->position);
    return true;
}

static void draw_steps(Explorer *explorer, Grid *grid, Rect area, const Hits *hits) {
    DrawContext context = draw_context(explorer, grid);
    const CoverageState *coverage = coverage_of(&explorer->workspace);
    Axis axis = axis_even((Range){0, coverage->criteria.steps}, area.width - GUTTER, 8);
    if (5 * axis.cells < 3 * (area.width - GUTTER))
        axis.cells = MAX(area.width - GUTTER, 0);
    bool pictured = draw_picture_beside(&context, cut_right(&area, area.width - axis.cells - GUTTER));
    size_t cursor = metric_steps(&coverage->criteria, hits->id).begin + hits->chosen;
    draw_step_hits(grid,
                   labelled(grid,
                            cut_bottom(&area, area.height > 12  ? 3
                                              : area.height > 7 ? 2
                                                                : 1),
                            "suite"),
                   axis, hits);
    draw_ruler(grid, labelled(grid, cut_bottom(&area, 1), "step"), axis, cursor, (Range){0});
    if (workspace_steps(&explorer->workspace) != coverage->criteria.steps)
        return;
    if (!pictured)
        draw_input_over(&context, &area, axis);
    Rect gutter = cut_left(&area, GUTTER);
    labelled(grid, cut_bottom(&gutter, 1), "value");
    draw_own_measure(grid, area, axis, coverage);
    mark_steps(grid, area, axis, cursor);
}

// This input's measure at the chosen step.
static void write_own_value(const CoverageState *coverage, Pen *pen, const Hits *hits) {
    Summary summary;
    if (metrics[hits->id].kind != BY_STEP || !coverage_current(coverage, &summary))
        return;
    double value = metrics[hits->id].measure(hits->criteria, hits->id, summary, hits->chosen);
    bool met = metrics[hits->id].margin(hits->criteria, hits->id, summary, hits->chosen) > 0;
    if (isfinite(value))
        pen_write_right(pen, ink(pen->grid, met ? INK_GOOD : INK_DIM), " this input %s%s", short_number(value).text,
                        met ? " ✓" : "");
}

static void describe_condition(const Workspace *workspace, Grid *grid, Rect area, const Hits *hits) {
    const CoverageState *coverage = coverage_of(workspace);
    if (coverage->criteria.verdicts[hits->id] != VERDICT_GIVEN) {
        grid_paragraph(grid, area, ink(grid, INK_WARNING), coverage->criteria.reasons[hits->id]);
        return;
    }
    Pen first = pen_at(grid, area, 0), second = pen_at(grid, area, 1);
    uint32_t count = hits->tally->hits[hits->chosen];
    pen_write(&first, with(ink(grid, INK_ACCENT), BOLD), "%s ",
              condition_name(&coverage->criteria, hits->id, hits->chosen).text);
    pen_write(&first, ink(grid, count ? INK_GOOD : INK_BAD), "%s%s", count ? "met by " : "is open",
              count ? counted(count, "input").text : "");
    write_own_value(coverage, &first, hits);
    if (!count && pen_room(&first) > 20)
        pen_write(&first, ink(grid, INK_DIM), "; g seeks a test");
    double margin;
    size_t nearest = coverage_nearest(coverage, hits->id, hits->chosen, &margin);
    if (nearest == NOT_FOUND) {
        pen_write(&second, ink(grid, INK_DIM),
                  coverage->suite->count ? "No input of the suite reaches it."
                                         : "The suite is empty: A adds this input.");
        return;
    }
    pen_write(&second, ink(grid, INK_TEXT), "%s: input %s, %s by %.2g", count ? "witness" : "nearest",
              sample_name(workspace->session, coverage->suite->members[nearest]).text, count ? "clear" : "short",
              fabs(margin) < 1e-200 ? 0 : fabs(margin));
    pen_write_right(&second, ink(grid, INK_DIM), coverage->partial ? "" : " ← Enter");
    grid_target(grid, area, (Target){"witness", -1, -1});
}

static void draw_hits_panel(Explorer *explorer, Grid *grid, Rect area, const Hits *hits) {
    CoverageState *coverage = coverage_of(&explorer->workspace);
    const State *state = &explorer->workspace.state;
    const Metric *metric = &metrics[hits->id];
    Phrase title = phrase("%s (%s)", metric_plain_name(hits->id), metric->name);
    Rect inside = draw_panel(grid, area, title.text);
    Pen top = panel_top(grid, area, title.text), bottom = panel_bottom(grid, area);
    if (is_empty(inside))
        return;
    pen_write_right(&top, ink(grid, INK_TEXT), " input %s ",
                    sample_name(explorer->workspace.session, (SampleRef){state->source, state->position}).text);
    pen_write_right(&top, ink(grid, INK_DIM), " %s ", explorer->workspace.session->model->rnns[coverage->rnn].name);
    if (hits->chosen == NOT_FOUND) {
        grid_paragraph(grid, inside, ink(grid, INK_WARNING), coverage->criteria.reasons[hits->id]);
        return;
    }
    bool asks = inside.height > 7 || (metric->kind != BY_STEP && inside.height > hit_grid_rows(hits, inside.width) + 2);
    Pen question = pen_at(grid, cut_top(&inside, asks ? 1 + (inside.height > 16) : 0), 0);
    pen_write(&question, ink(grid, INK_DIM), "%s", metric->question);
    describe_condition(&explorer->workspace, grid,
                       cut_bottom(&inside, coverage->criteria.verdicts[hits->id] == VERDICT_GIVEN ? 2 : 3), hits);
    cut_bottom(&inside, inside.height > 14);
    if (metric->kind == BY_STEP)
        draw_steps(explorer, grid, inside, hits);
    else
        coverage->columns = draw_hit_grid(grid, inside, hits);
    if (coverage->criteria.verdicts[hits->id] == VERDICT_GIVEN)
        write_hits_legend(&bottom, hits);
}

// What a stopped count lacks. The caller frees it.
static char *describe_stop(const Workspace *workspace) {
    const CoverageState *coverage = coverage_of(workspace);
    const Dataset *reference = profiled_data(workspace->session);
    size_t profiled = coverage_measured(coverage, reference);
    if (!coverage->partial)
        return string_format("The count was stopped before it reached the suite, with %s of the reference kept. For a "
                             "quicker one, open the data with --range and --reference-range.",
                             counted(profiled, "input").text);
    return string_format("The count was stopped: the inputs not run may cover more%s.",
                         reference && profiled < reference->count ? ", and move thresholds" : "");
}

static void draw_waiting(const Workspace *workspace, Grid *grid, Rect area) {
    if (coverage_of(workspace)->stopped) {
        char *text = describe_stop(workspace);
        draw_key_hints(grid, area, "coverage", text,
                       (const KeyHint[]){{"Enter", "count the rest"}, {"Esc", "go back"}, {0}});
        free(text);
        return;
    }
    Rect inside = draw_panel(grid, area, "coverage");
    cut_top(&inside, inside.height / 3);
    inside = inset(inside, MAX((inside.width - 56) / 2, 0), 0);
    if (!workspace->background) {
        grid_paragraph(grid, inside, ink(grid, INK_BAD), coverage_of(workspace)->failure.message);
        return;
    }
    const Progress *progress = job_progress(workspace->background);
    size_t done = progress->done, total = progress->total;
    cut_top(&inside,
            grid_paragraph(
                grid, inside, ink(grid, INK_TEXT),
                "Running the inputs through the model, once. After that, thresholds and the suite change at a touch.") +
                1);
    Pen pen = pen_at(grid, inside, 0);
    pen_write_right(&pen, ink(grid, INK_DIM), " %s of %s", with_commas(done).text, with_commas(total).text);
    draw_meter(&pen, pen_room(&pen), (double)done / (double)MAX(total, 1), ink(grid, INK_ACCENT));
    Pen hint = pen_at(grid, inside, 2);
    pen_write(&hint, ink(grid, INK_DIM), "Esc stops it, and keeps what was counted.");
}

static void draw_side(const Workspace *workspace, Grid *grid, Rect side) {
    const CoverageState *coverage = coverage_of(workspace);
    const Task *task = &workspace->session->task;
    bool has_classes =
        task->kind == TASK_CLASSIFY && task->rows == 1 && workspace->session->data && workspace->session->data->labels;
    Rect list =
        cut_top(&side, side.height < METRICS + 2 + 4 ? side.height - (side.height > METRICS + 2 ? 5 : 0) : METRICS + 2);
    draw_metrics_panel(grid, list, coverage);
    Pen edge = panel_bottom(grid, list);
    if (!workspace->session->reference && !coverage->criteria.profile_is_stored)
        pen_write_right(&edge, ink(grid, INK_WARNING), " DATA is its own reference ");
    if (has_classes && side.height >= 14)
        draw_classes_panel(grid, cut_bottom(&side, MIN((int)MIN(task->classes, 64) + 2, side.height - 7)), coverage,
                           task);
    else if (setting_is(&workspace->state.settings, "coverage.side", "classes"))
        draw_classes_panel(grid, cut_bottom(&side, side.height), coverage, task);
    draw_growth_panel(grid, side, coverage);
}

static void draw_coverage(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    const CoverageState *coverage = coverage_of(workspace);
    if (!coverage->ready && !coverage->partial) {
        draw_waiting(workspace, grid, area);
        return;
    }
    if (coverage->partial) {
        char *text = describe_stop(workspace);
        grid_paragraph(grid, inset(cut_bottom(&area, area.width < 80 ? 2 : 1), 1, 0), ink(grid, INK_WARNING), text);
        free(text);
    }
    char *lead = coverage_lead(coverage, suite_is_filtered(workspace));
    draw_lead_sentence(grid, &area, area.height < 17 ? 0 : area.width < 80 ? 2 : 1, lead);
    free(lead);
    draw_side(workspace, grid, cut_left(&area, area.width < 80 ? 27 : area.width < 110 ? 32 : 44));
    Hits hits = {&coverage->criteria, coverage->metric, &coverage->tallies[coverage->metric],
                 coverage_condition(workspace), coverage->gained_from};
    int rows = area.height < 17 ? 4 : area.height / 4 + 1;
    // A grid that needs few rows leaves the rest to the charts.
    if (metrics[hits.id].kind != BY_STEP && hits.chosen != NOT_FOUND)
        rows =
            CLAMP(area.height - 7 - (metrics[hits.id].kind == BY_WORD ? 2 : 1) * hit_grid_rows(&hits, area.width - 4),
                  rows - (hits.id == METRIC_KMNC), area.height * 3 / 5);
    Rect charts = cut_bottom(&area, rows);
    draw_hits_panel(explorer, grid, area, &hits);
    if (metrics[hits.id].kind == BY_WORD)
        draw_spelling_panel(grid, cut_right(&charts, charts.width / 2), coverage);
    draw_distribution_panel(grid, charts, coverage);
}

static void coverage_csv(Explorer *explorer, Text *csv) {
    const CoverageState *coverage = coverage_of(&explorer->workspace);
    text_add(csv, "metric,index,condition,%shits\n", coverage->partial ? "partial_" : "");
    for (MetricId id = 0; (coverage->ready || coverage->partial) && id < METRICS; id++) {
        for (size_t k = 0; coverage->criteria.verdicts[id] == VERDICT_GIVEN && k < coverage->tallies[id].total; k++) {
            text_add(csv, "%s,%zu,", metrics[id].name, k);
            text_add_csv(csv, condition_name(&coverage->criteria, id, k).text);
            text_add(csv, ",%u\n", coverage->tallies[id].hits[k]);
        }
    }
}

// clang-format off
#define MOVING_KEYS                                                                                   \
    {"Down j WheelDown", "metric +1", "measure", "↑↓", "choose the next measure, or the one before"}, \
    {"Up k WheelUp", "metric -1", .does = "choose the next measure, or the one before"},              \
    {"Right l", "condition +1", "move", "←→", "choose the next condition, or the one before"},        \
    {"Left h", "condition -1", .does = "choose the next condition, or the one before"},               \
    {"S-Down J PageDown", "condition down", .does = "choose the condition below, or above"},          \
    {"S-Up K PageUp", "condition up", .does = "choose the condition below, or above"}
// clang-format on

static const Binding coverage_keys[] = {
    MOVING_KEYS,
    {"Z", "fuzz", "fuzz"},
    {"x", "condition open", "next miss", .does = "go to the next condition that no test meets"},
    {"g", "generate", "generate"},
    {"Space", "suite next", "add next", "space", "go to the next input, and add it to the suite"},
    {"Enter", "witness", .does = "go to the test that meets this condition best, or misses it least"},
    {"+ =", "threshold up", "threshold", "+ -"},
    {"-", "threshold down"},
    {"C", "suite clear", "clear", .does = "empty the suite"},
    {"A", "suite add", "add", .does = "add this input to the suite"},
    {"D", "suite drop", "drop", .does = "take this input out of the suite, or else the last one added"},
    {"W", "suite all", "all", .does = "make the suite all of the data, or all that the filter keeps"},
    {"S", "suite", .does = "list the suite"},
    {"y", "set coverage.side next"},
    {0},
};

static const Binding stopped_keys[] = {
    {"Enter", "recount", "count the rest", "enter"}, {"Escape", "cancel", "back", "esc"}, {0}};

static const Binding partial_keys[] = {
    {"Enter", "recount", "count the rest", "enter"},
    MOVING_KEYS,
    {"+ =", "threshold up", "threshold", "+ -"},
    {"-", "threshold down"},
    {"x", "condition open", "next open"},
    {"y", "set coverage.side next"},
    {0},
};

static const Binding *keys_now(const Explorer *explorer) {
    const CoverageState *coverage = coverage_of(&explorer->workspace);
    return coverage->partial ? partial_keys : coverage->stopped ? stopped_keys : coverage_keys;
}

const View coverage_view = {
    "coverage",
    "Coverage",
    3,
    "What the test set has never made this layer do. The tests, or suite, start as all of DATA; empty it and add "
    "inputs one at a "
    "time to see what each gains. A metric has a condition for each step, word or unit: a cross is open, and colour "
    "counts the inputs that meet it. pos and neg are the sums of the positive and of the negative entries of h. A word "
    "is a curve cut into low and high bands, drawn as its shape. Enter goes to the input that meets a condition best, "
    "or misses it least. The lower chart counts every value measured in the suite, with ▲ at the threshold.",
    draw_coverage,
    coverage_keys,

    coverage_csv,
    .own_hints = true,
    .keys_now = keys_now,
    .help_topic = "metrics",
};
