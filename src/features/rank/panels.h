// The panels of the Rank view. Those that take a workspace or a triage need something ranked.
#pragma once

#include "features/rank/state.h"
#include "ui/input/panels.h"

// `top` is the first place in sight.
void draw_pool_panel(const Workspace *workspace, Grid *grid, Rect area, size_t *top);
// Small pictures of the inputs from the cursor's place on.
void draw_thumbnails(const Workspace *workspace, Grid *grid, Rect area);
void draw_methods_panel(const RankState *ranked, Grid *grid, Rect area);
void draw_curves_panel(const RankState *ranked, Grid *grid, Rect area);
// The norm of DeepVec's state vector at each step, and where the vector turns.
void draw_deepvec_panel(const DrawContext *context, const RankState *ranked, Rect area);
