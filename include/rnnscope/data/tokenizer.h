// Text to token ids and back. A tokenizer is immutable, and shared by reference count.
#pragma once

#include "rnnscope/base/text.h"

typedef struct Tokenizer Tokenizer;

// SMILES are split into characters, never change case, and end at the first space.
typedef enum { SPLIT_WORDS, SPLIT_CHARACTERS, SPLIT_SMILES } Splitting;

typedef enum {
    TOKEN_KEPT,
    TOKEN_UNKNOWN, // given the id for unknown words
    TOKEN_DROPPED, // unknown, and there is no such id
    TOKEN_CUT,     // past the length
} TokenStatus;

typedef struct {
    char *text;
    TokenStatus status;
    size_t step; // NOT_FOUND when dropped or cut
    size_t id;   // NOT_FOUND when dropped
} Token;

typedef struct {
    Token *items;
    size_t count;
} Tokens;

// How texts of any length become rows of one length.
typedef struct {
    size_t length;
    bool pad_after, cut_after; // "post"; otherwise in front
} PadOptions;

// Reads a token a line, a JSON map or list, or a Keras tokenizer's JSON. `tokens` is "word", "char", "smiles", or NULL
// to tell from the file. What the file does not say is added to `assumptions`.
Tokenizer *tokenizer_open(const char *path, const char *tokens, Strings *assumptions, Error *error);
// Writes a fitted tokenizer as a token a line, or to .json as a list, which can hold a line break. Opened with the same
// `tokens`, it gives the same ids.
bool tokenizer_save(const Tokenizer *tokenizer, const char *path, Error *error);
Tokenizer *tokenizer_retain(Tokenizer *tokenizer);
void tokenizer_release(Tokenizer *tokenizer);

Splitting tokenizer_splitting(const Tokenizer *tokenizer);
// One more than the largest id.
size_t tokenizer_size(const Tokenizer *tokenizer);
size_t tokenizer_pad_id(const Tokenizer *tokenizer);
// False when the vocabulary keeps no id for padding, so that a real token's id has to serve.
bool tokenizer_reserves_pad(const Tokenizer *tokenizer);
// NOT_FOUND when unknown tokens are dropped.
size_t tokenizer_unknown_id(const Tokenizer *tokenizer);
// Of a token as tokenizer_split gives it, or NOT_FOUND.
size_t tokenizer_id(const Tokenizer *tokenizer, const char *token);
// NULL when no token has this id.
const char *tokenizer_token(const Tokenizer *tokenizer, size_t id);
// A token that can be seen on its own: a space is a dot, and a line break an arrow. Nothing else is escaped.
Phrase token_label(const char *token);

// The tokens of a text, known or not, in the case that the vocabulary has.
Strings tokenizer_split(const Tokenizer *tokenizer, const char *text);
// A text with these tokens, for the caller to free.
char *tokenizer_join(const Tokenizer *tokenizer, const Strings *tokens);
// Every token of a text, with its id and its step. The steps that no token has are padding.
Tokens tokenizer_encode(const Tokenizer *tokenizer, const char *text, PadOptions padding);
void tokens_free(Tokens *tokens);
