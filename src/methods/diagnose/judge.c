// Whether a trial helps.
#include "methods/diagnose/check.h"

static const double LOSS_LEFT = 0.75, STANDARD_ERRORS = 4;

double skill_of(const Subset *subset, double loss) {
    return subset->constant_loss > 0 ? 1 - loss / subset->constant_loss : NAN;
}

double score_of(const Subject *subject, double loss) {
    return subject->task->kind == TASK_CLASSIFY ? 1 - loss : sqrt(loss);
}

const char *score_word(const Subject *subject) {
    return subject->task->kind == TASK_CLASSIFY ? "accuracy" : "RMSE";
}

const char *constant_name(const Subject *subject) {
    return subject->task->kind == TASK_CLASSIFY ? "the commonest class" : "the mean";
}

static double *gains_of(const Answers *before, const Answers *after) {
    double *gains = NEW(double, before->count);
    for (size_t index = 0; index < before->count; index++)
        gains[index] = before->losses[index] - after->losses[index];
    return gains;
}

bool helps(const Subset *subset, const Answers *before, const Answers *after) {
    double skill = skill_of(subset, after->loss);
    if (!(after->loss <= LOSS_LEFT * before->loss && skill >= POOR_SKILL &&
          skill >= skill_of(subset, before->loss) + SKILL_GAINED))
        return false;
    double *gains = gains_of(before, after), noise = sqrt(variance_of_mean(gains, before->count));
    free(gains);
    return before->loss - after->loss >= STANDARD_ERRORS * noise;
}

void consider_fix(const Subject *subject, CheckResult *result, BestFix *best, Answers answers, const char *format,
                  ...) {
    Chart *chart = &result->chart;
    if (!chart->bar_count) {
        chart->bars_title = score_word(subject);
        add_bar(result, BAR_BASELINE, score_of(subject, subject->subset.constant_loss), constant_name(subject));
        add_bar(result, BAR_NOW, score_of(subject, subject->answers.loss), "as it is");
    }
    Text label = {0};
    TEXT_ADD_FORMAT(&label, format);
    add_bar(result, BAR_TRIED, score_of(subject, answers.loss), text_string(&label));
    text_free(&label);
    if (!best->tried || answers.loss < best->answers.loss || isnan(best->answers.loss)) {
        answers_free(&best->answers);
        *best = (BestFix){answers, best->tried, best->tried, chart->bar_count - 1};
    } else {
        answers_free(&answers);
    }
    best->tried++;
}

bool judge_fix(const Subject *subject, CheckResult *result, BestFix *best) {
    const Subset *subset = &subject->subset;
    bool helped = best->tried && helps(subset, &subject->answers, &best->answers);
    measured_score(subject, result, "before", subject->answers.loss);
    measured_score(subject, result, "after", best->tried ? best->answers.loss : NAN);
    if (helped) {
        double *gains = gains_of(&subject->answers, &best->answers);
        size_t most = 0;
        for (size_t index = 0; index < subset->count; index++)
            most = gains[index] > gains[most] ? index : most;
        free(gains);
        text_add(&result->command, "input %zu; ", dataset_index(subset->data, subset->positions[most]));
        result->chart.bars[best->bar].kind = BAR_HELPS;
        result->fixed_loss = best->answers.loss;
    }
    answers_free(&best->answers);
    return helped;
}
