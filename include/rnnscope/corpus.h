// What is known of inputs that came from text. Each takes any data set.
#pragma once

#include "rnnscope/dataset.h"

typedef enum {
    TOKEN_KEPT,
    TOKEN_UNKNOWN, // given the id for unknown words
    TOKEN_DROPPED, // unknown, and there is no such id
    TOKEN_CUT,     // past the length
} TokenFate;

typedef struct {
    char *text;
    TokenFate fate;
    size_t step; // NOT_FOUND when dropped or cut
} Token;

typedef struct {
    Token *items;
    size_t count;
} Tokens;

// Every token of an input in the order written, without padding. None when the data did not come from text.
Tokens corpus_tokens(const Dataset *data, size_t position);
void tokens_free(Tokens *tokens);
// The input as it was written, or NULL.
const char *corpus_text(const Dataset *data, size_t position);
// The vocabulary's token for an id, or NULL.
const char *corpus_token_name(const Dataset *data, size_t id);
// The steps that are not padding of ours: all of them for other data.
Range corpus_real_steps(const Dataset *data, size_t position);
