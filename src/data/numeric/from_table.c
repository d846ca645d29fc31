// Numbers from a table: a series with a row for each step, or a row for each whole input.
#include "data/labels.h"
#include "data/parts.h"
#include "rnnscope/base/memory.h"

#include <math.h>

enum { NAMES_LISTED = 8, SHORTEST_COUNTER = 3 };

typedef struct {
    Dataset *data;
    const Table *table;
    const DataOptions *options;
    const Model *model;
    Columns inputs, labels, numeric;
    size_t time, group;
    size_t flat_steps; // 0 for a series
} TableLoader;

char *column_key(const Table *table, size_t column) {
    bool named = column < table->header.count && *table->header.items[column];
    return named ? string_copy(table->header.items[column]) : string_format("%zu", column);
}

// Whether that many columns suit the model, as features or else as whole inputs.
static bool fits(TableLoader *loader, size_t count) {
    const Model *model = loader->model;
    loader->flat_steps = 0;
    if (!count || !model || count == model->features)
        return count > 0;
    size_t steps = model->steps ? model->steps : loader->options->window;
    if (!steps && model_vocabulary(model))
        steps = count;
    loader->flat_steps = count == size_product(steps, model->features) ? steps : 0;
    return loader->flat_steps > 0;
}

static bool counts_rows(const Table *table, size_t column) {
    size_t first, number;
    bool counts = table->rows >= SHORTEST_COUNTER && parse_size(table_cell(table, 0, column), &first);
    for (size_t row = 1; counts && row < table->rows; row++)
        counts = parse_size(table_cell(table, row, column), &number) && number == first + row;
    return counts;
}

static bool try_numeric(TableLoader *loader, bool with_labels, bool with_counter) {
    Columns *inputs = &loader->inputs;
    free(inputs->items);
    *inputs = (Columns){0};
    for (size_t k = 0; k < loader->numeric.count; k++) {
        size_t column = loader->numeric.items[k];
        if ((with_labels || columns_position(&loader->labels, column) == NOT_FOUND) &&
            (with_counter || column > 0 || !counts_rows(loader->table, column)))
            APPEND(inputs->items, inputs->count, column);
    }
    // A whole input never holds its own label.
    return fits(loader, inputs->count) && !(loader->flat_steps && with_labels && loader->labels.count);
}

static void note_inputs(const TableLoader *loader) {
    Text list = {0};
    for (size_t k = 0; k < loader->inputs.count; k++)
        if (k < NAMES_LISTED || k + 1 == loader->inputs.count)
            text_add(&list, "%s%s",
                     !k                 ? ""
                     : k > NAMES_LISTED ? " ... "
                                        : ", ",
                     table_column_name(loader->table, loader->inputs.items[k]).text);
    strings_add(&loader->data->assumptions, "the model reads the numeric %s %s (--input changes it)",
                loader->inputs.count > 1 ? "columns" : "column", text_string(&list));
    text_free(&list);
}

static bool choose_inputs(TableLoader *loader, Error *error) {
    const Table *table = loader->table;
    const DataOptions *options = loader->options;
    size_t features = loader->model ? loader->model->features : 0;
    if (options->input)
        return columns_find(table, options->input, &loader->inputs, error) &&
               (fits(loader, loader->inputs.count) ||
                FAIL_USAGE(error, "--input names %s, and the model reads %s",
                           counted(loader->inputs.count, "column").text, counted(features, "feature").text));
    bool with_labels = !string_equal(options->task, "classify");
    if (try_numeric(loader, with_labels, false) || try_numeric(loader, false, false) ||
        try_numeric(loader, with_labels, true) || try_numeric(loader, false, true)) {
        note_inputs(loader);
        return true;
    }
    char *list = table_list_columns(table);
    FAIL(error, "%s: has %s%s; name the inputs with --input, or for text give --vocab; %s", table->path,
         counted(loader->numeric.count, "numeric column").text,
         features ? phrase(", and the model reads %s", counted(features, "feature").text).text : "", list);
    free(list);
    return false;
}

static bool find_columns(TableLoader *loader, Error *error) {
    const Table *table = loader->table;
    const DataOptions *options = loader->options;
    if (options->time && !table_find_column(table, options->time, &loader->time, error))
        return false;
    loader->group = NOT_FOUND;
    if (options->group && !table_find_column(table, options->group, &loader->group, error))
        return false;
    if (!options->time)
        loader->time = table_time_column(table, loader->group);
    // Labels that are no column may be a file. If they are neither, that error explains the most.
    if (options->labels && !columns_find(table, options->labels, &loader->labels, error)) {
        if (!file_exists(options->labels) && !*path_extension(options->labels))
            return false;
        loader->labels.count = 0;
    }
    if (!sides_find_columns(loader->data, table, options, error))
        return false;
    for (size_t column = 0; column < table->columns; column++)
        if (column != loader->time && !sides_read_column(loader->data->sides, column) && column != loader->group &&
            !column_is_index(table, column) && table_is_numeric(table, column))
            APPEND(loader->numeric.items, loader->numeric.count, column);
    return choose_inputs(loader, error) &&
           (columns_position(&loader->inputs, loader->group) == NOT_FOUND ||
            FAIL_USAGE(error, "the column of --group is no feature; leave %s out of --input", options->group));
}

// Only the rows that the inputs in range use are read, so that --range can step around a hole.
static bool fill_rows(const TableLoader *loader, float *values, Error *error) {
    const Columns *inputs = &loader->inputs;
    for (size_t row = loader->data->first; row < loader->data->first + loader->data->count; row++) {
        for (size_t k = 0; k < inputs->count; k++) {
            double value;
            if (!table_number(loader->table, row, inputs->items[k], &value, error))
                return false;
            values[row * inputs->count + k] = (float)value;
        }
    }
    return true;
}

static bool load_flat(const TableLoader *loader, float *values, Error *error) {
    Dataset *data = loader->data;
    const DataOptions *options = loader->options;
    data->total = loader->table->rows;
    data->steps = loader->flat_steps;
    data->features = loader->model->features;
    if (!options->secondary && !options->horizon && series_option_given(options))
        return FAIL_USAGE(error, "%s: each row is a whole input, so leave out %s", data->path,
                          series_option_given(options));
    if (!options->secondary &&
        (options->horizon || options->time || (options->window && options->window != data->steps)))
        return FAIL_USAGE(error, "%s: each row is a whole input, so leave out --window, --horizon and --time",
                          data->path);
    strings_add(&data->assumptions, "each row of %s is one input of %s and %s, a step after a step",
                path_name(data->path), counted(data->steps, "step").text, counted(data->features, "feature").text);
    if (!model_check_length(loader->model, data->steps, error) || !dataset_select_range(data, options->range, error))
        return FAIL_WITHIN(error, "%s", data->path);
    return fill_rows(loader, values, error) && dataset_load_table_labels(data, loader->table, options, error);
}

static void add_keys(Strings *keys, const Table *table, const Columns *columns) {
    for (size_t k = 0; k < columns->count; k++)
        APPEND(keys->items, keys->count, column_key(table, columns->items[k]));
}

// What cannot be read is NaN for now, and an error only if a window reads it.
static void fill_series(const TableLoader *loader, float *values) {
    const Series *series = loader->data->series;
    Error ignored;
    for (size_t row = 0; row < series->rows; row++) {
        for (size_t k = 0; k < loader->inputs.count; k++) {
            double value;
            bool read =
                table_number(loader->table, series_file_row(series, row), loader->inputs.items[k], &value, &ignored);
            *values++ = read ? (float)value : NAN;
        }
    }
}

// Carried state comes from the inputs before the range, so their rows are read too.
static bool check_series(const TableLoader *loader, const float *values, Error *error) {
    const Dataset *data = loader->data;
    bool *read = series_rows_read(data, (Range){loader->options->carries ? 0 : data->first, data->first + data->count});
    bool ok = true;
    for (size_t row = 0; ok && row < data->series->rows; row++)
        for (size_t k = 0; ok && read[row] && k < data->features; k++)
            ok = !isnan(values[row * data->features + k]) ||
                 series_number(loader->table, series_file_row(data->series, row), loader->inputs.items[k], &(double){0},
                               error);
    free(read);
    return ok;
}

static bool load_series(const TableLoader *loader, float *values, Error *error) {
    Dataset *data = loader->data;
    const Table *table = loader->table;
    if (!series_begin_windows(data, loader->options, loader->model, error) ||
        (loader->group != NOT_FOUND && !series_take_groups(data->series, table, loader->group, error)))
        return false;
    fill_series(loader, values);
    add_keys(&data->series->inputs, table, &loader->inputs);
    add_keys(&data->series->numeric, table, &loader->numeric);
    if (table->header.count)
        strings_add_all(&data->feature_names, &data->series->inputs);
    if (!series_load_labels(data, table, &loader->inputs, loader->options, loader->model, error))
        return false;
    if (loader->time != NOT_FOUND && !loader->options->time)
        strings_add(&data->assumptions, "the times are in column %s (--time changes it)",
                    table_column_name(table, loader->time).text);
    if (loader->time != NOT_FOUND)
        series_take_times(data, table, loader->time);
    return check_series(loader, values, error);
}

static bool load_values(const TableLoader *loader, Error *error) {
    Dataset *data = loader->data;
    const DataOptions *options = loader->options;
    size_t window = options->window || !loader->model ? options->window : loader->model->steps;
    // A series with no window is refused below.
    if ((loader->flat_steps || window) &&
        !sides_read_table(data, loader->table, loader->flat_steps ? 0 : window, options, error))
        return false;
    size_t shape[] = {loader->table->rows, loader->inputs.count};
    float *values = allocate_checked(size_product(shape[0], shape[1]), sizeof(float), error);
    if (!values)
        return FAIL_WITHIN(error, "%s", data->path);
    data->values = array_adopt(TYPE_F32, values, 2, shape);
    return loader->flat_steps ? load_flat(loader, values, error) : load_series(loader, values, error);
}

bool dataset_load_table(Dataset *data, const DataOptions *options, const Model *model, Error *error) {
    Table *table = table_open(options->path, error);
    if (!table)
        return false;
    strings_add_all(&data->assumptions, &table->assumptions);
    TableLoader loader = {data, table, options, model};
    bool ok = find_columns(&loader, error) && load_values(&loader, error);
    free(loader.inputs.items);
    free(loader.labels.items);
    free(loader.numeric.items);
    table_free(table);
    return ok;
}
