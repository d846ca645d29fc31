// `explain`: which parts of one input move the output, or which matter over DATA.
#pragma once

#include "app/finding.h"
#include "features/answer/steps.h"
#include "rnnscope/methods/explain.h"
#include "ui/view.h"

typedef struct {
    const Session *session;
    SampleRef input; // over DATA, its first
    bool over_data;
    ExplainMethod method;
    size_t rnn, layer_steps; // a layer that runs along the input, to show its steps on
    bool elsewhere;          // the layer under study is not that one
    Task task;               // borrowed from the session, with the rows of the input

    // The effects, by either method. Spans of `group` steps share one, and `features` may be NULL.
    float *steps, *features;
    size_t group;
    Deletion deletion;
    int direction; // of that test
    Findings findings;

    // Of one input.
    float *x;
    Tokens tokens;
    size_t row;        // of the output; over DATA, NOT_FOUND unless one was asked for
    StepNames answers; // in each row, of a decoder
    Phrase answer;
    Explanation explanation;
    Attribution attribution;

    Importance importance;
} ExplainRun;

static inline bool is_all_padding(const ExplainRun *run) {
    Range real = dataset_real_steps(run->input.source, run->input.position);
    return !run->over_data && !dataset_step_is_real(run->input.source, run->input.position, real.begin);
}

typedef struct {
    ExplainRun run;    // the latest
    size_t run_serial; // the input that it is of, or that it failed on:
    char *failure;
    // The latest of one input, in words.
    Strings lines;
    size_t input_serial;
} ExplainState;

extern const Feature explain_feature;
extern const View explain_view;

// The latest, unless it is of another input; else NULL.
const ExplainRun *current_explanation(const Workspace *workspace);

// What the effects are effects on, as in "the log-odds of 7".
Phrase measure_name(const ExplainRun *run);
Phrase effect_text(const ExplainRun *run, float effect);
Phrase part_label(const ExplainRun *run, size_t part, bool is_step);
// The steps or the features, largest effect first, for the caller to free. *count of them have any.
size_t *parts_by_size(const ExplainRun *run, bool steps, size_t *count);
// The command that puts the cursor on a step of the input. The caller frees it.
char *goto_command(const ExplainRun *run, size_t step);
char *partner_sentence(const ExplainRun *run);

// What the explanation comes to, in plain words. The caller frees it.
char *explanation_headline(const ExplainRun *run);
// The first names the largest effect, and the rest say how far the explanation can be trusted.
void explanation_findings(const ExplainRun *run, Findings *findings);
void explanation_report(const ExplainRun *run, Report *report);
void explanation_csv(const ExplainRun *run, Text *csv);
// Tints the input under the cursor by the effects, and makes the partner its original.
void adopt_explanation(Workspace *workspace, const ExplainRun *run, const Report *report);

extern const Option explain_options[];
bool run_explain(const Request *request, Report *report, Error *error);
