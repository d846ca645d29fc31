// The smallest change to an input that alters the model's answer. A search gives an upper bound: a smaller change may
// exist, and finding none proves nothing.
//
// Numbers follow the gradient, inside the domain's range. Words, characters and ids get the fewest token edits.
// Molecules are respelled. Padding and masked steps never change.
#pragma once

#include "rnnscope/methods/operators.h"

typedef enum { NORM_L2, NORM_LINF, NORM_L0 } Norm;

// What may be done to words. The fewest edits win, and among equals those that keep most of the meaning.
typedef enum {
    WORDS_MILD,     // synonyms, deletions and typos; any known word only where those fail
    WORDS_SYNONYMS, //
    WORDS_ANY,      // any known word too, from the start
} WordEdits;

typedef struct {
    Oracle oracle; // its radius is in `norm`; for tokens, a share of them
    Norm norm;     // for numbers
    bool targeted;
    size_t target; // the class that the last output row is to give
    // The most that one seed gets: gradient steps for numbers, respellings for a molecule. 0 for the usual, with which
    // numbers take 150, or up to 600 while nothing is found. Token edits take what they need.
    size_t steps;
    uint64_t seed;
    const char *stage; // for the progress bar; NULL leaves the bar to the caller
    WordEdits word_edits;
    double confidence; // by how much the new class must lead the old in the logits; a target must lead all the others
} AttackOptions;

typedef struct {
    // The forward pass gave another answer, by enough to outlast another framework's rounding.
    bool found;
    bool already;      // the seed gives the target class as it is, so nothing was tried
    Sample sample;     // the seed itself unless found
    double distance;   // in the norm; for tokens, as sample_distance gives it
    size_t edits;      // tokens changed
    const char *means; // for tokens, what the search that found it could use; a literal
    // For a molecule, found or not: the respelling that moved an output furthest, or NULL if none did, and how far.
    char *spelling;
    double move;
} Attack;

typedef struct {
    Attack *items; // one for each seed, in order; after a cancellation, the best so far
    size_t count, found;
    size_t passes; // of one input through the model, with or without its gradient
} Attacks;

// The seeds are like the inputs of domain->data. The result is the same on any number of threads.
bool attack_seeds(const Domain *domain, const AttackOptions *options, const Sample *seeds, size_t count,
                  Workers workers, Attacks *attacks, Error *error);
void attacks_free(Attacks *attacks);

// What the search may change in this kind of data, as a clause.
const char *attack_means(DataKind kind, WordEdits word_edits);
