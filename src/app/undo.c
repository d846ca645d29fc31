// Undo and redo. A revision holds pokes and a reference to the input, never a trace.
#include "app/workspace.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { MOST_REVISIONS = 500 };

void *undoable_retain(void *value) {
    if (value)
        ((Undoable *)value)->references++;
    return value;
}

void undoable_release(void *value) {
    Undoable *undoable = value;
    if (!undoable || --undoable->references > 0)
        return;
    if (undoable->free_contents)
        undoable->free_contents(undoable);
    free(value);
}

void *state_value(const State *state, const Feature *feature) {
    return state->values[feature_index(feature)];
}

void state_set_value(State *state, const Feature *feature, void *value) {
    undoable_release(state_value(state, feature));
    state->values[feature_index(feature)] = value;
}

State state_copy(const State *state) {
    State copy = {dataset_retain(state->source),
                  state->position,
                  {dataset_retain(state->original.source), state->original.position},
                  state->cursor,
                  .settings = settings_copy(&state->settings),
                  .working_set = undoable_retain(state->working_set)};
    for (size_t k = 0; k < MOST_FEATURES; k++)
        copy.values[k] = undoable_retain(state->values[k]);
    for (size_t k = 0; k < state->poke_count; k++)
        APPEND(copy.pokes, copy.poke_count, state->pokes[k]);
    for (size_t k = 0; k < state->breakpoint_count; k++)
        APPEND(copy.breakpoints, copy.breakpoint_count,
               (Breakpoint){state->breakpoints[k].rnn, string_copy(state->breakpoints[k].condition)});
    return copy;
}

void state_free(State *state) {
    dataset_release(state->source);
    dataset_release(state->original.source);

    free(state->pokes);
    for (size_t k = 0; k < state->breakpoint_count; k++)
        free(state->breakpoints[k].condition);
    free(state->breakpoints);
    settings_free(&state->settings);
    undoable_release(state->working_set);
    for (size_t k = 0; k < MOST_FEATURES; k++)
        undoable_release(state->values[k]);
    *state = (State){0};
}

static void revision_free(Revision *revision) {
    state_free(&revision->state);
    free(revision->command);
}

void revisions_clear(Revisions *revisions) {
    for (size_t k = 0; k < revisions->count; k++)
        revision_free(&revisions->items[k]);
    free(revisions->items);
    *revisions = (Revisions){0};
}

// A command that only listed something, or only moved the cursor, is not worth an undo.
static bool nothing_changed(const State *a, const State *b) {
    return a->source == b->source && a->position == b->position && a->original.source == b->original.source &&
           a->original.position == b->original.position && a->poke_count == b->poke_count &&
           a->breakpoint_count == b->breakpoint_count && memcmp(a->values, b->values, sizeof a->values) == 0 &&
           a->working_set == b->working_set && settings_equal(&a->settings, &b->settings);
}

void workspace_record(Workspace *workspace, State before, const char *command) {
    Revisions *done = &workspace->done;
    if (nothing_changed(&before, &workspace->state)) {
        state_free(&before);
        return;
    }
    if (done->count == MOST_REVISIONS) {
        revision_free(&done->items[0]);
        memmove(done->items, done->items + 1, --done->count * sizeof *done->items);
    }
    APPEND(done->items, done->count, (Revision){before, string_copy(command)});
    revisions_clear(&workspace->undone);
}

bool workspace_step_through_history(Workspace *workspace, bool back, Error *error) {
    Revisions *from = back ? &workspace->done : &workspace->undone, *to = back ? &workspace->undone : &workspace->done;
    if (!from->count)
        return FAIL(error, "there is nothing to %s", back ? "undo" : "redo");
    Revision target = from->items[from->count - 1];
    State current = state_copy(&workspace->state);
    if (workspace->session) {
        if ((target.state.source != current.source || target.state.position != current.position) &&
            !workspace_set_input(workspace, target.state.source, target.state.position, error)) {
            state_free(&current);
            return false;
        }
        workspace_set_rnn(workspace, target.state.cursor.rnn);
    }
    from->count--;
    state_free(&workspace->state);
    workspace->state = target.state;
    APPEND(to->items, to->count, (Revision){current, target.command});
    workspace_say(workspace, MESSAGE_INFO, "%s: %s", back ? "Undid" : "Redid", target.command);
    return !workspace->session || workspace_apply_pokes(workspace, error);
}
