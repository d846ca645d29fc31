// Choosing between classes and values, and reading labels accordingly.
#include "rnnscope/data/task.h"

#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/model/graph.h"

#include <math.h>
#include <string.h>

enum { LABELS_SAMPLED = 32 };

bool are_whole(const float *values, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (values[k] != floorf(values[k]) && !isnan(values[k]))
            return false;
    return true;
}

bool are_one_hot(const float *values, size_t count, size_t width) {
    if (width < 2 || count % width)
        return false;
    size_t hot_rows = 0;
    for (size_t start = 0; start < count; start += width) {
        size_t ones = 0, zeros = 0, ignored = 0;
        for (size_t k = start; k < start + width; k++) {
            ones += values[k] == 1;
            zeros += values[k] == 0;
            ignored += values[k] == IGNORED_LABEL;
        }
        if (ignored < width && (ones != 1 || zeros != width - 1))
            return false;
        hot_rows += ones;
    }
    return hot_rows > 0;
}

// How many of an input's labels belong to one output row.
static size_t label_columns(const Task *task, const Dataset *data) {
    size_t width = data->label_width;
    if (task->kind == TASK_REGRESS)
        return task->width;
    // With as many steps as classes, only the values tell one class a step from one one-hot row.
    if (width == task->rows && width == task->classes)
        return are_one_hot(data->labels, MIN(data->count, LABELS_SAMPLED) * width, width) ? width : 1;
    return width == 1 || width == task->rows ? 1 : task->classes;
}

bool task_labels_every_row(const Task *task, const Dataset *data) {
    return data->labels && data->label_width == task->rows * label_columns(task, data);
}

static const float *label_row(const Task *task, const Dataset *data, size_t position, size_t row) {
    size_t offset = task_labels_every_row(task, data) ? row * label_columns(task, data) : 0;
    return data->labels + position * data->label_width + offset;
}

size_t task_true_class(const Task *task, const Dataset *data, size_t position, size_t row) {
    const float *label = label_row(task, data, position, row);
    size_t columns = label_columns(task, data);
    return columns == 1 ? (size_t)MAX(*label, 0) : index_of_largest(label, columns);
}

bool task_row_is_real(const Task *task, const Dataset *data, size_t position, size_t row) {
    if (task->rows_side && data->sides)
        return side_step_is_real(&data->sides->items[task->rows_side - 1], data, position, row);
    return !task->answers_each_step || dataset_step_is_real(data, position, row);
}

bool task_row_counts(const Task *task, const Dataset *data, size_t position, size_t row) {
    if (!task_labels_every_row(task, data))
        return row == task_answer_row(task, data, position);
    return (task->kind == TASK_REGRESS || *label_row(task, data, position, row) != IGNORED_LABEL) &&
           task_row_is_real(task, data, position, row);
}

size_t task_answer_row(const Task *task, const Dataset *data, size_t position) {
    bool labelled = dataset_has_label(data, position) && task_labels_every_row(task, data);
    for (size_t row = task->rows; labelled && task->rows > 1 && row-- > 0;)
        if (task_row_counts(task, data, position, row))
            return row;
    for (size_t row = task->rows; task->rows_side && row-- > 0;)
        if (task_row_is_real(task, data, position, row))
            return row;
    size_t end = task->answers_each_step ? dataset_real_steps(data, position).end : 0;
    return (end && end < task->rows ? end : task->rows) - 1;
}

bool task_judges(const Task *task, const Dataset *data, size_t position) {
    return dataset_has_label(data, position) &&
           task_row_counts(task, data, position, task_answer_row(task, data, position));
}

float task_true_value(const Task *task, const Dataset *data, size_t position, size_t row, size_t column) {
    return label_row(task, data, position, row)[column];
}

static size_t first_outside(const Dataset *data, float lowest, size_t classes) {
    for (size_t k = 0; k < data->count * data->label_width; k++) {
        const float *label = &data->labels[k];
        if ((*label < lowest || *label >= lowest + (float)classes || !are_whole(label, 1)) &&
            !label_is_ignored(data, k))
            return k;
    }
    return NOT_FOUND;
}

static bool are_classes(const Dataset *data, size_t classes) {
    return first_outside(data, 0, classes) == NOT_FOUND;
}

static bool check_classes(const Task *task, const Dataset *data, Error *error) {
    size_t k = first_outside(data, 0, task->classes);
    if (k == NOT_FOUND)
        return true;
    const char *way = "check --labels, or add --task regress";
    if (task->is_language)
        way = "a language model has an output for each token, so check --vocab and --head";
    else if (first_outside(data, 1, task->classes) == NOT_FOUND)
        way = "if the labels count from 1, list them in the order of the outputs, as in --classes 1,2,3";
    else if (task->classes == 2 && first_outside(data, -1, 3) == NOT_FOUND)
        way = "if the labels are -1 and 1, add --classes=-1,1";
    return FAIL(error, "%s: input %zu has the label %g, and the model's classes are 0 to %zu; %s", data->path,
                data->first + k / data->label_width, data->labels[k], task->classes - 1, way);
}

// Sorted names give the right numbers only if every class is among them.
static bool check_names(const Task *task, const Dataset *data, Error *error) {
    const Strings *names = &data->label_names;
    if (task->kind == TASK_REGRESS)
        return FAIL(error, "%s: its labels are names such as '%.40s', not values; check --labels and --task",
                    data->path, names->items[0]);
    if (names->count == task->classes)
        return true;
    char *list = strings_join(names, "', '");
    FAIL(error, "%s: its labels have %s ('%.200s%s), and the model has %zu classes; list those in order with --classes",
         data->path, counted(names->count, "name").text, list, strlen(list) > 200 ? "…" : "'", task->classes);
    free(list);
    return false;
}

bool task_check_labels(const Task *task, const Dataset *data, Error *error) {
    if (!data || !data->labels)
        return true;
    size_t columns = label_columns(task, data);
    if (data->label_width != columns && !task_labels_every_row(task, data))
        return FAIL(error,
                    "%s: its labels are [%zu, %zu], and the model's outputs [%zu, %s%zu]; check --labels and --task",
                    data->path, data->total, data->label_width, data->total,
                    task->rows > 1 ? phrase("%zu, ", task->rows).text : "", task->width);
    if (data->label_names.count)
        return check_names(task, data, error);
    return task->kind == TASK_REGRESS || columns > 1 || check_classes(task, data, error);
}

typedef struct {
    TaskKind kind;
    const char *reason;
} Guess;

// Rows of zeros are padding.
static bool inputs_are_one_hot(const Dataset *data) {
    float *x = NEW(float, data->steps * data->features);
    bool are = true;
    for (size_t position = 0; are && position < MIN(data->count, LABELS_SAMPLED); position++) {
        dataset_read(data, position, x);
        for (const float *row = x; are && row < x + data->steps * data->features; row += data->features) {
            size_t zeros = 0;
            while (zeros < data->features && row[zeros] == 0)
                zeros++;
            are = zeros == data->features || are_one_hot(row, data->features, data->features);
        }
    }
    free(x);
    return are;
}

// A label for each output, where they cannot be a class for each step.
static bool labels_are_rows(const Task *task, const Dataset *data) {
    size_t width = data->label_width;
    if (task->width == 1 || (width == task->rows && are_classes(data, task->width)))
        return false;
    return width == task->width || width == task->rows * task->width;
}

static Guess guess_logits(const Task *task, const Dataset *data) {
    bool as_wide = data && task->width == data->features && !inputs_are_one_hot(data);
    if (as_wide && task->rows == data->steps)
        return (Guess){TASK_REGRESS, "the outputs are shaped as the input"};
    if (as_wide && data->series)
        return (Guess){TASK_REGRESS, "the outputs are shaped as a row of the series"};
    return (Guess){TASK_CLASSIFY, "a PyTorch model's outputs are usually logits"};
}

static Guess guess_kind(const Task *task, const Model *model, const Dataset *data) {
    size_t label_width = data && data->labels ? data->label_width : 0;
    if (label_width && data->label_names.count)
        return (Guess){TASK_CLASSIFY, "the labels are names"};
    if (label_width && !are_whole(data->labels, data->count * label_width))
        return (Guess){TASK_REGRESS, "the labels have fractions"};
    if (label_width && label_width % task->width == 0 &&
        are_one_hot(data->labels, data->count * label_width, task->width))
        return (Guess){TASK_CLASSIFY, "the labels are one-hot rows"};
    bool softmax = activation_is_softmax(task->activation);
    // One-hot rows for each step are all zeros over the padding.
    if (label_width && labels_are_rows(task, data) && !(softmax && task->rows > 1))
        return (Guess){TASK_REGRESS, "the labels are rows of numbers that are not one-hot"};
    if (task->width > 1 && softmax)
        return (Guess){TASK_CLASSIFY, "the model ends in a softmax"};
    if (label_width && data->series && data->series->is_forecast && data->series->targets[0].feature != NOT_FOUND)
        return (Guess){TASK_REGRESS, "the labels are later rows of an input"};
    if (label_width && data->series && data->series->is_forecast && !are_classes(data, MAX(task->width, 2)))
        return (Guess){TASK_REGRESS, "the labels are later rows of the series"};
    if (task->width == 1 && activation_is_sigmoid(task->activation))
        return (Guess){TASK_CLASSIFY, "the model ends in one sigmoid"};
    if (task->width > 1 && (label_width == 1 || label_width == task->rows))
        return (Guess){TASK_CLASSIFY, "each label is one whole number, for several outputs"};
    if (task->width > 1 && model_is_pytorch(model))
        return guess_logits(task, data);
    return (Guess){TASK_REGRESS, "the model ends in neither a softmax nor one sigmoid"};
}

static bool choose_kind(Task *task, const char *stated, const Model *model, const Dataset *data, Error *error) {
    if (stated) {
        task->kind = string_equal(stated, "regress") ? TASK_REGRESS : TASK_CLASSIFY;
        task->is_language = string_equal(stated, "language");
        if (task->is_language && task->width == 1)
            return FAIL_USAGE(error,
                              "%s: has one output, and a language model has one for each token; leave out --task",
                              model->path);
        return task->kind == TASK_REGRESS || task->is_language || string_equal(stated, "classify") ||
               FAIL_USAGE(error, "--task is classify, regress or language, not '%s'", stated);
    }
    Guess guess = guess_kind(task, model, data);
    task->kind = guess.kind;
    task->assumption = string_format("the task is to %s, because %s (--task changes it)",
                                     guess.kind == TASK_CLASSIFY ? "classify" : "regress", guess.reason);
    return true;
}

static bool count_rows(Task *task, const Model *model, const Dataset *data, Error *error) {
    size_t steps = data ? data->steps : model->steps;
    Shape output = {.steps = 1};
    if (steps && !model_output_shape(model, steps, &output, error))
        return false;
    task->rows = output.steps;
    task->answers_each_step = model_answers_each_step(model, steps);
    size_t input = model_rows_input(model, steps);
    task->rows_side = input == NOT_FOUND || input == model->main_input ? 0 : input + (input < model->main_input);
    task->joins_steps = data && sides_joined(data->sides);
    return true;
}

Task task_for_steps(const Task *task, const Model *model, size_t steps) {
    Task copy = *task;
    Shape output;
    if (model_output_shape(model, steps, &output, &(Error){0})) {
        copy.rows = output.steps;
        copy.answers_each_step = model_answers_each_step(model, steps);
    }
    return copy;
}

static bool name_classes(Task *task, const TaskOptions *options, const Dataset *data, Error *error) {
    if (task->kind == TASK_REGRESS)
        return true;
    if (options->scale || options->offset)
        return FAIL_USAGE(error, "--output-scale and --output-offset are for values, not classes; add --task regress");
    task->classes = MAX(task->width, 2);
    const Strings *names = options->class_names;
    if (!names && data && data->label_names.count == task->classes)
        names = &data->label_names;
    if (names && names->count) {
        strings_add_all(&task->class_names, names);
        return names->count == task->classes ||
               FAIL(error, "there are %s for the model's %zu classes; give one for each",
                    counted(names->count, "class name").text, task->classes);
    }
    for (size_t k = 0; k < task->classes; k++)
        strings_add(&task->class_names, "%zu", k);
    return true;
}

static bool set_units(Task *task, const TaskOptions *options, const Dataset *data, Error *error) {
    task->scale = numbers_for_each(options->scale, 1, task->width, "--output-scale", "output", error);
    if (task->scale)
        task->offset = numbers_for_each(options->offset, 0, task->width, "--output-offset", "output", error);
    const Series *series = data ? data->series : NULL;
    bool inverts = task->kind == TASK_REGRESS && series && series->is_forecast && !options->scale && !options->offset;
    for (size_t k = 0; task->offset && inverts && k < task->width; k++) {
        const Target *target = &series->targets[k % series->target_count];
        task->scale[k] = (float)(1 / target->scale);
        task->offset[k] = (float)(-target->offset / target->scale);
    }
    return task->offset != NULL;
}

bool task_init(Task *task, const TaskOptions *options, const Model *model, const Dataset *data, Error *error) {
    *task = (Task){.width = model_output_width(model), .activation = model_output_activation(model)};
    bool ok = count_rows(task, model, data, error) && choose_kind(task, options->kind, model, data, error) &&
              name_classes(task, options, data, error) && set_units(task, options, data, error) &&
              task_check_labels(task, data, error);
    if (!ok)
        task_free(task);
    return ok;
}

void task_free(Task *task) {
    strings_free(&task->class_names);
    free(task->scale);
    free(task->offset);
    free(task->assumption);
    *task = (Task){0};
}
