// CSV, TSV and JSON Lines as people save them, as rows of UTF-8 cells.
#pragma once

#include "rnnscope/base/text.h"

typedef struct {
    char *path;
    Strings header; // a name for each column; none when the file has no header row
    size_t rows, columns;
    Strings assumptions; // separator, encoding, rows left out and so on, where not the plain case
    struct TableCells *cells;
} Table;

Table *table_open(const char *path, Error *error);
// Only its first rows, to tell what kind of table it is.
Table *table_peek(const char *path, Error *error);
void table_free(Table *table);

// By name, without regard to case or outer spaces, or by number from 0. The error lists the columns.
bool table_find_column(const Table *table, const char *name, size_t *column, Error *error);
// Its name, or else its number.
Phrase table_column_name(const Table *table, size_t column);
// "its columns are time, load", to end a message with.
char *table_list_columns(const Table *table);
// Without outer spaces; "" for an empty or missing cell.
const char *table_cell(const Table *table, size_t row, size_t column);
// With its outer spaces, which are characters of a text.
const char *table_text(const Table *table, size_t row, size_t column);
// Whether its header has spaces after separators. They are then layout, and no part of any text.
bool table_is_spaced(const Table *table);
// The row's line in the file, from 1, for messages.
size_t table_line(const Table *table, size_t row);
// The error names the file, the line and the column. An empty cell is an error, never zero.
bool table_number(const Table *table, size_t row, size_t column, double *value, Error *error);
// Whether most of a column's cells are numbers. True and False count as 1 and 0.
bool table_is_numeric(const Table *table, size_t column);
// Puts the file, the line and the column in front of an error, and is false.
bool table_fail_at(const Table *table, size_t row, size_t column, Error *error);
// `most`, or fewer where a table is so wide that a look at that many rows would be slow.
size_t rows_to_sample(size_t most, size_t columns);
// Empty, or a word such as NA or NaN.
bool cell_is_missing(const char *cell);
