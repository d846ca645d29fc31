// Text on the grid.
#include "rnnscope/base/memory.h"
#include "ui/grid.h"

#include <string.h>
#include <utf8proc.h>

Pen pen_at(Grid *grid, Rect area, int row) {
    return (Pen){grid, area.x, area.y + row, area.x + (row >= 0 && row < area.height ? area.width : 0)};
}

void pen_put(Pen *pen, int32_t code, Style style) {
    if (pen_room(pen) > 0)
        grid_put(pen->grid, pen->x++, pen->y, code, style);
}

// Of text that is already escaped, and so valid.
static int32_t next_code(const char **at) {
    utf8proc_int32_t code = 0;
    *at += utf8proc_iterate((const uint8_t *)*at, -1, &code);
    return code;
}

static void write_text(Pen *pen, Style style, const char *text) {
    Text safe = {0};
    text_add_escaped(&safe, text);
    bool cut = (int)string_width(text) > pen_room(pen);
    int start = pen->x;
    for (const char *at = text_string(&safe); *at;) {
        int32_t code = next_code(&at);
        int width = utf8proc_charwidth(code);
        if (width > pen_room(pen) - cut)
            break;
        Glyph *last = pen->x > start ? grid_at(pen->grid, pen->x - 1, pen->y) : NULL;
        if (width == 0 && last)
            last[last->code ? 0 : -1].mark = code;
        for (int cell = 0; cell < width; cell++)
            pen_put(pen, cell ? 0 : code, style);
    }
    if (cut) {
        pen_put(pen, L'…', style);
        pen->x = MAX(pen->x, pen->end);
    }
    text_free(&safe);
}

void pen_write(Pen *pen, Style style, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    write_text(pen, style, text_string(&text));
    text_free(&text);
}

void pen_write_right(Pen *pen, Style style, const char *format, ...) {
    Text text = {0};
    TEXT_ADD_FORMAT(&text, format);
    int width = (int)string_width(text_string(&text));
    if (width <= pen_room(pen)) {
        Pen right = {pen->grid, pen->end - width, pen->y, pen->end};
        write_text(&right, style, text_string(&text));
        pen->end -= width;
    }
    text_free(&text);
}

Strings wrap_text(const char *text, int width) {
    Text safe = {0};
    text_add_escaped(&safe, text);
    Strings lines = {0};
    const char *start = text_string(&safe);
    do {
        const char *end = start, *space = NULL;
        for (int used = 0; *end;) {
            const char *next = end;
            space = *end == ' ' && end > start ? end : space;
            used += utf8proc_charwidth(next_code(&next));
            if (used > width && end > start)
                break;
            end = next;
        }
        end = *end && space ? space : end;
        strings_add(&lines, "%.*s", (int)(end - start), start);
        start = end + strspn(end, " ");
    } while (*start);
    text_free(&safe);
    return lines;
}

int grid_paragraph(Grid *grid, Rect area, Style style, const char *text) {
    Strings lines = wrap_text(text, area.width);
    int rows = MIN((int)lines.count, area.height);
    for (int row = 0; row < rows; row++) {
        Pen pen = pen_at(grid, area, row);
        write_text(&pen, style, lines.items[row]);
        if (row + 1 == rows && rows < (int)lines.count)
            grid_put(grid, MIN(pen.x, pen.end - 1), pen.y, L'…', style);
    }
    strings_free(&lines);
    return rows;
}
