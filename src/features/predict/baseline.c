// How a model scores beside doing nothing clever.
#include "app/session/forecast.h"
#include "features/predict/suggest_options.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { GLANCE_INPUTS = 96, FEWEST_JUDGED = 4, FEWEST_TARGETS = 32 };
// In multiply-adds: some 20 ms.
static const double GLANCE_WORK = 6e8;

static double spread_of_labels(const Task *task, const Dataset *data, size_t count, size_t stride) {
    size_t values = count * task->rows;
    double variance = 0;
    for (size_t column = 0; column < task->width; column++) {
        double mean = 0, squares = 0, seen = 0;
        for (size_t k = 0; k < values; k++) {
            if (!dataset_has_label(data, k % count * stride) ||
                !task_row_counts(task, data, k % count * stride, k / count))
                continue;
            double value = task_true_value(task, data, k % count * stride, k / count, column), gap = value - mean;
            mean += gap / ++seen;
            squares += gap * (value - mean);
        }
        variance += squares / (MAX(seen, 1) * (double)task->width);
    }
    return sqrt(variance);
}

BaselineScore language_baseline(const Score *score, const Task *task, size_t inputs) {
    double perplexity = score_perplexity(score), uniform = (double)task->classes;
    return (BaselineScore){inputs, perplexity, uniform, score->judged >= FEWEST_TARGETS && perplexity >= uniform};
}

static BaselineScore baseline_of_spread(const Predictions *predictions, const Task *task, const Dataset *data,
                                        size_t stride) {
    Score score = {0};
    ForecastScore forecast = {0};
    size_t labelled = 0;
    for (size_t k = 0; k < predictions->count; k++) {
        score_add(&score, task, data, k * stride, prediction_of(predictions, k));
        forecast_add(&forecast, task, data, k * stride, prediction_of(predictions, k));
        labelled += dataset_has_label(data, k * stride);
    }
    if (task->is_language)
        return language_baseline(&score, task, labelled);
    bool classes = task->kind == TASK_CLASSIFY;
    BaselineScore scored = {labelled, score_value(&score, task),
                            classes ? 1 / (double)task->classes
                                    : spread_of_labels(task, data, predictions->count, stride)};
    scored.poor =
        scored.count >= FEWEST_JUDGED &&
        (classes ? scored.score < scored.baseline + 0.2 * (1 - scored.baseline) : scored.score >= scored.baseline);
    double paired = score_value(&forecast.paired, task), last = score_value(&forecast.last, task);
    if ((!scored.poor || last < scored.baseline) && forecast.last.judged >= FEWEST_JUDGED && paired >= last)
        return (BaselineScore){labelled, paired, last, .poor = true, .repeats = true};
    return scored;
}

BaselineScore baseline_score(const Predictions *predictions, const Task *task, const Dataset *data) {
    return baseline_of_spread(predictions, task, data, 1);
}

BaselineScore quick_baseline_score(const Session *session) {
    const Dataset *data = session->data;
    BaselineScore scored = {0};
    size_t affordable =
        data && data->labels ? (size_t)MIN(GLANCE_WORK / model_work(session->model, data->steps), GLANCE_INPUTS) : 0;
    Predictions predictions;
    // Fewer than a third of a glance would be judged on luck.
    if (!data || affordable < MIN(data->count, GLANCE_INPUTS / 3))
        return scored;
    // A spread of a long stream has to wait for the state to be carried along all of it.
    if ((double)carried_remaining(data, data->count) * model_work(session->model, data->steps) > GLANCE_WORK)
        return scored;
    size_t stride = divide_up(data->count, MAX(affordable, 1));
    if (predict(session->engine, inputs_spread(data, stride), (Workers){1}, &predictions, &(Error){0})) {
        scored = baseline_of_spread(&predictions, &session->task, data, stride);
        predictions_free(&predictions);
    }
    return scored;
}

Phrase baseline_text(const BaselineScore *scored, const Task *task) {
    if (task->is_language)
        return phrase("perplexity %.4g is no better than guessing (%.0f)", scored->score, scored->baseline);
    if (task->kind == TASK_CLASSIFY)
        return phrase("accuracy %.3g is near chance (%.3g)", scored->score, scored->baseline);
    return phrase("RMSE %.3g is no better than the %s (%.3g)", scored->score, scored->repeats ? "last value" : "mean",
                  scored->baseline);
}
