// Inputs and steps taken for each other: in the data, where each step has a label, and otherwise in training.
#include "methods/diagnose/check.h"

#include "rnnscope/data/corpus.h"

#include <string.h>

enum { FEWEST_SWAPPED = 8, MOST_SWAPPED = 256, MOST_SWAPPED_VALUES = 1 << 22, PROBE_STEPS = 8 };
static const double HISTORY_SHARE = 0.25, BEYOND_LAST_STEP = 0.9;

typedef struct {
    const Task *task;
    const Subset *subset;
    float *x;       // [subset->count][steps][features]
    double *losses; // [subset->count][steps]
} Swapped;

static void read_swapped(const Inputs *inputs, size_t step, float *x) {
    const Swapped *swapped = inputs->source;
    for (size_t index = 0; index < inputs->steps; index++)
        memcpy(x + index * inputs->features, swapped->x + (index * inputs->count + step) * inputs->features,
               inputs->features * sizeof(float));
}

static void judge_swapped(void *context, Run *run, size_t first, UNUSED size_t worker) {
    const Swapped *swapped = context;
    for (size_t input = 0; input < run->count; input++)
        for (size_t index = 0; index < swapped->subset->count; index++)
            swapped->losses[index * swapped->subset->rows + first + input] =
                row_loss(swapped->task, activations_row(run_output_activations(run), index, input),
                         truth_of(swapped->subset, index, first + input));
}

// The losses are by input of the file, so that they pair with those before.
static Answers run_swapped(const Subject *subject, Swapped *swapped) {
    size_t count = swapped->subset->count, steps = subject->data->steps, done = 0;
    Answers answers = {count, NAN, NEW(double, count)};
    Inputs inputs = {steps, count, subject->data->features, read_swapped, swapped};
    BatchPass pass = {subject->options->engine, inputs, KEEP_OUTPUTS, judge_swapped, swapped, .stops_at_once = true};
    if (!batch_pass_run(&pass, subject->workers, &done, &(Error){0}) || done < steps)
        return answers;
    for (size_t index = 0; index < count; index++) {
        double sum = 0, judged = 0;
        for (const double *loss = swapped->losses + index * steps; loss < swapped->losses + (index + 1) * steps;
             loss++) {
            sum += isnan(*loss) ? 0 : *loss;
            judged += !isnan(*loss);
        }
        answers.losses[index] = sum / fmax(judged, 1);
    }
    answers.loss = mean_of(answers.losses, count);
    return answers;
}

// Windows that slide by one step are the same series along either axis.
static bool windows_slide(const Dataset *data, const float *x, size_t count) {
    size_t size = data->steps * data->features, index = 1;
    while (index < count &&
           !memcmp(x + index * size, x + (index - 1) * size + data->features, (size - data->features) * sizeof(float)))
        index++;
    return index == count;
}

static void judge_swap(const Subject *subject, Swapped *swapped, CheckResult *result) {
    Subject block = *subject;
    block.subset = *swapped->subset;
    block.answers = try_change(&block, (Trial){0});
    BestFix best = {0};
    consider_fix(&block, result, &best, run_swapped(subject, swapped), "axes swapped");
    result->control = "the same data and labels, with their first two axes swapped";
    if (judge_fix(&block, result, &best)) {
        confirm(result, "The data is saved as [steps, inputs, features].");
        text_add(&result->text, "Reading it as %s of %s", counted(subject->data->steps, "input").text,
                 counted(subject->data->count, "step").text);
        say_gain(subject, result, block.answers.loss, best.answers.loss);
        text_add(&result->fix, "Save the data and the labels as [inputs, steps, features]: x.swapaxes(0, 1).");
        advise(subject, result,
               (Advice){.pytorch = "recurrent layers take the steps first unless batch_first=True.",
                        "its recurrent operators take the steps first unless layout=1."});
    } else {
        text_add(&result->text, "It does not help to swap the first two axes of the data and the labels.");
    }
    text_add(&result->command, "view step");
    answers_free(&block.answers);
}

static void check_data(const Subject *subject, CheckResult *result) {
    const Dataset *data = subject->data;
    size_t size = data->steps * data->features,
           count = MIN(subject->subset.count,
                       CLAMP(MOST_SWAPPED_VALUES / MAX(size, subject->task->width), FEWEST_LABELS, MOST_SWAPPED));
    if (data->series || data->carried || corpus_text(data, 0) || subject->subset.rows != data->steps ||
        !model_answers_each_step(subject->model, count)) {
        skip(result, "arrays by step");
        return;
    }
    size_t *positions = NEW(size_t, count);
    float *x = NEW(float, count *size);
    for (size_t index = 0; index < count; index++)
        dataset_read(data, positions[index] = index, x + index * size);
    Subset first = subset_at(subject->task, data, positions, count, true);
    Swapped swapped = {subject->task, &first, x, NEW(double, count * data->steps)};
    if (windows_slide(data, x, count))
        text_add(&result->text, "Each input is the one before, a step on, so both axes run along the same series.");
    else
        judge_swap(subject, &swapped, result);
    free(swapped.losses);
    free(x);
    subset_free(&first);
}

static void check_training(const Subject *subject, CheckResult *result) {
    size_t steps = subject->data->steps, probed = MIN(steps, PROBE_STEPS);
    double earlier = effect_of_steps(subject, (Range){0, steps - 1}),
           last = effect_of_steps(subject, (Range){steps - 1, steps});
    measured(result, "effect_of_history", earlier);
    measured(result, "effect_of_last_step", last);
    text_add(&result->text, "The last step moves the outputs by %.2g, and all the steps before it by %.2g.", last,
             earlier);
    text_add(&result->command, "gradients");
    if (!(earlier < HISTORY_SHARE * last && model_skill(subject) > 0))
        return;
    Answers alone = probe_steps(subject, (Range){steps - 1, steps});
    BestFix best = {0};
    consider_fix(subject, result, &best, probe_steps(subject, (Range){steps - probed, steps}), "linear, last %zu steps",
                 probed);
    add_bar(result, BAR_TRIED, score_of(subject, alone.loss), "linear, last step");
    result->control = "linear fits to the last steps, and to the last step alone";
    if (best.answers.loss < BEYOND_LAST_STEP * alone.loss &&
        helps(&subject->subset, &subject->answers, &best.answers)) {
        confirm(result, "The model ignores its history: it was likely trained without batch_first=True.");
        result->chart.bars[best.bar].kind = BAR_HELPS;
        text_add(&result->text, " Yet the history holds more: a linear fit to the last %zu steps", probed);
        say_gain(subject, result, subject->answers.loss, best.answers.loss);
        text_add(&result->fix, "Given [batch, steps, features], the state ran across the batch. The file does not "
                               "record that, so check the code, and train again.");
        advise(subject, result, (Advice){.pytorch = "batch_first=True in the recurrent layer, and out[:, -1]"});
    } else {
        text_add(&result->text, " But a linear fit finds little more in the last %zu steps.", probed);
    }
    measured_score(subject, result, "before", subject->answers.loss);
    measured_score(subject, result, "after", best.answers.loss);
    answers_free(&best.answers);
    answers_free(&alone);
}

void check_batch_axis(const Subject *subject, CheckResult *result) {
    const Subset *subset = &subject->subset;
    // Data that has its axes swapped may seem to be a few long inputs.
    bool many_steps = subset->rows >= FEWEST_LABELS && subset->count >= FEWEST_SWAPPED && subset->constant_loss > 0;
    if (!many_steps && labels_lacking(subject))
        skip(result, labels_lacking(subject));
    else if (subset->rows > 1)
        check_data(subject, result);
    else if (!string_starts(subject->model->format, "pytorch"))
        skip(result, "a PyTorch model");
    else if (subject->data->steps < 2)
        skip(result, "2 steps or more");
    else
        check_training(subject, result);
}
