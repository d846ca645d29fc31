// A grid as a file.
#pragma once

#include "ui/grid.h"

// A line a row, without trailing spaces.
void grid_to_text(const Grid *grid, Text *text);
// One self-contained picture.
void grid_to_svg(const Grid *grid, Text *svg);
