#include "features/predict/predict.h"
#include "features/predict/suggest_options.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"

#include <math.h>

enum { ROWS_SHOWN = 10 };

const Option predict_options[] = {
    {"expect", OPTION_FILE, "FILE", "your own outputs, as .npy: compare, and look for options that match them"},
    {0},
};

static const float *row_of(const Predictions *predictions, size_t position, size_t row) {
    return prediction_of(predictions, position) + row * predictions->shape.width;
}

static bool write_npy(const Predictions *predictions, const char *path, Error *error) {
    Shape shape = predictions->shape;
    size_t sizes[] = {predictions->count, shape.is_sequence ? shape.steps : shape.width, shape.width};
    Array array = array_of(TYPE_F32, predictions->values, shape.is_sequence ? 3 : 2, sizes);
    return npy_write(path, &array, error);
}

static void add_csv_row(Text *line, const Session *session, const float *output, size_t position, size_t row) {
    const Task *task = &session->task;
    bool labelled = dataset_has_label(session->data, position) &&
                    (row + 1 == task->rows || task_labels_every_row(task, session->data));
    if (task->kind == TASK_CLASSIFY) {
        text_add(line, ",");
        text_add_csv(line, task->class_names.items[task_class(task, output)]);
        text_add(line, "%s", session->data->labels ? "," : "");
        if (labelled)
            text_add_csv(line, task->class_names.items[task_true_class(task, session->data, position, row)]);
    }
    for (size_t column = 0; column < task->width; column++)
        text_add(line, ",%.7g", task->kind == TASK_CLASSIFY ? output[column] : task_value(task, output, column));
    for (size_t column = 0; task->kind == TASK_REGRESS && session->data->labels && column < task->width; column++)
        text_add(line, ",%s",
                 labelled ? phrase("%.7g", task_true_value(task, session->data, position, row, column)).text : "");
}

static bool write_csv(const Session *session, const Predictions *predictions, const char *path, Error *error) {
    const Task *task = &session->task;
    bool labelled = session->data->labels, per_step = predictions->shape.is_sequence;
    Output output;
    if (!output_open(&output, path, error))
        return false;
    fprintf(output.stream, "input%s%s", per_step ? ",step" : "",
            task->kind == TASK_REGRESS ? ""
            : labelled                 ? ",prediction,label"
                                       : ",prediction");
    for (size_t column = 0; column < task->width; column++)
        fprintf(output.stream, ",y%zu", column);
    for (size_t column = 0; task->kind == TASK_REGRESS && labelled && column < task->width; column++)
        fprintf(output.stream, ",label%zu", column);
    fputc('\n', output.stream);
    for (size_t position = 0; position < predictions->count; position++) {
        for (size_t row = 0; row < predictions->shape.steps; row++) {
            Text line = {0};
            text_add(&line, "%zu%s", session->data->first + position, per_step ? phrase(",%zu", row).text : "");
            add_csv_row(&line, session, row_of(predictions, position, row), position, row);
            fprintf(output.stream, "%s\n", text_string(&line));
            text_free(&line);
        }
    }
    return output_commit(&output, error);
}

static void report_answers(const Session *session, const Predictions *predictions, Report *report) {
    const Task *task = &session->task;
    bool classes = task->kind == TASK_CLASSIFY, labelled = session->data->labels;
    cJSON *answers = cJSON_AddArrayToObject(report->json, "predictions");
    report_row(report, "input\t%s%s\t%s", predictions->shape.is_sequence ? "last step" : "prediction",
               classes ? "\tprobability" : "", labelled ? "label\t" : "");
    for (size_t position = 0; position < predictions->count; position++) {
        const float *last = row_of(predictions, position, predictions->shape.steps - 1);
        cJSON_AddItemToArray(answers, json_float(classes ? (float)task_class(task, last) : task_value(task, last, 0)));
        if (position >= ROWS_SHOWN)
            continue;
        report_row(report, "%zu\t%s%s\t%s%s", session->data->first + position,
                   shown(session_answer(session, last).text).text,
                   classes ? phrase("\t%.4f", session_confidence(session, last)).text : "",
                   labelled ? phrase("%.40s\t", shown(session_truth(session, position).text).text).text : "",
                   session_caption(session->data, position).text);
        report_action(report, "input %zu", session->data->first + position);
    }
    if (predictions->count > ROWS_SHOWN)
        report_row(report, "… and %s more; --out FILE.csv writes them all",
                   with_commas(predictions->count - ROWS_SHOWN).text);
    report_end_table(report);
}

static void report_score(const Request *request, const Predictions *predictions, Report *report) {
    const Session *session = request->session;
    const Task *task = &session->task;
    BaselineScore scored = baseline_score(predictions, task, session->data);
    if (scored.count < predictions->count)
        report_number(report, "labelled", (double)scored.count);
    report_number(report, score_name(task), scored.score);
    // A guessed head can be wrong and still beat chance.
    Strings heads = argument(request->options, "head") ? (Strings){0} : model_other_heads(session->model);
    bool middling = task->kind == TASK_CLASSIFY ? scored.score < 0.9 : scored.score > 0.3 * scored.baseline;
    double better = 0;
    char *advice =
        scored.poor || (heads.count && middling) ? suggest_better_options(session, request->workers, &better) : NULL;
    Text warning = {0};
    if (scored.poor)
        text_add(&warning, "%s; ", baseline_text(&scored, task).text);
    if (advice)
        text_add(&warning, "%s does better: %s %.3g on a sample of the inputs", advice, score_name(task), better);
    else if (scored.poor)
        text_add(&warning,
                 "no other head, scale or padding does better, so check the labels and how the inputs were prepared");
    if (warning.length) {
        strings_add(&report->notes, "warning: %s", warning.bytes);
        cJSON_AddStringToObject(report->json, "warning", warning.bytes);
    }
    text_free(&warning);
    free(advice);
    strings_free(&heads);
}

static bool report_expected(const Request *request, const Predictions *predictions, const char *path, Report *report,
                            Error *error) {
    const Session *session = request->session;
    Array expected;
    if (!array_open(path, "y", &expected, error))
        return false;
    double absolute = 0, difference = expected_difference(predictions, 1, session->data, &expected, &absolute);
    bool same = difference <= EXPECTED_TOLERANCE;
    char *advice = same ? NULL : suggest_matching_options(session, &expected, request->workers);
    bool ok =
        !isnan(difference) || advice ||
        FAIL(error, "%s: is %s, and the outputs are [%zu, %s%zu]; save the model's raw outputs for the same inputs",
             path, array_shape_text(&expected).text, predictions->count,
             predictions->shape.is_sequence ? phrase("%zu, ", predictions->shape.steps).text : "",
             predictions->shape.width);
    report_number(report, "difference", isnan(difference) ? INFINITY : absolute);
    cJSON_AddBoolToObject(report->json, "matches", same);
    report_row(report, "matches\t%s", same ? "yes" : "no");
    if (advice)
        report_string(report, "matches_with", advice);
    if (!same)
        strings_add(&report->notes, "warning: the outputs differ from %s; %s%s", path,
                    advice ? "they match with " : "no head, padding or scale that was tried matches",
                    advice ? advice : "");
    free(advice);
    array_free(&expected);
    return ok;
}

bool run_predict(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const char *expect = argument(request->options, "expect");
    Predictions predictions;
    if (!predict_all(session->engine, session->data, request->workers, &predictions, error))
        return false;
    if (!request->out)
        report_answers(session, &predictions, report);
    report_number(report, "count", (double)predictions.count);
    bool ok = !expect || report_expected(request, &predictions, expect, report, error);
    if (ok && request->out)
        ok = path_has_extension(request->out, ".npy") ? write_npy(&predictions, request->out, error)
                                                      : write_csv(session, &predictions, request->out, error);
    if (ok && session->data->labels)
        report_score(request, &predictions, report);
    note_overflow(session, first_bad_output(&predictions), report);
    predictions_free(&predictions);
    return ok;
}
