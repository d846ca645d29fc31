#include "data/text/corpus_parts.h"
#include "rnnscope/base/memory.h"

#include <string.h>

DataKind corpus_kind(const Corpus *corpus) {
    static const DataKind kinds[] = {
        [SPLIT_WORDS] = DATA_WORDS, [SPLIT_CHARACTERS] = DATA_CHARACTERS, [SPLIT_SMILES] = DATA_MOLECULES};
    return kinds[tokenizer_splitting(corpus->tokenizer)];
}

void corpus_free(Corpus *corpus) {
    if (!corpus)
        return;
    tokenizer_release(corpus->tokenizer);
    strings_free(&corpus->texts);
    free(corpus->lengths);
    free(corpus);
}

Tokenizer *corpus_tokenizer(const Dataset *data) {
    return data->corpus ? data->corpus->tokenizer : NULL;
}

const char *corpus_text(const Dataset *data, size_t position) {
    return data->corpus && data->corpus->texts.count ? data->corpus->texts.items[dataset_index(data, position)] : NULL;
}

Tokens corpus_frame(const Dataset *data, const char *text) {
    return tokenizer_encode(data->corpus->tokenizer, text, data->corpus->padding);
}

Tokens corpus_tokens(const Dataset *data, size_t position) {
    const char *text = corpus_text(data, position);
    return text ? corpus_frame(data, text) : (Tokens){0};
}

const char *corpus_token_name(const Dataset *data, size_t id) {
    return data->corpus ? tokenizer_token(data->corpus->tokenizer, id) : NULL;
}

const char *corpus_separator(const Dataset *data) {
    return data->corpus && tokenizer_splitting(data->corpus->tokenizer) != SPLIT_WORDS ? "" : " ";
}

static Range steps_filled(PadOptions padding, size_t tokens) {
    return padding.pad_after ? (Range){0, tokens} : (Range){padding.length - tokens, padding.length};
}

Range corpus_real_steps(const Dataset *data, size_t position) {
    if (data->real)
        return data->real[position];
    if (!corpus_text(data, position))
        return (Range){0, data->steps};
    return steps_filled(data->corpus->padding, data->corpus->lengths[dataset_index(data, position)]);
}

size_t corpus_write_ids(const Corpus *corpus, const Tokens *tokens, float *ids) {
    size_t real = 0;
    for (size_t step = 0; step < corpus->padding.length; step++)
        ids[step] = (float)tokenizer_pad_id(corpus->tokenizer);
    for (const Token *token = tokens->items; token < tokens->items + tokens->count; token++) {
        if (token->step != NOT_FOUND) {
            ids[token->step] = (float)token->id;
            real++;
        }
    }
    return real;
}

const Token *corpus_find_out_of_range(const Corpus *corpus, const Tokens *tokens) {
    for (const Token *token = tokens->items; token < tokens->items + tokens->count; token++)
        if (token->step != NOT_FOUND && token->id >= corpus->id_limit)
            return token;
    return NULL;
}

bool refuse_token(const Corpus *corpus, const Token *token, const char *place, Error *error) {
    return FAIL(error,
                "%s has '%s', id %zu, and the model's embedding ends at id %zu; use the vocabulary that the model was "
                "trained with, or only its ids below %zu",
                place, token->text, token->id, corpus->id_limit - 1, corpus->id_limit);
}

void count_tokens(TokenCounts *counts, const Tokens *tokens) {
    for (const Token *token = tokens->items; token < tokens->items + tokens->count; token++) {
        counts->by_status[token->status]++;
        if (!counts->first_unknown && (token->status == TOKEN_UNKNOWN || token->status == TOKEN_DROPPED))
            counts->first_unknown = string_copy(string_equal(token->text, "\n") ? token_label("\n").text : token->text);
    }
    counts->tokens += tokens->count;
}

void note_unknown_tokens(Dataset *data, const TokenCounts *counts) {
    size_t dropped = counts->by_status[TOKEN_DROPPED], unknown = counts->by_status[TOKEN_UNKNOWN];
    if (counts->first_unknown)
        strings_add(&data->assumptions, "unknown tokens, such as '%s', %s: %s of %s", counts->first_unknown,
                    dropped ? "are dropped" : "get the unknown id", with_commas(dropped + unknown).text,
                    with_commas(counts->tokens).text);
}

// Turns the ids at the front of `x` into rows, from the last so that none is overwritten. Padding with no id of its
// own is a row of zeros.
static void spread_one_hot(const Dataset *data, Range real, float *x) {
    for (size_t step = data->steps; step-- > 0;) {
        size_t id = (size_t)x[step];
        float *row = memset(x + step * data->features, 0, data->features * sizeof(float));
        if ((step >= real.begin && step < real.end) || tokenizer_reserves_pad(data->corpus->tokenizer))
            row[id] = 1;
    }
}

bool corpus_read_one_hot(const Dataset *data, size_t position, float *x) {
    if (!data->corpus || !data->corpus->one_hot)
        return false;
    array_read(&data->values, dataset_index(data, position) * data->steps, data->steps, x);
    spread_one_hot(data, corpus_real_steps(data, position), x);
    return true;
}

bool corpus_encode(const Dataset *data, const char *text, float *x, Range *real_steps) {
    const Corpus *corpus = data->corpus;
    Tokens tokens = tokenizer_encode(corpus->tokenizer, text, corpus->padding);
    bool fits = !corpus_find_out_of_range(corpus, &tokens);
    size_t real = corpus_write_ids(corpus, &tokens, x);
    *real_steps = steps_filled(corpus->padding, real);
    if (fits && data->features > 1)
        spread_one_hot(data, *real_steps, x);
    tokens_free(&tokens);
    return fits;
}
