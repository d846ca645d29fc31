// For one input and no pair: which parts of it move the output, and what to compare it with.
#pragma once

#include "rnnscope/engine/sample.h"

typedef struct {
    size_t step, feature;
    float value, low, high; // as the model receives them
} Outlier;

typedef struct {
    // The signed move when that part is made neutral: of the answer's probability, or of the first value in the data's
    // units. Numbers become the reference's mean, and a token is deleted.
    float *step_effects;    // [steps]
    size_t group;           // a long input goes by spans of this many steps, which share an effect
    float *feature_effects; // [features], or NULL for tokens, pictures and very many features
    Outlier *outliers;      // the values outside the reference's range, furthest first
    size_t outlier_count;

    bool is_wrong; // false without a label
    // An input that gets the true answer or, when this one is not wrong, another answer. x is NULL if none was found.
    Sample partner;
    size_t partner_edits;    // the steps made neutral to get it; 0 if it is an input of the reference
    size_t partner_position; // in the reference, if so
} Explanation;

// `reference` may be the input's own data set. The effects are on one `row` of the output.
bool explain_row(const Engine *engine, const Oracle *oracle, SampleRef input, size_t row, const Dataset *reference,
                 Workers workers, Explanation *explanation, Error *error);
// The same for the last row.
static inline bool explain(const Engine *engine, const Oracle *oracle, SampleRef input, const Dataset *reference,
                           Workers workers, Explanation *explanation, Error *error) {
    return explain_row(engine, oracle, input, oracle->task->rows - 1, reference, workers, explanation, error);
}
void explanation_free(Explanation *explanation);
