// Changing inputs: by operators, for a whole data set or under the cursor, and by hand.
#pragma once

#include "app/workspace.h"
#include "rnnscope/methods/operators.h"
#include "ui/input/panels.h"

extern const Feature perturb_feature;

typedef struct {
    Dataset *data; // that the domain is for; NULL until one is needed
    Domain domain;
    Strings notes;
    size_t draws; // by `mutate`, which differs each time, also after an undo
} PerturbState;

static inline PerturbState *perturb_state(const Workspace *workspace) {
    return feature_state(workspace, &perturb_feature);
}

void perturb_state_free(Workspace *workspace);

// What keys change in Mutate and Paint before the input itself, and undo takes back.
typedef struct {
    Undoable undoable;
    size_t redraws, brush_size;
} PerturbChoices;

PerturbChoices perturb_choices(const Workspace *workspace);
void set_perturb_choices(Workspace *workspace, PerturbChoices choices);
// The random stream that the next change takes.
static inline size_t next_draw(const Workspace *workspace) {
    return perturb_state(workspace)->draws + perturb_choices(workspace).redraws;
}

enum { MOST_OPERATORS = 16 };

// Operators to apply in turn.
typedef struct {
    const InputOperator *operators[MOST_OPERATORS];
    double strengths[MOST_OPERATORS];
    size_t count;
} OperatorList;

// Both have commas between. `strengths` is NULL for the usual ones, or one for all, or one for each.
bool operator_list_parse(OperatorList *operators_given, const Dataset *data, const char *names, const char *strengths,
                         Error *error);
// False when none of them could change anything.
bool operator_list_apply(const OperatorList *operators_given, const Domain *domain, Range span, Random random,
                         Sample *sample);
// "noise 0.1, shift 0.07", for the caller to free.
char *operator_list_text(const OperatorList *operators_given);

extern const Option mutate_options[];
bool run_mutate(const Request *request, Report *report, Error *error);

// For the input under the cursor. It is made on first use, and lasts until an input of another length needs one.
const Domain *cursor_domain(Workspace *workspace, Error *error);
// What `mutate` would make of that input now. The caller frees it, unless this fails.
bool perturb_cursor_input(Workspace *workspace, const OperatorList *operators_given, Sample *perturbed, Error *error);
// The step of the input that the cursor is on, whichever layer that is in.
size_t cursor_input_step(const Workspace *workspace);
// workspace_change_input, and a message that begins with `what` and says what came of it.
bool apply_edit(Workspace *workspace, const char *name, const Sample *changed, const char *what, Error *error);

// "L2 distance 1.20", or "2 token edits".
Phrase distance_text(const Dataset *data, const Sample *from, const Sample *to);
// "5 (98%)", or a value.
Phrase answer_text(const Session *session, const Trace *trace);
// Whether the last output rows pick different classes. Never, for regression.
bool class_differs(const Session *session, const Trace *a, const Trace *b);

bool act_value(Workspace *workspace, const Call *call, Error *error);
void complete_value(const Workspace *workspace, const Strings *typed, Strings *choices);
bool act_token(Workspace *workspace, const Call *call, Error *error);

// What the views that change the input share. Each opens over another view, and closes back to it.
extern const View preview_view, paint_view;
extern const Command preview_commands[], paint_commands[];

// Where Esc led before the view opened.
typedef struct {
    Phrase earlier_view;
} Overlay;

void overlay_begin(Overlay *overlay, Workspace *workspace, const View *view);
// The numbered view that it opened over.
const View *overlay_origin(const Workspace *workspace);
void overlay_end(const Overlay *overlay, Workspace *workspace, const View *view);

// Part of a picture on the screen. `down` counts half rows.
typedef struct {
    int x, y;
    Axis down, across;
} PictureArea;

// Centred, and at a whole zoom if it fits at all.
PictureArea picture_area_fit(Rect area, Range rows, Range columns);
// Every pixel on one scale, the data's, so that two pictures can be set side by side.
void draw_pixels(Grid *grid, PictureArea picture, const Trace *trace, ValueRange range);

// Pictures go side by side, and everything else one above the other. `after` may be NULL; then `why_not` is shown.
void draw_before_after(const DrawContext *before, const DrawContext *after, const char *why_not, Rect area,
                       ValueRange range);
