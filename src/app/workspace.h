// Everything that the user is in the middle of: what is open, the cursor, pokes, breakpoints and work under way.
// Only the thread that runs the explorer touches it.
#pragma once

#include "app/feature.h"
#include "rnnscope/base/mapping.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/engine/sample.h"
#include "rnnscope/methods/units.h"

typedef struct {
    size_t rnn;
    char *condition;
} Breakpoint;

// The first member of a value that a feature wants undone. The value is immutable once shared, so that a revision only
// has to hold a reference.
typedef struct Undoable {
    int references;
    void (*free_contents)(struct Undoable *value); // may be NULL
} Undoable;

// What undo puts back.
struct State {
    Dataset *source; // the session's data, or a set of one that was typed or generated
    size_t position;
    SampleRef original; // the input that this one came from, or is set against; its source is NULL when there is none
    Place cursor;
    Intervention *pokes;
    size_t poke_count;
    Breakpoint *breakpoints;
    size_t breakpoint_count;
    Settings settings;
    struct WorkingSet *working_set; // an Undoable; NULL for all of DATA, in the order of the file
    Undoable *values[MOST_FEATURES];
};

typedef struct {
    State state;
    char *command; // that led from it
} Revision;

typedef struct {
    Revision *items;
    size_t count;
} Revisions;

typedef enum { MESSAGE_INFO, MESSAGE_STOP, MESSAGE_ERROR } MessageKind;

// Text over the view. Lines that have an action can be chosen.
typedef struct {
    char *title; // NULL when there is no page
    Strings lines, actions;
    size_t selected, top;
    bool visited; // whether the selected line has been chosen
    char *query;  // of the palette, whose lines are a name, a summary, a key and a usage, with tabs between; else NULL
} Page;

typedef struct {
    size_t *units;
    size_t input_serial, rnn, step;
    UnitOrder by;
} CachedOrder;

// Up to this many, every unit is in sight, and sorting them would only confuse.
enum { FEW_UNITS = 8 };

typedef struct Job Job;

// The files that a session was opened from, as they were then.
typedef struct {
    Arguments arguments; // that opened them
    Strings paths;
    FileStamp *stamps;
    const char *changed; // the first of `paths` that differed on disk at the last look, or NULL
    // After a mapped file was written over, and the session closed for it; else NULL.
    char *why_closed;
    cJSON *bookmark;
} Watch;

// The view that is up then.
#define FILES_VIEW "files"

// What lasts as long as the program. The rest of a workspace lasts as long as one open model.
typedef struct {
    Arguments options;  // from the command line, for every job: --threads
    Strings script;     // commands that wait for the job before them
    int wake;           // a job writes a byte here when there is something new to show; -1 for none
    int depth;          // of the commands and hooks that are running, other than those that only lead on
    bool keeps_history; // of the files opened
    bool unwatched;     // no screen, so nothing is measured unless it is asked for
    void *states[MOST_FEATURES];
} Program;

struct Workspace {
    Program program;
    Session *session; // NULL on the start screen; then only `state.settings` means anything
    Watch watch;
    State state;
    Revisions undone, done;
    void *states[MOST_FEATURES];

    Trace *trace;
    Trace *unpoked;      // the same input without pokes; NULL until there is one
    Tokens tokens;       // of the input, if it came from text
    size_t input_serial; // changes with the input, but not with pokes
    size_t label_serial; // changes with the labels of DATA
    size_t anchor;       // where marking began, while the span follows the cursor; else NOT_FOUND
    Range marked;        // empty when nothing is
    size_t *picked, picked_count;
    CachedOrder order;

    char *view, *earlier_view;
    char *message;
    MessageKind message_kind;
    Page page;
    Page results; // the last page that listed inputs, for `next` and `results`
    bool playing, quitting;
    bool warned;       // of unsaved work, by the last command, so the next may drop them
    bool handling_key; // so nothing may wait

    Job *job;
    Job *background;   // work that nobody asked for by name, which runs beside a job
    bool script_waits; // for that too
    Job *for_view;     // what a view opens on. It may be long, so it runs beside both
};

// workspace.c: opening and saving.

void workspace_init(Workspace *workspace);
void workspace_free(Workspace *workspace);
// Shows a session, from where its setup file left off. On failure nothing has changed.
bool workspace_open(Workspace *workspace, Session *session, Error *error);
// The same from MODEL, DATA and options.
bool workspace_open_files(Workspace *workspace, const Arguments *arguments, Error *error);
// The same from the arguments of the last time, without a setup file's bookmark.
bool workspace_reopen(Workspace *workspace, Error *error);
// Leaves no session, and FILES_VIEW up. The settings and the watch stay.
void workspace_close(Workspace *workspace);
// Writes a setup file that opens right here.
bool workspace_save(Workspace *workspace, const char *path, Error *error);

// reload.c: files that change while they are open.

Watch watch_new(const Arguments *arguments, const Setup *setup);
void watch_free(Watch *watch);
const char *watch_changed_file(const Watch *watch);
// Looks at the files. If a mapped one was written over, it closes the session, with all that was made from it, and
// fails. So call it only between commands.
bool workspace_check_files(Workspace *workspace, Error *error);
// Opens the files again, and keeps the view, the cursor, the settings and the breakpoints where they still fit.
bool workspace_reload(Workspace *workspace, Error *error);

// bookmark.c: the cursor, pokes and breakpoints, as a setup file holds them.

cJSON *workspace_bookmark(const Workspace *workspace);
bool workspace_restore_bookmark(Workspace *workspace, const cJSON *bookmark, Error *error);

// prompt.c: what is typed.

// Runs one command. An error is left in `error`, and not shown.
bool workspace_execute(Workspace *workspace, const char *line, Error *error);
// Runs commands in turn, each after the job of the one before. An error is shown, and drops the rest.
void workspace_run(Workspace *workspace, const char *script);
// Takes in a finished job and goes on with the script. False, with `error`, when something failed.
bool workspace_update(Workspace *workspace, Error *error);
// Runs a script and its jobs to the end.
bool workspace_run_to_end(Workspace *workspace, const char *script, Error *error);
const char *word_being_typed(const char *line);
// The words that could finish the last one of a line.
Strings workspace_complete(const Workspace *workspace, const char *line);

// messages.c: what is said and shown.

void workspace_say(Workspace *workspace, MessageKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
// Shows the report's lines and notes, and frees it.
void workspace_show(Workspace *workspace, const char *title, Report *report);
// Closes the page, and keeps it if it lists inputs.
void workspace_dismiss_page(Workspace *workspace);
void page_take(Page *page, const char *title, Report *report);
void page_close(Page *page);
// Remembers the one before, for Esc.
void workspace_set_view(Workspace *workspace, const char *view);

// cursor.c: the input, layer, step and unit.

// Puts another input under the cursor, without pokes. One that was generated from an input of DATA gets that as its
// original.
bool workspace_set_input(Workspace *workspace, Dataset *source, size_t position, Error *error);
// Puts a changed copy of this input under the cursor, named as in "mutated". The first of a run of changes is its
// original.
bool workspace_change_input(Workspace *workspace, const char *name, const Sample *changed, Error *error);
void workspace_set_original(Workspace *workspace, SampleRef original);
// Makes the trace agree with `state.pokes`.
bool workspace_apply_pokes(Workspace *workspace, Error *error);
void workspace_set_rnn(Workspace *workspace, size_t rnn);
// Opens folded padding if the step is inside it.
void workspace_set_step(Workspace *workspace, size_t step);
// The steps that the cursor moves over: all of them, or the real ones while padding is folded.
Range workspace_visible_steps(const Workspace *workspace);
Range workspace_span(const Workspace *workspace);
bool workspace_picked(const Workspace *workspace, size_t unit);
// The units as this view lists them, and where the cursor's is among them.
const size_t *workspace_order(Workspace *workspace, size_t *cursor_rank);
// "+3" or "-3": a move from `from` that stops at the ends of 0..count.
bool parse_move(const char *word, size_t from, size_t count, size_t *to);
// The error says that there is no such `noun`, and which there are.
bool parse_index(const char *word, const char *noun, size_t count, size_t *index, Error *error);
// "3,7,10:20" or "all". The caller frees *units, which can grow through APPEND.
bool parse_units(const char *text, const Layer *layer, size_t **units, size_t *count, Error *error);

static inline const Layer *workspace_layer(const Workspace *workspace) {
    return rnn_layer(workspace->session->model, workspace->state.cursor.rnn);
}
static inline size_t workspace_steps(const Workspace *workspace) {
    return trace_rnn_steps(workspace->trace, workspace->state.cursor.rnn);
}
static inline const Trace *workspace_unpoked(const Workspace *workspace) {
    return workspace->unpoked ? workspace->unpoked : workspace->trace;
}
// Whether the input is one of the session's, rather than typed or generated.
static inline bool workspace_on_data(const Workspace *workspace) {
    return workspace->state.source == workspace->session->data;
}

// expressions.c: their terms, and the breakpoints and pokes that are made of them.

Scope workspace_scope(const Workspace *workspace, Place place);
// The words that an expression can use here, for completion.
void workspace_expression_words(const Workspace *workspace, Strings *words);
// For Feature.read_term. The first moves *text past a word or sign, if that is next. The second is always true.
bool take_word(const char **text, const char *word);
bool give_number(Value *value, double number);
bool workspace_number(const Workspace *workspace, const char *text, Place place, float *number, Error *error);
bool workspace_breakpoint_holds(const Workspace *workspace, const Breakpoint *breakpoint);
// Moves a step on. False, with a message, at the end or a breakpoint.
bool workspace_advance(Workspace *workspace);
// A poke that is checked against the open model; `target` is as typed, such as c[42].
bool workspace_parse_poke(const Workspace *workspace, const char *target, Place place, Intervention *poke,
                          Error *error);
Phrase poke_target(const Intervention *poke);

// undo.c

// Both take NULL, and the first returns `value`, which begins with an Undoable.
void *undoable_retain(void *value);
void undoable_release(void *value);
// The feature's own value, or NULL. Setting it takes over a reference.
void *state_value(const State *state, const Feature *feature);
void state_set_value(State *state, const Feature *feature, void *value);
State state_copy(const State *state);
void state_free(State *state);
void revisions_clear(Revisions *revisions);
// Takes over `before`.
void workspace_record(Workspace *workspace, State before, const char *command);
bool workspace_step_through_history(Workspace *workspace, bool back, Error *error);
