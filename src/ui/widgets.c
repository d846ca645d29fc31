// Frames, numbers and axes.
#include "ui/widgets.h"

#include "rnnscope/base/memory.h"

#include <math.h>

Rect draw_panel(Grid *grid, Rect area, const char *title) {
    if (area.width < 4 || area.height < 2)
        return (Rect){area.x, area.y, 0, 0};
    Style border = ink(grid, INK_BORDER);
    int right = area.x + area.width - 1, bottom = area.y + area.height - 1;
    grid_target(grid, area, (Target){0});
    grid_fill(grid, area, L'─', border);
    grid_fill(grid, inset(area, 0, 1), L'│', border);
    grid_fill(grid, inset(area, 1, 1), ' ', ink(grid, INK_TEXT));
    grid_put(grid, area.x, area.y, L'╭', border);
    grid_put(grid, right, area.y, L'╮', border);
    grid_put(grid, area.x, bottom, L'╰', border);
    grid_put(grid, right, bottom, L'╯', border);
    Pen pen = pen_at(grid, inset(area, 1, 0), 0);
    pen_write(&pen, with(ink(grid, INK_TITLE), BOLD), " %s ", title);
    return inset(area, 2, 1);
}

Pen panel_top(Grid *grid, Rect area, const char *title) {
    Pen pen = pen_at(grid, inset(area, 1, 0), 0);
    pen.x = MIN(pen.x + (int)string_width(title) + 2, pen.end);
    return pen;
}

Pen panel_bottom(Grid *grid, Rect area) {
    return pen_at(grid, inset(area, 1, 0), area.height < 2 ? -1 : area.height - 1);
}

int draw_key_list(Grid *grid, Rect area, const KeyHint *hints) {
    int widest = 0, count = 0;
    for (; hints[count].key; count++)
        widest = MAX(widest, (int)string_width(hints[count].key));
    for (int row = 0; row < count; row++) {
        Pen pen = pen_at(grid, area, row);
        pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), "  %-*s  ", widest, hints[row].key);
        pen_write(&pen, ink(grid, INK_TEXT), "%s", hints[row].does);
    }
    return count;
}

Rect draw_key_hints(Grid *grid, Rect area, const char *title, const char *text, const KeyHint *hints) {
    enum { TEXT_WIDTH = 58 };
    Rect inside = draw_panel(grid, area, title);
    cut_top(&inside, inside.height / 4);
    inside = inset(inside, MAX((inside.width - TEXT_WIDTH) / 2, 0), 0);
    cut_top(&inside, 1 + grid_paragraph(grid, inside, ink(grid, INK_TEXT), text));
    cut_top(&inside, draw_key_list(grid, inside, hints) + (hints->key != NULL));
    return inside;
}

void draw_awaited(Grid *grid, Rect area, const char *title, const char *text, const KeyHint *hints,
                  const Progress *progress, const char *failure) {
    Rect rest = draw_key_hints(grid, area, title, text, progress ? (const KeyHint[]){{0}} : hints);
    if (!progress) {
        grid_paragraph(grid, rest, ink(grid, INK_WARNING), failure ? failure : "");
        return;
    }
    const char *stage = progress->stage;
    size_t done = progress->done, total = progress->total;
    double share = total ? (double)MIN(done, total) / (double)total : 0;
    Pen meter = pen_at(grid, rest, 0), doing = pen_at(grid, rest, 1);
    pen_write_right(&meter, ink(grid, INK_TEXT), " %3.0f%%", 100 * share);
    draw_meter(&meter, pen_room(&meter), share, ink(grid, INK_ACCENT));
    pen_write(&doing, ink(grid, INK_DIM), "%s", stage ? stage : "");
}

Rect draw_example_frame(Grid *grid, Rect *area, int rows, const char *sentence) {
    enum { LEAST_ABOVE = 13, WIDEST = 72 };
    if (area->height < LEAST_ABOVE + rows + 3 || area->width < WIDEST + 4)
        return (Rect){0};
    Rect inside = draw_panel(grid, cut_bottom(area, rows + 3), "a made-up example, not your model");
    inside = inset(inside, (inside.width - WIDEST) / 2, 0);
    grid_paragraph(grid, cut_top(&inside, 1), ink(grid, INK_TEXT), sentence);
    return inside;
}

void draw_lead_sentence(Grid *grid, Rect *area, int most, const char *sentence) {
    Rect room = inset(*area, 1, 0);
    cut_top(area, grid_paragraph(grid, cut_top(&room, most), with(ink(grid, INK_TEXT), BOLD), sentence));
}

void draw_sentences(Grid *grid, Rect *area, const Strings *sentences) {
    int needed = 0;
    for (size_t k = 0; k < sentences->count; k++) {
        Strings lines = wrap_text(sentences->items[k], area->width);
        needed += (int)lines.count + 1;
        strings_free(&lines);
    }
    bool airy = needed - 1 <= area->height;
    for (size_t k = 0; k < sentences->count; k++)
        cut_top(area,
                grid_paragraph(grid, *area, ink(grid, airy || k % 2 == 0 ? INK_TEXT : INK_TITLE), sentences->items[k]) +
                    airy);
}

// Drops from the end those that would not fit whole, and returns how many.
static size_t keep_what_fits(Strings *sentences, Rect area) {
    size_t kept = 0, all = sentences->count;
    for (int rows = 0; kept < all; kept++) {
        Strings lines = wrap_text(sentences->items[kept], area.width);
        rows += (int)lines.count;
        strings_free(&lines);
        if (rows > area.height)
            break;
    }
    while (sentences->count > kept)
        strings_remove(sentences, kept);
    return all - kept;
}

size_t draw_findings_panel(Grid *grid, Rect area, const char *title, const Findings *findings, Rect *rest) {
    *rest = draw_panel(grid, area, title);
    Strings sentences = findings_sentences(findings);
    size_t more = keep_what_fits(&sentences, *rest);
    draw_sentences(grid, rest, &sentences);
    strings_free(&sentences);
    Pen bottom = panel_bottom(grid, area);
    pen_write(&bottom, with(ink(grid, INK_ACCENT), BOLD), " y ");
    pen_write(&bottom, ink(grid, INK_DIM), "%s", more ? phrase("%zu more, and why ", more).text : "the evidence ");
    grid_target(grid, area, (Target){"findings", -1, -1});
    return more;
}

Phrase short_number(double value) {
    double size = fabs(value);
    if (isnan(value))
        return phrase("NaN");
    const char *sign = value <= -0.005 ? "−" : "";
    if (isinf(value) || size >= 99999.5)
        return phrase("%s%.0e", sign, size);
    return phrase("%s%.*f", sign, size < 9.995 ? 2 : size < 99.95 ? 1 : 0, size);
}

Axis axis_even(Range items, int room, int widest) {
    size_t count = items.end - items.begin;
    room = MAX(room, 0);
    return (Axis){items.begin, count,
                  count > (size_t)room ? room : (int)count * MIN(room / (int)MAX(count, 1), widest)};
}

Range axis_items(Axis axis, int cell) {
    size_t cells = (size_t)MAX(axis.cells, 1), begin = (size_t)cell * axis.count / cells,
           end = ((size_t)cell + 1) * axis.count / cells;
    return (Range){axis.first + begin, axis.first + MAX(end, begin + 1)};
}

Rect axis_span(Axis axis, size_t item) {
    if (!axis.count || !axis_has(axis, item) || axis.cells <= 0)
        return (Rect){0};
    size_t cells = (size_t)axis.cells, index = item - axis.first;
    int last = (int)(((index + 1) * cells - 1) / axis.count),
        first = MIN((int)divide_up(index * cells, axis.count), last);
    return (Rect){first, 0, last - first + 1, 1};
}

Range scroll_to(size_t *first, size_t count, Range all, size_t item) {
    count = CLAMP(count, 1, all.end - all.begin);
    // A jump lands in the middle; a step only pushes the edge.
    if (item + 1 < *first || item > *first + count)
        *first = item - MIN(item, count / 2);
    *first = item < *first ? item : item >= *first + count ? item + 1 - count : *first;
    *first = CLAMP(*first, all.begin, all.end - count);
    return (Range){*first, *first + count};
}

// The smallest of 1, 2, 5, 10, 20 … that leaves room between labels.
static size_t tick_interval(Axis axis) {
    size_t room = string_width(phrase("%zu", axis.first + axis.count).text) + 4, interval = 1;
    for (int k = 0; interval * (size_t)axis.cells < room * axis.count; k++)
        interval = k % 3 == 1 ? interval / 2 * 5 : interval * 2;
    return interval;
}

void draw_ruler(Grid *grid, Rect area, Axis axis, size_t cursor, Range marked) {
    if (is_empty(area) || axis.cells <= 0)
        return;
    for (int cell = 0; cell < axis.cells; cell++) {
        Range items = axis_items(axis, cell);
        bool in_span = items.begin < marked.end && items.end > marked.begin;
        grid_put(grid, area.x + cell, area.y, in_span ? L'━' : L'─', ink(grid, in_span ? INK_WARNING : INK_BORDER));
        grid_target(grid, (Rect){area.x + cell, area.y, 1, 1}, (Target){"goto", (long)items.begin, -1});
    }
    Rect at = axis_span(axis, cursor);
    Phrase own = phrase("%zu", cursor);
    int own_width = (int)string_width(own.text), tip = at.x + (at.width - 1) / 2;
    bool flipped = tip + own_width >= area.width;
    int from = flipped ? tip - own_width : tip;
    for (size_t interval = tick_interval(axis), item = round_up(axis.first, interval); axis_has(axis, item);
         item += interval) {
        Rect span = axis_span(axis, item);
        int x = span.x + (span.width - 1) / 2, width = (int)string_width(phrase("%zu", item).text);
        bool clear = !axis_has(axis, cursor) || x + width < from || x > from + own_width + 1;
        Pen pen = {grid, area.x + x, area.y, area.x + area.width};
        if (clear && width <= pen_room(&pen) && (item < marked.begin || item >= marked.end))
            pen_write(&pen, ink(grid, INK_DIM), "%zu", item);
    }
    Pen pen = {grid, area.x + MAX(from, 0), area.y, area.x + area.width};
    if (axis_has(axis, cursor))
        pen_write(&pen, with(ink(grid, INK_ACCENT), BOLD), flipped ? "%s▲" : "▲%s", own.text);
}

void mark_steps(Grid *grid, Rect area, Axis axis, size_t cursor) {
    for (int cell = 0; cell < axis.cells; cell++)
        grid_target(grid, (Rect){area.x + cell, area.y, 1, area.height},
                    (Target){"goto", (long)axis_items(axis, cell).begin, -1});
    Rect span = axis_span(axis, cursor);
    grid_tint(grid, (Rect){area.x + span.x, area.y, span.width, area.height}, grid->theme->inks[INK_BAND]);
}

void draw_meter(Pen *pen, int width, double share, Style style) {
    int filled = isnan(share) ? 0 : (int)lround(CLAMP(share, 0, 1) * width);
    Style empty = ink(pen->grid, INK_BORDER);
    for (int cell = 0; cell < width; cell++)
        pen_put(pen, cell < filled ? L'━' : L'─', cell < filled ? style : empty);
}
