#include "formats/table_cells.h"
#include "rnnscope/memory.h"

#include <string.h>
#include <utf8proc.h>

enum { COLUMNS_LISTED = 20 };

// The size of the space that starts, or that ends, some bytes.
static size_t space_size(const char *bytes, size_t length, bool at_end) {
    static const char *const spaces[] = {" ", "\t", "\u00a0", "\u200b", "\ufeff"};
    uint8_t edge = length ? (uint8_t)bytes[at_end ? length - 1 : 0] : 0;
    for (size_t k = 0; (edge <= ' ' || edge >= 0x80) && k < COUNT_OF(spaces); k++) {
        size_t size = strlen(spaces[k]);
        if (size <= length && memcmp(at_end ? bytes + length - size : bytes, spaces[k], size) == 0)
            return size;
    }
    return 0;
}

void cells_add(TableCells *cells, const char *bytes, size_t length) {
    for (size_t size; (size = space_size(bytes, length, false)); bytes += size)
        length -= size;
    for (size_t size; (size = space_size(bytes, length, true));)
        length -= size;
    APPEND(cells->starts, cells->cell_count, cells->text.length);
    text_add_bytes(&cells->text, length ? bytes : "", length);
    text_add_bytes(&cells->text, "", 1);
}

void cells_end_record(TableCells *cells, size_t line, bool after_blank) {
    const Record *last = cells->count ? &cells->records[cells->count - 1] : NULL;
    size_t first = last ? last->first + last->count : 0;
    APPEND(cells->records, cells->count, (Record){first, cells->cell_count - first, line, after_blank});
}

void cells_clear(TableCells *cells) {
    text_free(&cells->text);
    free(cells->starts);
    free(cells->records);
    free(cells->marks);
    *cells = (TableCells){0};
}

const char *record_cell(const TableCells *cells, const Record *record, size_t column) {
    return column < record->count ? cells->text.bytes + cells->starts[record->first + column] : "";
}

size_t record_width(const TableCells *cells, const Record *record) {
    size_t width = record->count;
    while (width && !*record_cell(cells, record, width - 1))
        width--;
    return width;
}

bool table_check_size(size_t rows, size_t columns, Error *error) {
    return within_limit(size_product(rows, columns), MAX_TABLE_CELLS, "cells", "split it, or save numbers as .npy",
                        error);
}

Table *table_open(const char *path, Error *error) {
    Table *table = NEW(Table, 1);
    table->path = string_copy(path);
    table->cells = NEW(TableCells, 1);
    char *text = decode_text_file(path, &table->assumptions, error);
    bool ok = text != NULL;
    if (ok) {
        ok = table_is_json(text) ? table_read_json(table, text, error)
                                 : table_read_csv(table, text, error) && table_find_layout(table, error);
        ok = ok && ((table->rows && table->columns) || FAIL(error, "has no rows of data; save it again"));
        ok = ok || FAIL_WITHIN(error, "%s", path);
    }
    free(text);
    if (!ok) {
        table_free(table);
        return NULL;
    }
    table_settle_marks(table);
    return table;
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

// The form in which names are compared.
static char *folded(const char *name) {
    char *form = (char *)utf8proc_NFKC_Casefold((const uint8_t *)name);
    return string_trim(form ? form : string_copy(name));
}

static size_t count_named(const Table *table, const char *name, bool exactly, size_t *column) {
    char *wanted = exactly ? string_copy(name) : folded(name);
    size_t count = 0;
    for (size_t k = 0; k < table->header.count; k++) {
        char *here = exactly ? string_copy(table->header.items[k]) : folded(table->header.items[k]);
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

size_t table_line(const Table *table, size_t row) {
    return table->cells->records[row].line;
}
