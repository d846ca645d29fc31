#include "app/runs.h"
#include "rnnscope/array_file.h"
#include "rnnscope/memory.h"
#include "rnnscope/probe.h"

#include <math.h>

enum { ROWS_SHOWN = 10 };

bool predict_all(const Engine *engine, const Dataset *data, Workers workers, Predictions *predictions, Error *error) {
    if (!predict(engine, inputs_of_dataset(data), workers, predictions, error))
        return false;
    if (predictions->count == data->count)
        return true;
    FAIL(error, "cancelled after %zu of %zu inputs", predictions->count, data->count);
    predictions_free(predictions);
    return false;
}

double predictions_score(const Predictions *predictions, const Task *task, const Dataset *data) {
    Score score = {0};
    for (size_t position = 0; position < predictions->count; position++)
        score_add(&score, task, data, position, prediction_of(predictions, position));
    return score_value(&score, task);
}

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
    bool labelled = session->data->labels && (row + 1 == task->rows || task_labels_every_row(task, session->data));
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
    report_row(report, "input\t%s%s%s", predictions->shape.is_sequence ? "last step" : "prediction",
               classes ? "\tprobability" : "", labelled ? "\tlabel" : "");
    for (size_t position = 0; position < predictions->count; position++) {
        const float *last = row_of(predictions, position, predictions->shape.steps - 1);
        cJSON_AddItemToArray(answers, json_float(classes ? (float)task_class(task, last) : task_value(task, last, 0)));
        if (position >= ROWS_SHOWN)
            continue;
        report_row(report, "%zu\t%s%s\t%s", session->data->first + position,
                   shown(session_answer(session, last).text).text,
                   classes ? phrase("\t%.4f", session_confidence(session, last)).text : "",
                   labelled ? shown(session_truth(session, position).text).text : "");
        report_action(report, "input %zu", session->data->first + position);
    }
    if (predictions->count > ROWS_SHOWN)
        report_row(report, "… and %s more; --out FILE.csv writes them all",
                   with_commas(predictions->count - ROWS_SHOWN).text);
    report_end_table(report);
}

static void note_overflow(const Session *session, const Predictions *predictions, Report *report) {
    const Dataset *data = session->data;
    size_t size = predictions->shape.steps * predictions->shape.width, count = 0, first = 0;
    for (size_t position = predictions->count; position-- > 0;) {
        bool finite = true;
        for (size_t k = 0; k < size; k++)
            finite = finite && isfinite(prediction_of(predictions, position)[k]);
        count += !finite;
        first = finite ? first : position;
    }
    if (!count)
        return;
    Error ignored;
    Probe *probe = probe_of_input(session->engine, data, first, &ignored);
    Place place = probe ? probe->overflow : (Place){0};
    cJSON_AddNumberToObject(report->json, "not_finite", (double)count);
    if (probe && probe->overflows)
        strings_add(
            &report->notes,
            "outputs are not finite for %s; input %zu first overflows in layer %s, step %zu, unit %zu; check --scale",
            counted(count, "input").text, data->first + first, session->model->cells[place.cell].name, place.step,
            place.unit);
    else
        strings_add(&report->notes, "outputs are not finite for %s, from input %zu; check --scale",
                    counted(count, "input").text, data->first + first);
    probe_free(probe);
}

bool run_predict(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    Predictions predictions;
    if (!predict_all(session->engine, session->data, request->workers, &predictions, error))
        return false;
    bool ok = true;
    if (!request->out)
        report_answers(session, &predictions, report);
    else if (path_has_extension(request->out, ".npy"))
        ok = write_npy(&predictions, request->out, error);
    else
        ok = write_csv(session, &predictions, request->out, error);
    report_number(report, "count", (double)predictions.count);
    if (session->data->labels)
        report_number(report, score_name(&session->task),
                      predictions_score(&predictions, &session->task, session->data));
    note_overflow(session, &predictions, report);
    predictions_free(&predictions);
    return ok;
}
