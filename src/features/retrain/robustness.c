#include "features/retrain/robustness.h"

#include "app/finding.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/statistics.h"
#include "rnnscope/methods/attack.h"

#include <math.h>

// For a sign test in either direction, at 5%.
static const double MOST_LUCK = 0.025;

Robustness robustness_new(const Request *request, const Dataset *data, const bool *left_out) {
    Robustness robustness = {request, data};
    size_t usable = 0;
    for (size_t position = 0; position < data->count; position++)
        usable += !left_out[position];
    for (size_t position = 0, seen = 0; position < data->count; position++)
        if (!left_out[position] && seen++ % divide_up(usable, ATTACKED_INPUTS) == 0)
            robustness.positions[robustness.count++] = position;
    return robustness;
}

bool robustness_measure(const Robustness *robustness, Model *model, double *distances, Error *error) {
    const Request *request = robustness->request;
    const Session *session = request->session;
    AttackOptions options = {.seed = request->seed, .stage = "attacking"};
    Domain domain;
    Strings notes = {0};
    if (!session_oracle(session, request->settings, &options.oracle, error) ||
        !session_domain(session, robustness->data, &domain, &notes, error))
        return false;
    Engine *engine = engine_new(model, KERNEL_BEST);
    domain.engine = engine;
    Dataset own = carried_borrow(robustness->data, engine);
    Sample seeds[ATTACKED_INPUTS];
    for (size_t k = 0; k < robustness->count; k++)
        seeds[k] =
            sample_of(dataset_is_stream(dataset_whole(&own)) ? &own : robustness->data, robustness->positions[k]);
    carried_return(&own);
    Attacks attacks = {0};
    bool ok = attack_seeds(&domain, &options, seeds, robustness->count, request->workers, &attacks, error) &&
              (!progress_cancelled(request->workers.progress) || FAIL(error, "cancelled; nothing was written"));
    for (size_t k = 0; k < robustness->count; k++) {
        distances[k] = ok && attacks.items[k].found ? attacks.items[k].distance : INFINITY;
        sample_free(&seeds[k]);
    }
    attacks_free(&attacks);
    strings_free(&notes);
    domain_free(&domain);
    engine_free(engine);
    return ok;
}

// 1 or −1 if more of `a` lie above or below their `b` than luck would put there; else 0.
static int direction_of(const double *a, const double *b, size_t count, size_t *above) {
    size_t below = *above = 0;
    for (size_t k = 0; k < count; k++) {
        *above += a[k] > b[k];
        below += a[k] < b[k];
    }
    return (binomial_tail(*above, *above + below, 0.5) < MOST_LUCK) -
           (binomial_tail(below, *above + below, 0.5) < MOST_LUCK);
}

void report_robustness(const Robustness *robustness, const double *before, const double *after, const double *control,
                       Report *report) {
    size_t count = robustness->count, rose, over_control;
    report_number(report, "attack_before", median_of(before, count));
    report_number(report, "attack_after", median_of(after, count));
    report_number(report, "attack_nothing_added", median_of(control, count));
    report_number(report, "attacked", (double)count);
    report_end_table(report);
    int moved = direction_of(after, before, count, &rose), apart = direction_of(after, control, count, &over_control);
    Findings findings = {0};
    Finding *finding =
        !moved ? findings_add(&findings,
                              "The distance to an adversarial input did not move beyond chance: it rose for %zu of %s.",
                              rose, counted(count, "input").text)
               : findings_add(&findings, "It is %s to fool: the distance rose for %zu of %s. %s",
                              moved > 0 ? "harder" : "easier", rose, counted(count, "input").text,
                              apart == moved ? "Training as long with nothing added falls short of that."
                                             : "That cannot be told from training as long with nothing added.");
    finding_measured(finding, "rose", (double)rose);
    finding_measured(finding, "above_nothing_added", (double)over_control);
    finding_controlled(finding,
                       "sign tests at 5%%, against the first model and against one trained with nothing added");
    report_findings(report, &findings);
    findings_free(&findings);
}
