// What coverage needs of a trace. No threshold enters a summary, so thresholds move without running the model again.
#pragma once

#include "rnnscope/engine/batch.h"

typedef struct {
    float pos, neg; // the sums of the positive and of the negative entries of h
    float gate;     // the mean forget gate; a GRU's update gate
    bool counts;    // false when masked, or padding that is left out
} StepSummary;

// Gate extremes are kept in 1/GATE_LEVELS, rounded outward, which is exact for thresholds on that grid.
enum { GATE_LEVELS = 200, GATE_UNSEEN = 255 };

// One input's, pointing into its Summaries.
typedef struct {
    StepSummary *steps;
    float *last;          // [units]: h after the last step that counts; NaN without one
    uint8_t *extremes;    // [units][gates][2]: how near each gate came to 0, and to 1
    StepSummary *initial; // pos and neg of the h that the layer started in
} Summary;

typedef struct {
    size_t count, steps, units;
    size_t gates; // those in [0, 1]: 3 for an LSTM, 2 for a GRU, 0 for a simple RNN
    Summary all;
} Summaries;

// With room for `count` inputs of a recurrent layer, each `steps` long as the model gets them.
bool summaries_init(Summaries *summaries, const Model *model, size_t rnn, size_t steps, size_t count, Error *error);
void summaries_free(Summaries *summaries);
Summary summary_of(const Summaries *summaries, size_t index);
// Copies of some summaries, which have the shape of those of `like`.
Summaries summaries_gather(const Summaries *like, const Summary *items, size_t count);

// Fills in one from a run that keeps the layer. Only the input's steps within `real` count.
void summarise(const Summaries *summaries, size_t index, const Run *run, size_t rnn, size_t input, Range real);
// Of a whole data set. After a cancellation the count is of those done.
bool summarise_dataset(Summaries *summaries, const Engine *engine, const Dataset *data, size_t rnn, bool count_padding,
                       Workers workers, Error *error);
// Goes on from where a cancellation left it. Frees the summaries when it fails.
bool summarise_rest(Summaries *summaries, const Engine *engine, const Dataset *data, size_t rnn, bool count_padding,
                    Workers workers, Error *error);

// The k-th gate of `extremes`, in a layer with this many.
Signal summary_gate(size_t gates, size_t k);
