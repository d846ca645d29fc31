#include "rnnscope/base/memory.h"
#include "rnnscope/data/sides.h"
#include "rnnscope/methods/retrain.h"

bool training_set_check(const Task *task, const Dataset *base, const Dataset *pool, Error *error) {
    if (base->steps != pool->steps || base->features != pool->features)
        return FAIL(error, "%s: its inputs are [%zu, %zu], and those of %s are [%zu, %zu]; give both one length",
                    pool->path, pool->steps, pool->features, base->path, base->steps, base->features);
    return task_labels_every_row(task, base) == task_labels_every_row(task, pool) ||
           FAIL(error, "of %s and %s, one has a label for every step and the other only for the last; label both alike",
                base->path, pool->path);
}

static void copy_labels(const Task *task, const Dataset *from, size_t position, size_t rows, float *labels) {
    for (size_t row = task->rows - rows; row < task->rows; row++) {
        if (task->kind == TASK_CLASSIFY)
            *labels++ = rows == 1 ? (float)task_true_class(task, from, position, task_answer_row(task, from, position))
                        : task_row_counts(task, from, position, row) ? (float)task_true_class(task, from, position, row)
                                                                     : IGNORED_LABEL;
        for (size_t column = 0; task->kind == TASK_REGRESS && column < task->width; column++)
            *labels++ = task_true_value(task, from, position, row, column);
    }
}

Dataset *training_set_enlarge(const Task *task, const Dataset *base, const Dataset *pool, const size_t *positions,
                              size_t count, Error *error) {
    size_t total = base->count + count, size = base->steps * base->features;
    size_t rows = task_labels_every_row(task, base) ? task->rows : 1;
    size_t width = rows * (task->kind == TASK_CLASSIFY ? 1 : task->width);
    float *x = allocate_checked(total, size * sizeof(float), error);
    if (!x)
        return NULL;
    size_t state_size = base->sides ? dataset_state_size(base) : 0;
    float *labels = NEW(float, total *width), *states = state_size ? NEW(float, total *state_size) : NULL;
    for (size_t k = 0; k < total; k++) {
        const Dataset *from = k < base->count ? base : pool;
        size_t position = k < base->count ? k : positions[k - base->count];
        dataset_read(from, position, x + k * size);
        copy_labels(task, from, position, rows, labels + k * width);
        if (states)
            dataset_read_sides(from, position, states + k * state_size);
    }
    Dataset *data = dataset_of_floats(base->path, MIN(base->kind, DATA_IDS), x, total, base->steps, base->features);
    data->sides = sides_retain(base->sides);
    dataset_store_states(data, states, state_size);
    data->labels = labels;
    data->label_width = width;
    free(x);
    return data;
}
