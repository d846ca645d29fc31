// Searches a data set for where some units fire most, or behave as they do in a span of one input.
#pragma once

#include "rnnscope/engine/batch.h"
#include "rnnscope/engine/sample.h"
#include "rnnscope/methods/trace.h"

typedef struct {
    size_t rnn;
    Signal signal;
    size_t *units, unit_count;
    float *pattern; // [span][unit_count], or NULL for the highest mean over the units
    size_t span;
} Query;

// Takes the query's pattern from these steps of a trace.
void query_like(Query *query, const Trace *trace, Range steps);
// The same from an input of a data set, in a way that can be cancelled.
bool query_like_input(Query *query, const Engine *engine, SampleRef input, Range steps, Workers workers, Error *error);
void query_free(Query *query);

typedef struct {
    size_t position, step; // with a pattern, where the span begins
    // With a pattern a and a span b: 1 − |a − b| / (|a| + |b|), from 0 to 1. Without: the mean value.
    float score;
} Match;

// The best place in each input, best first; the caller frees *matches. A cancelled search keeps what it saw.
bool find_matches(const Engine *engine, const Dataset *data, const Query *query, Workers workers, Match **matches,
                  size_t *count, Error *error);
