// The palette on the screen, and its keys. features/screen/palette.c fills it.
#include "rnnscope/base/memory.h"
#include "ui/view.h"

#include <ctype.h>
#include <string.h>

const Binding palette_bindings[] = {
    {"Down C-n Tab WheelDown", "scroll +1", "move", "↑↓"},
    {"Up C-p BTab WheelUp", "scroll -1"},
    {"PageDown", "scroll +10"},
    {"PageUp", "scroll -10"},
    {"Home", "scroll start"},
    {"End", "scroll end"},
    {"Enter", "choose", "do it", "enter"},
    {"C-u", "palette", .does = "clear what was typed"},
    {"Escape C-c", "cancel", "close", "esc"},
    {0},
};

char *palette_typing(const Page *page, const char *key) {
    bool erases = string_equal(key, "BSpace");
    key = string_equal(key, "Space") ? " " : key;
    if (!page->query || (!erases && string_width(key) != 1))
        return NULL;
    // Only letters, digits and spaces are matched, and the rest would need quoting.
    char *query = erases ? string_format("%.*s", (int)strlen(page->query) - (*page->query != '\0'), page->query)
                         : string_format("%s%c", page->query, isalnum((unsigned char)*key) ? *key : ' ');
    char *command = string_format("palette '%s'", query);
    free(query);
    return command;
}

static void draw_action(Grid *grid, Rect row, const char *line, bool selected) {
    enum { KEY_WIDTH = 7, NAME_WIDTH = 14 };
    Strings cells = strings_split(line, '\t');
    Style lit = with(ink(grid, INK_ACCENT), REVERSE | BOLD);
    if (selected) {
        grid_fill(grid, inset(row, -1, 0), ' ', lit);
        grid_put(grid, row.x - 1, row.y, L'▸', lit);
    }
    Pen key = pen_at(grid, cut_right(&row, KEY_WIDTH), 0), name = pen_at(grid, cut_left(&row, NAME_WIDTH), 0),
        does = pen_at(grid, row, 0);
    name.end--;
    pen_write(&name, selected ? lit : ink(grid, INK_TITLE), "%s", cells.items[0]);
    pen_write_right(&key, selected ? lit : with(ink(grid, INK_ACCENT), BOLD), "%s", cells.items[2]);
    does.end = MAX(does.end, key.end - 1);
    pen_write(&does, selected ? lit : ink(grid, INK_TEXT), "%s", cells.items[1]);
    strings_free(&cells);
}

// The chosen line in full, and what to type for it.
static void draw_chosen(Grid *grid, Rect area, const char *line) {
    Strings cells = strings_split(line, '\t');
    Pen usage = pen_at(grid, cut_top(&area, 1), 0);
    pen_write(&usage, ink(grid, INK_TITLE), ":%s", cells.items[3]);
    grid_paragraph(grid, area, ink(grid, INK_DIM), cells.items[1]);
    strings_free(&cells);
}

static void draw_rule(Grid *grid, Rect row) {
    row = inset(row, -2, 0);
    grid_fill(grid, row, L'─', ink(grid, INK_BORDER));
    grid_put(grid, row.x, row.y, L'├', ink(grid, INK_BORDER));
    grid_put(grid, row.x + row.width - 1, row.y, L'┤', ink(grid, INK_BORDER));
}

void draw_palette(Grid *grid, Rect area, Page *page) {
    enum { WIDEST = 110, MOST_ROWS = 20, AROUND_LIST = 8 };
    size_t count = page->lines.count;
    draw_backdrop(grid, area, "cancel");
    // The top stays put while the list narrows.
    cut_top(&area, MAX(area.height - MOST_ROWS - AROUND_LIST, 0) / 3);
    area = inset(area, MAX(area.width - WIDEST, 0) / 2, 0);
    area = cut_top(&area, count ? (int)MIN(count, MOST_ROWS) + AROUND_LIST : 5);
    Rect inside = draw_panel(grid, area, page->title);
    Pen typed = pen_at(grid, cut_top(&inside, 1), 0), bottom = panel_bottom(grid, area);
    pen_write(&typed, with(ink(grid, INK_ACCENT), BOLD), "> ");
    pen_write(&typed, with(ink(grid, INK_TEXT), BOLD), "%s", page->query);
    grid->caret_x = typed.x;
    grid->caret_y = typed.y;
    if (!*page->query)
        pen_write(&typed, ink(grid, INK_DIM), "type what you want to do, such as: fool, missed, forget, save");
    draw_rule(grid, cut_top(&inside, 1));
    if (!count) {
        grid_paragraph(grid, inside, ink(grid, INK_DIM), "No action has those words. Backspace takes a letter back.");
        return;
    }
    draw_chosen(grid, cut_bottom(&inside, 3), page->lines.items[page->selected]);
    draw_rule(grid, cut_bottom(&inside, 1));
    Range rows = scroll_to(&page->top, (size_t)MAX(inside.height, 1), (Range){0, count}, page->selected);
    for (size_t line = rows.begin; line < rows.end && !is_empty(inside); line++) {
        Rect row = cut_top(&inside, 1);
        draw_action(grid, row, page->lines.items[line], line == page->selected);
        grid_target(grid, row, (Target){"choose", (long)line, -1});
    }
    pen_write_right(&bottom, ink(grid, INK_DIM), " %zu of %zu ", page->selected + 1, count);
}
