// Shows a grid with ncurses.
#pragma once

#include "tui/terminal.h"
#include "ui/grid.h"

void paint(const Grid *grid, ColourDepth depth);
