// A text as ids, and parts of it as inputs.
#include "methods/decode/reader.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

void passage_add(Passage *passage, size_t id, TokenSource source) {
    APPEND(passage->tokens, passage->count, (PassageToken){id, source, NAN});
}

Passage passage_copy(const Passage *passage, const Model *model, size_t count) {
    Passage copy = {.ending = passage->ending, .page = passage->page};
    copy.source = (SampleRef){dataset_retain(passage->source.source), passage->source.position};
    copy.state = passage->state ? duplicate(passage->state, model_state_size(model), sizeof(float)) : NULL;
    for (size_t k = 0; k < count; k++)
        APPEND(copy.tokens, copy.count, passage->tokens[k]);
    for (size_t k = 0; k < passage->poke_count; k++)
        APPEND(copy.pokes, copy.poke_count, passage->pokes[k]);
    for (size_t k = 0; k < passage->page_values; k++)
        APPEND(copy.page_states, copy.page_values, passage->page_states[k]);
    return copy;
}

void passage_free(Passage *passage) {
    dataset_release(passage->source.source);
    free(passage->tokens);
    free(passage->state);
    free(passage->pokes);
    free(passage->page_states);
    *passage = (Passage){0};
}

char *passage_text(const Passage *passage, const LanguageModel *language, Range tokens) {
    bool words = tokenizer_splitting(language->tokenizer) == SPLIT_WORDS;
    Text text = {0};
    for (size_t k = tokens.begin; k < tokens.end; k++) {
        const char *token = tokenizer_token(language->tokenizer, passage->tokens[k].id);
        if (token && *token)
            text_add(&text, "%s%s", words && text.length ? " " : "", token);
    }
    return text_take(&text);
}

void passage_fill_state(const Passage *passage, const LanguageModel *language, Range tokens, float *state) {
    const Model *model = engine_model(language->engine);
    Shape shape = model_input_shape(model, language->input);
    float *rows = state + model_input_offset(model, language->input);
    memset(rows, 0, shape.steps * shape.width * sizeof(float));
    for (size_t step = 0; step < MIN(tokens.end - tokens.begin, shape.steps); step++) {
        size_t id = passage->tokens[tokens.begin + step].id;
        if (model_input_embedding(model, language->input))
            rows[step] = (float)id;
        else
            rows[step * shape.width + id] = 1;
    }
}

Excerpt excerpt_before(const LanguageModel *language, size_t count) {
    size_t steps = language->padding.length ? language->padding.length : count, filled = MIN(count, steps);
    return (Excerpt){count - filled, steps,
                     language->padding.pad_after ? (Range){0, filled} : (Range){steps - filled, steps}};
}

void excerpt_row(Excerpt excerpt, const LanguageModel *language, const Passage *passage, size_t step, float *row) {
    const Model *model = engine_model(language->engine);
    bool real = step >= excerpt.real.begin && step < excerpt.real.end;
    size_t id =
        real ? passage->tokens[excerpt.first + step - excerpt.real.begin].id : tokenizer_pad_id(language->tokenizer);
    memset(row, 0, model->features * sizeof(float));
    if (model_vocabulary(model))
        row[0] = (float)id;
    else if (real || tokenizer_reserves_pad(language->tokenizer))
        row[id] = 1;
}

void excerpt_read(Excerpt excerpt, const LanguageModel *language, const Passage *passage, float *x) {
    for (size_t step = 0; step < excerpt.steps; step++)
        excerpt_row(excerpt, language, passage, step, x + step * engine_model(language->engine)->features);
}

size_t excerpt_step(Excerpt excerpt, size_t token) {
    return token - excerpt.first < excerpt.real.end - excerpt.real.begin ? excerpt.real.begin + token - excerpt.first
                                                                         : NOT_FOUND;
}
