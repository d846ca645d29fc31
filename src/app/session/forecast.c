#include "app/session/forecast.h"

#include "rnnscope/base/memory.h"
#include "rnnscope/base/order.h"
#include "rnnscope/data/series.h"

#include <math.h>

enum { SERIES_SHOWN = 20 };

static bool is_forecast(const Task *task, const Dataset *data) {
    return task->kind == TASK_REGRESS && series_forecast_rows(data);
}

static void add_miss(Score *score, double miss) {
    score->judged++;
    score->squared_error += miss * miss;
}

// Of the forecast's rows, counted from its first.
static void add_rows(ForecastScore *score, const Task *task, const Dataset *data, size_t position, const float *output,
                     Range rows) {
    size_t columns = series_forecast_columns(data);
    size_t first = task_labels_every_row(task, data) ? 0 : task_answer_row(task, data, position);
    for (size_t k = rows.begin * columns; k < rows.end * columns; k++) {
        size_t row = first + k / task->width, column = k % task->width;
        if (!task_row_counts(task, data, position, row))
            continue;
        double truth = task_true_value(task, data, position, row, column),
               miss = task_value(task, output + row * task->width, column) - truth,
               last = series_last_value(data, position, k % columns);
        add_miss(&score->all, miss);
        if (!isnan(last)) {
            add_miss(&score->paired, miss);
            add_miss(&score->last, last - truth);
        }
    }
}

void forecast_add(ForecastScore *score, const Task *task, const Dataset *data, size_t position, const float *output) {
    if (is_forecast(task, data))
        add_rows(score, task, data, position, output, (Range){0, series_forecast_rows(data)});
}

void report_last_value(Report *report, const Predictions *predictions, const Task *task, const Dataset *data) {
    ForecastScore score = {0};
    for (size_t position = 0; position < predictions->count; position++)
        forecast_add(&score, task, data, position, prediction_of(predictions, position));
    if (score.last.judged)
        report_number(report, "last_value_rmse", score_value(&score.last, task));
    if (score.last.judged && score.last.judged < score.all.judged)
        strings_add(&report->notes, "the last value is scored without %s whose window has none to repeat",
                    counted(score.all.judged - score.last.judged, "target").text);
}

static void add_scores(cJSON *entry, const ForecastScore *score, const Task *task) {
    cJSON_AddItemToObject(entry, score_name(task), json_float((float)score_value(&score->all, task)));
    if (score->last.judged)
        cJSON_AddItemToObject(entry, "last_value_rmse", json_float((float)score_value(&score->last, task)));
}

static Phrase score_cells(const ForecastScore *score, const Task *task) {
    return phrase("%#.4g%s", score_value(&score->all, task),
                  score->last.judged ? phrase("\t%#.4g", score_value(&score->last, task)).text : "");
}

static void report_horizons(Report *report, const Predictions *predictions, const Task *task, const Dataset *data) {
    cJSON *list = cJSON_AddArrayToObject(report->json, "horizons");
    report_end_table(report);
    report_row(report, "horizon\trmse\tlast value");
    for (size_t row = 0; row < series_forecast_rows(data); row++) {
        ForecastScore score = {0};
        for (size_t position = 0; position < predictions->count; position++)
            add_rows(&score, task, data, position, prediction_of(predictions, position), (Range){row, row + 1});
        cJSON *entry = json_append_object(list);
        cJSON_AddNumberToObject(entry, "horizon", (double)(series_horizon(data) + row));
        add_scores(entry, &score, task);
        report_row(report, "%zu\t%s", series_horizon(data) + row, score_cells(&score, task).text);
    }
}

typedef struct {
    size_t first, count; // its inputs, by position
    ForecastScore score;
} SeriesScore;

// JSON keeps the order of the inputs. The table has the worst first, since it may not show all.
static void report_series(Report *report, const Predictions *predictions, const Task *task, const Dataset *data) {
    SeriesScore *each = NEW(SeriesScore, series_count(data));
    size_t count = 0;
    for (size_t position = 0; position < predictions->count; position++) {
        if (!position || series_of(data, position) != series_of(data, position - 1))
            each[count++].first = position;
        SeriesScore *series = &each[count - 1];
        series->count++;
        if (is_forecast(task, data))
            forecast_add(&series->score, task, data, position, prediction_of(predictions, position));
        else
            score_add(&series->score.all, task, data, position, prediction_of(predictions, position));
    }
    cJSON *list = cJSON_AddArrayToObject(report->json, "series");
    double *badness = NEW(double, count);
    size_t *order = NEW(size_t, count);
    for (size_t k = 0; k < count; k++) {
        cJSON *entry = json_append_object(list);
        cJSON_AddStringToObject(entry, "name", series_name(data, series_of(data, each[k].first)));
        cJSON_AddNumberToObject(entry, "first", (double)dataset_index(data, each[k].first));
        cJSON_AddNumberToObject(entry, "count", (double)each[k].count);
        add_scores(entry, &each[k].score, task);
        badness[k] = score_value(&each[k].score.all, task) * (task->kind == TASK_CLASSIFY ? -1 : 1);
    }
    order_descending(badness, count, order);
    report_end_table(report);
    report_row(report, "series\tinputs\t%s%s", score_name(task), is_forecast(task, data) ? "\tlast value" : "");
    for (size_t k = 0; k < MIN(count, SERIES_SHOWN); k++) {
        const SeriesScore *series = &each[order[k]];
        report_row(report, "%s\t%zu\t%s", shown(series_name(data, series_of(data, series->first))).text, series->count,
                   score_cells(&series->score, task).text);
        report_action(report, "input %zu", dataset_index(data, series->first));
    }
    if (count > SERIES_SHOWN)
        report_row(report, "… and %s more; --json has them all", with_commas(count - SERIES_SHOWN).text);
    free(order);
    free(badness);
    free(each);
}

void report_score_parts(Report *report, const Predictions *predictions, const Task *task, const Dataset *data) {
    if (is_forecast(task, data) && series_forecast_rows(data) > 1)
        report_horizons(report, predictions, task, data);
    if (series_count(data))
        report_series(report, predictions, task, data);
}
