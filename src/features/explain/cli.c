#include "app/job.h"
#include "app/oracle.h"
#include "features/compare/compare.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/series.h"

#include <math.h>

enum { PARTS_LISTED = 5, BAR_CELLS = 20 };

static Phrase step_label(const Workspace *workspace, size_t step) {
    const char *time = series_time(workspace->state.source, workspace->state.position, step);
    for (size_t k = 0; k < workspace->tokens.count; k++)
        if (workspace->tokens.items[k].step == step)
            return phrase("step %zu, '%.40s'", step, shown(workspace->tokens.items[k].text).text);
    return phrase("step %zu%s%.40s", step, time ? ", " : "", time ? shown(time).text : "");
}

static void report_largest(const Workspace *workspace, const float *effects, size_t count, bool steps, Report *report) {
    double *sizes = NEW(double, count);
    size_t *order = NEW(size_t, count);
    for (size_t k = 0; k < count; k++)
        sizes[k] = fabsf(effects[k]);
    order_descending(sizes, count, order);
    for (size_t k = 0; k < MIN(count, PARTS_LISTED) && sizes[order[k]] > 0; k++) {
        Text bar = {0};
        for (long cell = isfinite(sizes[order[0]]) ? lround(BAR_CELLS * sizes[order[k]] / sizes[order[0]]) : 0;
             cell > 0; cell--)
            text_add(&bar, "━");
        report_row(report, "%s\t%+.3g\t%s",
                   steps ? step_label(workspace, order[k]).text
                         : session_feature_name(workspace->session, order[k]).text,
                   effects[order[k]], text_string(&bar));
        text_free(&bar);
        if (steps)
            report_action(report, "goto %zu", order[k] * workspace_steps(workspace) / count);
    }
    free(sizes);
    free(order);
}

static void report_outliers(const Workspace *workspace, Report *report) {
    const Explanation *explanation = &workspace->explanation;
    const Session *session = workspace->session;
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
            report_row(report, "%s\t%s is %.4g, and ranged from %.4g to %.4g",
                       step_label(workspace, outlier->step).text, session_feature_name(session, outlier->feature).text,
                       value, session_own_units(session, outlier->feature, outlier->low),
                       session_own_units(session, outlier->feature, outlier->high));
    }
    report_end_table(report);
}

static void report_partner(const Workspace *workspace, Report *report) {
    const Explanation *explanation = &workspace->explanation;
    const Dataset *reference = profiled_data(workspace->session);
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

void explanation_report(const Workspace *workspace, Report *report) {
    const Explanation *explanation = &workspace->explanation;
    const Session *session = workspace->session;
    const Dataset *data = workspace->state.source;
    Phrase answer =
        shown(session_answer(session, trace_answer(workspace->unpoked ? workspace->unpoked : workspace->trace)).text);
    cJSON_AddItemToObject(report->json, "effects", json_floats(explanation->step_effects, data->steps));
    report_string(report, "prediction", answer.text);
    if (dataset_has_label(data, workspace->state.position))
        report_string(report, "label",
                      sample_truth(session, (SampleRef){workspace->state.source, workspace->state.position}).text);
    report_end_table(report);
    report_row(report, "How %s moves when one part is %s:",
               session->task.kind == TASK_CLASSIFY ? phrase("p(%.50s)", answer.text).text : "the output",
               data->kind >= DATA_IDS ? "deleted" : "set to the reference's mean");
    report_largest(workspace, explanation->step_effects, data->steps, true, report);
    if (explanation->feature_effects) {
        cJSON_AddItemToObject(report->json, "feature_effects",
                              json_floats(explanation->feature_effects, data->features));
        report_largest(workspace, explanation->feature_effects, data->features, false, report);
    }
    report_end_table(report);
    report_outliers(workspace, report);
    report_partner(workspace, report);
    if (!session->reference)
        strings_add(&report->notes, "there is no --reference, so DATA stands for it");
}

typedef struct {
    const Session *session;
    SampleRef input;
    Oracle oracle;
    size_t input_serial;
    Explanation explanation;
} ExplainJob;

static bool explain_work(void *data, Workers workers, Error *error) {
    ExplainJob *job = data;
    const Dataset *reference = profiled_data(job->session);
    return explain(job->session->engine, &job->oracle, job->input, reference ? reference : job->input.source, workers,
                   &job->explanation, error);
}

static bool explain_finish(void *data, Workspace *workspace, Error *error) {
    ExplainJob *job = data;
    if (workspace->input_serial != job->input_serial)
        return FAIL(error, "the input changed while it was being explained; go back to it and explain again");
    State before = state_copy(&workspace->state);
    explanation_free(&workspace->explanation);
    workspace->explanation = job->explanation;
    workspace->explained_serial = workspace->input_serial;
    job->explanation = (Explanation){0};
    const Explanation *explanation = &workspace->explanation;
    if (explanation->partner.x) {
        size_t origin = explanation->partner_edits ? job->input.position : NOT_FOUND;
        Dataset *partner = dataset_of_samples(explanation->partner_edits ? "made neutral" : "from the reference",
                                              job->input.source, &explanation->partner, &origin, NULL, 1);
        workspace_set_original(workspace, (SampleRef){partner, 0});
        dataset_release(partner);
    }
    settings_set(&workspace->state.settings, "tint", "effect", error);
    workspace_record(workspace, before, "explain");
    Report report = report_new();
    explanation_report(workspace, &report);
    workspace_show(workspace, phrase("explain input %.40s", sample_name(job->session, job->input).text).text, &report);
    report_free(&report);
    return true;
}

static void explain_free(void *data) {
    ExplainJob *job = data;
    dataset_release(job->input.source);
    explanation_free(&job->explanation);
    free(job);
}

bool act_explain(Workspace *workspace, const Call *call, Error *error) {
    static const JobKind kind = {.work = explain_work, .finish = explain_finish, .free = explain_free};
    Oracle oracle;
    if (call->words.count)
        return FAIL_USAGE(error, "explain works on the input under the cursor; go there with: input N");
    if (!session_oracle(workspace->session, &workspace->state.settings, &oracle, error))
        return false;
    ExplainJob *job = NEW(ExplainJob, 1);
    *job = (ExplainJob){workspace->session,
                        {dataset_retain(workspace->state.source), workspace->state.position},
                        oracle,
                        workspace->input_serial};
    return job_start(workspace, "explain", &kind, job, error);
}
