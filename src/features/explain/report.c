// An explanation as a report.
#include "features/explain/explain.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/series.h"

#include <math.h>

enum { PARTS_LISTED = 5, BAR_CELLS = 20 };

static Range span_of(const ExplainRun *run, size_t step) {
    size_t group = run->explanation.group, begin = step / group * group;
    return (Range){begin, MIN(begin + group, run->input.source->steps)};
}

static Phrase step_label(const ExplainRun *run, size_t step) {
    const char *time = series_time(run->input.source, run->input.position, step);
    for (size_t k = 0; k < run->tokens.count; k++)
        if (run->tokens.items[k].step == step)
            return phrase("step %zu, '%.40s'", step, shown(run->tokens.items[k].text).text);
    const char *word =
        run->input.source->kind == DATA_IDS ? corpus_token_name(run->input.source, (size_t)run->x[step]) : NULL;
    if (word)
        return phrase("step %zu, '%.40s'", step, shown(word).text);
    return phrase("step %zu%s%.40s", step, time ? ", " : "", time ? shown(time).text : "");
}

static void report_largest(const ExplainRun *run, const float *effects, size_t count, bool steps, Report *report) {
    double *sizes = NEW(double, count);
    size_t *order = NEW(size_t, count);
    for (size_t k = 0; k < count; k++)
        sizes[k] = steps && k % run->explanation.group ? 0 : fabsf(effects[k]);
    order_descending(sizes, count, order);
    for (size_t k = 0; k < MIN(count, PARTS_LISTED) && sizes[order[k]] > 0; k++) {
        Range span = span_of(run, order[k]);
        Text bar = {0};
        for (long cell = isfinite(sizes[order[0]]) ? lround(BAR_CELLS * sizes[order[k]] / sizes[order[0]]) : 0;
             cell > 0; cell--)
            text_add(&bar, "━");
        report_row(report, "%s\t%+.3g\t%s",
                   !steps                      ? session_feature_name(run->session, order[k]).text
                   : span.end > span.begin + 1 ? phrase("steps %zu:%zu", span.begin, span.end).text
                                               : step_label(run, order[k]).text,
                   effects[order[k]], text_string(&bar));
        text_free(&bar);
        if (steps)
            report_action(report, "goto %zu", order[k] * run->layer_steps / count);
    }
    if (steps && !(sizes[order[0]] > 0))
        report_row(report, isnan(sizes[order[0]]) ? "It is not a number." : "No step moves it.");
    free(sizes);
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

static void report_partner(const ExplainRun *run, Report *report) {
    const Explanation *explanation = &run->explanation;
    const Dataset *reference = profiled_data(run->session);
    const char *aim = explanation->is_wrong ? "the true answer" : "another answer";
    if (!explanation->partner.x) {
        cJSON_AddNullToObject(report->json, "partner");
        report_row(report, "Nothing near it gets %s; try attack.", aim);
        return;
    }
    cJSON *partner = cJSON_AddObjectToObject(report->json, "partner");
    if (explanation->partner_edits) {
        cJSON_AddNumberToObject(partner, "edits", (double)explanation->partner_edits);
        report_row(report, "Making %s neutral gives %s; compare them.",
                   counted(explanation->partner_edits, "step").text, aim);
    } else {
        size_t index = (reference ? reference->first : 0) + explanation->partner_position;
        cJSON_AddNumberToObject(partner, "reference", (double)index);
        report_row(report, "Reference input %zu is the nearest with %s; compare them.", index,
                   explanation->is_wrong ? "its true answer" : aim);
    }
    report_action(report, "compare");
}

void explanation_report(const ExplainRun *run, Report *report) {
    const Explanation *explanation = &run->explanation;
    const Session *session = run->session;
    const Dataset *data = run->input.source;
    Phrase answer = shown(run->answer.text);
    cJSON_AddItemToObject(report->json, "effects", json_floats(explanation->step_effects, data->steps));
    cJSON *spans = cJSON_AddArrayToObject(report->json, "spans");
    for (size_t step = 0; step < data->steps; step++)
        cJSON_AddItemToArray(
            spans, cJSON_CreateIntArray((int[]){(int)span_of(run, step).begin, (int)span_of(run, step).end}, 2));
    report_string(report, "prediction", answer.text);
    if (session->task.answers_each_step)
        report_number(report, "at_step", (double)(MAX(dataset_real_steps(data, run->input.position).end, 1) - 1));
    if (dataset_has_label(data, run->input.position))
        report_string(report, "label", sample_truth(session, run->input).text);
    report_end_table(report);
    report_row(report, "How %s moves when one part is %s:",
               session->task.kind == TASK_CLASSIFY ? phrase("p(%.50s)", answer.text).text : "the output",
               data->kind >= DATA_IDS ? "deleted" : "set to the reference's mean");
    report_largest(run, explanation->step_effects, data->steps, true, report);
    if (explanation->feature_effects) {
        cJSON_AddItemToObject(report->json, "feature_effects",
                              json_floats(explanation->feature_effects, data->features));
        report_largest(run, explanation->feature_effects, data->features, false, report);
    }
    report_end_table(report);
    report_outliers(run, report);
    report_partner(run, report);
    if (!session->reference)
        strings_add(&report->notes, "there is no --reference, so DATA stands for it");
}
