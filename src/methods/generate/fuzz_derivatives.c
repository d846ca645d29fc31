// The derivative of each goal's own measure with respect to the signals that it is made of.
#include "methods/generate/fuzzer.h"
#include "rnnscope/base/memory.h"

#include <math.h>

// How far inside its band a symbol is pushed, in deviations, so that mending one does not spoil the next.
static const double WORD_SLACK = 0.08;

typedef struct {
    const Criteria *criteria;
    const Run *run;
    Backward *backward;
    size_t rnn, input;
    Summary summary;
    MetricId id;
    size_t condition;
} Sight;

static double sign_of(double value) {
    return value < 0 ? -1 : 1;
}

static float *slopes_of(const Sight *sight, Signal signal, size_t step) {
    return backward_signal_gradient(sight->backward, sight->rnn, signal, step, sight->input);
}

static void push_sums(const Sight *sight, size_t step, double pos, double neg) {
    const float *h = run_signal(sight->run, sight->rnn, SIGNAL_H, step, sight->input);
    float *slopes = slopes_of(sight, SIGNAL_H, step);
    for (size_t unit = 0; unit < sight->criteria->units; unit++)
        slopes[unit] += (float)(h[unit] > 0 ? pos : neg);
}

static void push_magnitude(const Sight *sight, size_t step, double slope) {
    slope *= sign_of(sight->summary.steps[step].pos + sight->summary.steps[step].neg);
    push_sums(sight, step, slope, slope);
}

static size_t step_of(const Sight *sight) {
    return condition_step(sight->criteria, sight->id, sight->summary, sight->condition);
}

static double shortfall_of(const Sight *sight) {
    return -metrics[sight->id].margin(sight->criteria, sight->id, sight->summary, sight->condition);
}

static double aim_at_change(const Sight *sight) {
    const Criteria *criteria = sight->criteria;
    size_t step = step_of(sight), earlier = criteria->backwards ? step + 1 : step - 1;
    StepSummary now = sight->summary.steps[step],
                then = earlier < criteria->steps ? sight->summary.steps[earlier] : (StepSummary){0};
    double pos = sign_of(now.pos - then.pos), neg = sign_of(now.neg - then.neg);
    if (sight->id == METRIC_STEPWISE)
        pos = neg = sign_of(now.pos + now.neg - then.pos - then.neg) /
                    (criteria->profile.most_change - criteria->profile.least_change);
    push_sums(sight, step, pos, neg);
    if (earlier < criteria->steps)
        push_sums(sight, earlier, -pos, -neg);
    return shortfall_of(sight);
}

static double aim_at_gate(const Sight *sight) {
    Signal gate = rnn_layer(sight->run->model, sight->rnn)->kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z;
    float *slopes = slopes_of(sight, gate, step_of(sight));
    for (size_t unit = 0; unit < sight->criteria->units; unit++)
        slopes[unit] += 1 / (float)sight->criteria->units;
    return shortfall_of(sight);
}

static double aim_at_boundary(const Sight *sight) {
    push_magnitude(sight, step_of(sight), 1 / (sight->criteria->profile.most - sight->criteria->profile.least));
    return shortfall_of(sight);
}

// The move that takes each place of the curve into its band, as a unit vector. Returns its length.
static double word_moves(const Sight *sight, double *curve, double *moves) {
    size_t symbols = word_symbols(sight->criteria, sight->id), length = word_length(sight->criteria, sight->id);
    const double *cuts = sight->criteria->cuts[symbols];
    double norm = 0;
    word_curve(sight->criteria, sight->id, sight->summary, curve);
    for (size_t place = 0; place < length; place++) {
        size_t symbol = word_symbol(sight->criteria, sight->id, sight->condition, place);
        double low = symbol ? cuts[symbol - 1] : -INFINITY, high = symbol + 1 < symbols ? cuts[symbol] : INFINITY;
        double slack = MIN(WORD_SLACK, (high - low) / 4);
        moves[place] = CLAMP(curve[place], low + slack, high - slack) - curve[place];
        norm = hypot(norm, moves[place]);
    }
    for (size_t place = 0; norm > 0 && place < length; place++)
        moves[place] /= norm;
    return norm;
}

// Through z = (v − mean) / deviation, over the word's own steps.
static double aim_at_sequence(const Sight *sight) {
    double curve[LONGEST_WORD] = {0}, moves[LONGEST_WORD] = {0}, shortfall = word_moves(sight, curve, moves);
    double length = (double)word_length(sight->criteria, sight->id), mean = 0, along = 0, sum = 0, squares = 0;
    Range span = word_steps(sight->criteria, sight->id, sight->summary);
    bool pos = sight->id == METRIC_SEQUENCE_POS;
    size_t steps[LONGEST_WORD], count = 0;
    for (size_t step = span.begin; step < span.end; step++) {
        const StepSummary *at = &sight->summary.steps[step];
        if (!at->counts)
            continue;
        double value = pos ? at->pos : at->neg;
        sum += value / length;
        squares += value * value / length;
        mean += moves[count] / length;
        along += moves[count] * curve[count] / length;
        steps[count++] = step;
    }
    double deviation = sqrt(MAX(squares - sum * sum, 1e-4));
    for (size_t place = 0; place < count; place++) {
        double slope = (moves[place] - mean - along * curve[place]) / deviation;
        push_sums(sight, steps[place], pos ? slope : 0, pos ? 0 : slope);
    }
    return shortfall;
}

// Of n steps that count, the k-th covers [k/n, (k+1)/n) of the span, which the segments share equally.
static double aim_at_temporal(const Sight *sight) {
    double curve[LONGEST_WORD] = {0}, moves[LONGEST_WORD] = {0}, shortfall = word_moves(sight, curve, moves);
    Range span = sight->criteria->profile_steps;
    size_t segments = sight->criteria->temporal_segments;
    double count = 0, done = 0;
    for (size_t step = span.begin; step < span.end; step++)
        count += sight->summary.steps[step].counts;
    for (size_t step = span.begin; step < span.end; step++) {
        if (!sight->summary.steps[step].counts)
            continue;
        double from = done++ * (double)segments / count, to = done * (double)segments / count, slope = 0;
        for (size_t segment = 0; segment < segments; segment++)
            slope += moves[segment] * fmax(fmin(to, (double)segment + 1) - fmax(from, (double)segment), 0);
        push_magnitude(sight, step, slope / sight->criteria->profile.deviation);
    }
    return shortfall;
}

static double aim_at_last(const Sight *sight) {
    const Profile *profile = &sight->criteria->profile;
    size_t each = conditions_per_unit(sight->criteria, sight->id), facet = sight->condition % each;
    double slope = sight->id == METRIC_NEURON ? 1 : 2 / (profile->high - profile->low), shortfall = shortfall_of(sight);
    bool down = sight->id == METRIC_NBC && facet == 0;
    if (sight->id == METRIC_KMNC)
        down = metrics[sight->id].measure(sight->criteria, sight->id, sight->summary, sight->condition) >
               (2 * (double)facet + 1) / KMNC_SECTIONS - 1;
    slopes_of(sight, SIGNAL_H, step_of(sight))[sight->condition / each] += (float)(down ? -slope : slope);
    return shortfall;
}

// A summary rounds the gate, which would hide slow progress, so this reads the trace.
static double aim_at_saturation(const Sight *sight) {
    size_t each = conditions_per_unit(sight->criteria, sight->id), unit = sight->condition / each,
           step =
               saturating_step(sight->run, sight->rnn, sight->input, sight->summary, sight->criteria, sight->condition);
    Signal gate = summary_gate(sight->criteria->gates, sight->condition % each / 2);
    double value = run_signal(sight->run, sight->rnn, gate, step, sight->input)[unit];
    bool up = sight->condition % 2;
    slopes_of(sight, gate, step)[unit] += up ? 1 : -1;
    return (up ? 1 - value : value) - sight->criteria->thresholds[sight->id];
}

static double (*const aims[METRICS])(const Sight *sight) = {
    [METRIC_CELL] = aim_at_change,
    [METRIC_GATE] = aim_at_gate,
    [METRIC_SEQUENCE_POS] = aim_at_sequence,
    [METRIC_SEQUENCE_NEG] = aim_at_sequence,
    [METRIC_STEPWISE] = aim_at_change,
    [METRIC_BOUNDARY] = aim_at_boundary,
    [METRIC_TEMPORAL] = aim_at_temporal,
    [METRIC_NEURON] = aim_at_last,
    [METRIC_SNAC] = aim_at_last,
    [METRIC_KMNC] = aim_at_last,
    [METRIC_NBC] = aim_at_last,
    [METRIC_SATURATION] = aim_at_saturation,
};

// Towards the answer that is nearest to winning. Odd laps each take one rival, to get out of a dead end.
static double aim_at_answer(const AttackGoal *aim, size_t lap, const Run *run, Backward *backward, size_t input) {
    size_t rival = aim->rivals - 1 - lap / 2 % aim->rivals;
    if (lap % 2 == 0 || isinf(aim_margin(aim, run, input, rival)))
        rival = aim_leader(aim, run, input);
    aim_seed(aim, run, backward, input, rival);
    return aim_margin(aim, run, input, rival) + 2 * aim->safety;
}

double goal_set_gradient(const Fuzzer *fuzzer, Goal goal, const Lane *lane, const Run *run, Backward *backward,
                         size_t input) {
    const FuzzPlan *plan = fuzzer->plan;
    if (goal.kind != GOAL_COVER)
        return aim_at_answer(&fuzzer->aims[lane->seed], goal.lap, run, backward, input);
    Sight sight = {plan->criteria,      run, backward, plan->rnn, input, lane->summary, goal.condition.metric,
                   goal.condition.index};
    return isnan(shortfall_of(&sight)) ? NAN : aims[sight.id](&sight);
}
