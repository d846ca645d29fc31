// The inside of a tokenizer, for the files that read, fit and apply one.
#pragma once

#include "rnnscope/base/limits.h"
#include "rnnscope/base/string_index.h"
#include "rnnscope/data/tokenizer.h"

// What Keras's tokenizer leaves out unless told otherwise.
#define USUAL_FILTERS "!\"#$%&()*+,-./:;<=>?@[\\]^_`{|}~\t\n"

typedef struct {
    char *token;
    size_t id;
} Entry;

struct Tokenizer {
    _Atomic int references;
    Entry *by_id;
    StringIndex ids; // of the tokens in by_id
    size_t count;
    size_t pad_id, unknown_id;
    bool reserves_pad;

    Splitting splitting;
    bool lower;
    bool plain; // text goes through plain_spelling first
    // Words end at `separator`, or at any white space if it is NULL, and at each character of `filters`.
    char *separator, *filters;
    // As Keras's TextVectorization: only ASCII has case and white space. The characters of `deleted` go first.
    bool is_ascii_only;
    const char *deleted;
    bool splits_marks; // marks at the ends of an unknown word are tokens of their own
};

Tokenizer *tokenizer_new(void);
// Add every token, then sort once. Returns how many tokens were there already; the lowest id counts.
void vocabulary_add(Tokenizer *tokenizer, const char *token, size_t id);
size_t vocabulary_sort(Tokenizer *tokenizer);

// `tokens` as the option spells it; NULL leaves `splitting` alone.
bool parse_splitting(const char *tokens, Splitting *splitting, Error *error);
// For a sorted vocabulary that is only tokens and ids: chooses how to split, what pads and what is unknown.
bool vocabulary_infer_rules(Tokenizer *tokenizer, const char *tokens, Strings *assumptions, Error *error);
// Takes out what that said of padding and unknown tokens, since running text has no padding.
void forget_padding_note(Strings *assumptions);
// <pad>, <unk>, then the tokens of these texts, most frequent first, up to `size` in all. In `running` text a line
// break is a character too.
Tokenizer *vocabulary_fit(char *const *texts, size_t count, const char *tokens, size_t size, bool running,
                          Strings *assumptions, Error *error);

// Such as <s>, [CLS] or _PAD: never part of a text, so no evidence of how texts look.
bool is_marker(const char *token);

// Python's str.lower(), which is what made the vocabulary.
char *lower_case(const char *text);
// With accents composed and curly quotation marks straight, as phones and some systems do not write them.
char *plain_spelling(const char *text);
// The bytes of the first character; 1 for a byte that is not UTF-8.
size_t character_size(const char *text);
