// Where labels come from: an array, columns of the data's table, or a table of their own.
#pragma once

#include "rnnscope/data/sides.h"
#include "rnnscope/formats/table.h"

// From names or numbers with commas between. Free `items` whatever the result.
bool columns_find(const Table *table, const char *list, Columns *columns, Error *error);
size_t columns_position(const Columns *columns, size_t column);
// Whether the header marks it as an index or a time rather than a measurement.
bool column_is_index(const Table *table, size_t column);

typedef struct {
    const char *path;
    size_t rows, width; // no rows: there are no labels
    size_t steps;       // rows of the table for each of `rows`, if it has a line for each step; else 0
    Array array;
    const Table *table;
    Table *own_table;
    Columns columns;  // of `table`, or features of a series that is an array
    bool within_data; // the columns are the data's own
    bool is_sparse;   // `path` is a file of label_file.h, which is not read yet
    Strings names;    // one for each row, when the labels are names
} LabelSource;

// For the k-th of all the values in data->labels.
static inline bool label_is_ignored(const Dataset *data, size_t k) {
    return data->label_width > 1 && data->labels[k] == IGNORED_LABEL;
}

// `table` holds the data, or is NULL. Close the source whatever the result.
bool labels_open(LabelSource *source, Dataset *data, const Table *table, const DataOptions *options, Error *error);
void labels_close(LabelSource *source);
// Gives the input at each position `span` rows of labels, from row data->first + position + shift.
bool labels_read(const LabelSource *source, Dataset *data, size_t shift, size_t span, const Strings *classes,
                 Error *error);
// A row for each input, which the source must have.
bool labels_read_each(const LabelSource *source, Dataset *data, const Strings *classes, Error *error);
