// A feature is one struct: its commands, settings, keys and views, and the hooks that keep its state. Each part may be
// left out. src/features/list.c names them all.
#pragma once

#include "app/command.h"
#include "app/keys.h"
#include "rnnscope/methods/expression.h"

enum { MOST_FEATURES = 48, MOST_PARTS = 4 };

typedef enum { MOMENT_BEFORE, MOMENT_AFTER } Moment;

// A number that expressions can name. Tables of them end with a row of {0}.
typedef struct {
    const char *name;
    double (*value)(Workspace *workspace);
} Term;

typedef struct {
    const Command *commands[MOST_PARTS];
    const struct View *views[MOST_PARTS];
    const Setting *settings;
    const Preset *presets;
    const Binding *keys; // that work in every view
    // A key that matters just now, which the footer then shows ahead of most; NULL for none.
    const Binding *(*timely_key)(const Workspace *workspace);

    const Term *terms;
    // For terms that take an argument. If *text begins with one, this moves *text past it and fills in *value.
    bool (*read_term)(Workspace *workspace, Place place, const char **text, Value *value, Error *error);
    void (*term_words)(Strings *words);

    // Its state starts as zeros, and is made anew for each session unless it outlasts them.
    size_t state_size;
    bool outlasts_session;
    // These two are given a workspace that is not yet in its explorer. `previous` is about to be freed.
    void (*make_state)(Workspace *workspace);
    void (*after_open)(Workspace *workspace, Workspace *previous);
    void (*free_state)(Workspace *workspace);
    // Catches up with the workspace, after each command and whenever work has ended.
    void (*refresh)(Workspace *workspace);
    // Before each command that the user gives, and after it if it succeeds; not those that it runs in turn.
    void (*on_command)(Workspace *workspace, const Command *command, const char *line, Moment moment);
    // After each command of a script, and when its work has ended. It may run commands.
    bool (*after_command)(Workspace *workspace, Error *error);
    // Esc. Stops work in the background that the user is watching, and returns what to say; NULL if there is none.
    const char *(*stop)(Workspace *workspace);

    // What a setup file keeps of it, beside the cursor.
    void (*save)(const Workspace *workspace, cJSON *bookmark);
    bool (*restore)(Workspace *workspace, const cJSON *bookmark, Error *error);
    // Its section of a written-up case, in Markdown.
    void (*write_up)(const Workspace *workspace, Text *markdown);
    bool writes_first; // since it is about the whole model, and the inputs are its example

    // Before the session closes. The first fails once, and ends its message with `again`; the second fails for as long
    // as something would be lost; the third is the last chance, as the program ends.
    bool (*warn_unsaved)(Workspace *workspace, const char *again, Error *error);
    bool (*check_saved)(Workspace *workspace, Error *error);
    bool (*before_exit)(Workspace *workspace, Error *error);
} Feature;

// Ends with NULL.
extern const Feature *const all_features[];
// The views that are up without a model, and when one has just been opened.
extern const char START_VIEW[], HOME_VIEW[];

size_t feature_index(const Feature *feature);
void *feature_state(const Workspace *workspace, const Feature *feature);
// Of the features that outlast a session, or of the others.
void features_allocate(Workspace *workspace, bool outlasting);
void features_free(Workspace *workspace, bool outlasting);

// Each calls that hook of every feature, in the order of the list.
void features_refresh(Workspace *workspace);
void features_on_command(Workspace *workspace, const Command *command, const char *line, Moment moment);
bool features_after_command(Workspace *workspace, Error *error);
const char *features_stop(Workspace *workspace);
bool features_warn_unsaved(Workspace *workspace, const char *again, Error *error);
bool features_check_saved(Workspace *workspace, Error *error);
bool features_before_exit(Workspace *workspace, Error *error);
