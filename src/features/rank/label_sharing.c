// Typed labels go into DATA itself, where every view and command looks for them.
#include "features/rank/labelling.h"
#include "rnnscope/base/memory.h"

#include <math.h>

void put_label(Dataset *data, const Task *task, size_t position, const float *label) {
    size_t rows = task_labels_every_row(task, data) ? task->rows : 1, columns = data->label_width / rows;
    // One label cannot stand for all the rows of an input that has none.
    if (rows > 1 && (isnan(*label) || !dataset_has_label(data, position)))
        return;
    float *slot =
        data->labels + position * data->label_width + (rows > 1 ? task_answer_row(task, data, position) * columns : 0);
    for (size_t k = 0; k < columns; k++)
        slot[k] = isnan(*label)                                ? NAN
                  : task->kind == TASK_CLASSIFY && columns > 1 ? (float)(k == (size_t)*label)
                                                               : label[k];
}

static bool has_this_label(const Dataset *data, const Task *task, size_t position, const float *label) {
    if (isnan(*label) || !dataset_has_label(data, position))
        return isnan(*label) && !dataset_has_label(data, position);
    if (task->kind == TASK_CLASSIFY)
        return task_true_class(task, data, position, task_answer_row(task, data, position)) == (size_t)*label;
    for (size_t k = 0; k < task->width; k++)
        if (task_true_value(task, data, position, task_answer_row(task, data, position), k) != label[k])
            return false;
    return true;
}

static bool put_labels(const Session *session, const LabelTable *table) {
    Dataset *data = session->data;
    bool changed = false;
    for (size_t position = 0; position < table->total; position++) {
        if (has_this_label(data, &session->task, position, label_table_row(table, position)))
            continue;
        if (!data->labels) {
            data->label_width = table->width;
            data->labels = NEW(float, data->count * table->width);
            for (size_t k = 0; k < data->count * table->width; k++)
                data->labels[k] = NAN;
        }
        put_label(data, &session->task, position, label_table_row(table, position));
        changed = true;
    }
    if (changed && !dataset_labelled(data)) {
        free(data->labels);
        data->labels = NULL;
        data->label_width = 0;
    }
    return changed;
}

bool labelling_share(Labelling *labelling, const Session *session) {
    bool changed = labelling->is_unshared && put_labels(session, &labelling->known);
    labelling->is_unshared = false;
    return changed;
}

void labelling_withdraw(const Labelling *labelling, const Session *session) {
    if (labelling->own.values)
        put_labels(session, &labelling->own);
}
