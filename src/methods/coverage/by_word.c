// Metrics that spell a curve as a word, with a condition for each word.
#include "methods/coverage/kinds.h"
#include "rnnscope/base/memory.h"

#include <math.h>

// A span that varies less than this is only centred, so that noise does not spell a word.
static const double FLAT_DEVIATION = 0.01;

size_t word_length(const Criteria *criteria, MetricId id) {
    return id == METRIC_TEMPORAL ? criteria->temporal_segments : criteria->sequence_length;
}

size_t word_symbols(const Criteria *criteria, MetricId id) {
    return id == METRIC_TEMPORAL ? criteria->temporal_symbols : criteria->sequence_symbols;
}

size_t word_symbol(const Criteria *criteria, MetricId id, size_t word, size_t place) {
    for (size_t later = place + 1; later < word_length(criteria, id); later++)
        word /= word_symbols(criteria, id);
    return word % word_symbols(criteria, id);
}

Range word_steps(const Criteria *criteria, MetricId id, Summary summary) {
    Range steps = id == METRIC_TEMPORAL ? criteria->profile_steps : criteria->sequence_steps;
    if (id != METRIC_TEMPORAL && steps.end)
        return steps;
    steps = steps.end ? steps : (Range){0, criteria->steps};
    while (steps.begin + 1 < steps.end && !summary.steps[steps.end - 1].counts)
        steps.end--;
    size_t wanted = id == METRIC_TEMPORAL ? SIZE_MAX : criteria->sequence_length, begin = steps.end - 1;
    for (size_t step = steps.end; step-- > steps.begin && wanted;) {
        begin = summary.steps[step].counts ? step : begin;
        wanted -= summary.steps[step].counts;
    }
    return (Range){begin, steps.end};
}

static bool sequence_curve(const Criteria *criteria, MetricId id, Summary summary, double *curve) {
    Range steps = word_steps(criteria, id, summary);
    size_t length = 0;
    double mean = 0, variance = 0;
    for (size_t step = steps.begin; step < steps.end; step++) {
        if (!summary.steps[step].counts)
            continue;
        if (isnan(magnitude_at(summary, step)))
            return false;
        mean += curve[length++] = id == METRIC_SEQUENCE_POS ? summary.steps[step].pos : summary.steps[step].neg;
    }
    if (!length || length != criteria->sequence_length)
        return false;
    mean /= (double)length;
    for (size_t k = 0; k < length; k++)
        variance += (curve[k] - mean) * (curve[k] - mean) / (double)length;
    for (size_t k = 0; k < length; k++)
        curve[k] = (curve[k] - mean) / (sqrt(variance) < FLAT_DEVIATION ? 1 : sqrt(variance));
    return true;
}

// With n steps and s segments, step k covers [k·s, (k+1)·s) and segment j covers [j·n, (j+1)·n).
static bool temporal_curve(const Criteria *criteria, Summary summary, double *curve) {
    size_t segments = criteria->temporal_segments, count = 0, at = 0;
    for (size_t step = criteria->profile_steps.begin; step < criteria->profile_steps.end; step++)
        count += summary.steps[step].counts;
    for (size_t segment = 0; segment < segments; segment++)
        curve[segment] = 0;
    for (size_t step = criteria->profile_steps.begin; count && step < criteria->profile_steps.end; step++) {
        if (!summary.steps[step].counts)
            continue;
        double score = (magnitude_at(summary, step) - criteria->profile.mean) / criteria->profile.deviation;
        if (isnan(score))
            return false;
        for (size_t end = at + segments; at < end;) {
            size_t segment = at / count, until = MIN(end, (segment + 1) * count);
            curve[segment] += score * (double)(until - at) / (double)count;
            at = until;
        }
    }
    return count > 0;
}

bool word_curve(const Criteria *criteria, MetricId id, Summary summary, double curve[LONGEST_WORD]) {
    if (criteria->verdicts[id] != VERDICT_GIVEN)
        return false;
    return id == METRIC_TEMPORAL ? temporal_curve(criteria, summary, curve)
                                 : sequence_curve(criteria, id, summary, curve);
}

size_t words_met(const Criteria *criteria, MetricId id, Summary summary, uint32_t *conditions) {
    double curve[LONGEST_WORD] = {0};
    if (!word_curve(criteria, id, summary, curve))
        return 0;
    size_t symbols = word_symbols(criteria, id), word = 0;
    for (size_t place = 0; place < word_length(criteria, id); place++) {
        size_t symbol = 0;
        while (symbol + 1 < symbols && curve[place] > criteria->cuts[symbols][symbol])
            symbol++;
        word = word * symbols + symbol;
    }
    conditions[0] = (uint32_t)word;
    return 1;
}

// Inside, the distance to the nearest edge of a band. Outside, the sum of the moves that it would take to get in.
double word_margin(const Criteria *criteria, MetricId id, Summary summary, size_t condition) {
    double curve[LONGEST_WORD] = {0}, nearest = INFINITY, missed = 0;
    if (!word_curve(criteria, id, summary, curve))
        return NAN;
    size_t symbols = word_symbols(criteria, id);
    for (size_t place = 0; place < word_length(criteria, id); place++) {
        size_t symbol = word_symbol(criteria, id, condition, place);
        double above = symbol ? curve[place] - criteria->cuts[symbols][symbol - 1] : INFINITY;
        double below = symbol + 1 < symbols ? criteria->cuts[symbols][symbol] - curve[place] : INFINITY;
        double inside = MIN(above, below == 0 ? 1e-300 : below); // a value on a cut is in the lower band
        nearest = MIN(nearest, inside);
        missed += MIN(inside, 0);
    }
    return nearest > 0 ? nearest : missed;
}

double word_measure(const Criteria *criteria, MetricId id, Summary summary, size_t condition) {
    double curve[LONGEST_WORD] = {0};
    size_t length = word_length(criteria, id);
    return length && word_curve(criteria, id, summary, curve) ? curve[condition % length] : NAN;
}
