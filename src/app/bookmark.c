// Where the user was, as data in a setup file. It holds no commands, so opening a file can only move the cursor.
#include "app/workspace.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"

#include <math.h>

// An input of DATA by its index. Any other is written out, so that a case reopens exactly.
static void add_input(cJSON *object, const Session *session, SampleRef member) {
    const Dataset *data = member.source;
    if (data == session->data) {
        cJSON_AddNumberToObject(object, "input", (double)(data->first + member.position));
        return;
    }
    Sample sample = sample_of(data, member.position);
    cJSON_AddStringToObject(object, "name", data->path);
    if (sample_seed(member) != NOT_FOUND)
        cJSON_AddNumberToObject(object, "seed", (double)sample_seed(member));
    if (sample.text)
        cJSON_AddStringToObject(object, "text", sample.text);
    else
        cJSON_AddItemToObject(object, "x", json_floats(sample.x, data->steps * data->features));
    if (sample.state)
        cJSON_AddItemToObject(object, "state", json_floats(sample.state, sample.state_size));
    sample_free(&sample);
}

cJSON *workspace_bookmark(const Workspace *workspace) {
    const State *state = &workspace->state;
    const RecurrentLayer *rnns = workspace->session->model->rnns;
    cJSON *bookmark = cJSON_CreateObject();
    cJSON_AddStringToObject(bookmark, "view", workspace->view);
    add_input(bookmark, workspace->session, (SampleRef){state->source, state->position});
    if (state->original.source)
        add_input(cJSON_AddObjectToObject(bookmark, "original"), workspace->session, state->original);
    for (size_t k = 0; all_features[k]; k++)
        if (all_features[k]->save)
            all_features[k]->save(workspace, bookmark);
    cJSON_AddStringToObject(bookmark, "layer", rnns[state->cursor.rnn].name);
    cJSON_AddNumberToObject(bookmark, "step", (double)state->cursor.step);
    cJSON_AddNumberToObject(bookmark, "unit", (double)state->cursor.unit);
    cJSON *breakpoints = cJSON_AddArrayToObject(bookmark, "breakpoints"),
          *pokes = cJSON_AddArrayToObject(bookmark, "pokes");
    for (size_t k = 0; k < state->breakpoint_count; k++) {
        cJSON *entry = json_append_object(breakpoints);
        cJSON_AddStringToObject(entry, "layer", rnns[state->breakpoints[k].rnn].name);
        cJSON_AddStringToObject(entry, "when", state->breakpoints[k].condition);
    }
    for (size_t k = 0; k < state->poke_count; k++) {
        cJSON *entry = json_append_object(pokes);
        if (state->pokes[k].change != CHANGE_ATTENTION) {
            cJSON_AddStringToObject(entry, "layer", rnns[state->pokes[k].rnn].name);
            cJSON_AddNumberToObject(entry, "step", (double)state->pokes[k].step);
        }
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
    return (!layer || model_find_rnn(model, layer, &place->rnn, error)) &&
           read_index(entry, "step", trace_rnn_steps(workspace->trace, place->rnn), &place->step, error) &&
           read_index(entry, "unit", rnn_layer(model, place->rnn)->units, &place->unit, error);
}

static Dataset *read_values(const Session *session, const cJSON *list, const char *name, Error *error) {
    const Model *model = session->model;
    size_t size = cJSON_IsArray(list) ? (size_t)cJSON_GetArraySize(list) : 0, count = 0, ids = model_vocabulary(model);
    float *x = NEW(float, size);
    for (const cJSON *item = size ? list->child : NULL; item && cJSON_IsNumber(item); item = item->next, count++)
        if (!isfinite(x[count] = (float)item->valuedouble) || (ids && !(x[count] >= 0 && x[count] < (float)ids)))
            break;
    DataKind kind = ids ? DATA_IDS : session->data && session->data->kind == DATA_IMAGE ? DATA_IMAGE : DATA_NUMBERS;
    Dataset *data = size && count == size && size % model->features == 0
                        ? dataset_of_floats(name, kind, x, 1, size / model->features, model->features)
                        : NULL;
    if (!data)
        FAIL(error, "\"x\" must be a list of values that the model reads, %zu for each step", model->features);
    free(x);
    return data;
}

static bool read_state(const Session *session, const cJSON *list, Dataset *own, Error *error) {
    // It holds the side inputs too, and those are never reset.
    if (!list ||
        (session->model->input_count == 1 && string_equal(argument(&session->setup.options, "state"), "reset")))
        return true;
    if (!own->sides && session->data)
        own->sides = sides_retain(session->data->sides);
    size_t size = model_state_size(session->model), count = 0;
    float *state = NEW(float, size);
    const cJSON *item = cJSON_IsArray(list) ? list->child : NULL;
    for (; item && count < size; item = item->next)
        state[count++] = (float)cJSON_GetNumberValue(item);
    dataset_store_states(own, state, size);
    return (count == size && !item) || FAIL(error, "\"state\" must be a list of %s", counted(size, "number").text);
}

// The caller releases member->source, which is NULL when the object names no input.
static bool read_input(const Session *session, const cJSON *object, SampleRef *member, Error *error) {
    Dataset *data = session->data;
    const char *text = json_string(object, "text", NULL), *name = json_string(object, "name", "typed");
    size_t index;
    *member = (SampleRef){0};
    if (text || json_get(object, "x")) {
        Dataset *own =
            text ? session_type_text(session, text, error) : read_values(session, json_get(object, "x"), name, error);
        member->source = own;
        // As a child of its seed, it gets that one's label and way of being shown.
        if (own && data && own->steps == data->steps && (text || data->kind <= DATA_IDS) &&
            json_size(json_get(object, "seed"), &index) && index - data->first < data->count) {
            Sample sample = sample_of(own, 0);
            member->source = dataset_of_samples(name, data, &sample, &(size_t){index - data->first}, NULL, 1);
            sample_free(&sample);
            dataset_release(own);
        } else if (own) {
            string_replace(&own->path, name);
        }
        return member->source && read_state(session, json_get(object, "state"), member->source, error);
    }
    if (!data || !json_get(object, "input"))
        return true;
    if (!json_size(json_get(object, "input"), &index))
        return FAIL(error, "\"input\" must be a whole number");
    member->source = dataset_retain(data);
    return session_find_input(session, phrase("%zu", index).text, &member->position, error);
}

static bool restore_input(Workspace *workspace, const cJSON *bookmark, Error *error) {
    SampleRef input = {0}, original = {0};
    bool ok = read_input(workspace->session, bookmark, &input, error) &&
              read_input(workspace->session, json_get(bookmark, "original"), &original, error) &&
              (!input.source || workspace_set_input(workspace, input.source, input.position, error));
    if (ok && original.source)
        workspace_set_original(workspace, original);
    dataset_release(input.source);
    dataset_release(original.source);
    return ok;
}

bool workspace_restore_bookmark(Workspace *workspace, const cJSON *bookmark, Error *error) {
    State *state = &workspace->state;
    if (!restore_input(workspace, bookmark, error) || !read_place(workspace, bookmark, &state->cursor, error))
        return false;
    for (size_t k = 0; all_features[k]; k++)
        if (all_features[k]->restore && !all_features[k]->restore(workspace, bookmark, error))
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
        APPEND(state->breakpoints, state->breakpoint_count, (Breakpoint){scope.place.rnn, string_copy(condition)});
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
