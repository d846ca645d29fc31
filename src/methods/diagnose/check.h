// What the checks share. A check is a file of this folder and a row in diagnose.c.
#pragma once

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/random.h"
#include "rnnscope/base/statistics.h"
#include "rnnscope/data/sides.h"
#include "rnnscope/engine/batch.h"
#include "rnnscope/methods/diagnose.h"

enum { FEWEST_LABELS = 30, STATE_INPUTS = 100 };
// Below this skill, a model has learned next to nothing.
static const double POOR_SKILL = 0.2;
// The least that a trial must add to it.
static const double SKILL_GAINED = 0.1;

// Some inputs of a data set, in its order, with their labels.
typedef struct {
    const Dataset *data;
    size_t count, *positions;
    // [count][rows][width]: a class or the values for each row that is judged, else NaN. NULL without labels.
    float *truth;
    size_t rows, width;
    double constant_loss; // of the commonest class, or the mean
    double *deviations;   // [width], of labels that are values
} Subset;

// What the model made of a subset. `loss` is NaN without labels, or if the pass could not be run.
typedef struct {
    size_t count;
    double loss, *losses;
    // [count][size]: probabilities, or values in the data's units. Of a very large output, only the last rows.
    float *outputs;
    size_t size;
    size_t *classes;   // [count][Subset.rows], with labels that are classes
    size_t not_finite; // the first input with a state or an output that is not; or NOT_FOUND
} Answers;

// One feature, over the real steps.
typedef struct {
    double mean, deviation, low, high;
} Column;

// The model and data under diagnosis, and what several checks need to know of them.
typedef struct {
    const DiagnoseOptions *options;
    const Model *model;
    const Task *task;
    const Dataset *data;
    Workers workers;
    Subset subset, reference;
    Answers answers;
    Column *columns, *reference_columns; // NULL for tokens
    Strings names;                       // of the columns
    size_t *off, off_count, compared;    // the columns that are unlike the reference's, furthest first; of how many
    size_t drifted_count;                // at the start of `off` too: those that are off, or a tenth of the way to it
    size_t *forecasts;                   // see find_forecasts
} Subject;

typedef void Check(const Subject *subject, CheckResult *result);
Check check_weights, check_overflow, check_input_scale, check_feature_shift, check_trailing_padding, check_state_drift,
    check_several_series, check_vocabulary_shift, check_class_order, check_batch_axis, check_exploding_gradient,
    check_output_scale, check_constant_output, check_lagging_forecast, check_overfitting, check_vanishing_gradient;

// subset.c

// How many inputs a pass can afford.
size_t affordable_inputs(const Subject *subject);
// At most `most` inputs, drawn at random. If enough have labels, only those.
Subset subset_draw(const Subject *subject, const Dataset *data, size_t most);
// Takes over `positions`.
Subset subset_at(const Task *task, const Dataset *data, size_t *positions, size_t count, bool labelled);
void subset_free(Subset *subset);
static inline const float *truth_of(const Subset *subset, size_t index, size_t row) {
    return subset->truth + (index * subset->rows + row) * subset->width;
}
// What the checks that judge by labels lack, or NULL.
const char *labels_lacking(const Subject *subject);

// trial.c

// A pass over a subset. {0} changes nothing.
typedef struct {
    // Both are called from any worker. `index` counts within the subset, and `input` within the run.
    void (*change)(const Subject *subject, const void *how, size_t index, float *x);
    const void *how;
    void (*visit)(const Subject *subject, void *notes, size_t index, const Run *run, size_t input);
    void *notes;
    Keep keep;         // for `visit`
    size_t inputs;     // only this many, if not 0
    size_t last_steps; // only these, from a state of zeros, if not 0
    const Task *task;  // to read the outputs by, in the place of the subject's
} Trial;

Answers run_trial(const Subject *subject, const Subset *subset, Trial trial, Error *error);
static inline Answers try_change(const Subject *subject, Trial trial) {
    return run_trial(subject, &subject->subset, trial, &(Error){0});
}
void answers_free(Answers *answers);
// The rows of an output that Answers keeps.
size_t kept_rows(const Task *task);
// 0 or 1 for a class, else the mean squared error. NaN where there is no label.
double row_loss(const Task *task, const float *row, const float *truth);
// Of one output across the inputs, and the RMS of that over the outputs.
double output_deviation(const Answers *answers, size_t output);
double output_spread(const Answers *answers);
// The RMS difference, over the inputs of `changed`.
double output_change(const Answers *answers, const Answers *changed);

// judge.c

double skill_of(const Subset *subset, double loss);
static inline double model_skill(const Subject *subject) {
    return skill_of(&subject->subset, subject->answers.loss);
}
// Whether there are labels, and a score that a trial could raise enough to help.
static inline bool has_room_to_gain(const Subject *subject) {
    return !labels_lacking(subject) && model_skill(subject) <= 1 - SKILL_GAINED;
}
// Accuracy or RMSE, and its name in a sentence.
double score_of(const Subject *subject, double loss);
const char *score_word(const Subject *subject);
// "the commonest class" or "the mean".
const char *constant_name(const Subject *subject);
bool helps(const Subset *subset, const Answers *before, const Answers *after);

// The best of the fixes that a check has tried. Start from {0}.
typedef struct {
    Answers answers;
    size_t tried, which, bar; // `which` counts the tries
} BestFix;

// Takes over `answers`, and draws them as a bar with this label.
void consider_fix(const Subject *subject, CheckResult *result, BestFix *best, Answers answers, const char *format, ...)
    PRINTF_LIKE(5, 6);
// Whether the best one helps. It records the scores, and if so begins the command with the input that gains most.
// Frees the answers, but for their loss.
bool judge_fix(const Subject *subject, CheckResult *result, BestFix *best);

// result.c

void measured(CheckResult *result, const char *key, double value);
// As "accuracy_NAME" or "rmse_NAME".
void measured_score(const Subject *subject, CheckResult *result, const char *name, double loss);
void add_bar(CheckResult *result, BarKind kind, double value, const char *label);
// The control agrees.
void confirm(CheckResult *result, const char *fault);
// The measurement is past its threshold and the control disagrees: a note if the model is poor, else nothing.
void leave_unconfirmed(const Subject *subject, CheckResult *result);
// For a check that can measure without labels: if they are lacking, it becomes a note or is skipped.
bool stop_without_labels(const Subject *subject, CheckResult *result, bool past_threshold);
void skip(CheckResult *result, const char *needs);
// Adds to the command what goes to that layer.
void show_layer(const Subject *subject, CheckResult *result, size_t rnn);
// With its value quoted for a shell.
void give_option(CheckResult *result, const char *option, const char *untrusted);
// Ends a sentence with "takes the accuracy from 0.2 to 0.94."
void say_gain(const Subject *subject, CheckResult *result, double before, double after);

// How to apply a fix, by the model's format. NULL where there is nothing to add.
typedef struct {
    const char *keras, *pytorch, *onnx, *own;
} Advice;

void advise(const Subject *subject, CheckResult *result, Advice advice);
// The same for a change to the data, as a line of Python.
void advise_on_data(const Subject *subject, CheckResult *result, const char *format, ...) PRINTF_LIKE(3, 4);

// columns.c

Column *measure_columns(const Subset *subset);
// Above 1 for a column that is off.
double how_far_off(Column column, Column reference);
// Fills in `off` and its counts.
void find_off_columns(Subject *subject);
// A column becomes value × scale + offset.
typedef struct {
    double scale, offset;
} Affine;
// What gives a column that mean and deviation.
Affine affine_onto(Column column, double mean, double deviation);
// For Trial.change, with an Affine for each column. Masked steps stay as they are.
void rescale_columns(const Subject *subject, const void *affines, size_t index, float *x);
// Adds an option that takes a list; one number where all are the same.
void write_numbers(Text *options, const char *name, const double *values, size_t count);
// "--scale … --offset …", which do the same from the file's values.
void write_scale_options(const Subject *subject, const Affine *affines, Text *options);

// forecasts.c

// For each label of an input, [Subset.rows][width], the column that it is a later value of, or NOT_FOUND. NULL if none
// is.
size_t *find_forecasts(const Subject *subject);
// The last step of an input, in the units of the file.
void read_last_values(const Dataset *data, size_t position, float *values);

// history.c

// The RMS change in the outputs when these steps are taken from other inputs.
double effect_of_steps(const Subject *subject, Range steps);
// The losses of a ridge regression from these steps to the labels, each fifth scored by a fit to the rest.
Answers probe_steps(const Subject *subject, Range steps);
// For each input of the subset, the fifth that it is scored in. The caller frees it.
size_t *assign_folds(const Subject *subject);
enum { FOLDS = 5 };

// states.c

// The step at one of CURVE_POINTS even places along an input's real steps, in the order that the layer reads them.
size_t step_at_point(const Subject *subject, size_t index, const Run *run, size_t point);
// Draws the median over the inputs of `values`, [count][CURVE_POINTS].
void chart_median(CheckResult *result, const char *title, const double *values, size_t count);
