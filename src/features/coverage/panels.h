// The smaller panels of the Coverage view, each for the chosen metric.
#pragma once

#include "features/coverage/state.h"
#include "ui/input/panels.h"

void draw_metrics_panel(Grid *grid, Rect area, const CoverageState *coverage);
void draw_growth_panel(Grid *grid, Rect area, const CoverageState *coverage);
void draw_classes_panel(Grid *grid, Rect area, const CoverageState *coverage, const Task *task);
void draw_distribution_panel(Grid *grid, Rect area, const CoverageState *coverage);
// How the input under the cursor comes to spell its word.
void draw_spelling_panel(Grid *grid, Rect area, const CoverageState *coverage);

extern const View coverage_view;
