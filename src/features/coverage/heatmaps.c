#include "features/coverage/panels.h"

#include "rnnscope/base/memory.h"

#include <limits.h>

enum { UNIT_LABEL = 11 };

static uint32_t most_hits(const Tally *tally) {
    uint32_t most = 1;
    for (size_t k = 0; k < tally->total; k++)
        most = MAX(most, tally->hits[k]);
    return most;
}

// On a log scale, so that one hit stands out from none and from thousands.
static double heat_share(uint32_t hits, uint32_t most) {
    return most > 1 ? 0.25 + 0.75 * log(hits) / log(most) : 0.6;
}

typedef struct {
    int32_t code;
    Style style;
} Look;

static Look look_of(const Grid *grid, const Hits *hits, size_t condition, uint32_t most) {
    static const int32_t shades[] = {L'░', L'▒', L'▓', L'█'};
    uint32_t count = hits->tally->hits[condition];
    if (hits->criteria->verdicts[hits->id] != VERDICT_GIVEN)
        return (Look){L'·', ink(grid, INK_DIM)};
    if (!count)
        return (Look){L'✗', ink(grid, INK_BAD)};
    if (hits->tally->first[condition] >= hits->gained_from)
        return (Look){'+', with(ink(grid, INK_GOOD), BOLD | REVERSE)};
    double share = heat_share(count, most);
    Colour fill = theme_ramp(grid->theme, RAMP_GATE, share);
    if (grid->shaded)
        return (Look){shades[lround(4 * share) - 1], ink(grid, INK_GOOD)};
    return (Look){' ', {theme_text_on(grid->theme, fill), fill}};
}

static void draw_condition(Grid *grid, Rect cell, Look look, bool chosen, size_t condition) {
    bool sign = look.code == L'✗' || look.code == '+';
    grid_fill(grid, cell, sign ? ' ' : look.code, look.style);
    if (sign || chosen)
        grid_put(grid, cell.x + (cell.width - 1) / 2, cell.y + (cell.height - 1) / 2, sign ? look.code : (int32_t)L'◆',
                 chosen && sign ? with(ink(grid, INK_ACCENT), BOLD | REVERSE) : with(look.style, BOLD));
    grid_target(grid, cell, (Target){"condition", (long)condition, -1});
}

static Phrase short_count(uint32_t count) {
    return count < 1000 ? phrase("%u", count) : phrase("%.0fk", count / 1e3);
}

// For all steps or none, so that a blank never reads as zero. Where neighbours would touch, they take two rows by
// turns.
static void write_counts(Grid *grid, Rect area, Axis axis, const Hits *hits) {
    Range steps = metric_steps(hits->criteria, hits->id);
    int widest = 0, room = axis.cells / (int)MAX(MIN(axis.count, INT_MAX), 1);
    for (size_t k = 0; k < hits->tally->total; k++)
        widest = MAX(widest, (int)string_width(short_count(hits->tally->hits[k]).text));
    bool by_turns = widest >= room;
    if (area.height < 2 + by_turns || widest >= 2 * room || hits->criteria->verdicts[hits->id] != VERDICT_GIVEN)
        return;
    for (size_t k = 0; k < hits->tally->total; k++) {
        Phrase count = short_count(hits->tally->hits[k]);
        int x = area.x + MIN(axis_span(axis, steps.begin + k).x, axis.cells - (int)string_width(count.text)),
            y = by_turns && k % 2 ? area.y : area.y + area.height - 1;
        for (const char *digit = count.text; hits->tally->hits[k] && *digit; digit++, x++) {
            Style under = grid_at(grid, x, y)->style;
            if (!(under.attributes & REVERSE))
                under.fore = theme_text_on(grid->theme, under.back);
            grid_put(grid, x, y, *digit, under);
        }
    }
}

void draw_step_hits(Grid *grid, Rect area, Axis axis, const Hits *hits) {
    Range steps = metric_steps(hits->criteria, hits->id);
    uint32_t most = most_hits(hits->tally);
    for (int cell = 0, width = 1; !is_empty(area) && cell < axis.cells; cell += width) {
        Range items = axis_items(axis, cell);
        width = axis_span(axis, items.begin).width;
        // Where steps share a cell, the least covered shows.
        size_t weakest = NOT_FOUND;
        bool chosen = false;
        for (size_t step = MAX(items.begin, steps.begin); step < MIN(items.end, steps.end); step++) {
            size_t condition = step - steps.begin;
            weakest =
                weakest == NOT_FOUND || hits->tally->hits[condition] < hits->tally->hits[weakest] ? condition : weakest;
            chosen = chosen || condition == hits->chosen;
        }
        if (weakest == NOT_FOUND)
            continue;
        Rect place = {area.x + cell, area.y, width, area.height};
        draw_condition(grid, place, look_of(grid, hits, weakest, most), chosen, weakest);
    }
    write_counts(grid, area, axis, hits);
}

void write_word_shape(Pen *pen, const Criteria *criteria, MetricId id, size_t word, Style style) {
    size_t top = word_symbols(criteria, id) - 1;
    for (size_t place = 0; place < word_length(criteria, id); place++) {
        size_t symbol = word_symbol(criteria, id, word, place);
        pen_put(pen,
                pen->grid->ascii ? 'a' + (int32_t)symbol : (int32_t)L'▁' + (int32_t)((top < 5 ? 4 : 7) * symbol / top),
                style);
    }
}

// How the conditions are laid out: `columns` across, each `width` cells wide, in bands of `rows`.
typedef struct {
    size_t items, columns, bands;
    int width, rows, label;
} Tiling;

static Tiling tiling_of(const Hits *hits, int room) {
    const Criteria *criteria = hits->criteria;
    Tiling tiling = {hits->tally->total, .width = (int)word_length(criteria, hits->id) + 2, .rows = 1};
    size_t multiple = word_symbols(criteria, hits->id);
    if (metrics[hits->id].kind == BY_UNIT) {
        int each = (int)conditions_per_unit(criteria, hits->id), label = each > 1 ? UNIT_LABEL : 5;
        size_t across = each > 2 ? criteria->units : MIN(criteria->units, 16);
        tiling = (Tiling){criteria->units, .width = CLAMP((room - label) / (int)across, 1, each > 2 ? 4 : 2),
                          .rows = each + (each > 1), .label = label};
        multiple = 8;
    }
    tiling.columns = (size_t)MAX((room - tiling.label) / tiling.width, 1);
    if (multiple > 1 && tiling.columns > multiple && tiling.columns < tiling.items)
        tiling.columns -= tiling.columns % multiple;
    tiling.bands = divide_up(tiling.items, tiling.columns);
    return tiling;
}

int hit_grid_rows(const Hits *hits, int width) {
    Tiling tiling = tiling_of(hits, width);
    return (int)tiling.bands * tiling.rows;
}

static void draw_word(Grid *grid, Rect cell, const Hits *hits, size_t word, uint32_t most) {
    Look look = look_of(grid, hits, word, most);
    bool open = look.code == L'✗', chosen = word == hits->chosen;
    Style style = open               ? ink(grid, INK_DIM)
                  : look.code == '+' ? ink(grid, INK_GOOD)
                  : look.code == ' ' ? coloured(grid, look.style.back)
                                     : look.style;
    Pen pen = pen_at(grid, cell, 0);
    pen_put(&pen, chosen ? L'▶' : ' ', with(ink(grid, INK_ACCENT), BOLD));
    write_word_shape(&pen, hits->criteria, hits->id, word,
                     chosen ? ink(grid, INK_ACCENT)
                     : open ? ink(grid, grid->ascii ? INK_DIM : INK_BORDER)
                            : style);
    if (open || look.code == '+')
        pen_put(&pen, look.code, look.style);
    grid_target(grid, cell, (Target){"condition", (long)word, -1});
}

static void draw_unit_row(Grid *grid, Rect row, const Hits *hits, Tiling tiling, size_t line, uint32_t most) {
    size_t each = conditions_per_unit(hits->criteria, hits->id), first = line / (size_t)tiling.rows * tiling.columns,
           facet = line % (size_t)tiling.rows;
    Pen label = pen_at(grid, cut_left(&row, tiling.label), 0);
    pen_write_right(&label, ink(grid, INK_DIM), "%s ",
                    each == 1      ? phrase("%zu", first).text
                    : facet < each ? unit_condition_name(hits->criteria, hits->id, facet).text
                                   : "unit");
    for (size_t unit = first; unit < MIN(first + tiling.columns, tiling.items); unit++) {
        Rect cell = {row.x + (int)(unit - first) * tiling.width, row.y, tiling.width, 1};
        Pen number = {grid, cell.x, cell.y, row.x + row.width};
        if (facet < each)
            draw_condition(grid, cell, look_of(grid, hits, unit * each + facet, most),
                           unit * each + facet == hits->chosen, unit * each + facet);
        else if (unit % (tiling.width > 2 ? 1 : 8) == 0)
            pen_write(&number, ink(grid, INK_DIM), "%zu", unit);
    }
}

size_t draw_hit_grid(Grid *grid, Rect area, const Hits *hits) {
    Tiling tiling = tiling_of(hits, area.width);
    bool words = metrics[hits->id].kind == BY_WORD;
    size_t each = words ? 1 : conditions_per_unit(hits->criteria, hits->id), lines = tiling.bands * (size_t)tiling.rows;
    // Words get a row of air between them where there is room.
    int pitch = words && 2 * lines <= (size_t)area.height + 1 ? 2 : 1;
    size_t chosen = hits->chosen == NOT_FOUND ? 0 : hits->chosen, band = chosen / each / tiling.columns,
           shown_rows = (size_t)MAX((area.height + pitch - 1) / pitch, 1);
    size_t bands_shown = MAX(shown_rows / (size_t)tiling.rows, 1),
           first = band / bands_shown * bands_shown * (size_t)tiling.rows;
    first += chosen % each >= shown_rows ? chosen % each + 1 - shown_rows : 0;
    size_t end = MIN(first + MIN(shown_rows, bands_shown * (size_t)tiling.rows), lines);
    uint32_t most = most_hits(hits->tally);
    for (size_t line = first; area.height > 0 && line < end; line++) {
        Rect row = {area.x, area.y + (int)(line - first) * pitch, area.width, 1};
        if (!words)
            draw_unit_row(grid, row, hits, tiling, line, most);
        for (size_t word = line * tiling.columns; words && word < MIN((line + 1) * tiling.columns, tiling.items);
             word++)
            draw_word(grid, cut_left(&row, tiling.width), hits, word, most);
    }
    if (first > 0)
        grid_put(grid, area.x + area.width, area.y, L'▲', ink(grid, INK_DIM));
    if (end < lines)
        grid_put(grid, area.x + area.width, area.y + area.height - 1, L'▼', ink(grid, INK_DIM));
    return tiling.columns;
}

void write_hits_legend(Pen *pen, const Hits *hits) {
    Grid *grid = pen->grid;
    uint32_t most = most_hits(hits->tally);
    pen_write(pen, ink(grid, INK_BAD), " ✗");
    pen_write(pen, ink(grid, INK_DIM), " open ");
    if (!hits->tally->covered)
        return;
    pen_write(pen, ink(grid, INK_DIM), most > 1 ? " 1 " : " ");
    for (int level = 0; level < (most > 1 ? 4 : 1); level++) {
        double share = most > 1 ? 0.25 * (level + 1) : heat_share(1, 1);
        pen_put(pen, grid->shaded ? (const int32_t[]){L'░', L'▒', L'▓', L'█'}[lround(4 * share) - 1] : (int32_t)L'█',
                grid->shaded ? ink(grid, INK_GOOD) : coloured(grid, theme_ramp(grid->theme, RAMP_GATE, share)));
    }
    pen_write(pen, ink(grid, INK_DIM), " %s ", counted(most, "hit").text);
    if (hits->gained_from < hits->tally->inputs)
        pen_write(pen, ink(grid, INK_GOOD), " + new ");
}
