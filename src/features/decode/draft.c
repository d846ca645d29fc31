// The written text, and the part of it that is the input under the cursor.
#include "features/answer/answer.h"
#include "features/decode/decode.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/initial_state.h"
#include "rnnscope/methods/attention.h"

#include <string.h>

static void free_draft(Undoable *value) {
    Draft *draft = (Draft *)value;
    passage_free(&draft->passage);
    passage_free(&draft->earlier);
    dataset_release(draft->input);
    free(draft->pokes);
}

Draft *draft_new(Passage passage) {
    Draft *draft = NEW(Draft, 1);
    *draft = (Draft){{1, free_draft}, passage, USUAL_DECODING, .at = NOT_FOUND};
    return draft;
}

Draft *draft_copy(const Workspace *workspace, const Draft *draft, size_t count) {
    const Model *model = workspace->session->model;
    Draft *copy = duplicate(draft, 1, sizeof *draft);
    copy->undoable.references = 1;
    copy->passage = passage_copy(&draft->passage, model, count);
    copy->earlier = passage_copy(&draft->earlier, model, draft->earlier.count);
    dataset_retain(copy->input);
    copy->pokes = duplicate(draft->pokes, draft->poke_count, sizeof *draft->pokes);
    return copy;
}

static bool translates(const Workspace *workspace) {
    return language_model_translates(&decode_state(workspace)->language);
}

// Whether a poke's step is a token of the text, rather than a step of the source.
static bool is_on_text(const Workspace *workspace, const Intervention *poke) {
    if (!translates(workspace))
        return true;
    return poke->change == CHANGE_ATTENTION ? attention_shape(workspace->trace->run, poke->attention).gives_rows
                                            : rnn_is_decoder(workspace->session->model, poke->rnn);
}

// Drops the pokes on these tokens, and with `held` those that are on every token or on none.
static void drop_pokes(const Workspace *workspace, Passage *passage, Range tokens, bool held) {
    size_t kept = 0;
    for (size_t k = 0; k < passage->poke_count; k++)
        if (passage->pokes[k].step == EVERY || !is_on_text(workspace, &passage->pokes[k])
                ? !held
                : passage->pokes[k].step < tokens.begin || passage->pokes[k].step >= tokens.end)
            passage->pokes[kept++] = passage->pokes[k];
    passage->poke_count = kept;
}

bool draft_is_poked(const Workspace *workspace, const Passage *passage, size_t token) {
    for (size_t k = 0; k < passage->poke_count; k++)
        if (passage->pokes[k].step == token && is_on_text(workspace, &passage->pokes[k]))
            return true;
    return false;
}

Draft *draft_branch(const Workspace *workspace, size_t count, Phrase cause) {
    const Draft *old = current_draft(workspace);
    Draft *draft = draft_copy(workspace, old, count);
    if (count < old->passage.count && !old->pending) {
        passage_free(&draft->earlier);
        draft->earlier = passage_copy(&old->passage, workspace->session->model, old->passage.count);
        draft->cause = cause;
    }
    drop_pokes(workspace, &draft->passage, (Range){count, SIZE_MAX}, false); // they were about tokens that are gone
    draft->pending = true;
    draft->decoding.judge_from = old->pending ? MIN(old->decoding.judge_from, count) : count;
    draft->end = count + 1 < old->end ? old->end : count + old->decoding.count;
    return draft;
}

bool draft_is_input(const Workspace *workspace) {
    const Draft *draft = current_draft(workspace);
    return draft && draft->input && draft->input == workspace->state.source;
}

static Range excerpt_tokens(Excerpt excerpt) {
    return (Range){excerpt.first, excerpt.first + excerpt.real.end - excerpt.real.begin};
}

// Padding counts as the nearest token.
static size_t token_at(const Workspace *workspace, Excerpt excerpt, size_t rnn, size_t step) {
    size_t input_step = step_scaled(step, trace_rnn_steps(workspace->trace, rnn), excerpt.steps);
    return excerpt.first + CLAMP(input_step, excerpt.real.begin, excerpt.real.end - 1) - excerpt.real.begin;
}

static size_t step_at(const Workspace *workspace, Excerpt excerpt, size_t rnn, size_t token) {
    return step_scaled(excerpt_step(excerpt, token), excerpt.steps, trace_rnn_steps(workspace->trace, rnn));
}

size_t draft_cursor(const Workspace *workspace) {
    const Draft *draft = current_draft(workspace);
    Place cursor = workspace->state.cursor;
    // Under a pool, several tokens share a step.
    bool moved = draft_is_input(workspace) && cursor.step != draft->step &&
                 (!translates(workspace) || rnn_is_decoder(workspace->session->model, cursor.rnn));
    return MIN(moved ? token_at(workspace, draft->excerpt, cursor.rnn, cursor.step) : draft->at,
               draft->passage.count - 1);
}

// What the model had before it when it picked the token after this one: a window, or a page of the whole text.
static Excerpt excerpt_around(const LanguageModel *language, const Passage *passage, size_t token) {
    if (language_model_translates(language))
        return (Excerpt){0, language_model_room(language), {0, MIN(passage->count, language_model_room(language))}};
    if (!passage->page)
        return excerpt_before(language, token + 1);
    size_t first = token - token % passage->page, steps = MIN(passage->page, passage->count - first);
    return (Excerpt){first, steps, {0, steps}};
}

// As text where that reads back as the same ids, and otherwise as the ids.
static Dataset *excerpt_dataset(const Workspace *workspace, const Passage *passage, Excerpt excerpt, Error *error) {
    const LanguageModel *language = &decode_state(workspace)->language;
    const Model *model = workspace->session->model;
    DataOptions options = {"written",
                           .range = WHOLE_RANGE,
                           .texts = &(Strings){(char *[]){(char[]){""}}, 1},
                           .pad = language->padding.pad_after ? "post" : "pre",
                           .length = excerpt.steps,
                           .tokenizer = language->tokenizer};
    Dataset *blank = dataset_open(&options, model, error);
    size_t size = excerpt.steps * model->features, state_size = model_state_size(model);
    float *x = blank ? allocate_checked(2 * size, sizeof(float), error) : NULL;
    if (!x) {
        dataset_release(blank);
        return NULL;
    }
    excerpt_read(excerpt, language, passage, x);
    char *text = passage_text(passage, language, excerpt_tokens(excerpt));
    Range real;
    bool same = corpus_encode(blank, text, x + size, &real) && memcmp(x, x + size, size * sizeof(float)) == 0 &&
                real.begin == excerpt.real.begin && real.end == excerpt.real.end;
    Dataset *data =
        dataset_derive("written", blank, &(Derived){1, x, same ? &text : NULL, &excerpt.real, &(size_t){NOT_FOUND}});
    if (!same)
        data->kind = model_vocabulary(model) ? DATA_IDS : DATA_NUMBERS;
    const float *state = passage->page && excerpt.first
                             ? passage->page_states + excerpt.first / passage->page * state_size
                             : passage->state;
    if (state)
        dataset_store_states(data, duplicate(state, state_size, sizeof(float)), state_size);
    dataset_release(blank);
    free(text);
    free(x);
    return data;
}

static void remember_pokes(Draft *draft, const State *state) {
    free(draft->pokes);
    draft->pokes = duplicate(state->pokes, state->poke_count, sizeof *state->pokes);
    draft->poke_count = state->poke_count;
}

bool draft_show(Workspace *workspace, Draft *draft, size_t token, Error *error) {
    State *state = &workspace->state;
    const Passage *passage = &draft->passage;
    state_set_value(state, &decode_feature, draft);
    dataset_release(draft->input);
    draft->at = token;
    draft->excerpt = excerpt_around(&decode_state(workspace)->language, passage, token);
    draft->input = translates(workspace) ? translated_dataset(&decode_state(workspace)->language, passage)
                                         : excerpt_dataset(workspace, passage, draft->excerpt, error);
    size_t step = state->cursor.step;
    if (!draft->input || !workspace_set_input(workspace, draft->input, 0, error))
        return false;
    for (size_t k = 0; k < passage->poke_count; k++) {
        Intervention poke = passage->pokes[k];
        bool stays = poke.step == EVERY || translates(workspace);
        if (!stays && excerpt_step(draft->excerpt, poke.step) == NOT_FOUND)
            continue;
        poke.step = stays ? poke.step : step_at(workspace, draft->excerpt, poke.rnn, poke.step);
        APPEND(state->pokes, state->poke_count, poke);
    }
    remember_pokes(draft, state);
    if (!translates(workspace) || rnn_is_decoder(workspace->session->model, state->cursor.rnn))
        step =
            step_at(workspace, draft->excerpt, state->cursor.rnn, MIN(token, excerpt_tokens(draft->excerpt).end - 1));
    state->cursor.step = draft->step = MIN(step, workspace_steps(workspace) - 1);
    return workspace_apply_pokes(workspace, error);
}

void cursor_to_decoder(Workspace *workspace) {
    const Model *model = workspace->session->model;
    size_t rnn = rnn_along(model, value_axis(model, model->layer_count), workspace->state.cursor.rnn);
    if (translates(workspace) && rnn != NOT_FOUND)
        workspace_set_rnn(workspace, rnn);
}

bool draft_seek(Workspace *workspace, size_t token, Error *error) {
    const Draft *draft = current_draft(workspace);
    cursor_to_decoder(workspace);
    if (!draft_is_input(workspace) || !draft->passage.page || excerpt_step(draft->excerpt, token) == NOT_FOUND)
        return draft_show(workspace, draft_copy(workspace, draft, draft->passage.count), token, error);
    workspace->state.cursor.step = excerpt_step(draft->excerpt, token);
    return true;
}

// The first token whose answer a poke can change; NOT_FOUND for one of attention that cannot follow a moving window.
static size_t poked_token(const Workspace *workspace, Excerpt excerpt, const Intervention *poke) {
    if (!translates(workspace) && poke->change == CHANGE_ATTENTION)
        return NOT_FOUND;
    if (poke->step == EVERY || !is_on_text(workspace, poke))
        return 0;
    return translates(workspace) ? poke->step : token_at(workspace, excerpt, poke->rnn, poke->step);
}

static void take_pokes(const Workspace *workspace, Excerpt excerpt, Passage *passage) {
    for (size_t k = 0; k < workspace->state.poke_count; k++) {
        Intervention poke = workspace->state.pokes[k];
        size_t token = poked_token(workspace, excerpt, &poke);
        poke.step = poke.step == EVERY || translates(workspace) ? poke.step : token;
        if (token < passage->count || translates(workspace))
            APPEND(passage->pokes, passage->poke_count, poke);
    }
}

void passage_take_source(const Workspace *workspace, Passage *passage) {
    const State *state = &workspace->state;
    const Draft *old = draft_is_input(workspace) ? current_draft(workspace) : NULL;
    passage->source = old ? old->passage.source : (SampleRef){state->source, state->position};
    dataset_retain(passage->source.source);
    passage->state = carried_state(state->source, state->position, workspace->session->engine);
    take_pokes(workspace, (Excerpt){0}, passage);
}

bool passage_of_input(const Workspace *workspace, Passage *passage, Error *error) {
    const Trace *trace = workspace->trace;
    Range real = dataset_real_steps(workspace->state.source, workspace->state.position);
    if (!corpus_tokenizer(workspace->state.source) || real.begin >= real.end)
        return FAIL_USAGE(error, "there is no text under the cursor; type one, as in: decode once upon a time");
    for (size_t step = real.begin; step < real.end; step++) {
        const float *row = trace->x + step * trace->features;
        passage_add(passage, model_vocabulary(trace->model) ? (size_t)*row : index_of_largest(row, trace->features),
                    TOKEN_GIVEN);
    }
    passage->state = trace->state ? duplicate(trace->state, model_state_size(trace->model), sizeof(float)) : NULL;
    take_pokes(workspace, (Excerpt){0, trace->steps, real}, passage);
    return true;
}

static bool same_poke(const Intervention *a, const Intervention *b) {
    return a->rnn == b->rnn && a->attention == b->attention && a->signal == b->signal && a->step == b->step &&
           a->unit == b->unit && (a->value == b->value || (isnan(a->value) && isnan(b->value)));
}

static size_t first_poked(const Workspace *workspace, Excerpt excerpt, const Intervention *pokes, Range range) {
    size_t first = NOT_FOUND;
    for (size_t k = range.begin; k < range.end; k++)
        first = MIN(first, poked_token(workspace, excerpt, &pokes[k]));
    return first;
}

void draft_follow_pokes(Workspace *workspace) {
    if (!draft_is_input(workspace))
        return;
    const Draft *old = current_draft(workspace);
    State *state = &workspace->state;
    size_t same = 0;
    while (same < MIN(old->poke_count, state->poke_count) && same_poke(&old->pokes[same], &state->pokes[same]))
        same++;
    size_t added = first_poked(workspace, old->excerpt, state->pokes, (Range){same, state->poke_count}),
           removed = first_poked(workspace, old->excerpt, old->pokes, (Range){same, old->poke_count}),
           token = MIN(added, removed);
    if (token == NOT_FOUND)
        return;
    size_t kept = MIN(token + 1, old->passage.count), at = draft_cursor(workspace);
    while (kept < old->passage.count && old->passage.tokens[kept].source == TOKEN_GIVEN)
        kept++;
    const Intervention *poke = added == NOT_FOUND ? &old->pokes[same] : &state->pokes[same];
    Phrase where = is_on_text(workspace, poke) ? phrase("at token %zu", token) : phrase("in the encoder");
    Draft *draft =
        draft_branch(workspace, kept,
                     added == NOT_FOUND ? phrase("Without the poke %.30s", where.text)
                                        : phrase("After the poke of %.24s %.30s", poke_target(poke).text, where.text));
    drop_pokes(workspace, &draft->passage,
               state->poke_count && !translates(workspace) ? excerpt_tokens(old->excerpt) : WHOLE_RANGE, true);
    take_pokes(workspace, old->excerpt, &draft->passage);
    remember_pokes(draft, state);
    draft->decoding.judge_from = MIN(draft->decoding.judge_from, token);
    draft->at = at;
    state_set_value(state, &decode_feature, draft);
}
