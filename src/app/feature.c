#include "app/workspace.h"
#include "rnnscope/base/memory.h"

size_t feature_index(const Feature *feature) {
    for (size_t k = 0; k < MOST_FEATURES && all_features[k]; k++)
        if (all_features[k] == feature)
            return k;
    abort(); // it is missing from the list
}

void *feature_state(const Workspace *workspace, const Feature *feature) {
    return (feature->outlasts_session ? workspace->program.states : workspace->states)[feature_index(feature)];
}

void features_allocate(Workspace *workspace, bool outlasting) {
    void **states = outlasting ? workspace->program.states : workspace->states;
    for (size_t k = 0; all_features[k]; k++)
        if (all_features[k]->state_size && all_features[k]->outlasts_session == outlasting)
            states[k] = allocate(1, all_features[k]->state_size);
}

void features_free(Workspace *workspace, bool outlasting) {
    void **states = outlasting ? workspace->program.states : workspace->states;
    for (size_t k = 0; all_features[k]; k++) {
        if (all_features[k]->outlasts_session != outlasting)
            continue;
        if (all_features[k]->free_state)
            all_features[k]->free_state(workspace);
        free(states[k]);
    }
}

void features_refresh(Workspace *workspace) {
    for (size_t k = 0; workspace->session && all_features[k]; k++)
        if (all_features[k]->refresh)
            all_features[k]->refresh(workspace);
}

void features_on_command(Workspace *workspace, const Command *command, const char *line, Moment moment) {
    for (size_t k = 0; !workspace->program.depth && !(command->flags & LEADS_ON) && all_features[k]; k++)
        if (all_features[k]->on_command)
            all_features[k]->on_command(workspace, command, line, moment);
}

bool features_after_command(Workspace *workspace, Error *error) {
    bool ok = true;
    workspace->program.depth++;
    for (size_t k = 0; ok && all_features[k]; k++)
        ok = !all_features[k]->after_command || all_features[k]->after_command(workspace, error);
    workspace->program.depth--;
    return ok;
}

const char *features_stop(Workspace *workspace) {
    const char *message = NULL;
    for (size_t k = 0; !message && all_features[k]; k++)
        message = all_features[k]->stop ? all_features[k]->stop(workspace) : NULL;
    return message;
}

bool features_warn_unsaved(Workspace *workspace, const char *again, Error *error) {
    bool ok = true;
    for (size_t k = 0; ok && workspace->session && !workspace->warned && all_features[k]; k++)
        ok = !all_features[k]->warn_unsaved || all_features[k]->warn_unsaved(workspace, again, error);
    workspace->warned = workspace->warned || !ok;
    return ok;
}

bool features_check_saved(Workspace *workspace, Error *error) {
    for (size_t k = 0; all_features[k]; k++)
        if (all_features[k]->check_saved && !all_features[k]->check_saved(workspace, error))
            return false;
    return true;
}

bool features_before_exit(Workspace *workspace, Error *error) {
    bool ok = true;
    for (size_t k = 0; all_features[k]; k++)
        ok = (!all_features[k]->before_exit || all_features[k]->before_exit(workspace, error)) && ok;
    return ok;
}
