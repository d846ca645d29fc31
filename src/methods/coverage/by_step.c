// Metrics with a condition for each step.
#include "methods/coverage/kinds.h"

#include <math.h>

static double if_counted(Summary summary, size_t step, double value) {
    const StepSummary *at = &summary.steps[step];
    return at->counts && isfinite(value) && isfinite(at->pos + at->neg) ? value : NAN;
}

static StepSummary before(Summary summary, size_t step, size_t steps, bool backwards) {
    size_t earlier = backwards ? step + 1 : step - 1;
    return earlier < steps ? summary.steps[earlier] : *summary.initial;
}

double magnitude_at(Summary summary, size_t step) {
    return if_counted(summary, step, fabs((double)summary.steps[step].pos + summary.steps[step].neg));
}

double change_at(Summary summary, size_t step, size_t steps, bool backwards) {
    StepSummary now = summary.steps[step], then = before(summary, step, steps, backwards);
    return if_counted(summary, step, fabs((double)now.pos + now.neg - then.pos - then.neg));
}

double cell_change_at(Summary summary, size_t step, size_t steps, bool backwards) {
    StepSummary now = summary.steps[step], then = before(summary, step, steps, backwards);
    return if_counted(summary, step, fabs((double)now.pos - then.pos) + fabs((double)now.neg - then.neg));
}

double gate_at(Summary summary, size_t step) {
    return if_counted(summary, step, summary.steps[step].gate);
}

Range metric_steps(const Criteria *criteria, MetricId id) {
    return id == METRIC_CELL || id == METRIC_GATE ? (Range){0, criteria->steps} : criteria->profile_steps;
}

double step_measure(const Criteria *criteria, MetricId id, Summary summary, size_t condition) {
    const Profile *profile = &criteria->profile;
    size_t step = metric_steps(criteria, id).begin + condition;
    if (id == METRIC_CELL)
        return cell_change_at(summary, step, criteria->steps, criteria->backwards);
    if (id == METRIC_GATE)
        return gate_at(summary, step);
    if (criteria->verdicts[id] != VERDICT_GIVEN)
        return NAN;
    if (id == METRIC_STEPWISE)
        return (change_at(summary, step, criteria->steps, criteria->backwards) - profile->least_change) /
               (profile->most_change - profile->least_change);
    return (magnitude_at(summary, step) - profile->least) / (profile->most - profile->least);
}

double step_margin(const Criteria *criteria, MetricId id, Summary summary, size_t condition) {
    double margin = step_measure(criteria, id, summary, condition) - criteria->thresholds[id];
    bool inclusive = id == METRIC_STEPWISE || id == METRIC_BOUNDARY;
    return margin == 0 && inclusive ? 1e-300 : margin;
}

size_t steps_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions) {
    size_t count = 0;
    for (uint32_t condition = 0; condition < criteria->totals[id]; condition++)
        if (step_margin(criteria, id, summary, condition) > 0)
            conditions[count++] = condition;
    return count;
}
