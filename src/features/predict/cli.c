#include "app/session/forecast.h"
#include "features/predict/predict.h"
#include "features/predict/suggest_options.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/series.h"
#include "rnnscope/formats/array_file.h"
#include "rnnscope/formats/model_file.h"

#include <math.h>

enum { ROWS_SHOWN = 10, TAGS_SHOWN = 50 };

const Option predict_options[] = {
    {"expect", OPTION_FILE, "FILE", "your own outputs, as .npy: compare, and look for options that match them"},
    {"strict", OPTION_FLAG, NULL, "exit with status 3 if they do not match"},
    {"fail-under", OPTION_NUMBER, "SHARE", "exit with status 3 if the accuracy is less"},
    {"fail-over", OPTION_NUMBER, "X", "exit with status 3 if the RMSE or perplexity is more"},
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
    bool labelled = dataset_has_label(session->data, position) && task_row_counts(task, session->data, position, row);
    if (task->kind == TASK_CLASSIFY) {
        text_add(line, ",");
        text_add_csv(line, all_finite(output, task->width) ? task->class_names.items[task_class(task, output)] : "");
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

static void add_csv_name(Text *line, const Dataset *data, size_t position) {
    const char *names[] = {series_name(data, series_of(data, position)), series_time(data, position, data->steps - 1)};
    for (size_t k = 0; k < COUNT_OF(names) && names[k]; k++) {
        text_add(line, ",");
        text_add_csv(line, names[k]);
    }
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
    if (series_count(session->data))
        fprintf(output.stream, ",series%s", series_time(session->data, 0, 0) ? ",time" : "");
    fputc('\n', output.stream);
    for (size_t position = 0; position < predictions->count; position++) {
        for (size_t row = 0; row < predictions->shape.steps; row++) {
            Text line = {0};
            text_add(&line, "%zu%s", dataset_index(session->data, position), per_step ? phrase(",%zu", row).text : "");
            add_csv_row(&line, session, row_of(predictions, position, row), position, row);
            add_csv_name(&line, session->data, position);
            fprintf(output.stream, "%s\n", text_string(&line));
            text_free(&line);
        }
    }
    return output_commit(&output, error);
}

// A class or the first value; NaN for a row that is not finite.
static float answer_in(const Task *task, const float *row) {
    if (!all_finite(row, task->width))
        return NAN;
    return task->kind == TASK_CLASSIFY ? (float)task_class(task, row) : task_value(task, row, 0);
}

static float kept_answer(const RowScore *score) {
    return isnan(score->confidence) ? NAN : (float)score->answer;
}

// From the outputs, or else from what was kept of them.
static void report_answers(const Session *session, const Predictions *predictions, const RowScores *scores,
                           Report *report) {
    const Task *task = &session->task;
    bool classes = task->kind == TASK_CLASSIFY, labelled = session->data->labels;
    cJSON *answers = cJSON_AddArrayToObject(report->json, "predictions");
    size_t count = session->data->count;
    report_row(report, "input\t%s%s\t%s",
               (scores ? scores->rows > 1 : predictions->shape.is_sequence) ? "last step" : "prediction",
               classes ? "\tprobability" : "", labelled ? "label\t" : "");
    for (size_t position = 0; position < count; position++) {
        size_t row = task_answer_row(task, session->data, position);
        const float *last = scores ? NULL : row_of(predictions, position, row);
        float answer = scores ? kept_answer(&scores->items[position * scores->rows + row]) : answer_in(task, last);
        cJSON_AddItemToArray(answers, json_float(answer));
        if (position >= ROWS_SHOWN)
            continue;
        Phrase name = !scores         ? session_answer(session, last)
                      : isnan(answer) ? phrase("nan")
                                      : phrase("%s", task->class_names.items[(size_t)answer]);
        float confidence = scores    ? scores->items[position * scores->rows + row].confidence
                           : classes ? session_confidence(session, last)
                                     : NAN;
        report_row(report, "%zu\t%s%s\t%s%s", dataset_index(session->data, position), shown(name.text).text,
                   classes ? phrase("\t%.4f", confidence).text : "",
                   labelled ? phrase("%.40s\t", shown(session_truth(session, position).text).text).text : "",
                   session_caption(session->data, position).text);
        report_action(report, "input %zu", dataset_index(session->data, position));
    }
    if (count > ROWS_SHOWN)
        report_row(report, "… and %s more; --out FILE.csv writes them all", with_commas(count - ROWS_SHOWN).text);
    report_end_table(report);
}

// For a tagger: how often each tag is the true one, is given, and is given rightly.
static void report_tags(const Session *session, const Predictions *predictions, Report *report) {
    const Task *task = &session->task;
    const Dataset *data = session->data;
    if (!task->answers_each_step || task->kind != TASK_CLASSIFY || task->classes > TAGS_SHOWN ||
        !task_labels_every_row(task, data))
        return;
    size_t steps[TAGS_SHOWN] = {0}, given[TAGS_SHOWN] = {0}, right[TAGS_SHOWN] = {0};
    for (size_t k = 0; k < predictions->count * task->rows; k++) {
        size_t position = k / task->rows, row = k % task->rows;
        if (!dataset_has_label(data, position) || !task_row_counts(task, data, position, row))
            continue;
        const float *output = row_of(predictions, position, row);
        size_t truth = task_true_class(task, data, position, row), answer = task_class(task, output);
        bool finite = all_finite(output, task->width);
        steps[truth]++;
        given[answer] += finite;
        right[answer] += finite && answer == truth;
    }
    report_end_table(report);
    report_row(report, "tag\tsteps\tgiven\tright");
    cJSON *list = cJSON_AddArrayToObject(report->json, "tags");
    for (size_t tag = 0; tag < task->classes; tag++) {
        cJSON *entry = json_append_object(list);
        cJSON_AddStringToObject(entry, "tag", task->class_names.items[tag]);
        cJSON_AddNumberToObject(entry, "steps", (double)steps[tag]);
        cJSON_AddNumberToObject(entry, "given", (double)given[tag]);
        cJSON_AddNumberToObject(entry, "right", (double)right[tag]);
        report_row(report, "%s\t%zu\t%zu\t%zu", shown(task->class_names.items[tag]).text, steps[tag], given[tag],
                   right[tag]);
    }
    report_end_table(report);
}

static void report_score(const Request *request, const Predictions *predictions, Report *report) {
    const Session *session = request->session;
    const Task *task = &session->task;
    BaselineScore scored = baseline_score(predictions, task, session->data);
    if (scored.count < predictions->count)
        report_number(report, "labelled", (double)scored.count);
    report_number(report, score_name(task), predictions_score(predictions, task, session->data, NULL));
    report_last_value(report, predictions, task, session->data);
    report_score_parts(report, predictions, task, session->data);
    report_tags(session, predictions, report);
    // A guessed head can be wrong and still beat chance.
    Strings heads = argument(request->options, "head") ? (Strings){0} : model_other_heads(session->model);
    bool middling = task->kind == TASK_CLASSIFY ? scored.score < 0.9 : scored.score > 0.3 * scored.baseline;
    bool finite =
        all_finite(predictions->values, predictions->count * predictions->shape.steps * predictions->shape.width);
    Suggestion found = finite && (scored.poor || (heads.count && middling))
                           ? suggest_better_options(session, request->workers)
                           : (Suggestion){0};
    Text warning = {0};
    if (scored.poor && finite)
        text_add(&warning, "%s; ", baseline_text(&scored, task).text);
    if (found.options)
        text_add(&warning, "%s does better: %s %.3g against %.3g, on %s", found.options, score_name(task), found.score,
                 found.before, counted(found.inputs, "input").text);
    else if (warning.length && found.tried)
        text_add(&warning, "%s tried on %s, and none gains beyond chance; ", tried_text(&found).text,
                 counted(found.inputs, "input").text);
    if (warning.length && !found.options)
        text_add(&warning, "check the labels, and how the inputs were prepared");
    if (scored.poor && finite)
        text_add(&warning, "; `rnnscope diagnose` looks for the cause");
    if (warning.length) {
        strings_add(&report->notes, "warning: %s", warning.bytes);
        cJSON_AddStringToObject(report->json, "warning", warning.bytes);
    }
    text_free(&warning);
    free(found.options);
    strings_free(&heads);
}

static bool report_expected(const Request *request, const Predictions *predictions, const char *path, Report *report,
                            Error *error) {
    const Session *session = request->session;
    Array expected;
    Strings names = array_names(path);
    const char *name = session->model->outputs[session->model->output].name;
    bool opened = array_open(path, strings_find(&names, name) == NOT_FOUND ? "y" : name, &expected, error);
    strings_free(&names);
    if (!opened)
        return false;
    double absolute = 0, difference = expected_difference(predictions, NULL, session->data, &expected, &absolute);
    bool same = difference <= EXPECTED_TOLERANCE;
    Suggestion found =
        same ? (Suggestion){0} : suggest_matching_options(session, predictions, &expected, request->workers);
    char *advice = found.options;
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
        strings_add(&report->notes, "warning: the outputs differ from %s%s%s", path, advice ? "; they match with " : "",
                    advice        ? advice
                    : found.tried ? phrase("; %s tried, and none matches", tried_text(&found).text).text
                                  : "");
    free(advice);
    array_free(&expected);
    return ok;
}

static bool check_thresholds(const Request *request, Error *error) {
    const Session *session = request->session;
    bool classes = session->task.kind == TASK_CLASSIFY;
    const char *suits = classes ? "fail-under" : "fail-over", *other = classes ? "fail-over" : "fail-under";
    if (session->task.is_language && argument(request->options, other))
        suits = other;
    else if (argument(request->options, other))
        return FAIL_USAGE(error, "this model is scored by its %s, so the threshold is --%s", score_name(&session->task),
                          suits);
    if (argument(request->options, suits) && !dataset_labelled(session->data))
        return FAIL_USAGE(error, "--%s needs the true answers; open the data with --labels", suits);
    if (argument_number(request->options, "fail-under", 0) > 1)
        return FAIL_USAGE(error, "--fail-under takes a share from 0 to 1, such as 0.8");
    return !argument(request->options, "strict") || argument(request->options, "expect") ||
           FAIL_USAGE(error, "--strict is about a mismatch with --expect FILE; give one");
}

// NaN meets no threshold.
static bool meets_thresholds(const Request *request, const Report *report, Error *error) {
    const char *name = score_name(&request->session->task);
    const char *cost_name = request->session->task.is_language ? "perplexity" : name;
    double score = json_number(report->json, name, NAN), cost = json_number(report->json, cost_name, NAN),
           least = argument_number(request->options, "fail-under", NAN),
           most = argument_number(request->options, "fail-over", NAN);
    if (!isnan(least) && !(score >= least))
        error_set(error, STATUS_MISSED, "the %s is %.5g, and must be at least %g", name, score, least);
    else if (!isnan(most) && !(cost <= most))
        error_set(error, STATUS_MISSED, "the %s is %.5g, and must be at most %g", cost_name, cost, most);
    else if (argument(request->options, "strict") && !json_bool(report->json, "matches", false))
        error_set(error, STATUS_MISSED, "the outputs do not match %s", argument(request->options, "expect"));
    else
        return true;
    return false;
}

static bool compare_whole_outputs(const Request *request, const char *expect, Report *report, Error *error) {
    const Session *session = request->session;
    Predictions predictions = {0};
    bool ok = predict_all(session->engine, session->data, request->workers, &predictions, error) &&
              report_expected(request, &predictions, expect, report, error);
    predictions_free(&predictions);
    return ok;
}

// No input's outputs are kept once it has been scored.
static bool predict_streaming(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const char *out = request->out, *expect = argument(request->options, "expect");
    bool npy = out && path_has_extension(out, ".npy");
    if (expect && outputs_are_too_many(session->model, &session->task, session->data))
        return FAIL_USAGE(error, "the outputs are too many to hold beside those of --expect; compare a few inputs, as "
                                 "in --range 0:4");
    RowScores scores;
    if (!score_rows(session->engine, &session->task, session->data, npy ? out : NULL, request->workers, &scores, error))
        return false;
    if (!out)
        report_answers(session, NULL, &scores, report);
    report_number(report, "count", (double)scores.count);
    bool ok = (!expect || compare_whole_outputs(request, expect, report, error)) &&
              (!out || npy ||
               (path_has_extension(out, ".npz") ? write_outputs(request, error)
                                                : write_surprises(session, &scores, out, error)));
    if (ok && session->data->labels) {
        Score score = report_row_scores(report, &scores, &session->task, session->data);
        BaselineScore scored = language_baseline(&score, &session->task, scores.count);
        if (session->task.is_language && scored.poor) {
            char *warning = string_format("%s; check that --vocab numbers the tokens as in training, and --head",
                                          baseline_text(&scored, &session->task).text);
            strings_add(&report->notes, "warning: %s", warning);
            cJSON_AddStringToObject(report->json, "warning", warning);
            free(warning);
        }
    }
    row_scores_free(&scores);
    return ok;
}

bool run_predict(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const char *expect = argument(request->options, "expect");
    Predictions predictions;
    if (!check_thresholds(request, error))
        return false;
    if (session->task.is_language || outputs_are_too_many(session->model, &session->task, session->data))
        return predict_streaming(request, report, error) && meets_thresholds(request, report, error);
    if (!predict_all(session->engine, session->data, request->workers, &predictions, error))
        return false;
    if (!request->out)
        report_answers(session, &predictions, NULL, report);
    report_number(report, "count", (double)predictions.count);
    bool ok = !expect || report_expected(request, &predictions, expect, report, error);
    if (ok && request->out)
        ok = path_has_extension(request->out, ".npz")   ? write_outputs(request, error)
             : path_has_extension(request->out, ".npy") ? write_npy(&predictions, request->out, error)
                                                        : write_csv(session, &predictions, request->out, error);
    if (ok && session->data->labels)
        report_score(request, &predictions, report);

    predictions_free(&predictions);
    return ok && meets_thresholds(request, report, error);
}
