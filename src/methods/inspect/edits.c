#include "methods/inspect/edits.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

#include <string.h>

static const char *token_at(const Strings *tokens, size_t index) {
    return index < tokens->count ? tokens->items[index] : NULL;
}

Edits edits_new(const Dataset *data, const Sample *a, const Sample *b) {
    Edits edits = {data, a, b};
    if (data->kind >= DATA_IDS) {
        edits.a_tokens = sample_tokens(data, a);
        edits.b_tokens = sample_tokens(data, b);
        edits.alignment = align_tokens(&edits.a_tokens, &edits.b_tokens);
    }
    for (size_t k = 0; k < edits.alignment.count; k++)
        if (!string_equal(token_at(&edits.a_tokens, edits.alignment.pairs[k].a),
                          token_at(&edits.b_tokens, edits.alignment.pairs[k].b)))
            APPEND(edits.places, edits.count, k);
    for (size_t k = 0; data->kind < DATA_IDS && k < data->steps * data->features; k++)
        if (a->x[k] != b->x[k])
            APPEND(edits.places, edits.count, k);
    edits.rank = NEW(size_t, edits.count);
    for (size_t k = 0; k < edits.count; k++)
        edits.rank[k] = k;
    return edits;
}

void edits_free(Edits *edits) {
    free(edits->places);
    free(edits->rank);
    free(edits->alignment.pairs);
    strings_free(&edits->a_tokens);
    strings_free(&edits->b_tokens);
}

Sample sample_with_tokens(const Dataset *data, const Sample *like, const Strings *tokens) {
    Sample sample = sample_copy(data, like);
    if (like->text) {
        char *text = tokenizer_join(corpus_tokenizer(data), tokens);
        sample_set_text(data, &sample, text);
        free(text);
        return sample;
    }
    size_t count = MIN(tokens->count, data->steps),
           first = like->real.end < data->steps ? MIN(like->real.begin, data->steps - count) : data->steps - count;
    memset(sample.x, 0, data->steps * sizeof(float));
    for (size_t k = 0; k < count; k++)
        sample.x[first + k] = strtof(tokens->items[tokens->count - count + k], NULL);
    return sample;
}

static bool is_kept(const Edits *edits, size_t edit, Range dropped) {
    size_t rank = edits->rank[edit];
    return rank != NOT_FOUND && (rank < dropped.begin || rank >= dropped.end);
}

Sample edits_apply(const Edits *edits, Range dropped) {
    if (edits->data->kind < DATA_IDS) {
        Sample sample = sample_copy(edits->data, edits->a);
        for (size_t k = 0; k < edits->count; k++)
            if (is_kept(edits, k, dropped))
                sample.x[edits->places[k]] = edits->b->x[edits->places[k]];
        return sample;
    }
    Strings tokens = {0};
    for (size_t column = 0, edit = 0; column < edits->alignment.count; column++) {
        Pairing both = edits->alignment.pairs[column];
        bool edited = edit < edits->count && edits->places[edit] == column && is_kept(edits, edit++, dropped);
        const char *token = edited ? token_at(&edits->b_tokens, both.b) : token_at(&edits->a_tokens, both.a);
        if (token)
            strings_add(&tokens, "%s", token);
    }
    Sample sample = sample_with_tokens(edits->data, edits->a, &tokens);
    strings_free(&tokens);
    return sample;
}

static void read_variant(const Inputs *inputs, size_t index, float *x) {
    const Variants *variants = inputs->source;
    Sample sample = variants->make(variants->context, index);
    memcpy(x, sample.x, inputs->steps * inputs->features * sizeof(float));
    sample_free(&sample);
}

static void start_variant(const Inputs *inputs, size_t index, Run *run, size_t input) {
    const Variants *variants = inputs->source;
    Sample sample = variants->make(variants->context, index);
    run_set_state(run, input, sample.state);
    sample_free(&sample);
}

bool predict_variants(const Engine *engine, Variants variants, Workers workers, Predictions *predictions,
                      Error *error) {
    Inputs inputs = {variants.count,
                     variants.data->steps,
                     variants.data->features,
                     read_variant,
                     &variants,
                     .start = variants.data->carried ? start_variant : NULL};
    return predict(engine, inputs, workers, predictions, error);
}
