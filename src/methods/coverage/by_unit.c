// Metrics with conditions for each unit.
#include "methods/coverage/kinds.h"
#include "rnnscope/base/memory.h"

#include <math.h>

size_t conditions_per_unit(const Criteria *criteria, MetricId id) {
    return id == METRIC_KMNC ? KMNC_SECTIONS : id == METRIC_NBC ? 2 : id == METRIC_SATURATION ? 2 * criteria->gates : 1;
}

// The last h, with its range brought to −1..1 for all but neuron coverage.
static double last_of(const Criteria *criteria, MetricId id, Summary summary, size_t unit) {
    double h = summary.last[unit], middle = (criteria->profile.low + criteria->profile.high) / 2;
    if (!isfinite(h) || criteria->verdicts[id] != VERDICT_GIVEN)
        return NAN;
    return id == METRIC_NEURON ? h : (h - middle) / (criteria->profile.high - middle);
}

static size_t section_of(double h) {
    return (size_t)CLAMP(floor(5 * h) + 5, 0, KMNC_SECTIONS - 1);
}

unsigned saturated_below(const Criteria *criteria) {
    return (unsigned)lround(criteria->thresholds[METRIC_SATURATION] * GATE_LEVELS);
}

double unit_measure(const Criteria *criteria, MetricId id, Summary summary, size_t condition) {
    if (id != METRIC_SATURATION)
        return last_of(criteria, id, summary, condition / conditions_per_unit(criteria, id));
    double nearness =
        summary.extremes[condition] == GATE_UNSEEN ? NAN : (double)summary.extremes[condition] / GATE_LEVELS;
    return condition % 2 ? 1 - nearness : nearness;
}

double unit_margin(const Criteria *criteria, MetricId id, Summary summary, size_t condition) {
    double value = unit_measure(criteria, id, summary, condition);
    if (isnan(value))
        return NAN;
    if (id == METRIC_SATURATION)
        return (saturated_below(criteria) - (summary.extremes[condition] + 0.5)) / GATE_LEVELS;
    if (id != METRIC_KMNC)
        return (id == METRIC_NBC && condition % 2 == 0 ? -value : value) - criteria->thresholds[id];
    size_t section = condition % KMNC_SECTIONS;
    double low = ((double)section - 5) / 5,
           inside = MIN(section ? value - low : 1, section + 1 < KMNC_SECTIONS ? low + 0.2 - value : 1);
    return section_of(value) == section ? MAX(inside, 1e-300) : MIN(inside, 0);
}

size_t units_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions) {
    size_t count = 0, each = conditions_per_unit(criteria, id);
    double threshold = criteria->thresholds[id];
    for (size_t unit = 0; unit < criteria->units; unit++) {
        double h = last_of(criteria, id, summary, unit);
        if (id == METRIC_KMNC && !isnan(h))
            conditions[count++] = (uint32_t)(unit * each + section_of(h));
        if (id == METRIC_NBC && h < -threshold)
            conditions[count++] = (uint32_t)(unit * each);
        if (id != METRIC_KMNC && h > threshold)
            conditions[count++] = (uint32_t)(unit * each + each - 1);
    }
    return count;
}

size_t saturations_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions) {
    size_t count = 0;
    unsigned limit = saturated_below(criteria);
    for (uint32_t condition = 0; condition < criteria->totals[id]; condition++) {
        conditions[count] = condition; // without a branch, which would be taken at random
        count += summary.extremes[condition] < limit;
    }
    return count;
}

Phrase unit_condition_name(const Criteria *criteria, MetricId id, size_t k) {
    double threshold = criteria->thresholds[id], middle = (criteria->profile.low + criteria->profile.high) / 2,
           reach = criteria->profile.high - middle;
    if (id == METRIC_SATURATION)
        return phrase("%s %c %g", signal_info(summary_gate(criteria->gates, k / 2))->name, k % 2 ? '>' : '<',
                      k % 2 ? 1 - threshold : threshold);
    if (id == METRIC_KMNC)
        return phrase("%.2g..%.2g", middle + reach * ((double)k - 5) / 5, middle + reach * ((double)k - 4) / 5);
    bool low = id == METRIC_NBC && k == 0;
    return phrase("h %c %.3g", low ? '<' : '>',
                  id == METRIC_NEURON ? threshold : middle + reach * (low ? -threshold : threshold));
}

size_t saturating_step(const Run *run, size_t rnn, size_t input, Summary summary, const Criteria *criteria,
                       size_t condition) {
    size_t each = conditions_per_unit(criteria, METRIC_SATURATION), best = 0;
    Signal gate = summary_gate(criteria->gates, condition % each / 2);
    float furthest = -INFINITY;
    for (size_t step = 0; step < criteria->steps; step++) {
        float value = (condition % 2 ? 1.0F : -1.0F) * run_signal(run, rnn, gate, step, input)[condition / each];
        if (summary.steps[step].counts && value > furthest) {
            furthest = value;
            best = step;
        }
    }
    return best;
}
