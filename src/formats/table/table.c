#include "formats/table/cells.h"
#include "rnnscope/base/memory.h"
#include "rnnscope/formats/text_file.h"

enum { COLUMNS_LISTED = 20, ROWS_PEEKED = 10000 };

static bool read_cells(Table *table, const char *text, size_t most, Error *error) {
    bool is_json = table_is_json(text);
    bool ok = (is_json ? table_read_json : table_read_csv)(table, text, most, error);
    // A peek may end inside a row, and any true fault is for the whole reading to report.
    ok = ok || (most < SIZE_MAX && table->cells->count);
    return ok && (is_json || table_find_layout(table, error)) &&
           ((table->rows && table->columns) || FAIL(error, "has no rows of data; save it again"));
}

static Table *read_table(const char *path, size_t most, Error *error) {
    Table *table = NEW(Table, 1);
    table->path = string_copy(path);
    table->cells = NEW(TableCells, 1);
    char *text = most < SIZE_MAX ? text_file_peek(path, error) : text_file_read(path, &table->assumptions, error);

    bool ok = text && (read_cells(table, text, most, error) || FAIL_WITHIN(error, "%s", path));
    free(text);
    if (!ok) {
        table_free(table);
        return NULL;
    }
    table_choose_decimal_marks(table);
    return table;
}

Table *table_open(const char *path, Error *error) {
    return read_table(path, SIZE_MAX, error);
}

Table *table_peek(const char *path, Error *error) {
    return read_table(path, ROWS_PEEKED, error);
}

void table_free(Table *table) {
    if (!table)
        return;
    cells_clear(table->cells);
    free(table->cells);
    strings_free(&table->header);
    strings_free(&table->assumptions);
    free(table->path);
    free(table);
}

static size_t count_named(const Table *table, const char *name, bool exactly, size_t *column) {
    char *wanted = exactly ? string_copy(name) : string_folded(name);
    size_t count = 0;
    for (size_t k = 0; k < table->header.count; k++) {
        char *here = exactly ? string_copy(table->header.items[k]) : string_folded(table->header.items[k]);
        if (*here && string_equal(here, wanted) && !count++)
            *column = k;
        free(here);
    }
    free(wanted);
    return count;
}

bool table_find_column(const Table *table, const char *name, size_t *column, Error *error) {
    size_t count = count_named(table, name, false, column);
    if (count > 1 && count_named(table, name, true, column) != 1)
        return FAIL(error, "%s: has %zu columns named '%s'; give the number of one, from 0", table->path, count, name);
    if (count || (parse_size(name, column) && *column < table->columns))
        return true;
    char *list = table_list_columns(table);
    FAIL(error, "%s: has no column '%s'; %s", table->path, name, list);
    free(list);
    return false;
}

char *table_list_columns(const Table *table) {
    if (!table->header.count)
        return string_format("it has no header, and its columns are 0 to %zu", table->columns - 1);
    Text list = {0};
    for (size_t k = 0; k < MIN(table->columns, COLUMNS_LISTED); k++)
        text_add(&list, "%s%s", k ? ", " : "its columns are ", table_column_name(table, k).text);
    if (table->columns > COLUMNS_LISTED)
        text_add(&list, " and %zu more", table->columns - COLUMNS_LISTED);
    return text_take(&list);
}

Phrase table_column_name(const Table *table, size_t column) {
    bool named = column < table->header.count && *table->header.items[column];
    return named ? phrase("%s", table->header.items[column]) : phrase("%zu", column);
}

const char *table_cell(const Table *table, size_t row, size_t column) {
    return record_cell(table->cells, &table->cells->records[row], column);
}

const char *table_text(const Table *table, size_t row, size_t column) {
    return (table->cells->is_spaced ? record_cell : record_text)(table->cells, &table->cells->records[row], column);
}

bool table_is_spaced(const Table *table) {
    return table->cells->is_spaced;
}

size_t table_line(const Table *table, size_t row) {
    return table->cells->records[row].line;
}
