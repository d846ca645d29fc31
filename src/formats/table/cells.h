// The stages of reading a table. Errors here leave it to the caller to name the file.
#pragma once

#include "rnnscope/base/file.h"
#include "rnnscope/base/limits.h"
#include "rnnscope/formats/table.h"

// A row of the file, which may have fewer cells than the table has columns.
typedef struct {
    uint32_t first, count; // of its cells
    uint32_t line : 31, after_blank : 1;
} Record;

typedef enum { MARK_UNKNOWN, MARK_POINT, MARK_COMMA } DecimalMark;

typedef struct TableCells {
    char *bytes; // every cell without outer spaces, then with them if it has any; each ended by NUL
    size_t size;
    uint32_t *starts; // of each cell in `bytes`
    Record *records;
    size_t count;
    size_t open, total; // the cells of the record being read, and of all records
    bool is_spaced;     // the header shows that spaces after a separator are layout
    char separator;     // 0 for JSON, and for one column
    DecimalMark *marks; // for each column
} TableCells;

// Empties it, and makes room for the cells of that many bytes of text.
bool cells_begin(TableCells *cells, size_t room, Error *error);
// Cells join the record that the next cells_end_record closes, or that cells_drop_record forgets.
void cells_add(TableCells *cells, const char *bytes, size_t length);
void cells_end_record(TableCells *cells, size_t line, bool after_blank);
void cells_drop_record(TableCells *cells);
// The limits on the rows and cells so far.
bool cells_check(const TableCells *cells, Error *error);
void cells_clear(TableCells *cells);
const char *record_cell(const TableCells *cells, const Record *record, size_t column);
const char *record_text(const TableCells *cells, const Record *record, size_t column);
// Up to its last cell that is not empty.
size_t record_width(const TableCells *cells, const Record *record);

// Cells that short rows leave out count too, since a walk down each column passes them.
bool table_check_size(size_t rows, size_t columns, Error *error);
bool table_check_row(size_t bytes, size_t line, Error *error);

// Splits up to `most` records from the text. Finds the separator.
bool table_read_csv(Table *table, const char *text, size_t most, Error *error);
// Takes the header, titles, comments and totals out of the records, and sets the table's size.
bool table_find_layout(Table *table, Error *error);
bool table_is_json(const char *text);
// As table_read_csv, but it fills the whole table.
bool table_read_json(Table *table, const char *text, size_t most, Error *error);

// Under either decimal mark.
bool is_number(const char *cell);
void table_choose_decimal_marks(Table *table);
