#include "methods/diagnose/check.h"

static const double LEAST_RATIO = 0.95, NEAR = 0.7;

// Mean squared distances between the three.
typedef struct {
    double forecast_to_target, last_to_target, forecast_to_last;
} Distances;

static Distances measure_distances(const Subject *subject, Chart *chart) {
    const Subset *subset = &subject->subset;
    const Answers *answers = &subject->answers;
    size_t labels = subset->rows * subset->width, first = labels - MIN(labels, answers->size);
    float *last = NEW(float, subject->data->features);
    Distances sums = {0};
    double count = 0;
    chart->points = MIN(subset->count, CURVE_POINTS);
    for (size_t index = 0; index < subset->count; index++) {
        read_last_values(subject->data, subset->positions[index], last);
        for (size_t label = labels; label-- > first;) {
            double target = truth_of(subset, index, 0)[label];
            if (subject->forecasts[label] == NOT_FOUND || isnan(target))
                continue;
            double forecast = answers->outputs[(index + 1) * answers->size - (labels - label)],
                   before = last[subject->forecasts[label]];
            sums.forecast_to_target += pow(forecast - target, 2);
            sums.last_to_target += pow(before - target, 2);
            sums.forecast_to_last += pow(forecast - before, 2);
            count++;
            if (index < chart->points) {
                chart->curves[0][index] = (float)target;
                chart->curves[1][index] = (float)forecast;
            }
        }
    }
    free(last);
    return (Distances){sums.forecast_to_target / count, sums.last_to_target / count, sums.forecast_to_last / count};
}

void check_lagging_forecast(const Subject *subject, CheckResult *result) {
    if (!subject->forecasts) {
        skip(result, "a forecast");
        return;
    }
    const Subset *subset = &subject->subset;
    Chart *chart = &result->chart;
    Distances squared = measure_distances(subject, chart);
    double rmse = sqrt(squared.forecast_to_target), repeating = sqrt(squared.last_to_target),
           from_last = sqrt(squared.forecast_to_last);
    measured(result, "rmse", rmse);
    measured(result, "rmse_of_last_value", repeating);
    measured(result, "distance_from_last_value", from_last);
    chart->bars_title = "RMSE";
    add_bar(result, BAR_BASELINE, repeating, "the last value");
    add_bar(result, BAR_NOW, rmse, "the model");
    chart->curves_title = "the first inputs";
    chart->curve_names[0] = "target";
    chart->curve_names[1] = "forecast";
    chart->from = phrase("input %zu", dataset_index(subset->data, subset->positions[0]));
    chart->to = phrase("input %zu", dataset_index(subset->data, subset->positions[chart->points - 1]));
    text_add(&result->text, "Its RMSE is %.3g, and repeating the last value gives %.3g.", rmse, repeating);
    text_add(&result->command, "errors");
    if (!(rmse > LEAST_RATIO * repeating))
        return;
    result->control = "the distance from the last value to the target";
    if (!(from_last < NEAR * repeating)) {
        // It does not lag, but to lose to the last value is worth knowing however high the skill.
        result->level = LEVEL_NOTE;
        text_add(&result->text, " But it is not copying that value, from which it lies %.3g away.", from_last);
        text_add(&result->fix, "Report that baseline beside the model. Check that --window and the scaling are those "
                               "of training, and train on the change, y - x[:, -1, column].");
        return;
    }
    confirm(result, "The forecast only repeats the last value.");
    text_add(&result->text, " The forecast stays within %.3g of that value (RMS).", from_last);
    text_add(&result->fix, "Report that baseline beside the model, and train on the change, y - x[:, -1, column]. The "
                           "series may not be predictable from its past.");
}
