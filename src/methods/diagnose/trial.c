// One pass over changed inputs, reduced as it goes to what the checks need.
#include "methods/diagnose/check.h"

#include <string.h>

enum { MOST_KEPT_OUTPUTS = 4096 };

typedef struct {
    const Subject *subject;
    const Subset *subset;
    const Trial *trial;
    const Task *task;
    Answers *answers;
    bool *finite;
} Pass;

size_t kept_rows(const Task *task) {
    return MIN(task->rows, MAX(MOST_KEPT_OUTPUTS / task->width, 1));
}

double row_loss(const Task *task, const float *row, const float *truth) {
    if (isnan(*truth))
        return NAN;
    if (task->kind == TASK_CLASSIFY)
        return !all_finite(row, task->width) || task_class(task, row) != (size_t)*truth;
    double sum = 0;
    for (size_t column = 0; column < task->width; column++)
        sum += pow((double)task_value(task, row, column) - truth[column], 2);
    return isnan(sum) ? INFINITY : sum / (double)task->width;
}

static void read_changed(const Inputs *inputs, size_t index, float *x) {
    const Pass *pass = inputs->source;
    const Dataset *data = pass->subset->data;
    size_t dropped = (data->steps - inputs->steps) * data->features;
    float *whole = dropped ? NEW(float, data->steps * data->features) : x;
    dataset_read(data, pass->subset->positions[index], whole);
    if (pass->trial->change)
        pass->trial->change(pass->subject, pass->trial->how, index, whole);
    if (dropped) {
        memcpy(x, whole + dropped, inputs->steps * data->features * sizeof(float));
        free(whole);
    }
}

static void start_carried(const Inputs *inputs, size_t index, Run *run, size_t input) {
    const Pass *pass = inputs->source;
    run_start_as(run, input, pass->subset->data, pass->subset->positions[index]);
}

static void start_afresh(const Inputs *inputs, size_t index, Run *run, size_t input) {
    const Subset *subset = ((const Pass *)inputs->source)->subset;
    float *state = subset->data->sides ? NEW(float, dataset_state_size(subset->data)) : NULL;
    if (state)
        dataset_read_sides(subset->data, subset->positions[index], state);
    run_set_state(run, input, state);
    free(state);
}

// `end` is just past the output's last row, which stands for an input that has one label.
static void judge_output(const Pass *pass, size_t index, const float *end) {
    const Subset *subset = pass->subset;
    double sum = 0, judged = 0;
    for (size_t r = 0; r < subset->rows; r++) {
        const float *row = end - (subset->rows - r) * pass->task->width;
        double loss = row_loss(pass->task, row, truth_of(subset, index, r));
        if (isnan(loss))
            continue;
        sum += loss;
        judged++;
        if (pass->answers->classes)
            pass->answers->classes[index * subset->rows + r] = task_class(pass->task, row);
    }
    pass->answers->losses[index] = sum / fmax(judged, 1);
}

static size_t values_in_row(const Task *task) {
    return task->kind == TASK_CLASSIFY ? task->classes : task->width;
}

static void keep_output(const Pass *pass, size_t index, const float *end, size_t rows) {
    const Task *task = pass->task;
    float *kept = pass->answers->outputs + (index + 1) * pass->answers->size;
    for (size_t r = 1; r <= MIN(rows, kept_rows(task)); r++) {
        kept -= values_in_row(task);
        if (task->kind == TASK_CLASSIFY)
            task_probabilities(task, end - r * task->width, kept);
        for (size_t column = 0; task->kind == TASK_REGRESS && column < task->width; column++)
            kept[column] = task_value(task, end - r * task->width, column);
    }
}

static void visit_block(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Pass *pass = context;
    size_t size = run_output_size(run);
    float *output = NEW(float, size);
    for (size_t input = 0; input < run->count; input++) {
        run_output(run, input, output);
        pass->finite[first + input] = run_is_finite(run, input);
        keep_output(pass, first + input, output + size, size / pass->task->width);
        if (pass->subset->truth)
            judge_output(pass, first + input, output + size);
        if (pass->trial->visit)
            pass->trial->visit(pass->subject, pass->trial->notes, first + input, run, input);
    }
    free(output);
}

Answers run_trial(const Subject *subject, const Subset *subset, Trial trial, Error *error) {
    const Task *task = trial.task ? trial.task : subject->task;
    size_t count = trial.inputs ? MIN(trial.inputs, subset->count) : subset->count, done = 0;
    Answers answers = {count, NAN, NEW(double, count), .size = kept_rows(task) * values_in_row(task), NULL, NOT_FOUND};
    answers.outputs = NEW(float, answers.size *count);
    if (subset->truth && task->kind == TASK_CLASSIFY)
        answers.classes = NEW(size_t, subset->rows * count);
    Pass pass = {subject, subset, &trial, task, &answers, NEW(bool, count)};
    Inputs inputs = {
        count, trial.last_steps ? trial.last_steps : subset->data->steps, subset->data->features, read_changed,
        &pass, .start = trial.last_steps ? start_afresh : start_carried};
    BatchPass batch = {subject->options->engine, inputs, trial.visit ? trial.keep : KEEP_OUTPUTS, visit_block, &pass,
                       .stops_at_once = true};
    if (!carried_prepare(subset->data, subset->positions[count - 1] + 1, subject->workers.progress, false) ||
        !batch_pass_run(&batch, subject->workers, &done, error) || done < count)
        answers.count = 0;
    if (answers.count && subset->truth)
        answers.loss = mean_of(answers.losses, count);
    for (size_t index = answers.count; index-- > 0;)
        answers.not_finite = pass.finite[index] ? answers.not_finite : index;
    free(pass.finite);
    return answers;
}

void answers_free(Answers *answers) {
    free(answers->losses);
    free(answers->outputs);
    free(answers->classes);
    *answers = (Answers){.loss = answers->loss};
}

double output_deviation(const Answers *answers, size_t output) {
    double mean = 0, squares = 0;
    for (size_t index = 0; index < answers->count; index++) {
        double value = answers->outputs[index * answers->size + output], gap = value - mean;
        mean += gap / (double)(index + 1);
        squares += gap * (value - mean);
    }
    return sqrt(squares / (double)answers->count);
}

double output_spread(const Answers *answers) {
    double sum = 0;
    for (size_t output = 0; output < answers->size; output++)
        sum += pow(output_deviation(answers, output), 2);
    return sqrt(sum / (double)answers->size);
}

double output_change(const Answers *answers, const Answers *changed) {
    size_t values = MIN(answers->count, changed->count) * changed->size;
    double sum = 0;
    for (size_t k = 0; k < values; k++)
        sum += pow((double)changed->outputs[k] - answers->outputs[k], 2);
    return sqrt(sum / (double)values);
}
