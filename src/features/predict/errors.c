#include "app/session/forecast.h"
#include "features/predict/predict.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/series.h"

#include <math.h>

enum { USUAL_COUNT = 100, MOST_ON_A_PAGE = 10000 };

const Option errors_options[] = {
    {"count", OPTION_COUNT, "N",
     "how many inputs, or places in running text, to list (default 100, or every wrong answer)"},
    {0},
};

static void report_input(const Session *session, const Predictions *predictions, size_t position, double error,
                         Report *report, cJSON *list) {
    const Task *task = &session->task;
    const Dataset *data = session->data;
    const float *output = prediction_of(predictions, position);
    size_t index = dataset_index(data, position), worst = task_worst_value(task, data, position, output);
    size_t row = worst / task->width, column = worst % task->width;
    bool classes = task->kind == TASK_CLASSIFY;
    Phrase answer = classes ? shown(session_answer(session, output + worst).text)
                            : phrase("%.5g", task_value(task, output + worst - column, column));
    Phrase truth = classes ? shown(task->class_names.items[task_true_class(task, data, position, row)])
                           : phrase("%.5g", task_true_value(task, data, position, row, column));
    const char *time = series_target_time(data, position, worst);
    cJSON *entry = json_append_object(list);
    cJSON_AddNumberToObject(entry, "input", (double)index);
    cJSON_AddItemToObject(entry, "error", json_float((float)error));
    cJSON_AddStringToObject(entry, "prediction", answer.text);
    cJSON_AddStringToObject(entry, "label", truth.text);
    if (task->rows > 1)
        cJSON_AddNumberToObject(entry, "step", (double)row);
    if (!classes && task->width > 1)
        cJSON_AddNumberToObject(entry, "output", (double)column);
    if (series_count(data))
        cJSON_AddStringToObject(entry, "series", series_name(data, series_of(data, position)));
    if (time)
        cJSON_AddStringToObject(entry, "time", shown(time).text);
    report_row(report, "%zu\t%#.4g\t%s%s%s\t%s\t%s", index, error, task->rows > 1 ? phrase("%zu\t", row).text : "",
               !classes && task->width > 1 ? phrase("%zu\t", column).text : "", answer.text, truth.text,
               time ? caption_at(data, position, time).text : session_caption(data, position).text);
    report_action(report, "input %zu%s", index, task->answers_each_step ? phrase("; goto %zu", row).text : "");
}

// A page scrolls, so it has as many as are quick to lay out. Printed, they go on to the last wrong answer.
static size_t count_for(const Request *request, size_t to_last_wrong) {
    return argument_size(request->options, "count", request->state ? MOST_ON_A_PAGE : MAX(to_last_wrong, USUAL_COUNT));
}

static bool list_surprises(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    RowScores scores;
    if (!score_rows(session->engine, &session->task, session->data, NULL, request->workers, &scores, error))
        return false;
    report_number(report, "count", (double)scores.count);
    report_row_scores(report, &scores, &session->task, session->data);
    report_end_table(report);
    report_surprises(session, &scores, count_for(request, 0), report);
    row_scores_free(&scores);
    return true;
}

bool run_errors(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const Dataset *data = session->data;
    bool classes = session->task.kind == TASK_CLASSIFY;
    Predictions predictions;
    if (!data->labels)
        return FAIL_USAGE(error, "errors needs the true answers; open the data with --labels");
    if (session->task.is_language || outputs_are_too_many(session->model, &session->task, data))
        return list_surprises(request, report, error);
    if (!predict_all(session->engine, data, request->workers, &predictions, error))
        return false;
    double *errors = NEW(double, data->count);
    size_t *order = NEW(size_t, data->count), wrong = 0;
    for (size_t position = 0; position < data->count; position++) {
        errors[position] = task_error(&session->task, data, position, prediction_of(&predictions, position));
        if (isnan(errors[position]) && task_judges(&session->task, data, position))
            errors[position] = INFINITY;
    }
    order_descending(errors, data->count, order);
    for (size_t k = 0; classes && k < data->count; k++) {
        Score score = {0};
        score_add(&score, &session->task, data, order[k], prediction_of(&predictions, order[k]));
        wrong = score.right < score.judged ? k + 1 : wrong;
    }
    report_number(report, "count", (double)data->count);
    size_t labelled = dataset_labelled(data); // the others have NaN, and come last
    if (labelled < data->count)
        report_number(report, "labelled", (double)labelled);
    report_number(report, score_name(&session->task), predictions_score(&predictions, &session->task, data, NULL));
    report_last_value(report, &predictions, &session->task, data);
    report_end_table(report);
    report_row(report, "input\t%s\t%s%sprediction\tlabel\t", classes ? "1-p(label)" : "error",
               session->task.rows > 1 ? "worst step\t" : "",
               !classes && session->task.width > 1 ? "worst output\t" : "");
    cJSON *list = cJSON_AddArrayToObject(report->json, "errors");
    size_t listed = 0, count = count_for(request, wrong);
    for (; listed < MIN(count, labelled) && !isnan(errors[order[listed]]); listed++)
        report_input(session, &predictions, order[listed], errors[order[listed]], report, list);
    if (listed < labelled && !isnan(errors[order[listed]]))
        strings_add(&report->notes, "%s with smaller errors %s not listed; %s",
                    counted(labelled - listed, "input").text, labelled - listed == 1 ? "is" : "are",
                    request->state ? "Q shows them all" : "--count lists more");
    free(errors);
    free(order);
    predictions_free(&predictions);
    return true;
}
