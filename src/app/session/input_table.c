#include "app/session/input_table.h"

#include "app/report.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/engine/batch.h"

// A piece is some hundredths of a second of work, and at least a block for each thread.
static const double PIECE_WORK = 4e8;
enum { LEAST_PIECE = 48, LARGEST_PIECE = 16384, MOST_READ_OUT = 200000 };

static const char *const names[COLUMNS] = {"input", "label", "prediction", "confidence", "loss",
                                           "error", "wrong", "step",       "length",     "decided"};

InputTable *input_table_new(const Engine *engine, const Task *task, const Dataset *data, bool reads_out) {
    InputTable *table = NEW(InputTable, 1);
    *table = (InputTable){1, engine, task, data, data->labels != NULL, .rows = NEW(InputRow, data->count)};
    table->reads_out = reads_out && column_check(table, COLUMN_DECIDED, &(Error){0});
    pthread_mutex_init(&table->filling, NULL);
    return table;
}

InputTable *input_table_retain(InputTable *table) {
    table->references++;
    return table;
}

void input_table_release(InputTable *table) {
    if (!table || --table->references > 0)
        return;
    pthread_mutex_destroy(&table->filling);
    free(table->rows);
    free(table);
}

static bool counts(const InputTable *table, size_t position, size_t row) {
    return dataset_has_label(table->data, position) && task_row_counts(table->task, table->data, position, row);
}

static double true_value(const InputTable *table, size_t position, size_t row) {
    return !counts(table, position, row)       ? NAN
           : table->task->kind == TASK_REGRESS ? task_true_value(table->task, table->data, position, row, 0)
                                               : (double)task_true_class(table->task, table->data, position, row);
}

// Returns the row that missed most. A wrong answer misses more than any right one.
static size_t judge_classes(const InputTable *table, size_t position, const Activations *output, size_t input,
                            InputRow *out) {
    const Task *task = table->task;
    size_t worst = task_answer_row(task, table->data, position), wrong = 0;
    double loss = 0, error = 0, most = -1;
    for (size_t r = 0; r < task->rows; r++) {
        if (!counts(table, position, r))
            continue;
        const float *row = activations_row(output, r, input);
        size_t truth = task_true_class(task, table->data, position, r);
        bool finite = all_finite(row, task->width), missed = !finite || task_class(task, row) != truth;
        double surprise = finite ? fmax(task_surprise(task, row, truth), 0) : INFINITY;
        if ((missed && !wrong) || (missed == (wrong > 0) && surprise > most)) {
            worst = r;
            most = surprise;
        }
        wrong += missed;
        loss += surprise;
        error += -expm1(-surprise);
        out->judged++;
    }
    const float *row = activations_row(output, worst, input);
    bool finite = all_finite(row, task->width);
    out->values[COLUMN_PREDICTION] = finite ? (float)task_class(task, row) : NO_CLASS;
    out->values[COLUMN_CONFIDENCE] = finite ? (float)exp(-task_surprise(task, row, task_class(task, row))) : NAN;
    out->values[COLUMN_LABEL] = (float)true_value(table, position, worst);
    if (out->judged > 0) {
        out->values[COLUMN_LOSS] = (float)(loss / out->judged);
        out->values[COLUMN_ERROR] = (float)(error / out->judged);
        out->values[COLUMN_WRONG] = (float)wrong;
    }
    return worst;
}

static size_t judge_values(const InputTable *table, size_t position, const float *output, InputRow *out) {
    const Task *task = table->task;
    size_t row = task_answer_row(task, table->data, position);
    Score score = {0};
    score_add(&score, task, table->data, position, output);
    out->values[COLUMN_PREDICTION] = task_value(task, output + row * task->width, 0);
    out->values[COLUMN_LABEL] = (float)true_value(table, position, row);
    out->judged = (float)score.judged;
    if (!score.judged)
        return row;
    double loss = isnan(score.squared_error) ? INFINITY : score.squared_error / (double)score.judged;
    out->values[COLUMN_LOSS] = (float)loss;
    out->values[COLUMN_ERROR] = (float)sqrt(loss);
    return task_worst_value(task, table->data, position, output) / task->width;
}

static float step_of_decision(const InputTable *table, const Run *run, size_t input, size_t position, float *readout) {
    const Task *task = table->task;
    size_t step = run_readout_steps(run) - 1;
    Range real = run_rnn_real(run, model_default_rnn(run->model), dataset_real_steps(table->data, position));
    run_readout(run, input, readout);
    if (!all_finite(readout + step * task->width, task->width))
        return NAN;
    size_t answer = task_class(task, readout + step * task->width);
    while (step > real.begin && task_class(task, readout + (step - 1) * task->width) == answer)
        step--;
    return (float)step;
}

static double length_of(const Dataset *data, size_t position) {
    Range real = dataset_real_steps(data, position);
    return (double)(real.end - real.begin);
}

static void fill_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    InputTable *table = context;
    bool classes = table->task->kind == TASK_CLASSIFY;
    float *scratch = NEW(float, !classes           ? run_output_size(run)
                                : table->reads_out ? run_readout_steps(run) * table->task->width
                                                   : 0);
    for (size_t input = 0, position = table->ready + first; input < run->count; input++, position++) {
        InputRow *row = &table->rows[position];
        row->judged = 0;
        for (InputColumn column = 0; column < COLUMNS; column++)
            row->values[column] = NAN;
        if (!classes)
            run_output(run, input, scratch);
        row->values[COLUMN_STEP] =
            (float)(classes ? judge_classes(table, position, run_output_activations(run), input, row)
                            : judge_values(table, position, scratch, row));
        row->values[COLUMN_LENGTH] = (float)length_of(table->data, position);
        if (table->reads_out)
            row->values[COLUMN_DECIDED] = step_of_decision(table, run, input, position, scratch);
    }
    free(scratch);
}

static bool fill_piece(InputTable *table, Workers workers, Error *error) {
    const Model *model = engine_model(table->engine);
    size_t wanted = (size_t)fmin(PIECE_WORK / fmax(model_work(model, table->data->steps), 1), LARGEST_PIECE), done = 0;
    BatchPass pass = {table->engine,
                      inputs_from(table->data, table->ready),
                      table->reads_out ? keep_for_readout(model, KEEP_NONE) : KEEP_OUTPUTS,
                      fill_block,
                      table,
                      .stops_at_once = true};
    pass.inputs.count = MIN(pass.inputs.count, MAX(wanted, LEAST_PIECE) * MAX(workers.threads, 1));
    bool ok = !pass.inputs.count || batch_pass_run(&pass, workers, &done, error);
    table->ready += done;
    return ok;
}

bool input_table_fill(InputTable *table, Workers workers, Error *error) {
    progress_begin(workers.progress, "predicting", table->data->count);
    bool ok = true;
    for (size_t counted = 0; ok && !input_table_is_full(table) && !progress_cancelled(workers.progress);) {
        pthread_mutex_lock(&table->filling);
        ok = fill_piece(table, workers, error);
        size_t ready = table->ready;
        pthread_mutex_unlock(&table->filling);
        progress_advance(workers.progress, ready - counted);
        counted = ready;
    }
    return ok && (input_table_is_full(table) ||
                  FAIL(error, "cancelled after %zu of %zu inputs", (size_t)table->ready, table->data->count));
}

double input_value(const InputTable *table, InputColumn column, size_t position) {
    if (column == COLUMN_INPUT)
        return (double)dataset_index(table->data, position);
    if (position < table->ready)
        return table->rows[position].values[column];
    if (column_needs_model(table, column))
        return NAN;
    return column == COLUMN_LENGTH ? length_of(table->data, position)
                                   : true_value(table, position, task_answer_row(table->task, table->data, position));
}

void input_add_score(Score *score, const InputTable *table, size_t position) {
    const InputRow *row = &table->rows[position];
    if (position >= table->ready || row->judged == 0)
        return;
    score->judged += (size_t)row->judged;
    if (table->task->kind == TASK_REGRESS) {
        score->squared_error += (double)row->values[COLUMN_LOSS] * row->judged;
        return;
    }
    score->right += (size_t)(row->judged - row->values[COLUMN_WRONG]);
    score->surprise += (double)row->values[COLUMN_LOSS] * row->judged;
}

const char *column_name(InputColumn column) {
    return names[column];
}

InputColumn column_named(const char *name) {
    InputColumn column = 0;
    while (column < COLUMNS && !string_among(name, &names[column], 1))
        column++;
    return string_equal(name, "answer") ? COLUMN_PREDICTION : string_equal(name, "index") ? COLUMN_INPUT : column;
}

Strings column_names(const InputTable *table) {
    Strings list = {0};
    for (InputColumn column = 0; column < COLUMNS; column++)
        if (column_check(table, column, &(Error){0}))
            strings_add(&list, "%s", names[column]);
    return list;
}

bool column_check(const InputTable *table, InputColumn column, Error *error) {
    const Task *task = table->task;
    const char *name = names[column];
    if (!table->labelled && (column == COLUMN_LABEL || (column >= COLUMN_LOSS && column <= COLUMN_STEP)))
        return FAIL_USAGE(error, "'%s' needs the true answers; open the data with --labels", name);
    if (task->kind != TASK_CLASSIFY &&
        (column == COLUMN_CONFIDENCE || column == COLUMN_WRONG || column == COLUMN_DECIDED))
        return FAIL_USAGE(error, "'%s' needs classes, and this model predicts values; try error", name);
    if (column == COLUMN_STEP && task->rows == 1)
        return FAIL_USAGE(error, "'step' needs an answer at each step; 'decided' is when the one answer is settled");
    if (column == COLUMN_DECIDED && task->rows > 1)
        return FAIL_USAGE(error, "'decided' needs a single answer; 'step' is the one that missed most");
    return column != COLUMN_DECIDED || task->width * table->data->steps <= MOST_READ_OUT ||
           FAIL_USAGE(error, "'decided' is not measured for so many classes and steps");
}

bool column_needs_model(const InputTable *table, InputColumn column) {
    const Task *task = table->task;
    return column == COLUMN_LABEL ? task->kind == TASK_CLASSIFY && task->rows > 1
                                  : column != COLUMN_INPUT && column != COLUMN_LENGTH;
}

Phrase column_text(const InputTable *table, InputColumn column, double value) {
    if (isnan(value))
        return (Phrase){""};
    if (column_is_class(table, column))
        return value == NO_CLASS ? phrase("nan") : shown(table->task->class_names.items[(size_t)value]);
    bool whole = column == COLUMN_INPUT || column >= COLUMN_WRONG;
    return whole ? phrase("%.0f", value) : phrase("%.5g", value);
}
