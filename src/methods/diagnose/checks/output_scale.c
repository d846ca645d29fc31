#include "methods/diagnose/check.h"

static const double LEAST_VARIATION = 0.01, LEAST_OF_SCALED_TARGETS = 0.05;

typedef struct {
    Column output, label;
    Affine line; // of least squares, from the output to the label
} Fit;

static Fit fit_column(const Subject *subject, size_t column) {
    const Subset *subset = &subject->subset;
    Fit fit = {{0}};
    double seen = 0, together = 0;
    for (size_t index = 0; index < subset->count; index++) {
        const float *end = subject->answers.outputs + (index + 1) * subject->answers.size;
        for (size_t back = 1; back <= MIN(subset->rows, kept_rows(subject->task)); back++) {
            double output = (end - back * subset->width)[column],
                   label = truth_of(subset, index, subset->rows - back)[column];
            if (isnan(label))
                continue;
            double output_gap = output - fit.output.mean, label_gap = label - fit.label.mean;
            seen++;
            fit.output.mean += output_gap / seen;
            fit.label.mean += label_gap / seen;
            fit.output.deviation += output_gap * (output - fit.output.mean);
            fit.label.deviation += label_gap * (label - fit.label.mean);
            together += output_gap * (label - fit.label.mean);
        }
    }
    double slope = fit.output.deviation > 0 ? together / fit.output.deviation : 1;
    fit.line = (Affine){slope, fit.label.mean - slope * fit.output.mean};
    fit.output.deviation = sqrt(fit.output.deviation / seen);
    fit.label.deviation = sqrt(fit.label.deviation / seen);
    return fit;
}

// Such an output is for constant-output. One that is flat only beside its labels may be of targets that were scaled.
static bool has_collapsed(Fit fit) {
    return fit.output.deviation <= LEAST_VARIATION * fabs(fit.output.mean) ||
           fit.output.deviation < fmin(LEAST_VARIATION * fit.label.deviation, LEAST_OF_SCALED_TARGETS);
}

static bool is_in_other_units(Fit fit) {
    return fit.line.scale > 0 && !has_collapsed(fit) && how_far_off(fit.output, fit.label) > 1;
}

// `units` holds the scale of each output, then its offset.
static void try_units(const Subject *subject, const double *units, CheckResult *result) {
    Task task = *subject->task;
    task.scale = NEW(float, 2 * task.width);
    task.offset = task.scale + task.width;
    for (size_t k = 0; k < 2 * task.width; k++)
        task.scale[k] = (float)units[k];
    BestFix best = {0};
    consider_fix(subject, result, &best, try_change(subject, (Trial){.task = &task}), "scaled back");
    free(task.scale);
    result->control = "the outputs, through the straight line that best fits the labels";
    if (!judge_fix(subject, result, &best) || skill_of(&subject->subset, best.answers.loss) < MIDDLING_SKILL) {
        text_add(&result->text, " No scale and offset make the model good.");
        return;
    }
    confirm(result, "The outputs are not in the units of the labels.");
    text_add(&result->text, " A scale and offset fitted to these labels");
    say_gain(subject, result, subject->answers.loss, best.answers.loss);
    text_add(&result->fix, "If the targets were scaled for training, undo that on the outputs, as the scaler's "
                           "inverse_transform does. If not, scale them and train again.");
    write_numbers(&result->options, "--output-scale", units, task.width);
    write_numbers(&result->options, "--output-offset", units + task.width, task.width);
}

void check_output_scale(const Subject *subject, CheckResult *result) {
    const Task *task = subject->task;
    if (task->kind != TASK_REGRESS) {
        skip(result, "labels that are values");
        return;
    }
    double *units = NEW(double, 2 * task->width);
    size_t off = 0;
    for (size_t column = 0; column < task->width; column++) {
        Fit fit = fit_column(subject, column);
        bool is_off = is_in_other_units(fit);
        units[column] = task->scale[column] * fit.line.scale;
        units[task->width + column] = task->offset[column] * fit.line.scale + fit.line.offset;
        if (is_off && !off)
            text_add(&result->text, "%s has mean %.3g and deviation %.3g, and its labels %.3g and %.3g.",
                     task->width > 1 ? phrase("Output %zu", column).text : "The output", fit.output.mean,
                     fit.output.deviation, fit.label.mean, fit.label.deviation);
        off += is_off;
    }
    measured(result, "outputs_off", (double)off);
    if (off)
        try_units(subject, units, result);
    else
        text_add(&result->text, "No output follows its labels on another scale.");
    text_add(&result->command, "errors");
    free(units);
}
