// The inputs that a diagnosis works on, and their labels.
#include "methods/diagnose/check.h"
#include "rnnscope/base/order.h"

enum { MOST_INPUTS = 2000, FEWEST_INPUTS = 60, MOST_KEPT_VALUES = 1 << 23, WORK_OF_A_VALUE = 30, STREAM_PASSES = 4 };
// In multiply-adds: about half a second.
static const double WORK_OF_A_PASS = 2e10;

size_t affordable_inputs(const Subject *subject) {
    const Task *task = subject->task;
    const Dataset *data = subject->data;
    double values = (double)(task->rows * task->width + data->steps * data->features),
           by_work = WORK_OF_A_PASS / (model_work(subject->model, data->steps) + WORK_OF_A_VALUE * values);
    size_t by_memory = MOST_KEPT_VALUES / (kept_rows(task) * task->width);
    return CLAMP((size_t)fmin(by_work, (double)by_memory), FEWEST_INPUTS, MOST_INPUTS);
}

static void read_truth(const Task *task, Subset *subset, size_t index) {
    const Dataset *data = subset->data;
    size_t position = subset->positions[index];
    for (size_t r = 0; r < subset->rows; r++) {
        size_t row = subset->rows > 1 ? r : task_answer_row(task, data, position);
        bool counts = dataset_has_label(data, position) && task_row_counts(task, data, position, row);
        float *truth = subset->truth + (index * subset->rows + r) * subset->width;
        for (size_t column = 0; column < subset->width; column++)
            truth[column] = !counts                       ? NAN
                            : task->kind == TASK_CLASSIFY ? (float)task_true_class(task, data, position, row)
                                                          : task_true_value(task, data, position, row, column);
    }
}

// Each input weighs the same, however many of its rows are judged.
static double *row_weights(const Subset *subset) {
    double *weights = NEW(double, subset->count * subset->rows);
    for (size_t index = 0; index < subset->count; index++) {
        size_t judged = 0;
        for (size_t row = 0; row < subset->rows; row++)
            judged += isnan(*truth_of(subset, index, row)) ? 0 : 1;
        for (size_t row = 0; row < subset->rows; row++)
            if (!isnan(*truth_of(subset, index, row)))
                weights[index * subset->rows + row] = 1 / (double)(judged * subset->count);
    }
    return weights;
}

static double loss_of_commonest(const Task *task, const Subset *subset, const double *weights) {
    double *shares = NEW(double, task->classes), loss = 0;
    size_t commonest = 0;
    for (size_t k = 0; k < subset->count * subset->rows; k++)
        if (weights[k] > 0)
            shares[(size_t)subset->truth[k]] += weights[k];
    for (size_t c = 0; c < task->classes; c++)
        commonest = shares[c] > shares[commonest] ? c : commonest;
    for (size_t c = 0; c < task->classes; c++)
        loss += c == commonest ? 0 : shares[c];
    free(shares);
    return loss;
}

static double loss_of_mean(Subset *subset, const double *weights) {
    double loss = 0;
    subset->deviations = NEW(double, subset->width);
    for (size_t column = 0; column < subset->width; column++) {
        double mean = 0, squares = 0, seen = 0;
        for (size_t k = 0; k < subset->count * subset->rows; k++) {
            if (weights[k] == 0)
                continue;
            double value = subset->truth[k * subset->width + column], gap = value - mean;
            seen += weights[k];
            mean += gap * (weights[k] / seen);
            squares += weights[k] * gap * (value - mean);
        }
        subset->deviations[column] = sqrt(squares);
        loss += squares / (double)subset->width;
    }
    return loss;
}

Subset subset_at(const Task *task, const Dataset *data, size_t *positions, size_t count, bool labelled) {
    Subset subset = {data, count, .constant_loss = NAN};
    subset.positions = positions;
    if (!labelled || !count)
        return subset;
    subset.rows = task_labels_every_row(task, data) ? task->rows : 1;
    subset.width = task->kind == TASK_CLASSIFY ? 1 : task->width;
    subset.truth = NEW(float, subset.rows *subset.width *count);
    for (size_t index = 0; index < count; index++)
        read_truth(task, &subset, index);
    double *weights = row_weights(&subset);
    subset.constant_loss =
        task->kind == TASK_CLASSIFY ? loss_of_commonest(task, &subset, weights) : loss_of_mean(&subset, weights);
    free(weights);
    return subset;
}

Subset subset_draw(const Subject *subject, const Dataset *data, size_t most) {
    const Task *task = subject->task;
    bool labelled =
        dataset_labelled(data) >= MIN(data->count, FEWEST_LABELS) && task_check_labels(task, data, &(Error){0});
    // A carried state takes a run through all the inputs before, so only the start of a long stream is drawn from.
    size_t pool = dataset_is_stream(data) ? MIN(data->count, STREAM_PASSES * most) : data->count;
    size_t *order = NEW(size_t, pool), count = 0;
    Random random = random_stream(subject->options->seed, 0);
    random_permutation(&random, order, pool);
    for (size_t k = 0; labelled && k < pool && count < most; k++)
        if (task_judges(task, data, order[k]))
            order[count++] = order[k];
    labelled = count > 0;
    count = labelled ? count : MIN(most, pool);
    sort_sizes(order, count);
    return subset_at(task, data, order, count, labelled);
}

void subset_free(Subset *subset) {
    free(subset->positions);
    free(subset->truth);
    free(subset->deviations);
    *subset = (Subset){0};
}

const char *labels_lacking(const Subject *subject) {
    const Subset *subset = &subject->subset;
    if (!subject->data->labels)
        return "labels";
    if (!subset->truth || subset->count < FEWEST_LABELS)
        return "30 labelled inputs";
    if (!(subset->constant_loss > 0))
        return "labels that differ";
    return subject->answers.not_finite == NOT_FOUND ? NULL : "finite outputs";
}
