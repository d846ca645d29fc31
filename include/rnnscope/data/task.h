// What a model's outputs mean: classes or values, and how they compare with labels.
#pragma once

#include "rnnscope/data/dataset.h"

typedef enum { TASK_CLASSIFY, TASK_REGRESS } TaskKind;

typedef struct {
    TaskKind kind;
    size_t width;              // of an output row
    size_t rows;               // 1, or the steps of a per-step output
    size_t classes;            // 2 for one sigmoid; 0 for regression
    ActivationKind activation; // the last one that the output went through
    Strings class_names;       // one for each class
    float *scale, *offset;     // [width]: a value in the data's units = output × scale + offset
    bool answers_each_step;    // so a row of padding is no answer
    char *assumption;          // how the kind was chosen, or NULL if the user said
    bool is_language;          // the classes are tokens, and each label is the token that comes next
    size_t rows_side;          // if the rows are the steps of a side input, as a decoder's are: its number, from 1
    bool joins_steps;          // a side input goes with the main one step by step
} Task;

// Whether moving a token to another step would part it from its answer, or from its step of a side input.
static inline bool task_fixes_steps(const Task *task) {
    return task->answers_each_step || task->joins_steps;
}

typedef struct {
    const char *kind;           // "classify", "regress", "language" or NULL
    const char *scale, *offset; // one number, or one for each output
    const Strings *class_names; // or NULL for "0", "1", ...
} TaskOptions;

// Also checks that the labels, if any, fit the outputs.
bool task_init(Task *task, const TaskOptions *options, const Model *model, const Dataset *data, Error *error);
void task_free(Task *task);
// For inputs of another length, such as a typed or written text. The copy borrows all that `task` holds.
Task task_for_steps(const Task *task, const Model *model, size_t steps);
// The same check for another data set, such as a reference or a test set. Needed before its labels are read.
bool task_check_labels(const Task *task, const Dataset *data, Error *error);

// From one output row: softmax of logits, and one sigmoid as two classes. `p` has task->classes values.
void task_probabilities(const Task *task, const float *row, float *p);
// Ties go to the lower class.
size_t task_class(const Task *task, const float *row);
// −ln of a class's probability, which is taken to be at least the smallest float.
double task_surprise(const Task *task, const float *row, size_t class);
// Its place among the classes, from 1 for the one that task_class gives.
size_t task_rank(const Task *task, const float *row, size_t class);
// Whether the outputs are logarithms of the probabilities, give or take a constant.
bool task_gives_logits(const Task *task);
// In the data's units.
float task_value(const Task *task, const float *row, size_t column);

// What labels look like. A missing label counts as whole. One-hot rows are at least two wide.
bool are_whole(const float *values, size_t count);
bool are_one_hot(const float *values, size_t count, size_t width);

// Whether the labels give every output row its truth. If not, they give the last row's.
bool task_labels_every_row(const Task *task, const Dataset *data);
// False for an output row that is about a step of padding.
bool task_row_is_real(const Task *task, const Dataset *data, size_t position, size_t row);
// Whether an output row of a labelled input is judged: it has a label, and is about a real step.
bool task_row_counts(const Task *task, const Dataset *data, size_t position, size_t row);
// The row that stands for an input's whole answer: the last that is judged, or without one the last real row.
size_t task_answer_row(const Task *task, const Dataset *data, size_t position);
// Whether an input has a label, and that row counts.
bool task_judges(const Task *task, const Dataset *data, size_t position);
// The truth for an output row of a labelled input. Values are in the data's units.
size_t task_true_class(const Task *task, const Dataset *data, size_t position, size_t row);
float task_true_value(const Task *task, const Dataset *data, size_t position, size_t row, size_t column);

// How a set of outputs did against the labels. Start from {0}.
typedef struct {
    size_t judged, right; // rows for classes; values for regression
    double squared_error;
    double surprise; // summed, for language
} Score;

// `output` is one input's whole output, [rows][width]. An input without a label adds nothing.
void score_add(Score *score, const Task *task, const Dataset *data, size_t position, const float *output);
// Accuracy or RMSE, NaN if nothing was judged; and which of the two words it is.
double score_value(const Score *score, const Task *task);
const char *score_name(const Task *task);
// For language: e to the mean surprise.
double score_perplexity(const Score *score);
// Where an output misses its label most, as row × width + column; for classes, column 0.
size_t task_worst_value(const Task *task, const Dataset *data, size_t position, const float *output);
// For ordering inputs: 1 − p(true class), averaged over the rows that count, or the RMSE. NaN without a label.
double task_error(const Task *task, const Dataset *data, size_t position, const float *output);
