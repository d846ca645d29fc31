#include "methods/diagnose/check.h"

static const double EARLY_SHARE = 0.05, MOST_SKILL = 0.5;

void check_vanishing_gradient(const Subject *subject, CheckResult *result) {
    size_t steps = subject->data->steps, quarter = steps / 4;
    if (!quarter) {
        skip(result, "4 steps or more");
        return;
    }
    double early = effect_of_steps(subject, (Range){0, quarter}),
           late = effect_of_steps(subject, (Range){steps - quarter, steps});
    measured(result, "effect_of_first_quarter", early);
    measured(result, "effect_of_last_quarter", late);
    text_add(&result->text, "The first quarter of the steps moves the outputs by %.2g, and the last by %.2g.", early,
             late);
    if (early < EARLY_SHARE * late && model_skill(subject) < MOST_SKILL) {
        BestFix best = {0};
        consider_fix(subject, result, &best, probe_steps(subject, (Range){0, quarter}), "linear, first quarter");
        result->control = "a linear fit to the first quarter";
        if (judge_fix(subject, result, &best)) {
            confirm(result, "The gradient vanishes: the answer is in the early steps, and the model forgets them.");
            text_add(&result->text, " Yet a linear fit to the first %s", counted(quarter, "step").text);
            say_gain(subject, result, subject->answers.loss, best.answers.loss);
            text_add(&result->fix, "Train again with gates and a forget bias of 1 or more, shorter inputs, or pooling "
                                   "over the steps.");
            advise(subject, result,
                   (Advice){"LSTM(n, unit_forget_bias=True, return_sequences=True), then GlobalAveragePooling1D()",
                            "nn.LSTM with bias_hh_l0.data[n:2*n] = 1, or out.mean(1) in the place of out[:, -1]",
                            .own = "--layers with lstm"});
        } else {
            text_add(&result->text, " But a linear fit finds little in the first quarter.");
        }
    }
    text_add(&result->command, "gradients");
}
