// Changing the working set: at once where that is quick, and otherwise as a job.
#include "app/session/filter.h"
#include "app/stream.h"
#include "features/inputs/state.h"
#include "rnnscope/base/memory.h"

enum { MOST_AT_ONCE = 20000 };

typedef enum { CHANGE_FILTER, CHANGE_SORT, CHANGE_AGAINST, CHANGE_MISTAKES, CHANGE_RESTORED, SET_CHANGES } SetChange;
static const char *const titles[SET_CHANGES] = {"filter", "sort", "against", "mistakes", "filter"};

typedef struct {
    SetChange change;
    Session *whole;
    InputTable *table;
    WorkingSet *set; // the next, which lacks what is still to be worked out
} Changing;

bool is_changing_set(const Workspace *workspace) {
    return workspace->job && string_among(job_title(workspace->job), titles, SET_CHANGES);
}

static bool work_out(void *data, Workers workers, Error *error) {
    const Changing *job = data;
    WorkingSet *set = job->set;
    if (set->filter && !set->subset &&
        !(set->subset = filter_session(job->whole, job->table, set->filter, NULL, workers, error)))
        return false;
    const Dataset *inputs = set->subset ? set->subset->data : job->whole->data;
    if (set->against && !set->other &&
        !(set->other = filter_session(job->whole, job->table, set->against, inputs, workers, error)))
        return false;
    if (set->sort == COLUMN_INPUT && !set->descending)
        return true;
    if (!(set->order = sort_inputs(job->table, inputs, set->sort, set->descending, workers, error)))
        return false;
    set->places = NEW(uint32_t, inputs->count);
    for (size_t place = 0; place < inputs->count; place++)
        set->places[set->order[place]] = (uint32_t)place;
    return true;
}

static void say_change(Workspace *workspace, SetChange change) {
    const WorkingSet *set = workspace->state.working_set;
    Phrase all = counted(workspace->session->data->count, "input");
    if (change == CHANGE_SORT)
        workspace_say(workspace, MESSAGE_INFO, "Sorted by %s, %s first.", column_name(set->sort),
                      set->descending ? "highest" : "lowest");
    else if (change == CHANGE_AGAINST)
        workspace_say(workspace, MESSAGE_INFO, "The working set is held against %s.",
                      set->other ? counted(set->other->data->count, "other input").text : "the rest");
    else if (set->filter)
        workspace_say(workspace, MESSAGE_INFO, "%s of %s left. Other views work on these until * drops the filter.",
                      with_commas(working_count(workspace)).text, all.text);
    else
        workspace_say(workspace, MESSAGE_INFO, "No filter: all %s.", all.text);
}

static bool take_set(void *data, Workspace *workspace, Error *error) {
    const Changing *job = data;
    undoable_release(workspace->state.working_set);
    workspace->state.working_set = undoable_retain(job->set);
    if (job->change != CHANGE_RESTORED)
        say_change(workspace, job->change);
    bool moves = job->change == CHANGE_SORT || job->change == CHANGE_MISTAKES ||
                 (job->change == CHANGE_FILTER && job->set->filter && working_cursor(workspace) == NOT_FOUND);
    return !moves || workspace_go_to_input(workspace, working_position(workspace, 0), error);
}

static void free_changing(void *data) {
    Changing *job = data;
    input_table_release(job->table);
    undoable_release(job->set);
    free(job);
}

static WorkingSet *next_set(const Workspace *workspace, SetChange change) {
    const WorkingSet *now = workspace->state.working_set;
    WorkingSet *set = working_set_new();
    if (!now)
        return set;
    set->sort = now->sort;
    set->descending = now->descending;
    if (change != CHANGE_FILTER) {
        set->filter = string_copy(now->filter);
        set->subset = session_retain(now->subset);
    }
    if (change == CHANGE_SORT) {
        set->against = string_copy(now->against);
        set->other = session_retain(now->other);
    }
    return set;
}

// Takes over `set`. `text` is the filter that is new in it, or NULL.
static bool change_set(Workspace *workspace, SetChange change, WorkingSet *set, const char *text, Error *error) {
    static const JobKind kind = {work_out, take_set, free_changing, .undoable = true};
    InputTable *table = inputs_of(workspace)->table;
    Changing *job = duplicate(&(Changing){change, workspace->session, input_table_retain(table), set}, 1, sizeof *job);
    Filter *filter = text ? filter_read(text, table, error) : NULL;
    bool ok = (filter || !text) && (!is_changing_set(workspace) || job_check_idle(workspace, error));
    bool predicts = (filter && filter_needs_model(filter, table)) || column_needs_model(table, set->sort);
    bool is_slow = (predicts && !input_table_is_full(table)) ||
                   (table->data->count > MOST_AT_ONCE && (text || set->sort != COLUMN_INPUT || set->descending));
    filter_free(filter);
    // Without a screen no key is kept waiting, and a script of keys can go straight on.
    bool watched = workspace->program.wake >= 0;
    if (ok && is_slow && watched)
        return job_start(workspace, titles[change], &kind, job, error);
    ok =
        ok &&
        work_out(job, (Workers){watched ? 1 : argument_size(&workspace->program.options, "threads", processor_count())},
                 error) &&
        take_set(job, workspace, error);
    free_changing(job);
    return ok;
}

bool set_filter(Workspace *workspace, const char *text, Error *error) {
    WorkingSet *set = next_set(workspace, CHANGE_FILTER);
    set->filter = string_copy(text);
    return change_set(workspace, CHANGE_FILTER, set, text, error);
}

bool set_against(Workspace *workspace, const char *text, Error *error) {
    if (!working_filter(workspace))
        return FAIL(error, "there is no set to hold against another; make one first, as with: filter wrong");
    WorkingSet *set = next_set(workspace, CHANGE_AGAINST);
    set->against = string_copy(text);
    return change_set(workspace, CHANGE_AGAINST, set, text, error);
}

bool set_sort(Workspace *workspace, InputColumn column, bool descending, Error *error) {
    WorkingSet *set = next_set(workspace, CHANGE_SORT);
    set->sort = column;
    set->descending = descending;
    return change_set(workspace, CHANGE_SORT, set, NULL, error);
}

static bool set_both(Workspace *workspace, SetChange change, const char *text, InputColumn column, bool descending,
                     Error *error) {
    WorkingSet *set = working_set_new();
    set->filter = string_copy(text);
    set->sort = column;
    set->descending = descending;
    return change_set(workspace, change, set, text, error);
}

bool set_mistakes(Workspace *workspace, Error *error) {
    return set_both(workspace, CHANGE_MISTAKES, "prediction != label", COLUMN_LOSS, true, error);
}

bool set_restored(Workspace *workspace, const char *text, InputColumn column, bool descending, Error *error) {
    return set_both(workspace, CHANGE_RESTORED, text, column, descending, error);
}
