// The steps along any axis of a model by name, and values drawn on them: the source beside a decoder's own tokens.
#pragma once

#include "rnnscope/methods/attention.h"
#include "ui/view.h"

typedef struct {
    Phrase *names; // one for each step, safe to show; empty unless they are tokens
    size_t count;
    Range real;
    bool are_tokens;
    int widest; // of the real steps' names
} StepNames;

// Those between the padding, and at least one.
Range steps_between_padding(SampleRef input, const Run *run, size_t axis, size_t count);
// Of the input that the run holds first. The caller frees `names`.
StepNames step_names(const Session *session, SampleRef input, const Run *run, size_t axis, size_t count);
// What the model answers in each row of its output.
StepNames answer_names(const Session *session, SampleRef input, const Run *run);
// "‘may’ (step 3)", or "step 3".
Phrase step_called(const StepNames *steps, size_t step);

// Values on some of the steps. A click runs `command` with the step.
typedef struct {
    const StepNames *steps;
    Range shown;
    const float *values; // one for each step; NULL for none
    Shade shade;
    size_t chosen; // or NOT_FOUND
    const char *command;
} StepValues;

// A scale that the largest finite value fills.
Shade shade_to_fit(RampKind ramp, const float *values, size_t count);
// The rows that tokens take as running text, at one row a line.
int flowed_rows(const StepNames *steps, Range shown, int width);
// Tokens as tinted text, and other steps as bars over a ruler.
void draw_step_values(Grid *grid, Rect area, const StepValues *values);
// The rows, up to `most`, that the names of an axis's columns take.
int column_name_rows(const StepNames *steps, Axis axis, int most);
void draw_column_names(Grid *grid, Rect area, Axis axis, const StepNames *steps, size_t chosen);
