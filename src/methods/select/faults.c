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

Faults faults_find(const Pool *pool, const Dataset *data, const ModelOutputs *model_outputs) {
    const Task *task = pool->task;
    Faults faults = {model_outputs->count, 0, NEW(size_t, model_outputs->count), NEW(bool, model_outputs->count)};
    for (size_t position = 0; position < faults.count; position++) {
        size_t at = task_answer_row(task, data, position);
        const float *row = prediction_of(&model_outputs->outputs, position) + at * task->width;
        faults.unlabelled[position] = !dataset_has_label(data, position) || !task_row_counts(task, data, position, at);
        if (faults.unlabelled[position]) {
            faults.kinds[position] = NOT_FOUND;
        } else if (task->kind == TASK_CLASSIFY) {
            size_t truth = task_true_class(task, data, position, at), said = task_class(task, row);
            faults.kinds[position] =
                truth == said && all_finite(row, task->width) ? NOT_FOUND : truth * task->classes + said;
        } else {
            faults.kinds[position] = regression_kind(pool, data, position, at, row);
        }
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
