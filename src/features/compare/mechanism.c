// What the patches conclude. A step, a gate or a unit is named only where it stands out from the others.
#include "features/compare/compare.h"

#include <math.h>

// Shares of the damage: the least that is "most of it", and how far a gate must lead the next.
static const float MOST = 0.5F, CLEAR_LEAD = 0.25F;
// A unit stands out if it undoes this many times as much as the next.
static const float UNIT_LEAD = 2;
// Under these, Pair.lead is on the boundary.
static const double BOUNDARY_LOGITS = 0.2, BOUNDARY_MOVE = 0.05;

// Rounded first, so that there is no "-0%".
static double percent(float share) {
    return round(100.0 * share) + 0.0;
}

static void describe_partial(const Patches *partial, Findings *findings) {
    size_t best = NOT_FOUND;
    for (size_t step = 0; step < partial->steps; step++)
        if (isfinite(partial->by_step[step].share) &&
            (best == NOT_FOUND || partial->by_step[step].share > partial->by_step[best].share))
            best = step;
    Finding *finding = findings_add(findings, "Partial: %s of %s patches tried.%s", with_commas(partial->tried).text,
                                    with_commas(partial->planned).text,
                                    best == NOT_FOUND ? ""
                                                      : phrase(" So far the state at step %zu undoes most, %.0f%%.",
                                                               best, percent(partial->by_step[best].share))
                                                            .text);
    finding_measured(finding, "tried", (double)partial->tried);
    finding_measured(finding, "planned", (double)partial->planned);
}

// Any patch after the change undoes it, so what tells is the rise from one step to the next. False if no step stands
// out; one that the region has named already is not said again.
static bool describe_step(const Pair *pair, const Patches *patches, bool backwards, Findings *findings) {
    size_t best = NOT_FOUND, first = NOT_FOUND;
    float before = 0, best_before = 0, rise = MOST;
    for (size_t k = 0; k < pair->count; k++) {
        size_t step = pair->columns[backwards ? pair->count - 1 - k : k].b;
        if (step == NOT_FOUND)
            continue;
        first = first == NOT_FOUND ? step : first;
        float share = patches->by_step[step].share;
        if (fminf(share, 1) - fmaxf(before, 0) > rise && !isnan(share + before)) {
            best = step;
            best_before = before;
            rise = fminf(share, 1) - fmaxf(before, 0);
        }
        before = share;
    }
    if (best == NOT_FOUND || (pair->region.begin == best && pair->region.end == best + 1))
        return best != NOT_FOUND;
    Finding *finding = findings_add(
        findings, "Step %zu stands out: its state undoes %.0f%%%s.", best, percent(patches->by_step[best].share),
        best == first ? "" : phrase(", and the one before %.0f%%", percent(best_before)).text);
    finding_measured(finding, "step", (double)best);
    finding_measured(finding, "share", patches->by_step[best].share);
    finding_measured(finding, "before", best_before);
    finding_controlled(finding, "the step read before it");
    finding_shown_by(finding, "patch %zu", best);
    return true;
}

// How far a gate leaves the output from the original's, since a patch can overshoot.
static float gate_miss(const Patches *patches, size_t kind) {
    return kind && isfinite(patches->by_kind[kind].share) ? fabsf(1 - patches->by_kind[kind].share) : INFINITY;
}

static bool describe_gate(const Patches *patches, Findings *findings) {
    size_t best = 0, next = 0;
    for (size_t kind = 1; kind < patches->kinds; kind++) {
        if (gate_miss(patches, kind) < gate_miss(patches, best)) {
            next = best;
            best = kind;
        } else if (gate_miss(patches, kind) < gate_miss(patches, next)) {
            next = kind;
        }
    }
    if (!next || gate_miss(patches, best) > MOST || gate_miss(patches, next) - gate_miss(patches, best) < CLEAR_LEAD)
        return false;
    const SignalInfo *info = signal_info(patches->signals[best]);
    Finding *finding =
        findings_add(findings, "The %s%s (%s) carries most: it undoes %.0f%%, and %s %.0f%%.", info->title,
                     info->is_gate ? " gate" : "", info->name, percent(patches->by_kind[best].share),
                     patch_name(patches->signals[next]), percent(patches->by_kind[next].share));
    for (size_t kind = 1; kind < patches->kinds; kind++)
        finding_measured(finding, patch_name(patches->signals[kind]), patches->by_kind[kind].share);
    finding_controlled(finding, "the other gates, each patched at every step");
    finding_shown_by(finding, "patch all %s", info->name);
    return true;
}

static bool describe_unit(const Patches *patches, Findings *findings) {
    size_t unit = patches->unit_order[0];
    Effect best = patches->by_unit[unit], next = patches->by_unit[patches->unit_order[1]];
    if (!best.restores || best.share < NARROW_WIN || best.share < UNIT_LEAD * next.share ||
        2 * restoring_units(patches) > patches->units)
        return false;
    Finding *finding =
        findings_add(findings, "Unit %zu alone brings the answer back: it undoes %.0f%%, and the next %.0f%%.", unit,
                     percent(best.share), percent(next.share));
    finding_measured(finding, "unit", (double)unit);
    finding_measured(finding, "share", best.share);
    finding_measured(finding, "next", next.share);
    finding_measured(finding, "restoring_units", (double)restoring_units(patches));
    finding_controlled(finding, "the other units, each patched at every step");
    finding_shown_by(finding, "patch all state %zu", unit);
    return true;
}

static void describe_boundary(const Task *task, const Pair *pair, const Patches *patches, Findings *findings) {
    size_t restoring = restoring_units(patches);
    bool classifies = task->kind == TASK_CLASSIFY;
    Finding *finding =
        findings_add(findings, "It sits on the boundary%s%s. Try %s.", classifies ? "" : " that oracle.delta sets",
                     restoring > 1 ? phrase(": %zu of %zu units each tip it back", restoring, patches->units).text : "",
                     classifies ? "attack --confidence 5" : "an attack with a larger one");
    finding_measured(finding, "lead", pair->lead);
    finding_measured(finding, "restoring_units", (double)restoring);
    finding_measured(finding, "units", (double)patches->units);
}

static void describe_none(const Strings *kinds, const Patches *patches, bool of_units, Findings *findings) {
    Text list = {0};
    for (size_t k = 0; k < kinds->count; k++)
        text_add(&list, "%s%s", k == 0 ? "" : k + 1 == kinds->count ? " or " : ", ", kinds->items[k]);
    size_t restoring = restoring_units(patches);
    Phrase units = !of_units       ? phrase("%s", "")
                   : restoring > 1 ? phrase("; %zu of %zu units each bring the answer back", restoring, patches->units)
                   : restoring     ? phrase("; 1 of %zu units brings the answer back", patches->units)
                   : patches->units_needed ? phrase("; the best %zu of %zu units together bring it back",
                                                    patches->units_needed, patches->units)
                                           : phrase("; this layer alone does not bring it back");
    Finding *finding = findings_add(findings, "No %s clearly carries most of it%s.", list.bytes, units.text);
    for (size_t kind = 1; kind < patches->kinds; kind++)
        finding_measured(finding, patch_name(patches->signals[kind]), patches->by_kind[kind].share);
    finding_measured(finding, "best_unit", patches->by_unit[patches->unit_order[0]].share);
    finding_measured(finding, "restoring_units", (double)restoring);
    finding_measured(finding, "units_needed", patches->units_needed ? (double)patches->units_needed : NAN);
    finding_controlled(finding, "the others of its kind");
    text_free(&list);
}

void describe_mechanism(const Session *session, const Pair *pair, const Patches *patches, Findings *findings) {
    const Task *task = &session->task;
    if (patches->tried < patches->planned) {
        describe_partial(patches, findings);
        return;
    }
    if (patches->kinds && !pair->changed && task->kind == TASK_REGRESS && pair->parting != NOT_FOUND)
        describe_gate(patches, findings);
    if (!patches->kinds || !pair->changed)
        return;
    // There nearly any nudge tips the answer back, so no unit is named.
    bool on_boundary = pair->lead < (task->kind == TASK_CLASSIFY ? BOUNDARY_LOGITS : BOUNDARY_MOVE);
    if (on_boundary)
        describe_boundary(task, pair, patches, findings);
    Strings plain = {0};
    bool all_steps = true; // of a long input, only some are patched
    for (const Column *column = pair->columns; column < pair->columns + pair->count; column++)
        all_steps = all_steps && (column->b == NOT_FOUND || !isnan(patches->by_step[column->b].share));
    if (!describe_step(pair, patches, rnn_direction(session->model, pair->rnn)->reads_backwards, findings) && all_steps)
        strings_add(&plain, "step");
    if (patches->kinds > 2 && !describe_gate(patches, findings))
        strings_add(&plain, "gate");
    bool of_units = !on_boundary && patches->units > 1 && !describe_unit(patches, findings);
    if (of_units)
        strings_add(&plain, "unit");
    if (plain.count)
        describe_none(&plain, patches, of_units, findings);
    strings_free(&plain);
}
