// Two models side by side.
#pragma once

#include "app/finding.h"
#include "rnnscope/methods/diff.h"
#include "ui/view.h"

typedef struct {
    const Model *models[2]; // the second ends as the first does
    Phrase names[2];        // safe to show, and not alike
    ActivationKind other_ending;
    Engine *other_engine;
    Dataset *data;
    Dataset other_stream; // see ModelPair
    bool generated;
    Task task;
    Matching matching;
    ModelPair pair;
    Differences differences;
    Causes causes;
    Findings findings; // the verdict first
    Strings notes;     // what was assumed of the other model
} Diff;

// The result, and the other model on the input under the cursor.
typedef struct {
    Diff *diff;
    Trace *trace;
    Differences here;
    size_t input_serial;
} DiffState;

extern const Feature diff_feature;
extern const View diff_view;
extern const Option diff_options[];

// cli.c. The result is a pointer to a Diff.
bool run_diff(const Request *request, Report *report, Error *error);
void diff_free(Diff *diff);

// findings.c
Findings diff_findings(const Diff *diff);
// As in "f", or "output" for a layer that is not recurrent.
const char *first_signal_name(const Diff *diff, FirstDifference first);
const char *first_layer_name(const Diff *diff, FirstDifference first);
// Three digits, or "NaN" for the gap between a number and none.
Phrase gap_text(double difference);
// 1 if the other model does better on a changed input, −1 if worse, else 0.
int input_gain(const Diff *diff, const InputDifference *input);
double diff_score(const Diff *diff, size_t side);

// report.c
void report_diff(const Diff *diff, Report *report);
bool write_diff(const Diff *diff, const char *path, Error *error);
// The share of inputs whose answers agree; NaN if the outputs cannot be compared.
double diff_agreement(const Diff *diff);

// prompt.c. Its `trace` is NULL if there is no result, or the other model cannot take this input.
const DiffState *diff_at_cursor(Workspace *workspace);
