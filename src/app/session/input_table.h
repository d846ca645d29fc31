// A few figures for each input of a data set, which fill in from the first input on.
#pragma once

#include "app/session/session.h"
#include "rnnscope/base/work.h"

#include <pthread.h>

// A class is its number. Where each step has a class of its own, the label, the prediction and the confidence are those
// of the step that missed most; of several values, they are the first of the answer.
typedef enum {
    COLUMN_INPUT,
    COLUMN_LABEL,
    COLUMN_PREDICTION, // NO_CLASS where a classifier's output is not finite
    COLUMN_CONFIDENCE,
    COLUMN_LOSS,  // cross-entropy, or squared error: the mean over what is judged
    COLUMN_ERROR, // as task_error
    COLUMN_WRONG, // how many of its classes are
    COLUMN_STEP,  // the output row that missed most
    COLUMN_LENGTH,
    COLUMN_DECIDED, // the step from which the read-out is the final answer
    COLUMNS
} InputColumn;

enum { NO_CLASS = -1 };

typedef struct {
    float values[COLUMNS];
    float judged; // classes or values
} InputRow;

typedef struct {
    int references;
    const Engine *engine; // these three must outlast it
    const Task *task;
    const Dataset *data;
    bool labelled, reads_out;
    InputRow *rows;
    _Atomic size_t ready; // rows before this one are filled in, and no longer change
    pthread_mutex_t filling;
} InputTable;

// Without `reads_out`, COLUMN_DECIDED is not measured.
InputTable *input_table_new(const Engine *engine, const Task *task, const Dataset *data, bool reads_out);
// References are counted on one thread.
InputTable *input_table_retain(InputTable *table);
void input_table_release(InputTable *table);
// Goes on from where it was. Any threads may, at once. It fails if it is cancelled.
bool input_table_fill(InputTable *table, Workers workers, Error *error);
static inline bool input_table_is_full(const InputTable *table) {
    return table->ready == table->data->count;
}
// NaN where there is none, or none yet.
double input_value(const InputTable *table, InputColumn column, size_t position);
// Does nothing for a row that is not ready.
void input_add_score(Score *score, const InputTable *table, size_t position);

const char *column_name(InputColumn column);
// COLUMNS if there is none. "answer" and "index" are other names.
InputColumn column_named(const char *name);
// Those that this model and data have.
Strings column_names(const InputTable *table);
// The error says why they lack it.
bool column_check(const InputTable *table, InputColumn column, Error *error);
bool column_needs_model(const InputTable *table, InputColumn column);
static inline bool column_is_class(const InputTable *table, InputColumn column) {
    return table->task->kind == TASK_CLASSIFY && (column == COLUMN_LABEL || column == COLUMN_PREDICTION);
}
// A class's name, safe to show, or a number; "" for NaN.
Phrase column_text(const InputTable *table, InputColumn column, double value);
