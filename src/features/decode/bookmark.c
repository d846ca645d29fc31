// The written text in a setup file. Its probabilities are not kept: the model reads it again.
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

static const char SOURCE_LETTERS[] = "gwf"; // by TokenSource

static void save_passage(const Model *model, const Passage *passage, cJSON *saved) {
    cJSON *ids = cJSON_AddArrayToObject(saved, "ids"), *pokes = cJSON_AddArrayToObject(saved, "pokes");
    Text sources = {0};
    for (size_t k = 0; k < passage->count; k++) {
        cJSON_AddItemToArray(ids, cJSON_CreateNumber((double)passage->tokens[k].id));
        text_add_bytes(&sources, &SOURCE_LETTERS[passage->tokens[k].source], 1);
    }
    cJSON_AddStringToObject(saved, "sources", text_string(&sources));
    text_free(&sources);
    if (passage->source.source)
        return; // its state and its pokes are those of the input
    if (passage->state)
        cJSON_AddItemToObject(saved, "state", json_floats(passage->state, model_state_size(model)));
    for (size_t k = 0; k < passage->poke_count; k++) {
        const Intervention *poke = &passage->pokes[k];
        cJSON *entry = json_append_object(pokes);
        cJSON_AddStringToObject(entry, "layer", model->rnns[poke->rnn].name);
        cJSON_AddNumberToObject(entry, "token", (double)poke->step);
        cJSON_AddStringToObject(entry, "target", poke_target(poke).text);
        cJSON_AddItemToObject(entry, "value", json_float(poke->value));
    }
}

void save_draft(const Workspace *workspace, cJSON *bookmark) {
    if (!draft_is_input(workspace))
        return;
    const Draft *draft = current_draft(workspace);
    const Trace *trace = workspace->trace;
    // As text it would be cut to the length of DATA, and the cursor might fall off it.
    if (!draft->passage.source.source) {
        cJSON_DeleteItemFromObject(bookmark, "text");
        cJSON_DeleteItemFromObject(bookmark, "x");
        cJSON_AddItemToObject(bookmark, "x", json_floats(trace->x, trace->steps * trace->features));
    }
    cJSON *saved = cJSON_AddObjectToObject(bookmark, "decode");
    save_passage(trace->model, &draft->passage, saved);
    cJSON_AddNumberToObject(saved, "token", (double)draft_cursor(workspace));
    cJSON_AddNumberToObject(saved, "count", (double)draft->decoding.count);
    cJSON_AddNumberToObject(saved, "temperature", draft->decoding.temperature);
    cJSON_AddNumberToObject(saved, "seed", (double)draft->decoding.seed);
    if (draft->decoding.stop != NOT_FOUND)
        cJSON_AddNumberToObject(saved, "stop", (double)draft->decoding.stop);
}

static bool restore_tokens(const LanguageModel *language, const cJSON *saved, Passage *passage, Error *error) {
    const char *sources = json_string(saved, "sources", "");
    const cJSON *item;
    cJSON_ArrayForEach(item, json_get(saved, "ids")) {
        const char *letter = *sources ? strchr(SOURCE_LETTERS, *sources++) : NULL;
        size_t id;
        if (!letter || !json_size(item, &id) || id >= language_model_ids(language))
            return FAIL(error, "token %zu needs an id of the model's, and g, w or f in \"sources\"", passage->count);
        passage_add(passage, id, (TokenSource)(letter - SOURCE_LETTERS));
    }
    const cJSON *state = json_get(saved, "state");
    size_t size = model_state_size(engine_model(language->engine)), taken = 0;
    if (state && (size_t)cJSON_GetArraySize(state) != size)
        return FAIL(error, "\"state\" must have %s", counted(size, "value").text);
    passage->state = state ? NEW(float, size) : NULL;
    for (item = state ? state->child : NULL; item; item = item->next)
        passage->state[taken++] = (float)cJSON_GetNumberValue(item);
    return passage->count || FAIL(error, "\"ids\" must list at least one token");
}

static bool restore_pokes(const Workspace *workspace, const cJSON *saved, Passage *passage, Error *error) {
    const cJSON *entry;
    cJSON_ArrayForEach(entry, json_get(saved, "pokes")) {
        Place place = {0};
        Intervention poke;
        if (!model_find_rnn(workspace->session->model, json_string(entry, "layer", ""), &place.rnn, error))
            return false;
        place.step = trace_rnn_real(workspace->trace, place.rnn).begin;
        if (!workspace_parse_poke(workspace, json_string(entry, "target", ""), place, &poke, error))
            return false;
        poke.value = (float)json_number(entry, "value", NAN);
        if (!json_size(json_get(entry, "token"), &poke.step) || !isfinite(poke.value))
            return FAIL(error, "poke %zu needs a \"token\" and a \"value\"", passage->poke_count);
        APPEND(passage->pokes, passage->poke_count, poke);
    }
    return true;
}

bool restore_draft(Workspace *workspace, const cJSON *bookmark, Error *error) {
    const cJSON *saved = json_get(bookmark, "decode");
    LanguageModel *language = &decode_state(workspace)->language;
    if (!saved)
        return true;
    Draft *draft = draft_new((Passage){0});
    if (!(language->engine || open_language_model(workspace->session, language, error)) ||
        !restore_tokens(language, saved, &draft->passage, error) ||
        !restore_pokes(workspace, saved, &draft->passage, error)) {
        undoable_release(draft);
        return FAIL_WITHIN(error, "\"decode\"");
    }
    if (language_model_translates(language)) {
        free(draft->passage.state);
        draft->passage.poke_count = 0;
        passage_take_source(workspace, &draft->passage);
    }
    size_t number;
    Decoding *decoding = &draft->decoding;
    draft->at = json_size(json_get(saved, "token"), &number) ? number : NOT_FOUND;
    decoding->count = json_size(json_get(saved, "count"), &number) ? MIN(number, MAX_STEPS) : decoding->count;
    decoding->seed = json_size(json_get(saved, "seed"), &number) ? number : 0;
    decoding->stop = json_size(json_get(saved, "stop"), &number) ? number : NOT_FOUND;
    decoding->temperature = json_number(saved, "temperature", 0);
    draft->end = draft->passage.count;
    draft->pending = true;
    state_set_value(&workspace->state, &decode_feature, draft);
    return true;
}
