#include "app/working_set.h"

#include "rnnscope/base/memory.h"

static void free_set(Undoable *value) {
    WorkingSet *set = (WorkingSet *)value;
    free(set->filter);
    free(set->against);
    session_release(set->subset);
    session_release(set->other);
    free(set->order);
    free(set->places);
}

WorkingSet *working_set_new(void) {
    return duplicate(&(WorkingSet){{1, free_set}}, 1, sizeof(WorkingSet));
}

Session *working_session(const Workspace *workspace) {
    const WorkingSet *set = workspace->state.working_set;
    return set && set->subset ? set->subset : workspace->session;
}

const char *working_filter(const Workspace *workspace) {
    return workspace->state.working_set ? workspace->state.working_set->filter : NULL;
}

size_t working_position(const Workspace *workspace, size_t place) {
    const WorkingSet *set = workspace->state.working_set;
    return whole_position(working_session(workspace)->data, set && set->order ? set->order[place] : place);
}

size_t working_place(const Workspace *workspace, size_t position) {
    const WorkingSet *set = workspace->state.working_set;
    size_t own = dataset_position(working_session(workspace)->data, dataset_index(workspace->session->data, position));
    return own != NOT_FOUND && set && set->order ? set->places[own] : own;
}

size_t working_cursor(const Workspace *workspace) {
    const State *state = &workspace->state;
    return workspace_on_data(workspace)                         ? working_place(workspace, state->position)
           : state->original.source == workspace->session->data ? working_place(workspace, state->original.position)
                                                                : NOT_FOUND;
}

bool working_move(const Workspace *workspace, const char *word, size_t *position) {
    size_t from = working_cursor(workspace), to;
    if (!parse_move(word, from == NOT_FOUND ? 0 : from, working_count(workspace), &to))
        return false;
    *position = working_position(workspace, from == NOT_FOUND ? 0 : to);
    return true;
}

void working_set_follow_labels(const Workspace *workspace) {
    WorkingSet *set = workspace->state.working_set;
    if (!set || set->label_serial == workspace->label_serial)
        return;
    set->label_serial = workspace->label_serial;
    if (set->subset)
        dataset_subset_relabel(set->subset->data);
    if (set->other)
        dataset_subset_relabel(set->other->data);
}
