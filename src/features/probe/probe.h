// `probe`: what the state knows at each step, against what the model says. The Memory view draws it.
#pragma once

#include "app/finding.h"
#include "rnnscope/methods/probe.h"
#include "ui/view.h"

typedef struct {
    Probe probe;
    Findings findings;
} ProbeResult;

typedef struct {
    ProbeResult latest;
    bool leads;        // it was asked for since `memory` was, so the Memory view shows it alone
    size_t first_rank; // of the units in sight
} ProbeState;

extern const Feature probe_feature;

static inline ProbeState *probe_state(const Workspace *workspace) {
    return feature_state(workspace, &probe_feature);
}
// NULL unless it is of the layer under the cursor.
static inline const Probe *current_probe(const Workspace *workspace) {
    const Probe *probe = &probe_state(workspace)->latest.probe;
    return probe->parts && probe->rnn == workspace->state.cursor.rnn ? probe : NULL;
}
static inline const Probe *leading_probe(const Workspace *workspace) {
    return probe_state(workspace)->leads ? current_probe(workspace) : NULL;
}

// A unit's place in an order.
static inline size_t rank_in(const size_t *order, size_t units, size_t unit) {
    size_t rank = 0;
    while (rank + 1 < units && order[rank] != unit)
        rank++;
    return rank;
}

// "the label", and so on.
const char *probe_target_name(const Probe *probe);
// "86%" or "0.86".
Phrase probe_score_text(const Probe *probe, float score);
// Whether the state knows more than the read-out says. It adds nothing where the probe is no better than its controls,
// or the two cannot be compared.
void probe_against_readout(const Model *model, const Probe *probe, Findings *findings);
// What it comes to, in plain words. The caller frees it.
char *probe_headline(const Probe *probe);
void probe_findings(const Model *model, const Probe *probe, Findings *findings);
void probe_csv(const Probe *probe, Text *csv);

extern const Option probe_options[];
bool run_probe(const Request *request, Report *report, Error *error);

// Charts by step line up by leaving these columns free, on the left and on the right.
enum { CHART_GUTTER = 7, CHART_MARGIN = 5 };
void draw_probe_curves(Grid *grid, Rect area, const Probe *probe, size_t step);
// *first_rank is the first unit in sight, and follows the cursor's.
void draw_tracking_units(Grid *grid, Rect area, const Probe *probe, size_t unit, size_t *first_rank);
