// The rows above and below every view.
#pragma once

#include "ui/view.h"

// An ink on the background of the header and the footer.
Style on_band(const Grid *grid, Ink which);
// Returns whether it had room to name what is open.
bool draw_header(const Explorer *explorer, Grid *grid, Rect area);
// The model's name and the number of inputs that the filter keeps, against the right end.
void write_what_is_open(const Workspace *workspace, Pen *pen, Colour back);
// The keys that matter most here. The next few go to `overflow`, which may have no room.
void draw_footer(const Explorer *explorer, Grid *grid, Rect area, Pen overflow);
