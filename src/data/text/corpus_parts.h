// How text becomes a data set. Errors name the file.
#pragma once

#include "rnnscope/data/corpus.h"

typedef struct Corpus {
    Tokenizer *tokenizer;
    PadOptions padding;
    size_t id_limit; // the model's
    bool one_hot;
    // For each input of the whole file; none when the file held an array.
    Strings texts;
    size_t *lengths; // the steps that are not padding
    size_t stride;   // of windows on running text, which have texts only in range; otherwise 0
} Corpus;

// Whether the options or the model call for text, and the file is not numbers.
bool corpus_is_text(const DataOptions *options, const Model *model);
// Loads the whole data set, labels included. Its values are [total][steps] ids, even for one-hot rows.
bool corpus_load(Dataset *data, const DataOptions *options, const Model *model, Error *error);
// Gives a loaded array the names in its vocabulary, if it has one.
bool corpus_name_ids(Dataset *data, const DataOptions *options, const Model *model, Error *error);
DataKind corpus_kind(const Corpus *corpus);
void corpus_free(Corpus *corpus);

// dataset_read for one-hot text. False, having done nothing, for other data.
bool corpus_read_one_hot(const Dataset *data, size_t position, float *x);
// Fills [steps] with the ids, and gives the number that are not padding.
size_t corpus_write_ids(const Corpus *corpus, const Tokens *tokens, float *ids);
// The first token with a step whose id the model lacks, or NULL.
const Token *corpus_find_out_of_range(const Corpus *corpus, const Tokens *tokens);
// Fails, saying that `place` has this token.
bool refuse_token(const Corpus *corpus, const Token *token, const char *place, Error *error);

// What became of the tokens that were read.
typedef struct {
    size_t tokens, by_status[TOKEN_CUT + 1];
    size_t padded, cut, all_unknown, first_all_unknown; // inputs
    char *first_unknown;
} TokenCounts;

void count_tokens(TokenCounts *counts, const Tokens *tokens);
void note_unknown_tokens(Dataset *data, const TokenCounts *counts);

// For --task language. The errors of these do not name the file.

// 0 if neither says.
size_t running_window(const DataOptions *options, const Model *model);
bool targets_each_step(const Model *model, size_t steps);
// Cuts the corpus's one text into windows, and sets the values, the range and the labels.
bool running_load(Dataset *data, const DataOptions *options, const Model *model, Error *error);
// For texts that are an input each: every token but the last is labelled with the next.
bool running_label_typed(Dataset *data, const DataOptions *options, const Model *model, Error *error);
