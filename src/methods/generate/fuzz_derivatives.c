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
} Objective;

static double sign_of(double value) {
    return value < 0 ? -1 : 1;
}

static float *signal_gradient(const Objective *objective, Signal signal, size_t step) {
    return backward_signal_gradient(objective->backward, objective->rnn, signal, step, objective->input);
}

static void add_sums_gradient(const Objective *objective, size_t step, double pos, double neg) {
    const float *h = run_signal(objective->run, objective->rnn, SIGNAL_H, step, objective->input);
    float *gradient = signal_gradient(objective, SIGNAL_H, step);
    for (size_t unit = 0; unit < objective->criteria->units; unit++)
        gradient[unit] += (float)(h[unit] > 0 ? pos : neg);
}

static void add_magnitude_gradient(const Objective *objective, size_t step, double gradient) {
    gradient *= sign_of(objective->summary.steps[step].pos + objective->summary.steps[step].neg);
    add_sums_gradient(objective, step, gradient, gradient);
}

static size_t step_of(const Objective *objective) {
    return condition_step(objective->criteria, objective->id, objective->summary, objective->condition);
}

static double shortfall_of(const Objective *objective) {
    return -metrics[objective->id].margin(objective->criteria, objective->id, objective->summary, objective->condition);
}

static double gradient_of_change(const Objective *objective) {
    const Criteria *criteria = objective->criteria;
    size_t step = step_of(objective), earlier = criteria->backwards ? step + 1 : step - 1;
    StepSummary now = objective->summary.steps[step],
                then = earlier < criteria->steps ? objective->summary.steps[earlier] : *objective->summary.initial;
    double pos = sign_of(now.pos - then.pos), neg = sign_of(now.neg - then.neg);
    if (objective->id == METRIC_STEPWISE)
        pos = neg = sign_of(now.pos + now.neg - then.pos - then.neg) /
                    (criteria->profile.most_change - criteria->profile.least_change);
    add_sums_gradient(objective, step, pos, neg);
    if (earlier < criteria->steps)
        add_sums_gradient(objective, earlier, -pos, -neg);
    return shortfall_of(objective);
}

static double gradient_of_gate(const Objective *objective) {
    Signal gate = rnn_layer(objective->run->model, objective->rnn)->kind == LAYER_LSTM ? SIGNAL_F : SIGNAL_Z;
    float *gradient = signal_gradient(objective, gate, step_of(objective));
    for (size_t unit = 0; unit < objective->criteria->units; unit++)
        gradient[unit] += 1 / (float)objective->criteria->units;
    return shortfall_of(objective);
}

static double gradient_of_boundary(const Objective *objective) {
    add_magnitude_gradient(objective, step_of(objective),
                           1 / (objective->criteria->profile.most - objective->criteria->profile.least));
    return shortfall_of(objective);
}

// The move that takes each place of the curve into its band, as a unit vector. Returns its length.
static double word_moves(const Objective *objective, double *curve, double *moves) {
    size_t symbols = word_symbols(objective->criteria, objective->id),
           length = word_length(objective->criteria, objective->id);
    const double *cuts = objective->criteria->cuts[symbols];
    double norm = 0;
    word_curve(objective->criteria, objective->id, objective->summary, curve);
    for (size_t place = 0; place < length; place++) {
        size_t symbol = word_symbol(objective->criteria, objective->id, objective->condition, place);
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
static double gradient_of_sequence(const Objective *objective) {
    double curve[LONGEST_WORD] = {0}, moves[LONGEST_WORD] = {0}, shortfall = word_moves(objective, curve, moves);
    double length = (double)word_length(objective->criteria, objective->id), mean = 0, along = 0, sum = 0, squares = 0;
    Range span = word_steps(objective->criteria, objective->id, objective->summary);
    bool pos = objective->id == METRIC_SEQUENCE_POS;
    size_t steps[LONGEST_WORD], count = 0;
    for (size_t step = span.begin; step < span.end; step++) {
        const StepSummary *at = &objective->summary.steps[step];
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
        double gradient = (moves[place] - mean - along * curve[place]) / deviation;
        add_sums_gradient(objective, steps[place], pos ? gradient : 0, pos ? 0 : gradient);
    }
    return shortfall;
}

// Of n steps that count, the k-th covers [k/n, (k+1)/n) of the span, which the segments share equally.
static double gradient_of_temporal(const Objective *objective) {
    double curve[LONGEST_WORD] = {0}, moves[LONGEST_WORD] = {0}, shortfall = word_moves(objective, curve, moves);
    Range span = objective->criteria->profile_steps;
    size_t segments = objective->criteria->temporal_segments;
    double count = 0, done = 0;
    for (size_t step = span.begin; step < span.end; step++)
        count += objective->summary.steps[step].counts;
    for (size_t step = span.begin; step < span.end; step++) {
        if (!objective->summary.steps[step].counts)
            continue;
        double from = done++ * (double)segments / count, to = done * (double)segments / count, gradient = 0;
        for (size_t segment = 0; segment < segments; segment++)
            gradient += moves[segment] * fmax(fmin(to, (double)segment + 1) - fmax(from, (double)segment), 0);
        add_magnitude_gradient(objective, step, gradient / objective->criteria->profile.deviation);
    }
    return shortfall;
}

static double gradient_of_last(const Objective *objective) {
    const Profile *profile = &objective->criteria->profile;
    size_t each = conditions_per_unit(objective->criteria, objective->id), facet = objective->condition % each;
    double gradient = objective->id == METRIC_NEURON ? 1 : 2 / (profile->high - profile->low),
           shortfall = shortfall_of(objective);
    bool down = objective->id == METRIC_NBC && facet == 0;
    if (objective->id == METRIC_KMNC)
        down = metrics[objective->id].measure(objective->criteria, objective->id, objective->summary,
                                              objective->condition) > (2 * (double)facet + 1) / KMNC_SECTIONS - 1;
    signal_gradient(objective, SIGNAL_H, step_of(objective))[objective->condition / each] +=
        (float)(down ? -gradient : gradient);
    return shortfall;
}

// A summary rounds the gate, which would hide slow progress, so this reads the trace.
static double gradient_of_saturation(const Objective *objective) {
    size_t each = conditions_per_unit(objective->criteria, objective->id), unit = objective->condition / each,
           step = saturating_step(objective->run, objective->rnn, objective->input, objective->summary,
                                  objective->criteria, objective->condition);
    Signal gate = summary_gate(objective->criteria->gates, objective->condition % each / 2);
    double value = run_signal(objective->run, objective->rnn, gate, step, objective->input)[unit];
    bool up = objective->condition % 2;
    signal_gradient(objective, gate, step)[unit] += up ? 1 : -1;
    return (up ? 1 - value : value) - objective->criteria->thresholds[objective->id];
}

static double (*const attack_goals[METRICS])(const Objective *objective) = {
    [METRIC_CELL] = gradient_of_change,
    [METRIC_GATE] = gradient_of_gate,
    [METRIC_SEQUENCE_POS] = gradient_of_sequence,
    [METRIC_SEQUENCE_NEG] = gradient_of_sequence,
    [METRIC_STEPWISE] = gradient_of_change,
    [METRIC_BOUNDARY] = gradient_of_boundary,
    [METRIC_TEMPORAL] = gradient_of_temporal,
    [METRIC_NEURON] = gradient_of_last,
    [METRIC_SNAC] = gradient_of_last,
    [METRIC_KMNC] = gradient_of_last,
    [METRIC_NBC] = gradient_of_last,
    [METRIC_SATURATION] = gradient_of_saturation,
};

// Towards the answer that is nearest to winning. Odd laps each take one rival, to get out of a dead end.
static double gradient_of_answer(const AttackGoal *attack_goal, size_t tries, const Run *run, Backward *backward,
                                 size_t input) {
    size_t rival = attack_goal->rivals - 1 - tries / 2 % attack_goal->rivals;
    if (tries % 2 == 0 || isinf(attack_goal_margin(attack_goal, run, input, rival)))
        rival = attack_goal_next_rival(attack_goal, run, input);
    attack_goal_set_gradient(attack_goal, run, backward, input, rival);
    return attack_goal_margin(attack_goal, run, input, rival) + 2 * attack_goal->safety;
}

double goal_set_gradient(const Fuzzer *fuzzer, Goal goal, const Slot *slot, const Run *run, Backward *backward,
                         size_t input) {
    const FuzzPlan *plan = fuzzer->plan;
    if (goal.kind != GOAL_COVER)
        return gradient_of_answer(&fuzzer->attack_goals[slot->seed], goal.tries, run, backward, input);
    Objective objective = {plan->criteria,      run, backward, plan->rnn, input, slot->summary, goal.condition.metric,
                           goal.condition.index};
    return isnan(shortfall_of(&objective)) ? NAN : attack_goals[objective.id](&objective);
}
