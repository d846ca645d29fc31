// Finding what --labels names.
#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/data/label_file.h"
#include "rnnscope/formats/array_file.h"

static bool is_label_heading(const char *name) {
    static const char *const headings[] = {"label", "labels", "class", "target", "y", "category"};
    return string_among(name, headings, COUNT_OF(headings));
}

static bool take_columns(LabelSource *source, const Table *table, Error *error) {
    source->table = table;
    source->rows = table->rows;
    source->width = source->columns.count;
    if (source->columns.count != 1 || table_is_numeric(table, source->columns.items[0]))
        return true;
    for (size_t row = 0; row < table->rows; row++)
        APPEND(source->names.items, source->names.count,
               string_from_csv(table_cell(table, row, source->columns.items[0])));
    return table->columns > 1 || source->own_table ||
           FAIL(error, "%s: its only column is text, so it cannot be the labels too", table->path);
}

// In a file of names alone, only the count shows that the first is a label and not a heading.
static void take_back_heading(LabelSource *source, Dataset *data) {
    const Table *table = source->table;
    if (!source->names.count || table->columns > 1 || !table->header.count || source->rows + 1 != data->total ||
        is_label_heading(table->header.items[0]))
        return;
    Strings names = {0};
    strings_add_all(&names, &table->header);
    strings_add_all(&names, &source->names);
    strings_free(&source->names);
    source->names = names;
    source->rows++;
    source->table = NULL;
    strings_add(&data->assumptions, "the first line of %s is a label, not a heading", path_name(table->path));
}

// The labels in results that rnnscope wrote, or else the model's answers.
static void find_results(const Table *table, Columns *columns) {
    static const char *const numbered[] = {"label", "y"};
    for (size_t n = 0, column; n < COUNT_OF(numbered) && !columns->count; n++) {
        while ((column = strings_find(&table->header, phrase("%s%zu", numbered[n], columns->count).text)) != NOT_FOUND)
            APPEND(columns->items, columns->count, column);
        if (!columns->count && (column = strings_find(&table->header, "prediction")) != NOT_FOUND)
            APPEND(columns->items, columns->count, column);
    }
}

// Labels go by position, so a ranking or a selection would give them to the wrong inputs.
static bool follow_inputs(LabelSource *source, const Table *table, size_t column, Error *error) {
    size_t steps = 1, first, input;
    if (!parse_size(table_cell(table, 0, column), &first))
        return true;
    while (strings_find(&table->header, "step") != NOT_FOUND && steps < table->rows &&
           string_equal(table_cell(table, steps, column), table_cell(table, 0, column)))
        steps++;
    for (size_t row = 0; row < table->rows; row++) {
        if (!parse_size(table_cell(table, row, column), &input) || input != first + row / steps) {
            FAIL(error, "is not %zu, and labels go by position; sort the rows by this column", first + row / steps);
            return table_fail_at(table, row, column, error);
        }
    }
    source->steps = steps;
    source->rows /= steps;
    return true;
}

// Without a heading that marks the labels, they are all the columns but an index. Only numbers can fill several.
static bool guess_columns(const Table *table, Columns *columns, Error *error) {
    for (size_t k = 0; k < table->columns; k++)
        if (!column_is_index(table, k) || (k + 1 == table->columns && !columns->count))
            APPEND(columns->items, columns->count, k);
    for (size_t k = 0; columns->count > 1 && k < columns->count; k++)
        if (!table_is_numeric(table, columns->items[k]))
            return FAIL(error, "%s: columns %s and %s could each be the labels; head the right one 'label'",
                        table->path, table_column_name(table, columns->items[0]).text,
                        table_column_name(table, columns->items[MAX(k, 1)]).text);
    return true;
}

static bool open_table(LabelSource *source, Dataset *data, Error *error) {
    const Table *table = source->own_table = table_open(source->path, error);
    if (!table)
        return false;
    strings_add_all(&data->assumptions, &table->assumptions);
    Columns *columns = &source->columns;
    for (size_t k = 0; k < table->header.count && !columns->count; k++)
        if (is_label_heading(table->header.items[k]))
            APPEND(columns->items, columns->count, k);
    // Results that rnnscope wrote name each row's input.
    size_t inputs = strings_find(&table->header, "input");
    bool is_results = inputs != NOT_FOUND && (strings_find(&table->header, "y0") != NOT_FOUND ||
                                              strings_find(&table->header, "prediction") != NOT_FOUND);
    if (is_results)
        find_results(table, columns);
    if (!columns->count && !guess_columns(table, columns, error))
        return false;
    if (columns->count && columns->count < table->columns)
        strings_add(&data->assumptions, "the labels are %s of %s, from column %s",
                    counted(columns->count, "column").text, path_name(table->path),
                    table_column_name(table, columns->items[0]).text);
    if (!take_columns(source, table, error) || (is_results && !follow_inputs(source, table, inputs, error)))
        return false;
    take_back_heading(source, data);
    return true;
}

static bool take_array(LabelSource *source, Error *error) {
    const Array *array = &source->array;
    if (!array->bytes)
        return true;
    if (!array_size(array))
        return FAIL(error, "%s: has labels of shape %s, which is none; save them again", source->path,
                    array_shape_text(array).text);
    source->rows = array->rank > array->is_text ? array->shape[0] : 1;
    source->width = array_size(array) / source->rows;
    if (array->is_text) {
        if (!within_limit(array_size(array) / array->shape[array->rank - 1], MAX_LINES, "names",
                          "save the labels as numbers", error))
            return FAIL_WITHIN(error, "%s", source->path);
        source->names = array_strings(array);
        source->width = source->names.count / source->rows;
    }
    return true;
}

// The columns of a series that is an array have only numbers.
static bool take_features(LabelSource *source, const Dataset *data, const char *list) {
    Strings items = strings_split(list, ',');
    bool ok = data->series && items.count;
    for (size_t k = 0, feature; ok && k < items.count; k++)
        if ((ok = parse_size(items.items[k], &feature) && feature < data->features))
            APPEND(source->columns.items, source->columns.count, feature);
    strings_free(&items);
    if (!ok)
        return false;
    source->array = data->series->source;
    blob_retain(source->array.owner);
    source->rows = data->series->rows;
    source->width = source->columns.count;
    source->within_data = true;
    return true;
}

bool labels_open(LabelSource *source, Dataset *data, const Table *table, const DataOptions *options, Error *error) {
    *source = (LabelSource){.path = data->path};
    const char *given = options->labels;
    if (given && table && columns_find(table, given, &source->columns, error)) {
        source->within_data = true;
        return take_columns(source, table, error);
    }
    free(source->columns.items);
    source->columns = (Columns){0};
    if (given && (file_exists(given) || (!table && *path_extension(given) && !options->secondary))) {
        source->path = given;
        source->is_sparse = is_label_file(given);
        if (source->is_sparse)
            return true;
        return is_array_file(given)
                   ? open_label_array(given, options->model, false, &source->array, error) && take_array(source, error)
                   : open_table(source, data, error);
    }
    if (given && table)
        return *path_extension(given) ? FAIL_WITHIN(error, "--labels %s is no file", given) : false;
    if (given && take_features(source, data, given))
        return true;
    if (given && (!options->secondary || *path_extension(given)))
        return FAIL_USAGE(error, "--labels %s is no file, and %s has no such column; give a file of labels", given,
                          path_name(data->path));
    if (table || options->texts || !is_array_file(data->path))
        return true;
    return open_label_array(data->path, data->stored ? NULL : options->model, true, &source->array, error) &&
           take_array(source, error);
}

void labels_close(LabelSource *source) {
    array_free(&source->array);
    table_free(source->own_table);
    free(source->columns.items);
    strings_free(&source->names);
}
