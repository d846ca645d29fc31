// The chosen row, which any of the panels may have.
#include "features/overview/overview.h"

void mark_choice(const Workspace *workspace, Grid *grid, Rect rows, Panel panel, size_t row) {
    const OverviewState *state = overview_of(workspace);
    Rect whole = inset(rows, -1, 0);
    size_t item = row;
    for (Panel earlier = 0; earlier < panel; earlier++)
        item += panel_rows(workspace, earlier);
    bool chosen = state->panel == panel && state->chosen[panel] == row && !is_empty(rows);
    grid_target(grid, whole, chosen ? (Target){"item open", -1, -1} : (Target){"item", (long)item, -1});
    if (!chosen)
        return;
    grid_put(grid, whole.x, whole.y, L'▸', with(ink(grid, INK_ACCENT), BOLD));
    if (!grid->shaded)
        grid_tint(grid, whole, grid->theme->inks[INK_BAND]);
}
