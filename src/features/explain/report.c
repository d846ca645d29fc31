// An explanation as a report.
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/series.h"

#include <math.h>

enum { PARTS_LISTED = 5, BAR_CELLS = 20 };

static Range span_of(const ExplainRun *run, size_t step) {
    size_t group = run->group, begin = step / group * group;
    return (Range){begin, MIN(begin + group, run->input.source->steps)};
}

static Phrase step_label(const ExplainRun *run, size_t step) {
    if (run->over_data)
        return run->input.source->series ? phrase("step %zu, lag %zu", step, run->input.source->steps - 1 - step)
                                         : phrase("step %zu", step);
    const char *time = series_time(run->input.source, run->input.position, step);
    for (size_t k = 0; k < run->tokens.count; k++)
        if (run->tokens.items[k].step == step)
            return phrase("step %zu, '%.40s'", step, shown(token_label(run->tokens.items[k].text).text).text);
    const char *word =
        run->input.source->kind == DATA_IDS ? corpus_token_name(run->input.source, (size_t)run->x[step]) : NULL;
    if (word)
        return phrase("step %zu, '%.40s'", step, shown(token_label(word).text).text);
    return phrase("step %zu%s%.40s", step, time ? ", " : "", time ? shown(time).text : "");
}

Phrase measure_name(const ExplainRun *run) {
    if (run->session->task.kind == TASK_REGRESS)
        return phrase("the output");
    if (run->over_data)
        return phrase("the answer's log-odds");
    return phrase(run->method == EXPLAIN_GRADIENTS ? "the log-odds of %.40s" : "p(%.50s)",
                  shown(run->answer.text).text);
}

Phrase effect_text(const ExplainRun *run, float effect) {
    return phrase(run->over_data ? "%.3g" : "%+.3g", effect);
}

Phrase part_label(const ExplainRun *run, size_t part, bool is_step) {
    Range span = span_of(run, part);
    return !is_step                    ? session_feature_name(run->session, part)
           : span.end > span.begin + 1 ? phrase("steps %zu:%zu", span.begin, span.end)
                                       : step_label(run, part);
}

char *goto_command(const ExplainRun *run, size_t step) {
    size_t own = step * run->layer_steps / run->input.source->steps;
    return run->elsewhere ? string_format("layer %s; goto %zu", run->session->model->rnns[run->rnn].name, own)
                          : string_format("goto %zu", own);
}

size_t *parts_by_size(const ExplainRun *run, bool steps, size_t *count) {
    const float *effects = steps ? run->steps : run->features;
    size_t total = steps ? run->input.source->steps : run->input.source->features, *order = NEW(size_t, total);
    double *sizes = NEW(double, total);
    for (size_t k = 0; effects && k < total; k++)
        sizes[k] = steps && k % run->group ? 0 : fabsf(effects[k]);
    order_descending(sizes, total, order);
    for (*count = 0; *count < total && sizes[order[*count]] > 0;)
        ++*count;
    free(sizes);
    return order;
}

static void report_largest(const ExplainRun *run, bool steps, Report *report) {
    const float *effects = steps ? run->steps : run->features;
    if (!effects)
        return;
    size_t count, *order = parts_by_size(run, steps, &count);
    for (size_t k = 0; k < MIN(count, PARTS_LISTED); k++) {
        float share = fabsf(effects[order[k]] / effects[order[0]]);
        Text bar = {0};
        for (long cell = isfinite(share) ? lroundf(BAR_CELLS * share) : 0; cell > 0; cell--)
            text_add(&bar, "━");
        report_row(report, "%s\t%s\t%s", part_label(run, order[k], steps).text,
                   effect_text(run, effects[order[k]]).text, text_string(&bar));
        text_free(&bar);
        char *command = steps ? goto_command(run, order[k]) : NULL;
        if (command)
            report_action(report, "%s", command);
        free(command);
    }
    if (steps && !count)
        report_row(report,
                   isnan(effects[order[0]]) && !is_all_padding(run) ? "It is not a number." : "No step moves it.");
    free(order);
}

static void report_outliers(const ExplainRun *run, Report *report) {
    const Explanation *explanation = &run->explanation;
    const Session *session = run->session;
    cJSON *list = cJSON_AddArrayToObject(report->json, "outside");
    if (explanation->outlier_count)
        report_row(report, "%s outside the reference's range:", counted(explanation->outlier_count, "value").text);
    for (size_t k = 0; k < explanation->outlier_count; k++) {
        const Outlier *outlier = &explanation->outliers[k];
        float value = session_own_units(session, outlier->feature, outlier->value);
        cJSON *entry = json_append_object(list);
        cJSON_AddNumberToObject(entry, "step", (double)outlier->step);
        cJSON_AddStringToObject(entry, "feature", session_feature_name(session, outlier->feature).text);
        cJSON_AddItemToObject(entry, "value", json_float(value));
        if (k < PARTS_LISTED)
            report_row(report, "%s\t%s is %.4g, and ranged from %.4g to %.4g", step_label(run, outlier->step).text,
                       session_feature_name(session, outlier->feature).text, value,
                       session_own_units(session, outlier->feature, outlier->low),
                       session_own_units(session, outlier->feature, outlier->high));
    }
    report_end_table(report);
}

static size_t partner_index(const ExplainRun *run) {
    const Dataset *reference = profiled_data(run->session);
    return reference ? dataset_index(reference, run->explanation.partner_position) : run->explanation.partner_position;
}

char *partner_sentence(const ExplainRun *run) {
    const Explanation *explanation = &run->explanation;
    const char *aim = !explanation->is_wrong                              ? "another answer"
                      : run->task.answers_each_step || run->answers.count ? "the true answer at every step"
                                                                          : "the true answer";
    if (!explanation->partner.x)
        return string_format("Nothing near it gets %s; try attack.", aim);
    if (explanation->partner_edits)
        return string_format("Making %s neutral gives %s; compare them.",
                             counted(explanation->partner_edits, "step").text, aim);
    // Only one class can be matched: values and sequences have their own true answers.
    if (explanation->is_wrong && (run->session->task.kind != TASK_CLASSIFY || run->session->task.rows > 1))
        return string_format("Reference input %zu is near it, and answered rightly; compare them.", partner_index(run));
    return string_format("Reference input %zu is the nearest with %s; compare them.", partner_index(run),
                         explanation->is_wrong ? "its true answer" : aim);
}

static void report_partner(const ExplainRun *run, Report *report) {
    size_t edits = run->explanation.partner_edits;
    char *sentence = partner_sentence(run);
    report_row(report, "%s", sentence);
    free(sentence);
    if (!run->explanation.partner.x) {
        cJSON_AddNullToObject(report->json, "partner");
        return;
    }
    cJSON_AddNumberToObject(cJSON_AddObjectToObject(report->json, "partner"), edits ? "edits" : "reference",
                            (double)(edits ? edits : partner_index(run)));
    report_action(report, "compare");
}

static void report_deletion(const ExplainRun *run, Report *report) {
    float by_chance[DELETION_STAGES];
    for (size_t stage = 0; stage < DELETION_STAGES; stage++)
        by_chance[stage] = deletion_by_chance(&run->deletion, stage);
    cJSON *deletion = cJSON_AddObjectToObject(report->json, "deletion");
    cJSON_AddItemToObject(deletion, "top", json_floats(run->deletion.falls[0], DELETION_STAGES));
    cJSON_AddItemToObject(deletion, "random", json_floats(by_chance, DELETION_STAGES));
    cJSON_AddBoolToObject(deletion, "beats_random", deletion_verdict(&run->deletion).beats_chance);
    report_findings(report, &run->findings);
    report_end_table(report);
}

static void report_label(const ExplainRun *run, Report *report) {
    const Task *task = &run->task;
    const Dataset *data = run->input.source;
    size_t position = run->input.position;
    if (!dataset_has_label(data, position) || !task_row_counts(task, data, position, run->row))
        return;
    report_string(report, "label",
                  run->row == task_answer_row(task, data, position) ? sample_truth(run->session, run->input).text
                  : task->kind == TASK_CLASSIFY
                      ? shown(task->class_names.items[task_true_class(task, data, position, run->row)]).text
                      : phrase("%.4g", task_true_value(task, data, position, run->row, 0)).text);
}

static void report_heading(const ExplainRun *run, Report *report) {
    const Dataset *data = run->input.source;
    const char *made = data->kind < DATA_IDS ? "set to the reference's mean" : "deleted";
    if (run->over_data) {
        report_number(report, "count", (double)run->importance.inputs);
    } else {
        report_string(report, "prediction", run->answer.text);
        if (run->task.rows > 1)
            report_number(report, "at_step", (double)run->row);
        report_label(run, report);
    }
    if (run->attribution.values) {
        report_number(report, "total", run->attribution.total);
        report_number(report, "change", run->attribution.change);
        report_number(report, "points", (double)run->attribution.points);
    }
    report_end_table(report);
    if (run->method == EXPLAIN_GRADIENTS)
        report_row(report, "%s each part adds to %s, by integrated gradients:",
                   run->over_data ? "The mean size of what" : "What", measure_name(run).text);
    else
        report_row(report, "How %s moves%s when one part is %s:", measure_name(run).text,
                   run->over_data ? ", on average and either way," : "", made);
}

void explanation_report(const ExplainRun *run, Report *report) {
    const Dataset *data = run->input.source;
    cJSON_AddStringToObject(report->json, "method", run->method == EXPLAIN_GRADIENTS ? "gradients" : "occlusion");
    cJSON_AddItemToObject(report->json, run->over_data ? "steps" : "effects", json_floats(run->steps, data->steps));
    cJSON *spans = cJSON_AddArrayToObject(report->json, "spans");
    for (size_t step = 0; step < data->steps; step++)
        cJSON_AddItemToArray(
            spans, cJSON_CreateIntArray((int[]){(int)span_of(run, step).begin, (int)span_of(run, step).end}, 2));
    if (run->features || run->over_data)
        cJSON_AddItemToObject(report->json, run->over_data ? "features" : "feature_effects",
                              json_floats(run->features, run->features ? data->features : 0));
    report_heading(run, report);
    report_largest(run, true, report);
    report_largest(run, false, report);
    report_end_table(report);
    report_deletion(run, report);
    if (!run->over_data) {
        report_outliers(run, report);
        report_partner(run, report);
    }
    if (!run->session->reference)
        strings_add(&report->notes, "there is no --reference, so DATA stands for it");
}

void explanation_csv(const ExplainRun *run, Text *csv) {
    text_add(csv, "step,feature,effect\n");
    for (size_t step = 0; step < run->input.source->steps; step++)
        if (!isnan(run->steps[step]))
            text_add(csv, "%zu,,%.7g\n", step, run->steps[step]);
    for (size_t feature = 0; run->features && feature < run->input.source->features; feature++) {
        text_add(csv, ",");
        text_add_csv(csv, session_feature_name(run->session, feature).text);
        text_add(csv, ",%.7g\n", run->features[feature]);
    }
}
