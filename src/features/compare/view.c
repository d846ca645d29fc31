// Why does this input fool the model?
#include "features/step/panels.h"

#include "app/view_work.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

enum { LEAST_UNIT_ROWS = 4 };

typedef struct {
    const DrawContext *original, *other;
    const CompareState *comparison;
    Axis axis; // of columns
} Strips;

static bool shows_findings(const Workspace *workspace) {
    return setting_is(&workspace->state.settings, "compare.findings", "on");
}

static Rect strip(const Strips *strips, Rect *area, int rows, const char *label) {
    Rect row = cut_top(area, rows);
    Pen pen = pen_at(strips->other->grid, cut_left(&row, compare_gutter(strips->other)), (row.height - 1) / 2);
    pen_write(&pen, ink(strips->other->grid, INK_DIM), "%s", label);
    row.width = strips->axis.cells;
    for (int cell = 0; cell < row.width; cell++)
        grid_target(
            strips->other->grid, (Rect){row.x + cell, row.y, 1, row.height},
            (Target){"goto", (long)pair_step(&strips->comparison->pair, axis_items(strips->axis, cell).begin), -1});
    return row;
}

static void draw_distances(const Strips *strips, Rect row, bool of_states) {
    const Pair *pair = &strips->comparison->pair;
    float *values = NEW(float, pair->count);
    for (size_t k = 0; k < pair->count; k++)
        values[k] = of_states ? pair->columns[k].divergence : pair->columns[k].difference;
    draw_bars(strips->other->grid, row, strips->axis, (Line){values, 1},
              (Shade){RAMP_HEAT, line_bounds((Line){values, 1}, (Range){0, pair->count}, (Bounds){0, 1e-9F}).high});
    free(values);
}

static void draw_patch_row(const Strips *strips, Rect row, const Effect *effects) {
    Grid *grid = strips->other->grid;
    const Pair *pair = &strips->comparison->pair, *unpoked = &strips->comparison->unpoked_pair;
    for (int cell = 0; row.height && cell < row.width; cell++) {
        Range columns = axis_items(strips->axis, cell);
        Effect best = {NAN};
        for (size_t k = columns.begin; k < columns.end; k++)
            if (pair->columns[k].b != NOT_FOUND &&
                (isnan(best.share) || effects[pair->columns[k].b].share > best.share))
                best = effects[pair->columns[k].b];
        Rect span = axis_span(strips->axis, columns.begin);
        if (isnan(best.share)) {
            if (strips->comparison->partial.kinds)
                grid_put(grid, row.x + cell, row.y, '?', ink(grid, INK_BORDER));
            continue;
        }
        Shade shade = {RAMP_SIGNED, 1};
        draw_halves(grid, row.x + cell, row.y, shade, best.share, best.share);
        Colour fill = shade_colour(grid, shade, best.share);
        if (best.restores && (unpoked->disagrees != NOT_FOUND || unpoked->changed) &&
            cell == span.x + (span.width - 1) / 2)
            grid_put(grid, row.x + cell, row.y, best.share < NARROW_WIN ? L'○' : L'✓',
                     grid->shaded ? ink(grid, INK_GOOD) : (Style){theme_text_on(grid->theme, fill), fill, BOLD});
    }
}

static float h_apart(const Strips *strips, const Column *column, size_t unit) {
    size_t rnn = strips->comparison->pair.rnn;
    return run_signal(strips->other->trace->run, rnn, SIGNAL_H, column->b_at, 0)[unit] -
           run_signal(strips->original->trace->run, rnn, SIGNAL_H, column->a_at, 0)[unit];
}

static const Column *last_column(const Strips *strips, int cell) {
    return &strips->comparison->pair.columns[axis_items(strips->axis, cell).end - 1];
}

// The units whose patches undo most or, until that is known, that drift furthest by the end. Returns their shade.
static Shade draw_unit_rows(const Strips *strips, Rect area) {
    Grid *grid = strips->other->grid;
    const CompareState *comparison = strips->comparison;
    const Pair *pair = &comparison->pair;
    size_t units = strips->other->layer->units, *order = NEW(size_t, units),
           rows = MIN(units, (size_t)MAX(area.height, 0));
    double *keys = NEW(double, units);
    for (size_t unit = 0; unit < units; unit++)
        keys[unit] = comparison->patches.kinds ? comparison->patches.by_unit[unit].share
                                               : fabsf(h_apart(strips, &pair->columns[pair->count - 1], unit));
    order_descending(keys, units, order);
    float largest = 0;
    for (size_t k = 0; k < rows; k++)
        for (int cell = 0; cell < strips->axis.cells; cell++)
            largest = fmaxf(largest, fabsf(h_apart(strips, last_column(strips, cell), order[k])));
    Shade shade = {RAMP_SIGNED, round_scale(largest)};
    for (size_t k = 0; k < rows; k++) {
        size_t unit = order[k];
        Pen label = pen_at(grid, area, 0);
        Rect row = strip(strips, &area, 1, "");
        label.end = row.x - 1;
        pen_write(&label, ink(grid, unit == strips->other->cursor.unit ? INK_ACCENT : INK_DIM), "h[%zu]", unit);
        for (int cell = 0; cell < row.width; cell++) {
            const Column *column = last_column(strips, cell);
            draw_halves(grid, row.x + cell, row.y, shade, h_apart(strips, column, unit), h_apart(strips, column, unit));
            grid_target(grid, (Rect){row.x + cell, row.y, 1, 1}, (Target){"goto", (long)column->b_at, (long)unit});
        }
    }
    free(keys);
    free(order);
    return shade;
}

static void draw_column_ruler(const Strips *strips, Rect row) {
    const DrawContext *context = strips->other;
    const Pair *pair = &strips->comparison->pair;
    if (pair->in_step) {
        draw_ruler(context->grid, row, strips->axis, context->cursor.step, (Range){0});
        return;
    }
    grid_fill(context->grid, row, L'─', ink(context->grid, INK_BORDER));
    Rect at = axis_span(strips->axis, pair_column(pair, context->cursor.step));
    // Gaps make the steps uneven, so each label is read off its column.
    int gap = (int)string_width(phrase("%zu", context->steps.end).text) + 2;
    for (int cell = 0; row.height && cell + gap < row.width; cell += 2 * gap) {
        Pen label = {context->grid, row.x + cell, row.y, row.x + row.width};
        if (cell + gap <= at.x || cell > at.x + at.width + gap)
            pen_write(&label, ink(context->grid, INK_DIM), "%zu",
                      pair_step(pair, axis_items(strips->axis, cell).begin));
    }
    Pen pen = {context->grid, row.x + at.x + (at.width - 1) / 2, row.y, row.height ? row.x + row.width + 1 : 0};
    pen_write(&pen, with(ink(context->grid, INK_ACCENT), BOLD), pen_room(&pen) > 5 ? "▲%zu" : "▲",
              context->cursor.step);
}

static void draw_says(const Strips *strips, const DrawContext *context, Rect row) {
    Range steps = strips->comparison->pair.in_step ? (Range){0, strips->axis.count}
                                                   : trace_rnn_real(context->trace, context->cursor.rnn);
    DrawContext whole = *context;
    whole.steps = steps;
    if (strips->comparison->pair.in_step)
        whole.beside = (context == strips->original ? strips->other : strips->original)->trace;
    draw_readout_strip(&whole, row, (Axis){steps.begin, steps.end - steps.begin, row.width});
}

static Phrase patch_label(const DrawContext *context, Signal signal) {
    if (compare_spells_out(context))
        return phrase("patch %s", signal == SIGNALS ? "state" : signal_info(signal)->title);
    return phrase("patch %s", signal != SIGNALS                    ? patch_name(signal)
                              : context->layer->kind == LAYER_LSTM ? "c,h"
                                                                   : "h");
}

// Their caption goes on `edge` unless patch rows lie between.
static void draw_units_apart(const Strips *strips, Rect area, Pen *edge, Pen *legend) {
    Grid *grid = strips->other->grid;
    Pen own = pen_at(grid, cut_top(&area, !edge), 0);
    Shade shade = draw_unit_rows(strips, area);
    pen_write_right(edge ? edge : &own, ink(grid, INK_DIM), " each unit's h, less the %s run's (±%g) ",
                    original_name(&strips->other->explorer->workspace), shade.scale);
    if (edge)
        draw_legend(legend, shade);
}

static void draw_strips(Strips *strips, Rect area) {
    Grid *grid = strips->other->grid;
    const Workspace *workspace = &strips->other->explorer->workspace;
    const Patches *patches = comparison_patches(strips->comparison);
    const char *title = workspace->session->model->rnns[strips->comparison->pair.rnn].name;
    Rect inside = draw_panel(grid, area, title);
    Pen top = panel_top(grid, area, title), bottom = panel_bottom(grid, area);
    if (inside.width <= compare_gutter(strips->other))
        return;
    strips->axis = (Axis){0, strips->comparison->pair.count, inside.width - compare_gutter(strips->other)};
    int kinds = shows_findings(workspace) && !setting_is(&workspace->state.settings, "compare.show", "units")
                    ? (int)patches->kinds
                    : 0,
        tall = inside.height > 16 ? 2 : 1;
    int says = answers_elsewhere(strips->other)                ? 0
               : workspace->session->task.kind == TASK_REGRESS ? tall
                                                               : 1,
        left = inside.height - 1 - 2 * tall - 2 * says - kinds,
        units = kinds && left < LEAST_UNIT_ROWS
                    ? 0
                    : (int)MIN(strips->other->layer->units + (kinds > 0), (size_t)MAX(left, 0)),
        distances = tall + MAX(left - units, 0) / 2; // they get the rows that the units leave
    bool in_words = compare_spells_out(strips->other);
    Rect ruler = cut_bottom(&inside, 1);
    draw_column_ruler(strips, strip(strips, &ruler, 1, "step"));
    draw_distances(strips, strip(strips, &inside, distances, "Δ input"), false);
    draw_distances(strips, strip(strips, &inside, distances + MAX(left - units, 0) % 2, "Δ state"), true);
    const char *ending = in_words ? " says" : "";
    const char *names[] = {original_name(workspace), strips->comparison->mutant_trace ? "mutant" : "this one"};
    for (int side = 0; says && side < 2; side++)
        draw_says(strips, side ? strips->other : strips->original,
                  strip(strips, &inside, says, phrase("%s%s", names[side], ending).text));
    for (int kind = 0; kind < kinds; kind++)
        draw_patch_row(strips, strip(strips, &inside, 1, patch_label(strips->other, patches->signals[kind]).text),
                       patches->by_step + (size_t)kind * patches->steps);
    if (kinds && patches->tried < patches->planned)
        pen_write(&top, ink(grid, INK_WARNING), "partial: %zu%% patched ", 100 * patches->tried / patches->planned);
    if (units)
        draw_units_apart(strips, inside, kinds ? NULL : &top, &bottom);
    if (kinds) {
        pen_write_right(&top, ink(grid, INK_DIM),
                        in_words ? " a patch copies one step's values from the %s run " : " patch: copy from %s ",
                        original_name(workspace));
        pen_write_right(&top, ink(grid, INK_DIM), " Δ: how far apart ·");
    }
    if (!shows_findings(workspace))
        pen_write_right(&bottom, ink(grid, INK_DIM), " compare.findings is off ");
    if (kinds) {
        pen_write(&bottom, ink(grid, INK_DIM), in_words ? " share of the change undone" : " undone");
        draw_legend(&bottom, (Shade){RAMP_SIGNED, 1});
        pen_write(&bottom, ink(grid, INK_DIM),
                  pen_room(&bottom) > 30 ? " ✓ answer returns  ○ narrowly " : " ✓ returns ○ narrowly ");
    }
}

static void draw_findings(const Workspace *workspace, Grid *grid, Rect area) {
    // They are of the pair as it came, while the panels beside them follow the pokes.
    bool poked = workspace->unpoked && comparison_of(workspace)->unpoked_pair.edits;
    Findings findings = comparison_findings(workspace);
    Rect inside;
    size_t more = draw_findings_panel(grid, area, poked ? "findings, before pokes" : "findings", &findings, &inside);
    findings_free(&findings);
    if (*comparison_of(workspace)->failure.message)
        grid_paragraph(grid, inside, ink(grid, INK_BAD), comparison_of(workspace)->failure.message);
    else if (workspace->background && !comparison_of(workspace)->patches.kinds)
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "Patching each step, gate and unit…");
    else if (!more && inside.height > 4 && !comparison_of(workspace)->mutant_trace)
        grid_paragraph(
            grid, inside, ink(grid, INK_DIM),
            "Enter patches the state at this step, s shrinks the edits, and :export case.md writes this up.");
}

static const KeyHint ways_to_a_pair[] = {
    {"a", "find a small change that fools it"},
    {"m", "change this input yourself"},
    {"=", "poke a value, and see what moves"},
    {":compare 8 115", "two inputs of DATA"},
    {":compare FILE", "a pair made elsewhere, or a suite"},
    {0},
};

static void draw_compare(Explorer *explorer, Grid *grid, Rect area) {
    const Workspace *workspace = &explorer->workspace;
    const CompareState *comparison = comparison_of(workspace);
    const Pair *pair = &comparison->pair;
    if (!pair->count) {
        const Partner *partner = current_partner(workspace);
        const Progress *search = view_work_progress(workspace, PARTNER_WORK);
        draw_awaited(grid, area, "compare",
                     search
                         ? "Looking for an input that is like this one and gets another answer, to see why they differ."
                         : "Why does this input get its answer? Set it against one that gets another.",
                     ways_to_a_pair, search, partner ? partner->failure.message : comparison->failure.message);
        return;
    }
    char *lead = comparison_lead(workspace);
    draw_lead_sentence(grid, &area, area.height >= 19, lead);
    free(lead);
    DrawContext other = draw_context(explorer, grid);
    other.all_read = true;
    if (comparison->mutant_trace) {
        other.trace = comparison->mutant_trace;
        other.unpoked = NULL;
    }
    DrawContext original = other;
    original.trace = comparison->trace;
    original.unpoked = NULL;
    original.source = comparison->original.source;
    original.position = comparison->original.position;
    original.cursor.step = pair->columns[pair_column(pair, other.cursor.step)].a_at;
    original.marked = (Range){0};
    // Three pictures abreast need the width more than the findings do.
    int roomy = other.source->kind == DATA_IMAGE ? MIN(area.width - 96, area.width / 3) : area.width * 3 / 10;
    Rect side = cut_right(&area, area.width < 80 || !shows_findings(workspace) ? 0 : MAX(roomy, 27));
    if (side.height >= 30)
        draw_unit_panel(&other, cut_bottom(&side, side.width >= 42 ? side.height * 2 / 5 : 0));
    draw_findings(workspace, grid, side);
    int kept = shows_findings(workspace) ? 12 : 7; // rows, for the strips
    draw_compared_inputs(
        &original, &other, pair,
        cut_top(&area, compared_inputs_rows(&other, pair, area.width,
                                            CLAMP(area.height - kept, 5, MAX(area.height * 4 / 9, 9)))));
    draw_strips(&(Strips){&original, &other, comparison}, area);
}

static void compare_csv(Explorer *explorer, Text *csv) {
    const CompareState *comparison = comparison_of(&explorer->workspace);
    const Patches *patches = &comparison->patches;
    text_add(csv, "original_step,step,difference,divergence");
    for (size_t kind = 0; kind < patches->kinds; kind++)
        text_add(csv, ",patch_%s", patch_name(patches->signals[kind]));
    for (size_t k = 0; k < comparison->pair.count; k++) {
        const Column *column = &comparison->pair.columns[k];
        text_add(csv, "\n%s,%s,%.7g,%.7g", column->a == NOT_FOUND ? "" : phrase("%zu", column->a).text,
                 column->b == NOT_FOUND ? "" : phrase("%zu", column->b).text, column->difference, column->divergence);
        for (size_t kind = 0; kind < patches->kinds; kind++) {
            float share = column->b == NOT_FOUND ? NAN : patches->by_step[kind * patches->steps + column->b].share;
            text_add(csv, ",%s", isnan(share) ? "" : phrase("%.7g", share).text);
        }
    }
    text_add(csv, "\n");
}

static const Binding compare_keys[] = {
    {"Right l WheelDown", "step", "step", "←→"},
    {"Enter", "patch", "patch", "enter", "copy the original's state at this step into this run"},
    {"s", "shrink", "shrink"},
    {"d", "set compare.show next", "units", .does = "show the units in the place of the patches, or go back"},
    {"y", "findings"},
    {"u", "undo", "undo"},
    {"Tab", "layer", "layer", "tab"},
    {"X", "explain --method gradients", "explain"},
    {"n", "next", "next find"},
    {0},
};

const View compare_view = {
    "compare",
    "Compare",
    4,
    "Why this input gets another answer than its original. Under the two inputs are how far they differ at each step, "
    "how far the layer's h has drifted, and each one's answer so far. A patch row copies the original's state, or one "
    "gate, into this run at one step: its colour is the share of the damage undone. A tick means that the answer "
    "returns, and a ring that it does with under a quarter undone. The h rows are the units whose patches undo most.",
    draw_compare,
    compare_keys,

    compare_csv,
    .own_hints = true,
};
