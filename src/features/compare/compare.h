// Setting the input under the cursor against another, or the model against a mutant.
#pragma once

#include "features/compare/state.h"
#include "rnnscope/methods/pair.h"
#include "ui/input/panels.h"
#include "ui/view.h"

extern const View compare_view;
extern const Option compare_options[];
bool run_compare(const Request *request, Report *report, Error *error);
bool act_shrink(Workspace *workspace, const Call *call, Error *error);

// Adds which step, gate or unit stands out, or that none does.
void describe_mechanism(const Session *session, const Pair *pair, const Patches *patches, Findings *findings);

// Ends a sentence whose subject is a change, as in " turns the answer from 7 to 9."
void add_effect_on_answer(Text *text, const Session *session, const Trace *before, const Trace *after);

// Moves the cursor to where the two runs part, if they do.
void go_to_parting(Workspace *workspace);
// Goes to Compare, with the cursor where the two part.
void show_comparison(Workspace *workspace);
// The same for this pair. `original.source` may be NULL.
bool compare_pair(Workspace *workspace, SampleRef original, SampleRef other, Error *error);
// Also moves to the mutant's layer.
void compare_with_mutant(Workspace *workspace, MutantSpec spec);
// Another file, read as DATA is.
Dataset *session_open_beside(const Session *session, const char *path, Error *error);

// Lists the inputs of a data set that was generated from DATA, in lines that open them in Compare.
void list_finds(Workspace *workspace, Dataset *finds, Report *report);
// The same as a page.
void show_finds_page(Workspace *workspace, const char *title, Dataset *finds);

// An explorer without a screen, so that a command gives what the screen would show.
Explorer *case_open(const Request *request, Error *error);
// As the extension says: a setup file that reopens the case, or Markdown with its pictures and that setup file.
bool case_write(Explorer *explorer, const char *path, Error *error);

// Whether there is room to label the rows in words.
static inline bool compare_spells_out(const DrawContext *context) {
    return context->grid->width >= 120;
}
// The columns of labels, the same over both panels so that their steps line up.
int compare_gutter(const DrawContext *context);

// The rows that they would like at this width, out of `most`.
int compared_inputs_rows(const DrawContext *context, const Pair *pair, int width, int most);
void draw_compared_inputs(const DrawContext *original, const DrawContext *other, const Pair *pair, Rect area);
