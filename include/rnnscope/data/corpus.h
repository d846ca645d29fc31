// What is known of inputs that came from text. Each takes any data set.
//
// Text gives one id a step, or a one-hot row a step (features > 1) to a model that has no embedding.
#pragma once

#include "rnnscope/data/dataset.h"
#include "rnnscope/data/tokenizer.h"

// Every token of an input in the order written, without padding. None when the data did not come from text.
Tokens corpus_tokens(const Dataset *data, size_t position);
// The same for another text, such as a mutant. The data set needs a vocabulary.
Tokens corpus_frame(const Dataset *data, const char *text);
// The input as it was written, or NULL.
const char *corpus_text(const Dataset *data, size_t position);
// The last `count` tokens up to and with a step, as the vocabulary spells them; in running text they reach back before
// the window. "" without a vocabulary. The caller frees it.
char *corpus_text_up_to(const Dataset *data, size_t position, size_t step, size_t count);
// The vocabulary's token for an id, or NULL.
const char *corpus_token_name(const Dataset *data, size_t id);
// What stands between two tokens when they are shown: nothing for characters, even where they came as ids.
const char *corpus_separator(const Dataset *data);
// The steps that are not padding of ours: all of them for other data. Empty for a text with no token left.
Range corpus_real_steps(const Dataset *data, size_t position);

// NULL unless there is a vocabulary. It belongs to the data set.
Tokenizer *corpus_tokenizer(const Dataset *data);
// Fills [steps][features] for another text, such as a mutant, as this data set's own were made. The data set needs a
// vocabulary. False if the text has an id that the model lacks.
bool corpus_encode(const Dataset *data, const char *text, float *x, Range *real_steps);
