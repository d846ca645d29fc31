// What can be concluded from the faults that an order finds.
#include "features/rank/run.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/base/statistics.h"

static const double SIGNIFICANT = 0.01;

static size_t labelled_among(const Faults *faults, const size_t *order, size_t count) {
    size_t labelled = 0;
    for (size_t place = 0; place < count; place++)
        labelled += !faults->unlabelled[order[place]];
    return labelled;
}

// A shuffle draws without replacement, so these binomial tails overstate its chance of either extreme.
Shuffle shuffle_against(const Faults *faults, size_t found, size_t budget, size_t tried) {
    size_t trials = MIN(budget, faults->total);
    double share = (double)MAX(budget, faults->total) / (double)faults->count;
    Shuffle shuffle = {(double)trials * share, binomial_tail(found, trials, share),
                       binomial_tail(trials - found, trials, 1 - share), SIGNIFICANT / (double)tried};
    shuffle.verdict = phrase("%s a shuffle's %.*f",
                             shuffle.as_many < shuffle.bar  ? "more than"
                             : shuffle.as_few < shuffle.bar ? "fewer than"
                                                            : "within chance of",
                             shuffle.expected < 10, shuffle.expected);
    return shuffle;
}

static Finding *against_shuffle(Findings *findings, const Faults *faults, const char *name, size_t found, size_t budget,
                                size_t tried) {
    Shuffle shuffle = shuffle_against(faults, found, budget, tried);
    Finding *finding =
        findings_add(findings, "%s finds %s of %s in its first %s: %s.", name, with_commas(found).text,
                     counted(faults->total, "fault").text, with_commas(budget).text, shuffle.verdict.text);
    finding_measured(finding, "expected", shuffle.expected);
    finding_measured(finding, "p_as_many", shuffle.as_many);
    finding_measured(finding, "p_as_few", shuffle.as_few);
    finding_controlled(finding, "a shuffle of the pool, at p < %.2g", shuffle.bar);
    return finding;
}

void judge_order(Findings *findings, const Faults *faults, const Ranking *ranking, size_t budget, size_t tried) {
    size_t labelled = labelled_among(faults, ranking->order, faults->count);
    size_t found = detection_of(faults, ranking->order, budget).faults;
    const char *name = ranking->ranker->name;
    if (!labelled)
        return;
    // Labels that were typed down an order are no fair sample, so a part of the pool is held against nothing.
    Finding *finding =
        !faults->total ? findings_add(findings, "No fault is known, with %s labelled.", counted(labelled, "input").text)
        : labelled < faults->count ? findings_add(findings, "%s has %s in its first %s, with %s of them labelled.",
                                                  name, counted(found, "known fault").text, with_commas(budget).text,
                                                  with_commas(labelled_among(faults, ranking->order, budget)).text)
                                   : against_shuffle(findings, faults, name, found, budget, tried);
    finding_measured(finding, "faults", (double)found);
    finding_measured(finding, "pool_faults", (double)faults->total);
    finding_measured(finding, "labelled", (double)labelled);
    finding_measured(finding, "budget", (double)budget);
}

// A sign test on the faults that only one of the two finds. Any ordered pair of the `tried` might have been these two.
static void judge_lead(Findings *findings, const Faults *faults, const Ranking *first, const Ranking *second,
                       size_t budget, size_t tried) {
    int *side = NEW(int, faults->count);
    for (size_t place = 0; place < budget; place++) {
        side[first->order[place]]++;
        side[second->order[place]]--;
    }
    size_t ahead = 0, behind = 0;
    for (size_t position = 0; position < faults->count; position++) {
        ahead += is_fault(faults, position) && side[position] > 0;
        behind += is_fault(faults, position) && side[position] < 0;
    }
    free(side);
    double p = binomial_tail(ahead, ahead + behind, 0.5), bar = SIGNIFICANT / (double)(tried * (tried - 1));
    Finding *finding = ahead == behind ? findings_add(findings, "%s finds as many.", second->ranker->name)
                                       : findings_add(findings, "Its lead of %s over %s is %s chance.",
                                                      with_commas(ahead - behind).text, second->ranker->name,
                                                      p < bar ? "beyond" : "within");
    finding_measured(finding, "only_first", (double)ahead);
    finding_measured(finding, "only_second", (double)behind);
    finding_measured(finding, "p", p);
    finding_controlled(finding, "even odds for each fault that only one of them finds, at p < %.2g", bar);
}

void judge_orders(Findings *findings, const Faults *faults, const Ranking *rankings, size_t count, size_t budget) {
    double *found = NEW(double, count);
    size_t *best = NEW(size_t, count);
    for (size_t k = 0; k < count; k++)
        found[k] = (double)detection_of(faults, rankings[k].order, budget).faults;
    order_descending(found, count, best);
    judge_order(findings, faults, &rankings[best[0]], budget, count);
    if (count > 1 && faults->total && labelled_among(faults, rankings->order, faults->count) == faults->count)
        judge_lead(findings, faults, &rankings[best[0]], &rankings[best[1]], budget, count);
    free(best);
    free(found);
}
