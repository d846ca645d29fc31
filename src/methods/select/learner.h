// What the methods that learn from a labelled reference share.
#pragma once

#include "rnnscope/linalg/blas.h"
#include "rnnscope/methods/rank.h"

// The reference inputs that are learned from.
typedef struct {
    size_t *positions;
    Faults faults; // in step with `positions`
} Examples;

// Fills two matrices of the same width, a row an input, and ranking->details with what the reasons need.
typedef bool (*Describer)(const Pool *pool, const Examples *examples, Matrix of_pool, Matrix of_examples,
                          Ranking *ranking, Error *error);

// Ranks by the learned log-odds of a fault. It learns from an even spread of at most `most` faults, and as many
// others. If the reference has only faults, or none, there is nothing to learn: the order is then gini's, with a note,
// and `details` stays NULL.
bool rank_learned(const Pool *pool, Ranking *ranking, size_t width, size_t most, Describer describe, Error *error);
// The reason for such an order.
char *explain_unlearned(const Ranking *ranking, size_t position);

// Class-balanced logistic regression, fitted on `known` and applied to `unknown`. Standardises both in place.
void learn_log_odds(Matrix known, const Faults *faults, Matrix unknown, double *log_odds);
