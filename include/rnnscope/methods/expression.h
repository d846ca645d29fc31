// The expressions of `print`, `poke` and `break when`.
//
//   f[42]  c  dh      one unit's signal, or every unit's      x[3]  x     the layer's input at this step
//   p[7]  y[0]        the read-out as probability, as value   prediction  step  unit
//   mean min max sum norm abs (…)     + - * /     < <= > >= == !=     and or not     VALUE changes
//   at(STEP, VALUE)   final(VALUE)    the value at another step, or at the last
//
// Arithmetic and comparisons go unit by unit. A list is true when any of it is, so `f < 0.1` means any forget gate.
#pragma once

#include "rnnscope/data/task.h"
#include "rnnscope/methods/trace.h"

typedef struct {
    size_t count;
    float *items; // the caller frees it
    // For a measure that has a threshold of its own: whether it holds when it stands alone as a condition.
    enum { BY_VALUE, HOLDS, FAILS } verdict;
} Value;

typedef struct {
    const Trace *trace;
    const Task *task;
    Place place;
    // More terms, or NULL. If *text begins with one, this moves *text past it and fills in *value.
    bool (*read_term)(void *context, Place place, const char **text, Value *value, Error *error);
    void *context;
} Scope;

bool expression_evaluate(const char *text, const Scope *scope, Value *value, Error *error);
bool expression_test(const char *text, const Scope *scope, bool *holds, Error *error);
// The words that an expression on this layer can use, for completion.
void expression_words(const Layer *layer, Strings *words);
