// Inputs made to mislead a ranking (Hu et al. 2025). Each comes from an input that the model gets right, and
// keeps its label. Where the output has a row a step, the last row is the answer.
//
// A number moves by at most a tenth of its feature's range, and stays in that range. At most a tenth of the tokens, or
// one, are replaced. A molecule is only respelled. Padding and masked steps never change.
#pragma once

#include "rnnscope/methods/operators.h"

typedef enum {
    MISLEADING_UNCERTAIN = 1, // still right, by less than 0.01 in probability: it takes up the budget
    MISLEADING_CONFIDENT = 2, // wrong, with a probability above 0.99: a fault that ranks late
} MisleadingType;

typedef struct {
    MisleadingType type;
    size_t wanted;
    // Positions in domain->data, which has labels, of inputs that the model gets right.
    const size_t *candidates;
    size_t candidate_count;
    // To hide, a confident one has to be as sure as the inputs around it. Its search goes on past 0.99, until
    // the other classes together have no more probability than this.
    double doubt;
    uint64_t seed;
} MisleadingOptions;

typedef struct {
    Sample *samples;
    size_t *origins; // positions in domain->data
    size_t count;    // fewer than wanted if the candidates ran out, or nearly all failed
    size_t tried;
} MisleadingInputs;

// For a classifier. Tries the candidates in a seeded order, with the same result on any number of threads. A
// cancellation is a failure. Free the result either way.
bool misleading_make(const Domain *domain, const MisleadingOptions *options, Workers workers,
                     MisleadingInputs *misleading, Error *error);
void misleading_free(MisleadingInputs *misleading);

// The probability of all classes but one, which keeps its precision where 1 − p would not.
double probability_of_others(const float *probabilities, size_t classes, size_t class);
