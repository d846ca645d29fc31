// Would my tests notice a broken model?
#include "app/view_work.h"
#include "features/mutants/mutants.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "ui/input/panels.h"

#include <inttypes.h>
#include <string.h>

enum { VERDICT_WIDTH = 10 };

typedef struct {
    size_t first_row;
} MutantsViewState;

// Plain words, then the term and the score where there is room for them. Without a term, a meter.
static void draw_score_row(Grid *grid, Rect row, const char *words, const char *term, Scores scores) {
    enum { WORDS_WIDTH = 27, LAYER_WIDTH = 17 };
    Pen pen = pen_at(grid, row, 0);
    pen_write_right(&pen, ink(grid, scores.killed ? INK_TEXT : INK_BAD), " %5s",
                    phrase("%zu/%zu", scores.killed, scores.mutants).text);
    if (row.width > 40)
        pen_write_right(&pen, ink(grid, INK_DIM), " %.2f", scores.score);
    pen_write(&pen, ink(grid, term ? INK_TEXT : INK_TITLE), "%s", words);
    pen.x = MAX(pen.x + 1, row.x + (term ? WORDS_WIDTH : LAYER_WIDTH));
    if (!term)
        draw_meter(&pen, pen_room(&pen), (double)scores.killed / (double)scores.mutants, ink(grid, INK_GOOD));
    else if (pen_room(&pen) >= 4)
        pen_write(&pen, ink(grid, INK_DIM), "%s", term);
}

static void draw_gauge(Grid *grid, Rect *area, const char *name, double share, Ink colour) {
    Pen pen = pen_at(grid, cut_top(area, 1), 0);
    pen_write_right(&pen, ink(grid, INK_TEXT), " %3.0f%%", 100 * share);
    pen_write(&pen, ink(grid, INK_TEXT), "%-*s", MIN(pen_room(&pen), 19), name);
    draw_meter(&pen, pen_room(&pen), share, ink(grid, colour));
}

static void draw_totals(Grid *grid, Rect area, const Workspace *workspace) {
    const MutantsState *mutation = mutants_of(workspace);
    const MutationAnalysis *analysis = mutation->analysis;
    Scores scores = analysis_scores(analysis, MUTATIONS, ANY_SITE);
    // A small model may have fewer mutants than were asked for.
    bool unfinished = analysis->done < analysis->options.count && (workspace->job || analysis->cancelled);
    const char *title = analysis->options.approximation != APPROX_NONE ? "approximate score"
                        : unfinished                                   ? "score so far"
                                                                       : "score";
    Rect inside = draw_panel(grid, area, title);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area);
    pen_write_right(&top, with(ink(grid, INK_ACCENT), BOLD), " %.3f ", scores.score);
    if (killers_in_suite(workspace, EVERY))
        pen_write_right(&top, ink(grid, INK_GOOD), " +%zu new ", killers_in_suite(workspace, EVERY));
    draw_gauge(grid, &inside, phrase("%zu of %zu killed", scores.killed, scores.mutants).text,
               (double)scores.killed / (double)scores.mutants, INK_GOOD);
    // The score counts a mutant once for each class, which is why it is lower than the share killed.
    if (analysis->classes > 1)
        draw_gauge(grid, &inside, "by one class alone", scores.score, INK_GOOD);
    double saved = 1 - (double)analysis->multiply_adds / (double)analysis->plain_multiply_adds;
    if (saved > 0)
        draw_gauge(grid, &inside, "computing saved", saved, INK_TITLE);
    Pen note = pen_at(grid, inside, 0);
    if (analysis->rejected && inside.width > 36)
        pen_write(&note, ink(grid, INK_DIM), "%zu too badly broken, and drawn again", (size_t)analysis->rejected);
    pen_write_right(&bottom, ink(grid, analysis->labelled ? INK_DIM : INK_WARNING), " %s%s ",
                    counted(analysis->usable, "test").text, analysis->labelled ? " it gets right" : ", no labels");
}

static void draw_breakdown(Grid *grid, Rect area, const MutationAnalysis *analysis, const Model *model) {
    const char *title = "by layer and change";
    Rect inside = draw_panel(grid, area, title);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area);
    pen_write_right(&top, ink(grid, INK_DIM), inside.width > 40 ? " score killed " : " killed ");
    for (size_t k = 0; k < 2 * model->layer_count; k++) {
        Scores scores = analysis_scores(analysis, MUTATIONS, (Site){k / 2, k % 2});
        if (scores.mutants)
            draw_score_row(grid, cut_top(&inside, 1), site_name(model, (Site){k / 2, k % 2}), NULL, scores);
    }
    // The lowest first, since a small screen cannot show them all.
    double keys[MUTATIONS];
    size_t order[MUTATIONS], used = 0;
    for (MutationId id = 0; id < MUTATIONS; id++) {
        keys[id] = -analysis_scores(analysis, id, ANY_SITE).score;
        used += isnan(keys[id]) ? 0U : 1U;
    }
    order_descending(keys, MUTATIONS, order);
    cut_top(&inside, (size_t)inside.height > used);
    if (used > (size_t)inside.height)
        pen_write_right(&bottom, ink(grid, INK_DIM), " the %d lowest of %zu ", inside.height, used);
    for (size_t k = 0; k < used; k++)
        draw_score_row(grid, cut_top(&inside, 1), mutation_help((MutationId)order[k]),
                       mutation_name((MutationId)order[k]), analysis_scores(analysis, (MutationId)order[k], ANY_SITE));
}

// Mutants that are described alike differ in their random draws, which the end of their names stands for.
static bool has_twin(const MutationAnalysis *analysis, const MutantResult *result) {
    for (size_t k = 0, done = analysis->done; k < done; k++)
        if (&analysis->results[k] != result && analysis->results[k].spec.site.layer == result->spec.site.layer &&
            string_equal(analysis->results[k].description.text, result->description.text))
            return true;
    return false;
}

// The matrix's columns. The classes get what the words leave.
typedef struct {
    int site_width;
    Axis classes;
    bool cuts; // some descriptions
} Columns;

static Columns matrix_columns(const DrawContext *context, const MutationAnalysis *analysis, size_t count, int width) {
    enum { LEAST_CELLS = 10, FEW_CLASSES = 4, WIDEST_CLASS = 9 };
    int site = 0, description = 0, classes = (int)analysis->classes;
    for (const MutantResult *result = analysis->results; result < analysis->results + count; result++) {
        site = MAX(site, (int)string_width(site_name(context->session->model, result->spec.site)) + 1);
        description = MAX(description, (int)string_width(result->description.text) + 1);
    }
    int room = width - VERDICT_WIDTH - site - description, name = 1;
    const Strings *names = &analysis->oracle.task->class_names;
    for (size_t k = 0; classes <= FEW_CLASSES && k < names->count; k++)
        name = CLAMP((int)string_width(names->items[k]) + 1, name, WIDEST_CLASS);
    int cells = MAX(room, MIN(classes, LEAST_CELLS)); // many classes share cells
    Axis axis = axis_even((Range){0, analysis->classes}, cells, classes <= FEW_CLASSES ? MAX(name, 4) : 2);
    return (Columns){site, axis, axis.cells > room};
}

static void draw_matrix_row(const DrawContext *context, Rect row, const Columns *columns, size_t index, bool selected) {
    Axis classes = columns->classes;
    Grid *grid = context->grid;
    const MutantsState *mutation = mutants_of(&context->explorer->workspace);
    const MutantResult *result = &mutation->analysis->results[index];
    bool since_killed = killers_in_suite(&context->explorer->workspace, index);
    Pen tail = pen_at(grid, cut_right(&row, VERDICT_WIDTH), 0);
    if (result->kills)
        pen_write_right(&tail, ink(grid, INK_DIM), "%s",
                        result->inherited                      ? "inherited"
                        : analysis_is_full(mutation->analysis) ? counted(result->kills, "kill").text
                                                               : "killed");
    else
        pen_write_right(&tail, ink(grid, since_killed ? INK_GOOD : INK_BAD), "%s",
                        since_killed ? "new test" : survivor_verdict(mutation->analysis, result));
    Rect cells = cut_right(&row, classes.cells);
    for (int cell = 0; cell < classes.cells; cell++) {
        uint32_t kills = 0;
        for (size_t class = axis_items(classes, cell).begin; class < axis_items(classes, cell).end; class ++)
            kills += result->by_class[class];
        Colour fill = theme_ramp(grid->theme, RAMP_GATE, 0.35 + 0.65 * log(MAX(kills, 1)) / log(30));
        grid_put(grid, cells.x + cell, cells.y, kills ? L'▆' : L'·',
                 kills ? coloured(grid, fill) : ink(grid, INK_BORDER));
    }
    Pen pen = pen_at(grid, row, 0);
    pen.end--;
    Style style = selected ? with(ink(grid, INK_ACCENT), BOLD) : ink(grid, INK_TEXT);
    int from = pen.x;
    pen_write(&pen, style, "%s", site_name(context->session->model, result->spec.site));
    pen.x = MIN(from + columns->site_width, pen.end);
    Style quiet = ink(grid, selected ? INK_ACCENT : INK_DIM);
    Phrase draw = has_twin(mutation->analysis, result) ? phrase(" #%" PRIu64, result->spec.key) : (Phrase){{0}};
    Pen words = pen;
    words.end -= (int)string_width(draw.text);
    if (pen_room(&words) >= MIN((int)string_width(result->description.text), 13))
        pen_write(&words, quiet, "%s", result->description.text);
    pen.x = words.x;
    pen_write(&pen, quiet, "%s", draw.text);
    if (selected)
        grid_put(grid, row.x - 1, row.y, L'▶', with(ink(grid, INK_ACCENT), BOLD));
}

static void draw_matrix(const DrawContext *context, Rect area) {
    Grid *grid = context->grid;
    const MutantsState *mutation = mutants_of(&context->explorer->workspace);
    const MutationAnalysis *analysis = mutation->analysis;
    size_t count, *order = mutation_order(analysis, &count), selected = MIN(mutation->selected, count - 1);
    const char *title = "mutants";
    Rect inside = draw_panel(grid, area, title);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area);
    Columns columns = matrix_columns(context, analysis, count, inside.width);
    Axis classes = columns.classes;
    for (size_t class = 0; classes.count <= (size_t)classes.cells && analysis->classes > 1 && class < classes.count;
         class ++) {
        Rect span = axis_span(classes, class);
        Pen pen = {grid, inside.x + inside.width - VERDICT_WIDTH - classes.cells + span.x, area.y};
        pen.end = pen.x >= top.x ? pen.x + span.width : 0;
        const char *name = analysis->oracle.task->class_names.items[class];
        pen.end -= span.width > 2;
        // A cut name ends in an ellipsis, for which the narrowest columns have no room.
        if (span.width > 2 || string_width(name) == 1)
            pen_write(&pen, class_style(context, class), "%s", name);
    }
    top.end = inside.x + inside.width - VERDICT_WIDTH - classes.cells;
    if (analysis->classes > 1)
        pen_write_right(&top, ink(grid, INK_DIM), " kills, by class ");
    top.end -= analysis->classes > 1;
    pen_write_right(&top, ink(grid, INK_DIM), " kill: a test's answer changes ");
    const MutantResult *chosen = &analysis->results[order[selected]];
    Pen about = pen_at(grid, cut_bottom(&inside, columns.cuts), 0);
    pen_write(&about, ink(grid, INK_ACCENT), "%s", chosen->description.text);
    char *name = mutant_spec_name(context->session->model, chosen->spec);
    pen_write(&bottom, ink(grid, INK_DIM), " :mutant %s ", name);
    pen_write_right(&bottom, ink(grid, INK_DIM), " %zu of %zu ", selected + 1, count);
    Range rows = scroll_to(&((MutantsViewState *)view_state(context->explorer, &mutants_view))->first_row,
                           (size_t)MAX(inside.height, 1), (Range){0, count}, selected);
    for (size_t row = rows.begin; row < rows.end && !is_empty(inside); row++) {
        Rect line = cut_top(&inside, 1);
        grid_target(grid, line, (Target){"mutant-row", (long)row, -1});
        draw_matrix_row(context, line, &columns, order[row], row == selected);
    }
    free(name);
    free(order);
}

static void write_fragile(const DrawContext *context, Pen pen, const MutationAnalysis *analysis) {
    double *shares = NEW(double, analysis->test_count);
    size_t count, *tests = fragile_tests(analysis, &count);
    analysis_fragility(analysis, shares);
    pen_write(&pen, ink(context->grid, INK_DIM), count ? " kill most (fragile): " : " no test stands out as a killer ");
    for (size_t k = 0; k < count && pen_room(&pen) > 11; k++) {
        pen_write(&pen, ink(context->grid, INK_TEXT), "%s",
                  sample_name(context->session, analysis->tests[tests[k]]).text);
        pen_write(&pen, ink(context->grid, INK_DIM), " (%.0f%%) ", 100 * shares[tests[k]]);
    }
    free(tests);
    free(shares);
}

// Words do not fit over their bars, so those at the sensitive steps are spelled out.
static void write_sensitive_tokens(const DrawContext *context, Pen pen, const size_t *order, size_t count) {
    for (size_t k = 0; k < count; k++) {
        Range real = context->trace->real;
        Phrase token =
            order[k] >= real.begin && order[k] < real.end ? context_token(context, order[k]) : phrase("(padding)");
        if (!k)
            pen_write(&pen, ink(context->grid, INK_DIM), "in input %s:",
                      sample_name(context->session, (SampleRef){context->source, context->position}).text);
        if ((int)(string_width(token.text) + string_width(phrase("  %zu ", order[k]).text)) > pen_room(&pen))
            break;
        pen_write(&pen, ink(context->grid, INK_DIM), "  %zu ", order[k]);
        pen_write(&pen, ink(context->grid, INK_TEXT), "%s", token.text);
    }
}

// A dot marks where no mutant acted, which is not the same as no move.
static void draw_moves(Grid *grid, Rect area, Axis axis, const float *moves, float most, const size_t *sensitive,
                       size_t count) {
    for (int cell = 0; cell < axis.cells && !is_empty(area); cell++) {
        Range steps = axis_items(axis, cell);
        bool tried = false, stands_out = false;
        for (size_t step = steps.begin; step < steps.end; step++)
            tried |= !isnan(moves[step]);
        for (size_t k = 0; k < count; k++)
            stands_out |= sensitive[k] >= steps.begin && sensitive[k] < steps.end;
        if (!tried)
            grid_put(grid, area.x + cell, area.y + area.height - 1, L'·', ink(grid, INK_BORDER));
        else if (most > 0)
            draw_column(grid, (Rect){area.x + cell, area.y, 1, area.height},
                        0.95 * line_bounds((Line){moves, 1}, steps, (Bounds){0, 0}).high / most,
                        stands_out ? ink(grid, INK_WARNING) : coloured(grid, grid->theme->series[0]));
    }
}

static void draw_sensitivity(const DrawContext *context, Rect area, const MutationAnalysis *analysis) {
    static const char title[] = "harm by step";
    Grid *grid = context->grid;
    Rect inside = draw_panel(grid, area, title);
    size_t steps = analysis->tests[0].source->steps, dynamic = 0;
    if (is_empty(inside))
        return;
    if (!analysis_is_full(analysis)) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "These need every test run on every mutant.");
        return;
    }
    write_fragile(context, panel_bottom(grid, area), analysis);
    for (MutationId id = MUTATE_SSC; id < MUTATIONS; id++)
        dynamic += analysis_scores(analysis, id, ANY_SITE).mutants;
    if (!dynamic) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "No mutant here acts at one step. Try: mutants --op ssc,dgc");
        return;
    }
    float *moves = NEW(float, steps);
    analysis_sensitivity(analysis, moves);
    size_t count, *sensitive = sensitive_steps(analysis, &count);
    float most = line_bounds((Line){moves, 1}, (Range){0, steps}, (Bounds){0, 0}).high;
    Pen top = panel_top(grid, area, title);
    pen_write_right(&top, ink(grid, INK_DIM), " output moves ≤ %.2g ", most);
    if (count)
        pen_write_right(&top, ink(grid, INK_WARNING), " █ sensitive");
    Axis axis = {0, steps, inside.width};
    draw_ruler(grid, cut_bottom(&inside, 1), axis, NOT_FOUND, (Range){0});
    Axis own = {0, trace_rnn_steps(context->trace, context->cursor.rnn), inside.width};
    bool fits = context->trace->steps == steps, tokens = context_has_tokens(context);
    if (fits && tokens && count && inside.height > 2)
        write_sensitive_tokens(context, pen_at(grid, cut_top(&inside, 1), 0), sensitive, count);
    else if (fits && !tokens && inside.height > 5)
        draw_input_strip(context, cut_top(&inside, input_strip_rows(context, own, inside.height / 2)), own, &(Tint){0});
    draw_moves(grid, inside, axis, moves, most, sensitive, count);
    free(sensitive);
    free(moves);
}

// The score in plain words, and under it as many of the other findings as fit whole.
static void draw_verdict(const DrawContext *context, Rect *area, const MutantsState *mutation) {
    const MutationAnalysis *analysis = mutation->analysis;
    Scores scores = analysis_scores(analysis, MUTATIONS, ANY_SITE);
    bool roomy = area->height >= 20;
    char *lead = string_format("%s %s%zu of %s of the model (mutants).",
                               analysis->test_count < mutation->suite->count
                                   ? phrase("A sample of %zu tests notices", analysis->test_count).text
                                   : "The tests notice",
                               score_hedge(analysis), scores.killed, counted(scores.mutants, "broken version").text);
    draw_lead_sentence(context->grid, area, 1, lead);
    free(lead);
    Findings findings = mutation_findings(analysis, context->session);
    Pen pen = pen_at(context->grid, inset(*area, 1, 0), roomy ? 0 : -1);
    int from = pen.x;
    if (mutation->is_quick && analysis->oracle.task->kind == TASK_REGRESS)
        pen_write(&pen, ink(context->grid, INK_WARNING),
                  "A quick look; M runs all. Only a move of %.3g is noticed (oracle.delta).", analysis->oracle.delta);
    else if (mutation->is_quick)
        pen_write(&pen, ink(context->grid, INK_WARNING),
                  "This is a quick look. M runs 100 mutants against every test.");
    for (size_t k = 1; !mutation->is_quick && k < findings.count; k++) {
        if ((int)string_width(findings.items[k].text) > pen_room(&pen))
            break;
        pen_write(&pen, ink(context->grid, INK_TEXT), "%s", findings.items[k].text);
        pen.x = MIN(pen.x + 1, pen.end);
    }
    cut_top(area, pen.x > from);
    findings_free(&findings);
}

// The analysis blames the labels or the scale, which is wrong where a filter has picked the mistakes.
static const char *why_no_mutants(const Workspace *workspace) {
    const MutantsState *mutation = mutants_of(workspace);
    return strstr(mutation->failure.message, "gets none of") && suite_is_filtered(workspace)
               ? "The model gets every input in the filter wrong, so none can kill a mutant. * drops the filter."
               : mutation->failure.message;
}

static void draw_mutants(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    const MutationAnalysis *analysis = mutants_of(workspace)->analysis;
    if (!analysis || !analysis->done) {
        static const KeyHint hints[] = {{"M", "run 100 against the suite"},
                                        {":mutants --count 20", "or fewer"},
                                        {":help mutants", "choose operators and layers"},
                                        {0}};
        draw_awaited(grid, area, "mutants",
                     "Would the tests notice a slightly broken model? Such a model is a mutant, and a test kills it by "
                     "getting another answer from it. One that survives is a fault that the tests would miss.",
                     hints, view_work_progress(workspace, analysis ? "mutants" : QUICK_WORK),
                     why_no_mutants(workspace));
        return;
    }
    DrawContext context = draw_context(explorer, grid);
    int totals = 4 + (analysis->classes > 1) + (analysis->rejected > 0), height = area.height;
    draw_verdict(&context, &area, mutants_of(workspace));
    if (area.width >= 130) {
        Rect side = cut_left(&area, 48);
        draw_totals(grid, cut_top(&side, totals), workspace);
        draw_breakdown(grid, side, analysis, workspace->session->model);
        draw_sensitivity(&context, cut_bottom(&area, area.height < 18 ? 0 : area.height / 3), analysis);
    } else if (height >= 20 && area.width >= 80) { // the matrix takes the whole width, for its descriptions
        Rect below = cut_bottom(&area, (height + 1) / 2);
        draw_breakdown(grid, cut_left(&below, area.width < 100 ? 37 : 48), analysis, workspace->session->model);
        draw_totals(grid, cut_top(&below, 4), workspace);
        draw_sensitivity(&context, below, analysis);
    } else {
        Rect below = cut_bottom(&area, MAX(totals, area.height * 2 / 5));
        draw_totals(grid, cut_left(&below, 27), workspace);
        draw_breakdown(grid, below, analysis, workspace->session->model);
    }
    draw_matrix(&context, area);
}

static void mutants_csv(Explorer *explorer, Text *csv) {
    const MutationAnalysis *analysis = mutants_of(&explorer->workspace)->analysis;
    text_add(csv, "mutant,classes_killed");
    for (size_t class = 0; analysis && class < analysis->classes; class ++)
        text_add(csv, ",%sclass_%zu", analysis_is_full(analysis) ? "" : "partial_", class);
    for (size_t k = 0, done = analysis ? analysis->done : 0; k < done; k++) {
        char *name = mutant_spec_name(explorer->workspace.session->model, analysis->results[k].spec);
        text_add(csv, "\n");
        text_add_csv(csv, name);
        text_add(csv, ",%zu", analysis->results[k].classes_killed);
        for (size_t class = 0; class < analysis->classes; class ++)
            text_add(csv, ",%u", analysis->results[k].by_class[class]);
        free(name);
    }
    text_add(csv, "\n");
}

static const Binding mutants_keys[] = {
    {"Down j WheelDown", "mutant-row +1", "mutant", "↑↓"},
    {"Up k WheelUp", "mutant-row -1"},
    {"PageDown J", "mutant-row +10"},
    {"PageUp K", "mutant-row -10"},
    {"Enter", "mutant", "compare", "enter"},
    {"g", "kill", "find a killer"},
    {"M", "mutants", "run all"},
    {0},
};

const View mutants_view = {
    "mutants",
    "Mutants",
    6,
    "Whether the tests would notice a slightly broken model. Each row is a mutant, survivors first, and each column a "
    "class: a block means that tests of that class, which the original gets right, get another answer from the mutant. "
    "The score is the share of blocks filled. Computing is saved by never recomputing what a mutant shares with the "
    "original. "
    "The bars are the mean move of the output under the mutants at each step, with a dot where there was none. A step "
    "is called sensitive, or an input fragile, only if it stands out from chance, which can take several hundred "
    "mutants.",
    draw_mutants,
    mutants_keys,
    .csv = mutants_csv,
    .own_hints = true,
    .state_size = sizeof(MutantsViewState),
};
