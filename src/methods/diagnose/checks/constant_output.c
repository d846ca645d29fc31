#include "methods/diagnose/check.h"

#include <string.h>

static const double LEAST_DEVIATION = 0.01;

// For values, as a share of the labels' deviation.
static double largest_deviation(const Subject *subject) {
    const double *labels = subject->subset.deviations;
    double largest = 0;
    for (size_t output = 0; output < subject->answers.size; output++) {
        double unit = labels ? labels[output % subject->subset.width] : 1;
        largest = fmax(largest, unit > 0 ? output_deviation(&subject->answers, output) / unit : 0);
    }
    return largest;
}

static void chart_values(const Subject *subject, Chart *chart) {
    const Subset *subset = &subject->subset;
    chart->curves_title = "the first inputs";
    chart->curve_names[0] = "label";
    chart->curve_names[1] = "output";
    chart->points = MIN(subset->count, CURVE_POINTS);
    for (size_t index = 0; index < chart->points; index++) {
        chart->curves[0][index] = *truth_of(subset, index, subset->rows - 1);
        chart->curves[1][index] = subject->answers.outputs[(index + 1) * subject->answers.size - subset->width];
    }
    chart->from = phrase("input %zu", dataset_index(subset->data, subset->positions[0]));
    chart->to = phrase("input %zu", dataset_index(subset->data, subset->positions[chart->points - 1]));
}

static bool inputs_are_alike(const Subset *subset) {
    size_t size = subset->data->steps * subset->data->features, alike = 1;
    float *first = NEW(float, 2 * size), *other = first + size;
    dataset_read(subset->data, subset->positions[0], first);
    for (; alike < subset->count; alike++) {
        dataset_read(subset->data, subset->positions[alike], other);
        if (memcmp((const char *)first, (const char *)other, size * sizeof(float)) != 0)
            break;
    }
    free(first);
    return alike == subset->count;
}

void check_constant_output(const Subject *subject, CheckResult *result) {
    bool classes = subject->task->kind == TASK_CLASSIFY;
    double deviation = largest_deviation(subject);
    bool flat = deviation < LEAST_DEVIATION;
    measured(result, "deviation", deviation);
    text_add(&result->text,
             classes ? "The probability that varies most across inputs has a deviation of %.2g."
                     : "The output that varies most across inputs has %.2g times the deviation of its labels.",
             deviation);
    text_add(&result->command, "signal h");
    // Without labels that differ, one answer may be the right one.
    if (stop_without_labels(subject, result,
                            flat && classes && !subject->data->labels && subject->subset.count >= FEWEST_LABELS))
        return;
    if (!classes)
        chart_values(subject, &result->chart);
    if (!flat)
        return;
    const Subset *subset = &subject->subset;
    result->control = "the best constant answer";
    measured_score(subject, result, "of_model", subject->answers.loss);
    measured_score(subject, result, "of_constant", subset->constant_loss);
    result->chart.bars_title = score_word(subject);
    add_bar(result, BAR_BASELINE, score_of(subject, subset->constant_loss), constant_name(subject));
    add_bar(result, BAR_NOW, score_of(subject, subject->answers.loss), "the model");
    text_add(&result->text, " %s %s is %.3g, against %.3g for %s.",
             model_skill(subject) < POOR_SKILL ? "The" : "But the", score_word(subject),
             score_of(subject, subject->answers.loss), score_of(subject, subset->constant_loss),
             constant_name(subject));
    if (model_skill(subject) >= POOR_SKILL)
        return;
    if (inputs_are_alike(subset)) {
        confirm(result, subset->data->sides ? "The main input is the same in all, and the outputs hardly differ."
                                            : "The inputs are all the same, so the outputs are too.");
        text_add(&result->fix, "Look at how the data was prepared and saved. This says nothing about the model.");
        return;
    }
    confirm(result, "The model gives nearly the same output for every input.");
    // A column in other units saturates a healthy model, and only the reference can show that.
    if (subject->columns && !subject->options->reference)
        text_add(&result->fix, "First give the training data as --reference: inputs that are unlike it do this too. "
                               "Otherwise the fault is in training. ");
    text_add(&result->fix, "%s the learning rate, look for dead ReLUs, and train again.",
             classes ? "Scale the inputs, lower" : "Scale the targets, lower");
    advise(subject, result,
           (Advice){classes ? "a Normalization() layer, and Adam(1e-4)"
                            : "fit on (y - y.mean()) / y.std(), with Adam(1e-4)",
                    classes ? "Adam(model.parameters(), lr=1e-4)" : "train on (y - y.mean()) / y.std(), with lr=1e-4",
                    .own = "--normalise zscore --rate 0.001"});
}
