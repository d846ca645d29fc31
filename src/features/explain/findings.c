// What an explanation may claim.
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"

static void find_largest(const ExplainRun *run, Findings *findings) {
    size_t count, feature_count, *steps = parts_by_size(run, true, &count),
                                 *features = parts_by_size(run, false, &feature_count);
    if (!count) {
        findings_add(findings, "No step has a measurable effect on %s.", measure_name(run).text);
    } else {
        Phrase feature = feature_count && run->input.source->features > 1 && run->input.source->kind != DATA_IMAGE
                             ? phrase("; the top feature is %.30s", part_label(run, features[0], false).text)
                             : phrase("%s", "");
        Finding *finding =
            findings_add(findings, "The largest %seffect on %s is %s, at %s%s.", run->over_data ? "mean " : "",
                         measure_name(run).text, effect_text(run, run->steps[steps[0]]).text,
                         part_label(run, steps[0], true).text, feature.text);
        finding_measured(finding, "step", (double)steps[0]);
        finding_measured(finding, "effect", run->steps[steps[0]]);
        char *command = goto_command(run, steps[0]);
        finding_shown_by(finding, "%s", command);
        free(command);
    }
    free(steps);
    free(features);
}

static void judge_deletion(const ExplainRun *run, Findings *findings) {
    DeletionVerdict verdict = deletion_verdict(&run->deletion);
    const char *noun = run->deletion.by_value ? "value" : run->input.source->kind >= DATA_IDS ? "token" : "step";
    Phrase parts = run->over_data ? phrase("a quarter of the %ss", noun) : counted(run->deletion.parts, noun);
    // On the wrong side of zero, a fall is a rise.
    bool contrary = verdict.fall < 0;
    double sign = contrary ? -1 : 1;
    Finding *finding = findings_add(
        findings, "%s: taking away up to %s, top first, %s the %s by %.3g on average, against %.3g at random.",
        verdict.beats_chance                        ? "It beats random"
        : verdict.fall > fmax(verdict.by_chance, 0) ? "It does not clearly beat random"
                                                    : "It does not beat random",
        parts.text,
        run->over_data                     ? "moves"
        : (run->direction < 0) != contrary ? "raises"
                                           : "lowers",
        run->session->task.kind == TASK_CLASSIFY ? "log-odds" : "output", sign * verdict.fall,
        sign * verdict.by_chance);
    finding_measured(finding, "top", verdict.fall);
    finding_measured(finding, "random", verdict.by_chance);
    finding_measured(finding, "random_orders_better", (double)verdict.outdone);
    finding_controlled(finding, "%d random orders", DELETION_CONTROLS);
}

// The step that does most for the answer or, with a `sign` of −1, against it. NOT_FOUND if none does.
static size_t strongest_step(const ExplainRun *run, int sign) {
    size_t count, *steps = parts_by_size(run, true, &count), rank = 0;
    sign *= run->method == EXPLAIN_OCCLUSION && !run->over_data ? -1 : 1;
    while (rank < count && !((float)sign * run->steps[steps[rank]] > 0))
        rank++;
    size_t step = rank < count ? steps[rank] : NOT_FOUND;
    free(steps);
    return step;
}

static bool is_wrong_class(const ExplainRun *run) {
    const Task *task = &run->session->task;
    SampleRef input = run->input;
    if (task->kind != TASK_CLASSIFY || run->over_data || !run->explanation.is_wrong)
        return false;
    return task->rows == 1 ||
           (run->row < task->rows && task_row_counts(task, input.source, input.position, run->row) &&
            !string_equal(run->answer.text,
                          task->class_names.items[task_true_class(task, input.source, input.position, run->row)]));
}

char *explanation_headline(const ExplainRun *run) {
    size_t top = strongest_step(run, run->over_data ? 1 : run->direction), against = strongest_step(run, -1);
    bool classifies = run->session->task.kind == TASK_CLASSIFY;
    if (is_all_padding(run) || (top == NOT_FOUND && against == NOT_FOUND))
        return string_copy(run->findings.items[0].text);
    Phrase answer = run->over_data
                        ? phrase("answers, over %s,", counted(run->importance.inputs, "input").text)
                        : phrase(classifies ? "answer ‘%.30s’%.24s" : "answer %.30s%.24s", shown(run->answer.text).text,
                                 run->task.rows > 1 ? phrase(" at step %zu", run->row).text : "");
    if (top == NOT_FOUND || !deletion_verdict(&run->deletion).beats_chance)
        return string_format("No part of the input clearly carries the %s%s so do not trust the colours.", answer.text,
                             run->over_data ? "" : ",");
    Text text = {0};
    if (!classifies && !run->over_data && run->task.rows * run->task.width == 1 &&
        dataset_has_label(run->input.source, run->input.position))
        answer = phrase("%.40s (true %.20s)", answer.text, sample_truth(run->session, run->input).text);
    text_add(&text, "The %s%s %s %s%s", is_wrong_class(run) ? "wrong " : "", answer.text,
             run->over_data       ? "rest most on"
             : classifies         ? "rests most on"
             : run->direction < 0 ? "is lowered most by"
                                  : "is raised most by",
             run->session->task.rows_side && !run->over_data ? "input " : "", part_label(run, top, true).text);
    if (classifies && !run->over_data && against != NOT_FOUND && fabsf(run->steps[against]) > fabsf(run->steps[top]))
        text_add(&text, ", though %s does more against it", part_label(run, against, true).text);
    text_add(&text, ".");
    return text_take(&text);
}

void explanation_findings(const ExplainRun *run, Findings *findings) {
    const Attribution *attribution = &run->attribution;
    if (is_all_padding(run)) {
        findings_add(findings, "The input is all padding, so it has no step to explain.");
        return;
    }
    find_largest(run, findings);
    judge_deletion(run, findings);
    if (attribution->values && !attribution->agrees) {
        Finding *finding = findings_add(
            findings, "The attributions add up to %.3g, not to the change of %.3g, even at %zu points; try occlusion.",
            attribution->total, attribution->change, attribution->points);
        finding_measured(finding, "total", attribution->total);
        finding_measured(finding, "change", attribution->change);
    }
    if (run->importance.disagreed)
        finding_measured(findings_add(findings, "On %zu of %s the attributions miss the change by more than 1%%.",
                                      run->importance.disagreed, counted(run->importance.inputs, "input").text),
                         "inputs", (double)run->importance.disagreed);
}
