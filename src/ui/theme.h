// Colours, read from JSON files.
#pragma once

#include "rnnscope/base/text.h"

// A true colour, and the nearest look among the 256 of xterm.
typedef struct {
    uint8_t red, green, blue, index;
} Colour;

typedef enum {
    INK_BACKGROUND,
    INK_TEXT,
    INK_DIM,    // labels and hints: quiet, and still readable
    INK_BORDER, // frames, rules and the empty part of a bar
    INK_TITLE,
    INK_ACCENT, // keys and the cursor
    INK_GOOD,
    INK_BAD,
    INK_WARNING,
    INK_BAND, // a background just off the main one: the header, a marked span, the cursor's column
    INKS
} Ink;

typedef enum {
    RAMP_SIGNED,  // diverging: from most negative, through a neutral that is close to the background, to most positive
    RAMP_GATE,    // sequential, from 0 to 1
    RAMP_PICTURE, // greys, from the background to full ink
    RAMP_HEAT,    // sequential, for counts and distances; it looks unlike the gate ramp
    RAMPS
} RampKind;

enum { RAMP_LEVELS = 65, SERIES_COLOURS = 8 };

typedef struct {
    bool monochrome; // the terminal's own two colours, with bold, dim and reverse; pictures get greys
    Colour inks[INKS];
    Colour ramps[RAMPS][RAMP_LEVELS];
    Colour series[SERIES_COLOURS]; // for lines and classes, each readable as text
} Theme;

// A name from the user's themes or ours, or a path. On failure *theme is as it was.
bool theme_load(Theme *theme, const char *name, Error *error);
Strings theme_names(void);

// `share` runs from 0 to 1, and is clamped; NaN gives the middle.
Colour theme_ramp(const Theme *theme, RampKind ramp, double share);
// The theme's text or its background, whichever reads better on `fill`.
Colour theme_text_on(const Theme *theme, Colour fill);

// What xterm shows for an index from 16 on.
Colour colour_of_index(int index);
// The WCAG contrast ratio, from 1 to 21.
double colour_contrast(Colour a, Colour b);
static inline uint32_t colour_rgb(Colour colour) {
    return (uint32_t)colour.red << 16 | (uint32_t)colour.green << 8 | colour.blue;
}
