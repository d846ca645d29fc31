// The pieces that views are made of.
#pragma once

#include "app/finding.h"
#include "rnnscope/base/work.h"
#include "ui/grid.h"

#include <math.h>

// A frame. Returns what is inside it, less a column of margin on each side.
Rect draw_panel(Grid *grid, Rect area, const char *title);
// For writing on a frame's top edge after its title, or on its bottom edge.
Pen panel_top(Grid *grid, Rect area, const char *title);
Pen panel_bottom(Grid *grid, Rect area);
// Paragraphs off the top of an area: a blank row apart if they then fit, else in two inks by turns.
void draw_sentences(Grid *grid, Rect *area, const Strings *sentences);

// As many whole findings as fit, with the key that lists them all. Returns how many are left out, and in *rest the room
// under them.
size_t draw_findings_panel(Grid *grid, Rect area, const char *title, const Findings *findings, Rect *rest);

// The sentence that a view leads with, off the top of its area, in as many rows as it needs up to `most`.
void draw_lead_sentence(Grid *grid, Rect *area, int most, const char *sentence);

// A key, and what it would do.
typedef struct {
    const char *key, *does;
} KeyHint;

// A row for each, up to {0}. Returns how many.
int draw_key_list(Grid *grid, Rect area, const KeyHint *hints);
// A view with nothing to show yet: a paragraph in the middle of a frame, over offers that end with {0}.
// Returns the room under them.
Rect draw_key_hints(Grid *grid, Rect area, const char *title, const char *text, const KeyHint *hints);

// The same while work may be under way: with `progress`, how far it has come stands in the place of the offers.
// `failure` says why there is no result, and may be NULL.
void draw_awaited(Grid *grid, Rect area, const char *title, const char *text, const KeyHint *hints,
                  const Progress *progress, const char *failure);

// For a view that has no result until it is asked: a panel off the bottom of the area, for a made-up one under this
// sentence. Returns the `rows` to draw it in, which are empty on a short screen.
Rect draw_example_frame(Grid *grid, Rect *area, int rows, const char *sentence);

// Five columns or so, with a true minus sign: "0.12", "−1.80", "123", "1e+06".
Phrase short_number(double value);

// Items laid along cells, several to a cell or several cells each.
typedef struct {
    size_t first, count;
    int cells;
} Axis;

// Each item gets the same whole number of cells, up to `widest`, if they fit.
Axis axis_even(Range items, int room, int widest);
Range axis_items(Axis axis, int cell);
// The cells of an item, as x and width.
Rect axis_span(Axis axis, size_t item);
static inline bool axis_has(Axis axis, size_t item) {
    return item >= axis.first && item - axis.first < axis.count;
}
// The window of `count` items within `all` that is nearest to starting at *first and holds `item`.
Range scroll_to(size_t *first, size_t count, Range all, size_t item);

// How values become colours: a signed ramp covers ±scale, and the others 0 to scale.
typedef struct {
    RampKind ramp;
    float scale;
} Shade;

Colour shade_colour(const Grid *grid, Shade shade, float value);
// Of two values, the one that must not be lost when they share a cell.
static inline float stronger(float a, float b) {
    return isnan(a) || fabsf(a) >= fabsf(b) ? a : b;
}
// One cell with a colour for each half. Without colours, one sign for the stronger.
void draw_halves(Grid *grid, int x, int y, Shade shade, float upper, float lower);
// `values` is [2 × area.height][area.width].
void draw_heat(Grid *grid, Rect area, Shade shade, const float *values);
// An upright bar in each column of the area. Negative values hang from the middle, or in a single row from the top.
void draw_bar(Grid *grid, Rect area, Shade shade, float value);
// Filled from the foot to `share` of its height; anything above zero shows.
void draw_column(Grid *grid, Rect area, double share, Style style);
// A level bar from zero, which is its middle for a signed value.
void draw_level_bar(Grid *grid, Rect area, Shade shade, float value);
// A thin level bar, filled to `share` of its width.
void draw_meter(Pen *pen, int width, double share, Style style);
// The ramp between its end values. Writes nothing unless it fits.
void draw_legend(Pen *pen, Shade shade);
// Step numbers along a rule, with the cursor's picked out.
void draw_ruler(Grid *grid, Rect area, Axis axis, size_t cursor, Range marked);

// Values that lie `stride` apart.
typedef struct {
    const float *values;
    size_t stride;
} Line;

typedef struct {
    float low, high;
} Bounds;

// Widens the bounds to hold the line's finite values.
Bounds line_bounds(Line line, Range items, Bounds bounds);
#define NO_BOUNDS ((Bounds){INFINITY, -INFINITY})
// In braille dots, bright up to `cursor` and dim after it.
void draw_line(Grid *grid, Rect area, Axis axis, Line line, Bounds bounds, Style style, size_t cursor);
// A dashed level, behind any line.
void draw_level(Grid *grid, Rect area, Bounds bounds, float value, Style style);
// A bar for each item.
void draw_bars(Grid *grid, Rect area, Axis axis, Line line, Shade shade);
// Marks the cursor's cells, and makes a click on any cell go to its step.
void mark_steps(Grid *grid, Rect area, Axis axis, size_t cursor);
