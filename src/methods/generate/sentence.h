// A sample as a list of tokens to edit, whether it is text or bare ids. An id is spelled as its number.
#pragma once

#include "rnnscope/methods/operators.h"

typedef struct {
    const Domain *domain;
    Random *random;
    Strings tokens; // without padding
    // The tokens that may change, shuffled: words rather than punctuation, inside the span, and read by the model.
    size_t *editable, editable_count;
    size_t quota; // how many to change: the strength's share of them, from one to a fifth
} Sentence;

Sentence sentence_of(const Domain *domain, Strength strength, const Sample *sample);
// False, with the sample as it was, unless the model would receive something else.
bool sentence_store(const Sentence *sentence, Sample *sample);
void sentence_free(Sentence *sentence);

// The id that pads rows of ids: the vocabulary's, or 0. NOT_FOUND if the vocabulary keeps none.
size_t padding_id(const Dataset *data);
// Neither punctuation nor a marker such as <unk>.
bool token_is_word(const char *token);
