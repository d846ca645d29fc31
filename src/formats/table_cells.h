// The stages of reading a table. Errors here leave it to the caller to name the file.
#pragma once

#include "rnnscope/limits.h"
#include "rnnscope/table.h"

// A comma or a space comes last, since either can lie inside the cells of the others.
#define SEPARATORS "\t;|, "

// A row of the file, which may have fewer cells than the table has columns.
typedef struct {
    size_t first, count; // of its cells
    size_t line;
    bool after_blank;
} Record;

typedef enum { MARK_UNKNOWN, MARK_POINT, MARK_COMMA } DecimalMark;

typedef struct TableCells {
    Text text;      // every cell, each ended by NUL
    size_t *starts; // of each cell in `text`
    size_t cell_count;
    Record *records;
    size_t count;
    char separator;     // 0 for JSON, and for one column
    DecimalMark *marks; // for each column
} TableCells;

// Cells join the record that the next cells_end_record closes.
void cells_add(TableCells *cells, const char *bytes, size_t length);
void cells_end_record(TableCells *cells, size_t line, bool after_blank);
void cells_clear(TableCells *cells);
const char *record_cell(const TableCells *cells, const Record *record, size_t column);
// Up to its last cell that is not empty.
size_t record_width(const TableCells *cells, const Record *record);

// Cells that short rows leave out count too, since a walk down each column passes them.
bool table_check_size(size_t rows, size_t columns, Error *error);

// Splits the text into records, finding the separator.
bool table_read_csv(Table *table, const char *text, Error *error);
// Takes the header, titles, comments and totals out of the records, and sets the table's size.
bool table_find_layout(Table *table, Error *error);
bool table_is_json(const char *text);
// Fills the whole table.
bool table_read_json(Table *table, const char *text, Error *error);

// Under either decimal mark.
bool is_number(const char *cell);
void table_settle_marks(Table *table);
