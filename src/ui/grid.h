// The screen as a grid of cells. Views draw into it; back ends show it in a terminal, or write it as text or SVG.
#pragma once

#include "ui/theme.h"

typedef struct {
    int x, y, width, height;
} Rect;

// FAINT is for screens without colour; where there is colour, the colour already says it.
typedef enum { BOLD = 1 << 0, REVERSE = 1 << 1, UNDERLINE = 1 << 2, FAINT = 1 << 3 } Attribute;

typedef struct {
    Colour fore, back;
    unsigned attributes;
} Style;

// What a click does: the command, followed by those of the numbers that are not negative.
typedef struct {
    const char *command; // a string that outlives the grid; NULL for nothing
    long first, second;
} Target;

typedef struct {
    int32_t code; // a Unicode code point; 0 in the second cell of a wide character
    int32_t mark; // one combining character, or 0
    Style style;
    Target target;
} Glyph;

typedef struct {
    int width, height;
    Glyph *glyphs; // [height][width]
    const Theme *theme;
    // Too few colours for ramps, so heatmaps use shades and signs. The back end then shows no background colours.
    bool shaded;
    bool ascii;
    int caret_x, caret_y; // where the terminal's cursor goes; -1 hides it
} Grid;

// Resizes if need be, and clears to the theme's background.
void grid_reset(Grid *grid, int width, int height);
void grid_free(Grid *grid);
// NULL outside the grid.
Glyph *grid_at(const Grid *grid, int x, int y);

// An ink on the background.
Style ink(const Grid *grid, Ink which);
Style coloured(const Grid *grid, Colour fore);
Style with(Style style, unsigned attributes);

void grid_put(Grid *grid, int x, int y, int32_t code, Style style);
void grid_fill(Grid *grid, Rect area, int32_t code, Style style);
// Changes only the background, or without colours underlines.
void grid_tint(Grid *grid, Rect area, Colour back);
void grid_target(Grid *grid, Rect area, Target target);
// Replaces everything outside ASCII, a cell for a cell.
void grid_to_ascii(Grid *grid);

// Writes along one row, and ends with an ellipsis where the room runs out. Control characters are escaped.
typedef struct {
    Grid *grid;
    int x, y, end;
} Pen;

// For row `row` of an area; a pen with no room when the area has no such row.
Pen pen_at(Grid *grid, Rect area, int row);
void pen_write(Pen *pen, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
// The same, against the right end, which then moves left. Writes nothing unless it all fits.
void pen_write_right(Pen *pen, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
void pen_put(Pen *pen, int32_t code, Style style);
static inline int pen_room(const Pen *pen) {
    return pen->end - pen->x;
}

// Breaks text into lines of at most `width` columns, at spaces where it can.
Strings wrap_text(const char *text, int width);
// Returns the rows that it took.
int grid_paragraph(Grid *grid, Rect area, Style style, const char *text);

// Each takes a strip off one side of *area, no larger than what is there, and returns it.
Rect cut_top(Rect *area, int height);
Rect cut_bottom(Rect *area, int height);
Rect cut_left(Rect *area, int width);
Rect cut_right(Rect *area, int width);
Rect inset(Rect area, int across, int down);
static inline bool is_empty(Rect area) {
    return area.width <= 0 || area.height <= 0;
}

// A line a row, without trailing spaces.
void grid_to_text(const Grid *grid, Text *text);
// What a terminal with true colour needs to turn `before`, which is as large, into this. It is NULL for a fresh one.
void grid_to_ansi(const Grid *grid, const Grid *before, Text *text);
// One self-contained picture.
void grid_to_svg(const Grid *grid, Text *svg);
