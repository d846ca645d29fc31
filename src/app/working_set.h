// The inputs of DATA that are being worked on, and the order in which they are gone through. A place counts from 0 in
// that order, and a position is DATA's own.
#pragma once

#include "app/session/input_table.h"
#include "app/workspace.h"
#include "rnnscope/data/subset.h"

typedef struct WorkingSet {
    Undoable undoable;
    char *filter;    // NULL for all
    Session *subset; // likewise
    InputColumn sort;
    bool descending;
    uint32_t *order;     // [count]: by place, positions within the subset; NULL for the order of the file
    uint32_t *places;    // [count]: the inverse
    char *against;       // a filter for the set that it is held against; NULL for the rest of DATA
    Session *other;      // likewise
    size_t label_serial; // of the labels that those two have copied
} WorkingSet;

// It has one reference, and no filter or order.
WorkingSet *working_set_new(void);
// The session with the working set as its DATA.
Session *working_session(const Workspace *workspace);
// NULL for none.
const char *working_filter(const Workspace *workspace);
static inline size_t working_count(const Workspace *workspace) {
    return working_session(workspace)->data->count;
}
size_t working_position(const Workspace *workspace, size_t place);
// NOT_FOUND for an input that is not in the set.
size_t working_place(const Workspace *workspace, size_t position);
// The place of the input under the cursor, or of the one that it was made from. NOT_FOUND if that is not in the set.
size_t working_cursor(const Workspace *workspace);
// Where "+3" or "-3" leads from the cursor, as a position. From outside the set, that is its first input.
bool working_move(const Workspace *workspace, const char *word, size_t *position);

// Copies the labels of DATA again if they have changed. No job may be running.
void working_set_follow_labels(const Workspace *workspace);
