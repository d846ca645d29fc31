// Everything that the user is in the middle of: what is open, the cursor, pokes, breakpoints and work under way.
// Only the thread that runs the explorer touches it.
#pragma once

#include "app/command.h"
#include "features/compare/state.h"
#include "features/coverage/state.h"
#include "features/mutants/mutants.h"
#include "features/rank/state.h"
#include "rnnscope/data/corpus.h"
#include "rnnscope/engine/sample.h"
#include "rnnscope/methods/explain.h"
#include "rnnscope/methods/expression.h"
#include "rnnscope/methods/find.h"
#include "rnnscope/methods/operators.h"
#include "rnnscope/methods/units.h"

typedef struct {
    size_t rnn;
    char *condition;
} Breakpoint;

// What undo puts back.
typedef struct {
    Dataset *source; // the session's data, or a set of one that was typed or generated
    size_t position;
    SampleRef original; // what Compare sets this input against; its source is NULL when there is none
    char *mutant;       // or the name of the mutant that Compare sets the model against; else NULL
    Place cursor;
    Intervention *pokes;
    size_t poke_count;
    Breakpoint *breakpoints;
    size_t breakpoint_count;
    Settings settings;
    Suite *suite; // what coverage counts
} State;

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
} Page;

typedef struct {
    size_t *units;
    size_t input_serial, rnn, step;
    UnitOrder by;
} CachedOrder;

// What changing the input needs; see mutate.h.
typedef struct {
    Dataset *data; // that the domain is for; NULL until one is needed
    Domain domain;
    Strings notes;
    size_t draw; // which random stream the next mutation takes
} PerturbState;

void editing_free(PerturbState *editing);

// Up to this many, every unit is in sight, and sorting them would only confuse.
enum { FEW_UNITS = 8 };

typedef struct Job Job;

struct Workspace {
    Session *session; // NULL on the start screen; then only `state.settings` means anything
    State state;
    Trace *trace;
    Trace *unpoked;      // the same input without pokes; NULL until there is one
    Tokens tokens;       // of the input, if it came from text
    size_t input_serial; // changes with the input, but not with pokes
    Revisions undone, done;

    char *view, *earlier_view;
    size_t anchor; // where marking began, while the span follows the cursor; else NOT_FOUND
    Range marked;  // empty when nothing is
    size_t *picked, picked_count;
    Dataset *finds; // what `pair` goes to
    Match *matches;
    size_t match_count, match_at, match_span;
    CachedOrder order;
    PerturbState editing;
    CoverageState coverage;
    CompareState comparison;
    RankState ranked;
    MutantsState mutation;
    Explanation explanation;
    size_t explained_serial; // the input that it is of

    bool playing, quitting;
    bool unwatched;    // no screen, so nothing is measured unless it is asked for
    bool warned;       // of unsaved work, by the last command, so the next may drop them
    bool handling_key; // so nothing may wait
    char *message;
    MessageKind message_kind;
    Page page;
    Page results;      // the last page that listed inputs, for `next` and `results`
    Strings script;    // commands that wait for the job before them
    bool script_waits; // and for the chore too

    Job *job;
    Job *background;    // work that nobody asked for by name, which runs beside a job
    int wake;           // a job writes a byte here when there is something new to show; -1 for none
    Arguments options;  // from the command line, for every job: --threads
    bool keeps_history; // of the files opened
    // Lets the rooms above refuse a value that only they can judge, such as a theme. May be NULL.
    bool (*check_setting)(Workspace *workspace, const char *name, const char *value, Error *error);
    // Called after each command of a script, and when work has ended. May be NULL.
    bool (*after_command)(Workspace *workspace, Error *error);
};

void workspace_init(Workspace *workspace);
void workspace_free(Workspace *workspace);
// Shows a session, from where its setup file left off. On failure nothing has changed.
bool workspace_open(Workspace *workspace, Session *session, Error *error);

// The same from MODEL, DATA and options.
bool workspace_open_files(Workspace *workspace, const Arguments *arguments, Error *error);
// Fails while some typed labels are in no file.
bool workspace_check_labels(Workspace *workspace, Error *error);

// Writes a setup file that opens right here.
bool workspace_save(Workspace *workspace, const char *path, Error *error);
// Brings the coverage and the comparison up to date.
void workspace_refresh(Workspace *workspace);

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

void workspace_say(Workspace *workspace, MessageKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
// Takes the report's lines and notes.
void workspace_show(Workspace *workspace, const char *title, Report *report);
// Closes the page, and keeps it if it lists inputs.
void workspace_dismiss_page(Workspace *workspace);
void page_take(Page *page, const char *title, Report *report);
void page_close(Page *page);

// Puts another input under the cursor, without pokes. One that was generated from an input of DATA gets that as its
// original.
bool workspace_set_input(Workspace *workspace, Dataset *source, size_t position, Error *error);
// Puts a changed copy of this input under the cursor, named as in "mutated". The first of a run of changes is its
// original.
bool workspace_change_input(Workspace *workspace, const char *name, const Sample *changed, Error *error);
void workspace_set_original(Workspace *workspace, SampleRef original);
void workspace_set_mutant(Workspace *workspace, MutantSpec spec);
// Lists the inputs of a data set that was generated from DATA, as a page whose lines open them in Compare.
void workspace_show_finds(Workspace *workspace, const char *title, Dataset *finds);
// The same lines, added to a report.
void workspace_list_finds(Workspace *workspace, Dataset *finds, Report *report);

// Makes the trace agree with `state.pokes`.
bool workspace_apply_pokes(Workspace *workspace, Error *error);
void workspace_set_rnn(Workspace *workspace, size_t rnn);
// Opens folded padding if the step is inside it.
void workspace_set_step(Workspace *workspace, size_t step);
bool workspace_breakpoint_holds(const Workspace *workspace, const Breakpoint *breakpoint);
// Moves a step on. False, with a message, at the end or a breakpoint.
bool workspace_advance(Workspace *workspace);

static inline const Layer *workspace_layer(const Workspace *workspace) {
    return rnn_layer(workspace->session->model, workspace->state.cursor.rnn);
}
static inline size_t workspace_steps(const Workspace *workspace) {
    return trace_rnn_steps(workspace->trace, workspace->state.cursor.rnn);
}
// The steps that the cursor moves over: all of them, or the real ones while padding is folded.
Range workspace_visible_steps(const Workspace *workspace);
Range workspace_span(const Workspace *workspace);
bool workspace_picked(const Workspace *workspace, size_t unit);
// Whether the input is one of the session's, rather than typed or generated.
static inline bool workspace_on_data(const Workspace *workspace) {
    return workspace->state.source == workspace->session->data;
}
Scope workspace_scope(const Workspace *workspace, Place place);
// Takes over the suite.
void workspace_set_suite(Workspace *workspace, Suite *suite);
// Once the coverage is ready.
bool workspace_save_suite(Workspace *workspace, const char *path, Error *error);
// The generated tests in the suite that have not been saved.
size_t workspace_unsaved_tests(const Workspace *workspace);
// Once the coverage is ready. Fails when the chosen metric has no conditions.
bool workspace_chosen_condition(Workspace *workspace, size_t *condition, Error *error);
// Remembers the one before, for Esc.
void workspace_set_view(Workspace *workspace, const char *view);
// "+3" or "-3": a move from `from` that stops at the ends of 0..count.
bool parse_move(const char *word, size_t from, size_t count, size_t *to);
// "step.sort" or "map.sort".
const char *workspace_sort_setting(const Workspace *workspace);
// The units as this view lists them, and where the cursor's is among them.
const size_t *workspace_order(Workspace *workspace, size_t *cursor_rank);

State state_copy(const State *state);
void state_free(State *state);
void revisions_clear(Revisions *revisions);
// Takes over `before`.
void workspace_record(Workspace *workspace, State before, const char *command);
bool workspace_step_through_history(Workspace *workspace, bool back, Error *error);

// The cursor, pokes and breakpoints, as a setup file holds them.
cJSON *workspace_bookmark(const Workspace *workspace);
bool workspace_restore_bookmark(Workspace *workspace, const cJSON *bookmark, Error *error);
// A poke that is checked against the open model; `target` is as typed, such as c[42].
bool workspace_parse_poke(const Workspace *workspace, const char *target, Place place, Intervention *poke,
                          Error *error);
Phrase poke_target(const Intervention *poke);
// "3,7,10:20" or "all". The caller frees *units, which can grow through APPEND.
bool parse_units(const char *text, const Layer *layer, size_t **units, size_t *count, Error *error);
