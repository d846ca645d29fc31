// Several series in one table: telling them apart, and guessing the column that would.
#include "data/parts.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/base/string_index.h"
#include "rnnscope/data/series.h"

#include <math.h>
#include <string.h>

// Numbers each row by its cell, in order of first appearance. Returns how many cells differ, giving up above `most`.
static size_t number_rows(const Table *table, size_t column, size_t most, size_t *numbers) {
    StringIndex index = {0};
    size_t count = 0;
    for (size_t row = 0; row < table->rows && count <= most; row++) {
        const char *cell = table_cell(table, row, column);
        numbers[row] = string_index_find(&index, cell, strlen(cell));
        if (numbers[row] == NOT_FOUND)
            string_index_add(&index, cell, numbers[row] = count++);
    }
    string_index_free(&index);
    return count;
}

bool series_take_groups(Series *series, const Table *table, size_t column, Error *error) {
    for (size_t row = 0; row < table->rows; row++) {
        if (!*table_cell(table, row, column)) {
            FAIL(error, "is empty, so the row is in no series; fill it in, or remove the row");
            return table_fail_at(table, row, column, error);
        }
    }
    size_t *numbers = NEW(size_t, table->rows), count = number_rows(table, column, SIZE_MAX, numbers);
    free(series->ends);
    size_t *ends = series->ends = NEW(size_t, count + 1);
    series->count = count;
    series->file_rows = NEW(size_t, table->rows);
    // A counting sort, in which each series' beginning moves on to its end.
    for (size_t row = 0; row < table->rows; row++)
        if (!ends[numbers[row] + 1]++)
            strings_add(&series->names, "%s", table_cell(table, row, column));
    for (size_t k = 1; k < count; k++)
        ends[k] += ends[k - 1];
    for (size_t row = 0; row < table->rows; row++)
        series->file_rows[ends[numbers[row]]++] = row;
    free(numbers);
    return true;
}

size_t series_at_row(const Series *series, size_t row) {
    size_t low = 0, high = series->count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (row < series->ends[middle])
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

// Rows whose time is no later than that of the row before them in their series.
static size_t count_out_of_order(const double *times, const size_t *numbers, size_t rows, size_t count) {
    double *last = NEW(double, count);
    for (size_t k = 0; k < count; k++)
        last[k] = NAN;
    size_t found = 0;
    for (size_t row = 0; row < rows; row++) {
        found += times[row] <= last[numbers[row]];
        last[numbers[row]] = times[row];
    }
    free(last);
    return found;
}

size_t table_likely_group(const Table *table, size_t time_column, const double *times) {
    enum { TENTH = 10 };
    size_t rows = table->rows, revisits = 0, best = NOT_FOUND;
    double latest = NAN;
    for (size_t row = 0; row < rows; row++) {
        revisits += times[row] <= latest;
        latest = fmax(latest, times[row]);
    }
    // Series cover the same times, which a change of the clocks or a row written twice does not explain.
    if (TENTH * revisits < rows)
        return NOT_FOUND;
    size_t *numbers = NEW(size_t, rows), faults = count_out_of_order(times, numbers, rows, 1);
    // Of the columns that put the times in order, the one with the fewest values: a measurement has many.
    for (size_t column = 0, most = revisits / 4 + 1; column < table->columns; column++) {
        size_t count = column == time_column ? SIZE_MAX : number_rows(table, column, most, numbers);
        if (count <= most && TENTH * count_out_of_order(times, numbers, rows, count) < faults) {
            best = column;
            most = count - 1;
        }
    }
    free(numbers);
    return best;
}

const char *series_likely_group(const Dataset *data) {
    return data->series ? data->series->likely_group : NULL;
}

size_t series_count(const Dataset *data) {
    return data->series ? data->series->names.count : 0;
}

size_t series_of(const Dataset *data, size_t position) {
    return series_count(data) ? series_at_row(data->series, series_start(data->series, dataset_index(data, position)))
                              : 0;
}

const char *series_name(const Dataset *data, size_t series) {
    return series < series_count(data) ? data->series->names.items[series] : NULL;
}
