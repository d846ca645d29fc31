#include "methods/diagnose/check.h"

static const double SKILL_LOST = 0.35, TIMES_THE_LOSS = 2, STANDARD_ERRORS = 4;

void check_overfitting(const Subject *subject, CheckResult *result) {
    const Subset *reference = &subject->reference;
    if (!reference->truth || reference->count < FEWEST_LABELS || !(reference->constant_loss > 0)) {
        skip(result, "--reference-labels");
        return;
    }
    const Answers *fresh = &subject->answers;
    Answers known = run_trial(subject, reference, (Trial){0}, &(Error){0});
    double noise = sqrt(variance_of_mean(fresh->losses, fresh->count) + variance_of_mean(known.losses, known.count));
    answers_free(&known);
    measured_score(subject, result, "on_reference", known.loss);
    measured_score(subject, result, "on_data", fresh->loss);
    result->chart.bars_title = score_word(subject);
    add_bar(result, BAR_BASELINE, score_of(subject, subject->subset.constant_loss), constant_name(subject));
    add_bar(result, BAR_TRIED, score_of(subject, known.loss), "on the reference");
    add_bar(result, BAR_NOW, score_of(subject, fresh->loss), "on the data");
    text_add(&result->text, "Its %s is %.3g on the reference, and %.3g on the data.", score_word(subject),
             score_of(subject, known.loss), score_of(subject, fresh->loss));
    text_add(&result->command, "errors");
    if (!(model_skill(subject) <= skill_of(reference, known.loss) - SKILL_LOST &&
          fresh->loss >= TIMES_THE_LOSS * known.loss && fresh->loss - known.loss >= STANDARD_ERRORS * noise))
        return;
    result->control = subject->columns ? "the columns of the data, beside the reference's" : NULL;
    if (subject->off_count) {
        result->level = LEVEL_NOTE;
        text_add(&result->text, " But column %s is unlike the reference's, so the data may have changed.",
                 subject->names.items[subject->off[0]]);
        text_add(&result->fix, "Find out why the data differs from the reference.");
        return;
    }
    confirm(result, "The model overfits: it does far better on its training data.");
    if (model_skill(subject) < POOR_SKILL)
        text_add(&result->fix, "Next to nothing carries over, so first check that the data has its columns, steps and "
                               "labels in the order of the reference. If it has, use");
    else
        text_add(&result->fix, "Use");
    text_add(&result->fix, " more data, dropout or fewer units, or stop early.");
    advise(subject, result,
           (Advice){"dropout=0.3 in the recurrent layer, and EarlyStopping(restore_best_weights=True)",
                    "nn.Dropout(0.3), AdamW(weight_decay=0.01), and keep the epoch with the best validation loss.",
                    .own = "--dropout 0.3 --decay 0.01, and fewer --epochs"});
}
