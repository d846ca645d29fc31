#include "features/predict/predict.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"

#include <math.h>

const Option errors_options[] = {
    {"count", OPTION_COUNT, "N", "how many inputs to list (default 100)"},
    {0},
};

static void report_input(const Session *session, const Predictions *predictions, size_t position, double error,
                         Report *report, cJSON *list) {
    const float *last =
        prediction_of(predictions, position) + (predictions->shape.steps - 1) * predictions->shape.width;
    size_t index = session->data->first + position;
    Phrase answer = shown(session_answer(session, last).text), truth = shown(session_truth(session, position).text);
    cJSON *entry = json_append_object(list);
    cJSON_AddNumberToObject(entry, "input", (double)index);
    cJSON_AddItemToObject(entry, "error", json_float((float)error));
    cJSON_AddStringToObject(entry, "prediction", answer.text);
    cJSON_AddStringToObject(entry, "label", truth.text);
    report_row(report, "%zu\t%#.4g\t%s\t%s\t%s", index, error, answer.text, truth.text,
               session_caption(session->data, position).text);
    report_action(report, "input %zu", index);
}

bool run_errors(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const Dataset *data = session->data;
    Predictions predictions;
    if (!data->labels)
        return FAIL_USAGE(error, "errors needs the true answers; open the data with --labels");
    if (!predict_all(session->engine, data, request->workers, &predictions, error))
        return false;
    double *errors = NEW(double, data->count);
    size_t *order = NEW(size_t, data->count), count = argument_size(request->options, "count", 100);
    for (size_t position = 0; position < data->count; position++) {
        errors[position] = task_error(&session->task, data, position, prediction_of(&predictions, position));
        if (isnan(errors[position]) && dataset_has_label(data, position))
            errors[position] = INFINITY;
    }
    order_descending(errors, data->count, order);
    report_number(report, "count", (double)data->count);
    size_t labelled = dataset_labelled(data); // the others have NaN, and come last
    if (labelled < data->count)
        report_number(report, "labelled", (double)labelled);
    report_number(report, score_name(&session->task), predictions_score(&predictions, &session->task, data, NULL));
    report_end_table(report);
    report_row(report, "input\t%s\tprediction\tlabel\t", session->task.kind == TASK_CLASSIFY ? "1-p(label)" : "error");
    cJSON *list = cJSON_AddArrayToObject(report->json, "errors");
    for (size_t k = 0; k < MIN(count, labelled); k++)
        report_input(session, &predictions, order[k], errors[order[k]], report, list);
    free(errors);
    free(order);
    predictions_free(&predictions);
    return true;
}
