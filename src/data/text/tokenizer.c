// Looking tokens up, and fitting a text's ids into a row.
#include "data/text/vocabulary.h"
#include "rnnscope/base/memory.h"

#include <string.h>

Tokenizer *tokenizer_new(void) {
    Tokenizer *tokenizer = NEW(Tokenizer, 1);
    tokenizer->references = 1;
    tokenizer->unknown_id = NOT_FOUND;
    return tokenizer;
}

Tokenizer *tokenizer_retain(Tokenizer *tokenizer) {
    if (tokenizer)
        tokenizer->references++;
    return tokenizer;
}

void tokenizer_release(Tokenizer *tokenizer) {
    if (!tokenizer || --tokenizer->references > 0)
        return;
    for (size_t k = 0; k < tokenizer->count; k++)
        free(tokenizer->by_id[k].token);
    string_index_free(&tokenizer->ids);
    free(tokenizer->by_id);
    free(tokenizer->separator);
    free(tokenizer->filters);
    free(tokenizer);
}

void vocabulary_add(Tokenizer *tokenizer, const char *token, size_t id) {
    APPEND(tokenizer->by_id, tokenizer->count, (Entry){string_copy(token), id});
}

static int compare_ids(const void *a, const void *b) {
    size_t left = ((const Entry *)a)->id, right = ((const Entry *)b)->id;
    return (left > right) - (left < right);
}

static int compare_entries(const void *a, const void *b) {
    int order = compare_ids(a, b);
    return order ? order : strcmp(((const Entry *)a)->token, ((const Entry *)b)->token);
}

size_t vocabulary_sort(Tokenizer *tokenizer) {
    qsort(tokenizer->by_id, tokenizer->count, sizeof(Entry), compare_entries);
    for (const Entry *entry = tokenizer->by_id; entry < tokenizer->by_id + tokenizer->count; entry++)
        string_index_add(&tokenizer->ids, entry->token, entry->id);
    return tokenizer->count - tokenizer->ids.count;
}

size_t tokenizer_id(const Tokenizer *tokenizer, const char *token) {
    return string_index_find(&tokenizer->ids, token, strlen(token));
}

const char *tokenizer_token(const Tokenizer *tokenizer, size_t id) {
    Entry key = {.id = id};
    const Entry *found = bsearch(&key, tokenizer->by_id, tokenizer->count, sizeof key, compare_ids);
    return found ? found->token : NULL;
}

Splitting tokenizer_splitting(const Tokenizer *tokenizer) {
    return tokenizer->splitting;
}

size_t tokenizer_size(const Tokenizer *tokenizer) {
    return tokenizer->by_id[tokenizer->count - 1].id + 1;
}

size_t tokenizer_pad_id(const Tokenizer *tokenizer) {
    return tokenizer->pad_id;
}

bool tokenizer_reserves_pad(const Tokenizer *tokenizer) {
    return tokenizer->reserves_pad;
}

size_t tokenizer_unknown_id(const Tokenizer *tokenizer) {
    return tokenizer->unknown_id;
}

// As Keras does it: tokens are dropped first, and what is left is cut or padded.
static void assign_steps(Tokens *tokens, size_t with_ids, PadOptions padding) {
    size_t fitting = MIN(with_ids, padding.length);
    size_t first_kept = padding.cut_after ? 0 : with_ids - fitting;
    size_t first_step = padding.pad_after ? 0 : padding.length - fitting;
    for (size_t k = 0, seen = 0; k < tokens->count; k++) {
        Token *token = &tokens->items[k];
        if (token->status == TOKEN_DROPPED)
            continue;
        if (seen >= first_kept && seen < first_kept + fitting)
            token->step = first_step + (seen - first_kept);
        else
            token->status = TOKEN_CUT;
        seen++;
    }
}

Tokens tokenizer_encode(const Tokenizer *tokenizer, const char *text, PadOptions padding) {
    Strings pieces = tokenizer_split(tokenizer, text);
    Tokens tokens = {NEW(Token, pieces.count), pieces.count};
    size_t with_ids = 0;
    for (size_t k = 0; k < pieces.count; k++) {
        Token token = {pieces.items[k], TOKEN_KEPT, NOT_FOUND, tokenizer_id(tokenizer, pieces.items[k])};
        if (token.id == NOT_FOUND) {
            token.id = tokenizer->unknown_id;
            token.status = token.id == NOT_FOUND ? TOKEN_DROPPED : TOKEN_UNKNOWN;
        }
        with_ids += token.status != TOKEN_DROPPED;
        tokens.items[k] = token;
    }
    free(pieces.items); // the tokens have taken the strings
    assign_steps(&tokens, with_ids, padding);
    return tokens;
}

void tokens_free(Tokens *tokens) {
    for (size_t k = 0; k < tokens->count; k++)
        free(tokens->items[k].text);
    free(tokens->items);
    *tokens = (Tokens){0};
}

Phrase token_label(const char *token) {
    return phrase("%s", string_equal(token, " ") ? "·" : string_equal(token, "\n") ? "↵" : token);
}
