// WordNet's database files, mapped and searched in place.
#pragma once

#include "rnnscope/base/text.h"

typedef struct WordNet WordNet;

WordNet *wordnet_open(const char *folder, Error *error);
void wordnet_free(WordNet *wordnet);
// For a word in lower case, common senses first. There may be repeats, phrases, and regular inflections that English
// lacks, so sift them through a vocabulary.
Strings wordnet_synonyms(const WordNet *wordnet, const char *word);
