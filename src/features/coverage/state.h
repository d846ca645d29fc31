// The explorer's coverage: of the working suite, on the layer under the cursor. It follows the workspace by itself.
#pragma once

#include "app/workspace.h"
#include "features/coverage/criteria.h"
#include "rnnscope/data/suite.h"

extern const Feature coverage_feature;

// Immutable once shared, so that undo only has to hold a reference.
typedef struct {
    Undoable undoable;
    SampleRef *members;
    size_t count;
    Dataset **sources; // one for each run of members from the same data, so that a key need not look at them all
    size_t source_count;
    Session *set; // while it is just the working set, which it then follows; else NULL
} Suite;

Suite *suite_new(void);
Suite *suite_of_working_set(const Workspace *workspace);
void suite_append(Suite *suite, SampleRef member);
// The inputs that coverage counts, and that mutants are run on.
static inline Suite *working_suite(const State *state) {
    return state_value(state, &coverage_feature);
}
// Takes over the suite.
static inline void set_working_suite(Workspace *workspace, Suite *suite) {
    state_set_value(&workspace->state, &coverage_feature, suite);
}
// A new suite that begins with its members.
Suite *suite_copy(const Suite *suite);
// Its place in the suite, or NOT_FOUND.
size_t suite_find(const Suite *suite, SampleRef member);

typedef struct {
    Dataset *data;
    size_t rnn;
    bool count_padding;
    Summaries summaries;
} Measured;

typedef struct {
    Measured *measured; // every data set that has been run so far, or the part of it before a stop
    size_t measured_count;
    bool wanted;   // the user has asked, so it is measured however long that takes
    bool stopped;  // by the user, until they leave the view or something needs the count
    Error failure; // why it could not be; the message is empty otherwise

    // Without `ready` only the criteria hold, and only those that need no reference.
    bool ready;
    Suite *partial; // after a stop, and in the place of `ready`: the suite whose measured part is tallied; or NULL
    Criteria criteria;
    Tally tallies[METRICS];
    Suite *suite;       // the one tallied
    Summary *inputs;    // one for each member
    size_t gained_from; // members from here on are the latest added
    size_t rnn, steps;
    Settings settings;
    size_t version, label_serial;

    Suite *saved; // as it was last written to a file, or NULL

    Summaries current; // of the input under the cursor
    size_t current_version;

    MetricId metric;
    size_t columns;     // of words or units on the screen, for moving up and down
    size_t word, facet; // the chosen word, and which of a unit's conditions; the cursor gives the step and the unit
} CoverageState;

static inline CoverageState *coverage_of(const Workspace *workspace) {
    return feature_state(workspace, &coverage_feature);
}
void coverage_free(Workspace *workspace);
// Spares a session that is opened afresh from running its data again.
void coverage_take_measured(Workspace *workspace, Workspace *previous);
// Catches up with the workspace, and starts any measuring that is due in the background.
void coverage_refresh(Workspace *workspace);
// Stops the count that the Coverage view is waiting for. False if it is waiting for none.
bool coverage_stop(Workspace *workspace);
// How many of a data set's inputs have been run.
size_t coverage_measured(const CoverageState *coverage, const Dataset *data);

// Waits for the coverage to be ready. A key does not wait, and gets an error instead.
bool coverage_require(Workspace *workspace, Error *error);

// False when the input under the cursor has another length than the suite's.
bool coverage_current(const CoverageState *coverage, Summary *summary);
// 1 if the input under the cursor is in the suite as it stands, else 0.
uint32_t coverage_own_hits(const Workspace *workspace);
// The chosen condition of the chosen metric, or NOT_FOUND when the metric has none.
size_t coverage_condition(const Workspace *workspace);
// The member that meets a condition best, or misses it least; NOT_FOUND when none can be judged.
size_t coverage_nearest(const CoverageState *coverage, MetricId id, size_t condition, double *margin);

// Fails when the chosen metric has no conditions.
bool require_chosen_condition(Workspace *workspace, size_t *condition, Error *error);

// Whether the suite is what a filter has left of DATA.
bool suite_is_filtered(const Workspace *workspace);
// Once the count is ready.
bool save_working_suite(Workspace *workspace, const char *path, Error *error);
bool warn_of_unsaved_tests(Workspace *workspace, const char *again, Error *error);
extern const Command suite_commands[];

// Gives expressions the metrics: `cell`, `covered(cell)`, `total(cell)`, `new(cell)`, `cell.threshold`,
// `word(temporal)`, and of the chosen condition, `condition(cell)`, `hits(cell)` and `margin(cell)`.
bool coverage_term(Workspace *workspace, Place place, const char **text, Value *value, Error *error);
void coverage_words(Strings *words);
