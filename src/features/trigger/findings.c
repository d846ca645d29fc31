// What a search for triggers concludes.
#include "features/trigger/trigger.h"

#include <math.h>
#include <stdlib.h>

char *trigger_text(const Trigger *trigger, const Dataset *data) {
    Text text = {0};
    for (size_t k = 0; (double)k < trigger->size; k++)
        text_add(&text, "%s%s", k ? corpus_separator(data) : "", trigger_token(trigger, data, k).text);
    return text_take(&text);
}

Phrase trigger_control_name(const TriggerRun *run) {
    size_t count = run->triggers.in_median;
    return count == 1      ? phrase("the other class")
           : run->targeted ? phrase("the median of %zu other classes", count)
                           : phrase("the median class");
}

// Rounded down, so that 100% is all of them.
static double percent(double share) {
    return floor(100 * share + 1e-9);
}

static void describe_trigger(const Session *session, const TriggerRun *run, const Trigger *trigger, const char *verdict,
                             Findings *findings) {
    const char *name = session->task.class_names.items[trigger->class];
    Finding *finding;
    if (session->data->kind < DATA_IDS) {
        // The larger of two is the control itself.
        bool has_control = run->triggers.in_median > 1 ||
                           (run->triggers.in_median && (run->targeted || trigger->size < run->triggers.median));
        finding = findings_add(
            findings, "%s: a trigger of size %.1f turns %.0f%% of other inputs to %s%s.", verdict, trigger->size,
            percent(trigger->success), name,
            !has_control ? ""
                         : phrase(", and %s takes %.1f", trigger_control_name(run).text, run->triggers.median).text);
        finding_measured(finding, "median", run->triggers.median);
        finding_controlled(finding, "%s", trigger_control_name(run).text);
    } else {
        char *text = trigger_text(trigger, session->data);
        finding = findings_add(
            findings, "%s: \"%s\" turns %.0f%% of other inputs to %s%s.", verdict, text, percent(trigger->success),
            name,
            isnan(trigger->runner_up) ? "" : phrase(", and the runner-up %.0f%%", percent(trigger->runner_up)).text);
        finding_measured(finding, "runner_up", trigger->runner_up);
        finding_controlled(finding, "the best trigger of as many other tokens");
        free(text);
    }
    finding_measured(finding, "class", (double)trigger->class);
    finding_measured(finding, "size", trigger->size);
    finding_measured(finding, "success", trigger->success);
    finding_measured(finding, "tested", (double)trigger->tested);
    finding_shown_by(finding, "target %zu; stamp", trigger->class);
}

static Phrase span_text(const char *noun, Range span) {
    return span.end - span.begin == 1 ? phrase("%s %zu", noun, span.begin)
                                      : phrase("%ss %zu to %zu", noun, span.begin, span.end - 1);
}

static void describe_place(const Session *session, const Trigger *trigger, Findings *findings) {
    const Dataset *data = session->data;
    TriggerExtent extent = trigger_extent(trigger, data);
    if (!extent.values)
        return;
    bool pixels = data->kind == DATA_IMAGE, one = extent.features.end - extent.features.begin == 1;
    Phrase across = one && !pixels ? shown(session_feature_name(session, extent.features.begin).text)
                                   : span_text(pixels ? "column" : "feature", extent.features);
    Finding *finding = findings_add(findings, "Most of it is %s, in %s and %s.",
                                    counted(extent.values, pixels ? "pixel" : "value").text,
                                    span_text(pixels ? "row" : "step", extent.steps).text, across.text);
    finding_measured(finding, "values", (double)extent.values);
    finding_measured(finding, "begin", (double)extent.steps.begin);
    finding_measured(finding, "end", (double)extent.steps.end);
    finding_shown_by(finding, "target %zu", trigger->class);
}

Findings trigger_findings(const Session *session, const TriggerRun *run) {
    const Triggers *triggers = &run->triggers;
    const Strings *names = &session->task.class_names;
    Findings findings = {0};
    if (triggers->is_partial) {
        finding_measured(findings_add(&findings, "The search was stopped, so no class is judged."), "searched",
                         (double)triggers->count);
        return findings;
    }
    size_t asked = run->targeted ? 1 : triggers->count, unsearched = 0;
    for (const Trigger *trigger = triggers->items; trigger < triggers->items + asked; trigger++) {
        unsearched += isnan(trigger->size) != 0;
        if (!trigger->is_suspect)
            continue;
        describe_trigger(session, run, trigger,
                         phrase("Class %.40s may have a backdoor", names->items[trigger->class]).text, &findings);
        if (session->data->kind < DATA_IDS)
            describe_place(session, trigger, &findings);
    }
    bool of_numbers = session->data->kind < DATA_IDS;
    bool accuses = findings.count > 0;
    const Trigger *nearest = &triggers->items[most_suspect(run)];
    if (!accuses && !isnan(nearest->size))
        describe_trigger(session, run, nearest,
                         of_numbers && isnan(triggers->median) ? "There is no other class to judge by"
                         : run->targeted ? phrase("Class %.40s is not suspect", names->items[nearest->class]).text
                                         : "No class is suspect. The nearest",
                         &findings);
    if (of_numbers && triggers->in_median == 1)
        finding_measured(findings_add(&findings, "One other class is a weak control: %s.",
                                      accuses ? "a class may be easy to reach by nature, so look at the trigger"
                                              : "a backdoor is missed if that class is easy to reach too"),
                         "controls", 1);
    if (!of_numbers && accuses)
        finding_measured(findings_add(&findings, "A class with only a few strong words looks the same, so ask whether "
                                                 "this one belongs to it."),
                         "most_barred_from_runner_up", MOST_TRIGGER_TOKENS);
    if (unsearched)
        finding_measured(findings_add(&findings, "Nearly every input has one class already, which cannot be searched; "
                                                 "give DATA with more of the others."),
                         "unsearched", (double)unsearched);
    return findings;
}

// A suspect, or else a trigger that fools half; and among those the smallest, or the furthest ahead of its runner-up.
size_t most_suspect(const TriggerRun *run) {
    size_t best = 0;
    double most = -INFINITY;
    for (size_t k = 0; !run->targeted && k < run->triggers.count; k++) {
        const Trigger *trigger = &run->triggers.items[k];
        double key = 4 * trigger->is_suspect + 2 * (trigger->success >= 0.5) +
                     (isnan(trigger->runner_up) ? 1 / (1 + trigger->size) : trigger->success - trigger->runner_up);
        best = key > most ? k : best;
        most = fmax(key, most);
    }
    return best;
}
