
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"

static Phrase token_shown(const char *token) {
    return !token ? phrase("·") : token_in_text(token);
}

static int column_width(const Column *column) {
    return (int)MAX(string_width(token_shown(column->a_token).text), string_width(token_shown(column->b_token).text));
}

// Characters flow a word at a time, with the space after it, unless the word would take over half a line.
static int unbroken_width(const Pair *pair, const Column *column, int width) {
    int word = 0;
    if (column == pair->columns || !string_equal(column[-1].b_token, " "))
        return column_width(column);
    for (const Column *next = column; next < pair->columns + pair->count && word <= width / 2; next++) {
        word += column_width(next);
        if (string_equal(next->b_token, " "))
            break;
    }
    return word <= width / 2 ? word : column_width(column);
}

// The line that each column falls on when they are flowed; `x` gets its place in the line.
static int flow_column(const DrawContext *context, const Pair *pair, const Column *column, int width, int *x, int *end,
                       int line) {
    bool wraps = *end > 0 && *end + unbroken_width(pair, column, width) > width;
    *x = wraps ? 0 : *end;
    *end = *x + column_width(column) + (*corpus_separator(context->source) != 0);
    return line + wraps;
}

static int flowed_lines(const DrawContext *context, const Pair *pair, int width) {
    int line = 0, x = 0, end = 0;
    for (size_t k = 0; k < pair->count; k++)
        line = flow_column(context, pair, &pair->columns[k], width, &x, &end, line);
    return line + 1;
}

int compared_inputs_rows(const DrawContext *context, const Pair *pair, int width, int most) {
    if (context_has_tokens(context)) {
        int rows = 3 * flowed_lines(context, pair, width - 4) + 1;
        return rows <= most ? rows : most - most % 2;
    }
    if (context->source->kind == DATA_IMAGE)
        return MIN(2 + (int)(MIN(context->trace->steps,
                                 context->trace->steps * (size_t)MAX(width / 3 - 4, 1) / context->trace->features) +
                             1) /
                           2,
                   most);
    size_t features = context->trace->features, rows = (size_t)most - 2;
    return 2 + (int)(features > rows ? rows : features * MIN(rows / features, 3));
}

static void write_answer(const DrawContext *context, Pen *pen, Ink colour) {
    if (writes_sequence(context)) {
        char *text = whole_answer(context, false);
        pen_write(pen, with(ink(context->grid, colour), BOLD), " %s ", text);
        free(text);
        return;
    }
    const float *answer = trace_answer(context->trace);
    pen_write(pen, with(ink(context->grid, colour), BOLD), " %s ", session_answer(context->session, answer).text);
    if (context->session->task.kind == TASK_CLASSIFY && pen_room(pen) > 4)
        pen_write(pen, ink(context->grid, INK_DIM), "%.2f ", session_confidence(context->session, answer));
}

static Phrase side_name(const DrawContext *context) {
    if (context->trace == comparison_of(&context->explorer->workspace)->mutant_trace)
        return phrase("to the mutant");
    Phrase name = sample_name(context->session, (SampleRef){context->source, context->position});
    return context->unpoked ? phrase("%.50s + pokes", name.text) : name;
}

// A bare number over a picture of a digit would read as its class, so the original always says "input".
static Phrase side_title(const DrawContext *context, bool is_original, int room) {
    Phrase name = side_name(context), whole = phrase("input %.60s", name.text);
    if (is_original && shown_partner(&context->explorer->workspace))
        return phrase("%s", original_name(&context->explorer->workspace));
    if (is_original || (int)string_width(whole.text) <= room)
        return whole;
    return context->unpoked && (int)string_width(name.text) > room ? phrase("with pokes") : name;
}

// Beside its partner, an input that is not wrong has nothing to be marked for.
static Ink answer_ink(const DrawContext *context, const Pair *pair, bool is_original) {
    const Partner *partner = shown_partner(&context->explorer->workspace);
    if (partner && !partner->is_wrong)
        return INK_TEXT;
    return is_original || (pair->disagrees == NOT_FOUND && !pair->changed) ? INK_GOOD : INK_BAD;
}

static void draw_aligned_tokens(const DrawContext *context, const Pair *pair, Rect area) {
    Grid *grid = context->grid;
    size_t cursor = pair_column(pair, context->cursor.step);
    // A blank row parts the lines only if all of them then fit.
    int total = flowed_lines(context, pair, area.width), pitch = 3 * total - 1 <= area.height ? 3 : 2;
    int lines = (area.height + pitch - 2) / pitch, first = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int k = 0, line = 0, x = 0, end = 0; (size_t)k < pair->count; k++) {
            const Column *column = &pair->columns[k];
            line = flow_column(context, pair, column, area.width, &x, &end, line);
            first = pass == 0 && (size_t)k == cursor ? CLAMP(line - lines / 2, 0, total - lines) : first;
            if (pass == 0 || line < first || line >= first + lines)
                continue;
            Rect place = {area.x + x, area.y + pitch * (line - first), MIN(column_width(column), area.width - x), 2};
            Pen above = pen_at(grid, place, 0), below = pen_at(grid, place, 1);
            unsigned marks =
                (column->difference > 0 ? BOLD | REVERSE : 0) | ((size_t)k == cursor ? UNDERLINE | BOLD : 0);
            pen_write(&above, with(ink(grid, column->difference > 0 ? INK_GOOD : INK_DIM), marks), "%s",
                      token_shown(column->a_token).text);
            pen_write(&below,
                      with(ink(grid, column->difference > 0 ? INK_BAD
                                     : (size_t)k == cursor  ? INK_ACCENT
                                                            : INK_TEXT),
                           marks),
                      "%s", token_shown(column->b_token).text);
            grid_target(grid, place, (Target){"goto", (long)column->b_at, -1});
        }
    }
}

// A cell has one colour, so two lines cannot keep their own. It marks where they are a fiftieth of the lane apart.
static void colour_changes(Grid *grid, Rect lane, Axis axis, Line a, Line b, Bounds bounds) {
    for (int cell = 0; cell < axis.cells; cell++) {
        Range steps = axis_items(axis, cell);
        bool apart = false;
        for (size_t step = steps.begin; step < steps.end; step++)
            apart =
                apart || 50 * fabsf(a.values[step * a.stride] - b.values[step * b.stride]) > bounds.high - bounds.low;
        for (int y = lane.y; apart && y < lane.y + lane.height; y++)
            grid_at(grid, lane.x + cell, y)->style = with(ink(grid, INK_BAD), BOLD);
    }
}

int compare_gutter(const DrawContext *context) {
    enum { NARROWEST = 10, WIDEST = 16 };
    if (compare_spells_out(context))
        return WIDEST;
    const Dataset *data = context->session->data;
    size_t named = data && !data->corpus ? MIN(data->feature_names.count, (size_t)context->grid->height) : 0,
           widest = 0;
    for (size_t k = 0; k < named; k++)
        widest = MAX(widest, string_width(data->feature_names.items[k]));
    return (int)CLAMP(widest + 1, NARROWEST, WIDEST);
}

static void draw_overlaid(const DrawContext *original, const DrawContext *other, Rect area) {
    Grid *grid = other->grid;
    size_t features = other->trace->features;
    int rows = (int)((size_t)area.height / MAX(features, 1));
    bool in_step = original->trace->steps == other->trace->steps;
    Rect names = cut_left(&area, compare_gutter(other));
    for (size_t feature = 0; feature < features; feature++) {
        Rect lane = cut_top(&area, rows);
        Pen name = pen_at(grid, cut_top(&names, rows), (rows - 1) / 2);
        name.end--;
        Line a = {original->trace->x + feature, features}, b = {other->trace->x + feature, features};
        Bounds bounds = line_bounds(a, (Range){0, original->trace->steps},
                                    line_bounds(b, (Range){0, other->trace->steps}, NO_BOUNDS));
        pen_write(&name, ink(grid, INK_DIM), "%s", session_feature_name(other->session, feature).text);
        draw_line(grid, lane, (Axis){0, other->trace->steps, lane.width}, b, bounds,
                  ink(grid, in_step ? INK_GOOD : INK_BAD), SIZE_MAX);
        draw_line(grid, lane, (Axis){0, original->trace->steps, lane.width}, a, bounds, ink(grid, INK_GOOD), SIZE_MAX);
        if (in_step)
            colour_changes(grid, lane, (Axis){0, other->trace->steps, lane.width}, a, b, bounds);
        mark_steps(grid, lane, (Axis){0, trace_rnn_steps(other->trace, other->cursor.rnn), lane.width},
                   other->cursor.step);
    }
}

static void draw_plane(const DrawContext *context, Rect frame, const Tint *tint) {
    Rect inside = inset(frame, 1, 1);
    if (is_empty(inside))
        return;
    if (context->source->kind == DATA_IMAGE)
        draw_picture(context, inside, tint);
    else
        draw_features_as_heat(context, inside, (Axis){0, context->trace->steps, inside.width}, tint);
}

static void draw_three(const DrawContext *original, const DrawContext *other, const Pair *pair, Rect area) {
    Grid *grid = other->grid;
    const DrawContext *sides[] = {original, other};
    bool differ = pair->in_step && pair->edits;
    int width = area.width / (differ ? 3 : 2);
    for (int side = 0; side < 2; side++) {
        Rect frame = cut_left(&area, side && !differ ? area.width : width);
        draw_panel(grid, frame, side_title(sides[side], side == 0, frame.width - 4).text);
        draw_plane(sides[side], frame, &(Tint){0});
        Pen pen = panel_bottom(grid, frame);
        pen_write(&pen, ink(grid, INK_DIM), " says");
        write_answer(sides[side], &pen, answer_ink(other, pair, side == 0));
    }
    if (!differ)
        return;
    size_t size = other->trace->steps * other->trace->features;
    float *change = NEW(float, size), largest = 0;
    for (size_t k = 0; k < size; k++)
        largest = stronger(largest, change[k] = other->trace->x[k] - original->trace->x[k]);
    Tint tint = {.values = change, .value_shade = {RAMP_SIGNED, round_scale(fabsf(largest))}};
    draw_panel(grid, area, "difference");
    draw_plane(original, area, &tint);
    Pen pen = panel_bottom(grid, area);
    int before = pen.x;
    draw_legend(&pen, tint.value_shade);
    if (pen.x == before)
        pen_write(&pen, ink(grid, INK_DIM), " up to ±%g ", tint.value_shade.scale);
    free(change);
}

void draw_compared_inputs(const DrawContext *original, const DrawContext *other, const Pair *pair, Rect area) {
    bool tokens = context_has_tokens(other);
    if (!tokens && (other->source->kind == DATA_IMAGE || other->trace->features > (size_t)MAX(area.height - 2, 0))) {
        draw_three(original, other, pair, area);
        return;
    }
    Phrase title = side_title(original, true, area.width);
    Rect inside = draw_panel(other->grid, area, title.text);
    Pen top = panel_top(other->grid, area, title.text), bottom = panel_bottom(other->grid, area);
    pen_write(&top, ink(other->grid, INK_DIM), "says");
    write_answer(original, &top, answer_ink(other, pair, true));
    pen_write(&bottom, with(ink(other->grid, INK_TITLE), BOLD), " input %s ", side_name(other).text);
    pen_write(&bottom, ink(other->grid, INK_DIM), "says");
    write_answer(other, &bottom, answer_ink(other, pair, false));
    if (tokens)
        draw_aligned_tokens(other, pair, inside);
    else
        draw_overlaid(original, other, inside);
}
