#include "ui/grid.h"

#include "rnnscope/base/memory.h"

#include <utf8proc.h>

// A cell, in pixels.
enum { WIDTH = 9, HEIGHT = 18 };

static void add_code(Text *text, int32_t code) {
    uint8_t bytes[4];
    if (code)
        text_add_bytes(text, bytes, (size_t)utf8proc_encode_char(code, bytes));
}

void grid_to_text(const Grid *grid, Text *text) {
    for (int y = 0; y < grid->height; y++) {
        int end = grid->width;
        while (end > 0 && grid_at(grid, end - 1, y)->code == ' ')
            end--;
        for (int x = 0; x < end; x++) {
            add_code(text, grid_at(grid, x, y)->code);
            add_code(text, grid_at(grid, x, y)->mark);
        }
        text_add(text, "\n");
    }
}

static uint32_t fore_of(const Glyph *glyph) {
    return colour_rgb(glyph->style.attributes & REVERSE ? glyph->style.back : glyph->style.fore);
}

static uint32_t back_of(const Glyph *glyph) {
    return colour_rgb(glyph->style.attributes & REVERSE ? glyph->style.fore : glyph->style.back);
}

static bool same_style(const Glyph *a, const Glyph *b) {
    return fore_of(a) == fore_of(b) && back_of(a) == back_of(b) &&
           !((a->style.attributes ^ b->style.attributes) & (BOLD | UNDERLINE));
}

static bool same_row(const Glyph *a, const Glyph *b, int width) {
    int x = 0;
    while (x < width && a[x].code == b[x].code && a[x].mark == b[x].mark && same_style(a + x, b + x))
        x++;
    return x == width;
}

static void add_ansi_style(Text *text, const Glyph *glyph) {
    uint32_t fore = fore_of(glyph), back = back_of(glyph);
    text_add(text, "\033[0%s%s;38;2;%u;%u;%u;48;2;%u;%u;%um", glyph->style.attributes & BOLD ? ";1" : "",
             glyph->style.attributes & UNDERLINE ? ";4" : "", fore >> 16, fore >> 8 & 255, fore & 255, back >> 16,
             back >> 8 & 255, back & 255);
}

void grid_to_ansi(const Grid *grid, const Grid *before, Text *text) {
    text_add(text, "%s", before ? "" : "\033[?25l\033[2J");
    for (int y = 0; y < grid->height; y++) {
        const Glyph *row = grid_at(grid, 0, y);
        if (before && same_row(row, grid_at(before, 0, y), grid->width))
            continue;
        text_add(text, "\033[%d;1H", y + 1);
        for (int x = 0; x < grid->width; x++) {
            if (!x || !same_style(row + x, row + x - 1))
                add_ansi_style(text, row + x);
            add_code(text, row[x].code);
            add_code(text, row[x].mark);
        }
        text_add(text, "\033[0m");
    }
}

// Fonts leave gaps between blocks, rules and dots, so those are shapes: one path for each colour.
typedef struct {
    uint32_t colour;
    Text data;
} Path;

typedef struct {
    Path *paths;
    size_t count;
} Paths;

static void add_box(Paths *all, uint32_t colour, double x, double y, double width, double height) {
    size_t k = 0;
    while (k < all->count && all->paths[k].colour != colour)
        k++;
    if (k == all->count)
        APPEND(all->paths, all->count, (Path){colour});
    text_add(&all->paths[k].data, "M%g %gh%gv%gh%gz", x, y, width, height, -width);
}

static void write_paths(Paths *all, Text *svg) {
    for (size_t k = 0; k < all->count; k++) {
        text_add(svg, "<path fill=\"#%06x\" d=\"%s\"/>\n", all->paths[k].colour, text_string(&all->paths[k].data));
        text_free(&all->paths[k].data);
    }
    free(all->paths);
}

static bool add_rule(Paths *shapes, const Glyph *glyph, double x, double y, int run) {
    enum { LEFT = 1, RIGHT = 2, UP = 4, DOWN = 8 };
    static const struct {
        int32_t code;
        unsigned arms;
    } rules[] = {{L'─', LEFT | RIGHT}, {L'━', LEFT | RIGHT},      {L'│', UP | DOWN},
                 {L'╭', RIGHT | DOWN}, {L'╮', LEFT | DOWN},       {L'╰', RIGHT | UP},
                 {L'╯', LEFT | UP},    {L'├', UP | DOWN | RIGHT}, {L'╵', UP}};
    unsigned arms = 0;
    for (size_t k = 0; k < COUNT_OF(rules); k++)
        arms = rules[k].code == glyph->code ? rules[k].arms : arms;
    int left = arms & LEFT ? 0 : 4, top = arms & UP ? 0 : 8, thick = glyph->code == L'━';
    if (arms & (LEFT | RIGHT))
        add_box(shapes, fore_of(glyph), x + left, y + 8 - thick, (arms & RIGHT ? run * WIDTH : 5) - left,
                1 + 2 * thick);
    if (arms & (UP | DOWN))
        add_box(shapes, fore_of(glyph), x + 4, y + top, 1, (arms & DOWN ? HEIGHT : 9) - top);
    return arms != 0;
}

// `run` equal cells from x on. False for a glyph that is left to the font.
static bool add_shape(Paths *shapes, const Glyph *glyph, double x, double y, int run) {
    static const int dot_rows[] = {0, 1, 2, 0, 1, 2, 3, 3}, dot_columns[] = {0, 0, 0, 1, 1, 1, 0, 1};
    wchar_t code = (wchar_t)glyph->code;
    double rise = HEIGHT * (code - L'▀') / 8.0;
    if (code == L'▀' || code == L'▔')
        add_box(shapes, fore_of(glyph), x, y, run * WIDTH, code == L'▀' ? HEIGHT / 2 : 2);
    else if (code > L'▀' && code <= L'█')
        add_box(shapes, fore_of(glyph), x, y + HEIGHT - rise, run * WIDTH, rise);
    else if (code >> 8 != 0x28)
        return add_rule(shapes, glyph, x, y, run);
    for (int dot = 0; code >= 0x2800 && dot < 8; dot++)
        if (code >> dot & 1)
            add_box(shapes, fore_of(glyph), x + 1 + 4.5 * dot_columns[dot], y + 1 + 4.5 * dot_rows[dot], 2.5, 2.5);
    return true;
}

static bool stretches(int32_t code) {
    return ((wchar_t)code >= L'▀' && (wchar_t)code <= L'█') || code == L'─' || code == L'━';
}

static bool is_plain(const Glyph *glyph) {
    return glyph->code > ' ' && glyph->code < 0x7f && !glyph->mark;
}

// NULL for a character that XML takes as it is. It has no way at all to write U+FFFE and U+FFFF.
static const char *entity_for(int32_t code) {
    static const struct {
        int32_t code;
        const char *entity;
    } entities[] = {{'<', "&lt;"}, {'>', "&gt;"}, {'&', "&amp;"}, {0xfffe, "&#xfffd;"}, {0xffff, "&#xfffd;"}};
    for (size_t k = 0; k < COUNT_OF(entities); k++)
        if (entities[k].code == code)
            return entities[k].entity;
    return NULL;
}

// One word, or one character that a font may give another width.
static void add_word(Text *words, const Glyph *glyph, int x, int y, int run) {
    text_add(words, "<text x=\"%d\" y=\"%d\" fill=\"#%06x\"%s%s", x, y + 14, fore_of(glyph),
             glyph->style.attributes & BOLD ? " font-weight=\"bold\"" : "",
             glyph->style.attributes & UNDERLINE ? " text-decoration=\"underline\"" : "");
    text_add(words, "%s>", run > 1 ? phrase(" textLength=\"%d\"", run * WIDTH).text : "");
    for (const Glyph *each = glyph; each < glyph + run; each++) {
        const char *entity = entity_for(each->code);
        if (entity)
            text_add(words, "%s", entity);
        else
            add_code(words, each->code);
        add_code(words, each->mark);
    }
    text_add(words, "</text>\n");
}

static bool continues(const Glyph *first, const Glyph *next) {
    return fore_of(first) == fore_of(next) && first->style.attributes == next->style.attributes &&
           (is_plain(first) ? is_plain(next) : stretches(first->code) && next->code == first->code);
}

void grid_to_svg(const Grid *grid, Text *svg) {
    uint32_t background = colour_rgb(grid->theme->inks[INK_BACKGROUND]);
    Paths backs = {0}, shapes = {0};
    Text words = {0};
    for (int y = 0; y < grid->height; y++) {
        const Glyph *row = grid_at(grid, 0, y);
        for (int x = 0, run; x < grid->width; x += run) {
            for (run = 1; x + run < grid->width && back_of(&row[x + run]) == back_of(&row[x]);)
                run++;
            if (back_of(&row[x]) != background)
                add_box(&backs, back_of(&row[x]), x * WIDTH, y * HEIGHT, run * WIDTH, HEIGHT);
        }
        for (int x = 0, run; x < grid->width; x += run) {
            for (run = 1; x + run < grid->width && continues(&row[x], &row[x + run]);)
                run++;
            if (row[x].code > ' ' && !add_shape(&shapes, &row[x], x * WIDTH, y * HEIGHT, run))
                add_word(&words, &row[x], x * WIDTH, y * HEIGHT, run);
        }
    }
    int width = grid->width * WIDTH, height = grid->height * HEIGHT;
    text_add(svg,
             "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
             "shape-rendering=\"crispEdges\" "
             "font-family=\"DejaVu Sans Mono, Menlo, Consolas, monospace\" font-size=\"15\">\n"
             "<rect width=\"%d\" height=\"%d\" fill=\"#%06x\"/>\n",
             width, height, width, height, width, height, background);
    write_paths(&backs, svg);
    write_paths(&shapes, svg);
    text_add(svg, "%s</svg>\n", text_string(&words));
    text_free(&words);
}
