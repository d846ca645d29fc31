#include "features/inputs/inputs.h"
#include "rnnscope/base/file.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/corpus.h"

enum { USUAL_COUNT = 20 };

const Option inputs_options[] = {
    {"sort", OPTION_TEXT, "'COLUMN [up|down]'", "the order, such as loss or confidence; default that of the file"},
    {"count", OPTION_COUNT, "N", "how many to list (default 20); --out has them all"},
    {"against", OPTION_TEXT, "EXPRESSION", "the inputs to hold those of --where against; default the rest"},
    {0},
};

// Where each step has a class, the label and the prediction follow the step that they belong to.
InputColumn column_at(const InputTable *table, size_t place) {
    static const InputColumn by_step[COLUMNS] = {COLUMN_INPUT,      COLUMN_LOSS,      COLUMN_ERROR, COLUMN_WRONG,
                                                 COLUMN_LENGTH,     COLUMN_DECIDED,   COLUMN_STEP,  COLUMN_LABEL,
                                                 COLUMN_PREDICTION, COLUMN_CONFIDENCE};
    return table->task->kind == TASK_CLASSIFY && table->task->rows > 1 ? by_step[place] : (InputColumn)place;
}

static size_t position_at(const Dataset *set, const uint32_t *order, size_t place) {
    return whole_position(set, order ? order[place] : place);
}

void inputs_csv(const InputTable *table, const Dataset *set, const uint32_t *order, Text *csv) {
    bool listed[COLUMNS], has_text = corpus_text(table->data, 0) != NULL;
    for (InputColumn column = 0; column < COLUMNS; column++)
        if ((listed[column] = column_check(table, column, &(Error){0})))
            text_add(csv, "%s%s", column ? "," : "", column_name(column));
    text_add(csv, "%s\n", has_text ? ",text" : "");
    for (size_t place = 0; place < set->count; place++) {
        size_t position = position_at(set, order, place);
        for (InputColumn column = 0; column < COLUMNS; column++) {
            double value = listed[column] ? input_value(table, column, position) : NAN;
            text_add(csv, "%s", column && listed[column] ? "," : "");
            if (column_is_class(table, column) && value >= 0)
                text_add_csv(csv, table->task->class_names.items[(size_t)value]);
            else if (!isnan(value))
                text_add(csv, column ? "%.7g" : "%.0f", column_is_class(table, column) ? NAN : value);
        }
        text_add(csv, "%s", has_text ? "," : "");
        if (has_text)
            text_add_csv(csv, corpus_text(table->data, position));
        text_add(csv, "\n");
    }
}

static void report_input(const InputTable *table, size_t position, Report *report, cJSON *entry) {
    Text row = {0};
    for (InputColumn column = 0; column < COLUMNS; column++) {
        double value = input_value(table, column, position);
        if (column_is_listed(table, column))
            text_add(&row, "%s\t", column_text(table, column, value).text);
        if (column_check(table, column, &(Error){0}))
            cJSON_AddItemToObject(entry, column_name(column),
                                  column == COLUMN_INPUT ? cJSON_CreateNumber(value)
                                  : column_is_class(table, column) && !isnan(value)
                                      ? cJSON_CreateString(column_text(table, column, value).text)
                                      : json_float((float)value));
    }
    report_row(report, "%s%s", text_string(&row), session_caption(table->data, position).text);
    report_action(report, "input %zu", dataset_index(table->data, position));
    text_free(&row);
}

static void report_inputs(const InputTable *table, const Dataset *set, const uint32_t *order, size_t count,
                          Report *report) {
    cJSON *list = cJSON_AddArrayToObject(report->json, "inputs");
    Text headings = {0};
    for (InputColumn column = 0; column < COLUMNS; column++)
        if (column_is_listed(table, column))
            text_add(&headings, "%s\t", column_name(column));
    report_row(report, "%s", text_string(&headings));
    text_free(&headings);
    for (size_t place = 0; place < MIN(count, set->count); place++)
        report_input(table, position_at(set, order, place), report, json_append_object(list));
    if (count < set->count)
        report_row(report, "… and %s more; --count lists more, and --out FILE.csv all",
                   with_commas(set->count - count).text);
    report_end_table(report);
}

static void report_totals(const InputTable *table, const Dataset *set, Report *report) {
    size_t classes = table->task->classes;
    Totals totals = {0};
    totals_catch_up(&totals, table, set);
    char *sentence = totals_sentence(&totals, table, set->whole != NULL);
    cJSON_AddStringToObject(report->json, "summary", sentence);
    report_row(report, "%s", sentence);
    report_end_table(report);
    report_number(report, "count", (double)set->count);
    if (totals.score.judged)
        report_number(report, score_name(table->task), score_value(&totals.score, table->task));
    report_end_table(report);
    cJSON *matrix = totals.confusion ? cJSON_AddArrayToObject(report->json, "confusion") : NULL;
    for (size_t label = 0; matrix && label < classes; label++) {
        cJSON *row = cJSON_CreateArray();
        for (size_t prediction = 0; prediction < classes; prediction++)
            cJSON_AddItemToArray(row, cJSON_CreateNumber(totals.confusion[label * classes + prediction]));
        cJSON_AddItemToArray(matrix, row);
    }
    free(sentence);
    totals_free(&totals);
}

static bool report_contrast(const Request *request, InputTable *table, Report *report, Error *error) {
    Session *session = request->session;
    const WorkingSet *set = request->state ? request->state->working_set : NULL;
    const char *against = argument(request->options, "against");
    against = against || !set ? against : set->against;
    if (!session->whole)
        return !against || FAIL_USAGE(error, "--against needs a set to hold against it; give --where too");
    if (!against && session->data->count == table->data->count)
        return true;
    Session *other =
        against ? filter_session(session->whole, table, against, session->data, request->workers, error) : NULL;
    ContrastOptions options = {
        session->whole, session->data, other ? other->data : NULL, {argument(request->options, "where"), against},
        request->rnn,   request->seed};
    Contrast contrast = {0};
    bool ok = (other || !against) && contrast_measure(table, options, request->workers, &contrast, error);
    if (ok) {
        Strings rows = contrast_rows(&contrast, table);
        for (size_t k = 0; k < rows.count; k++)
            report_row(report, "%s", rows.items[k]);
        strings_free(&rows);
        report_end_table(report);
        cJSON_AddNumberToObject(report->json, "others", (double)contrast.sides[1].counted);
        report_findings(report, &contrast.findings);
    }
    contrast_free(&contrast);
    session_release(other);
    return ok;
}

bool run_inputs(const Request *request, Report *report, Error *error) {
    const Session *session = request->session;
    const Dataset *set = session->data;
    const char *sort = argument(request->options, "sort");
    InputTable *table = input_table_new(session->engine, &session->task, dataset_whole(set), true);
    InputColumn column = COLUMN_INPUT;
    bool descending = false;
    uint32_t *order = NULL;
    bool ok = (!sort || parse_sort(table, sort, &column, &descending, error)) &&
              input_table_fill(table, request->workers, error) &&
              (!sort || (order = sort_inputs(table, set, column, descending, request->workers, error)));
    if (ok) {
        report_totals(table, set, report);
        report_inputs(table, set, order, argument_size(request->options, "count", USUAL_COUNT), report);
        ok = report_contrast(request, table, report, error);
    }
    if (ok && request->out) {
        Text csv = {0};
        inputs_csv(table, set, order, &csv);
        ok = file_write(request->out, csv.bytes, csv.length, error);
        text_free(&csv);
    }
    free(order);
    input_table_release(table);
    return ok;
}
