// What PRIMA notes about one input under the mutants of one operator.
#pragma once

#include <stddef.h>

enum { PRIMA_MUTANTS = 20, PRIMA_BINS = 10 };
enum {
    PRIMA_CHANGED,
    PRIMA_NEW_CLASSES,
    PRIMA_COMMONEST,
    PRIMA_TOP_MOVE,
    PRIMA_COSINE_SUM,
    PRIMA_HISTOGRAM,
    PRIMA_FEATURES = PRIMA_HISTOGRAM + PRIMA_BINS,
};

// The last of `count` answers is the new mutant's.
void prima_add_answer(float *features, size_t original, const size_t *answers, size_t count);
// `p` is the original's probabilities, `top` its answer, and `q` the mutant's.
void prima_add_move(float *features, const float *p, size_t top, const float *q, size_t classes);
