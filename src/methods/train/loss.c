#include "methods/train/loss.h"
#include "rnnscope/base/memory.h"

#include <math.h>

bool train_has_labels(const Dataset *data, Error *error) {
    size_t labelled = dataset_labelled(data);
    if (labelled && labelled < data->count)
        return FAIL(error,
                    "%s: only %s of its %s have a label, and training needs all; label the rest, or give a --range "
                    "that is labelled",
                    data->path, with_commas(labelled).text, counted(data->count, "input").text);
    return (data->labels && data->count) ||
           FAIL(error, "%s: training needs labels; give --labels FILE, or an .npz with x and y", data->path);
}

// One labelled output row. Each loss returns its value and adds `weight` × its derivatives to `gradient`.
typedef struct {
    const Task *task;
    const Dataset *data;
    size_t position, row;
    const float *values;
    float *gradient;
    double weight;
} LabelledRow;

static double squared_error(const LabelledRow *at) {
    const Task *task = at->task;
    double loss = 0, width = (double)task->width;
    for (size_t k = 0; k < task->width; k++) {
        double truth = (task_true_value(task, at->data, at->position, at->row, k) - task->offset[k]) / task->scale[k];
        double miss = at->values[k] - truth;
        loss += miss * miss / width;
        at->gradient[k] += (float)(at->weight * 2 * miss / width);
    }
    return loss;
}

// Each logit answers yes or no: one for class 1, or several for a class each.
static double sigmoid_cross_entropy(const LabelledRow *at) {
    size_t truth = task_true_class(at->task, at->data, at->position, at->row), width = at->task->width;
    double loss = 0;
    for (size_t k = 0; k < width; k++) {
        double sign = truth == (width == 1 ? 1 : k) ? -1 : 1, against = sign * at->values[k];
        loss += activation_value((Activation){ACTIVATION_SOFTPLUS}, against);
        at->gradient[k] +=
            (float)(at->weight * sign * activation_value((Activation){ACTIVATION_SIGMOID}, against) / (double)width);
    }
    return loss / (double)width;
}

static double softmax_cross_entropy(const LabelledRow *at) {
    size_t truth = task_true_class(at->task, at->data, at->position, at->row), width = at->task->width;
    double largest = -INFINITY, sum = 0;
    for (size_t k = 0; k < width; k++)
        largest = fmax(largest, at->values[k]);
    for (size_t k = 0; k < width; k++)
        sum += exp(at->values[k] - largest);
    for (size_t k = 0; k < width; k++)
        at->gradient[k] += (float)(at->weight * (exp(at->values[k] - largest) / sum - (k == truth)));
    return log(sum) + largest - at->values[truth];
}

double loss_and_gradient(const Task *task, const Dataset *data, size_t position, const Run *run, size_t input,
                         double weight, Backward *backward) {
    bool regresses = task->kind == TASK_REGRESS,
         yes_or_no = task->width == 1 || activation_is_sigmoid(task->activation);
    double (*loss_of)(const LabelledRow *) = regresses   ? squared_error
                                             : yes_or_no ? sigmoid_cross_entropy
                                                         : softmax_cross_entropy;
    size_t place = regresses ? run->model->layer_count : logits_index(run->model);
    const Activations *activations = &run->activations[place], *output = run_output_activations(run);
    size_t rows = output->shape.steps, labelled = 0;
    bool *counts = NEW(bool, rows), each = task_labels_every_row(task, data);
    for (size_t row = 0; row < rows; row++)
        labelled += counts[row] =
            task_row_counts(task, data, position, row) && !(each && rows > 1 && activations_masked(output, row, input));
    double loss = 0;
    for (size_t row = 0; row < rows; row++) {
        if (!counts[row])
            continue;
        size_t step = activations->shape.steps - rows + row;
        LabelledRow at = {task,
                          data,
                          position,
                          row,
                          activations_row(activations, step, input),
                          backward_gradient(backward, place, step, input),
                          weight / (double)labelled};
        loss += loss_of(&at) / (double)labelled;
    }
    free(counts);
    return loss;
}
