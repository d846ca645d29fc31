// Shows a grid with ncurses.
#pragma once

#include "tui/terminal.h"
#include "view/grid.h"

void paint(const Grid *grid, ColourDepth depth);
