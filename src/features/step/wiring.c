#include "features/step/wiring.h"

#include "rnnscope/base/memory.h"

#include <wchar.h>

// A line character by its four arms, as digits in base 3: none, thin or heavy.
enum { UP = 27, DOWN = 9, LEFT = 3, RIGHT = 1 };
static const wchar_t JOINTS[] = L" ╶╺╴─╼╸╾━╷┌┍┐┬┮┑┭┯╻┎┏┒┰┲┓┱┳"
                                L"╵└┕┘┴┶┙┵┷│├┝┤┼┾┥┽┿╽┟┢┧╁╆┪╅╈"
                                L"╹┖┗┚┸┺┛┹┻╿┞┡┦╀╄┩╃╇┃┠┣┨╂╊┫╉╋";

static bool is_cut(Wire wire) {
    return !wire.is_bundle && fabsf(wire.value) < WIRE_CUT;
}

Style wire_style(const Grid *grid, Wire wire) {
    if (wire.is_poked || !isfinite(wire.value))
        return ink(grid, wire.is_poked ? INK_WARNING : INK_BAD);
    if (wire.is_bundle || is_cut(wire))
        return ink(grid, INK_DIM);
    // The weak half of a ramp is too close to the background for a line.
    float tone = 0.7F + 0.15F * MIN(fabsf(wire.value), 1);
    return coloured(grid, shade_colour(grid, (Shade){wire.is_gate ? RAMP_GATE : RAMP_SIGNED, 1},
                                       wire.is_gate ? tone : copysignf(tone, wire.value)));
}

Phrase wire_number(Wire wire) {
    return phrase("%s%s", short_number(wire.value).text, wire.is_poked ? "*" : "");
}

static int arms_of(int32_t code) {
    wchar_t drawn = (wchar_t)code;
    const wchar_t *found = code ? wcschr(JOINTS, drawn == L'╌' ? L'─' : drawn == L'╎' ? L'│' : drawn) : NULL;
    return found ? (int)(found - JOINTS) : 0;
}

static void add_arm(Grid *grid, Point at, int arm, Wire wire) {
    const Glyph *glyph = grid_at(grid, at.x, at.y);
    if (!glyph)
        return;
    int arms = arms_of(glyph->code), weight = !wire.is_bundle && fabsf(wire.value) >= WIRE_HEAVY ? 2 : 1;
    wchar_t code = JOINTS[arms + (weight - arms / arm % 3) * arm];
    if (is_cut(wire))
        code = code == L'─' ? L'╌' : code == L'│' ? L'╎' : code;
    grid_put(grid, at.x, at.y, (int32_t)code, wire_style(grid, wire));
    grid_target(grid, (Rect){at.x, at.y, 1, 1}, wire.target);
}

void draw_path(Grid *grid, Wire wire, const Point *points, size_t count) {
    Point at = points[0];
    for (const Point *to = points + 1; to < points + count; to++) {
        while (at.x != to->x || at.y != to->y) {
            int across = (to->x > at.x) - (to->x < at.x), down = across ? 0 : (to->y > at.y) - (to->y < at.y);
            add_arm(grid, at, across > 0 ? RIGHT : across ? LEFT : down > 0 ? DOWN : UP, wire);
            at = (Point){at.x + across, at.y + down};
            add_arm(grid, at, across > 0 ? LEFT : across ? RIGHT : down > 0 ? UP : DOWN, wire);
        }
    }
}

static Pen centred(Grid *grid, Point at, const char *text, int room) {
    int width = MIN((int)string_width(text), room);
    return (Pen){grid, at.x - width / 2, at.y, at.x - width / 2 + width};
}

// The row is lit by the value, so that a shut gate is dark.
static Style lit_row(Grid *grid, Rect row, Wire wire) {
    if (grid->shaded || wire.is_poked || !isfinite(wire.value))
        return wire_style(grid, wire);
    Colour fill =
        shade_colour(grid, (Shade){wire.is_gate ? RAMP_GATE : RAMP_SIGNED, wire.is_gate ? 1 : 1.2F}, wire.value);
    Style style = {theme_text_on(grid->theme, fill), fill};
    grid_fill(grid, row, ' ', style);
    return style;
}

void draw_box(Grid *grid, Box box, Wire wire) {
    Rect area = {box.top.x - box.width / 2, box.top.y, box.width, box.framed ? 4 : 2};
    Rect inside = inset(area, 1, box.framed);
    if (box.framed) {
        draw_panel(grid, area, "");
        grid_fill(grid, (Rect){inside.x, area.y, inside.width, 1}, L'─', ink(grid, INK_BORDER));
        for (int k = 0; k < area.width * area.height; k++) {
            Glyph *glyph = grid_at(grid, area.x + k % area.width, area.y + k / area.width);
            if (glyph)
                glyph->style = wire_style(grid, wire);
        }
        Phrase function = phrase((int)string_width(box.activation) + 4 <= inside.width ? " %s " : "%s", box.activation);
        Pen pen = centred(grid, (Point){box.top.x, area.y + 3}, function.text, inside.width);
        pen_write(&pen, ink(grid, INK_TITLE), "%s", function.text);
    }
    Pen pen = centred(grid, (Point){box.top.x, inside.y}, box.name, inside.width);
    pen_write(&pen, with(ink(grid, INK_TEXT), BOLD), "%s", box.name);
    Phrase value = phrase("%s %s", box.symbol, wire_number(wire).text);
    int spare = inside.width - (int)string_width(value.text);
    if (spare % 2 == 1)
        value = phrase(spare > 1 ? "%s  %s" : " %s %s", box.symbol, wire_number(wire).text);
    pen = centred(grid, (Point){box.top.x, inside.y + 1}, value.text, inside.width);
    Style lit = lit_row(grid, (Rect){inside.x, inside.y + 1, inside.width, 1}, wire);
    pen_write(&pen, with(lit, BOLD), "%s", value.text);
    grid_target(grid, area, wire.target);
}

void draw_operator(Grid *grid, Point at, int32_t sign, Target target) {
    grid_put(grid, at.x - 1, at.y, '(', ink(grid, INK_TEXT));
    grid_put(grid, at.x, at.y, sign, with(ink(grid, INK_TEXT), BOLD));
    grid_put(grid, at.x + 1, at.y, ')', ink(grid, INK_TEXT));
    grid_target(grid, (Rect){at.x - 1, at.y, 3, 1}, target);
}

void draw_function(Grid *grid, Point at, const char *name) {
    Phrase text = phrase(grid->shaded ? "[%s]" : " %s ", name);
    Pen pen = centred(grid, at, text.text, 14);
    pen_write(&pen, (Style){grid->theme->inks[INK_TITLE], grid->theme->inks[grid->shaded ? INK_BACKGROUND : INK_BAND]},
              "%s", text.text);
}

void write_wire_key(Pen *pen) {
    Grid *grid = pen->grid;
    Style dim = ink(grid, INK_DIM);
    pen_write(pen, dim, " %s near 0  ", grid->ascii ? ".." : "╌╌");
    if (grid->shaded) {
        pen_write(pen, dim, "%s past %g ", grid->ascii ? "==" : "━━", WIRE_HEAVY);
        return;
    }
    pen_write(pen, wire_style(grid, (Wire){-1}), "━━");
    pen_write(pen, dim, " minus  ");
    pen_write(pen, wire_style(grid, (Wire){1}), "━━");
    pen_write(pen, dim, " plus ");
}

void wires_to_ascii(Grid *grid, Rect area) {
    for (int k = 0; k < area.width * area.height; k++) {
        Glyph *glyph = grid_at(grid, area.x + k % area.width, area.y + k / area.width);
        int arms = glyph ? arms_of(glyph->code) : 0;
        if (!arms)
            continue;
        bool level = arms < DOWN, upright = arms % DOWN == 0, heavy = arms / LEFT == 2 || arms % LEFT == 2;
        if (level)
            glyph->code = glyph->code == L'╌' ? '.' : heavy ? '=' : '-';
        else
            glyph->code = glyph->code == L'╎' ? ':' : upright ? '|' : '+';
    }
}
