// For one input and no pair: which parts of it move the output.
#pragma once

#include "app/workspace.h"
#include "rnnscope/methods/explain.h"

typedef struct {
    const Session *session;
    SampleRef input;
    float *x;
    Tokens tokens;
    Phrase answer;
    size_t layer_steps;
    Explanation explanation;
} ExplainRun;

// The latest explanation, in words.
typedef struct {
    Strings lines;
    size_t input_serial;
} ExplainState;

extern const Feature explain_feature;

void explanation_report(const ExplainRun *run, Report *report);
// Tints the input under the cursor by the effects, and makes the partner its original.
void adopt_explanation(Workspace *workspace, const ExplainRun *run, const Report *report);

extern const Option explain_options[];
bool run_explain(const Request *request, Report *report, Error *error);
