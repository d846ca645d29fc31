#include "ui/grid.h"

#include "rnnscope/base/memory.h"

#include <string.h>
#include <utf8proc.h>

void grid_reset(Grid *grid, int width, int height) {
    if (!grid->glyphs || width != grid->width || height != grid->height) {
        free(grid->glyphs);
        grid->glyphs = NEW(Glyph, (size_t)width * (size_t)height);
    }
    grid->width = width;
    grid->height = height;
    grid->caret_x = grid->caret_y = -1;
    const Glyph blank = {' ', 0, ink(grid, INK_TEXT)};
    for (int k = 0; k < width * height; k++)
        grid->glyphs[k] = blank;
}

void grid_free(Grid *grid) {
    free(grid->glyphs);
    grid->glyphs = NULL;
}

Glyph *grid_at(const Grid *grid, int x, int y) {
    return x >= 0 && y >= 0 && x < grid->width && y < grid->height ? &grid->glyphs[y * grid->width + x] : NULL;
}

Style coloured(const Grid *grid, Colour fore) {
    return (Style){fore, grid->theme->inks[INK_BACKGROUND]};
}

Style ink(const Grid *grid, Ink which) {
    return with(coloured(grid, grid->theme->inks[which]), which == INK_DIM || which == INK_BORDER ? FAINT : 0);
}

Style with(Style style, unsigned attributes) {
    style.attributes |= attributes;
    return style;
}

void grid_put(Grid *grid, int x, int y, int32_t code, Style style) {
    Glyph *glyph = grid_at(grid, x, y);
    if (!glyph)
        return;
    // Half of a wide character cannot stay.
    if (code && glyph->code == 0 && x > 0)
        glyph[-1].code = ' ';
    if (x + 1 < grid->width && glyph[1].code == 0)
        glyph[1].code = ' ';
    *glyph = (Glyph){code, 0, style, glyph->target};
}

#define EACH_CELL(area, column, row)                                                                                   \
    for (int(row) = (area).y; (row) < (area).y + (area).height; (row)++)                                               \
        for (int(column) = (area).x; (column) < (area).x + (area).width; (column)++)

void grid_fill(Grid *grid, Rect area, int32_t code, Style style) {
    EACH_CELL(area, x, y) {
        grid_put(grid, x, y, code, style);
    }
}

void grid_tint(Grid *grid, Rect area, Colour back) {
    EACH_CELL(area, x, y) {
        Glyph *glyph = grid_at(grid, x, y);
        if (glyph && grid->shaded)
            glyph->style.attributes |= UNDERLINE;
        else if (glyph)
            glyph->style.back = back;
    }
}

void grid_target(Grid *grid, Rect area, Target target) {
    EACH_CELL(area, x, y) {
        Glyph *glyph = grid_at(grid, x, y);
        if (glyph)
            glyph->target = target;
    }
}

static int32_t ascii_for(int32_t code) {
    static const struct {
        const char *glyphs;
        char ascii;
    } table[] = {
        {"─−–╌┄≡", '-'}, {"│┃╎╿╽▏▎▍", '|'}, {"σ", 's'},    {"÷", '/'},  {"±", '~'},   {"█▉▊▋▌▇▆━", '#'},
        {"▓×●◆•✓", '*'}, {"▒", ':'},        {"░·…⋯", '.'}, {"▅▄", 'o'}, {"▁▂▃", '_'}, {"▀▔", '"'},
        {"→▶▸≥»", '>'},  {"←◀≤«", '<'},     {"↑▲", '^'},   {"↓▼", 'v'}, {"Δ", 'd'},   {"′‘’", '\''},
        {"✗", 'x'},      {"○", 'o'},        {"▚", '%'},    {"∞", '8'},
    };
    if (code >= 0x2800 && code <= 0x28ff) // braille, by where its dots are
        return code & 0x36 ? '-' : code & 0x09 ? '\'' : '.';
    char spelled[5] = {0};
    utf8proc_encode_char(code, (uint8_t *)spelled);
    for (size_t k = 0; k < COUNT_OF(table); k++)
        if (strstr(table[k].glyphs, spelled))
            return table[k].ascii;
    return (wchar_t)code >= L'─' && (wchar_t)code <= L'╿' ? '+' : '?'; // the corners and joints of boxes
}

void grid_to_ascii(Grid *grid) {
    for (int k = 0; k < grid->width * grid->height; k++) {
        Glyph *glyph = &grid->glyphs[k];
        glyph->code = glyph->code == 0 ? ' ' : glyph->code < 0x80 ? glyph->code : ascii_for(glyph->code);
        glyph->mark = 0;
    }
}

Rect cut_top(Rect *area, int height) {
    Rect strip = {area->x, area->y, area->width, CLAMP(height, 0, area->height)};
    area->y += strip.height;
    area->height -= strip.height;
    return strip;
}

Rect cut_bottom(Rect *area, int height) {
    height = CLAMP(height, 0, area->height);
    area->height -= height;
    return (Rect){area->x, area->y + area->height, area->width, height};
}

Rect cut_left(Rect *area, int width) {
    Rect strip = {area->x, area->y, CLAMP(width, 0, area->width), area->height};
    area->x += strip.width;
    area->width -= strip.width;
    return strip;
}

Rect cut_right(Rect *area, int width) {
    width = CLAMP(width, 0, area->width);
    area->width -= width;
    return (Rect){area->x + area->width, area->y, width, area->height};
}

Rect inset(Rect area, int across, int down) {
    return (Rect){area.x + across, area.y + down, MAX(area.width - 2 * across, 0), MAX(area.height - 2 * down, 0)};
}
