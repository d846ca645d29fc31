// The rankings that the explorer holds, and the labels that judge them.
#pragma once

#include "app/view_work.h"
#include "app/working_set.h"
#include "features/rank/labelling.h"
#include "features/rank/run.h"
#include "ui/input/panels.h"
#include "ui/view.h"

// One method's order, and the run that it came from.
typedef struct {
    RankRun *run; // shared by the methods that ranked together
    const Ranking *ranking;
} RankedOrder;

typedef struct {
    RankedOrder *orders; // none until something is ranked
    size_t count, chosen;
    ViewSubject subject; // the orders hold positions within its data, which is the working set
    size_t budget;
    size_t place; // in the chosen order; it follows the cursor while that is on DATA
    Labelling labels;
    Faults faults; // of the working set, by the labels known so far
    size_t labelled;
} RankState;

extern const Feature rank_feature;
extern const View rank_view;

static inline RankState *ranked_of(const Workspace *workspace) {
    return feature_state(workspace, &rank_feature);
}
// Whether the digits are classes. The feature's undoable value is there while they are, and holds nothing.
static inline bool is_labelling(const Workspace *workspace) {
    return state_value(&workspace->state, &rank_feature);
}
void ranked_free(Workspace *workspace);
static inline const RankedOrder *chosen_order(const RankState *ranked) {
    return &ranked->orders[ranked->chosen];
}
static inline const Dataset *ranked_data(const RankState *ranked) {
    return chosen_order(ranked)->run->pool.data;
}
// Forgets the orders, and keeps the labels.
void ranked_clear(RankState *ranked);
// Starts the default method if the view is up with nothing to show.
void rank_for_view(Workspace *workspace);
// The place of a method among the entrants, or NOT_FOUND.
size_t ranked_find(const RankState *ranked, const char *method);
// Takes over a contest that has run. Its methods replace those of the same names, and its first is chosen.
void ranked_add(RankState *ranked, RankRun *run);
// After the labels or the entrants have changed.
void ranked_find_faults(RankState *ranked);
void ranked_refresh(Workspace *workspace);
// Puts the cursor on the last step of the input at that place.
bool ranked_go(Workspace *workspace, size_t place, Error *error);
// The model's answer for an input.
const float *ranked_answer(const RankState *ranked, size_t position);

// `rank` itself.
extern const Command rank_commands[];

// `top` is the first place in sight.
void draw_pool_panel(const Workspace *workspace, Grid *grid, Rect area, size_t *top);
// Small pictures of the inputs from the cursor's place on.
void draw_thumbnails(const Workspace *workspace, Grid *grid, Rect area);
void draw_methods_panel(const RankState *ranked, Grid *grid, Rect area);
void draw_curves_panel(const RankState *ranked, Grid *grid, Rect area);
// The norm of DeepVec's state vector at each step, and where the vector turns.
void draw_deepvec_panel(const DrawContext *context, const RankState *ranked, Rect area);
