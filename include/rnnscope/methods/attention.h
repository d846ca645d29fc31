// Where a model's attention looks, set beside what its answer rests on.
//
// Attention and integrated gradients each point at a step. Taking steps away, one at a time, is the judge of both.
#pragma once

#include "rnnscope/methods/attribution.h"

// How one of a model's attentions lies in a run.
typedef struct {
    size_t attention, queries, steps;
    size_t query_axis, axis; // as value_axis gives them; NOT_FOUND for pooling's query, or one of no known kind
    bool gives_rows;         // query k leads to row k of the output
} AttentionShape;

AttentionShape attention_shape(const Run *run, size_t attention);
// The steps of the main input under one of those that it weighs, which a convolution or a pool may have made fewer.
static inline Range attention_span(size_t step, size_t steps, size_t input_steps) {
    size_t begin = step * input_steps / steps, end = (step + 1) * input_steps / steps;
    return (Range){begin, end > begin ? end : begin + 1};
}
// Whether a step along an axis is neither padding nor masked.
bool attention_step_is_real(const Run *run, SampleRef input, size_t axis, size_t step, size_t steps);

typedef enum {
    ATTENTION_NOT_FINITE,
    ATTENTION_EVEN,        // no step has half as much again as an even share
    ATTENTION_ON_PADDING,  // which the model does not mask
    ATTENTION_AGREES,      // with the gradients, on a step that stands out
    ATTENTION_MISLEADS,    // the gradients' step stands out, and moves the answer over twice as much as attention's
    ATTENTION_HOLDS,       // they differ, and attention's step stands out too
    ATTENTION_UNCONFIRMED, // its step does not stand out
} AttentionVerdict;

// For one row of the output. A step stands out if taking it away moves F by over twice the mean of the other steps.
typedef struct {
    size_t row, steps, real_steps;
    // [steps]. The weights are those of the row's query, or else the mean over the real queries. A fall is that of F
    // without the step; NaN for padding, and in a long input for the steps that were not tried.
    float *weights, *gradients, *falls;
    size_t attended, attributed; // the top step of each; the second by size
    double usual;                // the mean size of the falls, without those two
    bool adds_up;                // see Attribution.agrees
    AttentionVerdict verdict;
} AttentionCheck;

// The attention must weigh the main input's steps. Free the check whatever the result.
bool attention_check(const Subject *subject, size_t attention, AttentionCheck *check, Error *error);
void attention_check_free(AttentionCheck *check);

// Over many inputs, one answer of each: how often a method's top step is the one whose loss moves F most.
typedef struct {
    size_t answers;
    size_t by_attention, by_gradients, by_both;
    size_t same_step;         // the two point at one step, whichever it is
    double by_chance, spread; // the mean and the variance of that count for a step picked at random
} AttentionTally;

// On a spread of at most `most` inputs; with 0, as many as take a few seconds. The same on any number of threads.
bool attention_tally(const Subject *like, size_t attention, size_t most, Workers workers, AttentionTally *tally,
                     Error *error);
