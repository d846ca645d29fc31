// The operators for words, characters, ids and molecules, and what they need of a domain.
#pragma once

#include "rnnscope/methods/operators.h"

// Ends with {0}.
extern const InputOperator token_operators[];

// For words or ids. `path` is the user's list, or NULL. The domain's engine and data must outlast the result.
Synonyms *synonyms_open(const Domain *domain, const char *path, Strings *assumptions, Error *error);
void synonyms_free(Synonyms *synonyms);

// Fails at the first input that is not SMILES. Those that are, but cannot be respelled, are noted.
bool molecules_check(const Dataset *data, Strings *assumptions, Error *error);
bool respell(const Domain *domain, Strength strength, Sample *sample);
