// Where a table's cells are kept, and the limits on them.
#include "formats/table/cells.h"

#include "rnnscope/base/memory.h"

#include <string.h>

enum { CELLS_SAMPLED = 2000000, FEWEST_SAMPLED = 4 };
static const char WAY_OUT[] = "split it, or save numbers as .npy";

// The size of the space that starts, or that ends, some bytes.
static size_t space_size(const char *bytes, size_t length, bool at_end) {
    static const char *const spaces[] = {"\u00a0", "\u200b", "\ufeff"};
    uint8_t edge = length ? (uint8_t)bytes[at_end ? length - 1 : 0] : 0;
    for (size_t k = 0; edge >= 0x80 && k < COUNT_OF(spaces); k++) {
        size_t size = strlen(spaces[k]);
        if (size <= length && memcmp(at_end ? bytes + length - size : bytes, spaces[k], size) == 0)
            return size;
    }
    return edge == ' ' || edge == '\t';
}

static bool may_be_space(char byte) {
    return (uint8_t)byte <= ' ' || (uint8_t)byte >= 0x80;
}

bool cells_begin(TableCells *cells, size_t room, Error *error) {
    cells_clear(cells);
    cells->bytes = allocate_checked(room + 1, 2, error);
    return cells->bytes != NULL;
}

static void store(TableCells *cells, const char *bytes, size_t length) {
    if (length)
        memcpy(cells->bytes + cells->size, bytes, length);
    cells->bytes[cells->size + length] = '\0';
    cells->size += length + 1;
}

void cells_add(TableCells *cells, const char *bytes, size_t length) {
    const char *whole = bytes;
    size_t whole_length = length;
    if (length && (may_be_space(*bytes) || may_be_space(bytes[length - 1]))) {
        for (size_t size; (size = space_size(bytes, length, false)); bytes += size)
            length -= size;
        for (size_t size; (size = space_size(bytes, length, true));)
            length -= size;
    }
    APPEND(cells->starts, cells->total, (uint32_t)cells->size);
    cells->open++;
    store(cells, bytes, length);
    if (length < whole_length)
        store(cells, whole, whole_length);
}

void cells_end_record(TableCells *cells, size_t line, bool after_blank) {

    APPEND(cells->records, cells->count,
           (Record){(uint32_t)(cells->total - cells->open), (uint32_t)cells->open, line & INT32_MAX, after_blank});

    cells->open = 0;
}

void cells_drop_record(TableCells *cells) {
    cells->total -= cells->open;
    cells->size = cells->open ? cells->starts[cells->total] : cells->size;
    cells->open = 0;
}

bool cells_check(const TableCells *cells, Error *error) {
    return within_limit(cells->count, MAX_LINES, "rows", WAY_OUT, error) && table_check_size(1, cells->total, error);
}

void cells_clear(TableCells *cells) {
    free(cells->bytes);
    free(cells->starts);
    free(cells->records);
    free(cells->marks);
    *cells = (TableCells){0};
}

const char *record_cell(const TableCells *cells, const Record *record, size_t column) {
    return column < record->count ? cells->bytes + cells->starts[record->first + column] : "";
}

const char *record_text(const TableCells *cells, const Record *record, size_t column) {
    const char *cell = record_cell(cells, record, column);
    if (column >= record->count)
        return cell;
    size_t next = record->first + column + 1;
    const char *after = cell + strlen(cell) + 1;
    return after < cells->bytes + (next < cells->total ? cells->starts[next] : cells->size) ? after : cell;
}

size_t record_width(const TableCells *cells, const Record *record) {
    size_t width = record->count;
    while (width && !*record_cell(cells, record, width - 1))
        width--;
    return width;
}

bool table_check_size(size_t rows, size_t columns, Error *error) {
    return within_limit(size_product(rows, columns), MAX_TABLE_CELLS, "cells", WAY_OUT, error);
}

bool table_check_row(size_t bytes, size_t line, Error *error) {
    return within_limit(bytes, MAX_ROW_BYTES, "bytes", "split it into several", error) ||
           FAIL_WITHIN(error, "line %zu", line);
}

size_t rows_to_sample(size_t most, size_t columns) {
    return MIN(most, MAX(CELLS_SAMPLED / MAX(columns, 1), FEWEST_SAMPLED));
}
