// Numbers from a table: a series with a row for each step, or a row for each whole input.
#include "data/labels.h"
#include "data/parts.h"
#include "rnnscope/base/memory.h"

#include <string.h>

enum { NAMES_LISTED = 8, SHORTEST_COUNTER = 3 };

typedef struct {
    Dataset *data;
    const Table *table;
    const DataOptions *options;
    const Model *model;
    Columns inputs, labels, numeric;
    size_t time;
    size_t flat_steps; // 0 for a series
} Loading;

char *column_key(const Table *table, size_t column) {
    bool named = column < table->header.count && *table->header.items[column];
    return named ? string_copy(table->header.items[column]) : string_format("%zu", column);
}

// Whether that many columns suit the model, as features or else as whole inputs.
static bool fits(Loading *loading, size_t count) {
    const Model *model = loading->model;
    loading->flat_steps = 0;
    if (!count || !model || count == model->features)
        return count > 0;
    size_t steps = model->steps ? model->steps : loading->options->window;
    if (!steps && model_vocabulary(model))
        steps = count;
    loading->flat_steps = count == size_product(steps, model->features) ? steps : 0;
    return loading->flat_steps > 0;
}

static bool counts_rows(const Table *table, size_t column) {
    size_t first, number;
    bool counts = table->rows >= SHORTEST_COUNTER && parse_size(table_cell(table, 0, column), &first);
    for (size_t row = 1; counts && row < table->rows; row++)
        counts = parse_size(table_cell(table, row, column), &number) && number == first + row;
    return counts;
}

static bool try_numeric(Loading *loading, bool with_labels, bool with_counter) {
    Columns *inputs = &loading->inputs;
    free(inputs->items);
    *inputs = (Columns){0};
    for (size_t k = 0; k < loading->numeric.count; k++) {
        size_t column = loading->numeric.items[k];
        if ((with_labels || columns_position(&loading->labels, column) == NOT_FOUND) &&
            (with_counter || column > 0 || !counts_rows(loading->table, column)))
            APPEND(inputs->items, inputs->count, column);
    }
    // A whole input never holds its own label.
    return fits(loading, inputs->count) && !(loading->flat_steps && with_labels && loading->labels.count);
}

static void note_inputs(const Loading *loading) {
    Text list = {0};
    for (size_t k = 0; k < loading->inputs.count; k++)
        if (k < NAMES_LISTED || k + 1 == loading->inputs.count)
            text_add(&list, "%s%s",
                     !k                 ? ""
                     : k > NAMES_LISTED ? " ... "
                                        : ", ",
                     table_column_name(loading->table, loading->inputs.items[k]).text);
    strings_add(&loading->data->assumptions, "the model reads the numeric %s %s (--input changes it)",
                loading->inputs.count > 1 ? "columns" : "column", text_string(&list));
    text_free(&list);
}

static bool choose_inputs(Loading *loading, Error *error) {
    const Table *table = loading->table;
    const DataOptions *options = loading->options;
    size_t features = loading->model ? loading->model->features : 0;
    if (options->input)
        return columns_find(table, options->input, &loading->inputs, error) &&
               (fits(loading, loading->inputs.count) ||
                FAIL_USAGE(error, "--input names %s, and the model reads %s",
                           counted(loading->inputs.count, "column").text, counted(features, "feature").text));
    bool with_labels = !string_equal(options->task, "classify");
    if (try_numeric(loading, with_labels, false) || try_numeric(loading, false, false) ||
        try_numeric(loading, with_labels, true) || try_numeric(loading, false, true)) {
        note_inputs(loading);
        return true;
    }
    char *list = table_list_columns(table);
    FAIL(error, "%s: has %s%s; name the inputs with --input, or for text give --vocab; %s", table->path,
         counted(loading->numeric.count, "numeric column").text,
         features ? phrase(", and the model reads %s", counted(features, "feature").text).text : "", list);
    free(list);
    return false;
}

static bool find_columns(Loading *loading, Error *error) {
    const Table *table = loading->table;
    const DataOptions *options = loading->options;
    if (options->time && !table_find_column(table, options->time, &loading->time, error))
        return false;
    if (!options->time)
        loading->time = table_time_column(table);
    // Labels that are no column may be a file. If they are neither, that error explains the most.
    if (options->labels && !columns_find(table, options->labels, &loading->labels, error)) {
        if (!file_exists(options->labels) && !*path_extension(options->labels))
            return false;
        loading->labels.count = 0;
    }
    for (size_t column = 0; column < table->columns; column++)
        if (column != loading->time && !column_is_index(table, column) && table_is_numeric(table, column))
            APPEND(loading->numeric.items, loading->numeric.count, column);
    return choose_inputs(loading, error);
}

// Only the rows that the inputs in range use are read, so that --range can step around a hole.
static bool fill_rows(const Loading *loading, float *values, size_t rows, Error *error) {
    const Columns *inputs = &loading->inputs;
    for (size_t row = loading->data->first; row < loading->data->first + rows; row++) {
        for (size_t k = 0; k < inputs->count; k++) {
            double value;
            if (!table_number(loading->table, row, inputs->items[k], &value, error))
                return false;
            values[row * inputs->count + k] = (float)value;
        }
    }
    return true;
}

static bool load_flat(const Loading *loading, float *values, Error *error) {
    Dataset *data = loading->data;
    const DataOptions *options = loading->options;
    data->total = loading->table->rows;
    data->steps = loading->flat_steps;
    data->features = loading->model->features;
    if (!options->secondary &&
        (options->horizon || options->time || (options->window && options->window != data->steps)))
        return FAIL_USAGE(error, "%s: each row is a whole input, so leave out --window, --horizon and --time",
                          data->path);
    strings_add(&data->assumptions, "each row of %s is one input of %s and %s, a step after a step",
                path_name(data->path), counted(data->steps, "step").text, counted(data->features, "feature").text);
    Shape shapes[MAX_LAYERS + 1];
    if (!model_shapes(loading->model, data->steps, shapes, error) || !dataset_select_range(data, options->range, error))
        return FAIL_WITHIN(error, "%s", data->path);
    return fill_rows(loading, values, data->count, error) &&
           dataset_load_table_labels(data, loading->table, options, error);
}

static void add_keys(Strings *keys, const Table *table, const Columns *columns) {
    for (size_t k = 0; k < columns->count; k++)
        APPEND(keys->items, keys->count, column_key(table, columns->items[k]));
}

static bool load_series(const Loading *loading, float *values, Error *error) {
    Dataset *data = loading->data;
    const Table *table = loading->table;
    if (!series_make_windows(data, loading->options, loading->model, error))
        return false;
    add_keys(&data->series->inputs, table, &loading->inputs);
    add_keys(&data->series->numeric, table, &loading->numeric);
    if (table->header.count)
        strings_add_all(&data->feature_names, &data->series->inputs);
    if (!series_load_labels(data, table, &loading->inputs, loading->options, loading->model, error))
        return false;
    if (loading->time != NOT_FOUND && !loading->options->time)
        strings_add(&data->assumptions, "the times are in column %s (--time changes it)",
                    table_column_name(table, loading->time).text);
    if (loading->time != NOT_FOUND)
        series_take_times(data, table, loading->time);
    return fill_rows(loading, values, data->count + data->steps - 1, error);
}

static bool load_values(const Loading *loading, Error *error) {
    Dataset *data = loading->data;
    size_t shape[] = {loading->table->rows, loading->inputs.count};
    float *values = allocate_checked(size_product(shape[0], shape[1]), sizeof(float), error);
    if (!values)
        return FAIL_WITHIN(error, "%s", data->path);
    data->values = array_of(TYPE_F32, values, 2, shape);
    data->values.owner = blob_adopt(values, array_bytes(&data->values));
    return loading->flat_steps ? load_flat(loading, values, error) : load_series(loading, values, error);
}

bool dataset_load_table(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    Table *table = table_open(options->path, error);
    if (!table)
        return false;
    strings_add_all(&data->assumptions, &table->assumptions);
    Loading loading = {data, table, options, model};
    bool ok = find_columns(&loading, error) && load_values(&loading, error);
    free(loading.inputs.items);
    free(loading.labels.items);
    free(loading.numeric.items);
    table_free(table);
    return ok;
}
