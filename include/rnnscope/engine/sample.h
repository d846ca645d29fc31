// One input that can be changed, and the oracle that judges the change.
#pragma once

#include "rnnscope/data/suite.h"
#include "rnnscope/engine/batch.h"

typedef struct {
    float *x;     // [steps][features], as the model receives it
    char *text;   // NULL unless it came from text; then x is what the text encodes to
    Range real;   // the steps between the padding
    float *state; // that it starts in; NULL for zeros. A changed copy keeps it
    size_t state_size;
} Sample;

Sample sample_of(const Dataset *data, size_t position);
Sample sample_copy(const Dataset *data, const Sample *sample);
// Makes this the text, and x and `real` follow. False, with nothing changed, if the model has no id for a token.
bool sample_set_text(const Dataset *data, Sample *sample, const char *text);
void sample_free(Sample *sample);
// Sets the input and the state that it starts in.
void run_set_sample(Run *run, size_t input, const Sample *sample);
// `origins` are positions in `like`; `adversarial` may be NULL. A sample with no state gets that of its origin.
Dataset *dataset_of_samples(const char *name, const Dataset *like, const Sample *samples, const size_t *origins,
                            const bool *adversarial, size_t count);
Inputs inputs_of_samples(const Dataset *data, const Sample *samples, size_t count);

// The least and the most of each feature, which changed inputs are clipped to. Pictures have one range for all.
typedef struct {
    float *low, *high;
} ValueRange;

// Over both sets, or a spread of large ones; `other` may be NULL.
ValueRange value_range(const Dataset *data, const Dataset *other);
void value_range_free(ValueRange *range);

typedef struct {
    const Task *task;
    double radius; // INFINITY for none
    double delta;  // the move, in the data's units, at which a regression output counts as changed
} Oracle;

// L2 for numbers; for ids and text, token edits as a share of the seed's tokens. 0 for a molecule, which is only ever
// respelled.
double sample_distance(const Dataset *data, const Sample *seed, const Sample *test);
// Its tokens as written, or its ids as text.
Strings sample_tokens(const Dataset *data, const Sample *sample);
// Token edits: insertions, deletions and replacements.
size_t sample_edits(const Dataset *data, const Sample *seed, const Sample *test);
// For whole outputs: another class in any row, or any value moved by `delta`. A value that is not finite is no answer.
bool oracle_differs(const Oracle *oracle, const float *seed_output, const float *test_output);
// A fifth of the median norm of the inputs, or for tokens a fifth of them.
double usual_radius(const Dataset *seeds);
// Half the deviation of the first output, in the data's units; 0 if it does not vary. The predictions are of every
// `stride`-th input.
double usual_delta(const Task *task, const Predictions *predictions, const Dataset *data, size_t stride);
