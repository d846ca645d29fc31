// `attention`: where a model looks, beside what its answer rests on.
#pragma once

#include "app/finding.h"
#include "features/answer/steps.h"

typedef struct {
    SampleRef input; // borrowed
    AttentionShape shape;
    float *weights; // [queries][steps], without pokes
    StepNames steps, queries, answers;
    // One for each query that gives a row of the output, or else one. Those that were not made have no steps.
    AttentionCheck *checks;
    size_t check_count;
    size_t row; // that was asked for, or NOT_FOUND
    bool over_data;
    Findings findings;
} AttentionResult;

typedef struct {
    AttentionResult latest;
    size_t input_serial; // that it is of
    size_t attention;    // in sight
    char *failure;       // of the checks of an input:
    size_t failed_serial;
    // The chosen weight, as far as the cursor does not say. Unless one was chosen, the step is the query's top one.
    size_t query, step;
    bool step_chosen;
} AttentionState;

// The weight under the cursor.
typedef struct {
    AttentionShape shape;
    size_t query, step;
    Range queries, steps; // in sight: padding is left out unless it has weight
} AttentionCursor;

extern const Feature attention_feature;
extern const View attention_view;
extern const Option attention_options[];

static inline AttentionState *attention_state(const Workspace *workspace) {
    return feature_state(workspace, &attention_feature);
}
static inline const char *attention_name(const Model *model, size_t attention) {
    return model->layers[model->attentions[attention].layer].name;
}

// prompt.c. The model must have attention. `weights` gets the map with its pokes, for the caller to free.
AttentionCursor attention_cursor(const Workspace *workspace, float **weights);
// For the input under the cursor; NULL while it is being made.
const AttentionCheck *current_check(const Workspace *workspace, size_t query);

// Why it could not be made, or NULL.
const char *attention_failure(const Workspace *workspace);

// findings.c
const char *verdict_name(AttentionVerdict verdict);
// The verdict, and then what it rests on.
void describe_check(const Session *session, const AttentionResult *result, const AttentionCheck *check,
                    Findings *findings);
void describe_checks(const AttentionResult *result, Findings *findings);
void describe_tally(const AttentionTally *tally, Findings *findings);
// Why the weights stand alone. The caller frees it.
char *why_unchecked(const Model *model, AttentionShape shape);

// cli.c
bool run_attention_command(const Request *request, Report *report, Error *error);
void attention_csv(const AttentionResult *result, Text *csv);
// Whether all the rows can be checked in about a second.
bool checks_are_cheap(const Model *model, size_t steps, size_t rows);
