// Labels for some of a data set's inputs, as the Rank view writes them and --labels reads them. See rnnscope(5).
#pragma once

#include "rnnscope/base/text.h"

typedef struct {
    size_t total, width; // inputs in the data's file, and values in a label
    float *values;       // [total][width], NaN without a label. A class is the number of its output
} LabelTable;

// Without any label yet.
bool label_table_init(LabelTable *table, size_t total, size_t width, Error *error);
void label_table_free(LabelTable *table);
static inline float *label_table_row(const LabelTable *table, size_t input) {
    return table->values + input * table->width;
}
size_t label_table_count(const LabelTable *table);

// Whether the file begins as one, of any version.
bool is_label_file(const char *path);
// For data of `total` inputs. Leaves the table empty when it fails.
bool label_file_read(const char *path, size_t total, LabelTable *table, Error *error);
// All or nothing. The names of the classes, if there are any, go in a comment.
bool label_file_write(const char *path, const LabelTable *table, const Strings *classes, Error *error);
