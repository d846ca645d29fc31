// What a memory profile may claim.
#include "features/memory/memory.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

static const float FEW_ANSWERS = 0.05F, NEARLY = 0.9F;
static const double APART = 1.5;

// NOT_FOUND if so many never are.
static size_t step_when_decided(const MemoryProfile *profile, float share) {
    for (size_t part = 0; part < profile->parts; part++)
        if (profile->decided[part] >= share)
            return memory_profile_steps(profile, part).end - 1;
    return NOT_FOUND;
}

// This is about the read-out alone. When the state knows the answer is for the probe to say.
static void describe_deciding(const MemoryProfile *profile, Findings *findings) {
    size_t half = step_when_decided(profile, 0.5F), most = step_when_decided(profile, 0.9F);
    double undecided = 1 - profile->decided[profile->parts - 1];
    Finding *finding;
    if (half == NOT_FOUND)
        finding = findings_add(findings, "%.0f%% of the answers end as a toss-up.", 100 * undecided);
    else if (most == NOT_FOUND)
        finding = findings_add(findings, "Half the read-outs settle by step %zu; %.0f%% end as a toss-up.", half,
                               100 * undecided);
    else if (half == most)
        finding = findings_add(findings, "Nine in ten read-outs settle by step %zu.", most);
    else
        finding = findings_add(findings, "Half the read-outs settle by step %zu, and nine in ten by %zu.", half, most);
    finding_measured(finding, "half", half == NOT_FOUND ? NAN : (double)half);
    finding_measured(finding, "nine_in_ten", most == NOT_FOUND ? NAN : (double)most);
    finding_measured(finding, "toss_ups", undecided);
    if (half != NOT_FOUND)
        finding_shown_by(finding, "goto %zu", half);
}

static const float *wipe_costs(const MemoryProfile *profile) {
    return profile->moved ? profile->moved : profile->lost;
}

static Phrase cost_number(const MemoryProfile *profile, float cost) {
    return profile->moved ? phrase("%.2g", cost) : phrase("%.0f%%", 100 * cost);
}

static Phrase cost_text(const MemoryProfile *profile, float cost) {
    return phrase(profile->moved ? "moves the output by %s on average" : "changes %s of the answers",
                  cost_number(profile, cost).text);
}

// A wipe also makes a state that the model never met. So the start is said to matter only if another's would not do.
static void describe_start(const MemoryProfile *profile, float bearable, Findings *findings) {
    size_t step = memory_profile_steps(profile, 1).begin;
    Phrase wipe = cost_text(profile, wipe_costs(profile)[1]), swap = cost_number(profile, profile->swapped);
    Finding *finding;
    if (isnan(profile->swapped))
        finding = findings_add(findings, "A wipe as early as step %zu %s.", step, wipe.text);
    else if (profile->swapped > bearable)
        finding =
            findings_add(findings, "It needs the very start: a wipe at step %zu %s, and another input's start %s.",
                         step, wipe.text, swap.text);
    else
        finding =
            findings_add(findings, "Any start will do, but not none: a wipe at step %zu %s, another input's start %s.",
                         step, wipe.text, swap.text);
    finding_measured(finding, "step", (double)step);
    finding_measured(finding, "wiped", wipe_costs(profile)[1]);
    finding_measured(finding, "swapped", profile->swapped);
    if (!isnan(profile->swapped))
        finding_controlled(finding, "the same steps taken from another input");
    finding_shown_by(finding, "goto %zu", step);
}

// The last part before which all can be forgotten at little cost.
static size_t last_bearable(const MemoryProfile *profile, float bearable) {
    size_t part = 0;
    while (part + 1 < profile->parts && wipe_costs(profile)[part + 1] <= bearable)
        part++;
    return part;
}

static float worst_cost(const MemoryProfile *profile) {
    return wipe_costs(profile)[index_of_largest(wipe_costs(profile), profile->parts)];
}

static float bearable_cost(const MemoryProfile *profile) {
    return profile->moved ? worst_cost(profile) / 10 : FEW_ANSWERS;
}

static bool reads_forwards(const Model *model) {
    bool forwards = true;
    for (size_t rnn = 0; rnn < model->rnn_count; rnn++)
        forwards = forwards && !rnn_direction(model, rnn)->reads_backwards;
    return forwards;
}

static void describe_needed_steps(const MemoryProfile *profile, float bearable, Findings *findings) {
    const float *costs = wipe_costs(profile);
    size_t part = last_bearable(profile, bearable);
    size_t first = memory_profile_steps(profile, part).begin;
    if (!part) {
        describe_start(profile, bearable, findings);
    } else if (profile->ends_together) {
        Finding *finding =
            findings_add(findings, "The last %s will do: forgetting the rest %s.",
                         counted(profile->steps - first, "step").text, cost_text(profile, costs[part]).text);
        finding_measured(finding, "step", (double)first);
        finding_measured(finding, "wiped", costs[part]);
        finding_measured(finding, "bearable", bearable);
        finding_shown_by(finding, "goto %zu", first);
    }
}

// One step is named only if no other comes within a tenth of it, or within two standard errors.
static void describe_worst_wipe(const MemoryProfile *profile, float worst, Findings *findings) {
    const float *costs = wipe_costs(profile);
    float near = profile->moved
                     ? NEARLY * worst
                     : fminf(NEARLY * worst, worst - 2 * sqrtf(worst * (1 - worst) / (float)profile->inputs));
    size_t first = 1, last = profile->parts - 1;
    while (costs[first] < near || costs[first] == 0)
        first++;
    while (costs[last] < near || costs[last] == 0)
        last--;
    size_t from = memory_profile_steps(profile, first).begin, to = memory_profile_steps(profile, last).begin;
    Finding *finding = from == to ? findings_add(findings, "A wipe costs most at step %zu, where it %s.", from,
                                                 cost_text(profile, worst).text)
                                  : findings_add(findings, "The worst wipe, among steps %zu to %zu, %s.", from, to,
                                                 cost_text(profile, worst).text);
    finding_measured(finding, "from", (double)from);
    finding_measured(finding, "to", (double)to);
    finding_measured(finding, "wiped", worst);
    finding_controlled(finding, "wipes at the other steps");
    finding_shown_by(finding, "goto %zu", from);
}

static void describe_forgetting(const Model *model, const MemoryProfile *profile, Findings *findings) {
    float worst = worst_cost(profile), bearable = bearable_cost(profile);
    if (!isfinite(worst))
        return;
    if (worst <= bearable) {
        finding_measured(findings_add(findings, "No wipe of the state that was tried %s.",
                                      profile->moved           ? "moves the output"
                                      : profile->last_row_only ? "changes more than 5% of the last answers"
                                                               : "changes more than 5% of the answers"),
                         "wiped", worst);
        return;
    }
    if (reads_forwards(model))
        describe_needed_steps(profile, bearable, findings);
    describe_worst_wipe(profile, worst, findings);
}

static void describe_ages(const MemoryProfile *profile, size_t holding, Findings *findings) {
    size_t unit = profile->order[0];
    double oldest = profile->ages[unit], next = holding > 1 ? profile->ages[profile->order[1]] : NAN,
           median = (profile->ages[profile->order[holding / 2]] + profile->ages[profile->order[(holding - 1) / 2]]) / 2;
    Finding *finding;
    if (holding == 1)
        finding = findings_add(findings, "Unit %zu ends with a memory %.1f steps old.", unit, oldest);
    else if (oldest >= APART * next && oldest >= next + 1)
        finding = findings_add(findings, "Unit %zu has by far the oldest memory, %.1f steps; the next has %.1f.", unit,
                               oldest, next);
    else
        finding = findings_add(findings, "No unit's age stands apart: up to %.1f steps, median %.1f.", oldest, median);
    finding_measured(finding, "unit", (double)unit);
    finding_measured(finding, "oldest", oldest);
    finding_measured(finding, "next", next);
    finding_measured(finding, "median", median);
    if (holding > 1)
        finding_controlled(finding, "the next oldest unit");
    finding_shown_by(finding, "unit %zu", unit);
}

static void describe_units(const Model *model, const MemoryProfile *profile, Findings *findings) {
    size_t holding = 0;
    while (holding < profile->units && !isnan(profile->ages[profile->order[holding]]))
        holding++;
    if (rnn_layer(model, profile->rnn)->kind == LAYER_RNN) {
        findings_add(findings, "This layer has no gates, so each step writes its units anew.");
        return;
    }
    if (holding)
        describe_ages(profile, holding, findings);
    if (holding < profile->units)
        finding_measured(findings_add(findings, "%zu of %s end empty.", profile->units - holding,
                                      counted(profile->units, "unit").text),
                         "empty", (double)(profile->units - holding));
}

// Where each step has a question of its own, no answer is meant to hold.
static bool can_settle(const Session *session, const MemoryProfile *profile) {
    return !session->task.answers_each_step && !session->task.rows_side && !profile->answers_elsewhere;
}

void memory_findings(const Session *session, const MemoryProfile *profile, const Probe *probe, Findings *findings) {
    probe_against_readout(session->model, probe, findings);
    if (can_settle(session, profile))
        describe_deciding(profile, findings);
    if (profile->parts > 1)
        describe_forgetting(session->model, profile, findings);
    describe_units(session->model, profile, findings);
}

char *memory_summary(const Session *session, const MemoryProfile *profile) {
    size_t half = can_settle(session, profile) ? step_when_decided(profile, 0.5F) : NOT_FOUND;
    float worst = worst_cost(profile), bearable = bearable_cost(profile);
    size_t part = last_bearable(profile, bearable), first = memory_profile_steps(profile, part).begin;
    Text text = {0};
    if (half != NOT_FOUND && half + 1 == profile->steps && profile->parts == profile->steps && half > 0)
        text_add(&text, "Most answers do not settle early. ");
    else if (half != NOT_FOUND)
        text_add(&text, "Half the answers settle by step %zu. ", half);
    if (profile->parts < 2 || !isfinite(worst))
        text_add(&text, "What it would lose by forgetting could not be measured.");
    else if (worst <= bearable)
        text_add(&text, "The %s when the model is made to forget.",
                 profile->last_row_only ? "last answer hardly changes" : "answers hardly change");
    else if (first > profile->steps / 5 && profile->ends_together && reads_forwards(session->model))
        text_add(&text, "The model needs only its last %s.", counted(profile->steps - first, "step").text);
    else
        text_add(&text, "Making the model forget, at the worst step, %s.", cost_text(profile, worst).text);
    return text_take(&text);
}
