// Input operators: small changes that should not change the answer. Each is a row of one table.
#pragma once

#include "rnnscope/base/random.h"
#include "rnnscope/engine/sample.h"

typedef struct Synonyms Synonyms;

// What operators know of the data. Immutable once made, so workers share it.
typedef struct {
    const Engine *engine;
    const Task *task;
    const Dataset *data;
    ValueRange range;   // for numbers
    Synonyms *synonyms; // for words; else NULL
} Domain;

// `reference` may be NULL. `synonyms` is the user's list; with NULL, WordNet if it is installed, else the nearest
// embeddings. Which one it was is added to `assumptions`.
bool domain_init(Domain *domain, const Engine *engine, const Task *task, const Dataset *data, const Dataset *reference,
                 const char *synonyms, Strings *assumptions, Error *error);
void domain_free(Domain *domain);

typedef struct {
    double amount;
    Range span; // of the input's steps; WHOLE_RANGE for all. Padding and masked steps are never changed.
    Random *random;
} Strength;

typedef struct {
    const char *name, *help;
    unsigned kinds; // a bit for each DataKind that it suits
    const char *strength_means;
    double usual, least, most; // strengths
    // False, with the sample as it was, when there is nothing that it can change. Tokens are never moved under a model
    // that answers at each step, since its answers would move with them.
    bool (*apply)(const Domain *domain, Strength strength, Sample *sample);
} InputOperator;

// Those that suit this data, in turn; NULL past the last.
const InputOperator *operator_at(const Dataset *data, size_t index);
Strings operator_names(const Dataset *data);
// The error for one that is unknown, or does not suit the data, names those that do.
const InputOperator *operator_find(const Dataset *data, const char *name, Error *error);

// Known words that could stand for this one, best first; the caller frees them.
Strings synonyms_of(const Synonyms *synonyms, const char *word);
