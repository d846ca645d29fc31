#include "methods/train/standard.h"

#include "rnnscope/base/memory.h"

#include <math.h>

static const double LARGEST_PLAIN = 2, SMALLEST_PLAIN_SPREAD = 0.05;

typedef struct {
    double mean, spread;
} Moments;

// In the data's units, by Welford's method.
static Moments measure_targets(const Task *task, const Dataset *data, size_t column) {
    double count = 0, mean = 0, squares = 0;
    for (size_t position = 0; position < data->count; position++) {
        for (size_t row = 0; row < task->rows; row++) {
            if (!task_row_counts(task, data, position, row))
                continue;
            double value = task_true_value(task, data, position, row, column), change = value - mean;
            mean += change / ++count;
            squares += change * (value - mean);
        }
    }
    return (Moments){mean, sqrt(squares / count)};
}

static bool is_far_from_standard(Moments targets, const Task *task, size_t column) {
    double mean = (targets.mean - task->offset[column]) / task->scale[column];
    double spread = targets.spread / fabsf(task->scale[column]);
    return fabs(mean) > LARGEST_PLAIN || spread > LARGEST_PLAIN || (spread > 0 && spread < SMALLEST_PLAIN_SPREAD);
}

bool standard_begin(Task *standard, const Model *model, const Task *task, const Dataset *data) {
    const Layer *last = &model->layers[model->layer_count - 1];
    if (task->kind != TASK_REGRESS || last->kind != LAYER_DENSE || last->shares ||
        last->directions[0].weights[WEIGHT_BIAS].absent)
        return false;
    *standard = (Task){TASK_REGRESS,
                       task->width,
                       task->rows,
                       .activation = task->activation,
                       .scale = NEW(float, task->width),
                       .offset = NEW(float, task->width)};
    bool needed = false;
    for (size_t column = 0; column < task->width; column++) {
        Moments targets = measure_targets(task, data, column);
        standard->offset[column] = (float)targets.mean;
        standard->scale[column] = targets.spread > 0 ? (float)targets.spread : task->scale[column];
        needed = needed || is_far_from_standard(targets, task, column);
    }
    if (!needed)
        task_free(standard);
    return needed;
}

void standard_end(Task *standard, Model *model, const Task *task) {
    Tensor *weights = model->layers[model->layer_count - 1].directions[0].weights;
    for (size_t column = 0; column < task->width; column++) {
        float growth = standard->scale[column] / task->scale[column], *bias = &weights[WEIGHT_BIAS].values[column];
        for (size_t row = 0; row < weights[WEIGHT_KERNEL].rows; row++)
            weights[WEIGHT_KERNEL].values[row * task->width + column] *= growth;
        *bias = *bias * growth + (standard->offset[column] - task->offset[column]) / task->scale[column];
    }
    task_free(standard);
}
