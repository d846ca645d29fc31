// Curves along the steps of the layer under study.
#include "methods/diagnose/check.h"

size_t step_at_point(const Subject *subject, size_t index, const Run *run, size_t point) {
    size_t rnn = subject->options->rnn;
    Range real = run_rnn_real(run, rnn, dataset_real_steps(subject->data, subject->subset.positions[index]));
    if (real.begin >= real.end)
        return 0;
    size_t along = point * (real.end - real.begin - 1) / (CURVE_POINTS - 1);
    return rnn_direction(subject->model, rnn)->reads_backwards ? real.end - 1 - along : real.begin + along;
}

void chart_median(CheckResult *result, const char *title, const double *values, size_t count) {
    Chart *chart = &result->chart;
    double *at_point = NEW(double, count);
    for (size_t point = 0; point < CURVE_POINTS; point++) {
        for (size_t index = 0; index < count; index++)
            at_point[index] = values[index * CURVE_POINTS + point];
        chart->curves[0][point] = (float)median_of(at_point, count);
    }
    free(at_point);
    chart->curves_title = title;
    chart->points = CURVE_POINTS;

    chart->from = phrase("first step");
    chart->to = phrase("last step");
}
