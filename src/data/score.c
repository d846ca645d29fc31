// Reading outputs as classes or values, and comparing them with labels.
#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/task.h"

#include <float.h>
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

// In lanes, which the compiler turns into vectors.
static float largest_of(const float *row, size_t width) {
    enum { LANES = 8 };
    float lanes[LANES], largest = row[0];
    size_t first = 0;
    for (size_t k = 0; k < LANES; k++)
        lanes[k] = largest;
    for (; first + LANES <= width; first += LANES)
        for (size_t k = 0; k < LANES; k++)
            lanes[k] = MAX(row[first + k], lanes[k]);
    for (size_t k = 0; k < LANES; k++)
        largest = MAX(lanes[k], largest);
    for (size_t k = first; k < width; k++)
        largest = MAX(row[k], largest);
    return largest;
}

bool task_gives_logits(const Task *task) {
    return task->width > 1 && task->activation != ACTIVATION_SOFTMAX && !activation_is_sigmoid(task->activation);
}

double task_surprise(const Task *task, const float *row, size_t class) {
    if (task_gives_logits(task)) {
        float largest = largest_of(row, task->width);
        double sum = 0;
        for (size_t k = 0; k < task->width; k++)
            sum += expf(row[k] - largest);
        return log(sum) + largest - row[class];
    }
    bool as_given = task->width > 1 && task->activation == ACTIVATION_SOFTMAX;
    float *p = as_given ? NULL : NEW(float, task->classes);
    if (p)
        task_probabilities(task, row, p);
    double probability = p ? p[class] : row[class];
    free(p);
    return -log(probability < FLT_TRUE_MIN ? FLT_TRUE_MIN : probability);
}

size_t task_rank(const Task *task, const float *row, size_t class) {
    if (task->width == 1)
        return task_class(task, row) == class ? 1 : 2;
    size_t rank = 1;
    for (size_t k = 0; k < task->width; k++)
        rank += k < class ? row[k] >= row[class] : row[k] > row[class];
    return rank;
}

float task_value(const Task *task, const float *row, size_t column) {
    return row[column] * task->scale[column] + task->offset[column];
}

static size_t next_counted_row(const Task *task, const Dataset *data, size_t position, size_t row) {
    if (!task_labels_every_row(task, data))
        return task->rows;
    while (++row < task->rows && !task_row_counts(task, data, position, row))
        continue;
    return row;
}

static size_t first_counted_row(const Task *task, const Dataset *data, size_t position) {
    return task_labels_every_row(task, data) ? next_counted_row(task, data, position, SIZE_MAX)
                                             : task_answer_row(task, data, position);
}

void score_add(Score *score, const Task *task, const Dataset *data, size_t position, const float *output) {
    if (!dataset_has_label(data, position))
        return;
    for (size_t r = first_counted_row(task, data, position); r < task->rows;
         r = next_counted_row(task, data, position, r)) {
        const float *row = output + r * task->width;
        if (task->kind == TASK_CLASSIFY) {
            score->judged++;
            score->right +=
                all_finite(row, task->width) && task_class(task, row) == task_true_class(task, data, position, r);
            score->surprise +=
                task->is_language ? task_surprise(task, row, task_true_class(task, data, position, r)) : 0;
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
    double judged = score->judged ? (double)score->judged : NAN;
    return task->kind == TASK_CLASSIFY ? (double)score->right / judged : sqrt(score->squared_error / judged);
}

const char *score_name(const Task *task) {
    return task->kind == TASK_CLASSIFY ? "accuracy" : "rmse";
}

double score_perplexity(const Score *score) {
    return score->judged ? exp(score->surprise / (double)score->judged) : NAN;
}

// 1 − p(true class), or the size of the miss.
static double miss_at(const Task *task, const Dataset *data, size_t position, const float *output, size_t at) {
    size_t row = at / task->width, column = at % task->width;
    if (task->kind == TASK_REGRESS)
        return fabs((double)task_value(task, output + row * task->width, column) -
                    task_true_value(task, data, position, row, column));
    float *p = NEW(float, task->classes);
    task_probabilities(task, output + at, p);
    double miss = 1 - (double)p[task_true_class(task, data, position, row)];
    free(p);
    return miss;
}

size_t task_worst_value(const Task *task, const Dataset *data, size_t position, const float *output) {
    size_t worst = task_answer_row(task, data, position) * task->width;
    double most = -1;
    for (size_t r = first_counted_row(task, data, position); r < task->rows;
         r = next_counted_row(task, data, position, r)) {
        for (size_t at = r * task->width; at < r * task->width + (task->kind == TASK_REGRESS ? task->width : 1); at++) {
            double miss = miss_at(task, data, position, output, at);
            worst = miss > most ? at : worst;
            most = fmax(most, miss);
        }
    }
    return worst;
}

double task_error(const Task *task, const Dataset *data, size_t position, const float *output) {
    if (!dataset_has_label(data, position))
        return NAN;
    if (task->kind == TASK_REGRESS) {
        Score score = {0};
        score_add(&score, task, data, position, output);
        return score_value(&score, task);
    }
    double sum = 0, count = 0;
    for (size_t r = first_counted_row(task, data, position); r < task->rows;
         r = next_counted_row(task, data, position, r)) {
        sum += miss_at(task, data, position, output, r * task->width);
        count++;
    }
    return count > 0 ? sum / count : NAN;
}
