// Settles the profile and the thresholds, and which metrics can give a verdict.
#include "methods/coverage/kinds.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { USUAL_WORD = 5 };

#define WITHHOLD(criteria, id, verdict, ...)                                                                           \
    ((criteria)->verdicts[id] = (verdict),                                                                             \
     snprintf((criteria)->reasons[id], sizeof(criteria)->reasons[id], __VA_ARGS__))

static void find_cuts(Criteria *criteria, size_t symbols) {
    for (size_t k = 0; k + 1 < symbols; k++) {
        double x = 0; // Newton's method on the normal distribution
        for (int round = 0; round < 20; round++)
            x -= (erfc(-x * M_SQRT1_2) / 2 - (double)(k + 1) / (double)symbols) * sqrt(2 * M_PI) * exp(x * x / 2);
        criteria->cuts[symbols][k] = x;
    }
}

static void widen(double *least, double *most, double value) {
    if (isfinite(value)) {
        *least = MIN(*least, value);
        *most = MAX(*most, value);
    }
}

static Profile take_profile(const Criteria *criteria, const Summaries *reference, bool bounded) {
    Profile profile = {
        INFINITY, -INFINITY, 0, 0, INFINITY, -INFINITY, bounded ? -1 : INFINITY, bounded ? 1 : -INFINITY};
    double count = 0, sum = 0, squares = 0, origin = NAN;
    for (size_t index = 0; index < reference->count; index++) {
        Summary summary = summary_of(reference, index);
        for (size_t step = criteria->profile_steps.begin; step < MIN(criteria->profile_steps.end, reference->steps);
             step++) {
            double magnitude = magnitude_at(summary, step);
            if (isnan(magnitude))
                continue;
            origin = count++ > 0 ? origin : magnitude; // sums about a value of the data do not cancel
            sum += magnitude - origin;
            squares += (magnitude - origin) * (magnitude - origin);
            widen(&profile.least, &profile.most, magnitude);
            widen(&profile.least_change, &profile.most_change,
                  change_at(summary, step, reference->steps, criteria->backwards));
        }
        for (size_t unit = 0; !bounded && unit < reference->units; unit++)
            widen(&profile.low, &profile.high, summary.last[unit]);
    }
    profile.mean = count > 0 ? origin + sum / count : NAN;
    profile.deviation = count > 0 ? sqrt(MAX(squares - sum * sum / count, 0) / count) : NAN;
    return profile;
}

// Halfway between the steps' highest measures, so that the reference covers three quarters of the steps it reaches.
static double usual_threshold(const Criteria *criteria, const Summaries *reference, MetricId id) {
    double *highest = NEW(double, reference->steps);
    size_t *order = NEW(size_t, reference->steps), reached = 0;
    for (size_t step = 0; step < reference->steps; step++)
        highest[step] = NAN;
    for (size_t index = 0; index < reference->count; index++) {
        Summary summary = summary_of(reference, index);
        for (size_t step = 0; step < reference->steps; step++) {
            double measure = id == METRIC_CELL ? cell_change_at(summary, step, reference->steps, criteria->backwards)
                                               : gate_at(summary, step);
            reached += isnan(highest[step]) && !isnan(measure);
            highest[step] = measure > highest[step] || isnan(highest[step]) ? measure : highest[step];
        }
    }
    order_descending(highest, reference->steps, order);
    size_t next = divide_up(3 * reached, 4);
    double last = reached ? highest[order[next - 1]] : NAN;
    while (next < reached && highest[order[next]] == last)
        next++;
    double threshold = (last + (next < reached ? highest[order[next]] : 0.98 * last)) / 2;
    free(highest);
    free(order);
    return threshold;
}

static void settle_threshold(Criteria *criteria, const Summaries *reference, const Criteria *earlier, MetricId id) {
    if (!isnan(criteria->thresholds[id]) || criteria->verdicts[id] != VERDICT_GIVEN)
        return;
    criteria->automatic[id] = true;
    if (earlier && earlier->automatic[id])
        criteria->thresholds[id] = earlier->thresholds[id];
    else if (reference->count >= FEWEST_FOR_THRESHOLDS)
        criteria->thresholds[id] = usual_threshold(criteria, reference, id);
    if (isnan(criteria->thresholds[id]))
        WITHHOLD(criteria, id, VERDICT_PENDING,
                 "%s cannot set a threshold; set %s.threshold, or give a --reference of %d or more finite inputs",
                 counted(reference->count, "reference input").text, metrics[id].name, FEWEST_FOR_THRESHOLDS);
}

// False when the span does not fit; it is then cut to what does.
static bool fit_span(Range *span, size_t steps) {
    bool fits = span->begin < steps && (span->end <= steps || span->end == SIZE_MAX);
    *span = (Range){MIN(span->begin, steps - 1), MIN(span->end, steps)};
    return fits;
}

static void refuse_span(Criteria *criteria, MetricId id, const char *name, Range span) {
    WITHHOLD(criteria, id, VERDICT_REFUSED, "%s is %zu:%s, and the layer has steps 0:%zu; set it within those", name,
             span.begin, span.end == SIZE_MAX ? "" : phrase("%zu", span.end).text, criteria->steps);
}

static size_t count_words(Criteria *criteria, MetricId id) {
    size_t length = word_length(criteria, id), symbols = word_symbols(criteria, id), words = 1;
    for (size_t place = 0; place < MIN(length, LONGEST_WORD + 1); place++)
        words = size_product(words, symbols);
    if (words <= MOST_WORDS)
        return words;
    WITHHOLD(criteria, id, VERDICT_REFUSED,
             "%zu symbols in %zu places make more than %s words, too many to hold; use fewer of either", symbols,
             length, with_commas(MOST_WORDS).text);
    return 0;
}

static bool states_are_finite(const Summaries *reference) {
    for (size_t index = 0; index < reference->count; index++)
        for (const StepSummary *step = summary_of(reference, index).steps, *end = step + reference->steps; step < end;
             step++)
            if (!isfinite(step->pos + step->neg))
                return false;
    return true;
}

static void check_scales(Criteria *criteria, const Summaries *reference) {
    const Profile *profile = &criteria->profile;
    const double spreads[METRICS] = {[METRIC_STEPWISE] = profile->most_change - profile->least_change,
                                     [METRIC_BOUNDARY] = profile->most - profile->least,
                                     [METRIC_TEMPORAL] = profile->deviation,
                                     [METRIC_SNAC] = profile->high - profile->low,
                                     [METRIC_KMNC] = profile->high - profile->low,
                                     [METRIC_NBC] = profile->high - profile->low};
    static const MetricId scaled[] = {METRIC_STEPWISE, METRIC_BOUNDARY, METRIC_TEMPORAL,
                                      METRIC_SNAC,     METRIC_KMNC,     METRIC_NBC};

    for (size_t k = 0; k < COUNT_OF(scaled); k++)
        if (!(spreads[scaled[k]] > 1e-9) && criteria->verdicts[scaled[k]] == VERDICT_GIVEN)
            WITHHOLD(criteria, scaled[k], VERDICT_PENDING, "%s",
                     states_are_finite(reference)
                         ? "the layer is constant on the reference, so there is no range to scale by; give a "
                           "--reference that varies"
                         : "the layer's states are not finite on the reference, so there is no range to scale by");
}

void criteria_init(Criteria *criteria, const Model *model, size_t rnn, size_t steps, const Summaries *reference,
                   const CoverageOptions *options) {
    const Layer *layer = rnn_layer(model, rnn);
    *criteria = (Criteria){steps,
                           reference->units,
                           reference->gates,
                           rnn_direction(model, rnn)->reads_backwards,
                           .profile_steps = options->profile_steps,
                           .sequence_length = MIN(USUAL_WORD, steps),
                           .sequence_symbols = options->sequence_symbols,
                           .temporal_symbols = options->temporal_symbols,
                           .temporal_segments = options->temporal_segments};
    memcpy(criteria->thresholds, options->thresholds, sizeof criteria->thresholds);
    criteria->thresholds[METRIC_SATURATION] =
        round(criteria->thresholds[METRIC_SATURATION] * GATE_LEVELS) / GATE_LEVELS;
    find_cuts(criteria, criteria->sequence_symbols);
    find_cuts(criteria, criteria->temporal_symbols);
    if (!fit_span(&criteria->profile_steps, steps))
        for (MetricId id = METRIC_STEPWISE; id <= METRIC_TEMPORAL; id++)
            refuse_span(criteria, id, "profile.steps", options->profile_steps);
    if (options->has_sequence_steps) {
        criteria->sequence_steps = options->sequence_steps;
        if (!fit_span(&criteria->sequence_steps, steps))
            for (MetricId id = METRIC_SEQUENCE_POS; id <= METRIC_SEQUENCE_NEG; id++)
                refuse_span(criteria, id, "sequence.steps", options->sequence_steps);
        criteria->sequence_length = criteria->sequence_steps.end - criteria->sequence_steps.begin;
    }
    bool bounded =
        (layer->activation.kind == ACTIVATION_TANH || layer->activation.kind == ACTIVATION_SOFTSIGN) &&
        (layer->gate_activation.kind == ACTIVATION_SIGMOID || layer->gate_activation.kind == ACTIVATION_HARD_SIGMOID);
    const Criteria *earlier = options->earlier;
    bool profiled = earlier && !earlier->profile_is_stored &&
                    earlier->profile_steps.begin == criteria->profile_steps.begin &&
                    earlier->profile_steps.end == criteria->profile_steps.end;
    criteria->profile = options->profile ? *options->profile
                        : profiled       ? earlier->profile
                                         : take_profile(criteria, reference, bounded);
    criteria->profile_is_stored = options->profile != NULL;
    check_scales(criteria, reference);
    for (MetricId id = 0; id < METRICS; id++) {
        Range span = metric_steps(criteria, id);
        if (!criteria->gates && (id == METRIC_GATE || id == METRIC_SATURATION))
            WITHHOLD(criteria, id, VERDICT_ABSENT, "a simple RNN has no gates");
        if (criteria->verdicts[id] == VERDICT_GIVEN || criteria->verdicts[id] == VERDICT_PENDING)
            criteria->totals[id] = metrics[id].kind == BY_STEP   ? span.end - span.begin
                                   : metrics[id].kind == BY_WORD ? count_words(criteria, id)
                                                                 : criteria->units * conditions_per_unit(criteria, id);
    }
    settle_threshold(criteria, reference, earlier, METRIC_CELL);
    settle_threshold(criteria, reference, earlier, METRIC_GATE);
}

static bool same_number(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

bool criteria_agree(const Criteria *a, const Criteria *b, MetricId id) {
    const Profile *p = &a->profile, *q = &b->profile;
    bool same_profile =
        same_number(p->mean, q->mean) && same_number(p->most, q->most) && same_number(p->most_change, q->most_change) &&
        a->profile_steps.begin == b->profile_steps.begin && a->profile_steps.end == b->profile_steps.end;
    bool same_words = a->sequence_steps.begin == b->sequence_steps.begin &&
                      a->sequence_steps.end == b->sequence_steps.end && word_symbols(a, id) == word_symbols(b, id);
    return a->verdicts[id] == b->verdicts[id] && a->totals[id] == b->totals[id] &&
           same_number(a->thresholds[id], b->thresholds[id]) &&
           (metrics[id].kind == BY_UNIT ? p->low == q->low && p->high == q->high
                                        : same_profile && (metrics[id].kind == BY_STEP || same_words));
}

bool criteria_all_agree(const Criteria *a, const Criteria *b) {
    MetricId id = 0;
    while (id < METRICS && criteria_agree(a, b, id))
        id++;
    return id == METRICS;
}
