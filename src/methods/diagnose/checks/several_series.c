#include "methods/diagnose/check.h"

#include "data/parts.h"
#include "rnnscope/data/series.h"

static const double TIMES_THE_LOSS = 2;

// The rows that a window and its target take.
static size_t rows_read(const Dataset *data) {
    return data->steps + series_horizon(data) + MAX(series_forecast_rows(data), 1) - 1;
}

// For each row of the file, how often the series has changed up to it.
static size_t *count_changes(const Series *grouped, size_t rows) {
    size_t *series_at = NEW(size_t, rows), *changes = NEW(size_t, rows);
    for (size_t row = 0, series = 0; row < grouped->rows; row++) {
        while (row >= grouped->ends[series])
            series++;
        series_at[series_file_row(grouped, row)] = series;
    }
    for (size_t row = 1; row < rows; row++)
        changes[row] = changes[row - 1] + (series_at[row] != series_at[row - 1]);
    free(series_at);
    return changes;
}

static size_t *crossing_windows(const Dataset *data, const Series *grouped, size_t *count) {
    size_t rows = data->series->rows, *changes = count_changes(grouped, rows), *positions = NEW(size_t, data->count);
    *count = 0;
    for (size_t position = 0; position < data->count; position++) {
        size_t start = series_start(data->series, dataset_index(data, position));
        if (dataset_has_label(data, position) && changes[MIN(start + rows_read(data), rows) - 1] > changes[start])
            positions[(*count)++] = position;
    }
    free(changes);
    return positions;
}

// Those that end within the rows that --range covers.
static size_t *grouped_windows(const Dataset *data, const Dataset *grouped, size_t *count) {
    size_t *positions = NEW(size_t, grouped->count), first = series_start(data->series, dataset_index(data, 0)),
           end = series_start(data->series, dataset_index(data, data->count - 1)) + data->steps;
    *count = 0;
    for (size_t position = 0; position < grouped->count; position++) {
        size_t last = series_file_row(grouped->series, series_start(grouped->series, position) + data->steps - 1);
        if (dataset_has_label(grouped, position) && last >= first && last < end)
            positions[(*count)++] = position;
    }
    return positions;
}

// Over a spread of them. Takes over `positions`.
static double mean_loss(const Subject *subject, const Dataset *data, size_t *positions, size_t count) {
    size_t kept = MIN(count, affordable_inputs(subject));
    for (size_t k = 0; k < kept; k++)
        positions[k] = positions[k * count / kept];
    Subset subset = subset_at(subject->task, data, positions, kept, true);
    Answers answers = kept ? run_trial(subject, &subset, (Trial){0}, &(Error){0}) : (Answers){.loss = NAN};
    answers_free(&answers);
    subset_free(&subset);
    return answers.loss;
}

static void compare_windows(const Subject *subject, const Dataset *grouped, const char *column, CheckResult *result) {
    const Dataset *data = subject->data;
    size_t crossing, apart, *across = crossing_windows(data, grouped->series, &crossing),
                            *within = grouped_windows(data, grouped, &apart);
    text_add(&result->text, "The time rises only within each of the %zu values of %s, and %s of %s mix them.",
             series_count(grouped), column, with_commas(crossing).text, counted(data->count, "window").text);
    if (crossing)
        text_add(&result->command, "input %zu; view step", dataset_index(data, across[crossing / 2]));
    double mixed = mean_loss(subject, data, across, crossing), kept_apart = mean_loss(subject, grouped, within, apart);
    if (!crossing)
        return;
    measured(result, "series", (double)series_count(grouped));
    measured(result, "windows_that_cross", (double)crossing);
    measured_score(subject, result, "before", subject->answers.loss);
    measured_score(subject, result, "across_series", mixed);
    measured_score(subject, result, "after", kept_apart);
    result->control = "windows cut within each series";
    text_add(&result->text, " The %s is %.3g on those, and %.3g on windows cut within each series.",
             score_word(subject), score_of(subject, mixed), score_of(subject, kept_apart));
    bool harms = mixed > TIMES_THE_LOSS * kept_apart;
    result->chart.bars_title = score_word(subject);
    add_bar(result, BAR_NOW, score_of(subject, mixed), "across series");
    add_bar(result, BAR_TRIED, score_of(subject, subject->answers.loss), "all, as it is");
    add_bar(result, harms ? BAR_HELPS : BAR_TRIED, score_of(subject, kept_apart), "kept apart");
    result->level = LEVEL_NOTE;
    if (harms) {
        confirm(result, "The table holds several series, and windows run from one into another.");
        result->fixed_loss = kept_apart;
    }
    text_add(&result->fix, "Cut the windows within each series, in training too: for _, rows in df.groupby('%s').",
             column);
    give_option(result, "--group", column);
}

void check_several_series(const Subject *subject, CheckResult *result) {
    const Dataset *data = subject->data;
    const char *column = series_likely_group(data);
    if (series_count(data)) {
        text_add(&result->text, "--group keeps %zu series apart.", series_count(data));
        return;
    }
    if (!series_time(data, 0, 0) || !subject->options->open_grouped) {
        skip(result, "a time column");
        return;
    }
    Dataset *grouped = column ? subject->options->open_grouped(subject->options->context, column) : NULL;
    if (grouped && grouped->labels && grouped->series->rows == data->series->rows &&
        grouped->series->rows > series_count(grouped) * rows_read(data))
        compare_windows(subject, grouped, column, result);
    else
        text_add(&result->text, "No column splits the table into series that are longer than a window.");
    dataset_release(grouped);
}
