#include "tui/paint.h"

#include "rnnscope/base/memory.h"

#include <curses.h>
#include <string.h>

// By hue. Greys are the terminal's own text colour, which suits its background, light or dark.
static int basic_colour(Colour colour) {
    int most = MAX(colour.red, MAX(colour.green, colour.blue)), least = MIN(colour.red, MIN(colour.green, colour.blue));
    int middle = least + (most - least) * 2 / 5;
    if (most - least < 48)
        return -1;
    return (colour.red > middle ? COLOR_RED : 0) | (colour.green > middle ? COLOR_GREEN : 0) |
           (colour.blue > middle ? COLOR_BLUE : 0);
}

static int full_colour(Colour colour, ColourDepth depth) {
    // Direct entries read 0 to 7 as the basic colours.
    return depth == DEPTH_TRUE ? (int)MAX(colour_rgb(colour), 8) : colour.index;
}

// Ramps have few levels, so the pairs in use never come near the limit, past which ncurses would recycle them.
static int pair_for(const Grid *grid, Style style, ColourDepth depth) {
    if (depth == DEPTH_NONE || grid->theme->monochrome)
        return 0;
    int pair = depth == DEPTH_BASIC ? alloc_pair(basic_colour(style.fore), -1)
                                    : alloc_pair(full_colour(style.fore, depth), full_colour(style.back, depth));
    return MAX(pair, 0);
}

static attr_t attributes_for(Style style, bool colourful) {
    return (style.attributes & BOLD ? A_BOLD : 0) | (style.attributes & REVERSE ? A_REVERSE : 0) |
           (style.attributes & UNDERLINE ? A_UNDERLINE : 0) | ((style.attributes & FAINT) && !colourful ? A_DIM : 0);
}

void paint(const Grid *grid, ColourDepth depth) {
    bool colourful = depth >= DEPTH_INDEXED && !grid->theme->monochrome;
    const Glyph *last = NULL;
    int pair = 0;
    for (int y = 0; y < grid->height; y++) {
        for (int x = 0; x < grid->width; x++) {
            const Glyph *glyph = grid_at(grid, x, y);
            if (!glyph->code)
                continue;
            if (!last || memcmp(&last->style, &glyph->style, sizeof glyph->style) != 0)
                pair = pair_for(grid, glyph->style, depth);
            last = glyph;
            cchar_t cell;
            setcchar(&cell, (const wchar_t[]){(wchar_t)glyph->code, (wchar_t)glyph->mark, 0},
                     attributes_for(glyph->style, colourful), 0, &pair);
            mvadd_wch(y, x, &cell);
        }
    }
    curs_set(grid->caret_x >= 0);
    move(MAX(grid->caret_y, 0), MAX(grid->caret_x, 0));
    refresh();
}
