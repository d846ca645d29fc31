// Lists and text that scroll.
#include "rnnscope/base/memory.h"
#include "ui/view.h"

#include <limits.h>
#include <string.h>

const Binding page_bindings[] = {
    {"Down j WheelDown", "scroll +1", "move", "↑↓"},
    {"Up k WheelUp", "scroll -1"},
    {"PageDown Space", "scroll +10"},
    {"PageUp", "scroll -10"},
    {"Home g", "scroll start"},
    {"End G", "scroll end"},
    {"Enter", "choose", "choose", "enter"},
    {"Escape q ?", "cancel", "close", "esc"},
    {0},
};

// Past this many lines a page is a table, whose lines are cut rather than wrapped.
enum { MOST_WRAPPED = 400 };

bool page_choosable(const Page *page, size_t line) {
    return line < page->actions.count && *page->actions.items[line];
}

void page_scroll(Page *page, long by) {
    size_t distance = (size_t)labs(by);
    if (!page_choosable(page, page->selected)) {
        page->top = by < 0 ? page->top - MIN(distance, page->top) : page->top + distance; // drawing limits it
        return;
    }
    for (size_t line = page->selected; distance && line < page->lines.count;) {
        line = by < 0 ? line - 1 : line + 1;
        if (page_choosable(page, line)) {
            page->selected = line;
            distance--;
        }
    }
    // At either end, what cannot be chosen must still come into sight.
    if (distance)
        page->top = by < 0 ? 0 : SIZE_MAX / 2;
}

// Where the first column of a table's row ends, in bytes; 0 for a sentence.
static int first_column(const char *line) {
    const char *gap = strstr(line + strspn(line, " "), "  ");
    return gap ? (int)(gap - line) : 0;
}

static void draw_list_row(Grid *grid, Pen pen, const Page *page, size_t line, const char *text) {
    Rect row = {pen.x - 1, pen.y, pen_room(&pen) + 2, 1};
    bool heading = page->lines.items[line][0] == '#', is_menu = page_choosable(page, page->selected);
    Style style = heading ? with(ink(grid, INK_TITLE), BOLD)
                          : ink(grid, is_menu && !page_choosable(page, line) ? INK_DIM : INK_TEXT);
    if (page_choosable(page, line))
        grid_target(grid, row, (Target){"choose", (long)line, -1});
    if (line == page->selected && is_menu) {
        style = with(ink(grid, INK_ACCENT), REVERSE | BOLD);
        grid_fill(grid, row, ' ', style);
        grid_put(grid, row.x, row.y, L'▸', style);
    }
    text += heading && *text == '#';
    int key = heading || is_menu ? 0 : first_column(text);
    pen_write(&pen, ink(grid, INK_ACCENT), "%.*s", key, text);
    pen_write(&pen, style, "%s", text + key);
}

void draw_list(Grid *grid, Rect area, Page *page) {
    size_t rows = (size_t)MAX(area.height, 1), count = page->lines.count;
    page->top = MIN(page->top, count - MIN(rows, count));
    if (page_choosable(page, page->selected))
        scroll_to(&page->top, rows, (Range){0, count}, page->selected);
    for (size_t line = page->top; line < MIN(count, page->top + rows); line++)
        draw_list_row(grid, pen_at(grid, area, (int)(line - page->top)), page, line, page->lines.items[line]);
}

// Where the last column of a table row begins, so that its wrapped text lines up; 0 for a sentence.
static int hanging_indent(const char *line, int width) {
    int indent = 0;
    for (int k = 2; line[k - 2] && line[k - 1] && line[k] && k < 2 * width / 3; k++)
        if (line[k - 2] == ' ' && line[k - 1] == ' ' && line[k] != ' ')
            indent = k;
    return indent;
}

typedef struct {
    Strings rows;
    size_t *lines; // for each row, the line that it is part of
} Wrapped;

// The rows of a table to choose from are left to be cut, so that its columns can still be read down.
static Wrapped wrap_lines(const Page *page, int width) {
    Wrapped wrapped = {0};
    for (size_t k = 0, count = 0; k < page->lines.count; k++) {
        const char *line = page->lines.items[k];
        bool wraps = (int)string_width(line) > width && !(page_choosable(page, page->selected) && first_column(line));
        int offset = wraps ? hanging_indent(line, width) : 0;
        char *head = string_format("%.*s", offset, line);
        int indent = (int)string_width(head);
        Strings parts = wrap_text(line + offset, wraps ? width - indent : INT_MAX);
        for (size_t part = 0; part < parts.count; part++) {
            strings_add(&wrapped.rows, "%s%*s%s", part ? "" : head, part ? indent : 0, "", parts.items[part]);
            APPEND(wrapped.lines, count, k);
        }
        strings_free(&parts);
        free(head);
    }
    return wrapped;
}

// The page's `top` counts rows here.
static void draw_wrapped(Grid *grid, Rect area, Page *page, const Wrapped *wrapped) {
    size_t rows = (size_t)MAX(area.height, 1), count = wrapped->rows.count;
    page->top = MIN(page->top, count - MIN(rows, count));
    for (size_t row = count; page_choosable(page, page->selected) && row-- > 0;)
        if (wrapped->lines[row] == page->selected)
            scroll_to(&page->top, rows, (Range){0, count}, row);
    for (size_t row = page->top; row < MIN(count, page->top + rows); row++)
        draw_list_row(grid, pen_at(grid, area, (int)(row - page->top)), page, wrapped->lines[row],
                      wrapped->rows.items[row]);
}

void draw_backdrop(Grid *grid, Rect area, const char *command) {
    for (int y = area.y; y < area.y + area.height; y++) {
        for (int x = area.x; x < area.x + area.width; x++) {
            Glyph *glyph = grid_at(grid, x, y);
            bool is_block = (wchar_t)glyph->code >= L'▀' && (wchar_t)glyph->code <= L'▟';
            *glyph = (Glyph){is_block ? ' ' : glyph->code, 0, ink(grid, INK_BORDER), {command, -1, -1}};
        }
    }
}

void draw_page(Grid *grid, Rect area, Page *page) {
    int width = (int)string_width(page->title) + 2;
    for (size_t line = 0; line < MIN(page->lines.count, MOST_WRAPPED); line++)
        width = MAX(width, (int)string_width(page->lines.items[line]));
    // A page that would leave only slivers of the view takes the whole width.
    width = CLAMP(width, 30, 110);
    width = width > area.width - 10 ? area.width - 4 : width;
    Wrapped wrapped = page->lines.count <= MOST_WRAPPED ? wrap_lines(page, width) : (Wrapped){0};
    size_t count = MAX(wrapped.rows.count, page->lines.count);
    int height = (int)MIN(count + 2, (size_t)area.height);
    Rect frame = {area.x + (area.width - width - 4) / 2, area.y + (area.height - height) / 2, width + 4, height};
    draw_backdrop(grid, area, "cancel");
    Rect inside = draw_panel(grid, frame, page->title);
    if (wrapped.lines)
        draw_wrapped(grid, inside, page, &wrapped);
    else
        draw_list(grid, inside, page);
    Pen pen = panel_bottom(grid, frame);
    if (count > (size_t)inside.height)
        pen_write_right(&pen, ink(grid, INK_DIM), " ↑↓ %zu–%zu of %s ", page->top + 1,
                        page->top + (size_t)inside.height, with_commas(count).text);
    strings_free(&wrapped.rows);
    free(wrapped.lines);
}
