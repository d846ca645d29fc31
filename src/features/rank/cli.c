#include "features/rank/run.h"

#include "app/session/predictions.h"
#include "rnnscope/base/memory.h"

#include <math.h>
#include <string.h>

enum { ROWS_SHOWN = 10 };

const Option rank_options[] = {
    {"method", OPTION_NAMES, "NAME|all", "how to rank, such as default, gini or deepvec; several with commas between"},
    {"budget", OPTION_TEXT, "600|10%", "how many inputs there is time to label (default 10%)"},
    {0},
};

static Phrase answer_of(const Session *session, const Pool *pool, size_t position) {
    return session_answer(session, pool_answer(pool, position));
}

static Phrase share_text(double share) {
    return isnan(share) ? phrase("-") : phrase("%.4f", share);
}

// `faults` has no kinds when there are no labels.
static void add_json(cJSON *json, const Pool *pool, const Ranking *ranking, const Faults *faults) {
    cJSON *order = cJSON_AddArrayToObject(json, "order");
    for (size_t k = 0; k < ranking->count; k++)
        cJSON_AddItemToArray(order, cJSON_CreateNumber((double)dataset_index(pool->data, ranking->order[k])));
    cJSON_AddNumberToObject(json, "seconds", ranking->seconds);
    if (!faults->kinds)
        return;
    Detection found = detection_of(faults, ranking->order, pool->budget);
    cJSON_AddNumberToObject(json, "faults", (double)found.faults);
    cJSON_AddNumberToObject(json, "trc", found.trc);
    cJSON_AddNumberToObject(json, "apfd", found.apfd);
    cJSON_AddNumberToObject(json, "kinds", (double)found.kinds);
}

static void report_first(const Session *session, const Pool *pool, const Ranking *ranking, Report *report) {
    bool labelled = pool->data->labels;
    report_row(report, "rank\tinput\tprediction\t%sscore\treason", labelled ? "label\t" : "");
    for (size_t k = 0; k < MIN(pool->budget, ROWS_SHOWN); k++) {
        size_t position = ranking->order[k];
        char *reason = ranking_reason(pool, ranking, position);
        Text safe = {0};
        text_add_escaped(&safe, reason);
        report_row(report, "%zu\t%zu\t%s\t%s%.4f\t%s", k + 1, dataset_index(pool->data, position),
                   shown(answer_of(session, pool, position).text).text,
                   labelled ? phrase("%.40s\t", shown(session_truth(session, position).text).text).text : "",
                   ranking->scores[position], text_string(&safe));
        report_action(report, "input %zu", dataset_index(pool->data, position));
        text_free(&safe);
        free(reason);
    }
    if (pool->budget > ROWS_SHOWN)
        report_row(report, "… and %s more; --out FILE.csv writes them all",
                   with_commas(pool->budget - ROWS_SHOWN).text);
    report_end_table(report);
}

static void report_methods(const RankRun *run, const Faults *faults, Report *report) {
    const Pool *pool = &run->pool;
    report_row(report, "method\t%s\tseconds", faults->kinds ? "faults\ttrc\tapfd\tkinds" : "first input");
    for (const Ranking *ranking = run->rankings; ranking < run->rankings + run->count; ranking++) {
        const char *name = ranking->ranker->name;
        if (!faults->kinds) {
            report_row(report, "%s\t%zu\t%.2f", name, dataset_index(pool->data, ranking->order[0]), ranking->seconds);
            continue;
        }
        Detection found = detection_of(faults, ranking->order, pool->budget);
        report_row(report, "%s\t%zu\t%s\t%s\t%zu\t%.2f", name, found.faults, share_text(found.trc).text,
                   share_text(found.apfd).text, found.kinds, ranking->seconds);
    }
    report_end_table(report);
}

static void report_pool(const Pool *pool, const Faults *faults, Report *report) {
    report_number(report, "count", (double)pool->data->count);
    report_number(report, "budget", (double)pool->budget);
    if (!faults->kinds)
        return;
    if (dataset_labelled(pool->data) < pool->data->count)
        report_number(report, "labelled", (double)dataset_labelled(pool->data));
    report_number(report, "pool_faults", (double)faults->total);
    if (pool->task->kind == TASK_REGRESS)
        report_number(report, "delta", pool->delta);
    if (!faults->total)
        strings_add(&report->notes, "no labelled input is a fault, so TRC and APFD are undefined");
}

static void write_row(FILE *stream, const Session *session, const Pool *pool, const Ranking *ranking, size_t place) {
    size_t position = ranking->order[place];
    char *reason = ranking_reason(pool, ranking, position);
    Text line = {0};
    text_add(&line, "%zu,%zu,%s,%.7g,", dataset_index(pool->data, position), place + 1, ranking->ranker->name,
             ranking->scores[position]);
    text_add_csv(&line, answer_of(session, pool, position).text);
    if (pool->data->labels) {
        text_add(&line, ",");
        text_add_csv(&line, session_truth(session, position).text);
    }
    text_add(&line, ",");
    text_add_csv(&line, reason);
    fprintf(stream, "%s\n", text_string(&line));
    text_free(&line);
    free(reason);
}

static bool write_table(const char *path, const Session *session, const RankRun *run, Error *error) {
    Output output;
    if (!output_open(&output, path, error))
        return false;
    fprintf(output.stream, "input,rank,method,score,prediction%s,reason\n", session->data->labels ? ",label" : "");
    for (size_t k = 0; k < run->count; k++)
        for (size_t place = 0; place < run->pool.budget; place++)
            write_row(output.stream, session, &run->pool, &run->rankings[k], place);
    return output_commit(&output, error);
}

static bool write_chosen(const char *path, const Session *session, const RankRun *run, Error *error) {
    size_t budget = run->pool.budget;
    SampleRef *members = NEW(SampleRef, budget);
    for (size_t place = 0; place < budget; place++)
        members[place] = (SampleRef){session->data, run->rankings->order[place]};
    bool ok = suite_write(path, members, budget, &session->task, NULL, error);
    free(members);
    return ok;
}

static void report_run(const Request *request, const RankRun *run, bool several, Report *report) {
    const Pool *pool = &run->pool;
    Faults faults = pool->data->labels ? faults_find(pool, pool->data, &pool->model_outputs) : (Faults){0};
    Findings findings = {0};
    if (faults.kinds)
        judge_orders(&findings, &faults, run->rankings, run->count, pool->budget);
    report_findings(report, &findings);
    report_end_table(report);
    findings_free(&findings);
    if (several) {
        cJSON *methods = cJSON_AddObjectToObject(report->json, "methods");
        for (const Ranking *ranking = run->rankings; ranking < run->rankings + run->count; ranking++)
            add_json(cJSON_AddObjectToObject(methods, ranking->ranker->name), pool, ranking, &faults);
    } else {
        cJSON_AddStringToObject(report->json, "method", run->rankings->ranker->name);
        add_json(report->json, pool, run->rankings, &faults);
        if (!request->out)
            report_first(request->session, pool, run->rankings, report);
    }
    report_methods(run, &faults, report);
    report_pool(pool, &faults, report);
    faults_free(&faults);
}

bool run_rank(const Request *request, Report *report, Error *error) {
    const char *methods = argument(request->options, "method"), *out = request->out;
    bool several = methods && (string_equal(methods, "all") || strchr(methods, ','));
    bool as_suite = out && path_has_extension(out, ".npz");
    if (several && as_suite)
        return FAIL_USAGE(error, "an .npz holds the choice of one method; name one, or write a .csv");
    RankRun *run = *(RankRun **)request->result = NEW(RankRun, 1);
    bool ok = rank_run_open(run, request, methods, argument(request->options, "budget"), &report->notes, error) &&
              rank_run_execute(run, &report->notes, error) &&
              (!out || (as_suite ? write_chosen : write_table)(out, request->session, run, error));
    run->pool.workers.progress = NULL; // it ends with the request
    strings_add_all(&run->notes, &report->notes);
    if (ok)
        report_run(request, run, several, report);
    return ok;
}
