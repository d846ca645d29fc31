// What an order finds, once the labels are known.
#include "methods/select/greedy.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/methods/rank.h"

#include <math.h>

static size_t regression_kind(const Pool *pool, const Dataset *data, size_t position, size_t at, const float *row) {
    const Task *task = pool->task;
    size_t kind = NOT_FOUND;
    double largest = -1;
    for (size_t column = 0; column < task->width; column++) {
        double value = task_value(task, row, column);
        double truth = task_true_value(task, data, position, at, column);
        double miss = isfinite(value) ? fabs(value - truth) : INFINITY;
        if (miss >= pool->delta && miss > largest) {
            largest = miss;
            kind = 2 * column + (value > truth);
        }
    }
    return kind;
}

static size_t row_kind(const Pool *pool, const Dataset *data, size_t position, size_t at, const float *output) {
    const Task *task = pool->task;
    const float *row = output + at * task->width;
    if (task->kind != TASK_CLASSIFY)
        return regression_kind(pool, data, position, at, row);
    size_t truth = task_true_class(task, data, position, at), said = task_class(task, row);
    return truth == said && all_finite(row, task->width) ? NOT_FOUND : truth * task->classes + said;
}

bool faults_take_every_row(const Task *task, const Dataset *data) {
    return task->rows > 1 && !task->is_language && task_labels_every_row(task, data);
}

Faults faults_find(const Pool *pool, const Dataset *data, const ModelOutputs *model_outputs) {
    const Task *task = pool->task;
    Faults faults = {model_outputs->count, 0, NEW(size_t, model_outputs->count), NEW(bool, model_outputs->count)};
    for (size_t position = 0; position < faults.count; position++) {
        size_t at = task_answer_row(task, data, position);
        const float *output = prediction_of(&model_outputs->outputs, position);
        faults.unlabelled[position] = !dataset_has_label(data, position) || !task_row_counts(task, data, position, at);
        faults.kinds[position] = NOT_FOUND;
        for (size_t row = faults_take_every_row(task, data) ? 0 : at;
             !faults.unlabelled[position] && row <= at && !is_fault(&faults, position); row++)
            if (task_row_counts(task, data, position, row))
                faults.kinds[position] = row_kind(pool, data, position, row, output);
        faults.total += is_fault(&faults, position);
    }
    return faults;
}

void faults_free(Faults *faults) {
    free(faults->kinds);
    free(faults->unlabelled);
    *faults = (Faults){0};
}

Detection detection_of(const Faults *faults, const size_t *order, size_t budget) {
    Detection detection = {0, 0, NAN, NAN};
    uint64_t *kinds = NEW(uint64_t, faults->total);
    double ranks = 0, count = 0;
    size_t spent = 0;
    for (size_t k = 0; k < faults->count; k++) {
        if (faults->unlabelled && faults->unlabelled[order[k]])
            continue;
        count++;
        spent += k < budget;
        if (!is_fault(faults, order[k]))
            continue;
        ranks += count;
        if (k < budget)
            kinds[detection.faults++] = faults->kinds[order[k]];
    }
    detection.kinds = sort_distinct(kinds, detection.faults);
    free(kinds);
    if (faults->total) {
        detection.trc = (double)detection.faults / (double)MAX(MIN(spent, faults->total), 1);
        detection.apfd = 1 - ranks / ((double)faults->total * count) + 1 / (2 * count);
    }
    return detection;
}

void fault_curve(const Faults *faults, const size_t *order, size_t *curve) {
    for (size_t k = 0; k < faults->count; k++)
        curve[k] = (k ? curve[k - 1] : 0) + is_fault(faults, order[k]);
}
