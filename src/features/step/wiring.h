// What a diagram of a cell is drawn with: wires whose weight and colour show their value, and the parts between them.
#pragma once

#include "ui/input/panels.h"

// A wire is dashed below the first, and heavy from the second on.
#define WIRE_CUT 0.05F
#define WIRE_HEAVY 0.5F

typedef struct {
    float value;
    bool is_gate, is_poked;
    bool is_bundle; // many values, so it has no weight or colour
    Target target;
} Wire;

typedef struct {
    int x, y;
} Point;

// Along straight runs from each point to the next. It joins the wires and boxes that it meets.
void draw_path(Grid *grid, Wire wire, const Point *points, size_t count);
#define DRAW_WIRE(grid, wire, ...)                                                                                     \
    draw_path(grid, wire, (const Point[]){__VA_ARGS__}, sizeof((const Point[]){__VA_ARGS__}) / sizeof(Point))
Style wire_style(const Grid *grid, Wire wire);
// Its value, starred if it was poked.
Phrase wire_number(Wire wire);

// A box 4 rows high, or 2 without its frame, centred on `top`.
typedef struct {
    Point top;
    int width;
    bool framed;
    const char *name, *symbol, *activation;
} Box;

void draw_box(Grid *grid, Box box, Wire wire);
// "(×)" or "(+)", and a function such as tanh, each centred on its point.
void draw_operator(Grid *grid, Point at, int32_t sign, Target target);
void draw_function(Grid *grid, Point at, const char *name);
void write_wire_key(Pen *pen);
// The grid's own stand-ins would lose the wires' weights.
void wires_to_ascii(Grid *grid, Rect area);
