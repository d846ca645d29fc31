// Where the user was, as data in a setup file. It holds no commands, so opening a file can only move the cursor.
#include "app/workspace.h"
#include "rnnscope/corpus.h"
#include "rnnscope/memory.h"

#include <math.h>

cJSON *workspace_bookmark(const Workspace *workspace) {
    const State *state = &workspace->state;
    const Cell *cells = workspace->session->model->cells;
    cJSON *bookmark = cJSON_CreateObject();
    cJSON_AddStringToObject(bookmark, "view", workspace->view);
    if (workspace_on_data(workspace))
        cJSON_AddNumberToObject(bookmark, "input", (double)(state->source->first + state->position));
    else if (corpus_text(state->source, state->position))
        cJSON_AddStringToObject(bookmark, "text", corpus_text(state->source, state->position));
    cJSON_AddStringToObject(bookmark, "layer", cells[state->cursor.cell].name);
    cJSON_AddNumberToObject(bookmark, "step", (double)state->cursor.step);
    cJSON_AddNumberToObject(bookmark, "unit", (double)state->cursor.unit);
    cJSON *breakpoints = cJSON_AddArrayToObject(bookmark, "breakpoints"),
          *pokes = cJSON_AddArrayToObject(bookmark, "pokes");
    for (size_t k = 0; k < state->breakpoint_count; k++) {
        cJSON *entry = json_append_object(breakpoints);
        cJSON_AddStringToObject(entry, "layer", cells[state->breakpoints[k].cell].name);
        cJSON_AddStringToObject(entry, "when", state->breakpoints[k].condition);
    }
    for (size_t k = 0; k < state->poke_count; k++) {
        cJSON *entry = json_append_object(pokes);
        cJSON_AddStringToObject(entry, "layer", cells[state->pokes[k].cell].name);
        cJSON_AddNumberToObject(entry, "step", (double)state->pokes[k].step);
        cJSON_AddStringToObject(entry, "target", poke_target(&state->pokes[k]).text);
        cJSON_AddItemToObject(entry, "value", json_float(state->pokes[k].value));
    }
    return bookmark;
}

static bool read_index(const cJSON *entry, const char *key, size_t count, size_t *index, Error *error) {
    const cJSON *value = json_get(entry, key);
    if (!value)
        *index = MIN(*index, count - 1);
    return !value || (json_size(value, index) && *index < count) ||
           FAIL(error, "\"%s\" must be from 0 to %zu", key, count - 1);
}

// What the entry leaves out stays as it is in *place.
static bool read_place(const Workspace *workspace, const cJSON *entry, Place *place, Error *error) {
    const Model *model = workspace->session->model;
    const char *layer = json_string(entry, "layer", NULL);
    return (!layer || model_find_cell(model, layer, &place->cell, error)) &&
           read_index(entry, "step", probe_cell_steps(workspace->probe, place->cell), &place->step, error) &&
           read_index(entry, "unit", cell_layer(model, place->cell)->units, &place->unit, error);
}

static bool restore_input(Workspace *workspace, const cJSON *bookmark, Error *error) {
    const Session *session = workspace->session;
    size_t index, position;
    if (json_string(bookmark, "text", NULL))
        return workspace_type_text(workspace, json_string(bookmark, "text", ""), error);
    if (!session->data || !json_get(bookmark, "input"))
        return true;
    if (!json_size(json_get(bookmark, "input"), &index))
        return FAIL(error, "\"input\" must be a whole number");
    return session_find_input(session, phrase("%zu", index).text, &position, error) &&
           workspace_set_input(workspace, session->data, position, error);
}

bool workspace_restore_bookmark(Workspace *workspace, const cJSON *bookmark, Error *error) {
    State *state = &workspace->state;
    if (!restore_input(workspace, bookmark, error) || !read_place(workspace, bookmark, &state->cursor, error))
        return false;
    workspace_set_step(workspace, state->cursor.step);
    string_replace(&workspace->view, json_string(bookmark, "view", workspace->view));
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(bookmark, "breakpoints")) {
        const char *condition = json_string(entry, "when", "");
        Scope scope = workspace_scope(workspace, state->cursor);
        bool holds;
        if (!read_place(workspace, entry, &scope.place, error) || !expression_test(condition, &scope, &holds, error))
            return FAIL_WITHIN(error, "breakpoint %zu", state->breakpoint_count);
        APPEND(state->breakpoints, state->breakpoint_count, (Breakpoint){scope.place.cell, string_copy(condition)});
    }
    cJSON_ArrayForEach(entry, json_get(bookmark, "pokes")) {
        Place place = state->cursor;
        Intervention poke;
        if (!read_place(workspace, entry, &place, error) ||
            !workspace_parse_poke(workspace, json_string(entry, "target", ""), place, &poke, error))
            return FAIL_WITHIN(error, "poke %zu", state->poke_count);
        if (!isfinite(poke.value = (float)json_number(entry, "value", NAN)))
            return FAIL(error, "poke %zu: \"value\" must be a number", state->poke_count);
        APPEND(state->pokes, state->poke_count, poke);
    }
    return workspace_apply_pokes(workspace, error);
}
