// Reading outputs as classes or values, and comparing them with labels.
#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/task.h"

#include <math.h>

// Several sigmoids need not add up to one, so each gets its share.
static void share_out(const float *row, float *p, size_t width) {
    double sum = 0;
    for (size_t k = 0; k < width; k++)
        sum += row[k];
    for (size_t k = 0; k < width; k++)
        p[k] = (float)(sum == 0 ? 1 / (double)width : row[k] / sum);
}

static float probability_of_one(const Task *task, float output) {
    return activation_is_sigmoid(task->activation) ? output
                                                   : (float)activation_value((Activation){ACTIVATION_SIGMOID}, output);
}

void task_probabilities(const Task *task, const float *row, float *p) {
    if (task->width == 1) {
        p[1] = probability_of_one(task, row[0]);
        p[0] = 1 - p[1];
    } else if (activation_is_sigmoid(task->activation)) {
        share_out(row, p, task->width);
    } else {
        Activation rest = {task->activation == ACTIVATION_SOFTMAX ? ACTIVATION_LINEAR : ACTIVATION_SOFTMAX};
        activation_apply(rest, row, p, task->width);
    }
}

size_t task_class(const Task *task, const float *row) {
    if (task->width == 1)
        return row[0] > (activation_is_sigmoid(task->activation) ? 0.5F : 0);
    return index_of_largest(row, task->width);
}

float task_value(const Task *task, const float *row, size_t column) {
    return row[column] * task->scale[column] + task->offset[column];
}

static size_t first_judged_row(const Task *task, const Dataset *data) {
    return task_labels_every_row(task, data) ? 0 : task->rows - 1;
}

void score_add(Score *score, const Task *task, const Dataset *data, size_t position, const float *output) {
    if (!dataset_has_label(data, position))
        return;
    for (size_t r = first_judged_row(task, data); r < task->rows; r++) {
        const float *row = output + r * task->width;
        if (task->kind == TASK_CLASSIFY) {
            score->judged++;
            score->right += task_class(task, row) == task_true_class(task, data, position, r);
            continue;
        }
        for (size_t column = 0; column < task->width; column++) {
            double miss = (double)task_value(task, row, column) - task_true_value(task, data, position, r, column);
            score->judged++;
            score->squared_error += miss * miss;
        }
    }
}

double score_value(const Score *score, const Task *task) {
    double judged = (double)MAX(score->judged, 1);
    return task->kind == TASK_CLASSIFY ? (double)score->right / judged : sqrt(score->squared_error / judged);
}

const char *score_name(const Task *task) {
    return task->kind == TASK_CLASSIFY ? "accuracy" : "rmse";
}

double task_error(const Task *task, const Dataset *data, size_t position, const float *output) {
    if (!dataset_has_label(data, position))
        return NAN;
    if (task->kind == TASK_REGRESS) {
        Score score = {0};
        score_add(&score, task, data, position, output);
        return score_value(&score, task);
    }
    float *p = NEW(float, task->classes);
    size_t first = first_judged_row(task, data);
    double sum = 0;
    for (size_t r = first; r < task->rows; r++) {
        task_probabilities(task, output + r * task->width, p);
        sum += 1 - (double)p[task_true_class(task, data, position, r)];
    }
    free(p);
    return sum / (double)(task->rows - first);
}
