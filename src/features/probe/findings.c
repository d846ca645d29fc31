// What a probe may claim.
#include "features/probe/probe.h"
#include "rnnscope/base/memory.h"

enum { LEAST_SCORED = 20 };
// Three standard errors, since the best of many steps is picked.
static const double STANDARD_ERRORS = 3, LEAST_GAP = 0.05, LEAST_TRACKING = 0.05, APART = 1.5;

const char *probe_target_name(const Probe *probe) {
    return (const char *const[]){"the concept", "the label", "the answer"}[probe->target];
}

Phrase probe_score_text(const Probe *probe, float score) {
    return isnan(score) ? phrase("-") : probe->of_classes ? phrase("%.0f%%", 100 * score) : short_number(score);
}

static Phrase reading(const Probe *probe, float score) {
    return phrase("%s %s", probe->of_classes ? "on" : "with R²", probe_score_text(probe, score).text);
}

static float control_at(const Probe *probe, size_t part) {
    return fmaxf(probe->scores[SCORE_SHUFFLED][part], probe->scores[SCORE_CONSTANT][part]);
}

// The probe's lead over another score, or 0 if the sample could have made it.
static double clear_lead(const Probe *probe, size_t part, double other) {
    double own = probe->scores[SCORE_PROBE][part], count = (double)probe->counts[part];
    other = probe->of_classes ? other : MAX(other, 0);
    double variance = probe->of_classes ? own * (1 - own) + other * (1 - other) : 1;
    return count >= LEAST_SCORED && own - other > MAX(STANDARD_ERRORS * sqrt(variance / count), LEAST_GAP) ? own - other
                                                                                                           : 0;
}

// The highest score among those that beat their controls, or NOT_FOUND.
static size_t best_part(const Probe *probe) {
    const float *scores = probe->scores[SCORE_PROBE];
    size_t best = NOT_FOUND;
    for (size_t part = 0; part < probe->parts; part++)
        if (clear_lead(probe, part, control_at(probe, part)) > 0 && (best == NOT_FOUND || scores[part] > scores[best]))
            best = part;
    return best;
}

static void measured_at(Finding *finding, const Probe *probe, size_t part) {
    static const char *const keys[PROBE_SCORES] = {"probe", "readout", "shuffled", "constant"};
    finding_measured(finding, "step", (double)probe_step(probe, part));
    finding_measured(finding, "count", (double)probe->counts[part]);
    for (ProbeScore score = 0; score < PROBE_SCORES; score++)
        finding_measured(finding, keys[score], probe->scores[score][part]);
    finding_controlled(finding, "shuffled labels, and a constant answer");
    finding_shown_by(finding, "goto %zu", probe_step(probe, part));
}

void probe_against_readout(const Model *model, const Probe *probe, Findings *findings) {
    // At a step of a layer that reads backwards, the read-out has seen other steps than the state.
    if (best_part(probe) == NOT_FOUND || !probe->reads_out || rnn_direction(model, probe->rnn)->reads_backwards)
        return;
    size_t widest = best_part(probe);
    double gap = 0;
    for (size_t part = 0; part < probe->parts; part++) {
        double lead = clear_lead(probe, part, fmaxf(probe->scores[SCORE_READOUT][part], control_at(probe, part)));
        widest = lead > gap ? part : widest;
        gap = MAX(gap, lead);
    }
    measured_at(gap > 0
                    ? findings_add(findings,
                                   "It knows more than it says: at step %zu a probe reads %s %s, and the read-out %s.",
                                   probe_step(probe, widest), probe_target_name(probe),
                                   reading(probe, probe->scores[SCORE_PROBE][widest]).text,
                                   reading(probe, probe->scores[SCORE_READOUT][widest]).text)
                    : findings_add(findings, "At no step does a probe read %s clearly better than the read-out.",
                                   probe_target_name(probe)),
                probe, widest);
}

static void describe_units(const Probe *probe, Findings *findings) {
    const char *target = probe_target_name(probe);
    double top = probe->tracking[probe->order[0]], next = probe->units > 1 ? probe->tracking[probe->order[1]] : 0,
           least = MAX(2 * probe->tracking_by_chance, LEAST_TRACKING);
    size_t alike = 0;
    while (alike < probe->units && probe->tracking[probe->order[alike]] * APART > top)
        alike++;
    Finding *finding;
    if (!(top > least))
        finding = findings_add(findings, "No single unit clearly tracks %s.", target);
    else if (alike == 1)
        finding =
            findings_add(findings, "Unit %zu tracks %s, which accounts for %.0f%% of its variance%s.", probe->order[0],
                         target, 100 * top, probe->units > 1 ? phrase("; the next has %.0f%%", 100 * next).text : "");
    else
        finding = findings_add(findings,
                               "No unit stands apart: %s accounts for %.0f%% to %.0f%% of the variance of %zu units.",
                               target, 100 * probe->tracking[probe->order[alike - 1]], 100 * top, alike);
    finding_measured(finding, "unit", (double)probe->order[0]);
    finding_measured(finding, "tracking", top);
    finding_measured(finding, "next", next);
    finding_measured(finding, "shuffled", probe->tracking_by_chance);
    finding_controlled(finding, "the next unit, and the best with shuffled labels");
    finding_shown_by(finding, "set map.sort concept; view map; unit %zu", probe->order[0]);
}

char *probe_headline(const Probe *probe) {
    size_t best = best_part(probe), first = 0;
    Phrase target = probe->row == NOT_FOUND ? phrase("%s", probe_target_name(probe))
                                            : phrase("%s of output step %zu", probe_target_name(probe), probe->row);
    if (best >= probe->parts)
        return string_format("At no step does a linear reading of the state (a probe) clearly find %s.", target.text);
    while (first < best && !(clear_lead(probe, first, control_at(probe, first)) > 0))
        first++;
    return string_format("The state shows %s first at step %zu, and best at step %zu: %s%s, against %s by chance.",
                         target.text, probe_step(probe, first), probe_step(probe, best), probe->of_classes ? "" : "R² ",
                         probe_score_text(probe, probe->scores[SCORE_PROBE][best]).text,
                         probe_score_text(probe, control_at(probe, best)).text);
}

void probe_findings(const Model *model, const Probe *probe, Findings *findings) {
    size_t best = best_part(probe), most = 0;
    for (size_t part = 0; part < probe->parts; part++)
        most = MAX(most, isnan(probe->scores[SCORE_PROBE][part]) ? 0 : probe->counts[part]);
    if (best >= probe->parts) {
        Finding *finding =
            most < LEAST_SCORED
                ? findings_add(findings, "Too few inputs to judge a probe: it takes %d at a step.", LEAST_SCORED)
                : findings_add(findings, "At no step does a probe read %s clearly better than chance.",
                               probe_target_name(probe));
        finding_measured(finding, "count", (double)most);
        finding_controlled(finding, "shuffled labels, and a constant answer");
        return;
    }
    probe_against_readout(model, probe, findings);
    measured_at(findings_add(findings, "A probe reads %s best at step %zu, %s; shuffled labels give %s.",
                             probe_target_name(probe), probe_step(probe, best),
                             reading(probe, probe->scores[SCORE_PROBE][best]).text,
                             probe_score_text(probe, probe->scores[SCORE_SHUFFLED][best]).text),
                probe, best);
    describe_units(probe, findings);
}
